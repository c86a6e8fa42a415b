/* The public interface, through the shared library and anfora.h alone. */
#include <anfora.h>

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

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/api/threads", test_threads_share_a_program);
  g_test_add_func ("/api/wrong-inputs", test_wrong_inputs_are_refused);
  return g_test_run ();
}
