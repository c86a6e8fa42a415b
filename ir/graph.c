#include "ir/graph.h"

#include "core/error.h"
#include "core/text.h"
#include "ir/build.h"
#include "ir/op.h"

/* An error message lists no more of a node's arguments than this. */
#define MOST_ARGS_SHOWN 8

const char *
anf_storage_name (AnfStorage storage)
{
  static const char *const names[] = {
    [ANF_STORAGE_UNPLANNED] = "unplanned", [ANF_STORAGE_ARENA] = "arena",
    [ANF_STORAGE_VIEW] = "view",           [ANF_STORAGE_RESULT] = "result",
    [ANF_STORAGE_HEAP] = "heap",
  };

  return names[storage];
}

AnfGraph *
anf_module_find_graph (const AnfModule *module, const char *name)
{
  return g_hash_table_lookup (module->graphs_by_name, name);
}

GPtrArray *
anf_module_list_nodes (const AnfModule *module)
{
  GPtrArray *nodes = g_ptr_array_new ();

  for (guint i = 0; i < module->graphs->len; i++)
    {
      AnfGraph *graph = anf_module_graph (module, i);

      g_ptr_array_extend (nodes, graph->parameters, NULL, NULL);
      anf_graph_foreach_node (graph, node)
        g_ptr_array_add (nodes, node);
    }
  return nodes;
}

guint
anf_module_count_cnodes (const AnfModule *module)
{
  guint count = 0;

  for (guint i = 0; i < module->graphs->len; i++)
    anf_graph_foreach_node (anf_module_graph (module, i), node)
      count += node->kind == ANF_NODE_CNODE;
  return count;
}

#define BEING_VISITED G_MAXUINT

typedef struct
{
  GPtrArray *applications; /* the AnfUses of graphs within it */
  guint height;            /* how many levels it takes, itself included, once it is visited */
} Visit;

static void
visit_free (gpointer visit)
{
  g_ptr_array_unref (((Visit *) visit)->applications);
  g_free (visit);
}

static gboolean
visit_graph (AnfGraph *graph, guint depth, GHashTable *visits, GPtrArray *sorted, GError **error)
{
  Visit *visit = g_hash_table_lookup (visits, graph);
  guint height = 1;

  visit->height = BEING_VISITED;
  for (guint i = 0; i < visit->applications->len; i++)
    {
      const AnfUse *use = visit->applications->pdata[i];
      const Visit *callee = g_hash_table_lookup (visits, use->value->target);

      if (callee->height == BEING_VISITED)
        {
          g_set_error (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
                       "@%s ends up calling itself, and recursion is not supported",
                       use->value->target->name);
          return anf_node_blame (use->user, error);
        }
      if (depth + MAX (callee->height, 1) > ANF_MAX_NESTING)
        {
          g_set_error (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
                       "calls and branches nest deeper than the limit of %d", ANF_MAX_NESTING);
          return anf_node_blame (use->user, error);
        }
      if (callee->height == 0
          && !visit_graph (use->value->target, depth + 1, visits, sorted, error))
        return FALSE;
      height = MAX (height, callee->height + 1);
    }
  visit->height = height;
  g_ptr_array_add (sorted, graph);
  return TRUE;
}

/* The graphs' use lists give the calls, so no other node is looked at. */
GPtrArray *
anf_module_sort_graphs (AnfModule *module, GError **error)
{
  g_autoptr (GHashTable) visits = g_hash_table_new_full (NULL, NULL, NULL, visit_free);
  g_autoptr (GPtrArray) sorted = g_ptr_array_new ();

  for (guint i = 0; i < module->graphs->len; i++)
    g_hash_table_insert (visits, anf_module_graph (module, i),
                         g_memdup2 (&(Visit){ g_ptr_array_new () }, sizeof (Visit)));
  for (guint i = 0; i < module->graphs->len; i++)
    anf_node_foreach_use (anf_module_graph (module, i)->node, use)
      g_ptr_array_add (((Visit *) g_hash_table_lookup (visits, use->user->graph))->applications,
                       use);
  return visit_graph (module->entry, 1, visits, sorted, error) ? g_steal_pointer (&sorted) : NULL;
}

void
anf_node_append_reference (const AnfNode *node, GString *out)
{
  if (anf_node_is_value (node))
    g_string_append (g_string_append_c (out, '%'), node->id);
  else if (node->kind == ANF_NODE_GRAPH)
    anf_text_append_name (g_string_append_c (out, '@'), node->target->name);
  else
    g_string_append (out, node->kind == ANF_NODE_PRIMITIVE ? node->op->name : "none");
}

char *
anf_node_to_reference (const AnfNode *node)
{
  GString *out = g_string_new (NULL);

  anf_node_append_reference (node, out);
  return g_string_free (out, FALSE);
}

/* " = Add(f32[2], f32[3])" */
static void
append_application (const AnfNode *node, GString *out)
{
  anf_node_append_reference (anf_node_input (node, 0), g_string_append (out, " = "));
  g_string_append_c (out, '(');
  for (guint i = 1; i < node->n_inputs && i <= MOST_ARGS_SHOWN; i++)
    {
      const AnfNode *input = anf_node_input (node, i);

      if (i > 1)
        g_string_append (out, ", ");
      if (input->type != NULL)
        anf_type_append (input->type, out);
      else
        anf_node_append_reference (input, out);
    }
  g_string_append (out, anf_node_n_args (node) > MOST_ARGS_SHOWN ? ", …)" : ")");
}

gboolean
anf_node_locate_error (const AnfNode *node, GError **error)
{
  const char *path = node->graph->module->path;
  GString *message;

  if (error == NULL)
    return FALSE;
  message = g_string_new (NULL);
  if (path != NULL && node->line > 0)
    g_string_append_printf (message, "%s:%u: ", path, node->line);
  else if (path != NULL)
    g_string_append_printf (message, "%s: ", path);
  anf_node_append_reference (node, message);
  if (node->name != NULL)
    g_string_append_printf (message, "(%s)", node->name);
  if (node->kind == ANF_NODE_CNODE)
    append_application (node, message);
  g_string_append_printf (message, ": %s", (*error)->message);
  for (guint i = 0; i < anf_node_n_sources (node); i++)
    {
      const AnfSource *source = anf_node_source (node, i);

      g_string_append_printf (message, "\n  at %s:%u", source->file, source->line);
      if (source->text != NULL)
        g_string_append_printf (message, ": %s", source->text);
    }
  g_free ((*error)->message);
  (*error)->message = g_string_free (message, FALSE);
  return FALSE;
}

gboolean
anf_node_blame (AnfNode *node, GError **error)
{
  AnfModule *module = node->graph->module;

  if (error == NULL)
    return FALSE;
  anf_node_locate_error (node, error);
  module->failed_node = node;
  module->failure = anf_module_intern (module, (*error)->message);
  return FALSE;
}
