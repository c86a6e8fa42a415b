/* Keeps GTK's scrolling consistent between two frames. */
#pragma once

#include <gtk/gtk.h>

/* Rows that are new, or that a list has just scrolled to, have no height until the next frame. A
 * wheel or a key that comes before then would scroll to nowhere, so this has them measured first.
 * The list must keep its model and its scrolled window. */
void anf_list_view_measure_early (GtkListView *list);

/* Scrolls to the item of its GtkSingleSelection, at the size that the next frame gives the list. */
void anf_list_view_show_selected (GtkListView *list);

/* Replaces @n_removed items by those of @added. Use it for the store of any list that scrolls: if a
 * removal begins among rows that have no widgets, GTK 4.8 keeps showing some of the removed. */
void anf_list_store_splice (GListStore *store, guint position, guint n_removed, gpointer *added,
                            guint n_added);

/* Ends an animated scroll where it is. */
void anf_scrollable_halt (GtkScrollable *scrollable);
