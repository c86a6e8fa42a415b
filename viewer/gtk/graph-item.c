#include "viewer/gtk/graph-item.h"

G_DEFINE_FINAL_TYPE (AnfGraphItem, anf_graph_item, G_TYPE_OBJECT)

AnfGraphItem *
anf_graph_item_new (const AnfOutlineGraph *entry, const AnfGraphItem *caller)
{
  AnfGraphItem *self = g_object_new (ANF_TYPE_GRAPH_ITEM, NULL);

  self->entry = entry;
  self->caller = caller;
  for (; caller != NULL; caller = caller->caller)
    {
      self->is_recursive |= caller->entry == entry;
      self->depth++;
    }
  return self;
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
