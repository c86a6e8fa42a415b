/* Turns ranked boxes into layers. Long edges are cut, so no edge needs more than a few lanes. */
#include "viewer/layout/layers.h"

#define WALL_PRIORITY 1e13f

/* A box with more cut edges coming in than this has one stub for them all. */
#define MOST_STUBS_ABOVE 6

/* Clusters that each span most of a deep graph would need quadratic room. */
#define MOST_WALLS_PER_BOX 16
#define WALLS_ALWAYS_ALLOWED 200000

/* The stubs of a box. Vertex 0 is a box, so it means none. */
typedef struct
{
  guint n_arrivals;
  guint arrival; /* the latest */
  guint departure;
  guint neighbors[2]; /* one more than a box that an edge joins it to, a rank away, by AnfSide */
} Stubs;

static guint
span_height (const AnfSpan *span)
{
  return span->top <= span->bottom ? span->bottom - span->top + 1 : 0;
}

static void
extend_span (AnfLayers *layers, guint cluster, guint top, guint bottom)
{
  if (cluster == ANF_NO_CLUSTER)
    return;
  layers->spans[cluster].top = MIN (layers->spans[cluster].top, top);
  layers->spans[cluster].bottom = MAX (layers->spans[cluster].bottom, bottom);
}

/* @cluster if it is drawn, or else the nearest around it that is. */
static guint
drawn_cluster (const AnfLayers *layers, guint cluster)
{
  return cluster == ANF_NO_CLUSTER || span_height (&layers->spans[cluster]) > 0
             ? cluster
             : layers->spans[cluster].parent;
}

/* Returns how many walls they need. The tallest are given up if that is too many. */
static gsize
measure_clusters (AnfLayers *layers)
{
  const AnfDiagram *diagram = layers->diagram;
  guint n_clusters = diagram->clusters->len;
  gsize n_walls = 0,
        most_walls = WALLS_ALWAYS_ALLOWED + (gsize) MOST_WALLS_PER_BOX * diagram->boxes->len;
  g_autofree AnfKeyed *by_height = g_new (AnfKeyed, n_clusters);
  AnfSpan *spans = layers->spans = g_new (AnfSpan, n_clusters);

  for (guint i = 0; i < n_clusters; i++)
    spans[i] = (AnfSpan){ .top = ANF_NONE };
  for (guint i = 0; i < diagram->boxes->len; i++)
    {
      const AnfDiagramBox *box = anf_diagram_box (diagram, i);

      extend_span (layers, box->cluster, box->rank, box->rank);
    }
  for (guint i = n_clusters; i-- > 0;)
    {
      extend_span (layers, anf_diagram_cluster (diagram, i)->parent, spans[i].top, spans[i].bottom);
      if (anf_diagram_cluster (diagram, i)->is_dropped)
        spans[i].top = ANF_NONE;
      by_height[i] = (AnfKeyed){ span_height (&spans[i]), 0, i };
    }
  anf_sort_keyed (by_height, n_clusters);
  for (guint i = 0; i < n_clusters; i++)
    if (n_walls + 2 * by_height[i].key <= most_walls)
      n_walls += 2 * by_height[i].key;
    else
      spans[by_height[i].item].top = ANF_NONE;
  for (guint i = 0; i < n_clusters; i++)
    spans[i].parent = drawn_cluster (layers, anf_diagram_cluster (diagram, i)->parent);
  return n_walls;
}

static guint
add_vertex (AnfLayers *layers, AnfVertexKind kind, guint rank, guint cluster)
{
  layers->vertices[layers->n_vertices] = (AnfVertex){ kind, rank, cluster, layers->n_vertices };
  layers->n_ranks = MAX (layers->n_ranks, rank + 1);
  return layers->n_vertices++;
}

/* The innermost cluster around @box that reaches @rank. */
static guint
cluster_at (const AnfLayers *layers, guint box, guint rank)
{
  guint cluster = layers->vertices[box].cluster;

  while (cluster != ANF_NO_CLUSTER && !anf_span_covers (&layers->spans[cluster], rank))
    cluster = layers->spans[cluster].parent;
  return cluster;
}

/* An edge keeps inside the clusters of its ends, so that it passes their tops and bottoms rather
 * than their walls. */
static guint
add_lane (AnfLayers *layers, const AnfDiagramEdge *edge, guint rank)
{
  guint left = cluster_at (layers, edge->from, rank), entered = cluster_at (layers, edge->to, rank);

  return add_vertex (layers, ANF_VERTEX_LANE, rank, entered + 1 > left + 1 ? entered : left);
}

/* A stub that falls outside its box's cluster joins a neighbour's, rather than be kept far away. */
static guint
add_stub (AnfLayers *layers, guint box, AnfSide side, const Stubs *stubs)
{
  guint rank = layers->vertices[box].rank + (side == ANF_ABOVE ? -1 : 1);
  guint cluster = cluster_at (layers, box, rank);

  if (cluster != layers->vertices[box].cluster && stubs->neighbors[side] > 0)
    cluster = layers->vertices[stubs->neighbors[side] - 1].cluster;
  return add_vertex (layers, ANF_VERTEX_STUB, rank, cluster);
}

static void
add_segment (AnfLayers *layers, guint edge, guint above, guint below, float priority)
{
  AnfSegment segment = { { above, below }, .priority = priority, .edge = edge };

  if (layers->vertices[above].kind == ANF_VERTEX_BOX)
    segment.ports[ANF_ABOVE] = anf_diagram_edge (layers->diagram, edge)->from_port
                               - anf_diagram_box (layers->diagram, above)->rect.width / 2;
  if (layers->vertices[below].kind == ANF_VERTEX_BOX)
    segment.ports[ANF_BELOW] = anf_diagram_edge (layers->diagram, edge)->to_port
                               - anf_diagram_box (layers->diagram, below)->rect.width / 2;
  layers->segments[layers->n_segments++] = segment;
}

static void
add_descent (AnfLayers *layers, guint i)
{
  const AnfDiagramEdge *edge = anf_diagram_edge (layers->diagram, i);
  float length = layers->chain_lengths[i], priority = length > 1 ? length * length : 0;
  guint above = edge->from;

  for (guint rank = layers->vertices[above].rank + 1; rank < layers->vertices[edge->to].rank;
       rank++)
    {
      guint lane = add_lane (layers, edge, rank);

      add_segment (layers, i, above, lane,
                   above == edge->from ? priority : MAX (priority, ANF_LANE_PRIORITY));
      above = lane;
    }
  add_segment (layers, i, above, edge->to, priority);
}

/* An edge that closes a cycle turns under its source, and climbs past it and its target. */
static void
add_climb (AnfLayers *layers, guint i)
{
  const AnfDiagramEdge *edge = anf_diagram_edge (layers->diagram, i);
  guint bottom = layers->vertices[edge->from].rank, top = layers->vertices[edge->to].rank;
  guint lane = add_lane (layers, edge, bottom + 1);

  add_segment (layers, i, edge->from, lane, 0);
  for (guint rank = bottom + 1; rank-- > top - 1;)
    {
      lane = add_lane (layers, edge, rank);
      add_segment (layers, i, lane, lane - 1, rank >= top && rank < bottom ? ANF_LANE_PRIORITY : 0);
    }
  add_segment (layers, i, lane, edge->to, 0);
}

static int
count_ranks_spanned (const AnfLayers *layers, guint i)
{
  const AnfDiagramEdge *edge = anf_diagram_edge (layers->diagram, i);

  return (int) anf_diagram_box (layers->diagram, edge->to)->rank
         - (int) anf_diagram_box (layers->diagram, edge->from)->rank;
}

static void
add_cut (AnfLayers *layers, guint i, Stubs *stubs)
{
  const AnfDiagramEdge *edge = anf_diagram_edge (layers->diagram, i);
  Stubs *from = &stubs[edge->from], *to = &stubs[edge->to];

  if (from->departure == 0)
    {
      from->departure = add_stub (layers, edge->from, ANF_BELOW, from);
      add_segment (layers, i, edge->from, from->departure, 0);
    }
  if (to->arrival == 0 || to->n_arrivals <= MOST_STUBS_ABOVE)
    to->arrival = add_stub (layers, edge->to, ANF_ABOVE, to);
  add_segment (layers, i, to->arrival, edge->to, 0);
  layers->paths[i] = (AnfPath){ to->arrival, 1, from->departure };
}

static void
add_edge (AnfLayers *layers, guint i, Stubs *stubs)
{
  int span = count_ranks_spanned (layers, i);
  guint first = layers->n_vertices;

  if (ABS (span) > ANF_LONGEST_EDGE)
    {
      add_cut (layers, i, stubs);
      return;
    }
  (span > 0 ? add_descent : add_climb) (layers, i);
  layers->paths[i] = (AnfPath){ first, layers->n_vertices - first, ANF_NONE };
}

static void
add_walls (AnfLayers *layers, guint cluster)
{
  AnfSpan *span = &layers->spans[cluster];

  span->first_wall = layers->n_vertices;
  for (guint rank = span->top; rank <= span->bottom; rank++)
    for (AnfVertexKind kind = ANF_VERTEX_LEFT_WALL; kind <= ANF_VERTEX_RIGHT_WALL; kind++)
      {
        guint wall = add_vertex (layers, kind, rank, cluster);

        if (rank > span->top)
          add_segment (layers, ANF_NONE, wall - 2, wall, WALL_PRIORITY);
      }
}

void
anf_layers_index (AnfLayers *layers)
{
  for (AnfSide side = ANF_ABOVE; side <= ANF_BELOW; side++)
    anf_buckets_fill (&layers->touching[side], layers->n_vertices, &layers->segments->ends[!side],
                      layers->n_segments, sizeof (AnfSegment));
}

void
anf_layers_build (AnfLayers *layers)
{
  const AnfDiagram *diagram = layers->diagram;
  g_autofree Stubs *stubs = g_new0 (Stubs, diagram->boxes->len);
  gsize most_added = diagram->clusters->len > 0 ? measure_clusters (layers) : 0;

  for (guint i = 0; i < diagram->edges->len; i++)
    {
      const AnfDiagramEdge *edge = anf_diagram_edge (diagram, i);
      int span = count_ranks_spanned (layers, i);

      if (span == 1)
        {
          stubs[edge->from].neighbors[ANF_BELOW] = edge->to + 1;
          stubs[edge->to].neighbors[ANF_ABOVE] = edge->from + 1;
        }
      stubs[edge->to].n_arrivals += ABS (span) > ANF_LONGEST_EDGE;
      most_added += ABS (span) > ANF_LONGEST_EDGE ? 2 : span > 0 ? span : 4 - span;
    }
  layers->vertices = g_new (AnfVertex, diagram->boxes->len + most_added);
  layers->segments = g_new (AnfSegment, most_added + 1);
  layers->paths = g_new (AnfPath, diagram->edges->len + 1);

  for (guint i = 0; i < diagram->boxes->len; i++)
    add_vertex (layers, ANF_VERTEX_BOX, anf_diagram_box (diagram, i)->rank,
                drawn_cluster (layers, anf_diagram_box (diagram, i)->cluster));
  for (guint i = 0; i < diagram->edges->len && !anf_layers_is_cancelled (layers); i++)
    add_edge (layers, i, stubs);
  for (guint i = 0; i < diagram->clusters->len; i++)
    add_walls (layers, i);
  if (anf_layers_is_cancelled (layers))
    return;

  layers->positions = g_new0 (guint, layers->n_vertices);
  anf_buckets_fill (&layers->ranks, layers->n_ranks, &layers->vertices->rank, layers->n_vertices,
                    sizeof (AnfVertex));
  anf_layers_index (layers);
}
