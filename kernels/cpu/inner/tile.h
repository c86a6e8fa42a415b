/* The heart of every product: a tile of sums that stay in registers. */
#pragma once

#include "kernels/cpu/inner/inner.h"

typedef Vector Sums[ANF_TILE_ROWS][TILE_VECTORS];

/* Where n_rows and n_vectors are constants. */
#define EACH_SUM                                                                                   \
  UNROLLED for (guint r = 0; r < n_rows; r++) UNROLLED for (guint v = 0; v < n_vectors; v++)

/* Adds the products of elements @first up to @end of the rows. */
INLINE void
add_run (const float *const *rows, gint64 first, gint64 end, const float *weights,
         const guint n_rows, const guint n_vectors, AnfLookahead *ahead, Sums sums)
{
  gint64 k = first;

  for (; k + 1 < end; k += 2)
    {
      __builtin_prefetch (ahead->address, 0, 2);
      ahead->address += ahead->step;
      UNROLLED for (guint i = 0; i < 2; i++, weights += n_vectors * LANES) EACH_SUM sums[r][v] +=
          rows[r][k + i] * load (weights + v * LANES, LANES);
    }
  if (k < end)
    EACH_SUM sums[r][v] += rows[r][k] * load (weights + v * LANES, LANES);
}
