/* The public interface, through the shared library and anfora.h alone. */
#include <anfora.h>

#include <math.h>

static const AnfDevice cpu = { ANF_DEVICE_CPU, 0 };

static AnfProgram *
load (void)
{
  g_autoptr (GError) error = NULL;
  AnfProgram *program =
      anf_program_load (g_test_get_filename (G_TEST_DIST, "fixtures", "branch.ir", NULL), &error);

  g_assert_no_error (error);
  return program;
}

static AnfTensor *
scalar (float value)
{
  AnfTensor *tensor = anf_tensor_new (ANF_DTYPE_FLOAT32, 0, NULL, NULL);

  *(float *) anf_tensor_get_data (tensor) = value;
  return tensor;
}

static gpointer
run_both_branches (gpointer program)
{
  g_autoptr (AnfTensor) x = scalar (3);

  for (guint i = 0; i < 2000; i++)
    {
      g_autoptr (AnfTensor) y = scalar (i % 2 == 0 ? 2 : -2);
      g_autoptr (GPtrArray) outputs = anf_program_run (program, (AnfTensor *[]){ x, y }, 2, NULL);

      g_assert_cmpuint (outputs->len, ==, 1);
      g_assert_cmpint (anf_tensor_get_dtype (outputs->pdata[0]), ==, ANF_DTYPE_FLOAT32);
      g_assert_cmpuint (anf_tensor_get_rank (outputs->pdata[0]), ==, 0);
      g_assert_cmpfloat (*(float *) anf_tensor_get_data (outputs->pdata[0]), ==,
                         i % 2 == 0 ? 2 : 0);
    }
  return NULL;
}

static void
test_threads_share_a_program (void)
{
  g_autoptr (AnfProgram) program = load ();
  GThread *threads[4];

  for (guint i = 0; i < G_N_ELEMENTS (threads); i++)
    threads[i] = g_thread_new ("caller", run_both_branches, program);
  for (guint i = 0; i < G_N_ELEMENTS (threads); i++)
    g_thread_join (threads[i]);
}

static void
test_wrong_inputs_are_refused (void)
{
  g_autoptr (AnfProgram) program = load ();
  g_autoptr (AnfTensor) vector = anf_tensor_new (ANF_DTYPE_INT64, 1, (gint64[]){ 5 }, NULL);
  g_autoptr (GError) error = NULL;

  g_assert_cmpint (anf_tensor_get_dims (vector)[0], ==, 5);
  g_assert_null (anf_program_run (program, &vector, 1, &error));
  g_assert_error (error, ANF_ERROR, ANF_ERROR_INVALID);
  g_clear_error (&error);
  g_assert_null (anf_program_run (program, (AnfTensor *[]){ vector, vector }, 2, &error));
  g_assert_error (error, ANF_ERROR, ANF_ERROR_TYPE);
  g_assert_cmpstr (error->message, ==, "the input 'x' must be f32[], not i64[5]");
}

/* Checks that @error was set, and clears it. */
static void
assert_failed (GError **error, int code, const char *pattern)
{
  g_assert_error (*error, ANF_ERROR, code);
  if (!g_pattern_match_simple (pattern, (*error)->message))
    g_test_fail_printf ("expected %s, found %s", pattern, (*error)->message);
  g_clear_error (error);
}

static void
test_inputs_are_described (void)
{
  g_autoptr (AnfProgram) program =
      anf_program_load (g_test_get_filename (G_TEST_DIST, "fixtures", "loop.ir", NULL), NULL);
  const AnfInput *input = anf_program_get_input (program, 0);
  g_autoptr (GError) error = NULL;

  g_assert_cmpuint (anf_program_get_n_inputs (program), ==, 2);
  g_assert_cmpstr (input->name, ==, "rows");
  g_assert_cmpint (input->dtype, ==, ANF_DTYPE_FLOAT32);
  g_assert_cmpmem (input->dims, input->rank * sizeof (gint64), ((gint64[]){ -1, 2 }), 16);
  g_assert_cmpint (anf_program_get_input (program, 1)->dtype, ==, ANF_DTYPE_INT64);
  g_assert_null (anf_program_get_input (program, 2));
  g_assert_null (anf_program_run (program, (AnfTensor *[]){ NULL, NULL }, 2, &error));
  assert_failed (&error, ANF_ERROR_INVALID, "the input 'rows' is NULL");
}

static void
test_work_on_a_stream (void)
{
  const gint64 dims[] = { 3, 5 };
  g_autoptr (AnfStream) stream = anf_stream_new (cpu, NULL);
  g_autoptr (AnfTensor) filled = anf_tensor_new_on (cpu, ANF_DTYPE_FLOAT32, 2, dims, NULL);
  g_autoptr (AnfTensor) copy = anf_tensor_new (ANF_DTYPE_FLOAT32, 2, dims, NULL);
  g_autoptr (AnfTensor) product = NULL;

  g_assert_true (anf_tensor_fill (filled, 1.5, stream, NULL));
  g_assert_true (anf_tensor_copy_to (filled, copy, stream, NULL));
  g_assert_true (anf_tensor_fill (filled, -2, stream, NULL));
  product =
      anf_compute ("Gemm", "{transA: 1}", (AnfTensor *[]){ filled, copy, NULL }, 3, stream, NULL);
  g_assert_true (anf_stream_synchronize (stream, NULL));

  g_assert_cmpint (anf_tensor_get_device (product).type, ==, ANF_DEVICE_CPU);
  g_assert_cmpmem (anf_tensor_get_dims (product), anf_tensor_get_rank (product) * sizeof (gint64),
                   ((gint64[]){ 5, 5 }), 16);
  for (guint i = 0; i < 25; i++)
    g_assert_cmpfloat (((float *) anf_tensor_get_data (product))[i], ==, -9);
}

static void
test_fill_keeps_to_the_dtype (void)
{
  g_autoptr (AnfTensor) bytes = anf_tensor_new (ANF_DTYPE_UINT8, 1, (gint64[]){ 3 }, NULL);
  g_autoptr (AnfTensor) empty = anf_tensor_new (ANF_DTYPE_INT64, 1, (gint64[]){ 0 }, NULL);
  const double misfits[] = { 256, -1, 0.5, NAN, INFINITY };
  g_autoptr (GError) error = NULL;

  g_assert_true (anf_tensor_fill (bytes, 255, NULL, NULL));
  for (guint i = 0; i < G_N_ELEMENTS (misfits); i++)
    {
      g_assert_false (anf_tensor_fill (bytes, misfits[i], NULL, &error));
      assert_failed (&error, ANF_ERROR_TYPE, "a tensor of u8 can't hold *");
    }
  g_assert_cmpmem (anf_tensor_get_data (bytes), 3, "\xff\xff\xff", 3);
  g_assert_true (anf_tensor_fill (empty, -0x1p63, NULL, NULL));
  g_assert_false (anf_tensor_fill (empty, 0x1p63, NULL, NULL));
}

static void
test_bad_arrays_are_refused (void)
{
  const AnfDevice cuda = { ANF_DEVICE_CUDA, 63 };
  g_autoptr (AnfTensor) x = scalar (1);
  g_autoptr (AnfTensor) matrix = anf_tensor_new (ANF_DTYPE_FLOAT32, 2, (gint64[]){ 1, 1 }, NULL);
  g_autoptr (GError) error = NULL;

  g_assert_null (anf_tensor_new_on (cuda, ANF_DTYPE_FLOAT32, 0, NULL, &error));
  assert_failed (&error, ANF_ERROR_UNSUPPORTED, "*CUDA*");
  g_assert_null (anf_stream_new (cuda, &error));
  assert_failed (&error, ANF_ERROR_UNSUPPORTED, "*CUDA*");
  g_assert_null (anf_stream_new ((AnfDevice){ ANF_DEVICE_CPU, 1 }, &error));
  assert_failed (&error, ANF_ERROR_INVALID, "the CPU's id is 0, not 1");
  g_assert_null (anf_stream_new ((AnfDevice){ 7, 0 }, &error));
  assert_failed (&error, ANF_ERROR_INVALID, "7 is not an AnfDeviceType");
  g_assert_null (anf_tensor_new (ANF_DTYPE_FLOAT32, 2, NULL, &error));
  assert_failed (&error, ANF_ERROR_INVALID, "*the dimensions are NULL");
  g_assert_false (anf_tensor_fill (NULL, 0, NULL, &error));
  assert_failed (&error, ANF_ERROR_INVALID, "*is NULL");
  g_assert_false (anf_tensor_copy_to (x, NULL, NULL, &error));
  assert_failed (&error, ANF_ERROR_INVALID, "*to copy to is NULL");
  g_assert_false (anf_tensor_copy_to (x, matrix, NULL, &error));
  assert_failed (&error, ANF_ERROR_TYPE, "can't copy f32[] to f32[1,1]*");
}

static void
test_bad_computations_are_refused (void)
{
  static const struct
  {
    const char *op, *attrs;
    guint n_args;
    int code;
    const char *message;
  } cases[] = {
    { NULL, NULL, 1, ANF_ERROR_INVALID, "*is NULL" },
    { "Sofmax", NULL, 1, ANF_ERROR_INVALID, "*did you mean Softmax?" },
    { "While", NULL, 1, ANF_ERROR_UNSUPPORTED, "While has meaning only in a graph*" },
    { "Fail", NULL, 0, ANF_ERROR_UNSUPPORTED, "Fail has meaning only in a graph*" },
    { "Add", "", 1, ANF_ERROR_INVALID, "*takes 2 arguments, not 1" },
    { "Add", NULL, 2, ANF_ERROR_INVALID, "Add(f32[]): input 2 can't be left out" },
    { "Neg", "{axis: 0}", 1, ANF_ERROR_INVALID, "*no attribute 'axis'*" },
    { "Neg", "axis=0", 1, ANF_ERROR_INVALID, "Neg(f32[]): attrs:1:1: expected '{'*" },
    { "Neg", "{} {}", 1, ANF_ERROR_INVALID, "*attrs:1:4: expected nothing after*" },
    { "Not", NULL, 1, ANF_ERROR_TYPE, "Not(f32[]): input 1 must be bool*" },
  };
  g_autoptr (AnfTensor) x = scalar (1);
  AnfTensor *args[] = { x, NULL };
  g_autoptr (GError) error = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_assert_null (anf_compute (cases[i].op, cases[i].attrs, args, cases[i].n_args, NULL, NULL));
      g_assert_null (
          anf_compute (cases[i].op, cases[i].attrs, args, cases[i].n_args, NULL, &error));
      assert_failed (&error, cases[i].code, cases[i].message);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/api/threads", test_threads_share_a_program);
  g_test_add_func ("/api/wrong-inputs", test_wrong_inputs_are_refused);
  g_test_add_func ("/api/described-inputs", test_inputs_are_described);
  g_test_add_func ("/api/stream", test_work_on_a_stream);
  g_test_add_func ("/api/fill", test_fill_keeps_to_the_dtype);
  g_test_add_func ("/api/bad-arrays", test_bad_arrays_are_refused);
  g_test_add_func ("/api/bad-computations", test_bad_computations_are_refused);
  return g_test_run ();
}
