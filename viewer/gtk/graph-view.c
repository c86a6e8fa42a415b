#include "viewer/gtk/graph-view.h"

#include "viewer/scene/camera.h"
#include "viewer/scene/paint.h"

#include <adwaita.h>
#include <math.h>

#define LEGEND_MARGIN 12.0
#define PIXELS_PER_NOTCH 90.0
#define ZOOM_PER_NOTCH 1.2

struct _AnfGraphView
{
  GtkWidget parent;
  const AnfScene *scene;
  const AnfNode *selected;
  AnfCamera camera;
  gboolean has_moved; /* since the first view of a scene */
  AnfPoint pointer;

  /* Until the widget has a size, the first view can't be chosen. */
  gboolean needs_first_view;
  const AnfSceneBox *first_box;

  AnfCamera drag_start;
  gboolean has_dragged;
  double pinch_start_zoom;
};

G_DEFINE_FINAL_TYPE (AnfGraphView, anf_graph_view, GTK_TYPE_WIDGET)

static guint node_picked_signal;

static void
camera_moved (AnfGraphView *self)
{
  self->has_moved = TRUE;
  if (self->scene != NULL)
    anf_camera_keep_in_sight (&self->camera, self->scene->bounds);
  gtk_widget_queue_draw (GTK_WIDGET (self));
}

static void
take_first_view (AnfGraphView *self)
{
  if (!self->needs_first_view || self->camera.width == 0)
    return;
  self->needs_first_view = FALSE;
  anf_camera_start (&self->camera, self->scene);
  if (self->first_box != NULL)
    anf_camera_reveal (&self->camera, self->first_box->rect);
}

void
anf_graph_view_set_scene (AnfGraphView *self, const AnfScene *scene)
{
  self->scene = scene;
  self->selected = NULL;
  self->first_box = NULL;
  self->has_moved = FALSE;
  self->needs_first_view = scene != NULL;
  take_first_view (self);
  gtk_widget_queue_draw (GTK_WIDGET (self));
}

void
anf_graph_view_replace_scene (AnfGraphView *self, const AnfScene *scene, const AnfSceneBox *from,
                              const AnfSceneBox *to)
{
  self->scene = scene;
  self->selected = NULL;
  self->first_box = to;
  if (to != NULL && from != NULL)
    anf_camera_track (&self->camera, from->rect, to->rect);
  else if (to != NULL)
    anf_camera_reveal (&self->camera, to->rect);
  camera_moved (self);
}

void
anf_graph_view_set_selected (AnfGraphView *self, const AnfNode *node)
{
  self->selected = node;
  gtk_widget_queue_draw (GTK_WIDGET (self));
}

static AnfPoint
middle (AnfGraphView *self)
{
  return (AnfPoint){ self->camera.width / 2, self->camera.height / 2 };
}

static const AnfSceneBox *
central_box (AnfGraphView *self)
{
  return self->scene != NULL
             ? anf_scene_nearest (self->scene, anf_camera_to_scene (&self->camera, middle (self)))
             : NULL;
}

const AnfSceneBox *
anf_graph_view_get_landmark (AnfGraphView *self)
{
  return self->has_moved ? central_box (self) : NULL;
}

void
anf_graph_view_reveal (AnfGraphView *self, const AnfSceneBox *box)
{
  self->first_box = box;
  anf_camera_reveal (&self->camera, box->rect);
  camera_moved (self);
}

static const AnfSceneBox *
selected_box (AnfGraphView *self)
{
  return self->scene != NULL ? anf_scene_find (self->scene, self->selected) : NULL;
}

static void
zoom_at (AnfGraphView *self, double zoom, AnfPoint fixed)
{
  if (self->scene == NULL)
    return;
  anf_camera_zoom (&self->camera, zoom, fixed, self->scene->bounds);
  camera_moved (self);
}

void
anf_graph_view_zoom_by (AnfGraphView *self, double factor)
{
  const AnfSceneBox *box = selected_box (self);
  AnfPoint fixed = box != NULL ? anf_camera_to_screen (&self->camera, anf_rect_center (box->rect))
                               : middle (self);

  if (!anf_rect_contains ((AnfRect){ 0, 0, self->camera.width, self->camera.height }, fixed))
    fixed = middle (self);
  zoom_at (self, self->camera.zoom * factor, fixed);
}

void
anf_graph_view_reset_zoom (AnfGraphView *self)
{
  anf_graph_view_zoom_by (self, 1 / self->camera.zoom);
  if (selected_box (self) != NULL)
    anf_graph_view_reveal (self, selected_box (self));
}

void
anf_graph_view_fit (AnfGraphView *self)
{
  if (self->scene != NULL)
    anf_camera_fit (&self->camera, self->scene->bounds);
  camera_moved (self);
}

static void
pick (AnfGraphView *self, const AnfSceneBox *box)
{
  g_signal_emit (self, node_picked_signal, 0, box != NULL ? box->node : NULL);
}

static void
on_drag_begin (AnfGraphView *self)
{
  gtk_widget_grab_focus (GTK_WIDGET (self));
  self->drag_start = self->camera;
  self->has_dragged = FALSE;
}

static void
on_drag_update (AnfGraphView *self, double dx, double dy)
{
  self->has_dragged |= gtk_drag_check_threshold (GTK_WIDGET (self), 0, 0, dx, dy);
  if (!self->has_dragged)
    return;
  gtk_widget_set_cursor_from_name (GTK_WIDGET (self), "grabbing");
  self->camera.offset =
      (AnfPoint){ self->drag_start.offset.x + dx, self->drag_start.offset.y + dy };
  camera_moved (self);
}

/* A drag that went nowhere is a click. */
static void
on_drag_end (AnfGraphView *self, double dx, double dy, GtkGestureDrag *drag)
{
  const AnfSceneBox *box;
  AnfPoint point;

  gtk_widget_set_cursor (GTK_WIDGET (self), NULL);
  if (self->has_dragged || self->scene == NULL
      || !gtk_gesture_drag_get_start_point (drag, &point.x, &point.y))
    return;
  point = anf_camera_to_scene (&self->camera, point);
  box = anf_scene_pick (self->scene, point);
  if (box != NULL && !anf_rect_contains (box->rect, point))
    anf_graph_view_reveal (self, box);
  pick (self, box);
}

static void
on_motion (AnfGraphView *self, double x, double y)
{
  self->pointer = (AnfPoint){ x, y };
}

static gboolean
on_scroll (AnfGraphView *self, double dx, double dy, GtkEventControllerScroll *scroll)
{
  GdkModifierType state =
      gtk_event_controller_get_current_event_state (GTK_EVENT_CONTROLLER (scroll));
  double pixels =
      gtk_event_controller_scroll_get_unit (scroll) == GDK_SCROLL_UNIT_WHEEL ? PIXELS_PER_NOTCH : 1;

  if (state & GDK_CONTROL_MASK)
    zoom_at (self, self->camera.zoom * pow (ZOOM_PER_NOTCH, -dy * pixels / PIXELS_PER_NOTCH),
             self->pointer);
  else
    {
      self->camera.offset.x -= pixels * (state & GDK_SHIFT_MASK ? dy : dx);
      self->camera.offset.y -= pixels * (state & GDK_SHIFT_MASK ? dx : dy);
      camera_moved (self);
    }
  return GDK_EVENT_STOP;
}

static void
on_pinch_begin (AnfGraphView *self)
{
  self->pinch_start_zoom = self->camera.zoom;
  self->has_dragged = TRUE;
}

static void
on_pinch (AnfGraphView *self, double scale, GtkGesture *pinch)
{
  AnfPoint center;

  if (gtk_gesture_get_bounding_box_center (pinch, &center.x, &center.y))
    zoom_at (self, self->pinch_start_zoom * scale, center);
}

/* With nothing selected, any arrow starts from the middle of the view. */
static void
move_selection (GtkWidget *widget, const char *action, GVariant *heading)
{
  AnfGraphView *self = ANF_GRAPH_VIEW (widget);
  const AnfSceneBox *box = selected_box (self);

  box = box != NULL ? anf_scene_step (self->scene, box, g_variant_get_uint32 (heading))
                    : central_box (self);
  if (box == NULL)
    return;
  anf_graph_view_reveal (self, box);
  pick (self, box);
}

static void
anf_graph_view_snapshot (GtkWidget *widget, GtkSnapshot *snapshot)
{
  AnfGraphView *self = ANF_GRAPH_VIEW (widget);
  const AnfPalette *palette =
      anf_palette_get (adw_style_manager_get_dark (adw_style_manager_get_default ()));
  const AnfCamera *camera = &self->camera;
  AnfPoint legend;
  cairo_t *cr;

  if (self->scene == NULL)
    return;
  cr = gtk_snapshot_append_cairo (snapshot,
                                  &GRAPHENE_RECT_INIT (0, 0, camera->width, camera->height));
  cairo_save (cr);
  cairo_translate (cr, camera->offset.x, camera->offset.y);
  cairo_scale (cr, camera->zoom, camera->zoom);
  anf_scene_paint (self->scene, cr, palette, camera->zoom, self->selected);
  cairo_restore (cr);
  legend.x = MAX (camera->width - LEGEND_MARGIN - anf_scene_legend_width (self->scene), 0);
  legend.y = camera->height - LEGEND_MARGIN - ANF_LEGEND_HEIGHT;
  anf_scene_paint_legend (self->scene, cr, palette, legend);
  cairo_destroy (cr);
}

static void
anf_graph_view_size_allocate (GtkWidget *widget, int width, int height, int baseline)
{
  AnfGraphView *self = ANF_GRAPH_VIEW (widget);

  self->camera.offset.x += (width - self->camera.width) / 2;
  self->camera.width = width;
  self->camera.height = height;
  take_first_view (self);
}

static void
anf_graph_view_class_init (AnfGraphViewClass *class)
{
  static const guint keys[] = {
    [ANF_HEADING_UP] = GDK_KEY_Up,
    [ANF_HEADING_DOWN] = GDK_KEY_Down,
    [ANF_HEADING_LEFT] = GDK_KEY_Left,
    [ANF_HEADING_RIGHT] = GDK_KEY_Right,
  };
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  widget_class->snapshot = anf_graph_view_snapshot;
  widget_class->size_allocate = anf_graph_view_size_allocate;
  gtk_widget_class_set_accessible_role (widget_class, GTK_ACCESSIBLE_ROLE_IMG);
  gtk_widget_class_install_action (widget_class, "graph.move-selection", "u", move_selection);
  for (guint heading = 0; heading < G_N_ELEMENTS (keys); heading++)
    gtk_widget_class_add_binding_action (widget_class, keys[heading], 0, "graph.move-selection",
                                         "u", heading);
  node_picked_signal = g_signal_new ("node-picked", ANF_TYPE_GRAPH_VIEW, G_SIGNAL_RUN_LAST, 0, NULL,
                                     NULL, NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
}

static void
anf_graph_view_init (AnfGraphView *self)
{
  GtkWidget *widget = GTK_WIDGET (self);
  GtkGesture *drag = gtk_gesture_drag_new (), *pinch = gtk_gesture_zoom_new ();
  GtkEventController *scroll =
      gtk_event_controller_scroll_new (GTK_EVENT_CONTROLLER_SCROLL_BOTH_AXES);
  GtkEventController *motion = gtk_event_controller_motion_new ();

  self->camera.zoom = 1;
  gtk_widget_set_focusable (widget, TRUE);
  g_signal_connect_swapped (drag, "drag-begin", G_CALLBACK (on_drag_begin), self);
  g_signal_connect_swapped (drag, "drag-update", G_CALLBACK (on_drag_update), self);
  g_signal_connect_swapped (drag, "drag-end", G_CALLBACK (on_drag_end), self);
  g_signal_connect_swapped (pinch, "begin", G_CALLBACK (on_pinch_begin), self);
  g_signal_connect_swapped (pinch, "scale-changed", G_CALLBACK (on_pinch), self);
  g_signal_connect_swapped (scroll, "scroll", G_CALLBACK (on_scroll), self);
  g_signal_connect_swapped (motion, "enter", G_CALLBACK (on_motion), self);
  g_signal_connect_swapped (motion, "motion", G_CALLBACK (on_motion), self);
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (drag));
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (pinch));
  gtk_widget_add_controller (widget, scroll);
  gtk_widget_add_controller (widget, motion);
  g_signal_connect_object (adw_style_manager_get_default (), "notify::dark",
                           G_CALLBACK (gtk_widget_queue_draw), self, G_CONNECT_SWAPPED);
}
