/* time-steps DUMP folded|unfolded ROUNDS: steps through a dump and back as the window does, with a
 * node selected, and paints a frame each time. Prints a line for each step: its row, its seconds,
 * and the id of the selection. */
#include "viewer/gtk/page.h"
#include "viewer/scene/camera.h"
#include "viewer/scene/paint.h"

#include <stdio.h>

static void
on_loaded (GObject *source, GAsyncResult *result, gpointer page)
{
  GError *error = NULL;

  *(AnfPage **) page = anf_page_load_finish (result, &error);
  if (error != NULL)
    g_error ("%s", error->message);
}

/* Takes @earlier, which may be NULL. */
static AnfPage *
load (AnfDump *dump, guint row, AnfFoldMode mode, AnfPage *earlier, const AnfNode *selected)
{
  const AnfSnapshot *snapshot = anf_dump_snapshot (dump, row);
  AnfPageRequest request = {
    .place = anf_place_copy ((AnfPlace){ dump, snapshot }),
    .base =
        anf_place_copy ((AnfPlace){ snapshot->previous != NULL ? dump : NULL, snapshot->previous }),
    .folds = anf_folds_new (mode),
    .followed = { anf_page_bookmark (earlier, selected) },
    .reveals_selection = TRUE,
    .earlier = earlier,
  };
  AnfPage *page = NULL;

  anf_page_load_async (g_memdup2 (&request, sizeof request), NULL, on_loaded, &page);
  while (page == NULL)
    g_main_context_iteration (NULL, TRUE);
  return page;
}

static void
paint (const AnfPage *page, const AnfNode *selected, cairo_surface_t *surface)
{
  const AnfSceneBox *box = selected != NULL ? anf_scene_find (page->scene, selected) : NULL;
  AnfCamera camera = { cairo_image_surface_get_width (surface),
                       cairo_image_surface_get_height (surface), 1 };
  cairo_t *cr = cairo_create (surface);

  if (box != NULL)
    anf_camera_reveal (&camera, box->rect);
  cairo_translate (cr, camera.offset.x, camera.offset.y);
  anf_scene_paint (page->scene, cr, anf_palette_get (FALSE), 1, &(AnfMarks){ selected });
  cairo_destroy (cr);
}

static const AnfNode *
find_middle_cnode (const AnfModule *module)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  guint i = nodes->len / 2;

  while (i + 1 < nodes->len && ((const AnfNode *) nodes->pdata[i])->kind != ANF_NODE_CNODE)
    i++;
  return nodes->pdata[i];
}

int
main (int argc, char **argv)
{
  g_autoptr (AnfDump) dump = argc == 4 ? anf_dump_open (argv[1], NULL) : NULL;
  g_autoptr (AnfPage) page = NULL;
  cairo_surface_t *surface;
  const AnfNode *selected;
  AnfFoldMode mode;
  guint last;

  if (dump == NULL || dump->snapshots->len < 2)
    return 2;
  surface = cairo_image_surface_create (CAIRO_FORMAT_ARGB32, 1400, 900);
  mode = g_str_equal (argv[2], "folded") ? ANF_FOLD_TO_FIT : ANF_FOLD_NOTHING;
  last = dump->snapshots->len - 1;
  page = load (dump, 0, mode, NULL, NULL);
  selected = find_middle_cnode (page->reading->module);
  for (guint step = 1; step <= 2 * last * g_ascii_strtoull (argv[3], NULL, 10); step++)
    {
      guint row = MIN (step % (2 * last), 2 * last - step % (2 * last));
      gint64 start = g_get_monotonic_time ();

      page = load (dump, row, mode, page, selected);
      selected = page->followed[ANF_FOLLOW_SELECTION];
      paint (page, selected, surface);
      printf ("%u %f %s\n", row, (double) (g_get_monotonic_time () - start) / G_USEC_PER_SEC,
              selected != NULL ? selected->id : "none");
    }
  cairo_surface_destroy (surface);
  return 0;
}
