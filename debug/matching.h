/* Which nodes of two snapshots are the same node. A matching only pairs them up: the diff compares
 * their contents. */
#pragma once

#include "ir/graph.h"

typedef struct
{
  AnfNode *counterpart; /* the same node, or graph, on the other side */
  AnfNode *relative;    /* without a counterpart: what it became or came from */
  const AnfEvent *fate; /* if it is gone and @relative took over its readers: how */
  guint64 content;      /* a hash of a constant's tensor */
} AnfPairing;

typedef struct _AnfMatching
{
  const AnfModule *before;
  const AnfModule *after;
  GPtrArray *nodes[2];    /* the values of each side, in the order of the text */
  AnfPairing *matches[2]; /* by node */
} AnfMatching;

enum
{
  ANF_BEFORE,
  ANF_AFTER
};

/* Nothing is paired yet. */
AnfMatching *anf_matching_new (const AnfModule *before, const AnfModule *after);
void anf_matching_free (AnfMatching *matching);

/* Of a value or a graph node, of either side. */
static inline AnfPairing *
anf_matching_of (const AnfMatching *matching, const AnfNode *node)
{
  const AnfGraph *graph = node->kind == ANF_NODE_GRAPH ? node->target : node->graph;

  return &matching
              ->matches[graph->module == matching->before ? ANF_BEFORE : ANF_AFTER][node->index];
}

/* Does nothing unless both are free and of one kind. */
gboolean anf_matching_pair (AnfMatching *matching, AnfNode *before, AnfNode *after);

/* Pairs the free values that have the same id, and the same op or name. */
void anf_match_ids (AnfMatching *matching);

/* Pairs the entries, and free graphs that have the same name. */
void anf_match_graph_names (AnfMatching *matching);

/* Pairs free values by what they compute, their names and their neighbours. */
void anf_match_structure (AnfMatching *matching);

/* Finds the relatives of the free values, from @events in the order that they happened. */
void anf_match_lineage (AnfMatching *matching, GPtrArray *events);

/* A table from the ids of one side's values to the values. */
GHashTable *anf_matching_index_ids (const AnfMatching *matching, guint side);
