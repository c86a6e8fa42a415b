/* Stacks the ranks and draws the routes. A route is vertical within a rank, where it has a lane,
 * and bends only in the gaps between ranks. So it can't meet a box or a caption. */
#include "viewer/layout/layers.h"

#include <math.h>

/* A gap grows by this much of the furthest sideways run in it, so that curves don't lie flat. */
#define GAP_PER_RUN 0.07
#define WIDEST_GAP 5 /* times the narrowest */

/* A sideways step that is too small to see. */
#define NO_STEP 0.05

/* A rank's extent. Around its boxes it has the lead, and the clusters that begin or end with it. */
typedef struct
{
  double top;
  double boxes_top;
  double boxes_bottom;
  double bottom;
} Band;

typedef struct
{
  AnfLayers *layers;
  Band *bands;
  guint *stub_numbers; /* by vertex, from 1 */
  AnfPoint *pen;       /* the last point written */
} Router;

static double
height_of (const AnfLayers *layers, guint vertex)
{
  const AnfDiagram *diagram = layers->diagram;

  if (layers->vertices[vertex].kind == ANF_VERTEX_BOX)
    return anf_diagram_box (diagram, vertex)->rect.height
           + anf_diagram_box (diagram, vertex)->caption.height;
  return layers->vertices[vertex].kind == ANF_VERTEX_STUB ? diagram->style.stub_height : 0;
}

/* Boxes hang from the top of their rank, except that sources stand near their users. */
static double
top_of (const Router *router, guint vertex)
{
  const AnfLayers *layers = router->layers;
  const Band *band = &router->bands[layers->vertices[vertex].rank];
  gboolean is_source = anf_layers_degree (layers, vertex, ANF_ABOVE) == 0
                       && anf_layers_degree (layers, vertex, ANF_BELOW) > 0;

  return is_source ? band->boxes_bottom - height_of (layers, vertex) : band->boxes_top;
}

static void
shift_to_origin (AnfLayers *layers)
{
  AnfDiagram *diagram = layers->diagram;
  double left = INFINITY, right = -INFINITY;

  for (guint i = 0; i < layers->n_vertices; i++)
    {
      left = MIN (left, layers->xs[i] - anf_layers_half_width (layers, i, FALSE));
      right = MAX (right, layers->xs[i] + anf_layers_half_width (layers, i, TRUE));
    }
  for (guint i = 0; i < layers->n_vertices; i++)
    layers->xs[i] -= left;
  diagram->width = right - left;
}

/* Leaves in the y and the height of each cluster how far it reaches above and below its boxes. */
static void
measure_margins (Router *router)
{
  const AnfDiagram *diagram = router->layers->diagram;
  const AnfSpan *spans = router->layers->spans;

  for (guint i = diagram->clusters->len; i-- > 0;)
    {
      AnfRect *margins = &anf_diagram_cluster (diagram, i)->rect, *outer;

      if (spans[i].top > spans[i].bottom)
        continue;
      margins->y += diagram->style.cluster_title_height + diagram->style.cluster_padding;
      margins->height += diagram->style.cluster_padding;
      router->bands[spans[i].top].top = MAX (router->bands[spans[i].top].top, margins->y);
      router->bands[spans[i].bottom].bottom =
          MAX (router->bands[spans[i].bottom].bottom, margins->height);
      if (spans[i].parent == ANF_NO_CLUSTER)
        continue;
      outer = &anf_diagram_cluster (diagram, spans[i].parent)->rect;
      if (spans[i].top == spans[spans[i].parent].top)
        outer->y = MAX (outer->y, margins->y);
      if (spans[i].bottom == spans[spans[i].parent].bottom)
        outer->height = MAX (outer->height, margins->height);
    }
}

static double
gap_below (const AnfLayers *layers, guint rank)
{
  double narrowest = layers->diagram->style.rank_gap, run = 0;

  anf_buckets_foreach (&layers->ranks, rank, vertex)
    anf_buckets_foreach (&layers->touching[ANF_BELOW], *vertex, number)
      {
        const AnfSegment *segment = &layers->segments[*number];
        double to = layers->xs[segment->ends[ANF_BELOW]] + segment->ports[ANF_BELOW];

        run = MAX (run, fabs (to - layers->xs[*vertex] - segment->ports[ANF_ABOVE]));
      }
  return round (MIN (narrowest + GAP_PER_RUN * run, WIDEST_GAP * narrowest));
}

/* Each band comes with its clusters' margins in @top and @bottom. */
static void
stack_ranks (Router *router)
{
  const AnfLayers *layers = router->layers;
  double y = 0;

  for (guint rank = 0; rank < layers->n_ranks && !anf_layers_is_cancelled (layers); rank++)
    {
      Band *band = &router->bands[rank];
      double height = 0, lead = y > 0 ? layers->diagram->style.lead : 0;

      anf_buckets_foreach (&layers->ranks, rank, vertex)
        height = MAX (height, height_of (layers, *vertex));
      band->boxes_top = y + MAX (band->top, lead);
      band->boxes_bottom = band->boxes_top + height;
      band->top = y;
      band->bottom += band->boxes_bottom;
      layers->diagram->height = band->bottom;
      if (anf_buckets_size (&layers->ranks, rank) > 0)
        y = band->bottom + gap_below (layers, rank);
    }
}

static void
publish_boxes (const Router *router, guint rank)
{
  const AnfLayers *layers = router->layers;
  const guint *row = anf_buckets_items (&layers->ranks, rank);
  gboolean is_last = TRUE;

  for (guint i = anf_buckets_size (&layers->ranks, rank); i-- > 0;)
    {
      AnfVertexKind kind = layers->vertices[row[i]].kind;

      if (kind == ANF_VERTEX_BOX)
        {
          AnfDiagramBox *box = anf_diagram_box (layers->diagram, row[i]);

          box->rect.x = layers->xs[row[i]] - box->rect.width / 2;
          box->rect.y = top_of (router, row[i]);
          box->caption.x = layers->xs[row[i]] + ANF_CAPTION_INDENT;
          box->caption.y = box->rect.y + box->rect.height;
          box->ends_rank = is_last;
          box->gap_y = router->bands[rank].bottom + layers->diagram->style.rank_gap / 2;
        }
      is_last &= kind >= ANF_VERTEX_LANE;
    }
}

static void
publish_cluster (const Router *router, guint cluster)
{
  const AnfSpan *span = &router->layers->spans[cluster];
  const double *walls = &router->layers->xs[span->first_wall];
  AnfRect *rect = &anf_diagram_cluster (router->layers->diagram, cluster)->rect;
  double top;

  if (span->top > span->bottom)
    return;
  top = router->bands[span->top].boxes_top - rect->y;
  *rect = (AnfRect){ walls[0], top, walls[1] - walls[0],
                     router->bands[span->bottom].boxes_bottom + rect->height - top };
}

/* A curve that is vertical at both ends, with its control points at the two given heights. */
static void
curve_to (Router *router, double first_y, double second_y, AnfPoint end)
{
  router->pen[1] = (AnfPoint){ router->pen->x, first_y };
  router->pen[2] = (AnfPoint){ end.x, second_y };
  router->pen[3] = end;
  router->pen += 3;
}

static void
run_to (Router *router, double y)
{
  if (y != router->pen->y)
    curve_to (router, router->pen->y, y, (AnfPoint){ router->pen->x, y });
}

/* Runs on to @turn_y, and bends from there to @end. Nothing is added where no bend is needed. */
static void
bend_to (Router *router, double turn_y, AnfPoint end)
{
  if (fabs (end.x - router->pen->x) < NO_STEP)
    return;
  run_to (router, turn_y);
  curve_to (router, (turn_y + end.y) / 2, (turn_y + end.y) / 2, end);
}

/* Runs on to @y, and comes back to it at @x, going @depth beyond at most. */
static void
turn_around (Router *router, double x, double y, double depth)
{
  run_to (router, y);
  curve_to (router, y + depth, y + depth, (AnfPoint){ x, y });
}

static void
trace_descent (Router *router, const Band *band, const double *lanes, guint n_lanes, double end_x)
{
  for (guint i = 0; i <= n_lanes; i++)
    bend_to (router, band[i].bottom, (AnfPoint){ i < n_lanes ? lanes[i] : end_x, band[i + 1].top });
}

static void
trace_climb (Router *router, const Band *band, const double *lanes, guint n_lanes, double end_x)
{
  double depth = floor (router->layers->diagram->style.rank_gap);

  turn_around (router, lanes[0], band->bottom, depth);
  for (guint i = 1; i < n_lanes; i++, band--)
    bend_to (router, band->top, (AnfPoint){ lanes[i], band[-1].bottom });
  turn_around (router, end_x, band->top, -depth);
}

static AnfRect
rect_of (const Router *router, guint vertex)
{
  const AnfDiagram *diagram = router->layers->diagram;

  if (router->layers->vertices[vertex].kind == ANF_VERTEX_BOX)
    return anf_diagram_box (diagram, vertex)->rect;
  return (AnfRect){ router->layers->xs[vertex] - diagram->style.stub_width / 2,
                    top_of (router, vertex), diagram->style.stub_width,
                    diagram->style.stub_height };
}

/* @from and @to are the edge's boxes, or one of them and a stub. */
static void
add_route (Router *router, guint number, guint from, guint to)
{
  const AnfLayers *layers = router->layers;
  AnfDiagram *diagram = layers->diagram;
  const AnfDiagramEdge *edge = anf_diagram_edge (diagram, number);
  const AnfPath *path = &layers->paths[number];
  const Band *band = &router->bands[layers->vertices[from].rank];
  AnfRect source = rect_of (router, from), target = rect_of (router, to);
  AnfPoint end = { target.x + (to == edge->to ? edge->to_port : target.width / 2), target.y };
  AnfDiagramRoute route = { number, diagram->points->len, 0, to == edge->to,
                            path->departure != ANF_NONE };
  AnfPoint *start = router->pen = &g_array_index (diagram->points, AnfPoint, route.first_point);

  *start = (AnfPoint){ source.x + (from == edge->from ? edge->from_port : source.width / 2),
                       source.y + source.height };
  if (layers->vertices[to].rank <= layers->vertices[from].rank)
    trace_climb (router, band, &layers->xs[path->first + 1], path->length - 2, end.x);
  else
    trace_descent (router, band, &layers->xs[path->first],
                   path->departure == ANF_NONE ? path->length : 0, end.x);
  if (router->pen == start || router->pen->y != end.y)
    curve_to (router, router->pen->y, end.y, end);
  route.n_points = router->pen + 1 - start;
  diagram->points->len += route.n_points;
  g_array_append_val (diagram->routes, route);
}

/* Returns whether this is the first edge to use the stub. */
static gboolean
use_stub (Router *router, guint edge, guint vertex, gboolean arrives)
{
  GArray *stubs = router->layers->diagram->stubs;

  if (router->stub_numbers[vertex] == 0)
    {
      AnfDiagramStub stub = { rect_of (router, vertex), edge, arrives };

      router->stub_numbers[vertex] = g_array_append_val (stubs, stub)->len;
    }
  return ++g_array_index (stubs, AnfDiagramStub, router->stub_numbers[vertex] - 1).n_edges == 1;
}

static void
route_edge (Router *router, guint number)
{
  const AnfDiagramEdge *edge = anf_diagram_edge (router->layers->diagram, number);
  const AnfPath *path = &router->layers->paths[number];

  if (path->departure == ANF_NONE)
    {
      add_route (router, number, edge->from, edge->to);
      return;
    }
  if (use_stub (router, number, path->departure, FALSE))
    add_route (router, number, edge->from, path->departure);
  use_stub (router, number, path->first, TRUE);
  add_route (router, number, path->first, edge->to);
}

/* Each segment takes a run and a bend at most, and each route a start and a last run. */
static void
reserve_points (const AnfLayers *layers)
{
  gsize most = 0;

  for (guint i = 0; i < layers->diagram->edges->len; i++)
    most += layers->paths[i].departure != ANF_NONE ? 20 : 10 + 6 * layers->paths[i].length;
  g_array_set_size (layers->diagram->points, most);
  g_array_set_size (layers->diagram->points, 0);
}

void
anf_layers_route (AnfLayers *layers)
{
  const AnfDiagram *diagram = layers->diagram;
  g_autofree Band *bands = g_new0 (Band, layers->n_ranks);
  g_autofree guint *stub_numbers = g_new0 (guint, layers->n_vertices);
  Router router = { layers, bands, stub_numbers };

  shift_to_origin (layers);
  measure_margins (&router);
  stack_ranks (&router);
  for (guint rank = 0; rank < layers->n_ranks; rank++)
    publish_boxes (&router, rank);
  for (guint i = 0; i < diagram->clusters->len; i++)
    publish_cluster (&router, i);
  reserve_points (layers);
  for (guint i = 0; i < diagram->edges->len && !anf_layers_is_cancelled (layers); i++)
    route_edge (&router, i);
}
