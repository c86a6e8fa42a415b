/* A graph's name, size and change in the tree of graphs. */
#pragma once

#include "viewer/gtk/graph-item.h"

#include <gtk/gtk.h>

/* Its arrow activates "graphs.toggle" with the item's position. */
#define ANF_TYPE_GRAPH_ROW (anf_graph_row_get_type ())
G_DECLARE_FINAL_TYPE (AnfGraphRow, anf_graph_row, ANF, GRAPH_ROW, GtkBox)

GtkListItemFactory *anf_graph_row_new_factory (void);
