#include "kernels/cpu/isa.h"

#define TASK_ELEMENTS 4096

typedef struct
{
  const AnfIsa *isa;
  const AnfWindow *window;
  AnfPooling pooling;
  const float *x;
  float *result;
} Pool;

static void
pool_row (gint64 row, gpointer data)
{
  const Pool *pool = data;

  pool->isa->pool_row (pool->window, row, pool->pooling, pool->x, pool->result);
}

void
anf_cpu_pool (const AnfIsa *isa, const AnfWindow *window, AnfPooling pooling, const float *x,
              float *result)
{
  gint64 n_inputs =
      window->batch * window->in_channels * window->axes[1].input * window->axes[2].input;

  anf_share (n_inputs, window->batch * window->axes[1].output, pool_row,
             &(Pool){ isa, window, pooling, x, result });
}

typedef struct
{
  const AnfWindow *window;
  const float *x;
  const float *seed;
  float *result;
  gint64 planes_per_task;
} Gradient;

/* Orders floats as integers, which are compared without branches that can't be predicted. NaN is
 * the greatest, and the zeros are equal. */
static inline gint32
rank_of (float value)
{
  gint32 bits, size;

  memcpy (&bits, &value, sizeof bits);
  size = bits & G_MAXINT32;
  return size > 0x7f800000 ? G_MAXINT32 : (size ^ (bits >> 31)) - (bits >> 31);
}

static void
route_plane (const AnfWindow *window, const float *x, const float *seed, float *result)
{
  const AnfWindowAxis height = window->axes[1], width = window->axes[2];

  memset (result, 0, height.input * width.input * sizeof (float));
  for (gint64 row = 0; row < height.output; row++)
    {
      AnfTaps taps_y = anf_window_taps_inside (&height, row);

      for (gint64 column = 0; column < width.output; column++, seed++)
        {
          AnfTaps taps_x = anf_window_taps_inside (&width, column);
          gint32 best = G_MININT32;
          gint64 winner = -1;

          for (gint64 tap_y = taps_y.begin; tap_y < taps_y.end; tap_y++)
            for (gint64 tap_x = taps_x.begin; tap_x < taps_x.end; tap_x++)
              {
                gint64 at = anf_window_position (&height, row, tap_y) * width.input
                            + anf_window_position (&width, column, tap_x);
                gint32 rank = rank_of (x[at]);

                winner += (at - winner) & -(gint64) (rank > best);
                best = MAX (rank, best);
              }
          if (winner >= 0)
            result[winner] += *seed;
        }
    }
}

static void
route_planes (gint64 task, gpointer data)
{
  const Gradient *job = data;
  const AnfWindow *window = job->window;
  gint64 n_inputs = window->axes[1].input * window->axes[2].input;
  gint64 n_outputs = window->axes[1].output * window->axes[2].output;
  gint64 end = MIN ((task + 1) * job->planes_per_task, window->batch * window->in_channels);

  for (gint64 plane = task * job->planes_per_task; plane < end; plane++)
    route_plane (window, job->x + plane * n_inputs, job->seed + plane * n_outputs,
                 job->result + plane * n_inputs);
}

void
anf_cpu_max_pool_gradient (const AnfWindow *window, const float *x, const float *seed,
                           float *result)
{
  gint64 n_planes = window->batch * window->in_channels;
  gint64 n_inputs = window->axes[1].input * window->axes[2].input;
  Gradient job = { window, x, seed, result, anf_count_parts (TASK_ELEMENTS, n_inputs) };

  anf_share (n_planes * n_inputs, anf_count_parts (n_planes, job.planes_per_task), route_planes,
             &job);
}
