/* The graphs of a snapshot, each under those that call it. */
#pragma once

#include "viewer/gtk/pane.h"

#define ANF_TYPE_GRAPH_TREE (anf_graph_tree_get_type ())
G_DECLARE_FINAL_TYPE (AnfGraphTree, anf_graph_tree, ANF, GRAPH_TREE, AnfPane)

static inline void
anf_graph_tree_set_reading (AnfGraphTree *self, AnfReading *reading)
{
  anf_pane_set_reading (ANF_PANE (self), reading);
}

static inline void
anf_graph_tree_set_selected (AnfGraphTree *self, const AnfNode *node)
{
  anf_pane_set_selected (ANF_PANE (self), node);
}
