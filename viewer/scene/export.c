#include "viewer/scene/export.h"

#include "core/error.h"
#include "core/text.h"
#include "viewer/scene/painter.h"
#include "viewer/scene/wording.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>

#define PAGE_MARGIN 20.0
#define CAPTION_HEIGHT 28.0
#define WIDEST_CAPTION 900.0

/* Cairo's limits on the side of an image and on coordinates, and ours on memory: 256 MiB. */
#define LONGEST_PNG_SIDE 32000.0
#define LONGEST_VECTOR_SIDE 4e6
#define MOST_PIXELS (64.0 * 1024 * 1024)

static void
append_module_name (const AnfModule *module, GString *out)
{
  g_autofree char *file = module->path != NULL ? g_path_get_basename (module->path) : NULL;

  g_string_append (out, module->stage != NULL ? module->stage : file != NULL ? file : "module");
}

static char *
write_caption (const AnfScene *scene)
{
  g_autoptr (GString) caption = g_string_new (NULL);

  if (scene->diff != NULL)
    {
      append_module_name (scene->diff->before, caption);
      g_string_append (caption, " → ");
    }
  append_module_name (scene->diff != NULL ? scene->diff->after : scene->module, caption);
  if (scene->diff != NULL && scene->is_one_side)
    g_string_append (caption, scene->module == scene->diff->after ? ", after" : ", before");
  if (scene->module->failure != NULL && scene->module->failed_node == NULL)
    g_string_append_printf (caption, ": %s", scene->module->failure);
  return g_strdelimit (anf_text_printable (caption->str), "\n", ' ');
}

AnfRect
anf_scene_page (const AnfScene *scene)
{
  g_autofree char *caption = write_caption (scene);
  double width = MAX (anf_scene_legend_size (scene).x,
                      MIN (ceil (anf_wording_width (caption) * ANF_TITLE_SIZE * ANF_BOLD_WIDENING),
                           WIDEST_CAPTION));
  double height = CAPTION_HEIGHT + anf_scene_legend_size (scene).y + PAGE_MARGIN / 2;

  return anf_rect_grow (anf_rect_union (scene->bounds, (AnfRect){ 0, -height, width, height }),
                        PAGE_MARGIN);
}

static AnfRect
measure_sides (const AnfScene *base, const AnfScene *scene)
{
  AnfRect left = base != NULL ? anf_scene_page (base) : (AnfRect){ 0 },
          right = anf_scene_page (scene);

  return (AnfRect){ 0, 0, left.width + right.width, MAX (left.height, right.height) };
}

double
anf_scene_export_sides_scale (const AnfScene *base, const AnfScene *scene, AnfPictureFormat format)
{
  AnfRect page = measure_sides (base, scene);
  double side = MAX (page.width, page.height);

  if (format != ANF_PICTURE_PNG)
    return MIN (1, LONGEST_VECTOR_SIDE / side);
  return MIN (1, MIN (LONGEST_PNG_SIDE / side, sqrt (MOST_PIXELS / (page.width * page.height))));
}

double
anf_scene_export_scale (const AnfScene *scene, AnfPictureFormat format)
{
  return anf_scene_export_sides_scale (NULL, scene, format);
}

static cairo_status_t
append_bytes (void *out, const unsigned char *data, unsigned int length)
{
  g_string_append_len (out, (const char *) data, length);
  return CAIRO_STATUS_SUCCESS;
}

static cairo_surface_t *
create_surface (AnfPictureFormat format, double width, double height, GString *out)
{
  cairo_surface_t *surface;

  if (format == ANF_PICTURE_PNG)
    return cairo_image_surface_create (CAIRO_FORMAT_RGB24, width, height);
  if (format == ANF_PICTURE_PDF)
    return cairo_pdf_surface_create_for_stream (append_bytes, out, width, height);
  surface = cairo_svg_surface_create_for_stream (append_bytes, out, width, height);
  cairo_svg_surface_set_document_unit (surface, CAIRO_SVG_UNIT_PX);
  return surface;
}

static void
paint_heading (const AnfScene *scene, cairo_t *cr, const AnfPalette *palette, AnfRect page)
{
  g_auto (AnfBrush) brush = anf_brush_begin (cr, palette);
  g_autofree char *caption = write_caption (scene);
  AnfRect line = { 0, page.y + PAGE_MARGIN / 2, page.width - PAGE_MARGIN, CAPTION_HEIGHT };

  anf_brush_text (&brush, (AnfLettering){ palette->text, ANF_TITLE_SIZE, 0, TRUE }, line, caption);
  anf_scene_paint_legend (scene, cr, palette,
                          (AnfPoint){ 0, page.y + PAGE_MARGIN / 2 + CAPTION_HEIGHT });
}

/* Its canvas covers all that is within the clip. */
static void
paint_page (const AnfScene *scene, cairo_t *cr, const AnfPalette *palette, double zoom)
{
  AnfRect page = anf_scene_page (scene);

  cairo_save (cr);
  cairo_translate (cr, -page.x, -page.y);
  anf_scene_paint (scene, cr, palette, zoom, NULL);
  if (CAPTION_HEIGHT * zoom >= 1)
    paint_heading (scene, cr, palette, page);
  cairo_restore (cr);
}

GString *
anf_scene_export_sides (const AnfScene *base, const AnfScene *scene, AnfPictureFormat format,
                        const AnfPalette *palette, GError **error)
{
  g_autoptr (GString) out = g_string_new (NULL);
  AnfRect page = measure_sides (base, scene);
  double scale = anf_scene_export_sides_scale (base, scene, format);
  cairo_surface_t *surface =
      create_surface (format, ceil (page.width * scale), ceil (page.height * scale), out);
  cairo_t *cr = cairo_create (surface);
  cairo_status_t status;

  /* A vector picture can be zoomed into, so it leaves nothing out. */
  double zoom = format == ANF_PICTURE_PNG ? scale : 1;

  cairo_scale (cr, scale, scale);
  if (base != NULL)
    {
      paint_page (base, cr, palette, zoom);
      cairo_translate (cr, anf_scene_page (base).width, 0);
      cairo_rectangle (cr, 0, 0, anf_scene_page (scene).width, page.height);
      cairo_clip (cr);
    }
  paint_page (scene, cr, palette, zoom);
  status = cairo_status (cr);
  cairo_destroy (cr);

  if (status == CAIRO_STATUS_SUCCESS && format == ANF_PICTURE_PNG)
    status = cairo_surface_write_to_png_stream (surface, append_bytes, out);
  cairo_surface_finish (surface);
  if (status == CAIRO_STATUS_SUCCESS)
    status = cairo_surface_status (surface);
  cairo_surface_destroy (surface);
  if (status != CAIRO_STATUS_SUCCESS)
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED, "cannot draw the picture: %s",
                          cairo_status_to_string (status));
  return g_steal_pointer (&out);
}

GString *
anf_scene_export (const AnfScene *scene, AnfPictureFormat format, const AnfPalette *palette,
                  GError **error)
{
  return anf_scene_export_sides (NULL, scene, format, palette, error);
}
