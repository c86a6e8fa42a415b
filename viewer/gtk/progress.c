#include "viewer/gtk/progress.h"

#include "core/text.h"

#define TICK_MILLISECONDS 300

struct _AnfProgress
{
  AdwBin parent;
  GtkLabel *label;
  GtkProgressBar *bar;
  GtkActionable *cancel;

  /* One of the two is set. */
  AnfSession *session;
  AnfDebugger *debugger;
  guint timeout;
};

G_DEFINE_FINAL_TYPE (AnfProgress, anf_progress, ADW_TYPE_BIN)

/* Neither phase can tell how far it is, so the bar goes ever more slowly towards the phase's end.
 */
static void
show_load (AnfProgress *self)
{
  const AnfSnapshot *snapshot = anf_session_get_place (self->session).snapshot;
  g_autofree char *file = anf_text_printable (snapshot != NULL ? snapshot->file : "");
  g_autofree char *text = NULL;
  AnfPhase phase = ANF_PHASE_READING;
  double fraction, start;

  anf_session_get_phase (self->session, &phase);
  start = phase == ANF_PHASE_READING ? 0 : 0.5;
  fraction = CLAMP (gtk_progress_bar_get_fraction (self->bar), start, start + 0.5);
  text = g_strdup_printf ("%s %s", phase == ANF_PHASE_READING ? "Reading" : "Laying out", file);
  gtk_label_set_text (self->label, text);
  gtk_progress_bar_set_fraction (self->bar, fraction + (start + 0.5 - fraction) / 4);
}

static void
show_errand (AnfProgress *self)
{
  static const char *const verbs[] = { [ANF_ERRAND_RUN] = "Running",
                                       [ANF_ERRAND_BISECT] = "Bisecting",
                                       [ANF_ERRAND_FIND_NAN] = "Looking for NaN" };
  AnfErrandProgress progress;
  g_autoptr (GString) text = NULL;
  g_autofree char *printable = NULL;

  anf_debugger_get_progress (self->debugger, &progress);
  text = g_string_new (verbs[progress.errand]);
  if (progress.snapshot != NULL)
    g_string_append_printf (text, ": %s", progress.snapshot->stage);
  if (progress.n_all > 1 && progress.errand != ANF_ERRAND_RUN)
    {
      g_string_append_printf (text, ", %u of %u", progress.n_done + 1, progress.n_all);
      gtk_progress_bar_set_fraction (self->bar, (double) progress.n_done / progress.n_all);
    }
  else
    gtk_progress_bar_pulse (self->bar);
  printable = anf_text_printable (text->str);
  gtk_label_set_text (self->label, printable);
}

static gboolean
tick (gpointer data)
{
  AnfProgress *self = data;

  (self->session != NULL ? show_load : show_errand) (self);
  gtk_widget_set_visible (GTK_WIDGET (self), TRUE);
  return G_SOURCE_CONTINUE;
}

static void
stop (AnfProgress *self)
{
  g_clear_handle_id (&self->timeout, g_source_remove);
  gtk_progress_bar_set_fraction (self->bar, 0);
  gtk_widget_set_visible (GTK_WIDGET (self), FALSE);
}

static void
on_state_changed (AnfProgress *self)
{
  if (self->session != NULL ? !anf_session_get_phase (self->session, &(AnfPhase){ 0 })
                            : !anf_debugger_get_progress (self->debugger, NULL))
    stop (self);
  else if (self->timeout == 0)
    self->timeout = g_timeout_add (TICK_MILLISECONDS, tick, self);
}

void
anf_progress_set_session (AnfProgress *self, AnfSession *session)
{
  self->session = g_object_ref (session);
  g_signal_connect_object (session, "state-changed", G_CALLBACK (on_state_changed), self,
                           G_CONNECT_SWAPPED);
  g_signal_connect_object (session, "page-changed", G_CALLBACK (stop), self, G_CONNECT_SWAPPED);
}

void
anf_progress_set_debugger (AnfProgress *self, AnfDebugger *debugger)
{
  self->debugger = g_object_ref (debugger);
  gtk_actionable_set_action_name (self->cancel, "win.stop");
  gtk_accessible_update_property (GTK_ACCESSIBLE (self->bar), GTK_ACCESSIBLE_PROPERTY_LABEL,
                                  "Running", -1);
  g_signal_connect_object (debugger, "changed", G_CALLBACK (on_state_changed), self,
                           G_CONNECT_SWAPPED);
}

static void
anf_progress_dispose (GObject *object)
{
  AnfProgress *self = ANF_PROGRESS (object);

  g_clear_handle_id (&self->timeout, g_source_remove);
  if (self->session != NULL)
    g_signal_handlers_disconnect_by_data (self->session, self);
  g_clear_object (&self->session);
  g_clear_object (&self->debugger);
  G_OBJECT_CLASS (anf_progress_parent_class)->dispose (object);
}

static void
anf_progress_class_init (AnfProgressClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->dispose = anf_progress_dispose;
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/progress.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfProgress, label);
  gtk_widget_class_bind_template_child (widget_class, AnfProgress, bar);
  gtk_widget_class_bind_template_child (widget_class, AnfProgress, cancel);
}

static void
anf_progress_init (AnfProgress *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}
