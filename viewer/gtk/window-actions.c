/* What the window's keys, buttons and menus do to the view. */
#include "viewer/gtk/window-private.h"

#define ZOOM_STEP 1.25

static GVariant *
get_state (AnfWindow *self, const char *name)
{
  return g_action_group_get_action_state (G_ACTION_GROUP (self), name);
}

gboolean
anf_window_get_setting (AnfWindow *self, const char *name)
{
  g_autoptr (GVariant) state = get_state (self, name);

  return g_variant_get_boolean (state);
}

gboolean
anf_window_shows_tab (AnfWindow *self, const char *name)
{
  g_autoptr (GVariant) state = get_state (self, "tab");

  return g_str_equal (g_variant_get_string (state, NULL), name);
}

AnfColoring
anf_window_get_coloring (AnfWindow *self)
{
  g_autoptr (GVariant) state = get_state (self, "color-by");
  AnfColoring coloring = ANF_N_COLORINGS - 1;

  while (coloring > 0
         && !g_str_equal (g_variant_get_string (state, NULL), anf_coloring_names[coloring]))
    coloring--;
  return coloring;
}

void
anf_window_show_tab (AnfWindow *self, const char *name)
{
  g_action_group_change_action_state (G_ACTION_GROUP (self), "tab", g_variant_new_string (name));
}

static gboolean
shows_drawing (AnfWindow *self)
{
  return gtk_stack_get_visible_child (self->stack) == GTK_WIDGET (self->drawing);
}

static void
change_setting (GSimpleAction *action, GVariant *value, gpointer self)
{
  g_simple_action_set_state (action, value);
  anf_window_apply_settings (self);
}

static void
change_tab (GSimpleAction *action, GVariant *value, gpointer data)
{
  AnfWindow *self = data;

  if (!anf_window_shows_tab (self, "diff"))
    {
      g_clear_pointer (&self->tab_before_diff, g_variant_unref);
      self->tab_before_diff = get_state (self, "tab");
    }
  change_setting (action, value, self);
  anf_window_focus_center (self);
}

static GSimpleAction *
find_action (AnfWindow *self, const char *name)
{
  return G_SIMPLE_ACTION (g_action_map_lookup_action (G_ACTION_MAP (self), name));
}

static void
set_quietly (AnfWindow *self, const char *name, gboolean value)
{
  g_simple_action_set_state (find_action (self, name), g_variant_new_boolean (value));
}

/* All are set before any is applied, so that no page is made for a mixture. */
void
anf_window_adopt_look (AnfWindow *self, AnfLook look)
{
  set_quietly (self, "anf-style", look.style == ANF_STYLE_ANF);
  set_quietly (self, "hide-bookkeeping", look.hides_bookkeeping);
  set_quietly (self, "side-by-side", look.is_side_by_side);
  set_quietly (self, "changes-only", look.changes_only);
  g_simple_action_set_state (find_action (self, "color-by"),
                             g_variant_new_string (anf_coloring_names[look.coloring]));
  if (look.shows_diff != anf_window_shows_tab (self, "diff"))
    g_simple_action_set_state (find_action (self, "tab"), look.shows_diff
                                                              ? g_variant_new_string ("diff")
                                                              : self->tab_before_diff);
  anf_window_apply_settings (self);
}

/* Asking for one of these means wanting to see it. */
static void
change_diff_setting (GSimpleAction *action, GVariant *value, gpointer self)
{
  g_simple_action_set_state (
      action, anf_window_shows_tab (self, "diff") ? value : g_variant_new_boolean (TRUE));
  anf_window_show_tab (self, "diff");
}

static void
cycle_coloring (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  const AnfPage *page = anf_session_get_page (ANF_WINDOW (self)->session);
  AnfColoring next = anf_window_get_coloring (self);

  do
    next = (next + 1) % ANF_N_COLORINGS;
  while (page != NULL && anf_coloring_explain_absence (next, page->reading->module) != NULL);
  g_action_group_change_action_state (self, "color-by",
                                      g_variant_new_string (anf_coloring_names[next]));
}

static void
step_stage (GSimpleAction *action, GVariant *step, gpointer self)
{
  anf_stage_list_step (ANF_WINDOW (self)->stages, g_variant_get_int32 (step));
}

static void
filter_stages (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  g_action_group_change_action_state (self, "sidebar", g_variant_new_boolean (TRUE));
  anf_stage_list_focus_search (ANF_WINDOW (self)->stages);
}

static void
travel (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  anf_session_travel (ANF_WINDOW (self)->session,
                      g_str_equal (g_action_get_name (G_ACTION (action)), "back") ? -1 : 1);
}

static void
toggle_diff (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  anf_window_show_tab (self, anf_window_shows_tab (self, "diff") ? "graph" : "diff");
}

static void
step_change (GSimpleAction *action, GVariant *step, gpointer self)
{
  anf_window_show_tab (self, "diff");
  anf_session_step_change (ANF_WINDOW (self)->session, g_variant_get_int32 (step));
}

static void
choose_base (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  if (!anf_window_shows_tab (self, "text"))
    anf_window_show_tab (self, "diff");
  anf_base_chooser_open (ANF_WINDOW (self)->base_chooser);
}

static void
open_selection (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  anf_graph_pane_open (ANF_WINDOW (self)->drawing);
}

static void
toggle_fold (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  anf_graph_pane_toggle_fold (ANF_WINDOW (self)->drawing);
}

static void
show_selection_menu (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  anf_graph_pane_show_menu (ANF_WINDOW (self)->drawing);
}

static void
show_in (GSimpleAction *action, GVariant *tab, gpointer self)
{
  anf_window_show_tab (self, g_variant_get_string (tab, NULL));
}

static void
copy_id (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  g_autofree char *id =
      g_utf8_make_valid (anf_session_get_selected (ANF_WINDOW (self)->session)->id, -1);

  gdk_clipboard_set_text (gtk_widget_get_clipboard (self), id);
}

static void
cancel (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  anf_window_cancel_load (self);
}

static void
unfocus (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  anf_session_unfocus (ANF_WINDOW (self)->session);
}

/* One thing at a time, the most passing first. */
static void
dismiss (GSimpleAction *action, GVariant *parameter, gpointer data)
{
  AnfWindow *self = data;

  if (gtk_widget_get_visible (GTK_WIDGET (self->progress)))
    anf_window_cancel_load (self);
  else if (anf_search_bar_close (self->search_bar))
    return;
  else if (gtk_widget_get_visible (GTK_WIDGET (self->focus_chip)))
    anf_session_unfocus (self->session);
  else if (anf_session_get_selected (self->session) == NULL
           && anf_debugger_get_progress (self->debugger, NULL))
    anf_debugger_cancel (self->debugger);
  else
    anf_session_select (self->session, NULL);
}

static void
search (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  anf_search_bar_open (ANF_WINDOW (self)->search_bar);
}

static void
step_match (GSimpleAction *action, GVariant *step, gpointer self)
{
  anf_search_bar_step (ANF_WINDOW (self)->search_bar, g_variant_get_int32 (step));
}

static gboolean
is (GVariant *parameter, const char *word)
{
  return g_str_equal (g_variant_get_string (parameter, NULL), word);
}

static void
focus (GSimpleAction *action, GVariant *reach, gpointer self)
{
  anf_session_focus (ANF_WINDOW (self)->session, is (reach, "producers") ? ANF_FOCUS_PRODUCERS
                                                 : is (reach, "users")   ? ANF_FOCUS_USERS
                                                                         : ANF_FOCUS_NEIGHBORS);
}

static void
fold (GSimpleAction *action, GVariant *mode, gpointer self)
{
  anf_session_set_fold_mode (ANF_WINDOW (self)->session, is (mode, "nothing") ? ANF_FOLD_NOTHING
                                                         : is (mode, "everything")
                                                             ? ANF_FOLD_EVERYTHING
                                                             : ANF_FOLD_TO_FIT);
}

static void
zoom (GSimpleAction *action, GVariant *how, gpointer self)
{
  AnfGraphView *view = anf_graph_pane_get_view (ANF_WINDOW (self)->drawing);

  if (is (how, "fit"))
    anf_graph_view_fit (view);
  else
    anf_graph_view_zoom_by (view, is (how, "in")    ? ZOOM_STEP
                                  : is (how, "out") ? 1 / ZOOM_STEP
                                                    : 1 / anf_graph_view_get_camera (view)->zoom);
}

static void
show_shortcuts (GSimpleAction *action, GVariant *parameter, gpointer self)
{
  anf_window_show_shortcuts (self);
}

static const GActionEntry entries[] = {
  { "tab", NULL, "s", "'graph'", change_tab },
  { "side-by-side", NULL, NULL, "false", change_diff_setting },
  { "changes-only", NULL, NULL, "false", change_diff_setting },
  { "anf-style", NULL, NULL, "false", change_setting },
  { "hide-bookkeeping", NULL, NULL, "false", change_setting },
  { "color-by", NULL, "s", "'family'", change_setting },
  { "minimap", NULL, NULL, "true", change_setting },
  { "legend", NULL, NULL, "true", change_setting },
  { "sidebar", NULL, NULL, "true", change_setting },
  { "inspector", NULL, NULL, "true", change_setting },

  { "step-stage", step_stage, "i" },
  { "filter-stages", filter_stages },
  { "back", travel },
  { "forward", travel },
  { "toggle-diff", toggle_diff },
  { "cycle-coloring", cycle_coloring },
  { "step-change", step_change, "i" },
  { "choose-base", choose_base },
  { "open-selection", open_selection },
  { "toggle-fold", toggle_fold },
  { "selection-menu", show_selection_menu },
  { "show-in", show_in, "s" },
  { "copy-id", copy_id },
  { "cancel", cancel },
  { "unfocus", unfocus },
  { "dismiss", dismiss },
  { "search", search },
  { "step-match", step_match, "i" },
  { "focus", focus, "s" },
  { "fold", fold, "s" },
  { "zoom", zoom, "s" },
  { "shortcuts", show_shortcuts },
};

/* A mouse's side buttons. */
static void
on_button_pressed (GtkGestureSingle *click, int n_clicks, double x, double y, AnfWindow *self)
{
  guint button = gtk_gesture_single_get_current_button (click);

  if (button == 8 || button == 9)
    anf_session_travel (self->session, button == 8 ? -1 : 1);
  gtk_gesture_set_state (GTK_GESTURE (click), button == 8 || button == 9
                                                  ? GTK_EVENT_SEQUENCE_CLAIMED
                                                  : GTK_EVENT_SEQUENCE_DENIED);
}

void
anf_window_add_actions (AnfWindow *self)
{
  GtkEventController *click = g_object_new (GTK_TYPE_GESTURE_CLICK, "button", 0,
                                            "propagation-phase", GTK_PHASE_CAPTURE, NULL);

  g_action_map_add_action_entries (G_ACTION_MAP (self), entries, G_N_ELEMENTS (entries), self);
  g_signal_connect (click, "pressed", G_CALLBACK (on_button_pressed), self);
  gtk_widget_add_controller (GTK_WIDGET (self), click);
}

static void
enable (AnfWindow *self, const char *name, gboolean is_enabled)
{
  g_simple_action_set_enabled (find_action (self, name), is_enabled);
}

void
anf_window_update_actions (AnfWindow *self)
{
  gboolean has_selection = anf_session_get_selected (self->session) != NULL;
  gboolean is_busy = anf_debugger_get_progress (self->debugger, NULL);
  gboolean can_start =
      !is_busy && self->watcher != NULL && anf_watcher_get_dump (self->watcher) != NULL;

  enable (self, "run", can_start && anf_stage_list_get_selected (self->stages) != G_MAXUINT);
  enable (self, "bisect", can_start);
  enable (self, "find-nan", can_start);
  enable (self, "stop", is_busy);
  enable (self, "show-verdict", anf_debugger_get_verdict (self->debugger) != NULL);
  enable (self, "back", anf_session_can_travel (self->session, -1));
  enable (self, "forward", anf_session_can_travel (self->session, 1));
  enable (self, "copy-id", has_selection);
  enable (self, "open-selection",
          has_selection && shows_drawing (self) && anf_graph_pane_can_open (self->drawing));
  enable (self, "toggle-fold", has_selection && shows_drawing (self));
  enable (self, "selection-menu", has_selection && shows_drawing (self));
  enable (self, "focus", has_selection && shows_drawing (self));
  enable (self, "fold", shows_drawing (self));
  enable (self, "zoom", shows_drawing (self));
  enable (self, "export", anf_session_get_page (self->session) != NULL);
  enable (self, "stop-comparing", self->other_watcher != NULL);
}
