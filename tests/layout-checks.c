#include "tests/layout-checks.h"

#include <math.h>

#define SAMPLES_PER_CURVE 8

double
box_x (const AnfDiagram *diagram, guint box)
{
  return anf_rect_center (anf_diagram_box (diagram, box)->rect).x;
}

static GArray *
list_rects (const AnfDiagram *diagram)
{
  GArray *rects = g_array_new (FALSE, FALSE, sizeof (AnfRect));

  for (guint i = 0; i < diagram->boxes->len; i++)
    {
      g_array_append_val (rects, anf_diagram_box (diagram, i)->rect);
      if (anf_diagram_box (diagram, i)->caption.width > 0)
        g_array_append_val (rects, anf_diagram_box (diagram, i)->caption);
    }
  for (guint i = 0; i < diagram->stubs->len; i++)
    g_array_append_val (rects, g_array_index (diagram->stubs, AnfDiagramStub, i).rect);
  return rects;
}

static guint
count_samples (const AnfDiagramRoute *route)
{
  return route->n_points / 3 * SAMPLES_PER_CURVE + 1;
}

static AnfPoint
sample_route (const AnfDiagram *diagram, const AnfDiagramRoute *route, guint sample)
{
  guint curve = MIN (sample / SAMPLES_PER_CURVE, route->n_points / 3 - 1);
  const AnfPoint *p = &g_array_index (diagram->points, AnfPoint, route->first_point + 3 * curve);
  double t = (double) sample / SAMPLES_PER_CURVE - curve, s = 1 - t;
  double a = s * s * s, b = 3 * s * s * t, c = 3 * s * t * t, d = t * t * t;

  return (AnfPoint){ a * p[0].x + b * p[1].x + c * p[2].x + d * p[3].x,
                     a * p[0].y + b * p[1].y + c * p[2].y + d * p[3].y };
}

static gboolean
encloses (AnfRect outer, AnfRect inner)
{
  AnfRect both = anf_rect_union (outer, inner);

  return both.width < outer.width + TOLERANCE && both.height < outer.height + TOLERANCE;
}

static gboolean
is_within (const AnfDiagram *diagram, guint cluster, guint ancestor)
{
  while (cluster != ancestor && cluster != ANF_NO_CLUSTER)
    cluster = anf_diagram_cluster (diagram, cluster)->parent;
  return cluster == ancestor;
}

/* @rect, which belongs to @owner, is under the title of @cluster or else clear of it. */
static void
assert_is_in_or_out (const AnfDiagram *diagram, guint cluster, guint owner, AnfRect rect)
{
  AnfRect frame = anf_diagram_cluster (diagram, cluster)->rect;
  AnfRect inside = anf_rect_grow (frame, -sample_style.cluster_padding);

  inside.y += sample_style.cluster_title_height;
  inside.height -= sample_style.cluster_title_height;
  if (rect.width > 0 && is_within (diagram, owner, cluster))
    g_assert_true (encloses (inside, rect));
  else if (rect.width > 0)
    g_assert_false (anf_rect_overlaps (frame, rect));
}

static void
assert_clusters_hold_their_own (const AnfDiagram *diagram)
{
  for (guint i = 0; i < diagram->clusters->len; i++)
    {
      const AnfDiagramCluster *cluster = anf_diagram_cluster (diagram, i);

      if (cluster->is_dropped)
        {
          g_assert_cmpfloat (cluster->rect.width, ==, 0);
          continue;
        }
      g_assert_true (cluster->rect.width == 0 || cluster->rect.width >= cluster->least_width);
      g_assert_true (encloses ((AnfRect){ 0, 0, diagram->width, diagram->height }, cluster->rect));
      for (guint j = 0; j < diagram->boxes->len; j++)
        {
          const AnfDiagramBox *box = anf_diagram_box (diagram, j);

          assert_is_in_or_out (diagram, i, box->cluster, box->rect);
          assert_is_in_or_out (diagram, i, box->cluster, box->caption);
        }
      for (guint j = i + 1; j < diagram->clusters->len; j++)
        assert_is_in_or_out (diagram, i, j, anf_diagram_cluster (diagram, j)->rect);
    }
}

void
assert_nothing_collides (const AnfDiagram *diagram)
{
  g_autoptr (GArray) list = list_rects (diagram);
  const AnfRect *rects = (const AnfRect *) list->data;
  AnfRect page = anf_rect_grow ((AnfRect){ 0, 0, diagram->width, diagram->height }, TOLERANCE);

  assert_clusters_hold_their_own (diagram);
  for (guint i = 0; i < list->len; i++)
    {
      g_assert_true (encloses (page, rects[i]));
      for (guint j = 0; j < i; j++)
        {
          gboolean is_its_caption = j + 1 == i && rects[i].y == rects[j].y + rects[j].height;

          g_assert_false (anf_rect_overlaps (
              anf_rect_grow (rects[i], is_its_caption ? 0 : sample_style.box_gap - TOLERANCE),
              rects[j]));
        }
    }
  for (guint i = 0; i < diagram->routes->len; i++)
    {
      const AnfDiagramRoute *route = &g_array_index (diagram->routes, AnfDiagramRoute, i);

      for (guint sample = 0; sample < count_samples (route); sample++)
        {
          AnfPoint point = sample_route (diagram, route, sample);

          g_assert_true (anf_rect_contains (page, point));
          for (guint j = 0; j < list->len; j++)
            g_assert_false (anf_rect_contains (anf_rect_grow (rects[j], -TOLERANCE), point));
        }
    }
}

static gboolean
is_long (const AnfDiagram *diagram, const AnfDiagramEdge *edge)
{
  int span = (int) anf_diagram_box (diagram, edge->to)->rank
             - (int) anf_diagram_box (diagram, edge->from)->rank;

  return ABS (span) > ANF_LONGEST_EDGE;
}

void
assert_edges_are_drawn (const AnfDiagram *diagram)
{
  g_autofree guint *n_arrivals = g_new0 (guint, diagram->edges->len + 1);
  guint n_long = 0, n_stubbed[2] = { 0 };

  for (guint i = 0; i < diagram->routes->len; i++)
    {
      const AnfDiagramRoute *route = &g_array_index (diagram->routes, AnfDiagramRoute, i);
      const AnfDiagramEdge *edge = anf_diagram_edge (diagram, route->edge);
      AnfRect from = anf_diagram_box (diagram, edge->from)->rect,
              to = anf_diagram_box (diagram, edge->to)->rect;
      AnfPoint start = sample_route (diagram, route, 0),
               end = sample_route (diagram, route, count_samples (route) - 1);

      n_arrivals[route->edge] += route->arrives;
      g_assert_cmpint (route->is_cut, ==, is_long (diagram, edge));
      if (route->arrives)
        g_assert_cmpfloat (hypot (end.x - to.x - edge->to_port, end.y - to.y), <, TOLERANCE);
      if (!route->arrives || !is_long (diagram, edge))
        g_assert_cmpfloat (
            hypot (start.x - from.x - edge->from_port, start.y - from.y - from.height), <,
            TOLERANCE);
    }
  for (guint i = 0; i < diagram->edges->len; i++)
    {
      g_assert_cmpuint (n_arrivals[i], ==, 1);
      n_long += is_long (diagram, anf_diagram_edge (diagram, i));
    }
  for (guint i = 0; i < diagram->stubs->len; i++)
    {
      const AnfDiagramStub *stub = &g_array_index (diagram->stubs, AnfDiagramStub, i);

      g_assert_true (is_long (diagram, anf_diagram_edge (diagram, stub->edge)));
      n_stubbed[stub->arrives] += stub->n_edges;
    }
  g_assert_cmpuint (n_stubbed[FALSE], ==, n_long);
  g_assert_cmpuint (n_stubbed[TRUE], ==, n_long);
}

static double
turn (AnfPoint a, AnfPoint b, AnfPoint c)
{
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

/* Takes each curve for the line between its ends, which crosses others just as it does. */
static gboolean
routes_cross (const AnfDiagram *diagram, const AnfDiagramRoute *a, const AnfDiagramRoute *b)
{
  const AnfPoint *p = &g_array_index (diagram->points, AnfPoint, a->first_point);
  const AnfPoint *q = &g_array_index (diagram->points, AnfPoint, b->first_point);

  for (guint i = 0; i + 3 < a->n_points; i += 3)
    for (guint j = 0; j + 3 < b->n_points; j += 3)
      if (turn (p[i], p[i + 3], q[j]) * turn (p[i], p[i + 3], q[j + 3]) < -TOLERANCE
          && turn (q[j], q[j + 3], p[i]) * turn (q[j], q[j + 3], p[i + 3]) < -TOLERANCE)
        return TRUE;
  return FALSE;
}

guint
count_crossings (const AnfDiagram *diagram)
{
  const AnfDiagramRoute *routes = (const AnfDiagramRoute *) diagram->routes->data;
  guint count = 0;

  for (guint i = 0; i < diagram->routes->len; i++)
    for (guint j = 0; j < i; j++)
      count += routes_cross (diagram, &routes[i], &routes[j]);
  return count;
}

void
assert_is_straight (const AnfDiagram *diagram, const GArray *chain)
{
  for (guint i = 1; i < chain->len; i++)
    g_assert_cmpfloat_with_epsilon (box_x (diagram, g_array_index (chain, guint, i)),
                                    box_x (diagram, g_array_index (chain, guint, 0)), TOLERANCE);
}

void
assert_is_clean (const AnfDiagram *diagram)
{
  assert_nothing_collides (diagram);
  assert_edges_are_drawn (diagram);
}

void
assert_look_alike (const AnfDiagram *a, const AnfDiagram *b)
{
  g_autoptr (GArray) first = list_rects (a);
  g_autoptr (GArray) second = list_rects (b);

  g_assert_cmpmem (first->data, first->len * sizeof (AnfRect), second->data,
                   second->len * sizeof (AnfRect));
  g_assert_cmpmem (a->points->data, a->points->len * sizeof (AnfPoint), b->points->data,
                   b->points->len * sizeof (AnfPoint));
  for (guint i = 0; i < a->clusters->len; i++)
    g_assert_cmpmem (&anf_diagram_cluster (a, i)->rect, sizeof (AnfRect),
                     &anf_diagram_cluster (b, i)->rect, sizeof (AnfRect));
}
