#include "tests/layout-checks.h"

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
  g_autoptr (AnfDiagram) diagram = anf_diagram_new (&sample_style);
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

/* Each layer's branches hand a value to one cluster, as attention's three projections do to the
 * gradients of their biases. Another cluster holds the layer, and costs nothing. */
static AnfDiagram *
make_branching_layers (void)
{
  AnfDiagram *diagram = anf_diagram_new (&sample_style);
  guint x = SOURCE (diagram);

  for (guint i = 0; i < 3; i++)
    {
      guint layer = anf_diagram_add_cluster (diagram, ANF_NO_CLUSTER, 0),
            first = diagram->boxes->len;
      guint across = anf_diagram_add_cluster (diagram, layer, 0), ends[6],
            sides[G_N_ELEMENTS (ends)];

      for (guint j = 0; j < G_N_ELEMENTS (ends); j++)
        {
          guint start = NODE (diagram, x);

          sides[j] = NODE (diagram, start);
          ends[j] = NODE (diagram, start);
        }
      x = add_node (diagram, G_N_ELEMENTS (ends), ends);
      for (guint box = first; box <= x; box++)
        anf_diagram_set_cluster (diagram, box, layer);
      for (guint j = 0; j < G_N_ELEMENTS (sides); j++)
        anf_diagram_set_cluster (diagram, sides[j], across);
    }
  return diagram;
}

static void
assert_those_across_are_dropped (AnfDiagram *diagram)
{
  lay_out (diagram);
  assert_is_clean (diagram);
  g_assert_cmpuint (count_crossings (diagram), ==, 0);
  for (guint i = 0; i < diagram->clusters->len; i++)
    g_assert_cmpint (anf_diagram_cluster (diagram, i)->is_dropped, ==, i % 2);
}

static void
test_clusters_across_branches_are_dropped (void)
{
  g_autoptr (AnfDiagram) diagram = make_branching_layers ();

  assert_those_across_are_dropped (diagram);
}

/* All but the first box were inside one folded box, which gives them their hints. */
static void
test_clusters_are_dropped_after_unfolding (void)
{
  g_autoptr (AnfDiagram) folded = anf_diagram_new (&sample_style);
  g_autoptr (AnfDiagram) diagram = make_branching_layers ();
  guint fold = SOURCE (folded);

  lay_out (folded);
  for (guint i = 1; i < diagram->boxes->len; i++)
    anf_diagram_set_hint (diagram, i, (AnfDiagramHint){ folded, fold });
  assert_those_across_are_dropped (diagram);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/layout/clusters/straight", test_chains_run_straight_through_clusters);
  g_test_add_func ("/layout/clusters/too-tall", test_too_many_tall_clusters_are_given_up);
  g_test_add_func ("/layout/clusters/dropped", test_clusters_across_branches_are_dropped);
  g_test_add_func ("/layout/clusters/unfolded", test_clusters_are_dropped_after_unfolding);
  return g_test_run ();
}
