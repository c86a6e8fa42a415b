/* Finding the nodes that are gone because another computes the same. */
#include "debug/infer/matcher.h"

#include "ir/op.h"

/* The later node that has the value of @node, which is of either side, or NULL. */
static const AnfNode *
find_stand_in (const AnfMatcher *matcher, guint side, const AnfNode *node)
{
  const AnfPairing *pairing = &matcher->matching->matches[side][node->index];

  if (side == ANF_AFTER)
    return node;
  return pairing->fate != NULL ? pairing->relative : pairing->counterpart;
}

/* What @node computes, in terms of later nodes; 0 if that can't be said. */
static guint64
hash_computation (const AnfMatcher *matcher, guint side, const AnfNode *node)
{
  const AnfNode *graph =
      node->kind == ANF_NODE_CNODE ? find_stand_in (matcher, side, node->graph->node) : NULL;
  /* There a reshape's type is all that says what it does. */
  guint64 hash =
      anf_matching_is_dataflow (matcher->matching) ? anf_matcher_traits (matcher, node)->type : 0;

  for (guint i = 0; graph != NULL && i < node->n_inputs; i++)
    {
      const AnfNode *input = anf_node_input (node, i);

      if (input->kind == ANF_NODE_PRIMITIVE || input->kind == ANF_NODE_NONE
          || input->kind == ANF_NODE_CONSTANT)
        continue;
      input = find_stand_in (matcher, side, input);
      if (input == NULL)
        return 0;
      hash += anf_mix (anf_node_has_flag (node, ANF_OP_COMMUTATIVE) ? 1 : i + 1, input->index);
    }
  return graph != NULL ? anf_mix (anf_mix (hash, graph->index),
                                  anf_traits_content (anf_matcher_traits (matcher, node)))
                       : 0;
}

/* Whether a reader of @before that is still there now reads a new node in its place. */
static gboolean
has_new_replacement (const AnfMatcher *matcher, const AnfNode *before)
{
  anf_node_foreach_use (before, use)
    {
      const AnfNode *reader = anf_matcher_counterpart (matcher, use->user);
      const AnfNode *input = reader != NULL && reader->n_inputs == use->user->n_inputs
                                 ? anf_node_input (reader, use - use->user->inputs)
                                 : NULL;

      if (input != NULL && input->kind == ANF_NODE_CNODE)
        return anf_matcher_origin (matcher, input) == NULL;
    }
  return FALSE;
}

/* Either duplicate would do as the one that was kept. Its name tells, or else it is the first. */
static gboolean
is_likelier_kept (const AnfNode *duplicate, const AnfNode *paired, const AnfNode *after)
{
  gboolean has_name = g_strcmp0 (duplicate->name, after->name) == 0;

  return has_name != (g_strcmp0 (paired->name, after->name) == 0)
             ? has_name
             : duplicate->index < paired->index;
}

void
anf_matcher_find_duplicates (AnfMatcher *matcher)
{
  const GPtrArray *afters = matcher->survey->order[ANF_AFTER], *befores = matcher->free[ANF_BEFORE];
  g_auto (AnfKeyTable) table = anf_key_table_new (afters->len);

  for (guint i = 0; i < afters->len; i++)
    if (anf_matcher_counterpart (matcher, afters->pdata[i]) != NULL)
      anf_key_table_add (&table, hash_computation (matcher, ANF_AFTER, afters->pdata[i]), ANF_AFTER,
                         afters->pdata[i]);
  for (guint i = 0; i < befores->len; i++)
    {
      AnfNode *duplicate = befores->pdata[i], *paired;
      const AnfBucket *bucket =
          anf_key_table_find (&table, hash_computation (matcher, ANF_BEFORE, duplicate));

      if (bucket->counts[ANF_AFTER] != 1
          || anf_matching_of (matcher->matching, duplicate)->fate != NULL
          || has_new_replacement (matcher, duplicate))
        continue;
      paired = anf_matcher_counterpart (matcher, bucket->first);
      if (is_likelier_kept (duplicate, paired, bucket->first))
        {
          *anf_matching_of (matcher->matching, duplicate) = (AnfPairing){ bucket->first };
          anf_matching_of (matcher->matching, bucket->first)->counterpart = duplicate;
          duplicate = paired;
        }
      anf_matcher_relate (matcher, duplicate, ANF_EVENT_MERGED, bucket->first);
    }
}
