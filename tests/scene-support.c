#include "tests/scene-support.h"

#include "dump/text/text.h"

/* Fontconfig keeps its configuration for good, behind offsets that LeakSanitizer can't follow. */
ANF_API const char *__lsan_default_suppressions (void);

const char *
__lsan_default_suppressions (void)
{
  return "leak:libfontconfig";
}

AnfModule *
parse (const char *body)
{
  g_autofree char *text = g_strconcat ("anfora-ir 1\n", body, NULL);
  g_autoptr (GError) error = NULL;
  AnfModule *module = anf_text_parse (text, strlen (text), "test.ir", &error);

  g_assert_no_error (error);
  return module;
}

AnfModule *
parse_branch (void)
{
  g_autofree char *text = NULL;

  g_assert_true (g_file_get_contents (
      g_test_get_filename (G_TEST_DIST, "fixtures", "branch.ir", NULL), &text, NULL, NULL));
  return parse (strchr (text, '\n'));
}

AnfModule *
parse_chain (guint length)
{
  g_autoptr (GString) text = g_string_new ("graph @chain(%0) {\n");

  for (guint i = 1; i < length; i++)
    g_string_append_printf (text, "%%%u = Relu(%%%u)\n", i, i - 1);
  g_string_append_printf (text, "%%end = Return(%%%u, %%0) }", length - 1);
  return parse (text->str);
}

AnfScene *
draw_with (AnfModule *module, AnfSceneOptions options)
{
  AnfScene *scene = anf_scene_new (module, &options, NULL, NULL);

  g_assert_nonnull (scene);
  return scene;
}

AnfScene *
draw (AnfModule *module, const AnfDiff *diff)
{
  return draw_with (module, (AnfSceneOptions){ .diff = diff });
}

AnfNode *
node_of (const AnfModule *module, const char *id)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);

  for (guint i = 0; i < nodes->len; i++)
    if (g_str_equal (((AnfNode *) nodes->pdata[i])->id, id))
      return nodes->pdata[i];
  g_error ("there is no %%%s", id);
}

const AnfSceneBox *
box_of (const AnfScene *scene, const char *id)
{
  for (guint i = 0; i < scene->boxes->len; i++)
    if (g_str_equal (anf_scene_box (scene, i)->node->id, id))
      return anf_scene_box (scene, i);
  g_error ("%%%s has no box", id);
}

void
assert_rows (const AnfScene *scene, const char *id, const char *expected)
{
  const AnfSceneBox *box = box_of (scene, id);
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < box->n_rows; i++)
    {
      const AnfSceneRow *row = anf_scene_row (scene, box, i);

      g_string_append (text, i > 0 ? "; " : "");
      if (row->input != ANF_NO_INPUT)
        g_string_append_printf (text, "%u ", row->input);
      g_string_append_printf (text, "%s|%s", row->text, row->detail);
    }
  g_assert_cmpstr (text->str, ==, expected);
}

void
assert_links_into (const AnfScene *scene, const char *id, const char *expected)
{
  const AnfSceneBox *box = box_of (scene, id);
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < box->n_links; i++)
    {
      const AnfSceneLink *link = anf_scene_link_into (box, i);

      g_assert_true (link->to == box);
      if (link->kind == ANF_LINK_TIE)
        g_string_append_printf (text, "tie:%%%s ", link->from->node->id);
      else if (link->input == ANF_NO_INPUT)
        g_string_append_printf (text, "%%%s ", link->from->node->id);
      else if (link->kind == ANF_LINK_ORDER)
        g_string_append_printf (text, "after%u:%%%s ", link->input, link->from->node->id);
      else
        g_string_append_printf (text, "%c%u:%%%s ", "=+-~"[link->change], link -> input,
                                link -> from -> node -> id);
    }
  g_assert_cmpstr (g_strchomp (text->str), ==, expected);
}

static gboolean
lies_inside (AnfRect inner, AnfRect outer)
{
  outer = anf_rect_grow (outer, 0.01);
  return anf_rect_contains (outer, (AnfPoint){ inner.x, inner.y })
         && anf_rect_contains (outer, (AnfPoint){ inner.x + inner.width, inner.y + inner.height });
}

void
assert_boxes (const AnfScene *scene, const char *expected)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < scene->boxes->len; i++)
    {
      const AnfSceneBox *box = anf_scene_box (scene, i);

      g_string_append_printf (text, box->folded != NULL ? "[%s] " : "%s ",
                              box->folded != NULL ? box->folded->label : box->node->id);
    }
  g_assert_cmpstr (g_strchomp (text->str), ==, expected);
}

static void
assert_box_is_tidy (const AnfScene *scene, const AnfSceneBox *box)
{
  const AnfSceneGroup *around = box->around;

  g_assert_true (lies_inside (box->rect, box->frame->rect));
  g_assert_true (around == NULL || (!around->is_folded && lies_inside (box->rect, around->rect)));
  g_assert_true (anf_scene_hit (scene, anf_rect_center (box->rect), 0.1).box == box);
  g_assert_true (anf_scene_find (scene, box->node) == box);
  g_assert_cmpint (anf_scene_shows (scene, box->node), ==, box->folded == NULL);
  for (guint i = 0; i < box->n_rows; i++)
    g_assert_true (
        lies_inside (anf_scene_row_rect (box, anf_scene_row (scene, box, i)), box->rect));
  for (guint i = 0; i < box->n_links; i++)
    g_assert_true (anf_scene_link_into (box, i)->to == box
                   && anf_scene_link_into (box, i)->from->frame == box->frame);
}

guint
count_pixels (const AnfScene *scene, const AnfCamera *camera, const AnfPalette *palette,
              AnfMarks marks, AnfColor color)
{
  cairo_surface_t *image =
      cairo_image_surface_create (CAIRO_FORMAT_RGB24, camera->width, camera->height);
  cairo_t *cr = cairo_create (image);
  const guint32 *pixels = (const guint32 *) cairo_image_surface_get_data (image);
  guint count = 0;

  if (camera->zoom > 0)
    {
      cairo_translate (cr, camera->offset.x, camera->offset.y);
      cairo_scale (cr, camera->zoom, camera->zoom);
      anf_scene_paint (scene, cr, palette, camera->zoom, &marks);
    }
  else
    anf_scene_paint_overview (scene, cr, palette, camera->width, camera->height, &marks);
  g_assert_cmpint (cairo_status (cr), ==, CAIRO_STATUS_SUCCESS);
  cairo_destroy (cr);
  cairo_surface_flush (image);
  for (guint i = 0; i < camera->width * camera->height; i++)
    count += (pixels[i] & 0xffffff) == color;
  cairo_surface_destroy (image);
  return count;
}

void
assert_is_tidy (const AnfScene *scene)
{
  const AnfPalette *palette = anf_palette_get (FALSE);
  const double zooms[] = { 1, 0.4, 0.05 };

  for (guint i = 0; i < scene->frames->len; i++)
    {
      g_assert_true (lies_inside (anf_scene_frame (scene, i)->rect, scene->bounds));
      for (guint j = 0; j < i; j++)
        g_assert_false (
            anf_rect_overlaps (anf_scene_frame (scene, i)->rect, anf_scene_frame (scene, j)->rect));
    }
  for (guint i = 0; i < scene->boxes->len; i++)
    assert_box_is_tidy (scene, anf_scene_box (scene, i));
  for (guint i = 0; scene->boxes->len > 0 && i < G_N_ELEMENTS (zooms); i++)
    {
      const AnfSceneBox *box = anf_scene_box (scene, scene->boxes->len / 2);
      AnfCamera camera = {
        300, 200, zooms[i], { 150 - box->rect.x * zooms[i], 100 - box->rect.y * zooms[i] }
      };

      g_assert_cmpuint (
          count_pixels (scene, &camera, palette, (AnfMarks){ box->node }, palette->selection), >,
          0);
    }
}
