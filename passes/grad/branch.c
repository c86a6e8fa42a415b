/* The gradient of an If is an If on the same condition. Each of its branches computes again what it
 * needs of the forward one, so nothing of a branch that was not taken ever runs. */
#include "passes/grad/backward.h"

#include "ir/ops/control.h"

/* Its parameters are the captures, and then the If's gradients, each followed by its condition. */
static gboolean
write_branch (AnfBackward *outer, const AnfNode *node, const AnfGraph *branch,
              const gboolean *active, AnfGraphDraft *draft, AnfBackward *backward, GError **error)
{
  const AnfGradient *seeds = anf_backward_gradients_of (outer, node);

  *draft = anf_graph_draft_new (outer->draft->expansion, branch, "backward");
  if (!anf_graph_draft_copy (draft, branch, TRUE, error))
    return FALSE;
  *backward = anf_backward_new (draft, draft, active);
  draft->cause = node;
  for (guint i = 0; i < node->type->n_items; i++)
    {
      AnfGradient seed = seeds[i];

      if (seed.value == NULL)
        continue;
      seed.value = anf_graph_draft_add_parameter (draft, &node->type->items[i]);
      if (seed.condition != NULL)
        seed.condition =
            anf_graph_draft_add_parameter (draft, anf_node_tensor_type (seed.condition));
      anf_backward_add (backward, anf_node_arg (draft->returner, i), 0, seed);
    }
  return anf_backward_run (backward, error);
}

static const AnfGradient *
gradient_of_capture (AnfBackward *branch, guint i)
{
  return anf_backward_gradients_of (branch, anf_graph_parameter (branch->draft->graph, i));
}

static gboolean
is_certain (const AnfGradient *gradient)
{
  return gradient->value != NULL && gradient->condition == NULL;
}

/* Its results are the active captures' gradients, each followed by its condition if @is_doubtful.
 */
static void
close_branch (AnfBackward *branch, const AnfNode *node, const gboolean *active,
              const gboolean *is_doubtful)
{
  g_autoptr (GPtrArray) results = g_ptr_array_new ();
  AnfGraphDraft *draft = branch->draft;

  draft->cause = node;
  for (guint i = 0; i < anf_node_n_passed (node); i++)
    {
      const AnfGradient *gradient = gradient_of_capture (branch, i);

      if (active[i])
        g_ptr_array_add (results,
                         anf_backward_total (branch, anf_graph_parameter (draft->graph, i)));
      if (is_doubtful[i])
        g_ptr_array_add (results, gradient->condition != NULL
                                      ? gradient->condition
                                      : anf_graph_draft_add_constant (
                                          draft, anf_tensor_new_scalar (ANF_DTYPE_BOOL,
                                                                        gradient->value != NULL)));
    }
  anf_graph_draft_close (draft, results);
}

/* Adds to @args those of @offered that either branch reads, and drops the other parameters. */
static void
pass_what_is_read (AnfBackward *backward, AnfGraphDraft branches[2], GPtrArray *offered,
                   guint n_forward, GPtrArray *args)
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

static AnfNode *
add_backward_if (AnfBackward *backward, const AnfNode *node, AnfGraphDraft branches[2])
{
  const AnfGradient *seeds = anf_backward_gradients_of (backward, node);
  const AnfType *returned = branches[0].graph->last->type;
  g_autoptr (GArray) types = g_array_new (FALSE, FALSE, sizeof (AnfTensorType));
  g_autoptr (GPtrArray) offered = g_ptr_array_new ();
  g_autoptr (GPtrArray) args = g_ptr_array_new ();

  for (guint i = 0; i < anf_node_n_passed (node); i++)
    g_ptr_array_add (offered, anf_node_passed_arg (node, i));
  for (guint i = 0; i < node->type->n_items; i++)
    {
      if (seeds[i].value != NULL)
        g_ptr_array_add (offered, seeds[i].value);
      if (seeds[i].condition != NULL)
        g_ptr_array_add (offered, seeds[i].condition);
    }
  g_ptr_array_add (args, anf_backward_fetch (backward, anf_node_arg (node, 0)));
  g_ptr_array_add (args, branches[0].graph->node);
  g_ptr_array_add (args, branches[1].graph->node);
  pass_what_is_read (backward, branches, offered, anf_node_n_passed (node), args);
  g_array_append_vals (types, returned->items, returned->n_items);
  return anf_graph_draft_add_control (backward->draft, &anf_op_if, NULL, types, args);
}

gboolean
anf_backward_through_if (AnfBackward *backward, AnfNode *node, GError **error)
{
  g_autofree gboolean *active = anf_backward_find_active (backward, node);
  g_autofree gboolean *is_doubtful = g_new0 (gboolean, anf_node_n_passed (node) + 1);
  g_auto (AnfBackward) taken = { 0 };
  g_auto (AnfBackward) otherwise = { 0 };
  AnfGraphDraft branches[2];
  AnfNode *results;

  if (!write_branch (backward, node, anf_node_arg (node, 1)->target, active, &branches[0], &taken,
                     error)
      || !write_branch (backward, node, anf_node_arg (node, 2)->target, active, &branches[1],
                        &otherwise, error))
    return FALSE;
  for (guint i = 0; i < anf_node_n_passed (node); i++)
    is_doubtful[i] = active[i]
                     && !(is_certain (gradient_of_capture (&taken, i))
                          && is_certain (gradient_of_capture (&otherwise, i)));
  close_branch (&taken, node, active, is_doubtful);
  close_branch (&otherwise, node, active, is_doubtful);

  results = add_backward_if (backward, node, branches);
  for (guint i = 0, item = 0; i < anf_node_n_passed (node); i++)
    {
      AnfGradient gradient = { 0 };

      if (!active[i])
        continue;
      gradient.value = anf_graph_draft_add_item (backward->draft, results, item++);
      if (is_doubtful[i])
        gradient.condition = anf_graph_draft_add_item (backward->draft, results, item++);
      anf_backward_add (backward, anf_node_passed_arg (node, i), 0, gradient);
    }
  return TRUE;
}
