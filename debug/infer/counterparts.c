/* Finding the nodes and graphs that are still there. The surest evidence is used first, and each
 * find is spread to its neighbours before weaker evidence is heard. */
#include "debug/infer/votes.h"

/* A graph that is paired late has missed the keys. */
#define MOST_ROUNDS 3
#define MOST_DEPTH_BY_LABELS 16

/* Nodes with equal keys are proposed for each other. 0 proposes nothing. */
typedef guint64 (*KeyFunc) (const AnfTraits *traits);

static guint64
key_of_cone (const AnfTraits *traits)
{
  return traits->cone;
}

static guint64
key_of_name (const AnfTraits *traits)
{
  return traits->name;
}

static guint64
key_of_scope (const AnfTraits *traits)
{
  return traits->scope;
}

static guint64
key_of_named_graph (const AnfTraits *traits)
{
  return traits->scope != 0 ? traits->name : 0;
}

static guint64
key_of_labels (const AnfTraits *traits)
{
  return (traits->name | traits->line) != 0
             ? anf_mix (anf_mix (traits->name, traits->scope), traits->stack)
             : 0;
}

static guint64
key_of_serial (const AnfTraits *traits)
{
  return traits->serial;
}

static guint64
key_of_source (const AnfTraits *traits)
{
  return (traits->scope | traits->line) != 0
             ? anf_mix (anf_mix (traits->scope, traits->line), traits->type)
             : 0;
}

static guint64
key_of_content (const AnfTraits *traits)
{
  return anf_mix (anf_traits_content (traits), traits->type);
}

typedef enum
{
  UNIQUE_GRAPHS, /* where one alone on each side has the key */
  UNIQUE_VALUES,
  VALUES_IN_ORDER, /* where the sides have as many */
  UNUSED_GRAPHS_IN_ORDER,
} Keyed;

/* A value is paired only within paired graphs, and with one of its op. */
static guint64
make_key (const AnfMatcher *matcher, KeyFunc key_of, Keyed keyed, guint side, const AnfNode *node)
{
  const AnfTraits *traits = &matcher->survey->traits[side][node->index];
  gboolean is_for_graphs = keyed == UNIQUE_GRAPHS || keyed == UNUSED_GRAPHS_IN_ORDER;
  guint64 key = (node->kind == ANF_NODE_GRAPH) == is_for_graphs ? key_of (traits) : 0;
  const AnfNode *other;

  if (key == 0 || is_for_graphs)
    return keyed == UNUSED_GRAPHS_IN_ORDER && node->uses != NULL ? 0 : key;
  other = anf_matcher_counterpart (matcher, node->graph->node);
  if (other == NULL)
    return 0;
  return anf_mix (anf_mix (key, traits->op),
                  (side == ANF_BEFORE ? node->graph->node : other)->index);
}

static void
pair_by_key (AnfMatcher *matcher, KeyFunc key_of, Keyed keyed)
{
  const GPtrArray *befores = anf_matcher_list_free (matcher, ANF_BEFORE),
                  *afters = anf_matcher_list_free (matcher, ANF_AFTER);
  g_auto (AnfKeyTable) table = anf_key_table_new (befores->len);
  g_autofree AnfBucket **buckets = g_new (AnfBucket *, afters->len);
  g_autoptr (GHashTable) followers = g_hash_table_new (NULL, NULL);
  gboolean is_in_order = keyed == VALUES_IN_ORDER || keyed == UNUSED_GRAPHS_IN_ORDER;

  for (guint i = befores->len; i-- > 0 && afters->len > 0;)
    {
      guint64 key = make_key (matcher, key_of, keyed, ANF_BEFORE, befores->pdata[i]);
      AnfBucket *bucket = anf_key_table_find (&table, key);

      if (is_in_order && bucket->first != NULL)
        {
          g_hash_table_insert (followers, befores->pdata[i], bucket->first);
          bucket->first = befores->pdata[i];
        }
      anf_key_table_add (&table, key, ANF_BEFORE, befores->pdata[i]);
    }
  for (guint i = 0; i < afters->len; i++)
    {
      buckets[i] = anf_key_table_find (
          &table, make_key (matcher, key_of, keyed, ANF_AFTER, afters->pdata[i]));
      buckets[i]->counts[ANF_AFTER]++;
    }
  for (guint i = 0; i < afters->len; i++)
    if (buckets[i]->counts[ANF_BEFORE] == buckets[i]->counts[ANF_AFTER]
        && (is_in_order || buckets[i]->counts[ANF_AFTER] == 1))
      {
        anf_matcher_pair (matcher, buckets[i]->first, afters->pdata[i]);
        buckets[i]->first = g_hash_table_lookup (followers, buckets[i]->first);
      }
}

static gboolean
is_available (const AnfMatcher *matcher, const AnfNode *before, const AnfNode *after)
{
  return anf_matcher_counterpart (matcher, before) == NULL
         && (after->kind == ANF_NODE_GRAPH || anf_matcher_share_graph (matcher, before, after));
}

/* Where nothing has changed above a pair, its inputs are the same nodes, even among duplicates. */
static void
pair_equal_cones (AnfMatcher *matcher)
{
  const GPtrArray *order = matcher->survey->order[ANF_AFTER];
  AnfTraits *const *traits = matcher->survey->traits;

  for (guint i = order->len; i-- > 0;)
    {
      const AnfNode *reader = order->pdata[i],
                    *old_reader = anf_matcher_counterpart (matcher, reader);

      for (guint k = 0; old_reader != NULL && k < MIN (reader->n_inputs, old_reader->n_inputs); k++)
        {
          AnfNode *before = anf_node_input (old_reader, k), *after = anf_node_input (reader, k);
          guint64 cone = traits[ANF_AFTER][after->index].cone;

          if (cone != 0 && cone == traits[ANF_BEFORE][before->index].cone
              && is_available (matcher, before, after))
            anf_matcher_pair (matcher, before, after);
        }
    }
}

/* They have one name but for its numbers, or at least half of their ops and lines in common. */
static gboolean
are_like_graphs (const AnfTraits *a, const AnfTraits *b)
{
  return (a->scope != 0 && a->scope == b->scope)
         || 2 * __builtin_popcountll (a->constants & b->constants)
                >= __builtin_popcountll (a->constants | b->constants);
}

/* Whether @after is more like a graph that @before calls, as when a wrapper has been inlined. */
static gboolean
was_wrapper (const AnfMatcher *matcher, const AnfGraph *before, const AnfNode *after)
{
  anf_graph_foreach_node (before, node)
    if (anf_node_callee (node) != NULL
        && anf_matcher_counterpart (matcher, anf_node_callee (node)->node) == NULL
        && are_like_graphs (anf_matcher_traits (matcher, anf_node_callee (node)->node),
                            anf_matcher_traits (matcher, after)))
      return TRUE;
  return FALSE;
}

/* Whether a pair of their inputs is known to be two other nodes. */
static gboolean
have_other_inputs (const AnfMatcher *matcher, const AnfNode *before, const AnfNode *after)
{
  for (guint i = 0; i < MIN (before->n_inputs, after->n_inputs); i++)
    {
      const AnfNode *heir = anf_matcher_counterpart (matcher, anf_node_input (before, i));
      const AnfNode *input = anf_node_input (after, i);

      if (heir != NULL && heir != input && input->kind != ANF_NODE_CONSTANT
          && anf_matcher_counterpart (matcher, input) != NULL)
        return TRUE;
    }
  return FALSE;
}

static gboolean
are_alike (const AnfMatcher *matcher, const AnfNode *before, const AnfNode *after)
{
  const AnfTraits *a = anf_matcher_traits (matcher, before),
                  *b = anf_matcher_traits (matcher, after);

  if (!is_available (matcher, before, after))
    return FALSE;
  if (after->kind == ANF_NODE_GRAPH)
    return are_like_graphs (a, b);
  return a->attrs == b->attrs && !anf_traits_differ (a->line, b->line)
         && !anf_traits_differ (a->scope, b->scope) && !have_other_inputs (matcher, before, after);
}

static gboolean
are_equal (const AnfMatcher *matcher, const AnfNode *before, const AnfNode *after)
{
  return (after->kind == ANF_NODE_GRAPH
          || anf_matcher_traits (matcher, before)->constants
                 == anf_matcher_traits (matcher, after)->constants)
         && are_alike (matcher, before, after);
}

static gboolean
are_alike_in_type (const AnfMatcher *matcher, const AnfNode *before, const AnfNode *after)
{
  return after->kind != ANF_NODE_CONSTANT && are_alike (matcher, before, after)
         && !anf_traits_differ (anf_matcher_traits (matcher, before)->type,
                                anf_matcher_traits (matcher, after)->type);
}

/* All calls have one op, so they need more in common than that. */
static gboolean
are_unlike_calls (const AnfMatcher *matcher, const AnfNode *before, const AnfNode *after)
{
  const AnfTraits *a = anf_matcher_traits (matcher, before),
                  *b = anf_matcher_traits (matcher, after);

  return after->kind == ANF_NODE_CNODE && anf_node_op (after) == NULL
         && before->n_inputs != after->n_inputs && a->name != b->name && a->line != b->line;
}

static gboolean
have_same_op (const AnfMatcher *matcher, const AnfNode *before, const AnfNode *after)
{
  return is_available (matcher, before, after) && !are_unlike_calls (matcher, before, after)
         && (after->kind != ANF_NODE_GRAPH || are_alike (matcher, before, after)
             || (before->target->parameters->len == after->target->parameters->len
                 && !was_wrapper (matcher, before->target, after)));
}

static void
pair (AnfMatcher *matcher, AnfNode *before, AnfNode *after)
{
  anf_matcher_pair (matcher, before, after);
}

static const AnfElection equal_neighbours = { are_equal, pair, ANF_ACROSS_NOTHING };
static const AnfElection like_neighbours = { are_alike_in_type, pair, ANF_ACROSS_NOTHING };
static const AnfElection like_nodes_nearby = { are_alike_in_type, pair, ANF_ACROSS_FREE_NODES };
static const AnfElection same_op_neighbours = { have_same_op, pair, ANF_ACROSS_NOTHING };
static const AnfElection last_resort = { have_same_op, pair, ANF_ACROSS_NOTHING, TRUE };

static gboolean
is_done (AnfMatcher *matcher)
{
  return anf_matcher_list_free (matcher, ANF_BEFORE)->len == 0
         || anf_matcher_list_free (matcher, ANF_AFTER)->len == 0;
}

/* Pairs the graphs that a pair of nodes have in the same place. Returns whether there were any. */
static gboolean
pair_callees (AnfMatcher *matcher)
{
  guint n_paired = matcher->n_paired_graphs;

  for (guint i = 0; i < matcher->matching->after->graphs->len; i++)
    {
      AnfNode *after = anf_module_graph (matcher->matching->after, i)->node;

      for (const AnfUse *use = after->uses;
           use != NULL && anf_matcher_counterpart (matcher, after) == NULL; use = use->next)
        {
          const AnfNode *caller = anf_matcher_counterpart (matcher, use->user);
          AnfNode *before = caller != NULL && caller->n_inputs == use->user->n_inputs
                                ? anf_node_input (caller, use - use->user->inputs)
                                : NULL;

          if (before != NULL && before->kind == ANF_NODE_GRAPH
              && are_alike (matcher, before, after))
            anf_matcher_pair (matcher, before, after);
        }
    }
  return matcher->n_paired_graphs > n_paired;
}

/* A graph's caller is better evidence than its name, which is often little more than a number. */
static void
pair_by_labels (AnfMatcher *matcher)
{
  guint depth = 0;

  do
    {
      pair_by_key (matcher, key_of_labels, UNIQUE_VALUES);
      pair_by_key (matcher, key_of_serial, UNIQUE_VALUES);
    }
  while (depth++ < MOST_DEPTH_BY_LABELS && pair_callees (matcher));
}

static void
pair_by_structure (AnfMatcher *matcher)
{
  pair_by_key (matcher, key_of_cone, UNIQUE_VALUES);
  anf_matcher_follow_tracks (matcher);
  anf_voter_spread (matcher->voter, &equal_neighbours);
}

static void
pair_by_weak_evidence (AnfMatcher *matcher)
{
  pair_by_key (matcher, key_of_source, UNIQUE_VALUES);
  pair_by_structure (matcher);
  anf_voter_spread (matcher->voter, &like_neighbours);
  pair_by_key (matcher, key_of_name, UNIQUE_VALUES);
  anf_voter_spread (matcher->voter, &same_op_neighbours);
  anf_voter_spread (matcher->voter, &like_nodes_nearby);
  anf_matcher_follow_tracks (matcher);
  pair_by_key (matcher, key_of_cone, VALUES_IN_ORDER);
  pair_by_key (matcher, key_of_content, VALUES_IN_ORDER);
  anf_voter_spread (matcher->voter, &last_resort);
}

/* For graphs whose callers are gone, or that have none. */
static void
pair_stray_graphs (AnfMatcher *matcher)
{
  pair_by_key (matcher, key_of_cone, UNIQUE_GRAPHS);
  pair_by_key (matcher, key_of_named_graph, UNIQUE_GRAPHS);
  pair_by_key (matcher, key_of_scope, UNIQUE_GRAPHS);
}

/* No track leads there, and misleading labels would be heard next. */
static void
pair_dead_code (AnfMatcher *matcher)
{
  pair_by_key (matcher, key_of_cone, UNUSED_GRAPHS_IN_ORDER);
  pair_by_key (matcher, key_of_content, UNUSED_GRAPHS_IN_ORDER);
  pair_by_structure (matcher);
  pair_by_key (matcher, key_of_cone, VALUES_IN_ORDER);
  anf_matcher_follow_tracks (matcher);
}

void
anf_matcher_find_counterparts (AnfMatcher *matcher, AnfTrust trust)
{
  AnfMatching *matching = matcher->matching;

  anf_matcher_pair (matcher, matching->before->entry->node, matching->after->entry->node);
  /* A graph and its clone have the same cone. */
  if (trust == ANF_TRUST_LABELS && anf_matching_is_dataflow (matching))
    {
      pair_by_key (matcher, key_of_named_graph, UNIQUE_GRAPHS);
      pair_by_key (matcher, key_of_labels, UNIQUE_VALUES);
    }
  pair_equal_cones (matcher);
  /* Where nodes have only been copied, none of the earlier ones is free. */
  if (anf_matcher_list_free (matcher, ANF_BEFORE)->len == 0)
    anf_matcher_follow_tracks (matcher);
  if (is_done (matcher))
    return;
  if (trust == ANF_TRUST_STRUCTURE)
    {
      pair_by_structure (matcher);
      anf_voter_spread (matcher->voter, &same_op_neighbours);
      if (anf_matching_is_dataflow (matching))
        pair_dead_code (matcher);
    }
  else if (matching->before->producer == NULL && anf_matching_ids_agree (matching))
    anf_match_ids (matching);
  for (guint round = 0; round < MOST_ROUNDS && matcher->n_paired_graphs > 0 && !is_done (matcher);
       round++)
    {
      pair_by_labels (matcher);
      matcher->n_paired_graphs = 0;
      pair_by_structure (matcher);
      if (is_done (matcher))
        break;
      pair_by_weak_evidence (matcher);
      pair_stray_graphs (matcher);
    }
}
