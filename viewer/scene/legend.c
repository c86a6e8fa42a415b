/* The key to a scene: an entry for each kind of mark that it has. */
#include "viewer/scene/draft.h"
#include "viewer/scene/painter.h"
#include "viewer/scene/wording.h"

#include <math.h>

#define SAMPLE_WIDTH 18.0
#define LINE_HEIGHT 18.0
#define WIDEST_LEGEND 420.0
#define MARGIN 5.0
#define STEP_WIDTH 5.0

/* Each kind of entry is numbered from one of these by its own enumeration. */
enum
{
  CHANGES = 0,
  ROLES = CHANGES + ANF_CHANGE_CHANGED + 1,
  SHAPES = ROLES + ANF_N_ROLES - ANF_ROW_PORT,
  LINKS = SHAPES + ANF_ROW_FAR + 1,
  FOLDED = LINKS + ANF_LINK_INDIRECT_CALL + 1,
  N_ENTRIES,
};

G_STATIC_ASSERT (N_ENTRIES <= 32);

static const char *const names[N_ENTRIES] = {
  [CHANGES + ANF_CHANGE_ADDED] = "added",
  [CHANGES + ANF_CHANGE_REMOVED] = "removed",
  [CHANGES + ANF_CHANGE_CHANGED] = "changed",
  [ROLES + ANF_FAMILY_ELEMENTWISE] = "elementwise",
  [ROLES + ANF_FAMILY_LINEAR] = "linear",
  [ROLES + ANF_FAMILY_POOLING] = "pooling",
  [ROLES + ANF_FAMILY_NORMALIZATION] = "normalization",
  [ROLES + ANF_FAMILY_REDUCTION] = "reduction",
  [ROLES + ANF_FAMILY_SHAPE] = "shape",
  [ROLES + ANF_FAMILY_CONTROL] = "control",
  [ROLES + ANF_FAMILY_OTHER] = "other",
  [ROLES + ANF_ROLE_PARAMETER] = "parameter",
  [ROLES + ANF_ROLE_CALL] = "graph",
  [SHAPES + ANF_ROW_PORT] = "CNode's input",
  [SHAPES + ANF_ROW_PRIMITIVE] = "primitive",
  [SHAPES + ANF_ROW_CONSTANT] = "constant",
  [SHAPES + ANF_ROW_WEIGHT] = "parameter",
  [SHAPES + ANF_ROW_GRAPH] = "graph",
  [SHAPES + ANF_ROW_FAR] = "from elsewhere",
  [LINKS + ANF_LINK_ORDER] = "comes before",
  [LINKS + ANF_LINK_TIE] = "became",
  [LINKS + ANF_LINK_CALL] = "calls",
  [LINKS + ANF_LINK_INDIRECT_CALL] = "may call",
  [FOLDED] = "folded",
};

void
anf_scene_choose_legend (AnfScene *scene)
{
  gboolean is_anf = scene->style == ANF_STYLE_ANF;

  for (AnfChange change = ANF_CHANGE_ADDED; scene->diff != NULL && change <= ANF_CHANGE_CHANGED;
       change++)
    scene->legend |= 1U << (CHANGES + change);
  for (guint i = 0; i < scene->boxes->len; i++)
    {
      const AnfSceneBox *box = anf_scene_box (scene, i);

      if (box->folded != NULL || box->fused != NULL)
        scene->legend |= 1U << FOLDED;
      if (scene->diff == NULL && !is_anf && scene->scale.name == NULL)
        scene->legend |= 1U << (ROLES + box->role);
      if (is_anf && box->role == ANF_ROLE_PARAMETER)
        scene->legend |= 1U << (SHAPES + ANF_ROW_WEIGHT);
    }
  for (guint i = 0; is_anf && i < scene->rows->len; i++)
    if (g_array_index (scene->rows, AnfSceneRow, i).kind >= ANF_ROW_PORT)
      scene->legend |= 1U << (SHAPES + g_array_index (scene->rows, AnfSceneRow, i).kind);
  for (guint i = 0; i < scene->wires->len; i++)
    scene->legend |= 1U << (LINKS + g_array_index (scene->wires, AnfSceneWire, i).link->kind);
}

static char *
write_entry (const AnfScene *scene, guint entry)
{
  const AnfDiff *diff = scene->diff;

  if (entry >= ROLES)
    return g_strdup (names[entry]);
  return g_strdup_printf ("%u %s",
                          (entry == ANF_CHANGE_ADDED     ? diff->added
                           : entry == ANF_CHANGE_REMOVED ? diff->removed
                                                         : diff->changed)
                              ->len,
                          names[entry]);
}

static void
paint_arrow (const AnfBrush *brush, AnfRect sample, AnfPen pen)
{
  AnfPoint tip = anf_brush_snap_line (
      brush, (AnfPoint){ sample.x + sample.width, anf_rect_center (sample).y }, pen.width);

  cairo_move_to (brush->cr, sample.x, tip.y);
  cairo_line_to (brush->cr, tip.x - 2, tip.y);
  anf_brush_stroke (brush, pen);
  anf_brush_arrowhead (brush, tip, (AnfPoint){ 1, 0 }, pen.color);
}

static void
paint_sample (const AnfBrush *brush, guint entry, AnfRect sample)
{
  const AnfPalette *palette = brush->palette;

  if (entry < ROLES)
    anf_brush_change_mark (brush, anf_rect_center (sample), entry - CHANGES);
  else if (entry < ROLES + ANF_N_ROLES)
    anf_brush_card (brush, sample, 3,
                    anf_color_mix (palette->card, palette->roles[entry - ROLES], 0.3),
                    (AnfPen){ palette->roles[entry - ROLES], 1 });
  else if (entry < LINKS)
    anf_paint_shape (brush, entry - SHAPES, sample);
  else if (entry < FOLDED)
    paint_arrow (brush, sample, anf_pen_for_link (palette, entry - LINKS, ANF_CHANGE_NONE));
  else
    anf_brush_handle (brush, anf_rect_center (sample), TRUE, palette->text);
}

/* Returns where the next thing goes. */
static double
set_word (AnfBrush *brush, AnfPoint at, const char *text, gboolean is_quiet)
{
  double width = ceil (anf_wording_width (text) * ANF_SMALL_SIZE);

  if (brush != NULL)
    anf_brush_text (
        brush,
        (AnfLettering){ is_quiet ? brush->palette->quiet : brush->palette->text, ANF_SMALL_SIZE },
        (AnfRect){ at.x, at.y, width, LINE_HEIGHT }, text);
  return at.x + width + MARGIN;
}

/* Returns where they end. */
static double
set_platforms (guint platforms, AnfBrush *brush, AnfPoint at)
{
  for (guint i = 0; anf_platform_names[i] != NULL; i++)
    if (platforms >> i & 1)
      {
        if (brush != NULL)
          anf_brush_card (brush, (AnfRect){ at.x, at.y + 3, SAMPLE_WIDTH, LINE_HEIGHT - 6 }, 3,
                          brush->palette->platforms[i], (AnfPen){ brush->palette->border, 1 });
        at.x += SAMPLE_WIDTH + MARGIN;
        at.x = set_word (brush, at, anf_platform_names[i], FALSE) + MARGIN;
      }
  return at.x;
}

/* "time  0 ▒▒▓▓ 1.2 ms", on a line of its own. Returns its width. */
static double
set_scale (const AnfSceneScale *scale, AnfBrush *brush, AnfPoint start)
{
  AnfPoint at = { set_word (brush, start, scale->name, FALSE) + MARGIN, start.y };

  if (!scale->has_amounts)
    return set_word (brush, at, "not known", TRUE) - start.x;
  if (scale->platforms != 0)
    return set_platforms (scale->platforms, brush, at) - start.x;
  at.x = set_word (brush, at, scale->ends[0], TRUE);
  for (guint i = 0; brush != NULL && i < ANF_HOTTEST; i++)
    {
      anf_brush_add_block (
          brush, (AnfRect){ at.x + i * STEP_WIDTH, at.y + 3, STEP_WIDTH, LINE_HEIGHT - 6 });
      anf_brush_fill (brush, anf_palette_heat (brush->palette, i + 1));
    }
  at.x += ANF_HOTTEST * STEP_WIDTH + MARGIN;
  at.x = set_word (brush, at, scale->ends[1], TRUE);
  return (scale->least > 0 ? set_word (brush, at, "(log)", TRUE) : at.x) - start.x;
}

/* Sets the entries in lines, and paints them if there is a @brush. Returns their size. */
static AnfPoint
set_entries (const AnfScene *scene, AnfBrush *brush, AnfPoint corner)
{
  AnfPoint at = { ANF_PADDING, MARGIN }, size = { 0 };

  if (scene->scale.name != NULL)
    {
      size.x = at.x
               + set_scale (&scene->scale, brush, (AnfPoint){ corner.x + at.x, corner.y + at.y })
               + MARGIN;
      at.y += LINE_HEIGHT;
      size.y = at.y + MARGIN;
    }
  for (guint entry = 0; entry < N_ENTRIES; entry++)
    if (names[entry] != NULL && (scene->legend >> entry & 1))
      {
        g_autofree char *text = write_entry (scene, entry);
        double width =
            SAMPLE_WIDTH + MARGIN + ceil (anf_wording_width (text) * ANF_SMALL_SIZE) + ANF_GAP;

        if (at.x + width > WIDEST_LEGEND)
          at = (AnfPoint){ ANF_PADDING, at.y + LINE_HEIGHT };
        if (brush != NULL)
          {
            paint_sample (
                brush, entry,
                (AnfRect){ corner.x + at.x, corner.y + at.y + 3, SAMPLE_WIDTH, LINE_HEIGHT - 6 });
            anf_brush_text (brush, (AnfLettering){ brush->palette->text, ANF_SMALL_SIZE },
                            (AnfRect){ corner.x + at.x + SAMPLE_WIDTH + MARGIN, corner.y + at.y,
                                       width - SAMPLE_WIDTH - MARGIN, LINE_HEIGHT },
                            text);
          }
        at.x += width;
        size = (AnfPoint){ MAX (size.x, at.x), at.y + LINE_HEIGHT + MARGIN };
      }
  return size;
}

AnfPoint
anf_scene_legend_size (const AnfScene *scene)
{
  return set_entries (scene, NULL, (AnfPoint){ 0 });
}

void
anf_scene_paint_legend (const AnfScene *scene, cairo_t *cr, const AnfPalette *palette,
                        AnfPoint corner)
{
  g_auto (AnfBrush) brush = anf_brush_begin (cr, palette);
  AnfPoint size = anf_scene_legend_size (scene);

  if (size.x == 0)
    return;
  anf_brush_card (&brush, (AnfRect){ corner.x, corner.y, size.x, size.y }, ANF_BOX_RADIUS,
                  palette->card, (AnfPen){ palette->border, 1 });
  set_entries (scene, &brush, corner);
}
