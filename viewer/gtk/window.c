/* Ties a session to the dumps on disk and to the panes. */
#include "viewer/gtk/window-private.h"

#include "core/text.h"
#include "viewer/gtk/graph-tree.h"
#include "viewer/gtk/inspector.h"
#include "viewer/gtk/memory-view.h"
#include "viewer/gtk/recents.h"
#include "viewer/gtk/text-view.h"

#define LONGEST_TITLE_PART 200

G_DEFINE_FINAL_TYPE (AnfWindow, anf_window, ADW_TYPE_APPLICATION_WINDOW)

static char *
one_line (const char *text)
{
  g_autofree char *printable = g_strdelimit (anf_text_printable (text), "\n", ' ');

  return g_utf8_substring (printable, 0, MIN (g_utf8_strlen (printable, -1), LONGEST_TITLE_PART));
}

static char *
to_markup (const char *text)
{
  g_autofree char *printable = anf_text_printable (text);

  return g_markup_escape_text (printable, -1);
}

void
anf_window_tell (AnfWindow *self, const char *format, ...)
{
  g_autofree char *text = NULL;
  g_autofree char *markup = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  markup = to_markup (text);
  if (self->session != NULL)
    adw_toast_overlay_add_toast (self->toasts, adw_toast_new (markup));
}

static AnfDump *
get_dump (AnfWindow *self)
{
  return self->watcher != NULL ? anf_watcher_get_dump (self->watcher) : NULL;
}

/* "inline → simplify" */
static GString *
name_stages (AnfWindow *self)
{
  const AnfPage *page = anf_session_get_page (self->session);
  const AnfSnapshot *snapshot =
      (page != NULL ? page->reading->place : anf_session_get_place (self->session)).snapshot;
  GString *text = g_string_new (NULL);

  if (page != NULL && page->look.shows_diff)
    g_string_printf (text, "%s → ", page->reading->base.snapshot->stage);
  return g_string_append (text, snapshot != NULL ? snapshot->stage : "irview");
}

/* "inline → simplify · %12 Add — ir" */
static void
update_title (AnfWindow *self)
{
  const AnfPage *page = anf_session_get_page (self->session);
  const AnfNode *selected = anf_session_get_selected (self->session);
  g_autoptr (GString) text = name_stages (self);
  g_autofree char *stages = one_line (text->str);
  g_autofree char *dump =
      one_line (self->watcher != NULL ? anf_watcher_get_path (self->watcher) : "");
  g_autofree char *subject = NULL;
  g_autofree char *title = NULL;

  if (anf_session_get_error (self->session) != NULL)
    g_string_append (text, " · unreadable");
  if (selected != NULL)
    anf_node_append_reference (selected, g_string_append (text, " · "));
  if (selected != NULL && selected->kind == ANF_NODE_CNODE)
    anf_node_append_reference (anf_node_input (selected, 0), g_string_append_c (text, ' '));
  subject = one_line (text->str);
  title = g_strconcat (subject, " — ", dump, NULL);
  gtk_window_set_title (GTK_WINDOW (self),
                        page != NULL || anf_session_get_place (self->session).snapshot == NULL
                                || anf_session_get_error (self->session) != NULL
                            ? title
                            : "irview");
  adw_window_title_set_title (self->heading, stages);
  adw_window_title_set_subtitle (self->heading, page != NULL && page->reading->diff == NULL
                                                        && anf_window_shows_tab (self, "diff")
                                                    ? "There is nothing to compare this stage with"
                                                    : dump);
}

static void
set_notice (AnfWindow *self, const char *icon, const char *title, const char *markup)
{
  g_object_set (self->notice, "icon-name", icon, "title", title, "description", markup, NULL);
}

static void
explain_dumping (AnfWindow *self)
{
  g_autofree char *settings = anf_dump_list_settings ("<b>%s</b>\n<tt>%s</tt>", "\n\n");
  g_autoptr (GRegex) flag = g_regex_new ("--[^ <]+", 0, 0, NULL);
  g_autofree char *unbroken =
      g_regex_replace (flag, settings, -1, 0, "<span allow_breaks='false'>\\0</span>", 0, NULL);
  g_autofree char *markup =
      g_strdup_printf ("Run your model with these settings, where <tt>DIR</tt> is this folder.\n"
                       "Its stages appear here as they are written.\n\n%s\n\n"
                       "Or open another folder or file, or drop one here.",
                       unbroken);

  set_notice (self, "folder-open-symbolic", "No Snapshots Yet", markup);
}

/* What shows in place of a page. */
static void
update_notice (AnfWindow *self)
{
  const GError *error = anf_session_get_error (self->session);
  g_autofree char *markup = NULL;

  if (error == NULL && self->watcher != NULL)
    error = anf_watcher_get_error (self->watcher);
  markup = error != NULL ? to_markup (error->message) : NULL;
  if (error != NULL)
    set_notice (self, "dialog-warning-symbolic", "This Can’t Be Read", markup);
  else if (get_dump (self) != NULL)
    set_notice (self, NULL, "",
                anf_session_get_phase (self->session, &(AnfPhase){ 0 })
                    ? ""
                    : "Choose a stage on the left.");
  else
    explain_dumping (self);
  gtk_widget_set_visible (adw_status_page_get_child (self->notice), get_dump (self) == NULL);
}

void
anf_window_focus_center (AnfWindow *self)
{
  GtkWidget *child = gtk_stack_get_visible_child (self->stack);

  if (!gtk_widget_grab_focus (child))
    gtk_widget_child_focus (child, GTK_DIR_TAB_FORWARD);
}

static void
update_center (AnfWindow *self)
{
  const AnfPage *page = anf_session_get_page (self->session);
  gboolean had_focus = gtk_widget_get_focus_child (GTK_WIDGET (self->stack)) != NULL;
  gpointer child = page == NULL                            ? (gpointer) self->notice
                   : anf_window_shows_tab (self, "text")   ? self->text
                   : anf_window_shows_tab (self, "memory") ? self->memory
                                                           : (gpointer) self->drawing;

  update_notice (self);
  gtk_widget_set_visible (self->graph_tools, child == self->drawing);
  gtk_widget_set_visible (self->diff_bar, anf_window_shows_tab (self, "diff"));
  if (child != gtk_stack_get_visible_child (self->stack))
    {
      gtk_stack_set_visible_child (self->stack, child);
      if (had_focus)
        anf_window_focus_center (self);
    }
  update_title (self);
  anf_window_update_color_hint (self);
  anf_window_update_actions (self);
}

void
anf_window_apply_settings (AnfWindow *self)
{
  anf_session_set_look (
      self->session,
      (AnfLook){
          .style = anf_window_get_setting (self, "anf-style") ? ANF_STYLE_ANF : ANF_STYLE_COMPACT,
          .hides_bookkeeping = anf_window_get_setting (self, "hide-bookkeeping"),
          .shows_diff = anf_window_shows_tab (self, "diff"),
          .is_side_by_side = anf_window_get_setting (self, "side-by-side"),
          .changes_only = anf_window_get_setting (self, "changes-only"),
          .coloring = anf_window_get_coloring (self),
      });
  anf_graph_pane_set_aids (self->drawing, anf_window_get_setting (self, "minimap"),
                           anf_window_get_setting (self, "legend"));
  gtk_widget_set_visible (self->sidebar, anf_window_get_setting (self, "sidebar"));
  gtk_widget_set_visible (GTK_WIDGET (self->inspector), anf_window_get_setting (self, "inspector"));
  update_center (self);
}

static void
update_focus_chip (AnfWindow *self)
{
  static const char *const reaches[] = { [ANF_FOCUS_NEIGHBORS] = "Around",
                                         [ANF_FOCUS_PRODUCERS] = "Producers of",
                                         [ANF_FOCUS_USERS] = "Users of" };
  const AnfPage *page = anf_session_get_page (self->session);
  const AnfNode *node = page != NULL ? page->followed[ANF_FOLLOW_FOCUS] : NULL;
  g_autofree char *id = one_line (node != NULL ? anf_node_local_id (node) : "");
  g_autofree char *label =
      g_strdup_printf ("%s %%%s", reaches[anf_session_get_reach (self->session)], id);

  adw_button_content_set_label (ADW_BUTTON_CONTENT (gtk_button_get_child (self->focus_chip)),
                                label);
  gtk_widget_set_visible (GTK_WIDGET (self->focus_chip), node != NULL);
}

static void
update_panes (AnfWindow *self)
{
  const AnfPage *page = anf_session_get_page (self->session);
  AnfPane *const panes[] = { self->graphs, self->text, self->memory, self->inspector };

  for (guint i = 0; i < G_N_ELEMENTS (panes); i++)
    {
      anf_pane_set_reading (panes[i], page != NULL ? page->reading : NULL);
      anf_pane_set_selected (panes[i], anf_session_get_selected (self->session));
    }
  update_focus_chip (self);
  update_center (self);
}

guint
anf_window_find_row (AnfWindow *self, const AnfSnapshot *snapshot)
{
  const AnfDump *dump = get_dump (self);

  for (guint row = 0; dump != NULL && snapshot != NULL && row < dump->snapshots->len; row++)
    if (g_str_equal (anf_dump_snapshot (dump, row)->path, snapshot->path))
      return row;
  return G_MAXUINT;
}

static void
on_state_changed (AnfWindow *self)
{
  guint row = anf_window_find_row (self, anf_session_get_place (self->session).snapshot);

  if (row != G_MAXUINT)
    anf_stage_list_select (self->stages, row);
  update_notice (self);
  anf_window_update_actions (self);
}

AnfPlace
anf_window_place_at (AnfWindow *self, guint row)
{
  return (AnfPlace){ get_dump (self), anf_dump_snapshot (get_dump (self), row) };
}

static void
on_stage_selected (AnfWindow *self)
{
  anf_session_set_place (self->session,
                         anf_window_place_at (self, anf_stage_list_get_selected (self->stages)));
}

static void
on_base_chosen (AnfWindow *self, guint row)
{
  anf_session_choose_base (self->session, anf_window_place_at (self, row));
  anf_window_show_tab (self, "diff");
}

/* A click in the text is not a jump to come back from. */
static void
on_node_activated (AnfWindow *self, AnfNode *node, AnfPane *pane)
{
  if (pane == self->text || pane == self->memory)
    anf_session_reveal (self->session, node);
  else
    anf_session_jump (self->session, node);
  if (pane == self->inspector)
    anf_window_focus_center (self);
}

static void
on_place_activated (AnfWindow *self, const AnfSnapshot *snapshot, const char *id)
{
  anf_session_jump_to_place (
      self->session,
      (AnfPlace){ anf_session_get_page (self->session)->reading->place.dump, snapshot }, id);
  anf_window_focus_center (self);
}

static void
on_found (AnfWindow *self, const GPtrArray *nodes)
{
  anf_graph_pane_set_found (self->drawing, nodes);
}

/* A dump that ends in a failure was opened to see it. Where a stage's file is gone, the folder has
 * been written anew, and its namesake is the place to be, unless the run failed before that. */
static guint
choose_row (AnfWindow *self)
{
  const AnfDump *dump = get_dump (self);
  AnfPlace wanted = anf_session_get_place (self->session);
  guint last = dump->snapshots->len - 1, row = anf_window_find_row (self, wanted.snapshot);

  for (guint i = 0; row == G_MAXUINT && wanted.snapshot != NULL && i <= last; i++)
    if (g_str_equal (anf_dump_snapshot (dump, i)->stage, wanted.snapshot->stage))
      row = i;
  if (row == G_MAXUINT
      && g_str_has_prefix (anf_dump_snapshot (dump, last)->stage, ANF_FAILURE_STAGE))
    return last;
  return wanted.snapshot != NULL ? row : 0;
}

/* A page whose file is gone stays until the new run has come as far. */
static void
on_listed (AnfWindow *self)
{
  AnfDump *dump = get_dump (self);
  guint row = dump != NULL ? choose_row (self) : G_MAXUINT;

  anf_stage_list_set_dump (self->stages, dump);
  anf_debugger_set_dump (self->debugger, dump);
  if (row != G_MAXUINT)
    anf_session_set_place (self->session, anf_window_place_at (self, row));
  if (dump != NULL && !self->is_remembered)
    anf_recents_add (dump->path);
  self->is_remembered |= dump != NULL;
  update_center (self);
}

static void
on_other_listed (AnfWindow *self)
{
  const GError *error = anf_watcher_get_error (self->other_watcher);

  anf_session_set_other_dump (self->session, anf_watcher_get_dump (self->other_watcher));
  if (anf_watcher_get_dump (self->other_watcher) == NULL)
    anf_window_tell (self, "%s",
                     error != NULL ? error->message : "The other dump has no snapshots yet");
}

void
anf_window_open (AnfWindow *self, const char *path)
{
  g_clear_object (&self->other_watcher);
  g_clear_object (&self->watcher);
  self->watcher = anf_watcher_new (path);
  self->is_remembered = FALSE;
  g_signal_connect_swapped (self->watcher, "listed", G_CALLBACK (on_listed), self);
  anf_stage_list_set_dump (self->stages, NULL);
  anf_session_reset (self->session);
  anf_debugger_set_dump (self->debugger, NULL);
  anf_window_focus_center (self);
}

static void
watch_other (AnfWindow *self, const char *path)
{
  g_clear_object (&self->other_watcher);
  if (path == NULL)
    return;
  self->other_watcher = anf_watcher_new (path);
  g_signal_connect_swapped (self->other_watcher, "listed", G_CALLBACK (on_other_listed), self);
}

void
anf_window_compare_with (AnfWindow *self, const char *path)
{
  watch_other (self, path);
  anf_session_set_other_dump (self->session, NULL);
  if (path != NULL)
    g_action_group_change_action_state (G_ACTION_GROUP (self), "side-by-side",
                                        g_variant_new_boolean (TRUE));
}

static const char *
get_other_path (AnfWindow *self)
{
  const AnfDump *other = anf_session_get_other_dump (self->session);

  return other != NULL ? other->path : NULL;
}

void
anf_window_cancel_load (AnfWindow *self)
{
  g_autofree char *other_path = g_strdup (get_other_path (self));

  anf_session_cancel (self->session);
  if (g_strcmp0 (other_path, get_other_path (self)) != 0)
    watch_other (self, get_other_path (self));
  anf_window_adopt_look (self, anf_session_get_look (self->session));
}

AnfWindow *
anf_window_new (GtkApplication *application)
{
  return g_object_new (ANF_TYPE_WINDOW, "application", application, NULL);
}

static void
anf_window_size_allocate (GtkWidget *widget, int width, int height, int baseline)
{
  anf_window_fit_sides (ANF_WINDOW (widget));
  GTK_WIDGET_CLASS (anf_window_parent_class)->size_allocate (widget, width, height, baseline);
}

static void
anf_window_dispose (GObject *object)
{
  AnfWindow *self = ANF_WINDOW (object);
  g_autoptr (AnfSession) session = g_steal_pointer (&self->session);

  g_clear_object (&self->watcher);
  g_clear_object (&self->other_watcher);
  g_clear_object (&self->dialog);
  g_clear_pointer (&self->tab_before_diff, g_variant_unref);
  g_clear_handle_id (&self->narrowing, g_source_remove);
  if (session != NULL)
    {
      g_signal_handlers_disconnect_by_data (session, self);
      anf_session_cancel (session);
      g_signal_handlers_disconnect_by_data (self->debugger, self);
      anf_debugger_cancel (self->debugger);
      g_clear_object (&self->debugger);
    }
  G_OBJECT_CLASS (anf_window_parent_class)->dispose (object);
}

static void
bind_children (GtkWidgetClass *widget_class)
{
  const GType types[] = { ANF_TYPE_BASE_CHOOSER, ANF_TYPE_GRAPH_PANE,   ANF_TYPE_GRAPH_TREE,
                          ANF_TYPE_INSPECTOR,    ANF_TYPE_MEMORY_VIEW,  ANF_TYPE_PROGRESS,
                          ANF_TYPE_REPORT,       ANF_TYPE_RUN_CONTROLS, ANF_TYPE_SEARCH_BAR,
                          ANF_TYPE_STAGE_LIST,   ANF_TYPE_TEXT_VIEW };

  for (guint i = 0; i < G_N_ELEMENTS (types); i++)
    g_type_ensure (types[i]);
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/window.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, heading);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, toasts);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, open_button);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, recents);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, sidebar);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, stages);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, graphs);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, graph_tools);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, focus_chip);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, diff_bar);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, base_chooser);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, search_bar);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, progress);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, stack);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, drawing);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, text);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, memory);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, notice);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, inspector);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, run_controls);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, errand_progress);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, report);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, color_hint);
}

static void
anf_window_class_init (AnfWindowClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->dispose = anf_window_dispose;
  widget_class->size_allocate = anf_window_size_allocate;
  anf_window_class_add_keys (widget_class);
  bind_children (widget_class);
  gtk_widget_class_bind_template_callback (widget_class, on_stage_selected);
  gtk_widget_class_bind_template_callback (widget_class, on_base_chosen);
  gtk_widget_class_bind_template_callback (widget_class, on_node_activated);
  gtk_widget_class_bind_template_callback (widget_class, on_place_activated);
  gtk_widget_class_bind_template_callback (widget_class, on_found);
  gtk_widget_class_bind_template_callback (widget_class, anf_window_focus_center);
  gtk_widget_class_bind_template_callback (widget_class, anf_window_update_recents);
}

/* libadwaita 1.2 leaves them to be read out as "GtkButton" and "GtkMenuButton". */
static void
name_halves (GtkWidget *split_button)
{
  gtk_accessible_update_property (GTK_ACCESSIBLE (gtk_widget_get_first_child (split_button)),
                                  GTK_ACCESSIBLE_PROPERTY_LABEL, "Open a folder", -1);
  gtk_accessible_update_property (GTK_ACCESSIBLE (gtk_widget_get_last_child (split_button)),
                                  GTK_ACCESSIBLE_PROPERTY_LABEL, "Files and recent dumps", -1);
}

static void
anf_window_init (AnfWindow *self)
{
  self->session = g_object_new (ANF_TYPE_SESSION, NULL);
  anf_window_add_actions (self);
  anf_window_add_file_actions (self);
  anf_window_add_debugging (self);
  gtk_widget_init_template (GTK_WIDGET (self));
  name_halves (self->open_button);
  anf_graph_pane_set_session (self->drawing, self->session);
  anf_search_bar_set_session (self->search_bar, self->session);
  anf_base_chooser_set_session (self->base_chooser, self->session);
  anf_progress_set_session (self->progress, self->session);
  anf_progress_set_debugger (self->errand_progress, self->debugger);
  g_signal_connect_swapped (self->session, "page-changed", G_CALLBACK (update_panes), self);
  g_signal_connect_swapped (self->session, "selection-changed", G_CALLBACK (update_panes), self);
  g_signal_connect_swapped (self->session, "state-changed", G_CALLBACK (on_state_changed), self);
  anf_window_apply_settings (self);
  if (!gdk_display_is_composited (gtk_widget_get_display (GTK_WIDGET (self))))
    gtk_widget_add_css_class (GTK_WIDGET (self), "uncomposited");
}
