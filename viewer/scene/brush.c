#include "viewer/scene/brush.h"

#include "viewer/scene/steps.h"

#define MARK_RADIUS 8.0
#define ARROW_LENGTH 7.0
#define ARROW_HALF_WIDTH 3.6

static const struct
{
  double size;
  PangoWeight weight;
} fonts[ANF_N_FONTS] = {
  [ANF_FONT_PLAIN] = { ANF_FONT_SIZE, PANGO_WEIGHT_NORMAL },
  [ANF_FONT_BOLD] = { ANF_FONT_SIZE, PANGO_WEIGHT_BOLD },
  [ANF_FONT_NUMBER] = { ANF_FONT_SIZE * 0.8, PANGO_WEIGHT_BOLD },
  [ANF_FONT_DISTANT] = { ANF_FONT_SIZE * 2, PANGO_WEIGHT_BOLD },
};

/* Without hinting, text takes the same room at every zoom. */
static PangoContext *
create_unhinted_context (cairo_t *cr)
{
  PangoContext *context = pango_cairo_create_context (cr);
  cairo_font_options_t *options = cairo_font_options_create ();

  cairo_font_options_set_hint_metrics (options, CAIRO_HINT_METRICS_OFF);
  cairo_font_options_set_hint_style (options, CAIRO_HINT_STYLE_SLIGHT);
  cairo_font_options_set_antialias (options, CAIRO_ANTIALIAS_GRAY);
  pango_cairo_context_set_font_options (context, options);
  pango_context_set_round_glyph_positions (context, FALSE);
  cairo_font_options_destroy (options);
  return context;
}

AnfBrush
anf_brush_begin (cairo_t *cr, const AnfPalette *palette)
{
  PangoContext *context = create_unhinted_context (cr);
  g_autoptr (PangoFontDescription) font = pango_font_description_from_string ("Monospace");
  AnfBrush brush = { cr, palette };

  for (guint i = 0; i < ANF_N_FONTS; i++)
    {
      brush.layouts[i] = pango_layout_new (context);
      pango_font_description_set_absolute_size (font, fonts[i].size * PANGO_SCALE);
      pango_font_description_set_weight (font, fonts[i].weight);
      pango_layout_set_font_description (brush.layouts[i], font);
      pango_layout_set_single_paragraph_mode (brush.layouts[i], TRUE);
      pango_layout_set_auto_dir (brush.layouts[i], FALSE);
      pango_layout_set_ellipsize (brush.layouts[i], PANGO_ELLIPSIZE_END);
    }
  g_object_unref (context);
  return brush;
}

void
anf_brush_clear (AnfBrush *brush)
{
  for (guint i = 0; i < ANF_N_FONTS; i++)
    g_clear_object (&brush->layouts[i]);
}

static void
set_color (const AnfBrush *brush, AnfColor color)
{
  cairo_set_source_rgb (brush->cr, (color >> 16) / 255.0, (color >> 8 & 0xff) / 255.0,
                        (color & 0xff) / 255.0);
}

void
anf_brush_round_rect (const AnfBrush *brush, AnfRect rect, double radius)
{
  AnfRect centers = anf_rect_grow (rect, -radius);

  cairo_new_sub_path (brush->cr);
  cairo_arc (brush->cr, centers.x + centers.width, centers.y, radius, -G_PI_2, 0);
  cairo_arc (brush->cr, centers.x + centers.width, centers.y + centers.height, radius, 0, G_PI_2);
  cairo_arc (brush->cr, centers.x, centers.y + centers.height, radius, G_PI_2, G_PI);
  cairo_arc (brush->cr, centers.x, centers.y, radius, G_PI, 3 * G_PI_2);
  cairo_close_path (brush->cr);
}

void
anf_brush_fill (const AnfBrush *brush, AnfColor color)
{
  set_color (brush, color);
  cairo_fill (brush->cr);
}

void
anf_brush_stroke (const AnfBrush *brush, AnfColor color, double width, AnfLine line)
{
  const double dashes[] = { line == ANF_LINE_DASHED ? 5 : 0, 4 };

  set_color (brush, color);
  cairo_set_line_width (brush->cr, width);
  cairo_set_line_cap (brush->cr,
                      line == ANF_LINE_DOTTED ? CAIRO_LINE_CAP_ROUND : CAIRO_LINE_CAP_BUTT);
  cairo_set_dash (brush->cr, dashes, line == ANF_LINE_SOLID ? 0 : G_N_ELEMENTS (dashes), 0);
  cairo_stroke (brush->cr);
}

void
anf_brush_text (const AnfBrush *brush, AnfFont font, AnfColor color, AnfRect rect, double align,
                const char *text)
{
  PangoLayout *layout = brush->layouts[font];
  PangoRectangle extents;

  if (*text == '\0')
    return;
  pango_layout_set_width (layout, pango_units_from_double (CLAMP (rect.width, 0, G_MAXINT16)));
  pango_layout_set_text (layout, text, -1);
  pango_layout_get_extents (layout, NULL, &extents);

  /* By the baseline, so that a taller fallback font doesn't shift the line. */
  cairo_move_to (brush->cr, rect.x + (rect.width - pango_units_to_double (extents.width)) * align,
                 anf_rect_center (rect).y + fonts[font].size * 0.36);
  set_color (brush, color);
  pango_cairo_show_layout_line (brush->cr, pango_layout_get_line_readonly (layout, 0));
  cairo_new_path (brush->cr);
}

void
anf_brush_number (const AnfBrush *brush, AnfPoint center, guint number, AnfColor color)
{
  double width = anf_scene_number_width (number);
  AnfRect rect = { center.x - width / 2, center.y - ANF_NUMBER_RADIUS, width,
                   2 * ANF_NUMBER_RADIUS };
  char digits[16];

  g_snprintf (digits, sizeof digits, "%u", number);
  anf_brush_round_rect (brush, rect, ANF_NUMBER_RADIUS);
  set_color (brush, brush->palette->card);
  cairo_fill_preserve (brush->cr);
  anf_brush_stroke (brush, color, 1, ANF_LINE_SOLID);
  anf_brush_text (brush, ANF_FONT_NUMBER, anf_color_mix (color, brush->palette->text, 0.5), rect,
                  0.5, digits);
}

void
anf_brush_change_mark (const AnfBrush *brush, AnfPoint center, AnfChange change)
{
  cairo_t *cr = brush->cr;
  double arm = MARK_RADIUS * 0.58;

  cairo_arc (cr, center.x, center.y, MARK_RADIUS, 0, 2 * G_PI);
  anf_brush_fill (brush, brush->palette->changes[change]);
  cairo_move_to (cr, center.x - arm, center.y + (change == ANF_CHANGE_CHANGED));
  if (change == ANF_CHANGE_CHANGED)
    cairo_rel_curve_to (cr, arm * 0.7, -1.6 * arm, arm * 1.3, 1.6 * arm - 2, 2 * arm, -2);
  else
    cairo_rel_line_to (cr, 2 * arm, 0);
  if (change == ANF_CHANGE_ADDED)
    {
      cairo_move_to (cr, center.x, center.y - arm);
      cairo_rel_line_to (cr, 0, 2 * arm);
    }
  anf_brush_stroke (brush, brush->palette->frame, 2, ANF_LINE_SOLID);
}

void
anf_brush_arrowhead (const AnfBrush *brush, AnfPoint tip, AnfPoint direction, AnfColor color)
{
  AnfPoint base = { tip.x - direction.x * ARROW_LENGTH, tip.y - direction.y * ARROW_LENGTH };

  cairo_move_to (brush->cr, tip.x, tip.y);
  cairo_line_to (brush->cr, base.x + direction.y * ARROW_HALF_WIDTH,
                 base.y - direction.x * ARROW_HALF_WIDTH);
  cairo_line_to (brush->cr, base.x - direction.y * ARROW_HALF_WIDTH,
                 base.y + direction.x * ARROW_HALF_WIDTH);
  anf_brush_fill (brush, color);
}
