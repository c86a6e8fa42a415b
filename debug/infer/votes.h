/* A later node's neighbours whose origins are known each vote for the earlier nodes that stand
 * where it stands. The votes and the nodes' likeness decide. */
#pragma once

#include "debug/infer/matcher.h"

/* What may lie between two nodes that still count as neighbours. */
typedef enum
{
  ANF_ACROSS_NOTHING,
  ANF_ACROSS_FREE_NODES, /* a few that were added or removed */
  ANF_ACROSS_PLUMBING,   /* calls, parameters, results, tuples and ordering */
} AnfAcross;

typedef struct
{
  /* Whether @before, which has the op of @after, may stand. */
  gboolean (*is_eligible) (const AnfMatcher *matcher, const AnfNode *before, const AnfNode *after);
  void (*tie) (AnfMatcher *matcher, AnfNode *before, AnfNode *after);
  AnfAcross across;
  gboolean breaks_ties; /* else a node with two equal candidates is left for later */
} AnfElection;

typedef struct _AnfVoter AnfVoter;

AnfVoter *anf_voter_new (AnfMatcher *matcher);
void anf_voter_free (AnfVoter *voter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfVoter, anf_voter_free)

/* Holds @election for each later node that has no origin, up and down the graph, while it helps. */
void anf_voter_spread (AnfVoter *voter, const AnfElection *election);

/* Whether the earlier node @producer lies above @node, across free nodes alone. */
gboolean anf_voter_lies_above (AnfVoter *voter, const AnfNode *producer, const AnfNode *node);
