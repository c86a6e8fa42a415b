/* Snapshots as lines, and the text diff that ignores renumbering. */
#include "debug/listing.h"
#include "debug/words.h"
#include "dump/reader.h"

#include <glib/gstdio.h>

#define HEADER "anfora-ir 1\n"

static char *folder;

static AnfModule *
read_text (const char *name, const char *text, gssize length)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);
  g_autoptr (GError) error = NULL;
  AnfModule *module;

  g_assert_true (g_file_set_contents (path, text, length, NULL));
  module = anf_module_read (path, &error);
  g_assert_no_error (error);
  return module;
}

static AnfListing *
list (const AnfModule *module)
{
  g_autoptr (GError) error = NULL;
  AnfListing *listing = anf_listing_read (module, &error);

  g_assert_no_error (error);
  g_remove (module->path);
  return listing;
}

/* The node of each line, or a dot. */
static void
assert_owners (const AnfListing *listing, const char *expected)
{
  g_autoptr (GString) owners = g_string_new (NULL);

  for (guint i = 0; i < listing->lines->len; i++)
    {
      g_string_append (owners, i > 0 ? " " : "");
      if (anf_listing_line (listing, i)->node != NULL)
        anf_node_append_reference (anf_listing_line (listing, i)->node, owners);
      else
        g_string_append_c (owners, '.');
    }
  g_assert_cmpstr (owners->str, ==, expected);
}

static void
test_owners (void)
{
  static const char *const endings[] = { "\n", "\r\n", "\r" };
  static const char *const lines[] = {
    "anfora-ir 1",        "graph @f(",     "  %x : f32[2]",     ") {", "  %y = Neg(%x)",
    "      scope \"层\"", "  # a comment", "  %z = Return(%y)", "}",   NULL,
  };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (endings); i++)
    {
      g_autofree char *joined = g_strjoinv (endings[i / 2], (char **) lines);
      g_autofree char *text = g_strconcat ("\xef\xbb\xbf", joined, NULL);
      gsize length;
      g_autofree char *bytes =
          g_convert (text, -1, i % 2 ? "UTF-16LE" : "UTF-8", "UTF-8", NULL, &length, NULL);
      g_autoptr (AnfModule) module = read_text ("a.ir", bytes, length);
      g_autoptr (AnfListing) listing = list (module);

      assert_owners (listing, ". @f %x @f %y %y . %z @f");
      g_assert_cmpstr (anf_listing_line (listing, 5)->text, ==, lines[5]);
    }
}

static void
test_unsafe_lines (void)
{
  g_autofree char *filler = g_strnfill (180000, 'a');
  g_autofree char *text = g_strdup_printf (
      HEADER "# \xff\x1b\t\xe2\x80\xa9<b>\n#%s\ngraph @f(%%x : f32[]) { %%r = Return(%%x) }",
      filler);
  g_autoptr (AnfModule) module = read_text ("a.ir", text, -1);
  g_autoptr (AnfListing) listing = list (module);

  g_assert_cmpstr (anf_listing_line (listing, 1)->text, ==, "# \\xff\\x1b\t\\xe2\\x80\\xa9<b>");
  g_assert_cmpstr (anf_listing_line (listing, 2)->text + ANF_LONGEST_LINE, ==,
                   " … and 176001 more bytes");
  assert_owners (listing, ". . . %r");
}

/* The lines that differ, with their signs, and with their changed words in «». */
static char *
spell_changes (const AnfListing *listing)
{
  GString *out = g_string_new (NULL);

  for (guint i = 0; i < listing->lines->len; i++)
    {
      const AnfLine *line = anf_listing_line (listing, i);
      g_autoptr (GString) text = g_string_new (line->text);

      for (guint j = line->words.end; j-- > line->words.start;)
        {
          g_string_insert (text, g_array_index (listing->words, AnfRange, j).end, "»");
          g_string_insert (text, g_array_index (listing->words, AnfRange, j).start, "«");
        }
      if (line->change != ANF_CHANGE_NONE)
        g_string_append_printf (out, "%c%s\n", line->change == ANF_CHANGE_ADDED ? '+' : '-',
                                text->str);
      g_assert_true (line->change == ANF_CHANGE_NONE || !line->is_folded);
    }
  return g_string_free (out, FALSE);
}

static void
assert_diff (const char *before_text, const char *after_text, const char *expected)
{
  g_autoptr (AnfModule) before = read_text ("before.ir", before_text, -1);
  g_autoptr (AnfModule) after = read_text ("after.ir", after_text, -1);
  g_autoptr (AnfDiff) diff = anf_diff_new (before, after, NULL);
  g_autoptr (AnfListing) listing = anf_listing_compare (list (before), list (after), diff);
  g_autofree char *changes = spell_changes (listing);

  g_assert_cmpstr (changes, ==, expected);
}

static const char original[] = HEADER "graph @main(%x : f32[2]) {\n"
                                      "%1 = Neg(%x) : f32[2]\n"
                                      "%2 = Exp(%x) : f32[2]\n"
                                      "%3 = @f_1(%1, %2) : f32[2]\n"
                                      "%4 = Softmax(%3) {axis: 0} : f32[2]\n"
                                      "  scope \"Net\"\n"
                                      "%5 = Return(%4)\n"
                                      "}\n"
                                      "graph @f_1(%a, %b) {\n"
                                      "%6 = Sub(%a, %b)\n"
                                      "%7 = Return(%6)\n"
                                      "}\n";

static const char renumbered[] = HEADER "entry @main\n"
                                        "graph @f_9(%p, %q) {\n"
                                        "%1 = Sub(%p, %q)\n"
                                        "%2 = Return(%1)\n"
                                        "}\n"
                                        "graph @main(%x : f32[2]) {\n"
                                        "%13 = Exp(%x) : f32[2]\n"
                                        "%14 = Neg(%x) : f32[2]\n"
                                        "%15 = @f_9(%14, %13) : f32[2]\n"
                                        "%16 = Softmax(%15) {axis: 0} : f32[2]\n"
                                        "  scope \"Net\"\n"
                                        "%17 = Return(%16)\n"
                                        "}\n";

static void
assert_edit (const char *old, const char *now, const char *expected)
{
  g_autoptr (GString) text = g_string_new (renumbered);

  g_assert_cmpuint (g_string_replace (text, old, now, 0), ==, 1);
  assert_diff (original, text->str, expected);
}

static void
test_renumbering (void)
{
  assert_diff (original, renumbered, "");
  assert_edit ("axis: 0", "axis: 1",
               "-%4 = Softmax(%3) {axis: «0»} : f32[2]\n"
               "+%16 = Softmax(%15) {axis: «1»} : f32[2]\n");
  assert_edit ("@f_9(%14, %13)", "@f_9(%14, %x)",
               "-%3 = @f_1(%1, «%2») : f32[2]\n"
               "+%15 = @f_9(%14, «%x») : f32[2]\n");
  assert_edit ("%17 = Return(%16)", "%20 = Abs(%16)\n%17 = Return(%20)",
               "+%20 = Abs(%16)\n"
               "-%5 = Return(«%4»)\n"
               "+%17 = Return(«%20»)\n");
}

static void
test_removed_graph (void)
{
  assert_diff (HEADER "graph @main(%x : f32[2]) {\n%1 = Neg(%x)\n%2 = Abs(%x)\n%3 = Return(%1)\n}\n"
                      "graph @unused(%a) {\n%4 = Exp(%a)\n%5 = Return(%4)\n}\n",
               HEADER "graph @main(%x : f32[2]) {\n%1 = Neg(%x)\n%3 = Return(%1)\n}\n",
               "-%2 = Abs(%x)\n-graph @unused(%a) {\n-%4 = Exp(%a)\n-%5 = Return(%4)\n-}\n");
}

static gboolean
read_the_same (const char *a, const char *b)
{
  g_autoptr (GHashTable) none = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GArray) first = anf_words_split (a, none, 0);
  g_autoptr (GArray) second = anf_words_split (b, none, 1);

  return anf_words_equal (first, second);
}

static void
test_counters (void)
{
  g_assert_true (read_the_same ("%0(CNode_46) = @f_1(%para3_x)", "%12(CNode_7) = @g(%para1_x)"));
  g_assert_true (read_the_same ("(Default/Add-op3) [CNode]21", "(Default/Add-op40) [CNode]5"));
  g_assert_true (read_the_same ("13_3_construct.66 : 0x5613c6", "2_1_construct.7 : 0x55ee"));
  g_assert_false (read_the_same ("f32[2]", "f16[2]"));
  g_assert_false (read_the_same ("f32[2]", "f32[3]"));
  g_assert_false (read_the_same ("Conv2D", "Conv3D"));
  g_assert_false (read_the_same ("F32(0.5)", "F32(0.25)"));
}

static void
test_pages (void)
{
  g_autoptr (GString) text = g_string_new (HEADER "graph @f(%0 : f32[]) {\n");
  g_autoptr (AnfModule) module = NULL;
  g_autoptr (AnfListing) listing = NULL;
  guint found = 0;

  for (guint i = 1; i <= 30000; i++)
    g_string_append_printf (text, "%%%u = Neg(%%%u)\n", i, i - 1);
  module = read_text ("a.ir", g_string_append (text, "%r = Return(%30000)\n}\n")->str, -1);
  listing = list (module);
  for (guint line = 0; line < listing->lines->len; line += 10001)
    {
      g_autoptr (GArray) rows = anf_listing_page (listing, line);
      guint end = 0;

      g_assert_cmpuint (rows->len, <, 10000);
      for (guint i = 0; i < rows->len; i++)
        {
          const AnfPageRow *row = &g_array_index (rows, AnfPageRow, i);

          g_assert_cmpuint (row->lines.start, ==, end);
          g_assert_true (row->kind == ANF_PAGE_ROW_LINE || line < end || line >= row->lines.end);
          end = row->lines.end;
        }
      g_assert_cmpuint (end, ==, listing->lines->len);
    }
  g_assert_true (anf_listing_search (listing, "neg", -1, &found));
  g_assert_cmpuint (found, ==, 30001);
  g_assert_false (anf_listing_search (listing, "Relu", 1, &found));
}

int
main (int argc, char **argv)
{
  int status;

  g_test_init (&argc, &argv, NULL);
  folder = g_dir_make_tmp ("anfora-listing-XXXXXX", NULL);
  g_test_add_func ("/listing/owners", test_owners);
  g_test_add_func ("/listing/unsafe-lines", test_unsafe_lines);
  g_test_add_func ("/listing/renumbering", test_renumbering);
  g_test_add_func ("/listing/removed-graph", test_removed_graph);
  g_test_add_func ("/listing/counters", test_counters);
  g_test_add_func ("/listing/pages", test_pages);
  status = g_test_run ();
  g_rmdir (folder);
  g_free (folder);
  return status;
}
