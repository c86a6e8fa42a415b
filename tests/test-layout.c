#include "viewer/layout/diagram.h"

#include <math.h>

#define SAMPLES_PER_CURVE 8
#define TOLERANCE 1e-3

static const AnfDiagramStyle style = {
  .box_gap = 20, .rank_gap = 20, .lead = 10, .stub_width = 60, .stub_height = 16
};

static void
add_edge (AnfDiagram *diagram, guint from, guint to, double port_fraction)
{
  anf_diagram_add_edge (
      diagram, (AnfDiagramEdge){ from, to, anf_diagram_box (diagram, from)->rect.width / 2,
                                 anf_diagram_box (diagram, to)->rect.width * port_fraction, 1 });
}

static guint
add_node (AnfDiagram *diagram, guint n_inputs, const guint *inputs)
{
  guint box = anf_diagram_add_box (diagram, 80 + diagram->boxes->len % 7 * 15,
                                   30 + diagram->boxes->len % 3 * 20);

  for (guint i = 0; i < n_inputs; i++)
    add_edge (diagram, inputs[i], box, (i + 1.0) / (n_inputs + 1));
  return box;
}

#define SOURCE(diagram) add_node (diagram, 0, NULL)
#define NODE(diagram, ...)                                                                         \
  add_node (diagram, G_N_ELEMENTS (((guint[]){ __VA_ARGS__ })), (guint[]){ __VA_ARGS__ })

/* Residual blocks with weights. @chain gets the main chain. */
static AnfDiagram *
make_network (guint n_blocks, GArray *chain)
{
  AnfDiagram *diagram = anf_diagram_new (&style);
  guint x = SOURCE (diagram);

  for (guint block = 0; block < n_blocks; block++)
    {
      guint y = x;

      for (guint layer = 0; layer < 2 + block % 3; layer++)
        {
          guint weight = SOURCE (diagram);

          y = NODE (diagram, y, weight);
          g_array_append_val (chain, y);
        }
      x = NODE (diagram, y, x);
      g_array_append_val (chain, x);
    }
  return diagram;
}

/* Each step back reads a value of the forward half, and gives a weight's gradient. */
static void
add_backward_half (AnfDiagram *diagram, const GArray *chain)
{
  guint gradient = g_array_index (chain, guint, chain->len - 1);

  for (guint i = chain->len; i-- > 1;)
    {
      NODE (diagram, gradient, g_array_index (chain, guint, i - 1));
      gradient = NODE (diagram, gradient, g_array_index (chain, guint, i));
    }
}

/* With cycles, loops, repeated edges and boxes on their own. */
static AnfDiagram *
make_tangle (guint32 seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  AnfDiagram *diagram = anf_diagram_new (&style);
  int n_boxes = g_rand_int_range (random, 1, 60),
      n_edges = g_rand_int_range (random, 0, 3 * n_boxes);

  diagram->style.aligns_ports = seed % 2;
  for (int i = 0; i < n_boxes; i++)
    anf_diagram_add_box (diagram, g_rand_int_range (random, 10, 300),
                         g_rand_int_range (random, 10, 120));
  for (int i = 0; i < n_edges; i++)
    {
      int from = g_rand_int_range (random, 0, n_boxes);
      int to = i % 5 == 0 ? g_rand_int_range (random, 0, n_boxes)
                          : from + g_rand_int_range (random, 1, 4);

      add_edge (diagram, from, MIN (to, n_boxes - 1), g_rand_double (random));
    }
  return diagram;
}

static void
lay_out (AnfDiagram *diagram)
{
  g_assert_true (anf_diagram_lay_out (diagram, NULL, NULL));
}

static GArray *
list_rects (const AnfDiagram *diagram)
{
  GArray *rects = g_array_new (FALSE, FALSE, sizeof (AnfRect));

  for (guint i = 0; i < diagram->boxes->len; i++)
    g_array_append_val (rects, anf_diagram_box (diagram, i)->rect);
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

static void
assert_nothing_collides (const AnfDiagram *diagram)
{
  g_autoptr (GArray) list = list_rects (diagram);
  const AnfRect *rects = (const AnfRect *) list->data;
  AnfRect page = anf_rect_grow ((AnfRect){ 0, 0, diagram->width, diagram->height }, TOLERANCE);

  for (guint i = 0; i < list->len; i++)
    {
      g_assert_cmpfloat_with_epsilon (anf_rect_union (page, rects[i]).width, page.width, TOLERANCE);
      for (guint j = 0; j < i; j++)
        g_assert_false (
            anf_rect_overlaps (anf_rect_grow (rects[i], style.box_gap - TOLERANCE), rects[j]));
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

/* Each edge arrives once, at its port, from its source or, if and only if it is long, from a stub.
 */
static void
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

static guint
count_crossings (const AnfDiagram *diagram)
{
  const AnfDiagramRoute *routes = (const AnfDiagramRoute *) diagram->routes->data;
  guint count = 0;

  for (guint i = 0; i < diagram->routes->len; i++)
    for (guint j = 0; j < i; j++)
      count += routes_cross (diagram, &routes[i], &routes[j]);
  return count;
}

static void
assert_is_straight (const AnfDiagram *diagram, const GArray *chain)
{
  for (guint i = 1; i < chain->len; i++)
    g_assert_cmpfloat_with_epsilon (
        anf_rect_center (anf_diagram_box (diagram, g_array_index (chain, guint, i))->rect).x,
        anf_rect_center (anf_diagram_box (diagram, g_array_index (chain, guint, 0))->rect).x,
        TOLERANCE);
}

static void
test_tangles_are_drawn_cleanly (void)
{
  for (guint32 seed = 0; seed < 150; seed++)
    {
      g_autoptr (AnfDiagram) diagram = make_tangle (seed);
      g_autoptr (AnfDiagram) again = make_tangle (seed);

      lay_out (diagram);
      assert_nothing_collides (diagram);
      assert_edges_are_drawn (diagram);
      lay_out (again);
      g_assert_cmpmem (diagram->points->data, diagram->points->len * sizeof (AnfPoint),
                       again->points->data, again->points->len * sizeof (AnfPoint));
    }
}

static void
test_network_is_straight_with_weights_beside_users (void)
{
  g_autoptr (GArray) chain = g_array_new (FALSE, FALSE, sizeof (guint));
  g_autoptr (AnfDiagram) diagram = make_network (12, chain);

  lay_out (diagram);
  assert_nothing_collides (diagram);
  assert_is_straight (diagram, chain);
  /* A block's first weight can't reach its port without crossing the skip edge. */
  g_assert_cmpuint (count_crossings (diagram), <=, 12);
  for (guint i = 0; i < diagram->edges->len; i++)
    {
      const AnfDiagramEdge *edge = anf_diagram_edge (diagram, i);
      const AnfDiagramBox *from = anf_diagram_box (diagram, edge->from),
                          *to = anf_diagram_box (diagram, edge->to);

      g_assert_cmpuint (from->rank, <, to->rank);
      if (edge->to == edge->from + 1)
        g_assert_cmpuint (to->rank, ==, from->rank + 1);
      g_assert_cmpfloat (fabs (from->rect.x - to->rect.x), <, 250);
    }
}

static void
test_training_graph_has_stubs_and_stays_narrow (void)
{
  g_autoptr (GArray) chain = g_array_new (FALSE, FALSE, sizeof (guint));
  g_autoptr (AnfDiagram) diagram = make_network (12, chain);

  add_backward_half (diagram, chain);
  lay_out (diagram);
  assert_nothing_collides (diagram);
  assert_edges_are_drawn (diagram);
  g_assert_cmpuint (diagram->stubs->len, >, 100);
  g_assert_cmpuint (count_crossings (diagram), <, diagram->edges->len / 4);
  assert_is_straight (diagram, chain);
}

static void
test_only_edges_over_the_limit_are_cut (void)
{
  for (guint span = ANF_LONGEST_EDGE; span <= ANF_LONGEST_EDGE + 1; span++)
    {
      g_autoptr (AnfDiagram) diagram = anf_diagram_new (&style);
      guint last = SOURCE (diagram);

      for (guint i = 1; i < span; i++)
        last = NODE (diagram, last);
      NODE (diagram, last, 0);
      lay_out (diagram);
      g_assert_cmpuint (diagram->stubs->len, ==, span > ANF_LONGEST_EDGE ? 2 : 0);
    }
}

static void
test_arguments_lie_in_the_order_of_their_ports (void)
{
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&style);
  guint a = SOURCE (diagram), b = SOURCE (diagram), c = SOURCE (diagram);

  NODE (diagram, c, a, b);
  lay_out (diagram);
  g_assert_cmpfloat (anf_diagram_box (diagram, c)->rect.x, <, anf_diagram_box (diagram, a)->rect.x);
  g_assert_cmpfloat (anf_diagram_box (diagram, a)->rect.x, <, anf_diagram_box (diagram, b)->rect.x);
}

static void
test_deep_graphs_need_linear_room (void)
{
  g_autoptr (GArray) chain = g_array_new (FALSE, FALSE, sizeof (guint));
  g_autoptr (AnfDiagram) diagram = make_network (8000, chain);

  add_backward_half (diagram, chain);
  g_assert_cmpuint (diagram->boxes->len, >, 100000);
  lay_out (diagram);
  assert_edges_are_drawn (diagram);
  g_assert_cmpuint (diagram->points->len, <, 16 * diagram->edges->len);
  g_assert_cmpfloat (diagram->width, <, 1500);
}

static void
test_wide_graphs (void)
{
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&style);
  g_autoptr (GArray) users = g_array_new (FALSE, FALSE, sizeof (guint));
  guint a = SOURCE (diagram), b = SOURCE (diagram);

  for (guint i = 0; i < 30000; i++)
    {
      guint user = NODE (diagram, a, b);

      g_array_append_val (users, user);
    }
  add_node (diagram, users->len, (guint *) users->data);
  lay_out (diagram);
  assert_edges_are_drawn (diagram);
}

static void
test_empty_and_cancelled (void)
{
  g_autoptr (AnfDiagram) empty = anf_diagram_new (&style);
  g_autoptr (AnfDiagram) diagram = make_tangle (1);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GError) error = NULL;

  lay_out (empty);
  g_assert_cmpfloat (empty->width, ==, 0);
  g_cancellable_cancel (cancellable);
  g_assert_false (anf_diagram_lay_out (diagram, cancellable, &error));
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/layout/tangles", test_tangles_are_drawn_cleanly);
  g_test_add_func ("/layout/network", test_network_is_straight_with_weights_beside_users);
  g_test_add_func ("/layout/training", test_training_graph_has_stubs_and_stays_narrow);
  g_test_add_func ("/layout/stub-limit", test_only_edges_over_the_limit_are_cut);
  g_test_add_func ("/layout/ports", test_arguments_lie_in_the_order_of_their_ports);
  g_test_add_func ("/layout/deep", test_deep_graphs_need_linear_room);
  g_test_add_func ("/layout/wide", test_wide_graphs);
  g_test_add_func ("/layout/empty-and-cancelled", test_empty_and_cancelled);
  return g_test_run ();
}
