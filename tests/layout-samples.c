#include "tests/layout-samples.h"

const AnfDiagramStyle sample_style = {
  .box_gap = 20,
  .rank_gap = 20,
  .lead = 10,
  .stub_width = 60,
  .stub_height = 16,
  .moves_ports = TRUE,
  .cluster_padding = 8,
  .cluster_title_height = 18,
};

void
add_edge (AnfDiagram *diagram, guint from, guint to, double port_fraction)
{
  anf_diagram_add_edge (
      diagram, (AnfDiagramEdge){ from, to, anf_diagram_box (diagram, from)->rect.width / 2,
                                 anf_diagram_box (diagram, to)->rect.width * port_fraction, 1 });
}

guint
add_node (AnfDiagram *diagram, guint n_inputs, const guint *inputs)
{
  guint box = anf_diagram_add_box (diagram, 80 + diagram->boxes->len % 7 * 15,
                                   30 + diagram->boxes->len % 3 * 20);

  for (guint i = 0; i < n_inputs; i++)
    add_edge (diagram, inputs[i], box, (i + 1.0) / (n_inputs + 1));
  return box;
}

AnfDiagram *
make_network (guint n_blocks, GArray *chain)
{
  AnfDiagram *diagram = anf_diagram_new (&sample_style);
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

void
add_backward_half (AnfDiagram *diagram, const GArray *chain)
{
  guint gradient = g_array_index (chain, guint, chain->len - 1);

  for (guint i = chain->len; i-- > 1;)
    {
      NODE (diagram, gradient, g_array_index (chain, guint, i - 1));
      gradient = NODE (diagram, gradient, g_array_index (chain, guint, i));
    }
}

AnfDiagram *
make_tangle (guint32 seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  AnfDiagram *diagram = anf_diagram_new (&sample_style);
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

AnfDiagram *
make_any (guint32 seed)
{
  AnfDiagram *diagram = make_tangle (seed);

  if (seed % 3 == 0)
    add_clusters_and_captions (diagram, seed);
  return diagram;
}

void
lay_out (AnfDiagram *diagram)
{
  g_assert_true (anf_diagram_lay_out (diagram, NULL, NULL));
}
