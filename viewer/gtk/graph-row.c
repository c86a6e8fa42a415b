#include "viewer/gtk/graph-row.h"

#include "core/text.h"
#include "viewer/gtk/labels.h"

#define LONGEST_NAME 300

/* Calls nest deeper than the pane is wide. Past this many levels, a number says how deep. */
#define MOST_INDENTS 6
#define INDENT_PIXELS 10

struct _AnfGraphRow
{
  GtkBox parent;
  GtkWidget *arrow;
  GtkLabel *depth;
  GtkLabel *name;
  GtkLabel *note;
  GtkLabel *mark;
  GtkLabel *size;

  GtkListItem *place;
};

G_DEFINE_FINAL_TYPE (AnfGraphRow, anf_graph_row, GTK_TYPE_BOX)

static void
update (AnfGraphRow *self, const AnfGraphItem *item)
{
  static const char *const marks[ANF_CHANGE_CHANGED + 1] = {
    [ANF_CHANGE_ADDED] = "+", [ANF_CHANGE_CHANGED] = "~"
  };
  const AnfOutlineGraph *entry = item->entry;
  gboolean is_uncalled = item->caller == NULL && entry->callers->len == 0
                         && entry->graph != entry->graph->module->entry;
  gboolean has_children = anf_graph_item_has_children (item);
  g_autofree char *name = anf_text_abridge (entry->graph->name, LONGEST_NAME);
  g_autofree char *depth = g_strdup_printf ("%u", item->depth);
  g_autofree char *size = g_strdup_printf ("%u", entry->n_cnodes);
  g_autofree char *tooltip =
      g_strdup_printf ("@%s\n%s node%s%s", name, size, anf_plural (entry->n_cnodes),
                       entry->change == ANF_CHANGE_ADDED     ? ", added"
                       : entry->change == ANF_CHANGE_CHANGED ? ", changed"
                                                             : "");

  gtk_widget_set_margin_start (self->arrow, MIN (item->depth, MOST_INDENTS) * INDENT_PIXELS);
  gtk_widget_set_child_visible (self->arrow, has_children);
  gtk_button_set_icon_name (GTK_BUTTON (self->arrow),
                            item->is_expanded ? "pan-down-symbolic" : "pan-end-symbolic");
  gtk_accessible_update_property (GTK_ACCESSIBLE (self->arrow), GTK_ACCESSIBLE_PROPERTY_LABEL,
                                  item->is_expanded ? "Collapse" : "Expand", -1);
  anf_label_set_users_text (self->depth, item->depth > MOST_INDENTS ? depth : NULL, LONGEST_NAME);
  gtk_label_set_text (self->name, name);
  anf_label_set_users_text (self->note,
                            item->is_recursive ? "recursive"
                            : is_uncalled      ? "no caller"
                                               : NULL,
                            LONGEST_NAME);
  anf_label_set_users_text (self->mark, marks[entry->change], LONGEST_NAME);
  anf_widget_set_css_class (self->mark, "added", entry->change == ANF_CHANGE_ADDED);
  anf_widget_set_css_class (self->mark, "changed", entry->change == ANF_CHANGE_CHANGED);
  gtk_label_set_text (self->size, size);

  /* Setting it asks the display where the pointer is. */
  if (g_strcmp0 (tooltip, gtk_widget_get_tooltip_text (GTK_WIDGET (self))) != 0)
    gtk_widget_set_tooltip_text (GTK_WIDGET (self), tooltip);
}

static void
on_arrow_clicked (AnfGraphRow *self)
{
  gtk_widget_activate_action (GTK_WIDGET (self), "graphs.toggle", "u",
                              gtk_list_item_get_position (self->place));
}

static void
set_up (GtkListItemFactory *factory, GtkListItem *place)
{
  AnfGraphRow *self = g_object_new (ANF_TYPE_GRAPH_ROW, NULL);

  self->place = place;
  gtk_list_item_set_child (place, GTK_WIDGET (self));
}

static void
bind_item (GtkListItemFactory *factory, GtkListItem *place)
{
  AnfGraphRow *self = ANF_GRAPH_ROW (gtk_list_item_get_child (place));

  g_signal_connect_swapped (gtk_list_item_get_item (place), "changed", G_CALLBACK (update), self);
  update (self, gtk_list_item_get_item (place));
}

static void
unbind_item (GtkListItemFactory *factory, GtkListItem *place)
{
  g_signal_handlers_disconnect_by_data (gtk_list_item_get_item (place),
                                        gtk_list_item_get_child (place));
}

GtkListItemFactory *
anf_graph_row_new_factory (void)
{
  GtkListItemFactory *factory = gtk_signal_list_item_factory_new ();

  g_signal_connect (factory, "setup", G_CALLBACK (set_up), NULL);
  g_signal_connect (factory, "bind", G_CALLBACK (bind_item), NULL);
  g_signal_connect (factory, "unbind", G_CALLBACK (unbind_item), NULL);
  return factory;
}

static void
anf_graph_row_class_init (AnfGraphRowClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/graph-row.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfGraphRow, arrow);
  gtk_widget_class_bind_template_child (widget_class, AnfGraphRow, depth);
  gtk_widget_class_bind_template_child (widget_class, AnfGraphRow, name);
  gtk_widget_class_bind_template_child (widget_class, AnfGraphRow, note);
  gtk_widget_class_bind_template_child (widget_class, AnfGraphRow, mark);
  gtk_widget_class_bind_template_child (widget_class, AnfGraphRow, size);
  gtk_widget_class_bind_template_callback (widget_class, on_arrow_clicked);
}

static void
anf_graph_row_init (AnfGraphRow *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}
