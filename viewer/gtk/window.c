#include "viewer/gtk/window.h"

#include "core/text.h"
#include "viewer/gtk/graph-view.h"
#include "viewer/gtk/inspector.h"
#include "viewer/gtk/stage-list.h"

#define ZOOM_STEP 1.25
#define LONGEST_TITLE_PART 200

struct _AnfWindow
{
  AdwApplicationWindow parent;
  AdwWindowTitle *heading;
  GtkToggleButton *graph_button;
  GtkToggleButton *diff_button;
  GtkSpinner *spinner;
  AnfStageList *stages;
  GtkStack *stack;
  AnfGraphView *view;
  AdwStatusPage *problem;
  AnfInspector *inspector;

  AnfDump *dump;
  AnfPage *page; /* NULL while a bad file's error shows */
  GCancellable *loading;
  AnfNode *selected;

  /* The selection. It outlasts stages that lack the node, so that stepping back finds it again. */
  AnfBookmark bookmark;

  /* The box of @page that the page being loaded is to line up with, or NULL. */
  const AnfSceneBox *anchor;
  int change_step; /* +1 or -1 to go to a change once it is loaded */
};

G_DEFINE_FINAL_TYPE (AnfWindow, anf_window, ADW_TYPE_APPLICATION_WINDOW)

static const AnfSnapshot *
chosen_snapshot (AnfWindow *self)
{
  return anf_dump_snapshot (self->dump, anf_stage_list_get_selected (self->stages));
}

static char *
one_line (const char *text)
{
  g_autofree char *printable = g_strdelimit (anf_text_printable (text), "\n", ' ');

  return g_utf8_substring (printable, 0, MIN (g_utf8_strlen (printable, -1), LONGEST_TITLE_PART));
}

/* "inline → simplify · %12 Add — ir" */
static void
update_title (AnfWindow *self)
{
  const AnfSnapshot *snapshot = self->page != NULL ? self->page->snapshot : chosen_snapshot (self);
  gboolean shows_diff = self->page != NULL && self->page->scene->diff != NULL;
  g_autoptr (GString) text = g_string_new (snapshot->stage);
  g_autofree char *dump = one_line (self->dump->path);
  g_autofree char *stages = NULL;
  g_autofree char *subject = NULL;
  g_autofree char *title = NULL;

  if (shows_diff)
    g_string_printf (text, "%s → %s", snapshot->previous->stage, snapshot->stage);
  stages = one_line (text->str);
  if (self->page == NULL)
    g_string_append (text, " · unreadable");
  if (self->selected != NULL)
    anf_node_append_reference (self->selected, g_string_append (text, " · "));
  if (self->selected != NULL && self->selected->kind == ANF_NODE_CNODE)
    anf_node_append_reference (anf_node_input (self->selected, 0), g_string_append_c (text, ' '));
  subject = one_line (text->str);
  title = g_strconcat (subject, " — ", dump, NULL);
  gtk_window_set_title (GTK_WINDOW (self), title);
  adw_window_title_set_title (self->heading, stages);
  adw_window_title_set_subtitle (self->heading,
                                 self->page != NULL && !shows_diff
                                         && gtk_toggle_button_get_active (self->diff_button)
                                     ? "No earlier stage to compare with"
                                     : dump);
}

static void
show_selection (AnfWindow *self, AnfNode *node)
{
  self->selected = node;
  if (node != NULL)
    {
      anf_bookmark_clear (&self->bookmark);
      self->bookmark = anf_page_bookmark (self->page, node);
    }
  anf_graph_view_set_selected (self->view, node);
  anf_inspector_show (self->inspector, self->page, node);
  update_title (self);
}

static void load_page (AnfWindow *self);

static void
select_node (AnfWindow *self, AnfNode *node)
{
  anf_bookmark_clear (&self->bookmark);
  show_selection (self, node);

  /* The page on its way is following the wrong node. */
  if (self->loading != NULL)
    load_page (self);
}

static void
go_to_node (AnfWindow *self, AnfNode *node)
{
  anf_graph_view_reveal (self->view, anf_scene_find (self->page->scene, node));
  gtk_widget_grab_focus (GTK_WIDGET (self->view));
  select_node (self, node);
}

static void
go_to_change (AnfWindow *self, int step)
{
  const AnfScene *scene = self->page->scene;
  const AnfSceneBox *change =
      anf_scene_next_change (scene, anf_scene_find (scene, self->selected), step < 0);

  if (change != NULL)
    go_to_node (self, change->node);
}

static void
show_in_stack (AnfWindow *self, GtkWidget *child)
{
  gboolean had_focus = gtk_widget_get_focus_child (GTK_WIDGET (self->stack)) != NULL;

  gtk_stack_set_visible_child (self->stack, child);
  if (had_focus)
    gtk_widget_grab_focus (child);
}

static void
show_page (AnfWindow *self, AnfPage *page)
{
  g_autoptr (AnfPage) old = self->page;
  const AnfSceneBox *followed = anf_scene_find (page->scene, page->followed);
  gboolean is_other_stage = old == NULL || old->snapshot != page->snapshot;
  gboolean is_same_program =
      old != NULL && old->snapshot->compilation == page->snapshot->compilation;

  self->page = page;
  if ((old != NULL && followed != NULL)
      || (is_same_program && anf_graph_view_get_landmark (self->view) != NULL))
    anf_graph_view_replace_scene (self->view, page->scene, self->anchor, followed);
  else
    anf_graph_view_set_scene (self->view, page->scene);
  show_in_stack (self, GTK_WIDGET (self->view));
  if (followed != NULL && old == NULL)
    anf_graph_view_reveal (self->view, followed);

  if (is_other_stage && page->module->failed_node != NULL)
    go_to_node (self, page->module->failed_node);
  else
    show_selection (self, self->bookmark.id != NULL && followed != NULL ? page->followed : NULL);
}

static void
show_problem (AnfWindow *self, const GError *error)
{
  g_autoptr (AnfPage) old = g_steal_pointer (&self->page);
  g_autofree char *message = anf_text_printable (error->message);
  g_autofree char *markup = g_markup_escape_text (message, -1);

  adw_status_page_set_description (self->problem, markup);
  show_in_stack (self, GTK_WIDGET (self->problem));
  anf_graph_view_set_scene (self->view, NULL);
  show_selection (self, NULL);
}

static void
on_page_loaded (GObject *source, GAsyncResult *result, gpointer data)
{
  g_autoptr (GError) error = NULL;
  AnfPage *page = anf_page_load_finish (result, &error);
  AnfWindow *self = data;

  /* The window may be gone. */
  if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    return;
  g_clear_object (&self->loading);
  gtk_spinner_stop (self->spinner);
  if (page != NULL)
    show_page (self, page);
  else
    show_problem (self, error);
  if (page != NULL && self->change_step != 0)
    go_to_change (self, self->change_step);
  self->change_step = 0;
}

/* With nothing selected, the node in the middle of the view is the one that stays in place. */
static void
load_page (AnfWindow *self)
{
  gboolean follows_selection = self->bookmark.id != NULL;
  AnfBookmark landmark = { 0 };

  if (follows_selection)
    self->anchor =
        self->selected != NULL ? anf_scene_find (self->page->scene, self->selected) : NULL;
  else
    self->anchor = anf_graph_view_get_landmark (self->view);
  if (!follows_selection && self->anchor != NULL)
    landmark = anf_page_bookmark (self->page, self->anchor->node);

  g_cancellable_cancel (self->loading);
  g_clear_object (&self->loading);
  self->loading = g_cancellable_new ();
  gtk_spinner_start (self->spinner);
  anf_page_load_async (
      self->dump, chosen_snapshot (self), gtk_toggle_button_get_active (self->diff_button),
      follows_selection ? &self->bookmark : &landmark, self->loading, on_page_loaded, self);
  anf_bookmark_clear (&landmark);
}

static void
on_stage_selected (AnfWindow *self)
{
  guint row = anf_stage_list_get_selected (self->stages);

  gtk_widget_action_set_enabled (GTK_WIDGET (self), "stage.previous", row > 0);
  gtk_widget_action_set_enabled (GTK_WIDGET (self), "stage.next",
                                 row + 1 < self->dump->snapshots->len);
  load_page (self);
}

static void
step_stage (GtkWidget *widget, const char *action, GVariant *parameter)
{
  AnfStageList *stages = ANF_WINDOW (widget)->stages;

  anf_stage_list_select (stages, anf_stage_list_get_selected (stages)
                                     + (g_str_equal (action, "stage.next") ? 1 : -1));
}

static void
toggle_diff (GtkWidget *widget, const char *action, GVariant *parameter)
{
  AnfWindow *self = ANF_WINDOW (widget);

  gtk_toggle_button_set_active (
      gtk_toggle_button_get_active (self->diff_button) ? self->graph_button : self->diff_button,
      TRUE);
}

static void
step_change (GtkWidget *widget, const char *action, GVariant *parameter)
{
  AnfWindow *self = ANF_WINDOW (widget);
  int step = g_str_equal (action, "change.next") ? 1 : -1;

  gtk_toggle_button_set_active (self->diff_button, TRUE);
  if (self->loading != NULL)
    self->change_step = step;
  else if (self->page != NULL)
    go_to_change (self, step);
}

static void
zoom (GtkWidget *widget, const char *action, GVariant *parameter)
{
  AnfGraphView *view = ANF_WINDOW (widget)->view;

  if (g_str_equal (action, "zoom.fit"))
    anf_graph_view_fit (view);
  else if (g_str_equal (action, "zoom.reset"))
    anf_graph_view_reset_zoom (view);
  else
    anf_graph_view_zoom_by (view, g_str_equal (action, "zoom.in") ? ZOOM_STEP : 1 / ZOOM_STEP);
}

static void
clear_selection (GtkWidget *widget, const char *action, GVariant *parameter)
{
  select_node (ANF_WINDOW (widget), NULL);
}

/* An action without a function is GTK's. The keys act after the focused widget has had its turn. */
static const struct
{
  const char *name;
  GtkWidgetActionActivateFunc activate;
  const char *keys;
} actions[] = {
  { "stage.next", step_stage, "bracketright|Page_Down" },
  { "stage.previous", step_stage, "bracketleft|Page_Up" },
  { "diff.toggle", toggle_diff, "d" },
  { "change.next", step_change, "n" },
  { "change.previous", step_change, "p" },
  { "zoom.in", zoom, "plus|equal" },
  { "zoom.out", zoom, "minus" },
  { "zoom.reset", zoom, "0" },
  { "zoom.fit", zoom, "f" },
  { "selection.clear", clear_selection, "Escape" },
  { "win.show-help-overlay", NULL, "question" },
  { "window.close", NULL, "<Control>w" },
};

/* A dump that ends in a failure was opened to see it. */
static guint
first_row (const AnfDump *dump)
{
  guint last = dump->snapshots->len - 1;

  return g_str_equal (anf_dump_snapshot (dump, last)->stage, ANF_FAILURE_STAGE) ? last : 0;
}

AnfWindow *
anf_window_new (GtkApplication *application, AnfDump *dump)
{
  AnfWindow *self = g_object_new (ANF_TYPE_WINDOW, "application", application, NULL);

  self->dump = anf_dump_ref (dump);
  anf_stage_list_set_dump (self->stages, dump);
  anf_stage_list_select (self->stages, first_row (dump));
  gtk_window_set_focus (GTK_WINDOW (self), GTK_WIDGET (self->view));
  return self;
}

static void
anf_window_dispose (GObject *object)
{
  AnfWindow *self = ANF_WINDOW (object);

  g_cancellable_cancel (self->loading);
  g_clear_object (&self->loading);
  G_OBJECT_CLASS (anf_window_parent_class)->dispose (object);
}

static void
anf_window_finalize (GObject *object)
{
  AnfWindow *self = ANF_WINDOW (object);

  anf_bookmark_clear (&self->bookmark);
  g_clear_pointer (&self->page, anf_page_free);
  g_clear_pointer (&self->dump, anf_dump_unref);
  G_OBJECT_CLASS (anf_window_parent_class)->finalize (object);
}

static void
install_actions (GtkWidgetClass *widget_class)
{
  for (guint i = 0; i < G_N_ELEMENTS (actions); i++)
    {
      g_autoptr (GtkShortcut) shortcut =
          gtk_shortcut_new (gtk_shortcut_trigger_parse_string (actions[i].keys),
                            gtk_named_action_new (actions[i].name));

      if (actions[i].activate != NULL)
        gtk_widget_class_install_action (widget_class, actions[i].name, NULL, actions[i].activate);
      gtk_widget_class_add_shortcut (widget_class, shortcut);
    }
}

static void
anf_window_class_init (AnfWindowClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->dispose = anf_window_dispose;
  G_OBJECT_CLASS (class)->finalize = anf_window_finalize;
  install_actions (widget_class);

  g_type_ensure (ANF_TYPE_GRAPH_VIEW);
  g_type_ensure (ANF_TYPE_INSPECTOR);
  g_type_ensure (ANF_TYPE_STAGE_LIST);
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/window.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, heading);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, graph_button);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, diff_button);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, spinner);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, stages);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, stack);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, view);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, problem);
  gtk_widget_class_bind_template_child (widget_class, AnfWindow, inspector);
  gtk_widget_class_bind_template_callback (widget_class, load_page);
  gtk_widget_class_bind_template_callback (widget_class, on_stage_selected);
  gtk_widget_class_bind_template_callback (widget_class, select_node);
  gtk_widget_class_bind_template_callback (widget_class, go_to_node);
}

static void
anf_window_init (AnfWindow *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}
