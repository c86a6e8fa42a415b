#include "kernels/reference/lanes.h"

#include "core/pool.h"

#include <stdatomic.h>

#define MOST_LANES 16

typedef struct
{
  gint64 n_tasks;
  gint64 length;
  double *memory;
  AnfLaneFunc func;
  gpointer data;
  atomic_llong next_task;
} Lanes;

gint64
anf_lanes_length (gint64 n_tasks, gint64 length)
{
  return MIN (n_tasks, MOST_LANES) * length;
}

static void
run_lane (gint64 lane, gpointer data)
{
  Lanes *lanes = data;

  for (gint64 task; (task = atomic_fetch_add (&lanes->next_task, 1)) < lanes->n_tasks;)
    lanes->func (task, lanes->memory + lane * lanes->length, lanes->data);
}

void
anf_lanes_run (gint64 n_tasks, gint64 length, double *memory, AnfLaneFunc func, gpointer data)
{
  anf_parallel_for (MIN (n_tasks, MOST_LANES), run_lane,
                    &(Lanes){ n_tasks, length, memory, func, data });
}
