/* Drops the clusters that cost many crossings. Some scopes hold one step from each of several
 * parallel branches, and no order keeps those together without crossing the branches between.
 *
 * The smallest clusters at the crossings are dropped on trial, all at once, and the graph is sorted
 * again. They stay dropped if their own edges then cross much less. */
#include "viewer/layout/layers.h"

/* So few crossings are not worth a frame. */
#define FREE_CROSSINGS 5

/* Dropping a cluster must save this many crossings, and this share of those on its edges. */
#define LEAST_GAIN 2
#define LEAST_SHARE 0.3

/* With hints, someone is waiting for a step. */
#define MOST_ROUNDS 4
#define MOST_HINTED_ROUNDS 2
#define MOST_BOXES 8000
#define MOST_HINTED_BOXES 1000
#define MOST_PAIRS (1 << 22) /* of segments, to compare in counting */

typedef struct
{
  guint n_boxes;
  gboolean is_tried;
  gboolean is_on_trial;
  guint n_blamed;
  guint n_before; /* crossings on the edges of its boxes, before its trial */
} Suspect;

typedef struct
{
  AnfDiagram *diagram;
  Suspect *suspects;  /* by cluster */
  guint *n_crossings; /* by edge */
} Pruner;

static gboolean
is_whole_edge (const AnfLayers *layers, const AnfSegment *segment)
{
  return segment->edge != ANF_NONE && layers->paths[segment->edge].departure == ANF_NONE;
}

static guint
parent_of (const AnfDiagram *diagram, guint cluster)
{
  return anf_diagram_cluster (diagram, cluster)->parent;
}

/* Blames the smallest untried cluster that holds some of the four ends, but not all. */
static void
blame (Pruner *pruner, const AnfLayers *layers, const AnfSegment *a, const AnfSegment *b)
{
  const guint ends[] = { a->ends[ANF_ABOVE], a->ends[ANF_BELOW], b->ends[ANF_ABOVE],
                         b->ends[ANF_BELOW] };
  guint clusters[G_N_ELEMENTS (ends)];
  Suspect *smallest = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (ends); i++)
    clusters[i] = layers->vertices[ends[i]].cluster;
  while (clusters[0] != clusters[1] || clusters[1] != clusters[2] || clusters[2] != clusters[3])
    {
      guint inner = 0;
      Suspect *suspect;

      /* Parents come first, and adding 1 puts ANF_NO_CLUSTER before them all. */
      for (guint i = 1; i < G_N_ELEMENTS (ends); i++)
        inner = clusters[i] + 1 > clusters[inner] + 1 ? i : inner;
      suspect = &pruner->suspects[clusters[inner]];
      if (!suspect->is_tried && (smallest == NULL || suspect->n_boxes < smallest->n_boxes))
        smallest = suspect;
      clusters[inner] = layers->spans[clusters[inner]].parent;
    }
  if (smallest != NULL)
    smallest->n_blamed++;
}

/* Of whole edges. It is G_MAXUINT if there are too many to compare. */
static guint
count_crossings (Pruner *pruner, const AnfLayers *layers)
{
  g_autofree const AnfSegment **passed = g_new (const AnfSegment *, layers->n_segments + 1);
  guint total = 0, n_pairs = 0;

  memset (pruner->n_crossings, 0, pruner->diagram->edges->len * sizeof (guint));
  for (guint i = 0; i < pruner->diagram->clusters->len; i++)
    pruner->suspects[i].n_blamed = 0;
  for (guint rank = 0; rank < layers->n_ranks; rank++)
    {
      guint n_passed = 0;

      anf_buckets_foreach (&layers->ranks, rank, vertex)
        {
          guint n_left = n_passed;

          anf_buckets_foreach (&layers->touching[ANF_BELOW], *vertex, number)
            if (is_whole_edge (layers, &layers->segments[*number]))
              passed[n_passed++] = &layers->segments[*number];
          n_pairs += MIN ((guint64) n_left * (n_passed - n_left), MOST_PAIRS);
          if (n_pairs >= MOST_PAIRS)
            return G_MAXUINT;
          for (const AnfSegment **a = passed; a < passed + n_left; a++)
            for (const AnfSegment **b = passed + n_left; b < passed + n_passed; b++)
              if (layers->positions[(*a)->ends[ANF_BELOW]]
                  > layers->positions[(*b)->ends[ANF_BELOW]])
                {
                  total++;
                  pruner->n_crossings[(*a)->edge]++;
                  pruner->n_crossings[(*b)->edge]++;
                  blame (pruner, layers, *a, *b);
                }
        }
    }
  return total;
}

/* For each cluster, the crossings on the edges of its boxes, as last counted. */
static guint *
sum_by_cluster (const Pruner *pruner)
{
  const AnfDiagram *diagram = pruner->diagram;
  guint *sums = g_new0 (guint, diagram->clusters->len);

  for (guint i = 0; i < diagram->edges->len; i++)
    {
      guint from = anf_diagram_box (diagram, anf_diagram_edge (diagram, i)->from)->cluster;
      guint to = anf_diagram_box (diagram, anf_diagram_edge (diagram, i)->to)->cluster;

      while (pruner->n_crossings[i] > 0 && (from != ANF_NO_CLUSTER || to != ANF_NO_CLUSTER))
        {
          guint inner = MAX (from + 1, to + 1) - 1;

          sums[inner] += pruner->n_crossings[i];
          from = from == inner ? parent_of (diagram, inner) : from;
          to = to == inner ? parent_of (diagram, inner) : to;
        }
    }
  return sums;
}

/* Returns how many clusters it drops. */
static guint
begin_trial (Pruner *pruner)
{
  g_autofree guint *sums = sum_by_cluster (pruner);
  guint n_dropped = 0;

  for (guint i = 0; i < pruner->diagram->clusters->len; i++)
    {
      Suspect *suspect = &pruner->suspects[i];

      suspect->is_on_trial = suspect->n_blamed > 0 && sums[i] >= LEAST_GAIN;
      suspect->is_tried |= suspect->n_blamed > 0;
      suspect->n_before = sums[i];
      anf_diagram_cluster (pruner->diagram, i)->is_dropped |= suspect->is_on_trial;
      n_dropped += suspect->is_on_trial;
    }
  return n_dropped;
}

static gboolean
has_gained_enough (guint n_before, guint n_after)
{
  return n_after + MAX (LEAST_GAIN, LEAST_SHARE * n_before) <= n_before;
}

/* Brings back those that gained too little, or all. Returns how many stay dropped. */
static guint
end_trial (Pruner *pruner, gboolean restores_all)
{
  g_autofree guint *sums = sum_by_cluster (pruner);
  guint n_dropped = 0;

  for (guint i = 0; i < pruner->diagram->clusters->len; i++)
    if (pruner->suspects[i].is_on_trial)
      {
        gboolean is_dropped =
            !restores_all && has_gained_enough (pruner->suspects[i].n_before, sums[i]);

        anf_diagram_cluster (pruner->diagram, i)->is_dropped = is_dropped;
        n_dropped += is_dropped;
      }
  return n_dropped;
}

/* Sorts @trial afresh, and returns its crossings. */
static guint
try_sorting (Pruner *pruner, AnfLayers *trial)
{
  anf_layers_clear (trial);
  *trial = (AnfLayers){ trial->diagram, trial->cancellable };
  anf_layers_sort (trial);
  return anf_layers_is_cancelled (trial) ? G_MAXUINT : count_crossings (pruner, trial);
}

/* @layers stay the best so far. Returns whether there was anything to try. */
static gboolean
try_round (Pruner *pruner, AnfLayers *layers, guint *n_crossings)
{
  g_auto (AnfLayers) trial = { layers->diagram, layers->cancellable };
  guint count, n_suspects, n_dropped;

  count_crossings (pruner, layers);
  n_suspects = begin_trial (pruner);
  if (n_suspects == 0)
    return FALSE;
  count = try_sorting (pruner, &trial);
  n_dropped = end_trial (pruner, count == G_MAXUINT);
  if (n_dropped > 0 && n_dropped < n_suspects)
    count = try_sorting (pruner, &trial);
  if (n_dropped > 0 && count < *n_crossings)
    {
      AnfLayers worse = *layers;

      *layers = trial;
      trial = worse;
      *n_crossings = count;
    }
  else
    end_trial (pruner, TRUE);
  return TRUE;
}

static void
prune (Pruner *pruner, AnfLayers *layers)
{
  AnfDiagram *diagram = layers->diagram;
  guint n_crossings = count_crossings (pruner, layers);
  guint n_rounds = layers->hints != NULL ? MOST_HINTED_ROUNDS : MOST_ROUNDS;

  if (n_crossings == G_MAXUINT)
    return;
  for (guint i = 0; i < diagram->boxes->len; i++)
    for (guint cluster = anf_diagram_box (diagram, i)->cluster; cluster != ANF_NO_CLUSTER;
         cluster = parent_of (diagram, cluster))
      pruner->suspects[cluster].n_boxes++;
  while (n_rounds > 0 && n_crossings > FREE_CROSSINGS && try_round (pruner, layers, &n_crossings))
    n_rounds--;
  for (guint i = 0; i < diagram->boxes->len; i++)
    anf_diagram_box (diagram, i)->rank = layers->vertices[i].rank;
}

/* Where much has been unfolded, all boxes have hints, but from far fewer. */
static gboolean
is_mostly_new (const AnfLayers *layers)
{
  guint n_boxes = layers->diagram->boxes->len, n_earlier = 0;

  for (guint i = 0; i < n_boxes; i++)
    {
      const AnfDiagram *earlier = anf_diagram_box (layers->diagram, i)->hint.diagram;

      n_earlier = MAX (n_earlier, earlier != NULL ? earlier->boxes->len : 0);
    }
  return !anf_layers_are_mostly_pinned (layers) || 2 * n_earlier < n_boxes;
}

void
anf_layers_prune (AnfLayers *layers)
{
  AnfDiagram *diagram = layers->diagram;

  if (diagram->clusters->len > 0 && is_mostly_new (layers)
      && diagram->boxes->len <= (layers->hints != NULL ? MOST_HINTED_BOXES : MOST_BOXES))
    {
      g_autofree Suspect *suspects = g_new0 (Suspect, diagram->clusters->len);
      g_autofree guint *n_crossings = g_new (guint, diagram->edges->len + 1);

      prune (&(Pruner){ diagram, suspects, n_crossings }, layers);
    }
}
