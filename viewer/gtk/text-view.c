#include "viewer/gtk/text-view.h"

#include "core/text.h"
#include "viewer/gtk/job.h"
#include "viewer/gtk/labels.h"
#include "viewer/gtk/listing-view.h"
#include "viewer/gtk/scrolling.h"
#include "viewer/gtk/syntax.h"

#define LONGEST_STATUS 1000

struct _AnfTextView
{
  AnfPane parent;
  GtkLabel *status;
  GtkToggleButton *compare;
  GtkToggleButton *wrap;
  GtkSearchEntry *search;
  AnfListingView *view;

  AnfReading *reading;
  AnfReading *shown; /* it lags behind @reading while that is being listed */
  GCancellable *listing;
};

G_DEFINE_FINAL_TYPE (AnfTextView, anf_text_view, ANF_TYPE_PANE)

typedef struct
{
  AnfReading *reading;
  gboolean compares;
  AnfListing *listing;
  GError *error;
} Request;

static void
request_free (gpointer data)
{
  Request *request = data;

  g_clear_pointer (&request->listing, anf_listing_free);
  g_clear_error (&request->error);
  anf_reading_replace (&request->reading, NULL);
  g_free (request);
}

static void
make_listing (gpointer data, GCancellable *cancellable)
{
  Request *request = data;
  const AnfDiff *diff = request->reading->diff;
  g_autoptr (AnfListing) before = NULL;

  request->listing = anf_listing_read (request->reading->module, &request->error);
  if (request->listing == NULL || !request->compares || diff == NULL
      || g_cancellable_is_cancelled (cancellable))
    return;
  before = anf_listing_read (diff->before, &request->error);
  if (before != NULL && !g_cancellable_is_cancelled (cancellable))
    request->listing = anf_listing_compare (g_steal_pointer (&before), request->listing, diff);
}

static char *
describe (const Request *request)
{
  const AnfListing *listing = request->listing;
  const AnfReading *reading = request->reading;

  if (request->error != NULL)
    return g_strdup (request->error->message);
  if (reading == NULL)
    return g_strdup ("");
  if (!listing->is_comparison)
    return g_strdup_printf ("%s%s%s", reading->place.snapshot->file,
                            listing->is_printed ? " · binary, shown in Anfora’s syntax" : "",
                            request->compares ? " · no stage to compare with" : "");
  if (listing->n_added + listing->n_removed == 0)
    return g_strdup_printf ("No node differs from %s", reading->base.snapshot->stage);
  return g_strdup_printf ("Since %s: %u line%s added, %u removed", reading->base.snapshot->stage,
                          listing->n_added, anf_plural (listing->n_added), listing->n_removed);
}

/* A node of the base that the listing lacks is shown by its counterpart. */
static const AnfNode *
find_marked (AnfTextView *self)
{
  const AnfNode *node = anf_pane_get_selected (ANF_PANE (self), self->shown);
  const AnfNode *other = node != NULL && self->shown->diff != NULL
                             ? anf_diff_counterpart (self->shown->diff, node)
                             : NULL;

  if (other == NULL || gtk_toggle_button_get_active (self->compare))
    return node;
  return (anf_node_is_value (other) ? other->graph : other->target)->module == self->shown->module
             ? other
             : node;
}

static void
show_listing (gpointer owner, gpointer data)
{
  AnfTextView *self = owner;
  Request *request = data;
  g_autofree char *status = describe (request);
  g_autoptr (AnfReading) old = g_steal_pointer (&self->shown);

  anf_reading_replace (&self->shown, request->reading);
  anf_label_set_users_text (self->status, status, LONGEST_STATUS);
  anf_widget_set_css_class (self->status, "error", request->error != NULL);
  anf_listing_view_set_listing (self->view, g_steal_pointer (&request->listing),
                                find_marked (self));
}

static void
list (AnfTextView *self)
{
  static const AnfJobKind listing = { make_listing, show_listing, request_free };
  Request request = { .compares = gtk_toggle_button_get_active (self->compare) };

  anf_job_cancel (&self->listing);
  anf_reading_replace (&request.reading, self->reading);
  if (self->reading != NULL)
    anf_job_start (&self->listing, &listing, self, g_memdup2 (&request, sizeof request));
  else
    show_listing (self, &request);
}

static void
show_reading (AnfPane *pane, AnfReading *reading)
{
  AnfTextView *self = ANF_TEXT_VIEW (pane);

  anf_reading_replace (&self->reading, reading);
  if (self->listing == NULL && anf_readings_share_modules (self->shown, reading))
    anf_reading_replace (&self->shown, reading);
  else
    list (self);
}

static void
show_selection (AnfPane *pane, const AnfNode *node)
{
  AnfTextView *self = ANF_TEXT_VIEW (pane);

  if (self->listing == NULL)
    anf_listing_view_mark (self->view, find_marked (self), TRUE);
}

/* The cursor stays with the user, even if the window selects what the node became. */
static void
on_node_picked (AnfTextView *self, const AnfNode *node)
{
  anf_pane_activate_node (ANF_PANE (self), self->shown, node);
  anf_listing_view_mark (self->view, find_marked (self), FALSE);
}

static void
on_wrap_toggled (AnfTextView *self)
{
  gtk_text_view_set_wrap_mode (GTK_TEXT_VIEW (self->view), gtk_toggle_button_get_active (self->wrap)
                                                               ? GTK_WRAP_WORD_CHAR
                                                               : GTK_WRAP_NONE);
}

static void
search (AnfTextView *self, int step)
{
  anf_widget_set_css_class (
      self->search, "error",
      !anf_listing_view_search (self->view, gtk_editable_get_text (GTK_EDITABLE (self->search)),
                                step));
}

static void
on_search_changed (AnfTextView *self)
{
  search (self, 0);
}

static void
search_forwards (AnfTextView *self)
{
  search (self, 1);
}

static void
search_backwards (AnfTextView *self)
{
  search (self, -1);
}

static void
on_search_stopped (AnfTextView *self)
{
  gtk_editable_set_text (GTK_EDITABLE (self->search), "");
  gtk_widget_grab_focus (GTK_WIDGET (self->view));
}

static void
begin_search (GtkWidget *widget, const char *action, GVariant *parameter)
{
  AnfTextView *self = ANF_TEXT_VIEW (widget);

  gtk_widget_grab_focus (GTK_WIDGET (self->search));
  gtk_editable_select_region (GTK_EDITABLE (self->search), 0, -1);
}

static void
toggle_comparison (GtkWidget *widget, const char *action, GVariant *parameter)
{
  GtkToggleButton *button = ANF_TEXT_VIEW (widget)->compare;

  gtk_toggle_button_set_active (button, !gtk_toggle_button_get_active (button));
}

static gboolean
anf_text_view_grab_focus (GtkWidget *widget)
{
  return gtk_widget_grab_focus (GTK_WIDGET (ANF_TEXT_VIEW (widget)->view));
}

/* As it is hidden, the scrolled window would jump to the end of an animated scroll. The view then
 * measures lines and scrolls again, which ends that animation twice. */
static void
anf_text_view_unmap (GtkWidget *widget)
{
  anf_scrollable_halt (GTK_SCROLLABLE (ANF_TEXT_VIEW (widget)->view));
  GTK_WIDGET_CLASS (anf_text_view_parent_class)->unmap (widget);
}

static void
anf_text_view_dispose (GObject *object)
{
  AnfTextView *self = ANF_TEXT_VIEW (object);

  anf_job_cancel (&self->listing);
  G_OBJECT_CLASS (anf_text_view_parent_class)->dispose (object);
  anf_reading_replace (&self->reading, NULL);
  anf_reading_replace (&self->shown, NULL);
}

static void
anf_text_view_class_init (AnfTextViewClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->dispose = anf_text_view_dispose;
  widget_class->grab_focus = anf_text_view_grab_focus;
  widget_class->unmap = anf_text_view_unmap;
  ANF_PANE_CLASS (class)->show_reading = show_reading;
  ANF_PANE_CLASS (class)->show_selection = show_selection;
  gtk_widget_class_install_action (widget_class, "text.search", NULL, begin_search);
  gtk_widget_class_install_action (widget_class, "text.compare", NULL, toggle_comparison);
  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_f, GDK_CONTROL_MASK, "text.search",
                                       NULL);
  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_d, GDK_CONTROL_MASK, "text.compare",
                                       NULL);

  anf_syntax_init ();
  g_type_ensure (ANF_TYPE_LISTING_VIEW);
  gtk_widget_class_set_css_name (widget_class, "textpane");
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/text-view.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfTextView, status);
  gtk_widget_class_bind_template_child (widget_class, AnfTextView, compare);
  gtk_widget_class_bind_template_child (widget_class, AnfTextView, wrap);
  gtk_widget_class_bind_template_child (widget_class, AnfTextView, search);
  gtk_widget_class_bind_template_child (widget_class, AnfTextView, view);
  gtk_widget_class_bind_template_callback (widget_class, list);
  gtk_widget_class_bind_template_callback (widget_class, on_node_picked);
  gtk_widget_class_bind_template_callback (widget_class, on_wrap_toggled);
  gtk_widget_class_bind_template_callback (widget_class, on_search_changed);
  gtk_widget_class_bind_template_callback (widget_class, search_forwards);
  gtk_widget_class_bind_template_callback (widget_class, search_backwards);
  gtk_widget_class_bind_template_callback (widget_class, on_search_stopped);
  gtk_widget_class_bind_template_callback (widget_class, anf_listing_view_turn_page);
}

static void
anf_text_view_init (AnfTextView *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));

  /* Highlighting resizes the text while it is drawn, and GTK then refuses to draw the scrollbars
   * until the next frame. So they are drawn first. */
  gtk_widget_insert_before (GTK_WIDGET (self->view),
                            gtk_widget_get_parent (GTK_WIDGET (self->view)), NULL);
}
