/* The heart of every product: a tile of sums that stay in registers. */
#pragma once

#include "kernels/cpu/integer/inner/inner.h"

typedef guint32 Step __attribute__ ((aligned (1), may_alias));

/* Where n_rows is a constant. */
#define EACH_SUM UNROLLED for (guint r = 0; r < n_rows; r++) UNROLLED for (guint v = 0; v < 2; v++)

INLINE void
multiply_tile (const AnfPanelProduct *product, gint64 first, const guint n_rows,
               const gboolean takes_bytes)
{
  const gint64 stride = product->row_stride, sum_stride = product->sum_stride;
  const guint8 *rows = product->rows + first * stride;
  const Lanes *weights = product->weights, *end = weights + 2 * product->n_steps;
  gint32 *to = product->sums + first * sum_stride;
  Lanes sums[ANF_TILE_ROWS][2];

  EACH_SUM sums[r][v] = ((const Lanes *) (product->start + (first + r) * product->start_stride))[v];
  do
    {
      EACH_SUM
      {
        Lanes x = (Lanes){ 0 } + *(const Step *) (rows + r * stride);

        sums[r][v] = takes_bytes ? dot_bytes (sums[r][v], x, weights[v])
                                 : dot_words (sums[r][v], x, weights[v]);
      }
      rows += ANF_STEP_BYTES;
      weights += 2;
    }
  while (weights < end);
  EACH_SUM ((Lanes *) (to + r * sum_stride))[v] = sums[r][v];
}

INLINE void
fetch_ahead (AnfAhead *ahead, gint64 n_bytes)
{
  for (; n_bytes > 0 && ahead->n_bytes > 0; n_bytes -= ANF_CACHE_LINE)
    {
      __builtin_prefetch (ahead->address, 0, 2);
      ahead->address += ANF_CACHE_LINE;
      ahead->n_bytes -= ANF_CACHE_LINE;
    }
}

INLINE void
multiply_rows (const AnfPanelProduct *product, const gboolean takes_bytes)
{
  AnfAhead ahead = product->ahead;
  gint64 row = 0, share = 0;

  if (ahead.n_bytes > 0)
    share = ahead.n_bytes / anf_count_parts (product->n_rows, ANF_TILE_ROWS);
  for (; row + ANF_TILE_ROWS <= product->n_rows; row += ANF_TILE_ROWS)
    {
      fetch_ahead (&ahead, share);
      multiply_tile (product, row, ANF_TILE_ROWS, takes_bytes);
    }
  fetch_ahead (&ahead, share);
  UNROLLED for (guint n_rows = 1; n_rows < ANF_TILE_ROWS;
                n_rows++) if (product->n_rows - row == n_rows)
      multiply_tile (product, row, n_rows, takes_bytes);
}
