/* What a planned run may and may not do with memory. */
#include "ir/build.h"
#include "ir/op.h"
#include "passes/pass.h"
#include "program/program.h"
#include "runtime/executor.h"
#include "tests/support.h"

#include <errno.h>
#include <stdlib.h>

/* Of the whole process, GLib's and the C library's included. */
static gint n_allocations, n_large_allocations;

#define LARGE_BYTES (1 << 20)

static void
count (size_t size)
{
  g_atomic_int_inc (&n_allocations);
  g_atomic_int_add (&n_large_allocations, size >= LARGE_BYTES);
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
int __sanitizer_install_malloc_and_free_hooks (void (*) (const volatile void *, size_t),
                                               void (*) (const volatile void *));

static void
count_allocation (const volatile void *memory, size_t size)
{
  count (size);
}

static void
ignore_release (const volatile void *memory)
{
}

__attribute__ ((constructor)) static void
start_counting (void)
{
  __sanitizer_install_malloc_and_free_hooks (count_allocation, ignore_release);
}
#else
/* These stand in for glibc's, in every library. */
#define COUNTED(name, parameters, arguments)                                                       \
  void *__libc_##name parameters; /* NOLINT */                                                     \
  __attribute__ ((visibility ("default"))) void *name parameters                                   \
  {                                                                                                \
    count (size);                                                                                  \
    return __libc_##name arguments;                                                                \
  }

void *memalign (size_t alignment, size_t size);

COUNTED (malloc, (size_t size), (size))
COUNTED (calloc, (size_t nmemb, size_t size), (nmemb, size))
COUNTED (realloc, (void *ptr, size_t size), (ptr, size))
COUNTED (memalign, (size_t alignment, size_t size), (alignment, size))

__attribute__ ((visibility ("default"))) int
posix_memalign (void **memptr, size_t alignment, size_t size)
{
  *memptr = memalign (alignment, size);
  return *memptr != NULL ? 0 : ENOMEM;
}
#endif

static const char text[] =
    "anfora-ir 1\n"
    "graph @main(%image : f32[N,4,6,6], %filters : f32[4,4,3,3], %c : bool[] = true) {\n"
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

/* Checks that no more was allocated since the count was reset than it takes to copy @outputs. */
static void
assert_allocated_only (GPtrArray *outputs)
{
  gint by_run = g_atomic_int_exchange (&n_allocations, 0);

  g_ptr_array_unref (copy_tensors (outputs));
  g_assert_cmpint (by_run, >, outputs->len);
  g_assert_cmpint (by_run, <=, n_allocations);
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
  assert_allocated_only (second);
  g_assert_false (test_outputs_agree (first, second, 0));
  g_assert_true (test_outputs_agree (first_before, first, 0));
  g_assert_true (test_outputs_agree (inputs_before, inputs, 0));
  g_assert_true (anf_tensor_get_data (first->pdata[2]) != anf_tensor_get_data (inputs->pdata[0]));
}

static const char shared_floats[] = "anfora-ir 1\n"
                                    "graph @main(%x : f32[N,512]) {\n"
                                    "  const %w : f32[512,512] = file \"seeded\"\n"
                                    "  %a = MatMul(%x, %w)\n"
                                    "  %b = Sin(%a)\n"
                                    "  %c = MatMul(%b, %w)\n"
                                    "  %r = Return(%c)\n"
                                    "}\n";

static const char shared_bytes[] = "anfora-ir 1\n"
                                   "graph @main(%x : f32[N,512]) {\n"
                                   "  const %bytes : i8[2048,512] = file \"seeded\"\n"
                                   "  const %step : f32[] = 0.125\n"
                                   "  %q = QuantizeLinear(%x, %step)\n"
                                   "  %a = DequantizeLinear(%q, %step)\n"
                                   "  %w = DequantizeLinear(%bytes, %step)\n"
                                   "  %b = Transpose(%w)\n"
                                   "  %c = MatMul(%a, %b)\n"
                                   "  %r = Return(%c)\n"
                                   "}\n";

static void
test_plans_share_packed_weights (gconstpointer source)
{
  g_autoptr (AnfModule) module = test_parse (source);
  g_autoptr (AnfModule) original = anf_module_copy (module);
  g_autoptr (AnfProgram) program = anf_program_new (module, NULL, NULL);
  gint n_packings = 0;

  /* A few rows need no packing, and there are more shapes than plans are kept. */
  for (gint64 rows = 1; rows < 45; rows++)
    {
      g_autoptr (GPtrArray) inputs = anf_tensor_array_new (), outputs = NULL, expected = NULL;

      g_ptr_array_add (inputs,
                       test_random_tensor (ANF_DTYPE_FLOAT32, 2, (gint64[]){ rows, 512 }, -1, 1));
      n_large_allocations = 0;
      outputs = anf_program_run (program, (AnfTensor **) inputs->pdata, 1, NULL);
      n_packings += n_large_allocations;
      expected = test_interpret (original, inputs);
      g_assert_true (test_outputs_agree (expected, outputs, 1e-4));
    }
  g_assert_cmpint (n_packings, ==, 1);
}

/* T stands for a float dtype: f32 has tuned kernels, and f64 only the reference's. */
static const char frame[] =
    "anfora-ir 1\n"
    "graph @main(%%m : T[3,3], %%v : T[3], %%long : T[2,400], %%image : T[2,3,9,9], %%w : "
    "T[3,3,2,2],\n"
    "            %%line : T[2,3,40], %%taps : T[3,3,2], %%pixels : f32[1,2,3,3],\n"
    "            %%n : i32[3] = [1, 2, 3], %%p : bool[3], %%yes : bool[] = true,\n"
    "            %%bytes : u8[2,2,3,3],\n"
    "            %%at : i64[3,3] = 1, %%row : i64[3,1] = 2, %%axis : i64[] = 0) {\n"
    "  const %%fixed : T[3,3] = file \"seeded\"\n"
    "  const %%step : f32[] = 0.25\n"
    "  const %%half : T[] = 0.5\n"
    "  const %%zero : i64[1] = 0\n"
    "  const %%two : i64[1] = 2\n"
    "  const %%many : i64[1] = 300\n"
    "  const %%nine : i64[1] = 9\n"
    "  const %%sizes : i64[4] = [2, 3, 5, 12]\n"
    "  %s\n"
    "  %%r = Return(%%y)\n"
    "}\n"
    "graph @sum(%%a, %%b) { %%c = Add(%%a, %%b) %%d = Abs(%%c) %%sum.r = Return(%%d) }\n"
    "graph @both(%%e, %%f) { %%g = MatMul(%%e, %%f) %%both.r = Return(%%f, %%g) }\n"
    "graph @each(%%h) { %%i = Sin(%%h) %%each.r = Return(%%i) }\n"
    "graph @small(%%j, %%k) {\n"
    "  const %%limit : T[] = 50\n"
    "  %%l = ReduceMax(%%j) %%o = Less(%%l, %%limit) %%small.r = Return(%%o)\n"
    "}\n";

/* What computes %y. Most elementwise ops get theirs from make_plain_sample(). */
static const char *const samples[] = {
  "%y = Cast(%m) {to: \"i8\"}",
  "%y = Where(%p, %m, %v)",
  "%y = Gemm(%m, %fixed, %v)",
  "%y = Gemm(%long, %long, %half) {alpha: 2, transB: 1}",
  "%y = FusedGemm(%m, %m, %v, %m) {activation: \"Gelu\", activation_approximate: \"tanh\"}",
  "%y = MatMul(%image, %image)",
  "%y = MatMul(%m, %v)",
  "%y = MatMul(%at, %at)",
  "%y = SoftmaxAttention(%image, %image, %image) {scale: 0.5}",
  "%y = SoftmaxAttention(%m, %m, %line, %v) {zero_nan: 1}",
  "%y = SoftmaxAttention(%m, %m, %line, none, %p) {fill: -9}",
  "%y = Conv(%line, %taps, %v)",
  "%x = Conv(%image, %w) %y = MaxPool(%x) {kernel_shape: [2, 2]}",
  "%y = FusedConv(%image, %w, %v) {activation: \"LeakyRelu\", activation_alpha: 0.3}",
  "%y = ConvTranspose(%image, %w) {strides: [2, 2]}",
  "%y = FusedConvTranspose(%line, %taps, none, none, %half, %half) {activation: \"Clip\"}",
  "%y = AveragePool(%image) {kernel_shape: [2, 2]}",
  "%y = ArgMaxPool(%image) {kernel_shape: [2, 2]}",
  "%y = GlobalAveragePool(%image)",
  "%y = Resize(%image, none, none, %sizes)",
  "%y = Resize(%image, none, none, %sizes) {mode: \"cubic\"}",
  "%y = BatchNormalization(%image, %v, %v, %v, %v)",
  "%y = InstanceNormalization(%image, %v, %v)",
  "%y = LayerNormalization(%m, %v, %v)",
  "%x = Softmax(%m) %y = LogSoftmax(%x)",
  "%x = ArgMax(%m) %y = ArgMin(%x)",
  "%y = ArgTopK(%long, %many)",
  "%y = CumSum(%m, %axis)",
  "%x = ReduceMean(%image, %two) %z = ReduceProd(%x, %zero) %y = ReduceMin(%z)",
  "%y = ReduceSum(%at)",
  "%x = Concat(%m, %m) {axis: 0} %z = Transpose(%x) %y = Flatten(%z) {axis: 0}",
  "%x = Reshape(%at, %nine) %z = Unsqueeze(%x, %zero) %y = Squeeze(%z)",
  "%y = Identity(%m)",
  "%x = ToLayout(%pixels) {layout: \"nhwc\"} %y = ToLayout(%x) {layout: \"plain\"}",
  "%x = Pad(%m, %sizes) {mode: \"wrap\"} %y = Slice(%x, %zero, %two)",
  "const %large : i64[1] = 50000 %y = ConstantOfShape(%large, %half)",
  "const %large : i64[3] = [5000, 3, 3] %y = Expand(%v, %large)",
  "const %far : i64[] = 50000 %y = Range(%zero, %far, %two)",
  "%x = Slice(%row, %zero, %two) %key = Reshape(%x, %two) %y = Uniform(%key, %sizes)",
  "%y = Assert(%yes, %at) {format: \"{}\"}",
  "%y = Gather(%m, %at)",
  "%x = GatherElements(%m, %at) %y = ScatterElements(%m, %at, %x) {reduction: \"add\"}",
  "%x = GatherND(%m, %row) %y = ScatterND(%m, %row, %x)",
  "%x = QuantizeLinear(%m, %half) %y = DequantizeLinear(%x, %half)",
  "%y = IntegerConv(%bytes, %bytes, %step) {x_scale: 0.5}",
  "%y = IntegerConvTranspose(%bytes, %bytes, %step) {x_scale: 0.5}",
  "%y = IntegerGemm(%bytes, %bytes, %step) {x_scale: 0.5}",
  "%y = IntegerAdd(%bytes, %bytes) {x_scale: 1, other_scale: 2, to: \"i8\", y_scale: 4}",
  "%y = IntegerMul(%bytes, %bytes) {x_scale: 1, other_scale: 2, to: \"u8\", y_scale: 4}",
  "%y = IntegerAveragePool(%bytes) {kernel_shape: [2, 2], x_scale: 1, to: \"u8\", y_scale: 1}",
  "const %table : i8[256] = file \"seeded\" %y = Lookup(%bytes, %table)",
  "%y = Copy(%image) {to: \"cuda\"}",
  "%x = StopGradient(%image) %y = SumToShape(%x, %nine)",
  "%x = MaxPool(%line) {kernel_shape: [2]} %y = MaxPoolGradient(%line, %x) {kernel_shape: [2]}",
  "%y = AveragePoolGradient(%line, %line) {kernel_shape: [3], pads: [1, 1]}",
  "%x = Resize(%image, none, none, %sizes) %y = ResizeGradient(%image, %x, none, none, %sizes)",
  "%x = Grad(@sum, %m, %v) {wrt: [1]} %y = TupleGetItem(%x) {index: 1}",
  "%y = @sum(%m, %v)",
  "%y = Elementwise(@sum, %m, %v)",
  "%y = If(%yes, @sum, @sum, %m, %v)",
  "%y = While(@small, @sum, %m, %half) {states: 1}",
  "%y = Foreach(@each, %image) {states: 0, sequences: 1}",
  "%x = Foreach(@both, %v, %m) {states: 1, sequences: 1} %y = TupleGetItem(%x) {index: 1}",
};

/* NonZero's size depends on data, Shape and SumToShape go wherever sizes are known, Fail gives
 * nothing, Print makes a text, and Grad is expanded. */
static const AnfOp *const exempt[] = { &anf_op_non_zero, &anf_op_shape, &anf_op_fail,
                                       &anf_op_print,    &anf_op_grad,  &anf_op_sum_to_shape };

/* Adds the ops that ran to @covered. */
static void
check_sample (const char *sample, const char *dtype, gboolean optimises, GHashTable *covered)
{
  g_autoptr (GString) source = g_string_new (NULL);
  g_autofree char *typed = g_strconcat (" ", dtype, "[", NULL);
  g_autoptr (AnfModule) module = NULL;
  g_autoptr (AnfExecutor) executor = NULL;
  g_autoptr (GPtrArray) inputs = NULL;
  g_autoptr (GPtrArray) expected = NULL;
  g_autoptr (GPtrArray) outputs = NULL;
  g_autoptr (GPtrArray) nodes = NULL;
  g_autoptr (GError) error = NULL;

  g_test_message ("%s, in %s", sample, dtype);
  g_string_printf (source, frame, sample);
  g_string_replace (source, " T[", typed, 0);
  module = test_parse (source->str);
  inputs = test_inputs (module);
  expected = test_interpret (module, inputs);
  for (const AnfPass *pass = anf_passes; pass->name != NULL && error == NULL; pass++)
    if (optimises || pass->flags & ANF_PASS_REQUIRED)
      anf_pass_run (pass, &(AnfCompilation){ module, &anf_cpu_backend }, &error);
  g_assert_no_error (error);
  executor = anf_executor_new (module, ANF_CPU, NULL, NULL);

  /* The first run makes the arena, and may start threads. */
  g_ptr_array_unref (anf_executor_run (executor, (AnfTensor **) inputs->pdata, NULL));
  g_assert_true (anf_executor_poison (executor, 0xff, NULL));
  n_allocations = 0;
  outputs = anf_executor_run (executor, (AnfTensor **) inputs->pdata, NULL);
  assert_allocated_only (outputs);
  g_assert_true (test_outputs_agree (expected, outputs, 1e-5));

  nodes = anf_module_list_nodes (module);
  for (guint i = 0; i < nodes->len; i++)
    g_hash_table_add (covered, (gpointer) anf_node_op (nodes->pdata[i]));
}

static void
check_in_each_way (const char *sample, GHashTable *covered)
{
  check_sample (sample, "f32", TRUE, covered);
  check_sample (sample, "f32", FALSE, covered);
  check_sample (sample, "f64", FALSE, covered);
}

/* For an elementwise op that takes one input of the frame as all of its arguments. Else NULL. */
static char *
make_plain_sample (const AnfOp *op)
{
  static const struct
  {
    AnfDType dtype;
    const char *input;
  } choices[] = { { ANF_DTYPE_FLOAT32, "%v" },
                  { ANF_DTYPE_INT32, "%n" },
                  { ANF_DTYPE_BOOL, "%p" } };

  for (guint i = 0; op->flags & ANF_OP_ELEMENTWISE && i < G_N_ELEMENTS (choices); i++)
    {
      AnfOperand arg = { { choices[i].dtype } };
      GString *sample;

      if (!anf_call_infer (&(AnfCall){ op, NULL, op->min_args, (AnfOperand[]){ arg, arg, arg } },
                           &(AnfTensorType){ 0 }, NULL))
        continue;
      sample = g_string_new (NULL);
      g_string_printf (sample, "%%y = %s(%s", op->name, choices[i].input);
      for (guint k = 1; k < op->min_args; k++)
        g_string_append_printf (sample, ", %s", choices[i].input);
      return g_string_free (g_string_append_c (sample, ')'), FALSE);
    }
  return NULL;
}

static void
test_no_op_allocates (void)
{
  g_autoptr (GHashTable) covered = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < G_N_ELEMENTS (samples); i++)
    check_in_each_way (samples[i], covered);
  for (guint i = 0; i < G_N_ELEMENTS (exempt); i++)
    g_hash_table_add (covered, (gpointer) exempt[i]);
  for (const AnfOp *const *op = anf_ops; *op != NULL; op++)
    {
      g_autofree char *sample = make_plain_sample (*op);

      if (sample != NULL)
        check_in_each_way (sample, covered);
      if (!g_hash_table_contains (covered, *op))
        g_test_fail_printf ("no sample runs %s", (*op)->name);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/executor/memory", test_a_run_allocates_and_writes_only_its_outputs);
  g_test_add_data_func ("/executor/shared-weights", shared_floats, test_plans_share_packed_weights);
  g_test_add_data_func ("/executor/shared-bytes", shared_bytes, test_plans_share_packed_weights);
  g_test_add_func ("/executor/every-op", test_no_op_allocates);
  return g_test_run ();
}
