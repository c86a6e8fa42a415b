#include "viewer/gtk/memory-chart.h"

#include "core/text.h"
#include "debug/lookup.h"
#include "debug/memory.h"
#include "viewer/gtk/desktop.h"

#include <math.h>

#define ZOOM_STEP 1.5
#define SLACK_PIXELS 3
#define FEWEST_STEPS 4
#define FEWEST_BYTES 64
#define HEADROOM 1.06 /* for the labels of the arena and the lower bound */
#define LONGEST_TOOLTIP 600

struct _AnfMemoryChart
{
  GtkWidget parent;
  AnfMemoryPlot plot;
  AnfMemoryPlot dragged; /* as it was when the drag began */
  gboolean has_moved;
  graphene_point_t pointer;
};

G_DEFINE_FINAL_TYPE (AnfMemoryChart, anf_memory_chart, GTK_TYPE_WIDGET)

static guint node_picked_signal, step_picked_signal;

static void
confine (AnfAxis *axis, double least, double whole)
{
  axis->length = MIN (MAX (axis->length, least), whole);
  axis->start = CLAMP (axis->start, 0, whole - axis->length);
}

static void
on_view_changed (AnfMemoryChart *self)
{
  if (self->plot.map != NULL)
    {
      confine (&self->plot.steps, FEWEST_STEPS, self->plot.map->n_steps);
      confine (&self->plot.bytes, FEWEST_BYTES, self->plot.map->top * HEADROOM);
    }
  gtk_widget_queue_draw (GTK_WIDGET (self));
}

/* @fixed stays where it is. */
static void
zoom (AnfMemoryChart *self, AnfAxis *axis, double factor, double fixed)
{
  double share = (fixed - axis->start) / axis->length;

  share = CLAMP (share, 0, 1);
  fixed = axis->start + share * axis->length;
  axis->length /= factor;
  on_view_changed (self);
  axis->start = fixed - share * axis->length;
  on_view_changed (self);
}

static void
reveal (AnfAxis *axis, double start, double end)
{
  if (end <= axis->start || start >= axis->start + axis->length)
    axis->start = start + MIN (end - start, axis->length) / 2 - axis->length / 2;
}

void
anf_memory_chart_fit (AnfMemoryChart *self)
{
  self->plot.steps = self->plot.bytes = (AnfAxis){ 0, G_MAXDOUBLE };
  on_view_changed (self);
}

void
anf_memory_chart_zoom_in (AnfMemoryChart *self)
{
  zoom (self, &self->plot.steps, ZOOM_STEP, self->plot.step + 0.5);
}

void
anf_memory_chart_zoom_out (AnfMemoryChart *self)
{
  zoom (self, &self->plot.steps, 1 / ZOOM_STEP, self->plot.step + 0.5);
}

static void
look_at (AnfMemoryChart *self, guint step)
{
  self->plot.step = step;
  reveal (&self->plot.steps, step, step + 1.0);
  on_view_changed (self);
  g_signal_emit (self, step_picked_signal, 0);
}

void
anf_memory_chart_go_to_peak (AnfMemoryChart *self)
{
  if (self->plot.map != NULL)
    look_at (self, self->plot.map->peak.step);
}

guint
anf_memory_chart_get_step (AnfMemoryChart *self)
{
  return self->plot.step;
}

void
anf_memory_chart_set_map (AnfMemoryChart *self, AnfMemoryMap *map)
{
  const AnfMemoryMap *old = self->plot.map;
  gboolean is_alike =
      old != NULL && map != NULL && old->n_steps == map->n_steps && old->top == map->top;

  g_clear_pointer (&self->plot.map, anf_memory_map_unref);
  self->plot.map = map != NULL ? anf_memory_map_ref (map) : NULL;
  self->plot.selected = NULL;
  if (is_alike)
    {
      on_view_changed (self);
      g_signal_emit (self, step_picked_signal, 0);
      return;
    }
  anf_memory_chart_fit (self);
  anf_memory_chart_go_to_peak (self);
}

static char *
describe (const AnfPlannedBuffer *buffer)
{
  const AnfNode *node = anf_planned_buffer_op (buffer, 0)->node;
  const AnfSource *source = node != NULL ? anf_node_user_source (node) : NULL;
  g_autofree char *name = anf_planned_buffer_describe (buffer);
  g_autofree char *size = g_format_size (buffer->bytes);
  g_autoptr (GString) text = g_string_new (name);

  g_string_append_printf (text, "\n%s at offset %" G_GINT64_FORMAT ", steps %u to %u", size,
                          buffer->offset, buffer->first, buffer->last);
  if (source != NULL)
    g_string_append_printf (text, "\n%s:%u", anf_source_basename (source), source->line);
  return anf_text_abridge (text->str, LONGEST_TOOLTIP);
}

static void
select_buffer (AnfMemoryChart *self, const AnfPlannedBuffer *buffer)
{
  g_autofree char *description = buffer != NULL ? describe (buffer) : g_strdup ("");

  self->plot.selected = buffer;
  if (buffer != NULL)
    {
      reveal (&self->plot.steps, buffer->first, buffer->last + 1.0);
      reveal (&self->plot.bytes, buffer->offset, (double) buffer->offset + buffer->bytes);
    }
  gtk_accessible_update_property (GTK_ACCESSIBLE (self), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION,
                                  description, -1);
  on_view_changed (self);
}

/* A node may have a workspace or a frame too, and the user may have picked that. */
void
anf_memory_chart_set_selected (AnfMemoryChart *self, const AnfNode *node)
{
  if (self->plot.map != NULL
      && (node == NULL || self->plot.selected == NULL
          || anf_planned_buffer_op (self->plot.selected, 0)->node != node))
    select_buffer (self, anf_memory_map_find (self->plot.map, node));
}

static void
pick (AnfMemoryChart *self, const AnfPlannedBuffer *buffer)
{
  if (buffer == NULL)
    return;
  select_buffer (self, buffer);
  if (anf_planned_buffer_op (buffer, 0)->node != NULL)
    g_signal_emit (self, node_picked_signal, 0, anf_planned_buffer_op (buffer, 0)->node);
}

/* A point of the widget, in the plan's terms. */
typedef struct
{
  double step;
  double offset;
  double steps_per_pixel;
  double bytes_per_pixel;
} Spot;

static Spot
locate (AnfMemoryChart *self, double x, double y)
{
  graphene_rect_t area = anf_memory_plot_area (GTK_WIDGET (self));
  double across = self->plot.steps.length / area.size.width,
         up = self->plot.bytes.length / area.size.height;

  return (Spot){ self->plot.steps.start
                     + CLAMP (x - area.origin.x, 0, area.size.width - 0.5) * across,
                 self->plot.bytes.start + (area.origin.y + area.size.height - y) * up, across, up };
}

static const AnfPlannedBuffer *
buffer_at (AnfMemoryChart *self, double x, double y)
{
  graphene_rect_t area = anf_memory_plot_area (GTK_WIDGET (self));
  Spot spot = locate (self, x, y);

  if (!graphene_rect_contains_point (&area, &GRAPHENE_POINT_INIT (x, y)))
    return NULL;
  return anf_memory_map_pick (self->plot.map, spot.step, spot.offset,
                              SLACK_PIXELS * spot.steps_per_pixel,
                              SLACK_PIXELS * spot.bytes_per_pixel);
}

static void
on_drag_begun (AnfMemoryChart *self)
{
  gtk_widget_grab_focus (GTK_WIDGET (self));
  self->dragged = self->plot;
  self->has_moved = FALSE;
}

static void
on_dragged (AnfMemoryChart *self, double dx, double dy)
{
  Spot spot = locate (self, 0, 0);

  self->has_moved |= hypot (dx, dy) > SLACK_PIXELS;
  if (!self->has_moved)
    return;
  self->plot.steps.start = self->dragged.steps.start - dx * spot.steps_per_pixel;
  self->plot.bytes.start = self->dragged.bytes.start + dy * spot.bytes_per_pixel;
  on_view_changed (self);
}

static void
on_drag_ended (AnfMemoryChart *self, double dx, double dy, GtkGestureDrag *drag)
{
  const AnfPlannedBuffer *buffer;
  double x, y;
  guint step;

  if (self->has_moved || self->plot.map == NULL || !gtk_gesture_drag_get_start_point (drag, &x, &y))
    return;
  buffer = buffer_at (self, x, y);
  step = locate (self, x, y).step;
  look_at (self, buffer != NULL ? CLAMP (step, buffer->first, buffer->last) : step);
  pick (self, buffer);
}

static void
on_pointer_moved (AnfMemoryChart *self, double x, double y)
{
  self->pointer = GRAPHENE_POINT_INIT (x, y);
}

static gboolean
on_scrolled (AnfMemoryChart *self, double dx, double dy, GtkEventControllerScroll *scroll)
{
  Spot spot = locate (self, self->pointer.x, self->pointer.y);
  double notch = gtk_event_controller_scroll_get_unit (scroll) == GDK_SCROLL_UNIT_WHEEL ? 1 : 40;

  self->plot.steps.start += dx / notch * 40 * spot.steps_per_pixel;
  if (gtk_event_controller_get_current_event_state (GTK_EVENT_CONTROLLER (scroll))
      & GDK_CONTROL_MASK)
    zoom (self, &self->plot.bytes, pow (ZOOM_STEP, -dy / notch), spot.offset);
  else
    zoom (self, &self->plot.steps, pow (ZOOM_STEP, -dy / notch), spot.step);
  return GDK_EVENT_STOP;
}

static void
go_in_time (AnfMemoryChart *self, int direction)
{
  const AnfPlannedBuffer *next =
      anf_memory_map_next_in_time (self->plot.map, self->plot.selected, direction);

  if (next != NULL)
    look_at (self, next->first);
  pick (self, next);
}

static void
go_in_space (AnfMemoryChart *self, int direction)
{
  const AnfPlannedBuffer *from = self->plot.selected;

  if (from != NULL)
    look_at (self, CLAMP (self->plot.step, from->first, from->last));
  pick (self, anf_memory_map_next_in_space (self->plot.map, from, direction, self->plot.step));
}

static void
zoom_by_key (AnfMemoryChart *self, double factor, gboolean in_bytes)
{
  const AnfPlannedBuffer *selected = self->plot.selected;

  if (in_bytes)
    zoom (self, &self->plot.bytes, factor,
          selected != NULL ? selected->offset + selected->bytes / 2.0 : 0);
  else
    zoom (self, &self->plot.steps, factor, self->plot.step + 0.5);
}

static gboolean
on_key_pressed (AnfMemoryChart *self, guint key, guint code, GdkModifierType modifiers)
{
  gboolean has_control = (modifiers & GDK_CONTROL_MASK) != 0;

  if (self->plot.map == NULL || (modifiers & GDK_ALT_MASK) != 0)
    return GDK_EVENT_PROPAGATE;
  if (key == GDK_KEY_Left || key == GDK_KEY_Right)
    go_in_time (self, key == GDK_KEY_Right ? 1 : -1);
  else if (key == GDK_KEY_Up || key == GDK_KEY_Down)
    go_in_space (self, key == GDK_KEY_Up ? 1 : -1);
  else if (key == GDK_KEY_plus || key == GDK_KEY_equal || key == GDK_KEY_minus)
    zoom_by_key (self, key == GDK_KEY_minus ? 1 / ZOOM_STEP : ZOOM_STEP, has_control);
  else if (key == GDK_KEY_Home)
    anf_memory_chart_go_to_peak (self);
  else if (key == GDK_KEY_f && !has_control)
    anf_memory_chart_fit (self);
  else
    return GDK_EVENT_PROPAGATE;
  return GDK_EVENT_STOP;
}

static gboolean
anf_memory_chart_query_tooltip (GtkWidget *widget, int x, int y, gboolean by_keyboard,
                                GtkTooltip *tooltip)
{
  AnfMemoryChart *self = ANF_MEMORY_CHART (widget);
  const AnfPlannedBuffer *buffer;
  g_autofree char *size = NULL, *text = NULL;
  guint step;

  if (self->plot.map == NULL)
    return FALSE;
  buffer = by_keyboard ? self->plot.selected : buffer_at (self, x, y);
  step = by_keyboard ? self->plot.step : locate (self, x, y).step;
  size = g_format_size (anf_memory_map_bytes_alive (self->plot.map, step));
  text = buffer != NULL ? describe (buffer) : g_strdup_printf ("Step %u: %s alive", step, size);
  gtk_tooltip_set_text (tooltip, text);
  return TRUE;
}

static void
anf_memory_chart_snapshot (GtkWidget *widget, GtkSnapshot *snapshot)
{
  if (ANF_MEMORY_CHART (widget)->plot.map != NULL)
    anf_memory_plot_draw (&ANF_MEMORY_CHART (widget)->plot, widget, snapshot);
}

static void
anf_memory_chart_finalize (GObject *object)
{
  g_clear_pointer (&ANF_MEMORY_CHART (object)->plot.map, anf_memory_map_unref);
  G_OBJECT_CLASS (anf_memory_chart_parent_class)->finalize (object);
}

static void
anf_memory_chart_class_init (AnfMemoryChartClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->finalize = anf_memory_chart_finalize;
  widget_class->snapshot = anf_memory_chart_snapshot;
  widget_class->query_tooltip = anf_memory_chart_query_tooltip;
  node_picked_signal = g_signal_new ("node-picked", ANF_TYPE_MEMORY_CHART, G_SIGNAL_RUN_LAST, 0,
                                     NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
  step_picked_signal = g_signal_new ("step-picked", ANF_TYPE_MEMORY_CHART, G_SIGNAL_RUN_LAST, 0,
                                     NULL, NULL, NULL, G_TYPE_NONE, 0);
  gtk_widget_class_set_css_name (widget_class, "memorychart");
  gtk_widget_class_set_accessible_role (widget_class, GTK_ACCESSIBLE_ROLE_IMG);
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/memory-chart.ui");
  gtk_widget_class_bind_template_callback (widget_class, on_drag_begun);
  gtk_widget_class_bind_template_callback (widget_class, on_dragged);
  gtk_widget_class_bind_template_callback (widget_class, on_drag_ended);
  gtk_widget_class_bind_template_callback (widget_class, on_pointer_moved);
  gtk_widget_class_bind_template_callback (widget_class, on_scrolled);
  gtk_widget_class_bind_template_callback (widget_class, on_key_pressed);
}

static void
anf_memory_chart_init (AnfMemoryChart *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  anf_desktop_watch_style (G_CALLBACK (gtk_widget_queue_draw), self);
}
