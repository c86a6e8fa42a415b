#include "dump/dot/dot.h"

#include "dump/dot/canvas.h"
#include "dump/dot/label.h"

#define FONT "Helvetica"
#define MAX_SIBLING_FRAMES 32

typedef struct
{
  const char *name; /* the class in SVG, and the start of a node's name */
  const char *const *attributes;
} Look;

#define BOX ANF_PAIRS ("fillcolor", "lightyellow", "margin", "0")
#define STUB ANF_PAIRS ("style", "rounded,dotted", "fontcolor", "gray30")

static const Look shape_looks[] = {
  [ANF_SHAPE_PARAMETER_LIST] = { "parameters", ANF_PAIRS ("fillcolor", "lightblue") },
  [ANF_SHAPE_CNODE] = { "cnode", BOX },
  [ANF_SHAPE_CONTINUATION] = { "continuation", BOX },
  [ANF_SHAPE_PARAMETER] = { "parameter", ANF_PAIRS ("shape", "hexagon", "fillcolor", "lightblue",
                                                    "margin", "0,0.02") },
  [ANF_SHAPE_CONSTANT] = { "constant", ANF_PAIRS ("fillcolor", "gray92") },
  [ANF_SHAPE_PRIMITIVE] = { "primitive",
                            ANF_PAIRS ("style", "filled,rounded", "fillcolor", "mediumpurple1") },
  [ANF_SHAPE_GRAPH] = { "callee", ANF_PAIRS ("style", "filled,rounded", "fillcolor", "palegreen") },
  [ANF_SHAPE_STUB_FROM] = { "from", STUB },
  [ANF_SHAPE_STUB_TO] = { "to", STUB },
};

typedef struct
{
  Agraph_t *canvas;
  Agraph_t **frames; /* by the index of a graph's node */
  Agnode_t **nodes;  /* by the index of a shape */
  GString *text;     /* scratch */
} Painter;

static GString *
scratch (Painter *painter)
{
  return g_string_truncate (painter->text, 0);
}

static Agraph_t *
frame_of (const Painter *painter, const AnfShape *shape)
{
  return painter->frames[shape->graph->node->index];
}

static void
set_number (void *object, const char *name, guint number)
{
  char digits[16];

  g_snprintf (digits, sizeof digits, "%u", number);
  anf_canvas_set (object, name, digits);
}

static void
paint_sheet (Painter *painter, const AnfModule *module, const AnfSketch *sketch)
{
  Agraph_t *canvas = painter->canvas;

  anf_canvas_set_defaults (canvas, AGRAPH,
                           ANF_PAIRS ("compound", "true", "pad", "0.15", "nodesep", "0.15",
                                      "ranksep", "0.4", "fontname", FONT, "fontsize", "12",
                                      "labelloc", "t", "labeljust", "l"));
  /* In inches, just under Cairo's largest bitmap. dot would shrink a larger one with a warning. */
  anf_canvas_set_defaults (canvas, AGRAPH, ANF_PAIRS ("size", "340,340"));
  /* The same rows, without the default ranker's quadratic time. */
  anf_canvas_set_defaults (canvas, AGRAPH, ANF_PAIRS ("newrank", "true"));
  anf_canvas_set_defaults (canvas, AGNODE,
                           ANF_PAIRS ("shape", "box", "style", "filled", "width", "0", "height",
                                      "0", "margin", "0.08,0.04", "fontname", FONT, "fontsize",
                                      "10"));
  anf_canvas_set_defaults (canvas, AGEDGE, ANF_PAIRS ("color", "black", "arrowsize", "0.6"));
  anf_label_module (module, sketch->is_whole, scratch (painter));
  anf_canvas_set_html (canvas, "label", painter->text->str);
}

static void
paint_frame (Painter *painter, Agraph_t *parent, const AnfModule *module, guint i)
{
  const AnfGraph *graph = anf_module_graph (module, i);
  Agraph_t *frame;

  g_string_printf (painter->text, "cluster_%u", i);
  frame = painter->frames[graph->node->index] = agsubg (parent, painter->text->str, TRUE);
  anf_canvas_set (frame, "color", "black");
  anf_label_frame (graph, scratch (painter));
  anf_canvas_set_html (frame, "label", painter->text->str);
}

/* cgraph looks for each node that it prints in every sibling subgraph, which is quadratic. So many
 * frames go in a tree of plain subgraphs, which dot doesn't draw. */
static void
paint_frames (Painter *painter, Agraph_t *parent, const AnfModule *module, guint first, guint end)
{
  guint middle = first + (end - first) / 2;

  if (end - first <= MAX_SIBLING_FRAMES)
    {
      for (guint i = first; i < end; i++)
        paint_frame (painter, parent, module, i);
      return;
    }
  g_string_printf (painter->text, "frames_%u_to_%u", first, end - 1);
  parent = agsubg (parent, painter->text->str, TRUE);
  paint_frames (painter, parent, module, first, middle);
  paint_frames (painter, parent, module, middle, end);
}

static void
paint_shape (Painter *painter, const AnfShape *shape)
{
  const Look *look = &shape_looks[shape->kind];
  Agnode_t *node;

  g_string_printf (painter->text, "%s_%u", look->name, shape->index);
  node = painter->nodes[shape->index] =
      agnode (frame_of (painter, shape), painter->text->str, TRUE);
  anf_canvas_set (node, "class", look->name);
  anf_canvas_set_all (node, look->attributes);
  if (anf_shape_has_failed (shape))
    anf_canvas_set_all (node, ANF_PAIRS ("color", "red", "penwidth", "3"));
  anf_label_shape (shape, scratch (painter));
  anf_canvas_set_html (node, "label", painter->text->str);
  anf_label_tooltip (shape, scratch (painter));
  anf_canvas_set (node, "tooltip", painter->text->str);
  anf_label_ids (shape, scratch (painter));
  if (painter->text->len > 0)
    anf_canvas_set (node, "ids", painter->text->str);
}

/* In a frame, dot lays out from right to left what hangs from the first shape that it reads. So
 * the parameter list leads, and the columns follow backwards. */
static int
compare_columns (gconstpointer a, gconstpointer b)
{
  int first = (*(AnfShape *const *) a)->column, second = (*(AnfShape *const *) b)->column;

  return first == 0 || second == 0 ? first - second : second - first;
}

static void
paint_shapes (Painter *painter, const AnfSketch *sketch)
{
  g_autoptr (GPtrArray) shapes = g_ptr_array_new ();

  g_ptr_array_extend (shapes, sketch->shapes, NULL, NULL);
  g_ptr_array_sort (shapes, compare_columns);
  for (guint i = 0; i < shapes->len; i++)
    paint_shape (painter, shapes->pdata[i]);
}

static void
style_arrow (Painter *painter, const AnfArrow *arrow, Agedge_t *edge)
{
  switch (arrow->kind)
    {
    case ANF_ARROW_INPUT:
      g_string_printf (painter->text, "%u:n", arrow->input);
      anf_canvas_set (edge, "headport", painter->text->str);
      /* The flow from box to box stays straight, and the small shapes make way. */
      if (arrow->tail->kind == ANF_SHAPE_CNODE && arrow->span == 1)
        anf_canvas_set (edge, "weight", "4");
      if (arrow->input == 0)
        anf_canvas_set (edge, "style", "dashed");
      break;
    case ANF_ARROW_STUB:
      break;
    case ANF_ARROW_CONTINUATION:
      anf_canvas_set_all (edge, ANF_PAIRS ("color", "gold", "penwidth", "4", "arrowhead", "none"));
      break;
    case ANF_ARROW_CALL:
      anf_canvas_set_all (edge, ANF_PAIRS ("color", "blue", "penwidth", "1.5", "arrowsize", "0.9"));
      /* Were it pulled straight, each nested frame would sit further right. */
      anf_canvas_set (edge, "weight", "0");
      /* A graph that calls itself is already inside the frame. */
      if (arrow->head->graph != arrow->tail->graph)
        anf_canvas_set (edge, "lhead", agnameof (frame_of (painter, arrow->head)));
      break;
    case ANF_ARROW_TIE:
      anf_canvas_set (edge, "style", "invis");
      break;
    }
}

static void
paint_arrow (Painter *painter, const AnfArrow *arrow)
{
  Agraph_t *owner =
      arrow->tail->graph == arrow->head->graph ? frame_of (painter, arrow->tail) : painter->canvas;
  Agedge_t *edge = agedge (owner, painter->nodes[arrow->tail->index],
                           painter->nodes[arrow->head->index], NULL, TRUE);

  /* dot makes arrows as short as they may be, so this fixes every row. */
  if (arrow->span > 1)
    set_number (edge, "minlen", arrow->span);
  else if (arrow->span == 0)
    anf_canvas_set (edge, "constraint", "false");
  style_arrow (painter, arrow, edge);
}

GString *
anf_dot_print (const AnfModule *module)
{
  g_autoptr (AnfSketch) sketch = anf_sketch_new (module);
  g_autofree Agraph_t **frames = g_new (Agraph_t *, module->n_indexes);
  g_autofree Agnode_t **nodes = g_new (Agnode_t *, sketch->shapes->len);
  g_autoptr (GString) text = g_string_new (NULL);
  Painter painter = { anf_canvas_open ("anfora"), frames, nodes, text };

  paint_sheet (&painter, module, sketch);
  paint_frames (&painter, painter.canvas, module, 0, module->graphs->len);
  paint_shapes (&painter, sketch);
  for (guint i = 0; i < sketch->arrows->len; i++)
    paint_arrow (&painter, &g_array_index (sketch->arrows, AnfArrow, i));
  return anf_canvas_finish (painter.canvas);
}
