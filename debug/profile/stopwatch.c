#include "debug/profile/stopwatch.h"

#include <time.h>

/* These keep the marks of a million trips few, and leave some for the loops that follow. */
#define MOST_MARKS_OF_NODE 250
#define MOST_REPEATS_MARKED 50000

/* GLib's clock has only microseconds, and a small node takes less. */
static gint64
read_clock (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return now.tv_sec * G_GINT64_CONSTANT (1000000000) + now.tv_nsec;
}

static void
mark (AnfStopwatch *watch, const AnfNode *node, gint64 now)
{
  g_array_append_vals (watch->marks, &(AnfMark){ node, now - watch->start }, 1);
}

static void
end_laps (AnfStopwatch *watch, guint n_left, gint64 now)
{
  while (watch->n_laps > n_left)
    {
      const AnfLap *lap = &watch->laps[--watch->n_laps];
      AnfNodeTime *time = &watch->times[lap->node->index];

      time->total += now - lap->start;
      time->own += now - lap->start - lap->inner;
      if (watch->n_laps > 0)
        watch->laps[watch->n_laps - 1].inner += now - lap->start;
      if (lap->is_marked)
        mark (watch, NULL, now);
    }
}

static void
begin_lap (AnfStopwatch *watch, const AnfNode *node, gint64 now)
{
  gint64 n_before = watch->times[node->index].n_runs++;
  gboolean is_marked =
      (watch->n_laps == 0 || watch->laps[watch->n_laps - 1].is_marked)
      && (n_before == 0
          || (n_before < MOST_MARKS_OF_NODE && watch->n_repeats_marked < MOST_REPEATS_MARKED));

  watch->laps[watch->n_laps++] = (AnfLap){ node, now, 0, is_marked };
  watch->n_repeats_marked += is_marked && n_before > 0;
  watch->n_unmarked += !is_marked;
  if (is_marked)
    mark (watch, node, now);
}

static gboolean
visit (AnfObserver *observer, const AnfNode *node, GError **error)
{
  AnfStopwatch *watch = (AnfStopwatch *) observer;
  gint64 now;

  if (g_cancellable_set_error_if_cancelled (watch->cancellable, error)
      || !anf_stream_synchronize (watch->stream, error))
    return FALSE;
  now = read_clock ();
  if (watch->marks->len == 0)
    watch->start = now;
  end_laps (watch, observer->depth, now);
  /* Handing results back is the work of the call, the branch or the loop. */
  if (observer->depth == 0 || node != node->graph->last)
    begin_lap (watch, node, now);
  return TRUE;
}

AnfStopwatch *
anf_stopwatch_new (const AnfModule *module, AnfStream *stream, GCancellable *cancellable)
{
  AnfStopwatch *watch = g_new0 (AnfStopwatch, 1);

  watch->observer.visit = visit;
  watch->times = g_new0 (AnfNodeTime, module->n_indexes);
  watch->marks = g_array_sized_new (FALSE, FALSE, sizeof (AnfMark), 2 * module->n_indexes);
  watch->stream = stream;
  watch->cancellable = cancellable;
  return watch;
}

gboolean
anf_stopwatch_stop (AnfStopwatch *watch, GError **error)
{
  if (!anf_stream_synchronize (watch->stream, error))
    return FALSE;
  watch->elapsed = read_clock () - watch->start;
  end_laps (watch, 0, watch->start + watch->elapsed);
  return TRUE;
}

void
anf_stopwatch_free (AnfStopwatch *watch)
{
  g_array_unref (watch->marks);
  g_free (watch->times);
  g_free (watch);
}
