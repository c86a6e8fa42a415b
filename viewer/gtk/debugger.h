/* Runs a window's dump on another thread, one errand at a time, and keeps what came of it. It has
 * no widgets. Its signals:
 *
 *   "changed"   the evidence, or being busy
 *   "finished"  after that, with the AnfOutcome of an errand that was not cancelled
 *   "outdated"  the files have changed under the verdict or the errand, which is dropped
 */
#pragma once

#include "viewer/gtk/outcome.h"

#define ANF_TYPE_DEBUGGER (anf_debugger_get_type ())
G_DECLARE_FINAL_TYPE (AnfDebugger, anf_debugger, ANF, DEBUGGER, GObject)

/* The folder has been listed again. NULL forgets everything, as is needed before another folder. */
void anf_debugger_set_dump (AnfDebugger *self, AnfDump *dump);

/* In place of any errand under way. @snapshot is of the dump; only a run uses it. @options points
 * to nothing but a device. */
void anf_debugger_start (AnfDebugger *self, AnfErrand errand, const AnfSnapshot *snapshot,
                         const AnfRunOptions *options);
void anf_debugger_cancel (AnfDebugger *self);

typedef struct
{
  AnfErrand errand;
  const AnfSnapshot *snapshot; /* that is running; NULL before the first */
  guint n_done, n_all;
} AnfErrandProgress;

/* FALSE if it is not busy. @progress may be NULL. */
gboolean anf_debugger_get_progress (AnfDebugger *self, AnfErrandProgress *progress);

/* Either may be NULL. */
AnfEvidence *anf_debugger_get_evidence (AnfDebugger *self);
const AnfOutcome *anf_debugger_get_verdict (AnfDebugger *self);
