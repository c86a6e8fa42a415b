/* What the phases of the layout share: the diagram as ranks of vertices, in which every segment
 * joins two neighbouring ranks. */
#pragma once

#include "viewer/layout/buckets.h"
#include "viewer/layout/diagram.h"

/* Between a caption and the edges that start beside it. */
#define ANF_CAPTION_INDENT 5

/* A chain's priority is the square of its length, so lanes bend for all but the shortest. */
#define ANF_LANE_PRIORITY 6

typedef enum
{
  ANF_ABOVE,
  ANF_BELOW,
} AnfSide;

typedef enum
{
  ANF_VERTEX_BOX, /* these come first, and are numbered as the boxes are */
  ANF_VERTEX_STUB,
  ANF_VERTEX_LANE,      /* where an edge passes through a rank */
  ANF_VERTEX_LEFT_WALL, /* a cluster has both walls in each of its ranks */
  ANF_VERTEX_RIGHT_WALL,
} AnfVertexKind;

typedef struct
{
  AnfVertexKind kind;
  guint rank;
  guint cluster; /* that it is in, or is a wall of */
  guint leader;  /* the vertex whose place it shares, which is mostly itself */
} AnfVertex;

typedef struct
{
  guint ends[2];  /* vertices, by AnfSide */
  float ports[2]; /* from their centres */
  float priority; /* how much it matters that it is vertical; 0 if it need only be short */
  guint edge;     /* ANF_NONE in a wall */
} AnfSegment;

/* The vertices that an edge passes, numbered in order. A climbing edge has a lane beside each of
 * its boxes, and one beyond each that only marks where it turns. */
typedef struct
{
  guint first; /* for a cut edge, the stub above its target */
  guint length;
  guint departure; /* the stub below its source, or ANF_NONE if it isn't cut */
} AnfPath;

/* The ranks of a cluster. Its walls are numbered left, right, left, right, from the top. */
typedef struct
{
  guint top; /* greater than @bottom if it isn't drawn */
  guint bottom;
  guint first_wall;
  guint parent; /* the nearest drawn ancestor */
} AnfSpan;

/* What a later layout can follow. */
struct _AnfDiagramTrace
{
  AnfPath *paths;      /* by edge */
  AnfBuckets arrivals; /* the edges into each box */
  double *xs;          /* of the vertices' centres */
};

typedef struct
{
  AnfDiagram *diagram;
  GCancellable *cancellable;
  guint *chain_lengths; /* by edge: how many edges its chain has, or 0 if it is in none */
  AnfSpan *spans;       /* by cluster */
  AnfPath *paths;       /* by edge */
  AnfVertex *vertices;
  AnfSegment *segments;
  guint n_vertices;
  guint n_segments;
  guint n_ranks;
  AnfBuckets ranks;       /* vertices, from left to right */
  AnfBuckets touching[2]; /* the segments above and below each vertex */
  guint *positions;       /* of each vertex in its rank */
  double *xs;

  /* NULL without hints. */
  double *hints;         /* for each vertex, an earlier x or a guess at one */
  guint8 *is_pinned;     /* pinned vertices stay in the order of their hints */
  gboolean is_unchanged; /* the hints leave nothing to choose */
} AnfLayers;

/* The phases, in order. Ranks start at 1, which leaves room for stubs above. */
void anf_layers_assign_ranks (AnfLayers *layers);
void anf_layers_build (AnfLayers *layers);
void anf_layers_recall (AnfLayers *layers);
void anf_layers_order (AnfLayers *layers);
void anf_layers_prune (AnfLayers *layers);
void anf_layers_comb (AnfLayers *layers);
void anf_layers_place (AnfLayers *layers);
void anf_layers_route (AnfLayers *layers);
void anf_layers_remember (AnfLayers *layers);

/* The phases up to the order, which pruning repeats. */
void anf_layers_sort (AnfLayers *layers);

void anf_layers_clear (AnfLayers *layers);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfLayers, anf_layers_clear)

gboolean anf_layers_are_mostly_pinned (const AnfLayers *layers);

/* Call it after changing the segments. */
void anf_layers_index (AnfLayers *layers);

static inline gboolean
anf_layers_is_cancelled (const AnfLayers *layers)
{
  return layers->cancellable != NULL && g_cancellable_is_cancelled (layers->cancellable);
}

static inline gboolean
anf_layers_is_wall (const AnfLayers *layers, guint vertex)
{
  return layers->vertices[vertex].kind >= ANF_VERTEX_LEFT_WALL;
}

static inline gboolean
anf_layers_is_pinned (const AnfLayers *layers, guint vertex)
{
  return layers->is_pinned != NULL && layers->is_pinned[vertex];
}

static inline guint
anf_layers_degree (const AnfLayers *layers, guint vertex, AnfSide side)
{
  return anf_buckets_size (&layers->touching[side], vertex);
}

/* From the centre of @vertex to its left side, or to its right. */
static inline double
anf_layers_half_width (const AnfLayers *layers, guint vertex, gboolean to_right)
{
  const AnfDiagramBox *box;

  if (layers->vertices[vertex].kind != ANF_VERTEX_BOX)
    return layers->vertices[vertex].kind == ANF_VERTEX_STUB ? layers->diagram->style.stub_width / 2
                                                            : 0;
  box = anf_diagram_box (layers->diagram, vertex);
  return MAX (box->rect.width / 2,
              to_right && box->caption.width > 0 ? ANF_CAPTION_INDENT + box->caption.width : 0);
}

static inline void
anf_layers_put (AnfLayers *layers, guint rank, guint position, guint vertex)
{
  layers->positions[vertex] = position;
  anf_buckets_items (&layers->ranks, rank)[position] = vertex;
}

/* The vertices in between close up. */
static inline void
anf_layers_move (AnfLayers *layers, guint vertex, guint position)
{
  guint rank = layers->vertices[vertex].rank, i = layers->positions[vertex];

  for (int step = position > i ? 1 : -1; i != position; i += step)
    anf_layers_put (layers, rank, i, anf_buckets_items (&layers->ranks, rank)[i + step]);
  anf_layers_put (layers, rank, position, vertex);
}

/* @cluster, or the nearest around it that is not dropped. */
static inline guint
anf_diagram_kept_cluster (const AnfDiagram *diagram, guint cluster)
{
  while (cluster != ANF_NO_CLUSTER && anf_diagram_cluster (diagram, cluster)->is_dropped)
    cluster = anf_diagram_cluster (diagram, cluster)->parent;
  return cluster;
}

static inline gboolean
anf_span_covers (const AnfSpan *span, guint rank)
{
  return span->top <= rank && rank <= span->bottom;
}

static inline guint
anf_span_left_wall (const AnfSpan *span, guint rank)
{
  return span->first_wall + 2 * (rank - span->top);
}
