/* The whole scene in a small rectangle, for a minimap. */
#include "viewer/scene/painter.h"

/* In pixels. */
#define SMALLEST_GROUP 4.0
#define SMALLEST_MARK 3.0

/* More wires than this would only darken the picture. */
#define MOST_WIRES 1000

typedef struct
{
  AnfPainter painter;
  AnfPoint scale;
} Overview;

static AnfRect
squeeze (const Overview *overview, AnfRect rect)
{
  AnfRect bounds = overview->painter.scene->bounds;

  return (AnfRect){ (rect.x - bounds.x) * overview->scale.x,
                    (rect.y - bounds.y) * overview->scale.y, rect.width * overview->scale.x,
                    rect.height * overview->scale.y };
}

static void
paint_frames (const Overview *overview)
{
  const AnfPainter *painter = &overview->painter;

  for (guint i = 0; i < painter->scene->frames->len; i++)
    {
      AnfRect rect = squeeze (overview, anf_scene_frame (painter->scene, i)->rect);

      if (MIN (rect.width, rect.height) >= SMALLEST_GROUP)
        anf_brush_card (painter->brush, rect, 0, painter->palette->frame,
                        (AnfPen){ painter->palette->border, 1 });
    }
}

static void
paint_wires (const Overview *overview)
{
  const AnfPainter *painter = &overview->painter;
  const AnfScene *scene = painter->scene;

  for (guint i = 0; scene->wires->len <= MOST_WIRES && i < scene->wires->len; i++)
    {
      const AnfSceneWire *wire = &g_array_index (scene->wires, AnfSceneWire, i);

      for (guint j = 0; j < wire->n_points; j += 3)
        {
          AnfPoint point = g_array_index (scene->points, AnfPoint, wire->first_point + j);
          AnfRect place = squeeze (overview, (AnfRect){ point.x, point.y });

          cairo_line_to (painter->brush->cr, place.x, place.y);
        }
      anf_brush_stroke (painter->brush, (AnfPen){ painter->palette->border, 0 });
    }
}

/* Plain boxes, then those that stand out, then what a search found. */
static void
paint_boxes (const Overview *overview, guint layer)
{
  const AnfPainter *painter = &overview->painter;
  AnfBlocks *blocks = anf_blocks_new (painter->brush);

  for (guint i = 0; i < painter->scene->boxes->len; i++)
    {
      const AnfSceneBox *box = anf_scene_box (painter->scene, i);
      AnfColor hue = anf_painter_hue_of (painter, box);

      if (layer == 0)
        anf_blocks_add (blocks, squeeze (overview, box->rect), 1,
                        box->heat > 0 ? hue : anf_color_mix (painter->palette->frame, hue, 0.6));
      else if (layer == 1 ? anf_painter_is_notable (painter, box)
                          : g_hash_table_contains (painter->marks.found, box))
        anf_blocks_add (blocks, squeeze (overview, box->rect), SMALLEST_MARK,
                        layer == 1 ? hue : painter->palette->found);
    }
  anf_blocks_finish (blocks);
}

void
anf_scene_paint_overview (const AnfScene *scene, cairo_t *cr, const AnfPalette *palette,
                          double width, double height, const AnfMarks *marks)
{
  g_auto (AnfBrush) brush = anf_brush_begin (cr, palette);
  Overview overview = { anf_painter_begin (scene, &brush, 0, marks),
                        { width / MAX (scene->bounds.width, 1),
                          height / MAX (scene->bounds.height, 1) } };
  const AnfSceneBox *selected = overview.painter.selected_box;

  cairo_rectangle (cr, 0, 0, width, height);
  cairo_clip (cr);
  anf_brush_set_color (&brush, palette->canvas);
  cairo_paint (cr);
  paint_frames (&overview);
  paint_wires (&overview);
  for (guint layer = 0; layer < (overview.painter.marks.found != NULL ? 3 : 2); layer++)
    paint_boxes (&overview, layer);
  if (selected != NULL)
    {
      anf_brush_add_block (&brush, anf_rect_grow (squeeze (&overview, selected->rect), 2));
      anf_brush_fill (&brush, palette->selection);
    }
}
