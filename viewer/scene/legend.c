#include "viewer/scene/brush.h"
#include "viewer/scene/paint.h"
#include "viewer/scene/steps.h"

#define SAMPLE_WIDTH 24.0

/* The entry for ties comes after those for changes, which are numbered as in AnfChange. */
#define TIE_ENTRY (ANF_CHANGE_CHANGED + 1)

static guint
last_entry (const AnfDiff *diff)
{
  return diff->merges->len > 0 ? TIE_ENTRY : ANF_CHANGE_CHANGED;
}

static char *
entry_text (const AnfDiff *diff, guint entry)
{
  switch (entry)
    {
    case ANF_CHANGE_ADDED:
      return g_strdup_printf ("%u added", diff->added->len);
    case ANF_CHANGE_REMOVED:
      return g_strdup_printf ("%u removed", diff->removed->len);
    case ANF_CHANGE_CHANGED:
      return g_strdup_printf ("%u changed", diff->changed->len);
    default:
      return g_strdup ("became");
    }
}

static double
entry_width (const char *text)
{
  return SAMPLE_WIDTH + anf_scene_text_width (text) + 1.5 * ANF_PADDING;
}

double
anf_scene_legend_width (const AnfScene *scene)
{
  double width = ANF_PADDING;

  if (scene->diff == NULL)
    return 0;
  for (guint entry = ANF_CHANGE_ADDED; entry <= last_entry (scene->diff); entry++)
    {
      g_autofree char *text = entry_text (scene->diff, entry);

      width += entry_width (text);
    }
  return width;
}

static void
paint_tie (const AnfBrush *brush, AnfPoint center)
{
  AnfPoint tip = { center.x + SAMPLE_WIDTH / 3, center.y };

  cairo_move_to (brush->cr, center.x - SAMPLE_WIDTH / 2, center.y);
  cairo_line_to (brush->cr, center.x, center.y);
  anf_brush_stroke (brush, brush->palette->merge, 1.8, ANF_LINE_DOTTED);
  anf_brush_arrowhead (brush, tip, (AnfPoint){ 1, 0 }, brush->palette->merge);
}

void
anf_scene_paint_legend (const AnfScene *scene, cairo_t *cr, const AnfPalette *palette,
                        AnfPoint corner)
{
  g_auto (AnfBrush) brush = anf_brush_begin (cr, palette);
  AnfRect plate = { corner.x, corner.y, anf_scene_legend_width (scene), ANF_LEGEND_HEIGHT };
  double x = plate.x + ANF_PADDING;

  if (scene->diff == NULL)
    return;
  anf_brush_round_rect (&brush, plate, ANF_PADDING);
  anf_brush_fill (&brush, palette->card);
  anf_brush_round_rect (&brush, plate, ANF_PADDING);
  anf_brush_stroke (&brush, palette->border, 1, ANF_LINE_SOLID);
  for (guint entry = ANF_CHANGE_ADDED; entry <= last_entry (scene->diff); entry++)
    {
      g_autofree char *text = entry_text (scene->diff, entry);
      AnfPoint center = { x + SAMPLE_WIDTH / 2 - 2, anf_rect_center (plate).y };

      if (entry == TIE_ENTRY)
        paint_tie (&brush, center);
      else
        anf_brush_change_mark (&brush, center, entry);
      anf_brush_text (
          &brush, ANF_FONT_PLAIN, palette->text,
          (AnfRect){ x + SAMPLE_WIDTH, plate.y, entry_width (text) - SAMPLE_WIDTH, plate.height },
          0, text);
      x += entry_width (text);
    }
}
