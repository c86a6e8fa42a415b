/* Random graphs must give the interpreter's answer at every stage, and when compiled. In GLib's
 * slow mode, -m slow, there are many more of them. */
#include "debug/diff.h"
#include "ir/build.h"
#include "passes/pass.h"
#include "runtime/executor.h"
#include "tests/random-graphs.h"
#include "tests/rounds.h"
#include "tests/support.h"

#include <math.h>

#define TOLERANCE 1e-4

static gboolean
mentions (const AnfModule *module, const AnfNode *node, gboolean as_new)
{
  for (guint i = 0; i < module->events->len; i++)
    {
      const AnfEvent *event = module->events->pdata[i];

      for (guint j = 0; j < (as_new ? event->n_new : event->n_old); j++)
        if (g_str_equal ((as_new ? event->new_ids : event->old_ids)[j], node->id))
          return TRUE;
    }
  return FALSE;
}

static void
check_lineage_is_complete (AnfModule *before, AnfModule *after)
{
  g_autoptr (AnfDiff) diff = anf_diff_new (before, after, NULL);

  for (guint i = 0; i < diff->removed->len; i++)
    g_assert_true (mentions (after, diff->removed->pdata[i], FALSE));
  for (guint i = 0; i < diff->added->len; i++)
    g_assert_true (mentions (after, diff->added->pdata[i], TRUE));
  for (guint i = 0; i < diff->changed->len; i++)
    g_assert_true (mentions (after, diff->changed->pdata[i], TRUE));
}

/* Takes @outputs. */
static void
check_outputs (GPtrArray *expected, GPtrArray *outputs, const AnfModule *module)
{
  if (!test_outputs_agree (expected, outputs, TOLERANCE))
    g_error ("wrong result from:\n%s", test_print (module));
  g_ptr_array_unref (outputs);
}

/* A float with all bits set is a NaN. */
static GPtrArray *
run_in_poisoned_arena (AnfModule *module, GPtrArray *inputs)
{
  g_autoptr (AnfExecutor) executor = anf_executor_new (module, ANF_CPU, NULL, NULL);

  g_assert_true (anf_executor_poison (executor, 0xff, NULL));
  return anf_executor_run (executor, (AnfTensor **) inputs->pdata, NULL);
}

/* Returns the passes that such an input rules out. */
static const char *const *
plant_special_float (AnfTensor *x)
{
  static const char *const reassociating[] = { "fold_batchnorm", "merge_linear", "fuse_patterns",
                                               NULL };
  static const double specials[] = { -0.0, 1e-40, NAN, INFINITY, -INFINITY };
  double special = specials[pick (0, G_N_ELEMENTS (specials) - 1)];

  if (x->n_elements == 0 || pick (0, 2) > 0)
    return reassociating + G_N_ELEMENTS (reassociating) - 1;
  anf_tensor_set_real (x, pick (0, x->n_elements - 1), special);
  return reassociating + (isfinite (special) ? G_N_ELEMENTS (reassociating) - 1 : 0);
}

/* Compiles the module as it stands, with one more pass left out. */
static void
check_compiled_without (const AnfPass *pass, const char *const *ruled_out, const AnfModule *module,
                        GPtrArray *inputs, GPtrArray *expected)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  g_auto (GStrv) disabled = NULL;

  g_strv_builder_addv (builder, (const char **) ruled_out);
  if (!(pass->flags & ANF_PASS_REQUIRED))
    g_strv_builder_add (builder, pass->name);
  disabled = g_strv_builder_end (builder);
  check_outputs (expected, test_compile_and_run (module, (const char *const *) disabled, inputs),
                 module);
}

/* With a @last pass, it stops there and compiles nothing. */
static void
check_stages (AnfModule *module, GPtrArray *inputs, const char *const *ruled_out, const char *last)
{
  g_autoptr (GPtrArray) expected = test_interpret (module, inputs);
  AnfCompilation compilation = { module, &anf_cpu_backend, .inputs = (AnfTensor **) inputs->pdata,
                                 .keeps_lineage = TRUE };

  for (const AnfPass *pass = anf_passes; pass->name != NULL; pass++)
    {
      g_autoptr (AnfModule) before = NULL;
      g_autoptr (GError) error = NULL;

      if (g_strv_contains (ruled_out, pass->name))
        continue;
      if (last == NULL && pick (0, 7) == 0)
        check_compiled_without (pass, ruled_out, module, inputs, expected);
      anf_module_clear_lineage (module);
      before = anf_module_copy (module);
      anf_pass_run (pass, &compilation, &error);
      g_assert_no_error (error);
      before->compilation = module->compilation = "random";
      check_lineage_is_complete (before, module);
      if (module->events->len > 0)
        check_outputs (expected, test_interpret (module, inputs), module);
      if (g_strcmp0 (pass->name, last) == 0)
        return;
    }
  g_free (test_print (module));
  check_outputs (expected, run_in_poisoned_arena (module, inputs), module);
  check_outputs (expected, test_compile_and_run (module, ruled_out, inputs), module);
}

static void
test_random_graphs (void)
{
  for (guint i = 0; i < (g_test_slow () ? 100000 : TEST_ROUNDS (1000)); i++)
    {
      g_autoptr (AnfModule) module = test_random_module (FALSE);
      g_autoptr (GPtrArray) inputs = test_inputs (module);

      check_stages (module, inputs, plant_special_float (inputs->pdata[1]), NULL);
    }
}

static void
open_some_sizes (AnfNode *parameter)
{
  AnfTensorType type = *anf_node_tensor_type (parameter);

  for (guint axis = 0; axis < type.rank; axis++)
    if (pick (0, 1))
      type.dims[axis] = ANF_DIM_UNKNOWN;
  anf_node_take_type (parameter, anf_type_new (1, &type));
}

/* The pass against the interpreter's tape. Rounding can move a value across a kink, so graphs with
 * those go only through the passes that keep every bit. */
static void
test_random_gradients (void)
{
  for (guint i = 0; i < (g_test_slow () ? 20000 : TEST_ROUNDS (300)); i++)
    {
      gboolean is_smooth = pick (0, 2) > 0;
      g_autoptr (AnfModule) module = test_random_module (is_smooth);
      g_autoptr (GPtrArray) inputs = test_inputs (module);

      for (gint64 order = pick (0, 3) > 0 ? 1 : 2; order > 0; order--)
        test_differentiate (module);
      for (guint k = 1; i % 2 == 0 && k < 3; k++)
        open_some_sizes (anf_graph_parameter (module->entry, k));
      check_stages (module, inputs, (const char *[]){ NULL }, is_smooth ? NULL : "dce");
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/random/graphs", test_random_graphs);
  g_test_add_func ("/random/gradients", test_random_gradients);
  return g_test_run ();
}
