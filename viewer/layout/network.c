#include "viewer/layout/network.h"

void
anf_network_init (AnfNetwork *network, guint n_nodes, gsize most_arcs)
{
  *network = (AnfNetwork){ .n_nodes = n_nodes, .arcs = g_new (AnfArc, most_arcs + 1) };
}

void
anf_network_clear (AnfNetwork *network)
{
  g_free (network->arcs);
  anf_buckets_clear (&network->at[ANF_TAIL]);
  anf_buckets_clear (&network->at[ANF_HEAD]);
}

void
anf_network_index (AnfNetwork *network)
{
  for (AnfEnd end = ANF_TAIL; end <= ANF_HEAD; end++)
    anf_buckets_fill (&network->at[end], network->n_nodes, &network->arcs->ends[end],
                      network->n_arcs, sizeof (AnfArc));
}

/* Reverse postorder. */
guint *
anf_network_sort (const AnfNetwork *network)
{
  const AnfBuckets *leaving = &network->at[ANF_TAIL];
  guint *order = g_new0 (guint, network->n_nodes), turn = network->n_nodes;
  g_autofree guint *stack = g_new (guint, network->n_nodes);
  g_autofree guint *n_followed = g_new0 (guint, network->n_nodes);
  g_autofree guint8 *seen = g_new0 (guint8, network->n_nodes);

  for (guint root = 0; root < network->n_nodes; root++)
    {
      guint depth = 0;

      if (!seen[root])
        stack[depth++] = root;
      while (depth > 0)
        {
          guint node = stack[depth - 1], next;

          seen[node] = TRUE;
          if (n_followed[node] == anf_buckets_size (leaving, node))
            {
              order[--turn] = stack[--depth];
              continue;
            }
          next =
              network->arcs[anf_buckets_items (leaving, node)[n_followed[node]++]].ends[ANF_HEAD];
          if (!seen[next])
            stack[depth++] = next;
        }
    }
  return order;
}

/* If @is_directed, this is Kosaraju's algorithm: a search against the arcs, in reverse postorder.
 */
guint *
anf_network_find_components (const AnfNetwork *network, gboolean is_directed)
{
  g_autofree guint *order = is_directed ? anf_network_sort (network) : NULL;
  g_autofree guint *stack = g_new (guint, network->n_nodes);
  guint *components = g_new (guint, network->n_nodes);

  memset (components, 0xff, network->n_nodes * sizeof (guint));
  for (guint turn = 0; turn < network->n_nodes; turn++)
    {
      guint root = is_directed ? order[turn] : turn, depth = 0;

      if (components[root] == ANF_NONE)
        stack[depth++] = components[root] = root;
      while (depth > 0)
        {
          guint node = stack[--depth];

          for (AnfEnd end = is_directed ? ANF_HEAD : ANF_TAIL; end <= ANF_HEAD; end++)
            anf_buckets_foreach (&network->at[end], node, arc)
              {
                guint next = network->arcs[*arc].ends[!end];

                if (components[next] == ANF_NONE)
                  {
                    components[next] = root;
                    stack[depth++] = next;
                  }
              }
        }
    }
  return components;
}
