#include "passes/grad/backward.h"

#include "ir/gradient.h"
#include "ir/ops/control.h"

AnfBackward
anf_backward_new (AnfGraphDraft *forward, AnfGraphDraft *draft, const gboolean *varied)
{
  draft->is_backward = TRUE;
  draft->cause = forward->returner;
  return (AnfBackward){
    forward,
    draft,
    anf_activity_mark (forward->expansion->activity, ANF_VARIED, forward->graph, varied),
    g_hash_table_new_full (NULL, NULL, NULL, g_free),
    g_hash_table_new (NULL, NULL),
    g_hash_table_new (NULL, NULL),
    g_array_new (FALSE, FALSE, sizeof (AnfLoan)),
  };
}

void
anf_backward_clear (AnfBackward *backward)
{
  g_clear_pointer (&backward->varied, g_hash_table_unref);
  g_clear_pointer (&backward->gradients, g_hash_table_unref);
  g_clear_pointer (&backward->fetched, g_hash_table_unref);
  g_clear_pointer (&backward->shapes, g_hash_table_unref);
  g_clear_pointer (&backward->loans, g_array_unref);
}

AnfNode *
anf_backward_trim (AnfBackward *backward, AnfNode *row, AnfNode *value)
{
  const AnfTensorType *type = anf_node_tensor_type (value);
  AnfTensorType listed = { ANF_DTYPE_INT64, .rank = 1 };
  gint64 axes[ANF_MAX_RANK] = { 0 };
  AnfNode *args[4] = { row };

  for (guint axis = 0; axis < type->rank; axis++)
    if (type->dims[axis] == ANF_DIM_UNKNOWN)
      axes[listed.dims[0]++] = axis;
  if (listed.dims[0] == 0)
    return row;
  args[1] = anf_graph_draft_add_constant (
      backward->draft, anf_tensor_new_int64s (listed.dims[0], (gint64[ANF_MAX_RANK]){ 0 }));
  args[3] =
      anf_graph_draft_add_constant (backward->draft, anf_tensor_new_int64s (listed.dims[0], axes));
  args[2] =
      anf_graph_draft_add_op (backward->draft, &anf_op_gather, NULL, &listed, 2,
                              (AnfNode *[]){ anf_backward_fetch_shape (backward, value), args[3] });
  return anf_graph_draft_add_op (backward->draft, &anf_op_slice, NULL, type, 4, args);
}

AnfNode *
anf_backward_fetch (AnfBackward *backward, AnfNode *value)
{
  AnfNode *fetched;

  if (backward->draft == backward->forward)
    return value;
  fetched = g_hash_table_lookup (backward->fetched, value);
  if (fetched != NULL)
    return fetched;
  fetched = anf_graph_draft_add_parameter (backward->draft, anf_node_tensor_type (value));
  fetched->name = value->name;
  g_array_append_val (backward->loans, ((AnfLoan){ fetched, value }));
  fetched = anf_backward_trim (backward, fetched, value);
  g_hash_table_insert (backward->fetched, value, fetched);
  return fetched;
}

/* A trip keeps only the shape of a value if that is all that is needed, as of a list that grows. */
AnfNode *
anf_backward_fetch_shape (AnfBackward *backward, AnfNode *value)
{
  AnfNode *shape = g_hash_table_lookup (backward->shapes, value);

  if (backward->draft == backward->forward || anf_type_is_static (value->type))
    return anf_graph_draft_add_shape (backward->draft, value);
  if (shape == NULL && g_hash_table_contains (backward->fetched, value))
    return anf_graph_draft_add_shape (backward->draft, anf_backward_fetch (backward, value));
  if (shape == NULL)
    {
      backward->forward->cause = value;
      shape = anf_graph_draft_add_shape (backward->forward, value);
      g_hash_table_insert (backward->shapes, value, shape);
    }
  return anf_backward_fetch (backward, shape);
}

AnfGradient *
anf_backward_gradients_of (AnfBackward *backward, const AnfNode *node)
{
  AnfGradient *gradients = g_hash_table_lookup (backward->gradients, node);

  if (gradients == NULL)
    {
      gradients = g_new0 (AnfGradient, node->type->n_items + 1);
      g_hash_table_insert (backward->gradients, (gpointer) node, gradients);
    }
  return gradients;
}

AnfNode *
anf_backward_settle (AnfBackward *backward, AnfGradient *gradient)
{
  if (gradient->condition != NULL && gradient->is_stray)
    {
      const AnfTensorType *type = anf_node_tensor_type (gradient->value);
      AnfNode *zero =
          anf_graph_draft_add_constant (backward->draft, anf_tensor_new_scalar (type->dtype, 0));

      gradient->value =
          anf_graph_draft_add_op (backward->draft, &anf_op_where, NULL, type, 3,
                                  (AnfNode *[]){ gradient->condition, gradient->value, zero });
    }
  gradient->is_stray = FALSE;
  return gradient->value;
}

AnfNode *
anf_backward_join_conditions (AnfBackward *backward, const AnfOp *op, AnfNode *a, AnfNode *b)
{
  if (a != NULL && b != NULL && a != b)
    return anf_graph_draft_add_op (backward->draft, op, NULL, anf_node_tensor_type (a), 2,
                                   (AnfNode *[]){ a, b });
  return (a == NULL) == (op == &anf_op_or) ? a : b;
}

void
anf_backward_add (AnfBackward *backward, const AnfNode *node, guint item, AnfGradient gradient)
{
  AnfGradient *sum;

  if (!anf_marks_of (backward->varied, node)[item])
    return;
  sum = anf_backward_gradients_of (backward, node) + item;
  if (sum->value == NULL)
    {
      *sum = gradient;
      return;
    }
  if (sum->condition != gradient.condition)
    {
      anf_backward_settle (backward, sum);
      anf_backward_settle (backward, &gradient);
    }
  sum->value = anf_graph_draft_add_op (backward->draft, &anf_op_add, NULL, &node->type->items[item],
                                       2, (AnfNode *[]){ sum->value, gradient.value });
  sum->condition =
      anf_backward_join_conditions (backward, &anf_op_or, sum->condition, gradient.condition);
  sum->is_stray |= gradient.is_stray;
}

AnfNode *
anf_backward_total (AnfBackward *backward, AnfNode *value)
{
  AnfNode *sum = anf_backward_settle (backward, anf_backward_gradients_of (backward, value));

  return sum != NULL ? sum
                     : anf_graph_draft_add_filled (backward->draft, anf_node_tensor_type (value),
                                                   anf_backward_fetch_shape (backward, value), 0);
}

gboolean *
anf_backward_find_active (AnfBackward *backward, const AnfNode *node)
{
  AnfActivity *activity = backward->draft->expansion->activity;
  g_autofree gboolean *has_gradient = g_new0 (gboolean, node->type->n_items + 1);
  g_autofree gboolean *varied = anf_marks_of_passed (backward->varied, node);
  gboolean *active;

  g_free (anf_activity_cross (activity, ANF_VARIED, node, varied));
  for (guint i = 0; i < node->type->n_items; i++)
    has_gradient[i] = anf_backward_gradients_of (backward, node)[i].value != NULL;
  active = anf_activity_cross (activity, ANF_USEFUL, node, has_gradient);
  for (guint i = 0; i < anf_node_n_passed (node); i++)
    active[i] &= varied[i];
  return active;
}

/* A Shape, or a part of it, that reads no value of a loop's trip. */
static AnfNode *
replay_shape (AnfBackward *backward, const AnfGradientStep *step, AnfNode *value)
{
  gint64 start = anf_attrs_get_integer (step->attrs, "start", 0), length = step->type.dims[0];
  AnfNode *args[3] = { anf_backward_fetch_shape (backward, value) };

  if (length == anf_node_tensor_type (value)->rank)
    return args[0];
  args[1] = anf_graph_draft_add_index (backward->draft, start);
  args[2] = anf_graph_draft_add_index (backward->draft, start + length);
  return anf_graph_draft_add_op (backward->draft, &anf_op_slice, NULL, &step->type, 3, args);
}

/* @terms are forward values before the seed, and backward ones from there on. */
static AnfNode *
replay_step (AnfBackward *backward, const AnfRecipe *recipe, const AnfGradientStep *step,
             AnfNode **terms)
{
  AnfNode *args[ANF_MAX_STEP_ARGS] = { NULL };

  if (step->constant != NULL)
    return anf_graph_draft_add_constant (backward->draft, anf_tensor_ref (step->constant));
  if (step->op == &anf_op_shape && step->args[0] < anf_recipe_seed (recipe)
      && backward->draft != backward->forward)
    return replay_shape (backward, step, terms[step->args[0]]);
  for (guint i = 0; i < step->n_args; i++)
    if (step->args[i] != ANF_NO_TERM)
      args[i] = step->args[i] < anf_recipe_seed (recipe)
                    ? anf_backward_fetch (backward, terms[step->args[i]])
                    : terms[step->args[i]];
  return anf_graph_draft_add_op (backward->draft, step->op, anf_attrs_copy (step->attrs),
                                 &step->type, step->n_args, args);
}

static gboolean
through_op (AnfBackward *backward, AnfNode *node, GError **error)
{
  g_auto (AnfCall) call = anf_call_of_node (node);
  g_autofree gboolean *wanted = g_new0 (gboolean, call.n_args + 1);
  AnfGradient seed = *anf_backward_gradients_of (backward, node);
  g_autoptr (AnfRecipe) recipe = NULL;
  g_autofree AnfNode **terms = NULL;

  for (guint i = 0; i < call.n_args; i++)
    wanted[i] = anf_call_type (&call, i) != NULL
                && *anf_marks_of (backward->varied, anf_node_arg (node, i));
  recipe = anf_recipe_new (&call, anf_node_tensor_type (node), wanted, error);
  if (recipe == NULL)
    return anf_node_blame (anf_expansion_origin (backward->draft->expansion, node), error);

  terms = g_new0 (AnfNode *, anf_recipe_step (recipe, recipe->n_steps));
  for (guint i = 0; i < call.n_args; i++)
    terms[i] = anf_node_arg (node, i);
  terms[anf_recipe_result (recipe)] = node;
  terms[anf_recipe_seed (recipe)] = seed.value;
  for (guint i = 0; i < recipe->n_steps; i++)
    terms[anf_recipe_step (recipe, i)] = replay_step (backward, recipe, &recipe->steps[i], terms);
  for (guint i = 0; i < call.n_args; i++)
    if (recipe->gradients[i] != ANF_NO_TERM)
      anf_backward_add (
          backward, anf_node_arg (node, i), 0,
          (AnfGradient){ terms[recipe->gradients[i]], seed.condition,
                         seed.is_stray || recipe->gradients[i] != anf_recipe_seed (recipe) });
  return TRUE;
}

static gboolean
through_node (AnfBackward *backward, AnfNode *node, GError **error)
{
  backward->draft->cause = node;
  if (anf_node_op (node) == &anf_op_if)
    return anf_backward_through_if (backward, node, error);
  if (anf_node_is_loop (node))
    return anf_backward_through_loop (backward, node, error);
  if (anf_node_op (node) != &anf_op_tuple_get_item)
    return through_op (backward, node, error);
  anf_backward_add (backward, anf_node_arg (node, 0),
                    anf_attrs_get_integer (node->attrs, "index", 0),
                    *anf_backward_gradients_of (backward, node));
  return TRUE;
}

gboolean
anf_backward_run (AnfBackward *backward, GError **error)
{
  for (AnfNode *node = backward->forward->returner->previous, *previous; node != NULL;
       node = previous)
    {
      previous = node->previous;
      if (node->kind == ANF_NODE_CNODE && g_hash_table_contains (backward->gradients, node)
          && !through_node (backward, node, error))
        return FALSE;
    }
  backward->draft->cause = backward->forward->returner;
  return TRUE;
}
