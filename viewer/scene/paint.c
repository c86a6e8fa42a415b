/* A frame of the view, layer by layer. Each layer asks an index for what is in sight and large
 * enough to see. */
#include "viewer/scene/painter.h"
#include "viewer/scene/wording.h"

#include <math.h>

#define FRAME_RADIUS 8.0
#define SCOPE_RADIUS 6.0

/* How far a caption reaches from its box. */
#define CAPTION_REACH 240.0

/* In pixels. */
#define BLOCK_GRAIN 4.0
#define SHORTEST_WIRE 3.0
#define SMALLEST_GROUP 12.0
#define DISTANT_NAME_SIZE 11.0
#define FURTHEST_POINT 1e5
#define MOST_STAIRS 6 /* of a pixel each */

/* The pixels of the view for each thing in it, below which smaller things are merged or left out.
 */
#define PIXELS_PER_BLOCK 200
#define PIXELS_PER_WIRE 800
#define PIXELS_PER_GROUP 2000

/* Where boxes can be read a missing wire would mislead, so this many times more are drawn. */
#define NEAR_ALLOWANCE 4

AnfPainter
anf_painter_begin (const AnfScene *scene, AnfBrush *brush, double zoom, const AnfMarks *marks)
{
  AnfPainter painter = { scene, brush, brush->palette, zoom,
                         marks != NULL ? *marks : (AnfMarks){ 0 } };
  const AnfNode *selected = painter.marks.selected;

  painter.failed_box = anf_scene_find (scene, scene->culprit);
  painter.selected_box = anf_scene_find (scene, selected);
  /* A constant or a weight is marked in its rows, where those can be seen. */
  if (selected != NULL && painter.selected_box != NULL
      && painter.selected_box->node->kind != selected->kind && anf_scene_shows (scene, selected)
      && zoom >= ANF_LEAST_ZOOM_FOR_ROWS)
    painter.selected_box = NULL;
  return painter;
}

static const AnfRectEntry *
entry_at (const GPtrArray *found, guint i)
{
  return found->pdata[i];
}

static int
compare_items (gconstpointer a, gconstpointer b)
{
  guint first = (*(const AnfRectEntry *const *) a)->item,
        second = (*(const AnfRectEntry *const *) b)->item;

  return (first > second) - (first < second);
}

static guint
room_for (const AnfPainter *painter, guint pixels_each)
{
  AnfRect reach = painter->brush->reach;

  return CLAMP (reach.width * painter->zoom * reach.height * painter->zoom / pixels_each, 1000,
                G_MAXUINT);
}

/* What is at least @least pixels long. From afar, as much longer as keeps the view from filling up.
 */
static GPtrArray *
find_largest (const AnfPainter *painter, const AnfRectIndex *index, double least, guint pixels_each)
{
  GPtrArray *found = g_ptr_array_new ();
  AnfRectSearch search = { painter->brush->reach, .least = least / painter->zoom,
                           .most = room_for (painter, pixels_each) };

  if (painter->zoom >= ANF_LEAST_ZOOM_FOR_TITLES)
    search.most = MIN (search.most, G_MAXUINT / NEAR_ALLOWANCE) * NEAR_ALLOWANCE;
  while (!anf_rect_index_search (index, &search, found)
         && painter->zoom < ANF_LEAST_ZOOM_FOR_TITLES)
    search.least *= 2;
  return found;
}

static AnfColor
group_fill (const AnfPainter *painter, const AnfSceneGroup *group)
{
  return anf_color_mix (painter->palette->frame, painter->palette->wire,
                        group->depth == 0       ? 0
                        : group->depth % 2 == 1 ? 0.06
                                                : 0.015);
}

static AnfColor
frame_color (const AnfPainter *painter, const AnfSceneFrame *frame, AnfColor unchanged)
{
  return frame->change != ANF_CHANGE_NONE ? painter->palette->changes[frame->change] : unchanged;
}

static void
paint_group (const AnfPainter *painter, const AnfSceneGroup *group)
{
  const AnfPalette *palette = painter->palette;
  const AnfSceneFrame *frame = group->frame;
  AnfPen border = { frame_color (painter, frame, palette->border), 1,
                    frame->change == ANF_CHANGE_REMOVED ? ANF_LINE_DASHED : ANF_LINE_SOLID };

  if (group->depth > 0)
    {
      anf_brush_card (painter->brush, group->rect, SCOPE_RADIUS, group_fill (painter, group),
                      (AnfPen){ anf_color_mix (palette->frame, palette->border, 0.7), 1 });
      return;
    }
  anf_brush_card (painter->brush, group->rect, FRAME_RADIUS, palette->frame, border);
  if (painter->zoom >= ANF_LEAST_ZOOM_FOR_TITLES)
    anf_brush_card_head (painter->brush, group->rect, FRAME_RADIUS, ANF_FRAME_TITLE_HEIGHT,
                         anf_color_mix (palette->frame, border.color, 0.18), border);
}

/* From afar, a name keeps a size that can be read, if the group is large enough for it. */
static void
paint_distant_name (const AnfPainter *painter, const AnfSceneGroup *group)
{
  double size = DISTANT_NAME_SIZE / painter->zoom, width = anf_wording_width (group->label) * size;
  AnfRect line = { group->rect.x + size / 3, group->rect.y, width + size / 3, 1.4 * size };

  if (group->depth > 0 || width > group->rect.width || 3 * line.height > group->rect.height)
    return;
  anf_brush_text (
      painter->brush,
      (AnfLettering){ frame_color (painter, group->frame, painter->palette->text), size }, line,
      group->label);
}

static void
paint_group_name (const AnfPainter *painter, const AnfSceneGroup *group)
{
  const AnfPalette *palette = painter->palette;
  AnfRect title = anf_scene_title_rect (group);
  AnfRect line = { title.x + ANF_HANDLE_WIDTH, title.y,
                   title.width - ANF_HANDLE_WIDTH - ANF_PADDING, title.height };
  AnfLettering name = { frame_color (painter, group->frame, palette->text), ANF_TITLE_SIZE, 0,
                        TRUE };

  if (!anf_rect_overlaps (title, painter->brush->reach))
    return;
  if (group->depth > 0)
    {
      /* Wires pass under a scope's name. */
      name = (AnfLettering){ palette->quiet, ANF_SMALL_SIZE };
      anf_brush_add_block (painter->brush, anf_rect_grow (title, -4));
      anf_brush_fill (painter->brush, group_fill (painter, group));
    }
  else
    anf_brush_text (painter->brush, (AnfLettering){ palette->quiet, ANF_SMALL_SIZE, 1 }, line,
                    group->frame->detail);
  if (group->node != NULL)
    anf_brush_handle (painter->brush,
                      (AnfPoint){ title.x + ANF_HANDLE_WIDTH / 2 + 1, anf_rect_center (title).y },
                      FALSE, name.color);
  anf_brush_text (painter->brush, name, line, group->label);
}

AnfPen
anf_pen_for_link (const AnfPalette *palette, AnfLinkKind kind, AnfChange change)
{
  AnfPen pen = { kind == ANF_LINK_TIE    ? palette->merge
                 : kind >= ANF_LINK_CALL ? palette->call
                                         : palette->wire,
                 kind == ANF_LINK_VALUE || kind == ANF_LINK_ORDER ? 1 : 1.4,
                 kind == ANF_LINK_VALUE || kind == ANF_LINK_CALL ? ANF_LINE_SOLID
                                                                 : ANF_LINE_DOTTED };

  if (change != ANF_CHANGE_NONE)
    pen.color = palette->changes[change];
  if (change == ANF_CHANGE_ADDED)
    pen.width = 2;
  if (change == ANF_CHANGE_REMOVED)
    pen.line = ANF_LINE_DASHED;
  return pen;
}

static gboolean
touches_selection (const AnfPainter *painter, const AnfSceneLink *link)
{
  return painter->selected_box != NULL
         && (link->from == painter->selected_box || link->to == painter->selected_box);
}

static AnfPen
pen_for (const AnfPainter *painter, const AnfSceneLink *link)
{
  AnfPen pen = anf_pen_for_link (painter->palette, link->kind, link->change);

  if (painter->scene->style == ANF_STYLE_ANF && link->kind == ANF_LINK_VALUE && link->input == 0
      && pen.line == ANF_LINE_SOLID)
    pen.line = ANF_LINE_DOTTED;
  if (touches_selection (painter, link))
    return (AnfPen){ pen.color == painter->palette->wire ? painter->palette->selection : pen.color,
                     MAX (pen.width + 1, 1.5 / painter->zoom), pen.line };
  if (painter->zoom < ANF_LEAST_ZOOM_FOR_ROWS)
    pen.color = anf_color_mix (painter->palette->frame, pen.color,
                               painter->zoom < ANF_LEAST_ZOOM_FOR_TITLES ? 0.5 : 0.75);
  return pen;
}

/* Points far out of sight are drawn in, to stay within Cairo's coordinates. */
static AnfPoint
wire_point (const AnfPainter *painter, AnfPoint point, double width)
{
  AnfRect limit = anf_rect_grow (painter->brush->reach, FURTHEST_POINT / painter->zoom);

  point = (AnfPoint){ CLAMP (point.x, limit.x, limit.x + limit.width),
                      CLAMP (point.y, limit.y, limit.y + limit.height) };
  return anf_brush_snap_line (painter->brush, point, width);
}

/* Where a curve that keeps going down, or up, is at the height @y. */
static double
x_at (const AnfPoint *curve, double y)
{
  double t = 0.5;

  for (guint i = 2; i < 24; i++)
    t += ((anf_curve_at (curve, t).y < y) == (curve[0].y < curve[3].y) ? 1.0 : -1.0) / (1 << i);
  return anf_curve_at (curve, t).x;
}

/* A curve that passes the whole view almost upright becomes a few upright lines, which take Cairo a
 * fraction of the time. A thousand calls may pass side by side. Returns whether it was one. */
static gboolean
add_stairs (const AnfPainter *painter, const AnfPoint *curve, double width)
{
  const AnfBrush *brush = painter->brush;
  double top = brush->reach.y, height = brush->reach.height, start, drift;
  guint n_stairs;

  if (MIN (curve[0].y, curve[3].y) > top - height
      || MAX (curve[0].y, curve[3].y) < top + 2 * height)
    return FALSE;
  start = x_at (curve, top);
  drift = x_at (curve, top + height) - start;
  if (fabs (drift) * brush->scale >= MOST_STAIRS)
    return FALSE;
  n_stairs = 1 + (guint) (fabs (drift) * brush->scale);
  for (guint i = 0; i < n_stairs; i++)
    {
      AnfPoint upper = wire_point (
          painter, (AnfPoint){ start + drift * (i + 0.5) / n_stairs, top + height * i / n_stairs },
          width);

      cairo_move_to (brush->cr, upper.x, upper.y);
      cairo_rel_line_to (brush->cr, 0, ceil (height * brush->scale / n_stairs) / brush->scale);
    }
  return TRUE;
}

static void
paint_wire (const AnfPainter *painter, const AnfSceneWire *wire)
{
  const AnfPoint *points = &g_array_index (painter->scene->points, AnfPoint, wire->first_point);
  AnfPen pen = pen_for (painter, wire->link);
  AnfPoint start = wire_point (painter, points[0], pen.width);
  cairo_t *cr = painter->brush->cr;

  cairo_move_to (cr, start.x, start.y);
  for (guint i = 1; i < wire->n_points; i += 3)
    {
      AnfPoint a = wire_point (painter, points[i], pen.width),
               b = wire_point (painter, points[i + 1], pen.width),
               end = wire_point (painter, points[i + 2], pen.width);

      if (pen.line == ANF_LINE_SOLID && add_stairs (painter, points + i - 1, pen.width))
        cairo_move_to (cr, end.x, end.y);
      else if (anf_curve_is_straight (points + i - 1)
               || fabs (points[i + 2].y - points[i - 1].y) * painter->zoom < 4)
        cairo_line_to (cr, end.x, end.y);
      else
        cairo_curve_to (cr, a.x, a.y, b.x, b.y, end.x, end.y);
    }
  anf_brush_stroke (painter->brush, pen);
}

/* An arrowhead and, where the node has several arguments and no table, the input's number. */
static void
paint_arrival (const AnfPainter *painter, const AnfSceneWire *wire)
{
  const AnfSceneLink *link = wire->link;
  AnfPoint end =
      g_array_index (painter->scene->points, AnfPoint, wire->first_point + wire->n_points - 1);
  AnfPen pen = pen_for (painter, link);
  char digits[16];

  if (!wire->arrives || !anf_rect_contains (painter->brush->reach, end))
    return;
  anf_brush_arrowhead (painter->brush, wire_point (painter, end, pen.width),
                       link->to == NULL ? (AnfPoint){ 1, 0 } : (AnfPoint){ 0, 1 }, pen.color);
  if (link->to == NULL || link->input == ANF_NO_INPUT || painter->scene->style == ANF_STYLE_ANF
      || (link->input == 1 && link->to_node->n_inputs == 2))
    return;
  g_snprintf (digits, sizeof digits, "%u", link->input);
  anf_brush_text (painter->brush, (AnfLettering){ pen.color, ANF_PORT_SIZE, 1 },
                  (AnfRect){ end.x - 25, end.y - 12, 20, 10 }, digits);
}

static void
paint_stub (const AnfPainter *painter, const AnfSceneStub *stub)
{
  AnfColor color = pen_for (painter, stub->link).color,
           fill = anf_color_mix (painter->palette->frame, color, 0.16);
  AnfRect pill = stub->rect;

  if (stub->link->callee == NULL)
    pill.width = MIN (pill.width, anf_wording_width (stub->text) * ANF_PORT_SIZE + 12);
  pill.x += (stub->rect.width - pill.width) / 2;
  anf_brush_card (painter->brush, pill, pill.height / 2, fill, (AnfPen){ fill, 1 });
  if (painter->zoom >= ANF_LEAST_ZOOM_FOR_ROWS)
    anf_brush_text (
        painter->brush,
        (AnfLettering){ anf_color_mix (color, painter->palette->text, 0.4), ANF_PORT_SIZE, 0.5 },
        anf_rect_grow (pill, -3), stub->text);
}

static const AnfSceneWire *
wire_at (const AnfPainter *painter, const GPtrArray *found, guint i)
{
  return &g_array_index (painter->scene->wires, AnfSceneWire, entry_at (found, i)->item);
}

/* The selection's wires go on top. */
static void
paint_wires (const AnfPainter *painter)
{
  g_autoptr (GPtrArray) wires =
      find_largest (painter, painter->scene->wire_index, SHORTEST_WIRE, PIXELS_PER_WIRE);
  g_autoptr (GPtrArray) stubs =
      find_largest (painter, painter->scene->stub_index, SMALLEST_GROUP, PIXELS_PER_WIRE);

  for (gboolean is_selected = FALSE; is_selected <= TRUE; is_selected++)
    for (guint i = 0; i < wires->len; i++)
      if (touches_selection (painter, wire_at (painter, wires, i)->link) == is_selected)
        {
          paint_wire (painter, wire_at (painter, wires, i));
          if (painter->zoom >= ANF_LEAST_ZOOM_FOR_ROWS)
            paint_arrival (painter, wire_at (painter, wires, i));
        }
  for (guint i = 0; i < stubs->len; i++)
    paint_stub (painter,
                &g_array_index (painter->scene->stubs, AnfSceneStub, entry_at (stubs, i)->item));
}

static gboolean
is_found (const AnfPainter *painter, const AnfSceneBox *box)
{
  return painter->marks.found != NULL && g_hash_table_contains (painter->marks.found, box);
}

static void
paint_ring (const AnfPainter *painter, const AnfSceneBox *box, double distance, AnfPen pen)
{
  if (!anf_rect_overlaps (box->rect, painter->brush->reach))
    return;
  anf_brush_ring (painter->brush, anf_rect_grow (box->rect, distance), ANF_BOX_RADIUS + distance,
                  pen);
}

static void
paint_caption (const AnfPainter *painter, const AnfSceneBox *box)
{
  AnfRect line = box->caption_rect;

  line.x += 2;
  line.width -= 2;
  anf_brush_text (painter->brush,
                  (AnfLettering){ box == painter->selected_box ? painter->palette->text
                                                               : painter->palette->quiet,
                                  ANF_SMALL_SIZE },
                  line, box->caption);
}

static void
paint_boxes (const AnfPainter *painter)
{
  g_autoptr (GPtrArray) found = g_ptr_array_new ();
  AnfRectSearch search = { painter->brush->reach, .most = G_MAXUINT };

  search.area.x -= CAPTION_REACH;
  search.area.width += CAPTION_REACH;
  anf_rect_index_search (painter->scene->box_index, &search, found);
  for (guint i = 0; i < found->len; i++)
    {
      const AnfSceneBox *box = anf_scene_box (painter->scene, entry_at (found, i)->item);

      if (box->caption != NULL && painter->zoom >= ANF_LEAST_ZOOM_FOR_ROWS)
        paint_caption (painter, box);
      if (!anf_rect_overlaps (box->rect, painter->brush->reach))
        continue;
      if (is_found (painter, box))
        paint_ring (painter, box, 3, (AnfPen){ painter->palette->found, 4 });
      else if (box->is_focus)
        paint_ring (painter, box, 2, (AnfPen){ painter->palette->text, 2 });
      anf_painter_paint_box (painter, box);
    }
}

static void
paint_found_blocks (const AnfPainter *painter)
{
  AnfBlocks *blocks = anf_blocks_new (painter->brush);
  GHashTableIter iter;
  gpointer box;

  g_hash_table_iter_init (&iter, painter->marks.found);
  while (g_hash_table_iter_next (&iter, &box, NULL))
    anf_blocks_add (blocks, anf_rect_grow (((const AnfSceneBox *) box)->rect, 2 / painter->zoom),
                    6 / painter->zoom, painter->palette->found);
  anf_blocks_finish (blocks);
}

/* Boxes too close to tell apart make one block, in the colour of the most notable. */
static void
paint_blocks (const AnfPainter *painter)
{
  g_autoptr (GPtrArray) found = g_ptr_array_new ();
  AnfRectSearch search = { painter->brush->reach, BLOCK_GRAIN / painter->zoom,
                           .most = room_for (painter, PIXELS_PER_BLOCK) };

  while (!anf_rect_index_search (painter->scene->box_index, &search, found))
    search.grain *= 2;
  if (painter->marks.found != NULL)
    paint_found_blocks (painter);
  for (gboolean stands_out = FALSE; stands_out <= TRUE; stands_out++)
    {
      AnfBlocks *blocks = anf_blocks_new (painter->brush);

      for (guint i = 0; i < found->len; i++)
        if ((entry_at (found, i)->priority > ANF_HOTTEST / 2) == stands_out)
          {
            const AnfSceneBox *box = anf_scene_box (painter->scene, entry_at (found, i)->item);
            AnfColor hue = anf_painter_hue_of (painter, box);

            anf_blocks_add (blocks, entry_at (found, i)->rect, (stands_out ? 3 : 1) / painter->zoom,
                            stands_out || box->heat > 0
                                ? hue
                                : anf_color_mix (painter->palette->frame, hue, 0.65));
          }
      anf_blocks_finish (blocks);
    }
}

/* The mark of a change stays on top. */
static void
paint_selection (const AnfPainter *painter, const AnfSceneBox *box)
{
  double zoom = painter->zoom, width = MAX (2, 2 / zoom);

  paint_ring (painter, box, zoom >= ANF_LEAST_ZOOM_FOR_ROWS ? width : 4 / zoom,
              (AnfPen){ painter->palette->selection, width });
  if (zoom >= ANF_LEAST_ZOOM_FOR_TITLES && anf_rect_overlaps (box->rect, painter->brush->reach))
    anf_painter_paint_change_mark (painter, box);
}

void
anf_scene_paint (const AnfScene *scene, cairo_t *cr, const AnfPalette *palette, double zoom,
                 const AnfMarks *marks)
{
  g_auto (AnfBrush) brush = anf_brush_begin (cr, palette);
  AnfPainter painter = anf_painter_begin (scene, &brush, zoom, marks);
  g_autoptr (GPtrArray) groups =
      find_largest (&painter, scene->group_index, SMALLEST_GROUP, PIXELS_PER_GROUP);

  anf_brush_set_color (&brush, palette->canvas);
  cairo_paint (cr);
  g_ptr_array_sort (groups, compare_items);
  for (guint i = 0; i < groups->len; i++)
    paint_group (&painter, scene->groups->pdata[entry_at (groups, i)->item]);
  paint_wires (&painter);
  if (zoom >= ANF_LEAST_ZOOM_FOR_TITLES)
    paint_boxes (&painter);
  else
    paint_blocks (&painter);
  for (guint i = 0; i < groups->len; i++)
    (zoom >= ANF_LEAST_ZOOM_FOR_ROWS ? paint_group_name : paint_distant_name) (
        &painter, scene->groups->pdata[entry_at (groups, i)->item]);
  if (painter.selected_box != NULL)
    paint_selection (&painter, painter.selected_box);
}
