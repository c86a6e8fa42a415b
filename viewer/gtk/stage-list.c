#include "viewer/gtk/stage-list.h"

#include "viewer/gtk/scrolling.h"
#include "viewer/gtk/stage-counter.h"
#include "viewer/gtk/stage-row.h"

#define NO_ROW G_MAXUINT

struct _AnfStageList
{
  AdwBin parent;
  GtkSearchEntry *search;
  GtkToggleButton *hide_unchanged;
  GtkWidget *nothing;
  GtkListView *list;
  GtkSingleSelection *selection;
  GListStore *shown;
  GMenuModel *menu;

  AnfDump *dump;
  GPtrArray *stages; /* by row */
  AnfStageCounter *counter;
  guint selected;
  gboolean is_updating; /* the selection moves, but not by the user's hand */
  GtkWidget *popover;
  guint menu_row;
};

G_DEFINE_FINAL_TYPE (AnfStageList, anf_stage_list, ADW_TYPE_BIN)

static guint selected_signal, base_chosen_signal;

static AnfStage *
stage_at (AnfStageList *self, guint row)
{
  return row < self->stages->len ? self->stages->pdata[row] : NULL;
}

static guint
find_position (AnfStageList *self, guint row)
{
  guint position = 0;

  if (stage_at (self, row) == NULL || !stage_at (self, row)->is_shown)
    return GTK_INVALID_LIST_POSITION;
  for (guint i = 0; i < row; i++)
    position += stage_at (self, i)->is_shown;
  return position;
}

static gboolean
has_words (const AnfSnapshot *snapshot, char **words)
{
  for (; *words != NULL; words++)
    if (strcasestr (snapshot->file, *words) == NULL && strcasestr (snapshot->stage, *words) == NULL
        && (snapshot->program == NULL || strcasestr (snapshot->program, *words) == NULL)
        && (snapshot->series == NULL || strcasestr (snapshot->series, *words) == NULL))
      return FALSE;
  return TRUE;
}

static gboolean
is_hidden (AnfStageList *self, const AnfStage *stage)
{
  return gtk_toggle_button_get_active (self->hide_unchanged)
         && stage->tally.kind == ANF_TALLY_UNCHANGED && stage->row != self->selected
         && !stage->is_guilty;
}

static gboolean
is_item (GListStore *store, guint position, gconstpointer wanted)
{
  g_autoptr (GObject) item = g_list_model_get_item (G_LIST_MODEL (store), position);

  return item == wanted;
}

/* Leaves the rows at both ends alone, and so the list stays where it is scrolled to. */
static void
replace_items (GListStore *store, const GPtrArray *items)
{
  guint start = 0, old_end = g_list_model_get_n_items (G_LIST_MODEL (store)), end = items->len;

  while (start < MIN (end, old_end) && is_item (store, start, items->pdata[start]))
    start++;
  while (start < MIN (end, old_end) && is_item (store, old_end - 1, items->pdata[end - 1]))
    end--, old_end--;
  if (start < MAX (end, old_end))
    anf_list_store_splice (store, start, old_end - start, end > start ? items->pdata + start : NULL,
                           end - start);
}

static void
filter (AnfStageList *self)
{
  g_auto (GStrv) words = g_strsplit (gtk_editable_get_text (GTK_EDITABLE (self->search)), " ", -1);
  g_autoptr (GPtrArray) shown = g_ptr_array_new ();
  const AnfSnapshot *above = NULL;

  for (guint row = 0; row < self->stages->len; row++)
    {
      AnfStage *stage = stage_at (self, row);

      stage->is_shown = has_words (stage->snapshot, words) && !is_hidden (self, stage);
      if (!stage->is_shown)
        continue;
      if (stage->has_heading != anf_snapshot_begins_section (stage->snapshot, above))
        {
          stage->has_heading = !stage->has_heading;
          anf_stage_emit_changed (stage);
        }
      above = stage->snapshot;
      g_ptr_array_add (shown, stage);
    }
  self->is_updating = TRUE;
  replace_items (self->shown, shown);
  gtk_single_selection_set_selected (self->selection, find_position (self, self->selected));
  self->is_updating = FALSE;
  gtk_widget_set_visible (self->nothing, shown->len == 0 && self->stages->len > 0);
}

static void
on_filter_changed (AnfStageList *self)
{
  filter (self);
  anf_list_view_show_selected (self->list);
}

static guint
between_counts (gpointer data)
{
  AnfStageList *self = data;
  GtkAdjustment *scroll = gtk_scrollable_get_vadjustment (GTK_SCROLLABLE (self->list));
  g_autoptr (AnfStage) top = NULL;

  if (gtk_toggle_button_get_active (self->hide_unchanged))
    filter (self);
  top = g_list_model_get_item (G_LIST_MODEL (self->shown),
                               g_list_model_get_n_items (G_LIST_MODEL (self->shown))
                                   * gtk_adjustment_get_value (scroll)
                                   / MAX (gtk_adjustment_get_upper (scroll), 1));
  return top != NULL ? top->row - MIN (top->row, 2) : 0;
}

/* Files that were there before keep their items. */
static GPtrArray *
list_stages (AnfDump *dump, const GPtrArray *old)
{
  GPtrArray *stages = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (GHashTable) known = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint row = 0; row < old->len; row++)
    g_hash_table_insert (known, ANF_STAGE (old->pdata[row])->snapshot->path, old->pdata[row]);
  for (guint row = 0; dump != NULL && row < dump->snapshots->len; row++)
    {
      AnfStage *stage = g_hash_table_lookup (known, anf_dump_snapshot (dump, row)->path);

      stage = stage != NULL ? g_object_ref (stage) : g_object_new (ANF_TYPE_STAGE, NULL);
      stage->snapshot = anf_dump_snapshot (dump, row);
      stage->row = row;
      stage->is_counted = FALSE;
      g_ptr_array_add (stages, stage);
    }
  return stages;
}

void
anf_stage_list_set_dump (AnfStageList *self, AnfDump *dump)
{
  g_autoptr (AnfDump) old_dump = self->dump;
  g_autoptr (GPtrArray) old = self->stages;
  const AnfStage *selected = stage_at (self, self->selected);

  g_clear_pointer (&self->counter, anf_stage_counter_free);
  self->dump = dump != NULL ? anf_dump_ref (dump) : NULL;
  self->stages = list_stages (dump, old);
  self->selected =
      selected != NULL && stage_at (self, selected->row) == selected ? selected->row : NO_ROW;
  if (dump == NULL || old_dump == NULL || !g_str_equal (dump->path, old_dump->path))
    gtk_editable_set_text (GTK_EDITABLE (self->search), "");
  filter (self);
  if (dump != NULL)
    self->counter = anf_stage_counter_new (dump, self->stages, between_counts, self);
}

void
anf_stage_list_set_guilty (AnfStageList *self, const AnfSnapshot *snapshot)
{
  for (guint row = 0; row < self->stages->len; row++)
    {
      AnfStage *stage = stage_at (self, row);
      gboolean is_guilty = snapshot != NULL && g_str_equal (stage->snapshot->path, snapshot->path);

      if (stage->is_guilty == is_guilty)
        continue;
      stage->is_guilty = is_guilty;
      anf_stage_emit_changed (stage);
    }
}

guint
anf_stage_list_get_selected (AnfStageList *self)
{
  return self->selected;
}

void
anf_stage_list_select (AnfStageList *self, guint row)
{
  if (row == self->selected || stage_at (self, row) == NULL)
    return;
  self->selected = row;
  on_filter_changed (self);
  g_signal_emit (self, selected_signal, 0);
}

gboolean
anf_stage_list_step (AnfStageList *self, int step)
{
  for (guint row = self->selected + step; row < self->stages->len; row += step)
    if (stage_at (self, row)->is_shown)
      {
        anf_stage_list_select (self, row);
        return TRUE;
      }
  return FALSE;
}

void
anf_stage_list_focus_search (AnfStageList *self)
{
  gtk_widget_grab_focus (GTK_WIDGET (self->search));
}

/* The rows stay as they are, since the list is in the middle of handling a click or a key. */
static void
on_selection_changed (AnfStageList *self)
{
  const AnfStage *stage = gtk_single_selection_get_selected_item (self->selection);

  if (self->is_updating || stage == NULL || stage->row == self->selected)
    return;
  self->selected = stage->row;
  g_signal_emit (self, selected_signal, 0);
}

/* The entry reports what was typed after a delay, which Enter may have beaten. */
static void
on_search_activated (AnfStageList *self)
{
  g_autoptr (AnfStage) first = NULL;

  filter (self);
  first = g_list_model_get_item (G_LIST_MODEL (self->shown), 0);
  if (first == NULL)
    return;
  anf_stage_list_select (self, first->row);
  gtk_widget_child_focus (GTK_WIDGET (self->list), GTK_DIR_TAB_FORWARD);
}

static void
on_search_stopped (AnfStageList *self)
{
  gtk_editable_set_text (GTK_EDITABLE (self->search), "");
  gtk_widget_child_focus (GTK_WIDGET (self->list), GTK_DIR_TAB_FORWARD);
}

static void
open_menu (AnfStageList *self, GtkWidget *row)
{
  graphene_rect_t bounds;

  if (!ANF_IS_STAGE_ROW (row) || !gtk_widget_compute_bounds (row, GTK_WIDGET (self), &bounds))
    return;
  if (self->popover == NULL)
    {
      self->popover = gtk_popover_menu_new_from_model (self->menu);
      gtk_popover_set_has_arrow (GTK_POPOVER (self->popover), FALSE);
      gtk_widget_set_parent (self->popover, GTK_WIDGET (self));
    }
  self->menu_row = anf_stage_row_get_stage (ANF_STAGE_ROW (row))->row;
  gtk_popover_set_pointing_to (
      GTK_POPOVER (self->popover),
      &(GdkRectangle){ bounds.origin.x, bounds.origin.y, bounds.size.width, bounds.size.height });
  gtk_popover_popup (GTK_POPOVER (self->popover));
}

/* It comes before the row's own click, which would select the stage that is to be the base. */
static void
on_secondary_click (AnfStageList *self, int n_presses, double x, double y, GtkGesture *click)
{
  GtkWidget *picked = gtk_widget_pick (GTK_WIDGET (self->list), x, y, GTK_PICK_DEFAULT);

  gtk_gesture_set_state (click, GTK_EVENT_SEQUENCE_CLAIMED);
  if (picked != NULL)
    open_menu (self, gtk_widget_get_ancestor (picked, ANF_TYPE_STAGE_ROW));
}

static void
open_menu_of_focus (GtkWidget *widget, const char *action, GVariant *parameter)
{
  AnfStageList *self = ANF_STAGE_LIST (widget);
  GtkWidget *item = gtk_widget_get_focus_child (GTK_WIDGET (self->list));

  if (item != NULL)
    open_menu (self, gtk_widget_get_first_child (item));
}

static void
choose_base (GtkWidget *widget, const char *action, GVariant *parameter)
{
  AnfStageList *self = ANF_STAGE_LIST (widget);

  if (stage_at (self, self->menu_row) != NULL)
    g_signal_emit (self, base_chosen_signal, 0, self->menu_row);
}

static void
set_up_row (GtkListItemFactory *factory, GtkListItem *item)
{
  gtk_list_item_set_child (item, g_object_new (ANF_TYPE_STAGE_ROW, NULL));
}

static void
bind_row (GtkListItemFactory *factory, GtkListItem *item)
{
  anf_stage_row_set_stage (ANF_STAGE_ROW (gtk_list_item_get_child (item)),
                           gtk_list_item_get_item (item));
}

static void
unbind_row (GtkListItemFactory *factory, GtkListItem *item)
{
  anf_stage_row_set_stage (ANF_STAGE_ROW (gtk_list_item_get_child (item)), NULL);
}

static void
anf_stage_list_dispose (GObject *object)
{
  AnfStageList *self = ANF_STAGE_LIST (object);

  self->is_updating = TRUE;
  g_clear_pointer (&self->counter, anf_stage_counter_free);
  g_clear_pointer (&self->popover, gtk_widget_unparent);
  G_OBJECT_CLASS (anf_stage_list_parent_class)->dispose (object);
}

static void
anf_stage_list_finalize (GObject *object)
{
  AnfStageList *self = ANF_STAGE_LIST (object);

  g_ptr_array_unref (self->stages);
  g_clear_pointer (&self->dump, anf_dump_unref);
  G_OBJECT_CLASS (anf_stage_list_parent_class)->finalize (object);
}

static void
anf_stage_list_class_init (AnfStageListClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->dispose = anf_stage_list_dispose;
  G_OBJECT_CLASS (class)->finalize = anf_stage_list_finalize;
  selected_signal = g_signal_new ("selected", ANF_TYPE_STAGE_LIST, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                  NULL, G_TYPE_NONE, 0);
  base_chosen_signal = g_signal_new ("base-chosen", ANF_TYPE_STAGE_LIST, G_SIGNAL_RUN_LAST, 0, NULL,
                                     NULL, NULL, G_TYPE_NONE, 1, G_TYPE_UINT);
  gtk_widget_class_install_action (widget_class, "stages.menu", NULL, open_menu_of_focus);
  gtk_widget_class_install_action (widget_class, "stages.choose-base", NULL, choose_base);
  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_Menu, 0, "stages.menu", NULL);
  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_F10, GDK_SHIFT_MASK, "stages.menu",
                                       NULL);

  g_type_ensure (ANF_TYPE_STAGE);
  gtk_widget_class_set_css_name (widget_class, "stagelist");
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/stage-list.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfStageList, search);
  gtk_widget_class_bind_template_child (widget_class, AnfStageList, hide_unchanged);
  gtk_widget_class_bind_template_child (widget_class, AnfStageList, nothing);
  gtk_widget_class_bind_template_child (widget_class, AnfStageList, list);
  gtk_widget_class_bind_template_child (widget_class, AnfStageList, selection);
  gtk_widget_class_bind_template_child (widget_class, AnfStageList, shown);
  gtk_widget_class_bind_template_child (widget_class, AnfStageList, menu);
  gtk_widget_class_bind_template_callback (widget_class, on_filter_changed);
  gtk_widget_class_bind_template_callback (widget_class, on_search_activated);
  gtk_widget_class_bind_template_callback (widget_class, on_search_stopped);
  gtk_widget_class_bind_template_callback (widget_class, on_selection_changed);
  gtk_widget_class_bind_template_callback (widget_class, on_secondary_click);
  gtk_widget_class_bind_template_callback (widget_class, set_up_row);
  gtk_widget_class_bind_template_callback (widget_class, bind_row);
  gtk_widget_class_bind_template_callback (widget_class, unbind_row);
}

static void
anf_stage_list_init (AnfStageList *self)
{
  self->stages = g_ptr_array_new ();
  self->selected = NO_ROW;
  gtk_widget_init_template (GTK_WIDGET (self));
  anf_list_view_measure_early (self->list);
}
