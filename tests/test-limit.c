/* Whatever the limit on rewrites is, the program verifies and gives the interpreter's answer. */
#include "ir/build.h"
#include "passes/pass.h"
#include "runtime/executor.h"
#include "tests/random-graphs.h"
#include "tests/rounds.h"
#include "tests/support.h"

#define TOLERANCE 1e-4

static gboolean
is_cleanup (const AnfEvent *event)
{
  return g_str_equal (event->rule, "unused-graph");
}

/* Returns how many rewrites were applied. */
static guint64
check_limit (const AnfModule *original, GPtrArray *inputs, GPtrArray *expected, guint64 most)
{
  g_autoptr (AnfModule) module = anf_module_copy (original);
  AnfRewriteLimit limit = { most };
  AnfCompilation compilation = { module, &anf_cpu_backend, .inputs = (AnfTensor **) inputs->pdata,
                                 .keeps_lineage = TRUE, .limit = &limit };
  g_autoptr (AnfExecutor) executor = NULL;
  g_autoptr (GPtrArray) outputs = NULL;
  g_autoptr (GError) error = NULL;

  for (const AnfPass *pass = anf_passes; pass->name != NULL; pass++)
    {
      guint64 n_before = limit.n_applied;

      anf_module_clear_lineage (module);
      anf_pass_run (pass, &compilation, &error);
      g_assert_no_error (error);
      /* No optional pass changes anything without counting it. */
      for (guint i = 0; !(pass->flags & ANF_PASS_REQUIRED) && i < module->events->len; i++)
        g_assert_true (limit.n_applied > n_before || is_cleanup (module->events->pdata[i]));
    }
  executor = anf_executor_new (module, ANF_CPU, NULL, NULL);
  g_assert_true (anf_executor_poison (executor, 0xff, NULL));
  outputs = anf_executor_run (executor, (AnfTensor **) inputs->pdata, &error);
  g_assert_no_error (error);
  if (!test_outputs_agree (expected, outputs, TOLERANCE))
    g_error ("with a limit of %" G_GUINT64_FORMAT ", this is wrong:\n%s", most,
             test_print (module));
  return limit.n_applied;
}

static void
sweep (const AnfModule *module)
{
  g_autoptr (GPtrArray) inputs = test_inputs (module);
  g_autoptr (GPtrArray) expected = test_interpret (module, inputs);
  guint64 n_rewrites = check_limit (module, inputs, expected, ANF_NO_REWRITE_LIMIT);

  for (guint64 most = 0; most < n_rewrites; most++)
    g_assert_cmpuint (check_limit (module, inputs, expected, most), ==, most);
}

/* Between them, these files make every rule fire. */
static void
test_cases_of_the_passes (void)
{
  g_autofree char *folder = g_test_build_filename (G_TEST_DIST, "passes", NULL);
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);

  g_assert_nonnull (listing);
  for (const char *name; (name = g_dir_read_name (listing)) != NULL;)
    {
      g_autofree char *path = g_build_filename (folder, name, NULL);
      g_autofree char *text = test_read (path);
      g_autoptr (AnfModule) module = test_parse (text);

      g_test_message ("%s", name);
      sweep (module);
    }
}

static void
test_random_graphs (void)
{
  for (guint i = 0; i < (g_test_slow () ? 10000 : TEST_ROUNDS (150)); i++)
    {
      g_autoptr (AnfModule) module = test_random_module (i % 5 == 0);

      if (i % 5 == 0)
        test_differentiate (module);
      sweep (module);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/limit/cases-of-the-passes", test_cases_of_the_passes);
  g_test_add_func ("/limit/random-graphs", test_random_graphs);
  return g_test_run ();
}
