/* Writes a compilation's snapshots, as SAVE_GRAPHS says. Trouble never stops the compilation: it
 * gives one warning, and the dumper writes no more. */
#pragma once

#include "ir/graph.h"

typedef struct _AnfDumper AnfDumper;

/* NULL if dumps are off. @variant is whatever, besides the module, decides what the passes do. */
AnfDumper *anf_dumper_new_from_environment (const char *variant);
void anf_dumper_free (AnfDumper *dumper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfDumper, anf_dumper_free)

/* From now on, this thread's dumpers ignore the environment: they write every stage with its data
 * to @folder, or are off if that is "". NULL ends it. */
void anf_dumper_divert (const char *folder);

gboolean anf_dumper_wants_every_stage (const AnfDumper *dumper);
gboolean anf_dumper_wants_data (const AnfDumper *dumper);

/* Writes NN_stage_CCCC.ir. The first snapshot gives the module its compilation's fingerprint. */
void anf_dumper_write (AnfDumper *dumper, AnfModule *module, guint place, double seconds);

/* The absolute path of the last snapshot, or NULL if that was not written. @dumper may be NULL. */
const char *anf_dumper_get_last_path (const AnfDumper *dumper);

/* Writes kernels/NAME.cu. */
void anf_dumper_write_source (AnfDumper *dumper, const char *kernel, const char *source);

/* Writes analyze_fail_CCCC.ir, and returns its path or NULL. */
char *anf_dumper_write_failure (AnfDumper *dumper, AnfModule *module);
