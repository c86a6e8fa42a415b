/* Paints frames of each snapshot in turn, unfolded, and prints "FILE BOXES MOTION STEP
 * MILLISECONDS" for each. frame_speed.py runs it. */
#include "dump/reader.h"
#include "viewer/scene/camera.h"
#include "viewer/scene/paint.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#define WIDTH 1400
#define HEIGHT 900

/* From the zoom that fits to 100%, by equal factors. */
#define N_ZOOMS 24
#define N_PANS 5
#define PAN_PIXELS 37

static double
cpu_milliseconds (void)
{
  struct timespec now;

  clock_gettime (CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static double
time_frame (const AnfScene *scene, const AnfCamera *camera, const AnfNode *selected,
            cairo_surface_t *image)
{
  double start = cpu_milliseconds ();
  cairo_t *cr = cairo_create (image);

  cairo_translate (cr, camera->offset.x, camera->offset.y);
  cairo_scale (cr, camera->zoom, camera->zoom);
  anf_scene_paint (scene, cr, anf_palette_get (FALSE), camera->zoom, &(AnfMarks){ selected });
  cairo_destroy (cr);
  cairo_surface_flush (image);
  return cpu_milliseconds () - start;
}

/* The first frame at a zoom is what zooming costs, and the rest pan. Each round looks at another
 * box. */
static void
time_step (const AnfScene *scene, guint file, guint round, guint step, cairo_surface_t *image)
{
  const AnfSceneBox *box =
      anf_scene_box (scene, (guint) (scene->boxes->len * fmod (0.5 + 0.382 * round, 1)));
  AnfCamera camera = { WIDTH, HEIGHT };

  anf_camera_fit (&camera, scene->bounds);
  anf_camera_zoom (&camera, pow (camera.zoom, 1 - (double) step / N_ZOOMS),
                   anf_camera_to_screen (&camera, anf_rect_center (box->rect)), scene->bounds);
  for (guint i = 0; i <= N_PANS; i++)
    {
      printf ("%u %u %s %u %.3f\n", file, scene->boxes->len, i == 0 ? "zoom" : "pan", step,
              time_frame (scene, &camera, box->node, image));
      camera.offset.y -= PAN_PIXELS;
    }
}

int
main (int argc, char **argv)
{
  g_autoptr (GPtrArray) modules =
      g_ptr_array_new_with_free_func ((GDestroyNotify) anf_module_unref);
  g_autoptr (GPtrArray) scenes = g_ptr_array_new_with_free_func ((GDestroyNotify) anf_scene_free);
  cairo_surface_t *image;

  if (argc < 3)
    {
      g_printerr ("usage: time-frames ROUNDS FILE...\n");
      return 2;
    }
  for (int i = 2; i < argc; i++)
    {
      g_autoptr (GError) error = NULL;
      AnfModule *module = anf_module_read (argv[i], &error);

      if (module == NULL || anf_module_count_cnodes (module) == 0)
        {
          g_printerr ("%s\n", module == NULL ? error->message : "a snapshot has no nodes");
          return 2;
        }
      g_ptr_array_add (modules, module);
      g_ptr_array_add (scenes, anf_scene_new (module, &(AnfSceneOptions){ 0 }, NULL, NULL));
    }
  image = cairo_image_surface_create (CAIRO_FORMAT_ARGB32, WIDTH, HEIGHT);
  for (guint round = 0; round < g_ascii_strtoull (argv[1], NULL, 10); round++)
    for (guint step = 0; step <= N_ZOOMS; step++)
      for (guint i = 0; i < scenes->len; i++)
        time_step (scenes->pdata[i], i, round, step, image);
  cairo_surface_destroy (image);
  return 0;
}
