/* Layered layout: boxes and edges in, positions and routes out. Edges leave the bottom of a box and
 * enter the top of another. They may repeat and form cycles. The same input always gives the same
 * output, in close to linear time. */
#pragma once

#include "viewer/layout/geometry.h"

#include <gio/gio.h>

/* An edge that spans more ranks than this is cut into two stubs. */
#define ANF_LONGEST_EDGE 12

#define ANF_NO_CLUSTER G_MAXUINT

typedef struct _AnfDiagram AnfDiagram;
typedef struct _AnfDiagramTrace AnfDiagramTrace;

typedef struct
{
  double box_gap;  /* between neighbours in a rank */
  double rank_gap; /* at least; it widens where edges travel far sideways */
  double lead;     /* how long an edge runs straight before it arrives, for an arrowhead */
  double stub_width;
  double stub_height;
  gboolean aligns_ports;       /* chains line up on their ports, and not on their boxes' centres */
  gboolean moves_ports;        /* edges into a box may trade and slide their ports, to cross less */
  double cluster_padding;      /* inside a cluster's border, on all four sides */
  double cluster_title_height; /* at its top, above the padding */
} AnfDiagramStyle;

/* Where a box was before. */
typedef struct
{
  const AnfDiagram *diagram; /* laid out; NULL for a new box */
  guint box;
  double shift; /* added to that diagram's x, to relate the boxes of several */
} AnfDiagramHint;

typedef struct
{
  AnfRect rect;
  guint rank;
  gboolean ends_rank; /* there is no box or stub to its right */
  double gap_y;       /* a horizontal line here, just below its rank, meets no box */
  AnfRect caption;    /* empty unless it asked for one */
  guint cluster;      /* the innermost, or ANF_NO_CLUSTER */
  AnfDiagramHint hint;
} AnfDiagramBox;

/* A titled frame around boxes and other clusters. No other box or cluster overlaps it. */
typedef struct
{
  AnfRect
      rect; /* empty if it is dropped, has no box, or is one of thousands that span a huge graph */
  guint parent; /* or ANF_NO_CLUSTER */
  double least_width;

  /* Its boxes are not kept together, which would cost many crossings. The layout decides that
   * only if most boxes are new, so with hints, set it as the earlier layout had it. */
  gboolean is_dropped;
} AnfDiagramCluster;

typedef struct
{
  guint from;
  guint to;
  double from_port; /* from the box's left side */
  double to_port;   /* a result too, if the style moves ports */
  double weight;    /* above 0; heavier edges are kept straighter */
} AnfDiagramEdge;

/* A whole edge, or the piece between a box and a stub. */
typedef struct
{
  guint edge;
  guint first_point; /* a start, then three points for each cubic Bézier curve */
  guint n_points;
  gboolean arrives; /* it ends at the edge's target, and not at a stub */
  gboolean is_cut;  /* one of its ends is a stub */
} AnfDiagramRoute;

/* Room for a label that stands for the far end of a cut edge. */
typedef struct
{
  AnfRect rect;
  guint edge;
  gboolean arrives; /* it is above the edge's target, and not below its source */
  guint n_edges;    /* it names the first; those from a box share a stub, as do many into one */
} AnfDiagramStub;

struct _AnfDiagram
{
  AnfDiagramStyle style;
  GArray *boxes;    /* of AnfDiagramBox */
  GArray *edges;    /* of AnfDiagramEdge */
  GArray *clusters; /* of AnfDiagramCluster, each after its parent */

  /* The result, which lies between (0, 0) and (width, height). */
  GArray *routes; /* of AnfDiagramRoute */
  GArray *stubs;  /* of AnfDiagramStub */
  GArray *points; /* of AnfPoint */
  double width;
  double height;

  /*< private >*/
  AnfDiagramTrace *trace;
};

AnfDiagram *anf_diagram_new (const AnfDiagramStyle *style);
void anf_diagram_free (AnfDiagram *diagram);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfDiagram, anf_diagram_free)

/* Returns the box's number. Cycles are broken so that earlier boxes come higher. */
guint anf_diagram_add_box (AnfDiagram *diagram, double width, double height);
void anf_diagram_add_edge (AnfDiagram *diagram, AnfDiagramEdge edge);

/* Returns the cluster's number. @parent is an earlier cluster, or ANF_NO_CLUSTER. */
guint anf_diagram_add_cluster (AnfDiagram *diagram, guint parent, double least_width);
void anf_diagram_set_cluster (AnfDiagram *diagram, guint box, guint cluster);

/* Asks for room just below @box, beside the middle of its bottom side, that no box overlaps. */
void anf_diagram_set_caption (AnfDiagram *diagram, guint box, double width, double height);

/* Hinted boxes that share a rank keep their left-to-right order, unless clusters forbid it,
 * and the edges between them keep their ways. So an unchanged graph comes out as it was. Several
 * boxes may name one earlier box. The earlier diagram must live until this one is laid out; only
 * read, it may be in use by another thread. */
void anf_diagram_set_hint (AnfDiagram *diagram, guint box, AnfDiagramHint hint);

/* Call it once. It fails only if it is cancelled. */
gboolean anf_diagram_lay_out (AnfDiagram *diagram, GCancellable *cancellable, GError **error);

static inline AnfDiagramBox *
anf_diagram_box (const AnfDiagram *diagram, guint i)
{
  return &g_array_index (diagram->boxes, AnfDiagramBox, i);
}

static inline const AnfDiagramEdge *
anf_diagram_edge (const AnfDiagram *diagram, guint i)
{
  return &g_array_index (diagram->edges, AnfDiagramEdge, i);
}

static inline AnfDiagramCluster *
anf_diagram_cluster (const AnfDiagram *diagram, guint i)
{
  return &g_array_index (diagram->clusters, AnfDiagramCluster, i);
}
