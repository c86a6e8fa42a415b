/* Tidies the edges once the ranks are ordered. Edges into a box trade ports so that they don't
 * cross, and edges from one port that run side by side share their lanes. */
#include "viewer/layout/layers.h"

/* Ports may slide until the outermost is this near its box's side. */
#define PORT_MARGIN 10

/* How far the ports of @box slide to put its chain's in the middle, which straightens that edge. */
static double
measure_slide (const AnfLayers *layers, guint box, const AnfKeyed *arrivals, const AnfKeyed *ports,
               guint n_ports)
{
  double room = anf_diagram_box (layers->diagram, box)->rect.width / 2 - PORT_MARGIN, slide = 0;

  for (guint i = 0; i < n_ports; i++)
    if (layers->segments[arrivals[i].item].priority > 0)
      slide = -ports[i].key;
  if (ports[0].key + slide < -room || ports[n_ports - 1].key + slide > room)
    return 0;
  return slide;
}

/* @arrivals and @ports are scratch. */
static void
assign_ports (AnfLayers *layers, guint box, AnfKeyed *arrivals, AnfKeyed *ports)
{
  double middle = anf_diagram_box (layers->diagram, box)->rect.width / 2, slide;
  guint n_ports = 0;

  anf_buckets_foreach (&layers->touching[ANF_ABOVE], box, number)
    {
      const AnfSegment *segment = &layers->segments[*number];

      ports[n_ports] =
          (AnfKeyed){ anf_diagram_edge (layers->diagram, segment->edge)->to_port - middle };
      arrivals[n_ports++] = (AnfKeyed){ layers->positions[segment->ends[ANF_ABOVE]],
                                        segment->ports[ANF_ABOVE], *number };
    }
  anf_sort_keyed (ports, n_ports);
  for (guint i = 1; i < n_ports; i++)
    if (ports[i - 1].key == ports[i].key)
      return; /* edges that share a port must not be parted */
  anf_sort_keyed (arrivals, n_ports);
  slide = measure_slide (layers, box, arrivals, ports, n_ports);
  for (guint i = 0; i < n_ports; i++)
    {
      AnfSegment *segment = &layers->segments[arrivals[i].item];

      segment->ports[ANF_BELOW] = ports[i].key + slide;
      g_array_index (layers->diagram->edges, AnfDiagramEdge, segment->edge).to_port =
          middle + ports[i].key + slide;
    }
}

/* The segment that leads down into a lane, or NULL for other vertices and for climbing edges. */
static AnfSegment *
feeder (const AnfLayers *layers, guint vertex)
{
  AnfSegment *segment;
  const AnfDiagramEdge *edge;

  if (layers->vertices[vertex].kind != ANF_VERTEX_LANE
      || anf_layers_degree (layers, vertex, ANF_ABOVE) == 0)
    return NULL;
  segment = &layers->segments[*anf_buckets_items (&layers->touching[ANF_ABOVE], vertex)];
  edge = anf_diagram_edge (layers->diagram, segment->edge);
  return layers->vertices[edge->from].rank < layers->vertices[edge->to].rank ? segment : NULL;
}

/* Edges of different weights are likely to be drawn differently. */
static gboolean
run_together (const AnfLayers *layers, guint left, guint right)
{
  const AnfSegment *a = feeder (layers, left), *b = a != NULL ? feeder (layers, right) : NULL;

  return b != NULL
         && layers->vertices[a->ends[ANF_ABOVE]].leader
                == layers->vertices[b->ends[ANF_ABOVE]].leader
         && a->ports[ANF_ABOVE] == b->ports[ANF_ABOVE]
         && anf_diagram_edge (layers->diagram, a->edge)->weight
                == anf_diagram_edge (layers->diagram, b->edge)->weight;
}

/* The leftmost of some merged lanes leads them. Returns whether any were merged. */
static gboolean
merge_lanes (AnfLayers *layers)
{
  const guint *items = layers->ranks.items;
  gboolean has_merged = FALSE;

  for (guint i = 1; i < layers->n_vertices; i++)
    if (layers->positions[items[i]] > 0 && run_together (layers, items[i - 1], items[i]))
      {
        guint leader = layers->vertices[items[i]].leader = layers->vertices[items[i - 1]].leader;
        AnfSegment *trunk = feeder (layers, leader);

        trunk->priority = MAX (trunk->priority, feeder (layers, items[i])->priority);
        has_merged = TRUE;
      }
  return has_merged;
}

static void
drop_merged_segments (AnfLayers *layers)
{
  guint n_kept = 0;

  for (guint i = 0; i < layers->n_segments; i++)
    {
      AnfSegment segment = layers->segments[i];

      segment.ends[ANF_ABOVE] = layers->vertices[segment.ends[ANF_ABOVE]].leader;
      if (layers->vertices[segment.ends[ANF_BELOW]].leader == segment.ends[ANF_BELOW])
        layers->segments[n_kept++] = segment;
    }
  layers->n_segments = n_kept;
  anf_layers_index (layers);
}

void
anf_layers_comb (AnfLayers *layers)
{
  g_autofree AnfKeyed *arrivals = g_new (AnfKeyed, layers->n_segments + 1);
  g_autofree AnfKeyed *ports = g_new (AnfKeyed, layers->n_segments + 1);

  for (guint box = 0; box < layers->diagram->boxes->len; box++)
    if (layers->diagram->style.moves_ports && anf_layers_degree (layers, box, ANF_ABOVE) > 1)
      assign_ports (layers, box, arrivals, ports);
  if (merge_lanes (layers))
    drop_merged_segments (layers);
}
