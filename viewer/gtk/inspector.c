#include "viewer/gtk/inspector.h"

#include "core/text.h"
#include "dump/data.h"
#include "viewer/gtk/details.h"

/* In characters. Wrapping more than this would stall the window. */
#define LONGEST_TEXT 2000

struct _AnfInspector
{
  AdwBin parent;
  GtkWidget *content;
  GtkLabel *failure;
  GtkLabel *title;
  GtkLabel *subtitle;
  GtkBox *sections;
  GtkLabel *value;

  GCancellable *reading;
};

G_DEFINE_FINAL_TYPE (AnfInspector, anf_inspector, ADW_TYPE_BIN)

static guint node_activated_signal;

/* Hides @label if @text is NULL. */
static void
set_users_text (GtkLabel *label, const char *text)
{
  g_autofree char *printable = anf_text_printable (text != NULL ? text : "");
  g_autoptr (GString) shown = g_string_new (printable);
  g_autoptr (PangoAttrList) attributes = pango_attr_list_new ();

  if (g_utf8_strlen (printable, -1) > LONGEST_TEXT)
    g_string_append (
        g_string_truncate (shown, g_utf8_offset_to_pointer (printable, LONGEST_TEXT) - printable),
        "…");

  /* A hyphen where a name wraps would look like part of it. */
  pango_attr_list_insert (attributes, pango_attr_insert_hyphens_new (FALSE));
  gtk_label_set_attributes (label, attributes);
  gtk_label_set_text (label, shown->str);
  gtk_widget_set_visible (GTK_WIDGET (label), text != NULL);
}

static GtkWidget *
create_label (const char *text, const char *css_class)
{
  GtkWidget *label = g_object_new (GTK_TYPE_LABEL, "xalign", 0.0, "yalign", 0.0, "wrap", TRUE,
                                   "wrap-mode", PANGO_WRAP_WORD_CHAR, NULL);

  set_users_text (GTK_LABEL (label), text);
  gtk_widget_add_css_class (label, css_class);
  return label;
}

static void
on_link_clicked (GtkWidget *button, AnfNode *node)
{
  g_signal_emit (gtk_widget_get_ancestor (button, ANF_TYPE_INSPECTOR), node_activated_signal, 0,
                 node);
}

static GtkWidget *
create_value (const AnfDetail *detail)
{
  GtkWidget *lines =
      g_object_new (GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "hexpand", TRUE, NULL);
  GtkWidget *text = create_label (detail->text, "text"), *button;

  gtk_box_append (GTK_BOX (lines), text);
  gtk_box_append (GTK_BOX (lines), create_label (detail->note, "note"));
  if (detail->link == NULL)
    {
      g_object_set (text, "selectable", TRUE, NULL);
      return lines;
    }
  button = g_object_new (GTK_TYPE_BUTTON, "child", lines, "has-frame", FALSE, NULL);
  gtk_widget_set_cursor_from_name (button, "pointer");
  g_signal_connect (button, "clicked", G_CALLBACK (on_link_clicked), detail->link);
  return button;
}

static GtkGrid *
add_section (AnfInspector *self, const char *title)
{
  GtkWidget *grid = g_object_new (GTK_TYPE_GRID, "column-spacing", 12, "row-spacing", 3, NULL);

  gtk_box_append (self->sections, create_label (title, "section"));
  gtk_box_append (self->sections, grid);
  return GTK_GRID (grid);
}

static void
add_details (AnfInspector *self, const GArray *details)
{
  GtkGrid *grid = NULL;

  for (guint i = 0; i < details->len; i++)
    {
      const AnfDetail *detail = &g_array_index (details, AnfDetail, i);

      if (i == 0 || detail->section != detail[-1].section)
        grid = add_section (self, detail->section);
      if (detail->key != NULL)
        {
          GtkWidget *key = create_label (detail->key, "key");

          /* Keys keep one line, and only an unusually long one is shortened. */
          g_object_set (key, "wrap", FALSE, "ellipsize", PANGO_ELLIPSIZE_END, "width-chars",
                        (int) MIN (strlen (detail->key), 14), NULL);
          gtk_grid_attach (grid, key, 0, i, 1, 1);
        }
      gtk_grid_attach (grid, create_value (detail), detail->key != NULL, i,
                       detail->key != NULL ? 1 : 2, 1);
    }
}

static void
summarize_in_thread (GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  const AnfNode *node = data;
  g_autoptr (GError) error = NULL;
  g_autoptr (AnfTensor) tensor =
      node->value != NULL ? anf_tensor_ref (node->value) : anf_data_read (node, &error);

  g_task_return_pointer (
      task, error == NULL ? anf_details_summarize_tensor (tensor) : g_strdup (error->message),
      g_free);
}

static void
release_module_of (gpointer node)
{
  anf_module_unref (((AnfNode *) node)->graph->module);
}

static void
on_summarized (GObject *source, GAsyncResult *result, gpointer self)
{
  g_autofree char *summary = g_task_propagate_pointer (G_TASK (result), NULL);

  if (summary != NULL)
    set_users_text (ANF_INSPECTOR (self)->value, summary);
}

/* A weight may be a large file. */
static void
show_value (AnfInspector *self, const AnfNode *node)
{
  g_autoptr (GTask) task = NULL;

  self->reading = g_cancellable_new ();
  task = g_task_new (NULL, self->reading, on_summarized, self);
  anf_module_ref (node->graph->module);
  g_task_set_task_data (task, (gpointer) node, release_module_of);
  g_task_run_in_thread (task, summarize_in_thread);
}

static void
show_node (AnfInspector *self, const AnfPage *page, const AnfNode *node)
{
  g_autoptr (GArray) details = anf_details_of_node (page, node);
  g_autofree char *applied =
      node->kind == ANF_NODE_CNODE ? anf_node_to_reference (anf_node_input (node, 0)) : NULL;
  g_autofree char *name = g_strconcat ("%", node->id, " ", node->name, NULL);

  set_users_text (self->title, applied != NULL                    ? applied
                               : node->kind == ANF_NODE_PARAMETER ? "Parameter"
                                                                  : "Constant");
  set_users_text (self->subtitle, name);
  add_details (self, details);
  if (node->value != NULL || node->file != NULL)
    show_value (self, node);
}

static void
show_stage (AnfInspector *self, const AnfPage *page)
{
  g_autoptr (GArray) details = anf_details_of_stage (page);

  set_users_text (self->title, page->snapshot->stage);
  set_users_text (self->subtitle, page->snapshot->file);
  add_details (self, details);
}

static void
stop_reading (AnfInspector *self)
{
  g_cancellable_cancel (self->reading);
  g_clear_object (&self->reading);
}

void
anf_inspector_show (AnfInspector *self, const AnfPage *page, const AnfNode *node)
{
  GtkWidget *child;

  stop_reading (self);
  while ((child = gtk_widget_get_first_child (GTK_WIDGET (self->sections))) != NULL)
    gtk_box_remove (self->sections, child);
  set_users_text (self->value, NULL);
  gtk_widget_set_visible (self->content, page != NULL);
  if (page == NULL)
    return;
  set_users_text (self->failure, page->module->failure);
  if (node != NULL)
    show_node (self, page, node);
  else
    show_stage (self, page);
}

static void
anf_inspector_dispose (GObject *object)
{
  stop_reading (ANF_INSPECTOR (object));
  G_OBJECT_CLASS (anf_inspector_parent_class)->dispose (object);
}

static void
anf_inspector_class_init (AnfInspectorClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->dispose = anf_inspector_dispose;
  gtk_widget_class_set_css_name (widget_class, "inspector");
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/inspector.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfInspector, content);
  gtk_widget_class_bind_template_child (widget_class, AnfInspector, failure);
  gtk_widget_class_bind_template_child (widget_class, AnfInspector, title);
  gtk_widget_class_bind_template_child (widget_class, AnfInspector, subtitle);
  gtk_widget_class_bind_template_child (widget_class, AnfInspector, sections);
  gtk_widget_class_bind_template_child (widget_class, AnfInspector, value);
  node_activated_signal = g_signal_new ("node-activated", ANF_TYPE_INSPECTOR, G_SIGNAL_RUN_LAST, 0,
                                        NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
}

static void
anf_inspector_init (AnfInspector *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  anf_inspector_show (self, NULL, NULL);
}
