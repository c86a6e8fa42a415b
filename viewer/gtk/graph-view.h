/* Shows a scene, and lets the user pan, zoom and point at it. */
#pragma once

#include "viewer/scene/camera.h"
#include "viewer/scene/paint.h"

#include <gtk/gtk.h>

/* Emits "moved" when its camera has; "node-picked" with the AnfNode that an arrow key chose; and
 * "hit" with an AnfSceneHit and the count of clicks, which is 0 for the secondary button. */
#define ANF_TYPE_GRAPH_VIEW (anf_graph_view_get_type ())
G_DECLARE_FINAL_TYPE (AnfGraphView, anf_graph_view, ANF, GRAPH_VIEW, GtkWidget)

/* Borrows @scene, which may be NULL, and clears the marks. The camera stays. */
void anf_graph_view_set_scene (AnfGraphView *self, const AnfScene *scene);
const AnfScene *anf_graph_view_get_scene (AnfGraphView *self);

/* Borrows what @marks points to. */
void anf_graph_view_set_marks (AnfGraphView *self, AnfMarks marks);
const AnfMarks *anf_graph_view_get_marks (AnfGraphView *self);
void anf_graph_view_set_shows_legend (AnfGraphView *self, gboolean shows_legend);

const AnfCamera *anf_graph_view_get_camera (AnfGraphView *self);

/* Takes only its zoom and offset. */
void anf_graph_view_set_camera (AnfGraphView *self, const AnfCamera *camera);

/* Goes to a readable first view, as soon as the widget has a size. */
void anf_graph_view_start (AnfGraphView *self);
gboolean anf_graph_view_has_moved (AnfGraphView *self);

/* The selected box if it is in sight, or else the one nearest to the middle, or NULL. */
const AnfSceneBox *anf_graph_view_get_box_of_interest (AnfGraphView *self);

/* Brings @box to the middle, unless it is in plain sight already. */
void anf_graph_view_reveal (AnfGraphView *self, const AnfSceneBox *box);

/* Around the box of interest. */
void anf_graph_view_zoom_by (AnfGraphView *self, double factor);
void anf_graph_view_fit (AnfGraphView *self);

/* Where a menu for the selection belongs. */
GdkRectangle anf_graph_view_get_selection_area (AnfGraphView *self);
