#include "viewer/gtk/graph-pane.h"

#include "core/text.h"
#include "ir/foreign.h"
#include "viewer/gtk/minimap.h"

#include <math.h>

typedef struct
{
  AnfGraphView *view;
  GtkLabel *caption;
  GHashTable *found; /* of its scene's boxes, or NULL */
  AnfCamera camera;  /* as it was when the two were last in step */
} Side;

enum
{
  MAIN,
  BASE
};

struct _AnfGraphPane
{
  AdwBin parent;
  Side sides[2];
  GtkWidget *base_box;
  AnfMinimap *minimap;
  GtkWidget *menu;

  AnfSession *session;
  AnfPage *page; /* keeps the scenes alive */
  gboolean is_linking;
};

G_DEFINE_FINAL_TYPE (AnfGraphPane, anf_graph_pane, ADW_TYPE_BIN)

static gboolean
has_two_sides (AnfGraphPane *self)
{
  return self->page != NULL && self->page->base_scene != NULL;
}

AnfGraphView *
anf_graph_pane_get_view (AnfGraphPane *self)
{
  return has_two_sides (self) && gtk_widget_is_focus (GTK_WIDGET (self->sides[BASE].view))
             ? self->sides[BASE].view
             : self->sides[MAIN].view;
}

/* @node, or what stands for it, in the scene of @side. */
static const AnfNode *
find_on_side (AnfGraphPane *self, const Side *side, const AnfNode *node)
{
  const AnfScene *scene = anf_graph_view_get_scene (side->view);

  if (node == NULL || scene == NULL)
    return NULL;
  return !has_two_sides (self) || node->graph->module == scene->module
             ? node
             : anf_diff_follow (self->page->reading->diff, node);
}

static const AnfSceneBox *
find_box (AnfGraphPane *self, const Side *side, const AnfNode *node)
{
  node = find_on_side (self, side, node);
  return node != NULL ? anf_scene_find (anf_graph_view_get_scene (side->view), node) : NULL;
}

static double
approach (double from, double to, double most)
{
  return from + CLAMP (to - from, -most, most);
}

/* The follower makes the leader's move, and drifts by up to @most_drift towards having the same
 * node in the same place. So two graphs of different lengths stay level without jumping. */
static void
follow_leader (AnfGraphPane *self, Side *follower, Side *leader, const AnfSceneBox *anchor,
               double most_drift)
{
  const AnfCamera *now = anf_graph_view_get_camera (leader->view);
  const AnfSceneBox *twin = anchor != NULL ? find_box (self, follower, anchor->node) : NULL;
  AnfCamera camera = *anf_graph_view_get_camera (follower->view);
  double growth = now->zoom / leader->camera.zoom;

  camera.zoom = now->zoom;
  camera.offset.x = now->offset.x + (camera.offset.x - leader->camera.offset.x) * growth;
  camera.offset.y = now->offset.y + (camera.offset.y - leader->camera.offset.y) * growth;
  if (twin != NULL)
    {
      AnfCamera level = *now;

      anf_camera_track (&level, anchor->rect, twin->rect);
      camera.offset = (AnfPoint){ approach (camera.offset.x, level.offset.x, most_drift),
                                  approach (camera.offset.y, level.offset.y, most_drift) };
    }
  self->is_linking = TRUE;
  anf_graph_view_set_camera (follower->view, &camera);
  self->is_linking = FALSE;
}

static void
on_moved (AnfGraphPane *self, AnfGraphView *view)
{
  Side *side = view == self->sides[MAIN].view ? &self->sides[MAIN] : &self->sides[BASE];
  const AnfCamera *camera = anf_graph_view_get_camera (view);
  double distance =
      hypot (camera->offset.x - side->camera.offset.x, camera->offset.y - side->camera.offset.y);
  gboolean is_resized = camera->width != side->camera.width;

  if (has_two_sides (self) && !self->is_linking && side->camera.zoom > 0)
    {
      /* A view that has just been given room takes its place from the main one. */
      Side *leader = is_resized ? &self->sides[MAIN] : side;

      follow_leader (self, leader == &self->sides[MAIN] ? &self->sides[BASE] : &self->sides[MAIN],
                     leader, anf_graph_view_get_box_of_interest (leader->view),
                     is_resized || distance > camera->height ? INFINITY : distance / 2);
    }
  side->camera = *camera;
  if (side == &self->sides[MAIN] && self->session != NULL)
    anf_session_set_camera (self->session, camera, anf_graph_view_has_moved (view));
}

static void
update_marks (AnfGraphPane *self)
{
  for (Side *side = self->sides; side < self->sides + G_N_ELEMENTS (self->sides); side++)
    anf_graph_view_set_marks (
        side->view, (AnfMarks){ find_on_side (self, side, anf_session_get_selected (self->session)),
                                side->found });
}

void
anf_graph_pane_set_found (AnfGraphPane *self, const GPtrArray *nodes)
{
  for (Side *side = self->sides; side < self->sides + G_N_ELEMENTS (self->sides); side++)
    {
      g_clear_pointer (&side->found, g_hash_table_unref);
      side->found = nodes != NULL ? g_hash_table_new (NULL, NULL) : NULL;
      for (guint i = 0; nodes != NULL && i < nodes->len; i++)
        if (find_box (self, side, nodes->pdata[i]) != NULL)
          g_hash_table_add (side->found, (gpointer) find_box (self, side, nodes->pdata[i]));
    }
  update_marks (self);
  anf_minimap_invalidate (self->minimap);
}

void
anf_graph_pane_set_aids (AnfGraphPane *self, gboolean shows_minimap, gboolean shows_legend)
{
  gtk_widget_set_visible (GTK_WIDGET (self->minimap), shows_minimap);
  anf_graph_view_set_shows_legend (self->sides[MAIN].view, shows_legend);
}

static void
on_selection_changed (AnfGraphPane *self)
{
  const AnfNode *selected = anf_session_get_selected (self->session);
  gboolean is_of_base = has_two_sides (self) && selected != NULL
                        && selected->graph->module != self->page->reading->module;
  Side *side = is_of_base ? &self->sides[BASE] : &self->sides[MAIN];
  const AnfSceneBox *box = find_box (self, side, selected);

  update_marks (self);
  if (box != NULL && anf_session_get_arrival (self->session)->reveals)
    anf_graph_view_reveal (side->view, box);
  if (has_two_sides (self) && side->camera.zoom > 0)
    follow_leader (self, is_of_base ? &self->sides[MAIN] : &self->sides[BASE], side,
                   anf_graph_view_get_box_of_interest (side->view), INFINITY);
}

static void
set_caption (GtkLabel *caption, AnfPlace place, AnfPlace other)
{
  g_autofree char *text =
      anf_text_printable (place.snapshot == NULL ? ""
                          : other.dump != NULL && !g_str_equal (place.dump->path, other.dump->path)
                              ? place.snapshot->path
                              : place.snapshot->file);

  gtk_label_set_text (caption, text);
}

static void
arrive (AnfGraphPane *self, const AnfArrival *arrival)
{
  AnfCamera camera = arrival->camera.zoom > 0 ? arrival->camera
                                              : *anf_graph_view_get_camera (self->sides[MAIN].view);

  if (arrival->camera.zoom == 0 && arrival->box != NULL)
    anf_camera_track (&camera, arrival->rect, arrival->box->rect);
  self->is_linking = TRUE;
  if (arrival->starts_afresh)
    anf_graph_view_start (self->sides[MAIN].view);
  else
    anf_graph_view_set_camera (self->sides[MAIN].view, &camera);
  self->is_linking = FALSE;
}

static void
on_page_changed (AnfGraphPane *self)
{
  g_autoptr (AnfPage) old = self->page;
  AnfPage *page = anf_session_get_page (self->session);

  self->page = page != NULL ? anf_page_ref (page) : NULL;
  anf_graph_view_set_scene (self->sides[MAIN].view, page != NULL ? page->scene : NULL);
  anf_graph_view_set_scene (self->sides[BASE].view, page != NULL ? page->base_scene : NULL);
  if (!has_two_sides (self) && gtk_widget_is_focus (GTK_WIDGET (self->sides[BASE].view)))
    gtk_widget_grab_focus (GTK_WIDGET (self->sides[MAIN].view));
  gtk_widget_set_visible (self->base_box, has_two_sides (self));
  gtk_widget_set_visible (GTK_WIDGET (self->sides[MAIN].caption), has_two_sides (self));
  anf_graph_pane_set_found (self, NULL);
  if (page == NULL)
    return;
  set_caption (self->sides[MAIN].caption, page->reading->place, page->reading->base);
  set_caption (self->sides[BASE].caption, page->reading->base, page->reading->place);
  arrive (self, anf_session_get_arrival (self->session));
  on_selection_changed (self);
}

void
anf_graph_pane_set_session (AnfGraphPane *self, AnfSession *session)
{
  self->session = g_object_ref (session);
  g_signal_connect_object (session, "page-changed", G_CALLBACK (on_page_changed), self,
                           G_CONNECT_SWAPPED);
  g_signal_connect_object (session, "selection-changed", G_CALLBACK (on_selection_changed), self,
                           G_CONNECT_SWAPPED);
}

static const AnfSceneBox *
selected_box (AnfGraphPane *self)
{
  return find_box (self,
                   anf_graph_pane_get_view (self) == self->sides[BASE].view ? &self->sides[BASE]
                                                                            : &self->sides[MAIN],
                   anf_session_get_selected (self->session));
}

void
anf_graph_pane_toggle_fold (AnfGraphPane *self)
{
  const AnfSceneBox *box = selected_box (self);
  const AnfScene *scene = anf_graph_view_get_scene (anf_graph_pane_get_view (self));
  const AnfSceneGroup *group = box != NULL ? anf_scene_group_at (scene, box) : NULL;

  if (group != NULL)
    anf_session_toggle_fold (self->session, group);
}

/* From a call into its first callee, and from a result back out to a caller. Otherwise NULL. */
static AnfNode *
find_other_end (const AnfNode *node)
{
  g_autoptr (GPtrArray) callees = g_ptr_array_new ();
  const AnfUse *call = node->graph->node->uses;

  anf_node_list_callees (node, callees);
  if (callees->len > 0)
    return ((AnfGraph *) callees->pdata[0])->node;
  return call != NULL && (node == node->graph->last || node->kind == ANF_NODE_PARAMETER)
             ? call->user
             : NULL;
}

static void
follow_call (AnfGraphPane *self, const AnfNode *node)
{
  AnfNode *other_end = find_other_end (node);

  if (other_end != NULL)
    anf_session_jump (self->session, other_end);
}

gboolean
anf_graph_pane_can_open (AnfGraphPane *self)
{
  const AnfSceneBox *box = selected_box (self);

  return box != NULL && (box->folded != NULL || find_other_end (box->node) != NULL);
}

void
anf_graph_pane_open (AnfGraphPane *self)
{
  const AnfSceneBox *box = selected_box (self);

  if (box != NULL && box->folded != NULL)
    anf_session_toggle_fold (self->session, box->folded);
  else if (box != NULL)
    follow_call (self, box->node);
}

void
anf_graph_pane_show_menu (AnfGraphPane *self)
{
  AnfGraphView *view = anf_graph_pane_get_view (self);
  GdkRectangle area = anf_graph_view_get_selection_area (view);
  double x, y;

  gtk_widget_translate_coordinates (GTK_WIDGET (view), GTK_WIDGET (self), area.x, area.y, &x, &y);
  gtk_popover_set_pointing_to (GTK_POPOVER (self->menu), &(GdkRectangle){ x, y, 1, 1 });
  gtk_popover_popup (GTK_POPOVER (self->menu));
}

static void
on_node_picked (AnfGraphPane *self, AnfNode *node)
{
  anf_session_select (self->session, node);
}

/* The first click of a double one has already acted. */
static void
on_hit (AnfGraphPane *self, const AnfSceneHit *hit, int n_clicks)
{
  gboolean is_group = hit->kind == ANF_HIT_GROUP || hit->kind == ANF_HIT_HANDLE;

  if (n_clicks == (hit->kind == ANF_HIT_HANDLE ? 1 : 2) && is_group)
    anf_session_toggle_fold (self->session, hit->group);
  else if (n_clicks == 1 && hit->kind == ANF_HIT_JUMP)
    anf_session_jump (self->session, hit->node);
  else if (n_clicks == 2 && hit->kind == ANF_HIT_NODE
           && hit->node == anf_session_get_selected (self->session))
    follow_call (self, hit->node);
  else if (n_clicks <= 1 && is_group && (hit->group->is_folded || n_clicks == 0))
    anf_session_select (self->session, hit->group->node);
  else if (n_clicks <= 1 && !is_group)
    anf_session_select (self->session, hit->kind == ANF_HIT_NODE ? hit->node : NULL);
  if (n_clicks == 0 && anf_session_get_selected (self->session) != NULL)
    anf_graph_pane_show_menu (self);
}

static gboolean
anf_graph_pane_grab_focus (GtkWidget *widget)
{
  return gtk_widget_grab_focus (GTK_WIDGET (anf_graph_pane_get_view (ANF_GRAPH_PANE (widget))));
}

static void
anf_graph_pane_dispose (GObject *object)
{
  AnfGraphPane *self = ANF_GRAPH_PANE (object);

  if (self->session != NULL)
    g_signal_handlers_disconnect_by_data (self->session, self);
  g_clear_object (&self->session);
  g_clear_pointer (&self->menu, gtk_widget_unparent);
  G_OBJECT_CLASS (anf_graph_pane_parent_class)->dispose (object);
  g_clear_pointer (&self->sides[MAIN].found, g_hash_table_unref);
  g_clear_pointer (&self->sides[BASE].found, g_hash_table_unref);
  g_clear_pointer (&self->page, anf_page_unref);
}

static void
anf_graph_pane_class_init (AnfGraphPaneClass *class)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (class);

  G_OBJECT_CLASS (class)->dispose = anf_graph_pane_dispose;
  widget_class->grab_focus = anf_graph_pane_grab_focus;
  /* A window has its own uses for these keys. */
  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_Return, 0, "win.open-selection", NULL);
  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_space, 0, "win.toggle-fold", NULL);
  g_type_ensure (ANF_TYPE_GRAPH_VIEW);
  g_type_ensure (ANF_TYPE_MINIMAP);
  gtk_widget_class_set_css_name (widget_class, "graphpane");
  gtk_widget_class_set_template_from_resource (widget_class, "/org/anfora/Irview/graph-pane.ui");
  gtk_widget_class_bind_template_child_full (widget_class, "view", FALSE,
                                             offsetof (AnfGraphPane, sides[MAIN].view));
  gtk_widget_class_bind_template_child_full (widget_class, "caption", FALSE,
                                             offsetof (AnfGraphPane, sides[MAIN].caption));
  gtk_widget_class_bind_template_child_full (widget_class, "base_view", FALSE,
                                             offsetof (AnfGraphPane, sides[BASE].view));
  gtk_widget_class_bind_template_child_full (widget_class, "base_caption", FALSE,
                                             offsetof (AnfGraphPane, sides[BASE].caption));
  gtk_widget_class_bind_template_child (widget_class, AnfGraphPane, base_box);
  gtk_widget_class_bind_template_child (widget_class, AnfGraphPane, minimap);
  gtk_widget_class_bind_template_child (widget_class, AnfGraphPane, menu);
  gtk_widget_class_bind_template_callback (widget_class, on_moved);
  gtk_widget_class_bind_template_callback (widget_class, on_hit);
  gtk_widget_class_bind_template_callback (widget_class, on_node_picked);
}

static void
anf_graph_pane_init (AnfGraphPane *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  gtk_widget_set_parent (self->menu, GTK_WIDGET (self));
  anf_minimap_set_view (self->minimap, self->sides[MAIN].view);
}
