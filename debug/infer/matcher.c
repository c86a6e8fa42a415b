#include "debug/infer/matcher.h"

#include "debug/infer/votes.h"
#include "ir/op.h"

AnfKeyTable
anf_key_table_new (guint most_keys)
{
  gsize size = (gsize) 2 << g_bit_storage (most_keys);

  return (AnfKeyTable){ g_new0 (AnfBucket, size), size - 1 };
}

void
anf_key_table_clear (AnfKeyTable *table)
{
  g_clear_pointer (&table->buckets, g_free);
}

AnfBucket *
anf_key_table_find (const AnfKeyTable *table, guint64 key)
{
  gsize slot = key >> 8 & table->mask;

  while (table->buckets[slot].key != key && table->buckets[slot].key != 0)
    slot = (slot + 1) & table->mask;
  return &table->buckets[slot];
}

void
anf_key_table_add (AnfKeyTable *table, guint64 key, guint side, AnfNode *node)
{
  AnfBucket *bucket = key != 0 ? anf_key_table_find (table, key) : NULL;

  if (bucket == NULL)
    return;
  if (bucket->key == 0)
    *bucket = (AnfBucket){ key, node };
  bucket->counts[side]++;
}

static void
pair_parameters_by_name (AnfMatcher *matcher, const AnfGraph *before, const AnfGraph *after)
{
  g_auto (AnfKeyTable) names = anf_key_table_new (before->parameters->len + after->parameters->len);

  for (guint side = ANF_BEFORE; side <= ANF_AFTER; side++)
    {
      const GPtrArray *parameters = (side == ANF_BEFORE ? before : after)->parameters;

      for (guint i = 0; i < parameters->len; i++)
        anf_key_table_add (&names, anf_matcher_traits (matcher, parameters->pdata[i])->name, side,
                           parameters->pdata[i]);
    }
  for (guint i = 0; i < after->parameters->len; i++)
    {
      AnfNode *parameter = anf_graph_parameter (after, i);
      const AnfBucket *bucket =
          anf_key_table_find (&names, anf_matcher_traits (matcher, parameter)->name);

      if (bucket->counts[ANF_BEFORE] == 1 && bucket->counts[ANF_AFTER] == 1)
        anf_matching_pair (matcher->matching, bucket->first, parameter);
    }
}

static void
pair_graph_ends (AnfMatcher *matcher, const AnfGraph *before, const AnfGraph *after)
{
  gboolean have_same_count = before->parameters->len == after->parameters->len;

  if (after == after->module->entry ? anf_inputs_go_by_name (matcher->matching) : !have_same_count)
    pair_parameters_by_name (matcher, before, after);
  for (guint i = 0; have_same_count && i < before->parameters->len; i++)
    anf_matching_pair (matcher->matching, anf_graph_parameter (before, i),
                       anf_graph_parameter (after, i));
  if (before->last != NULL && after->last != NULL && anf_node_op (before->last) == &anf_op_return
      && anf_node_op (after->last) == &anf_op_return)
    anf_matching_pair (matcher->matching, before->last, after->last);
}

gboolean
anf_matcher_pair (AnfMatcher *matcher, AnfNode *before, AnfNode *after)
{
  if (!anf_matching_pair (matcher->matching, before, after))
    return FALSE;
  if (after->kind == ANF_NODE_GRAPH)
    {
      pair_graph_ends (matcher, before->target, after->target);
      matcher->n_paired_graphs++;
    }
  return TRUE;
}

GPtrArray *
anf_matcher_list_free (AnfMatcher *matcher, guint side)
{
  GPtrArray *nodes = matcher->free[side];
  guint n_kept = 0;

  for (guint i = 0; i < nodes->len; i++)
    {
      const AnfPairing *pairing =
          &matcher->matching->matches[side][((AnfNode *) nodes->pdata[i])->index];

      if (pairing->counterpart == NULL && (side == ANF_BEFORE || pairing->fate == NULL))
        nodes->pdata[n_kept++] = nodes->pdata[i];
    }
  g_ptr_array_set_size (nodes, n_kept);
  return nodes;
}

void
anf_matcher_relate (AnfMatcher *matcher, const AnfNode *node, AnfEventKind kind, AnfNode *relative)
{
  static const AnfEvent cloned = { ANF_EVENT_CLONED }, merged = { ANF_EVENT_MERGED },
                        fused = { ANF_EVENT_FUSED }, folded = { ANF_EVENT_FOLDED },
                        removed = { ANF_EVENT_REMOVED };
  static const AnfEvent *const events[] = {
    [ANF_EVENT_CLONED] = &cloned, [ANF_EVENT_MERGED] = &merged,   [ANF_EVENT_FUSED] = &fused,
    [ANF_EVENT_FOLDED] = &folded, [ANF_EVENT_REMOVED] = &removed,
  };

  *anf_matching_of (matcher->matching, node) = (AnfPairing){ NULL, relative, events[kind] };
}

void
anf_match_by_inference (AnfMatching *matching, const AnfSurvey *survey, AnfTrust trust)
{
  g_autoptr (GPtrArray) befores = g_ptr_array_copy (survey->order[ANF_BEFORE], NULL, NULL);
  g_autoptr (GPtrArray) afters = g_ptr_array_copy (survey->order[ANF_AFTER], NULL, NULL);
  AnfMatcher matcher = { matching, survey, { befores, afters } };
  g_autoptr (AnfVoter) voter = anf_voter_new (&matcher);
  g_autofree AnfNode **stand_ins =
      anf_matching_is_dataflow (matching) ? g_new0 (AnfNode *, matching->before->n_indexes) : NULL;

  matcher.voter = voter;
  matcher.stand_ins = stand_ins;
  anf_matcher_find_counterparts (&matcher, trust);
  anf_matcher_find_clones (&matcher);
  anf_matcher_settle_tracks (&matcher);
  if (anf_matcher_list_free (&matcher, ANF_BEFORE)->len == 0)
    return;
  anf_matcher_find_merged_graphs (&matcher);
  anf_matcher_find_duplicates (&matcher);
  anf_matcher_find_fusions (&matcher);
}
