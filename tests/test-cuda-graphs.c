/* Whole graphs on a CUDA device against the interpreter, and the C interface there. */
#include "core/device.h"
#include "tests/random-graphs.h"
#include "tests/support.h"

#define TOLERANCE 1e-4
#define CUDA ((AnfDevice){ ANF_DEVICE_CUDA, 0 })

/* The first few inputs stay on the CPU. */
static void
check_on_device (const AnfModule *module, const char *const *disabled, guint n_on_cpu)
{
  g_autoptr (GPtrArray) inputs = test_inputs (module), expected = test_interpret (module, inputs);
  g_autoptr (GPtrArray) given = anf_tensor_array_new (), outputs = NULL;

  for (guint i = 0; i < inputs->len; i++)
    g_ptr_array_add (given,
                     anf_tensor_move (inputs->pdata[i], i < n_on_cpu ? ANF_CPU : CUDA, NULL));
  outputs = test_compile_and_run (module, disabled, given);
  if (!test_outputs_agree (expected, outputs, TOLERANCE))
    g_error ("wrong result from:\n%s", test_print (module));
}

/* Each distinct fused group is a compilation, so most graphs go without. */
static void
test_random_graphs (void)
{
  for (guint i = 0; i < (g_test_slow () ? 2000 : 60); i++)
    {
      g_autoptr (AnfModule) module = test_random_module (i % 2);
      const char *disabled[] = { i % 3 == 0 ? "inline" : "cse",
                                 i % 5 > 0 ? "fuse_elementwise" : NULL, NULL };

      if (i % 4 == 1)
        test_differentiate (module);
      check_on_device (module, disabled, pick (0, 2));
    }
}

/* Counters and shapes are on the CPU, and NonZero falls back to it. */
static void
test_values_on_both_sides (void)
{
  g_autoptr (AnfModule) module = test_parse (
      "anfora-ir 1\nentry @main\n"
      "graph @test(%i, %x, %sizes, %n) { %less = Less(%i, %n) %t.r = Return(%less) }\n"
      "graph @body(%b.i, %b.x, %b.sizes, %b.n) {\n"
      "  const %one : i64[] = 1\n"
      "  %next = Add(%b.i, %one) %more = Concat(%b.x, %b.x) {axis: 0} %shape = Shape(%more)\n"
      "  %found = NonZero(%b.x) %sum = ReduceSum(%found) {keepdims: 0}\n"
      "  %b.r = Return(%next, %more, %shape, %b.i, %sum, %more) }\n"
      "graph @main(%count : i64[], %start : f32[20]) {\n"
      "  const %zero : i64[] = 0\n  const %none : i64[1] = [0]\n"
      "  %loop = While(@test, @body, %zero, %start, %none, %count) {states: 3, ragged: 1}\n"
      "  %0 = TupleGetItem(%loop) {index: 0} %1 = TupleGetItem(%loop) {index: 1}\n"
      "  %2 = TupleGetItem(%loop) {index: 2} %3 = TupleGetItem(%loop) {index: 3}\n"
      "  %4 = TupleGetItem(%loop) {index: 4} %5 = TupleGetItem(%loop) {index: 5}\n"
      "  %r = Return(%0, %1, %2, %3, %4, %5, %none, %start) }\n");
  AnfNode *count = anf_graph_parameter (module->entry, 0);

  for (guint i = 0; i < 6; i++)
    {
      anf_tensor_unref (count->value);
      count->value = anf_tensor_new_scalar (ANF_DTYPE_INT64, (double[]){ 0, 1, 4 }[i % 3]);
      check_on_device (module, NULL, i / 3);
    }
}

static void
test_a_stream_keeps_its_order (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (AnfStream) stream = anf_stream_new (CUDA, &error);
  g_autoptr (AnfTensor) host = anf_tensor_new (ANF_DTYPE_FLOAT32, 1, (gint64[]){ 300 }, NULL);
  g_autoptr (AnfTensor) square = NULL;
  AnfTensor *x = anf_tensor_new_on (CUDA, ANF_DTYPE_FLOAT32, 1, host->dims, &error), *sum;

  g_assert_no_error (error);
  g_assert_true (anf_tensor_fill (x, 1.5, stream, NULL));
  sum = anf_compute ("Add", NULL, (AnfTensor *[]){ x, x }, 2, stream, NULL);
  anf_tensor_unref (x);
  g_assert_true (anf_tensor_copy_to (sum, host, stream, NULL));
  anf_tensor_unref (sum);
  square = anf_compute ("Mul", NULL, (AnfTensor *[]){ host, host }, 2, stream, NULL);
  g_assert_cmpint (anf_tensor_get_device (square).type, ==, ANF_DEVICE_CUDA);
  g_assert_true (anf_tensor_copy_to (square, host, stream, NULL));
  g_assert_true (anf_stream_synchronize (stream, NULL));
  g_assert_cmpfloat (anf_tensor_get_real (host, 299), ==, 9);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/cuda/graphs/random", test_random_graphs);
  g_test_add_func ("/cuda/graphs/both-sides", test_values_on_both_sides);
  g_test_add_func ("/cuda/graphs/stream", test_a_stream_keeps_its_order);
  return g_test_run ();
}
