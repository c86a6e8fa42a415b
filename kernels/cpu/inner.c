/* The inner loops, written over the compiler's vectors and built once for each instruction set.
 * The build defines ISA, LANES and TILE_VECTORS, which is as many as the registers allow. */
#include "kernels/cpu/isa.h"

#include <math.h>

typedef float Vector __attribute__ ((vector_size (LANES * sizeof (float))));
typedef gint32 Mask __attribute__ ((vector_size (LANES * sizeof (float))));

#define INLINE static inline __attribute__ ((always_inline))
#define UNROLLED _Pragma ("GCC unroll 8")

INLINE Vector
load (const float *from, guint n_lanes)
{
  if (G_LIKELY (n_lanes == LANES))
    {
      Vector whole;

      memcpy (&whole, from, sizeof whole);
      return whole;
    }
  else
    {
      Vector part = { 0 };

      memcpy (&part, from, n_lanes * sizeof (float));
      return part;
    }
}

INLINE void
store (float *to, Vector value, guint n_lanes)
{
  if (G_LIKELY (n_lanes == LANES))
    memcpy (to, &value, sizeof value);
  else
    {
      Vector part = value;

      memcpy (to, &part, n_lanes * sizeof (float));
    }
}

INLINE Vector
apply_epilogue (const AnfEpilogue *epilogue, Vector sum, gint64 filter, gint64 element,
                guint n_lanes)
{
  if (epilogue->bias != NULL)
    sum += load (epilogue->bias + filter, n_lanes);
  if (epilogue->addend != NULL)
    sum += load (epilogue->addend + element, n_lanes);
  /* Clearing the negative lanes keeps NaN. */
  return epilogue->relu ? (Vector) ((Mask) sum & ~(sum < 0)) : sum;
}

/* With constant sizes, the sums stay in registers. */
INLINE void
multiply_sized (const AnfTile *tile, const guint n_rows, const guint n_vectors,
                const guint last_lanes)
{
  const float *weights = tile->weights;
  Vector sums[ANF_TILE_ROWS][TILE_VECTORS];

  UNROLLED for (guint r = 0; r < n_rows; r++) UNROLLED for (guint v = 0; v < n_vectors; v++)
      sums[r][v] = tile->resume ? load (tile->result + r * tile->row_stride + v * LANES,
                                        v + 1 < n_vectors ? LANES : last_lanes)
                                : (Vector){ 0 };

  for (gint64 run = 0; run < tile->n_runs; run++)
    {
      const float *const *rows = tile->runs + run * ANF_TILE_ROWS;

      for (gint64 k = 0; k < tile->run_length; k++, weights += n_vectors * LANES)
        UNROLLED for (guint r = 0; r < n_rows; r++) UNROLLED for (guint v = 0; v < n_vectors; v++)
            sums[r][v] += rows[r][k] * load (weights + v * LANES, LANES);
    }

  UNROLLED for (guint r = 0; r < n_rows; r++) UNROLLED for (guint v = 0; v < n_vectors; v++)
  {
    guint n_lanes = v + 1 < n_vectors ? LANES : last_lanes;
    gint64 element = r * tile->row_stride + v * LANES;

    if (tile->epilogue != NULL)
      sums[r][v] = apply_epilogue (tile->epilogue, sums[r][v], v * LANES, element, n_lanes);
    store (tile->result + element, sums[r][v], n_lanes);
  }
}

INLINE void
multiply_rows (const AnfTile *tile, const guint n_rows)
{
  guint n_vectors = (tile->n_columns + LANES - 1) / LANES;
  guint last_lanes = tile->n_columns - (n_vectors - 1) * LANES;

  if (tile->n_columns == TILE_VECTORS * LANES)
    multiply_sized (tile, n_rows, TILE_VECTORS, LANES);
  else
    UNROLLED for (guint size = 1; size <= TILE_VECTORS; size++) if (n_vectors == size)
        multiply_sized (tile, n_rows, size, last_lanes);
}

static void
multiply_tile (const AnfTile *shared)
{
  /* A copy, so that the compiler can see that no store changes it. */
  AnfTile tile = *shared;

  UNROLLED for (guint size = 1; size <= ANF_TILE_ROWS; size++) if (tile.n_rows == size)
      multiply_rows (&tile, size);
}

static void
apply_scalar_step (const AnfMapStep *step, const float *const *args, gint64 length, float *result)
{
  double reals[ANF_MAX_SCALAR_OPERANDS];
  gint64 bools[ANF_MAX_SCALAR_OPERANDS] = { 0 };

  memcpy (reals, step->operands, sizeof reals);
  for (gint64 i = 0; i < length; i++)
    {
      double value;

      for (guint arg = 0; arg < step->n_args; arg++)
        {
          reals[arg] = args[arg][i];
          bools[arg] = reals[arg] != 0;
        }
      value = step->scalar.real != NULL ? step->scalar.real (reals)
                                        : (double) step->scalar.integer (bools);
      result[i] = (float) (step->gives_bool ? value != 0 : value);
    }
}

/* The arguments are read before the result is written, at the same index, so overlap is harmless.
 */
#define LOOP(kind, expression)                                                                     \
  case ANF_STEP_##kind:                                                                            \
    _Pragma ("GCC ivdep") for (gint64 i = 0; i < length; i++)                                      \
    {                                                                                              \
      const float x = xs[i], y G_GNUC_UNUSED = ys[i], z G_GNUC_UNUSED = zs[i];                     \
      result[i] = (expression);                                                                    \
    }                                                                                              \
    return

static void
apply_step (const AnfMapStep *step, const float *const *args, gint64 length, float *result)
{
  const float *xs = args[0], *ys = args[step->n_args > 1], *zs = args[step->n_args > 2 ? 2 : 0];
  const float alpha = (float) step->operands[1];

  switch (step->kind)
    {
      LOOP (ABS, fabsf (x));
      LOOP (ADD, x + y);
      LOOP (CLIP, MIN (z, x < y ? y : x));
      LOOP (DIV, x / y);
      LOOP (HARD_SWISH, x * CLAMP (x / 6 + 0.5f, 0, 1));
      LOOP (LEAKY_RELU, x < 0 ? x * alpha : x);
      LOOP (MAX, (x > y) | (isnan (x) != 0) ? x : y);
      LOOP (MIN, (x < y) | (isnan (x) != 0) ? x : y);
      LOOP (MUL, x * y);
      LOOP (NEG, -x);
      LOOP (PRELU, x < 0 ? x * y : x);
      LOOP (RELU, x < 0 ? 0 : x);
      LOOP (SUB, x - y);
      LOOP (WHERE, x != 0 ? y : z);
    case ANF_STEP_SCALAR:
      apply_scalar_step (step, args, length, result);
    }
}

/* The offset of the input pixel that a tap reads for a pixel of @row, or -1 in the padding. */
INLINE gint64
input_offset (const AnfWindow *window, gint64 row, gint64 column, gint64 tap_y, gint64 tap_x)
{
  const AnfWindowAxis *height = &window->axes[1], *width = &window->axes[2];
  gint64 y = anf_window_position (height, row % height->output, tap_y);
  gint64 x = anf_window_position (width, column, tap_x);

  if (y < 0 || y >= height->input || x < 0 || x >= width->input)
    return -1;
  return ((row / height->output * height->input + y) * width->input + x) * window->in_channels;
}

static void
depthwise_row (const AnfWindow *window, gint64 row, const float *x, const float *packed,
               const AnfEpilogue *epilogue, float *result)
{
  const AnfWindowAxis *height = &window->axes[1], *width = &window->axes[2];
  gint64 n_channels = window->in_channels;

  for (gint64 column = 0; column < width->output; column++)
    {
      gint64 pixel = (row * width->output + column) * n_channels;
      float *restrict sums = result + pixel;
      const float *weights = packed;

      memset (sums, 0, n_channels * sizeof (float));
      for (gint64 tap_y = 0; tap_y < height->kernel; tap_y++)
        for (gint64 tap_x = 0; tap_x < width->kernel; tap_x++, weights += n_channels)
          {
            gint64 offset = input_offset (window, row, column, tap_y, tap_x);

            for (gint64 c = 0; c < n_channels; c++)
              sums[c] += (offset >= 0 ? x[offset + c] : 0) * weights[c];
          }
      for (gint64 c = 0; c < n_channels; c += LANES)
        {
          guint n_lanes = MIN (n_channels - c, LANES);

          store (sums + c,
                 apply_epilogue (epilogue, load (sums + c, n_lanes), c, pixel + c, n_lanes),
                 n_lanes);
        }
    }
}

INLINE void
pool_pixel (AnfPooling pooling, gint64 n_channels, const float *restrict pixel,
            float *restrict pooled)
{
  if (pooling == ANF_POOL_MAX)
    for (gint64 c = 0; c < n_channels; c++)
      pooled[c] = (pixel[c] > pooled[c]) | (isnan (pixel[c]) != 0) ? pixel[c] : pooled[c];
  else
    for (gint64 c = 0; c < n_channels; c++)
      pooled[c] += pixel[c];
}

static void
pool_row (const AnfWindow *window, gint64 row, AnfPooling pooling, const float *x, float *result)
{
  const AnfWindowAxis *height = &window->axes[1], *width = &window->axes[2];
  AnfTaps taps_y = anf_window_taps (height, row % height->output, 0, height->input);
  gint64 n_channels = window->in_channels;

  for (gint64 column = 0; column < width->output; column++)
    {
      AnfTaps taps_x = anf_window_taps (width, column, 0, width->input);
      float *pooled = result + (row * width->output + column) * n_channels;

      for (gint64 c = 0; c < n_channels; c++)
        pooled[c] = pooling == ANF_POOL_MAX ? -INFINITY : 0;
      for (gint64 tap_y = taps_y.begin; tap_y < taps_y.end; tap_y++)
        for (gint64 tap_x = taps_x.begin; tap_x < taps_x.end; tap_x++)
          pool_pixel (pooling, n_channels, x + input_offset (window, row, column, tap_y, tap_x),
                      pooled);
      if (pooling != ANF_POOL_MAX)
        {
          float count = (float) (anf_window_count (height, row % height->output, pooling)
                                 * anf_window_count (width, column, pooling));

          for (gint64 c = 0; c < n_channels; c++)
            pooled[c] /= count;
        }
    }
}

const AnfIsa G_PASTE (anf_isa_, ISA) = {
  G_STRINGIFY (ISA), LANES, TILE_VECTORS *LANES, multiply_tile, apply_step, depthwise_row, pool_row,
};
