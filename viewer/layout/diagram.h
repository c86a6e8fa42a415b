/* Layered layout: boxes and edges in, positions and routes out. Edges leave the bottom of a box and
 * enter the top of another. They may repeat and form cycles. The same input always gives the same
 * output, in close to linear time. */
#pragma once

#include "viewer/layout/geometry.h"

#include <gio/gio.h>

/* An edge that spans more ranks than this is cut into two stubs. */
#define ANF_LONGEST_EDGE 12

typedef struct
{
  double box_gap;  /* between neighbours in a rank */
  double rank_gap; /* at least; it widens where edges travel far sideways */
  double lead;     /* how long an edge runs straight before it arrives, for an arrowhead */
  double stub_width;
  double stub_height;
  gboolean aligns_ports; /* chains line up on their ports, and not on their boxes' centres */
} AnfDiagramStyle;

typedef struct
{
  AnfRect rect;
  guint rank;
  gboolean ends_rank; /* there is no box or stub to its right */
  double gap_y;       /* a horizontal line here, just below its rank, meets no box */
} AnfDiagramBox;

typedef struct
{
  guint from;
  guint to;
  double from_port; /* from the box's left side */
  double to_port;
  double weight; /* above 0; heavier edges are kept straighter */
} AnfDiagramEdge;

/* A whole edge, or the piece between a box and a stub. */
typedef struct
{
  guint edge;
  guint first_point; /* a start, then three points for each cubic Bézier curve */
  guint n_points;
  gboolean arrives; /* it ends at the edge's target, and not at a stub */
} AnfDiagramRoute;

/* Room for a label that stands for the far end of a cut edge. */
typedef struct
{
  AnfRect rect;
  guint edge;
  gboolean arrives; /* it is above the edge's target, and not below its source */
  guint n_edges;    /* the cut edges from one box share a stub, which names the first */
} AnfDiagramStub;

typedef struct
{
  AnfDiagramStyle style;
  GArray *boxes; /* of AnfDiagramBox */
  GArray *edges; /* of AnfDiagramEdge */

  /* The result, which lies between (0, 0) and (width, height). */
  GArray *routes; /* of AnfDiagramRoute */
  GArray *stubs;  /* of AnfDiagramStub */
  GArray *points; /* of AnfPoint */
  double width;
  double height;
} AnfDiagram;

AnfDiagram *anf_diagram_new (const AnfDiagramStyle *style);
void anf_diagram_free (AnfDiagram *diagram);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfDiagram, anf_diagram_free)

/* Returns the box's number. Cycles are broken so that earlier boxes come higher. */
guint anf_diagram_add_box (AnfDiagram *diagram, double width, double height);
void anf_diagram_add_edge (AnfDiagram *diagram, AnfDiagramEdge edge);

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
