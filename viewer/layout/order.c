/* Orders each rank for few crossings: barycentre sweeps, each followed by swaps of neighbours.
 * Ports count, so the arguments of a node tend to lie in their order. */
#include "viewer/layout/layers.h"

#include <math.h>

#define MOST_SWEEPS 16
#define MOST_FRUITLESS_SWEEPS 4
#define MOST_SWAP_PASSES 4

/* Sorted by @key, then by @tie. */
typedef struct
{
  double key;
  double tie;
  guint vertex;
} Entry;

/* Of the keyed vertices that lead to one neighbour, the one whose segment matters most. */
typedef struct
{
  double priority; /* 0 if there is none */
  double key;
  double port;
  guint position;
} Sibling;

typedef struct
{
  AnfLayers *layers;
  Sibling *siblings; /* by that neighbour */
  Entry *entries;    /* scratch, for a rank's vertices or segments */
  Entry *spare;      /* likewise */
  double
      *ends[2]; /* where the segments on each side of a vertex lead, parallel to layers->touching */
} Orderer;

static int
compare_reals (gconstpointer a, gconstpointer b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

static int
compare_entries (gconstpointer a, gconstpointer b, gpointer data)
{
  const Entry *first = a, *second = b;

  return first->key != second->key ? compare_reals (&first->key, &second->key)
                                   : compare_reals (&first->tie, &second->tie);
}

/* The position of the vertex at one end of @segment, plus a fraction for the port. */
static double
end_position (const AnfLayers *layers, const AnfSegment *segment, AnfSide side)
{
  const AnfVertex *vertex = anf_layers_vertex (layers, segment->ends[side]);

  return vertex->position + segment->ports[side] / (vertex->width + 1);
}

static void
put_vertex (AnfLayers *layers, guint vertex, guint position)
{
  anf_layers_vertex (layers, vertex)->position = position;
  anf_buckets_items (&layers->ranks, anf_layers_vertex (layers, vertex)->rank)[position] = vertex;
}

/* Depth first from each result towards its inputs, which draws a tree without crossings. */
static void
order_by_search (AnfLayers *layers)
{
  g_autofree guint *n_placed = g_new0 (guint, layers->n_ranks);
  g_autofree guint8 *seen = g_new0 (guint8, layers->vertices->len);
  g_autofree guint *stack = g_new (guint, layers->segments->len + 1);

  for (guint root = 0; root < layers->vertices->len; root++)
    {
      guint depth = 0;

      if (anf_layers_degree (layers, root, ANF_BELOW) == 0)
        stack[depth++] = root;
      while (depth > 0)
        {
          guint vertex = stack[--depth];

          if (seen[vertex])
            continue;
          seen[vertex] = TRUE;
          put_vertex (layers, vertex, n_placed[anf_layers_vertex (layers, vertex)->rank]++);
          for (guint i = anf_layers_degree (layers, vertex, ANF_ABOVE); i-- > 0;)
            stack[depth++] = anf_layers_touching (layers, vertex, ANF_ABOVE, i)->ends[ANF_ABOVE];
        }
    }
}

/* Tells the vertices on the far side from @side what @vertex's key is, and where it plugs in. */
static void
share_key (Orderer *orderer, guint vertex, AnfSide side, double key)
{
  for (guint i = 0; i < anf_layers_degree (orderer->layers, vertex, !side); i++)
    {
      const AnfSegment *segment = anf_layers_touching (orderer->layers, vertex, !side, i);
      Sibling *sibling = &orderer->siblings[segment->ends[!side]];

      if (segment->priority > sibling->priority)
        *sibling = (Sibling){ segment->priority, key, segment->ports[!side],
                              anf_layers_vertex (orderer->layers, vertex)->position };
    }
}

/* A vertex with no segment on @side, such as a weight, goes right beside one that it shares a
 * neighbour with. Leaves @entry without a key if there is none. */
static void
borrow_key (const Orderer *orderer, Entry *entry, AnfSide side)
{
  double best = 0;

  for (guint i = 0; i < anf_layers_degree (orderer->layers, entry->vertex, !side); i++)
    {
      const AnfSegment *segment = anf_layers_touching (orderer->layers, entry->vertex, !side, i);
      const Sibling *sibling = &orderer->siblings[segment->ends[!side]];
      double lean = segment->ports[!side] - sibling->port;

      if (sibling->priority <= best)
        continue;
      best = sibling->priority;
      lean = lean != 0 ? lean
                       : (double) anf_layers_vertex (orderer->layers, entry->vertex)->position
                             - sibling->position;
      entry->key = sibling->key;
      entry->tie = sibling->position + lean / (2 * (ABS (lean) + 1));
    }
}

static double
barycenter (const AnfLayers *layers, guint vertex, AnfSide side)
{
  guint degree = anf_layers_degree (layers, vertex, side);
  double sum = 0;

  for (guint i = 0; i < degree; i++)
    sum += end_position (layers, anf_layers_touching (layers, vertex, side, i), side);
  return degree > 0 ? sum / degree : NAN;
}

/* Vertices that get no key keep their places. */
static void
sort_by_barycenter (Orderer *orderer, guint rank, AnfSide side)
{
  AnfLayers *layers = orderer->layers;
  const guint *row = anf_buckets_items (&layers->ranks, rank);
  guint length = anf_buckets_size (&layers->ranks, rank), n_keyed = 0;
  Entry *entries = orderer->entries, *keyed = orderer->spare;

  for (guint i = 0; i < length; i++)
    {
      entries[i] = (Entry){ barycenter (layers, row[i], side), i, row[i] };
      if (!isnan (entries[i].key))
        share_key (orderer, row[i], side, entries[i].key);
    }
  for (guint i = 0; i < length; i++)
    {
      if (isnan (entries[i].key))
        borrow_key (orderer, &entries[i], side);
      if (!isnan (entries[i].key))
        keyed[n_keyed++] = entries[i];
    }
  g_qsort_with_data (keyed, n_keyed, sizeof (Entry), compare_entries, NULL);
  for (guint i = 0; i < length; i++)
    if (!isnan (entries[i].key))
      put_vertex (layers, keyed++->vertex, i);
}

static double *
ends_of (const Orderer *orderer, guint vertex, AnfSide side)
{
  return orderer->ends[side] + orderer->layers->touching[side].starts[vertex];
}

static void
list_ends (Orderer *orderer, guint vertex, AnfSide side)
{
  guint degree = anf_layers_degree (orderer->layers, vertex, side);
  double *ends = ends_of (orderer, vertex, side);

  for (guint i = 0; i < degree; i++)
    ends[i] = end_position (orderer->layers, anf_layers_touching (orderer->layers, vertex, side, i),
                            side);
  if (degree > 1)
    qsort (ends, degree, sizeof (double), compare_reals);
}

/* How many of the sorted @values are below @limit, or equal to it if @inclusive. */
static gint64
count_below (const double *values, guint n_values, double limit, gboolean inclusive)
{
  guint low = 0, high = n_values;

  while (low < high)
    {
      guint middle = low + (high - low) / 2;

      if (values[middle] < limit || (inclusive && values[middle] == limit))
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

/* The crossings on one side that swapping two neighbours would save. It walks the shorter list, so
 * a vertex with thousands of segments is cheap to pass. */
static gint64
gain_of_swap (const Orderer *orderer, guint left, guint right, AnfSide side)
{
  gboolean walks_left = anf_layers_degree (orderer->layers, left, side)
                        <= anf_layers_degree (orderer->layers, right, side);
  guint walked = walks_left ? left : right, searched = walks_left ? right : left;
  guint n_others = anf_layers_degree (orderer->layers, searched, side);
  const double *ends = ends_of (orderer, walked, side), *others = ends_of (orderer, searched, side);
  gint64 gain = 0;

  for (guint i = 0; i < anf_layers_degree (orderer->layers, walked, side); i++)
    gain += count_below (others, n_others, ends[i], FALSE)
            - (n_others - count_below (others, n_others, ends[i], TRUE));
  return walks_left ? gain : -gain;
}

/* Swaps that gain nothing are made if @wanders, to get off a plateau. */
static gboolean
swap_if_better (Orderer *orderer, const guint *row, guint i, gboolean wanders)
{
  guint left = row[i], right = row[i + 1];
  gint64 above = gain_of_swap (orderer, left, right, ANF_ABOVE);
  gint64 gain = above + gain_of_swap (orderer, left, right, ANF_BELOW);

  if (gain < 0 || (gain == 0 && !(wanders && above != 0)))
    return FALSE;
  put_vertex (orderer->layers, right, i);
  put_vertex (orderer->layers, left, i + 1);
  return gain > 0;
}

static void
swap_neighbors (Orderer *orderer, guint rank, gboolean wanders)
{
  const guint *row = anf_buckets_items (&orderer->layers->ranks, rank);
  guint length = anf_buckets_size (&orderer->layers->ranks, rank);
  gboolean improved = length > 1;

  for (guint i = 0; improved && i < length; i++)
    {
      list_ends (orderer, row[i], ANF_ABOVE);
      list_ends (orderer, row[i], ANF_BELOW);
    }
  for (guint pass = 0; improved && pass < MOST_SWAP_PASSES; pass++)
    {
      improved = FALSE;
      for (guint i = 0; i + 1 < length; i++)
        improved |=
            swap_if_better (orderer, row, pass % 2 == 0 ? i : length - 2 - i, wanders && pass == 0);
    }
}

/* Merge sort by @tie, counting the pairs that were out of order. */
static guint64
count_inversions (Entry *entries, Entry *merged, guint n_entries)
{
  guint64 count = 0;

  for (guint run = 1; run < n_entries; run *= 2)
    {
      for (guint start = 0; start < n_entries; start += 2 * run)
        {
          guint middle = MIN (start + run, n_entries), end = MIN (middle + run, n_entries);

          for (guint left = start, right = middle, out = start; out < end; out++)
            if (right == end || (left < middle && entries[left].tie <= entries[right].tie))
              merged[out] = entries[left++];
            else
              {
                count += middle - left;
                merged[out] = entries[right++];
              }
        }
      memcpy (entries, merged, n_entries * sizeof (Entry));
    }
  return count;
}

static guint64
count_crossings (Orderer *orderer)
{
  const AnfLayers *layers = orderer->layers;
  guint64 count = 0;

  for (guint rank = 0; rank < layers->n_ranks; rank++)
    {
      const guint *row = anf_buckets_items (&layers->ranks, rank);
      guint n_entries = 0;

      for (guint i = 0; i < anf_buckets_size (&layers->ranks, rank); i++)
        for (guint j = 0; j < anf_layers_degree (layers, row[i], ANF_BELOW); j++)
          {
            const AnfSegment *segment = anf_layers_touching (layers, row[i], ANF_BELOW, j);

            orderer->entries[n_entries++] = (Entry){ end_position (layers, segment, ANF_ABOVE),
                                                     end_position (layers, segment, ANF_BELOW) };
          }
      g_qsort_with_data (orderer->entries, n_entries, sizeof (Entry), compare_entries, NULL);
      count += count_inversions (orderer->entries, orderer->spare, n_entries);
    }
  return count;
}

/* Even sweeps climb and odd ones descend. */
static void
sweep (Orderer *orderer, guint number)
{
  guint n_ranks = orderer->layers->n_ranks;
  AnfSide fixed = number % 2 == 0 ? ANF_BELOW : ANF_ABOVE;

  memset (orderer->siblings, 0, orderer->layers->vertices->len * sizeof (Sibling));
  for (guint i = 0; i < n_ranks; i++)
    sort_by_barycenter (orderer, fixed == ANF_ABOVE ? i : n_ranks - 1 - i, fixed);
  for (guint i = 0; i < n_ranks; i++)
    swap_neighbors (orderer, fixed == ANF_ABOVE ? n_ranks - 1 - i : i, number % 4 >= 2);
}

void
anf_layers_order (AnfLayers *layers, GCancellable *cancellable)
{
  guint n_vertices = layers->vertices->len, n_segments = layers->segments->len, n_fruitless = 0;
  g_autofree Entry *entries = g_new (Entry, MAX (n_vertices, n_segments));
  g_autofree Entry *spare = g_new (Entry, MAX (n_vertices, n_segments));
  g_autofree Sibling *siblings = g_new (Sibling, n_vertices);
  g_autofree double *ends = g_new (double, 2 * (gsize) n_segments + 1);
  g_autofree guint *best = NULL;
  Orderer orderer = { layers, siblings, entries, spare, { ends, ends + n_segments } };
  guint64 fewest;

  order_by_search (layers);
  fewest = count_crossings (&orderer);
  best = g_memdup2 (layers->ranks.items, n_vertices * sizeof (guint));
  for (guint i = 0; i < MOST_SWEEPS && fewest > 0 && n_fruitless < MOST_FRUITLESS_SWEEPS
                    && !g_cancellable_is_cancelled (cancellable);
       i++)
    {
      guint64 crossings;

      sweep (&orderer, i);
      crossings = count_crossings (&orderer);
      n_fruitless = crossings < fewest ? 0 : n_fruitless + 1;
      if (crossings < fewest)
        memcpy (best, layers->ranks.items, n_vertices * sizeof (guint));
      fewest = MIN (fewest, crossings);
    }
  for (guint i = 0; i < n_vertices; i++)
    put_vertex (layers, best[i],
                i - layers->ranks.starts[anf_layers_vertex (layers, best[i])->rank]);
}
