/* Gives each vertex its x. The segments that matter most are made vertical, which joins vertices
 * into rigid columns. Those are then drawn towards each other, as far as their neighbours allow. */
#include "viewer/layout/layers.h"

#define NONE G_MAXUINT
#define N_SPREADING_ROUNDS 6
#define N_SETTLING_ROUNDS 4

typedef enum
{
  LEFT = -1,
  RIGHT = 1,
} Direction;

typedef struct
{
  guint column;  /* the vertex at its top */
  guint below;   /* the next vertex in the column, or NONE */
  double offset; /* from the column's x */
} Member;

typedef struct
{
  AnfLayers *layers;
  Member *members;
  guint *columns; /* each after all those to its left */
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
  const AnfLayers *layers = placer->layers;
  guint above = segment->ends[ANF_ABOVE], below = segment->ends[ANF_BELOW];

  placer->members[above].below = below;
  placer->members[below].column = placer->members[above].column;
  placer->members[below].offset = placer->members[above].offset;
  if (layers->diagram->style.aligns_ports)
    placer->members[below].offset += segment->ports[ANF_ABOVE] - segment->ports[ANF_BELOW];
}

/* Straightens the best set of segments under @rank that neither cross nor share a vertex: a
 * heaviest increasing subsequence. @before gets, by segment, the best choice to its left. */
static void
align_rank (Placer *placer, guint rank, Choice *tree, Choice *before)
{
  const AnfLayers *layers = placer->layers;
  const AnfSegment *first = anf_layers_segment (layers, 0);
  const guint *row = anf_buckets_items (&layers->ranks, rank);
  guint length = anf_buckets_size (&layers->ranks, rank + 1);

  memset (tree, 0, (length + 1) * sizeof (Choice));
  for (guint i = 0; i < anf_buckets_size (&layers->ranks, rank); i++)
    {
      guint degree = anf_layers_degree (layers, row[i], ANF_BELOW);

      for (guint j = 0; j < degree; j++)
        {
          const AnfSegment *segment = anf_layers_touching (layers, row[i], ANF_BELOW, j);

          before[segment - first] =
              best_left_of (tree, anf_layers_vertex (layers, segment->ends[ANF_BELOW])->position);
        }
      for (guint j = 0; j < degree; j++)
        {
          const AnfSegment *segment = anf_layers_touching (layers, row[i], ANF_BELOW, j);

          offer_choice (tree, length,
                        anf_layers_vertex (layers, segment->ends[ANF_BELOW])->position,
                        (Choice){ before[segment - first].priority + segment->priority, segment });
        }
    }
  for (Choice choice = best_left_of (tree, length); choice.segment != NULL;
       choice = before[choice.segment - first])
    join_column (placer, choice.segment);
}

static void
form_columns (Placer *placer)
{
  const AnfLayers *layers = placer->layers;
  g_autofree Choice *tree = g_new (Choice, layers->vertices->len + 1);
  g_autofree Choice *before = g_new0 (Choice, layers->segments->len + 1);

  for (guint i = 0; i < layers->vertices->len; i++)
    placer->members[i] = (Member){ .column = i, .below = NONE };
  for (guint rank = 0; rank + 1 < layers->n_ranks && layers->segments->len > 0; rank++)
    align_rank (placer, rank, tree, before);
}

static guint
neighbor_of (const AnfLayers *layers, guint i, Direction direction)
{
  const AnfVertex *vertex = anf_layers_vertex (layers, i);
  guint position = vertex->position + direction;

  return position < anf_buckets_size (&layers->ranks, vertex->rank)
             ? anf_buckets_items (&layers->ranks, vertex->rank)[position]
             : NONE;
}

/* Columns never cross, so "left of" has no cycles. */
static void
sort_columns (Placer *placer)
{
  const AnfLayers *layers = placer->layers;
  g_autofree guint *n_waiting = g_new0 (guint, layers->vertices->len);

  for (guint i = 0; i < layers->vertices->len; i++)
    n_waiting[placer->members[i].column] += anf_layers_vertex (layers, i)->position > 0;
  for (guint i = 0; i < layers->vertices->len; i++)
    if (placer->members[i].column == i && n_waiting[i] == 0)
      placer->columns[placer->n_columns++] = i;
  for (guint done = 0; done < placer->n_columns; done++)
    for (guint i = placer->columns[done]; i != NONE; i = placer->members[i].below)
      {
        guint right = neighbor_of (layers, i, RIGHT);

        if (right != NONE && --n_waiting[placer->members[right].column] == 0)
          placer->columns[placer->n_columns++] = placer->members[right].column;
      }
}

/* @xs holds the x of each column, here and below. */
static double
vertex_x (const Placer *placer, const double *xs, guint vertex)
{
  return xs[placer->members[vertex].column] + placer->members[vertex].offset;
}

static double
separation (const AnfLayers *layers, guint a, guint b)
{
  const AnfVertex *first = anf_layers_vertex (layers, a), *second = anf_layers_vertex (layers, b);
  gboolean are_lanes = first->kind == ANF_VERTEX_LANE && second->kind == ANF_VERTEX_LANE;

  return (first->width + second->width) / 2
         + layers->diagram->style.box_gap * (are_lanes ? 0.5 : 1);
}

/* @x, moved as far as it takes for @column to clear its neighbours on one side. */
static double
keep_clear (const Placer *placer, const double *xs, guint column, Direction side, double x)
{
  for (guint i = column; i != NONE; i = placer->members[i].below)
    {
      guint neighbor = neighbor_of (placer->layers, i, side);
      double limit;

      if (neighbor == NONE)
        continue;
      limit = vertex_x (placer, xs, neighbor) - side * separation (placer->layers, i, neighbor)
              - placer->members[i].offset;
      x = side == LEFT ? MAX (x, limit) : MIN (x, limit);
    }
  return x;
}

/* Where the segments to other columns pull @column. */
static double
preferred_x (const Placer *placer, const double *xs, guint column)
{
  double pull = 0, total = 0;

  for (guint i = column; i != NONE; i = placer->members[i].below)
    for (AnfSide side = ANF_ABOVE; side <= ANF_BELOW; side++)
      for (guint j = 0; j < anf_layers_degree (placer->layers, i, side); j++)
        {
          const AnfSegment *segment = anf_layers_touching (placer->layers, i, side, j);
          double far = vertex_x (placer, xs, segment->ends[side]) + segment->ports[side];

          if (placer->members[segment->ends[side]].column == column)
            continue;
          pull += segment->priority * (far - vertex_x (placer, xs, i) - segment->ports[!side]);
          total += segment->priority;
        }
  return xs[column] + (total > 0 ? pull / total : 0);
}

/* Lets columns push each other aside. Resolving every overlap rightwards gives a valid placement,
 * as does leftwards, and so does their mean, which favours neither side. */
static void
spread (const Placer *placer, double *xs)
{
  g_autofree double *rightwards = g_new0 (double, placer->layers->vertices->len);

  for (guint i = 0; i < placer->n_columns; i++)
    {
      guint column = placer->columns[i];

      xs[column] = preferred_x (placer, xs, column);
      rightwards[column] = keep_clear (placer, rightwards, column, LEFT, xs[column]);
    }
  for (guint i = placer->n_columns; i-- > 0;)
    xs[placer->columns[i]] =
        keep_clear (placer, xs, placer->columns[i], RIGHT, xs[placer->columns[i]]);
  for (guint i = 0; i < placer->n_columns; i++)
    xs[placer->columns[i]] = (xs[placer->columns[i]] + rightwards[placer->columns[i]]) / 2;
}

/* Takes up the slack that spreading leaves, without pushing. */
static void
settle (const Placer *placer, double *xs, Direction direction)
{
  for (guint i = 0; i < placer->n_columns; i++)
    {
      guint column = placer->columns[direction == RIGHT ? i : placer->n_columns - 1 - i];
      double x = keep_clear (placer, xs, column, LEFT, preferred_x (placer, xs, column));

      xs[column] = keep_clear (placer, xs, column, RIGHT, x);
    }
}

void
anf_layers_place (AnfLayers *layers)
{
  guint n_vertices = layers->vertices->len;
  g_autofree Member *members = g_new0 (Member, n_vertices);
  g_autofree guint *columns = g_new (guint, n_vertices);
  g_autofree double *xs = g_new0 (double, n_vertices);
  Placer placer = { layers, members, columns };

  form_columns (&placer);
  sort_columns (&placer);
  for (guint round = 0; round < N_SPREADING_ROUNDS; round++)
    spread (&placer, xs);
  for (guint round = 0; round < N_SETTLING_ROUNDS; round++)
    {
      settle (&placer, xs, RIGHT);
      settle (&placer, xs, LEFT);
    }
  for (guint i = 0; i < n_vertices; i++)
    anf_layers_vertex (layers, i)->x = vertex_x (&placer, xs, i);
}
