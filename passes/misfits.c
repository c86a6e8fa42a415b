/* Folding and rewriting can show that a node's shapes don't fit, in a branch or a loop that may
 * never run. That graph could only fail, so its results become Fail nodes, and the error waits for
 * a run that gets there. */
#include "passes/passes.h"

#include "ir/ops/control.h"

/* The graphs that only a branch or a loop leads to. Fused groups can't hold a Fail. */
static GPtrArray *
list_optional_graphs (AnfModule *module)
{
  g_autoptr (GPtrArray) callees_first = anf_module_sort_graphs (module, NULL);
  g_autoptr (GHashTable) certain = g_hash_table_new (NULL, NULL);
  GPtrArray *optional = g_ptr_array_new ();

  g_hash_table_add (certain, module->entry);
  for (guint i = callees_first != NULL ? callees_first->len : 0; i-- > 0;)
    {
      AnfGraph *graph = callees_first->pdata[i];

      anf_node_foreach_use (graph->node, use)
        if (anf_node_callee (use->user) == graph
            && g_hash_table_contains (certain, use->user->graph))
          g_hash_table_add (certain, graph);
      if (!g_hash_table_contains (certain, graph) && !anf_graph_is_group (graph))
        g_ptr_array_add (optional, graph);
    }
  return optional;
}

static AnfNode *
add_fail (AnfRewriter *rewriter, AnfTensorType type, const char *message)
{
  return anf_rewriter_add_op (rewriter, &anf_op_fail, anf_fail_attrs (type, message), 0, NULL);
}

/* The effects before @misfit still happen. */
static void
make_fail (AnfRewriter *rewriter, const AnfNode *misfit, const char *message)
{
  g_autoptr (GPtrArray) old = g_ptr_array_new ();
  const AnfGraph *graph = misfit->graph;
  AnfNode *returner = graph->last;
  gboolean is_reached = FALSE;

  for (AnfNode *node = returner->previous; node != NULL; node = node->previous)
    g_ptr_array_add (old, node);
  anf_rewriter_begin (rewriter, "misfit", returner);
  for (guint i = 0; i < anf_node_n_args (returner); i++)
    anf_rewriter_set_input (rewriter, i + 1,
                            add_fail (rewriter, returner->type->items[i], message));
  if (graph->has_effects && anf_node_n_args (returner) == 0)
    anf_rewriter_add_op (
        rewriter, &anf_op_assert, NULL, 1,
        (AnfNode *[]){ add_fail (rewriter, (AnfTensorType){ ANF_DTYPE_BOOL }, message) });
  anf_rewriter_keep (rewriter);
  for (guint i = 0; i < old->len; i++)
    {
      AnfNode *node = old->pdata[i];

      if (anf_node_is_dead (node) || (!is_reached && node->graph != NULL))
        {
          anf_rewriter_begin (rewriter, "misfit", node);
          anf_rewriter_remove (rewriter);
        }
      is_reached |= node == misfit;
    }
}

/* Whether inference failed at a node that making its graph fail would do away with. */
static gboolean
can_defer (AnfModule *module)
{
  g_autoptr (GPtrArray) optional = list_optional_graphs (module);
  const AnfNode *node = module->failed_node;

  return node != NULL && g_ptr_array_find (optional, node->graph, NULL)
         && node->graph->last->type != NULL && node != node->graph->last
         && anf_node_op (node) != &anf_op_fail;
}

gboolean
anf_infer_deferring_misfits (AnfRewriter *rewriter, const AnfFolder *folder, GError **error)
{
  AnfModule *module = anf_rewriter_module (rewriter);
  GError *cause = NULL;

  while (!anf_infer_types (rewriter, folder, &cause))
    {
      if (!can_defer (module))
        {
          g_propagate_error (error, cause);
          return FALSE;
        }
      make_fail (rewriter, module->failed_node, cause->message);
      module->failure = NULL;
      module->failed_node = NULL;
      g_clear_error (&cause);
    }
  return TRUE;
}

static gboolean
has_misfit (const AnfGraph *graph)
{
  anf_graph_foreach_node (graph, node)
    {
      g_autoptr (AnfType) type = NULL;

      if (node->kind != ANF_NODE_CNODE)
        continue;
      type = anf_node_infer (node, NULL);
      if (type == NULL)
        return TRUE;
    }
  return FALSE;
}

gboolean
anf_defer_misfits (AnfRewriter *rewriter, GError **error)
{
  g_autoptr (GPtrArray) optional = list_optional_graphs (anf_rewriter_module (rewriter));

  for (guint i = 0; i < optional->len; i++)
    if (has_misfit (optional->pdata[i]))
      return anf_infer_deferring_misfits (rewriter, NULL, error);
  return TRUE;
}
