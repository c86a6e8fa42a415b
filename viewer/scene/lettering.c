/* Text. Nearly all of it is ASCII, which needs no shaping: its glyphs come from a table, and only
 * the rest goes through Pango, which takes ten times as long. */
#include "viewer/scene/brush.h"

#include <math.h>

#define FAMILY "Sans"
#define LONGEST_RUN 128

/* Text that is too wide for its room shrinks this far before it is cut. */
#define LEAST_SHRINK 0.75

/* The size at which glyphs are measured, where rounding doesn't matter. */
#define MEASURING_SIZE 1024.0

static const gunichar symbols[] = { 0xb7 /* · */, 0x2026 /* … */, 0x2212 /* − */ };

typedef struct
{
  gulong index;   /* 0 if the font lacks it */
  double advance; /* in ems */
} Glyph;

typedef struct _AnfTypeface
{
  cairo_font_face_t *face; /* NULL if there are no fonts */
  Glyph glyphs[0x80 + G_N_ELEMENTS (symbols)];
} Typeface;

static cairo_font_options_t *
create_options (void)
{
  cairo_font_options_t *options = cairo_font_options_create ();

  cairo_font_options_set_hint_metrics (options, CAIRO_HINT_METRICS_OFF);
  cairo_font_options_set_hint_style (options, CAIRO_HINT_STYLE_SLIGHT);
  cairo_font_options_set_antialias (options, CAIRO_ANTIALIAS_GRAY);
  return options;
}

static PangoContext *
create_context (void)
{
  PangoContext *context = pango_font_map_create_context (pango_cairo_font_map_get_default ());
  cairo_font_options_t *options = create_options ();

  pango_cairo_context_set_font_options (context, options);
  pango_context_set_round_glyph_positions (context, FALSE);
  cairo_font_options_destroy (options);
  return context;
}

static PangoFontDescription *
describe_font (double size, gboolean is_bold)
{
  PangoFontDescription *font = pango_font_description_from_string (FAMILY);

  pango_font_description_set_absolute_size (font, size * PANGO_SCALE);
  pango_font_description_set_weight (font, is_bold ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);
  return font;
}

static Glyph
measure_glyph (cairo_scaled_font_t *font, gunichar character)
{
  char text[8];
  cairo_glyph_t *glyphs = NULL;
  cairo_text_extents_t extents;
  Glyph glyph = { 0 };
  int n_glyphs = 0;

  cairo_scaled_font_text_to_glyphs (font, 0, 0, text, g_unichar_to_utf8 (character, text), &glyphs,
                                    &n_glyphs, NULL, NULL, NULL);
  if (n_glyphs == 1)
    {
      cairo_scaled_font_glyph_extents (font, glyphs, 1, &extents);
      glyph = (Glyph){ glyphs[0].index, extents.x_advance / MEASURING_SIZE };
    }
  cairo_glyph_free (glyphs);
  return glyph;
}

static Typeface *
load_typeface (gboolean is_bold)
{
  Typeface *typeface = g_new0 (Typeface, 1);
  PangoContext *context = create_context ();
  g_autoptr (PangoFontDescription) description = describe_font (MEASURING_SIZE, is_bold);
  g_autoptr (PangoFont) font = pango_context_load_font (context, description);
  cairo_scaled_font_t *scaled =
      font != NULL ? pango_cairo_font_get_scaled_font (PANGO_CAIRO_FONT (font)) : NULL;

  g_object_unref (context);
  if (scaled == NULL || cairo_scaled_font_status (scaled) != CAIRO_STATUS_SUCCESS)
    return typeface;
  typeface->face = cairo_font_face_reference (cairo_scaled_font_get_font_face (scaled));
  for (guint i = ' '; i < G_N_ELEMENTS (typeface->glyphs); i++)
    typeface->glyphs[i] = measure_glyph (scaled, i < 0x80 ? i : symbols[i - 0x80]);
  return typeface;
}

static const Typeface *
get_typeface (gboolean is_bold)
{
  static Typeface *typefaces[2];
  Typeface **typeface = &typefaces[is_bold != FALSE];

  if (g_once_init_enter (typeface))
    g_once_init_leave (typeface, load_typeface (is_bold));
  return *typeface;
}

/* Returns how many glyphs @text has, or 0 if the table doesn't hold them all. */
static guint
look_up_glyphs (const Typeface *typeface, const char *text, const Glyph **run)
{
  guint length = 0;

  for (; *text != '\0'; text = g_utf8_next_char (text))
    {
      guint slot = (guchar) *text < 0x80 ? *text : 0;

      for (guint i = 0; slot == 0 && i < G_N_ELEMENTS (symbols); i++)
        slot = symbols[i] == g_utf8_get_char (text) ? 0x80 + i : 0;
      if (typeface->glyphs[slot].index == 0 || length == LONGEST_RUN)
        return 0;
      run[length++] = &typeface->glyphs[slot];
    }
  return length;
}

static AnfPoint
start_of (const AnfBrush *brush, AnfLettering lettering, AnfRect rect, double width)
{
  return anf_brush_snap (brush, (AnfPoint){ rect.x + (rect.width - width) * lettering.align,
                                            anf_rect_center (rect).y + lettering.size * 0.36 });
}

static void
set_font (AnfBrush *brush, const Typeface *typeface, double size)
{
  if (brush->typeface == NULL)
    {
      cairo_font_options_t *options = create_options ();

      cairo_set_font_options (brush->cr, options);
      cairo_font_options_destroy (options);
    }
  if (brush->typeface != typeface)
    cairo_set_font_face (brush->cr, typeface->face);
  if (brush->size != size)
    cairo_set_font_size (brush->cr, size);
  brush->typeface = typeface;
  brush->size = size;
}

/* Cairo sets each glyph on a whole pixel. Whole advances keep the spacing even, where there is room
 * for them. */
static double
space_glyphs (const AnfBrush *brush, const Glyph **run, guint length, double size, double room,
              cairo_glyph_t *glyphs)
{
  double pixels = size * brush->scale, x = 0;

  for (guint i = 0; i < length; i++)
    {
      glyphs[i] = (cairo_glyph_t){ run[i]->index, x };
      x += floor (run[i]->advance * pixels + 0.5) / brush->scale;
    }
  for (guint i = 0; x > room && i < length; i++)
    glyphs[i].x *= room / x;
  return MIN (x, room);
}

/* Sizes go in half pixels, so that zooming finds most glyphs rendered already. */
static gboolean
show_plain (AnfBrush *brush, AnfLettering lettering, AnfRect rect, const char *text)
{
  const Typeface *typeface = get_typeface (lettering.is_bold);
  const Glyph *run[LONGEST_RUN];
  cairo_glyph_t glyphs[LONGEST_RUN];
  guint length = look_up_glyphs (typeface, text, run);
  double ems = 0, size, room = rect.width + 2;
  AnfPoint start;

  for (guint i = 0; i < length; i++)
    ems += run[i]->advance;
  if (length == 0 || ems * lettering.size * LEAST_SHRINK > room)
    return FALSE;
  size = MAX (floor (2 * MIN (lettering.size, room / MAX (ems, 0.1)) * brush->scale + 0.25), 1)
         / (2 * brush->scale);
  start = start_of (brush, lettering, rect, space_glyphs (brush, run, length, size, room, glyphs));
  for (guint i = 0; i < length; i++)
    glyphs[i] = (cairo_glyph_t){ glyphs[i].index, start.x + glyphs[i].x, start.y };
  set_font (brush, typeface, size);
  cairo_show_glyphs (brush->cr, glyphs, length);
  return TRUE;
}

static void
show_shaped (AnfBrush *brush, AnfLettering lettering, AnfRect rect, const char *text)
{
  g_autoptr (PangoFontDescription) font = describe_font (lettering.size, lettering.is_bold);
  PangoRectangle extents;
  AnfPoint start;

  if (brush->layout == NULL)
    {
      PangoContext *context = create_context ();

      brush->layout = pango_layout_new (context);
      g_object_unref (context);
      pango_layout_set_single_paragraph_mode (brush->layout, TRUE);
      pango_layout_set_auto_dir (brush->layout, FALSE);
      pango_layout_set_ellipsize (brush->layout, PANGO_ELLIPSIZE_END);
    }
  pango_layout_set_font_description (brush->layout, font);
  pango_layout_set_width (brush->layout, pango_units_from_double (CLAMP (rect.width + 4, 0, 1e6)));
  pango_layout_set_text (brush->layout, text, -1);
  pango_layout_get_extents (brush->layout, NULL, &extents);

  /* By the baseline, so that a taller fallback font doesn't shift the line. */
  start = start_of (brush, lettering, rect, pango_units_to_double (extents.width));
  cairo_move_to (brush->cr, start.x, start.y);
  pango_cairo_show_layout_line (brush->cr, pango_layout_get_line_readonly (brush->layout, 0));
  cairo_new_path (brush->cr);
}

void
anf_brush_text (AnfBrush *brush, AnfLettering lettering, AnfRect rect, const char *text)
{
  if (*text == '\0' || !anf_rect_overlaps (rect, brush->reach))
    return;
  anf_brush_set_color (brush, lettering.color);
  if (!show_plain (brush, lettering, rect, text))
    show_shaped (brush, lettering, rect, text);
}
