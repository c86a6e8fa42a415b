#include "passes/grad/activity.h"

#include "ir/gradients/rules.h"
#include "ir/ops/control.h"

AnfActivity *
anf_activity_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
}

gboolean *
anf_marks_of (GHashTable *marks, const AnfNode *node)
{
  gboolean *flags = g_hash_table_lookup (marks, node);

  if (flags == NULL)
    {
      flags = g_new0 (gboolean, node->type->n_items + 1);
      g_hash_table_insert (marks, (gpointer) node, flags);
    }
  return flags;
}

static void
mark (GHashTable *marks, const AnfNode *node, guint item, gboolean flag)
{
  if (flag && node != NULL && anf_node_is_value (node)
      && anf_dtype_is_float (node->type->items[item].dtype))
    anf_marks_of (marks, node)[item] = TRUE;
}

gboolean *
anf_marks_of_passed (GHashTable *marks, const AnfNode *node)
{
  gboolean *flags = g_new0 (gboolean, anf_node_n_passed (node) + 1);

  for (guint i = 0; i < anf_node_n_passed (node); i++)
    flags[i] = *anf_marks_of (marks, anf_node_passed_arg (node, i));
  return flags;
}

static const gboolean *
cross_graph (AnfActivity *activity, AnfSpread spread, const AnfGraph *graph, const gboolean *flags)
{
  guint n_parameters = graph->parameters->len, n_results = anf_node_n_args (graph->last);
  g_autoptr (GString) key = g_string_new (NULL);
  g_autoptr (GHashTable) marks = NULL;
  gboolean *reached;

  g_string_printf (key, "%u %d ", graph->node->index, spread);
  for (guint i = 0; i < (spread == ANF_VARIED ? n_parameters : n_results); i++)
    g_string_append_c (key, flags[i] ? '1' : '0');
  reached = g_hash_table_lookup (activity, key->str);
  if (reached != NULL)
    return reached;

  marks = anf_activity_mark (activity, spread, graph, flags);
  reached = spread == ANF_VARIED ? anf_marks_of_passed (marks, graph->last)
                                 : g_new0 (gboolean, n_parameters + 1);
  for (guint i = 0; spread == ANF_USEFUL && i < n_parameters; i++)
    reached[i] = *anf_marks_of (marks, anf_graph_parameter (graph, i));
  g_hash_table_insert (activity, g_strdup (key->str), reached);
  return reached;
}

/* Returns whether @flags gained any. */
static gboolean
unite (gboolean *flags, const gboolean *others, guint length)
{
  gboolean gained = FALSE;

  for (guint i = 0; i < length; i++)
    {
      gained |= others[i] && !flags[i];
      flags[i] |= others[i];
    }
  return gained;
}

gboolean *
anf_activity_cross (AnfActivity *activity, AnfSpread spread, const AnfNode *node, gboolean *flags)
{
  const AnfGraph *graph =
      anf_node_callee (node) != NULL ? anf_node_callee (node) : anf_node_body (node);
  guint length = spread == ANF_VARIED ? node->type->n_items : anf_node_n_passed (node);
  gboolean *reached = g_new0 (gboolean, length + 1);

  if (anf_node_op (node) == &anf_op_if)
    unite (reached, cross_graph (activity, spread, anf_node_arg (node, 1)->target, flags), length);
  do
    unite (reached, cross_graph (activity, spread, graph, flags), length);
  while (unite (flags, reached, anf_node_n_states (node)));
  unite (reached, flags, anf_node_n_states (node));
  return reached;
}

static void
spread_across (AnfActivity *activity, AnfSpread spread, GHashTable *marks, const AnfNode *node)
{
  g_autofree gboolean *flags =
      spread == ANF_VARIED
          ? anf_marks_of_passed (marks, node)
          : g_memdup2 (anf_marks_of (marks, node), (node->type->n_items + 1) * sizeof (gboolean));
  g_autofree gboolean *reached = anf_activity_cross (activity, spread, node, flags);

  for (guint i = 0; spread == ANF_VARIED && i < node->type->n_items; i++)
    mark (marks, node, i, reached[i]);
  for (guint i = 0; spread == ANF_USEFUL && i < anf_node_n_passed (node); i++)
    mark (marks, anf_node_passed_arg (node, i), 0, reached[i]);
}

static void
spread_through (AnfActivity *activity, AnfSpread spread, GHashTable *marks, const AnfNode *node)
{
  const AnfOp *op = anf_node_op (node);
  guint item = op == &anf_op_tuple_get_item ? anf_attrs_get_integer (node->attrs, "index", 0) : 0;

  if (node->kind != ANF_NODE_CNODE || op == &anf_op_return)
    return;
  if (op == NULL || op->n_graphs > 0)
    spread_across (activity, spread, marks, node);
  else
    for (guint i = 0; op->gradient != anf_gradient_none && i < anf_node_n_args (node); i++)
      {
        const AnfNode *arg = anf_node_arg (node, i);

        if (spread == ANF_USEFUL)
          mark (marks, arg, item, *anf_marks_of (marks, node));
        else if (arg != NULL)
          mark (marks, node, 0, anf_marks_of (marks, arg)[item]);
      }
}

GHashTable *
anf_activity_mark (AnfActivity *activity, AnfSpread spread, const AnfGraph *graph,
                   const gboolean *flags)
{
  GHashTable *marks = g_hash_table_new_full (NULL, NULL, NULL, g_free);

  for (guint i = 0; spread == ANF_VARIED && i < graph->parameters->len; i++)
    mark (marks, anf_graph_parameter (graph, i), 0, flags[i]);
  for (guint i = 0; spread == ANF_USEFUL && i < anf_node_n_args (graph->last); i++)
    mark (marks, anf_node_arg (graph->last, i), 0, flags[i]);
  for (const AnfNode *node = spread == ANF_VARIED ? graph->first : graph->last; node != NULL;
       node = spread == ANF_VARIED ? node->next : node->previous)
    spread_through (activity, spread, marks, node);
  return marks;
}
