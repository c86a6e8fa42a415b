/* An item of the tree of graphs: one way to reach a graph from a root. */
#pragma once

#include "debug/outline.h"

#include <glib-object.h>

#define ANF_TYPE_GRAPH_ITEM (anf_graph_item_get_type ())
G_DECLARE_FINAL_TYPE (AnfGraphItem, anf_graph_item, ANF, GRAPH_ITEM, GObject)

struct _AnfGraphItem
{
  GObject parent;
  const AnfOutlineGraph *entry;
  const AnfGraphItem *caller; /* the item above it in the tree, or NULL */
  guint depth;
  gboolean is_recursive; /* its graph is among those above it, so it has no children */
  gboolean is_expanded;
};

AnfGraphItem *anf_graph_item_new (const AnfOutlineGraph *entry, const AnfGraphItem *caller);

/* These emit "changed". A reused item is as good as new. */
void anf_graph_item_reuse (AnfGraphItem *self, const AnfOutlineGraph *entry,
                           const AnfGraphItem *caller);
void anf_graph_item_set_expanded (AnfGraphItem *self, gboolean is_expanded);

static inline gboolean
anf_graph_item_has_children (const AnfGraphItem *self)
{
  return !self->is_recursive && self->entry->callees->len > 0;
}
