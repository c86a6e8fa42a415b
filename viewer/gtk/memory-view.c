#include "viewer/gtk/memory-view.h"

#include "core/error.h"
#include "core/text.h"
#include "debug/memory.h"
#include "debug/plans.h"
#include "viewer/gtk/detail-list.h"
#include "viewer/gtk/job.h"
#include "viewer/gtk/labels.h"
#include "viewer/gtk/memory-chart.h"

#define LONGEST_TEXT 1000
#define N_HOLDERS_OPEN 20
#define N_BUFFERS_OPEN 3

struct _AnfMemoryView
{
  AnfPane parent;
  GtkStack *stack;
  GtkWidget *plan_page;
  GtkLabel *summary;
  AnfMemoryChart *chart;
  GtkLabel *step;
  AnfDetailList *holders;
  AdwStatusPage *no_plan;
  GtkButton *go_to_plan;

  AnfReading *reading; /* that the two below are of */
  AnfMemoryMap *map;
  const AnfSnapshot *nearest;
  GCancellable *mapping;
  GCancellable *listing;
};

G_DEFINE_FINAL_TYPE (AnfMemoryView, anf_memory_view, ANF_TYPE_PANE)

/* For a plan, or for what is alive in one of its steps. */
typedef struct
{
  AnfReading *reading;
  AnfMemoryMap *map;
  const AnfSnapshot *nearest;
  GError *error;
  guint step;
  GPtrArray *sections;
} Request;

static void
request_free (gpointer data)
{
  Request *request = data;

  g_clear_pointer (&request->sections, g_ptr_array_unref);
  g_clear_pointer (&request->map, anf_memory_map_unref);
  g_clear_error (&request->error);
  anf_reading_replace (&request->reading, NULL);
  g_free (request);
}

static void
add_buffers (GPtrArray *sections, const AnfMemoryHolder *holder)
{
  for (guint i = 0; i < holder->buffers->len; i++)
    {
      const AnfPlannedBuffer *buffer = holder->buffers->pdata[i];
      const AnfNode *node = anf_planned_buffer_op (buffer, 0)->node;
      g_autofree char *size = g_format_size (buffer->bytes);

      if (node != NULL && buffer->kind == ANF_BUFFER_VALUE && buffer->element == NULL)
        anf_sections_add_link (sections, size, node);
      else
        anf_sections_add (
            sections,
            (AnfDetail){ g_strdup (size), anf_planned_buffer_describe (buffer), .node = node });
    }
}

/* "42% · net.py:12  y = f(x)", without the file's folders. */
static char *
make_title (const AnfMemoryHolder *holder, gint64 alive)
{
  const char *place = holder->place, *text = strstr (place, "  ");
  const char *slash = text != NULL ? memrchr (place, '/', text - place) : NULL;

  return g_strdup_printf ("%.0f%% · %s", 100.0 * holder->bytes / MAX (alive, 1),
                          slash != NULL ? slash + 1 : place);
}

static void
add_running (GPtrArray *sections, const AnfPlannedOp *op)
{
  anf_sections_begin (sections, NULL, 1);
  if (op->node != NULL)
    anf_sections_add_link (sections, "running", op->node);
  else
    anf_sections_add_text (sections, "running", op->name);
}

static void
find_holders (gpointer data, GCancellable *cancellable)
{
  Request *request = data;
  const AnfMemoryPlan *plan = request->map->plan;
  g_autoptr (GPtrArray) holders = anf_memory_find_holders (plan, request->step);
  gint64 alive = anf_memory_map_bytes_alive (request->map, request->step);

  request->sections = anf_sections_new ();
  if (request->step < plan->steps->len)
    add_running (request->sections, &g_array_index (plan->steps, AnfPlannedOp, request->step));
  anf_sections_begin (request->sections, "Warnings", 1);
  for (guint i = 0; i < plan->warnings->len; i++)
    anf_sections_add_text (request->sections, NULL, plan->warnings->pdata[i]);
  for (guint i = 0; i < holders->len; i++)
    {
      g_autofree char *title = i < N_HOLDERS_OPEN ? make_title (holders->pdata[i], alive) : NULL;

      if (i <= N_HOLDERS_OPEN)
        anf_sections_begin (request->sections, title != NULL ? title : "Elsewhere", N_BUFFERS_OPEN);
      add_buffers (request->sections, holders->pdata[i]);
    }
}

static void
show_holders (gpointer owner, gpointer data)
{
  AnfMemoryView *self = owner;
  const Request *request = data;
  g_autofree char *size = g_format_size (anf_memory_map_bytes_alive (request->map, request->step));
  g_autoptr (GString) text = g_string_new (NULL);

  g_string_printf (text, "%s alive at %sstep %u", size,
                   request->step == request->map->peak.step ? "the peak, " : "", request->step);
  anf_label_set_users_text (self->step, text->str, LONGEST_TEXT);
  anf_detail_list_show (self->holders, request->reading, request->sections);
}

static void
on_step_picked (AnfMemoryView *self)
{
  static const AnfJobKind listing = { find_holders, show_holders, request_free };
  Request request = { anf_reading_ref (self->reading), anf_memory_map_ref (self->map),
                      .step = anf_memory_chart_get_step (self->chart) };

  anf_job_start (&self->listing, &listing, self, g_memdup2 (&request, sizeof request));
}

static void
on_node_picked (AnfMemoryView *self, const AnfNode *node)
{
  anf_pane_activate_node (ANF_PANE (self), self->reading, node);
}

static void
show_selection (AnfPane *pane, const AnfNode *node)
{
  AnfMemoryView *self = ANF_MEMORY_VIEW (pane);

  anf_memory_chart_set_selected (self->chart, anf_pane_get_selected (pane, self->reading));
}

static void
show_summary (AnfMemoryView *self)
{
  const AnfMemoryPlan *plan = self->map->plan;
  g_autofree char *arena = g_format_size (plan->arena_bytes),
                  *bound = g_format_size (self->map->peak.bytes),
                  *scratch = g_format_size (plan->scratch_bytes);
  g_autoptr (GString) text = g_string_new (NULL);

  g_string_printf (text, "%s %s · lower bound %s · %u buffer%s",
                   plan->regions->len > 0 ? "In all" : "Arena", arena, bound, plan->buffers->len,
                   anf_plural (plan->buffers->len));
  for (guint i = 0; i < plan->regions->len; i++)
    {
      const AnfMemoryRegion *region = &g_array_index (plan->regions, AnfMemoryRegion, i);
      g_autofree char *size = g_format_size (region->bytes);

      g_string_append_printf (text, " · %s %s", region->name, size);
    }
  if (plan->scratch_bytes > 0)
    g_string_append_printf (text, " · scratch %s", scratch);
  if (plan->n_heap_values > 0)
    g_string_append_printf (text, " · %u on the heap, outside the arena", plan->n_heap_values);
  gtk_label_set_text (self->summary, text->str);
  gtk_widget_set_tooltip_text (GTK_WIDGET (self->summary), text->str);
}

static void
show_no_plan (AnfMemoryView *self, const GError *error)
{
  const char *advice = self->reading->place.dump->plan_advice;
  g_autofree char *way_out = g_strconcat (
      "For a plan: ", advice != NULL ? advice : "open the folder of a dump", ".", NULL);
  g_autofree char *text =
      anf_text_abridge (error != NULL           ? error->message
                        : self->nearest != NULL ? "Memory is planned in another stage."
                                                : way_out,
                        LONGEST_TEXT);
  g_autofree char *markup = g_markup_escape_text (text, -1);
  g_autofree char *stage = anf_text_abridge (self->nearest != NULL ? self->nearest->stage : "", 60);
  g_autofree char *label = g_strconcat ("Go to ", stage, NULL);

  adw_status_page_set_title (self->no_plan, error != NULL ? "This Memory Plan Can’t Be Read"
                                                          : "This Snapshot Has No Memory Plan");
  adw_status_page_set_description (self->no_plan, markup);
  gtk_button_set_label (self->go_to_plan, label);
  gtk_widget_set_visible (GTK_WIDGET (self->go_to_plan), self->nearest != NULL);
}

static void
make_map (gpointer data, GCancellable *cancellable)
{
  Request *request = data;
  AnfPlace place = request->reading->place;
  AnfMemoryPlan *plan = NULL;

  if (anf_reading_is_current (request->reading))
    plan = anf_plans_read (place.dump, place.snapshot, request->reading->module, &request->error);
  else
    g_set_error (&request->error, ANF_ERROR, ANF_ERROR_INVALID,
                 "%s or its base has changed since it was read", place.snapshot->path);
  if (plan != NULL)
    request->map = anf_memory_map_new (plan);
  else
    request->nearest = anf_plans_find_nearest (place.dump, place.snapshot);
}

static void
show_map (gpointer owner, gpointer data)
{
  AnfMemoryView *self = owner;
  Request *request = data;
  gboolean had_focus = gtk_widget_get_focus_child (GTK_WIDGET (self)) != NULL;

  anf_job_cancel (&self->listing);
  anf_detail_list_show (self->holders, NULL, NULL);
  g_clear_pointer (&self->map, anf_memory_map_unref);
  self->map = g_steal_pointer (&request->map);
  self->nearest = request->nearest;
  anf_reading_replace (&self->reading, request->reading);
  anf_memory_chart_set_map (self->chart, self->map);
  show_selection (ANF_PANE (self), NULL);
  if (self->map != NULL)
    show_summary (self);
  else if (self->reading != NULL)
    show_no_plan (self, request->error);
  gtk_stack_set_visible_child (self->stack, self->map == NULL && self->reading != NULL
                                                ? GTK_WIDGET (self->no_plan)
                                                : self->plan_page);
  gtk_widget_set_opacity (self->plan_page, self->map != NULL);
  if (had_focus)
    gtk_widget_grab_focus (GTK_WIDGET (self));
}

static void
show_reading (AnfPane *pane, AnfReading *reading)
{
  static const AnfJobKind mapping = { make_map, show_map, request_free };
  AnfMemoryView *self = ANF_MEMORY_VIEW (pane);

  anf_job_cancel (&self->mapping);
  if (reading != NULL)
    anf_job_start (&self->mapping, &mapping, self,
                   g_memdup2 (&(Request){ anf_reading_ref (reading) }, sizeof (Request)));
  else
    show_map (self, &(Request){ NULL });
}

static void
on_go_to_plan_clicked (AnfMemoryView *self)
{
  anf_pane_activate_place (ANF_PANE (self), self->reading, self->nearest, NULL);
}

static gboolean
anf_memory_view_grab_focus (GtkWidget *widget)
{
  AnfMemoryView *self = ANF_MEMORY_VIEW (widget);

  if (gtk_stack_get_visible_child (self->stack) == self->plan_page)
    return gtk_widget_grab_focus (GTK_WIDGET (self->chart));
  return gtk_widget_grab_focus (self->nearest != NULL ? GTK_WIDGET (self->go_to_plan)
                                                      : GTK_WIDGET (self->no_plan));
}

static void
anf_memory_view_dispose (GObject *object)
{
  AnfMemoryView *self = ANF_MEMORY_VIEW (object);

  anf_job_cancel (&self->mapping);
  anf_job_cancel (&self->listing);
  G_OBJECT_CLASS (anf_memory_view_parent_class)->dispose (object);
  g_clear_pointer (&self->map, anf_memory_map_unref);
  anf_reading_replace (&self->reading, NULL);
}

static void
anf_memory_view_class_init (AnfMemoryViewClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->dispose = anf_memory_view_dispose;
  widget_class->grab_focus = anf_memory_view_grab_focus;
  ANF_PANE_CLASS (class)->show_reading = show_reading;
  ANF_PANE_CLASS (class)->show_selection = show_selection;

  g_type_ensure (ANF_TYPE_DETAIL_LIST);
  g_type_ensure (ANF_TYPE_MEMORY_CHART);
  gtk_widget_class_set_css_name (widget_class, "memorypane");
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/memory-view.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfMemoryView, stack);
  gtk_widget_class_bind_template_child (widget_class, AnfMemoryView, plan_page);
  gtk_widget_class_bind_template_child (widget_class, AnfMemoryView, summary);
  gtk_widget_class_bind_template_child (widget_class, AnfMemoryView, chart);
  gtk_widget_class_bind_template_child (widget_class, AnfMemoryView, step);
  gtk_widget_class_bind_template_child (widget_class, AnfMemoryView, holders);
  gtk_widget_class_bind_template_child (widget_class, AnfMemoryView, no_plan);
  gtk_widget_class_bind_template_child (widget_class, AnfMemoryView, go_to_plan);
  gtk_widget_class_bind_template_callback (widget_class, on_step_picked);
  gtk_widget_class_bind_template_callback (widget_class, on_node_picked);
  gtk_widget_class_bind_template_callback (widget_class, on_go_to_plan_clicked);
  gtk_widget_class_bind_template_callback (widget_class, anf_memory_chart_go_to_peak);
  gtk_widget_class_bind_template_callback (widget_class, anf_memory_chart_zoom_in);
  gtk_widget_class_bind_template_callback (widget_class, anf_memory_chart_zoom_out);
  gtk_widget_class_bind_template_callback (widget_class, anf_memory_chart_fit);
}

static void
anf_memory_view_init (AnfMemoryView *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}
