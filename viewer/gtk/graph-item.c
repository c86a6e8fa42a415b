#include "viewer/gtk/graph-item.h"

G_DEFINE_FINAL_TYPE (AnfGraphItem, anf_graph_item, G_TYPE_OBJECT)

static void
point_at (AnfGraphItem *self, const AnfOutlineGraph *entry, const AnfGraphItem *caller)
{
  self->entry = entry;
  self->caller = caller;
  self->depth = 0;
  self->is_recursive = FALSE;
  for (; caller != NULL; caller = caller->caller)
    {
      self->is_recursive |= caller->entry == entry;
      self->depth++;
    }
}

AnfGraphItem *
anf_graph_item_new (const AnfOutlineGraph *entry, const AnfGraphItem *caller)
{
  AnfGraphItem *self = g_object_new (ANF_TYPE_GRAPH_ITEM, NULL);

  point_at (self, entry, caller);
  return self;
}

void
anf_graph_item_reuse (AnfGraphItem *self, const AnfOutlineGraph *entry, const AnfGraphItem *caller)
{
  point_at (self, entry, caller);
  anf_graph_item_set_expanded (self, FALSE);
}

void
anf_graph_item_set_expanded (AnfGraphItem *self, gboolean is_expanded)
{
  self->is_expanded = is_expanded;
  g_signal_emit_by_name (self, "changed");
}

static void
anf_graph_item_class_init (AnfGraphItemClass *class)
{
  g_signal_new ("changed", ANF_TYPE_GRAPH_ITEM, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE,
                0);
}

static void
anf_graph_item_init (AnfGraphItem *self)
{
}
