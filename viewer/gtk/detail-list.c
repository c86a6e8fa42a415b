#include "viewer/gtk/detail-list.h"

#include "core/text.h"
#include "viewer/gtk/histogram.h"
#include "viewer/gtk/labels.h"
#include "viewer/gtk/syntax.h"

/* In characters: what is shown at first, and the most that wraps without stalling the window. */
#define SHORT_TEXT 400
#define LONGEST_TEXT 20000
#define LONGEST_KEY 18

#define MOST_ADDED_AT_ONCE 100

struct _AnfDetailList
{
  GtkBox parent;
  AnfReading *reading;
  GPtrArray *sections;
};

G_DEFINE_FINAL_TYPE (AnfDetailList, anf_detail_list, GTK_TYPE_BOX)

static void
on_link_clicked (GtkWidget *button, const AnfDetail *detail)
{
  AnfDetailList *self = ANF_DETAIL_LIST (gtk_widget_get_ancestor (button, ANF_TYPE_DETAIL_LIST));
  AnfPane *pane = ANF_PANE (gtk_widget_get_ancestor (button, ANF_TYPE_PANE));

  if (detail->node != NULL)
    anf_pane_activate_node (pane, self->reading, detail->node);
  else
    anf_pane_activate_place (pane, self->reading, detail->snapshot, detail->id);
}

static GtkWidget *
create_more_button (const char *label, GCallback on_clicked, gconstpointer data)
{
  GtkWidget *button = g_object_new (GTK_TYPE_BUTTON, "label", label, "has-frame", FALSE, "halign",
                                    GTK_ALIGN_START, NULL);

  gtk_widget_add_css_class (button, "more");
  g_signal_connect (button, "clicked", on_clicked, (gpointer) data);
  return button;
}

static void
on_whole_text_wanted (GtkWidget *button, const char *text)
{
  anf_label_set_users_text (GTK_LABEL (gtk_widget_get_prev_sibling (button)), text, LONGEST_TEXT);
  gtk_widget_hide (button);
}

static GtkWidget *
create_snippet (const AnfSnippet *snippet)
{
  g_autoptr (GtkSourceBuffer) source = anf_syntax_new_buffer ();
  GtkTextBuffer *buffer = GTK_TEXT_BUFFER (source);
  g_autofree char *file = anf_text_printable (snippet->file);
  GtkTextTag *quiet = gtk_text_buffer_create_tag (buffer, NULL, "foreground", "#888", "weight",
                                                  PANGO_WEIGHT_NORMAL, NULL);
  GtkTextTag *own = gtk_text_buffer_create_tag (buffer, NULL, "paragraph-background",
                                                "rgba(53,132,228,0.2)", NULL);
  int width = g_snprintf (NULL, 0, "%u", snippet->first + g_strv_length (snippet->lines) - 1);
  GtkWidget *view;

  gtk_source_buffer_set_language (
      source, gtk_source_language_manager_guess_language (
                  gtk_source_language_manager_get_default (), *file != '\0' ? file : "?", NULL));
  for (guint i = 0; snippet->lines[i] != NULL; i++)
    {
      gboolean is_own = snippet->first + i == snippet->own;
      g_autofree char *number =
          g_strdup_printf ("%*u%s", width, snippet->first + i, is_own ? "▸" : " ");
      GtkTextIter end;

      gtk_text_buffer_get_end_iter (buffer, &end);
      gtk_text_buffer_insert (buffer, &end, "\n", i > 0);
      gtk_text_buffer_insert_with_tags (buffer, &end, number, -1, quiet, is_own ? own : NULL, NULL);
      gtk_text_buffer_insert (buffer, &end, snippet->lines[i], -1);
    }
  view = g_object_new (GTK_SOURCE_TYPE_VIEW, "buffer", source, "editable", FALSE, "focusable",
                       FALSE, "cursor-visible", FALSE, "wrap-mode", GTK_WRAP_WORD_CHAR, "indent",
                       -48, "overflow", GTK_OVERFLOW_HIDDEN, "left-margin", 4, "top-margin", 4,
                       "bottom-margin", 4, NULL);
  gtk_accessible_update_property (GTK_ACCESSIBLE (view), GTK_ACCESSIBLE_PROPERTY_LABEL,
                                  "Source lines", -1);
  gtk_widget_add_css_class (view, "snippet");
  return view;
}

static GtkWidget *
create_value (const AnfDetail *detail)
{
  GtkBox *lines =
      g_object_new (GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "hexpand", TRUE, NULL);
  GtkWidget *text = anf_label_new (detail->text, SHORT_TEXT, "text"), *button;
  gboolean is_link = detail->node != NULL || detail->snapshot != NULL;

  anf_widget_set_css_class (text, "strong", detail->is_strong || detail->is_alarming);
  anf_widget_set_css_class (text, "error", detail->is_alarming);
  if (detail->is_one_line)
    g_object_set (text, "wrap", FALSE, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, NULL);
  gtk_box_append (lines, text);
  if (!is_link && g_utf8_strlen (detail->text, -1) > SHORT_TEXT)
    gtk_box_append (
        lines, create_more_button ("Show all", G_CALLBACK (on_whole_text_wanted), detail->text));
  if (detail->note != NULL)
    gtk_box_append (lines, anf_label_new (detail->note, SHORT_TEXT, "note"));
  if (detail->snippet != NULL)
    gtk_box_append (lines, create_snippet (detail->snippet));
  if (detail->histogram != NULL)
    gtk_box_append (lines, anf_histogram_new (detail->histogram));
  if (!is_link)
    {
      gtk_label_set_selectable (GTK_LABEL (text), TRUE);
      return GTK_WIDGET (lines);
    }
  button = g_object_new (GTK_TYPE_BUTTON, "child", lines, "has-frame", FALSE, NULL);
  gtk_accessible_update_property (GTK_ACCESSIBLE (button), GTK_ACCESSIBLE_PROPERTY_LABEL,
                                  gtk_label_get_text (GTK_LABEL (text)), -1);
  gtk_widget_set_cursor_from_name (button, "pointer");
  g_signal_connect (button, "clicked", G_CALLBACK (on_link_clicked), (gpointer) detail);
  return button;
}

static void
attach_detail (GtkGrid *grid, const AnfDetail *detail, int row)
{
  gboolean has_key = detail->key != NULL;

  if (has_key)
    {
      GtkWidget *key = anf_label_new (detail->key, SHORT_TEXT, "key");
      int width = MIN (g_utf8_strlen (gtk_label_get_text (GTK_LABEL (key)), -1), LONGEST_KEY);

      g_object_set (key, "wrap", width == LONGEST_KEY, "width-chars", width, "max-width-chars",
                    width, NULL);
      gtk_grid_attach (grid, key, 0, row, 1, 1);
    }
  gtk_grid_attach (grid, create_value (detail), has_key, row, has_key ? 1 : 2, 1);
}

static void on_more_wanted (GtkWidget *button, const AnfSection *section);

/* A button for one more line would take as much room as the line. */
static void
attach_details (GtkGrid *grid, const AnfSection *section, guint first, guint count)
{
  guint n_details = section->details->len;
  guint end = first + count + 1 < n_details ? first + count : n_details;
  g_autofree char *label = NULL;

  for (guint i = first; i < end; i++)
    attach_detail (grid, &g_array_index (section->details, AnfDetail, i), i);
  if (end == n_details)
    return;
  label = n_details - end > MOST_ADDED_AT_ONCE + 1
              ? g_strdup_printf ("Show %u of %u more", MOST_ADDED_AT_ONCE, n_details - end)
              : g_strdup_printf ("Show %u more", n_details - end);
  gtk_grid_attach (grid, create_more_button (label, G_CALLBACK (on_more_wanted), section), 0, end,
                   2, 1);
}

static void
on_more_wanted (GtkWidget *button, const AnfSection *section)
{
  GtkGrid *grid = GTK_GRID (gtk_widget_get_parent (button));
  int row;

  gtk_grid_query_child (grid, button, NULL, &row, NULL, NULL);
  attach_details (grid, section, row, MOST_ADDED_AT_ONCE);
  gtk_widget_hide (button);
}

static void
add_section (AnfDetailList *self, const AnfSection *section)
{
  GtkGrid *grid = g_object_new (GTK_TYPE_GRID, "column-spacing", 10, "row-spacing", 3, NULL);

  if (section->title != NULL)
    {
      GtkWidget *title = anf_label_new (section->title, SHORT_TEXT, "section");

      gtk_box_append (GTK_BOX (self), title);
      gtk_accessible_update_property (GTK_ACCESSIBLE (grid), GTK_ACCESSIBLE_PROPERTY_LABEL,
                                      gtk_label_get_text (GTK_LABEL (title)), -1);
    }
  attach_details (grid, section, 0, section->n_open);
  gtk_box_append (GTK_BOX (self), GTK_WIDGET (grid));
}

void
anf_detail_list_show (AnfDetailList *self, AnfReading *reading, GPtrArray *sections)
{
  g_autoptr (AnfReading) old_reading = self->reading;
  g_autoptr (GPtrArray) old_sections = self->sections;
  GtkWidget *child;

  while ((child = gtk_widget_get_first_child (GTK_WIDGET (self))) != NULL)
    gtk_box_remove (GTK_BOX (self), child);
  self->reading = sections != NULL ? anf_reading_ref (reading) : NULL;
  self->sections = sections != NULL ? g_ptr_array_ref (sections) : NULL;
  for (guint i = 0; sections != NULL && i < sections->len; i++)
    if (((const AnfSection *) sections->pdata[i])->details->len > 0)
      add_section (self, sections->pdata[i]);
}

static void
anf_detail_list_dispose (GObject *object)
{
  anf_detail_list_show (ANF_DETAIL_LIST (object), NULL, NULL);
  G_OBJECT_CLASS (anf_detail_list_parent_class)->dispose (object);
}

static void
anf_detail_list_class_init (AnfDetailListClass *class)
{
  G_OBJECT_CLASS (class)->dispose = anf_detail_list_dispose;
  gtk_widget_class_set_css_name (GTK_WIDGET_CLASS (class), "details");
}

static void
anf_detail_list_init (AnfDetailList *self)
{
  gtk_orientable_set_orientation (GTK_ORIENTABLE (self), GTK_ORIENTATION_VERTICAL);
  gtk_widget_set_hexpand (GTK_WIDGET (self), FALSE);
}
