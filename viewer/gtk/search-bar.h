/* Finds nodes of the session's page as the user types, and goes from one to the next. */
#pragma once

#include "viewer/gtk/session.h"

#include <adwaita.h>

/* Emits "found" with a GPtrArray of the page's nodes, or NULL; and "closed". */
#define ANF_TYPE_SEARCH_BAR (anf_search_bar_get_type ())
G_DECLARE_FINAL_TYPE (AnfSearchBar, anf_search_bar, ANF, SEARCH_BAR, AdwBin)

/* Call it once. */
void anf_search_bar_set_session (AnfSearchBar *self, AnfSession *session);

void anf_search_bar_open (AnfSearchBar *self);

/* FALSE if it was closed already. */
gboolean anf_search_bar_close (AnfSearchBar *self);

/* To the match after the selection, for a @step of 1, or before it, for -1. */
void anf_search_bar_step (AnfSearchBar *self, int step);
