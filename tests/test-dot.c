/* What Graphviz makes of the drawings is tested in test_dot.py, and what we read from them in
 * test_dot_read.py. */
#include "dump/dot/dot.h"
#include "dump/text/text.h"
#include "ir/build.h"
#include "ir/op.h"
#include "tests/rounds.h"
#include "tests/support.h"

#define N_THREADS 4

/* Chains of Adds that also read their first value. Each graph ends by calling the next. */
static AnfModule *
make_chains (guint n_graphs, guint length)
{
  AnfModule *module = anf_module_new ();
  AnfNode *add = anf_module_primitive (module, &anf_op_add);

  for (guint i = 0; i < n_graphs; i++)
    {
      g_autofree char *name = g_strdup_printf ("chain%u", i);

      anf_module_add_graph (module, name);
    }
  for (guint i = 0; i < n_graphs; i++)
    {
      AnfGraph *graph = anf_module_graph (module, i);
      AnfNode *args[2];

      args[0] = args[1] = anf_graph_add_parameter (graph, NULL);
      args[0] = args[1] = anf_graph_add_cnode (graph, NULL, add, 2, args);
      for (guint k = 1; k < length; k++)
        args[0] = anf_graph_add_cnode (graph, NULL, add, 2, args);
      anf_graph_add_cnode (graph, NULL, anf_module_graph (module, (i + 1) % n_graphs)->node, 1,
                           args);
    }
  return module;
}

static guint
count_boxes (const AnfModule *module)
{
  g_autoptr (GString) drawing = anf_dot_print (module);
  const char *box = "class=cnode";
  guint count = 0;

  /* Not strstr(), which ASan makes measure the whole text at each call. */
  for (gsize i = 0; i < drawing->len; i++)
    count += drawing->str[i] == *box && strncmp (drawing->str + i, box, strlen (box)) == 0;
  return count;
}

static void
test_long_chain (void)
{
  g_autoptr (AnfModule) module = make_chains (1, 100000);

  g_assert_cmpuint (count_boxes (module), ==, 100001);
}

static void
test_deep_calls (void)
{
  g_autoptr (AnfModule) module = make_chains (5000, 1);

  g_assert_cmpuint (count_boxes (module), ==, 10000);
}

static gpointer
print_module (gpointer module)
{
  return anf_dot_print (module);
}

/* Each thread has its own heap, so this also shows that addresses play no part. */
static void
test_threads_print_the_same (void)
{
  g_autoptr (AnfModule) module = make_chains (50, 20);
  g_autoptr (GString) expected = anf_dot_print (module);
  GThread *threads[N_THREADS];

  for (guint i = 0; i < N_THREADS; i++)
    threads[i] = g_thread_new (NULL, print_module, module);
  for (guint i = 0; i < N_THREADS; i++)
    {
      g_autoptr (GString) drawing = g_thread_join (threads[i]);

      g_assert_true (g_string_equal (drawing, expected));
    }
}

/* Only other compilers' dumps have these. */
static void
test_free_variable_and_indirect_call (void)
{
  g_autoptr (AnfModule) module = make_chains (1, 1);
  AnfNode *outer = module->entry->first;
  AnfGraph *inner = anf_module_add_graph (module, "inner");
  g_autoptr (GString) drawing = NULL;

  anf_graph_add_cnode (inner, "call", outer, 0, NULL);
  drawing = anf_dot_print (module);
  g_assert_nonnull (strstr (drawing->str, "<from %"));
}

static guint
count_read_back (const char *text)
{
  g_autoptr (AnfModule) module = anf_dot_parse (text, strlen (text), "test.dot", NULL);

  return module != NULL ? anf_module_count_cnodes (module) : 0;
}

static gpointer
read_good_and_bad (gpointer text)
{
  for (guint i = 0; i < 5; i++)
    {
      g_assert_cmpuint (count_read_back ("digraph { a -> ] b\n c }"), ==, 0);
      g_assert_cmpuint (count_read_back (text), ==, 210);
    }
  return NULL;
}

/* cgraph keeps its scanner from one file to the next. */
static void
test_threads_read_after_errors (void)
{
  g_autoptr (AnfModule) module = make_chains (10, 20);
  g_autoptr (GString) drawing = anf_dot_print (module);
  GThread *threads[N_THREADS];

  for (guint i = 0; i < N_THREADS; i++)
    threads[i] = g_thread_new (NULL, read_good_and_bad, drawing->str);
  for (guint i = 0; i < N_THREADS; i++)
    g_thread_join (threads[i]);
}

static AnfModule *
read_and_draw (const char *text, gsize length)
{
  g_autoptr (GError) error = NULL;
  AnfModule *module = anf_dot_parse (text, length, "test.dot", &error);

  g_assert_true ((module == NULL) == (error != NULL));
  if (module != NULL)
    {
      g_string_free (anf_dot_print (module), TRUE);
      g_string_free (anf_text_print (module), TRUE);
    }
  return module;
}

static void
test_damage_is_an_error_or_harmless (gconstpointer fixture)
{
  static const char replacements[] = "%@<>{}[],:=\"\\#-09x \n";
  g_autofree char *text = test_read (g_test_get_filename (G_TEST_DIST, "fixtures", fixture, NULL));
  gsize length = strlen (text);

  for (gsize i = strcspn (text, "{") + 1; i < length - 2;
       i += g_test_rand_int_range (1, g_test_slow () ? 2 : 80 * TEST_SHARE))
    {
      char original = text[i];
      AnfModule *module;

      text[i] = '\0';
      module = read_and_draw (text, i);
      g_assert_nonnull (strstr (module->warnings->pdata[0], "cut short"));
      text[i] = replacements[g_test_rand_int_range (0, sizeof replacements)];
      anf_module_unref (module);
      module = read_and_draw (text, length);
      g_clear_pointer (&module, anf_module_unref);
      text[i] = original;
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/dot/long-chain", test_long_chain);
  g_test_add_func ("/dot/deep-calls", test_deep_calls);
  g_test_add_func ("/dot/threads-print-the-same", test_threads_print_the_same);
  g_test_add_func ("/dot/free-variable-and-indirect-call", test_free_variable_and_indirect_call);
  g_test_add_func ("/dot/threads-read-after-errors", test_threads_read_after_errors);
  g_test_add_data_func ("/dot/damage/ours", "format-1-dot/19_execute_0001.dot",
                        test_damage_is_an_error_or_harmless);
  g_test_add_data_func ("/dot/damage/mindspore",
                        "mindspore/2.10.0/branch-drawn/21_validate_0553.dot",
                        test_damage_is_an_error_or_harmless);
  g_test_add_data_func ("/dot/damage/mindspore-model",
                        "mindspore/2.10.0/branch-drawn/ModelDigraph_0663.dot",
                        test_damage_is_an_error_or_harmless);
  return g_test_run ();
}
