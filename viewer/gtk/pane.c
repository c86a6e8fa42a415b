#include "viewer/gtk/pane.h"

typedef struct
{
  AnfReading *reading;
  const AnfNode *selected;
  gboolean has_new_reading;
  gboolean has_new_selection;
  guint update;
} AnfPanePrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (AnfPane, anf_pane, ADW_TYPE_BIN)

static guint node_activated_signal, place_activated_signal;

static gboolean
update (gpointer self)
{
  AnfPanePrivate *pane = anf_pane_get_instance_private (self);
  gboolean has_new_reading = pane->has_new_reading;

  pane->update = 0;
  pane->has_new_reading = pane->has_new_selection = FALSE;
  if (has_new_reading)
    ANF_PANE_GET_CLASS (self)->show_reading (self, pane->reading);
  ANF_PANE_GET_CLASS (self)->show_selection (self, pane->selected);
  return G_SOURCE_REMOVE;
}

static void
queue_update (AnfPane *self)
{
  AnfPanePrivate *pane = anf_pane_get_instance_private (self);

  if (pane->update == 0 && pane->has_new_selection && gtk_widget_get_mapped (GTK_WIDGET (self)))
    pane->update = g_idle_add_full (G_PRIORITY_HIGH, update, self, NULL);
}

void
anf_pane_set_reading (AnfPane *self, AnfReading *reading)
{
  AnfPanePrivate *pane = anf_pane_get_instance_private (self);

  if (reading == pane->reading)
    return;
  anf_reading_replace (&pane->reading, reading);
  pane->selected = NULL;
  pane->has_new_reading = pane->has_new_selection = TRUE;
  queue_update (self);
}

void
anf_pane_set_selected (AnfPane *self, const AnfNode *node)
{
  AnfPanePrivate *pane = anf_pane_get_instance_private (self);

  if (node == pane->selected)
    return;
  pane->selected = node;
  pane->has_new_selection = TRUE;
  queue_update (self);
}

static gboolean
is_current (AnfPane *self, const AnfReading *shown)
{
  const AnfPanePrivate *pane = anf_pane_get_instance_private (self);

  return shown != NULL && shown == pane->reading;
}

const AnfNode *
anf_pane_get_selected (AnfPane *self, const AnfReading *shown)
{
  const AnfPanePrivate *pane = anf_pane_get_instance_private (self);

  return is_current (self, shown) ? pane->selected : NULL;
}

void
anf_pane_activate_node (AnfPane *self, const AnfReading *shown, const AnfNode *node)
{
  if (is_current (self, shown))
    g_signal_emit (self, node_activated_signal, 0, node);
}

void
anf_pane_activate_place (AnfPane *self, const AnfReading *shown, const AnfSnapshot *snapshot,
                         const char *id)
{
  if (is_current (self, shown))
    g_signal_emit (self, place_activated_signal, 0, snapshot, id);
}

static void
anf_pane_map (GtkWidget *widget)
{
  GTK_WIDGET_CLASS (anf_pane_parent_class)->map (widget);
  queue_update (ANF_PANE (widget));
}

static void
anf_pane_unmap (GtkWidget *widget)
{
  AnfPanePrivate *pane = anf_pane_get_instance_private (ANF_PANE (widget));

  g_clear_handle_id (&pane->update, g_source_remove);
  GTK_WIDGET_CLASS (anf_pane_parent_class)->unmap (widget);
}

static void
anf_pane_finalize (GObject *object)
{
  AnfPanePrivate *pane = anf_pane_get_instance_private (ANF_PANE (object));

  g_clear_pointer (&pane->reading, anf_reading_unref);
  G_OBJECT_CLASS (anf_pane_parent_class)->finalize (object);
}

static void
anf_pane_class_init (AnfPaneClass *class)
{
  G_OBJECT_CLASS (class)->finalize = anf_pane_finalize;
  GTK_WIDGET_CLASS (class)->map = anf_pane_map;
  GTK_WIDGET_CLASS (class)->unmap = anf_pane_unmap;
  node_activated_signal = g_signal_new ("node-activated", ANF_TYPE_PANE, G_SIGNAL_RUN_LAST, 0, NULL,
                                        NULL, NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
  place_activated_signal =
      g_signal_new ("place-activated", ANF_TYPE_PANE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                    G_TYPE_NONE, 2, G_TYPE_POINTER, G_TYPE_STRING);
}

static void
anf_pane_init (AnfPane *self)
{
}
