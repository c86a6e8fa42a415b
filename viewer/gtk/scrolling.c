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

void
anf_scrollable_halt (GtkScrollable *scrollable)
{
  GtkAdjustment *const adjustments[] = { gtk_scrollable_get_hadjustment (scrollable),
                                         gtk_scrollable_get_vadjustment (scrollable) };

  for (guint i = 0; i < G_N_ELEMENTS (adjustments); i++)
    gtk_adjustment_set_value (adjustments[i], gtk_adjustment_get_value (adjustments[i]));
}
