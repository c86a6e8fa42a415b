/* A module, or the difference between two, as a drawing: a frame for each graph, a box for each
 * node, and the links between them. Making one needs no fonts, so any thread may do it and the
 * geometry is the same on every machine. */
#pragma once

#include "debug/diff.h"
#include "viewer/layout/geometry.h"

#include <gio/gio.h>

#define ANF_NO_INPUT G_MAXUINT

typedef enum
{
  ANF_ROW_PLAIN,
  ANF_ROW_QUIET,
  ANF_ROW_CHANGE, /* what a diff has to say */
  ANF_ROW_ERROR,
} AnfRowKind;

/* One line of text. The strings are printable, and short enough for their box. */
typedef struct
{
  AnfRowKind kind;
  guint input;          /* the number shown before the text, or ANF_NO_INPUT */
  const AnfNode *value; /* that input, or NULL */
  const char *text;
  const char *detail; /* at the right */
} AnfSceneRow;

typedef struct
{
  AnfRect rect;
  const AnfGraph *graph;
  AnfChange change;
  AnfSceneRow title;
  GPtrArray *boxes;
  GPtrArray *links; /* those that stay inside it */
  guint number;
} AnfSceneFrame;

/* A CNode, a parameter or an unused constant. Other constants are rows of the boxes that read them.
 */
typedef struct
{
  AnfRect rect;
  AnfNode *node;
  AnfSceneFrame *frame;
  AnfChange change;
  const AnfMerge *merge; /* that took the node, or NULL */
  gboolean is_focus;     /* the scene is a neighbourhood of it */
  guint first_row;       /* its title */
  guint n_rows;
  guint n_ports;
  guint n_own_ports; /* the first ones, centred; old edges and ties get those to the left */
  guint number;      /* in its frame */
  guint rank;
} AnfSceneBox;

typedef enum
{
  ANF_LINK_VALUE,
  ANF_LINK_MERGE, /* from a node that is gone to what it became */
  ANF_LINK_CALL,
} AnfLinkKind;

typedef struct
{
  AnfLinkKind kind;
  AnfChange change;
  AnfSceneBox *from;
  AnfSceneBox *to;       /* NULL for a call */
  AnfSceneFrame *callee; /* NULL for the others */
  guint input;           /* which input of the user, or of the caller, it is */
  guint port;            /* its number among the links into @to */
} AnfSceneLink;

/* A link, or a piece of one. */
typedef struct
{
  AnfRect bounds;
  const AnfSceneLink *link;
  guint first_point; /* a start, then three points for each cubic Bézier curve */
  guint n_points;
  gboolean arrives; /* it ends where the link does */
} AnfSceneWire;

/* A label that stands for the far end of a long link. */
typedef struct
{
  AnfRect rect;
  const AnfSceneLink *link;
  const AnfSceneBox *far_box; /* NULL if the far end is a frame */
  const char *text;
} AnfSceneStub;

typedef struct
{
  AnfModule *module;
  const AnfDiff *diff; /* or NULL */
  AnfRect bounds;
  GPtrArray *frames; /* the entry's first */
  GPtrArray *boxes;  /* in the order of the text, then those that were removed */
  GPtrArray *calls;  /* of AnfSceneLink */
  GArray *rows;
  GArray *wires;
  GArray *stubs;
  GArray *points;

  /*< private >*/
  GHashTable *boxes_by_node;
  GStringChunk *strings;
} AnfScene;

/* Draws @module, overlaid with what it replaced if it is the later side of @diff. With @around, a
 * list of nodes of either side, it draws only their neighbourhood. The scene borrows @module and
 * @diff. It fails only if it is cancelled. */
AnfScene *anf_scene_new (AnfModule *module, const AnfDiff *diff, GPtrArray *around,
                         GCancellable *cancellable, GError **error);
void anf_scene_free (AnfScene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfScene, anf_scene_free)

/* The box that shows @node, which for a constant is its first reader's. NULL if none does. */
const AnfSceneBox *anf_scene_find (const AnfScene *scene, const AnfNode *node);

/* The box at @point, or at the far end of the stub there, or NULL. */
const AnfSceneBox *anf_scene_pick (const AnfScene *scene, AnfPoint point);

/* NULL only if there are no boxes. */
const AnfSceneBox *anf_scene_nearest (const AnfScene *scene, AnfPoint point);

typedef enum
{
  ANF_HEADING_UP,
  ANF_HEADING_DOWN,
  ANF_HEADING_LEFT,
  ANF_HEADING_RIGHT,
} AnfHeading;

/* Up is to the first input and down to the nearest user. Sideways is to the next box at that height
 * or, failing that, into a callee or out to a caller. NULL if there is none. */
const AnfSceneBox *anf_scene_step (const AnfScene *scene, const AnfSceneBox *box,
                                   AnfHeading heading);

/* The added, removed or changed box that comes after @box in reading order, or before it, wrapping
 * around. With a NULL @box, the first or the last. NULL if there are none. */
const AnfSceneBox *anf_scene_next_change (const AnfScene *scene, const AnfSceneBox *box,
                                          gboolean backwards);

static inline AnfSceneFrame *
anf_scene_frame (const AnfScene *scene, guint i)
{
  return g_ptr_array_index (scene->frames, i);
}

static inline AnfSceneBox *
anf_scene_box (const AnfScene *scene, guint i)
{
  return g_ptr_array_index (scene->boxes, i);
}

static inline const AnfSceneRow *
anf_scene_row (const AnfScene *scene, const AnfSceneBox *box, guint i)
{
  return &g_array_index (scene->rows, AnfSceneRow, box->first_row + i);
}
