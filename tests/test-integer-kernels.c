/* The integer kernels against plain loops, on random shapes, for each instruction set. */
#include "kernels/reference/reference.h"
#include "kernels/reference/walk.h"
#include "tests/integer-support.h"

#include <math.h>

#define N_CASES 100

extern const AnfIntegerIsa anf_integer_isa_emulated_vnni;

static const AnfIntegerIsa *isa;

static gint32
weight_at (const AnfIntegerWeights *weights, gint64 filter, gint64 i)
{
  gint32 weight = byte_at (weights->data, weights->is_signed, i);

  if (weights->zero_points == NULL)
    return weight;
  return weight
         - byte_at (weights->zero_points, weights->is_signed,
                    weights->has_zero_point_per_filter ? filter : 0);
}

static AnfIntegerWeights
random_weights (const AnfWindow *window, gboolean is_transposed)
{
  gint64 n_taps = window->axes[1].kernel * window->axes[2].kernel;
  AnfIntegerWeights weights = { NULL,   window->out_channels, window->in_channels / window->groups,
                                n_taps, window->groups,       .is_signed = !one_in (4) };

  weights.filter_stride = is_transposed ? n_taps : weights.n_channels * n_taps;
  weights.channel_stride = is_transposed ? weights.n_filters / weights.groups * n_taps : n_taps;
  weights.data = random_bytes (weights.n_filters * weights.n_channels * n_taps, weights.is_signed);
  weights.has_zero_point_per_filter = one_in (2);
  if (one_in (4))
    weights.zero_points =
        random_bytes (weights.has_zero_point_per_filter ? weights.n_filters : 1, weights.is_signed);
  else if (!weights.is_signed && one_in (2))
    weights.zero_points = memset (take (weights.n_filters), 128, weights.n_filters);
  return weights;
}

static void *
pack (const AnfIntegerWeights *weights)
{
  void *packed = take (anf_integer_packed_bytes (isa, weights));

  anf_integer_pack (isa, weights, packed);
  return packed;
}

static void
add_tap (const AnfBytes *x, gint64 pixel, const AnfIntegerWeights *weights, gint64 tap,
         gint64 *sums)
{
  gint64 group_filters = weights->n_filters / weights->groups, n_channels = weights->n_channels;

  for (gint64 filter = 0; filter < weights->n_filters; filter++)
    {
      gint64 group = filter / group_filters, from = (pixel * weights->groups + group) * n_channels;
      gint64 first = group * group_filters * n_channels * weights->n_taps
                     + filter % group_filters * weights->filter_stride + tap;

      for (gint64 c = 0; c < n_channels; c++)
        sums[filter] += steps_at (x, from + c)
                        * weight_at (weights, filter, first + c * weights->channel_stride);
    }
}

/* A transposed convolution has the window on its result. */
static gint64 *
convolve_plainly (const AnfWindow *window, gboolean is_transposed, const AnfBytes *x,
                  const AnfIntegerWeights *weights, gint64 length)
{
  const AnfWindowAxis height = window->axes[1], width = window->axes[2];
  gint64 *sums = memset (take (length * sizeof (gint64)), 0, length * sizeof (gint64));
  gint64 rows[2] = { height.output, height.input }, columns[2] = { width.output, width.input };
  guint near = is_transposed, far = !is_transposed;

  for (gint64 pixel = 0; pixel < window->batch * rows[near] * columns[near]; pixel++)
    for (gint64 tap = 0; tap < weights->n_taps; tap++)
      {
        gint64 line = pixel / columns[near];
        gint64 row = anf_window_position (&height, line % rows[near], tap / width.kernel);
        gint64 column = anf_window_position (&width, pixel % columns[near], tap % width.kernel);
        gint64 other = (line / rows[near] * rows[far] + row) * columns[far] + column;

        if (row >= 0 && row < rows[far] && column >= 0 && column < columns[far])
          add_tap (x, is_transposed ? pixel : other, weights, tap,
                   sums + (is_transposed ? other : pixel) * weights->n_filters);
      }
  return sums;
}

static void
convolve (const AnfWindow *window, gboolean is_transposed, const AnfBytes *x, const void *packed,
          const AnfIntegerEpilogue *epilogue, void *result)
{
  if (is_transposed)
    anf_integer_conv_transpose (isa, window, x, packed, epilogue, result);
  else
    anf_integer_conv (isa, window, x, packed, epilogue,
                      take (anf_integer_conv_scratch (isa, window)), result);
}

/* First for the bare sums, which must be exact, and then with an epilogue. */
static void
check_conv_of (const AnfWindow *window, gboolean is_transposed, AnfBytes x,
               const AnfIntegerWeights *weights)
{
  gint64 n_filters = window->out_channels;
  gint64 length = window->batch * window->axes[1].output * window->axes[2].output * n_filters;
  const gint64 *sums = convolve_plainly (window, is_transposed, &x, weights, length);
  AnfIntegerEpilogue bare = { &(float){ 1 } },
                     epilogue =
                         random_epilogue (length, n_filters, weights->n_channels * weights->n_taps);
  void *packed = pack (weights), *result;

  RUN (result_bytes (&epilogue.output, length),
       convolve (window, is_transposed, &x, packed, &epilogue, result));
  check_epilogue (&epilogue, x.grid.scale, sums, length, n_filters, result);
  x.grid.scale = 1;
  convolve (window, is_transposed, &x, packed, &bare, result = take (length * sizeof (float)));
  for (gint64 i = 0; i < length; i++)
    g_assert_cmpfloat (((float *) result)[i], ==, (float) sums[i]);
}

static AnfBytes
random_image (const AnfWindow *window)
{
  return random_input (window->batch * window->axes[1].input * window->axes[2].input
                       * window->in_channels);
}

static void
check_conv (const AnfWindow *window, gboolean is_transposed)
{
  AnfIntegerWeights weights = random_weights (window, is_transposed);

  check_conv_of (window, is_transposed, random_image (window), &weights);
}

static AnfWindowAxis
make_axis (gint64 kernel, gint64 stride, gint64 dilation, gint64 output)
{
  gint64 reach = (output - 1) * stride + (kernel - 1) * dilation + 1;
  gint64 before = pick (0, MIN (kernel, reach) - 1),
         after = pick (0, MIN (kernel, reach - before) - 1);

  return (AnfWindowAxis){ reach - before - after, output, kernel, stride, dilation, before, after };
}

static AnfWindow
random_window (gint64 groups, gint64 group_channels, gint64 group_filters, gint64 most_taps,
               gint64 most_pixels)
{
  AnfWindow window = {
    pick (1, 2), groups * group_channels, groups * group_filters, groups, { { 1, 1, 1, 1, 1 } }
  };

  for (guint i = 1; i < ANF_WINDOW_AXES; i++)
    window.axes[i] =
        make_axis (pick (1, most_taps), pick (1, 3), one_in (4) ? 2 : 1, pick (1, most_pixels));
  return window;
}

static AnfWindow
random_conv (void)
{
  switch (pick (0, 4))
    {
    case 0:
      return random_window (pick (2, 150), 1, 1, 7, 7);
    case 1:
      return random_window (pick (2, 3), pick (1, 20), pick (1, 40), 3, 7);
    case 2:
      return random_window (1, pick (1, 4), pick (1, 70), 7, 12);
    case 3:
      return random_window (1, pick (25, 150) * 2, pick (1, one_in (4) ? 300 : 80), 3, 3);
    default:
      return random_window (1, pick (1, 70), pick (1, 300), 1, 9);
    }
}

static void
try_conv (void)
{
  AnfWindow window = random_conv ();

  check_conv (&window, FALSE);
}

static void
try_conv_transpose (void)
{
  AnfWindow window = random_conv ();

  for (guint i = 1; i < ANF_WINDOW_AXES; i++)
    {
      AnfWindowAxis *axis = &window.axes[i];
      gint64 input = axis->output;

      axis->output = axis->input + pick (0, axis->stride - 1);
      axis->input = input;
    }
  check_conv (&window, TRUE);
}

static AnfWindow
window_3x3 (gint64 n_channels, gint64 n_filters, gint64 height, gint64 width)
{
  return (
      AnfWindow){ 1,
                  n_channels,
                  n_filters,
                  1,
                  { { 1, 1, 1, 1, 1 }, make_axis (3, 1, 1, height), make_axis (3, 1, 1, width) } };
}

static void
try_winograd (void)
{
  AnfWindow window = one_in (8) ? window_3x3 (16, pick (1, 8), pick (20, 30), pick (20, 30))
                     : one_in (4)
                         ? window_3x3 (16, pick (60, 140), pick (4, 8), pick (4, 8))
                         : window_3x3 (16 * pick (1, 9), pick (1, 20), pick (3, 9), pick (3, 9));

  window.batch = pick (1, 2);
  check_conv (&window, FALSE);
}

/* Weights of 127 reach Winograd's bound between 112 and 128 channels, and of -128 too. */
static void
check_greatest_sums (void)
{
  for (gint64 n_channels = 112; n_channels <= 128; n_channels += 16)
    for (guint signs = 0; signs < 4; signs++)
      {
        AnfWindow window = window_3x3 (n_channels, 2, 8, 8);
        AnfIntegerWeights weights = { memset (take (18 * n_channels), signs & 1 ? 0x7f : 0x80,
                                              18 * n_channels),
                                      2,
                                      n_channels,
                                      9,
                                      1,
                                      9 * n_channels,
                                      9,
                                      TRUE };
        AnfBytes x = { memset (take (100 * n_channels), signs & 2 ? 255 : 0, 100 * n_channels),
                       { 0.02f, signs & 2 ? 0 : 255 } };
        const AnfPacked *packed = pack (&weights);

        g_assert_cmpint (packed->suits_winograd && anf_integer_winograd_pays (isa, &window), ==,
                         !isa->has_vnni && n_channels == 112);
        check_conv_of (&window, FALSE, x, &weights);
      }
}

static void
check_deepest_sums (void)
{
  const gint64 depth = ANF_INTEGER_SAFE_DEPTH, deepest = G_MAXINT32 / (255 * 128);
  guint8 *full = memset (take (deepest + 1), 255, deepest + 1),
         *least = memset (take (deepest + 1), 0x80, deepest + 1);
  AnfIntegerWeights cases[] = { { full, 1, depth, 1, 1, 1, 1, FALSE },
                                { least, 1, deepest, 1, 1, 1, 1, TRUE } };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      float sum;

      anf_integer_gemm (isa, 1, &(AnfBytes){ full, { 1 } }, pack (&cases[i]),
                        &(AnfIntegerEpilogue){ &(float){ 1 } }, &sum);
      g_assert_cmpfloat (sum, ==,
                         (float) (cases[i].n_channels * 255 * weight_at (&cases[i], 0, 0)));
    }
}

/* Each byte times a half, added in place to what the result holds. The zero points are odd. */
static void
check_ties (void)
{
  const gint8 one = 1;
  const void *packed = pack (&(AnfIntegerWeights){ &one, 1, 1, 1, 1, 1, 1, TRUE });
  guint8 x[255], result[255];
  AnfIntegerEpilogue epilogue = { &(float){ 0.5f }, .addend = { result, { 0.5f, 1 } },
                                  .rounds_product = TRUE, .product_grid = { 1, 101 },
                                  .output = { .rounds = TRUE, .grid = { 1, 99 } } };

  for (guint i = 0; i < sizeof x; i++)
    x[i] = i, result[i] = i % 7;
  anf_integer_gemm (isa, sizeof x, &(AnfBytes){ x, { 1, 127 } }, packed, &epilogue, result);
  for (gint i = 0; i < (gint) sizeof x; i++)
    g_assert_cmpfloat (result[i], ==, rint (rint ((i - 127) / 2.0) + (i % 7 - 1) / 2.0) + 99);
}

static AnfTensor
wrap (const void *data, gboolean is_signed, guint rank, const gint64 *dims)
{
  AnfTensor tensor;

  anf_tensor_init (&tensor, is_signed ? ANF_DTYPE_INT8 : ANF_DTYPE_UINT8, rank, dims,
                   (void *) data);
  return tensor;
}

static void
try_matmul (void)
{
  gint64 rows = pick (1, 70), depth = one_in (8) ? pick (500, 600) : pick (1, 40),
         columns = pick (1, 70);
  gint64 outer = pick (1, 2), inner = depth < 20 ? pick (1, 4) : 1,
         length = outer * inner * rows * columns;
  AnfBytes a = random_input (outer * rows * depth), b = random_input (inner * depth * columns);
  AnfTensor left = wrap (a.data, a.grid.is_signed, 4, (gint64[]){ outer, 1, rows, depth });
  AnfTensor right = wrap (b.data, b.grid.is_signed, 3, (gint64[]){ inner, depth, columns });
  AnfTensor product = wrap (NULL, FALSE, 4, (gint64[]){ outer, inner, rows, columns });
  AnfIntegerEpilogue epilogue = random_epilogue (length, columns, depth);
  void *scratch = take (anf_integer_matmul_scratch (isa, right.rank, right.dims)), *result;
  gint64 *sums = take (length * sizeof (gint64));

  b.grid.scale = epilogue.weight_scales[0];
  if (one_in (2))
    b.grid.zero_point = b.grid.is_signed ? 0 : 128;
  for (gint64 i = 0; i < length; i++)
    {
      gint64 pair = i / columns / rows, row = pair / inner * rows + i / columns % rows;

      sums[i] = 0;
      for (gint64 k = 0; k < depth; k++)
        sums[i] += steps_at (&a, row * depth + k)
                   * steps_at (&b, (pair % inner * depth + k) * columns + i % columns);
    }
  RUN (result_bytes (&epilogue.output, length),
       (product.data = result,
        anf_integer_matmul (isa, &left, &a.grid, &right, &b.grid, &epilogue, scratch, &product)));
  epilogue.has_scale_per_filter = FALSE;
  check_epilogue (&epilogue, a.grid.scale, sums, length, columns, result);
}

static void
check_transposed (const AnfTransposition *shape, const guint8 *x, const guint8 *result)
{
  gint64 rows = shape->rows, columns = shape->columns;

  for (gint64 i = 0; i < shape->n_matrices * rows * columns; i++)
    {
      gint64 to = (i / columns / rows * columns + i % columns) * rows + i / columns % rows;

      g_assert_cmpint (result[to], ==, x[i]);
    }
}

static void
try_conversions (void)
{
  static const float specials[] = { NAN, INFINITY, -INFINITY, 3e38f, -1e10f, -0.0f };
  gint64 longer = one_in (10) ? pick (6000, 9000) : pick (1, 200),
         shorter = pick (1, longer > 200 || one_in (2) ? 3 : 150);
  AnfTransposition shape = one_in (2) ? (AnfTransposition){ pick (1, 2), longer, shorter }
                                      : (AnfTransposition){ pick (1, 2), shorter, longer };
  gint64 length = shape.n_matrices * longer * shorter;
  AnfBytes q = { take (length), random_grid (0.02) };
  AnfTensor bytes = wrap (q.data, q.grid.is_signed, 1, &length), floats, scale;
  AnfTensor zero_point = wrap (&(guint8){ q.grid.zero_point }, q.grid.is_signed, 0, &length);
  AnfQuantization grid = { .scale = &scale, .zero_point = &zero_point };
  const guint8 *table = random_bytes (256, FALSE);
  float *x = random_floats (length, -6, 6);
  void *result;

  for (gint64 i = 0; i < length; i += 1 + i / 16)
    x[i] = one_in (4) ? specials[pick (0, 5)] : ((float) pick (-256, 256) + 0.5f) * q.grid.scale;
  anf_tensor_init (&floats, ANF_DTYPE_FLOAT32, 1, &length, x);
  anf_tensor_init (&scale, ANF_DTYPE_FLOAT32, 0, &length, &q.grid.scale);
  anf_reference_quantize (&floats, &grid, &bytes);
  RUN (length, anf_integer_quantize (isa, x, length, &q.grid, result));
  g_assert_true (memcmp (result, q.data, length) == 0);
  RUN (length, anf_integer_transpose (&shape, q.data, result));
  check_transposed (&shape, q.data, result);
  RUN (length, anf_integer_look_up (isa, table, q.data, length, result));
  for (gint64 i = 0; i < length; i++)
    g_assert_cmpint (byte_at (result, FALSE, i), ==, table[byte_at (q.data, FALSE, i)]);

  anf_reference_dequantize (&bytes, &grid, &floats);
  RUN (4 * length, anf_integer_dequantize (isa, &q, length, result));
  g_assert_true (memcmp (result, (const void *) x, 4 * length) == 0);
}

/* NaN if the window has only padding. */
static double
pool_plainly (const AnfWindow *window, AnfPooling pooling, const AnfBytes *x, gint64 i)
{
  const AnfWindowAxis *height = &window->axes[1], *width = &window->axes[2];
  gint64 n_channels = window->in_channels, pixel = i / n_channels, line = pixel / width->output;
  double sum = 0, largest = NAN, count = 0;

  for (gint64 tap = 0; tap < height->kernel * width->kernel; tap++)
    {
      gint64 row = anf_window_position (height, line % height->output, tap / width->kernel);
      gint64 column = anf_window_position (width, pixel % width->output, tap % width->kernel);
      gint64 from = (line / height->output * height->input + row) * width->input + column;

      if (row >= 0 && row < height->input && column >= 0 && column < width->input)
        {
          sum += real_at (x, from * n_channels + i % n_channels);
          largest = fmax (largest, real_at (x, from * n_channels + i % n_channels));
          count++;
        }
      else
        count += pooling == ANF_POOL_AVERAGE_WITH_PADDING;
    }
  return pooling == ANF_POOL_MAX ? largest : count > 0 ? sum / count : NAN;
}

static void
try_pool (void)
{
  AnfWindow window = random_window (pick (1, 300), 1, 1, 4, 6);
  AnfPooling pooling =
      one_in (2) ? ANF_POOL_MAX : pick (ANF_POOL_AVERAGE, ANF_POOL_AVERAGE_WITH_PADDING);
  AnfBytes x = random_image (&window);
  AnfIntegerOutput output =
      one_in (2) ? random_output (1) : (AnfIntegerOutput){ .rounds = TRUE, .grid = x.grid };
  gint64 length = window.batch * window.axes[1].output * window.axes[2].output * window.in_channels;
  void *result;

  RUN (result_bytes (&output, length),
       anf_integer_pool (isa, &window, pooling, &x, &output, result));
  for (gint64 i = 0; i < length; i++)
    {
      double expected = pool_plainly (&window, pooling, &x, i);

      if (!isnan (expected))
        check_element (&output, result, i, 0, expected, 2e-6);
    }
}

static void
try_combination (void)
{
  gint64 dims[] = { pick (1, 3), pick (1, 30), pick (1, 3), one_in (2) ? pick (1, 300) : 1 };
  gint64 length = anf_dims_product (4, dims);
  AnfStepKind kind = one_in (2) ? ANF_STEP_ADD : ANF_STEP_MUL;
  AnfIntegerOutput output = random_output (1);
  AnfTensor tensors[2], combined = wrap (NULL, FALSE, 4, dims);
  AnfBytes x[2];
  AnfWalk walk;
  void *result;

  anf_walk_init (&walk, 4, dims);
  for (guint i = 0; i < 2; i++)
    {
      guint rank = one_in (4) ? pick (0, 3) : 4;
      gint64 own[4] = { 0 };

      for (guint axis = 0; axis < rank; axis++)
        own[axis] = one_in (4) ? 1 : dims[4 - rank + axis];
      x[i] = random_input (anf_dims_product (rank, own));
      tensors[i] = wrap (x[i].data, x[i].grid.is_signed, rank, own);
      anf_walk_broadcast (&walk, i, rank, own);
    }
  RUN (result_bytes (&output, length),
       (combined.data = result, anf_integer_combine (isa, kind, &tensors[0], &x[0].grid,
                                                     &tensors[1], &x[1].grid, &output, &combined)));
  for (gint64 i = 0; i < length; i++, anf_walk_step (&walk))
    {
      double a = real_at (&x[0], walk.offsets[0]), b = real_at (&x[1], walk.offsets[1]);

      check_element (&output, result, i, 0, kind == ANF_STEP_ADD ? a + b : a * b, 3e-5);
    }
}

static void
test_isa (gconstpointer name)
{
  static void (*const trials[]) (void) = { try_conv,       try_conv_transpose, try_winograd,
                                           try_matmul,     try_conversions,    try_pool,
                                           try_combination };

  isa = g_str_equal (name, "emulated-vnni") ? &anf_integer_isa_emulated_vnni
                                            : anf_integer_isa_find (name);
  if (isa == NULL)
    {
      g_test_skip ("this CPU can't run it");
      return;
    }
  g_assert_cmpstr (anf_integer_isa_name (isa), ==, name);
  check_greatest_sums ();
  check_deepest_sums ();
  check_ties ();
  for (guint i = 0; i < (g_test_slow () ? 20 : 1) * N_CASES * G_N_ELEMENTS (trials); i++)
    {
      trials[i % G_N_ELEMENTS (trials)]();
      end_case ();
    }
}

int
main (int argc, char **argv)
{
  static const char *const names[] = { "portable", "avx2", "avx-vnni", "avx512-vnni",
                                       "emulated-vnni" };

  g_test_init (&argc, &argv, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    {
      g_autofree char *path = g_strconcat ("/integer-kernels/", names[i], NULL);

      g_test_add_data_func (path, names[i], test_isa);
    }
  return g_test_run ();
}
