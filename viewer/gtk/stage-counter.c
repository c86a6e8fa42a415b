#include "viewer/gtk/stage-counter.h"

#include "viewer/gtk/job.h"

#define MOST_PER_ROUND 500
#define ROUND_MICROSECONDS 100000

struct _AnfStageCounter
{
  AnfDump *dump;
  GPtrArray *stages;
  AnfStageCounterFunc pause;
  gpointer data;
  GCancellable *job;
};

/* The shelf goes from round to round, so that a file serves both of the diffs that it is in. */
typedef struct
{
  AnfDump *dump;
  AnfShelf *shelf;
  guint n_rows;
  guint rows[MOST_PER_ROUND];
  AnfTally tallies[MOST_PER_ROUND];
} Round;

static void
round_free (gpointer data)
{
  Round *round = data;

  g_clear_pointer (&round->shelf, anf_shelf_free);
  anf_dump_unref (round->dump);
  g_free (round);
}

static void
count (gpointer data, GCancellable *cancellable)
{
  Round *round = data;
  gint64 deadline = g_get_monotonic_time () + ROUND_MICROSECONDS;

  for (guint i = 0; i < round->n_rows; i++)
    {
      anf_tally_update (&round->tallies[i], anf_dump_snapshot (round->dump, round->rows[i]),
                        round->shelf);
      if (g_get_monotonic_time () > deadline || g_cancellable_is_cancelled (cancellable))
        round->n_rows = i + 1;
    }
}

static void start_round (AnfStageCounter *counter, AnfShelf *shelf);

static void
finish_round (gpointer owner, gpointer data)
{
  AnfStageCounter *counter = owner;
  Round *round = data;

  for (guint i = 0; i < round->n_rows; i++)
    {
      AnfStage *stage = counter->stages->pdata[round->rows[i]];

      stage->tally = round->tallies[i];
      stage->is_counted = TRUE;
      anf_stage_emit_changed (stage);
    }
  start_round (counter, g_steal_pointer (&round->shelf));
}

/* One round at a time bounds memory, and leaves a core for the stage being looked at. */
static void
start_round (AnfStageCounter *counter, AnfShelf *shelf)
{
  static const AnfJobKind counting = { count, finish_round, round_free };
  Round *round = g_new0 (Round, 1);
  guint first = counter->pause (counter->data), n_stages = counter->stages->len;

  round->dump = anf_dump_ref (counter->dump);
  round->shelf = shelf;
  for (guint i = 0; i < n_stages && round->n_rows < MOST_PER_ROUND; i++)
    {
      const AnfStage *stage = counter->stages->pdata[(first + i) % n_stages];

      if (stage->is_counted)
        continue;
      round->rows[round->n_rows] = stage->row;
      round->tallies[round->n_rows++] = stage->tally;
    }
  if (round->n_rows > 0)
    anf_job_start (&counter->job, &counting, counter, round);
  else
    round_free (round);
}

AnfStageCounter *
anf_stage_counter_new (AnfDump *dump, GPtrArray *stages, AnfStageCounterFunc pause, gpointer data)
{
  AnfStageCounter *counter = g_new (AnfStageCounter, 1);

  *counter = (AnfStageCounter){ anf_dump_ref (dump), g_ptr_array_ref (stages), pause, data };
  start_round (counter, anf_shelf_new ());
  return counter;
}

void
anf_stage_counter_free (AnfStageCounter *counter)
{
  anf_job_cancel (&counter->job);
  g_ptr_array_unref (counter->stages);
  anf_dump_unref (counter->dump);
  g_free (counter);
}
