/* Counts crossings, and moves single vertices to avoid them. */
#include "viewer/layout/orderer.h"

#define STUB_WEIGHT 2
#define WALL_WEIGHT 1

/* Two vertices with more pairs of links than this are not worth comparing. */
#define MOST_PAIRS 4096

static guint
weigh (const AnfLayers *layers, const AnfSegment *segment)
{
  if (segment->edge == ANF_NONE)
    return WALL_WEIGHT;
  return layers->paths[segment->edge].departure != ANF_NONE ? STUB_WEIGHT : ANF_EDGE_WEIGHT;
}

/* Ports don't argue with hints about the side that an input is on. */
static gboolean
has_pinned_input (const AnfLayers *layers, guint vertex)
{
  if (anf_layers_is_pinned (layers, vertex))
    anf_buckets_foreach (&layers->touching[ANF_ABOVE], vertex, segment)
      if (layers->is_pinned[layers->segments[*segment].ends[ANF_ABOVE]])
        return TRUE;
  return FALSE;
}

/* Sorts the segments on one side of @vertex by port. @slots gets the slot of each. */
static void
number_slots (AnfOrderer *orderer, guint vertex, AnfSide side, guint *slots)
{
  AnfLayers *layers = orderer->layers;
  guint *segments = anf_buckets_items (&layers->touching[side], vertex),
        degree = anf_layers_degree (layers, vertex, side);
  gboolean has_one_slot =
      side == ANF_ABOVE && layers->diagram->style.moves_ports && has_pinned_input (layers, vertex);
  AnfKeyed *list = orderer->lists[0];

  for (guint i = 0; i < degree; i++)
    list[i] = (AnfKeyed){ layers->segments[segments[i]].ports[!side], 0, segments[i] };
  anf_sort_keyed (list, degree);
  for (guint i = 0, slot = 0; i < degree; i++)
    {
      slot += i > 0 && list[i].key != list[i - 1].key && !has_one_slot;
      segments[i] = list[i].item;
      slots[segments[i]] = slot;
    }
}

static void
make_links (AnfOrderer *orderer)
{
  const AnfLayers *layers = orderer->layers;
  g_autofree guint *both = g_new0 (guint, 2 * (gsize) layers->n_segments + 1);
  guint *slots[] = { both, both + layers->n_segments };

  for (AnfSide side = ANF_ABOVE; side <= ANF_BELOW; side++)
    for (guint box = 0; box < layers->diagram->boxes->len; box++)
      if (anf_layers_degree (layers, box, side) > 1)
        number_slots (orderer, box, side, slots[side]);
  for (AnfSide side = ANF_ABOVE; side <= ANF_BELOW; side++)
    {
      orderer->links[side] = g_new (AnfOrderLink, layers->n_segments + 1);
      for (guint i = 0; i < layers->n_segments && !anf_layers_is_cancelled (layers); i++)
        {
          guint number = layers->touching[side].items[i];
          const AnfSegment *segment = &layers->segments[number];

          orderer->links[side][i] = (AnfOrderLink){ segment->ends[side], slots[!side][number],
                                                    slots[side][number], weigh (layers, segment) };
        }
    }
}

void
anf_orderer_init (AnfOrderer *orderer, AnfLayers *layers)
{
  gsize most = (gsize) MAX (layers->n_vertices, layers->n_segments) + 1;

  *orderer = (AnfOrderer){
    .layers = layers,
    .port_costs = { ANF_CROSSING_COST, layers->diagram->style.moves_ports ? 1 : ANF_CROSSING_COST },
    .groups = g_new0 (AnfGroup, layers->diagram->clusters->len),
    .lists = { g_new (AnfKeyed, most), g_new (AnfKeyed, most) },
    .first_slots = g_new (guint, most),
    .tree = g_new (guint64, most),
  };
  make_links (orderer);
}

void
anf_orderer_clear (AnfOrderer *orderer)
{
  for (guint i = 0; i < 2; i++)
    {
      g_free (orderer->links[i]);
      g_free (orderer->lists[i]);
    }
  g_free (orderer->groups);
  g_free (orderer->first_slots);
  g_free (orderer->tree);
}

/* @tree is a Fenwick tree of the weight that has arrived at each slot of a rank. */
static guint64
weight_before (const guint64 *tree, guint slot)
{
  guint64 sum = 0;

  for (guint i = slot; i > 0; i -= i & -i)
    sum += tree[i];
  return sum;
}

guint64
anf_orderer_count (AnfOrderer *orderer, guint rank)
{
  const AnfLayers *layers = orderer->layers;
  guint *first_slots = orderer->first_slots, length = 0, n_slots = 0;
  guint64 *tree = orderer->tree, cost = 0, total = 0;

  anf_buckets_foreach (&layers->ranks, rank + 1, vertex)
    {
      first_slots[length++] = n_slots;
      n_slots += anf_layers_degree (layers, *vertex, ANF_ABOVE);
    }
  first_slots[length] = n_slots;
  if (n_slots < 2)
    return 0;
  memset (tree, 0, (n_slots + 1) * sizeof (guint64));

  anf_buckets_foreach (&layers->ranks, rank, vertex)
    {
      const AnfOrderLink *waiting =
          NULL; /* links from one port can't cross, so they arrive together */

      anf_orderer_foreach_link (orderer, *vertex, ANF_BELOW, link)
        {
          const guint *slots = &first_slots[layers->positions[link->far]];
          guint64 up_to_port = weight_before (tree, slots[0] + link->far_slot + 1);
          guint64 up_to_vertex = weight_before (tree, slots[1]);

          cost += link->weight
                  * (ANF_CROSSING_COST * (total - up_to_vertex)
                     + orderer->port_costs[ANF_BELOW] * (up_to_vertex - up_to_port));
          waiting = waiting != NULL ? waiting : link;
          if (link + 1 < link_end && link[1].near_slot == link->near_slot)
            continue;
          for (; waiting <= link; waiting++)
            {
              total += waiting->weight;
              for (guint i = first_slots[layers->positions[waiting->far]] + waiting->far_slot + 1;
                   i <= n_slots; i += i & -i)
                tree[i] += waiting->weight;
            }
        }
    }
  return cost;
}

static gboolean
can_pass (const AnfLayers *layers, guint a, guint b)
{
  for (AnfSide side = ANF_ABOVE; side <= ANF_BELOW; side++)
    if ((guint64) anf_layers_degree (layers, a, side) * anf_layers_degree (layers, b, side)
        > MOST_PAIRS)
      return FALSE;
  return !anf_layers_is_pinned (layers, a) || !layers->is_pinned[b]
         || layers->hints[a] == layers->hints[b];
}

typedef struct
{
  guint position;
  gint64 gain;
} Move;

/* Looks for a better move than @best, to the left if @step is -1 and to the right if it is 1. */
static void
explore (AnfOrderer *orderer, guint vertex, int step, gboolean wanders, Move *best)
{
  const AnfLayers *layers = orderer->layers;
  guint rank = layers->vertices[vertex].rank, length = anf_buckets_size (&layers->ranks, rank);
  const guint *row = anf_buckets_items (&layers->ranks, rank);
  gint64 above = 0, below = 0;
  int depth = 0; /* in clusters that it is passing */

  for (guint i = layers->positions[vertex] + step, n_passed = 0;
       i < length && n_passed < orderer->reach && can_pass (layers, vertex, row[i]);
       i += step, n_passed++)
    {
      if (layers->spans != NULL && anf_layers_is_wall (layers, row[i]))
        depth += layers->vertices[row[i]].kind == ANF_VERTEX_LEFT_WALL ? step : -step;
      if (depth < 0)
        return;
      above += step * anf_orderer_gain_of_swap (orderer, vertex, row[i], ANF_ABOVE);
      below += step * anf_orderer_gain_of_swap (orderer, vertex, row[i], ANF_BELOW);
      if (depth == 0
          && (above + below > best->gain || (wanders && above + below == best->gain && above != 0)))
        *best = (Move){ i, above + below };
    }
}

void
anf_orderer_sift (AnfOrderer *orderer, guint rank, gboolean wanders)
{
  AnfLayers *layers = orderer->layers;
  const guint *row = anf_buckets_items (&layers->ranks, rank);
  guint length = anf_buckets_size (&layers->ranks, rank);
  AnfKeyed *turns = orderer->lists[0];

  for (guint i = 0; i < length; i++)
    turns[i].item = row[i];
  for (guint turn = 0; turn < length && length > 1 && !anf_layers_is_cancelled (layers); turn++)
    {
      guint vertex = turns[turn].item;
      Move best = { layers->positions[vertex], 0 };

      if (anf_layers_is_wall (layers, vertex))
        continue;
      explore (orderer, vertex, -1, wanders, &best);
      explore (orderer, vertex, 1, wanders, &best);
      anf_layers_move (layers, vertex, best.position);
    }
}
