/* What the phases of the layout share: the diagram as ranks of vertices, in which every segment
 * joins two neighbouring ranks. */
#pragma once

#include "viewer/layout/buckets.h"
#include "viewer/layout/diagram.h"

typedef enum
{
  ANF_ABOVE,
  ANF_BELOW,
} AnfSide;

typedef enum
{
  ANF_VERTEX_BOX, /* these come first, and are numbered as the boxes are */
  ANF_VERTEX_STUB,
  ANF_VERTEX_LANE, /* where an edge passes through a rank */
} AnfVertexKind;

typedef struct
{
  AnfVertexKind kind;
  guint rank;
  guint position; /* in its rank, from the left */
  double width;
  double height;
  double x; /* of its centre */
  double y; /* of its top */
} AnfVertex;

typedef struct
{
  guint ends[2];   /* vertices, by AnfSide */
  double ports[2]; /* from their centres */
  double priority;
} AnfSegment;

/* What becomes a route. Its lanes are numbered in the order that it passes them. */
typedef struct
{
  guint edge;
  guint from;
  guint to;
  double from_port;
  double to_port;
  guint first_lane;
  guint n_lanes;
  guint n_edges; /* that it stands for */
} AnfPath;

typedef struct
{
  AnfDiagram *diagram;
  GArray *vertices;
  GArray *segments;
  GArray *paths;
  guint n_ranks;
  AnfBuckets ranks;       /* vertices, from left to right */
  AnfBuckets touching[2]; /* the segments above and below each vertex */
} AnfLayers;

/* The phases, in order. Ranking gives each box a rank from 1, which leaves room for stubs above,
 * and returns how much it matters that each edge is straight. */
double *anf_diagram_rank (AnfDiagram *diagram);
void anf_layers_init (AnfLayers *layers, AnfDiagram *diagram, const double *priorities);
void anf_layers_order (AnfLayers *layers, GCancellable *cancellable);
void anf_layers_place (AnfLayers *layers);
void anf_layers_route (AnfLayers *layers);

void anf_layers_clear (AnfLayers *layers);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfLayers, anf_layers_clear)

static inline AnfVertex *
anf_layers_vertex (const AnfLayers *layers, guint i)
{
  return &g_array_index (layers->vertices, AnfVertex, i);
}

static inline const AnfSegment *
anf_layers_segment (const AnfLayers *layers, guint i)
{
  return &g_array_index (layers->segments, AnfSegment, i);
}

static inline guint
anf_layers_degree (const AnfLayers *layers, guint vertex, AnfSide side)
{
  return anf_buckets_size (&layers->touching[side], vertex);
}

/* The @i-th segment on one side of @vertex. */
static inline const AnfSegment *
anf_layers_touching (const AnfLayers *layers, guint vertex, AnfSide side, guint i)
{
  return anf_layers_segment (layers, anf_buckets_items (&layers->touching[side], vertex)[i]);
}
