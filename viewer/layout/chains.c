#include "viewer/layout/chains.h"

/* The way that a box's chain goes on, upwards or downwards. */
typedef struct
{
  guint edge;
  guint length; /* 0 where the chain ends */
} Reach;

/* The heaviest edge wins, and of those the one that leads furthest. */
static void
offer (const AnfDiagram *diagram, Reach *best, Reach reach)
{
  double weight = anf_diagram_edge (diagram, reach.edge)->weight;
  double heaviest = best->length > 0 ? anf_diagram_edge (diagram, best->edge)->weight : 0;

  if (weight > heaviest || (weight == heaviest && reach.length > best->length))
    *best = reach;
}

/* Each box picks an input, which makes a forest, and then one of the users that picked it. */
guint *
anf_diagram_find_chains (const AnfDiagram *diagram, const AnfNetwork *network, const guint *order)
{
  guint n_boxes = diagram->boxes->len, main_top = 0,
        *lengths = g_new0 (guint, diagram->edges->len + 1);
  g_autofree Reach *up = g_new0 (Reach, n_boxes);
  g_autofree Reach *down = g_new0 (Reach, n_boxes);
  g_autofree guint8 *seen = g_new0 (guint8, n_boxes);

  for (guint turn = 0; turn < n_boxes; turn++)
    {
      anf_buckets_foreach (&network->at[ANF_HEAD], order[turn], edge)
        {
          guint input = network->arcs[*edge].ends[ANF_TAIL];

          if (seen[input])
            offer (diagram, &up[order[turn]], (Reach){ *edge, up[input].length + 1 });
        }
      seen[order[turn]] = TRUE;
    }
  for (guint turn = n_boxes; turn-- > 0;)
    {
      guint box = order[turn];

      if (up[box].length > 0)
        offer (diagram, &down[network->arcs[up[box].edge].ends[ANF_TAIL]],
               (Reach){ up[box].edge, down[box].length + 1 });
    }
  for (guint box = 0; box < n_boxes; box++)
    main_top = down[box].length > down[main_top].length ? box : main_top;
  down[main_top].length *= 2;
  for (guint turn = 0; turn < n_boxes; turn++)
    {
      guint box = order[turn], above = up[box].length > 0 ? lengths[up[box].edge] : 0;

      if (down[box].length > 0)
        lengths[down[box].edge] = MAX (above, down[box].length);
    }
  return lengths;
}
