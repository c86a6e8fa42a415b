/* Times the layout alone, for layout_speed.py. It reads "FROM TO" for each edge from its input, and
 * prints the seconds that a fresh layout takes, those of a hinted one after a change, and the
 * longest that a cancellation goes unnoticed. */
#include "viewer/layout/diagram.h"

#include <stdio.h>

#define BOX_WIDTH 120.0
#define BOX_HEIGHT 36.0
#define CHANGE_EVERY 20
#define N_CANCELLATIONS 24

static const AnfDiagramStyle style = {
  .box_gap = 26,
  .rank_gap = 18,
  .lead = 14,
  .stub_width = 100,
  .stub_height = 18,
  .moves_ports = TRUE,
};

typedef struct
{
  GCancellable *cancellable;
  gulong delay;
  gint64 time; /* at which it cancelled */
} Alarm;

/* With @earlier, it is the next stage: some boxes are new, and some edges have gained a box. */
static AnfDiagram *
make_diagram (const GArray *edges, const AnfDiagram *earlier)
{
  AnfDiagram *diagram = anf_diagram_new (&style);

  for (guint i = 0; i < edges->len; i++)
    while (diagram->boxes->len <= MAX (g_array_index (edges, AnfDiagramEdge, i).from,
                                       g_array_index (edges, AnfDiagramEdge, i).to))
      {
        guint box = anf_diagram_add_box (diagram, BOX_WIDTH, BOX_HEIGHT);

        if (box % CHANGE_EVERY != 0)
          anf_diagram_set_hint (diagram, box, (AnfDiagramHint){ earlier, box });
      }
  for (guint i = 0; i < edges->len; i++)
    {
      AnfDiagramEdge edge = g_array_index (edges, AnfDiagramEdge, i), first_half = edge;

      if (earlier != NULL && i % CHANGE_EVERY == 0)
        {
          edge.from = first_half.to = anf_diagram_add_box (diagram, BOX_WIDTH, BOX_HEIGHT);
          anf_diagram_add_edge (diagram, first_half);
        }
      anf_diagram_add_edge (diagram, edge);
    }
  return diagram;
}

static GArray *
read_edges (void)
{
  GArray *edges = g_array_new (FALSE, FALSE, sizeof (AnfDiagramEdge));
  AnfDiagramEdge edge = { .from_port = BOX_WIDTH / 2, .weight = 1 };
  guint last_to = 0;

  while (scanf ("%u %u", &edge.from, &edge.to) == 2)
    {
      edge.to_port = BOX_WIDTH * (edge.to == last_to ? 0.6 : 0.4);
      last_to = edge.to;
      g_array_append_val (edges, edge);
    }
  return edges;
}

static gint64
time_layout (AnfDiagram *diagram)
{
  gint64 start = g_get_monotonic_time ();

  if (!anf_diagram_lay_out (diagram, NULL, NULL) || diagram->routes->len < diagram->edges->len)
    g_error ("the layout is incomplete");
  return g_get_monotonic_time () - start;
}

static gpointer
ring (gpointer data)
{
  Alarm *alarm = data;

  g_usleep (alarm->delay);
  alarm->time = g_get_monotonic_time ();
  g_cancellable_cancel (alarm->cancellable);
  return NULL;
}

static gint64
time_cancellation (const GArray *edges, gulong delay)
{
  g_autoptr (AnfDiagram) diagram = make_diagram (edges, NULL);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  Alarm alarm = { cancellable, delay };
  GThread *thread = g_thread_new ("alarm", ring, &alarm);
  gint64 end;

  anf_diagram_lay_out (diagram, cancellable, NULL);
  end = g_get_monotonic_time ();
  g_thread_join (thread);
  return end - alarm.time;
}

int
main (int argc, char **argv)
{
  g_autoptr (GArray) edges = read_edges ();
  g_autoptr (AnfDiagram) first = make_diagram (edges, NULL);
  gint64 fresh = time_layout (first), unnoticed = 0;
  g_autoptr (AnfDiagram) next = make_diagram (edges, first);
  gint64 hinted = time_layout (next);

  for (guint i = 0; g_strcmp0 (argv[1], "--cancel") == 0 && i < N_CANCELLATIONS; i++)
    {
      gint64 wait = time_cancellation (edges, fresh * i / N_CANCELLATIONS);

      unnoticed = MAX (unnoticed, wait);
    }
  printf ("%f %f %f\n", fresh / 1e6, hinted / 1e6, unnoticed / 1e6);
  return 0;
}
