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

void
anf_list_view_measure_early (GtkListView *list)
{
  g_signal_connect_object (gtk_list_view_get_model (list), "items-changed",
                           G_CALLBACK (allocate_again), list, G_CONNECT_AFTER | G_CONNECT_SWAPPED);
}

void
anf_scrollable_halt (GtkScrollable *scrollable)
{
  GtkAdjustment *const adjustments[] = { gtk_scrollable_get_hadjustment (scrollable),
                                         gtk_scrollable_get_vadjustment (scrollable) };

  for (guint i = 0; i < G_N_ELEMENTS (adjustments); i++)
    gtk_adjustment_set_value (adjustments[i], gtk_adjustment_get_value (adjustments[i]));
}
