#include "debug/reduce/region.h"

/* A node that survives is still in the region if it is at most this far from one of its inputs, as
 * the inner one of Neg(Neg(x)) is. */
#define MOST_STEPS_FROM_INPUT 3

/* The node of @graph that @node is, or replaces. */
static const AnfNode *
find_counterpart (const AnfClaims *claims, const AnfNode *node, const AnfGraph *graph)
{
  const GArray *list = anf_claims_of (claims, node);

  for (guint i = 0; list != NULL && node->type->n_items == 1 && i < list->len; i++)
    {
      const AnfClaim *claim = &g_array_index (list, AnfClaim, i);

      if (claim->kind == ANF_CLAIM_SAME && claim->node->graph == graph
          && claim->node->kind != ANF_NODE_CONSTANT)
        return claim->node;
    }
  return NULL;
}

static void
begin_cut (AnfCut *cut, const AnfRecord *record, const AnfNode *root)
{
  *cut =
      (AnfCut){ root->graph, g_hash_table_new (NULL, NULL), g_ptr_array_new (), .record = record };
  if (root != root->graph->last)
    g_ptr_array_add (cut->outputs, (gpointer) root);
  for (guint i = 0; root == root->graph->last && i < anf_node_n_args (root); i++)
    g_ptr_array_add (cut->outputs, anf_node_arg (root, i));
}

static void
end_cut (AnfCut *cut)
{
  g_clear_pointer (&cut->kept, g_hash_table_unref);
  g_clear_pointer (&cut->outputs, g_ptr_array_unref);
  g_clear_pointer (&cut->stand_ins, g_hash_table_unref);
}

typedef gboolean IsInput (const AnfNode *node, gpointer data);

/* Keeps all that the outputs need, back to what @is_input, which hears of parameters too. */
static void
grow (const AnfCut *cut, IsInput *is_input, gpointer data)
{
  g_autoptr (GPtrArray) pending = g_ptr_array_copy (cut->outputs, NULL, NULL);

  for (guint i = 0; i < pending->len; i++)
    {
      const AnfNode *node = pending->pdata[i];

      if (anf_node_is_value (node) && node->kind != ANF_NODE_CONSTANT && !is_input (node, data)
          && node->kind == ANF_NODE_CNODE && g_hash_table_add (cut->kept, (gpointer) node))
        for (guint k = 1; k < node->n_inputs; k++)
          g_ptr_array_add (pending, anf_node_input (node, k));
    }
}

typedef struct
{
  const AnfClaims *claims;
  const AnfNode *old_root;
  GHashTable *stand_ins;
  GHashTable *shared;    /* the old nodes among those */
  GHashTable *survivors; /* the old nodes that a new one stands for */
} Search;

static gboolean
is_new_input (const AnfNode *node, gpointer data)
{
  const Search *search = data;
  const AnfNode *old = find_counterpart (search->claims, node, search->old_root->graph);

  if (old == NULL || old == search->old_root)
    return FALSE;
  g_hash_table_insert (search->stand_ins, (gpointer) node, (gpointer) old);
  g_hash_table_add (search->shared, (gpointer) old);
  return TRUE;
}

static gboolean
is_near_input (const Search *search, const AnfNode *node, guint n_steps)
{
  for (guint i = 1; n_steps > 0 && i < node->n_inputs; i++)
    if (g_hash_table_contains (search->shared, anf_node_input (node, i))
        || is_near_input (search, anf_node_input (node, i), n_steps - 1))
      return TRUE;
  return FALSE;
}

static gboolean
is_old_input (const AnfNode *node, gpointer data)
{
  const Search *search = data;

  return node != search->old_root
         && (g_hash_table_contains (search->shared, node)
             || (g_hash_table_contains (search->survivors, node)
                 && !is_near_input (search, node, MOST_STEPS_FROM_INPUT)));
}

static void
follow_claims (const AnfRewriteRegion *region, const AnfClaims *claims, const AnfNode *old_root)
{
  g_autoptr (GHashTable) shared = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) survivors = g_hash_table_new (NULL, NULL);
  Search search = { claims, old_root, region->after.stand_ins, shared, survivors };

  anf_graph_foreach_node (region->after.graph, node)
    g_hash_table_add (survivors, (gpointer) find_counterpart (claims, node, old_root->graph));
  grow (&region->after, is_new_input, &search);
  grow (&region->before, is_old_input, &search);
}

static gboolean
pair_args (const AnfRewriteRegion *region, const AnfNode *old_root, const AnfNode *new_root)
{
  if (old_root->kind != ANF_NODE_CNODE || old_root->n_inputs != new_root->n_inputs
      || old_root == old_root->graph->last || new_root == new_root->graph->last)
    return FALSE;
  g_hash_table_add (region->before.kept, (gpointer) old_root);
  g_hash_table_add (region->after.kept, (gpointer) new_root);
  for (guint i = 1; i < new_root->n_inputs; i++)
    if (anf_node_is_value (anf_node_input (old_root, i))
        && anf_node_input (old_root, i)->kind != ANF_NODE_CONSTANT
        && anf_node_input (new_root, i)->kind != ANF_NODE_CONSTANT)
      g_hash_table_insert (region->after.stand_ins, anf_node_input (new_root, i),
                           anf_node_input (old_root, i));
  return TRUE;
}

gboolean
anf_rewrite_region_find (AnfRewriteRegion *region, const AnfRecord *before, const AnfClaims *claims,
                         const AnfNode *old_root, const AnfNode *new_root)
{
  g_autoptr (GPtrArray) read = NULL;
  GPtrArray *inputs;

  begin_cut (&region->before, before, old_root);
  begin_cut (&region->after, before, new_root);
  region->after.stand_ins = g_hash_table_new (NULL, NULL);
  if (claims != NULL)
    follow_claims (region, claims, old_root);
  else if (!pair_args (region, old_root, new_root))
    return FALSE;

  inputs = region->before.inputs = region->after.inputs = anf_cut_list_inputs (&region->before);
  read = anf_cut_list_inputs (&region->after);
  for (guint i = 0; i < read->len; i++)
    {
      AnfNode *old = g_hash_table_lookup (region->after.stand_ins, read->pdata[i]);

      if (old == NULL || g_hash_table_contains (region->before.kept, old))
        return FALSE;
      if (!g_ptr_array_find (inputs, old, NULL))
        g_ptr_array_add (inputs, old);
    }
  return TRUE;
}

void
anf_rewrite_region_clear (AnfRewriteRegion *region)
{
  end_cut (&region->before);
  end_cut (&region->after);
  g_clear_pointer (&region->before.inputs, g_ptr_array_unref);
}
