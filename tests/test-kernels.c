/* The tuned kernels against the reference, on random shapes, for each instruction set. */
#include "core/pool.h"
#include "kernels/reference/reference.h"
#include "runtime/cpu/kernels.h"
#include "runtime/eager.h"
#include "tests/support.h"

#include <float.h>
#include <math.h>

#define N_CASES 150
#define TOLERANCE 1e-5
#define GUARD_FLOATS 64
#define GUARD 12345.0f
#define MOST_ULPS 6

static gint64
pick (gint64 least, gint64 most)
{
  return g_test_rand_int_range (least, most + 1);
}

static AnfTensor *
random_floats (guint rank, const gint64 *dims)
{
  return test_random_tensor (ANF_DTYPE_FLOAT32, rank, dims, -1, 1);
}

static void
plant_specials (AnfTensor *tensor)
{
  static const double specials[] = { NAN, INFINITY, -INFINITY };

  if (tensor->n_elements > 0 && pick (0, 3) == 0)
    anf_tensor_set_real (tensor, pick (0, tensor->n_elements - 1), specials[pick (0, 2)]);
}

static AnfTensor *
to_nhwc (const AnfTensor *image)
{
  const gint64 *dims = image->dims;
  AnfTensor *result =
      anf_tensor_new (image->dtype, 4, (gint64[]){ dims[0], dims[2], dims[3], dims[1] }, NULL);

  if (result->n_elements > 0)
    anf_reference_transpose (image, (guint[]){ 0, 2, 3, 1 }, result);
  return result;
}

/* Room for a result like @like, between guards. */
static float *
new_guarded (const AnfTensor *like)
{
  float *memory = g_new (float, like->n_elements + 2 * GUARD_FLOATS);

  for (gint64 i = 0; i < like->n_elements + 2 * GUARD_FLOATS; i++)
    memory[i] = GUARD;
  return memory;
}

static void
check_guarded (const AnfTensor *expected, float *memory)
{
  AnfTensor actual;

  anf_tensor_init (&actual, expected->dtype, expected->rank, expected->dims, memory + GUARD_FLOATS);
  g_assert_true (test_tensors_agree (expected, &actual, TOLERANCE));
  for (gint64 i = 0; i < GUARD_FLOATS; i++)
    g_assert_true (memory[i] == GUARD && memory[GUARD_FLOATS + expected->n_elements + i] == GUARD);
}

/* Runs @call, which writes to `result`, on one thread and on three. */
#define CHECK_KERNEL(expected, call)                                                               \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_autofree float *alone = new_guarded (expected), *shared = new_guarded (expected);            \
                                                                                                   \
    for (guint n_threads = 1; n_threads <= 3; n_threads += 2)                                      \
      {                                                                                            \
        float *result = (n_threads == 1 ? alone : shared) + GUARD_FLOATS;                          \
                                                                                                   \
        anf_pool_set_threads (n_threads);                                                          \
        call;                                                                                      \
      }                                                                                            \
    check_guarded (expected, shared);                                                              \
    check_alike ((expected)->n_elements, alone + GUARD_FLOATS, shared + GUARD_FLOATS);             \
  }                                                                                                \
  G_STMT_END

static void
check_alike (gint64 length, const float *a, const float *b)
{
  for (gint64 i = 0; i < length; i++)
    g_assert_true (a[i] == b[i] || (isnan (a[i]) && isnan (b[i])));
}

static AnfWindowAxis
random_axis (gint64 largest_kernel, gint64 most_extra)
{
  AnfWindowAxis axis = { .kernel = pick (1, largest_kernel),
                         .stride = pick (1, 3),
                         .dilation = pick (0, 3) == 0 ? 2 : 1 };
  gint64 span = (axis.kernel - 1) * axis.dilation + 1;

  axis.pad_begin = pick (0, axis.kernel - 1);
  axis.pad_end = pick (0, axis.kernel - 1);
  axis.input = MAX (span - axis.pad_begin - axis.pad_end, 1) + pick (0, most_extra);
  axis.output = (axis.pad_begin + axis.input + axis.pad_end - span) / axis.stride + 1;
  return axis;
}

/* Each kind of case takes another path through the kernel. */
static AnfWindow
random_window (void)
{
  enum
  {
    PLAIN,
    GROUPED,
    DEPTHWISE,
    DEEP,
    MANY_TAPS,
    MANY_PIXELS
  } kind = pick (PLAIN, MANY_PIXELS);
  gint64 most_depthwise = pick (0, 9) == 0 ? 1100 : 40;
  gint64 groups = kind == GROUPED ? pick (2, 3) : kind == DEPTHWISE ? pick (2, most_depthwise) : 1;
  gint64 largest_kernel = kind == MANY_TAPS   ? 11
                          : kind == DEPTHWISE ? 8
                                              : 3,
         most_extra = kind == MANY_PIXELS ? 40
                      : kind == DEEP      ? 2
                                          : 8;

  return (AnfWindow){
    .batch = pick (1, 2),
    .in_channels = groups
                   * (kind == DEPTHWISE ? 1
                      : kind == DEEP    ? pick (150, 1700)
                                        : pick (0, 6)),
    .out_channels = groups * (kind == DEPTHWISE ? 1 : pick (1, kind == PLAIN ? 140 : 20)),
    .groups = groups,
    .axes = { { 1, 1, 1, 1, 1, 0, 0 },
              random_axis (largest_kernel, most_extra),
              random_axis (largest_kernel, most_extra) },
  };
}

static AnfTensor *
random_input (const AnfWindow *window)
{
  AnfTensor *x = random_floats (4, (gint64[]){ window->batch, window->in_channels,
                                               window->axes[1].input, window->axes[2].input });

  plant_specials (x);
  return x;
}

static AnfTensor *
random_output (const AnfWindow *window)
{
  return random_floats (4, (gint64[]){ window->batch, window->out_channels, window->axes[1].output,
                                       window->axes[2].output });
}

static float *
pack (const AnfIsa *isa, const AnfWeights *weights)
{
  float *packed = g_malloc (anf_cpu_packed_bytes (isa, weights) + 1);

  anf_cpu_pack (isa, weights, packed);
  return packed;
}

static void
apply_addend_and_bounds (const AnfEpilogue *epilogue, AnfTensor *result)
{
  float *values = result->data;

  for (gint64 i = 0; i < result->n_elements; i++)
    {
      if (epilogue->addend != NULL)
        values[i] += epilogue->addend[i];
      if (epilogue->relu && values[i] < 0)
        values[i] = 0;
      if (epilogue->clips)
        values[i] = values[i] < epilogue->least  ? epilogue->least
                    : values[i] > epilogue->most ? epilogue->most
                                                 : values[i];
    }
}

/* With the fallback that its callers have, which it must not need for finite numbers. */
static void
convolve_by_winograd (const AnfIsa *isa, const AnfWindow *window, const AnfTensor *x,
                      const float *packed, const AnfEpilogue *epilogue, float *result)
{
  gint64 bytes = anf_cpu_winograd_scratch (isa, window, pick (1, 3));
  g_autofree float *scratch = memset (g_malloc (bytes), 0xff, bytes);
  gboolean is_finite = TRUE;

  if (anf_cpu_winograd (isa, window, x->data, packed, epilogue, scratch, bytes, result))
    return;
  for (gint64 i = 0; i < x->n_elements; i++)
    is_finite &= isfinite (anf_tensor_get_real (x, i)) != 0;
  g_assert_false (is_finite);
  anf_cpu_conv (isa, window, x->data, packed, epilogue, result);
}

static AnfWindowAxis
random_winograd_axis (gint64 most_output)
{
  AnfWindowAxis axis = { 0, pick (3, most_output), 3, 1, 1, pick (0, 2), pick (0, 2) };

  axis.input = axis.output + 2 - axis.pad_begin - axis.pad_end;
  return axis;
}

static AnfWindow
random_winograd_window (void)
{
  gboolean is_large = pick (0, 4) == 0;

  return (AnfWindow){ pick (1, 2),
                      pick (1, is_large ? 20 : 140),
                      pick (1, is_large ? 70 : 140),
                      1,
                      { { 1, 1, 1, 1, 1, 0, 0 },
                        random_winograd_axis (is_large ? 30 : 9),
                        random_winograd_axis (is_large ? 30 : 9) } };
}

/* Several blocks of panels, ranges of tiles and slabs. */
static AnfWindow
random_pointwise_window (void)
{
  gint64 side = pick (1, 12);
  AnfWindowAxis axis = { side, side, 1, 1, 1, 0, 0 };

  return (AnfWindow){ 1, pick (1, 900), pick (1, 300), 1, { { 1, 1, 1, 1, 1, 0, 0 }, axis, axis } };
}

static void
check_conv (const AnfIsa *isa)
{
  gint64 kind = pick (0, 9);
  gboolean by_winograd = kind < 2;
  AnfWindow window = by_winograd ? random_winograd_window ()
                     : kind == 2 ? random_pointwise_window ()
                                 : random_window ();
  gint64 channels = window.in_channels / window.groups,
         n_taps = window.axes[1].kernel * window.axes[2].kernel;
  g_autoptr (AnfTensor) x = random_input (&window);
  g_autoptr (AnfTensor) x_nhwc = to_nhwc (x);
  g_autoptr (AnfTensor) weights =
      random_floats (3, (gint64[]){ window.out_channels, channels, n_taps });
  g_autoptr (AnfTensor) bias = pick (0, 1) ? random_floats (1, &window.out_channels) : NULL;
  g_autoptr (AnfTensor) addend = random_output (&window);
  g_autoptr (AnfTensor) plain = random_output (&window);
  g_autoptr (AnfTensor) expected = NULL;
  AnfEpilogue epilogue = { bias != NULL ? bias->data : NULL, pick (0, 1) ? addend->data : NULL,
                           pick (0, 1) };
  g_autofree float *packed =
      pack (isa, &(AnfWeights){ weights->data, window.out_channels, channels, n_taps, window.groups,
                                channels * n_taps, n_taps });
  g_autofree gpointer scratch = g_malloc (anf_reference_conv_scratch (&window));

  epilogue.clips = !epilogue.relu && pick (0, 1);
  epilogue.least = -2;
  epilogue.most = 6;
  anf_reference_conv (&window, x, weights, bias, scratch, plain);
  expected = to_nhwc (plain);
  apply_addend_and_bounds (&epilogue, expected);
  CHECK_KERNEL (expected, anf_cpu_conv (isa, &window, x_nhwc->data, packed, &epilogue, result));
  if (by_winograd && !epilogue.clips)
    CHECK_KERNEL (expected, convolve_by_winograd (isa, &window, x_nhwc, packed, &epilogue, result));
}

/* It runs a convolution's window backwards. */
static void
check_conv_transpose (const AnfIsa *isa)
{
  AnfWindow forward = random_window (), window = forward;
  gint64 n_taps = window.axes[1].kernel * window.axes[2].kernel;
  g_autoptr (AnfTensor) x = NULL, expected = NULL, weights = NULL, bias = NULL;
  g_autofree gpointer scratch = NULL;
  g_autofree float *transposed = NULL;

  forward.in_channels = window.out_channels =
      CLAMP (forward.in_channels, window.groups, 7 * window.groups);
  window.in_channels = forward.out_channels;
  for (guint i = 0; i < ANF_WINDOW_AXES; i++)
    {
      window.axes[i].input = forward.axes[i].output;
      window.axes[i].output = forward.axes[i].input;
    }
  x = random_output (&forward);
  expected = random_input (&forward);
  weights = random_floats (
      3, (gint64[]){ window.in_channels, window.out_channels / window.groups, n_taps });
  bias = random_floats (1, &window.out_channels);
  scratch = g_malloc (anf_reference_conv_transpose_scratch (&window));
  transposed = g_new (float, weights->n_elements);

  plant_specials (pick (0, 1) ? x : weights);
  anf_reference_conv_transpose (&window, x, weights, bias, scratch, expected);
  CHECK_KERNEL (expected, anf_cpu_conv_transpose (isa, &window, x->data, weights->data, bias->data,
                                                  transposed, result));
}

static void
check_gemm (const AnfIsa *isa)
{
  gint64 rows = pick (0, 7) == 0 ? pick (90, 330) : pick (1, pick (0, 1) ? ANF_FEW_ROWS : 20);
  gint64 columns = pick (0, 7) == 0 ? 1 : pick (1, rows <= ANF_FEW_ROWS ? 600 : 140);
  gint64 depth = rows <= 20 && columns <= 300 && pick (0, 7) == 0 ? pick (250, 1800) : pick (0, 40);
  gboolean transposed = pick (0, 1);
  g_autoptr (AnfTensor) a = random_floats (2, (gint64[]){ rows, depth });
  g_autoptr (AnfTensor) b =
      random_floats (2, transposed ? (gint64[]){ columns, depth } : (gint64[]){ depth, columns });
  g_autoptr (AnfTensor) bias = pick (0, 1) ? random_floats (1, &columns) : NULL;
  g_autoptr (AnfTensor) addend = random_floats (2, (gint64[]){ rows, columns });
  g_autoptr (AnfTensor) expected = random_floats (2, (gint64[]){ rows, columns });
  g_autofree gpointer scratch = g_malloc (anf_reference_matmul_scratch (1, depth, columns));
  g_autofree float *packed = NULL;
  AnfMapStep negate = anf_cpu_step_of (&anf_op_neg, NULL, 1);
  AnfEpilogue epilogue = { bias != NULL ? bias->data : NULL, pick (0, 1) ? addend->data : NULL,
                           pick (0, 1), pick (0, 1) ? &negate : NULL };
  AnfMatrix left = anf_matrix_dense (a->data, rows, depth);
  AnfMatrix right = anf_matrix_dense (b->data, b->dims[0], b->dims[1]);

  plant_specials (pick (0, 1) ? a : b);
  anf_reference_matmul (&(AnfProduct){ a, b, bias, FALSE, transposed, 1, 1 }, scratch, expected);
  apply_addend_and_bounds (&epilogue, expected);
  for (gint64 i = 0; epilogue.activation != NULL && i < expected->n_elements; i++)
    ((float *) expected->data)[i] *= -1;
  if (transposed)
    right = anf_matrix_transposed (right);
  packed = pack (
      isa, &(AnfWeights){ b->data, columns, depth, 1, 1, right.column_stride, right.row_stride });
  CHECK_KERNEL (expected,
                anf_cpu_gemm (isa, rows, columns, depth, a->data, packed, &epilogue, result));
  CHECK_KERNEL (expected, anf_cpu_multiply (isa, &left, &right, &epilogue, result));
}

static void
check_pool (const AnfIsa *isa)
{
  gint64 channels = pick (1, 40);
  AnfWindow window = { pick (1, 2),
                       channels,
                       channels,
                       1,
                       { { 1, 1, 1, 1, 1, 0, 0 }, random_axis (4, 8), random_axis (4, 8) } };
  AnfPooling pooling = pick (ANF_POOL_MAX, ANF_POOL_AVERAGE_WITH_PADDING);
  g_autoptr (AnfTensor) x = random_input (&window);
  g_autoptr (AnfTensor) x_nhwc = to_nhwc (x);
  g_autoptr (AnfTensor) plain = random_output (&window);
  g_autoptr (AnfTensor) expected = NULL;

  anf_reference_pool (&window, pooling, x, plain);
  expected = to_nhwc (plain);
  CHECK_KERNEL (expected, anf_cpu_pool (isa, &window, pooling, x_nhwc->data, result));
}

/* Of any rank, with some long axes, and now and then enough elements to be shared. */
static AnfTensor *
random_array (void)
{
  gint64 dims[ANF_MAX_RANK], room = pick (0, 15) == 0 ? 100000 : 3000;
  guint rank = pick (1, pick (0, 1) ? 3 : ANF_MAX_RANK), first = pick (0, rank - 1);
  AnfTensor *x;

  for (guint i = 0; i < rank; i++)
    {
      gint64 most = rank <= 3 || pick (0, 3) == 0 ? 300 : 3;

      dims[(first + i) % rank] = pick (1, MIN (most, room));
      room /= dims[(first + i) % rank];
    }
  x = random_floats (rank, dims);
  plant_specials (x);
  return x;
}

static void
check_permute (const AnfIsa *isa, const AnfTensor *x)
{
  g_autoptr (AnfTensor) expected = NULL;
  guint permutation[ANF_MAX_RANK] = { 0 };
  gint64 dims[ANF_MAX_RANK];

  for (guint i = 0; i < x->rank; i++)
    {
      guint place = pick (0, i);

      permutation[i] = permutation[place];
      permutation[place] = i;
    }
  for (guint i = 0; i < x->rank; i++)
    dims[i] = x->dims[permutation[i]];
  expected = anf_tensor_new (x->dtype, x->rank, dims, NULL);
  anf_reference_transpose (x, permutation, expected);
  CHECK_KERNEL (expected, anf_cpu_permute (isa, x, permutation, result));
}

static void
check_sum (const AnfIsa *isa, const AnfTensor *x)
{
  guint axes = pick (0, (1 << x->rank) - 1);
  gboolean averages = pick (0, 1);
  g_autoptr (AnfTensor) expected = NULL;
  gint64 dims[ANF_MAX_RANK];

  for (guint i = 0; i < x->rank; i++)
    dims[i] = axes & 1u << i ? 1 : x->dims[i];
  expected = anf_tensor_new (x->dtype, x->rank, dims, NULL);
  anf_reference_reduce (averages ? ANF_REDUCE_MEAN : ANF_REDUCE_SUM, x, axes, expected);
  CHECK_KERNEL (expected, anf_cpu_sum (isa, x, axes, averages, result));
}

static void
check_softmax (const AnfIsa *isa, AnfTensor *x)
{
  g_autoptr (AnfTensor) expected = anf_tensor_copy (x, NULL);
  guint axis = pick (0, x->rank - 1);
  gboolean take_log = pick (0, 1);
  float scale = pick (0, 1) ? 3 : 300;

  for (gint64 i = 0; i < x->n_elements; i++)
    ((float *) x->data)[i] *= scale;
  anf_reference_softmax (x, axis, take_log, expected);
  CHECK_KERNEL (expected, anf_cpu_softmax (isa, x, axis, take_log, result));
}

static void
check_normalize (const AnfIsa *isa, AnfTensor *x)
{
  guint axis = pick (0, x->rank - 1);
  g_autoptr (AnfTensor) scale = random_floats (x->rank - axis, x->dims + axis);
  g_autoptr (AnfTensor) shift = pick (0, 1) ? random_floats (scale->rank, scale->dims) : NULL;
  g_autoptr (AnfTensor) expected = anf_tensor_copy (x, NULL);
  AnfMatrix rows = anf_matrix_dense (x->data, x->n_elements / scale->n_elements, scale->n_elements);
  AnfNorm norm = { pick (0, 3) * 1e-5, scale->data, shift != NULL ? shift->data : NULL };
  /* Floats would lose the variance beside such a mean, and overflow in such squares. */
  float offset = pick (0, 1) ? 1e6f : 0, factor = pick (0, 1) ? 1e25f : 1;

  for (gint64 i = 0; i < x->n_elements; i++)
    ((float *) x->data)[i] = (((float *) x->data)[i] + offset) * factor;
  anf_reference_layer_norm (x, axis, scale, shift, norm.epsilon, expected);
  CHECK_KERNEL (expected, anf_cpu_normalize (isa, &rows, &norm, result));
}

static gint64
pick_size (gint64 usual, gint64 rare)
{
  return pick (1, pick (0, 5) == 0 ? rare : usual);
}

/* Each size is that of the scores, or broadcasts. */
static AnfTensor *
random_mask (AnfDType dtype, gint64 n_queries, gint64 n_keys)
{
  gint64 dims[] = { pick (0, 1) ? n_queries : 1, pick (0, 2) ? n_keys : 1 };
  AnfTensor *mask = test_random_tensor (dtype, 2, dims, dtype == ANF_DTYPE_BOOL ? 0 : -3, 1);

  /* This may hide whole blocks of keys, or all. */
  for (gint64 i = pick (0, mask->n_elements); dtype != ANF_DTYPE_BOOL && pick (0, 200) && i-- > 0;)
    anf_tensor_set_real (mask, i, -INFINITY);
  return mask;
}

static AnfMatrix
as_matrix (const AnfTensor *x)
{
  return anf_matrix_dense (x->data, x->dims[x->rank - 2], x->dims[x->rank - 1]);
}

static void
find_head (gint64 number, AnfHead *head, gconstpointer data)
{
  head->queries.data += number * head->queries.rows * head->queries.columns;
}

static void
check_attention (const AnfIsa *isa)
{
  gint64 n_heads = pick (1, 3), rows = pick_size (20, 150), columns = pick_size (70, 200);
  gint64 depth = pick_size (20, 270);
  g_autoptr (AnfTensor) q = random_floats (3, (gint64[]){ n_heads, rows, depth });
  g_autoptr (AnfTensor) k = random_floats (2, (gint64[]){ depth, columns });
  g_autoptr (AnfTensor) v = random_floats (2, (gint64[]){ columns, pick_size (40, 270) });
  g_autoptr (AnfTensor) mask = pick (0, 1) ? random_mask (ANF_DTYPE_FLOAT32, rows, columns) : NULL;
  g_autoptr (AnfTensor) keep = pick (0, 1) ? random_mask (ANF_DTYPE_BOOL, rows, columns) : NULL;
  g_autoptr (AnfTensor) expected = NULL;
  g_autoptr (AnfAttrs) attrs = NULL;
  AnfOperand args[] = { anf_operand_of (q), anf_operand_of (k), anf_operand_of (v),
                        anf_operand_of (mask), anf_operand_of (keep) };
  AnfHead head = { as_matrix (q),          as_matrix (k),
                   as_matrix (v),          depth > 20 ? 0.2 : (double) pick (1, 3) / 2,
                   .kept = pick (0, 1),    .fill = pick (0, 1) ? -INFINITY : -2,
                   .zero_nan = pick (0, 1) };

  if (mask != NULL)
    head.mask = (AnfMatrix){ mask->data, rows, columns, mask->dims[0] > 1 ? mask->dims[1] : 0,
                             mask->dims[1] > 1 };
  if (keep != NULL)
    {
      head.keep = keep->data;
      head.keep_strides[0] = keep->dims[0] > 1 ? keep->dims[1] : 0;
      head.keep_strides[1] = keep->dims[1] > 1;
    }
  plant_specials (pick (0, 1) ? q : pick (0, 1) ? k : v);
  anf_attrs_set_real (&attrs, "scale", head.scale);
  anf_attrs_set_real (&attrs, "fill", head.fill);
  anf_attrs_set_integer (&attrs, "invert", !head.kept);
  anf_attrs_set_integer (&attrs, "zero_nan", head.zero_nan);
  expected = anf_call_evaluate (&(AnfCall){ &anf_op_softmax_attention, attrs, 5, args }, NULL);
  CHECK_KERNEL (expected,
                (head.result = result, anf_cpu_attend (isa, &head, n_heads, find_head, NULL)));
}

/* Special values in every pairing that @period allows, then floats of any size, then ordinary ones.
 */
static AnfTensor *
random_operand (AnfDType dtype, gint64 length, guint period)
{
  static const float specials[] = { NAN,    INFINITY, -INFINITY, 0,        -0.0f,   1,
                                    -1,     2,        FLT_MAX,   -FLT_MAX, FLT_MIN, -1e-45f,
                                    1e-45f, 88.72f,   88.73f,    -103.9f };
  const gint64 n_specials = G_N_ELEMENTS (specials);
  AnfTensor *x = anf_tensor_new (dtype, 1, &length, NULL);

  for (gint64 i = 0; i < length; i++)
    {
      union
      {
        gint32 bits;
        float value;
      } any = { g_test_rand_int () };
      double reach = i % 3 == 0 ? 110 : i % 3 == 1 ? 15 : 2;

      anf_tensor_set_real (x, i,
                           dtype == ANF_DTYPE_BOOL       ? any.bits & 1
                           : i < n_specials * n_specials ? specials[i / period % n_specials]
                           : i < length / 3              ? any.value
                                            : g_test_rand_double_range (-reach, reach));
    }
  return x;
}

static void
check_ulps (const AnfCall *call, const AnfTensor *expected, const AnfTensor *actual, double least)
{
  for (gint64 i = 0; i < expected->n_elements; i++)
    {
      double want = anf_tensor_get_real (expected, i), got = anf_tensor_get_real (actual, i);
      double ulp = ldexp (FLT_EPSILON, ilogb (MAX (fabs (want), least)));

      if (isnan (want)
              ? !isnan (got)
              : !signbit (want) != !signbit (got)
                    || (want != got && !(fabs (want - got) <= MOST_ULPS * ulp && isfinite (want))))
        g_error ("%s of %.9g is %.9g, not %.9g", call->op->name,
                 anf_tensor_get_real (call->args[0].value, i), got, want);
    }
}

/* Errors count as if no result were smaller than @least. */
static void
check_step (const AnfIsa *isa, const AnfOp *op, const AnfAttrs *attrs,
            const AnfTensor *const *operands, double least)
{
  AnfOperand args[] = { anf_operand_of (operands[0]), anf_operand_of (operands[1]) };
  AnfCall call = { op, attrs, op->min_args, args };
  g_autoptr (AnfTensor) expected = anf_call_evaluate (&call, NULL);
  g_autoptr (AnfTensor) actual =
      anf_tensor_new (expected->dtype, expected->rank, expected->dims, NULL);
  AnfMapStep step = anf_cpu_step_of (op, attrs, call.n_args);

  g_assert_cmpint (step.kind, !=, ANF_STEP_SCALAR);
  step.gives_bool = expected->dtype == ANF_DTYPE_BOOL;
  anf_cpu_map (isa, &(AnfMap){ call.n_args, 1, &step }, operands, actual);
  check_ulps (&call, expected, actual, least);
}

static void
check_steps (const AnfIsa *isa)
{
  static const AnfOp *const on_floats[] = {
    &anf_op_equal,   &anf_op_erf,     &anf_op_exp,
    &anf_op_gelu,    &anf_op_greater, &anf_op_greater_or_equal,
    &anf_op_is_nan,  &anf_op_less,    &anf_op_less_or_equal,
    &anf_op_log,     &anf_op_pow,     &anf_op_reciprocal,
    &anf_op_sigmoid, &anf_op_sign,    &anf_op_sqrt,
    &anf_op_tanh,
  };
  static const AnfOp *const on_bools[] = { &anf_op_and, &anf_op_equal, &anf_op_not, &anf_op_or };
  gint64 length = g_test_slow () ? 10000003 : 10003;
  g_autoptr (AnfTensor) x = random_operand (ANF_DTYPE_FLOAT32, length, 1);
  g_autoptr (AnfTensor) y = random_operand (ANF_DTYPE_FLOAT32, length, 16);
  g_autoptr (AnfTensor) p = random_operand (ANF_DTYPE_BOOL, 300, 1);
  g_autoptr (AnfTensor) q = random_operand (ANF_DTYPE_BOOL, 300, 1);
  g_autoptr (AnfAttrs) with_tanh = NULL, cast = NULL;
  const AnfTensor *floats[] = { x, y }, *bools[] = { p, q };

  for (guint i = 0; i < G_N_ELEMENTS (on_floats); i++)
    check_step (isa, on_floats[i], NULL, floats, FLT_MIN);
  for (guint i = 0; i < G_N_ELEMENTS (on_bools); i++)
    check_step (isa, on_bools[i], NULL, bools, FLT_MIN);
  for (guint power = 1; power <= 2; power++)
    {
      g_autoptr (AnfTensor) exponent = anf_tensor_new_scalar (ANF_DTYPE_FLOAT32, power);

      check_step (isa, &anf_op_pow, NULL, (const AnfTensor *[]){ x, exponent }, FLT_MIN);
      anf_attrs_set_string (&cast, "to", power == 1 ? "f32" : "bool");
      check_step (isa, &anf_op_cast, cast, floats, FLT_MIN);
      check_step (isa, &anf_op_cast, cast, bools, FLT_MIN);
    }
  /* Below these, Swish's sigmoid is subnormal, and the reference's 1 + tanh cancels. */
  check_step (isa, &anf_op_swish, NULL, floats, 128 * FLT_MIN);
  anf_attrs_set_string (&with_tanh, "approximate", "tanh");
  check_step (isa, &anf_op_gelu, with_tanh, floats, 1e-8);
}

/* Steps give the same bits together as one by one, whichever of them stay in registers. */
static void
check_chain (const AnfIsa *isa)
{
  static const AnfOp *const ops[] = { &anf_op_abs, &anf_op_add,  &anf_op_div, &anf_op_mul,
                                      &anf_op_neg, &anf_op_relu, &anf_op_sub, &anf_op_max };
  g_autoptr (GPtrArray) values = anf_tensor_array_new ();
  gint64 length = pick_size (1000, 40000);
  AnfMapStep steps[12];
  AnfMap map = { 3, pick (1, G_N_ELEMENTS (steps)), steps };
  AnfTensor *expected, actual;

  g_ptr_array_add (values, random_operand (ANF_DTYPE_FLOAT32, length, 1));
  g_ptr_array_add (values, random_operand (ANF_DTYPE_FLOAT32, length, 16));
  g_ptr_array_add (values, random_floats (0, NULL));
  for (AnfMapStep *step = steps; step < steps + map.n_steps; step++)
    {
      const AnfOp *op = ops[pick (0, G_N_ELEMENTS (ops) - 1)];
      guint side = pick (0, op->min_args - 1);
      AnfOperand args[2];

      *step = anf_cpu_step_of (op, NULL, op->min_args);
      step->args[side] = step > steps && pick (0, 4) ? values->len - 1 : pick (0, 1);
      step->args[1 - side] = pick (0, pick (0, 1) ? 2 : values->len - 1);
      for (guint i = 0; i < 2; i++)
        args[i] = anf_operand_of (values->pdata[step->args[i]]);
      g_ptr_array_add (values,
                       anf_call_evaluate (&(AnfCall){ op, NULL, op->min_args, args }, NULL));
    }
  expected = values->pdata[values->len - 1];
  anf_tensor_init (&actual, ANF_DTYPE_FLOAT32, 1, &length, NULL);
  CHECK_KERNEL (expected, (actual.data = result,
                           anf_cpu_map (isa, &map, (const AnfTensor **) values->pdata, &actual),
                           check_alike (length, expected->data, result)));
}

static void
test_isa (gconstpointer name)
{
  const AnfIsa *isa = anf_isa_find (name);

  if (isa == NULL)
    {
      g_test_skip ("this CPU can't run it");
      return;
    }
  check_steps (isa);
  for (guint i = 0; i < N_CASES; i++)
    {
      g_autoptr (AnfTensor) x = random_array ();

      check_conv (isa);
      check_conv_transpose (isa);
      check_gemm (isa);
      check_pool (isa);
      check_permute (isa, x);
      check_sum (isa, x);
      check_softmax (isa, x);
      check_normalize (isa, x);
      check_attention (isa);
      check_chain (isa);
    }
}

/* The values are few, so that there are ties. */
static void
check_max_pool_gradient (void)
{
  static const float values[] = { -INFINITY, -2, -1, -0.0f, 0, 1, 2, INFINITY, NAN, -NAN };
  gint64 channels = pick (1, 80), least = pick (0, 4),
         most = pick (least, G_N_ELEMENTS (values) - 1);
  AnfWindow window = { pick (1, 2),
                       channels,
                       channels,
                       1,
                       { { 1, 1, 1, 1, 1, 0, 0 }, random_axis (4, 20), random_axis (4, 20) } };
  g_autoptr (AnfTensor) x = random_input (&window), expected = random_input (&window);
  g_autoptr (AnfTensor) seed = random_output (&window);
  g_autofree gpointer scratch = g_malloc (anf_reference_pool_gradient_scratch (&window));

  for (gint64 i = 0; i < x->n_elements; i++)
    ((float *) x->data)[i] = values[pick (least, most)];
  anf_reference_pool_gradient (&window, ANF_POOL_MAX, x, seed, scratch, expected);
  CHECK_KERNEL (expected, anf_cpu_max_pool_gradient (&window, x->data, seed->data, result));
}

static void
test_max_pool_gradient (void)
{
  for (guint i = 0; i < N_CASES; i++)
    check_max_pool_gradient ();
}

static void
check_eagerly (const AnfNode *node)
{
  g_auto (AnfCall) call = anf_call_of_node (node);
  g_autoptr (GError) error = NULL;
  g_autoptr (AnfTensor) expected = anf_call_evaluate (&call, &error);
  g_autoptr (AnfTensor) actual = NULL;
  AnfTensorType type;

  g_assert_no_error (error);
  actual = anf_eager_compute (&call, NULL);
  type = anf_tensor_type_of (expected);
  g_assert_true (test_tensors_agree (expected, actual, TOLERANCE));
  if (call.op->flags & ANF_OP_VIEW)
    g_assert_true (actual->data == call.args[0].value->data);
  else
    g_assert_true (
        g_str_has_prefix (node->id, "plain")
        == g_str_equal (anf_cpu_backend.choose_eager_kernel (&call, &type)->name, "reference"));
}

static void
test_eager_calls (void)
{
  g_autofree char *text =
      test_read (g_test_get_filename (G_TEST_DIST, "fixtures", "eager.ir", NULL));
  g_autoptr (AnfModule) module = test_parse (text);

  anf_graph_foreach_node (module->entry, node)
    if (node->kind == ANF_NODE_CNODE && node != module->entry->last)
      check_eagerly (node);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_data_func ("/kernels/portable", "portable", test_isa);
  g_test_add_data_func ("/kernels/avx2", "avx2", test_isa);
  g_test_add_data_func ("/kernels/avx512", "avx512", test_isa);
  g_test_add_func ("/kernels/max-pool-gradient", test_max_pool_gradient);
  g_test_add_func ("/kernels/eager", test_eager_calls);
  return g_test_run ();
}
