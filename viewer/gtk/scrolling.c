#include "viewer/gtk/scrolling.h"

static void
allocate_again (GtkWidget *list)
{
  GtkAllocation allocation;

  gtk_widget_get_allocation (list, &allocation);
  if (!gtk_widget_get_mapped (list) || allocation.height == 0)
    return;
  gtk_widget_measure (list, GTK_ORIENTATION_HORIZONTAL, -1, NULL, NULL, NULL, NULL);
  gtk_widget_size_allocate (list, &allocation, -1);
}

static gboolean
on_input (GtkWidget *list)
{
  allocate_again (list);
  return GDK_EVENT_PROPAGATE;
}

void
anf_list_view_measure_early (GtkListView *list)
{
  GtkEventController *input = gtk_event_controller_legacy_new ();

  g_signal_connect_object (gtk_list_view_get_model (list), "items-changed",
                           G_CALLBACK (allocate_again), list, G_CONNECT_AFTER | G_CONNECT_SWAPPED);
  g_signal_connect_object (input, "event", G_CALLBACK (on_input), list, G_CONNECT_SWAPPED);
  gtk_event_controller_set_propagation_phase (input, GTK_PHASE_CAPTURE);
  gtk_widget_add_controller (gtk_widget_get_parent (GTK_WIDGET (list)), input);
}

/* A tick comes before its frame's layout, so only the next can tell that the height has stayed. */
static gboolean
follow_selected (GtkWidget *list, GdkFrameClock *clock, gpointer data)
{
  guint position = gtk_single_selection_get_selected (
      GTK_SINGLE_SELECTION (gtk_list_view_get_model (GTK_LIST_VIEW (list))));
  int *last_height = data, height = gtk_widget_get_height (list);

  if (position == GTK_INVALID_LIST_POSITION || height == *last_height)
    return G_SOURCE_REMOVE;
  *last_height = height;
  if (height > 0)
    {
      allocate_again (list);
      gtk_widget_activate_action (list, "list.scroll-to-item", "u", position);
    }
  return G_SOURCE_CONTINUE;
}

void
anf_list_view_show_selected (GtkListView *list)
{
  gtk_widget_add_tick_callback (GTK_WIDGET (list), follow_selected,
                                g_memdup2 (&(int){ -1 }, sizeof (int)), g_free);
}

/* The items before @position are removed and added again, and keep their widgets. */
void
anf_list_store_splice (GListStore *store, guint position, guint n_removed, gpointer *added,
                       guint n_added)
{
  g_autoptr (GPtrArray) items = g_ptr_array_new_with_free_func (g_object_unref);
  guint start = n_removed > 1 ? 0 : position;

  for (guint i = start; i < position; i++)
    g_ptr_array_add (items, g_list_model_get_item (G_LIST_MODEL (store), i));
  for (guint i = 0; i < n_added; i++)
    g_ptr_array_add (items, g_object_ref (added[i]));
  g_list_store_splice (store, start, position - start + n_removed, items->pdata, items->len);
}

void
anf_scrollable_halt (GtkScrollable *scrollable)
{
  GtkAdjustment *const adjustments[] = { gtk_scrollable_get_hadjustment (scrollable),
                                         gtk_scrollable_get_vadjustment (scrollable) };

  for (guint i = 0; i < G_N_ELEMENTS (adjustments); i++)
    gtk_adjustment_set_value (adjustments[i], gtk_adjustment_get_value (adjustments[i]));
}
