#include "viewer/layout/network.h"

#include <math.h>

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

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/layout/least-cost", test_relaxing_finds_the_least_cost);
  return g_test_run ();
}
