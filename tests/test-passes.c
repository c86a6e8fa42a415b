/* Runs each file in passes/. Its comments say what to do:
 *
 *   # passes: a,b    what to run, after parse and infer
 *   # expect: TEXT   the result has this, further down than the last expectation
 *   # absent: TEXT   the graphs don't have this
 *   # unchanged      the passes leave no event
 *
 * Every case must also give the same results before and after, and through the whole pipeline. */
#include "ir/build.h"
#include "passes/pass.h"
#include "tests/support.h"

#define TOLERANCE 1e-5

static const char *
directive (const char *line, const char *prefix)
{
  return g_str_has_prefix (line, prefix) ? line + strlen (prefix) : NULL;
}

static void
run_passes (AnfModule *module, char **lines, GPtrArray *inputs)
{
  AnfCompilation compilation = { module, &anf_cpu_backend, .inputs = (AnfTensor **) inputs->pdata };
  g_autoptr (GError) error = NULL;
  g_auto (GStrv) names = NULL;

  for (; *lines != NULL && names == NULL; lines++)
    if (directive (*lines, "# passes: ") != NULL)
      names = g_strsplit (directive (*lines, "# passes: "), ",", -1);
  g_assert_nonnull (names);
  anf_passes_run_named ((const char *[]){ NULL }, &compilation, &error);
  compilation.keeps_lineage = TRUE;
  for (char **name = names; *name != NULL && error == NULL; name++)
    anf_pass_run (anf_pass_find (*name, NULL), &compilation, &error);
  g_assert_no_error (error);
}

static void
check_expectations (const AnfModule *module, char **lines)
{
  g_autofree char *text = test_print (module);
  g_autofree char *graphs = g_strndup (text, g_strrstr (text, "\n}\n") - text);
  const char *rest = text;
  guint n_checks = 0;

  for (; *lines != NULL; lines++)
    {
      const char *expected = directive (*lines, "# expect: "),
                 *absent = directive (*lines, "# absent: ");
      gboolean is_unchanged = g_str_equal (*lines, "# unchanged");

      if (expected != NULL)
        rest = strstr (rest, expected);
      if (rest == NULL || (absent != NULL && strstr (graphs, absent) != NULL)
          || (is_unchanged && module->events->len > 0))
        g_error ("'%s' does not hold of:\n%s", *lines, text);
      rest += expected != NULL ? strlen (expected) : 0;
      n_checks += expected != NULL || absent != NULL || is_unchanged;
    }
  g_assert_cmpuint (n_checks, >, 0);
}

static void
test_file (gconstpointer path)
{
  g_autofree char *text = test_read (path);
  g_autoptr (AnfModule) module = test_parse (text);
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  g_autoptr (GPtrArray) inputs = test_inputs (module);
  g_autoptr (GPtrArray) before = test_interpret (module, inputs);
  g_autoptr (AnfModule) original = anf_module_copy (module);
  g_autoptr (GPtrArray) compiled = NULL;
  g_autoptr (GPtrArray) after = NULL;

  run_passes (module, lines, inputs);
  check_expectations (module, lines);
  after = test_interpret (module, inputs);
  compiled = test_compile_and_run (original, NULL, inputs);
  g_assert_true (test_outputs_agree (before, after, TOLERANCE));
  g_assert_true (test_outputs_agree (before, compiled, TOLERANCE));
}

static gint
by_name (gconstpointer a, gconstpointer b)
{
  return strcmp (*(char *const *) a, *(char *const *) b);
}

int
main (int argc, char **argv)
{
  g_autoptr (GPtrArray) files = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GDir) folder = NULL;
  g_autofree char *path = NULL;

  g_test_init (&argc, &argv, NULL);
  path = g_test_build_filename (G_TEST_DIST, "passes", NULL);
  folder = g_dir_open (path, 0, NULL);
  g_assert_nonnull (folder);
  for (const char *file; (file = g_dir_read_name (folder)) != NULL;)
    g_ptr_array_add (files, g_strdup (file));
  g_ptr_array_sort (files, by_name);
  for (guint i = 0; i < files->len; i++)
    {
      g_autofree char *name = g_strconcat ("/passes/", files->pdata[i], NULL);

      g_test_add_data_func_full (
          name, g_test_build_filename (G_TEST_DIST, "passes", files->pdata[i], NULL), test_file,
          g_free);
    }
  return g_test_run ();
}
