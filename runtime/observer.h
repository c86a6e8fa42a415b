/* Watching a run of the interpreter or the executor. What runs, and where its values lie, is the
 * same as without an observer. */
#pragma once

#include "ir/op.h"

/* A call, a branch, a loop or a Grad whose graph is running. */
typedef struct
{
  const AnfNode *node;
  gint64 trip; /* of a loop, from 0; else -1 */
} AnfVisit;

typedef struct _AnfObserver AnfObserver;

/* Embed it first in a struct of your own. Any function may be NULL, and ends the run by failing. */
struct _AnfObserver
{
  /* Before each CNode. */
  gboolean (*visit) (AnfObserver *observer, const AnfNode *node, GError **error);

  /* The interpreter's, instead of anf_call_evaluate(). If @is_backward, a Grad is working out the
   * gradient of @node, which is NULL for the Grad's own parameters. */
  AnfTensor *(*evaluate) (AnfObserver *observer, const AnfNode *node, const AnfCall *call,
                          gboolean is_backward, GError **error);

  /* The interpreter's, with the tensors of each parameter, constant and CNode. It may put others of
   * the same types in their place, which counts outside any Grad. */
  gboolean (*define) (AnfObserver *observer, const AnfNode *node, GPtrArray *items, GError **error);

  /* The executor's, around each kernel. The tensors are in the layouts of their nodes, on any
   * device, and can't be ref'd. @call's graph, if it has one, is an argument that is left out. */
  gboolean (*before_kernel) (AnfObserver *observer, const AnfNode *node, const AnfCall *call,
                             GError **error);
  gboolean (*after_kernel) (AnfObserver *observer, const AnfNode *node, AnfTensor *result,
                            GError **error);

  /* Where the run is, or where it failed. These start out 0. */
  const AnfNode *node;
  AnfVisit path[ANF_MAX_NESTING + 1]; /* the outermost first */
  guint depth;
  gint64 n_trips; /* that all loops have finished */
};

/* For the runtime. Each accepts a NULL @observer. */

static inline gboolean
anf_observer_visit (AnfObserver *observer, const AnfNode *node, GError **error)
{
  if (G_LIKELY (observer == NULL) || node->kind != ANF_NODE_CNODE)
    return TRUE;
  observer->node = node;
  return observer->visit == NULL || observer->visit (observer, node, error);
}

static inline void
anf_observer_enter (AnfObserver *observer, const AnfNode *node)
{
  if (observer != NULL)
    observer->path[observer->depth++] = (AnfVisit){ node, -1 };
}

static inline void
anf_observer_begin_trip (AnfObserver *observer, gint64 trip)
{
  if (observer == NULL)
    return;
  observer->path[observer->depth - 1].trip = trip;
  observer->n_trips += trip > 0;
}

/* Not after a failure, so that the path leads to that. */
static inline void
anf_observer_leave (AnfObserver *observer)
{
  if (observer != NULL)
    observer->node = observer->path[--observer->depth].node;
}
