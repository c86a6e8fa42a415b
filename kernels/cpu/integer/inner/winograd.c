/* Winograd's F(4x4, 3x3) for the points 0, 1, -1, 2, -2 and infinity, without fractions.
 *
 * Transformed inputs are at most 100 * 255 in size, and weights 49 * 128, so both are words. The
 * weights' fractions are left to the last transform, which has them times 24 for each axis. It so
 * gives 576 times each sum, modulo 2^32. The 9 in that has an inverse, and the 64 costs six bits.
 */
#include "kernels/cpu/integer/inner/tile.h"

#define SIDE ANF_PATCH_SIDE
#define INVERSE_OF_9 0x38e38e39u

/* A row of points' weights for so many steps stays in the L1 cache. */
#define SLAB_STEPS 32

INLINE void
transform_inputs (const Words d[SIDE], Words *points, gint64 stride)
{
  Words even = d[4] - (d[2] << 2), odd = d[3] - (d[1] << 2);
  Words far_even = d[4] - d[2], far_odd = d[3] - d[1];

  points[0] = ((d[0] - d[2]) << 2) + far_even;
  points[stride] = even + odd;
  points[2 * stride] = even - odd;
  points[3 * stride] = far_even + (far_odd + far_odd);
  points[4 * stride] = far_even - (far_odd + far_odd);
  points[5 * stride] = d[5] - d[3] - (far_odd << 2);
}

void
INNER (transform_patch) (const guint8 *const *pixels, gint64 n_channels, const AnfByteGrid *grid,
                         gint16 *inputs, gint64 input_stride)
{
  const guint8 flip = anf_grid_flip (grid);
  const guint16 zero = anf_grid_unsigned_zero (grid);
  const gint64 stride = input_stride / PANEL;

  for (gint64 channel = 0; channel < n_channels; channel += PANEL)
    {
      Words half[SIDE][SIDE];

      for (guint x = 0; x < SIDE; x++)
        {
          Words column[SIDE];

          UNROLLED for (guint y = 0; y < SIDE; y++)
          {
            const guint8 *pixel = pixels[y * SIDE + x];

            column[y] = (Words){ 0 };
            if (pixel != NULL)
              column[y] = widen (*(const Bytes *) (pixel + channel) ^ flip) - zero;
          }
          transform_inputs (column, &half[0][x], SIDE);
        }
      for (guint y = 0; y < SIDE; y++)
        transform_inputs (half[y], (Words *) (inputs + channel) + y * SIDE * stride, stride);
    }
}

/* The value of a polynomial with three weights at one of the points. */
INLINE Words
evaluate (Words first, Words second, Words third, const guint point)
{
  switch (point)
    {
    case 0:
      return first;
    case 1:
      return first + third + second;
    case 2:
      return first + third - second;
    case 3:
      return first + (third << 2) + (second + second);
    case 4:
      return first + (third << 2) - (second + second);
    default:
      return third;
    }
}

typedef Words Slab[SIDE][2 * SLAB_STEPS];

INLINE void
transform_weights (const gint8 *weights, gint64 tap_stride, gint64 n_steps, const guint row,
                   Slab slab)
{
  for (gint64 i = 0; i < 2 * n_steps; i++, weights += PANEL)
    {
      Words taps[3];

      UNROLLED for (guint x = 0; x < 3; x++) taps[x] =
          evaluate (load_signed_words (weights + x * tap_stride),
                    load_signed_words (weights + (3 + x) * tap_stride),
                    load_signed_words (weights + (6 + x) * tap_stride), row);
      UNROLLED for (guint x = 0; x < SIDE; x++) slab[x][i] =
          evaluate (taps[0], taps[1], taps[2], x);
    }
}

static void
transform_row (const gint8 *weights, gint64 tap_stride, gint64 n_steps, guint row, Slab slab)
{
  UNROLLED for (guint known = 0; known < SIDE; known++) if (row == known)
      transform_weights (weights, tap_stride, n_steps, known, slab);
}

void
INNER (multiply_patches) (const AnfIntegerPatches *patches)
{
  static const gint32 zeros[PANEL];
  const gint64 n_steps = patches->n_channels / 2, tap_stride = patches->n_channels * PANEL;
  AnfAhead ahead = { patches->next_panel, 9 * tap_stride };
  _Alignas(ANF_ALIGNMENT) Slab slab;

  for (gint64 step = 0; step < n_steps; step += SLAB_STEPS)
    for (guint point = 0; point < ANF_PATCH_POINTS; point++)
      {
        gint32 *sums = patches->sums + point * patches->sum_stride;
        AnfPanelProduct product = {
          .n_rows = patches->n_patches,
          .n_steps = MIN (n_steps - step, SLAB_STEPS),
          .rows = (const guint8 *) (patches->inputs + point * patches->input_stride + 2 * step),
          .row_stride = patches->n_channels * sizeof (gint16),
          .weights = slab[point % SIDE],
          .start = step > 0 ? sums : zeros,
          .start_stride = step > 0 ? PANEL : 0,
          .sums = sums,
          .sum_stride = PANEL,
        };

        if (point % SIDE == 0)
          transform_row (patches->panel + step * 2 * PANEL, tap_stride, product.n_steps,
                         point / SIDE, slab);
        fetch_ahead (&ahead, 9 * product.n_steps * 2 * PANEL / ANF_PATCH_POINTS);
        multiply_rows (&product, BY_WORDS);
      }
}

/* Gives 24 times the four results. */
INLINE void
restore (const Lanes *points, gint64 stride, Lanes results[ANF_PATCH_YIELD])
{
  Lanes near_even = (points[stride] + points[2 * stride]) << 2;
  Lanes near_odd = (points[stride] - points[2 * stride]) << 2;
  Lanes far_even = points[3 * stride] + points[4 * stride];
  Lanes far_odd = points[3 * stride] - points[4 * stride];

  results[0] = points[0] * 6 + far_even - near_even;
  results[1] = far_odd + far_odd - near_odd;
  results[2] = (far_even << 2) - near_even;
  results[3] = ((points[5 * stride] * 3 + far_odd) << 3) - near_odd;
}

void
INNER (restore_patch) (const gint32 *points, gint64 point_stride, gint64 height, gint64 width,
                       gint32 *sums)
{
  const gint64 stride = point_stride / LANES;

  for (guint v = 0; v < 2; v++)
    {
      Lanes half[SIDE][ANF_PATCH_YIELD], row[ANF_PATCH_YIELD];

      for (guint x = 0; x < SIDE; x++)
        restore ((const Lanes *) points + x * stride + v, SIDE * stride, half[x]);
      for (gint64 y = 0; y < height; y++)
        {
          restore (&half[0][y], ANF_PATCH_YIELD, row);
          UNROLLED for (guint x = 0; x < ANF_PATCH_YIELD;
                        x++) if (x < width) ((SignedLanes *) sums)[(y * width + x) * 2 + v] =
              (SignedLanes) (row[x] * INVERSE_OF_9) >> 6;
        }
    }
}
