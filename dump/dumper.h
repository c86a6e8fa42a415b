/* Writes a compilation's snapshots, as SAVE_GRAPHS says. Trouble never stops the compilation: it
 * gives one warning, and the dumper writes no more. */
#pragma once

#include "ir/graph.h"

typedef struct _AnfDumper AnfDumper;

/* NULL if dumps are off. @variant is whatever, besides the module, decides what the passes do. */
AnfDumper *anf_dumper_new_from_environment (const char *variant);
void anf_dumper_free (AnfDumper *dumper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfDumper, anf_dumper_free)

gboolean anf_dumper_wants_every_stage (const AnfDumper *dumper);
gboolean anf_dumper_wants_data (const AnfDumper *dumper);

/* Writes NN_stage_CCCC.ir. The first snapshot gives the module its compilation's fingerprint. */
void anf_dumper_write (AnfDumper *dumper, AnfModule *module, guint place, double seconds);

/* Writes kernels/NAME.cu. */
void anf_dumper_write_source (AnfDumper *dumper, const char *kernel, const char *source);

/* Writes analyze_fail_CCCC.ir, and returns its path or NULL. */
char *anf_dumper_write_failure (AnfDumper *dumper, AnfModule *module);
