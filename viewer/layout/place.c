/* Gives each vertex its x. Chains, lanes and walls are made vertical, which joins their vertices
 * into rigid columns. Those are packed around the tallest, then moved to make the other segments
 * short. */
#include "viewer/layout/layers.h"
#include "viewer/layout/network.h"

/* How hard things pull sideways, for an edge of weight 1. */
#define SEGMENT_PULL 2
#define BROKEN_COLUMN_PULL 4
#define NEIGHBOR_PULL 0.25
#define CLUSTER_PULL 1

/* A lane takes no smaller sideways step than this many gaps between boxes, if it can help it. */
#define SMALLEST_STEP 4
#define MOST_VERTICES_FOR_STEPS 10000

/* Side chains may step this often, in ranks, if the drawing is this much wider than any rank. */
#define RANKS_PER_JOINT 6
#define MOST_SPRAWL 2

typedef struct
{
  guint column;
  float offset; /* from the column's x */
} Member;

typedef struct
{
  AnfLayers *layers;
  const guint8 *steps; /* by segment: it is not to be made vertical */
  Member *members;
  guint *heights; /* of the columns, in ranks */
  guint n_columns;
} Placer;

/* The best set of uncrossed segments that ends in @segment. */
typedef struct
{
  double priority;
  const AnfSegment *segment;
} Choice;

/* @tree is a Fenwick tree of maxima over the positions in a rank. */
static Choice
best_left_of (const Choice *tree, guint position)
{
  Choice best = { 0 };

  for (guint i = position; i > 0; i -= i & -i)
    if (tree[i].priority >= best.priority)
      best = tree[i];
  return best;
}

static void
offer_choice (Choice *tree, guint length, guint position, Choice choice)
{
  for (guint i = position + 1; i <= length; i += i & -i)
    if (choice.priority > tree[i].priority)
      tree[i] = choice;
}

static void
join_column (Placer *placer, const AnfSegment *segment)
{
  Member *member = &placer->members[segment->ends[ANF_BELOW]];

  *member = placer->members[segment->ends[ANF_ABOVE]];
  if (placer->layers->diagram->style.aligns_ports)
    member->offset += segment->ports[ANF_ABOVE] - segment->ports[ANF_BELOW];
}

/* Straightens the best set of segments above @rank that neither cross nor share a vertex: a
 * heaviest increasing subsequence. @before gets, by segment, the best choice to its left. */
static void
align_rank (Placer *placer, guint rank, Choice *tree, const AnfSegment **before)
{
  const AnfLayers *layers = placer->layers;
  guint length = anf_buckets_size (&layers->ranks, rank - 1);

  memset (tree, 0, (length + 1) * sizeof (Choice));
  anf_buckets_foreach (&layers->ranks, rank, vertex)
    {
      const AnfSegment *segment = NULL; /* only one into a vertex has a priority */
      guint position;
      Choice left;

      anf_buckets_foreach (&layers->touching[ANF_ABOVE], *vertex, number)
        if (layers->segments[*number].priority > 0 && !placer->steps[*number])
          segment = &layers->segments[*number];
      if (segment == NULL)
        continue;
      position = layers->positions[segment->ends[ANF_ABOVE]];
      left = best_left_of (tree, position);
      before[layers->positions[*vertex]] = left.segment;
      offer_choice (tree, length, position, (Choice){ left.priority + segment->priority, segment });
    }
  for (const AnfSegment *segment = best_left_of (tree, length).segment; segment != NULL;
       segment = before[layers->positions[segment->ends[ANF_BELOW]]])
    join_column (placer, segment);
}

static void
form_columns (Placer *placer)
{
  const AnfLayers *layers = placer->layers;
  g_autofree Choice *tree = g_new (Choice, layers->n_vertices + 1);
  g_autofree const AnfSegment **before = g_new0 (const AnfSegment *, layers->n_vertices);

  for (guint rank = 0; rank < layers->n_ranks && !anf_layers_is_cancelled (layers); rank++)
    {
      anf_buckets_foreach (&layers->ranks, rank, vertex)
        placer->members[*vertex] = (Member){ ANF_NONE };
      if (rank > 0)
        align_rank (placer, rank, tree, before);
      anf_buckets_foreach (&layers->ranks, rank, vertex)
        {
          Member *member = &placer->members[*vertex];

          if (layers->vertices[*vertex].leader != *vertex)
            *member = placer->members[layers->vertices[*vertex].leader];
          else
            {
              member->column = member->column != ANF_NONE ? member->column : placer->n_columns++;
              placer->heights[member->column]++;
            }
        }
    }
}

static double
separation (const AnfLayers *layers, guint left, guint right)
{
  AnfVertexKind first = layers->vertices[left].kind, second = layers->vertices[right].kind;
  double gap = layers->diagram->style.box_gap;

  if (first == ANF_VERTEX_LEFT_WALL || second == ANF_VERTEX_RIGHT_WALL)
    gap = MAX (layers->diagram->style.cluster_padding, 1);
  else if (first == ANF_VERTEX_LANE || second == ANF_VERTEX_LANE)
    gap *= first == second ? 0.5 : 0.75;
  return anf_layers_half_width (layers, left, TRUE) + gap
         + anf_layers_half_width (layers, right, FALSE);
}

static void
add_arc (AnfNetwork *network, const Placer *placer, guint from, guint to, double length,
         double pull, gboolean is_minimum)
{
  const Member *tail = &placer->members[from], *head = &placer->members[to];

  anf_network_add (network, tail->column, head->column, length + tail->offset - head->offset, pull,
                   is_minimum);
}

/* Columns never cross, so these arcs have no cycles. Two columns that run side by side need one. */
static void
add_separations (AnfNetwork *network, const Placer *placer)
{
  const AnfLayers *layers = placer->layers;
  const guint *items = layers->ranks.items;
  g_autofree AnfArc **latest = g_new0 (AnfArc *, placer->n_columns);

  for (guint i = 1; i < layers->n_vertices; i++)
    {
      AnfArc *arc = &network->arcs[network->n_arcs], **last;

      if (layers->positions[items[i]] == 0 || layers->vertices[items[i]].leader != items[i])
        continue;
      add_arc (network, placer, items[i - 1], items[i], separation (layers, items[i - 1], items[i]),
               NEIGHBOR_PULL, TRUE);
      last = &latest[arc->ends[ANF_TAIL]];
      if (*last == NULL || (*last)->ends[ANF_HEAD] != arc->ends[ANF_HEAD])
        *last = arc;
      else
        {
          (*last)->length = MAX ((*last)->length, arc->length);
          (*last)->pull += arc->pull;
          network->n_arcs--;
        }
    }
  for (guint i = 0; i < layers->diagram->clusters->len; i++)
    if (layers->spans[i].top <= layers->spans[i].bottom)
      add_arc (network, placer, layers->spans[i].first_wall, layers->spans[i].first_wall + 1,
               anf_diagram_cluster (layers->diagram, i)->least_width, CLUSTER_PULL, TRUE);
}

static void
add_segments (AnfNetwork *network, const Placer *placer)
{
  const AnfLayers *layers = placer->layers;

  for (guint i = 0; i < layers->n_segments; i++)
    {
      const AnfSegment *segment = &layers->segments[i];
      guint above = segment->ends[ANF_ABOVE], below = segment->ends[ANF_BELOW];

      if (placer->members[above].column != placer->members[below].column)
        add_arc (network, placer, above, below,
                 segment->ports[ANF_ABOVE] - segment->ports[ANF_BELOW],
                 anf_diagram_edge (layers->diagram, segment->edge)->weight
                     * (segment->priority > 0 ? BROKEN_COLUMN_PULL : SEGMENT_PULL),
                 FALSE);
    }
}

/* Puts on the axis each column that no taller one, or wall, shares a rank with. The others get
 * -INFINITY. */
static void
find_spine (const Placer *placer, double *xs)
{
  const AnfLayers *layers = placer->layers;

  for (guint rank = 0; rank < layers->n_ranks; rank++)
    {
      guint tallest = ANF_NONE;

      anf_buckets_foreach (&layers->ranks, rank, vertex)
        if (!anf_layers_is_wall (layers, *vertex)
            && (tallest == ANF_NONE
                || placer->heights[placer->members[*vertex].column] > placer->heights[tallest]))
          tallest = placer->members[*vertex].column;
      anf_buckets_foreach (&layers->ranks, rank, vertex)
        if (placer->members[*vertex].column != tallest)
          xs[placer->members[*vertex].column] = -INFINITY;
    }
}

/* Packs what is right of the spine against it, and then the rest. @network has only separations. */
static void
pack (const AnfNetwork *network, double *xs)
{
  g_autofree guint *order = anf_network_sort (network);

  for (guint turn = 0; turn < network->n_nodes; turn++)
    anf_buckets_foreach (&network->at[ANF_TAIL], order[turn], number)
      {
        const AnfArc *arc = &network->arcs[*number];

        xs[arc->ends[ANF_HEAD]] = MAX (xs[arc->ends[ANF_HEAD]], xs[order[turn]] + arc->length);
      }
  for (guint turn = network->n_nodes; turn-- > 0;)
    {
      double x = 0;

      if (isfinite (xs[order[turn]]))
        continue;
      anf_buckets_foreach (&network->at[ANF_TAIL], order[turn], arc)
        x = MIN (x, xs[network->arcs[*arc].ends[ANF_HEAD]] - network->arcs[*arc].length);
      xs[order[turn]] = x;
    }
}

/* Returns whether it found the best placement for its columns. */
static gboolean
place_columns (AnfLayers *layers, const guint8 *steps)
{
  g_autofree Member *members = g_new0 (Member, layers->n_vertices);
  g_autofree guint *heights = g_new0 (guint, layers->n_vertices);
  g_autofree double *xs = g_new0 (double, layers->n_vertices);
  g_auto (AnfNetwork) network = { 0 };
  Placer placer = { layers, steps, members, heights };
  gboolean is_best;

  form_columns (&placer);
  if (anf_layers_is_cancelled (layers))
    return FALSE;
  anf_network_init (&network, placer.n_columns,
                    (gsize) layers->n_vertices + layers->n_segments
                        + layers->diagram->clusters->len);
  add_separations (&network, &placer);
  anf_network_index (&network);
  if (anf_layers_is_cancelled (layers))
    return FALSE;
  find_spine (&placer, xs);
  pack (&network, xs);
  if (anf_layers_is_cancelled (layers))
    return FALSE;
  add_segments (&network, &placer);
  anf_network_index (&network);
  is_best =
      !anf_layers_is_cancelled (layers) && anf_network_relax (&network, xs, layers->cancellable);
  for (guint i = 0; i < layers->n_vertices; i++)
    layers->xs[i] = xs[members[i].column] + members[i].offset;
  return is_best;
}

/* Straight lanes that start one after another push each other further and further out. So lanes are
 * first left free, to see where a step is worth taking. */
static void
choose_steps (AnfLayers *layers, guint8 *steps)
{
  double smallest = SMALLEST_STEP * layers->diagram->style.box_gap;
  gboolean is_sure;

  for (guint i = 0; i < layers->n_segments; i++)
    steps[i] = layers->segments[i].priority == ANF_LANE_PRIORITY;
  is_sure = memchr (steps, TRUE, layers->n_segments) != NULL && place_columns (layers, steps);
  for (guint i = 0; i < layers->n_segments; i++)
    {
      const guint *ends = layers->segments[i].ends;

      steps[i] &=
          is_sure && fabs (layers->xs[ends[ANF_ABOVE]] - layers->xs[ends[ANF_BELOW]]) >= smallest;
    }
}

static gboolean
sprawls (const AnfLayers *layers)
{
  const guint *items = layers->ranks.items;
  double left = INFINITY, right = -INFINITY, row = 0, widest = 0;

  for (guint i = 0; i < layers->n_vertices; i++)
    {
      left = MIN (left, layers->xs[items[i]]);
      right = MAX (right, layers->xs[items[i]]);
      row = layers->positions[items[i]] > 0 ? row + separation (layers, items[i - 1], items[i]) : 0;
      widest = MAX (widest, row);
    }
  return right - left > MOST_SPRAWL * widest;
}

/* Side chains can push each other outwards too. The longest chain of each rank stays straight. */
static void
add_joints (const AnfLayers *layers, guint8 *steps)
{
  g_autofree float *highest = g_new0 (float, layers->n_ranks);

  for (guint pass = 0; pass < 2; pass++)
    for (guint i = 0; i < layers->n_segments; i++)
      {
        const AnfSegment *segment = &layers->segments[i];
        guint rank = layers->vertices[segment->ends[ANF_ABOVE]].rank;

        if (segment->edge == ANF_NONE || rank % RANKS_PER_JOINT != 0)
          continue;
        highest[rank] = MAX (highest[rank], segment->priority);
        steps[i] |= segment->priority < highest[rank];
      }
}

void
anf_layers_place (AnfLayers *layers)
{
  g_autofree guint8 *steps = g_new0 (guint8, layers->n_segments + 1);

  layers->xs = g_new0 (double, layers->n_vertices);
  if (layers->n_vertices <= MOST_VERTICES_FOR_STEPS)
    choose_steps (layers, steps);
  place_columns (layers, steps);
  if (!anf_layers_is_cancelled (layers) && sprawls (layers))
    {
      add_joints (layers, steps);
      place_columns (layers, steps);
    }
}
