#include "viewer/gtk/stage-row.h"

#include "core/text.h"
#include "viewer/gtk/labels.h"

#define LONGEST_NAME 300

struct _AnfStageRow
{
  GtkBox parent;
  GtkLabel *heading;
  GtkWidget *guilt;
  GtkLabel *title;
  GtkWidget *warning;
  GtkLabel *note;
  GtkLabel *added;
  GtkLabel *removed;
  GtkLabel *changed;

  AnfStage *stage;
};

G_DEFINE_FINAL_TYPE (AnfStageRow, anf_stage_row, GTK_TYPE_BOX)

static void
show_count (GtkLabel *label, const char *sign, guint count)
{
  g_autofree char *text = g_strdup_printf ("%s%u", sign, count);

  gtk_label_set_text (label, text);
  gtk_widget_set_visible (GTK_WIDGET (label), count > 0);
}

static char *
describe (const AnfSnapshot *snapshot, const AnfTally *tally)
{
  g_autoptr (GString) text = g_string_new (snapshot->file);

  if (tally->kind > ANF_TALLY_UNREADABLE)
    g_string_append_printf (text, "\n%u node%s", tally->n_cnodes, anf_plural (tally->n_cnodes));
  if (tally->kind == ANF_TALLY_CHANGED)
    g_string_append_printf (text, ": %u added, %u removed, %u changed", tally->n_added,
                            tally->n_removed, tally->n_changed);
  else if (tally->kind == ANF_TALLY_UNCHANGED)
    g_string_append (text, ", unchanged");
  if (tally->n_warnings > 0)
    g_string_append_printf (text, "\n%u warning%s", tally->n_warnings,
                            anf_plural (tally->n_warnings));
  if (snapshot->seconds >= 0)
    g_string_append_printf (text, "\n%.2f ms", snapshot->seconds * 1e3);
  if (snapshot->caveat != NULL)
    g_string_append_printf (text, "\n%s", snapshot->caveat);
  return anf_text_printable (text->str);
}

static void
update (AnfStageRow *self)
{
  const AnfSnapshot *snapshot = self->stage->snapshot;
  const AnfTally *tally = &self->stage->tally;
  g_autofree char *heading =
      self->stage->has_heading ? anf_snapshot_describe_section (snapshot) : NULL;
  g_autofree char *description = describe (snapshot, tally);
  g_autofree char *size =
      g_strdup_printf ("%u node%s", tally->n_cnodes, anf_plural (tally->n_cnodes));
  const char *const notes[ANF_TALLY_CHANGED + 1] = {
    [ANF_TALLY_PENDING] = "…",
    [ANF_TALLY_UNREADABLE] = "unreadable",
    [ANF_TALLY_FAILED] = "failed",
    [ANF_TALLY_SIZE] = size,
  };
  gboolean is_bad = tally->kind == ANF_TALLY_UNREADABLE || tally->kind == ANF_TALLY_FAILED;

  anf_label_set_users_text (self->heading, heading, LONGEST_NAME);
  anf_widget_set_css_class (self->heading, "warning", snapshot->caveat != NULL);
  anf_label_set_users_text (self->title, snapshot->stage, LONGEST_NAME);
  anf_widget_set_css_class (self->title, "dim-label",
                            tally->kind == ANF_TALLY_UNCHANGED && !self->stage->is_guilty);
  anf_widget_set_css_class (self, "guilty", self->stage->is_guilty);
  gtk_widget_set_visible (self->guilt, self->stage->is_guilty);
  anf_label_set_users_text (self->note, notes[tally->kind], LONGEST_NAME);
  anf_widget_set_css_class (self->note, "error", is_bad);
  anf_widget_set_css_class (self->note, "dim-label", !is_bad);
  gtk_widget_set_visible (self->warning, tally->n_warnings > 0);
  show_count (self->added, "+", tally->n_added);
  show_count (self->removed, "−", tally->n_removed);
  show_count (self->changed, "~", tally->n_changed);
  gtk_widget_set_tooltip_text (GTK_WIDGET (self), description);
  gtk_accessible_update_property (GTK_ACCESSIBLE (self), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION,
                                  description, -1);
}

AnfStage *
anf_stage_row_get_stage (AnfStageRow *self)
{
  return self->stage;
}

void
anf_stage_row_set_stage (AnfStageRow *self, AnfStage *stage)
{
  if (self->stage != NULL)
    g_signal_handlers_disconnect_by_func (self->stage, update, self);
  g_set_object (&self->stage, stage);
  if (stage == NULL)
    return;
  g_signal_connect_swapped (stage, "changed", G_CALLBACK (update), self);
  update (self);
}

static void
anf_stage_row_class_init (AnfStageRowClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/stage-row.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfStageRow, heading);
  gtk_widget_class_bind_template_child (widget_class, AnfStageRow, guilt);
  gtk_widget_class_bind_template_child (widget_class, AnfStageRow, title);
  gtk_widget_class_bind_template_child (widget_class, AnfStageRow, warning);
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
