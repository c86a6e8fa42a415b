#include "debug/matching.h"

#include "dump/data.h"

#include <xxhash.h>

static guint64
hash_content (const AnfNode *constant)
{
  g_autofree char *digest = anf_data_digest (constant);
  const char *identity = digest != NULL ? digest : constant->file;

  return XXH3_64bits (identity, strlen (identity));
}

AnfMatching *
anf_matching_new (const AnfModule *before, const AnfModule *after)
{
  AnfMatching *matching = g_new (AnfMatching, 1);

  g_assert (before != after);
  matching->before = before;
  matching->after = after;
  for (guint side = ANF_BEFORE; side <= ANF_AFTER; side++)
    {
      const AnfModule *module = side == ANF_BEFORE ? before : after;

      matching->nodes[side] = anf_module_list_nodes (module);
      matching->matches[side] = g_new0 (AnfPairing, module->n_indexes);
      for (guint i = 0; i < matching->nodes[side]->len; i++)
        {
          const AnfNode *node = matching->nodes[side]->pdata[i];

          if (node->kind == ANF_NODE_CONSTANT)
            matching->matches[side][node->index].content = hash_content (node);
        }
    }
  return matching;
}

void
anf_matching_free (AnfMatching *matching)
{
  for (guint side = ANF_BEFORE; side <= ANF_AFTER; side++)
    {
      g_ptr_array_unref (matching->nodes[side]);
      g_free (matching->matches[side]);
    }
  g_free (matching);
}

gboolean
anf_matching_pair (AnfMatching *matching, AnfNode *before, AnfNode *after)
{
  if (before->kind != after->kind || anf_matching_of (matching, before)->counterpart != NULL
      || anf_matching_of (matching, after)->counterpart != NULL)
    return FALSE;
  anf_matching_of (matching, before)->counterpart = after;
  anf_matching_of (matching, after)->counterpart = before;
  return TRUE;
}

GHashTable *
anf_matching_index_ids (const AnfMatching *matching, guint side)
{
  GHashTable *by_id = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < matching->nodes[side]->len; i++)
    {
      AnfNode *node = matching->nodes[side]->pdata[i];

      g_hash_table_insert (by_id, (gpointer) node->id, node);
    }
  return by_id;
}

void
anf_match_ids (AnfMatching *matching)
{
  g_autoptr (GHashTable) earlier = anf_matching_index_ids (matching, ANF_BEFORE);

  for (guint i = 0; i < matching->nodes[ANF_AFTER]->len; i++)
    {
      AnfNode *after = matching->nodes[ANF_AFTER]->pdata[i],
              *before = g_hash_table_lookup (earlier, after->id);

      if (before != NULL
          && (anf_node_op (before) == anf_node_op (after)
              || g_strcmp0 (before->name, after->name) == 0))
        anf_matching_pair (matching, before, after);
    }
}

void
anf_match_graph_names (AnfMatching *matching)
{
  anf_matching_pair (matching, matching->before->entry->node, matching->after->entry->node);
  for (guint i = 0; i < matching->before->graphs->len; i++)
    {
      const AnfGraph *before = anf_module_graph (matching->before, i),
                     *after = anf_module_find_graph (matching->after, before->name);

      if (after != NULL)
        anf_matching_pair (matching, before->node, after->node);
    }
}
