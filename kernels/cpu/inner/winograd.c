/* F(4x4, 3x3) on the points 0, ±A, ±B and infinity. With A = 1/√2 and B = √2 the error is several
 * times smaller than with the usual 1 and 2, at no cost where there are fused multiply-adds. */
#include "kernels/cpu/inner/tile.h"

#define SIDE ANF_PATCH_SIDE
#define A ((float) (G_SQRT2 / 2))
#define B ((float) G_SQRT2)
#define A2 0.5f
#define B2 2.0f

/* The product of each point's distances from the others. The last step divides by them, which keeps
 * the weights' step cheap. */
#define A_SPAN (2 * A2 * (A2 - B2))
#define B_SPAN (2 * B2 * (B2 - A2) * A2)

INLINE void
transform_pixels (const Vector d[SIDE], Vector t[SIDE])
{
  Vector even_a = d[4] - B2 * d[2], odd_a = d[3] - B2 * d[1];
  Vector even_b = d[4] - A2 * d[2], odd_b = d[3] - A2 * d[1];

  t[0] = d[0] + d[4] - (A2 + B2) * d[2];
  t[1] = even_a + A * odd_a;
  t[2] = even_a - A * odd_a;
  t[3] = even_b + B * odd_b;
  t[4] = even_b - B * odd_b;
  t[5] = d[1] + d[5] - (A2 + B2) * d[3];
}

/* The taps as a polynomial, at each point. At ±B it is scaled by A2, which saves constants. */
INLINE void
transform_taps (const Vector g[3], Vector u[SIDE])
{
  Vector even_a = g[0] + A2 * g[2], even_b = g[2] + A2 * g[0];

  u[0] = g[0];
  u[1] = even_a + A * g[1];
  u[2] = even_a - A * g[1];
  u[3] = even_b + A * g[1];
  u[4] = even_b - A * g[1];
  u[5] = g[2];
}

INLINE void
transform_sums (const Vector m[SIDE], Vector y[ANF_PATCH_YIELD])
{
  Vector even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];

  y[0] = m[0] + 1 / A_SPAN * even_a + 1 / B_SPAN * even_b;
  y[1] = A / A_SPAN * odd_a + B / B_SPAN * odd_b;
  y[2] = A2 / A_SPAN * even_a + B2 / B_SPAN * even_b;
  y[3] = m[5] + A * A2 / A_SPAN * odd_a + B * B2 / B_SPAN * odd_b;
}

INLINE void
transform_channels (const float *const *pixels, gint64 channel, guint n_lanes, float *inputs,
                    gint64 input_stride)
{
  Vector columns[SIDE][SIDE], d[SIDE], t[SIDE];

  UNROLLED for (guint x = 0; x < SIDE; x++)
  {
    UNROLLED for (guint y = 0; y < SIDE; y++) d[y] = load (pixels[y * SIDE + x] + channel, n_lanes);
    transform_pixels (d, columns[x]);
  }
  UNROLLED for (guint y = 0; y < SIDE; y++)
  {
    UNROLLED for (guint x = 0; x < SIDE; x++) d[x] = columns[x][y];
    transform_pixels (d, t);
    UNROLLED for (guint x = 0; x < SIDE; x++, inputs += input_stride)
        store (inputs + channel, t[x], LANES);
  }
}

void
INNER (transform_patch) (const float *const *pixels, gint64 n_channels, float *inputs,
                         gint64 input_stride)
{
  gint64 channel = 0;

  for (; channel + LANES <= n_channels; channel += LANES)
    transform_channels (pixels, channel, LANES, inputs, input_stride);
  if (channel < n_channels)
    transform_channels (pixels, channel, n_channels - channel, inputs, input_stride);
}

/* Between two points' weights. It is no power of two, as their stores would meet in the cache. */
#define POINT_STRIDE (ANF_PATCH_SLAB * TILE_VECTORS * LANES + ANF_ALIGNMENT / 4)

/* Rows @first and @second of the points share most of their work. */
INLINE void
transform_weights (const AnfPatchProduct *product, const guint first, const guint second)
{
  const gint64 length = product->n_channels * product->n_vectors * LANES;
  const gint64 tap_stride = product->tap_stride;
  const float *weights = product->weights;
  float *transformed = product->transformed;

  for (gint64 i = 0; i < length; i += LANES)
    {
      Vector columns[3][SIDE], g[3], u[SIDE];

      UNROLLED for (guint x = 0; x < 3; x++)
      {
        UNROLLED for (guint y = 0; y < 3; y++) g[y] =
            load (weights + (3 * y + x) * tap_stride + i, LANES);
        transform_taps (g, columns[x]);
      }
      UNROLLED for (guint half = 0; half < 2; half++)
      {
        UNROLLED for (guint x = 0; x < 3; x++) g[x] = columns[x][half == 0 ? first : second];
        transform_taps (g, u);
        UNROLLED for (guint x = 0; x < SIDE; x++)
            store (transformed + (half * SIDE + x) * POINT_STRIDE + i, u[x], LANES);
      }
    }
}

INLINE void
multiply_tile (const AnfPatchProduct *product, const float *inputs, const float *weights,
               const guint n_rows, const guint n_vectors, AnfLookahead *ahead, float *result)
{
  const float *rows[ANF_TILE_ROWS];
  Sums sums;

  UNROLLED for (guint r = 0; r < n_rows; r++) rows[r] = inputs + r * ANF_PATCH_SLAB;
  if (product->resume)
    EACH_SUM sums[r][v] = load (result + (r * n_vectors + v) * LANES, LANES);
  else
    EACH_SUM sums[r][v] = splat (0);
  add_run (rows, 0, product->n_channels, weights, n_rows, n_vectors, ahead, sums);
  EACH_SUM store (result + (r * n_vectors + v) * LANES, sums[r][v], LANES);
}

/* Meanwhile it fetches a quarter of a tap of the next weights. */
INLINE void
multiply_point_sized (const AnfPatchProduct *product, guint point, guint turn, const float *weights,
                      const guint n_vectors)
{
  const float *inputs = product->inputs + point * product->input_stride;
  float *result = product->sums + point * product->sum_stride;
  guint n_left = product->n_patches, n_tiles = (n_left + ANF_TILE_ROWS - 1) / ANF_TILE_ROWS;
  const gint64 quarter = ANF_PATCH_SLAB / 4 * n_vectors * LANES;
  AnfLookahead ahead = { (const char *) (product->next_weights + turn / 4 * product->tap_stride
                                         + turn % 4 * quarter),
                         (n_vectors * sizeof (Vector) / 2 + n_tiles - 1) / n_tiles };

  for (; n_tiles > 0; n_tiles--)
    {
      guint n_rows = (n_left + n_tiles - 1) / n_tiles;

      UNROLLED for (guint size = 1; size <= ANF_TILE_ROWS; size++) if (n_rows == size)
          multiply_tile (product, inputs, weights, size, n_vectors, &ahead, result);
      inputs += n_rows * ANF_PATCH_SLAB;
      result += n_rows * n_vectors * LANES;
      n_left -= n_rows;
    }
}

static void
multiply_rows (const AnfPatchProduct *product, guint pair, guint first, guint second)
{
  for (guint i = 0; i < 2 * SIDE; i++)
    UNROLLED for (guint size = 1; size <= TILE_VECTORS; size++) if (product->n_vectors == size)
        multiply_point_sized (product, (i < SIDE ? first : second) * SIDE + i % SIDE,
                              2 * SIDE * pair + i, product->transformed + i * POINT_STRIDE, size);
}

/* For a few patches, storing the transformed weights costs more than making them again for each
 * handful, in registers. That is so many patches' sums for a row of points. */
#define HANDFUL ANF_PATCH_HANDFUL
#define MOST_HANDFULS (TILE_VECTORS > 2 ? 2 : 0) /* it takes 32 registers */

/* The offsets are those of the first patch and of a vector of filters. */
INLINE void
multiply_handful (const AnfPatchProduct *product, const guint row, gint64 patch, gint64 filter,
                  AnfLookahead *ahead)
{
  const gint64 width = product->n_vectors * LANES, tap_stride = product->tap_stride;
  const float *inputs =
      product->inputs + row * SIDE * product->input_stride + patch * ANF_PATCH_SLAB;
  const float *weights = product->weights + filter;
  float *result = product->sums + row * SIDE * product->sum_stride + patch * width + filter;
  Vector sums[SIDE][HANDFUL];

  UNROLLED for (guint x = 0; x < SIDE; x++) UNROLLED for (guint i = 0; i < HANDFUL; i++)
      sums[x][i] =
          product->resume ? load (result + x * product->sum_stride + i * width, LANES) : splat (0);
  for (gint64 k = 0; k < product->n_channels; k++, weights += width)
    {
      Vector across[3], g[3], u[SIDE];

      UNROLLED for (guint y = 0; y < 3; y++)
      {
        __builtin_prefetch (ahead->address + 3 * y * tap_stride * sizeof (float), 0, 2);
      }
      ahead->address += ahead->step;
      UNROLLED for (guint x = 0; x < 3; x++)
      {
        UNROLLED for (guint y = 0; y < 3; y++) g[y] =
            load (weights + (3 * y + x) * tap_stride, LANES);
        transform_taps (g, u);
        across[x] = u[row];
      }
      transform_taps (across, u);
      UNROLLED for (guint x = 0; x < SIDE; x++) UNROLLED for (guint i = 0; i < HANDFUL; i++)
          sums[x][i] += inputs[x * product->input_stride + i * ANF_PATCH_SLAB + k] * u[x];
    }
  UNROLLED for (guint x = 0; x < SIDE; x++) UNROLLED for (guint i = 0; i < HANDFUL; i++)
      store (result + x * product->sum_stride + i * width, sums[x][i], LANES);
}

/* With each two rows, it fetches a column of the next weights' taps. */
static void
multiply_few (const AnfPatchProduct *product)
{
  const gint64 n_handfuls = (product->n_patches + HANDFUL - 1) / HANDFUL;
  AnfLookahead ahead = { NULL, (sizeof (Vector) / 2 + n_handfuls - 1) / n_handfuls };

  UNROLLED for (guint row = 0; row < SIDE; row++)
  {
    if (row % 2 == 0)
      ahead.address = (const char *) (product->next_weights + row / 2 * product->tap_stride);
    for (gint64 filter = 0; filter < product->n_vectors * LANES; filter += LANES)
      for (gint64 patch = 0; patch < product->n_patches; patch += HANDFUL)
        multiply_handful (product, row, patch, filter, &ahead);
  }
}

void
INNER (multiply_patches) (const AnfPatchProduct *shared)
{
  const AnfPatchProduct product = *shared;

  if (product.n_patches <= MOST_HANDFULS * HANDFUL)
    {
      multiply_few (&product);
      return;
    }
  transform_weights (&product, 1, 2);
  multiply_rows (&product, 0, 1, 2);
  transform_weights (&product, 3, 4);
  multiply_rows (&product, 1, 3, 4);
  transform_weights (&product, 0, 5);
  multiply_rows (&product, 2, 0, 5);
}

gboolean
INNER (finish_patch) (const float *sums, gint64 sum_stride, gint64 n_filters,
                      const AnfEpilogue *epilogue, const gint64 *offsets, float *result)
{
  const float *addend = epilogue->addend;
  const Bounds bounds = find_bounds (epilogue);
  Vector zeros = splat (0); /* unless a sum is not finite */

  for (gint64 filter = 0; filter < n_filters; filter += LANES)
    {
      guint n_lanes = MIN (n_filters - filter, LANES);
      Vector bias = load_bias (epilogue->bias, filter, n_lanes);
      Vector columns[SIDE][ANF_PATCH_YIELD], m[SIDE], values[ANF_PATCH_YIELD];

      UNROLLED for (guint x = 0; x < SIDE; x++)
      {
        UNROLLED for (guint y = 0; y < SIDE; y++) m[y] =
            load (sums + (y * SIDE + x) * sum_stride + filter, LANES);
        transform_sums (m, columns[x]);
      }
      UNROLLED for (guint y = 0; y < ANF_PATCH_YIELD; y++)
      {
        UNROLLED for (guint x = 0; x < SIDE; x++) m[x] = columns[x][y];
        transform_sums (m, values);
        zeros += ((values[0] + values[1]) + (values[2] + values[3])) * 0;
        UNROLLED for (guint x = 0; x < ANF_PATCH_YIELD; x++)
        {
          gint64 offset = offsets[y * ANF_PATCH_YIELD + x];

          if (offset < 0)
            continue;
          values[x] += bias;
          if (addend != NULL)
            values[x] += load (addend + offset + filter, n_lanes);
          store (result + offset + filter, keep_within (bounds, values[x]), n_lanes);
        }
      }
    }
  return add_lanes (zeros) == 0;
}
