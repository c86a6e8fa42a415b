#include "kernels/cpu/cpu.h"

#include "core/pool.h"

/* A block's rows and columns both stay in the L1 cache. */
#define BLOCK_ROWS 16
#define BLOCK_COLUMNS 256

typedef struct
{
  gint64 rows, columns, n_strips;
  const float *x;
  float *result;
} Transpose;

static void
transpose_strip (gint64 task, gpointer data)
{
  const Transpose *transpose = data;
  gint64 rows = transpose->rows, columns = transpose->columns;
  gint64 matrix = task / transpose->n_strips * rows * columns;
  gint64 begin = task % transpose->n_strips * BLOCK_COLUMNS,
         end = MIN (begin + BLOCK_COLUMNS, columns);

  for (gint64 first = 0; first < rows; first += BLOCK_ROWS)
    for (gint64 column = begin; column < end; column++)
      for (gint64 row = first; row < MIN (first + BLOCK_ROWS, rows); row++)
        transpose->result[matrix + column * rows + row] =
            transpose->x[matrix + row * columns + column];
}

void
anf_cpu_transpose (gint64 n_matrices, gint64 rows, gint64 columns, const float *x, float *result)
{
  Transpose transpose = { rows, columns, (columns + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS, x, result };

  anf_parallel_for (n_matrices * transpose.n_strips, transpose_strip, &transpose);
}
