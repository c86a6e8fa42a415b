/* Shows a listing of any size, a page at a time, with its folds and its files' line numbers. */
#pragma once

#include "debug/listing.h"

#include <gtksourceview/gtksource.h>

/* Emits "node-picked" with the value of a line that the user moved the cursor to. */
#define ANF_TYPE_LISTING_VIEW (anf_listing_view_get_type ())
G_DECLARE_FINAL_TYPE (AnfListingView, anf_listing_view, ANF, LISTING_VIEW, GtkSourceView)

/* Takes @listing, which may be NULL. The lines of @marked go where the marked lines were. */
void anf_listing_view_set_listing (AnfListingView *self, AnfListing *listing,
                                   const AnfNode *marked);

/* Marks the lines of @node, which may be NULL. */
void anf_listing_view_mark (AnfListingView *self, const AnfNode *node, gboolean goes_there);

/* Highlights @text, and goes to the next line that has it for a @step of +1 or -1, or for 0 to the
 * first from the cursor's on. FALSE if there is none. */
gboolean anf_listing_view_search (AnfListingView *self, const char *text, int step);

/* Scrolling on at the top or the bottom turns the page. */
void anf_listing_view_turn_page (AnfListingView *self, GtkPositionType edge);
