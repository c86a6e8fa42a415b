#include "debug/step.h"

#include "debug/matching.h"
#include "ir/foreign.h"
#include "ir/op.h"

/* A later node's key is its id, and so is an earlier node's where ids last. */
static const char *
make_key (const AnfStageStep *step, const AnfNode *node)
{
  const AnfNode *counterpart = anf_diff_counterpart (step->diff, node);
  g_autofree char *marked = NULL;

  if (node->graph->module == step->diff->after || !step->diff->is_inferred)
    return node->id;
  if (counterpart != NULL)
    return counterpart->id;
  marked = g_strconcat ("\n", node->id, NULL);
  return g_string_chunk_insert_const (step->keys, marked);
}

static void
add_event (AnfStageStep *step, AnfEventKind kind, guint n_old, gpointer *olds, guint n_new,
           gpointer *news)
{
  AnfEvent *event = anf_event_new (kind, NULL, NULL, n_old, n_new);

  for (guint i = 0; i < n_old; i++)
    event->old_ids[i] = make_key (step, olds[i]);
  for (guint i = 0; i < n_new; i++)
    event->new_ids[i] = make_key (step, news[i]);
  g_ptr_array_add (step->events, event);
}

/* @events has the number of the event that made each heir, from 1. */
static void
infer_ties (AnfStageStep *step, GHashTable *events)
{
  const AnfDiff *diff = step->diff;

  for (guint i = 0; i < diff->clonings->len; i++)
    {
      AnfCloning *cloning = &g_array_index (diff->clonings, AnfCloning, i);

      for (guint k = 0; k < cloning->into->len; k++)
        add_event (step, ANF_EVENT_CLONED, 1, (gpointer *) &cloning->from, 1,
                   &cloning->into->pdata[k]);
    }
  for (guint i = 0; i < diff->merges->len; i++)
    {
      AnfMerge *merge = &g_array_index (diff->merges, AnfMerge, i);

      add_event (step, merge->event->kind, merge->from->len, merge->from->pdata, 1,
                 (gpointer *) &merge->into);
      g_hash_table_insert (events, merge->into, GUINT_TO_POINTER (step->events->len));
    }
}

/* A diff lists no copies of constants and parameters. */
static void
infer_copy (AnfStageStep *step, GHashTable *events, gpointer copy)
{
  gpointer original = anf_diff_follow (step->diff, copy);
  gpointer fusion = anf_diff_find_fusion (step->diff, copy);
  AnfMove move = { make_key (step, original), make_key (step, copy) };

  if (fusion == NULL)
    {
      if (((const AnfNode *) copy)->kind != ANF_NODE_CNODE)
        add_event (step, ANF_EVENT_CLONED, 1, &original, 1, &copy);
      return;
    }
  if (((const AnfNode *) copy)->kind == ANF_NODE_CNODE && g_hash_table_contains (events, fusion))
    move.event = GPOINTER_TO_UINT (g_hash_table_lookup (events, fusion)) - 1;
  else
    {
      move.event = step->events->len;
      add_event (step, ANF_EVENT_FUSED, 1, &original, 1, &fusion);
    }
  g_array_append_val (step->moves, move);
}

/* Constants and all parameters are followed too, though a diff doesn't list them. */
static void
infer_events (AnfStageStep *step)
{
  const AnfDiff *diff = step->diff;
  GPtrArray *const *nodes = diff->matching->nodes;
  g_autoptr (GHashTable) heirs = g_hash_table_new (NULL, NULL);

  infer_ties (step, heirs);
  for (gpointer *node = nodes[ANF_AFTER]->pdata;
       node < nodes[ANF_AFTER]->pdata + nodes[ANF_AFTER]->len; node++)
    if (anf_diff_change_of (diff, *node) == ANF_CHANGE_CHANGED)
      add_event (step, ANF_EVENT_CHANGED, 1, node, 1, node);
    else if (anf_diff_fate (diff, *node) != NULL)
      infer_copy (step, heirs, *node);
    else if (anf_diff_follow (diff, *node) == NULL && !g_hash_table_contains (heirs, *node))
      add_event (step, ANF_EVENT_CREATED, 0, NULL, 1, node);
  for (gpointer *node = nodes[ANF_BEFORE]->pdata;
       node < nodes[ANF_BEFORE]->pdata + nodes[ANF_BEFORE]->len; node++)
    {
      const AnfEvent *fate = anf_diff_fate (diff, *node);
      gpointer replacement = anf_diff_follow (diff, *node);

      if (anf_diff_counterpart (diff, *node) == NULL
          && (fate == NULL || fate->kind == ANF_EVENT_REMOVED))
        add_event (step, ANF_EVENT_REMOVED, 1, node, fate != NULL, &replacement);
    }
}

/* Takes the recorded events. What they do not account for has been edited by hand. */
static void
read_events (AnfStageStep *step)
{
  const AnfDiff *diff = step->diff;
  g_autoptr (GHashTable) mentioned = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < diff->after->events->len; i++)
    {
      AnfEvent *event = diff->after->events->pdata[i];

      g_ptr_array_add (step->events, anf_event_ref (event));
      for (guint k = 0; k < event->n_new; k++)
        g_hash_table_add (mentioned, (gpointer) event->new_ids[k]);
    }
  for (guint i = 0; i < diff->changed->len; i++)
    if (!g_hash_table_contains (mentioned, make_key (step, diff->changed->pdata[i])))
      add_event (step, ANF_EVENT_CHANGED, 1, &diff->changed->pdata[i], 1, &diff->changed->pdata[i]);
  for (guint i = 0; i < diff->added->len; i++)
    if (!g_hash_table_contains (mentioned, make_key (step, diff->added->pdata[i])))
      add_event (step, ANF_EVENT_CREATED, 0, NULL, 1, &diff->added->pdata[i]);
}

AnfStageStep *
anf_stage_step_new (AnfDiff *diff)
{
  AnfStageStep *step = g_new0 (AnfStageStep, 1);

  step->diff = diff;
  step->moves = g_array_new (FALSE, FALSE, sizeof (AnfMove));
  step->keys = g_string_chunk_new (4096);
  for (guint side = ANF_BEFORE; side <= ANF_AFTER; side++)
    {
      const GPtrArray *nodes = diff->matching->nodes[side];

      step->nodes[side] = g_hash_table_new (g_str_hash, g_str_equal);
      for (guint i = 0; i < nodes->len; i++)
        g_hash_table_insert (step->nodes[side], (gpointer) make_key (step, nodes->pdata[i]),
                             nodes->pdata[i]);
    }
  step->events = g_ptr_array_new_with_free_func ((GDestroyNotify) anf_event_unref);
  (diff->is_inferred ? infer_events : read_events) (step);
  return step;
}

void
anf_stage_step_free (AnfStageStep *step)
{
  g_ptr_array_unref (step->events);
  g_array_unref (step->moves);
  g_hash_table_unref (step->nodes[ANF_BEFORE]);
  g_hash_table_unref (step->nodes[ANF_AFTER]);
  g_string_chunk_free (step->keys);
  anf_diff_free (step->diff);
  g_free (step);
}

const AnfNode *
anf_stage_step_node_before (const AnfStageStep *step, const char *key)
{
  return g_hash_table_lookup (step->nodes[ANF_BEFORE], key);
}

const AnfNode *
anf_stage_step_node_after (const AnfStageStep *step, const char *key)
{
  return g_hash_table_lookup (step->nodes[ANF_AFTER], key);
}

static gboolean
is_run_only_by (const AnfGraph *graph, GHashTable *nodes)
{
  anf_node_foreach_use (graph->node, use)
    if (!g_hash_table_contains (nodes, use->user))
      return FALSE;
  return TRUE;
}

GHashTable *
anf_stage_step_find_inlined (const AnfStageStep *step, GHashTable *keys)
{
  g_autoptr (GHashTable) reached = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) callees = g_ptr_array_new ();
  GHashTable *inlined = g_hash_table_new (g_str_hash, g_str_equal);
  GHashTableIter iter;
  gpointer key;

  g_hash_table_iter_init (&iter, keys);
  while (g_hash_table_iter_next (&iter, &key, NULL))
    {
      const AnfNode *call = anf_stage_step_node_before (step, key);

      if (anf_diff_counterpart (step->diff, call) == NULL
          && g_hash_table_add (reached, (gpointer) call))
        anf_node_list_callees (call, callees);
    }
  for (guint i = 0; i < callees->len; i++)
    {
      const AnfGraph *callee = callees->pdata[i];

      if (g_hash_table_contains (reached, callee) || !is_run_only_by (callee, reached))
        continue;
      g_hash_table_add (reached, (gpointer) callee);
      anf_graph_foreach_node (callee, node)
        if (node->kind == ANF_NODE_CNODE)
          {
            g_hash_table_add (reached, node);
            g_hash_table_add (inlined, (gpointer) make_key (step, node));
            anf_node_list_callees (node, callees);
          }
    }
  return inlined;
}

/* Whether @node is an op that only one side has, and nothing is known to stand for on the other. */
static gboolean
is_unrelated (const AnfDiff *diff, const AnfNode *node)
{
  return node != NULL && node->kind == ANF_NODE_CNODE && anf_node_op (node) != NULL
         && anf_diff_counterpart (diff, node) == NULL && anf_diff_follow (diff, node) == NULL;
}

/* Some passes leave what they replace to a later one that removes dead code. */
static gboolean
is_given_up (const AnfDiff *diff, const AnfNode *before)
{
  const AnfNode *after = anf_diff_counterpart (diff, before);

  return before->kind == ANF_NODE_CNODE && !anf_node_has_flag (before, ANF_OP_BOOKKEEPING)
         && (after != NULL ? after->uses == NULL : is_unrelated (diff, before));
}

/* It is what the readers of @gone read instead, and what is new above that. */
static void
add_expansion (const AnfStageStep *step, const AnfNode *gone, GHashTable *seen, GHashTable *found)
{
  g_autoptr (GPtrArray) pending = g_ptr_array_new ();

  anf_node_foreach_use (gone, use)
    {
      const AnfNode *reader = anf_diff_counterpart (step->diff, use->user);

      if (reader != NULL && reader->n_inputs == use->user->n_inputs)
        g_ptr_array_add (pending, anf_node_input (reader, use - use->user->inputs));
    }
  while (pending->len > 0)
    {
      AnfNode *node = g_ptr_array_steal_index_fast (pending, pending->len - 1);

      if (!is_unrelated (step->diff, node)
          || (node->full_name != NULL && g_strcmp0 (node->full_name, gone->full_name) != 0)
          || !g_hash_table_add (seen, node))
        continue;
      if (!anf_node_has_flag (node, ANF_OP_BOOKKEEPING))
        g_hash_table_add (found, (gpointer) make_key (step, node));
      for (guint i = 1; i < node->n_inputs; i++)
        g_ptr_array_add (pending, anf_node_input (node, i));
    }
}

GHashTable *
anf_stage_step_find_expansions (const AnfStageStep *step, GHashTable *keys)
{
  GHashTable *found = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
  const GPtrArray *nodes = step->diff->matching->nodes[ANF_BEFORE];

  for (guint i = 0; i < nodes->len && anf_matching_is_dataflow (step->diff->matching); i++)
    if (is_given_up (step->diff, nodes->pdata[i])
        && g_hash_table_contains (keys, make_key (step, nodes->pdata[i])))
      add_expansion (step, nodes->pdata[i], seen, found);
  return found;
}

GHashTable *
anf_stage_step_keys_of (const AnfStageStep *step, gboolean is_after, GHashTable *ids)
{
  GHashTable *keys = g_hash_table_new (g_str_hash, g_str_equal);
  GHashTableIter iter;
  gpointer key, node;

  g_hash_table_iter_init (&iter, step->nodes[is_after ? ANF_AFTER : ANF_BEFORE]);
  while (g_hash_table_iter_next (&iter, &key, &node))
    if (g_hash_table_contains (ids, ((const AnfNode *) node)->id))
      g_hash_table_add (keys, key);
  return keys;
}

GHashTable *
anf_stage_step_ids_of (const AnfStageStep *step, gboolean is_after, GHashTable *keys)
{
  GHashTable *ids = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  GHashTableIter iter;
  gpointer key;

  g_hash_table_iter_init (&iter, keys);
  while (g_hash_table_iter_next (&iter, &key, NULL))
    {
      const AnfNode *node =
          g_hash_table_lookup (step->nodes[is_after ? ANF_AFTER : ANF_BEFORE], key);

      if (node != NULL)
        g_hash_table_add (ids, g_strdup (node->id));
    }
  return ids;
}
