/* Finding the new nodes that are copies of a node of another graph: by inlining, by specialising a
 * graph for each caller, by hoisting, or by outlining a group. Seen the other way round, the same
 * search finds the graphs that were merged into one. */
#include "debug/infer/votes.h"

#include "ir/foreign.h"
#include "ir/ops/control.h"

/* Where a copy comes from. Only traits that it keeps count, and 0 is no key. */
typedef guint64 (*KeyFunc) (const AnfTraits *traits);

static guint64
key_of_labels (const AnfTraits *traits)
{
  return (traits->name | traits->line) != 0
             ? anf_mix (anf_mix (traits->name, traits->line), traits->scope)
             : 0;
}

static guint64
key_of_place (const AnfTraits *traits)
{
  return (traits->scope | traits->line) != 0
             ? anf_mix (anf_mix (traits->scope, traits->line), traits->type)
             : 0;
}

static guint64
key_of_line (const AnfTraits *traits)
{
  return traits->line;
}

/* If the original has changed, its nodes have moved out of it instead. */
static gboolean
is_copy_of_graph (const AnfMatcher *matcher, const AnfGraph *before, const AnfGraph *after)
{
  const AnfNode *kept = anf_matcher_counterpart (matcher, before->node);
  guint64 contents = anf_matcher_traits (matcher, after->node)->constants;

  return anf_matcher_traits (matcher, kept != NULL ? kept : before->node)->constants == contents;
}

/* Small graphs are much alike, so a Return goes with the node that it returns. */
static gboolean
returns_copy (const AnfMatcher *matcher, const AnfNode *before, const AnfNode *after)
{
  const AnfNode *result = after->n_inputs > 1 ? anf_node_input (after, 1) : NULL;
  const AnfNode *origin;

  if (result == NULL || result->kind != ANF_NODE_CNODE)
    return before->n_inputs == after->n_inputs
           && (result == NULL || anf_node_input (before, 1)->kind == result->kind);
  origin = anf_matcher_origin (matcher, result);
  return origin != NULL && before->n_inputs > 1 && origin == anf_node_input (before, 1);
}

static gboolean
may_be_copy (const AnfMatcher *matcher, const AnfNode *before, const AnfNode *after)
{
  const AnfTraits *a = anf_matcher_traits (matcher, before),
                  *b = anf_matcher_traits (matcher, after);

  if (after->kind != ANF_NODE_CNODE || anf_matcher_share_graph (matcher, before, after))
    return FALSE;
  if (anf_matcher_counterpart (matcher, before) != NULL
      && anf_matcher_counterpart (matcher, after->graph->node) != NULL
      && !g_hash_table_contains (matcher->released, before->graph))
    return FALSE;
  /* An outlined group has a Return of its own. */
  if (anf_node_op (after) == &anf_op_return)
    return is_copy_of_graph (matcher, before->graph, after->graph)
           && returns_copy (matcher, before, after);
  if (anf_traits_differ (a->realm, b->realm))
    return FALSE;
  /* Inlining may cut the innermost lines off a call stack. */
  if (a->line != 0 && b->line != 0)
    return a->line == b->line || (a->scope != 0 && a->scope == b->scope && a->type == b->type);
  return a->name == b->name || (a->attrs == b->attrs && anf_node_op (after) != NULL);
}

static void
tie_copy (AnfMatcher *matcher, AnfNode *before, AnfNode *after)
{
  AnfPairing *original = anf_matching_of (matcher->matching, before);

  anf_matcher_relate (matcher, after, ANF_EVENT_CLONED, before);
  if (original->counterpart == NULL && original->relative == NULL)
    original->relative = after;
}

static guint64
make_key (const AnfMatcher *matcher, KeyFunc key_of, const AnfNode *node)
{
  const AnfTraits *traits = anf_matcher_traits (matcher, node);
  guint64 key = node->kind == ANF_NODE_CNODE ? key_of (traits) : 0;

  return key != 0 ? anf_mix (key, traits->op) : 0;
}

/* Many later nodes may have the key, but only one earlier. */
static void
tie_by_key (AnfMatcher *matcher, KeyFunc key_of)
{
  const GPtrArray *befores = matcher->survey->order[ANF_BEFORE], *afters = matcher->free[ANF_AFTER];
  g_auto (AnfKeyTable) table = anf_key_table_new (befores->len);

  for (guint i = 0; i < befores->len; i++)
    anf_key_table_add (&table, make_key (matcher, key_of, befores->pdata[i]), ANF_BEFORE,
                       befores->pdata[i]);
  for (guint i = 0; i < afters->len; i++)
    {
      AnfNode *after = afters->pdata[i];
      const AnfBucket *bucket = anf_key_table_find (&table, make_key (matcher, key_of, after));

      if (bucket->counts[ANF_BEFORE] == 1 && anf_matcher_origin (matcher, after) == NULL
          && may_be_copy (matcher, bucket->first, after))
        tie_copy (matcher, bucket->first, after);
    }
}

static gboolean
may_give_nodes (const AnfMatcher *matcher, const AnfNode *graph)
{
  const AnfNode *kept = anf_matcher_counterpart (matcher, graph);

  anf_node_foreach_use (graph, use)
    {
      const AnfNode *user = anf_matcher_counterpart (matcher, use->user);
      guint port = use - use->user->inputs;

      if (user == NULL || anf_node_is_loop (user) || user->n_inputs != use->user->n_inputs
          || anf_node_input (user, port) != kept)
        return TRUE;
    }
  return kept == NULL;
}

/* A node that stays is copied into a graph that was there before only by inlining or hoisting. So
 * its own graph, or one that leads to it, is a loop's body or is no longer called as it was. */
static GHashTable *
find_released_graphs (const AnfMatcher *matcher)
{
  const AnfModule *module = matcher->matching->before;
  g_autoptr (GPtrArray) queue = g_ptr_array_new ();
  GHashTable *released = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < module->graphs->len; i++)
    if (may_give_nodes (matcher, anf_module_graph (module, i)->node))
      g_ptr_array_add (queue, anf_module_graph (module, i));
  for (guint i = 0; i < queue->len; i++)
    if (g_hash_table_add (released, queue->pdata[i]))
      anf_graph_foreach_node ((const AnfGraph *) queue->pdata[i], node)
        anf_node_list_callees (node, queue);
  return released;
}

void
anf_matcher_find_clones (AnfMatcher *matcher)
{
  static const AnfElection neighbours = { may_be_copy, tie_copy, ANF_ACROSS_PLUMBING };

  if (anf_matcher_list_free (matcher, ANF_AFTER)->len == 0
      || matcher->matching->before->graphs->len + matcher->matching->after->graphs->len == 2)
    return;
  matcher->released = find_released_graphs (matcher);
  tie_by_key (matcher, key_of_labels);
  tie_by_key (matcher, key_of_place);
  anf_voter_spread (matcher->voter, &neighbours);
  tie_by_key (matcher, key_of_line);
  anf_voter_spread (matcher->voter, &neighbours);
  g_clear_pointer (&matcher->released, g_hash_table_unref);
}

/* Dead code looks just like its live twin, so this asks for more than a copy does. */
static gboolean
may_be_merged (const AnfMatcher *mirror, const AnfNode *kept, const AnfNode *gone)
{
  const AnfTraits *a = anf_matcher_traits (mirror, kept), *b = anf_matcher_traits (mirror, gone);

  return gone->kind == ANF_NODE_CNODE && !anf_matcher_share_graph (mirror, kept, gone)
         && a->line != 0 && a->line == b->line && anf_traits_content (a) == anf_traits_content (b)
         && a->type == b->type && a->realm == b->realm;
}

static void
tie_merged (AnfMatcher *mirror, AnfNode *kept, AnfNode *gone)
{
  anf_matcher_relate (mirror, gone, ANF_EVENT_MERGED, kept);
}

void
anf_matcher_find_merged_graphs (AnfMatcher *matcher)
{
  static const AnfElection neighbours = { may_be_merged, tie_merged, ANF_ACROSS_PLUMBING };
  const AnfMatching *m = matcher->matching;
  const AnfSurvey *s = matcher->survey;
  AnfMatching matching = { m->after,
                           m->before,
                           { m->nodes[1], m->nodes[0] },
                           { m->contents[1], m->contents[0] },
                           { m->matches[1], m->matches[0] } };
  AnfSurvey survey = { { s->traits[1], s->traits[0] }, { s->order[1], s->order[0] } };
  AnfMatcher mirror = { &matching, &survey, { matcher->free[1], matcher->free[0] } };
  g_autoptr (AnfVoter) voter = anf_voter_new (&mirror);

  if (m->before->graphs->len > 1 && m->after->graphs->len > 1)
    anf_voter_spread (voter, &neighbours);
}
