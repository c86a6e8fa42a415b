#include "viewer/scene/paint.h"

#include "viewer/scene/brush.h"
#include "viewer/scene/steps.h"

#include <math.h>

/* Below the first zoom a box shows only its title, and below the second it is a plain block. */
#define LEAST_ZOOM_FOR_ROWS 0.5
#define LEAST_ZOOM_FOR_TITLES 0.22

#define BOX_RADIUS 6.0
#define PARAMETER_RADIUS 12.0
#define FRAME_RADIUS 8.0

/* How far ports, marks and rings stick out of what they belong to. */
#define OVERHANG 24.0

typedef struct
{
  const AnfScene *scene;
  const AnfBrush *brush;
  const AnfPalette *palette;
  AnfRect visible;
  double zoom;
  const AnfNode *selected;
  const AnfSceneBox *selected_box; /* NULL if the selection is a row of some boxes */
} Painter;

/* No line gets thinner than a pixel. Dashes that small would only cost time. */
static void
stroke (const Painter *painter, AnfColor color, double width, AnfLine line)
{
  anf_brush_stroke (painter->brush, color, MAX (width, 1 / painter->zoom),
                    painter->zoom < LEAST_ZOOM_FOR_TITLES ? ANF_LINE_SOLID : line);
}

static AnfLine
line_of (AnfChange change)
{
  return change == ANF_CHANGE_REMOVED ? ANF_LINE_DASHED : ANF_LINE_SOLID;
}

static void
paint_row (const Painter *painter, const AnfSceneRow *row, AnfRect line, AnfFont font,
           AnfColor color)
{
  const AnfBrush *brush = painter->brush;
  double detail_width =
      *row->detail != '\0' ? anf_scene_text_width (row->detail) + ANF_CELL_WIDTH : 0;
  double left = line.x + ANF_PADDING, right = line.x + line.width - ANF_PADDING;

  if (row->input != ANF_NO_INPUT)
    {
      double width = anf_scene_number_width (row->input);

      anf_brush_number (brush, (AnfPoint){ left + width / 2, anf_rect_center (line).y }, row->input,
                        painter->palette->wire);
      left += width + ANF_CELL_WIDTH;
    }
  anf_brush_text (
      brush, font, color,
      (AnfRect){ left, line.y, right - left - detail_width + ANF_CELL_WIDTH, line.height }, 0,
      row->text);
  anf_brush_text (brush, ANF_FONT_PLAIN, painter->palette->quiet,
                  (AnfRect){ right - detail_width, line.y, detail_width, line.height }, 1,
                  row->detail);
}

/* Cairo's coordinates have 24 bits, which the frame of a very long graph exceeds. */
static AnfRect
trim_to_visible (const Painter *painter, AnfRect rect)
{
  AnfRect limit = anf_rect_grow (painter->visible, 2 * FRAME_RADIUS);
  double left = MAX (rect.x, limit.x), top = MAX (rect.y, limit.y);

  return (AnfRect){ left, top, MIN (rect.x + rect.width, limit.x + limit.width) - left,
                    MIN (rect.y + rect.height, limit.y + limit.height) - top };
}

static void
paint_frame (const Painter *painter, const AnfSceneFrame *frame)
{
  const AnfPalette *palette = painter->palette;
  gboolean is_changed = frame->change != ANF_CHANGE_NONE;
  AnfColor edge = is_changed ? palette->changes[frame->change] : palette->border;
  AnfRect shape = trim_to_visible (painter, frame->rect), title = frame->rect;

  anf_brush_round_rect (painter->brush, shape, FRAME_RADIUS);
  anf_brush_fill (painter->brush, palette->frame);
  anf_brush_round_rect (painter->brush, shape, FRAME_RADIUS);
  stroke (painter, edge, 1.2, line_of (frame->change));

  title.height = ANF_FRAME_TITLE_HEIGHT;
  if (painter->zoom < LEAST_ZOOM_FOR_TITLES || !anf_rect_overlaps (painter->visible, title))
    return;
  cairo_move_to (painter->brush->cr, shape.x, title.y + title.height);
  cairo_rel_line_to (painter->brush->cr, shape.width, 0);
  stroke (painter, anf_color_mix (palette->frame, edge, 0.5), 1, ANF_LINE_SOLID);
  if (painter->zoom < LEAST_ZOOM_FOR_ROWS)
    anf_brush_text (painter->brush, ANF_FONT_DISTANT, palette->text,
                    anf_rect_grow (title, -ANF_PADDING), 0, frame->title.text);
  else
    paint_row (painter, &frame->title, title, ANF_FONT_BOLD, is_changed ? edge : palette->text);
}

static gboolean
touches_selection (const Painter *painter, const AnfSceneLink *link)
{
  return painter->selected_box != NULL
         && (link->from == painter->selected_box || link->to == painter->selected_box);
}

static AnfColor
link_color (const Painter *painter, const AnfSceneLink *link)
{
  if (link->change != ANF_CHANGE_NONE)
    return painter->palette->changes[link->change];
  if (link->kind != ANF_LINK_VALUE)
    return link->kind == ANF_LINK_CALL ? painter->palette->call : painter->palette->merge;
  return touches_selection (painter, link) ? painter->palette->selection : painter->palette->wire;
}

static const AnfPoint *
wire_points (const Painter *painter, const AnfSceneWire *wire)
{
  return &g_array_index (painter->scene->points, AnfPoint, wire->first_point);
}

static void
paint_wire (const Painter *painter, const AnfSceneWire *wire)
{
  const AnfPoint *points = wire_points (painter, wire);
  const AnfSceneLink *link = wire->link;
  double width = (link->kind == ANF_LINK_VALUE ? 1.3 : 1.8) + touches_selection (painter, link);

  if ((wire->bounds.width + wire->bounds.height) * painter->zoom < 1)
    return;
  cairo_move_to (painter->brush->cr, points[0].x, points[0].y);
  for (guint i = 1; i < wire->n_points; i += 3)
    cairo_curve_to (painter->brush->cr, points[i].x, points[i].y, points[i + 1].x, points[i + 1].y,
                    points[i + 2].x, points[i + 2].y);
  stroke (painter, link_color (painter, link), width,
          link->kind == ANF_LINK_MERGE ? ANF_LINE_DOTTED : line_of (link->change));
}

static void
paint_arrival (const Painter *painter, const AnfSceneWire *wire)
{
  const AnfSceneLink *link = wire->link;
  AnfPoint end = wire_points (painter, wire)[wire->n_points - 1], tip = end;
  AnfColor color = link_color (painter, link);

  if (link->kind == ANF_LINK_VALUE && painter->zoom >= LEAST_ZOOM_FOR_ROWS)
    {
      anf_brush_number (painter->brush, end, link->input, color);
      tip.y -= ANF_NUMBER_RADIUS;
    }
  anf_brush_arrowhead (painter->brush, tip,
                       link->kind == ANF_LINK_CALL ? (AnfPoint){ 1, 0 } : (AnfPoint){ 0, 1 },
                       color);
}

static void
paint_stub (const Painter *painter, const AnfSceneStub *stub)
{
  AnfColor color = link_color (painter, stub->link);

  anf_brush_round_rect (painter->brush, stub->rect, stub->rect.height / 2);
  anf_brush_fill (painter->brush, anf_color_mix (painter->palette->frame, color, 0.16));
  if (painter->zoom >= LEAST_ZOOM_FOR_ROWS)
    anf_brush_text (painter->brush, ANF_FONT_PLAIN,
                    anf_color_mix (color, painter->palette->text, 0.4), stub->rect, 0.5,
                    stub->text);
}

/* In a diff, colour means change and nothing else. */
static AnfColor
box_hue (const Painter *painter, const AnfSceneBox *box)
{
  if (box->node == painter->scene->module->failed_node)
    return painter->palette->error;
  return painter->scene->diff != NULL ? painter->palette->changes[box->change]
                                      : anf_palette_hue_of (painter->palette, box->node);
}

static gboolean
stands_out (const Painter *painter, const AnfSceneBox *box)
{
  return box->change != ANF_CHANGE_NONE || box->node == painter->scene->module->failed_node;
}

static double
box_radius (const AnfSceneBox *box)
{
  return box->node->kind == ANF_NODE_PARAMETER ? PARAMETER_RADIUS : BOX_RADIUS;
}

static AnfColor
row_color (const Painter *painter, const AnfSceneBox *box, const AnfSceneRow *row)
{
  const AnfPalette *palette = painter->palette;

  if (row->kind == ANF_ROW_CHANGE)
    return box->merge != NULL ? palette->merge : palette->changes[box->change];
  if (row->kind == ANF_ROW_ERROR)
    return palette->error;
  return row->kind == ANF_ROW_QUIET || row->value != NULL || box->change == ANF_CHANGE_REMOVED
             ? palette->quiet
             : palette->text;
}

static void
paint_rows (const Painter *painter, const AnfSceneBox *box)
{
  const AnfBrush *brush = painter->brush;
  AnfRect line = anf_scene_row_rect (box, 0);

  paint_row (painter, anf_scene_row (painter->scene, box, 0), line, ANF_FONT_BOLD,
             painter->palette->text);
  if (box->n_rows == 1)
    return;

  /* The body covers the tint under the title, and is square where the two meet. */
  line.y += ANF_TITLE_HEIGHT;
  line.height = box->rect.y + box->rect.height - line.y;
  cairo_rectangle (brush->cr, line.x, line.y, line.width, line.height / 2);
  anf_brush_round_rect (brush, line, MIN (box_radius (box), line.height / 2));
  anf_brush_fill (brush, painter->palette->card);

  for (guint i = 1; i < box->n_rows; i++)
    {
      const AnfSceneRow *row = anf_scene_row (painter->scene, box, i);

      line = anf_scene_row_rect (box, i);
      if (row->value != NULL && row->value == painter->selected)
        {
          cairo_rectangle (brush->cr, line.x, line.y, line.width, line.height);
          anf_brush_fill (brush,
                          anf_color_mix (painter->palette->card, painter->palette->selection, 0.3));
        }
      paint_row (painter, row, line, ANF_FONT_PLAIN, row_color (painter, box, row));
    }
}

static void
paint_box (const Painter *painter, const AnfSceneBox *box)
{
  const AnfBrush *brush = painter->brush;
  AnfColor hue = box_hue (painter, box), card = painter->palette->card;
  gboolean is_marked = stands_out (painter, box);

  anf_brush_round_rect (brush, box->rect, box_radius (box));
  anf_brush_fill (brush,
                  anf_color_mix (card, hue, box->change == ANF_CHANGE_REMOVED ? 0.13 : 0.22));
  if (painter->zoom >= LEAST_ZOOM_FOR_ROWS)
    paint_rows (painter, box);
  else
    anf_brush_text (brush, ANF_FONT_DISTANT, painter->palette->text, anf_rect_grow (box->rect, -2),
                    0.5, anf_scene_row (painter->scene, box, 0)->text);
  anf_brush_round_rect (brush, box->rect, box_radius (box));
  stroke (painter, is_marked ? hue : anf_color_mix (card, hue, 0.75), is_marked ? 1.7 : 1,
          line_of (box->change));
  if (box->change != ANF_CHANGE_NONE)
    anf_brush_change_mark (brush, (AnfPoint){ box->rect.x, box->rect.y }, box->change);
}

/* Boxes that land on the pixel just painted are skipped, unless they stand out. */
static void
paint_block (const Painter *painter, const AnfSceneBox *box, AnfPoint *last_pixel)
{
  AnfPoint pixel = { floor (box->rect.x * painter->zoom), floor (box->rect.y * painter->zoom) };
  double least = (stands_out (painter, box) ? 3 : 1) / painter->zoom;

  if (pixel.x == last_pixel->x && pixel.y == last_pixel->y && !stands_out (painter, box))
    return;
  *last_pixel = pixel;
  cairo_rectangle (painter->brush->cr, box->rect.x, box->rect.y, MAX (box->rect.width, least),
                   MAX (box->rect.height, least));
  anf_brush_fill (painter->brush,
                  anf_color_mix (painter->palette->frame, box_hue (painter, box), 0.8));
}

static void
paint_ring (const Painter *painter, const AnfSceneBox *box)
{
  double distance = MAX (4, 3 / painter->zoom);

  anf_brush_round_rect (painter->brush, anf_rect_grow (box->rect, distance),
                        box_radius (box) + distance);
  anf_brush_stroke (painter->brush, painter->palette->selection, MAX (2.5, 2 / painter->zoom),
                    ANF_LINE_SOLID);
}

static void
paint_boxes (const Painter *painter)
{
  AnfPoint last_pixel = { -1, -1 };

  for (guint i = 0; i < painter->scene->boxes->len; i++)
    {
      const AnfSceneBox *box = anf_scene_box (painter->scene, i);

      if (!anf_rect_overlaps (painter->visible, box->rect))
        continue;
      if (box == painter->selected_box || box->is_focus)
        paint_ring (painter, box);
      if (painter->zoom >= LEAST_ZOOM_FOR_TITLES)
        paint_box (painter, box);
      else
        paint_block (painter, box, &last_pixel);
    }
}

static AnfRect
visible_rect (cairo_t *cr)
{
  double left, top, right, bottom;

  cairo_clip_extents (cr, &left, &top, &right, &bottom);
  return anf_rect_grow ((AnfRect){ left, top, right - left, bottom - top }, OVERHANG);
}

void
anf_scene_paint (const AnfScene *scene, cairo_t *cr, const AnfPalette *palette, double zoom,
                 const AnfNode *selected)
{
  g_auto (AnfBrush) brush = anf_brush_begin (cr, palette);
  const AnfSceneBox *box = anf_scene_find (scene, selected);
  const AnfSceneWire *wires = (const AnfSceneWire *) scene->wires->data;
  const AnfSceneStub *stubs = (const AnfSceneStub *) scene->stubs->data;
  Painter painter = { scene,
                      &brush,
                      palette,
                      visible_rect (cr),
                      zoom,
                      selected,
                      box != NULL && box->node == selected ? box : NULL };

  cairo_rectangle (cr, painter.visible.x, painter.visible.y, painter.visible.width,
                   painter.visible.height);
  anf_brush_fill (&brush, palette->canvas);
  for (guint i = 0; i < scene->frames->len; i++)
    if (anf_rect_overlaps (painter.visible, anf_scene_frame (scene, i)->rect))
      paint_frame (&painter, anf_scene_frame (scene, i));
  for (guint i = 0; i < scene->wires->len; i++)
    if (anf_rect_overlaps (painter.visible, wires[i].bounds))
      paint_wire (&painter, &wires[i]);
  for (guint i = 0; i < scene->stubs->len; i++)
    if (stubs[i].rect.height * zoom >= 1 && anf_rect_overlaps (painter.visible, stubs[i].rect))
      paint_stub (&painter, &stubs[i]);
  paint_boxes (&painter);
  for (guint i = 0; i < scene->wires->len && zoom >= LEAST_ZOOM_FOR_TITLES; i++)
    if (wires[i].arrives && anf_rect_overlaps (painter.visible, wires[i].bounds))
      paint_arrival (&painter, &wires[i]);
}
