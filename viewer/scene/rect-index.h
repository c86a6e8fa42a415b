/* Which of many rectangles lie in an area: a packed R-tree. A search can stop at branches that are
 * too small to tell apart, so its cost depends on the size of the screen and not on the count. */
#pragma once

#include "viewer/layout/geometry.h"

typedef struct _AnfRectIndex AnfRectIndex;

/* A rectangle, or a branch, which has the item of highest priority among its own. */
typedef struct
{
  AnfRect rect;
  guint item;
  guint priority;
  double longest_side; /* of any rectangle in it */
} AnfRectEntry;

typedef struct
{
  AnfRect area;
  double grain; /* a branch no larger than this is found in place of its rectangles */
  double least; /* smaller rectangles are left out */
  guint most;
} AnfRectSearch;

/* @describe gives each item's rectangle and priority. g_free() frees the index. */
AnfRectIndex *anf_rect_index_new (guint n_items,
                                  AnfRectEntry (*describe) (gconstpointer data, guint item),
                                  gconstpointer data);

/* Fills @found with entries. FALSE if there were too many, and it has only some. */
gboolean anf_rect_index_search (const AnfRectIndex *index, const AnfRectSearch *search,
                                GPtrArray *found);
