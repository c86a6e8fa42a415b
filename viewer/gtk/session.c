/* One page loads at a time. What is wanted meanwhile is loaded next, from that page, so a held key
 * shows each stage that there is time for and the selection is followed step by step. */
#include "viewer/gtk/session.h"

#include "core/file.h"
#include "debug/stages.h"
#include "viewer/gtk/history.h"

/* A load that has taken this long is not waited for once something else is wanted. */
#define PATIENCE_MICROSECONDS 150000

/* What is to happen when the next page arrives. */
typedef struct
{
  AnfNode *landmark; /* of the page that shows; with @rects, in place of the usual one */
  AnfRect
      rects[2]; /* of the selection and the landmark; empty for one that is not to stay in place */
  AnfCamera camera;
  gboolean reveals;
  int change_step;
} Intent;

/* What goes back to how it was when a load is cancelled, apart from the place, folds and focus. */
typedef struct
{
  AnfLook look;
  AnfFocus reach;
  AnfPlace base;
  AnfDump *other;
} Choices;

struct _AnfSession
{
  GObject parent;

  /* What is wanted. The bookmarks outlast stages that lack their nodes. */
  AnfPlace place;
  Choices choices;
  AnfEvidence *evidence;
  AnfFolds *folds;
  AnfBookmark selection;
  AnfBookmark focus;
  gboolean is_selection_shown;
  GHashTable *trail; /* name_version() -> the id that was selected, for stepping back */
  AnfHistory history;
  Intent intent;

  /* What shows. */
  AnfPage *page; /* @last_page, or NULL */
  GError *error;
  AnfNode *selected;
  AnfArrival arrival;
  AnfCamera camera;
  gboolean has_moved;

  /* The page that shows, or that an error has taken the place of. The next one goes on from it. */
  AnfPage *last_page;
  AnfNode *last_selected;
  AnfFolds *last_folds;
  Choices last_choices;

  /* The load under way. */
  GCancellable *cancellable;
  const AnfPageRequest *request;
  gint64 start_time;
  Intent request_intent;
  Choices request_choices;
  gboolean is_outdated;
};

G_DEFINE_FINAL_TYPE (AnfSession, anf_session, G_TYPE_OBJECT)

enum
{
  PAGE_CHANGED,
  SELECTION_CHANGED,
  STATE_CHANGED,
  N_SIGNALS
};

static guint signals[N_SIGNALS];

static void start_loading (AnfSession *self);

AnfPage *
anf_session_get_page (AnfSession *self)
{
  return self->page;
}

const GError *
anf_session_get_error (AnfSession *self)
{
  return self->error;
}

AnfNode *
anf_session_get_selected (AnfSession *self)
{
  return self->selected;
}

const AnfArrival *
anf_session_get_arrival (AnfSession *self)
{
  return &self->arrival;
}

AnfPlace
anf_session_get_place (AnfSession *self)
{
  return self->place;
}

AnfPlace
anf_session_get_base (AnfSession *self)
{
  const AnfSnapshot *snapshot = self->place.snapshot;

  if (self->choices.base.snapshot != NULL || snapshot == NULL)
    return self->choices.base;
  snapshot = self->choices.other != NULL
                 ? anf_dump_find_same_stage (self->choices.other, self->place.dump, snapshot)
                 : snapshot->previous;
  return snapshot != NULL
             ? (AnfPlace){ self->choices.other != NULL ? self->choices.other : self->place.dump,
                           snapshot }
             : (AnfPlace){ 0 };
}

gboolean
anf_session_has_chosen_base (AnfSession *self)
{
  return self->choices.base.snapshot != NULL;
}

AnfDump *
anf_session_get_other_dump (AnfSession *self)
{
  return self->choices.other;
}

AnfLook
anf_session_get_look (AnfSession *self)
{
  return self->choices.look;
}

AnfFocus
anf_session_get_reach (AnfSession *self)
{
  return self->choices.reach;
}

gboolean
anf_session_get_phase (AnfSession *self, AnfPhase *phase)
{
  if (self->request == NULL)
    return FALSE;
  *phase = g_atomic_int_get (&self->request->phase);
  return TRUE;
}

void
anf_session_set_camera (AnfSession *self, const AnfCamera *camera, gboolean has_moved)
{
  self->camera = *camera;
  self->has_moved = has_moved;
}

static void
replace_place (AnfPlace *place, AnfPlace other)
{
  AnfPlace copy = anf_place_copy (other);

  anf_place_clear (place);
  *place = copy;
}

/* Takes @other. */
static void
replace_bookmark (AnfBookmark *bookmark, AnfBookmark other)
{
  anf_bookmark_clear (bookmark);
  *bookmark = other;
}

/* Takes @other. */
static void
replace_folds (AnfFolds **folds, AnfFolds *other)
{
  g_clear_pointer (folds, anf_folds_free);
  *folds = other;
}

static void
replace_choices (Choices *choices, Choices other)
{
  other.base = anf_place_copy (other.base);
  other.other = other.other != NULL ? anf_dump_ref (other.other) : NULL;
  anf_place_clear (&choices->base);
  g_clear_pointer (&choices->other, anf_dump_unref);
  *choices = other;
}

/* A file that is written again may give its ids to other nodes. */
static char *
name_version (const AnfSnapshot *snapshot)
{
  return g_strdup_printf ("%" G_GINT64_FORMAT " %s", anf_file_stamp (snapshot->path),
                          snapshot->path);
}

static void
note_selected (AnfSession *self, AnfNode *node)
{
  self->selected = node;
  if (self->page != NULL)
    self->last_selected = node;
  if (node == NULL)
    return;
  replace_bookmark (&self->selection, anf_page_bookmark (self->page, node));
  g_hash_table_insert (self->trail, name_version (self->selection.place.snapshot),
                       g_strdup (node->id));
  self->is_selection_shown =
      anf_scene_shows (self->page->scene, node)
      || (self->page->base_scene != NULL && anf_scene_shows (self->page->base_scene, node));
}

/* With @drops_running, the load under way was made for a selection that is no longer wanted. */
static void
want_page (AnfSession *self, gboolean drops_running)
{
  if (self->request == NULL)
    start_loading (self);
  else
    {
      self->is_outdated = TRUE;
      if (drops_running || g_get_monotonic_time () - self->start_time > PATIENCE_MICROSECONDS)
        g_cancellable_cancel (self->cancellable);
    }
  g_signal_emit (self, signals[STATE_CHANGED], 0);
}

/* The same stages have been listed again. That may happen faster than a page loads, for as long as
 * a compiler writes, so the load under way is let finish. */
static void
want_fresh_page (AnfSession *self)
{
  if (self->request != NULL)
    self->is_outdated = TRUE;
  else
    want_page (self, FALSE);
}

static void
plan_arrival (AnfSession *self, const AnfPage *old, const Intent *intent)
{
  const AnfPage *page = self->page;

  self->arrival = (AnfArrival){ .camera = intent->camera, .reveals = intent->reveals };
  for (guint i = ANF_FOLLOW_SELECTION; i <= ANF_FOLLOW_LANDMARK && self->arrival.box == NULL; i++)
    if (intent->rects[i].width > 0 && page->followed[i] != NULL)
      {
        self->arrival.box = anf_scene_find (page->scene, page->followed[i]);
        self->arrival.rect = intent->rects[i];
      }
  self->arrival.starts_afresh =
      self->arrival.box == NULL && intent->camera.zoom == 0
      && (old == NULL || !self->has_moved || page->followed[ANF_FOLLOW_FOCUS] != NULL
          || page->look.changes_only
          || old->reading->place.snapshot->compilation
                 != page->reading->place.snapshot->compilation);
}

/* Takes @page and @error, of which one at most is set. */
static void
show (AnfSession *self, AnfPage *page, GError *error, const Intent *intent)
{
  g_autoptr (AnfPage) old = page != NULL ? self->last_page : NULL;
  AnfNode *failed = page != NULL ? page->reading->module->failed_node : NULL;

  self->page = page;
  if (page != NULL)
    self->last_page = page;
  g_clear_error (&self->error);
  self->error = error;
  self->intent.landmark = NULL;
  note_selected (self, page != NULL ? page->followed[ANF_FOLLOW_SELECTION] : NULL);
  if (page != NULL)
    plan_arrival (self, old, intent);
  if (page != NULL && page->followed[ANF_FOLLOW_FOCUS] != NULL)
    replace_bookmark (&self->focus, anf_page_bookmark (page, page->followed[ANF_FOLLOW_FOCUS]));
  g_signal_emit (self, signals[PAGE_CHANGED], 0);

  /* A failed compilation was opened to see where it failed. */
  if (failed != NULL && !intent->reveals
      && anf_place_is_same_file (self->place, page->reading->place)
      && (old == NULL || old->reading->module != page->reading->module))
    anf_session_reveal (self, failed);
  if (page != NULL && intent->change_step != 0)
    anf_session_step_change (self, intent->change_step);
}

static void
forget_request (AnfSession *self)
{
  replace_choices (&self->request_choices, (Choices){ 0 });
  self->request = NULL;
  g_clear_object (&self->cancellable);
}

/* A file that is being read is read to its end, which the next page need not wait for. */
static void
abandon_load (AnfSession *self)
{
  g_cancellable_cancel (self->cancellable);
  forget_request (self);
  self->is_outdated = FALSE;
  self->intent = (Intent){ 0 };
}

static void
on_page_loaded (GObject *source, GAsyncResult *result, gpointer data)
{
  g_autoptr (AnfSession) self = data;
  g_autoptr (GError) error = NULL;
  AnfPage *page = anf_page_load_finish (result, &error);
  Intent intent = self->request_intent;

  if (g_task_get_cancellable (G_TASK (result)) != self->cancellable)
    return;
  if (page != NULL)
    {
      replace_folds (&self->last_folds, anf_folds_copy (self->request->folds));
      replace_choices (&self->last_choices, self->request_choices);
    }
  forget_request (self);
  if (!g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    show (self, page, g_steal_pointer (&error), &intent);
  if (self->is_outdated && self->request == NULL)
    start_loading (self);
  g_signal_emit (self, signals[STATE_CHANGED], 0);
}

/* The selection stays in place if it can be seen, and otherwise the node in the middle of the view.
 */
static void
choose_anchors (AnfSession *self, Intent *intent)
{
  const AnfScene *scene = self->last_page->scene;
  const AnfSceneBox *selected =
      self->last_selected != NULL ? anf_scene_find (scene, self->last_selected) : NULL;
  const AnfSceneBox *central = anf_scene_nearest (
      scene, anf_camera_to_scene (&self->camera,
                                  (AnfPoint){ self->camera.width / 2, self->camera.height / 2 }));

  if (selected != NULL && anf_camera_sees (&self->camera, selected->rect))
    intent->rects[ANF_FOLLOW_SELECTION] = selected->rect;
  if (central != NULL && (self->has_moved || selected != NULL))
    {
      intent->landmark = central->node;
      intent->rects[ANF_FOLLOW_LANDMARK] = central->rect;
    }
}

static void
start_loading (AnfSession *self)
{
  Intent *intent = &self->request_intent;
  AnfPage *last = self->last_page;
  g_autofree char *version = NULL;
  const char *visited;
  AnfPageRequest *request;

  *intent = self->intent;
  self->intent = (Intent){ 0 };
  self->is_outdated = FALSE;
  if (self->place.snapshot == NULL)
    {
      show (self, NULL, NULL, intent);
      return;
    }
  if (last != NULL && intent->landmark == NULL && self->camera.zoom > 0)
    choose_anchors (self, intent);
  if (last == NULL || !anf_place_is_same_file (last->reading->place, self->place))
    version = name_version (self->place.snapshot);
  visited = version != NULL ? g_hash_table_lookup (self->trail, version) : NULL;

  request = g_new (AnfPageRequest, 1);
  *request = (AnfPageRequest){
    anf_place_copy (self->place),
    anf_place_copy (anf_session_get_base (self)),
    self->choices.look,
    anf_folds_copy (self->folds),
    { visited != NULL ? anf_bookmark_new (self->place, visited)
                      : anf_bookmark_new (self->selection.place, self->selection.id),
      anf_page_bookmark (last, intent->landmark),
      anf_bookmark_new (self->focus.place, self->focus.id) },
    self->is_selection_shown,
    self->choices.reach,
    last != NULL ? anf_page_ref (last) : NULL,
    anf_evidence_ref (self->evidence),
  };
  self->request = request;
  replace_choices (&self->request_choices, self->choices);
  self->cancellable = g_cancellable_new ();
  self->start_time = g_get_monotonic_time ();
  anf_page_load_async (request, self->cancellable, on_page_loaded, g_object_ref (self));
}

void
anf_session_cancel (AnfSession *self)
{
  abandon_load (self);
  if (self->page != NULL)
    {
      replace_place (&self->place, self->page->reading->place);
      replace_choices (&self->choices, self->last_choices);
      replace_folds (&self->folds, anf_folds_copy (self->last_folds));
      replace_bookmark (&self->focus,
                        anf_page_bookmark (self->page, self->page->followed[ANF_FOLLOW_FOCUS]));
    }
  g_signal_emit (self, signals[STATE_CHANGED], 0);
}

void
anf_session_set_place (AnfSession *self, AnfPlace place)
{
  gboolean is_same_file = anf_place_is_same_file (place, self->place);

  if (place.snapshot == self->place.snapshot
      && (self->page != NULL || self->error != NULL || self->request != NULL))
    return;
  replace_place (&self->place, place);
  if (is_same_file)
    want_fresh_page (self);
  else
    want_page (self, place.snapshot == NULL);
}

void
anf_session_reset (AnfSession *self)
{
  anf_place_clear (&self->place);
  anf_place_clear (&self->choices.base);
  g_clear_pointer (&self->choices.other, anf_dump_unref);
  anf_bookmark_clear (&self->selection);
  anf_bookmark_clear (&self->focus);
  anf_history_clear (&self->history);
  g_hash_table_remove_all (self->trail);
  replace_folds (&self->folds, anf_folds_new (ANF_FOLD_TO_FIT));
  abandon_load (self);
  show (self, NULL, NULL, &self->intent);
  g_clear_pointer (&self->last_page, anf_page_unref);
  g_clear_pointer (&self->last_folds, anf_folds_free);
  replace_choices (&self->last_choices, (Choices){ 0 });
  g_signal_emit (self, signals[STATE_CHANGED], 0);
}

void
anf_session_choose_base (AnfSession *self, AnfPlace base)
{
  replace_place (&self->choices.base, base);
  want_page (self, FALSE);
}

void
anf_session_set_other_dump (AnfSession *self, AnfDump *other)
{
  g_autoptr (AnfDump) old = self->choices.other;

  self->choices.other = other != NULL ? anf_dump_ref (other) : NULL;
  if (old != NULL && other != NULL && g_str_equal (old->path, other->path))
    {
      want_fresh_page (self);
      return;
    }
  if (old != NULL)
    anf_place_clear (&self->choices.base);
  want_page (self, FALSE);
}

void
anf_session_set_look (AnfSession *self, AnfLook look)
{
  if (memcmp (&look, &self->choices.look, sizeof look) == 0)
    return;
  self->intent.reveals |= look.is_side_by_side != self->choices.look.is_side_by_side;
  self->choices.look = look;
  want_page (self, FALSE);
}

void
anf_session_set_evidence (AnfSession *self, AnfEvidence *evidence)
{
  g_autoptr (AnfEvidence) old = self->evidence;

  self->evidence = anf_evidence_ref (evidence);
  if (evidence != old)
    want_fresh_page (self);
}

static void
change_selection (AnfSession *self, AnfNode *node, gboolean reveals)
{
  anf_bookmark_clear (&self->selection);
  g_hash_table_remove_all (self->trail);
  note_selected (self, node);
  self->arrival = (AnfArrival){ .reveals = reveals };
  g_signal_emit (self, signals[SELECTION_CHANGED], 0);
  if (anf_session_get_phase (self, &(AnfPhase){ 0 }))
    want_page (self, TRUE);
}

void
anf_session_select (AnfSession *self, AnfNode *node)
{
  change_selection (self, node, FALSE);
}

static AnfNode *
first_node_of (const AnfGraph *graph)
{
  AnfNode *node = graph->first;

  while (node != NULL && node->kind != ANF_NODE_CNODE)
    node = node->next;
  return graph->parameters->len > 0 ? anf_graph_parameter (graph, 0) : node;
}

void
anf_session_reveal (AnfSession *self, AnfNode *node)
{
  const AnfPage *page = self->page;

  if (node->kind == ANF_NODE_GRAPH)
    node = first_node_of (node->target);
  /* Only a diff shows what is gone. */
  if (node != NULL && node->graph->module != page->reading->module && !page->look.shows_diff
      && anf_diff_follow (page->reading->diff, node) != NULL)
    node = anf_diff_follow (page->reading->diff, node);
  if (node == NULL)
    return;
  change_selection (self, node, TRUE);
  if (self->is_selection_shown
      || (node->graph->module != page->reading->module && !page->look.shows_diff))
    return;
  if (anf_scene_find (page->scene, node) == NULL)
    anf_bookmark_clear (&self->focus);
  anf_folds_reveal (self->folds, page->scene, node);
  self->is_selection_shown = self->intent.reveals = TRUE;
  want_page (self, TRUE);
}

static AnfWaypoint *
describe_visit (AnfSession *self)
{
  AnfWaypoint visit = { anf_place_copy (self->place),
                        anf_bookmark_new (self->selection.place, self->selection.id),
                        self->camera };

  return g_memdup2 (&visit, sizeof visit);
}

void
anf_session_jump (AnfSession *self, AnfNode *node)
{
  if (node != self->selected)
    anf_history_leave (&self->history, describe_visit (self));
  anf_session_reveal (self, node);
  g_signal_emit (self, signals[STATE_CHANGED], 0);
}

/* Takes @selection. */
static void
go_to (AnfSession *self, AnfPlace place, AnfBookmark selection)
{
  replace_place (&self->place, place);
  replace_bookmark (&self->selection, selection);
  g_hash_table_remove_all (self->trail);
  self->is_selection_shown = self->intent.reveals = TRUE;
  want_page (self, TRUE);
}

void
anf_session_jump_to_place (AnfSession *self, AnfPlace place, const char *id)
{
  anf_history_leave (&self->history, describe_visit (self));
  go_to (self, place,
         id != NULL ? anf_bookmark_new (place, id)
                    : anf_bookmark_new (self->selection.place, self->selection.id));
}

gboolean
anf_session_can_travel (AnfSession *self, int step)
{
  return anf_history_has (&self->history, step);
}

void
anf_session_travel (AnfSession *self, int step)
{
  g_autoptr (AnfWaypoint) visit = NULL;

  if (!anf_history_has (&self->history, step))
    return;
  visit = anf_history_travel (&self->history, step, describe_visit (self));
  self->intent.camera = visit->camera;
  go_to (self, visit->place, anf_bookmark_new (visit->selection.place, visit->selection.id));
}

void
anf_session_step_change (AnfSession *self, int step)
{
  const AnfSceneBox *change;

  if (self->request != NULL)
    (self->is_outdated ? &self->intent : &self->request_intent)->change_step = step;
  else if (self->page != NULL)
    {
      change = anf_page_next_change (self->page, self->selected, step < 0);
      if (change != NULL && change->folded != NULL)
        anf_session_reveal (self, anf_page_find_change_in (self->page, change, step < 0));
      else if (change != NULL)
        change_selection (self, change->node, TRUE);
    }
}

void
anf_session_toggle_fold (AnfSession *self, const AnfSceneGroup *group)
{
  anf_folds_set (self->folds, group, !group->is_folded);
  self->is_selection_shown &= group->is_folded;
  self->intent.landmark = group->node;
  self->intent.rects[ANF_FOLLOW_LANDMARK] = group->rect;
  self->intent.reveals =
      !group->is_folded
      && !anf_camera_sees (&self->camera,
                           (AnfRect){ anf_rect_center (group->rect).x, group->rect.y, 1, 1 });
  want_page (self, TRUE);
}

void
anf_session_set_fold_mode (AnfSession *self, AnfFoldMode mode)
{
  replace_folds (&self->folds, anf_folds_new (mode));
  self->is_selection_shown = FALSE;
  want_page (self, TRUE);
}

void
anf_session_focus (AnfSession *self, AnfFocus reach)
{
  if (self->selected == NULL)
    return;
  replace_bookmark (&self->focus, anf_page_bookmark (self->page, self->selected));
  self->choices.reach = reach;
  self->is_selection_shown = self->intent.reveals = TRUE;
  want_page (self, TRUE);
}

void
anf_session_unfocus (AnfSession *self)
{
  anf_bookmark_clear (&self->focus);
  want_page (self, TRUE);
}

static void
anf_session_dispose (GObject *object)
{
  anf_session_reset (ANF_SESSION (object));
  G_OBJECT_CLASS (anf_session_parent_class)->dispose (object);
}

static void
anf_session_finalize (GObject *object)
{
  AnfSession *self = ANF_SESSION (object);

  anf_folds_free (self->folds);
  anf_evidence_unref (self->evidence);
  g_hash_table_unref (self->trail);
  G_OBJECT_CLASS (anf_session_parent_class)->finalize (object);
}

static void
anf_session_class_init (AnfSessionClass *class)
{
  static const char *const names[N_SIGNALS] = { "page-changed", "selection-changed",
                                                "state-changed" };

  G_OBJECT_CLASS (class)->dispose = anf_session_dispose;
  G_OBJECT_CLASS (class)->finalize = anf_session_finalize;
  for (guint i = 0; i < N_SIGNALS; i++)
    signals[i] = g_signal_new (names[i], ANF_TYPE_SESSION, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                               G_TYPE_NONE, 0);
}

static void
anf_session_init (AnfSession *self)
{
  self->folds = anf_folds_new (ANF_FOLD_TO_FIT);
  self->trail = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
}
