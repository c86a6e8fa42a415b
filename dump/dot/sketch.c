#include "dump/dot/sketch.h"

#include "dump/dot/frame.h"

/* Cairo's bitmaps end at 32,767 pixels, which is about this many rows, or shapes abreast. */
#define SHEET_ROWS 200
#define SHEET_WIDTH 120

/* What dot lays out in a few seconds however tangled it is. A crossing is one arrow passing one
 * row. */
#define WHOLE_SHAPES 1000
#define MAX_CROSSINGS 2000

#define FEW_GRAPHS 8
#define MAX_ALIGNMENT 16

static const AnfFrameLimits no_limits = { G_MAXUINT, G_MAXUINT, G_MAXUINT, G_MAXUINT, G_MAXUINT };
static const AnfFrameLimits large_limits = {
  .column_rows = 100, .row_shapes = 10, .row_lanes = 4, .span = 12, .box_inputs = 8
};

typedef struct
{
  AnfSketchFrame frame;
  guint top; /* its first row on the sheet */
  gboolean is_placed;
  gboolean has_arrow;
} Slot;

/* Arranges the frames. Each hangs below its first call, so that the arrow is short. */
typedef struct
{
  AnfSketch *sketch;
  Slot *slots;       /* by the index of a graph's node */
  GPtrArray *placed; /* of Slot, in order */
  guint n_linked;    /* how many of those have their calls drawn */
  guint n_crossings; /* by the calls that have no span */
  gboolean is_aligned;
} Sheet;

static Slot *
slot_of (const Sheet *sheet, const AnfGraph *graph)
{
  return &sheet->slots[graph->node->index];
}

static guint
sheet_row (const Sheet *sheet, const AnfShape *shape)
{
  return slot_of (sheet, shape->graph)->top + shape->row;
}

/* dot keeps frames that share a row side by side, so many that each overlap the next become one
 * huge staircase. Frames that start at a multiple of their height, as a power of two, can stack. */
static guint
align_top (const Sheet *sheet, const AnfSketchFrame *frame, guint top)
{
  guint alignment = MIN (1U << g_bit_storage (frame->last_row), MAX_ALIGNMENT);

  return sheet->is_aligned ? (top + alignment - 1) / alignment * alignment : top;
}

/* Puts @slot below @shape and returns how far, or else at the top of the sheet and returns 0. */
static guint
place_below (Sheet *sheet, Slot *slot, const AnfShape *shape)
{
  guint top;

  slot->is_placed = TRUE;
  g_ptr_array_add (sheet->placed, slot);
  if (shape == NULL)
    return 0;
  top = align_top (sheet, &slot->frame, sheet_row (sheet, shape) + 1);
  if (top + slot->frame.last_row >= SHEET_ROWS)
    return 0;
  slot->top = top;
  return top - sheet_row (sheet, shape);
}

static void
link_call (Sheet *sheet, const AnfShape *call)
{
  Slot *callee = slot_of (sheet, call->node->target);
  AnfArrow arrow = { ANF_ARROW_CALL, call, callee->frame.list };

  if (!callee->is_placed)
    arrow.span = place_below (sheet, callee, call);
  if (arrow.span == 0 && !sheet->sketch->is_whole
      && (callee->has_arrow || sheet->n_crossings > MAX_CROSSINGS))
    return;
  if (arrow.span == 0)
    sheet->n_crossings += ABS ((int) callee->top - (int) sheet_row (sheet, call));
  callee->has_arrow = TRUE;
  g_array_append_val (sheet->sketch->arrows, arrow);
}

/* Places @graph below the last frame, and then all that it calls. */
static void
place_root (Sheet *sheet, const AnfGraph *graph)
{
  GPtrArray *placed = sheet->placed;
  const Slot *last = placed->len > 0 ? placed->pdata[placed->len - 1] : NULL;
  Slot *slot = slot_of (sheet, graph);
  AnfArrow tie = { ANF_ARROW_TIE, last != NULL ? last->frame.lowest : NULL, slot->frame.list };

  if (slot->is_placed)
    return;
  tie.span = place_below (sheet, slot, tie.tail);
  if (tie.span > 0)
    g_array_append_val (sheet->sketch->arrows, tie);
  while (sheet->n_linked < placed->len)
    {
      const AnfSketchFrame *frame = &((Slot *) placed->pdata[sheet->n_linked++])->frame;

      for (guint i = 0; i < frame->n_shapes; i++)
        {
          const AnfShape *shape = sheet->sketch->shapes->pdata[frame->list->index + i];

          if (shape->kind == ANF_SHAPE_GRAPH)
            link_call (sheet, shape);
        }
    }
}

static void
place_frames (Sheet *sheet, const AnfModule *module)
{
  if (module->entry != NULL)
    place_root (sheet, module->entry);
  for (guint i = 0; i < module->graphs->len; i++)
    if (anf_module_graph (module, i)->node->uses == NULL)
      place_root (sheet, anf_module_graph (module, i));
  /* What is left is called only from cycles of dead graphs. */
  for (guint i = 0; i < module->graphs->len; i++)
    place_root (sheet, anf_module_graph (module, i));
}

static gboolean
is_easy_for_dot (const Sheet *sheet)
{
  guint widths[SHEET_ROWS] = { 0 }, n_crossings = sheet->n_crossings;

  for (guint i = 0; i < sheet->placed->len; i++)
    {
      const Slot *slot = sheet->placed->pdata[i];

      for (guint row = slot->top; row <= slot->top + slot->frame.last_row; row++)
        if (row >= SHEET_ROWS || (widths[row] += slot->frame.width) > SHEET_WIDTH)
          return FALSE;
    }
  for (guint i = 0; i < sheet->sketch->arrows->len; i++)
    n_crossings += MAX (g_array_index (sheet->sketch->arrows, AnfArrow, i).span, 1) - 1;
  return n_crossings <= MAX_CROSSINGS;
}

static void
free_shape (gpointer data)
{
  AnfShape *shape = data;

  g_clear_pointer (&shape->readers, g_ptr_array_unref);
  g_free (shape);
}

/* NULL if the sketch is to be whole, and would then be too much for dot. */
static AnfSketch *
try_sketch (const AnfModule *module, gboolean is_whole)
{
  g_autoptr (AnfSketch) sketch = g_new (AnfSketch, 1);
  g_autofree Slot *slots = g_new0 (Slot, module->n_indexes);
  g_autoptr (GPtrArray) placed = g_ptr_array_new ();
  Sheet sheet = { sketch, slots, placed, .is_aligned = module->graphs->len > FEW_GRAPHS };

  *sketch = (AnfSketch){ g_ptr_array_new_with_free_func (free_shape),
                         g_array_new (FALSE, FALSE, sizeof (AnfArrow)), is_whole };
  for (guint i = 0; i < module->graphs->len; i++)
    {
      const AnfGraph *graph = anf_module_graph (module, i);

      slot_of (&sheet, graph)->frame =
          anf_frame_sketch (sketch, graph, is_whole ? &no_limits : &large_limits);
    }
  place_frames (&sheet, module);
  if (is_whole && (sketch->shapes->len > WHOLE_SHAPES || !is_easy_for_dot (&sheet)))
    return NULL;
  return g_steal_pointer (&sketch);
}

AnfSketch *
anf_sketch_new (const AnfModule *module)
{
  /* Sketching a whole module walks each arrow's rows, so don't even try on a big one. */
  AnfSketch *sketch =
      anf_module_count_cnodes (module) <= WHOLE_SHAPES ? try_sketch (module, TRUE) : NULL;

  return sketch != NULL ? sketch : try_sketch (module, FALSE);
}

void
anf_sketch_free (AnfSketch *sketch)
{
  g_ptr_array_unref (sketch->shapes);
  g_array_unref (sketch->arrows);
  g_free (sketch);
}
