#include "kernels/reference/reference.h"

#include "core/pool.h"

#include <math.h>

/* Each task takes its share of the planes, with room for the sums of one. */
#define MOST_TASKS 16

typedef struct
{
  const AnfWindowAxis *axes;
  AnfPooling pooling;
  const AnfTensor *x;
  const AnfTensor *seed;
  double *sums;
  AnfTensor *result;
  gint64 n_planes;
  gint64 n_tasks;
} Job;

/* A window's elements within the input, as offsets in their plane. */
typedef struct
{
  gint64 first;
  gint64 counts[ANF_WINDOW_AXES];
  gint64 steps[ANF_WINDOW_AXES];
  double divisor;
} Block;

static gint64
plane_size (const AnfWindowAxis *axes)
{
  return axes[0].input * axes[1].input * axes[2].input;
}

/* @block, narrowed on axis @i to the window of position @out. */
static inline Block
narrow (const Job *job, Block block, guint i, gint64 out)
{
  const AnfWindowAxis *axis = &job->axes[i];
  gint64 start = anf_window_position (axis, out, 0), count = axis->kernel, counted = axis->kernel;

  if (start < 0 || anf_window_position (axis, out, axis->kernel - 1) >= axis->input)
    {
      AnfTaps taps = anf_window_taps (axis, out, 0, axis->input);

      start = anf_window_position (axis, out, taps.begin);
      count = taps.end - taps.begin;
      counted = anf_window_count (axis, out, job->pooling);
    }
  block.first = block.first * axis->input + start;
  block.counts[i] = count;
  block.divisor *= (double) counted;
  return block;
}

static inline void
share_out (const Job *job, const Block *block, gint64 plane_start, double seed, double *sums)
{
  double largest = -INFINITY, share = seed / block->divisor;
  gint64 winner = -1;

  for (gint64 d = 0; d < block->counts[0]; d++)
    for (gint64 h = 0; h < block->counts[1]; h++)
      for (gint64 w = 0; w < block->counts[2]; w++)
        {
          gint64 at =
              block->first + d * block->steps[0] + h * block->steps[1] + w * block->steps[2];
          double element;

          if (job->pooling != ANF_POOL_MAX)
            {
              sums[at] += share;
              continue;
            }
          element = anf_tensor_get_real (job->x, plane_start + at);
          if (winner < 0 || (!(element <= largest) && !isnan (largest)))
            {
              largest = element;
              winner = at;
            }
        }
  if (winner >= 0)
    sums[winner] += seed;
}

static void
share_out_planes (gint64 task, gpointer data)
{
  const Job *job = data;
  const AnfWindowAxis *axes = job->axes;
  gint64 size = plane_size (axes);
  double *sums = job->sums + task * size;
  Block whole = { .steps = { axes[0].dilation * axes[1].input * axes[2].input,
                             axes[1].dilation * axes[2].input, axes[2].dilation },
                  .divisor = 1 };

  for (gint64 plane = job->n_planes * task / job->n_tasks;
       plane < job->n_planes * (task + 1) / job->n_tasks; plane++)
    {
      gint64 next = plane * axes[0].output * axes[1].output * axes[2].output;

      memset (sums, 0, size * sizeof (double));
      for (gint64 d = 0; d < axes[0].output; d++)
        for (gint64 h = 0; h < axes[1].output; h++)
          {
            Block row = narrow (job, narrow (job, whole, 0, d), 1, h);

            for (gint64 w = 0; w < axes[2].output; w++)
              {
                Block block = narrow (job, row, 2, w);

                share_out (job, &block, plane * size, anf_tensor_get_real (job->seed, next++),
                           sums);
              }
          }
      for (gint64 i = 0; i < size; i++)
        anf_tensor_set_real (job->result, plane * size + i, sums[i]);
    }
}

static gint64
count_tasks (const AnfWindow *window)
{
  return MIN (window->batch * window->in_channels, MOST_TASKS);
}

gint64
anf_reference_pool_gradient_scratch (const AnfWindow *window)
{
  return count_tasks (window) * plane_size (window->axes) * (gint64) sizeof (double);
}

void
anf_reference_pool_gradient (const AnfWindow *window, AnfPooling pooling, const AnfTensor *x,
                             const AnfTensor *seed, gpointer scratch, AnfTensor *result)
{
  Job job = {
    window->axes,        pooling, x, seed, scratch, result, window->batch * window->in_channels,
    count_tasks (window)
  };

  anf_parallel_for (job.n_tasks, share_out_planes, &job);
}
