/* Carries the left-to-right order of one layout over to the next. */
#include "viewer/layout/layers.h"

#include <math.h>

/* How far from its old place among a box's inputs an edge is looked for. */
#define SEARCH_RADIUS 128

/* Lanes that were merged are remembered this far apart, so that they keep their order. */
#define HAIR 1e-6

static void
set_hint (AnfLayers *layers, guint vertex, double x, gboolean is_pinned)
{
  layers->hints[vertex] = x;
  layers->is_pinned[vertex] = is_pinned;
}

/* The path of the earlier edge between two hinted boxes, or NULL. @place is the new edge's among
 * those into its target. */
static const AnfPath *
find_earlier_path (const AnfDiagramHint *from, const AnfDiagramHint *to, guint place)
{
  const AnfDiagramTrace *trace = to->diagram->trace;
  const guint *edges = anf_buckets_items (&trace->arrivals, to->box);
  guint n_edges = anf_buckets_size (&trace->arrivals, to->box);

  for (guint step = 0; step < 2 * MIN (MAX (n_edges, place + 1), SEARCH_RADIUS); step++)
    {
      guint i = step % 2 == 0 ? place + step / 2 : place - 1 - step / 2;

      if (i < n_edges && anf_diagram_edge (to->diagram, edges[i])->from == from->box)
        return &trace->paths[edges[i]];
    }
  return NULL;
}

/* An edge whose length has changed starts from its old way, but may leave it. */
static void
recall_path (AnfLayers *layers, guint edge, guint place)
{
  const AnfDiagram *diagram = layers->diagram;
  const AnfDiagramHint *from =
      &anf_diagram_box (diagram, anf_diagram_edge (diagram, edge)->from)->hint;
  const AnfDiagramHint *to = &anf_diagram_box (diagram, anf_diagram_edge (diagram, edge)->to)->hint;
  const AnfPath *path = &layers->paths[edge], *earlier;
  const double *xs;

  if (to->diagram == NULL || from->diagram != to->diagram)
    return;
  earlier = find_earlier_path (from, to, place);
  if (earlier == NULL || earlier->length == 0
      || (earlier->departure == ANF_NONE) != (path->departure == ANF_NONE))
    return;
  xs = to->diagram->trace->xs;
  for (guint i = 0; i < path->length; i++)
    set_hint (layers, path->first + i,
              xs[earlier->first + (2 * i + 1) * earlier->length / (2 * path->length)] + to->shift,
              path->length == earlier->length);
  if (path->departure != ANF_NONE)
    set_hint (layers, path->departure, xs[earlier->departure] + from->shift, TRUE);
}

static void
recall_paths (AnfLayers *layers)
{
  const AnfDiagram *diagram = layers->diagram;
  g_autofree guint *n_arrived = g_new0 (guint, diagram->boxes->len);

  for (guint i = 0; i < diagram->edges->len; i++)
    {
      guint place = n_arrived[anf_diagram_edge (diagram, i)->to]++;

      if (layers->paths[i].length > 0)
        recall_path (layers, i, place);
    }
}

/* A cluster was where one of its boxes was. */
static void
recall_walls (AnfLayers *layers)
{
  for (guint box = 0; box < layers->diagram->boxes->len; box++)
    for (guint cluster = layers->vertices[box].cluster;
         layers->is_pinned[box] && cluster != ANF_NO_CLUSTER
         && !layers->is_pinned[layers->spans[cluster].first_wall];
         cluster = layers->spans[cluster].parent)
      {
        const AnfSpan *span = &layers->spans[cluster];

        for (guint wall = span->first_wall; wall < anf_span_left_wall (span, span->bottom + 1);
             wall++)
          set_hint (layers, wall, layers->hints[box], TRUE);
      }
}

/* Whether every vertex is pinned, and no two boxes to one place. */
static gboolean
leaves_no_choice (const AnfLayers *layers)
{
  g_autofree AnfKeyed *row = NULL;

  if (memchr (layers->is_pinned, FALSE, layers->n_vertices) != NULL)
    return FALSE;
  row = g_new (AnfKeyed, layers->diagram->boxes->len);
  for (guint rank = 0; rank < layers->n_ranks; rank++)
    {
      guint length = 0;

      anf_buckets_foreach (&layers->ranks, rank, vertex)
        if (layers->vertices[*vertex].kind == ANF_VERTEX_BOX)
          row[length++] = (AnfKeyed){ layers->hints[*vertex] };
      anf_sort_keyed (row, length);
      for (guint i = 1; i < length; i++)
        if (row[i - 1].key == row[i].key)
          return FALSE;
    }
  return TRUE;
}

/* A new vertex starts in line with the neighbour that it most wants to be in line with. */
static void
guess_hint (AnfLayers *layers, guint vertex)
{
  float best = -1;

  for (AnfSide side = ANF_ABOVE; side <= ANF_BELOW; side++)
    anf_buckets_foreach (&layers->touching[side], vertex, number)
      {
        const AnfSegment *segment = &layers->segments[*number];

        if (segment->priority > best && isfinite (layers->hints[segment->ends[side]]))
          {
            best = segment->priority;
            layers->hints[vertex] = layers->hints[segment->ends[side]];
          }
      }
}

/* Downwards, upwards and downwards again. What is still left goes to the right. */
static void
guess_hints (AnfLayers *layers)
{
  for (guint pass = 0; pass < 3; pass++)
    for (guint i = 0; i < layers->n_vertices; i++)
      {
        guint vertex = layers->ranks.items[pass % 2 == 0 ? i : layers->n_vertices - 1 - i];

        if (!isfinite (layers->hints[vertex]))
          guess_hint (layers, vertex);
      }
}

void
anf_layers_recall (AnfLayers *layers)
{
  const AnfDiagram *diagram = layers->diagram;
  guint first = 0;

  while (first < diagram->boxes->len && anf_diagram_box (diagram, first)->hint.diagram == NULL)
    first++;
  if (first == diagram->boxes->len)
    return;

  layers->hints = g_new (double, layers->n_vertices);
  layers->is_pinned = g_new0 (guint8, layers->n_vertices);
  for (guint i = 0; i < layers->n_vertices; i++)
    layers->hints[i] = INFINITY;
  for (guint i = first; i < diagram->boxes->len; i++)
    {
      const AnfDiagramHint *hint = &anf_diagram_box (diagram, i)->hint;

      if (hint->diagram != NULL)
        set_hint (layers, i, hint->diagram->trace->xs[hint->box] + hint->shift, TRUE);
    }
  recall_paths (layers);
  recall_walls (layers);
  layers->is_unchanged = leaves_no_choice (layers);
  guess_hints (layers);
}

gboolean
anf_layers_are_mostly_pinned (const AnfLayers *layers)
{
  guint n_pinned = 0;

  for (guint i = 0; i < layers->diagram->boxes->len; i++)
    n_pinned += anf_layers_is_pinned (layers, i);
  return n_pinned > layers->diagram->boxes->len / 2;
}

void
anf_layers_remember (AnfLayers *layers)
{
  AnfDiagram *diagram = layers->diagram;
  AnfDiagramTrace *trace = diagram->trace = g_new0 (AnfDiagramTrace, 1);

  for (guint i = 0; i < layers->n_vertices; i++)
    if (layers->vertices[i].kind == ANF_VERTEX_LANE)
      layers->xs[i] += HAIR * layers->positions[i];
  trace->xs = g_steal_pointer (&layers->xs);
  trace->paths = g_steal_pointer (&layers->paths);
  anf_buckets_init (&trace->arrivals, diagram->boxes->len, diagram->edges,
                    offsetof (AnfDiagramEdge, to));
}
