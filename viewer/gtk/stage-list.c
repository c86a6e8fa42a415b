#include "viewer/gtk/stage-list.h"

#include "viewer/gtk/stage-row.h"

struct _AnfStageList
{
  AdwBin parent;
  GtkScrolledWindow *scroller;
  GtkListBox *list;

  GListStore *stages;
  GCancellable *counting;
  guint n_counted;
  guint selected;
};

G_DEFINE_FINAL_TYPE (AnfStageList, anf_stage_list, ADW_TYPE_BIN)

static guint selected_signal;

static void count_next (AnfStageList *self);

static void
on_counted (GObject *stage, GAsyncResult *result, gpointer self)
{
  if (anf_stage_count_finish (ANF_STAGE (stage), result))
    count_next (self);
}

/* One at a time, which bounds memory and leaves a core for the stage being looked at. */
static void
count_next (AnfStageList *self)
{
  g_autoptr (AnfStage) stage =
      g_list_model_get_item (G_LIST_MODEL (self->stages), self->n_counted++);

  if (stage != NULL)
    anf_stage_count_async (stage, self->counting, on_counted, self);
}

static guint
compilation_of (AnfStageList *self, GtkListBoxRow *row)
{
  g_autoptr (AnfStage) stage =
      g_list_model_get_item (G_LIST_MODEL (self->stages), gtk_list_box_row_get_index (row));

  return anf_stage_get_snapshot (stage)->compilation;
}

static void
update_header (GtkListBoxRow *row, GtkListBoxRow *before, gpointer self)
{
  g_autofree char *text = NULL;

  if (gtk_list_box_row_get_header (row) != NULL
      || (before != NULL && compilation_of (self, before) == compilation_of (self, row)))
    return;
  text = g_strdup_printf ("Compilation %u", compilation_of (self, row));
  gtk_list_box_row_set_header (row, g_object_new (GTK_TYPE_LABEL, "label", text, "xalign", 0.0,
                                                  "css-classes",
                                                  (const char *[]){ "section", NULL }, NULL));
}

static GtkWidget *
create_row (gpointer stage, gpointer data)
{
  return anf_stage_row_new (stage);
}

static void
scroll_to_selected (AnfStageList *self)
{
  GtkListBoxRow *row = gtk_list_box_get_selected_row (self->list);
  graphene_rect_t bounds;

  if (row != NULL && gtk_widget_compute_bounds (GTK_WIDGET (row), GTK_WIDGET (self->list), &bounds))
    gtk_adjustment_clamp_page (gtk_scrolled_window_get_vadjustment (self->scroller),
                               bounds.origin.y - bounds.size.height,
                               bounds.origin.y + 2 * bounds.size.height);
}

static void
on_row_selected (AnfStageList *self, GtkListBoxRow *row)
{
  if (row == NULL)
    return;
  self->selected = gtk_list_box_row_get_index (row);
  g_signal_emit (self, selected_signal, 0);
}

void
anf_stage_list_set_dump (AnfStageList *self, AnfDump *dump)
{
  for (guint row = 0; row < dump->snapshots->len; row++)
    {
      g_autoptr (AnfStage) stage = anf_stage_new (dump, row);

      g_list_store_append (self->stages, stage);
    }
  gtk_list_box_bind_model (self->list, G_LIST_MODEL (self->stages), create_row, NULL, NULL);
  gtk_list_box_set_header_func (self->list, update_header, self, NULL);
  count_next (self);
}

guint
anf_stage_list_get_selected (AnfStageList *self)
{
  return self->selected;
}

void
anf_stage_list_select (AnfStageList *self, guint row)
{
  gtk_list_box_select_row (self->list, gtk_list_box_get_row_at_index (self->list, row));
  scroll_to_selected (self);
}

static void
anf_stage_list_dispose (GObject *object)
{
  AnfStageList *self = ANF_STAGE_LIST (object);

  g_cancellable_cancel (self->counting);
  g_clear_object (&self->counting);
  if (self->stages != NULL)
    gtk_list_box_set_header_func (self->list, NULL, NULL, NULL);
  g_clear_object (&self->stages);
  G_OBJECT_CLASS (anf_stage_list_parent_class)->dispose (object);
}

static void
anf_stage_list_class_init (AnfStageListClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->dispose = anf_stage_list_dispose;
  gtk_widget_class_set_css_name (widget_class, "stagelist");
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/stage-list.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfStageList, scroller);
  gtk_widget_class_bind_template_child (widget_class, AnfStageList, list);
  gtk_widget_class_bind_template_callback (widget_class, on_row_selected);
  selected_signal = g_signal_new ("selected", ANF_TYPE_STAGE_LIST, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                  NULL, G_TYPE_NONE, 0);
}

static void
anf_stage_list_init (AnfStageList *self)
{
  self->stages = g_list_store_new (ANF_TYPE_STAGE);
  self->counting = g_cancellable_new ();
  gtk_widget_init_template (GTK_WIDGET (self));

  /* The first row is selected before the rows have places to scroll to. */
  g_signal_connect_object (gtk_scrolled_window_get_vadjustment (self->scroller), "changed",
                           G_CALLBACK (scroll_to_selected), self, G_CONNECT_SWAPPED);
}
