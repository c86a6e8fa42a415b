/* Gives each box a rank: as high as its inputs allow, then lower where that shortens edges. */
#include "viewer/layout/layers.h"

#define NONE G_MAXUINT

/* How much more an edge matters for being the main way out of its source, or into its target. */
#define MAIN_EDGE_FACTOR 3

typedef struct
{
  guint turn;      /* its place in the topological order */
  guint reach[2];  /* how long its chain is above it, and below it */
  guint main[2];   /* the edge that its chain continues by, or NONE */
  gboolean floats; /* it has one user, and so has everything above it, as with a weight */
} Standing;

typedef struct
{
  AnfDiagram *diagram;
  AnfBuckets edges[2]; /* above and below each box */
  guint *order;
  Standing *standings;
} Ranker;

static guint
far_end (const Ranker *ranker, guint edge, AnfSide side)
{
  const AnfDiagramEdge *ends = anf_diagram_edge (ranker->diagram, edge);

  return side == ANF_ABOVE ? ends->from : ends->to;
}

static guint
far_rank (const Ranker *ranker, guint edge, AnfSide side)
{
  return anf_diagram_box (ranker->diagram, far_end (ranker, edge, side))->rank;
}

/* FALSE for the edges that close cycles, which ranking ignores. */
static gboolean
descends (const Ranker *ranker, guint edge)
{
  return ranker->standings[far_end (ranker, edge, ANF_ABOVE)].turn
         < ranker->standings[far_end (ranker, edge, ANF_BELOW)].turn;
}

/* Reverse postorder, which is topological but for the edges that close cycles. */
static void
sort_boxes (Ranker *ranker)
{
  guint n_boxes = ranker->diagram->boxes->len, turn = n_boxes;
  g_autofree guint *stack = g_new (guint, n_boxes);
  g_autofree guint *n_followed = g_new0 (guint, n_boxes);
  g_autofree guint8 *seen = g_new0 (guint8, n_boxes);

  for (guint root = 0; root < n_boxes; root++)
    {
      guint depth = 0;

      if (!seen[root])
        stack[depth++] = root;
      while (depth > 0)
        {
          guint box = stack[depth - 1], next;

          seen[box] = TRUE;
          if (n_followed[box] == anf_buckets_size (&ranker->edges[ANF_BELOW], box))
            {
              ranker->standings[box].turn = --turn;
              ranker->order[turn] = stack[--depth];
              continue;
            }
          next = far_end (ranker,
                          anf_buckets_items (&ranker->edges[ANF_BELOW], box)[n_followed[box]++],
                          ANF_BELOW);
          if (!seen[next])
            stack[depth++] = next;
        }
    }
}

/* The main edge on a side is the heaviest, and of those the one whose chain goes on longest. */
static void
choose_main_edge (Ranker *ranker, guint box, AnfSide side)
{
  const guint *edges = anf_buckets_items (&ranker->edges[side], box);
  Standing *standing = &ranker->standings[box];
  double heaviest = 0;

  standing->main[side] = NONE;
  for (guint i = 0; i < anf_buckets_size (&ranker->edges[side], box); i++)
    {
      double weight = anf_diagram_edge (ranker->diagram, edges[i])->weight;
      guint reach = ranker->standings[far_end (ranker, edges[i], side)].reach[side] + 1;

      if (descends (ranker, edges[i])
          && (weight > heaviest || (weight == heaviest && reach > standing->reach[side])))
        {
          standing->main[side] = edges[i];
          standing->reach[side] = reach;
          heaviest = weight;
        }
    }
}

static void
hang_from_inputs (Ranker *ranker, guint box)
{
  const guint *edges = anf_buckets_items (&ranker->edges[ANF_ABOVE], box);
  guint last_input = 0;

  for (guint i = 0; i < anf_buckets_size (&ranker->edges[ANF_ABOVE], box); i++)
    if (descends (ranker, edges[i]))
      last_input = MAX (last_input, far_rank (ranker, edges[i], ANF_ABOVE));
  anf_diagram_box (ranker->diagram, box)->rank = last_input + 1;
}

/* The edges into @box that would get longer if it moved down. */
static guint
count_anchors (const Ranker *ranker, guint box)
{
  const guint *edges = anf_buckets_items (&ranker->edges[ANF_ABOVE], box);
  guint count = 0;

  for (guint i = 0; i < anf_buckets_size (&ranker->edges[ANF_ABOVE], box); i++)
    count += !ranker->standings[far_end (ranker, edges[i], ANF_ABOVE)].floats;
  return count;
}

static void
sink_towards_users (Ranker *ranker, guint box)
{
  const guint *edges = anf_buckets_items (&ranker->edges[ANF_BELOW], box);
  guint n_edges = anf_buckets_size (&ranker->edges[ANF_BELOW], box), first_use = NONE;

  if (n_edges < count_anchors (ranker, box))
    return;
  for (guint i = 0; i < n_edges; i++)
    if (descends (ranker, edges[i]))
      first_use = MIN (first_use, far_rank (ranker, edges[i], ANF_BELOW));
  if (first_use != NONE)
    anf_diagram_box (ranker->diagram, box)->rank = first_use - 1;
}

static double *
prioritize_edges (const Ranker *ranker)
{
  double *priorities = g_new (double, ranker->diagram->edges->len);

  for (guint i = 0; i < ranker->diagram->edges->len; i++)
    {
      const AnfDiagramEdge *edge = anf_diagram_edge (ranker->diagram, i);

      priorities[i] = edge->weight;
      if (ranker->standings[edge->from].main[ANF_BELOW] == i)
        priorities[i] *= MAIN_EDGE_FACTOR;
      if (ranker->standings[edge->to].main[ANF_ABOVE] == i)
        priorities[i] *= MAIN_EDGE_FACTOR;
    }
  return priorities;
}

double *
anf_diagram_rank (AnfDiagram *diagram)
{
  guint n_boxes = diagram->boxes->len;
  g_autofree guint *order = g_new0 (guint, n_boxes);
  g_autofree Standing *standings = g_new0 (Standing, n_boxes);
  g_auto (AnfBuckets) incoming = { 0 };
  g_auto (AnfBuckets) outgoing = { 0 };
  Ranker ranker;

  anf_buckets_init (&incoming, n_boxes, diagram->edges, offsetof (AnfDiagramEdge, to));
  anf_buckets_init (&outgoing, n_boxes, diagram->edges, offsetof (AnfDiagramEdge, from));
  ranker = (Ranker){ diagram, { incoming, outgoing }, order, standings };

  sort_boxes (&ranker);
  for (guint turn = 0; turn < n_boxes; turn++)
    {
      guint box = order[turn];

      choose_main_edge (&ranker, box, ANF_ABOVE);
      hang_from_inputs (&ranker, box);
      standings[box].floats =
          anf_buckets_size (&outgoing, box) == 1 && count_anchors (&ranker, box) == 0;
    }
  for (guint turn = n_boxes; turn-- > 0;)
    {
      choose_main_edge (&ranker, order[turn], ANF_BELOW);
      sink_towards_users (&ranker, order[turn]);
    }
  return prioritize_edges (&ranker);
}
