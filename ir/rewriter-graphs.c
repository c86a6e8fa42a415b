/* Changes to whole graphs: their copies, their parameters and their order. */
#include "ir/rewriter-private.h"

#include "ir/build.h"

AnfGraph *
anf_rewriter_clone_graph (AnfRewriter *rewriter, const AnfGraph *graph)
{
  g_autoptr (GHashTable) copies = g_hash_table_new (NULL, NULL);
  AnfGraph *clone = anf_module_add_graph (rewriter->module, graph->name);

  for (guint i = 0; i < graph->parameters->len; i++)
    anf_node_take_type (
        anf_rewriter_clone_into (rewriter, clone, anf_graph_parameter (graph, i), copies), NULL);
  anf_graph_foreach_node (graph, node)
    {
      AnfNode *copy = anf_rewriter_clone_into (rewriter, clone, node, copies);

      if (copy->kind == ANF_NODE_CNODE)
        anf_node_take_type (copy, NULL);
    }
  return clone;
}

AnfNode *
anf_rewriter_add_parameter (AnfRewriter *rewriter, AnfGraph *graph, const AnfNode *like)
{
  AnfNode *parameter = anf_graph_add_parameter (graph, NULL);

  parameter->name = anf_node_label (like);
  parameter->type = anf_type_ref (like->type);
  anf_node_set_made_by (parameter,
                        anf_rewriter_record_pair (rewriter, ANF_EVENT_CREATED, like, parameter));
  return parameter;
}

void
anf_rewriter_insert_parameters (AnfRewriter *rewriter, AnfGraph *graph, guint position,
                                const GPtrArray *likes)
{
  GPtrArray *parameters = graph->parameters;

  for (guint i = position; i < parameters->len; i++)
    anf_rewriter_note_change (rewriter, parameters->pdata[i]);
  for (guint i = 0; i < likes->len; i++)
    {
      anf_rewriter_add_parameter (rewriter, graph, likes->pdata[i]);
      g_ptr_array_insert (parameters, (gint) (position + i),
                          g_ptr_array_steal_index (parameters, parameters->len - 1));
    }
  for (guint i = position; i < parameters->len; i++)
    anf_graph_parameter (graph, i)->position = i;
}

void
anf_rewriter_remove_parameters (AnfRewriter *rewriter, AnfGraph *graph, const gboolean *flags)
{
  guint first = rewriter->removed->len;
  gboolean is_shifted = FALSE;

  for (guint i = 0; i < graph->parameters->len; i++)
    {
      is_shifted |= flags[i];
      if (is_shifted && !flags[i])
        anf_rewriter_note_change (rewriter, anf_graph_parameter (graph, i));
    }
  anf_graph_detach_parameters (graph, flags, rewriter->removed);
  anf_rewriter_note (rewriter, ANF_EVENT_REMOVED, rewriter->removed->len - first,
                     rewriter->removed->pdata + first, 0, NULL);
}

void
anf_rewriter_bind_parameter (AnfRewriter *rewriter, const AnfNode *constant)
{
  g_autoptr (GHashTable) copies = g_hash_table_new (NULL, NULL);
  AnfNode *copy = anf_rewriter_clone_into (rewriter, rewriter->root->graph, constant, copies);

  anf_node_move_before (copy, copy->graph->first);
  anf_node_foreach_use (rewriter->root, use)
    anf_rewriter_note_change (rewriter, use->user);
  anf_rewriter_redirect_readers (rewriter, copy);
}

GPtrArray *
anf_rewriter_outline (AnfRewriter *rewriter, const char *name)
{
  g_autofree char *full_name = g_strdup_printf ("%s.%s", name, rewriter->root->id);
  g_autoptr (GHashTable) copies = g_hash_table_new (NULL, NULL);
  AnfGraph *graph = anf_module_add_graph (rewriter->module, full_name);
  GPtrArray *args = g_ptr_array_new ();
  AnfNode *last = NULL;

  g_ptr_array_add (args, graph->node);
  for (guint i = 0; i <= rewriter->absorbed->len; i++)
    {
      const AnfNode *member =
          i < rewriter->absorbed->len ? rewriter->absorbed->pdata[i] : rewriter->root;

      for (guint arg = 1; arg < member->n_inputs; arg++)
        {
          AnfNode *input = anf_node_input (member, arg);

          if (!anf_node_is_value (input) || g_hash_table_contains (copies, input))
            continue;
          if (anf_node_constant (input) != NULL && input->value->n_elements == 1)
            anf_rewriter_clone_into (rewriter, graph, input, copies);
          else
            {
              g_hash_table_insert (copies, input,
                                   anf_rewriter_add_parameter (rewriter, graph, input));
              g_ptr_array_add (args, input);
            }
        }
      last = anf_rewriter_clone_into (rewriter, graph, member, copies);
      last->name = anf_node_label (member);
    }
  last = anf_graph_add_cnode (graph, NULL, anf_module_primitive (rewriter->module, &anf_op_return),
                              1, &last);
  last->type = anf_type_ref (rewriter->root->type);
  anf_node_set_name (last, NULL);
  anf_node_set_made_by (
      last, anf_rewriter_record_pair (rewriter, ANF_EVENT_CREATED, rewriter->root, last));
  return args;
}

void
anf_rewriter_reorder (AnfRewriter *rewriter, const char *rule, GPtrArray *order)
{
  g_autoptr (GHashTable) passed = g_hash_table_new (NULL, NULL);
  AnfNode *place = ((AnfNode *) order->pdata[0])->graph->first;

  rewriter->rule = rule;
  for (guint i = 0; i < order->len; i++)
    {
      AnfNode *node = order->pdata[i];

      for (; place->kind == ANF_NODE_CONSTANT; place = place->next)
        g_hash_table_add (passed, place);
      if (node == place)
        {
          place = place->next;
          continue;
        }
      for (guint arg = 1; arg < node->n_inputs; arg++)
        if (anf_node_input (node, arg)->kind == ANF_NODE_CONSTANT
            && g_hash_table_add (passed, anf_node_input (node, arg)))
          anf_node_move_before (anf_node_input (node, arg), place);
      anf_node_move_before (node, place);
      anf_rewriter_note_change (rewriter, node);
    }
}

gboolean
anf_rewriter_remove_unused_graphs (AnfRewriter *rewriter, GError **error)
{
  AnfModule *module = rewriter->module;
  g_autoptr (GPtrArray) reached = anf_module_sort_graphs (module, error);
  g_autofree gboolean *is_reached = g_new0 (gboolean, module->n_indexes);

  if (reached == NULL)
    return FALSE;
  for (guint i = 0; i < reached->len; i++)
    is_reached[((AnfGraph *) reached->pdata[i])->node->index] = TRUE;

  rewriter->rule = "unused-graph";
  for (guint i = 0; i < module->graphs->len; i++)
    {
      AnfGraph *graph = anf_module_graph (module, i);
      g_autoptr (GPtrArray) nodes = NULL;

      if (is_reached[graph->node->index])
        continue;
      nodes = g_ptr_array_new ();
      g_ptr_array_extend (nodes, graph->parameters, NULL, NULL);
      anf_graph_foreach_node (graph, node)
        {
          g_ptr_array_add (nodes, node);
          g_hash_table_remove (rewriter->remarks, node);
        }
      anf_rewriter_note (rewriter, ANF_EVENT_REMOVED, nodes->len, nodes->pdata, 0, NULL);
    }
  anf_module_keep_graphs (module, reached);
  return TRUE;
}
