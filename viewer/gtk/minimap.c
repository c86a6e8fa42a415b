#include "viewer/gtk/minimap.h"

#include "viewer/gtk/desktop.h"

#define MOST_WIDTH 150
#define MOST_HEIGHT 260
#define LEAST_SIDE 48
#define LEAST_FRAME_SIDE 5.0

struct _AnfMinimap
{
  GtkWidget parent;
  AnfGraphView *view;
  cairo_surface_t *picture; /* or NULL */
};

G_DEFINE_FINAL_TYPE (AnfMinimap, anf_minimap, GTK_TYPE_WIDGET)

static const AnfScene *
get_scene (AnfMinimap *self)
{
  return self->view != NULL ? anf_graph_view_get_scene (self->view) : NULL;
}

/* As shares of the scene's width and height. */
static AnfRect
measure_sight (AnfMinimap *self)
{
  const AnfCamera *camera = anf_graph_view_get_camera (self->view);
  AnfRect bounds = get_scene (self)->bounds;
  AnfPoint corner = anf_camera_to_scene (camera, (AnfPoint){ 0, 0 });
  double width = MAX (bounds.width, 1), height = MAX (bounds.height, 1);

  return (AnfRect){ (corner.x - bounds.x) / width, (corner.y - bounds.y) / height,
                    camera->width / camera->zoom / width, camera->height / camera->zoom / height };
}

static gboolean
is_needed (AnfMinimap *self)
{
  AnfRect sight = get_scene (self) != NULL ? measure_sight (self) : (AnfRect){ 0, 0, 1, 1 };

  return sight.x > 0.01 || sight.y > 0.01 || sight.x + sight.width < 0.99
         || sight.y + sight.height < 0.99;
}

void
anf_minimap_invalidate (AnfMinimap *self)
{
  g_clear_pointer (&self->picture, cairo_surface_destroy);
  gtk_widget_queue_resize (GTK_WIDGET (self));
}

void
anf_minimap_set_view (AnfMinimap *self, AnfGraphView *view)
{
  g_set_weak_pointer (&self->view, view);
  g_signal_connect_object (view, "moved", G_CALLBACK (gtk_widget_queue_draw), self,
                           G_CONNECT_SWAPPED);
}

static void
on_drag (AnfMinimap *self, double x, double y, GtkGesture *drag)
{
  AnfCamera camera = *anf_graph_view_get_camera (self->view);
  AnfRect bounds = get_scene (self) != NULL ? get_scene (self)->bounds : (AnfRect){ 0 };

  gtk_gesture_get_point (drag, gtk_gesture_single_get_current_sequence (GTK_GESTURE_SINGLE (drag)),
                         &x, &y);
  x = bounds.x + bounds.width * x / gtk_widget_get_width (GTK_WIDGET (self));
  y = bounds.y + bounds.height * y / gtk_widget_get_height (GTK_WIDGET (self));
  camera.offset =
      (AnfPoint){ camera.width / 2 - x * camera.zoom, camera.height / 2 - y * camera.zoom };
  anf_graph_view_set_camera (self->view, &camera);
}

static gboolean
anf_minimap_contains (GtkWidget *widget, double x, double y)
{
  return is_needed (ANF_MINIMAP (widget))
         && GTK_WIDGET_CLASS (anf_minimap_parent_class)->contains (widget, x, y);
}

/* It has the scene's proportions, as far as it can still be pointed at. */
static void
anf_minimap_measure (GtkWidget *widget, GtkOrientation orientation, int for_size, int *least,
                     int *natural, int *least_baseline, int *natural_baseline)
{
  const AnfScene *scene = get_scene (ANF_MINIMAP (widget));
  double width = scene != NULL ? MAX (scene->bounds.width, 1) : 1,
         height = scene != NULL ? MAX (scene->bounds.height, 1) : 1;
  double scale = MIN (MOST_WIDTH / width, MOST_HEIGHT / height);

  *least = *natural =
      MAX (LEAST_SIDE, scale * (orientation == GTK_ORIENTATION_HORIZONTAL ? width : height));
}

static cairo_surface_t *
paint_picture (AnfMinimap *self, int width, int height)
{
  int scale = gtk_widget_get_scale_factor (GTK_WIDGET (self));
  cairo_surface_t *picture =
      cairo_image_surface_create (CAIRO_FORMAT_ARGB32, scale * width, scale * height);
  AnfMarks marks = { NULL, anf_graph_view_get_marks (self->view)->found };
  cairo_t *cr;

  cairo_surface_set_device_scale (picture, scale, scale);
  cr = cairo_create (picture);
  anf_scene_paint_overview (get_scene (self), cr, anf_palette_of_desktop (), width, height, &marks);
  cairo_destroy (cr);
  return picture;
}

static void
set_color (cairo_t *cr, AnfColor color, double alpha)
{
  cairo_set_source_rgba (cr, (color >> 16) / 255.0, (color >> 8 & 0xff) / 255.0,
                         (color & 0xff) / 255.0, alpha);
}

/* Cairo's coordinates are limited, and the part in sight may be far larger than the scene. */
static void
add_sight (cairo_t *cr, AnfRect sight, int width, int height)
{
  double left = CLAMP (sight.x * width, 1, width - LEAST_FRAME_SIDE - 1),
         top = CLAMP (sight.y * height, 1, height - LEAST_FRAME_SIDE - 1);

  cairo_rectangle (
      cr, left, top,
      CLAMP ((sight.x + sight.width) * width - left, LEAST_FRAME_SIDE, width - 1 - left),
      CLAMP ((sight.y + sight.height) * height - top, LEAST_FRAME_SIDE, height - 1 - top));
}

static void
anf_minimap_snapshot (GtkWidget *widget, GtkSnapshot *snapshot)
{
  AnfMinimap *self = ANF_MINIMAP (widget);
  const AnfPalette *palette = anf_palette_of_desktop ();
  int width = gtk_widget_get_width (widget), height = gtk_widget_get_height (widget);
  cairo_t *cr;

  if (!is_needed (self))
    return;
  if (self->picture == NULL)
    self->picture = paint_picture (self, width, height);
  cr = gtk_snapshot_append_cairo (snapshot, &GRAPHENE_RECT_INIT (0, 0, width, height));
  set_color (cr, palette->canvas, 1);
  cairo_paint (cr);
  cairo_set_source_surface (cr, self->picture, 0, 0);
  cairo_paint (cr);
  cairo_set_line_width (cr, 1);
  cairo_rectangle (cr, 0.5, 0.5, width - 1, height - 1);
  set_color (cr, palette->border, 1);
  cairo_stroke (cr);
  add_sight (cr, measure_sight (self), width, height);
  set_color (cr, palette->text, 0.1);
  cairo_fill_preserve (cr);
  set_color (cr, palette->text, 0.7);
  cairo_stroke (cr);
  cairo_destroy (cr);
}

static void
anf_minimap_dispose (GObject *object)
{
  g_clear_weak_pointer (&ANF_MINIMAP (object)->view);
  g_clear_pointer (&ANF_MINIMAP (object)->picture, cairo_surface_destroy);
  G_OBJECT_CLASS (anf_minimap_parent_class)->dispose (object);
}

static void
anf_minimap_class_init (AnfMinimapClass *class)
{
  G_OBJECT_CLASS (class)->dispose = anf_minimap_dispose;
  GTK_WIDGET_CLASS (class)->contains = anf_minimap_contains;
  GTK_WIDGET_CLASS (class)->measure = anf_minimap_measure;
  GTK_WIDGET_CLASS (class)->snapshot = anf_minimap_snapshot;
  gtk_widget_class_set_accessible_role (GTK_WIDGET_CLASS (class), GTK_ACCESSIBLE_ROLE_IMG);
}

static void
anf_minimap_init (AnfMinimap *self)
{
  GtkGesture *drag = gtk_gesture_drag_new ();

  g_signal_connect_swapped (drag, "drag-begin", G_CALLBACK (on_drag), self);
  g_signal_connect_swapped (drag, "drag-update", G_CALLBACK (on_drag), self);
  gtk_widget_add_controller (GTK_WIDGET (self), GTK_EVENT_CONTROLLER (drag));
  g_signal_connect (self, "notify::scale-factor", G_CALLBACK (anf_minimap_invalidate), NULL);
  anf_desktop_watch_style (G_CALLBACK (anf_minimap_invalidate), self);
}
