/* Turns ranked boxes into layers. Long edges are cut, so no edge needs more than a few lanes. */
#include "viewer/layout/layers.h"

/* A lane bends sooner than a main chain does, and later than a side branch. A stub gives way to
 * all. */
#define LANE_PRIORITY 4
#define STUB_PRIORITY 0.5

static guint
add_vertex (AnfLayers *layers, AnfVertexKind kind, guint rank, double width, double height)
{
  AnfVertex vertex = { .kind = kind, .rank = rank, .width = width, .height = height };

  g_array_append_val (layers->vertices, vertex);
  layers->n_ranks = MAX (layers->n_ranks, rank + 1);
  return layers->vertices->len - 1;
}

static guint
add_stub (AnfLayers *layers, guint rank)
{
  const AnfDiagramStyle *style = &layers->diagram->style;

  return add_vertex (layers, ANF_VERTEX_STUB, rank, style->stub_width, style->stub_height);
}

static void
add_segment (AnfLayers *layers, AnfSegment segment)
{
  g_array_append_val (layers->segments, segment);
}

static void
add_descent (AnfLayers *layers, AnfPath path, double priority)
{
  double lane_priority = LANE_PRIORITY * anf_diagram_edge (layers->diagram, path.edge)->weight;
  guint top = anf_layers_vertex (layers, path.from)->rank, above = path.from;
  double port = path.from_port;

  path.first_lane = layers->vertices->len;
  path.n_lanes = anf_layers_vertex (layers, path.to)->rank - top - 1;
  for (guint i = 0; i < path.n_lanes; i++)
    {
      guint lane = add_vertex (layers, ANF_VERTEX_LANE, top + 1 + i, 0, 0);

      add_segment (layers, (AnfSegment){ { above, lane },
                                         { port, 0 },
                                         i > 0 ? MAX (priority, lane_priority) : priority });
      above = lane;
      port = 0;
    }
  add_segment (layers, (AnfSegment){ { above, path.to }, { port, path.to_port }, priority });
  g_array_append_val (layers->paths, path);
}

/* An edge that closes a cycle turns under its source, and climbs past it and its target. */
static void
add_climb (AnfLayers *layers, AnfPath path, double priority)
{
  guint bottom = anf_layers_vertex (layers, path.from)->rank;

  path.first_lane = layers->vertices->len;
  path.n_lanes = bottom - anf_layers_vertex (layers, path.to)->rank + 1;
  for (guint i = 0; i < path.n_lanes; i++)
    {
      guint lane = add_vertex (layers, ANF_VERTEX_LANE, bottom - i, 0, 0);

      if (i > 0)
        add_segment (layers,
                     (AnfSegment){ { lane, lane - 1 }, { 0, 0 }, LANE_PRIORITY * priority });
    }
  g_array_append_val (layers->paths, path);
}

/* @departures holds, for each box, one more than the number of the path to its stub. */
static void
add_cut (AnfLayers *layers, AnfPath path, guint *departures)
{
  double priority = STUB_PRIORITY * anf_diagram_edge (layers->diagram, path.edge)->weight;
  AnfPath departure = path, arrival = path;

  if (departures[path.from] > 0)
    g_array_index (layers->paths, AnfPath, departures[path.from] - 1).n_edges++;
  else
    {
      departure.to = add_stub (layers, anf_layers_vertex (layers, path.from)->rank + 1);
      departure.to_port = 0;
      add_descent (layers, departure, priority);
      departures[path.from] = layers->paths->len;
    }
  arrival.from = add_stub (layers, anf_layers_vertex (layers, path.to)->rank - 1);
  arrival.from_port = 0;
  add_descent (layers, arrival, priority);
}

static void
add_edge (AnfLayers *layers, guint i, double priority, guint *departures)
{
  const AnfDiagramEdge *edge = anf_diagram_edge (layers->diagram, i);
  const AnfDiagramBox *from = anf_diagram_box (layers->diagram, edge->from);
  const AnfDiagramBox *to = anf_diagram_box (layers->diagram, edge->to);
  int span = (int) to->rank - (int) from->rank;
  AnfPath path = {
    .edge = i,
    .from = edge->from,
    .to = edge->to,
    .from_port = edge->from_port - from->rect.width / 2,
    .to_port = edge->to_port - to->rect.width / 2,
    .n_edges = 1,
  };

  if (ABS (span) > ANF_LONGEST_EDGE)
    add_cut (layers, path, departures);
  else if (span > 0)
    add_descent (layers, path, priority);
  else
    add_climb (layers, path, priority);
}

void
anf_layers_init (AnfLayers *layers, AnfDiagram *diagram, const double *priorities)
{
  g_autofree guint *departures = g_new0 (guint, diagram->boxes->len);

  *layers = (AnfLayers){
    .diagram = diagram,
    .vertices = g_array_new (FALSE, FALSE, sizeof (AnfVertex)),
    .segments = g_array_new (FALSE, FALSE, sizeof (AnfSegment)),
    .paths = g_array_new (FALSE, FALSE, sizeof (AnfPath)),
  };
  for (guint i = 0; i < diagram->boxes->len; i++)
    {
      const AnfDiagramBox *box = anf_diagram_box (diagram, i);

      add_vertex (layers, ANF_VERTEX_BOX, box->rank, box->rect.width, box->rect.height);
    }
  for (guint i = 0; i < diagram->edges->len; i++)
    add_edge (layers, i, priorities[i], departures);

  anf_buckets_init (&layers->ranks, layers->n_ranks, layers->vertices, offsetof (AnfVertex, rank));
  anf_buckets_init (&layers->touching[ANF_ABOVE], layers->vertices->len, layers->segments,
                    offsetof (AnfSegment, ends[ANF_BELOW]));
  anf_buckets_init (&layers->touching[ANF_BELOW], layers->vertices->len, layers->segments,
                    offsetof (AnfSegment, ends[ANF_ABOVE]));
}

void
anf_layers_clear (AnfLayers *layers)
{
  g_clear_pointer (&layers->vertices, g_array_unref);
  g_clear_pointer (&layers->segments, g_array_unref);
  g_clear_pointer (&layers->paths, g_array_unref);
  anf_buckets_clear (&layers->ranks);
  anf_buckets_clear (&layers->touching[ANF_ABOVE]);
  anf_buckets_clear (&layers->touching[ANF_BELOW]);
}
