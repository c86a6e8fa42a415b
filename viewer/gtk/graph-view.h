/* Shows a scene, and lets the user pan, zoom and pick nodes. */
#pragma once

#include "viewer/scene/scene.h"

#include <gtk/gtk.h>

/* Emits "node-picked" with the AnfNode that a click or an arrow key chose, or with NULL. */
#define ANF_TYPE_GRAPH_VIEW (anf_graph_view_get_type ())
G_DECLARE_FINAL_TYPE (AnfGraphView, anf_graph_view, ANF, GRAPH_VIEW, GtkWidget)

/* Borrows @scene, which may be NULL, clears the selection, and starts at a readable zoom. */
void anf_graph_view_set_scene (AnfGraphView *self, const AnfScene *scene);

/* Like that, but keeps the zoom, and puts @to where @from, a box of the old scene, was. Without
 * @from it reveals @to, and without @to it stays where it is. */
void anf_graph_view_replace_scene (AnfGraphView *self, const AnfScene *scene,
                                   const AnfSceneBox *from, const AnfSceneBox *to);

void anf_graph_view_set_selected (AnfGraphView *self, const AnfNode *node);

/* The box nearest to the middle of the view, or NULL if the view is still as it started. */
const AnfSceneBox *anf_graph_view_get_landmark (AnfGraphView *self);

/* Brings @box to the middle, unless it is in plain sight already. */
void anf_graph_view_reveal (AnfGraphView *self, const AnfSceneBox *box);

/* These zoom around the selection if it is in sight, or else around the middle. */
void anf_graph_view_zoom_by (AnfGraphView *self, double factor);
void anf_graph_view_reset_zoom (AnfGraphView *self);

void anf_graph_view_fit (AnfGraphView *self);
