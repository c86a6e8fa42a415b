/* The places that jumps have left, for going back and forward. */
#pragma once

#include "viewer/gtk/page.h"
#include "viewer/scene/camera.h"

typedef struct
{
  AnfPlace place;
  AnfBookmark selection;
  AnfCamera camera;
} AnfWaypoint;

void anf_waypoint_free (AnfWaypoint *visit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfWaypoint, anf_waypoint_free)

/* All zeros is an empty history. */
typedef struct
{
  GQueue back; /* the nearest first */
  GQueue forward;
} AnfHistory;

void anf_history_clear (AnfHistory *history);

/* These take @here. @step is -1 for back, or 1, and there must be a visit that way. */
void anf_history_leave (AnfHistory *history, AnfWaypoint *here);
AnfWaypoint *anf_history_travel (AnfHistory *history, int step, AnfWaypoint *here);

static inline gboolean
anf_history_has (const AnfHistory *history, int step)
{
  return (step < 0 ? history->back : history->forward).length > 0;
}
