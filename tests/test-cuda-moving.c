/* The kernels that move, fill, gather and scatter give the reference's very bits. */
#include "tests/cuda-support.h"

#include <math.h>

#define N_TRIALS 300

/* What the current trial has made. */
static GPtrArray *tensors;

typedef struct
{
  AnfDType dtype;
  guint rank;
  gint64 dims[ANF_MAX_RANK];
} Shape;

static AnfTensor *
keep (AnfTensor *tensor)
{
  g_ptr_array_add (tensors, tensor);
  return tensor;
}

static gint
between (gint64 least, gint64 most)
{
  return g_test_rand_int_range ((gint) least, (gint) most + 1);
}

/* Sizes are often multiples of 4, so that units are wider than elements. */
static Shape
draw_shape (guint least_rank, gint least_size)
{
  static const AnfDType dtypes[] = { ANF_DTYPE_FLOAT32, ANF_DTYPE_INT64, ANF_DTYPE_UINT8,
                                     ANF_DTYPE_INT16 };
  Shape shape = { dtypes[between (0, 3)], between (least_rank, g_test_rand_bit () ? 3 : 6) };

  for (guint axis = 0; axis < shape.rank; axis++)
    shape.dims[axis] = between (0, 2) == 0 ? 4 * between (1, shape.rank < 4 ? 4 : 1)
                                           : between (least_size, shape.rank < 3   ? 70
                                                                  : shape.rank < 4 ? 12
                                                                                   : 3);
  return shape;
}

static AnfTensor *
draw (Shape shape)
{
  AnfTensor *tensor = keep (test_random_tensor (shape.dtype, shape.rank, shape.dims, -2, 2));

  for (gint64 i = 0; !anf_dtype_is_float (shape.dtype) && i < tensor->n_elements; i++)
    anf_tensor_set_integer (tensor, i, (gint64) g_test_rand_int () * 1000003);
  return tensor;
}

static AnfTensor *
list (guint length, const gint64 *values)
{
  return keep (anf_tensor_new_int64s (length, values));
}

static void
try_transpose (void)
{
  Shape shape = draw_shape (1, 0);
  g_autoptr (GString) attrs = g_string_new ("{perm: [");
  guint order[] = { 0, 1, 2, 3, 4, 5 };

  for (guint axis = 0; axis < shape.rank; axis++)
    {
      gint chosen = between (axis, shape.rank - 1);

      g_string_append_printf (attrs, "%u%s", order[chosen], axis + 1 < shape.rank ? ", " : "]}");
      order[chosen] = order[axis];
    }
  test_cuda_check (TEST_CALL ("Transpose", attrs->str, draw (shape)), 0);
}

static void
try_slice (void)
{
  static const gint64 some_steps[] = { 1, 1, 1, 1, 2, 4, -1, -3, G_MAXINT64 };
  Shape shape = draw_shape (1, 1);
  gint64 starts[ANF_MAX_RANK], ends[ANF_MAX_RANK], steps[ANF_MAX_RANK];

  for (guint axis = 0; axis < shape.rank; axis++)
    {
      steps[axis] = some_steps[between (0, G_N_ELEMENTS (some_steps) - 1)];
      starts[axis] = g_test_rand_bit () ? -(steps[axis] < 0)
                                        : between (-shape.dims[axis], shape.dims[axis] - 1);
      ends[axis] = between (0, 3) == 0 ? between (-2, shape.dims[axis])
                   : steps[axis] > 0   ? G_MAXINT64
                                       : G_MININT64;
    }
  test_cuda_check (TEST_CALL ("Slice", NULL, draw (shape), list (shape.rank, starts),
                              list (shape.rank, ends), NULL, list (shape.rank, steps)),
                   0);
}

static void
try_expand (void)
{
  Shape shape = draw_shape (0, 1);
  AnfTensor *whole = list (shape.rank, shape.dims);

  for (guint axis = 0; axis < shape.rank; axis++)
    if (g_test_rand_bit ())
      shape.dims[axis] = 1;
  test_cuda_check (TEST_CALL ("Expand", NULL, draw (shape), whole), 0);
  test_cuda_check (TEST_CALL ("ConstantOfShape", NULL, whole,
                              g_test_rand_bit () ? draw ((Shape){ shape.dtype }) : NULL),
                   0);
}

static void
try_concat (void)
{
  Shape shape = draw_shape (1, 1);
  guint axis = between (0, shape.rank - 1), n_parts = between (0, 30) == 0 ? 150 : between (1, 5);
  g_autofree char *attrs = g_strdup_printf ("{axis: %u}", axis);
  gint64 multiple = g_test_rand_bit () ? 1 : 4;

  for (guint i = 0; i < n_parts; i++)
    {
      shape.dims[axis] = multiple * between (0, 3);
      draw (shape);
    }
  test_cuda_check ((TestCall){ "Concat", attrs, n_parts, (AnfTensor **) tensors->pdata }, 0);
}

static void
try_pad (void)
{
  static const char *const modes[] = { "{mode: \"constant\"}", "{mode: \"reflect\"}",
                                       "{mode: \"edge\"}", "{mode: \"wrap\"}" };
  gint mode = between (0, 3);
  Shape shape = draw_shape (1, mode != 0);
  gint64 pads[2 * ANF_MAX_RANK] = { 0 };

  for (guint i = 0; i < 2 * shape.rank; i++)
    if (between (0, 2) == 0)
      pads[i] = between (-MAX (shape.dims[i % shape.rank] - 1, 0) / 2, shape.rank < 4 ? 9 : 2);
  test_cuda_check (TEST_CALL ("Pad", modes[mode], draw (shape), list (2 * shape.rank, pads),
                              g_test_rand_bit () ? draw ((Shape){ shape.dtype }) : NULL),
                   0);
}

static void
try_fill (void)
{
  static const AnfDType dtypes[] = { ANF_DTYPE_FLOAT32, ANF_DTYPE_FLOAT64, ANF_DTYPE_INT16,
                                     ANF_DTYPE_INT64 };
  Shape shape = draw_shape (0, 0);
  AnfDType dtype = dtypes[between (0, 3)];
  double delta = g_test_rand_double_range (1, 9) * (g_test_rand_bit () ? 1 : -1);

  test_cuda_check (TEST_CALL ("Uniform", NULL, draw ((Shape){ ANF_DTYPE_INT64, 1, { 2 } }),
                              list (shape.rank, shape.dims)),
                   0);
  test_cuda_check (
      TEST_CALL ("Range", NULL,
                 keep (anf_tensor_new_scalar (dtype, g_test_rand_double_range (-50, 50))),
                 keep (anf_tensor_new_scalar (dtype, delta * between (0, 600))),
                 keep (anf_tensor_new_scalar (dtype, delta))),
      0);
  test_cuda_check (TEST_CALL ("ToLayout", "{layout: \"plain\"}",
                              draw ((Shape){ ANF_DTYPE_FLOAT32, 4, { 2, 3, 1, 5 } })),
                   0);
}

/* Index i is for an axis of size @sizes[i % @depth]. */
static AnfTensor *
draw_indices (Shape shape, guint depth, const gint64 *sizes)
{
  AnfTensor *indices;

  shape.dtype = g_test_rand_bit () ? ANF_DTYPE_INT32 : ANF_DTYPE_INT64;
  indices = draw (shape);
  for (gint64 i = 0; depth > 0 && i < indices->n_elements; i++)
    anf_tensor_set_integer (indices, i, between (-sizes[i % depth], sizes[i % depth] - 1));
  return indices;
}

static const char *
draw_reduction (void)
{
  static const char *const reductions[] = { "none", "add", "mul", "max", "min" };

  return reductions[between (0, 4)];
}

/* Updates in the shape that @gather gives. NaN is among them where it comes through unchanged. */
static AnfTensor *
draw_updates (TestCall gather, const char *reduction)
{
  AnfTensor *gathered = keep (test_cuda_reference (gather));
  Shape shape = { gathered->dtype, gathered->rank };
  AnfTensor *updates;

  memcpy (shape.dims, gathered->dims, sizeof shape.dims);
  updates = draw (shape);
  if (anf_dtype_is_float (shape.dtype) && updates->n_elements > 0 && !g_str_equal (reduction, "add")
      && !g_str_equal (reduction, "mul"))
    anf_tensor_set_real (updates, between (0, updates->n_elements - 1), NAN);
  return updates;
}

static void
try_gather (void)
{
  Shape shape = draw_shape (1, 1),
        places = { .rank = between (0, 2), .dims = { between (0, 5), between (1, 5) } };
  guint axis = between (0, shape.rank - 1);
  g_autofree char *attrs = g_strdup_printf ("{axis: %u}", axis);

  test_cuda_check (
      TEST_CALL ("Gather", attrs, draw (shape), draw_indices (places, 1, &shape.dims[axis])), 0);
}

static void
try_elements (void)
{
  Shape shape = draw_shape (1, 1), places = shape;
  guint axis = between (0, shape.rank - 1);
  const char *reduction = draw_reduction ();
  g_autofree char *attrs = g_strdup_printf ("{axis: %u}", axis);
  g_autofree char *scatter_attrs =
      g_strdup_printf ("{axis: %u, reduction: \"%s\"}", axis, reduction);
  AnfTensor *x = draw (shape), *indices;

  for (guint i = 0; i < shape.rank; i++)
    places.dims[i] = i == axis ? between (0, 24) : between (1, shape.dims[i]);
  indices = draw_indices (places, 1, &shape.dims[axis]);
  test_cuda_check (TEST_CALL ("GatherElements", attrs, x, indices), 0);
  test_cuda_check (
      TEST_CALL ("ScatterElements", scatter_attrs, x, indices,
                 draw_updates (TEST_CALL ("GatherElements", attrs, x, indices), reduction)),
      0);
}

static void
try_tuples (void)
{
  Shape shape = draw_shape (1, 1), places = shape;
  guint n_batch_axes = g_test_rand_bit () ? 0 : between (0, shape.rank - 1),
        depth = between (0, shape.rank - n_batch_axes);
  const char *reduction = draw_reduction ();
  g_autofree char *attrs = g_strdup_printf ("{batch_dims: %u}", n_batch_axes);
  g_autofree char *scatter_attrs = g_strdup_printf ("{reduction: \"%s\"}", reduction);
  AnfTensor *x = draw (shape), *indices;

  places.rank = n_batch_axes;
  for (gint i = between (0, 2); i > 0; i--)
    places.dims[places.rank++] = between (0, 8);
  places.dims[places.rank++] = depth;
  indices = draw_indices (places, depth, shape.dims + n_batch_axes);
  test_cuda_check (TEST_CALL ("GatherND", attrs, x, indices), 0);
  if (n_batch_axes == 0)
    test_cuda_check (
        TEST_CALL ("ScatterND", scatter_attrs, x, indices,
                   draw_updates (TEST_CALL ("GatherND", attrs, x, indices), reduction)),
        0);
}

/* An embedding's gradient, with as many picks as one tile of the sort holds, and more. */
static void
test_long_scatters (void)
{
  static const gint64 counts[] = { 1024, 1025, 2048, 3000, 9001 };

  for (guint i = 0; i < G_N_ELEMENTS (counts); i++)
    {
      Shape table = { ANF_DTYPE_FLOAT32, 2, { 90, 3 } },
            rows = { table.dtype, 2, { counts[i], 3 } };
      AnfTensor *indices =
          draw_indices ((Shape){ .rank = 2, .dims = { counts[i], 1 } }, 1, table.dims);

      test_cuda_check (
          TEST_CALL ("ScatterND", "{reduction: \"add\"}", draw (table), indices, draw (rows)), 0);
    }
}

static void
check_out_of_range (TestCall call)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (test_cuda_compute (call, 0, &error));
  g_assert_error (error, ANF_ERROR, ANF_ERROR_INVALID);
  g_assert_nonnull (strstr (error->message, "is out of range for a size of 5"));
}

static void
test_out_of_range (void)
{
  static const gint64 faults[] = { 5, -6, G_MAXINT64, G_MININT64 };
  AnfTensor *x = draw ((Shape){ ANF_DTYPE_FLOAT32, 1, { 5 } });

  for (guint i = 0; i < 2 * G_N_ELEMENTS (faults); i++)
    {
      Shape shape = { x->dtype, 1, { i % 2 ? 3 : 40 } };
      gint64 values[40] = { 1, faults[i / 2] };
      AnfTensor *indices = list (shape.dims[0], values);

      check_out_of_range (TEST_CALL ("Gather", NULL, x, indices));
      check_out_of_range (TEST_CALL ("ScatterElements", NULL, x, indices, draw (shape)));
    }
  test_cuda_check (TEST_CALL ("Gather", NULL, x, list (1, (gint64[]){ -5 })), 0);
}

static void
run_trials (gconstpointer trial)
{
  for (guint i = 0; i < N_TRIALS; i++)
    {
      g_ptr_array_set_size (tensors, 0);
      ((void (*) (void)) trial) ();
    }
}

int
main (int argc, char **argv)
{
  g_autoptr (GPtrArray) owner = tensors = anf_tensor_array_new ();

  g_test_init (&argc, &argv, NULL);
  g_test_add_data_func ("/cuda/moving/transpose", try_transpose, run_trials);
  g_test_add_data_func ("/cuda/moving/slice", try_slice, run_trials);
  g_test_add_data_func ("/cuda/moving/expand", try_expand, run_trials);
  g_test_add_data_func ("/cuda/moving/concat", try_concat, run_trials);
  g_test_add_data_func ("/cuda/moving/pad", try_pad, run_trials);
  g_test_add_data_func ("/cuda/moving/fill", try_fill, run_trials);
  g_test_add_data_func ("/cuda/indexing/gather", try_gather, run_trials);
  g_test_add_data_func ("/cuda/indexing/elements", try_elements, run_trials);
  g_test_add_data_func ("/cuda/indexing/tuples", try_tuples, run_trials);
  g_test_add_func ("/cuda/indexing/long-scatters", test_long_scatters);
  g_test_add_func ("/cuda/indexing/out-of-range", test_out_of_range);
  return g_test_run ();
}
