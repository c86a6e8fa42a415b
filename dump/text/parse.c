#include "dump/text/text.h"

#include "core/text.h"
#include "dump/text/literals.h"
#include "ir/build.h"
#include "ir/op.h"

typedef struct
{
  AnfScanner scanner;
  AnfModule *module;
  GHashTable *values;    /* id -> node */
  GHashTable *undefined; /* a graph that has been used but not defined -> where it was first used */
  GPtrArray *defined;    /* graphs, in the order of the text */
  GPtrArray *list;       /* scratch */
} Parser;

static const char *
intern (Parser *parser, const char *text)
{
  return anf_module_intern (parser->module, text);
}

static const char *
scan_id (Parser *parser)
{
  const char *id;

  anf_scanner_expect (&parser->scanner, '%');
  id = anf_scanner_word (&parser->scanner, "an id");
  if (!g_utf8_validate (id, -1, NULL))
    anf_scanner_fail (&parser->scanner, "this id is not UTF-8; save the file as UTF-8");
  return anf_module_claim_id (parser->module, id);
}

/* A graph may be used before it is defined. */
static AnfGraph *
scan_graph_name (Parser *parser)
{
  const char *name;
  AnfGraph *graph;

  anf_scanner_expect (&parser->scanner, '@');
  name = anf_scanner_name (&parser->scanner, "a graph's name");
  graph = anf_module_find_graph (parser->module, name);
  if (graph == NULL)
    {
      graph = anf_module_add_graph (parser->module, name);
      g_hash_table_insert (parser->undefined, graph, (gpointer) parser->scanner.last);
    }
  return graph;
}

static AnfNode *
scan_argument (Parser *parser, const AnfGraph *graph)
{
  AnfScanner *scanner = &parser->scanner;
  const char *id;
  AnfNode *value;

  if (anf_scanner_sees (scanner, '@'))
    return scan_graph_name (parser)->node;
  if (anf_scanner_accept_keyword (scanner, "none"))
    return NULL;
  if (!anf_scanner_sees (scanner, '%'))
    anf_scanner_fail_expected (scanner, "%value, @graph or none");
  id = scan_id (parser);
  value = g_hash_table_lookup (parser->values, id);
  if (value == NULL)
    anf_scanner_fail (scanner, "%%%s is not defined above", id);
  else if (value->graph != graph)
    anf_scanner_fail (scanner, "%%%s belongs to @%s; pass it in as a parameter", id,
                      value->graph->name);
  return value;
}

static void
refuse_op (Parser *parser, const char *name)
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
scan_applied (Parser *parser)
{
  const char *name;
  const AnfOp *op;

  if (anf_scanner_sees (&parser->scanner, '@'))
    return scan_graph_name (parser)->node;
  name = anf_scanner_word (&parser->scanner, "an op or @graph");
  op = anf_op_find (name);
  if (op != NULL)
    return anf_module_primitive (parser->module, op);
  /* An unsupported op may be why the compilation failed. */
  if (parser->module->failure != NULL && *name != '\0')
    return anf_module_primitive (parser->module, anf_op_opaque (name));
  refuse_op (parser, name);
  return NULL;
}

/* Appends to the scratch list. */
static void
scan_id_list (Parser *parser)
{
  anf_scanner_expect (&parser->scanner, '(');
  for (guint n_read = 0; anf_scanner_more_items (&parser->scanner, n_read, ')'); n_read++)
    g_ptr_array_add (parser->list, (gpointer) scan_id (parser));
}

/* "stage:rule(%1, %2)". The ids go to the scratch list. */
static void
scan_cause (Parser *parser, const char **stage, const char **rule)
{
  *stage = intern (parser, anf_scanner_name (&parser->scanner, "a stage's name"));
  anf_scanner_expect (&parser->scanner, ':');
  *rule = intern (parser, anf_scanner_name (&parser->scanner, "a rule's name"));
  g_ptr_array_set_size (parser->list, 0);
  scan_id_list (parser);
}

/* @made is the node whose origin this is, or NULL if the text lists the new nodes. */
static AnfEvent *
scan_event (Parser *parser, const AnfNode *made)
{
  const char *word = anf_scanner_word (&parser->scanner, "a kind of event"), *stage, *rule;
  AnfEventKind kind = ANF_EVENT_CREATED;
  AnfEvent *event;
  guint n_old;

  if (!anf_event_kind_from_name (word, &kind))
    anf_scanner_fail (&parser->scanner, "unknown kind of event '%s'", word);
  scan_cause (parser, &stage, &rule);
  n_old = parser->list->len;
  if (made != NULL)
    g_ptr_array_add (parser->list, (gpointer) made->id);
  else if (anf_scanner_accept_keyword (&parser->scanner, "to"))
    scan_id_list (parser);

  event = anf_event_new (kind, stage, rule, n_old, parser->list->len - n_old);
  for (guint i = 0; i < parser->list->len; i++)
    event->old_ids[i] = parser->list->pdata[i];
  return event;
}

static void
scan_remark (Parser *parser)
{
  AnfRemark remark;

  scan_cause (parser, &remark.stage, &remark.rule);
  if (parser->list->len != 1)
    {
      anf_scanner_fail (&parser->scanner, "a remark is about one node");
      return;
    }
  remark.node_id = parser->list->pdata[0];
  remark.text = intern (parser, anf_scanner_string (&parser->scanner, "the remark's text"));
  g_array_append_val (parser->module->remarks, remark);
}

static void
scan_source (Parser *parser, AnfNode *node)
{
  AnfScanner *scanner = &parser->scanner;
  const char *file = intern (parser, anf_scanner_string (scanner, "a file's name in quotes"));
  guint line;

  anf_scanner_expect (scanner, ':');
  line = anf_scanner_integer (scanner, "a line number", 0, G_MAXINT);
  anf_node_add_source (node, file, line,
                       anf_scanner_sees (scanner, '"') ? anf_scanner_string (scanner, "the line")
                                                       : NULL);
}

static gboolean
scan_placement (Parser *parser, AnfPlacement *placement)
{
  AnfScanner *scanner = &parser->scanner;

  for (AnfStorage storage = ANF_STORAGE_VIEW; storage <= ANF_STORAGE_HEAP; storage++)
    if (anf_scanner_accept_keyword (scanner, anf_storage_name (storage)))
      {
        placement->storage = storage;
        return TRUE;
      }
  if (anf_scanner_accept_keyword (scanner, "offset"))
    {
      placement->storage = ANF_STORAGE_ARENA;
      placement->offset = anf_scanner_integer (scanner, "an offset", 0, G_MAXINT64);
    }
  else if (anf_scanner_accept_keyword (scanner, "frame"))
    placement->frame = anf_scanner_integer (scanner, "an offset", 0, G_MAXINT64);
  else if (anf_scanner_accept_keyword (scanner, "scratch"))
    placement->scratch = anf_scanner_integer (scanner, "a size", 0, ANF_MAX_ARENA_BYTES);
  else if (anf_scanner_accept_keyword (scanner, "kernel"))
    placement->kernel = intern (parser, anf_scanner_name (scanner, "a kernel's name"));
  else
    return FALSE;
  return TRUE;
}

static void
scan_trailers (Parser *parser, AnfNode *node)
{
  AnfScanner *scanner = &parser->scanner;

  for (;;)
    if (anf_scanner_accept_keyword (scanner, "scope"))
      anf_node_set_scope (node, anf_scanner_string (scanner, "a scope in quotes"));
    else if (anf_scanner_accept_keyword (scanner, "at"))
      scan_source (parser, node);
    else if (anf_scanner_accept_keyword (scanner, "origin"))
      {
        anf_event_unref (node->made_by);
        node->made_by = scan_event (parser, node);
      }
    else if (anf_scanner_accept_keyword (scanner, "failed"))
      parser->module->failed_node = node;
    else if (node->kind != ANF_NODE_CNODE || !scan_placement (parser, &node->placement))
      return;
}

static void
scan_value (Parser *parser, AnfNode *node)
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
    node->file = intern (parser, anf_scanner_string (scanner, "a file's name in quotes"));
  else
    node->value = anf_scan_tensor (scanner, anf_node_tensor_type (node));
}

static AnfNode *
scan_application (Parser *parser, AnfGraph *graph, const char *id)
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
    node->attrs = anf_scan_attrs (scanner);
  return node;
}

static void
scan_node (Parser *parser, AnfGraph *graph, AnfNodeKind kind)
{
  AnfScanner *scanner = &parser->scanner;
  guint line = scanner->line;
  const char *id = scan_id (parser), *name = NULL;
  AnfNode *node = g_hash_table_lookup (parser->values, id);

  if (node != NULL)
    anf_scanner_fail (scanner, "%%%s is already defined on line %u; ids are unique in a file", id,
                      node->line);
  if (anf_scanner_accept (scanner, '('))
    {
      name = intern (parser, anf_scanner_name (scanner, "a name"));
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
  g_hash_table_insert (parser->values, (gpointer) id, node);
  if (anf_scanner_accept (scanner, ':'))
    node->type = anf_scan_type (scanner);
  if (kind == ANF_NODE_CONSTANT ? anf_scanner_expect (scanner, '=')
                                : kind == ANF_NODE_PARAMETER && anf_scanner_accept (scanner, '='))
    scan_value (parser, node);
  scan_trailers (parser, node);
}

static void
scan_graph (Parser *parser)
{
  AnfScanner *scanner = &parser->scanner;
  AnfGraph *graph = scan_graph_name (parser);

  if (!g_hash_table_remove (parser->undefined, graph))
    anf_scanner_fail (scanner, "@%s is already defined", graph->name);
  else
    g_ptr_array_add (parser->defined, graph);
  anf_scanner_expect (scanner, '(');
  while (anf_scanner_more_items (scanner, graph->parameters->len, ')'))
    scan_node (parser, graph, ANF_NODE_PARAMETER);
  if (anf_scanner_accept_keyword (scanner, "arena"))
    graph->arena_bytes = anf_scanner_integer (scanner, "a size", 0, ANF_MAX_ARENA_BYTES);

  anf_scanner_expect (scanner, '{');
  while (anf_scanner_ok (scanner) && !anf_scanner_accept (scanner, '}'))
    if (anf_scanner_accept_keyword (scanner, "const"))
      scan_node (parser, graph, ANF_NODE_CONSTANT);
    else if (anf_scanner_sees (scanner, '%'))
      scan_node (parser, graph, ANF_NODE_CNODE);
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
scan_header (Parser *parser)
{
  AnfScanner *scanner = &parser->scanner;
  AnfModule *module = parser->module;

  scan_version (scanner);
  for (;;)
    if (anf_scanner_accept_keyword (scanner, "stage"))
      module->stage = intern (parser, anf_scanner_name (scanner, "a stage's name"));
    else if (anf_scanner_accept_keyword (scanner, "compilation"))
      module->compilation = intern (parser, anf_scanner_name (scanner, "a fingerprint"));
    else if (anf_scanner_accept_keyword (scanner, "entry"))
      module->entry = scan_graph_name (parser);
    else if (anf_scanner_accept_keyword (scanner, "error"))
      module->failure = intern (parser, anf_scanner_string (scanner, "a message in quotes"));
    else
      return;
}

static void
scan_file (Parser *parser)
{
  AnfScanner *scanner = &parser->scanner;
  GPtrArray *graphs = parser->module->graphs;

  scan_header (parser);
  while (anf_scanner_ok (scanner) && (scanner->next < scanner->end || parser->defined->len == 0))
    if (anf_scanner_accept_keyword (scanner, "graph"))
      scan_graph (parser);
    else if (anf_scanner_accept_keyword (scanner, "event"))
      g_ptr_array_add (parser->module->events, scan_event (parser, NULL));
    else if (anf_scanner_accept_keyword (scanner, "remark"))
      scan_remark (parser);
    else
      anf_scanner_fail_expected (scanner, "a graph");

  for (guint i = 0; i < graphs->len && anf_scanner_ok (scanner); i++)
    if (g_hash_table_contains (parser->undefined, graphs->pdata[i]))
      {
        scanner->last = g_hash_table_lookup (parser->undefined, graphs->pdata[i]);
        anf_scanner_fail (scanner, "@%s is not defined",
                          anf_module_graph (parser->module, i)->name);
      }
  if (anf_scanner_ok (scanner))
    memcpy (graphs->pdata, parser->defined->pdata, graphs->len * sizeof (gpointer));
}

static AnfModule *
parse_with (void (*scan) (Parser *), const char *text, gsize length, const char *path,
            GError **error)
{
  g_autoptr (AnfModule) module = anf_module_new ();
  g_autoptr (GHashTable) values = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) undefined = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) defined = g_ptr_array_new ();
  g_autoptr (GPtrArray) list = g_ptr_array_new ();
  Parser parser = {
    .module = module, .values = values, .undefined = undefined, .defined = defined, .list = list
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
  return g_steal_pointer (&module);
}

AnfModule *
anf_text_parse (const char *text, gsize length, const char *path, GError **error)
{
  return parse_with (scan_file, text, length, path, error);
}

AnfModule *
anf_text_parse_header (const char *text, gsize length, const char *path, GError **error)
{
  return parse_with (scan_header, text, length, path, error);
}
