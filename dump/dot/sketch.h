/* What a drawing holds: its shapes, the row of each, and the arrows between them. dot needs a dummy
 * node for every row that an arrow crosses, so the rows are chosen here, where long arrows can
 * still be cut. Left and right are up to dot. */
#pragma once

#include "ir/graph.h"

typedef enum
{
  ANF_SHAPE_PARAMETER_LIST,
  ANF_SHAPE_CNODE,
  ANF_SHAPE_CONTINUATION, /* further inputs of a CNode that has too many for one box */
  /* One for each use, right above its user. */
  ANF_SHAPE_PARAMETER,
  ANF_SHAPE_CONSTANT,
  ANF_SHAPE_PRIMITIVE,
  ANF_SHAPE_GRAPH,
  /* The two ends of arrows that were cut. */
  ANF_SHAPE_STUB_FROM,
  ANF_SHAPE_STUB_TO,
} AnfShapeKind;

typedef struct
{
  AnfShapeKind kind;
  guint index;           /* in the sketch */
  const AnfGraph *graph; /* whose frame it is in */
  const AnfNode *node;   /* NULL for a parameter list */
  guint column;          /* from 1, within the frame; 0 for its parameter list */
  guint row;             /* within the frame */
  guint first_input;     /* which inputs a CNode or a continuation shows */
  guint n_inputs;
  GPtrArray *readers; /* the CNodes that an ANF_SHAPE_STUB_TO leads to */
} AnfShape;

typedef enum
{
  ANF_ARROW_INPUT,
  ANF_ARROW_STUB, /* into an ANF_SHAPE_STUB_TO */
  ANF_ARROW_CONTINUATION,
  ANF_ARROW_CALL,
  ANF_ARROW_TIE, /* invisible: it holds a shape in its row */
} AnfArrowKind;

typedef struct
{
  AnfArrowKind kind;
  const AnfShape *tail;
  const AnfShape *head;
  guint input; /* of an ANF_ARROW_INPUT */
  guint span;  /* how many rows it puts the head below the tail, or 0 if it has no say */
} AnfArrow;

typedef struct
{
  GPtrArray *shapes;
  GArray *arrows;
  gboolean is_whole; /* no arrow was cut or left out to spare dot */
} AnfSketch;

AnfSketch *anf_sketch_new (const AnfModule *module);
void anf_sketch_free (AnfSketch *sketch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfSketch, anf_sketch_free)
