/* Products, reductions, normalisations and windows on a CUDA device, against the reference. */
#include "tests/cuda-support.h"

#include "runtime/cuda/window.h"

#include <math.h>

#define PICK(...)                                                                                  \
  (((const gint64[]){                                                                              \
      __VA_ARGS__ })[draw (0, sizeof ((gint64[]){ __VA_ARGS__ }) / sizeof (gint64) - 1)])
#define SHAPE(...)                                                                                 \
  ((Shape){ sizeof ((gint64[]){ __VA_ARGS__ }) / sizeof (gint64), { __VA_ARGS__ } })

/* Takes the tensors. */
#define CHECK(op, attrs, ...)                                                                      \
  check (op, attrs, sizeof ((AnfTensor *[]){ __VA_ARGS__ }) / sizeof (AnfTensor *),                \
         (AnfTensor *[]){ __VA_ARGS__ })

typedef struct
{
  guint rank;
  gint64 dims[ANF_MAX_RANK];
} Shape;

/* What the case at hand is made of. */
static AnfDType dtype;
static gboolean has_special_values;

static gint64
draw (gint64 least, gint64 most)
{
  return g_test_rand_int_range ((gint32) least, (gint32) most + 1);
}

static gboolean
one_in (gint64 count)
{
  return draw (1, count) == 1;
}

static void
begin_case (void)
{
  dtype = one_in (4) ? ANF_DTYPE_FLOAT64 : ANF_DTYPE_FLOAT32;
  has_special_values = one_in (4);
}

static gint64
draw_size (void)
{
  return one_in (30) ? 0 : PICK (1, 1, 2, 3, 4, 5, 7);
}

/* One axis may be long enough for teams that span warps. */
static Shape
draw_shape (guint least_rank, guint most_rank)
{
  Shape shape = { draw (least_rank, most_rank) };

  for (guint i = 0; i < shape.rank; i++)
    shape.dims[i] = draw_size ();
  if (shape.rank > 0 && shape.rank < 4 && one_in (2))
    shape.dims[draw (0, shape.rank - 1)] = PICK (33, 70, 300, 1100);
  return shape;
}

/* One that broadcasts to @whole. */
static Shape
draw_part (Shape whole)
{
  Shape part = { draw (0, whole.rank) };

  for (guint back = 1; back <= part.rank; back++)
    part.dims[part.rank - back] = one_in (3) ? 1 : whole.dims[whole.rank - back];
  return part;
}

static Shape
extend (Shape shape, gint64 rows, gint64 columns)
{
  shape.dims[shape.rank++] = rows;
  shape.dims[shape.rank++] = columns;
  return shape;
}

static AnfTensor *
fill_between (Shape shape, double low, double high)
{
  static const double special[] = { NAN, INFINITY, -INFINITY, 0, -0.0 };
  AnfTensor *tensor = test_random_tensor (dtype, shape.rank, shape.dims, low, high);

  for (gint64 i = 0; has_special_values && i < MIN (tensor->n_elements, 2); i++)
    if (anf_dtype_is_float (dtype))
      anf_tensor_set_real (tensor, draw (0, tensor->n_elements - 1), special[draw (0, 4)]);
    else
      anf_tensor_set_integer (tensor, draw (0, tensor->n_elements - 1),
                              one_in (2) ? anf_dtype_least (dtype) : anf_dtype_most (dtype));
  return tensor;
}

static AnfTensor *
fill (Shape shape)
{
  return fill_between (shape, -1, 1);
}

static AnfTensor *
maybe_fill (Shape shape)
{
  return one_in (3) ? NULL : fill (shape);
}

/* With many equal elements, and zeros of both signs. */
static AnfTensor *
fill_with_ties (Shape shape)
{
  AnfTensor *tensor = fill (shape);

  for (gint64 i = 0; anf_dtype_is_float (dtype) && i < tensor->n_elements; i++)
    anf_tensor_set_real (tensor, i, round (anf_tensor_get_real (tensor, i)));
  return tensor;
}

static AnfAttrs *
with_integer (AnfAttrs *attrs, const char *name, gint64 value)
{
  anf_attrs_set_integer (&attrs, name, value);
  return attrs;
}

static AnfAttrs *
with_flag (AnfAttrs *attrs, const char *name)
{
  return with_integer (attrs, name, draw (0, 1));
}

static AnfAttrs *
with_factor (AnfAttrs *attrs, const char *name)
{
  if (one_in (3))
    anf_attrs_set_real (&attrs, name, (double) PICK (0, -2, 3) / 2);
  return attrs;
}

static AnfAttrs *
with_activation (AnfAttrs *attrs)
{
  if (one_in (2))
    anf_attrs_set_string (&attrs, "activation", "Relu");
  return attrs;
}

/* Takes @attrs and @args. An op that only picks elements must give the same bits. */
static void
check (const char *op, AnfAttrs *attrs, guint n_args, AnfTensor *const *args)
{
  gboolean picks = g_str_has_prefix (op, "ReduceM") ? !g_str_equal (op, "ReduceMean")
                                                    : g_str_equal (op, "MaxPool");
  g_autoptr (GString) text = g_string_new (NULL);

  anf_attrs_append (attrs, text);
  while (n_args > 1 && args[n_args - 1] == NULL)
    n_args--;
  test_cuda_check ((TestCall){ op, text->str, n_args, args }, picks                        ? 0
                                                              : dtype == ANF_DTYPE_FLOAT64 ? 1e-10
                                                                                           : 1e-5);
  for (guint i = 0; i < n_args; i++)
    if (args[i] != NULL)
      anf_tensor_unref (args[i]);
  anf_attrs_free (attrs);
}

/* Whether the op takes these shapes. @b may have rank 0, and is then left out. */
static gboolean
infer (const char *op, const AnfAttrs *attrs, Shape a, Shape b, Shape *result)
{
  g_autoptr (AnfTensor) first = fill (a), second = b.rank > 0 ? fill (b) : NULL;
  AnfOperand operands[] = { anf_operand_of (first), anf_operand_of (second) };
  AnfCall call = { anf_op_find (op), attrs, second != NULL ? 2 : 1, operands };
  AnfTensorType type;

  if (!anf_call_infer (&call, &type, NULL))
    return FALSE;
  result->rank = type.rank;
  memcpy (result->dims, type.dims, sizeof type.dims);
  return TRUE;
}

static void
test_divisors (void)
{
  for (guint i = 0; i < 20000; i++)
    {
      gint64 value = (G_GINT64_CONSTANT (1) << draw (1, 33)) + draw (-1, one_in (2) ? 1 : 1 << 20);
      guint32 number = G_MAXINT32 - draw (0, 1 << draw (0, 30));
      AnfCudaDivisor divisor = anf_cuda_divisor (value);

      g_assert_cmpint (((guint32) ((guint64) number * divisor.multiplier >> 32) + number)
                           >> divisor.shift,
                       ==, number / value);
    }
}

static void
test_matmul (void)
{
  for (guint i = 0; i < 300; i++)
    {
      Shape batch = SHAPE (draw_size (), draw (1, 3), draw (1, 3));
      gint64 k = draw_size ();
      Shape a = one_in (6) ? SHAPE (k) : extend (draw_part (batch), draw_size (), k);
      Shape b = one_in (6) ? SHAPE (k) : extend (draw_part (batch), k, draw_size ());

      begin_case ();
      CHECK ("MatMul", NULL, fill (a), fill (b));
    }
}

static void
test_gemm (void)
{
  for (guint i = 0; i < 400; i++)
    {
      gint64 m = draw_size (), n = draw_size (), k = draw_size ();
      gboolean transposes_a = one_in (3), transposes_b = one_in (2), is_fused = one_in (2);
      Shape batch = { is_fused && !transposes_a ? draw (0, 2) : 0, { 2, 3 } },
            whole = extend (batch, m, n);
      Shape a = transposes_a ? SHAPE (k, m) : extend (batch, m, k),
            b = transposes_b ? SHAPE (n, k) : SHAPE (k, n);
      AnfAttrs *attrs =
          with_integer (with_integer (NULL, "transA", transposes_a), "transB", transposes_b);

      begin_case ();
      dtype = is_fused ? ANF_DTYPE_FLOAT32 : dtype;
      attrs = with_factor (with_factor (attrs, "alpha"), "beta");
      CHECK (is_fused ? "FusedGemm" : "Gemm", is_fused ? with_activation (attrs) : attrs, fill (a),
             fill (b), maybe_fill (one_in (2) ? SHAPE (n) : draw_part (whole)),
             is_fused ? maybe_fill (whole) : NULL);
    }
}

static void
test_gelu (void)
{
  dtype = ANF_DTYPE_FLOAT32;
  has_special_values = FALSE;
  for (guint i = 0; i < 4; i++)
    {
      AnfAttrs *attrs = NULL;

      anf_attrs_set_string (&attrs, "activation", "Gelu");
      anf_attrs_set_string (&attrs, "activation_approximate", i > 0 ? "tanh" : "none");
      CHECK ("FusedGemm", attrs, fill (SHAPE (9, 20)), fill (SHAPE (20, 7)),
             i != 1 ? fill (SHAPE (7)) : NULL, i == 2 ? fill (SHAPE (9, 7)) : NULL);
    }
}

static AnfTensor *
draw_axes (guint rank)
{
  gint64 axes[ANF_MAX_RANK];
  guint n_axes = 0;

  for (gint64 axis = 0; axis < rank; axis++)
    if (one_in (2))
      axes[n_axes++] = one_in (2) ? axis : axis - rank;
  return one_in (8) ? NULL : anf_tensor_new_int64s (n_axes, axes);
}

static AnfAttrs *
draw_reduction_attrs (void)
{
  return with_flag (with_flag (NULL, "keepdims"), "noop_with_empty_axes");
}

static void
check_sums (Shape shape)
{
  Shape part = draw_part (shape);

  CHECK (one_in (2) ? "ReduceSum" : "ReduceMean", draw_reduction_attrs (), fill (shape),
         draw_axes (shape.rank));
  CHECK ("SumToShape", NULL, fill (shape), anf_tensor_new_int64s (part.rank, part.dims));
  if (shape.rank > 0)
    CHECK ("CumSum", with_flag (with_flag (NULL, "exclusive"), "reverse"), fill (shape),
           anf_tensor_new_scalar (ANF_DTYPE_INT64, (double) draw (-1, shape.rank - 1)));
}

static void
check_extremes (Shape shape)
{
  gint64 axis = draw (0, MAX (shape.rank, 1) - 1);

  CHECK (one_in (2) ? "ReduceMax" : "ReduceMin", draw_reduction_attrs (), fill (shape),
         draw_axes (shape.rank));
  if (shape.rank > 0 && shape.dims[axis] > 0)
    CHECK (
        one_in (2) ? "ArgMax" : "ArgMin",
        with_flag (with_flag (with_integer (NULL, "axis", axis), "keepdims"), "select_last_index"),
        fill_with_ties (shape));
}

static void
check_product (Shape shape)
{
  CHECK ("ReduceProd", draw_reduction_attrs (), fill_between (shape, 0.9, 1.1),
         draw_axes (shape.rank));
}

static void
test_reductions (void)
{
  for (guint i = 0; i < 100; i++)
    {
      begin_case ();
      check_sums (draw_shape (0, 5));
      dtype = ANF_DTYPE_FLOAT32;
      check_extremes (draw_shape (0, 5));
      check_product (draw_shape (0, 5));
      CHECK ("GlobalAveragePool", NULL,
             fill (SHAPE (draw_size (), draw_size (), draw (1, 9), draw (1, 9))));
    }
}

static void
test_integer_reductions (void)
{
  for (guint i = 0; i < 30; i++)
    {
      has_special_values = one_in (2);
      dtype = ANF_DTYPE_INT32;
      check_sums (draw_shape (0, 4));
      check_product (draw_shape (0, 4));
      dtype = PICK (ANF_DTYPE_INT64, ANF_DTYPE_BOOL);
      check_extremes (draw_shape (0, 4));
    }
}

/* These are cut into parts. In f32, each 1 would be lost beside the first element. */
static void
test_long_lines (void)
{
  dtype = ANF_DTYPE_FLOAT32;
  for (guint i = 0; i < 12; i++)
    {
      Shape shape = i % 3 == 0 ? SHAPE (20011) : i % 3 == 1 ? SHAPE (2, 9001) : SHAPE (3001, 5);

      has_special_values = one_in (3);
      check_sums (shape);
      check_extremes (shape);
    }
  has_special_values = FALSE;
  for (gint64 columns = 1; columns <= 2; columns++)
    {
      AnfTensor *ones = fill_between (SHAPE (20000, columns), 1, 1);

      anf_tensor_set_real (ones, 0, 0x1p30);
      anf_tensor_set_real (ones, ones->n_elements - columns, -0x1p30);
      CHECK ("ReduceSum", NULL, ones, anf_tensor_new_int64s (1, (gint64[]){ 0 }));
    }
}

static void
test_normalizations (void)
{
  for (guint i = 0; i < 50; i++)
    {
      Shape shape = draw_shape (1, 4), image = draw_shape (2, 4), channels = SHAPE (image.dims[1]);
      gint64 axis = draw (-1, shape.rank - 1);

      begin_case ();
      CHECK (one_in (2) ? "Softmax" : "LogSoftmax", with_integer (NULL, "axis", axis),
             fill_between (shape, -205, -195));
      CHECK ("LayerNormalization", with_integer (NULL, "axis", axis),
             fill_between (shape, 999, 1001), fill (draw_part (shape)),
             maybe_fill (draw_part (shape)));
      CHECK ("InstanceNormalization", NULL, fill (image), fill (channels), fill (channels));
      dtype = ANF_DTYPE_FLOAT32;
      CHECK ("BatchNormalization", NULL, fill (image), fill (channels), fill (channels),
             fill (channels), fill_between (channels, 0.5, 2));
    }
}

static void
test_attention (void)
{
  for (guint i = 0; i < 150; i++)
    {
      gint64 n_queries = draw_size (), n_keys = one_in (8) ? 40 : draw_size (),
             depth = draw_size ();
      Shape batch = SHAPE (2, 3), scores = extend (batch, n_queries, n_keys),
            kept = draw_part (scores);
      AnfAttrs *attrs = with_flag (with_flag (NULL, "invert"), "zero_nan");

      begin_case ();
      CHECK ("SoftmaxAttention", with_factor (with_factor (attrs, "scale"), "fill"),
             fill (extend (draw_part (batch), n_queries, depth)),
             fill (extend (draw_part (batch), depth, n_keys)),
             fill (extend (draw_part (batch), n_keys, draw_size ())),
             maybe_fill (draw_part (scores)),
             one_in (2) ? NULL : test_random_tensor (ANF_DTYPE_BOOL, kept.rank, kept.dims, 0, 1),
             one_in (2) ? NULL : anf_tensor_new_scalar (dtype, 1.5));
    }
}

static void
draw_list (AnfAttrs **attrs, const char *name, guint length, gint64 least, gint64 most)
{
  gint64 values[2 * ANF_WINDOW_AXES];

  for (guint i = 0; i < length; i++)
    values[i] = draw (least, most);
  anf_attrs_set_integers (attrs, name, length, values);
}

/* Adds the spatial axes to @image and @kernel. */
static AnfAttrs *
draw_window (Shape *image, Shape *kernel)
{
  guint n_axes = draw (1, 3);
  gboolean is_pointwise = one_in (6);
  AnfAttrs *attrs = NULL;

  for (guint i = 0; i < n_axes; i++)
    {
      image->dims[image->rank++] = one_in (40) ? 0
                                               : draw (1, n_axes == 1   ? 150
                                                          : n_axes == 2 ? 14
                                                                        : 5);
      kernel->dims[kernel->rank++] = is_pointwise ? 1 : draw (1, 3);
    }
  if (one_in (2))
    draw_list (&attrs, "strides", n_axes, 1, 3);
  if (one_in (3))
    draw_list (&attrs, "dilations", n_axes, 1, 3);
  if (one_in (2))
    draw_list (&attrs, "pads", 2 * n_axes, 0, 3);
  else if (one_in (4))
    anf_attrs_set_string (&attrs, "auto_pad", one_in (2) ? "SAME_UPPER" : "SAME_LOWER");
  return attrs;
}

static void
check_convolution (const char *op, const char *fused_op, gboolean is_transposed)
{
  gint64 groups = PICK (1, 1, 2, 3), channels = one_in (3) ? 1 : draw_size (),
         filters = draw_size ();
  Shape image = SHAPE (draw_size (), groups * channels), result;
  Shape weights =
      is_transposed ? SHAPE (groups * channels, filters) : SHAPE (groups * filters, channels);
  g_autoptr (AnfAttrs) attrs = with_integer (draw_window (&image, &weights), "group", groups);

  begin_case ();
  if (is_transposed && one_in (3))
    draw_list (&attrs, "output_padding", image.rank - 2, 0, 2);
  if (!infer (op, attrs, image, weights, &result))
    return;
  if (dtype == ANF_DTYPE_FLOAT32 && one_in (2))
    CHECK (fused_op, with_activation (anf_attrs_copy (attrs)), fill (image), fill (weights),
           maybe_fill (SHAPE (groups * filters)), maybe_fill (result));
  else
    CHECK (op, anf_attrs_copy (attrs), fill (image), fill (weights),
           maybe_fill (SHAPE (groups * filters)));
}

static void
test_convolutions (void)
{
  gint64 usual = anf_cuda_tile_bytes;

  for (guint i = 0; i < 200; i++)
    {
      anf_cuda_tile_bytes = PICK (usual, 2000, 6000, 30000);
      check_convolution ("Conv", "FusedConv", FALSE);
      check_convolution ("ConvTranspose", "FusedConvTranspose", TRUE);
    }
  anf_cuda_tile_bytes = usual;
}

/* The gradient of weights has the batch for channels, and the features for a kernel. */
static void
test_huge_kernels (void)
{
  AnfOperand args[] = { { { ANF_DTYPE_FLOAT32, .rank = 4, .dims = { 3, 256, 229, 229 } } },
                        { { ANF_DTYPE_FLOAT32, .rank = 4, .dims = { 64, 256, 112, 112 } } } };
  g_autoptr (AnfAttrs) attrs = NULL;
  AnfTensorType type;
  AnfCall call;

  dtype = ANF_DTYPE_FLOAT32;
  has_special_values = FALSE;
  CHECK ("Conv", NULL, fill (SHAPE (3, 2, 35, 35)), fill (SHAPE (4, 2, 33, 33)));
  CHECK ("Conv", with_integer (NULL, "group", 4), fill (SHAPE (1, 4, 35, 35)),
         fill (SHAPE (4, 1, 33, 33)));

  anf_attrs_set_integers (&attrs, "dilations", 2, (gint64[]){ 2, 2 });
  call = (AnfCall){ &anf_op_conv, attrs, 2, args };
  g_assert_true (anf_call_infer (&call, &type, NULL));
  g_assert_cmpint (anf_cuda_conv_kernel.measure_scratch (NULL, &call, &type), <=,
                   anf_align (anf_cuda_tile_bytes) + anf_tensor_type_bytes (&type));
}

static void
test_pools (void)
{
  for (guint i = 0; i < 150; i++)
    {
      Shape image = SHAPE (draw_size (), draw (1, 3)), kernel = { 0 }, result;
      g_autoptr (AnfAttrs) attrs = with_flag (draw_window (&image, &kernel), "ceil_mode");

      begin_case ();
      anf_attrs_set_integers (&attrs, "kernel_shape", kernel.rank, kernel.dims);
      if (!infer ("MaxPool", attrs, image, (Shape){ 0 }, &result))
        continue;
      CHECK ("AveragePool", with_flag (anf_attrs_copy (attrs), "count_include_pad"), fill (image));
      CHECK ("AveragePoolGradient", with_flag (anf_attrs_copy (attrs), "count_include_pad"),
             fill (image), fill (result));
      CHECK ("MaxPoolGradient", anf_attrs_copy (attrs), fill_with_ties (image), fill (result));
      dtype = one_in (4) ? ANF_DTYPE_INT8 : dtype;
      CHECK ("MaxPool", anf_attrs_copy (attrs), fill (image));
      CHECK ("ArgMaxPool", with_flag (anf_attrs_copy (attrs), "storage_order"),
             fill_with_ties (image));
    }
}

/* Scratch is planned if all sizes are known, and else measured during the run. */
static void
test_compiled (void)
{
  for (const char *batch = "2N"; *batch != '\0'; batch++)
    {
      g_autofree char *text = g_strdup_printf (
          "anfora-ir 1\n"
          "graph @main(%%x : f32[%c,4,12,12]) {\n"
          "  const %%w : f32[4,4,3,3] = file \"seeded\"\n"
          "  const %%bias : f32[4] = file \"seeded\"\n"
          "  %%conv = Conv(%%x, %%w, %%bias) {pads: [1, 1, 1, 1]}\n"
          "  %%sum = Add(%%conv, %%x)\n"
          "  %%relu = Relu(%%sum)\n"
          "  %%pool = MaxPool(%%relu) {kernel_shape: [2, 2], strides: [2, 2]}\n"
          "  %%back = MaxPoolGradient(%%relu, %%pool) {kernel_shape: [2, 2], strides: [2, 2]}\n"
          "  %%small = Conv(%%pool, %%w)\n"
          "  %%large = ConvTranspose(%%back, %%w, %%bias) {strides: [2, 2]}\n"
          "  %%mean = ReduceMean(%%large)\n"
          "  %%attended = SoftmaxAttention(%%x, %%x, %%back)\n"
          "  %%normal = LayerNormalization(%%small, %%bias)\n"
          "  %%r = Return(%%mean, %%attended, %%normal)\n"
          "}\n",
          *batch);
      g_autoptr (AnfModule) module = test_parse (text);

      test_cuda_check_module (module, 1e-4);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/cuda/divisors", test_divisors);
  g_test_add_func ("/cuda/matmul", test_matmul);
  g_test_add_func ("/cuda/gemm", test_gemm);
  g_test_add_func ("/cuda/gelu", test_gelu);
  g_test_add_func ("/cuda/reductions", test_reductions);
  g_test_add_func ("/cuda/integer-reductions", test_integer_reductions);
  g_test_add_func ("/cuda/long-lines", test_long_lines);
  g_test_add_func ("/cuda/normalizations", test_normalizations);
  g_test_add_func ("/cuda/attention", test_attention);
  g_test_add_func ("/cuda/convolutions", test_convolutions);
  g_test_add_func ("/cuda/huge-kernels", test_huge_kernels);
  g_test_add_func ("/cuda/pools", test_pools);
  g_test_add_func ("/cuda/compiled", test_compiled);
  return g_test_run ();
}
