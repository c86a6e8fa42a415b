/* Users' rules and kernels through anfora.h, right and wrong. */
#include "program/program.h"
#include "tests/support.h"

#include <math.h>

static const char model[] = "anfora-ir 1\n"
                            "entry @f\n"
                            "graph @f(\n"
                            "  %x : f32[2,3]\n"
                            ") {\n"
                            "  %a = Neg(%x)\n"
                            "  %b = Softmax(%a) {axis: 0}\n"
                            "  %r = Return(%b)\n"
                            "}\n";

static AnfProgram *
new_program (void)
{
  g_autoptr (AnfModule) module = test_parse (model);

  return anf_program_new (module, &(AnfProgramOptions){ .follows_pipeline = TRUE }, NULL);
}

/* The first element of the output for an input of ones, or NaN. */
static double
run (AnfProgram *program, GError **error)
{
  g_autoptr (AnfTensor) x = test_random_tensor (ANF_DTYPE_FLOAT32, 2, (gint64[]){ 2, 3 }, 1, 1);
  g_autoptr (GPtrArray) outputs = anf_program_run (program, &x, 1, error);

  return outputs != NULL ? anf_tensor_get_real (outputs->pdata[0], 0) : NAN;
}

static AnfValue *
log_softmax (AnfRewrite *rewrite, gpointer data, GError **error)
{
  AnfValue *root = anf_rewrite_get_root (rewrite), *x = anf_rewrite_get (rewrite, "x");

  g_assert_cmpstr (anf_value_get_op (root), ==, "Softmax");
  g_assert_cmpstr (anf_value_get_attrs (x), ==, "{}");
  g_assert_cmpint (anf_value_get_dims (x)[1], ==, 3);
  g_assert_null (anf_value_get_constant (x));
  return anf_rewrite_add_op (rewrite, "LogSoftmax", anf_value_get_attrs (root), &x, 1);
}

static void
count_call (gpointer count)
{
  ++*(guint *) count;
}

static void
test_programs_follow_the_pipeline (void)
{
  g_autoptr (AnfProgram) program = new_program ();
  guint n_destroyed = 0;

  g_assert_cmpfloat (run (program, NULL), ==, 0.5);
  g_assert_true (anf_pass_add ("mine", ANF_PASS_BEFORE, "memory_alloc", NULL));
  g_assert_false (
      anf_pass_add_rule ("mine", "log", "Softmax(", log_softmax, &n_destroyed, count_call, NULL));
  g_assert_false (
      anf_pass_add_rule ("cse", "log", "Softmax", log_softmax, &n_destroyed, count_call, NULL));
  g_assert_true (anf_pass_add_rule ("mine", "log", "Softmax(Neg!(?x))", log_softmax, &n_destroyed,
                                    count_call, NULL));
  g_assert_cmpfloat_with_epsilon (run (program, NULL), -G_LN2, 1e-6);
  g_assert_true (anf_pass_remove ("mine", NULL));
  g_assert_cmpuint (n_destroyed, ==, 2);
  g_assert_cmpfloat (run (program, NULL), ==, 0.5);
  g_assert_cmpuint (n_destroyed, ==, 3);
}

typedef struct
{
  const char *variable, *op, *attrs;
  guint n_args;
  const char *message;
} Mistake;

static AnfValue *
make_mistake (AnfRewrite *rewrite, gpointer data, GError **error)
{
  const Mistake *mistake = data;
  AnfValue *args[] = { anf_rewrite_get (rewrite, mistake->variable), NULL };
  AnfValue *value =
      anf_rewrite_add_op (rewrite, mistake->op, mistake->attrs, args, mistake->n_args);

  args[0] = value;
  args[1] = anf_rewrite_add_scalar (rewrite, anf_value_get_dtype (value), 1);
  return anf_rewrite_add_op (rewrite, "Add", NULL, args, 2);
}

static void
test_mistakes (void)
{
  static const Mistake mistakes[] = {
    { "y", "Abs", NULL, 1, "the rule wrong of mine: its pattern has no variable ?y" },
    { "x", "Abss", NULL, 1, "did you mean Abs?" },
    { "x", NULL, NULL, 1, "the name of the op is NULL" },
    { "x", "Abs", "{axis", 1, "attrs:" },
    { "x", "Abs", "{axis: 1}", 1, "its Abs: " },
    { "x", "Mul", NULL, 1, "its Mul: " },
    { "x", "Mul", NULL, 2, "its Mul: " },
    { "x", "Concat", "{axis: 0}", 2, "its Concat: " },
    { "x", "If", NULL, 1, "can't hold If" },
    { "x", "Assert", NULL, 1, "can't hold Assert" },
    { "x", "Transpose", NULL, 1, "its replacement is f32[3,2], but must be f32[2,3]" },
    { "x", "Cast", "{to: \"f64\"}", 1, "its replacement is f64[2,3]" },
    { "x", "Softmax", NULL, 1, "never settle" },
  };
  g_autoptr (AnfProgram) program = new_program ();

  for (guint i = 0; i < G_N_ELEMENTS (mistakes); i++)
    {
      g_autoptr (GError) error = NULL;

      anf_pass_add ("mine", ANF_PASS_AFTER, "cse", NULL);
      anf_pass_add_rule ("mine", "wrong", "Softmax(?x)", make_mistake, (gpointer) &mistakes[i],
                         NULL, NULL);
      run (program, &error);
      if (error == NULL || strstr (error->message, mistakes[i].message) == NULL)
        g_test_fail_printf ("mistake %u gives: %s", i, error != NULL ? error->message : "no error");
      anf_pass_remove ("mine", NULL);
    }
}

static void
test_reading_attrs (void)
{
  const char *attrs = "{alpha: 0.5, mode: \"edge\", pads: [1, 2, 3]}";
  double numbers[] = { 7, 7, 7 };

  g_assert_cmpuint (anf_attrs_read (attrs, "mode", numbers, 3), ==, 0);
  g_assert_cmpuint (anf_attrs_read (attrs, "beta", numbers, 3), ==, 0);
  g_assert_cmpuint (anf_attrs_read ("{alpha", "alpha", numbers, 3), ==, 0);
  g_assert_cmpuint (anf_attrs_read (attrs, "pads", numbers, 2), ==, 3);
  g_assert_cmpuint (anf_attrs_read (attrs, "alpha", numbers, 3), ==, 1);
  g_assert_true (numbers[0] == 0.5 && numbers[1] == 2 && numbers[2] == 7);
}

/* Computes the op that @data points at instead. */
static gboolean
delegate (AnfTensor *const *args, guint n_args, const char *attrs, AnfTensor *result, gpointer data,
          GError **error)
{
  g_autoptr (AnfTensor) same = anf_compute ("Identity", NULL, args, 1, NULL, NULL);
  g_autoptr (AnfTensor) value = anf_compute (*(const char **) data, attrs, &same, 1, NULL, error);

  return value != NULL && anf_tensor_copy_to (value, result, NULL, error);
}

/* It comes last, since a kernel stays. */
static void
test_kernel (void)
{
  static const char *op = "LogSoftmax";
  g_autoptr (AnfProgram) program = new_program ();
  g_autoptr (AnfModule) module = test_parse (model);
  g_autoptr (GPtrArray) inputs = test_inputs (module);
  g_autoptr (GPtrArray) before = test_interpret (module, inputs);
  g_autoptr (GPtrArray) after = NULL;
  g_autoptr (GError) error = NULL;

  g_assert_false (anf_kernel_add ("a b", "Softmax", ANF_DTYPE_FLOAT32, delegate, &op, NULL));
  g_assert_false (anf_kernel_add ("k", "Reshape", ANF_DTYPE_FLOAT32, delegate, &op, NULL));
  g_assert_false (anf_kernel_add ("k", "While", ANF_DTYPE_FLOAT32, delegate, &op, NULL));
  g_assert_true (anf_kernel_add ("k", "Softmax", ANF_DTYPE_FLOAT64, delegate, &op, NULL));
  g_assert_cmpfloat (run (program, NULL), ==, 0.5);
  g_assert_true (anf_kernel_add ("k", "Softmax", ANF_DTYPE_FLOAT32, delegate, &op, NULL));
  g_assert_false (anf_kernel_add ("rival", "Softmax", ANF_DTYPE_FLOAT32, delegate, &op, NULL));
  g_assert_cmpfloat_with_epsilon (run (program, NULL), -G_LN2, 1e-6);
  after = test_interpret (module, inputs);
  g_assert_true (test_outputs_agree (before, after, 0));

  op = "Nothing";
  run (program, &error);
  g_assert_nonnull (strstr (error->message, "the kernel custom-k: there is no op"));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/custom/programs-follow-the-pipeline", test_programs_follow_the_pipeline);
  g_test_add_func ("/custom/mistakes", test_mistakes);
  g_test_add_func ("/custom/reading-attrs", test_reading_attrs);
  g_test_add_func ("/custom/kernel", test_kernel);
  return g_test_run ();
}
