#include "viewer/gtk/history.h"

#define MOST_VISITS 200

void
anf_waypoint_free (AnfWaypoint *visit)
{
  anf_place_clear (&visit->place);
  anf_bookmark_clear (&visit->selection);
  g_free (visit);
}

void
anf_history_clear (AnfHistory *history)
{
  g_queue_clear_full (&history->back, (GDestroyNotify) anf_waypoint_free);
  g_queue_clear_full (&history->forward, (GDestroyNotify) anf_waypoint_free);
}

void
anf_history_leave (AnfHistory *history, AnfWaypoint *here)
{
  g_queue_clear_full (&history->forward, (GDestroyNotify) anf_waypoint_free);
  g_queue_push_head (&history->back, here);
  if (history->back.length > MOST_VISITS)
    anf_waypoint_free (g_queue_pop_tail (&history->back));
}

AnfWaypoint *
anf_history_travel (AnfHistory *history, int step, AnfWaypoint *here)
{
  g_queue_push_head (step < 0 ? &history->forward : &history->back, here);
  return g_queue_pop_head (step < 0 ? &history->back : &history->forward);
}
