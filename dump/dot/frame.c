#include "dump/dot/frame.h"

/* Row 0 has the parameter list, and row 1 what feeds the first boxes. */
#define FIRST_BOX_ROW 2

typedef struct
{
  guint n_shapes;
  guint n_lanes;
  const AnfShape *last_box;
} Row;

/* What we know of a shape while its frame is in the making. */
typedef struct
{
  guint group; /* union-find over the shapes that arrows hold together */
  const AnfShape *box_above;
} Hold;

typedef struct
{
  AnfSketch *sketch;
  const AnfGraph *graph;
  const AnfFrameLimits *limits;
  guint first_index; /* of the frame's shapes */
  AnfSketchFrame frame;
  GArray *holds;       /* of Hold, for each shape of the frame */
  GHashTable *results; /* CNode -> its last box */

  /* The column that is being filled. */
  guint column;
  GArray *rows;
  guint previous_row; /* where the box before went */
  guint lowest_row;
} Sketcher;

static Row *
row_at (Sketcher *self, guint row)
{
  if (row >= self->rows->len)
    g_array_set_size (self->rows, row + 1);
  return &g_array_index (self->rows, Row, row);
}

static Hold *
hold_of (Sketcher *self, const AnfShape *shape)
{
  return &g_array_index (self->holds, Hold, shape->index - self->first_index);
}

static guint
find_group (Sketcher *self, const AnfShape *shape)
{
  Hold *holds = (Hold *) self->holds->data;
  guint group = hold_of (self, shape)->group;

  while (holds[group].group != group)
    group = holds[group].group = holds[holds[group].group].group;
  return group;
}

static AnfShape *
add_shape (Sketcher *self, AnfShapeKind kind, const AnfNode *node, guint row)
{
  AnfShape *shape = g_new (AnfShape, 1);
  Hold hold = { .group = self->frame.n_shapes++ };

  *shape = (AnfShape){ kind, self->sketch->shapes->len, self->graph, node, self->column, row };
  g_ptr_array_add (self->sketch->shapes, shape);
  g_array_append_val (self->holds, hold);
  row_at (self, row)->n_shapes++;
  self->frame.width = MAX (self->frame.width, row_at (self, row)->n_shapes);
  if (row >= self->frame.last_row)
    {
      self->frame.lowest = shape;
      self->frame.last_row = row;
    }
  return shape;
}

static void
add_arrow (Sketcher *self, AnfArrowKind kind, const AnfShape *tail, const AnfShape *head,
           guint input)
{
  AnfArrow arrow = { kind, tail, head, input, head->row - tail->row };
  guint group = find_group (self, tail);

  g_array_append_val (self->sketch->arrows, arrow);
  g_array_index (self->holds, Hold, find_group (self, head)).group = group;
}

static void
start_column (Sketcher *self)
{
  g_array_set_size (self->rows, 0);
  row_at (self, 0)->last_box = self->frame.list;
  self->column++;
  self->previous_row = self->lowest_row = FIRST_BOX_ROW;
}

/* The box that @value comes out of, if it is in this column. */
static const AnfShape *
find_result (Sketcher *self, const AnfNode *value)
{
  const AnfShape *box = g_hash_table_lookup (self->results, value);

  return box != NULL && box->column == self->column ? box : NULL;
}

static gboolean
can_reach (Sketcher *self, const AnfShape *box, guint row)
{
  if (box == NULL || row - box->row > self->limits->span)
    return FALSE;
  for (guint crossed = box->row + 1; crossed < row; crossed++)
    if (row_at (self, crossed)->n_lanes >= self->limits->row_lanes)
      return FALSE;
  return TRUE;
}

/* Below what feeds it. With nothing near that does, beside the box before. */
static guint
highest_row (Sketcher *self, const AnfShape *box)
{
  guint row = 0;

  for (guint i = box->first_input; i < box->first_input + box->n_inputs; i++)
    {
      const AnfShape *source = find_result (self, anf_node_input (box->node, i));

      if (source != NULL)
        row = MAX (row, source->row + 1);
    }
  if (row == 0 || self->lowest_row - MIN (row, self->lowest_row) >= self->limits->span)
    row = MAX (row, self->previous_row);
  return box->kind == ANF_SHAPE_CONTINUATION ? MAX (row, self->previous_row + 1) : row;
}

static gboolean
has_room (Sketcher *self, const AnfShape *box, guint row)
{
  guint n_above = row_at (self, row - 1)->n_shapes;

  for (guint i = box->first_input; i < box->first_input + box->n_inputs; i++)
    n_above += !can_reach (self, find_result (self, anf_node_input (box->node, i)), row);
  return n_above <= self->limits->row_shapes
         && row_at (self, row)->n_shapes < self->limits->row_shapes;
}

static guint
choose_row (Sketcher *self, const AnfShape *box)
{
  guint row = highest_row (self, box);

  while (!has_room (self, box, row))
    row++;
  if (row < self->limits->column_rows)
    return row;
  start_column (self);
  return FIRST_BOX_ROW;
}

static void
add_reader (Sketcher *self, const AnfShape *result, const AnfNode *reader)
{
  AnfShape *box = self->sketch->shapes->pdata[result->index];

  if (box->readers == NULL)
    box->readers = g_ptr_array_new ();
  if (box->readers->len == 0 || box->readers->pdata[box->readers->len - 1] != reader)
    g_ptr_array_add (box->readers, (gpointer) reader);
}

static void
add_input (Sketcher *self, const AnfShape *box, guint i)
{
  static const AnfShapeKind stand_ins[] = {
    [ANF_NODE_PARAMETER] = ANF_SHAPE_PARAMETER, [ANF_NODE_CONSTANT] = ANF_SHAPE_CONSTANT,
    [ANF_NODE_CNODE] = ANF_SHAPE_STUB_FROM,     [ANF_NODE_PRIMITIVE] = ANF_SHAPE_PRIMITIVE,
    [ANF_NODE_GRAPH] = ANF_SHAPE_GRAPH,
  };
  const AnfNode *value = anf_node_input (box->node, i);
  const AnfShape *source = find_result (self, value);

  if (value->kind == ANF_NODE_NONE)
    return;
  if (!can_reach (self, source, box->row))
    {
      if (g_hash_table_contains (self->results, value))
        add_reader (self, g_hash_table_lookup (self->results, value), box->node);
      source = add_shape (self, stand_ins[value->kind], value, box->row - 1);
    }
  for (guint crossed = source->row + 1; crossed < box->row; crossed++)
    row_at (self, crossed)->n_lanes++;
  add_arrow (self, ANF_ARROW_INPUT, source, box, i);
}

/* Places a shape like @wanted, with its inputs. */
static const AnfShape *
add_box (Sketcher *self, AnfShape wanted)
{
  guint row = choose_row (self, &wanted), above = row - 1;
  AnfShape *box = add_shape (self, wanted.kind, wanted.node, row);

  box->first_input = wanted.first_input;
  box->n_inputs = wanted.n_inputs;
  for (guint i = 0; i < box->n_inputs; i++)
    add_input (self, box, box->first_input + i);

  while (row_at (self, above)->last_box == NULL)
    above--;
  hold_of (self, box)->box_above = row_at (self, above)->last_box;
  row_at (self, row)->last_box = box;
  self->previous_row = row;
  self->lowest_row = MAX (self->lowest_row, row);
  return box;
}

static void
add_cnode (Sketcher *self, const AnfNode *node)
{
  AnfShape wanted = { .kind = ANF_SHAPE_CNODE, .node = node };
  const AnfShape *last = NULL;

  for (; wanted.first_input < node->n_inputs; wanted.first_input += wanted.n_inputs)
    {
      const AnfShape *box;

      wanted.n_inputs = MIN (node->n_inputs - wanted.first_input, self->limits->box_inputs);
      box = add_box (self, wanted);
      if (last != NULL && last->column == self->column)
        add_arrow (self, ANF_ARROW_CONTINUATION, last, box, 0);
      wanted.kind = ANF_SHAPE_CONTINUATION;
      last = box;
    }
  g_hash_table_insert (self->results, (gpointer) node, (gpointer) last);
}

/* Only now do we know who reads a box through a stub, and which boxes no arrow holds. */
static void
finish_box (Sketcher *self, AnfShape *box)
{
  const AnfShape *above = hold_of (self, box)->box_above;

  if (box->readers != NULL)
    {
      AnfShape *stub = add_shape (self, ANF_SHAPE_STUB_TO, box->node, box->row + 1);

      stub->column = box->column;
      stub->readers = g_steal_pointer (&box->readers);
      add_arrow (self, ANF_ARROW_STUB, box, stub, 0);
    }
  if (above != NULL && find_group (self, box) != find_group (self, above))
    add_arrow (self, ANF_ARROW_TIE, above, box, 0);
}

AnfSketchFrame
anf_frame_sketch (AnfSketch *sketch, const AnfGraph *graph, const AnfFrameLimits *limits)
{
  g_autoptr (GArray) holds = g_array_new (FALSE, FALSE, sizeof (Hold));
  g_autoptr (GHashTable) results = g_hash_table_new (NULL, NULL);
  g_autoptr (GArray) rows = g_array_new (FALSE, TRUE, sizeof (Row));
  Sketcher self = {
    sketch, graph, limits, sketch->shapes->len, .holds = holds, .results = results, .rows = rows
  };

  self.frame.list = add_shape (&self, ANF_SHAPE_PARAMETER_LIST, NULL, 0);
  start_column (&self);
  anf_graph_foreach_node (graph, node)
    if (node->kind == ANF_NODE_CNODE)
      add_cnode (&self, node);
    else if (node->uses == NULL)
      add_box (&self, (AnfShape){ .kind = ANF_SHAPE_CONSTANT, .node = node });

  for (guint i = self.first_index, end = sketch->shapes->len; i < end; i++)
    finish_box (&self, sketch->shapes->pdata[i]);
  return self.frame;
}
