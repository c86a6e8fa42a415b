/* The heart of every product: a tile of sums that stay in registers. */
#pragma once

#include "kernels/cpu/inner/inner.h"

typedef Vector Sums[ANF_TILE_ROWS][TILE_VECTORS];

/* Where n_rows and n_vectors are constants. */
#define EACH_SUM                                                                                   \
  UNROLLED for (guint r = 0; r < n_rows; r++) UNROLLED for (guint v = 0; v < n_vectors; v++)

INLINE void
add_run (const float *const *rows, const float *weights, gint64 length, const guint n_rows,
         const guint n_vectors, AnfLookahead *ahead, Sums sums)
{
  for (gint64 k = 0; k < length; k++, weights += n_vectors * LANES)
    {
      __builtin_prefetch (ahead->address, 0, 2);
      ahead->address += ahead->step;
      EACH_SUM sums[r][v] += rows[r][k] * load (weights + v * LANES, LANES);
    }
}
