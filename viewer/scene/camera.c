#include "viewer/scene/camera.h"

#define MARGIN 20.0
#define LEAST_IN_SIGHT 80.0
#define LEAST_ZOOM_FOR_OVERVIEW 0.58
#define LEAST_READABLE_ZOOM 0.8
#define FURTHEST_ZOOM 0.1 /* unless the scene needs less to fit */
#define CLOSEST_ZOOM 4.0

AnfPoint
anf_camera_to_scene (const AnfCamera *camera, AnfPoint point)
{
  return (AnfPoint){ (point.x - camera->offset.x) / camera->zoom,
                     (point.y - camera->offset.y) / camera->zoom };
}

AnfPoint
anf_camera_to_screen (const AnfCamera *camera, AnfPoint point)
{
  return (AnfPoint){ point.x * camera->zoom + camera->offset.x,
                     point.y * camera->zoom + camera->offset.y };
}

gboolean
anf_camera_sees (const AnfCamera *camera, AnfRect rect)
{
  AnfPoint corner = anf_camera_to_scene (camera, (AnfPoint){ 0, 0 });

  return anf_rect_overlaps (rect, (AnfRect){ corner.x, corner.y, camera->width / camera->zoom,
                                             camera->height / camera->zoom });
}

static void
pin (AnfCamera *camera, AnfPoint in_scene, AnfPoint on_screen)
{
  camera->offset = (AnfPoint){ on_screen.x - in_scene.x * camera->zoom,
                               on_screen.y - in_scene.y * camera->zoom };
}

static double
open_height (const AnfCamera *camera)
{
  return MAX (camera->height - camera->covered, camera->height / 2);
}

static void
center_on (AnfCamera *camera, AnfRect rect)
{
  pin (camera, anf_rect_center (rect), (AnfPoint){ camera->width / 2, open_height (camera) / 2 });
}

static double
zoom_to_fit (double room, double length)
{
  return MIN (1, MAX (room - 2 * MARGIN, 1) / MAX (length, 1));
}

static double
fitting_zoom (const AnfCamera *camera, AnfRect bounds)
{
  return MIN (zoom_to_fit (camera->width, bounds.width),
              zoom_to_fit (open_height (camera), bounds.height));
}

void
anf_camera_fit (AnfCamera *camera, AnfRect bounds)
{
  camera->zoom = fitting_zoom (camera, bounds);
  center_on (camera, bounds);
}

/* Over the entry's highest node, or as near to that as wastes no room. */
static double
starting_x (const AnfCamera *camera, const AnfScene *scene)
{
  const GPtrArray *boxes = anf_scene_frame (scene, 0)->boxes;
  double reach = MIN ((camera->width - 2 * MARGIN) / camera->zoom, scene->bounds.width) / 2;
  AnfRect highest = { .y = G_MAXDOUBLE };

  for (guint i = 0; i < boxes->len; i++)
    if (((const AnfSceneBox *) boxes->pdata[i])->rect.y < highest.y)
      highest = ((const AnfSceneBox *) boxes->pdata[i])->rect;
  return CLAMP (anf_rect_center (highest).x, reach, scene->bounds.width - reach);
}

void
anf_camera_start (AnfCamera *camera, const AnfScene *scene)
{
  anf_camera_fit (camera, scene->bounds);
  if (camera->zoom >= LEAST_ZOOM_FOR_OVERVIEW || scene->frames->len == 0)
    return;
  camera->zoom = MAX (zoom_to_fit (camera->width, scene->bounds.width), LEAST_READABLE_ZOOM);
  pin (camera, (AnfPoint){ starting_x (camera, scene), anf_scene_frame (scene, 0)->rect.y },
       (AnfPoint){ camera->width / 2, MARGIN });
}

void
anf_camera_zoom (AnfCamera *camera, double zoom, AnfPoint fixed, AnfRect bounds)
{
  AnfPoint in_scene = anf_camera_to_scene (camera, fixed);
  double furthest = MIN (FURTHEST_ZOOM, fitting_zoom (camera, bounds));

  camera->zoom = CLAMP (zoom, furthest, CLOSEST_ZOOM);
  pin (camera, in_scene, fixed);
}

/* How far to pan along one axis. */
static double
shift_into_sight (double start, double length, double room)
{
  return start >= MARGIN / 2 && start + length <= room - MARGIN / 2 ? 0
                                                                    : (room - length) / 2 - start;
}

void
anf_camera_reveal (AnfCamera *camera, AnfRect rect)
{
  AnfPoint corner = anf_camera_to_screen (camera, (AnfPoint){ rect.x, rect.y });

  camera->offset.x += shift_into_sight (corner.x, rect.width * camera->zoom, camera->width);
  camera->offset.y += shift_into_sight (corner.y, rect.height * camera->zoom, open_height (camera));
}

void
anf_camera_track (AnfCamera *camera, AnfRect from, AnfRect to)
{
  pin (camera, (AnfPoint){ anf_rect_center (to).x, to.y },
       anf_camera_to_screen (camera, (AnfPoint){ anf_rect_center (from).x, from.y }));
}

static double
limit_offset (double offset, double start, double end, double room)
{
  return MAX (MIN (offset, room - LEAST_IN_SIGHT - start), LEAST_IN_SIGHT - end);
}

void
anf_camera_keep_in_sight (AnfCamera *camera, AnfRect bounds)
{
  double zoom = camera->zoom;

  camera->offset.x = limit_offset (camera->offset.x, bounds.x * zoom,
                                   (bounds.x + bounds.width) * zoom, camera->width);
  camera->offset.y = limit_offset (camera->offset.y, bounds.y * zoom,
                                   (bounds.y + bounds.height) * zoom, camera->height);
}
