/* Run, Bisect and Find NaN, and how the window shows what came of them. */
#include "viewer/gtk/window-private.h"

#include "core/text.h"

static void
start (AnfWindow *self, AnfErrand errand)
{
  guint row = anf_window_find_row (self, anf_session_get_place (self->session).snapshot);
  AnfRunOptions options;

  if ((errand != ANF_ERRAND_RUN || row != G_MAXUINT)
      && anf_run_controls_read (self->run_controls, &options))
    anf_debugger_start (self->debugger, errand,
                        row != G_MAXUINT ? anf_window_place_at (self, row).snapshot : NULL,
                        &options);
}

static void
run (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  start (self, ANF_ERRAND_RUN);
}

static void
bisect (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  start (self, ANF_ERRAND_BISECT);
}

static void
find_nan (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  start (self, ANF_ERRAND_FIND_NAN);
}

static void
stop (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  anf_debugger_cancel (ANF_WINDOW (self)->debugger);
}

/* The stage is compared with the one before, whatever it was compared with until now. */
static void
open_diff_of (AnfWindow *self, AnfPlace place)
{
  const AnfSnapshot *previous = place.snapshot->previous;

  if (previous != NULL && anf_session_get_other_dump (self->session) != NULL)
    anf_session_choose_base (self->session, (AnfPlace){ place.dump, previous });
  else if (anf_session_has_chosen_base (self->session))
    anf_session_choose_base (self->session, (AnfPlace){ 0 });
  anf_window_show_tab (self, previous != NULL ? "diff" : "graph");
}

static void
open_verdict (AnfWindow *self)
{
  const AnfOutcome *verdict = anf_debugger_get_verdict (self->debugger);
  const AnfFinding *finding = anf_outcome_get_finding (verdict);
  guint row = anf_window_find_row (self, finding != NULL ? finding->snapshot : NULL);

  anf_report_show (self->report, verdict);
  gtk_widget_show (GTK_WIDGET (self->report));
  if (finding != NULL && row != G_MAXUINT)
    {
      anf_session_unfocus (self->session);
      open_diff_of (self, anf_window_place_at (self, row));
      anf_session_jump_to_place (self->session, anf_window_place_at (self, row),
                                 finding->node != NULL ? finding->node->id : NULL);
    }
  anf_window_focus_center (self);
}

static void
show_verdict (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  anf_run_controls_close_menu (ANF_WINDOW (self)->run_controls);
  open_verdict (self);
}

static void
hide_verdict (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  gtk_widget_hide (GTK_WIDGET (ANF_WINDOW (self)->report));
  anf_window_focus_center (self);
}

static void
tell_of_run (AnfWindow *self, const AnfOutcome *outcome)
{
  g_autoptr (GString) text = g_string_new (NULL);
  guint n_wrong = 0, n_spoilt = 0;
  GHashTableIter iter;
  AnfNodeValue *value;

  g_hash_table_iter_init (&iter, outcome->values->nodes);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &value))
    {
      n_wrong += value->is_wrong;
      n_spoilt += value->summary.n_nan + value->summary.n_infinite > 0;
    }
  g_string_printf (text, "Ran %s", outcome->snapshot->stage);
  if (outcome->values->is_intended)
    g_string_append (text, "; its errors are intended");
  if (n_wrong > 0)
    g_string_append_printf (text, "; %u node%s too far from the stage before", n_wrong,
                            anf_plural (n_wrong));
  if (n_spoilt > 0)
    g_string_append_printf (text, "; %u node%s with NaN or infinity", n_spoilt,
                            anf_plural (n_spoilt));
  if (outcome->profile_error != NULL)
    g_string_append_printf (text, "; no times: %s", outcome->profile_error->message);
  anf_window_tell (self, "%s", text->str);
}

static void
on_finished (AnfWindow *self, const AnfOutcome *outcome)
{
  if (outcome == anf_debugger_get_verdict (self->debugger))
    open_verdict (self);
  else
    tell_of_run (self, outcome);
}

static void
on_outdated (AnfWindow *self)
{
  anf_window_tell (self, "The dump has changed, so it needs to be run again");
}

static void
on_changed (AnfWindow *self)
{
  const AnfOutcome *verdict = anf_debugger_get_verdict (self->debugger);
  const AnfFinding *finding = anf_outcome_get_finding (verdict);

  anf_session_set_evidence (self->session, anf_debugger_get_evidence (self->debugger));
  anf_stage_list_set_guilty (self->stages, finding != NULL ? finding->snapshot : NULL);
  if (verdict == NULL)
    gtk_widget_hide (GTK_WIDGET (self->report));
  anf_window_update_actions (self);
}

/* Why the colours that were asked for are missing. @can_run says whether a run would bring them. */
static const char *
explain_missing_colors (const AnfPage *page, gboolean *can_run)
{
  const AnfReading *reading = page->reading;
  AnfColoring coloring = page->look.coloring;
  const char *absence = anf_coloring_explain_absence (coloring, reading->module);

  *can_run = FALSE;
  if (coloring >= ANF_COLOR_BY_PLATFORM)
    return absence != NULL ? absence : "The snapshot states that of none of these nodes.";
  if (reading->module->producer != NULL)
    return coloring == ANF_COLOR_BY_BYTES
               ? "This snapshot states no sizes."
               : "Times and errors come from a run, and only Anfora’s own snapshots run.";
  if (coloring == ANF_COLOR_BY_ERROR && reading->place.snapshot->previous == NULL)
    return "Errors are against the stage before, and this stage has none.";
  if (reading->results.values != NULL)
    return "The run measured none of these nodes.";
  *can_run = TRUE;
  return coloring == ANF_COLOR_BY_TIME
             ? "There are no times yet. Run this stage, or record them with anfora run --profile."
         : coloring == ANF_COLOR_BY_BYTES
             ? "The sizes are not known until this stage runs."
             : "There are no errors yet. Run this stage to compare it with the one before.";
}

void
anf_window_update_color_hint (AnfWindow *self)
{
  const AnfPage *page = anf_session_get_page (self->session);
  gboolean is_needed = gtk_stack_get_visible_child (self->stack) == GTK_WIDGET (self->drawing)
                       && page->scene->scale.name != NULL && !page->scene->scale.has_amounts;
  GtkWidget *label = gtk_widget_get_first_child (self->color_hint);
  gboolean can_run;

  gtk_widget_set_visible (self->color_hint, is_needed);
  if (!is_needed)
    return;
  gtk_label_set_text (GTK_LABEL (label), explain_missing_colors (page, &can_run));
  gtk_widget_set_visible (gtk_widget_get_next_sibling (label), can_run);
}

void
anf_window_add_debugging (AnfWindow *self)
{
  static const GActionEntry entries[] = {
    { "run", run },
    { "bisect", bisect },
    { "find-nan", find_nan },
    { "stop", stop },
    { "show-verdict", show_verdict },
    { "hide-verdict", hide_verdict },
  };

  self->debugger = g_object_new (ANF_TYPE_DEBUGGER, NULL);
  g_action_map_add_action_entries (G_ACTION_MAP (self), entries, G_N_ELEMENTS (entries), self);
  g_signal_connect_swapped (self->debugger, "changed", G_CALLBACK (on_changed), self);
  g_signal_connect_swapped (self->debugger, "finished", G_CALLBACK (on_finished), self);
  g_signal_connect_swapped (self->debugger, "outdated", G_CALLBACK (on_outdated), self);
}
