#include "viewer/layout/diagram.h"
#include "viewer/layout/network.h"

#include <math.h>

#define SAMPLES_PER_CURVE 8
#define N_TANGLES 150
#define TOLERANCE 1e-3

static const AnfDiagramStyle style = {
  .box_gap = 20,
  .rank_gap = 20,
  .lead = 10,
  .stub_width = 60,
  .stub_height = 16,
  .moves_ports = TRUE,
  .cluster_padding = 8,
  .cluster_title_height = 18,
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

  diagram->style.aligns_ports = seed % 4 == 0;
  diagram->style.moves_ports = seed % 2;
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

/* Nests clusters at random. Runs of boxes share one, but it may come back later. */
static void
add_clusters_and_captions (AnfDiagram *diagram, guint32 seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  int n_clusters = g_rand_int_range (random, 1, 12);
  guint cluster = ANF_NO_CLUSTER; /* which is -1 */

  for (int i = 0; i < n_clusters; i++)
    anf_diagram_add_cluster (diagram, g_rand_int_range (random, -1, i), i * 40);
  for (guint i = 0; i < diagram->boxes->len; i++)
    {
      if (g_rand_int_range (random, 0, 4) == 0)
        cluster = g_rand_int_range (random, -1, n_clusters);
      anf_diagram_set_cluster (diagram, i, cluster);
      if (i % 3 == 0)
        anf_diagram_set_caption (diagram, i, g_rand_int_range (random, 10, 200), 12);
    }
}

/* Every third has clusters. */
static AnfDiagram *
make_any (guint32 seed)
{
  AnfDiagram *diagram = make_tangle (seed);

  if (seed % 3 == 0)
    add_clusters_and_captions (diagram, seed);
  return diagram;
}

/* Box for box, but for every @new_every-th. */
static void
follow (AnfDiagram *diagram, const AnfDiagram *earlier, guint new_every)
{
  for (guint i = 0; i < MIN (diagram->boxes->len, earlier->boxes->len); i++)
    if ((i + 1) % new_every != 0)
      anf_diagram_set_hint (diagram, i, (AnfDiagramHint){ earlier, i });
}

static double
box_x (const AnfDiagram *diagram, guint box)
{
  return anf_rect_center (anf_diagram_box (diagram, box)->rect).x;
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
  AnfRect inside = anf_rect_grow (frame, -style.cluster_padding);

  inside.y += style.cluster_title_height;
  inside.height -= style.cluster_title_height;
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

static void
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
              anf_rect_grow (rects[i], is_its_caption ? 0 : style.box_gap - TOLERANCE), rects[j]));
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
    g_assert_cmpfloat_with_epsilon (box_x (diagram, g_array_index (chain, guint, i)),
                                    box_x (diagram, g_array_index (chain, guint, 0)), TOLERANCE);
}

static void
assert_is_clean (const AnfDiagram *diagram)
{
  assert_nothing_collides (diagram);
  assert_edges_are_drawn (diagram);
}

static void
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

static void
test_tangles_are_drawn_cleanly (void)
{
  for (guint32 seed = 0; seed < N_TANGLES; seed++)
    {
      g_autoptr (AnfDiagram) diagram = make_any (seed);
      g_autoptr (AnfDiagram) again = make_any (seed);

      lay_out (diagram);
      assert_is_clean (diagram);
      lay_out (again);
      assert_look_alike (diagram, again);
    }
}

/* The earlier layout is itself a hinted one, so nothing but its hints could lead back to it. */
static void
test_hints_keep_the_order (void)
{
  for (guint32 seed = 0; seed < N_TANGLES; seed++)
    {
      g_autoptr (AnfDiagram) unrelated = make_any (seed + 1);
      g_autoptr (AnfDiagram) diagram = make_any (seed);
      g_autoptr (AnfDiagram) again = make_any (seed);

      lay_out (unrelated);
      follow (diagram, unrelated, 2 + seed % 7);
      lay_out (diagram);
      assert_is_clean (diagram);
      for (guint i = 0; i < diagram->boxes->len && diagram->clusters->len == 0; i++)
        for (guint j = 0; j < diagram->boxes->len; j++)
          {
            const AnfDiagramBox *a = anf_diagram_box (diagram, i),
                                *b = anf_diagram_box (diagram, j);

            if (a->rank == b->rank && a->hint.diagram != NULL && b->hint.diagram != NULL
                && box_x (unrelated, i) < box_x (unrelated, j) - TOLERANCE)
              g_assert_cmpfloat (a->rect.x, <, b->rect.x);
          }
      follow (again, diagram, G_MAXUINT);
      lay_out (again);
      assert_look_alike (diagram, again);
    }
}

/* The ports ask for the other side, and a new box moves one input up a rank. */
static void
test_inputs_stay_on_their_side (void)
{
  g_autoptr (AnfDiagram) before = anf_diagram_new (&style);
  g_autoptr (AnfDiagram) after = anf_diagram_new (&style);
  guint x = SOURCE (before), y = NODE (before, x), weight = SOURCE (before),
        user = NODE (before, weight, y), cast;

  lay_out (before);
  g_assert_cmpfloat (box_x (before, weight), <, box_x (before, user));
  for (guint i = 0; i < before->boxes->len; i++)
    SOURCE (after);
  cast = NODE (after, weight);
  add_edge (after, x, y, 0.5);
  add_edge (after, y, user, 0.3);
  add_edge (after, cast, user, 0.7);
  follow (after, before, G_MAXUINT);
  lay_out (after);
  g_assert_cmpfloat (box_x (after, weight), <, box_x (after, user));
  g_assert_cmpfloat (box_x (after, cast), <, box_x (after, user));
}

/* Each cluster has a layer and its weight, which would otherwise sit beside the layer before. */
static void
test_chains_run_straight_through_clusters (void)
{
  g_autoptr (GArray) chain = g_array_new (FALSE, FALSE, sizeof (guint));
  g_autoptr (AnfDiagram) diagram = make_network (6, chain);
  guint block = anf_diagram_add_cluster (diagram, ANF_NO_CLUSTER, 0);

  for (guint i = 0, previous = 0; i < chain->len; previous = g_array_index (chain, guint, i++))
    {
      guint box = g_array_index (chain, guint, i);

      if (box == previous + 1)
        {
          anf_diagram_set_cluster (diagram, box, block);
          block = anf_diagram_add_cluster (diagram, ANF_NO_CLUSTER, 0);
          continue;
        }
      anf_diagram_set_cluster (diagram, box, anf_diagram_add_cluster (diagram, block, 150));
      anf_diagram_set_cluster (diagram, box - 1, diagram->clusters->len - 1);
    }
  lay_out (diagram);
  assert_is_clean (diagram);
  assert_is_straight (diagram, chain);
  g_assert_cmpuint (count_crossings (diagram), ==, 0);
}

/* Each cluster has a box near the top and one near the bottom, as a layer has with its gradient. */
static void
test_too_many_tall_clusters_are_given_up (void)
{
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&style);
  const guint n_clusters = 2000;

  for (guint box = SOURCE (diagram); box + 1 < 2 * n_clusters;)
    box = NODE (diagram, box);
  for (guint i = 0; i < n_clusters; i++)
    {
      anf_diagram_set_cluster (diagram, i, anf_diagram_add_cluster (diagram, ANF_NO_CLUSTER, 0));
      anf_diagram_set_cluster (diagram, 2 * n_clusters - 1 - i, i);
    }
  lay_out (diagram);
  assert_edges_are_drawn (diagram);
  g_assert_cmpfloat (anf_diagram_cluster (diagram, 0)->rect.width, ==, 0);
  g_assert_cmpfloat (anf_diagram_cluster (diagram, n_clusters - 1)->rect.width, >, 0);
}

static void
test_edges_from_one_port_share_a_lane (void)
{
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&style);
  guint rate = SOURCE (diagram), last = SOURCE (diagram);

  last = NODE (diagram, last);
  for (guint i = 0; i < 10; i++)
    last = NODE (diagram, last, rate);
  lay_out (diagram);
  assert_is_clean (diagram);
  g_assert_cmpuint (count_crossings (diagram), ==, 0);
  g_assert_cmpfloat (diagram->width, <, 170 + style.box_gap + 80);
}

/* MindSpore's state edges gather every loaded weight in one tuple. */
static void
test_a_tuple_of_all_weights_leaves_them_by_their_layers (void)
{
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&style);
  guint x = SOURCE (diagram), loads[60], layers[G_N_ELEMENTS (loads)], tuple;

  for (guint i = 0; i < G_N_ELEMENTS (loads); i++)
    {
      guint weight = SOURCE (diagram);

      loads[i] = NODE (diagram, weight);
      layers[i] = x = NODE (diagram, x, loads[i]);
    }
  tuple = add_node (diagram, G_N_ELEMENTS (loads), loads);
  NODE (diagram, x, tuple);
  lay_out (diagram);
  assert_is_clean (diagram);
  for (guint i = 0; i < G_N_ELEMENTS (loads); i++)
    g_assert_cmpuint (anf_diagram_box (diagram, loads[i])->rank + 1, ==,
                      anf_diagram_box (diagram, layers[i])->rank);
  g_assert_cmpfloat (diagram->width, <, 1200);
}

/* Streams that keep exchanging values, so that equally long chains cross again and again. */
static void
test_woven_chains_do_not_drift (void)
{
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&style);
  guint left = SOURCE (diagram), right = SOURCE (diagram);

  for (guint i = 0; i < 200; i++)
    {
      guint a = NODE (diagram, left), b = NODE (diagram, right);
      guint to_right = NODE (diagram, a), to_left = NODE (diagram, b);

      left = NODE (diagram, a, to_left);
      right = NODE (diagram, b, to_right);
    }
  lay_out (diagram);
  g_assert_cmpfloat (diagram->width, <, 1500);
}

/* An unrolled LSTM is planar, but only if every cell passes its state on the same side. */
static void
test_recurrent_cells_do_not_twist (void)
{
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&style);
  guint hidden = SOURCE (diagram), state = SOURCE (diagram);

  for (guint step = 0; step < 40; step++)
    {
      guint sum = NODE (diagram, hidden), gates[4], kept, added;

      for (guint i = 0; i < 4; i++)
        {
          guint slice = NODE (diagram, sum);

          gates[(i + step) % 4] = NODE (diagram, slice);
        }
      kept = NODE (diagram, gates[0], state);
      added = NODE (diagram, gates[1], gates[2]);
      state = NODE (diagram, kept, added);
      hidden = NODE (diagram, state);
      hidden = NODE (diagram, gates[3], hidden);
    }
  lay_out (diagram);
  g_assert_cmpuint (count_crossings (diagram), <=, 5);
}

static double
cost_of (const AnfNetwork *network, const double *positions)
{
  double cost = 0;

  for (const AnfArc *arc = network->arcs; arc < network->arcs + network->n_arcs; arc++)
    {
      double stretch =
          positions[arc->ends[ANF_HEAD]] - positions[arc->ends[ANF_TAIL]] - arc->length;

      cost += stretch >= 0 ? stretch * arc->pull : -stretch * arc->push;
    }
  return cost;
}

/* With whole lengths, positions are the cheapest if no set of nodes gains by a step of 1. */
static void
test_relaxing_finds_the_least_cost (void)
{
  enum
  {
    N_NODES = 9,
    N_ARCS = 16
  };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (guint round = 0; round < 300; round++)
    {
      g_auto (AnfNetwork) network = { 0 };
      double positions[N_NODES], moved[N_NODES];

      anf_network_init (&network, N_NODES, N_ARCS);
      for (guint i = 0; i < N_NODES; i++)
        positions[i] = 5 * i;
      for (guint i = 0; i < N_ARCS; i++)
        {
          int head = g_rand_int_range (random, 1, N_NODES),
              tail = g_rand_int_range (random, 0, head);

          anf_network_add (&network, tail, head, g_rand_int_range (random, -5, 6), i % 5,
                           round % 3 == 0 || i % 2 == 0);
        }
      anf_network_index (&network);
      anf_network_relax (&network, positions, NULL);
      g_assert_true (isfinite (cost_of (&network, positions)));
      for (guint set = 0; set < 1 << N_NODES; set++)
        {
          for (guint i = 0; i < N_NODES; i++)
            moved[i] = positions[i] + (set >> i & 1);
          g_assert_cmpfloat (cost_of (&network, moved), >=, cost_of (&network, positions));
        }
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
  g_assert_cmpuint (count_crossings (diagram), ==, 0);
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
  g_test_add_func ("/layout/hints/order", test_hints_keep_the_order);
  g_test_add_func ("/layout/hints/sides", test_inputs_stay_on_their_side);
  g_test_add_func ("/layout/clusters/straight", test_chains_run_straight_through_clusters);
  g_test_add_func ("/layout/clusters/too-tall", test_too_many_tall_clusters_are_given_up);
  g_test_add_func ("/layout/shared-lanes", test_edges_from_one_port_share_a_lane);
  g_test_add_func ("/layout/tuple-of-weights",
                   test_a_tuple_of_all_weights_leaves_them_by_their_layers);
  g_test_add_func ("/layout/woven", test_woven_chains_do_not_drift);
  g_test_add_func ("/layout/recurrent", test_recurrent_cells_do_not_twist);
  g_test_add_func ("/layout/least-cost", test_relaxing_finds_the_least_cost);
  g_test_add_func ("/layout/network", test_network_is_straight_with_weights_beside_users);
  g_test_add_func ("/layout/training", test_training_graph_has_stubs_and_stays_narrow);
  g_test_add_func ("/layout/stub-limit", test_only_edges_over_the_limit_are_cut);
  g_test_add_func ("/layout/ports", test_arguments_lie_in_the_order_of_their_ports);
  g_test_add_func ("/layout/deep", test_deep_graphs_need_linear_room);
  g_test_add_func ("/layout/wide", test_wide_graphs);
  g_test_add_func ("/layout/empty-and-cancelled", test_empty_and_cancelled);
  return g_test_run ();
}
