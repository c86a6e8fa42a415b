/* The whole scene of a graph view in small, with the part in sight marked. Dragging moves the view.
 * It shows only while some of the scene is out of sight. */
#pragma once

#include "viewer/gtk/graph-view.h"

#define ANF_TYPE_MINIMAP (anf_minimap_get_type ())
G_DECLARE_FINAL_TYPE (AnfMinimap, anf_minimap, ANF, MINIMAP, GtkWidget)

void anf_minimap_set_view (AnfMinimap *self, AnfGraphView *view);

/* The view has another scene, or other search results. */
void anf_minimap_invalidate (AnfMinimap *self);
