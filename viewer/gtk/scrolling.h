/* Keeps GTK's scrolling consistent between two frames. */
#pragma once

#include <gtk/gtk.h>

/* A list's new rows have no height until the next frame, so a wheel that turns before then scrolls
 * to nowhere. This has them measured as they come. The list must keep its model. */
void anf_list_view_measure_early (GtkListView *list);

/* Ends an animated scroll where it is. */
void anf_scrollable_halt (GtkScrollable *scrollable);
