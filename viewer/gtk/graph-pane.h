/* The Graph and Diff tabs: a session's page in one graph view, or in two that move together. */
#pragma once

#include "viewer/gtk/graph-view.h"
#include "viewer/gtk/session.h"

#include <adwaita.h>

#define ANF_TYPE_GRAPH_PANE (anf_graph_pane_get_type ())
G_DECLARE_FINAL_TYPE (AnfGraphPane, anf_graph_pane, ANF, GRAPH_PANE, AdwBin)

/* Call it once. */
void anf_graph_pane_set_session (AnfGraphPane *self, AnfSession *session);

/* The nodes of the page that a search has found, or NULL. */
void anf_graph_pane_set_found (AnfGraphPane *self, const GPtrArray *nodes);
void anf_graph_pane_set_aids (AnfGraphPane *self, gboolean shows_minimap, gboolean shows_legend);

/* Of two, the one that has the keyboard. */
AnfGraphView *anf_graph_pane_get_view (AnfGraphPane *self);

/* These act on the selection. Opening follows a call, or unfolds. */
void anf_graph_pane_open (AnfGraphPane *self);
gboolean anf_graph_pane_can_open (AnfGraphPane *self);
void anf_graph_pane_toggle_fold (AnfGraphPane *self);
void anf_graph_pane_show_menu (AnfGraphPane *self);
