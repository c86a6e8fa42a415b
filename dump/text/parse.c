/* A file of .ir text, and its graphs. */
#include "dump/text/text.h"

#include "core/error.h"
#include "dump/text/parser.h"
#include "ir/growth.h"
#include "ir/op.h"

#define STATEMENTS_PER_CHECK 256

AnfGraph *
anf_parser_scan_graph_name (AnfParser *parser)
{
  const char *name;
  AnfGraph *graph;
  guint line;

  anf_scanner_expect (&parser->scanner, '@');
  line = parser->scanner.line;
  name = anf_scanner_name (&parser->scanner, "a graph's name");
  graph = anf_module_find_graph (parser->module, name);
  if (graph == NULL)
    {
      graph = anf_module_add_graph (parser->module, name);
      g_hash_table_insert (
          parser->undefined, graph,
          g_memdup2 (&(AnfFirstUse){ parser->scanner.last, line }, sizeof (AnfFirstUse)));
    }
  return graph;
}

static void
mind_memory (AnfParser *parser)
{
  g_autoptr (GError) shortage = NULL;

  if (parser->consumes)
    anf_scanner_let_go (&parser->scanner);
  if (++parser->n_statements % STATEMENTS_PER_CHECK == 0
      && !anf_module_check_room (parser->module, STATEMENTS_PER_CHECK, &shortage))
    anf_scanner_fail (&parser->scanner, "%s", shortage->message);
}

static void
scan_graph (AnfParser *parser)
{
  AnfScanner *scanner = &parser->scanner;
  AnfGraph *graph = anf_parser_scan_graph_name (parser);

  if (!g_hash_table_contains (parser->undefined, graph))
    anf_scanner_fail (scanner, "@%s is already defined", graph->name);
  graph->line = scanner->line;
  if (!anf_scanner_expect (scanner, '('))
    return;
  g_hash_table_remove (parser->undefined, graph);
  g_ptr_array_add (parser->defined, graph);
  while (anf_scanner_more_items (scanner, graph->parameters->len, ')'))
    anf_parser_scan_node (parser, graph, ANF_NODE_PARAMETER);
  if (anf_scanner_accept_keyword (scanner, "arena"))
    graph->arena_bytes = anf_scanner_integer (scanner, "a size", 0, ANF_MAX_ARENA_BYTES);

  anf_scanner_expect (scanner, '{');
  for (; anf_scanner_ok (scanner) && !anf_scanner_accept (scanner, '}'); mind_memory (parser))
    if (anf_scanner_accept_keyword (scanner, "const"))
      anf_parser_scan_node (parser, graph, ANF_NODE_CONSTANT);
    else if (anf_scanner_sees (scanner, '%'))
      anf_parser_scan_node (parser, graph, ANF_NODE_CNODE);
    else
      anf_scanner_fail_expected (scanner, "a node or '}'");
  if (parser->module->failure == NULL
      && (graph->last == NULL || anf_node_op (graph->last) != &anf_op_return))
    anf_scanner_fail (scanner, "@%s does not end in a Return", graph->name);
}

static void
scan_version (AnfScanner *scanner)
{
  gint64 version;

  if (!anf_scanner_accept_keyword (scanner, ANF_TEXT_MAGIC))
    anf_scanner_fail_expected (scanner, "'" ANF_TEXT_MAGIC " 1', which opens Anfora's .ir files");
  version = anf_scanner_integer (scanner, "a format version", 1, G_MAXINT);
  if (version > ANF_TEXT_VERSION)
    anf_scanner_fail (scanner, "format version %d is newer than this program's %d; upgrade Anfora",
                      (int) version, ANF_TEXT_VERSION);
}

static void
scan_header (AnfParser *parser)
{
  AnfScanner *scanner = &parser->scanner;
  AnfModule *module = parser->module;

  scan_version (scanner);
  for (;;)
    if (anf_scanner_accept_keyword (scanner, "stage"))
      module->stage = anf_parser_scan_name (parser, "a stage's name");
    else if (anf_scanner_accept_keyword (scanner, "compilation"))
      module->compilation = anf_parser_scan_name (parser, "a fingerprint");
    else if (anf_scanner_accept_keyword (scanner, "entry"))
      module->entry = anf_parser_scan_graph_name (parser);
    else if (anf_scanner_accept_keyword (scanner, "error"))
      module->failure = anf_parser_scan_string (parser, "a message in quotes");
    else
      return;
}

/* A text that is cut between two graphs shows it only in this way. */
static void
miss_graph (AnfParser *parser, const AnfGraph *graph, const AnfFirstUse *use)
{
  AnfScanner *scanner = &parser->scanner;

  if (use->token >= scanner->text)
    {
      scanner->last = use->token;
      anf_scanner_fail (scanner, "@%s is not defined", graph->name);
    }
  else
    g_set_error (&scanner->error, ANF_ERROR, ANF_ERROR_INVALID, "%s:%u: @%s is not defined",
                 scanner->path, use->line, graph->name);
  scanner->is_torn = TRUE;
}

static void
drop_unfinished (AnfNode *node)
{
  AnfGraph *graph = node->graph;

  if (graph->module->failed_node == node)
    graph->module->failed_node = NULL;
  if (node->kind == ANF_NODE_PARAMETER)
    g_ptr_array_remove_index (graph->parameters, node->position);
  else
    {
      anf_node_detach (node);
      anf_node_free (node);
    }
}

/* Keeps what was read before the tear. A graph that is only used stays, with nothing in it. */
static void
salvage (AnfParser *parser)
{
  g_autoptr (GError) error = g_steal_pointer (&parser->scanner.error);
  AnfModule *module = parser->module;

  module->is_torn = TRUE;
  g_ptr_array_add (module->warnings, g_steal_pointer (&error->message));
  anf_module_warn (module, 0, "the file seems to be cut short; this is what there is");
  if (parser->unfinished != NULL)
    drop_unfinished (parser->unfinished);
  for (guint i = 0; i < module->graphs->len; i++)
    {
      AnfGraph *graph = anf_module_graph (module, i);

      if (g_hash_table_contains (parser->undefined, graph)
          && (graph->node->uses != NULL || graph == module->entry))
        g_ptr_array_add (parser->defined, graph);
    }
  anf_module_keep_graphs (module, parser->defined);
}

static void
scan_file (AnfParser *parser)
{
  AnfScanner *scanner = &parser->scanner;
  GPtrArray *graphs = parser->module->graphs;

  scan_header (parser);
  for (; anf_scanner_ok (scanner) && (scanner->next < scanner->end || parser->defined->len == 0);
       mind_memory (parser))
    if (anf_scanner_accept_keyword (scanner, "graph"))
      scan_graph (parser);
    else if (anf_scanner_accept_keyword (scanner, "event"))
      anf_parser_scan_listed_event (parser);
    else if (anf_scanner_accept_keyword (scanner, "remark"))
      anf_parser_scan_remark (parser);
    else
      anf_scanner_fail_expected (scanner, "a graph");

  for (guint i = 0; i < graphs->len && anf_scanner_ok (scanner); i++)
    if (g_hash_table_contains (parser->undefined, graphs->pdata[i]))
      miss_graph (parser, graphs->pdata[i],
                  g_hash_table_lookup (parser->undefined, graphs->pdata[i]));
  if (scanner->is_torn && parser->defined->len > 0)
    salvage (parser);
  if (anf_scanner_ok (scanner))
    memcpy (graphs->pdata, parser->defined->pdata, graphs->len * sizeof (gpointer));
}

static void
consume_file (AnfParser *parser)
{
  parser->consumes = TRUE;
  scan_file (parser);
}

static AnfModule *
parse_with (void (*scan) (AnfParser *), const char *text, gsize length, const char *path,
            GError **error)
{
  g_autoptr (AnfModule) module = anf_module_new ();
  AnfParser parser = {
    .module = module,
    .ids = anf_module_new_lexicon (module),
    .undefined = g_hash_table_new_full (NULL, NULL, NULL, g_free),
    .defined = g_ptr_array_new (),
    .list = g_ptr_array_new (),
    .primitives = anf_lexicon_new (NULL, NULL),
    .types = anf_lexicon_new (NULL, (GDestroyNotify) anf_type_unref),
    .attrs = anf_lexicon_new (NULL, (GDestroyNotify) anf_attrs_free),
    .sources = anf_lexicon_new (NULL, (GDestroyNotify) g_ptr_array_unref),
  };

  module->path = anf_module_intern (module, path);
  anf_scanner_init (&parser.scanner, text, length, path);
  scan (&parser);
  if (!anf_scanner_ok (&parser.scanner))
    {
      g_propagate_error (error, g_steal_pointer (&parser.scanner.error));
      g_clear_pointer (&module, anf_module_unref);
    }
  anf_scanner_clear (&parser.scanner);
  anf_lexicon_free (parser.ids);
  g_hash_table_unref (parser.undefined);
  g_ptr_array_unref (parser.defined);
  g_ptr_array_unref (parser.list);
  anf_lexicon_free (parser.primitives);
  anf_lexicon_free (parser.types);
  anf_lexicon_free (parser.attrs);
  anf_lexicon_free (parser.sources);
  return g_steal_pointer (&module);
}

AnfModule *
anf_text_parse (const char *text, gsize length, const char *path, GError **error)
{
  return parse_with (scan_file, text, length, path, error);
}

AnfModule *
anf_text_consume (const char *text, gsize length, const char *path, GError **error)
{
  return parse_with (consume_file, text, length, path, error);
}

AnfModule *
anf_text_parse_header (const char *text, gsize length, const char *path, GError **error)
{
  return parse_with (scan_header, text, length, path, error);
}
