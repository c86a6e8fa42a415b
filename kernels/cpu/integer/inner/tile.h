/* The heart of every product: a tile of sums that stay in registers. */
#pragma once

#include "kernels/cpu/integer/inner/inner.h"

typedef guint32 Step __attribute__ ((aligned (1), may_alias));

typedef enum
{
  BY_BYTES,
  BY_WORDS,
  BY_CROSSING, /* of gathered rows */
} Method;

/* Crossing needs more registers for each step. */
#define TILE_ROWS(method) ((method) == BY_CROSSING ? 4 : ANF_TILE_ROWS)

/* Where n_rows is a constant. */
#define EACH_ROW UNROLLED for (guint r = 0; r < n_rows; r++)
#define EACH_SUM EACH_ROW UNROLLED for (guint v = 0; v < 2; v++)

INLINE Lanes
spread (const guint8 *from)
{
  return (Lanes){ 0 } + *(const Step *) from;
}

INLINE void
multiply_tile (const AnfPanelProduct *product, gint64 first, const guint n_rows,
               const Method method)
{
  const gint64 stride = method == BY_CROSSING ? ANF_GATHERED_STRIDE : product->row_stride;
  const guint n_steps = method == BY_CROSSING ? 2 : 1;
  const guint8 *rows = product->rows + first * stride;
  const Lanes *weights = product->weights, *end = weights + 2 * product->n_steps;
  Lanes sums[ANF_TILE_ROWS][2];

  EACH_SUM sums[r][v] = ((const Lanes *) (product->start + (first + r) * product->start_stride))[v];
  if (method == BY_CROSSING)
    EACH_SUM sums[r][v] -= spread (rows + r * stride + ANF_EXCESS_AT);
  do
    {
      Lanes held[4];

      UNROLLED for (guint i = 0; i < 2 * n_steps; i++) held[i] = *weights++;
      EACH_ROW
      {
        Lanes x = spread (rows + r * stride);

        if (method == BY_CROSSING)
          cross_panel_words (sums[r], x, spread (rows + r * stride + ANF_STEP_BYTES), held);
        else if (method == BY_WORDS)
          dot_panel_words (sums[r], x, held);
        else
          UNROLLED for (guint v = 0; v < 2; v++) sums[r][v] = dot_bytes (sums[r][v], x, held[v]);
      }
      rows += n_steps * ANF_STEP_BYTES;
    }
  while (weights < end);
  EACH_SUM ((Lanes *) (product->sums + (first + r) * product->sum_stride))[v] = sums[r][v];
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
multiply_rows (const AnfPanelProduct *shared, const Method method)
{
  const AnfPanelProduct product = *shared;
  const guint most = TILE_ROWS (method);
  AnfAhead ahead = product.ahead;
  gint64 row = 0, share = 0;

  if (ahead.n_bytes > 0)
    share = ahead.n_bytes / anf_count_parts (product.n_rows, most);
  for (; row + most <= product.n_rows; row += most)
    {
      fetch_ahead (&ahead, share);
      multiply_tile (&product, row, most, method);
    }
  fetch_ahead (&ahead, share);
  UNROLLED for (guint n_rows = 1; n_rows < most; n_rows++) if (product.n_rows - row == n_rows)
      multiply_tile (&product, row, n_rows, method);
}
