/* The rows are a flat list: GtkTreeListModel recurses over depth, which a dump need not bound. */
#include "viewer/gtk/graph-tree.h"

#include "viewer/gtk/detail-list.h"
#include "viewer/gtk/graph-row.h"
#include "viewer/gtk/job.h"
#include "viewer/gtk/scrolling.h"

#define N_CALLERS_OPEN 8

struct _AnfGraphTree
{
  AnfPane parent;
  GtkListView *list;
  GtkSingleSelection *selection;
  GListStore *items;
  GtkWidget *callers_scroller;
  AnfDetailList *callers;

  AnfReading *reading; /* that @outline is of */
  AnfOutline *outline;
  GCancellable *outlining;
  gboolean is_updating; /* the selection moves, but not by the user's hand */
};

G_DEFINE_FINAL_TYPE (AnfGraphTree, anf_graph_tree, ANF_TYPE_PANE)

/* The list keeps it. NULL past the end. */
static AnfGraphItem *
item_at (AnfGraphTree *self, guint position)
{
  g_autoptr (AnfGraphItem) item = g_list_model_get_item (G_LIST_MODEL (self->items), position);

  return item;
}

static void
replace_items (AnfGraphTree *self, guint position, guint n_removed, const GPtrArray *entries,
               const AnfGraphItem *caller)
{
  g_autoptr (GPtrArray) items = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; entries != NULL && i < entries->len; i++)
    g_ptr_array_add (items, anf_graph_item_new (entries->pdata[i], caller));
  self->is_updating = TRUE;
  anf_list_store_splice (self->items, position, n_removed, items->pdata, items->len);
  self->is_updating = FALSE;
}

static void
set_expanded (AnfGraphTree *self, guint position, gboolean is_expanded)
{
  AnfGraphItem *item = item_at (self, position);
  guint end = position + 1;

  if (item == NULL || item->is_expanded == is_expanded || !anf_graph_item_has_children (item))
    return;
  while (item_at (self, end) != NULL && item_at (self, end)->depth > item->depth)
    end++;
  replace_items (self, position + 1, end - position - 1, is_expanded ? item->entry->callees : NULL,
                 item);
  anf_graph_item_set_expanded (item, is_expanded);
}

/* Opens the shortest way to @entry, as far as calls may nest, and returns where that ends. */
static guint
reveal (AnfGraphTree *self, const AnfOutlineGraph *entry)
{
  g_autoptr (GPtrArray) way = g_ptr_array_new ();
  guint position = 0;

  for (; entry != NULL; entry = entry->parent)
    g_ptr_array_add (way, (gpointer) entry);
  if (way->len > ANF_MAX_NESTING)
    return GTK_INVALID_LIST_POSITION;
  for (guint depth = 0; depth < way->len; depth++)
    {
      while (item_at (self, position)->depth != depth
             || item_at (self, position)->entry != way->pdata[way->len - 1 - depth])
        position++;
      if (depth + 1 < way->len)
        set_expanded (self, position, TRUE);
    }
  return position;
}

static void
show_callers (AnfGraphTree *self, const AnfOutlineGraph *entry)
{
  g_autoptr (GPtrArray) sections =
      entry != NULL && entry->callers->len > 0 ? anf_sections_new () : NULL;

  if (sections != NULL)
    anf_sections_begin (sections, "Called by", N_CALLERS_OPEN);
  for (guint i = 0; sections != NULL && i < entry->callers->len; i++)
    {
      const AnfNode *caller = entry->callers->pdata[i];

      anf_sections_add (
          sections, (AnfDetail){ .text = g_strdup_printf ("%%%s in @%s", anf_node_local_id (caller),
                                                          caller->graph->name),
                                 .is_one_line = TRUE,
                                 .node = caller });
    }
  anf_detail_list_show (self->callers, self->reading, sections);
  gtk_widget_set_visible (self->callers_scroller, sections != NULL);
}

/* A node of the base stands for its graph's counterpart. */
static const AnfOutlineGraph *
find_entry (AnfGraphTree *self, const AnfNode *node)
{
  const AnfNode *graph = anf_node_is_value (node) ? node->graph->node : node;

  if (graph->target->module != self->reading->module)
    graph = anf_diff_counterpart (self->reading->diff, graph);
  return graph != NULL ? anf_outline_find (self->outline, graph->target) : NULL;
}

static void
show_selection (AnfPane *pane, const AnfNode *ignored)
{
  AnfGraphTree *self = ANF_GRAPH_TREE (pane);
  const AnfNode *node = anf_pane_get_selected (pane, self->reading);
  const AnfOutlineGraph *entry = node != NULL ? find_entry (self, node) : NULL;
  const AnfGraphItem *item = gtk_single_selection_get_selected_item (self->selection);
  guint position;

  if (self->outlining != NULL)
    return;
  show_callers (self, entry);
  anf_list_view_show_selected (self->list);
  if (item != NULL && item->entry == entry)
    return;
  position = entry != NULL ? reveal (self, entry) : GTK_INVALID_LIST_POSITION;
  self->is_updating = TRUE;
  gtk_single_selection_set_selected (self->selection, position);
  self->is_updating = FALSE;
}

typedef struct
{
  AnfReading *reading;
  AnfOutline *outline;
} Outlining;

static void
outlining_free (gpointer data)
{
  Outlining *outlining = data;

  g_clear_pointer (&outlining->outline, anf_outline_free);
  anf_reading_replace (&outlining->reading, NULL);
  g_free (outlining);
}

static void
make_outline (gpointer data, GCancellable *cancellable)
{
  Outlining *outlining = data;

  outlining->outline = anf_outline_new (outlining->reading->module, outlining->reading->diff);
}

/* Adds an item to @items, which is the list's own at that position if it has one. */
static AnfGraphItem *
add_item (AnfGraphTree *self, GPtrArray *items, const AnfOutlineGraph *entry,
          const AnfGraphItem *caller)
{
  AnfGraphItem *item = g_list_model_get_item (G_LIST_MODEL (self->items), items->len);

  if (item != NULL)
    anf_graph_item_reuse (item, entry, caller);
  else
    item = anf_graph_item_new (entry, caller);
  g_ptr_array_add (items, item);
  return item;
}

/* The first is expanded. Items are reused, since making their rows' widgets anew would take longer
 * than all the rest of a step. */
static void
show_roots (AnfGraphTree *self, const GPtrArray *roots)
{
  g_autoptr (GPtrArray) items = g_ptr_array_new_with_free_func (g_object_unref);
  guint n_old = g_list_model_get_n_items (G_LIST_MODEL (self->items)), n_reused;

  for (guint i = 0; roots != NULL && i < roots->len; i++)
    {
      AnfGraphItem *root = add_item (self, items, roots->pdata[i], NULL);

      if (i > 0 || !anf_graph_item_has_children (root))
        continue;
      anf_graph_item_set_expanded (root, TRUE);
      for (guint j = 0; j < root->entry->callees->len; j++)
        add_item (self, items, root->entry->callees->pdata[j], root);
    }
  n_reused = MIN (n_old, items->len);
  self->is_updating = TRUE;
  gtk_single_selection_set_selected (self->selection, GTK_INVALID_LIST_POSITION);
  if (n_old != items->len)
    anf_list_store_splice (self->items, n_reused, n_old - n_reused,
                           items->len > n_reused ? items->pdata + n_reused : NULL,
                           items->len - n_reused);
  self->is_updating = FALSE;
}

static void
show_outline (gpointer owner, gpointer data)
{
  AnfGraphTree *self = owner;
  Outlining *outlining = data;

  show_roots (self, outlining->outline != NULL ? outlining->outline->roots : NULL);
  g_clear_pointer (&self->outline, anf_outline_free);
  self->outline = g_steal_pointer (&outlining->outline);
  anf_reading_replace (&self->reading, outlining->reading);
  show_selection (ANF_PANE (self), NULL);
}

static void
show_reading (AnfPane *pane, AnfReading *reading)
{
  static const AnfJobKind outlining = { make_outline, show_outline, outlining_free };
  AnfGraphTree *self = ANF_GRAPH_TREE (pane);

  anf_job_cancel (&self->outlining);
  if (anf_readings_share_modules (self->reading, reading))
    anf_reading_replace (&self->reading, reading);
  else if (reading != NULL)
    anf_job_start (&self->outlining, &outlining, self,
                   g_memdup2 (&(Outlining){ anf_reading_ref (reading) }, sizeof (Outlining)));
  else
    show_outline (self, &(Outlining){ NULL });
}

static void
activate_selected (AnfGraphTree *self)
{
  const AnfGraphItem *item = gtk_single_selection_get_selected_item (self->selection);

  if (!self->is_updating && item != NULL)
    anf_pane_activate_node (ANF_PANE (self), self->reading, item->entry->graph->node);
}

static void
toggle (GtkWidget *widget, const char *action, GVariant *parameter)
{
  const AnfGraphItem *item = item_at (ANF_GRAPH_TREE (widget), g_variant_get_uint32 (parameter));

  if (item != NULL)
    set_expanded (ANF_GRAPH_TREE (widget), g_variant_get_uint32 (parameter), !item->is_expanded);
}

static gboolean
on_key_pressed (AnfGraphTree *self, guint key, guint code, GdkModifierType modifiers)
{
  if ((key != GDK_KEY_Left && key != GDK_KEY_Right)
      || (modifiers & gtk_accelerator_get_default_mod_mask ()) != 0)
    return GDK_EVENT_PROPAGATE;
  set_expanded (self, gtk_single_selection_get_selected (self->selection), key == GDK_KEY_Right);
  return GDK_EVENT_STOP;
}

static void
anf_graph_tree_dispose (GObject *object)
{
  AnfGraphTree *self = ANF_GRAPH_TREE (object);

  self->is_updating = TRUE;
  anf_job_cancel (&self->outlining);
  G_OBJECT_CLASS (anf_graph_tree_parent_class)->dispose (object);
  g_clear_pointer (&self->outline, anf_outline_free);
  anf_reading_replace (&self->reading, NULL);
}

static void
anf_graph_tree_class_init (AnfGraphTreeClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->dispose = anf_graph_tree_dispose;
  ANF_PANE_CLASS (class)->show_reading = show_reading;
  ANF_PANE_CLASS (class)->show_selection = show_selection;
  gtk_widget_class_install_action (widget_class, "graphs.toggle", "u", toggle);

  g_type_ensure (ANF_TYPE_DETAIL_LIST);
  g_type_ensure (ANF_TYPE_GRAPH_ITEM);
  gtk_widget_class_set_css_name (widget_class, "graphtree");
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/graph-tree.ui");
  gtk_widget_class_bind_template_child (widget_class, AnfGraphTree, list);
  gtk_widget_class_bind_template_child (widget_class, AnfGraphTree, selection);
  gtk_widget_class_bind_template_child (widget_class, AnfGraphTree, items);
  gtk_widget_class_bind_template_child (widget_class, AnfGraphTree, callers_scroller);
  gtk_widget_class_bind_template_child (widget_class, AnfGraphTree, callers);
  gtk_widget_class_bind_template_callback (widget_class, activate_selected);
  gtk_widget_class_bind_template_callback (widget_class, on_key_pressed);
}

static void
anf_graph_tree_init (AnfGraphTree *self)
{
  g_autoptr (GtkListItemFactory) factory = anf_graph_row_new_factory ();

  gtk_widget_init_template (GTK_WIDGET (self));
  gtk_list_view_set_factory (self->list, factory);
  anf_list_view_measure_early (self->list);
}
