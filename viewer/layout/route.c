/* Stacks the ranks and draws the routes. A route is vertical within a rank, where it has a lane of
 * its own, and bends only in the gaps between ranks. So it can't meet a box. */
#include "viewer/layout/layers.h"

#include <math.h>

/* A gap grows by this much of the furthest sideways run in it, so that curves don't lie flat. */
#define GAP_PER_RUN 0.07
#define WIDEST_GAP 5 /* times the narrowest */

/* A rank's extent. It includes the lead above its boxes. */
typedef struct
{
  double top;
  double bottom;
} Band;

static double
gap_below (const AnfLayers *layers, guint rank)
{
  const guint *row = anf_buckets_items (&layers->ranks, rank);
  double narrowest = layers->diagram->style.rank_gap, run = 0;

  for (guint i = 0; i < anf_buckets_size (&layers->ranks, rank); i++)
    for (guint j = 0; j < anf_layers_degree (layers, row[i], ANF_BELOW); j++)
      {
        const AnfSegment *segment = anf_layers_touching (layers, row[i], ANF_BELOW, j);
        double from = anf_layers_vertex (layers, row[i])->x + segment->ports[ANF_ABOVE];
        double to =
            anf_layers_vertex (layers, segment->ends[ANF_BELOW])->x + segment->ports[ANF_BELOW];

        run = MAX (run, fabs (to - from));
      }
  return round (MIN (narrowest + GAP_PER_RUN * run, WIDEST_GAP * narrowest));
}

/* Boxes hang from the top of their rank, except that sources stand near their users. */
static Band
stack_rank (AnfLayers *layers, guint rank, double top)
{
  const guint *row = anf_buckets_items (&layers->ranks, rank);
  guint length = anf_buckets_size (&layers->ranks, rank);
  double start = top + layers->diagram->style.lead, height = 0;

  for (guint i = 0; i < length; i++)
    height = MAX (height, anf_layers_vertex (layers, row[i])->height);
  for (guint i = 0; i < length; i++)
    {
      AnfVertex *vertex = anf_layers_vertex (layers, row[i]);
      gboolean is_source = anf_layers_degree (layers, row[i], ANF_ABOVE) == 0
                           && anf_layers_degree (layers, row[i], ANF_BELOW) > 0;

      vertex->y = is_source ? start + height - vertex->height : start;
    }
  return (Band){ top, start + height };
}

static AnfRect
vertex_rect (const AnfVertex *vertex)
{
  return (AnfRect){ vertex->x - vertex->width / 2, vertex->y, vertex->width, vertex->height };
}

static void
publish_rank (AnfLayers *layers, guint rank, Band band)
{
  const guint *row = anf_buckets_items (&layers->ranks, rank);
  gboolean is_last = TRUE;

  for (guint i = anf_buckets_size (&layers->ranks, rank); i-- > 0;)
    {
      const AnfVertex *vertex = anf_layers_vertex (layers, row[i]);

      if (vertex->kind == ANF_VERTEX_BOX)
        *anf_diagram_box (layers->diagram, row[i]) =
            (AnfDiagramBox){ vertex_rect (vertex), rank, is_last,
                             band.bottom + layers->diagram->style.rank_gap / 2 };
      is_last &= vertex->kind == ANF_VERTEX_LANE;
    }
}

static AnfPoint
last_point (const GArray *points)
{
  return g_array_index (points, AnfPoint, points->len - 1);
}

/* A curve that is vertical at both ends, with its control points at the two given heights. */
static void
curve_to (GArray *points, double first_y, double second_y, AnfPoint end)
{
  AnfPoint curve[] = { { last_point (points).x, first_y }, { end.x, second_y }, end };

  g_array_append_vals (points, curve, G_N_ELEMENTS (curve));
}

/* Runs on to @turn_y, and bends from there to @end. Nothing is added where no bend is needed. */
static void
bend_to (GArray *points, double turn_y, AnfPoint end)
{
  AnfPoint start = last_point (points);

  if (fabs (end.x - start.x) < 1e-6)
    return;
  if (turn_y != start.y)
    curve_to (points, start.y, turn_y, (AnfPoint){ start.x, turn_y });
  curve_to (points, (turn_y + end.y) / 2, (turn_y + end.y) / 2, end);
}

/* Runs on to @y, and comes back to it at @x, going @depth beyond at most. */
static void
turn_around (GArray *points, double x, double y, double depth)
{
  AnfPoint start = last_point (points);

  curve_to (points, start.y, y, (AnfPoint){ start.x, y });
  curve_to (points, y + depth, y + depth, (AnfPoint){ x, y });
}

static void
trace_descent (const AnfLayers *layers, const AnfPath *path, const Band *bands, double end_x)
{
  guint rank = anf_layers_vertex (layers, path->from)->rank;

  for (guint i = 0; i <= path->n_lanes; i++)
    {
      double x = i < path->n_lanes ? anf_layers_vertex (layers, path->first_lane + i)->x : end_x;

      bend_to (layers->diagram->points, bands[rank + i].bottom,
               (AnfPoint){ x, bands[rank + i + 1].top });
    }
}

static void
trace_climb (const AnfLayers *layers, const AnfPath *path, const Band *bands, double end_x)
{
  const AnfVertex *lanes = anf_layers_vertex (layers, path->first_lane);
  GArray *points = layers->diagram->points;
  double depth = layers->diagram->style.rank_gap;

  turn_around (points, lanes[0].x, bands[lanes[0].rank].bottom, depth);
  for (guint i = 1; i < path->n_lanes; i++)
    bend_to (points, bands[lanes[i - 1].rank].top,
             (AnfPoint){ lanes[i].x, bands[lanes[i].rank].bottom });
  turn_around (points, end_x, bands[lanes[path->n_lanes - 1].rank].top, -depth);
}

static void
publish_path (const AnfLayers *layers, const AnfPath *path, const Band *bands)
{
  AnfDiagram *diagram = layers->diagram;
  const AnfVertex *from = anf_layers_vertex (layers, path->from),
                  *to = anf_layers_vertex (layers, path->to);
  AnfPoint start = { from->x + path->from_port, from->y + from->height },
           end = { to->x + path->to_port, to->y };
  AnfDiagramRoute route = { path->edge, diagram->points->len, 0, to->kind == ANF_VERTEX_BOX };

  g_array_append_val (diagram->points, start);
  (to->rank > from->rank ? trace_descent : trace_climb) (layers, path, bands, end.x);
  curve_to (diagram->points, last_point (diagram->points).y, end.y, end);
  route.n_points = diagram->points->len - route.first_point;
  g_array_append_val (diagram->routes, route);

  if (from->kind == ANF_VERTEX_STUB || to->kind == ANF_VERTEX_STUB)
    {
      AnfDiagramStub stub = { vertex_rect (route.arrives ? from : to), path->edge, route.arrives,
                              path->n_edges };

      g_array_append_val (diagram->stubs, stub);
    }
}

static void
move_to_origin (AnfDiagram *diagram)
{
  AnfRect bounds = anf_diagram_box (diagram, 0)->rect;

  for (guint i = 0; i < diagram->boxes->len; i++)
    bounds = anf_rect_union (bounds, anf_diagram_box (diagram, i)->rect);
  for (guint i = 0; i < diagram->stubs->len; i++)
    bounds = anf_rect_union (bounds, g_array_index (diagram->stubs, AnfDiagramStub, i).rect);
  for (guint i = 0; i < diagram->points->len; i++)
    bounds = anf_rect_include (bounds, g_array_index (diagram->points, AnfPoint, i));

  for (guint i = 0; i < diagram->boxes->len; i++)
    {
      anf_diagram_box (diagram, i)->rect.x -= bounds.x;
      anf_diagram_box (diagram, i)->rect.y -= bounds.y;
      anf_diagram_box (diagram, i)->gap_y -= bounds.y;
    }
  for (guint i = 0; i < diagram->stubs->len; i++)
    {
      g_array_index (diagram->stubs, AnfDiagramStub, i).rect.x -= bounds.x;
      g_array_index (diagram->stubs, AnfDiagramStub, i).rect.y -= bounds.y;
    }
  for (guint i = 0; i < diagram->points->len; i++)
    {
      g_array_index (diagram->points, AnfPoint, i).x -= bounds.x;
      g_array_index (diagram->points, AnfPoint, i).y -= bounds.y;
    }
  diagram->width = bounds.width;
  diagram->height = bounds.height;
}

void
anf_layers_route (AnfLayers *layers)
{
  g_autofree Band *bands = g_new0 (Band, layers->n_ranks);
  double top = 0;

  for (guint rank = 0; rank < layers->n_ranks; rank++)
    {
      bands[rank] = stack_rank (layers, rank, top);
      publish_rank (layers, rank, bands[rank]);
      top = bands[rank].bottom + gap_below (layers, rank);
    }
  for (guint i = 0; i < layers->paths->len; i++)
    publish_path (layers, &g_array_index (layers->paths, AnfPath, i), bands);
  move_to_origin (layers->diagram);
}
