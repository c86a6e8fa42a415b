/* A strand is a run of vertices with no branches, such as the lanes of an edge. Sifting can't get
 * one past anything long, since each vertex is held by the next. Here it is lifted out whole, and
 * laid back along the cheapest way through the ranks. */
#include "viewer/layout/orderer.h"

#define LONGEST_STRAND 16
#define WIDEST_RANK 48
#define PLACES_PER_WORK 2
#define FORBIDDEN (G_MAXINT64 / 4)

/* A place is a position among the other vertices of a rank. */
typedef struct
{
  guint vertex;
  guint n_places;
  gint64 costs[WIDEST_RANK];   /* of the cheapest way down to each place */
  guint8 sources[WIDEST_RANK]; /* the place above on that way */
} Step;

static const AnfOrderLink *
first_link (const AnfOrderer *orderer, guint vertex, AnfSide side)
{
  return &orderer->links[side][orderer->layers->touching[side].starts[vertex]];
}

/* The next vertex of the strand, or ANF_NONE. */
static guint
follow (const AnfOrderer *orderer, guint vertex, AnfSide side)
{
  guint next = anf_layers_degree (orderer->layers, vertex, side) == 1
                   ? first_link (orderer, vertex, side)->far
                   : ANF_NONE;

  return next != ANF_NONE && anf_layers_degree (orderer->layers, next, !side) == 1 ? next
                                                                                   : ANF_NONE;
}

/* The vertex just right of @place. */
static guint
other_at (const AnfLayers *layers, const Step *step, guint place)
{
  return anf_buckets_items (
      &layers->ranks,
      layers->vertices[step->vertex].rank)[place + (place >= layers->positions[step->vertex])];
}

/* Adds the cost of the links that leave the strand on @side. */
static void
add_end (AnfOrderer *orderer, Step *step, AnfSide side)
{
  gint64 cost = 0;

  for (guint place = 1; place < step->n_places; place++)
    {
      cost -= anf_orderer_gain_of_swap (orderer, step->vertex,
                                        other_at (orderer->layers, step, place - 1), side);
      step->costs[place] += cost;
    }
}

/* Rules out the places in other clusters. Moving costs a little, so that ties change nothing. */
static void
add_constraints (const AnfLayers *layers, Step *step)
{
  guint open = ANF_NO_CLUSTER;

  for (guint place = 0; place < step->n_places; place++)
    {
      const AnfVertex *passed =
          place > 0 ? &layers->vertices[other_at (layers, step, place - 1)] : NULL;

      if (passed != NULL)
        open = passed->kind == ANF_VERTEX_RIGHT_WALL ? layers->spans[passed->cluster].parent
                                                     : passed->cluster;
      if (open != layers->vertices[step->vertex].cluster)
        step->costs[place] = FORBIDDEN;
      else
        step->costs[place] += place != layers->positions[step->vertex];
    }
}

static void
descend (AnfOrderer *orderer, const Step *above, Step *step)
{
  const AnfLayers *layers = orderer->layers;
  gint64 unit = (gint64) ANF_CROSSING_COST * first_link (orderer, above->vertex, ANF_BELOW)->weight;
  gint64 tolls[WIDEST_RANK] = { 0 }; /* for passing each position below, rightwards */
  gint64 leftmost = 0;               /* the cost of reaching place 0 */

  orderer->work_left -= above->n_places * step->n_places / PLACES_PER_WORK;
  for (guint place = 0; place < step->n_places; place++)
    step->costs[place] = FORBIDDEN;
  for (guint place = 0; place + 1 < above->n_places; place++)
    anf_orderer_foreach_link (orderer, other_at (layers, above, place), ANF_BELOW, link)
      tolls[layers->positions[link->far]] += unit * link->weight;
  for (guint source = 0; source < above->n_places; source++)
    {
      gint64 cost = above->costs[source] + leftmost;

      for (guint place = 0; place < step->n_places; place++)
        {
          if (cost < step->costs[place])
            {
              step->costs[place] = cost;
              step->sources[place] = source;
            }
          if (place + 1 < step->n_places)
            cost += tolls[place + (place >= layers->positions[step->vertex])];
        }
      if (source + 1 < above->n_places)
        anf_orderer_foreach_link (orderer, other_at (layers, above, source), ANF_BELOW, link)
          {
            leftmost += unit * link->weight;
            tolls[layers->positions[link->far]] -= 2 * unit * link->weight;
          }
    }
}

static void
reroute (AnfOrderer *orderer, guint top)
{
  AnfLayers *layers = orderer->layers;
  Step steps[LONGEST_STRAND], *step = steps;
  guint place = 0;

  for (guint vertex = top;; step++, vertex = follow (orderer, vertex, ANF_BELOW))
    {
      *step = (Step){ vertex, anf_buckets_size (&layers->ranks, layers->vertices[vertex].rank) };
      if (step->n_places > WIDEST_RANK || anf_layers_is_pinned (layers, vertex))
        return;
      if (step > steps)
        descend (orderer, step - 1, step);
      else
        add_end (orderer, step, ANF_ABOVE);
      add_constraints (layers, step);
      if (step + 1 == steps + LONGEST_STRAND || follow (orderer, vertex, ANF_BELOW) == ANF_NONE)
        break;
    }
  add_end (orderer, step, ANF_BELOW);
  for (guint i = 1; i < step->n_places; i++)
    place = step->costs[i] < step->costs[place] ? i : place;
  for (; step > steps; step--)
    {
      anf_layers_move (layers, step->vertex, place);
      place = step->sources[place];
    }
  anf_layers_move (layers, top, place);
}

void
anf_orderer_reroute (AnfOrderer *orderer)
{
  const AnfLayers *layers = orderer->layers;

  for (guint vertex = 0;
       vertex < layers->n_vertices && orderer->work_left > 0 && !anf_layers_is_cancelled (layers);
       vertex++)
    if (!anf_layers_is_wall (layers, vertex) && follow (orderer, vertex, ANF_ABOVE) == ANF_NONE
        && follow (orderer, vertex, ANF_BELOW) != ANF_NONE)
      reroute (orderer, vertex);
}
