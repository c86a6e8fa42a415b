/* Orders each rank for few crossings: barycentre sweeps, each followed by sifting and rerouting,
 * from as many starts as the size of the graph allows. */
#include "viewer/layout/orderer.h"

#include <math.h>

/* In the orderer's units, of some nanoseconds each. */
#define MOST_WORK 16000000
#define MOST_HINTED_WORK 1000000
#define MOST_WORK_PER_VERTEX 30000
#define SWEEP_WORK_PER_VERTEX 40 /* apart from sifting */

#define MOST_FRUITLESS_SWEEPS 3
#define STARTS_PER_CROSSING 2

/* A larger graph is not swept just for the order of its ports. */
#define MOST_VERTICES_TO_TIDY 5000
#define LONG_REACH 24
#define SHORT_REACH 6

/* Of the keyed vertices that lead to one neighbour, the one whose link matters most. */
typedef struct
{
  guint sweep; /* that chose it */
  guint vertex;
  guint slot;
  float priority;
} Sibling;

typedef struct
{
  AnfOrderer orderer;
  Sibling *siblings; /* by that neighbour */
  guint n_sweeps;
  guint64 *costs;      /* under each rank */
  guint64 *best_costs; /* likewise */
  guint *best;         /* parallel to the ranks' items */
  guint64 best_cost;
} Search;

/* Depth first from each end on @side, which draws a tree without crossings. With @random, links are
 * taken in any order rather than by their ports. */
static void
start_by_search (AnfOrderer *orderer, AnfSide side, GRand *random)
{
  AnfLayers *layers = orderer->layers;
  g_autofree guint *n_placed = g_new0 (guint, layers->n_ranks);
  g_autofree guint8 *seen = g_new0 (guint8, layers->n_vertices);
  g_autofree guint *stack = g_new (guint, layers->n_segments + 1);
  g_autofree guint *roots = g_memdup2 (layers->ranks.items, layers->n_vertices * sizeof (guint));

  /* The furthest end first, so that what branches off the main chain lies beside it. */
  for (guint turn = 0; turn < layers->n_vertices && !anf_layers_is_cancelled (layers); turn++)
    {
      guint root = roots[side == ANF_ABOVE ? turn : layers->n_vertices - 1 - turn], depth = 0;

      if (anf_layers_degree (layers, root, side) == 0)
        stack[depth++] = root;
      while (depth > 0)
        {
          guint vertex = stack[--depth], rank = layers->vertices[vertex].rank;
          const AnfOrderLink *links =
              orderer->links[!side] + layers->touching[!side].starts[vertex];

          if (seen[vertex])
            continue;
          seen[vertex] = TRUE;
          anf_layers_put (layers, rank, n_placed[rank]++, vertex);
          for (guint i = anf_layers_degree (layers, vertex, !side), first = depth; i-- > 0; depth++)
            {
              guint place = random != NULL && depth > first
                                ? (guint) g_rand_int_range (random, first, depth + 1)
                                : depth;

              if (place < depth)
                stack[depth] = stack[place];
              stack[place] = links[i].far;
            }
        }
    }
}

static void
sort_by_hints (AnfOrderer *orderer, guint rank)
{
  AnfLayers *layers = orderer->layers;
  AnfKeyed *list = orderer->lists[0];
  guint length = 0;

  anf_buckets_foreach (&layers->ranks, rank, vertex)
    list[length++] = (AnfKeyed){ layers->hints[*vertex], 0, *vertex };
  anf_sort_keyed (list, length);
  for (guint i = 0; i < length; i++)
    anf_layers_put (layers, rank, i, list[i].item);
}

static void
start (AnfOrderer *orderer, AnfSide side, GRand *random)
{
  start_by_search (orderer, side, random);
  for (guint rank = 0;
       rank < orderer->layers->n_ranks && !anf_layers_is_cancelled (orderer->layers); rank++)
    {
      if (orderer->layers->hints != NULL && random == NULL)
        sort_by_hints (orderer, rank);
      anf_orderer_constrain (orderer, rank, ANF_ABOVE);
    }
}

/* Ports add a fraction to the positions. */
static double
barycenter (const AnfOrderer *orderer, guint vertex, AnfSide side)
{
  const AnfLayers *layers = orderer->layers;
  guint degree = anf_layers_degree (layers, vertex, side);
  double sum = 0;

  anf_orderer_foreach_link (orderer, vertex, side, link)
    sum += layers->positions[link->far] + link->far_slot / (2.0 * link->far_slot + 64);
  return degree > 0 ? sum / degree : NAN;
}

static void
offer_as_sibling (Search *search, guint vertex, AnfSide side)
{
  const AnfLayers *layers = search->orderer.layers;
  const guint *segment = anf_buckets_items (&layers->touching[side], vertex);

  anf_orderer_foreach_link (&search->orderer, vertex, side, link)
    {
      Sibling *sibling = &search->siblings[link->far];
      float priority = layers->segments[*segment++].priority;

      if (sibling->sweep != search->n_sweeps || priority > sibling->priority)
        *sibling = (Sibling){ search->n_sweeps, vertex, link->far_slot, priority };
    }
}

/* A vertex with no key, such as a weight, goes right beside one that it shares a neighbour on @side
 * with, if there is one. */
static void
borrow_key (const Search *search, AnfKeyed *row, guint position, AnfSide side)
{
  AnfKeyed *entry = &row[position];
  float best = -1;

  anf_orderer_foreach_link (&search->orderer, entry->item, side, link)
    {
      const Sibling *sibling = &search->siblings[link->far];
      double place, lean = (double) link->far_slot - sibling->slot;

      if (sibling->sweep != search->n_sweeps || sibling->priority <= best)
        continue;
      best = sibling->priority;
      place = search->orderer.layers->positions[sibling->vertex];
      lean = lean != 0 ? lean : position - place;
      entry->key = row[(guint) place].key;
      entry->tie = place + lean / (2 * (ABS (lean) + 1));
    }
}

/* Vertices that get no key keep their places. */
static void
sort_by_barycenter (Search *search, guint rank, AnfSide side)
{
  AnfLayers *layers = search->orderer.layers;
  const guint *row = anf_buckets_items (&layers->ranks, rank);
  guint length = anf_buckets_size (&layers->ranks, rank), n_keyed = 0;
  AnfKeyed *entries = search->orderer.lists[0], *keyed = search->orderer.lists[1];

  for (guint i = 0; i < length; i++)
    {
      entries[i] = (AnfKeyed){ barycenter (&search->orderer, row[i], side), i, row[i] };
      if (!isnan (entries[i].key))
        offer_as_sibling (search, row[i], !side);
    }
  for (guint i = 0; i < length; i++)
    {
      if (isnan (entries[i].key))
        borrow_key (search, entries, i, !side);
      if (!isnan (entries[i].key))
        keyed[n_keyed++] = entries[i];
    }
  anf_sort_keyed (keyed, n_keyed);
  for (guint i = 0; i < length; i++)
    if (!isnan (entries[i].key))
      anf_layers_put (layers, rank, i, keyed++->item);
}

static void
sift (AnfOrderer *orderer, AnfSide first, gboolean wanders)
{
  for (guint i = 0, n_ranks = orderer->layers->n_ranks; i < n_ranks; i++)
    anf_orderer_sift (orderer, first == ANF_ABOVE ? i : n_ranks - 1 - i, wanders);
}

static void
sweep (Search *search)
{
  AnfLayers *layers = search->orderer.layers;
  AnfSide fixed = search->n_sweeps++ % 2 == 0 ? ANF_ABOVE : ANF_BELOW;

  for (guint i = 0; i < layers->n_ranks && !anf_layers_is_cancelled (layers); i++)
    {
      guint rank = fixed == ANF_ABOVE ? i : layers->n_ranks - 1 - i;

      sort_by_barycenter (search, rank, fixed);
      anf_orderer_constrain (&search->orderer, rank, fixed);
    }
  sift (&search->orderer, !fixed, search->n_sweeps % 4 >= 2);
  anf_orderer_reroute (&search->orderer);
  search->orderer.work_left -= (gint64) SWEEP_WORK_PER_VERTEX * layers->n_vertices;
}

static void
return_to_best (Search *search)
{
  AnfLayers *layers = search->orderer.layers;

  for (guint rank = 0; rank < layers->n_ranks; rank++)
    for (guint i = 0; i < anf_buckets_size (&layers->ranks, rank); i++)
      anf_layers_put (layers, rank, i, search->best[layers->ranks.starts[rank] + i]);
}

static void
take_as_best (Search *search)
{
  const AnfLayers *layers = search->orderer.layers;

  memcpy (search->best, layers->ranks.items, layers->n_vertices * sizeof (guint));
  search->best_cost = 0;
  for (guint rank = 0; rank + 1 < layers->n_ranks && !anf_layers_is_cancelled (layers); rank++)
    search->best_cost += search->best_costs[rank] = anf_orderer_count (&search->orderer, rank);
}

static gboolean
matches_best (const Search *search, guint rank, gboolean is_mirrored)
{
  const AnfBuckets *ranks = &search->orderer.layers->ranks;
  const guint *row = anf_buckets_items (ranks, rank), *best = search->best + ranks->starts[rank];

  for (guint i = 0, length = anf_buckets_size (ranks, rank); i < length; i++)
    if (row[i] != best[is_mirrored ? length - 1 - i : i])
      return FALSE;
  return TRUE;
}

/* @items is the present order or the best. */
static void
mirror (AnfLayers *layers, guint *items, guint rank)
{
  guint *row = items + layers->ranks.starts[rank], length = anf_buckets_size (&layers->ranks, rank);

  for (guint i = 0; i < length / 2; i++)
    {
      guint left = row[i];

      row[i] = row[length - 1 - i];
      row[length - 1 - i] = left;
    }
  for (guint i = 0; i < length && items == layers->ranks.items; i++)
    layers->positions[row[i]] = i;
}

static void
keep_section (Search *search, guint first, guint end)
{
  const AnfBuckets *ranks = &search->orderer.layers->ranks;

  memcpy (search->best + ranks->starts[first], anf_buckets_items (ranks, first),
          (ranks->starts[end] - ranks->starts[first]) * sizeof (guint));
  memcpy (search->best_costs + first, search->costs + first, (end - first) * sizeof (guint64));
}

/* Ranks that match the best order divide the graph into independent sections, and each is kept if
 * it is better. So a long network needn't be lucky everywhere at once. Where nothing tells left
 * from right, a mirror image matches too, and the loser is mirrored from there on, which undoes a
 * twist. Returns the present cost. */
static guint64
keep_improvements (Search *search)
{
  AnfLayers *layers = search->orderer.layers;
  gboolean is_symmetric =
      layers->diagram->style.moves_ports && layers->hints == NULL && layers->spans == NULL;
  gboolean mirrors[2] = { FALSE }, is_stale = FALSE;
  guint *const orders[] = { layers->ranks.items, search->best };
  guint64 total = 0, cost = 0, best_cost = 0;

  for (guint first = 0, end = 1; end <= layers->n_ranks && !anf_layers_is_cancelled (layers); end++)
    {
      gboolean is_last = end == layers->n_ranks, is_twisted, is_worth_a_twist, is_better;

      for (guint i = 0; i < 2; i++)
        if (mirrors[i] && !is_last)
          mirror (layers, orders[i], end);
      cost += search->costs[end - 1] = is_last ? 0 : anf_orderer_count (&search->orderer, end - 1);
      best_cost += search->best_costs[end - 1];
      is_twisted = !is_last && !matches_best (search, end, FALSE);
      is_worth_a_twist =
          is_symmetric && MAX (cost, best_cost) - MIN (cost, best_cost) > ANF_FULL_CROSSING / 2;
      if (is_twisted && !(is_worth_a_twist && matches_best (search, end, TRUE)))
        continue;
      is_better = cost < best_cost;
      if (is_better)
        {
          keep_section (search, first, end);
          search->best_cost -= best_cost - cost;
        }
      if (is_twisted)
        {
          mirror (layers, orders[is_better], end);
          mirrors[is_better] ^= TRUE;
          is_stale |= is_better;
        }
      total += cost;
      cost = best_cost = 0;
      first = end;
    }
  if (is_stale)
    {
      return_to_best (search);
      take_as_best (search);
    }
  return total;
}

static gboolean
goes_on (const Search *search)
{
  guint64 least =
      search->orderer.layers->n_vertices > MOST_VERTICES_TO_TIDY ? ANF_CROSSING_COST : 1;

  return search->best_cost >= least && search->orderer.work_left > 0
         && !anf_layers_is_cancelled (search->orderer.layers);
}

static void
descend (Search *search)
{
  guint64 least = G_MAXUINT64;

  for (guint n_fruitless = 0; n_fruitless < MOST_FRUITLESS_SWEEPS && goes_on (search);)
    {
      guint64 cost;

      sweep (search);
      cost = keep_improvements (search);
      n_fruitless = cost < least ? 0 : n_fruitless + 1;
      least = MIN (least, cost);
    }
}

static void
improve (Search *search)
{
  AnfOrderer *orderer = &search->orderer;
  const AnfLayers *layers = orderer->layers;
  gint64 n_vertices = layers->n_vertices;
  g_autoptr (GRand) random = NULL;

  orderer->work_left =
      MIN (layers->hints != NULL ? MOST_HINTED_WORK : MOST_WORK, MOST_WORK_PER_VERTEX * n_vertices);
  orderer->reach =
      orderer->work_left > n_vertices * LONG_REACH * LONG_REACH ? LONG_REACH : SHORT_REACH;
  sift (orderer, ANF_BELOW, FALSE);
  take_as_best (search);

  /* A huge tangle gets one sweep whatever it costs. */
  if (search->best_cost / ANF_FULL_CROSSING > (guint64) n_vertices / 16)
    orderer->work_left = MAX (orderer->work_left, 1);
  descend (search);
  for (guint i = 0; goes_on (search) && !anf_layers_are_mostly_pinned (layers)
                    && i < STARTS_PER_CROSSING * search->best_cost / ANF_FULL_CROSSING;
       i++)
    {
      random = random != NULL ? random : g_rand_new_with_seed (1);
      start (orderer, i % 2 == 0 ? ANF_ABOVE : ANF_BELOW, random);
      descend (search);
    }
  return_to_best (search);
  if (search->best_cost > 0 && search->n_sweeps > 0)
    sift (orderer, ANF_ABOVE, FALSE);
}

void
anf_layers_order (AnfLayers *layers)
{
  Search search = { 0 };

  anf_orderer_init (&search.orderer, layers);
  if (!anf_layers_is_cancelled (layers))
    start (&search.orderer, ANF_BELOW, NULL);
  if (!layers->is_unchanged && !anf_layers_is_cancelled (layers))
    {
      g_autofree Sibling *siblings = search.siblings = g_new0 (Sibling, layers->n_vertices);
      g_autofree guint64 *costs = search.costs = g_new0 (guint64, 2 * (gsize) layers->n_ranks);
      g_autofree guint *best = search.best = g_new (guint, layers->n_vertices);

      search.best_costs = costs + layers->n_ranks;
      improve (&search);
    }
  anf_orderer_clear (&search.orderer);
}
