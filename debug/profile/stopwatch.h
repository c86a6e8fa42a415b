/* An observer that times each node of one run. A node lasts until the next one begins, so the
 * times add up to the run's. */
#pragma once

#include "debug/profile/profile.h"

typedef struct
{
  gint64 n_runs;
  gint64 own, total; /* nanoseconds */
} AnfNodeTime;

typedef struct
{
  const AnfNode *node;
  gint64 start;
  gint64 inner; /* the time of the nodes within it */
  gboolean is_marked;
} AnfLap;

typedef struct
{
  AnfObserver observer;
  AnfNodeTime *times; /* by node */
  GArray *marks;      /* of AnfMark */
  gint64 n_unmarked;
  gint64 elapsed;

  /*< private >*/
  AnfStream *stream;
  GCancellable *cancellable;
  gint64 start;
  guint n_repeats_marked;
  guint n_laps;
  AnfLap laps[ANF_MAX_NESTING + 2]; /* the nodes that have begun and not ended */
} AnfStopwatch;

/* It starts with the first node, and waits for @stream before it reads the clock. */
AnfStopwatch *anf_stopwatch_new (const AnfModule *module, AnfStream *stream,
                                 GCancellable *cancellable);

/* After a run that has succeeded. */
gboolean anf_stopwatch_stop (AnfStopwatch *watch, GError **error);

void anf_stopwatch_free (AnfStopwatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfStopwatch, anf_stopwatch_free)
