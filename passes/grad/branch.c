/* The gradient of an If is an If on the same condition. Each of its branches computes again what it
 * needs of the forward one, so nothing of a branch that was not taken ever runs. */
#include "passes/grad/backward.h"

#include "ir/ops/control.h"

/* Its parameters are the captures, and then the gradients that the If has. */
static gboolean
write_branch (AnfBackward *outer, const AnfNode *node, guint arg, const gboolean *active,
              AnfGraphDraft *draft, GError **error)
{
  const AnfGraph *branch = anf_node_arg (node, arg)->target;
  g_autoptr (GPtrArray) results = g_ptr_array_new ();
  g_auto (AnfBackward) backward = { 0 };

  *draft = anf_graph_draft_new (outer->draft->expansion, branch, "backward");
  if (!anf_graph_draft_copy (draft, branch, TRUE, error))
    return FALSE;
  backward = anf_backward_new (draft, draft, active);
  draft->cause = node;
  for (guint i = 0; i < node->type->n_items; i++)
    if (anf_backward_gradients_of (outer, node)[i] != NULL)
      anf_backward_add (&backward, anf_node_arg (draft->returner, i), 0,
                        anf_graph_draft_add_parameter (draft, &node->type->items[i]));
  if (!anf_backward_run (&backward, error))
    return FALSE;
  draft->cause = node;
  for (guint i = 0; i < branch->parameters->len; i++)
    if (active[i])
      g_ptr_array_add (results,
                       anf_backward_total (&backward, anf_graph_parameter (draft->graph, i)));
  anf_graph_draft_close (draft, results);
  return TRUE;
}

/* Adds to @args those of @offered that either branch reads, and drops the other parameters. */
static void
pass_what_is_read (AnfBackward *backward, AnfGraphDraft branches[2], GPtrArray *offered, guint n_forward,
                   GPtrArray *args)
{
  g_autoptr (GPtrArray) of_first = g_ptr_array_new ();
  g_autoptr (GPtrArray) of_second = g_ptr_array_new ();

  for (guint i = 0; i < offered->len; i++)
    {
      AnfNode *first = anf_graph_parameter (branches[0].graph, i),
              *second = anf_graph_parameter (branches[1].graph, i);

      if (first->uses == NULL && second->uses == NULL)
        continue;
      g_ptr_array_add (of_first, first);
      g_ptr_array_add (of_second, second);
      g_ptr_array_add (args, i < n_forward ? anf_backward_fetch (backward, offered->pdata[i])
                                           : offered->pdata[i]);
    }
  anf_graph_draft_keep_parameters (&branches[0], of_first);
  anf_graph_draft_keep_parameters (&branches[1], of_second);
}

gboolean
anf_backward_through_if (AnfBackward *backward, AnfNode *node, GError **error)
{
  g_autoptr (GArray) types = g_array_new (FALSE, FALSE, sizeof (AnfTensorType));
  g_autoptr (GPtrArray) offered = g_ptr_array_new ();
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  g_autofree gboolean *active = anf_backward_find_active (backward, node);
  AnfGraphDraft branches[2];
  AnfNode *gradients;

  g_ptr_array_add (args, anf_backward_fetch (backward, anf_node_arg (node, 0)));
  for (guint side = 0; side < 2; side++)
    {
      if (!write_branch (backward, node, 1 + side, active, &branches[side], error))
        return FALSE;
      g_ptr_array_add (args, branches[side].graph->node);
    }
  for (guint i = 0; i < anf_node_n_passed (node); i++)
    {
      g_ptr_array_add (offered, anf_node_passed_arg (node, i));
      if (active[i])
        g_array_append_vals (types, anf_node_tensor_type (anf_node_passed_arg (node, i)), 1);
    }
  for (guint i = 0; i < node->type->n_items; i++)
    if (anf_backward_gradients_of (backward, node)[i] != NULL)
      g_ptr_array_add (offered, anf_backward_gradients_of (backward, node)[i]);
  pass_what_is_read (backward, branches, offered, anf_node_n_passed (node), args);

  gradients = anf_graph_draft_add_control (backward->draft, &anf_op_if, NULL, types, args);
  for (guint i = 0, item = 0; i < anf_node_n_passed (node); i++)
    if (active[i])
      anf_backward_add (backward, anf_node_passed_arg (node, i), 0,
                        anf_graph_draft_add_item (backward->draft, gradients, item++));
  return TRUE;
}
