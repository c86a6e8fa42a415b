#include "dump/text/text.h"
#include "viewer/scene/camera.h"
#include "viewer/scene/export.h"
#include "viewer/scene/paint.h"

#define BEFORE_FUSION                                                                              \
  "stage before compilation c\n"                                                                   \
  "graph @main(%x : f32[2]) {\n"                                                                   \
  "  %mm = MatMul(%x, %x) %relu = Relu(%mm) %dead = Neg(%x) %call = @helper(%relu)\n"              \
  "  %soft = Softmax(%call) {axis: 0} %out = Return(%soft) }\n"                                    \
  "graph @helper(%p) { %back = Return(%p) }\n"

#define AFTER_FUSION                                                                               \
  "stage after compilation c\n"                                                                    \
  "graph @main(%x : f32[2]) {\n"                                                                   \
  "  %fused = FusedGemm(%x, %x) %soft = Softmax(%fused) {axis: 1} %out = Return(%soft) }\n"        \
  "event fused after:epilogue(%mm, %relu) to (%fused)\n"                                           \
  "event removed after:inline(%call) to (%fused)\n"                                                \
  "event removed after:dce(%dead, %back)\n"

/* Fontconfig keeps its configuration for good, behind offsets that LeakSanitizer can't follow. */
ANF_API const char *__lsan_default_suppressions (void);

const char *
__lsan_default_suppressions (void)
{
  return "leak:libfontconfig";
}

static AnfModule *
parse (const char *body)
{
  g_autofree char *text = g_strconcat ("anfora-ir 1\n", body, NULL);
  g_autoptr (GError) error = NULL;
  AnfModule *module = anf_text_parse (text, strlen (text), "test.ir", &error);

  g_assert_no_error (error);
  return module;
}

static AnfModule *
parse_branch (void)
{
  g_autofree char *text = NULL;

  g_assert_true (g_file_get_contents (
      g_test_get_filename (G_TEST_DIST, "fixtures", "branch.ir", NULL), &text, NULL, NULL));
  return parse (strchr (text, '\n'));
}

/* The last node also reads the parameter. */
static AnfModule *
parse_chain (guint length)
{
  g_autoptr (GString) text = g_string_new ("graph @chain(%0) {\n");

  for (guint i = 1; i < length; i++)
    g_string_append_printf (text, "%%%u = Relu(%%%u)\n", i, i - 1);
  g_string_append_printf (text, "%%end = Return(%%%u, %%0) }", length - 1);
  return parse (text->str);
}

static AnfScene *
draw (AnfModule *module, const AnfDiff *diff)
{
  AnfScene *scene = anf_scene_new (module, diff, NULL, NULL, NULL);

  g_assert_nonnull (scene);
  return scene;
}

static const AnfSceneBox *
box_of (const AnfScene *scene, const char *id)
{
  for (guint i = 0; i < scene->boxes->len; i++)
    if (g_str_equal (anf_scene_box (scene, i)->node->id, id))
      return anf_scene_box (scene, i);
  g_error ("%%%s has no box", id);
}

/* "0 Sub|%a; 2 1.0|f32[]" */
static void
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

/* "+1:%a -1:%b tie:%c" */
static void
assert_links_into (const AnfScene *scene, const char *id, const char *expected)
{
  const AnfSceneBox *box = box_of (scene, id);
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < box->frame->links->len; i++)
    {
      const AnfSceneLink *link = box->frame->links->pdata[i];

      if (link->to == box && link->kind == ANF_LINK_MERGE)
        g_string_append_printf (text, "tie:%%%s ", link->from->node->id);
      else if (link->to == box)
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

static void
assert_is_tidy (const AnfScene *scene)
{
  g_autoptr (GString) picture =
      anf_scene_export (scene, ANF_PICTURE_PNG, anf_palette_get (FALSE), NULL);

  g_assert_true (g_str_has_prefix (picture->str, "\x89PNG"));
  for (guint i = 0; i < scene->frames->len; i++)
    {
      g_assert_true (lies_inside (anf_scene_frame (scene, i)->rect, scene->bounds));
      for (guint j = 0; j < i; j++)
        g_assert_false (
            anf_rect_overlaps (anf_scene_frame (scene, i)->rect, anf_scene_frame (scene, j)->rect));
    }
  for (guint i = 0; i < scene->boxes->len; i++)
    {
      const AnfSceneBox *box = anf_scene_box (scene, i);

      g_assert_true (lies_inside (box->rect, box->frame->rect));
      g_assert_true (anf_scene_pick (scene, anf_rect_center (box->rect)) == box);
    }
}

static void
test_graphs_are_frames_joined_by_calls (void)
{
  g_autoptr (AnfModule) module = parse_branch ();
  g_autoptr (AnfScene) scene = draw (module, NULL);
  g_autoptr (GString) calls = g_string_new (NULL);

  assert_is_tidy (scene);
  for (guint i = 0; i < scene->calls->len; i++)
    {
      const AnfSceneLink *link = scene->calls->pdata[i];

      g_string_append_printf (calls, "%s>%s ", link->from->node->id, link->callee->title.text);
      g_assert_cmpfloat (link->from->frame->rect.x, <, link->callee->rect.x);
    }
  g_assert_cmpstr (calls->str, ==, "chosen>@forward.then chosen>@forward.else quotient>@func ");
  g_assert_cmpfloat (anf_scene_frame (scene, 1)->rect.y, <, anf_scene_frame (scene, 2)->rect.y);
  g_assert_null (anf_scene_pick (scene, (AnfPoint){ 1, 1 }));
}

static void
test_inputs_are_numbered_and_constants_tucked_in (void)
{
  g_autoptr (AnfModule) module = parse_branch ();
  g_autoptr (AnfScene) scene = draw (module, NULL);
  const AnfSceneBox *sub = box_of (scene, "a");

  assert_rows (scene, "a", "0 Sub|%a; 2 1.0|f32[]");
  assert_links_into (scene, "a", "=1:%x");
  g_assert_true (anf_scene_find (scene, anf_node_input (sub->node, 2)) == sub);
  assert_rows (scene, "chosen", "0 If|%chosen; 2 @forward.then|; 3 @forward.else|");
  assert_links_into (scene, "chosen", "=1:%nonzero =4:%a =5:%b");
  assert_rows (scene, "y", "%y|; f32[]|param 1");
}

static void
test_steps_follow_edges_and_calls (void)
{
  g_autoptr (AnfModule) module = parse_branch ();
  g_autoptr (AnfScene) scene = draw (module, NULL);

  g_assert_true (anf_scene_step (scene, box_of (scene, "b"), ANF_HEADING_UP)
                 == box_of (scene, "a"));
  g_assert_true (anf_scene_step (scene, box_of (scene, "b"), ANF_HEADING_DOWN)
                 == box_of (scene, "nonzero"));
  g_assert_true (anf_scene_step (scene, box_of (scene, "a"), ANF_HEADING_RIGHT)
                 == box_of (scene, "y"));
  g_assert_true (anf_scene_step (scene, box_of (scene, "quotient"), ANF_HEADING_RIGHT)
                 == box_of (scene, "func.x"));
  g_assert_true (anf_scene_step (scene, box_of (scene, "div"), ANF_HEADING_LEFT)
                 == box_of (scene, "quotient"));
  g_assert_null (anf_scene_step (scene, box_of (scene, "x"), ANF_HEADING_UP));
}

static void
test_diff_overlays_both_sides (void)
{
  g_autoptr (AnfModule) before = parse (BEFORE_FUSION);
  g_autoptr (AnfModule) after = parse (AFTER_FUSION);
  g_autoptr (AnfDiff) diff = anf_diff_new (before, after, NULL);
  g_autoptr (AnfScene) scene = draw (after, diff);

  assert_is_tidy (scene);
  g_assert_cmpint (box_of (scene, "fused")->change, ==, ANF_CHANGE_ADDED);
  g_assert_cmpint (box_of (scene, "dead")->change, ==, ANF_CHANGE_REMOVED);
  g_assert_cmpint (box_of (scene, "soft")->change, ==, ANF_CHANGE_CHANGED);
  g_assert_cmpint (box_of (scene, "p")->frame->change, ==, ANF_CHANGE_REMOVED);
  assert_links_into (scene, "fused", "+1:%x +2:%x tie:%mm");
  assert_links_into (scene, "relu", "-1:%mm");
  assert_links_into (scene, "soft", "+1:%fused -1:%call");
  assert_links_into (scene, "out", "=1:%soft");
  assert_rows (scene, "relu", "0 Relu|%relu; became %fused|epilogue");
  assert_rows (scene, "soft", "0 Softmax|%soft; axis: 0 -> 1|");
  g_assert_cmpfloat (anf_scene_legend_width (scene), >, 0);
}

static void
test_changes_are_visited_once_in_each_direction (void)
{
  g_autoptr (AnfModule) before = parse (BEFORE_FUSION);
  g_autoptr (AnfModule) after = parse (AFTER_FUSION);
  g_autoptr (AnfDiff) diff = anf_diff_new (before, after, NULL);
  g_autoptr (AnfScene) scene = draw (after, diff);
  g_autoptr (AnfScene) plain = draw (after, NULL);
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);

  for (const AnfSceneBox *box = anf_scene_next_change (scene, NULL, FALSE), *next;
       g_hash_table_add (seen, (gpointer) box); box = next)
    {
      next = anf_scene_next_change (scene, box, FALSE);
      g_assert_true (anf_scene_next_change (scene, next, TRUE) == box);
    }
  g_assert_cmpuint (g_hash_table_size (seen), ==, scene->boxes->len - 2);
  g_assert_null (anf_scene_next_change (plain, NULL, FALSE));
}

static void
test_neighborhood_names_what_it_leaves_out (void)
{
  g_autoptr (AnfModule) module = parse_chain (20);
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  g_autoptr (GPtrArray) around = g_ptr_array_new ();
  g_autoptr (AnfScene) scene = NULL;

  g_ptr_array_add (around, nodes->pdata[10]);
  scene = anf_scene_new (module, NULL, around, NULL, NULL);
  assert_is_tidy (scene);
  g_assert_cmpuint (scene->boxes->len, ==, 5);
  g_assert_true (box_of (scene, "10")->is_focus);
  assert_rows (scene, "8", "0 Relu|%8; 1 %7|");
  assert_rows (scene, "12", "0 Relu|%12; 1 use not shown|");
}

static void
test_stubs_lead_to_the_far_end (void)
{
  g_autoptr (AnfModule) module = parse_chain (20);
  g_autoptr (AnfScene) scene = draw (module, NULL);
  const AnfSceneStub *stubs = (const AnfSceneStub *) scene->stubs->data;

  g_assert_cmpuint (scene->stubs->len, ==, 2);
  g_assert_cmpstr (stubs[0].text, ==, "to %end");
  g_assert_cmpstr (stubs[1].text, ==, "from %0");
  g_assert_true (anf_scene_pick (scene, anf_rect_center (stubs[0].rect)) == box_of (scene, "end"));
  g_assert_true (anf_scene_pick (scene, anf_rect_center (stubs[1].rect)) == box_of (scene, "0"));
}

static void
test_users_text_stays_text (void)
{
  g_autofree char *long_name = g_strnfill (100000, 'w');
  g_autofree char *text =
      g_strdup_printf ("graph @\"<b>&\"(%%markup(\"<i>&amp;\"), %%bytes(\"a\\xff\\x1b\\nb\"), "
                       "%%wide(\"卷积层的权重卷积层的权重\"),\n"
                       "  %%narrow(abcdefghijkl), %%long(head%stail)) { %%r = Return(%%wide) }",
                       long_name);
  g_autoptr (AnfModule) module = parse (text);
  g_autoptr (AnfScene) scene = draw (module, NULL);

  assert_is_tidy (scene);
  assert_rows (scene, "markup", "<i>&amp;|%markup; ?|param 0");
  assert_rows (scene, "bytes", "a\\xff\\x1b b|%bytes; ?|param 1");
  assert_rows (scene, "long", "headwwwww…wwwwwwwwwwwwwtail|%long; ?|param 4");
  g_assert_cmpfloat (box_of (scene, "wide")->rect.width, >,
                     box_of (scene, "narrow")->rect.width + 60);
}

static void
test_unfinished_and_recursive_modules (void)
{
  g_autoptr (AnfModule) module = parse (
      "error \"the shapes differ\\n  at net.py:3\"\n"
      "graph @main(%x) { const %unused : f32[] = 1 %a = @main(%x) %b = @other(%a, none) failed }\n"
      "graph @other() { %c = @main() %d = @empty() }\n"
      "graph @empty() { }\n");
  g_autoptr (AnfScene) scene = draw (module, NULL);

  assert_is_tidy (scene);
  g_assert_cmpuint (scene->calls->len, ==, 4);
  assert_rows (scene, "b", "0 @other|%b; the shapes differ|");
  assert_rows (scene, "unused", "%unused|; f32[]|unused const");
}

static guint
count_pixels (const AnfScene *scene, const AnfCamera *camera, const AnfPalette *palette,
              const AnfNode *selected, AnfColor color)
{
  cairo_surface_t *image =
      cairo_image_surface_create (CAIRO_FORMAT_RGB24, camera->width, camera->height);
  cairo_t *cr = cairo_create (image);
  const guint32 *pixels = (const guint32 *) cairo_image_surface_get_data (image);
  guint count = 0;

  cairo_translate (cr, camera->offset.x, camera->offset.y);
  cairo_scale (cr, camera->zoom, camera->zoom);
  anf_scene_paint (scene, cr, palette, camera->zoom, selected);
  g_assert_cmpint (cairo_status (cr), ==, CAIRO_STATUS_SUCCESS);
  cairo_destroy (cr);
  cairo_surface_flush (image);
  for (guint i = 0; i < camera->width * camera->height; i++)
    count += (pixels[i] & 0xffffff) == color;
  cairo_surface_destroy (image);
  return count;
}

static void
test_selection_shows_at_every_zoom_far_down_a_chain (void)
{
  g_autoptr (AnfModule) module = parse_chain (100000);
  g_autoptr (AnfScene) scene = draw (module, NULL);
  const AnfSceneBox *box = box_of (scene, "99990");
  const double zooms[] = { 4, 1, 0.3, 0.1, 1e-4 };

  for (guint i = 0; i < G_N_ELEMENTS (zooms); i++)
    {
      const AnfPalette *palette = anf_palette_get (i % 2);
      AnfCamera camera = { 600, 400, zooms[i] };

      anf_camera_reveal (&camera, box->rect);
      g_assert_cmpuint (count_pixels (scene, &camera, palette, box->node, palette->selection), >,
                        0);
      g_assert_cmpuint (count_pixels (scene, &camera, palette, NULL, palette->selection), ==, 0);
      if (zooms[i] > 0.01)
        g_assert_cmpuint (count_pixels (scene, &camera, palette, NULL, palette->frame), >, 1000);
    }
}

static void
test_camera (void)
{
  g_autoptr (AnfModule) module = parse_chain (200);
  g_autoptr (AnfScene) scene = draw (module, NULL);
  const AnfRect screen = { 0, 0, 800, 600 };
  AnfCamera camera = { screen.width, screen.height, 1 };
  AnfPoint pointer = { 123, 456 }, under;

  anf_camera_start (&camera, scene);
  g_assert_cmpfloat (camera.zoom, ==, 1);
  g_assert_true (anf_rect_contains (
      screen, anf_camera_to_screen (&camera, anf_rect_center (box_of (scene, "0")->rect))));

  under = anf_camera_to_scene (&camera, pointer);
  anf_camera_zoom (&camera, 2.5, pointer, scene->bounds);
  g_assert_cmpfloat_with_epsilon (anf_camera_to_screen (&camera, under).x, pointer.x, 1e-6);
  g_assert_cmpfloat_with_epsilon (anf_camera_to_screen (&camera, under).y, pointer.y, 1e-6);

  anf_camera_fit (&camera, scene->bounds);
  g_assert_true (anf_rect_contains (
      screen,
      anf_camera_to_screen (&camera, (AnfPoint){ scene->bounds.width, scene->bounds.height })));
  camera.offset.y = 1e9;
  anf_camera_keep_in_sight (&camera, scene->bounds);
  g_assert_cmpfloat (camera.offset.y, <, screen.height);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/scene/frames", test_graphs_are_frames_joined_by_calls);
  g_test_add_func ("/scene/inputs", test_inputs_are_numbered_and_constants_tucked_in);
  g_test_add_func ("/scene/steps", test_steps_follow_edges_and_calls);
  g_test_add_func ("/scene/diff", test_diff_overlays_both_sides);
  g_test_add_func ("/scene/changes", test_changes_are_visited_once_in_each_direction);
  g_test_add_func ("/scene/neighborhood", test_neighborhood_names_what_it_leaves_out);
  g_test_add_func ("/scene/stubs", test_stubs_lead_to_the_far_end);
  g_test_add_func ("/scene/text", test_users_text_stays_text);
  g_test_add_func ("/scene/unfinished", test_unfinished_and_recursive_modules);
  g_test_add_func ("/scene/selection", test_selection_shows_at_every_zoom_far_down_a_chain);
  g_test_add_func ("/scene/camera", test_camera);
  return g_test_run ();
}
