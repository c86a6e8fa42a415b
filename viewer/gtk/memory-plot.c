#include "viewer/gtk/memory-plot.h"

#include "core/text.h"
#include "viewer/gtk/desktop.h"

#include <math.h>

/* In pixels. */
#define LEFT_MARGIN 76
#define RIGHT_MARGIN 14
#define TOP_MARGIN 26
#define LEAST_REGION_HEIGHT 16
#define STRIP_GAP 10
#define STRIP_HEIGHT 70
#define BOTTOM_MARGIN 26
#define TICK_SPACING 80
#define LABEL_WIDTH 34
#define LABEL_HEIGHT 15

/* A sound plan's buffers don't overlap. A broken one may cover the picture only so many times. */
#define MOST_COATS 16
#define MOST_LABELS 1000

typedef struct
{
  const AnfMemoryPlot *plot;
  const AnfPalette *palette;
  GtkSnapshot *snapshot;
  PangoLayout *layout;
  graphene_rect_t area;
  graphene_rect_t strip;
} Painter;

graphene_rect_t
anf_memory_plot_area (GtkWidget *widget)
{
  return GRAPHENE_RECT_INIT (
      LEFT_MARGIN, TOP_MARGIN, MAX (gtk_widget_get_width (widget) - LEFT_MARGIN - RIGHT_MARGIN, 1),
      MAX (gtk_widget_get_height (widget) - TOP_MARGIN - STRIP_GAP - STRIP_HEIGHT - BOTTOM_MARGIN,
           1));
}

/* Both count from the area's top left corner, and stop a little outside it. */
static double
x_of (const Painter *painter, double step)
{
  double width = painter->area.size.width;
  double x = (step - painter->plot->steps.start) / painter->plot->steps.length * width;

  return CLAMP (x, -4, width + 4);
}

static double
y_of (const Painter *painter, double offset)
{
  double height = painter->area.size.height;
  double y = height - (offset - painter->plot->bytes.start) / painter->plot->bytes.length * height;

  return CLAMP (y, -4, height + 4);
}

static graphene_rect_t
bounds_of (const Painter *painter, const AnfPlannedBuffer *buffer)
{
  double left = x_of (painter, buffer->first),
         top = y_of (painter, (double) buffer->offset + buffer->bytes);

  return (graphene_rect_t){ { left, top },
                            { x_of (painter, buffer->last + 1.0) - left,
                              y_of (painter, buffer->offset) - top } };
}

static GdkRGBA
rgba_of (AnfColor color, float alpha)
{
  return (GdkRGBA){ (color >> 16 & 0xff) / 255.f, (color >> 8 & 0xff) / 255.f,
                    (color & 0xff) / 255.f, alpha };
}

static void
fill (const Painter *painter, AnfColor color, float alpha, double x, double y, double width,
      double height)
{
  GdkRGBA rgba = rgba_of (color, alpha);

  gtk_snapshot_append_color (
      painter->snapshot, &rgba,
      &GRAPHENE_RECT_INIT (round (x), round (y), MAX (round (width), 1), MAX (round (height), 1)));
}

/* @x_share and @y_share of the text's size lie before the point. */
static void
write_text (const Painter *painter, const char *text, AnfColor color, double x, double y,
            double x_share, double y_share)
{
  GdkRGBA rgba = rgba_of (color, 1);
  int width, height;

  pango_layout_set_text (painter->layout, text, -1);
  pango_layout_get_pixel_size (painter->layout, &width, &height);
  gtk_snapshot_save (painter->snapshot);
  gtk_snapshot_translate (painter->snapshot, &GRAPHENE_POINT_INIT (round (x - width * x_share),
                                                                   round (y - height * y_share)));
  gtk_snapshot_append_layout (painter->snapshot, painter->layout, &rgba);
  gtk_snapshot_restore (painter->snapshot);
}

/* A hundred thousand render nodes would take a second, and as many rows of pixels take no time. */
typedef struct
{
  guint32 *pixels;
  int width;
  int height;
  int scale;
  gint64 paint_left;
} Raster;

static Raster
raster_new (const graphene_rect_t *bounds, int scale, AnfColor background)
{
  Raster raster = { NULL, bounds->size.width * scale, bounds->size.height * scale, scale };
  gsize n_pixels = (gsize) raster.width * raster.height;

  raster.pixels = g_new (guint32, n_pixels);
  raster.paint_left = MOST_COATS * n_pixels;
  for (gsize i = 0; i < n_pixels; i++)
    raster.pixels[i] = GUINT32_TO_LE (0xff000000 | background);
  return raster;
}

static void
raster_fill (Raster *raster, int left, int top, int right, int bottom, AnfColor color)
{
  left = MAX (left, 0);
  right = MIN (right, raster->width);
  for (int y = MAX (top, 0);
       left < right && y < MIN (bottom, raster->height) && raster->paint_left > 0; y++)
    {
      for (int x = left; x < right; x++)
        raster->pixels[(gsize) y * raster->width + x] = GUINT32_TO_LE (0xff000000 | color);
      raster->paint_left -= right - left;
    }
}

/* Frees @raster. */
static void
raster_append (Raster *raster, const Painter *painter, const graphene_rect_t *bounds)
{
  gsize stride = raster->width * sizeof (guint32);
  g_autoptr (GBytes) bytes = g_bytes_new_take (raster->pixels, stride * raster->height);
  g_autoptr (GdkTexture) texture = gdk_memory_texture_new (
      raster->width, raster->height, GDK_MEMORY_B8G8R8A8_PREMULTIPLIED, bytes, stride);

  gtk_snapshot_append_texture (painter->snapshot, texture, bounds);
}

/* Those that are alive in the step are stronger. However small, each gets a pixel. */
static void
paint_buffer (const Painter *painter, Raster *raster, const AnfPlannedBuffer *buffer)
{
  const AnfPalette *palette = painter->palette;
  const AnfNode *node = anf_planned_buffer_op (buffer, 0)->node;
  graphene_rect_t bounds = bounds_of (painter, buffer);
  int left = floorf (bounds.origin.x * raster->scale),
      top = floorf (bounds.origin.y * raster->scale);
  int right = MAX (floorf ((bounds.origin.x + bounds.size.width) * raster->scale), left + 1);
  int bottom = MAX (floorf ((bounds.origin.y + bounds.size.height) * raster->scale), top + 1);
  gboolean is_alive = buffer->first <= painter->plot->step && painter->plot->step <= buffer->last;
  AnfColor hue = node != NULL && buffer->kind == ANF_BUFFER_VALUE
                     ? anf_palette_hue_of (palette, node)
                     : palette->quiet;

  raster_fill (raster, left, top, right, bottom,
               anf_color_mix (palette->card, hue, is_alive ? 1 : 0.7));
  if (right - left > 3 * raster->scale && bottom - top > 3 * raster->scale)
    raster_fill (raster, left + raster->scale, top + raster->scale, right - raster->scale,
                 bottom - raster->scale,
                 anf_color_mix (palette->card, hue, is_alive ? 0.42 : 0.18));
}

/* A buffer that is taller than wide has its label upright. */
static gboolean
label_buffer (const Painter *painter, const AnfPlannedBuffer *buffer)
{
  graphene_rect_t bounds = bounds_of (painter, buffer);
  const AnfPlannedOp *op = anf_planned_buffer_op (buffer, 0);
  gboolean is_upright =
      bounds.size.width < 3 * LABEL_WIDTH && bounds.size.height > bounds.size.width;
  double length = is_upright ? bounds.size.height : bounds.size.width;
  g_autoptr (GString) text = NULL;
  g_autofree char *label = NULL;

  if (length < LABEL_WIDTH || (is_upright ? bounds.size.width : bounds.size.height) < LABEL_HEIGHT)
    return FALSE;
  text = g_string_new (op->node == NULL ? op->name : NULL);
  if (op->node != NULL)
    g_string_printf (text, "%%%s", anf_node_local_id (op->node));
  if (op->node != NULL && op->node->kind == ANF_NODE_CNODE)
    anf_node_append_reference (anf_node_input (op->node, 0), g_string_append_c (text, ' '));
  label = anf_text_abridge (g_strdelimit (text->str, "\n", ' '), 200);
  pango_layout_set_width (painter->layout, (length - 6) * PANGO_SCALE);
  gtk_snapshot_save (painter->snapshot);
  gtk_snapshot_translate (painter->snapshot,
                          &GRAPHENE_POINT_INIT (roundf (bounds.origin.x + bounds.size.width / 2),
                                                roundf (bounds.origin.y + bounds.size.height / 2)));
  gtk_snapshot_rotate (painter->snapshot, is_upright ? -90 : 0);
  write_text (painter, label, painter->palette->text, 0, 0, 0.5, 0.5);
  gtk_snapshot_restore (painter->snapshot);
  pango_layout_set_width (painter->layout, -1);
  return TRUE;
}

static void
draw_selection (const Painter *painter)
{
  graphene_rect_t bounds = bounds_of (painter, painter->plot->selected);
  GdkRGBA color = rgba_of (painter->palette->selection, 1);
  GskRoundedRect ring;

  graphene_rect_inset (&bounds, -2, -2);
  graphene_rect_round_extents (&bounds, &bounds);
  gtk_snapshot_append_border (painter->snapshot,
                              gsk_rounded_rect_init_from_rect (&ring, &bounds, 0),
                              (float[]){ 3, 3, 3, 3 }, (GdkRGBA[]){ color, color, color, color });
}

static void
draw_buffers (const Painter *painter, int scale)
{
  const AnfMemoryPlan *plan = painter->plot->map->plan;
  Raster raster = raster_new (&painter->area, scale, painter->palette->card);

  for (guint i = 0; i < plan->buffers->len; i++)
    paint_buffer (painter, &raster, anf_memory_plan_buffer (plan, i));
  raster_append (&raster, painter, &painter->area);
  gtk_snapshot_push_clip (painter->snapshot, &painter->area);
  for (guint i = 0, n_labels = 0; i < plan->buffers->len && n_labels < MOST_LABELS; i++)
    n_labels += label_buffer (painter, anf_memory_plan_buffer (plan, i));
  if (painter->plot->selected != NULL)
    draw_selection (painter);
  gtk_snapshot_pop (painter->snapshot);
}

/* Each column shows the most that is alive in its steps, so no peak is lost. */
static void
draw_strip (const Painter *painter, int scale)
{
  const AnfMemoryMap *map = painter->plot->map;
  const AnfPalette *palette = painter->palette;
  Raster raster = raster_new (&painter->strip, scale, palette->card);
  g_autofree double *most = g_new0 (double, raster.width);
  g_autofree char *top = g_format_size (map->top);

  for (guint i = 0; i < map->levels->len; i++)
    {
      const AnfMemoryPeak *level = &g_array_index (map->levels, AnfMemoryPeak, i);
      int left = floor (x_of (painter, level->step) * scale);
      int right =
          floor (x_of (painter, i + 1 < map->levels->len ? level[1].step : map->n_steps) * scale);

      for (int x = MAX (left, 0); x < MIN (MAX (right, left + 1), raster.width); x++)
        most[x] = MAX (most[x], level->bytes);
    }
  for (int x = 0; x < raster.width; x++)
    raster_fill (&raster, x, raster.height * (1 - most[x] / map->top), x + 1, raster.height,
                 anf_color_mix (palette->card, palette->quiet, 0.5));
  raster_append (&raster, painter, &painter->strip);
  write_text (painter, top, palette->quiet, -8, painter->strip.origin.y, 1, 0);
  write_text (painter, "alive", palette->quiet, -8, painter->strip.origin.y + STRIP_HEIGHT / 2.0, 1,
              0.5);
  write_text (painter, "0", palette->quiet, -8, painter->strip.origin.y + STRIP_HEIGHT, 1, 1);
}

/* 1, 2 or 5 times a power of ten. */
static double
choose_tick (AnfAxis axis, double pixels)
{
  double rough = MAX (axis.length * TICK_SPACING / pixels, 1),
         power = pow (10, floor (log10 (rough)));

  return power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
}

static void
draw_axes (const Painter *painter)
{
  static const char *const units[] = { "B", "kB", "MB", "GB", "TB", "PB", "EB" };
  AnfAxis steps = painter->plot->steps, bytes = painter->plot->bytes;
  AnfColor quiet = painter->palette->quiet;
  double bottom = painter->strip.origin.y + STRIP_HEIGHT,
         tick = choose_tick (steps, painter->area.size.width);
  int unit = CLAMP (log10 (bytes.start + bytes.length) / 3, 0, G_N_ELEMENTS (units) - 1);

  for (gint64 i = ceil ((steps.start - 0.5) / tick); i * tick + 0.5 <= steps.start + steps.length;
       i++)
    {
      g_autofree char *text = g_strdup_printf ("%.0f", i * tick);

      fill (painter, quiet, 1, x_of (painter, i * tick + 0.5), bottom, 1, 4);
      write_text (painter, text, quiet, x_of (painter, i * tick + 0.5), bottom + 5, 0.5, 0);
    }
  write_text (painter, "step", quiet, -24, bottom + 5, 1, 0);
  tick = choose_tick (bytes, painter->area.size.height);
  for (gint64 i = ceil (bytes.start / tick); i * tick <= bytes.start + bytes.length; i++)
    {
      g_autofree char *text = g_strdup_printf ("%.9g %s", i * tick / pow (1000, unit), units[unit]);

      fill (painter, quiet, 1, -4, y_of (painter, i * tick), 4, 1);
      write_text (painter, text, quiet, -8, y_of (painter, i * tick), 1, 0.5);
    }
  write_text (painter, "offset", quiet, -8, -10, 1, 1);
}

static void
draw_limit (const Painter *painter, const char *name, gint64 top, gint64 bytes, AnfColor color,
            double x_share)
{
  double y = y_of (painter, top), width = painter->area.size.width;
  g_autofree char *size = g_format_size (bytes);
  g_autofree char *text = g_strconcat (name, " ", size, NULL);
  int text_width, text_height;

  if (y < 0 || y > painter->area.size.height)
    return;
  for (int x = 0; x < width; x += 8)
    fill (painter, color, 1, x, y, MIN (5, width - x), 1);
  pango_layout_set_text (painter->layout, text, -1);
  pango_layout_get_pixel_size (painter->layout, &text_width, &text_height);
  /* A region's name lies within it. */
  if (painter->plot->map->plan->regions->len > 0 && x_share > 0)
    y += text_height + 3;
  fill (painter, painter->palette->card, 0.85f, 6 + (width - 12 - text_width) * x_share,
        y - 1 - text_height, text_width, text_height);
  write_text (painter, text, color, 6 + (width - 12) * x_share, y - 1, x_share, 1);
}

/* Each is named at its top, unless it is too thin for that. */
static void
draw_regions (const Painter *painter, const AnfMemoryPlan *plan, AnfColor color)
{
  if (plan->regions->len == 0)
    draw_limit (painter, "arena", plan->arena_bytes, plan->arena_bytes, color, 1);
  for (guint i = 0; i < plan->regions->len; i++)
    {
      const AnfMemoryRegion *region = &g_array_index (plan->regions, AnfMemoryRegion, i);
      gint64 top = region->offset + region->bytes;

      if (y_of (painter, region->offset) - y_of (painter, top) >= LEAST_REGION_HEIGHT)
        draw_limit (painter, region->name, top, region->bytes, color, 1);
    }
}

static void
draw_step (const Painter *painter, guint step, AnfColor color, const char *name)
{
  double x = x_of (painter, step + 0.5), width = painter->area.size.width;

  if (x < 0 || x > width)
    return;
  fill (painter, color, 0.8f, x, -6, 1, painter->strip.origin.y + STRIP_HEIGHT + 6);
  if (name != NULL)
    write_text (painter, name, color, x, -7, 0.5, 1);
}

void
anf_memory_plot_draw (const AnfMemoryPlot *plot, GtkWidget *widget, GtkSnapshot *snapshot)
{
  g_autoptr (PangoLayout) layout = gtk_widget_create_pango_layout (widget, NULL);
  const AnfPalette *palette = anf_palette_of_desktop ();
  graphene_rect_t area = anf_memory_plot_area (widget);
  Painter painter = { plot,
                      palette,
                      snapshot,
                      layout,
                      { .size = area.size },
                      { { 0, area.size.height + STRIP_GAP }, { area.size.width, STRIP_HEIGHT } } };
  const AnfMemoryMap *map = plot->map;

  pango_layout_set_ellipsize (layout, PANGO_ELLIPSIZE_END);
  fill (&painter, palette->canvas, 1, 0, 0, gtk_widget_get_width (widget),
        gtk_widget_get_height (widget));
  gtk_snapshot_translate (snapshot, &area.origin);
  draw_buffers (&painter, gtk_widget_get_scale_factor (widget));
  draw_strip (&painter, gtk_widget_get_scale_factor (widget));
  draw_axes (&painter);
  draw_step (&painter, map->peak.step, palette->error, "peak");
  if (plot->step != map->peak.step)
    draw_step (&painter, plot->step, palette->text, NULL);
  draw_limit (&painter, "lower bound", map->peak.bytes, map->peak.bytes, palette->error, 0);
  draw_regions (&painter, map->plan, palette->text);
}
