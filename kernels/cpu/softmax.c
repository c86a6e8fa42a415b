#include "kernels/cpu/cpu.h"

#include "core/pool.h"

#include <math.h>

#define ROWS_PER_TASK 16

static void
soften_row (const AnfScores *scores, gint64 row)
{
  float *values = scores->values + row * scores->columns;
  float largest = -INFINITY, sum = 0;

  for (gint64 i = 0; i < scores->columns; i++)
    {
      values[i] = (float) (values[i] * scores->scale);
      if (scores->keep != NULL
          && (scores->keep[row * scores->keep_strides[0] + i * scores->keep_strides[1]] != 0)
                 != scores->kept)
        values[i] = scores->fill;
      if (scores->mask != NULL)
        values[i] += scores->mask[row * scores->mask_strides[0] + i * scores->mask_strides[1]];
      largest = MAX (values[i], largest);
    }
  for (gint64 i = 0; i < scores->columns; i++)
    {
      values[i] = expf (values[i] - largest);
      sum += values[i];
    }
  /* A NaN anywhere has reached the sum. */
  for (gint64 i = 0; i < scores->columns; i++)
    values[i] = scores->zero_nan && isnan (sum) ? 0 : values[i] / sum;
}

static void
soften_rows (gint64 task, gpointer data)
{
  const AnfScores *scores = data;

  for (gint64 row = task * ROWS_PER_TASK; row < MIN ((task + 1) * ROWS_PER_TASK, scores->rows);
       row++)
    soften_row (scores, row);
}

void
anf_cpu_softmax (const AnfScores *scores)
{
  anf_parallel_for ((scores->rows + ROWS_PER_TASK - 1) / ROWS_PER_TASK, soften_rows,
                    (gpointer) scores);
}
