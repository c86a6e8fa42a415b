/* Drawings are clean, and networks come out straight and narrow. */
#include "tests/layout-checks.h"

#include <math.h>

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

static void
test_edges_from_one_port_share_a_lane (void)
{
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&sample_style);
  guint rate = SOURCE (diagram), last = SOURCE (diagram);

  last = NODE (diagram, last);
  for (guint i = 0; i < 10; i++)
    last = NODE (diagram, last, rate);
  lay_out (diagram);
  assert_is_clean (diagram);
  g_assert_cmpuint (count_crossings (diagram), ==, 0);
  g_assert_cmpfloat (diagram->width, <, 170 + sample_style.box_gap + 80);
}

/* MindSpore's state edges gather every loaded weight in one tuple. */
static void
test_a_tuple_of_all_weights_leaves_them_by_their_layers (void)
{
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&sample_style);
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
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&sample_style);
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
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&sample_style);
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
      g_autoptr (AnfDiagram) diagram = anf_diagram_new (&sample_style);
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
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&sample_style);
  guint a = SOURCE (diagram), b = SOURCE (diagram), c = SOURCE (diagram);

  NODE (diagram, c, a, b);
  lay_out (diagram);
  g_assert_cmpfloat (anf_diagram_box (diagram, c)->rect.x, <, anf_diagram_box (diagram, a)->rect.x);
  g_assert_cmpfloat (anf_diagram_box (diagram, a)->rect.x, <, anf_diagram_box (diagram, b)->rect.x);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/layout/tangles", test_tangles_are_drawn_cleanly);
  g_test_add_func ("/layout/shared-lanes", test_edges_from_one_port_share_a_lane);
  g_test_add_func ("/layout/tuple-of-weights",
                   test_a_tuple_of_all_weights_leaves_them_by_their_layers);
  g_test_add_func ("/layout/woven", test_woven_chains_do_not_drift);
  g_test_add_func ("/layout/recurrent", test_recurrent_cells_do_not_twist);
  g_test_add_func ("/layout/network", test_network_is_straight_with_weights_beside_users);
  g_test_add_func ("/layout/training", test_training_graph_has_stubs_and_stays_narrow);
  g_test_add_func ("/layout/stub-limit", test_only_edges_over_the_limit_are_cut);
  g_test_add_func ("/layout/ports", test_arguments_lie_in_the_order_of_their_ports);
  return g_test_run ();
}
