/* One parameter, constant or CNode in .ir text. */
#include "dump/text/parser.h"

#include "dump/text/literals.h"
#include "dump/text/quant.h"
#include "ir/op.h"

/* Attributes that take more text than this are not worth sharing. */
#define LONGEST_SHARED 512

/* Each such value is bounded, but a short file can have thousands. */
#define MOST_FILLED_GIB 4

static AnfNode *
scan_argument (AnfParser *parser, const AnfGraph *graph)
{
  AnfScanner *scanner = &parser->scanner;
  const AnfEntry *id;
  AnfNode *value;

  if (anf_scanner_sees (scanner, '@'))
    return anf_parser_scan_graph_name (parser)->node;
  if (anf_scanner_accept_keyword (scanner, "none"))
    return NULL;
  if (!anf_scanner_sees (scanner, '%'))
    anf_scanner_fail_expected (scanner, "%value, @graph or none");
  id = anf_parser_scan_id (parser);
  value = anf_parser_node_of (id);
  if (value == NULL)
    anf_scanner_fail (scanner, "%%%s is not defined above", id->text);
  else if (value->graph != graph)
    anf_scanner_fail (scanner, "%%%s belongs to @%s; pass it in as a parameter", id->text,
                      value->graph->name);
  return value;
}

static void
refuse_op (AnfParser *parser, const char *name)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  const char *closest;

  for (const AnfOp *const *op = anf_ops; *op != NULL; op++)
    g_ptr_array_add (names, (gpointer) (*op)->name);
  closest = anf_text_closest (name, (const char *const *) names->pdata, names->len);
  if (closest != NULL)
    anf_scanner_fail (&parser->scanner, "unknown op '%s'; did you mean %s?", name, closest);
  else
    anf_scanner_fail (&parser->scanner, "unknown op '%s'; 'anfora ops' lists them", name);
}

static AnfNode *
scan_applied (AnfParser *parser)
{
  AnfToken word;
  AnfEntry *name;
  const AnfOp *op;

  if (anf_scanner_sees (&parser->scanner, '@'))
    return anf_parser_scan_graph_name (parser)->node;
  word = anf_scanner_word_token (&parser->scanner, "an op or @graph");
  name = anf_lexicon_enter (parser->primitives, word.text, word.length);
  if (name->value != NULL)
    return name->value;
  op = anf_op_find (name->text);
  /* An unsupported op may be why the compilation failed. */
  if (op == NULL && parser->module->failure != NULL && word.length > 0)
    op = anf_op_opaque (name->text);
  if (op == NULL)
    refuse_op (parser, name->text);
  else
    name->value = anf_module_primitive (parser->module, op);
  return name->value;
}

typedef struct
{
  guint length;
  const AnfSource *items[ANF_MAX_SOURCES];
} Sources;

static void
scan_source (AnfParser *parser, AnfSourceRole role, Sources *sources)
{
  AnfScanner *scanner = &parser->scanner;
  AnfSource wanted = { anf_parser_scan_string (parser, "a file's name in quotes"), .role = role };
  const AnfSource *source;

  anf_scanner_expect (scanner, ':');
  wanted.line = anf_scanner_integer (scanner, "a line number", 0, G_MAXINT);
  if (anf_scanner_sees (scanner, '"'))
    wanted.text = anf_parser_scan_string (parser, "the line");
  source = anf_module_share_source (parser->module, wanted);
  for (guint i = 0; i < sources->length; i++)
    if (sources->items[i] == source)
      return;
  if (sources->length < ANF_MAX_SOURCES)
    sources->items[sources->length++] = source;
}

static GPtrArray *
share_sources (AnfParser *parser, const Sources *sources)
{
  AnfEntry *shared =
      anf_lexicon_enter (parser->sources, sources->items, sources->length * sizeof (gpointer));

  if (shared->value == NULL)
    {
      shared->value = g_ptr_array_sized_new (sources->length);
      for (guint i = 0; i < sources->length; i++)
        g_ptr_array_add (shared->value, (gpointer) sources->items[i]);
    }
  return g_ptr_array_ref (shared->value);
}

/* The entry for the text from the next token up to @closing, if that is near and on this line. */
static AnfEntry *
peek_until (AnfParser *parser, AnfLexicon *lexicon, char closing, const char **last)
{
  const char *start = parser->scanner.next, *c = start;

  while (*c != closing && (guchar) *c >= ' ' && c < start + LONGEST_SHARED)
    c++;
  *last = c;
  return *c == closing && anf_scanner_ok (&parser->scanner)
             ? anf_lexicon_enter (lexicon, start, c - start)
             : NULL;
}

static AnfAttrs *
scan_shared_attrs (AnfParser *parser)
{
  const char *last;
  AnfEntry *shared = peek_until (parser, parser->attrs, '}', &last);
  AnfAttrs *attrs;

  if (shared != NULL && shared->value != NULL)
    {
      anf_scanner_advance (&parser->scanner, last + 1);
      return anf_attrs_copy (shared->value);
    }
  attrs = anf_scan_attrs (&parser->scanner);
  if (shared != NULL && parser->scanner.last == last)
    shared->value = anf_attrs_copy (attrs);
  return attrs;
}

static AnfType *
scan_shared_type (AnfParser *parser)
{
  AnfScanner *scanner = &parser->scanner, ahead = *scanner;
  const char *last;
  AnfEntry *shared = peek_until (parser, parser->types, ']', &last);
  AnfType *type;

  if (shared != NULL)
    anf_scanner_advance (&ahead, last + 1);
  /* A layout follows the sizes. */
  if (shared != NULL && anf_scanner_sees (&ahead, '{'))
    shared = peek_until (parser, parser->types, '}', &last);
  if (shared != NULL && shared->value != NULL)
    {
      anf_scanner_advance (scanner, last + 1);
      return anf_type_ref (shared->value);
    }
  type = anf_scan_type (scanner);
  if (shared != NULL && scanner->last == last)
    shared->value = anf_type_ref (type);
  return type;
}

static gboolean
scan_placement (AnfParser *parser, AnfNode *node)
{
  AnfScanner *scanner = &parser->scanner;

  for (AnfStorage storage = ANF_STORAGE_VIEW; storage <= ANF_STORAGE_HEAP; storage++)
    if (anf_scanner_accept_keyword (scanner, anf_storage_name (storage)))
      {
        anf_node_ensure_placement (node)->storage = storage;
        return TRUE;
      }
  if (anf_scanner_accept_keyword (scanner, "offset"))
    {
      anf_node_ensure_placement (node)->storage = ANF_STORAGE_ARENA;
      anf_node_ensure_placement (node)->offset =
          anf_scanner_integer (scanner, "an offset", 0, G_MAXINT64);
    }
  else if (anf_scanner_accept_keyword (scanner, "frame"))
    anf_node_ensure_placement (node)->frame =
        anf_scanner_integer (scanner, "an offset", 0, G_MAXINT64);
  else if (anf_scanner_accept_keyword (scanner, "scratch"))
    anf_node_ensure_placement (node)->scratch =
        anf_scanner_integer (scanner, "a size", 0, ANF_MAX_ARENA_BYTES);
  else if (anf_scanner_accept_keyword (scanner, "kernel"))
    anf_node_ensure_placement (node)->kernel = anf_parser_scan_name (parser, "a kernel's name");
  else
    return FALSE;
  return TRUE;
}

static void
scan_trailers (AnfParser *parser, AnfNode *node)
{
  AnfScanner *scanner = &parser->scanner;
  Sources sources;

  for (sources.length = 0;;)
    if (anf_scanner_accept_keyword (scanner, "scope"))
      node->scope = anf_parser_scan_string (parser, "a scope in quotes");
    else if (anf_scanner_accept_keyword (scanner, "at"))
      scan_source (parser, ANF_SOURCE_OWN, &sources);
    else if (anf_scanner_accept_keyword (scanner, "forward"))
      scan_source (parser, ANF_SOURCE_FORWARD, &sources);
    else if (anf_scanner_accept_keyword (scanner, "origin"))
      {
        anf_event_unref (node->made_by);
        node->made_by = anf_parser_scan_event (parser, node);
      }
    else if (anf_scanner_accept_keyword (scanner, "failed"))
      parser->module->failed_node = node;
    else if (node->kind != ANF_NODE_CNODE || !g_ascii_islower (*scanner->next)
             || !(scan_placement (parser, node) || anf_scan_quant_clause (scanner, node)))
      break;
  if (sources.length > 0)
    node->sources = share_sources (parser, &sources);
}

static gboolean
fills_too_much (AnfParser *parser, const AnfTensorType *type)
{
  gboolean is_full = parser->filled_bytes >= (gint64) MOST_FILLED_GIB << 30;

  if (anf_scanner_sees (&parser->scanner, '['))
    return FALSE;
  parser->filled_bytes += anf_tensor_type_bytes (type);
  return is_full;
}

static void
scan_value (AnfParser *parser, AnfNode *node)
{
  AnfScanner *scanner = &parser->scanner;
  gboolean is_plain = node->type != NULL && node->type->n_items == 1
                      && anf_node_tensor_type (node)->layout == ANF_LAYOUT_PLAIN;
  gboolean is_in_file = anf_scanner_accept_keyword (scanner, "file");

  /* An input's type may be more general than the value recorded for it. */
  if (!is_plain
      || (!anf_type_is_static (node->type) && (!is_in_file || node->kind == ANF_NODE_CONSTANT)))
    anf_scanner_fail (
        scanner,
        "a value needs a plain type with known sizes before it, as in ': f32[2] = [1, 2]'");
  else if (is_in_file)
    node->file = anf_parser_scan_string (parser, "a file's name in quotes");
  else if (fills_too_much (parser, anf_node_tensor_type (node)))
    anf_scanner_fail (scanner, "single numbers may fill at most %d GiB in all; use files",
                      MOST_FILLED_GIB);
  else
    node->value = anf_scan_tensor (scanner, anf_node_tensor_type (node));
}

static AnfNode *
scan_application (AnfParser *parser, AnfGraph *graph, const char *id)
{
  AnfScanner *scanner = &parser->scanner;
  GPtrArray *args = parser->list;
  AnfNode *applied, *node;

  anf_scanner_expect (scanner, '=');
  applied = scan_applied (parser);
  anf_scanner_expect (scanner, '(');
  g_ptr_array_set_size (args, 0);
  while (anf_scanner_more_items (scanner, args->len, ')'))
    g_ptr_array_add (args, scan_argument (parser, graph));
  if (!anf_scanner_ok (scanner))
    return NULL;
  node = anf_graph_add_cnode (graph, id, applied, args->len, (AnfNode **) args->pdata);
  if (anf_scanner_sees (scanner, '{'))
    node->attrs = scan_shared_attrs (parser);
  return node;
}

void
anf_parser_scan_node (AnfParser *parser, AnfGraph *graph, AnfNodeKind kind)
{
  AnfScanner *scanner = &parser->scanner;
  guint line = scanner->line;
  AnfEntry *entry = anf_parser_scan_id (parser);
  const char *id = entry->text, *name = NULL;
  AnfNode *node = anf_parser_node_of (entry);

  if (node != NULL)
    anf_scanner_fail (scanner, "%%%s is already defined on line %u; ids are unique in a file", id,
                      node->line);
  if (anf_scanner_accept (scanner, '('))
    {
      name = anf_parser_scan_name (parser, "a name");
      anf_scanner_expect (scanner, ')');
    }
  if (kind == ANF_NODE_CNODE)
    node = scan_application (parser, graph, id);
  else
    node = kind == ANF_NODE_CONSTANT ? anf_graph_add_constant (graph, id, NULL)
                                     : anf_graph_add_parameter (graph, id);
  if (node == NULL)
    return;

  node->name = name;
  node->line = line;
  entry->value = node;
  if (anf_scanner_accept (scanner, ':'))
    node->type = scan_shared_type (parser);
  if (kind == ANF_NODE_CONSTANT ? anf_scanner_expect (scanner, '=')
                                : kind == ANF_NODE_PARAMETER && anf_scanner_accept (scanner, '='))
    scan_value (parser, node);
  scan_trailers (parser, node);
  if (!anf_scanner_ok (scanner) || anf_scanner_ends_on_this_line (scanner))
    parser->unfinished = node;
}
