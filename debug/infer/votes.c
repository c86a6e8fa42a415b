#include "debug/infer/votes.h"

#include "ir/foreign.h"
#include "ir/op.h"

/* These keep the time linear, however many readers or callers a node has. */
#define MOST_REACHED 48
#define MOST_VOTERS 12
#define MOST_SWEEPS 12

#define MOST_FREE_NODES_BETWEEN 3
#define EVERY_PORT G_MAXUINT

typedef struct
{
  AnfNode *node;
  guint port;     /* by which the last step entered or left a reader */
  guint distance; /* 0 for a direct neighbour */
} Reached;

/* A search from one node, breadth first. */
typedef struct
{
  Reached reached[MOST_REACHED];
  guint length;
} Reach;

typedef struct
{
  AnfNode *node;
  gint votes;
} Candidate;

struct _AnfVoter
{
  AnfMatcher *matcher;

  /* From a graph of either side to a GPtrArray of the nodes that may run it, and from such a node
   * to one of those graphs. NULL until it is needed. */
  GHashTable *calls;

  /* The election under way. */
  const AnfElection *election;
  const AnfNode *subject;
  Candidate candidates[MOST_REACHED];
  guint n_candidates;
};

AnfVoter *
anf_voter_new (AnfMatcher *matcher)
{
  AnfVoter *voter = g_new0 (AnfVoter, 1);

  voter->matcher = matcher;
  return voter;
}

void
anf_voter_free (AnfVoter *voter)
{
  g_clear_pointer (&voter->calls, g_hash_table_unref);
  g_free (voter);
}

static void
link_call (AnfVoter *voter, gpointer from, gpointer to)
{
  if (!g_hash_table_contains (voter->calls, from))
    g_hash_table_insert (voter->calls, from, g_ptr_array_new ());
  g_ptr_array_add (g_hash_table_lookup (voter->calls, from), to);
}

static void
index_calls (AnfVoter *voter, const GPtrArray *nodes)
{
  g_autoptr (GPtrArray) callees = g_ptr_array_new ();

  for (guint i = 0; i < nodes->len; i++)
    {
      g_ptr_array_set_size (callees, 0);
      anf_node_list_callees (nodes->pdata[i], callees);
      for (guint k = 0; k < callees->len; k++)
        {
          link_call (voter, callees->pdata[k], nodes->pdata[i]);
          link_call (voter, nodes->pdata[i], callees->pdata[k]);
        }
    }
}

/* The calls of a graph, or the callees of a node. */
static const GPtrArray *
list_linked (AnfVoter *voter, gconstpointer graph_or_node)
{
  static const GPtrArray none;
  const GPtrArray *linked;

  if (voter->calls == NULL)
    {
      voter->calls = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
      index_calls (voter, voter->matcher->matching->nodes[ANF_BEFORE]);
      index_calls (voter, voter->matcher->matching->nodes[ANF_AFTER]);
    }
  linked = g_hash_table_lookup (voter->calls, graph_or_node);
  return linked != NULL ? linked : &none;
}

/* The input of @call that the first parameter of @callee gets. A call passes the last parameters,
 * as a closure may have bound the first; an op on graphs passes what follows them, or in a
 * dataflow dump what comes before them. */
static gint
find_first_passed (const AnfNode *call, const AnfGraph *callee)
{
  guint after_graphs = MIN (call->n_inputs, MOST_REACHED);

  if (anf_node_op (call) == NULL)
    return (gint) call->n_inputs - (gint) callee->parameters->len;
  if (call->graph->module->is_dataflow)
    return 1;
  while (after_graphs > 1 && anf_node_input (call, after_graphs - 1)->kind != ANF_NODE_GRAPH)
    after_graphs--;
  return after_graphs;
}

static void
add_reached (Reach *reach, AnfNode *node, guint port, guint distance)
{
  if (reach->length == MOST_REACHED || node->kind == ANF_NODE_PRIMITIVE
      || node->kind == ANF_NODE_NONE)
    return;
  for (guint i = 0; i < reach->length; i++)
    if (reach->reached[i].node == node)
      return;
  reach->reached[reach->length++] = (Reached){ node, port, distance };
}

static void
add_inputs (Reach *reach, const AnfNode *node, guint port, guint distance)
{
  if (port != EVERY_PORT)
    add_reached (reach, anf_node_input (node, port), port, distance);
  else
    for (guint i = 0; i < MIN (node->n_inputs, MOST_REACHED); i++)
      add_reached (reach, anf_node_input (node, i), i, distance);
}

static void
add_readers (Reach *reach, const AnfNode *node, guint distance)
{
  guint n_tried = 0;

  for (const AnfUse *use = node->uses; use != NULL && n_tried++ < MOST_REACHED; use = use->next)
    add_reached (reach, use->user, use - use->user->inputs, distance);
}

static gboolean
is_bookkeeping (const AnfNode *node)
{
  return anf_node_has_flag (node, ANF_OP_BOOKKEEPING)
         || anf_node_op (node) == &anf_op_tuple_get_item;
}

static void
cross_plumbing_up (AnfVoter *voter, Reach *reach, const Reached *at)
{
  const AnfNode *node = at->node;
  const GPtrArray *others = node->kind == ANF_NODE_PARAMETER ? list_linked (voter, node->graph)
                                                             : list_linked (voter, node);

  if (is_bookkeeping (node))
    add_inputs (reach, node, EVERY_PORT, at->distance + 1);
  for (guint i = 0; i < MIN (others->len, MOST_REACHED); i++)
    if (node->kind == ANF_NODE_PARAMETER)
      {
        const AnfNode *call = others->pdata[i];
        gint port = find_first_passed (call, node->graph) + (gint) node->position;

        if (port > 0 && port < (gint) call->n_inputs)
          add_inputs (reach, call, port, at->distance);
      }
    else if (((const AnfGraph *) others->pdata[i])->last != NULL)
      add_inputs (reach, ((const AnfGraph *) others->pdata[i])->last, EVERY_PORT, at->distance);
}

static void
cross_plumbing_down (AnfVoter *voter, Reach *reach, const Reached *at)
{
  const AnfNode *node = at->node;
  gboolean is_result = node == node->graph->last;
  const GPtrArray *others =
      is_result ? list_linked (voter, node->graph) : list_linked (voter, node);

  if (is_bookkeeping (node))
    add_readers (reach, node, at->distance + 1);
  for (guint i = 0; i < MIN (others->len, MOST_REACHED); i++)
    if (is_result)
      add_readers (reach, others->pdata[i], at->distance);
    else
      {
        const AnfGraph *callee = others->pdata[i];
        gint position = (gint) at->port - find_first_passed (node, callee);

        if (position >= 0 && position < (gint) callee->parameters->len)
          add_readers (reach, anf_graph_parameter (callee, position), at->distance);
      }
}

/* Goes on from the direct neighbours that @reach holds. */
static void
extend (AnfVoter *voter, Reach *reach, gboolean goes_up, AnfAcross across, guint most_between)
{
  for (guint i = 0; i < reach->length && across != ANF_ACROSS_NOTHING; i++)
    {
      const Reached *at = &reach->reached[i];

      if (across == ANF_ACROSS_PLUMBING)
        (goes_up ? cross_plumbing_up : cross_plumbing_down) (voter, reach, at);
      else if (at->distance >= most_between
               || anf_matcher_counterpart (voter->matcher, at->node) != NULL)
        continue;
      else if (goes_up)
        add_inputs (reach, at->node, EVERY_PORT, at->distance + 1);
      else
        add_readers (reach, at->node, at->distance + 1);
    }
}

gboolean
anf_voter_lies_above (AnfVoter *voter, const AnfNode *producer, const AnfNode *node)
{
  Reach reach;

  reach.length = 0;
  add_inputs (&reach, node, EVERY_PORT, 0);
  extend (voter, &reach, TRUE, ANF_ACROSS_FREE_NODES, MOST_REACHED);
  for (guint i = 0; i < reach.length; i++)
    if (reach.reached[i].node == producer)
      return TRUE;
  return FALSE;
}

static void
vote_for (AnfVoter *voter, AnfNode *before, gint votes)
{
  const AnfMatcher *matcher = voter->matcher;
  guint i = 0;

  if (anf_matcher_traits (matcher, before)->op != anf_matcher_traits (matcher, voter->subject)->op)
    return;
  while (i < voter->n_candidates && voter->candidates[i].node != before)
    i++;
  if (i == voter->n_candidates && i < MOST_REACHED
      && voter->election->is_eligible (matcher, before, voter->subject))
    voter->candidates[voter->n_candidates++] = (Candidate){ before, 0 };
  if (i < voter->n_candidates)
    voter->candidates[i].votes += votes;
}

/* Numbers and the like are everywhere, so sharing one says nothing. */
static gboolean
is_commonplace (const AnfNode *node)
{
  return anf_node_literal (node) != NULL
         || (anf_node_constant (node) != NULL && node->value->n_elements == 1);
}

static void
collect_votes (AnfVoter *voter, gboolean from_readers)
{
  AnfAcross across = voter->election->across;
  Reach neighbours, places;
  guint n_voters = 0;

  neighbours.length = 0;
  if (from_readers)
    add_readers (&neighbours, voter->subject, 0);
  else
    add_inputs (&neighbours, voter->subject, EVERY_PORT, 0);
  extend (voter, &neighbours, !from_readers, across, MOST_FREE_NODES_BETWEEN);

  for (const Reached *at = neighbours.reached;
       at < neighbours.reached + neighbours.length && n_voters < MOST_VOTERS; at++)
    {
      const AnfNode *origin = anf_matcher_origin (voter->matcher, at->node);

      if (origin == NULL || is_commonplace (origin))
        continue;
      n_voters++;
      places.length = 0;
      if (from_readers)
        add_inputs (&places, origin, origin->n_inputs == at->node->n_inputs ? at->port : EVERY_PORT,
                    0);
      else
        add_readers (&places, origin, 0);
      extend (voter, &places, from_readers, across, MOST_FREE_NODES_BETWEEN);
      for (const Reached *place = places.reached; place < places.reached + places.length; place++)
        vote_for (voter, place->node,
                  MAX (5 - (gint) (at->distance + place->distance), 1) + (place->port == at->port));
    }
}

static gint
measure_likeness (const AnfTraits *a, const AnfTraits *b)
{
  return 8 * (a->cone == b->cone) + 6 * (a->attrs == b->attrs) + 6 * (a->constants == b->constants)
         + 6 * (a->type == b->type) + 6 * (a->name == b->name) + 8 * (a->scope == b->scope)
         + 8 * (a->line == b->line) + 4 * (a->stack == b->stack) + 6 * (a->serial == b->serial);
}

static AnfNode *
elect (AnfVoter *voter, const AnfNode *after)
{
  AnfNode *winner = NULL;
  gint best = 0;

  voter->subject = after;
  voter->n_candidates = 0;
  collect_votes (voter, TRUE);
  collect_votes (voter, FALSE);
  for (const Candidate *candidate = voter->candidates;
       candidate < voter->candidates + voter->n_candidates; candidate++)
    {
      gint score = candidate->votes
                   + measure_likeness (anf_matcher_traits (voter->matcher, candidate->node),
                                       anf_matcher_traits (voter->matcher, after));

      if (score > best)
        winner = candidate->node;
      else if (score == best && !voter->election->breaks_ties)
        winner = NULL;
      best = MAX (best, score);
    }
  return winner;
}

static guint64
get_op (const AnfMatcher *matcher, guint side, const AnfNode *node)
{
  return matcher->survey->traits[side][node->index].op;
}

/* The later nodes that have no origin, though an earlier node with their op could be it. */
static GPtrArray *
list_subjects (AnfVoter *voter)
{
  AnfMatcher *matcher = voter->matcher;
  const GPtrArray *afters = anf_matcher_list_free (matcher, ANF_AFTER);
  const GPtrArray *befores = voter->election->across == ANF_ACROSS_PLUMBING
                                 ? matcher->survey->order[ANF_BEFORE]
                                 : anf_matcher_list_free (matcher, ANF_BEFORE);
  guint8 has_op[1 << 12] = { 0 }; /* by some bits of its hash, which is exact enough */
  GPtrArray *subjects = g_ptr_array_new ();

  for (guint i = 0; afters->len > 0 && i < befores->len; i++)
    has_op[get_op (matcher, ANF_BEFORE, befores->pdata[i]) >> 52] = TRUE;
  for (guint i = 0; i < afters->len; i++)
    if (has_op[get_op (matcher, ANF_AFTER, afters->pdata[i]) >> 52])
      g_ptr_array_add (subjects, afters->pdata[i]);
  return subjects;
}

void
anf_voter_spread (AnfVoter *voter, const AnfElection *election)
{
  g_autoptr (GPtrArray) subjects = NULL;
  gboolean has_helped = TRUE;

  voter->election = election;
  subjects = list_subjects (voter);
  /* One sweep follows a chain to its end: first upwards, then downwards. */
  for (guint sweep = 0; sweep < MOST_SWEEPS && has_helped; sweep++)
    {
      has_helped = FALSE;
      for (guint i = 0; i < subjects->len; i++)
        {
          AnfNode *after = subjects->pdata[sweep % 2 == 0 ? subjects->len - 1 - i : i];
          AnfNode *before =
              anf_matcher_origin (voter->matcher, after) == NULL ? elect (voter, after) : NULL;

          if (before != NULL)
            election->tie (voter->matcher, before, after);
          has_helped |= before != NULL;
        }
    }
}
