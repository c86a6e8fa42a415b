/* Pooling one pixel. The compiler vectorises the loops over the channels. */
#include "kernels/cpu/integer/inner/inner.h"

/* Where @n_channels is a constant, the maxima stay in registers. */
INLINE void
find_largest (const AnfPooledPixel *pixel, gint64 first, const gint64 n_channels, guint8 *result)
{
  const guint8 flip = anf_grid_flip (pixel->grid);
  guint8 largest[2 * PANEL] = { 0 };

  for (gint64 y = 0; y < pixel->n_rows; y++)
    for (gint64 x = 0; x < pixel->n_columns; x++)
      {
        const guint8 *from =
            pixel->corner + y * pixel->row_stride + x * pixel->column_stride + first;

        _Pragma ("GCC unroll 1") for (gint64 i = 0; i < n_channels; i++) largest[i] =
            MAX (largest[i], (guint8) (from[i] ^ flip));
      }
  for (gint64 i = 0; i < n_channels; i++)
    result[first + i] = largest[i] ^ flip;
}

void
INNER (pool_largest) (const AnfPooledPixel *pixel, guint8 *result)
{
  gint64 first = 0;

  for (; first + 2 * PANEL <= pixel->n_channels; first += 2 * PANEL)
    find_largest (pixel, first, 2 * PANEL, result);
  if (first < pixel->n_channels)
    find_largest (pixel, first, pixel->n_channels - first, result);
}

void
INNER (pool_mean) (const AnfPooledPixel *pixel, gint64 divisor, float *result)
{
  const guint8 flip = anf_grid_flip (pixel->grid);
  const gint64 n_channels = pixel->n_channels;
  const gint32 start = -anf_grid_unsigned_zero (pixel->grid) * pixel->n_rows * pixel->n_columns;
  const double factor = divisor > 0 ? pixel->grid->scale / (double) divisor : NAN;
  gint32 sums[ANF_MAP_BLOCK];

  for (gint64 i = 0; i < n_channels; i++)
    sums[i] = start;
  for (gint64 y = 0; y < pixel->n_rows; y++)
    for (gint64 x = 0; x < pixel->n_columns; x++)
      {
        const guint8 *from = pixel->corner + y * pixel->row_stride + x * pixel->column_stride;

        for (gint64 i = 0; i < n_channels; i++)
          sums[i] += (guint8) (from[i] ^ flip);
      }
  for (gint64 i = 0; i < n_channels; i++)
    result[i] = (float) (sums[i] * factor);
}
