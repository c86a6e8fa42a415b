/* An observer that makes a snapshot safe to run: it keeps loops within the limits, can be
 * cancelled, and collects what would be printed. */
#pragma once

#include "debug/run/finding.h"
#include "debug/run/options.h"
#include "runtime/executor.h"

/* An output, or a value that a Print was given. */
typedef struct
{
  const AnfNode *reader;
  guint arg;
  AnfTensor *tensor; /* on the CPU */
} AnfResult;

/* Embed it first, and set any of the observer's functions but visit. It serves one run. */
typedef struct
{
  AnfObserver observer;
  const AnfRunOptions *options;
  GArray *results; /* of AnfResult */
  GError *failure; /* of the run, or NULL */

  /*< private >*/
  gint64 deadline;
  gint64 next_poll, first_resident_bytes;
  gboolean is_endless;
} AnfGuard;

void anf_guard_init (AnfGuard *guard, const AnfRunOptions *options);
void anf_guard_clear (AnfGuard *guard);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfGuard, anf_guard_clear)

/* These fail only if they are cancelled. A failure of the run itself is left in @guard. */
gboolean anf_guard_interpret (AnfGuard *guard, const AnfModule *module, GPtrArray *inputs,
                              GError **error);
gboolean anf_guard_execute (AnfGuard *guard, const AnfModule *module, AnfExecutor *executor,
                            AnfDevice device, GPtrArray *inputs, GError **error);

/* For an observer that has seen enough. Returns FALSE. */
gboolean anf_guard_stop (GError **error);

/* The failure, at the node where it happened. */
AnfFinding *anf_guard_report_failure (const AnfGuard *guard, const AnfSnapshot *snapshot);

/* Whether @actual has ended as @expected did, within the tolerance. If it has not, and has a result
 * that is at fault, that is in @wrong, and else NULL is. @largest gets the largest relative
 * difference. Both may be NULL. */
gboolean anf_guards_agree (const AnfGuard *expected, const AnfGuard *actual,
                           const AnfResult **wrong, double *largest);

/* Where the two don't agree and nothing more is known, blames the node that gives the wrong result.
 */
void anf_guards_blame_result (const AnfGuard *expected, const AnfGuard *actual,
                              AnfFinding *finding);
