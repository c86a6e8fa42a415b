/* What the commands don't show of MindSpore's files, and the reader on damaged ones. Files named on
 * the command line are damaged too. */
#include "dump/mindspore/mindspore.h"
#include "ir/foreign.h"
#include "ir/op.h"
#include "tests/support.h"

#define MOST_CUTS 4000

/* Of each file. Many more would make up over 2,048 names, and GLib leaks a table to intern those.
 */
#define MUTATED_BYTES (2 << 20)

/* From a copy of just that size, so that AddressSanitizer sees a read past either end. */
static AnfModule *
parse (const char *text, gsize length)
{
  g_autofree char *copy = g_malloc (MAX (length, 1));

  memcpy (copy, text, length);
  return anf_mindspore_parse (copy, length, "test.ir", NULL);
}

static char *
sample_path (const char *name)
{
  return g_test_build_filename (G_TEST_DIST, name, NULL);
}

static AnfModule *
parse_sample (const char *name)
{
  g_autofree char *path = sample_path (name);
  g_autofree char *text = test_read (path);
  AnfModule *module = parse (text, strlen (text));

  g_assert_cmpuint (module->warnings->len, ==, 0);
  return module;
}

static AnfNode *
find (const AnfModule *module, const char *id)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);

  for (guint i = 0; i < nodes->len; i++)
    if (g_str_equal (((AnfNode *) nodes->pdata[i])->id, id))
      return nodes->pdata[i];
  g_assert_not_reached ();
}

static void
assert_sources (const AnfNode *node, const char *expected)
{
  static const char *const roles[] = { "own", "forward", "fused" };
  g_autoptr (GString) found = g_string_new (NULL);

  for (guint i = 0; i < anf_node_n_sources (node); i++)
    {
      const AnfSource *source = anf_node_source (node, i);

      g_string_append_printf (found, "%s %s:%u %s|", roles[source->role], source->file,
                              source->line, source->text != NULL ? source->text : "-");
    }
  g_assert_cmpstr (found->str, ==, expected);
}

static void
test_sources (void)
{
  g_autoptr (AnfModule) backend = parse_sample ("mindspore/backend.ir");
  g_autoptr (AnfModule) funcgraph = parse_sample ("mindspore/twin.dat");

  assert_sources (find (backend, "0"), "own /src/net.py:4 y = x @ self.w|own /src/训练.py:30 loss "
                                       "= net(x)|forward /src/net.py:9 -|");
  assert_sources (find (backend, "fused_7:0"),
                  "fused /src/net.py:5 y = x + table|fused /src/net.py:20 y = self.block(x)|fused "
                  "/src/net.py:6 y = exp(y)|");
  assert_sources (anf_module_find_graph (backend, "fused_7")->node,
                  "own /src/net.py:3 def construct(self, x):|");
  assert_sources (find (funcgraph, "✓inner.2:1"),
                  "own C:\\My Nets\\run(2)\\net.py:7 return y * self.w  # half/whole|");
}

static void
assert_brief_type (const AnfNode *node, const char *expected)
{
  g_autoptr (GString) found = g_string_new (NULL);

  anf_type_append_brief (node->type, found);
  g_assert_cmpstr (found->str, ==, expected);
}

static void
test_types_and_kinds (void)
{
  g_autoptr (AnfModule) module = parse_sample ("mindspore/backend.ir");

  assert_brief_type (find (module, "para2_w"), "f16[8,8]");
  assert_brief_type (find (module, "2"), "(f16[?,8], f16[?,8])");
  assert_brief_type (find (module, "c0"), "Bool, NoShape");
  g_assert_cmpint (anf_node_op (find (module, "0"))->family, ==, ANF_FAMILY_LINEAR);
  g_assert_true (anf_node_has_flag (find (module, "2"), ANF_OP_BOOKKEEPING));
  g_assert_true (anf_node_has_flag (find (module, "fused_7:0"), ANF_OP_COMMUTATIVE));
  g_assert_cmpint (module->omissions, ==, 0);
}

static void
test_basic_format_omits (void)
{
  const char *text = "# IR entry: @f\nsubgraph @f() {\n  %0(y) = ReLUGrad(I64(1))\n  Return(%0)\n  "
                     "    : (<Int64>)\n}\n";
  g_autoptr (AnfModule) module = parse (text, strlen (text));

  g_assert_cmpint (module->omissions, ==, ANF_OMITS_TYPES | ANF_OMITS_ATTRS | ANF_OMITS_PLACEMENT);
  g_assert_cmpint (anf_node_op (find (module, "0"))->family, ==, ANF_FAMILY_ELEMENTWISE);
}

/* What the rest of the program relies on, whatever the file. */
static void
assert_sound (const AnfModule *module)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  g_autoptr (GHashTable) ids = g_hash_table_new (g_str_hash, g_str_equal);

  g_assert_nonnull (module->entry);
  for (guint i = 0; i < nodes->len; i++)
    {
      const AnfNode *node = nodes->pdata[i];

      g_assert_true (g_hash_table_add (ids, (gpointer) node->id));
      g_assert_true ((node->kind == ANF_NODE_CONSTANT) == (anf_node_literal (node) != NULL));
      g_assert_true (anf_node_op (node) != &anf_op_return || node == node->graph->last);
      for (guint k = 0; k < node->n_inputs; k++)
        g_assert_cmpint (anf_node_input (node, k)->kind, !=, ANF_NODE_NONE);
    }
  for (guint i = 0; i < module->graphs->len; i++)
    {
      guint depth = 0;

      for (const AnfGraph *graph = anf_module_graph (module, i); graph != NULL;
           graph = graph->parent)
        g_assert_cmpuint (++depth, <=, module->graphs->len);
    }
}

/* A cut that loses a node is noticed. A failure's file need not show the graphs after its stack. */
static void
test_cuts (gconstpointer path)
{
  g_autofree char *text = test_read (path);
  gsize length = strlen (text), step = 1 + length / MOST_CUTS * (1 + length / 8192);
  g_autoptr (AnfModule) whole = parse (text, length);

  for (gsize cut = 0; cut < length; cut += step)
    {
      g_autoptr (AnfModule) module = parse (text, cut);

      assert_sound (module);
      if (anf_module_count_cnodes (module) < anf_module_count_cnodes (whole)
          && whole->failure == NULL)
        g_assert_cmpuint (module->warnings->len, >, 0);
    }
}

static void
mutate (GString *text)
{
  static const char bytes[] = "()[]{}<>,:%$@#\"'=/~*- \n\r\t019\xff";
  guint place = g_test_rand_int_range (0, (gint32) text->len);
  guint other = g_test_rand_int_range (0, (gint32) text->len);
  guint length = g_test_rand_int_range (1, g_test_rand_bit () ? 8 : 400);

  if (g_test_rand_bit ())
    text->str[place] = bytes[g_test_rand_int_range (0, sizeof bytes)];
  else if (g_test_rand_bit () && place + length < text->len)
    g_string_erase (text, place, length);
  else
    g_string_insert_len (text, place, text->str + other, MIN (length, text->len - other));
}

static void
test_mutations (gconstpointer path)
{
  g_autofree char *original = test_read (path);

  for (gsize done = 0; done < MUTATED_BYTES; done += strlen (original))
    {
      g_autoptr (GString) text = g_string_new (original);
      g_autoptr (AnfModule) module = NULL;

      for (gint32 n = g_test_rand_int_range (1, 4 + (gint32) (text->len / 200)); n > 0; n--)
        mutate (text);
      module = parse (text->str, text->len);
      assert_sound (module);
    }
}

/* Takes @path. */
static void
add_damage_tests (char *path, guint number)
{
  g_autofree char *cuts = g_strdup_printf ("/mindspore/cuts/%u", number);
  g_autofree char *mutations = g_strdup_printf ("/mindspore/mutations/%u", number);

  g_test_add_data_func_full (cuts, g_strdup (path), test_cuts, g_free);
  g_test_add_data_func_full (mutations, path, test_mutations, g_free);
}

int
main (int argc, char **argv)
{
  static const char *const samples[] = {
    "mindspore/backend.ir",
    "mindspore/twin.ir",
    "mindspore/twin.dat",
    "mindspore/analyze_fail.dat",
    "fixtures/mindspore/2.10.0/while/01_type_inference_0001.ir",
    "fixtures/mindspore/2.10.0/mismatch/rank_0/om/analyze_fail.ir",
  };

  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/mindspore/sources", test_sources);
  g_test_add_func ("/mindspore/types-and-kinds", test_types_and_kinds);
  g_test_add_func ("/mindspore/basic-format-omits", test_basic_format_omits);
  for (guint i = 0; i < G_N_ELEMENTS (samples); i++)
    add_damage_tests (sample_path (samples[i]), i);
  for (int i = 1; i < argc; i++)
    add_damage_tests (g_strdup (argv[i]), G_N_ELEMENTS (samples) + i);
  return g_test_run ();
}
