/* Runs the files that it is given, or else each in passes/. Their comments say what to do:
 *
 *   # passes: a,b          what to run, after parse and infer
 *   # expect: TEXT         the result has this, further down than the last expectation
 *   # absent: TEXT         the graphs don't have this
 *   # unchanged            the passes leave no event
 *   # same results         nothing more is expected, as in what irview reduce writes
 *   # spares: RULE %a %b   these nodes come close to the rule, but it must leave them
 *
 * Every case must also give the same results before and after, and through the whole pipeline. And
 * every rule must fire in some file, and spare a node in some file. */
#include "dump/data.h"
#include "ir/build.h"
#include "passes/pass.h"
#include "tests/support.h"

#define TOLERANCE 1e-5

static GPtrArray *paths;

/* The rows of all the passes' tables, as "RULE on OP". The build routes the tables through here. */
static GHashTable *rows;

__typeof__ (anf_rewriter_run_rules) __real_anf_rewriter_run_rules, __wrap_anf_rewriter_run_rules;

gboolean
__wrap_anf_rewriter_run_rules (AnfRewriter *rewriter, const AnfRule *rules, guint n_rules,
                               GError **error)
{
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);

  for (const AnfRule *rule = rules; rule < rules + n_rules; rule++)
    if (rule->root != NULL)
      {
        char *name = g_strdup_printf ("%s on %s", rule->name, rule->root->name);

        if (!g_hash_table_add (names, name))
          g_error ("two rows are both %s; give one another name", name);
        g_hash_table_add (rows, name);
      }
  return __real_anf_rewriter_run_rules (rewriter, rules, n_rules, error);
}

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
      n_checks += expected != NULL || absent != NULL || is_unchanged
                  || g_str_equal (*lines, "# same results");
    }
  g_assert_cmpuint (n_checks, >, 0);
}

/* The rule's name and then the ids, or NULL if @line is another one. */
static GStrv
read_spared (const char *line)
{
  return directive (line, "# spares: ") != NULL
             ? g_strsplit (directive (line, "# spares: "), " %", -1)
             : NULL;
}

static void
check_spared (const AnfModule *module, char **lines)
{
  for (; *lines != NULL; lines++)
    {
      g_auto (GStrv) words = read_spared (*lines);

      for (guint i = 0; words != NULL && i < module->events->len; i++)
        {
          const AnfEvent *event = module->events->pdata[i];

          for (guint k = 0; g_str_equal (event->rule, words[0]) && k < event->n_old; k++)
            if (g_strv_contains ((const char *const *) words + 1, event->old_ids[k]))
              g_error ("%s did not spare %%%s", event->rule, event->old_ids[k]);
        }
    }
}

/* With the values that lie in data/ beside it. */
static AnfModule *
parse_with_data (const char *text, const char *path)
{
  AnfModule *module = test_parse (text);
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  g_autoptr (GError) error = NULL;

  module->path = anf_module_intern (module, path);
  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];

      if (node->file != NULL && node->value == NULL)
        node->value = anf_data_read (node, &error);
      g_assert_no_error (error);
    }
  return module;
}

static void
test_file (gconstpointer path)
{
  g_autofree char *text = test_read (path);
  g_autoptr (AnfModule) module = parse_with_data (text, path);
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  g_autoptr (GPtrArray) inputs = test_inputs (module);
  g_autoptr (GPtrArray) before = test_interpret (module, inputs);
  g_autoptr (AnfModule) original = anf_module_copy (module);
  g_autoptr (GPtrArray) compiled = NULL;
  g_autoptr (GPtrArray) after = NULL;

  run_passes (module, lines, inputs);
  check_expectations (module, lines);
  check_spared (module, lines);
  after = test_interpret (module, inputs);
  compiled = test_compile_and_run (original, NULL, inputs);
  g_assert_true (test_outputs_agree (before, after, TOLERANCE));
  g_assert_true (test_outputs_agree (before, compiled, TOLERANCE));
}

/* The row that @rule has for the node @id, or else just @rule. Interned, or NULL if there is no
 * such node. */
static const char *
name_case (const AnfModule *module, const char *rule, const char *id)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  g_autofree char *name = NULL;

  for (guint i = 0; i < nodes->len; i++)
    if (g_str_equal (((AnfNode *) nodes->pdata[i])->id, id))
      {
        const AnfOp *op = anf_node_op (nodes->pdata[i]);

        name = g_strdup_printf ("%s on %s", rule, op != NULL ? op->name : "");
        return g_intern_string (g_hash_table_contains (rows, name) ? name : rule);
      }
  return NULL;
}

/* Both sets get the rules' names, and their rows if they have any. */
static void
collect_cases (const char *path, GHashTable *fired, GHashTable *spared)
{
  g_autofree char *text = test_read (path);
  g_autoptr (AnfModule) original = parse_with_data (text, path);
  g_autoptr (AnfModule) module = anf_module_copy (original);
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  g_autoptr (GPtrArray) inputs = test_inputs (module);

  run_passes (module, lines, inputs);
  for (guint i = 0; i < module->events->len; i++)
    {
      const AnfEvent *event = module->events->pdata[i];

      g_hash_table_add (fired, (gpointer) g_intern_string (event->rule));
      /* A replacement's event ends in the root. */
      if (event->kind != ANF_EVENT_CREATED && event->n_old > 0 && event->n_new == 1)
        g_hash_table_add (
            fired, (gpointer) name_case (original, event->rule, event->old_ids[event->n_old - 1]));
    }
  for (char **line = lines; *line != NULL; line++)
    {
      g_auto (GStrv) words = read_spared (*line);

      for (guint i = 1; words != NULL && words[i] != NULL; i++)
        {
          const char *name = name_case (original, words[0], words[i]);

          if (name == NULL)
            g_error ("%s has no %%%s", path, words[i]);
          g_hash_table_add (spared, (gpointer) g_intern_string (words[0]));
          g_hash_table_add (spared, (gpointer) name);
        }
    }
}

static void
list_missing (GHashTable *wanted, GHashTable *found, const char *complaint, GString *out)
{
  /* These have no conditions. */
  static const char *const always[] = { "identity",
                                        "identity on Identity",
                                        "bind-input",
                                        "infer-type",
                                        "place",
                                        "gradient",
                                        "needless-copy",
                                        "needless-copy on Copy",
                                        "stop-gradient",
                                        "stop-gradient on StopGradient",
                                        NULL };
  GHashTableIter iter;
  gpointer name;

  g_hash_table_iter_init (&iter, wanted);
  while (g_hash_table_iter_next (&iter, &name, NULL))
    if (name != NULL && !g_hash_table_contains (found, g_intern_string (name))
        && !g_strv_contains (always, name))
      g_string_append_printf (out, "%s %s; ", (char *) name, complaint);
}

/* A rule outside the tables is known by its firing. */
static void
test_each_rule_has_both_cases (void)
{
  g_autoptr (GHashTable) fired = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) spared = g_hash_table_new (NULL, NULL);
  g_autoptr (GString) missing = g_string_new (NULL);

  test_file (paths->pdata[0]); /* for its run of the whole pipeline, which shows every table */
  g_assert_cmpuint (g_hash_table_size (rows), >, 0);
  for (guint i = 0; i < paths->len; i++)
    collect_cases (paths->pdata[i], fired, spared);
  list_missing (rows, fired, "never fires", missing);
  list_missing (spared, fired, "is said to spare nodes, but never fires", missing);
  list_missing (fired, spared, "spares no node", missing);
  g_assert_cmpstr (missing->str, ==, "");
}

static gint
by_name (gconstpointer a, gconstpointer b)
{
  return strcmp (*(char *const *) a, *(char *const *) b);
}

static void
list_own_files (void)
{
  g_autofree char *path = g_test_build_filename (G_TEST_DIST, "passes", NULL);
  g_autoptr (GDir) folder = g_dir_open (path, 0, NULL);

  g_assert_nonnull (folder);
  for (const char *file; (file = g_dir_read_name (folder)) != NULL;)
    if (g_str_has_suffix (file, ".ir"))
      g_ptr_array_add (paths, g_build_filename (path, file, NULL));
  g_ptr_array_sort (paths, by_name);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  paths = g_ptr_array_new ();
  rows = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  for (int i = 1; i < argc; i++)
    g_ptr_array_add (paths, g_canonicalize_filename (argv[i], NULL));
  if (argc == 1)
    list_own_files ();
  for (guint i = 0; i < paths->len; i++)
    {
      g_autofree char *name = g_strconcat ("/passes", strrchr (paths->pdata[i], '/'), NULL);

      g_test_add_data_func (name, paths->pdata[i], test_file);
    }
  if (argc == 1)
    g_test_add_func ("/rules/each-has-both-cases", test_each_rule_has_both_cases);
  return g_test_run ();
}
