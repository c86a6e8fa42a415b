#include "debug/listing.h"

#include "core/text-file.h"
#include "core/text.h"
#include "dump/reader.h"
#include "dump/text/text.h"

#define MOST_ELEMENTS_PRINTED 64
#define CONTEXT_LINES 3

/* Even an empty line costs something to lay out. */
#define PAGE_BYTES 240000
#define LINE_COST_BYTES 50

AnfListing *
anf_listing_new (const char *syntax)
{
  AnfListing *listing = g_new0 (AnfListing, 1);

  listing->syntax = syntax;
  listing->lines = g_array_new (FALSE, FALSE, sizeof (AnfLine));
  listing->words = g_array_new (FALSE, FALSE, sizeof (AnfRange));
  listing->heads = g_hash_table_new (NULL, NULL);
  listing->strings = g_string_chunk_new (1 << 16);
  return listing;
}

void
anf_listing_free (AnfListing *listing)
{
  for (guint i = 0; i < G_N_ELEMENTS (listing->sides); i++)
    g_clear_pointer (&listing->sides[i], anf_listing_free);
  g_array_unref (listing->lines);
  g_array_unref (listing->words);
  g_hash_table_unref (listing->heads);
  g_string_chunk_free (listing->strings);
  g_free (listing);
}

static gboolean
is_showable (gunichar character)
{
  return character == '\t' || (g_unichar_validate (character) && !anf_text_is_control (character));
}

static void
add_line (AnfListing *listing, const char *start, const char *end, GString *shown)
{
  AnfLine line = { .number = listing->lines->len + 1 };

  g_string_truncate (shown, 0);
  while (start < end && shown->len < ANF_LONGEST_LINE)
    if (g_ascii_isprint (*start))
      g_string_append_c (shown, *start++);
    else if (is_showable (g_utf8_get_char_validated (start, end - start)))
      {
        g_string_append_len (shown, start, g_utf8_next_char (start) - start);
        start = g_utf8_next_char (start);
      }
    else
      g_string_append_printf (shown, "\\x%02x", (guchar) *start++);
  if (start < end)
    g_string_append_printf (shown, " … and %td more bytes", end - start);
  line.text = g_string_chunk_insert_len (listing->strings, shown->str, shown->len);
  g_array_append_val (listing->lines, line);
}

/* It counts lines as the readers do, of which only ours takes a stray CR for a line's end. */
static void
add_lines (AnfListing *listing, const char *text, const char *end)
{
  g_autoptr (GString) shown = g_string_new (NULL);
  char other_ending = g_str_equal (listing->syntax, ANF_TEXT_MAGIC) ? '\r' : '\n';

  while (text < end)
    {
      const char *stop = text;

      while (stop < end && *stop != '\n' && *stop != other_ending)
        stop++;
      add_line (listing, text, stop, shown);
      text = stop + 1;
    }
}

/* Of the nodes on one line, a CNode says the most about it, then a graph. */
static int
claim_of (const AnfNode *node)
{
  return node == NULL ? 0 : node->kind == ANF_NODE_CNODE ? 3 : node->kind == ANF_NODE_GRAPH ? 2 : 1;
}

static void
place_node (AnfListing *listing, const AnfNode *node, guint number)
{
  AnfLine *line;

  if (number == 0 || number > listing->lines->len)
    return;
  line = anf_listing_line (listing, number - 1);
  g_hash_table_insert (listing->heads, (gpointer) node, GUINT_TO_POINTER (number - 1));
  if (claim_of (node) > claim_of (line->node))
    line->node = node;
}

static int
count_open_brackets (const char *text)
{
  int count = 0;

  for (; *text != '\0'; text++)
    count += (*text == '[') - (*text == ']');
  return count;
}

/* A value goes on through the lines that are indented further, or that are inside a bracket which
 * it opened. What closes a graph or its parameters is the graph's. */
static void
extend_nodes (AnfListing *listing)
{
  const AnfNode *value = NULL, *graph = NULL;
  gsize value_indent = 0;
  int n_open = 0;

  for (guint i = 0; i < listing->lines->len; i++)
    {
      AnfLine *line = anf_listing_line (listing, i);
      gsize indent = strspn (line->text, " \t");
      char first = line->text[indent];

      if (line->node != NULL)
        {
          value = anf_node_is_value (line->node) ? line->node : NULL;
          graph = value != NULL ? value->graph->node : line->node;
          value_indent = indent;
          n_open = count_open_brackets (line->text);
        }
      else if (value != NULL && first != '\0' && (n_open > 0 || indent > value_indent))
        {
          line->node = value;
          n_open += n_open > 0 ? count_open_brackets (line->text) : 0;
        }
      else
        {
          value = NULL;
          line->node = first == '}' || first == ')' ? graph : NULL;
          graph = first == '}' ? NULL : graph;
        }
    }
}

/* Empties @text. */
static void
print_line (AnfListing *listing, GString *text, const AnfNode *node)
{
  g_autoptr (GString) shown = g_string_new (NULL);

  add_line (listing, text->str, text->str + text->len, shown);
  if (node != NULL)
    place_node (listing, node, listing->lines->len);
  g_string_truncate (text, 0);
}

/* Weights would make gigabytes of text. */
static void
print_value (AnfListing *listing, GString *text, const AnfNode *node)
{
  g_string_append (text, "  ");
  if (node->value != NULL && node->value->n_elements > MOST_ELEMENTS_PRINTED)
    {
      AnfNode bare = *node;

      bare.value = NULL;
      anf_text_append_node (&bare, text);
      g_string_append (text, node->file == NULL ? " = …" : "");
    }
  else
    anf_text_append_node (node, text);
  print_line (listing, g_string_append (text, node->kind == ANF_NODE_PARAMETER ? "," : ""), node);
  if (node->scope == NULL)
    return;
  anf_text_append_quoted (g_string_append (text, "      scope "), node->scope);
  print_line (listing, text, NULL);
}

static AnfListing *
print_module (const AnfModule *module)
{
  AnfListing *listing = anf_listing_new (ANF_TEXT_MAGIC);
  g_autoptr (GString) text = g_string_new (NULL);

  listing->is_printed = TRUE;
  for (guint i = 0; i < module->graphs->len; i++)
    {
      const AnfGraph *graph = anf_module_graph (module, i);

      if (i > 0)
        print_line (listing, text, NULL);
      anf_node_append_reference (graph->node, g_string_append (text, "graph "));
      print_line (listing, g_string_append_c (text, '('), graph->node);
      for (guint j = 0; j < graph->parameters->len; j++)
        print_value (listing, text, anf_graph_parameter (graph, j));
      print_line (listing, g_string_append (text, ") {"), NULL);
      anf_graph_foreach_node (graph, node)
        print_value (listing, text, node);
      print_line (listing, g_string_append_c (text, '}'), NULL);
    }
  return listing;
}

static AnfListing *
read_file (const AnfModule *module, const char *syntax, GError **error)
{
  gsize length;
  g_autofree char *text = anf_text_file_read (module->path, G_MAXSIZE, &length, error);
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  AnfListing *listing;

  if (text == NULL)
    return NULL;
  listing = anf_listing_new (syntax);
  add_lines (listing, text, text + length);
  for (guint i = 0; i < module->graphs->len; i++)
    place_node (listing, anf_module_graph (module, i)->node, anf_module_graph (module, i)->line);
  for (guint i = 0; i < nodes->len; i++)
    place_node (listing, nodes->pdata[i], ((const AnfNode *) nodes->pdata[i])->line);
  return listing;
}

AnfListing *
anf_listing_read (const AnfModule *module, GError **error)
{
  const char *syntax = anf_reader_syntax (module->path);
  AnfListing *listing = syntax != NULL ? read_file (module, syntax, error) : print_module (module);

  if (listing != NULL)
    extend_nodes (listing);
  return listing;
}

AnfRange
anf_listing_find (const AnfListing *listing, const AnfNode *node)
{
  gpointer head;
  AnfRange range;

  if (!g_hash_table_lookup_extended (listing->heads, node, NULL, &head))
    return (AnfRange){ 0, 0 };
  range = (AnfRange){ GPOINTER_TO_UINT (head), GPOINTER_TO_UINT (head) + 1 };
  while (range.end < listing->lines->len && anf_listing_line (listing, range.end)->node == node)
    range.end++;
  return range;
}

gboolean
anf_listing_search (const AnfListing *listing, const char *text, int step, guint *line)
{
  guint n_lines = listing->lines->len;

  for (guint i = 0; i < n_lines; i++)
    {
      guint index = ((guint64) *line + (step > 0 ? i : n_lines - i)) % n_lines;

      if (strcasestr (anf_listing_line (listing, index)->text, text) != NULL)
        {
          *line = index;
          return TRUE;
        }
    }
  return FALSE;
}

gboolean
anf_listing_unfold (AnfListing *listing, AnfRange lines)
{
  gboolean was_folded = FALSE;

  for (guint i = lines.start; i < lines.end; i++)
    was_folded |= anf_listing_line (listing, i)->is_folded;
  for (guint i = lines.start - MIN (lines.start, CONTEXT_LINES);
       was_folded && i < MIN (lines.end + CONTEXT_LINES, listing->lines->len); i++)
    anf_listing_line (listing, i)->is_folded = FALSE;
  return was_folded;
}

static gsize
cost_of (const AnfLine *line)
{
  return line->is_folded ? 0 : strlen (line->text) + LINE_COST_BYTES;
}

static void
add_row (GArray *rows, AnfPageRowKind kind, guint start, guint end)
{
  AnfPageRow row = { kind, { start, end } };

  if (start < end)
    g_array_append_val (rows, row);
}

GArray *
anf_listing_page (const AnfListing *listing, guint line)
{
  GArray *rows = g_array_new (FALSE, FALSE, sizeof (AnfPageRow));
  guint n_lines = listing->lines->len, i = MIN (line, n_lines);
  gsize cost = 0;

  for (guint j = i; j < n_lines && cost < PAGE_BYTES / 2; j++)
    cost += cost_of (anf_listing_line (listing, j));
  while (i > 0 && cost < PAGE_BYTES)
    cost += cost_of (anf_listing_line (listing, --i));
  add_row (rows, ANF_PAGE_ROW_ABOVE, 0, i);
  for (cost = 0; i < n_lines && (i <= line || cost < PAGE_BYTES);)
    {
      guint start = i++;
      gboolean is_folded = anf_listing_line (listing, start)->is_folded;

      while (is_folded && i < n_lines && anf_listing_line (listing, i)->is_folded)
        i++;
      add_row (rows, is_folded ? ANF_PAGE_ROW_FOLD : ANF_PAGE_ROW_LINE, start, i);
      cost += cost_of (anf_listing_line (listing, start));
    }
  add_row (rows, ANF_PAGE_ROW_BELOW, i, n_lines);
  return rows;
}
