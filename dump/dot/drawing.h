/* A .dot file as cgraph has read it, for the readers of each kind of drawing. */
#pragma once

#include "dump/dot/screen.h"

#include <cgraph.h>

typedef struct
{
  AnfModule *module; /* which the reader fills */
  AnfScreened *screened;
  GPtrArray *graphs; /* of Agraph_t; at least one */
  gint64 *budget;    /* the bytes of long values that may still be read; below 0, they read as "" */
} AnfDrawing;

/* Holds cgraph's lock until the drawing is freed. */
AnfDrawing *anf_drawing_parse (const char *text, gsize length, AnfModule *module, GError **error);
void anf_drawing_free (AnfDrawing *drawing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfDrawing, anf_drawing_free)

/* Fails if the readers were given less than the file has. */
gboolean anf_drawing_check_budget (const AnfDrawing *drawing, GError **error);

/* Names that go into each id or scope are cut, so that a long one is not copied for each node. */
char *anf_drawing_cut_name (const char *name);

/* These take a graph, a node or an edge. What it lacks is "". @is_html may be NULL. */
const char *anf_drawing_name (const AnfDrawing *drawing, void *object);
const char *anf_drawing_get (const AnfDrawing *drawing, void *object, const char *attribute);
const char *anf_drawing_label (const AnfDrawing *drawing, void *object, gboolean *is_html);
guint anf_drawing_line (const AnfDrawing *drawing, void *object);

static inline gboolean
anf_drawing_has (const AnfDrawing *drawing, void *object, const char *attribute, const char *value)
{
  return g_str_equal (anf_drawing_get (drawing, object, attribute), value);
}

/* In the order of the file. */
GPtrArray *anf_drawing_list_subgraphs (Agraph_t *graph);
GPtrArray *anf_drawing_list_in_edges (Agnode_t *node);
void anf_drawing_append_in_edges (Agnode_t *node, GPtrArray *edges);

#define anf_drawing_foreach_node(graph, box)                                                       \
  for (Agnode_t *box = agfstnode (graph); box != NULL; box = agnxtnode (graph, box)) /* NOLINT */

/* Adds a CNode whose inputs are all none, until the arrows say what they are. */
AnfNode *anf_drawing_add_cnode (const AnfDrawing *drawing, Agnode_t *box, AnfGraph *graph,
                                const char *id, guint n_inputs);

/* Warns that no arrow gives input @i of @node, unless the file is torn, which explains it. Input 0
 * becomes an op called "?". */
void anf_drawing_miss_input (const AnfDrawing *drawing, AnfNode *node, guint i);

/* Puts each node after its inputs, as far as cycles allow, and otherwise keeps their order. */
void anf_drawing_sort_nodes (AnfModule *module);
