/* The generated kernels against the reference. Each op and dtype costs a compilation, so without
 * "-m thorough" an op is tried on one float and one integer type. */
#include "tests/cuda-support.h"

#include "ir/ops/control.h"
#include "ir/ops/epilogue.h"
#include "runtime/cuda/kernels.h"

#include <math.h>

static const AnfDType dtypes[] = {
  ANF_DTYPE_FLOAT32, ANF_DTYPE_FLOAT64, ANF_DTYPE_INT64,  ANF_DTYPE_INT8,   ANF_DTYPE_INT32,
  ANF_DTYPE_UINT8,   ANF_DTYPE_INT16,   ANF_DTYPE_UINT16, ANF_DTYPE_UINT32, ANF_DTYPE_BOOL,
};

/* Telling values along axis @axis of @rank, so that broadcasting tries every combination. */
static AnfTensor *
new_samples (AnfDType dtype, guint axis, guint rank, gboolean is_divisor)
{
  static const double reals[] = { 0,     -0.0,     1,         -1,   0.5,   -0.5, 2,     3,
                                  -3,    2.5,      9,         1e-4, 0.3,   -7.3, -30.1, 95.2,
                                  -1e20, INFINITY, -INFINITY, NAN,  300.7, 1e19 };
  static const gint64 integers[] = { 0,     1,          -1,         2,          3,
                                     -3,    7,          -8,         127,        -128,
                                     40000, G_MAXINT32, G_MININT32, G_MAXINT64, G_MININT64 };
  gint64 dims[] = { 1, 1, 1 };
  AnfTensor *samples;

  dims[axis] = anf_dtype_is_float (dtype) ? G_N_ELEMENTS (reals) : G_N_ELEMENTS (integers);
  samples = anf_tensor_new (dtype, rank, dims, NULL);
  for (gint64 i = 0; i < dims[axis]; i++)
    if (anf_dtype_is_float (dtype))
      anf_tensor_set_real (samples, i, reals[i]);
    else
      {
        anf_tensor_set_integer (samples, i, integers[i]);
        if (is_divisor && anf_tensor_get_integer (samples, i) == 0)
          anf_tensor_set_integer (samples, i, 5);
      }
  return samples;
}

static gboolean
is_close (double want, double got, AnfDType dtype)
{
  double tolerance = dtype == ANF_DTYPE_FLOAT32 ? 1e-5 : 1e-12;

  if (isnan (want) || want == got)
    return isnan (want) ? isnan (got) : !signbit (want) == !signbit (got);
  return isfinite (want) && fabs (want - got) <= tolerance * (fabs (want) + 1e-4);
}

/* Gives whether the op takes these dtypes: @first for its first argument, and @rest. */
static gboolean
check_op (const char *name, const char *attrs, AnfDType first, AnfDType rest)
{
  const AnfOp *op = anf_op_find (name);
  g_autoptr (GPtrArray) args = anf_tensor_array_new ();
  g_autoptr (GError) error = NULL;
  g_autoptr (AnfTensor) expected = NULL;
  g_autoptr (AnfTensor) actual = NULL;
  TestCall call;

  for (guint i = 0; i < op->min_args; i++)
    g_ptr_array_add (args, new_samples (i == 0 ? first : rest, i, op->min_args,
                                        i == 1 && (op == &anf_op_div || op == &anf_op_mod)));
  call = (TestCall){ name, attrs, args->len, (AnfTensor **) args->pdata };
  expected = anf_compute (name, attrs, call.args, call.n_args, NULL, NULL);
  if (expected == NULL)
    return FALSE;
  anf_tensor_unref (expected);
  expected = test_cuda_reference (call);
  actual = test_cuda_compute (call, 0, &error);
  g_assert_no_error (error);
  g_assert_true (anf_tensor_is_like (expected, actual));
  for (gint64 i = 0; i < expected->n_elements; i++)
    {
      double want = anf_tensor_get_real (expected, i), got = anf_tensor_get_real (actual, i);

      if (anf_dtype_is_float (expected->dtype)
              ? !is_close (want, got, expected->dtype)
              : anf_tensor_get_integer (expected, i) != anf_tensor_get_integer (actual, i))
        g_error ("%s of %s and %s: element %" G_GINT64_FORMAT " is %.17g, not %.17g", name,
                 anf_dtype_name (first), anf_dtype_name (rest), i, got, want);
    }
  return TRUE;
}

static void
check_dtypes (const AnfOp *op, const char *attrs)
{
  gboolean is_tried[2] = { FALSE, FALSE };

  for (guint i = 0; i < G_N_ELEMENTS (dtypes); i++)
    if (g_test_thorough () || !is_tried[anf_dtype_is_float (dtypes[i])])
      is_tried[anf_dtype_is_float (dtypes[i])] |=
          check_op (op->name, attrs, op == &anf_op_where ? ANF_DTYPE_BOOL : dtypes[i], dtypes[i]);
  g_assert_true (is_tried[0] || is_tried[1]);
}

static void
test_ops (void)
{
  for (const AnfOp *const *op = anf_ops; *op != NULL; op++)
    if ((*op)->flags & ANF_OP_ELEMENTWISE && *op != &anf_op_cast)
      check_dtypes (*op, NULL);
  check_dtypes (&anf_op_gelu, "{approximate: \"tanh\"}");
  check_dtypes (&anf_op_mod, "{fmod: 1}");
  check_dtypes (&anf_op_elu, "{alpha: 0.3}");
  check_dtypes (&anf_op_swish, "{alpha: -1.5}");
  check_dtypes (&anf_op_hard_sigmoid, "{alpha: 0.25, beta: 0.125}");
}

static void
check_mixture (AnfDType from, AnfDType to)
{
  g_autofree char *attrs = g_strdup_printf ("{to: \"%s\"}", anf_dtype_name (to));

  g_assert_true (check_op ("Cast", attrs, from, from));
}

static void
test_mixed_dtypes (void)
{
  for (guint i = 0; g_test_thorough () && i < G_N_ELEMENTS (dtypes); i++)
    for (guint k = 0; k < G_N_ELEMENTS (dtypes); k++)
      check_mixture (dtypes[i], dtypes[k]);
  check_mixture (ANF_DTYPE_FLOAT32, ANF_DTYPE_INT8);
  check_mixture (ANF_DTYPE_FLOAT64, ANF_DTYPE_BOOL);
  check_mixture (ANF_DTYPE_INT64, ANF_DTYPE_FLOAT32);
  g_assert_true (check_op ("Pow", NULL, ANF_DTYPE_FLOAT32, ANF_DTYPE_INT64));
  g_assert_true (check_op ("Pow", NULL, ANF_DTYPE_INT8, ANF_DTYPE_FLOAT32));
}

static AnfTensor *
new_broadcast (AnfDType dtype, guint rank, const gint64 *whole)
{
  guint own_rank = g_test_rand_bit () ? rank : (guint) g_test_rand_int_range (0, (gint) rank + 1);
  gboolean is_whole = g_test_rand_bit ();
  gint64 dims[ANF_MAX_RANK];

  for (guint axis = 0; axis < own_rank; axis++)
    dims[axis] = is_whole || g_test_rand_bit () ? whole[rank - own_rank + axis] : 1;
  return test_random_tensor (dtype, own_rank, dims, -1, 1);
}

static void
test_broadcasting (void)
{
  for (guint trial = 0; trial < 400; trial++)
    {
      guint rank = g_test_rand_int_range (0, ANF_MAX_RANK + 1);
      AnfDType dtype = trial % 2 ? ANF_DTYPE_FLOAT32 : ANF_DTYPE_INT64;
      g_autoptr (GPtrArray) args = anf_tensor_array_new ();
      gint64 dims[ANF_MAX_RANK];

      for (guint axis = 0; axis < rank; axis++)
        dims[axis] = g_test_rand_int_range (trial % 20 != 0, rank < 3 ? 70 : rank < 5 ? 9 : 4);
      for (guint i = 0; i < 3; i++)
        g_ptr_array_add (args, new_broadcast (i == 0 ? ANF_DTYPE_BOOL : dtype, rank, dims));
      test_cuda_check ((TestCall){ "Where", NULL, 3, (AnfTensor **) args->pdata }, 0);
    }
}

static void
test_division_by_zero (void)
{
  g_autoptr (AnfTensor) x = anf_tensor_new_int64s (3, (gint64[]){ 4, 0, 2 });
  g_autoptr (AnfTensor) two = anf_tensor_new_scalar (ANF_DTYPE_INT64, 2);

  for (guint i = 0; i < 2; i++)
    {
      g_autoptr (GError) error = NULL;

      g_assert_null (test_cuda_compute (TEST_CALL (i ? "Div" : "Mod", NULL, two, x), 0, &error));
      g_assert_error (error, ANF_ERROR, ANF_ERROR_INVALID);
      g_assert_true (g_str_has_suffix (error->message, ": integer division by zero"));
    }
  test_cuda_check (TEST_CALL ("Div", NULL, x, two), 0);
}

static const char group[] = "anfora-ir 1\n"
                            "graph @main(%x : f32[3,301], %row : f32[301], %column : f32[3,1]) {\n"
                            "  const %half : f32[] = 0.5\n"
                            "  %a = Add(%x, %row)\n"
                            "  %b = Mul(%a, %half)\n"
                            "  %c = Less(%a, %column)\n"
                            "  %d = Where(%c, %b, %a)\n"
                            "  %e = HardSigmoid(%d) {alpha: 0.7}\n"
                            "  %r = Return(%e)\n"
                            "}\n";

static void
test_groups (void)
{
  g_autoptr (AnfModule) fused = test_parse (group);
  g_autoptr (AnfModule) written = test_parse ("anfora-ir 1\n"
                                              "graph @main(%n : i32[70], %x : f64[2,1]) {\n"
                                              "  %m = Elementwise(@group, %n, %x)\n"
                                              "  %r = Return(%m)\n"
                                              "}\n"
                                              "graph @group(%v, %w) {\n"
                                              "  const %three : i32[] = -3\n"
                                              "  %q = Mod(%v, %three)\n"
                                              "  %real = Cast(%q) {to: \"f64\"}\n"
                                              "  %sum = Add(%real, %w)\n"
                                              "  %group.r = Return(%sum)\n"
                                              "}\n");

  test_cuda_check_module (fused, 1e-6);
  test_cuda_check_module (written, 1e-15);
}

static void
test_source (void)
{
  g_autoptr (AnfModule) module = test_parse (group);
  g_autoptr (AnfModule) compiled = test_cuda_compile (module);
  const AnfNode *node = anf_node_arg (compiled->entry->last, 0);
  AnfNode *last = anf_node_body (node)->last->previous;
  const char *id = last->id;
  g_autofree char *source = NULL;

  last->id = "*/ boom\n\\";
  source = anf_cuda_map_source (node);
  last->id = id;
  g_assert_true (g_regex_match_simple ("float x\\d+ = x\\d+ \\* x\\d+; /\\* %\\S+ = Mul \\*/\n",
                                       source, 0, 0));
  g_assert_nonnull (strstr (source, " = 0.5 */\n"));
  g_assert_nonnull (strstr (source, "/* %___boom__ = HardSigmoid */\n"));
  g_assert_nonnull (strstr (source, "\nclip ("));
  g_assert_null (strstr (source, "\nsigmoid ("));
}

static AnfTensor *
to_device (const AnfTensor *tensor, GPtrArray *owner)
{
  g_ptr_array_add (owner, anf_tensor_copy_on (tensor, TEST_CUDA, NULL, NULL));
  return owner->pdata[owner->len - 1];
}

static void
test_epilogue (void)
{
  g_autoptr (AnfTensor) x = test_random_tensor (ANF_DTYPE_FLOAT32, 3, (gint64[]){ 2, 5, 7 }, -1, 1);
  g_autoptr (AnfTensor) bias = test_random_tensor (x->dtype, 1, &x->dims[1], -1, 1);
  g_autoptr (AnfTensor) residual = test_random_tensor (x->dtype, 3, x->dims, -1, 1);
  g_autoptr (AnfTensor) slopes = test_random_tensor (x->dtype, 2, (gint64[]){ 5, 1 }, -1, 1);
  g_autoptr (GPtrArray) remote = anf_tensor_array_new ();
  AnfOperand args[] = { [ANF_EPILOGUE_OPERANDS] = anf_operand_of (to_device (slopes, remote)) };
  AnfTensor *result = to_device (x, remote);
  g_autoptr (AnfTensor) actual = NULL;
  g_autoptr (AnfAttrs) attrs = NULL;
  g_autoptr (GError) error = NULL;

  anf_epilogue_set_activation (&attrs, &anf_op_prelu, NULL);
  anf_cuda_apply_epilogue (&(AnfCall){ &anf_op_fused_conv, attrs, G_N_ELEMENTS (args), args,
                                       .stream = anf_device_stream (TEST_CUDA, NULL) },
                           to_device (bias, remote), 1, to_device (residual, remote), TRUE, result,
                           &error);
  g_assert_no_error (error);
  actual = anf_tensor_copy_on (result, ANF_CPU, NULL, NULL);
  for (gint64 i = 0; i < x->n_elements; i++)
    {
      double sum = anf_tensor_get_real (x, i) + anf_tensor_get_real (bias, i / 7 % 5)
                   + anf_tensor_get_real (residual, i);

      g_assert_cmpfloat_with_epsilon (anf_tensor_get_real (actual, i),
                                      sum < 0 ? sum * anf_tensor_get_real (slopes, i / 7 % 5) : sum,
                                      1e-6);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/cuda/map/broadcasting", test_broadcasting);
  g_test_add_func ("/cuda/map/division-by-zero", test_division_by_zero);
  g_test_add_func ("/cuda/map/groups", test_groups);
  g_test_add_func ("/cuda/map/source", test_source);
  g_test_add_func ("/cuda/map/epilogue", test_epilogue);
  g_test_add_func ("/cuda/map/mixed-dtypes", test_mixed_dtypes);
  g_test_add_func ("/cuda/map/ops", test_ops);
  return g_test_run ();
}
