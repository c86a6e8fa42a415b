/* What a planned run may and may not do with memory. The build routes anf_alloc()'s calls of
 * posix_memalign(), behind all tensors and buffers, through the counter here. */
#include "program/program.h"
#include "tests/support.h"

static gint n_allocations;

int __real_posix_memalign (void **memory, size_t alignment, size_t size);
int __wrap_posix_memalign (void **memory, size_t alignment, size_t size);

int
__wrap_posix_memalign (void **memory, size_t alignment, size_t size)
{
  g_atomic_int_inc (&n_allocations);
  return __real_posix_memalign (memory, alignment, size);
}

static const char text[] =
    "anfora-ir 1\n"
    "graph @main(%image : f32[1,4,6,6], %filters : f32[4,4,3,3], %c : bool[] = true) {\n"
    "  %conv = Conv(%image, %filters)\n"
    "  %gram = MatMul(%conv, %conv)\n"
    "  %soft = Softmax(%gram)\n"
    "  %chosen = If(%c, @bend, @bend, %soft)\n"
    "  %loop = Foreach(@step, %chosen, %filters) {states: 1, sequences: 1}\n"
    "  %last = TupleGetItem(%loop) {index: 0}\n"
    "  %negated = Neg(%image)\n"
    "  %r = Return(%last, %negated, %image)\n"
    "}\n"
    "graph @bend(%v) { %s = Sin(%v) %t = Add(%s, %v) %bend.r = Return(%t) }\n"
    "graph @step(%state, %row) { %next = Tanh(%state) %step.r = Return(%next, %row) }\n";

static GPtrArray *
copy_tensors (GPtrArray *tensors)
{
  GPtrArray *copies = anf_tensor_array_new ();

  for (guint i = 0; i < tensors->len; i++)
    g_ptr_array_add (copies, anf_tensor_copy (tensors->pdata[i], NULL));
  return copies;
}

static void
test_a_run_allocates_and_writes_only_its_outputs (void)
{
  g_autoptr (AnfModule) module = test_parse (text);
  g_autoptr (GPtrArray) inputs = test_inputs (module);
  g_autoptr (GPtrArray) other_inputs = test_inputs (module);
  g_autoptr (GPtrArray) inputs_before = copy_tensors (inputs);
  g_autoptr (AnfProgram) program = anf_program_new (module, NULL, NULL);
  g_autoptr (GPtrArray) first =
      anf_program_run (program, (AnfTensor **) inputs->pdata, inputs->len, NULL);
  g_autoptr (GPtrArray) first_before = copy_tensors (first);
  g_autoptr (GPtrArray) second = NULL;

  n_allocations = 0;
  second = anf_program_run (program, (AnfTensor **) other_inputs->pdata, inputs->len, NULL);
  g_assert_cmpint (n_allocations, ==, second->len);
  g_assert_false (test_outputs_agree (first, second, 0));
  g_assert_true (test_outputs_agree (first_before, first, 0));
  g_assert_true (test_outputs_agree (inputs_before, inputs, 0));
  g_assert_true (anf_tensor_get_data (first->pdata[2]) != anf_tensor_get_data (inputs->pdata[0]));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/executor/memory", test_a_run_allocates_and_writes_only_its_outputs);
  return g_test_run ();
}
