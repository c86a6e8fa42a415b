/* Finding what took over from the nodes that are gone: a new node that does the work of several, a
 * constant, or a value from further up.
 *
 * Each such node is given an heir. The sure cases come first: what its reader now reads, what has
 * its name, what reads its weights. The nodes between them follow their neighbours. */
#include "debug/infer/votes.h"

#include "ir/foreign.h"
#include "ir/op.h"

/* Keeps the time linear where a value has very many readers, or a node very many inputs. */
#define MOST_TRIED 64

typedef struct
{
  guint n_members;
  gboolean has_root; /* a member's reader now reads the heir */
} Estate;

typedef struct
{
  AnfMatcher *matcher;
  GPtrArray *claimants; /* earlier CNodes in order: those that are gone, or may be in a fusion */
  AnfNode **heirs;      /* by earlier node */
  Estate *estates;      /* by later node */
} Fuser;

static AnfNode *
heir_of (const Fuser *fuser, const AnfNode *before)
{
  return fuser->heirs[before->index];
}

/* The later node that does the work of @before, as far as is known. */
static AnfNode *
find_successor (const Fuser *fuser, const AnfNode *before)
{
  const AnfPairing *pairing = &fuser->matcher->matching->matches[ANF_BEFORE][before->index];

  if (heir_of (fuser, before) != NULL)
    return heir_of (fuser, before);
  return pairing->fate != NULL ? pairing->relative : pairing->counterpart;
}

static gboolean
is_unclaimed (const Fuser *fuser, const AnfNode *before)
{
  return before->kind == ANF_NODE_CNODE && find_successor (fuser, before) == NULL;
}

/* A call that is gone has been inlined. */
static gboolean
may_be_member (const Fuser *fuser, const AnfNode *before)
{
  return is_unclaimed (fuser, before) && anf_node_callee (before) == NULL
         && before != before->graph->last;
}

static gboolean
may_be_heir (const Fuser *fuser, const AnfNode *after)
{
  return after->kind == ANF_NODE_CNODE && anf_matcher_origin (fuser->matcher, after) == NULL
         && !anf_node_has_flag (after, ANF_OP_BOOKKEEPING) && after != after->graph->last;
}

static void
bequeath (Fuser *fuser, const AnfNode *before, AnfNode *heir)
{
  if (!anf_matcher_share_graph (fuser->matcher, before, heir))
    return;
  fuser->heirs[before->index] = heir;
  fuser->estates[heir->index].n_members++;
}

static gboolean
reads (const AnfNode *reader, const AnfNode *value)
{
  for (guint i = 0; i < MIN (reader->n_inputs, MOST_TRIED); i++)
    if (anf_node_input (reader, i) == value)
      return TRUE;
  return FALSE;
}

/* What a reader of @before that is still there reads in its place, or NULL. */
static AnfNode *
find_replacement (const Fuser *fuser, const AnfNode *before)
{
  anf_node_foreach_use (before, use)
    {
      const AnfNode *reader = anf_matcher_counterpart (fuser->matcher, use->user);
      guint port = use - use->user->inputs;

      if (reader != NULL
          && (reader->n_inputs == use->user->n_inputs || (port == 1 && reader->n_inputs > 1))
          && anf_node_is_value (anf_node_input (reader, port)))
        return anf_node_input (reader, port);
    }
  return NULL;
}

/* What is read only by nodes that became constants went into one of those too. */
static AnfNode *
find_folded_reader (const Fuser *fuser, const AnfNode *before)
{
  AnfNode *constant = NULL;

  anf_node_foreach_use (before, use)
    {
      constant = heir_of (fuser, use->user);
      if (constant == NULL || constant->kind != ANF_NODE_CONSTANT)
        return NULL;
    }
  return constant;
}

static void
follow_readers (Fuser *fuser)
{
  for (guint i = fuser->claimants->len; i-- > 0;)
    {
      const AnfNode *before = fuser->claimants->pdata[i];
      AnfNode *heir = is_unclaimed (fuser, before) ? find_replacement (fuser, before) : NULL;

      if (heir == NULL && is_unclaimed (fuser, before))
        heir = find_folded_reader (fuser, before);
      if (heir != NULL
          && (heir->kind == ANF_NODE_CONSTANT
                  ? !anf_node_has_flag (before, ANF_OP_BOOKKEEPING)
                  : may_be_heir (fuser, heir) && may_be_member (fuser, before)))
        bequeath (fuser, before, heir);
    }
}

/* A node with other weights or settings may have taken in its neighbours. One that has merely
 * gained an attribute has not. */
static gboolean
may_have_grown (const AnfMatcher *matcher, const AnfNode *before, const AnfNode *after)
{
  const AnfTraits *a = anf_matcher_traits (matcher, before),
                  *b = anf_matcher_traits (matcher, after);

  return before != before->graph->last && !anf_node_has_flag (after, ANF_OP_BOOKKEEPING)
         && (a->constants != b->constants || a->op != b->op
             || (a->attrs != b->attrs
                 && anf_attrs_length (before->attrs) == anf_attrs_length (after->attrs)));
}

static guint64
key_of_name (const Fuser *fuser, const AnfNode *node)
{
  const AnfTraits *traits = anf_matcher_traits (fuser->matcher, node);

  return traits->name != 0 ? anf_mix (traits->name, traits->scope) : 0;
}

static void
follow_names (Fuser *fuser, const GPtrArray *afters)
{
  g_auto (AnfKeyTable) names = anf_key_table_new (afters->len + fuser->claimants->len);

  for (guint i = 0; i < afters->len; i++)
    if (may_be_heir (fuser, afters->pdata[i]))
      anf_key_table_add (&names, key_of_name (fuser, afters->pdata[i]), ANF_AFTER,
                         afters->pdata[i]);
  for (guint i = 0; i < fuser->claimants->len; i++)
    anf_key_table_add (&names, key_of_name (fuser, fuser->claimants->pdata[i]), ANF_BEFORE,
                       fuser->claimants->pdata[i]);
  for (guint i = 0; i < fuser->claimants->len; i++)
    {
      const AnfNode *before = fuser->claimants->pdata[i];
      const AnfBucket *bucket = anf_key_table_find (&names, key_of_name (fuser, before));

      if (bucket->counts[ANF_BEFORE] == 1 && bucket->counts[ANF_AFTER] == 1
          && may_be_member (fuser, before))
        bequeath (fuser, before, bucket->first);
    }
}

/* The one new node that reads @after, or NULL. */
static AnfNode *
find_only_new_reader (const Fuser *fuser, const AnfNode *after)
{
  AnfNode *only = NULL;
  guint n_tried = 0;

  anf_node_foreach_use (after, use)
    {
      if (n_tried++ == MOST_TRIED
          || (only != NULL && only != use->user && may_be_heir (fuser, use->user)))
        return NULL;
      if (may_be_heir (fuser, use->user))
        only = use->user;
    }
  return only;
}

static void
follow_shared_inputs (Fuser *fuser, AnfNodeKind kind)
{
  for (guint i = 0; i < fuser->claimants->len; i++)
    {
      const AnfNode *before = fuser->claimants->pdata[i];

      for (guint k = 1; k < before->n_inputs && may_be_member (fuser, before); k++)
        {
          const AnfNode *input = anf_node_input (before, k),
                        *kept = anf_matcher_counterpart (fuser->matcher, input);
          AnfNode *heir =
              kept != NULL && (input->kind == ANF_NODE_CONSTANT) == (kind == ANF_NODE_CONSTANT)
                      && anf_node_literal (input) == NULL
                  ? find_only_new_reader (fuser, kept)
                  : NULL;

          if (heir != NULL)
            bequeath (fuser, before, heir);
        }
    }
}

/* Whether something outside its fusion is known to read @member, which is then the result. */
static gboolean
is_exposed (const Fuser *fuser, const AnfNode *member)
{
  guint n_tried = 0;

  anf_node_foreach_use (member, use)
    {
      const AnfNode *reader = find_successor (fuser, use->user);

      if (n_tried++ == MOST_TRIED
          || (reader != NULL && reader != heir_of (fuser, member)
              && reader->kind == ANF_NODE_CNODE))
        return TRUE;
    }
  return FALSE;
}

/* Whether @before can be the next step after @member, with only what the heir has at hand. */
static gboolean
may_continue (const Fuser *fuser, const AnfNode *member, const AnfNode *before)
{
  const AnfNode *heir = heir_of (fuser, member);
  guint64 type = anf_matcher_traits (fuser->matcher, heir)->type;

  if (heir->kind != ANF_NODE_CNODE || is_exposed (fuser, member)
      || (anf_matcher_traits (fuser->matcher, member)->type == type
          && anf_matcher_traits (fuser->matcher, before)->type != type))
    return FALSE;
  for (guint i = 1; i < MIN (before->n_inputs, MOST_TRIED); i++)
    {
      const AnfNode *input = anf_node_input (before, i), *successor = find_successor (fuser, input);

      if (input->kind != ANF_NODE_CONSTANT && successor != NULL && successor != heir
          && !reads (heir, successor))
        return FALSE;
    }
  return TRUE;
}

/* Between two fusions a node goes with the upper one, as epilogues are the commoner kind. */
static void
grow_downwards (Fuser *fuser)
{
  for (guint i = 0; i < fuser->claimants->len; i++)
    {
      const AnfNode *before = fuser->claimants->pdata[i];

      for (guint k = 1; k < MIN (before->n_inputs, MOST_TRIED) && may_be_member (fuser, before);
           k++)
        if (heir_of (fuser, anf_node_input (before, k)) != NULL
            && may_continue (fuser, anf_node_input (before, k), before))
          bequeath (fuser, before, heir_of (fuser, anf_node_input (before, k)));
    }
}

/* The new node that @reader reads in place of @before, if its type leaves no doubt. */
static AnfNode *
find_new_input (const Fuser *fuser, const AnfNode *reader, const AnfNode *before)
{
  AnfNode *found = NULL;

  for (guint i = 1; i < MIN (reader->n_inputs, MOST_TRIED); i++)
    {
      AnfNode *input = anf_node_input (reader, i);

      if (!may_be_heir (fuser, input) || input == found
          || fuser->estates[input->index].n_members > 0
          || anf_matcher_traits (fuser->matcher, input)->type
                 != anf_matcher_traits (fuser->matcher, before)->type)
        continue;
      if (found != NULL)
        return NULL;
      found = input;
    }
  return found;
}

/* A node that one fusion alone reads is part of it. One that several read is a result. */
static void
grow_upwards (Fuser *fuser)
{
  for (guint i = fuser->claimants->len; i-- > 0;)
    {
      const AnfNode *before = fuser->claimants->pdata[i];
      AnfNode *heir = may_be_member (fuser, before) && before->uses != NULL
                          ? heir_of (fuser, before->uses->user)
                          : NULL;
      gboolean is_shared = FALSE;

      if (heir == NULL)
        continue;
      anf_node_foreach_use (before, use)
        is_shared |= heir_of (fuser, use->user) != heir;
      if (is_shared)
        heir = find_new_input (fuser, heir, before);
      /* The input of a node that is still there was bypassed, unless it did the same kind of work.
       */
      else if (anf_matcher_counterpart (fuser->matcher, heir) != NULL
               && anf_matcher_traits (fuser->matcher, heir)->op
                      != anf_matcher_traits (fuser->matcher, before)->op)
        heir = NULL;
      if (heir != NULL)
        bequeath (fuser, before, heir);
    }
}

static void
find_roots (Fuser *fuser)
{
  for (guint i = 0; i < fuser->claimants->len; i++)
    {
      const AnfNode *before = fuser->claimants->pdata[i], *heir = heir_of (fuser, before);

      if (heir == NULL)
        continue;
      fuser->estates[heir->index].has_root |= before->uses == NULL && heir->uses == NULL;
      anf_node_foreach_use (before, use)
        {
          const AnfNode *reader = find_successor (fuser, use->user);

          fuser->estates[heir->index].has_root |=
              reader != NULL && reader != heir && reads (reader, heir);
        }
      fuser->estates[heir->index].has_root |= find_replacement (fuser, before) == heir;
    }
}

static gboolean
have_same_inputs (const Fuser *fuser, const AnfNode *before, const AnfNode *after)
{
  for (guint i = 1; i < MIN (before->n_inputs, MOST_TRIED); i++)
    {
      const AnfNode *input = anf_node_input (before, i), *successor = find_successor (fuser, input);

      if (input->kind != ANF_NODE_CONSTANT && successor != NULL && !reads (after, successor))
        return FALSE;
    }
  return TRUE;
}

static void
settle (Fuser *fuser, AnfNode *before, AnfNode *heir)
{
  AnfMatcher *matcher = fuser->matcher;
  const Estate *estate = &fuser->estates[heir->index];
  AnfPairing *pairing = anf_matching_of (matcher->matching, heir);

  if (heir->kind == ANF_NODE_CONSTANT)
    anf_matcher_relate (matcher, before, ANF_EVENT_FOLDED, heir);
  else if (estate->n_members > 1 && estate->has_root)
    {
      /* Where fusions keep their nodes, this one is none. */
      anf_matcher_relate (
          matcher, before,
          anf_matching_is_dataflow (matcher->matching) ? ANF_EVENT_FOLDED : ANF_EVENT_FUSED, heir);
      *pairing = (AnfPairing){ NULL, pairing->relative != NULL ? pairing->relative : before };
    }
  /* Another op in the same place. */
  else if (estate->n_members == 1
           && (estate->has_root
                   ? have_same_inputs (fuser, before, heir)
                   : before->name != NULL && g_strcmp0 (before->name, heir->name) == 0))
    anf_matcher_pair (matcher, before, heir);
}

/* The readers of a node that was dropped, or of a call that was inlined, have not changed. */
static void
find_bypassed (Fuser *fuser)
{
  AnfMatcher *matcher = fuser->matcher;

  for (guint i = 0; i < fuser->claimants->len; i++)
    {
      const AnfNode *before = fuser->claimants->pdata[i];
      const AnfPairing *pairing = anf_matching_of (matcher->matching, before);
      AnfNode *replacement = pairing->counterpart == NULL && pairing->fate == NULL
                                 ? find_replacement (fuser, before)
                                 : NULL;

      if (replacement != NULL
          && (anf_node_op (before) == NULL || replacement->kind == ANF_NODE_CONSTANT
              || anf_matching_of (matcher->matching, replacement)->fate != NULL
              || anf_voter_lies_above (matcher->voter,
                                       anf_matcher_counterpart (matcher, replacement), before)))
        anf_matcher_relate (matcher, before, ANF_EVENT_REMOVED, replacement);
    }
}

static void
list_claimants (Fuser *fuser)
{
  const GPtrArray *order = fuser->matcher->survey->order[ANF_BEFORE];

  for (guint i = 0; i < order->len; i++)
    {
      AnfNode *before = order->pdata[i], *after = anf_matcher_counterpart (fuser->matcher, before);

      if (before->kind != ANF_NODE_CNODE
          || anf_matcher_counterpart (fuser->matcher, before->graph->node) == NULL)
        continue;
      if (after != NULL && may_have_grown (fuser->matcher, before, after))
        bequeath (fuser, before, after);
      if (heir_of (fuser, before) != NULL || is_unclaimed (fuser, before))
        g_ptr_array_add (fuser->claimants, before);
    }
}

void
anf_matcher_find_fusions (AnfMatcher *matcher)
{
  g_autoptr (GPtrArray) claimants = g_ptr_array_new ();
  g_autofree AnfNode **heirs = g_new0 (AnfNode *, matcher->matching->before->n_indexes);
  g_autofree Estate *estates = g_new0 (Estate, matcher->matching->after->n_indexes);
  Fuser fuser = { matcher, claimants, heirs, estates };

  list_claimants (&fuser);
  follow_readers (&fuser);
  follow_names (&fuser, anf_matcher_list_free (matcher, ANF_AFTER));
  follow_shared_inputs (&fuser, ANF_NODE_CONSTANT);
  follow_shared_inputs (&fuser, ANF_NODE_CNODE);
  grow_downwards (&fuser);
  grow_upwards (&fuser);
  find_roots (&fuser);
  for (guint i = 0; i < claimants->len; i++)
    if (heir_of (&fuser, claimants->pdata[i]) != NULL)
      settle (&fuser, claimants->pdata[i], heir_of (&fuser, claimants->pdata[i]));
  find_bypassed (&fuser);
}
