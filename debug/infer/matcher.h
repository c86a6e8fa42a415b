/* What the steps of inference share. */
#pragma once

#include "debug/infer/infer.h"

typedef struct
{
  AnfMatching *matching;
  const AnfSurvey *survey;
  GPtrArray *free[2]; /* in the survey's order; it may still hold some that have been paired */
  struct _AnfVoter *voter;
  guint n_paired_graphs;
  GHashTable *released; /* while copies are sought: the earlier graphs that they may come from */

  /* By earlier node: what is read in its place. NULL unless tracks can be followed. */
  AnfNode **stand_ins;
} AnfMatcher;

static inline const AnfTraits *
anf_matcher_traits (const AnfMatcher *matcher, const AnfNode *node)
{
  return &matcher->survey->traits[anf_matching_side (matcher->matching, node)][node->index];
}

/* NULL for a primitive too. */
static inline AnfNode *
anf_matcher_counterpart (const AnfMatcher *matcher, const AnfNode *node)
{
  return anf_node_is_value (node) || node->kind == ANF_NODE_GRAPH
             ? anf_matching_of (matcher->matching, node)->counterpart
             : NULL;
}

/* The earlier node that @after is, or is a copy of, or NULL. */
static inline AnfNode *
anf_matcher_origin (const AnfMatcher *matcher, const AnfNode *after)
{
  const AnfPairing *pairing = &matcher->matching->matches[ANF_AFTER][after->index];

  return pairing->counterpart != NULL ? pairing->counterpart : pairing->relative;
}

/* Whether two values lie in graphs that are paired with each other. */
static inline gboolean
anf_matcher_share_graph (const AnfMatcher *matcher, const AnfNode *before, const AnfNode *after)
{
  return anf_matcher_counterpart (matcher, after->graph->node) == before->graph->node;
}

/* Two graphs take their parameters and results with them. */
gboolean anf_matcher_pair (AnfMatcher *matcher, AnfNode *before, AnfNode *after);

/* The nodes of one side that have no counterpart. Later ones are no known copies either. */
GPtrArray *anf_matcher_list_free (AnfMatcher *matcher, guint side);

/* Says that @node was, or came from, @relative. */
void anf_matcher_relate (AnfMatcher *matcher, const AnfNode *node, AnfEventKind kind,
                         AnfNode *relative);

/* The steps, in order. */
void anf_matcher_find_counterparts (AnfMatcher *matcher, AnfTrust trust);
void anf_matcher_follow_tracks (AnfMatcher *matcher); /* between the parts of the first */
void anf_matcher_find_clones (AnfMatcher *matcher);
void anf_matcher_settle_tracks (AnfMatcher *matcher);
void anf_matcher_find_merged_graphs (AnfMatcher *matcher);
void anf_matcher_find_duplicates (AnfMatcher *matcher);
void anf_matcher_find_fusions (AnfMatcher *matcher);

/* A table from keys to the nodes that have them. Key 0 is never entered. */
typedef struct
{
  guint64 key;
  AnfNode *first;
  guint counts[2]; /* by side */
} AnfBucket;

typedef struct
{
  AnfBucket *buckets;
  gsize mask;
} AnfKeyTable;

AnfKeyTable anf_key_table_new (guint most_keys);
void anf_key_table_clear (AnfKeyTable *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfKeyTable, anf_key_table_clear)

/* The bucket of @key, which is empty if it has not been entered. */
AnfBucket *anf_key_table_find (const AnfKeyTable *table, guint64 key);
void anf_key_table_add (AnfKeyTable *table, guint64 key, guint side, AnfNode *node);
