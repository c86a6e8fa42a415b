#include "viewer/gtk/stage-row.h"

#include "core/text.h"

struct _AnfStageRow
{
  GtkListBoxRow parent;
  GtkLabel *title;
  GtkLabel *note;
  GtkLabel *added;
  GtkLabel *removed;
  GtkLabel *changed;
};

G_DEFINE_FINAL_TYPE (AnfStageRow, anf_stage_row, GTK_TYPE_LIST_BOX_ROW)

static void
show_count (GtkLabel *label, const char *sign, guint count)
{
  g_autofree char *text = g_strdup_printf ("%s%u", sign, count);

  gtk_label_set_text (label, text);
  gtk_widget_set_visible (GTK_WIDGET (label), count > 0);
}

static void
update_tooltip (AnfStageRow *self, const AnfSnapshot *snapshot, const AnfTally *tally)
{
  g_autofree char *file = anf_text_printable (snapshot->file);
  g_autoptr (GString) text = g_string_new (file);

  if (tally->kind != ANF_TALLY_UNREADABLE)
    g_string_append_printf (text, "\n%u node%s", tally->n_cnodes, anf_plural (tally->n_cnodes));
  if (tally->kind == ANF_TALLY_CHANGED)
    g_string_append_printf (text, ": %u added, %u removed, %u changed", tally->n_added,
                            tally->n_removed, tally->n_changed);
  if (snapshot->seconds >= 0)
    g_string_append_printf (text, "\n%.2f ms", snapshot->seconds * 1e3);
  gtk_widget_set_tooltip_text (GTK_WIDGET (self), text->str);
}

static void
on_counted (AnfStageRow *self, AnfStage *stage)
{
  const AnfTally *tally = anf_stage_get_tally (stage);
  g_autofree char *size =
      g_strdup_printf ("%u node%s", tally->n_cnodes, anf_plural (tally->n_cnodes));
  gboolean is_bad = tally->kind == ANF_TALLY_UNREADABLE || tally->kind == ANF_TALLY_FAILED;

  show_count (self->added, "+", tally->n_added);
  show_count (self->removed, "−", tally->n_removed);
  show_count (self->changed, "~", tally->n_changed);
  gtk_label_set_text (self->note, !is_bad                           ? size
                                  : tally->kind == ANF_TALLY_FAILED ? "failed"
                                                                    : "unreadable");
  gtk_widget_add_css_class (GTK_WIDGET (self->note), is_bad ? "error" : "dim-label");
  gtk_widget_set_visible (GTK_WIDGET (self->note), is_bad || tally->kind == ANF_TALLY_SIZE);
  if (tally->kind == ANF_TALLY_UNCHANGED)
    gtk_widget_add_css_class (GTK_WIDGET (self->title), "dim-label");
  update_tooltip (self, anf_stage_get_snapshot (stage), tally);
}

GtkWidget *
anf_stage_row_new (AnfStage *stage)
{
  AnfStageRow *self = g_object_new (ANF_TYPE_STAGE_ROW, NULL);
  g_autofree char *title = anf_text_printable (anf_stage_get_snapshot (stage)->stage);

  gtk_label_set_text (self->title, title);
  g_signal_connect_object (stage, "counted", G_CALLBACK (on_counted), self, G_CONNECT_SWAPPED);
  return GTK_WIDGET (self);
}

static void
anf_stage_row_class_init (AnfStageRowClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/stage-row.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfStageRow, title);
  gtk_widget_class_bind_template_child (widget_class, AnfStageRow, note);
  gtk_widget_class_bind_template_child (widget_class, AnfStageRow, added);
  gtk_widget_class_bind_template_child (widget_class, AnfStageRow, removed);
  gtk_widget_class_bind_template_child (widget_class, AnfStageRow, changed);
}

static void
anf_stage_row_init (AnfStageRow *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}
