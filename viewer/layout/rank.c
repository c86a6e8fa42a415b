/* Gives each box the rank that makes the edges shortest. The nodes of the network are the boxes,
 * then the top and the bottom of each cluster. */
#include "viewer/layout/chains.h"
#include "viewer/layout/layers.h"

#define PULL_PER_WEIGHT 1024
#define CLUSTER_PULL 512
#define CROWD 4.0 /* edges on one side of a box */

/* More boxes without edges than this are stacked in a block. */
#define LONGEST_LOOSE_ROW 6

/* An edge pulls less for each sibling that it has at one end. So a box that could be anywhere
 * between its input and its user goes to the less crowded of the two, and a tuple of all the
 * weights doesn't draw them away from their layers. */
static double
share_of_pull (guint n_edges)
{
  double share = MIN (1, CROWD / n_edges);

  return share * share * (1 + 1.0 / (16 * n_edges));
}

static void
add_edges (AnfNetwork *network, const AnfDiagram *diagram)
{
  for (guint i = 0; i < diagram->edges->len; i++)
    anf_network_add (network, anf_diagram_edge (diagram, i)->from,
                     anf_diagram_edge (diagram, i)->to, 1, 0, TRUE);
  anf_network_index (network);
  for (guint i = 0; i < diagram->edges->len; i++)
    {
      const AnfDiagramEdge *edge = anf_diagram_edge (diagram, i);
      double share = share_of_pull (anf_buckets_size (&network->at[ANF_TAIL], edge->from))
                     * share_of_pull (anf_buckets_size (&network->at[ANF_HEAD], edge->to));

      network->arcs[i].pull = anf_network_round (PULL_PER_WEIGHT * edge->weight * share);
    }
}

/* Turns the arcs that go against @order, and drops loops. Returns whether there were any. */
static gboolean
break_cycles (AnfNetwork *network, const guint *order)
{
  g_autofree guint *turns = g_new (guint, network->n_nodes);
  gboolean found = FALSE;
  guint n_kept = 0;

  for (guint turn = 0; turn < network->n_nodes; turn++)
    turns[order[turn]] = turn;
  for (guint i = 0; i < network->n_arcs; i++)
    {
      AnfArc arc = network->arcs[i];
      guint tail = arc.ends[ANF_TAIL], head = arc.ends[ANF_HEAD];

      if (turns[tail] >= turns[head])
        {
          arc.ends[ANF_TAIL] = head;
          arc.ends[ANF_HEAD] = tail;
          found = TRUE;
        }
      if (tail != head)
        network->arcs[n_kept++] = arc;
    }
  network->n_arcs = n_kept;
  return found;
}

static guint
top_of (const AnfDiagram *diagram, guint cluster)
{
  return diagram->boxes->len + 2 * cluster;
}

/* The bottom of the box or cluster that has this top. */
static guint
bottom_for (const AnfDiagram *diagram, guint top)
{
  return top + (top >= diagram->boxes->len);
}

static void
enclose (AnfNetwork *network, const AnfDiagram *diagram, guint top, guint cluster)
{
  cluster = anf_diagram_kept_cluster (diagram, cluster);
  if (cluster == ANF_NO_CLUSTER)
    return;
  anf_network_add (network, top_of (diagram, cluster), top, 0, 0, TRUE);
  anf_network_add (network, bottom_for (diagram, top), top_of (diagram, cluster) + 1, 0, 0, TRUE);
}

/* Adds an arc between the tops of the outermost things that hold just one end of @edge each. */
static void
add_passage (AnfNetwork *passages, const AnfDiagram *diagram, const AnfDiagramEdge *edge)
{
  guint tops[] = { edge->from, edge->to };
  guint clusters[] = {
    anf_diagram_kept_cluster (diagram, anf_diagram_box (diagram, edge->from)->cluster),
    anf_diagram_kept_cluster (diagram, anf_diagram_box (diagram, edge->to)->cluster)
  };

  if (clusters[0] == clusters[1])
    return;
  while (clusters[0] != clusters[1])
    {
      /* Parents come first, and adding 1 puts ANF_NO_CLUSTER before them all. */
      AnfEnd inner = clusters[1] + 1 > clusters[0] + 1;

      tops[inner] = top_of (diagram, clusters[inner]);
      clusters[inner] = anf_diagram_kept_cluster (
          diagram, anf_diagram_cluster (diagram, clusters[inner])->parent);
    }
  anf_network_add (passages, tops[0], tops[1], 1, 0, TRUE);
}

/* Of the arcs from @first on. */
static void
drop_arcs_in_cycles (AnfNetwork *network, guint first, const guint *components)
{
  guint n_kept = first;

  for (guint i = first; i < network->n_arcs; i++)
    if (components[network->arcs[i].ends[ANF_TAIL]] != components[network->arcs[i].ends[ANF_HEAD]])
      network->arcs[n_kept++] = network->arcs[i];
  network->n_arcs = n_kept;
}

/* A chain can only run straight through clusters that share no rank, so each must end before the
 * next begins. That can't be, and isn't asked, where a path comes back to a cluster that it left.
 */
static void
stack_clusters (AnfNetwork *network, const AnfLayers *layers)
{
  const AnfDiagram *diagram = layers->diagram;
  g_auto (AnfNetwork) passages = { 0 };
  g_autofree guint *rounds = NULL;
  g_autofree guint *knots = NULL;
  guint first = network->n_arcs;

  anf_network_init (&passages, network->n_nodes, diagram->edges->len);
  for (guint i = 0; i < diagram->edges->len; i++)
    if (layers->chain_lengths[i] > 1)
      add_passage (&passages, diagram, anf_diagram_edge (diagram, i));
  anf_network_index (&passages);
  rounds = anf_network_find_components (&passages, TRUE);
  drop_arcs_in_cycles (&passages, 0, rounds);

  for (guint i = 0; i < passages.n_arcs; i++)
    anf_network_add (network, bottom_for (diagram, passages.arcs[i].ends[ANF_TAIL]),
                     passages.arcs[i].ends[ANF_HEAD], 1, 0, TRUE);
  anf_network_index (network);
  knots = anf_network_find_components (network, TRUE);
  drop_arcs_in_cycles (network, first, knots);
}

static void
add_clusters (AnfNetwork *network, const AnfLayers *layers)
{
  const AnfDiagram *diagram = layers->diagram;

  network->n_nodes = top_of (diagram, diagram->clusters->len);
  for (guint i = 0; i < diagram->boxes->len; i++)
    enclose (network, diagram, i, anf_diagram_box (diagram, i)->cluster);
  for (guint i = 0; i < diagram->clusters->len; i++)
    {
      enclose (network, diagram, top_of (diagram, i), anf_diagram_cluster (diagram, i)->parent);
      anf_network_add (network, top_of (diagram, i), top_of (diagram, i) + 1, 0, CLUSTER_PULL,
                       TRUE);
    }
  stack_clusters (network, layers);
}

/* A first answer, and on a huge graph nearly the last: each node as high as it can be, then as low
 * if that shortens its edges. What hangs only from a node, as a weight does, comes along freely. */
static void
guess_ranks (const AnfNetwork *network, const guint *order, double *ranks)
{
  g_autofree float *resistances = g_new0 (float, network->n_nodes);

  for (guint turn = 0; turn < network->n_nodes; turn++)
    {
      guint node = order[turn], n_users = 0;

      anf_buckets_foreach (&network->at[ANF_TAIL], node, arc)
        n_users += network->arcs[*arc].pull > 0;
      anf_buckets_foreach (&network->at[ANF_TAIL], node, number)
        {
          const AnfArc *arc = &network->arcs[*number];
          guint head = arc->ends[ANF_HEAD];

          ranks[head] = MAX (ranks[head], ranks[node] + arc->length);
          resistances[head] += n_users > 1 || resistances[node] > 0 ? arc->pull : 0;
        }
    }
  for (guint turn = network->n_nodes; turn-- > 0;)
    {
      double lowest = INFINITY, pull = 0;

      anf_buckets_foreach (&network->at[ANF_TAIL], order[turn], number)
        {
          const AnfArc *arc = &network->arcs[*number];

          lowest = MIN (lowest, ranks[arc->ends[ANF_HEAD]] - arc->length);
          pull += arc->pull;
        }
      if (pull > 0 && pull >= resistances[order[turn]])
        ranks[order[turn]] = lowest;
    }
}

static gboolean
is_loose (const AnfNetwork *network, guint box)
{
  return anf_buckets_size (&network->at[ANF_TAIL], box)
             + anf_buckets_size (&network->at[ANF_HEAD], box)
         == 0;
}

/* Each connected part starts at the top. */
static void
publish_ranks (AnfDiagram *diagram, const AnfNetwork *network, const double *ranks)
{
  g_autofree guint *parts = anf_network_find_components (network, FALSE);
  g_autofree double *tops = g_memdup2 (ranks, diagram->boxes->len * sizeof (double));
  guint n_loose = 0, row_length;

  for (guint i = 0; i < diagram->boxes->len; i++)
    {
      tops[parts[i]] = MIN (tops[parts[i]], ranks[i]);
      n_loose += is_loose (network, i);
    }
  row_length = MAX (LONGEST_LOOSE_ROW, sqrt (n_loose) / 2);
  n_loose = 0;
  for (guint i = 0; i < diagram->boxes->len; i++)
    anf_diagram_box (diagram, i)->rank =
        1 + (is_loose (network, i) ? n_loose++ / row_length : (guint) (ranks[i] - tops[parts[i]]));
}

void
anf_layers_assign_ranks (AnfLayers *layers)
{
  AnfDiagram *diagram = layers->diagram;
  gboolean has_clusters = diagram->clusters->len > 0;
  gsize n_cluster_arcs = 3 * ((gsize) diagram->boxes->len + diagram->clusters->len);
  g_auto (AnfNetwork) network = { 0 };
  g_autofree guint *order = NULL;
  g_autofree double *ranks = NULL;

  anf_network_init (&network, diagram->boxes->len,
                    diagram->edges->len + (has_clusters ? n_cluster_arcs : 0));
  add_edges (&network, diagram);
  order = anf_network_sort (&network);
  layers->chain_lengths = anf_diagram_find_chains (diagram, &network, order);
  if (break_cycles (&network, order) || has_clusters)
    {
      if (has_clusters && !anf_layers_is_cancelled (layers))
        add_clusters (&network, layers);
      anf_network_index (&network);
      g_free (order);
      order = anf_network_sort (&network);
    }
  if (anf_layers_is_cancelled (layers))
    return;
  ranks = g_new0 (double, network.n_nodes);
  guess_ranks (&network, order, ranks);
  anf_network_relax (&network, ranks, layers->cancellable);
  if (!anf_layers_is_cancelled (layers))
    publish_ranks (diagram, &network, ranks);
}
