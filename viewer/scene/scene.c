#include "viewer/scene/steps.h"

#include <math.h>

static void
frame_free (gpointer data)
{
  AnfSceneFrame *frame = data;

  g_ptr_array_unref (frame->boxes);
  g_ptr_array_unref (frame->links);
  g_free (frame);
}

AnfScene *
anf_scene_new (AnfModule *module, const AnfDiff *diff, GPtrArray *around, GCancellable *cancellable,
               GError **error)
{
  g_autoptr (AnfScene) scene = g_new (AnfScene, 1);

  *scene = (AnfScene){
    .module = module,
    .diff = diff,
    .frames = g_ptr_array_new_with_free_func (frame_free),
    .boxes = g_ptr_array_new_with_free_func (g_free),
    .calls = g_ptr_array_new_with_free_func (g_free),
    .rows = g_array_new (FALSE, FALSE, sizeof (AnfSceneRow)),
    .wires = g_array_new (FALSE, FALSE, sizeof (AnfSceneWire)),
    .stubs = g_array_new (FALSE, FALSE, sizeof (AnfSceneStub)),
    .points = g_array_new (FALSE, FALSE, sizeof (AnfPoint)),
    .boxes_by_node = g_hash_table_new (NULL, NULL),
    .strings = g_string_chunk_new (1 << 14),
  };
  g_assert (diff == NULL || diff->after == module);
  anf_scene_gather (scene, around);
  anf_scene_label (scene);
  return anf_scene_arrange (scene, cancellable, error) ? g_steal_pointer (&scene) : NULL;
}

void
anf_scene_free (AnfScene *scene)
{
  g_ptr_array_unref (scene->frames);
  g_ptr_array_unref (scene->boxes);
  g_ptr_array_unref (scene->calls);
  g_array_unref (scene->rows);
  g_array_unref (scene->wires);
  g_array_unref (scene->stubs);
  g_array_unref (scene->points);
  g_hash_table_unref (scene->boxes_by_node);
  g_string_chunk_free (scene->strings);
  g_free (scene);
}

const AnfSceneBox *
anf_scene_find (const AnfScene *scene, const AnfNode *node)
{
  return g_hash_table_lookup (scene->boxes_by_node, node);
}

const AnfSceneBox *
anf_scene_pick (const AnfScene *scene, AnfPoint point)
{
  for (guint i = 0; i < scene->boxes->len; i++)
    if (anf_rect_contains (anf_scene_box (scene, i)->rect, point))
      return anf_scene_box (scene, i);
  for (guint i = 0; i < scene->stubs->len; i++)
    if (anf_rect_contains (g_array_index (scene->stubs, AnfSceneStub, i).rect, point))
      return g_array_index (scene->stubs, AnfSceneStub, i).far_box;
  return NULL;
}

const AnfSceneBox *
anf_scene_nearest (const AnfScene *scene, AnfPoint point)
{
  const AnfSceneBox *nearest = NULL;
  double shortest = INFINITY;

  for (guint i = 0; i < scene->boxes->len; i++)
    {
      AnfPoint center = anf_rect_center (anf_scene_box (scene, i)->rect);
      double distance = hypot (center.x - point.x, center.y - point.y);

      if (distance < shortest)
        {
          shortest = distance;
          nearest = anf_scene_box (scene, i);
        }
    }
  return nearest;
}

static const AnfSceneBox *
step_along_link (const AnfSceneBox *box, AnfHeading heading)
{
  const AnfSceneBox *user = NULL;

  for (guint i = 0; i < box->frame->links->len; i++)
    {
      const AnfSceneLink *link = box->frame->links->pdata[i];

      if (heading == ANF_HEADING_UP && link->to == box)
        return link->from;
      if (heading == ANF_HEADING_DOWN && link->from == box
          && (user == NULL || link->to->rect.y < user->rect.y))
        user = link->to;
    }
  return user;
}

static const AnfSceneBox *
step_sideways (const AnfSceneBox *box, AnfHeading heading)
{
  const AnfSceneBox *nearest = NULL;
  double shortest = INFINITY;

  for (guint i = 0; i < box->frame->boxes->len; i++)
    {
      const AnfSceneBox *other = box->frame->boxes->pdata[i];
      double distance = (other->rect.x - box->rect.x) * (heading == ANF_HEADING_RIGHT ? 1 : -1);

      if (other->rank == box->rank && distance > 0 && distance < shortest)
        {
          shortest = distance;
          nearest = other;
        }
    }
  return nearest;
}

static const AnfSceneBox *
step_along_call (const AnfScene *scene, const AnfSceneBox *box, AnfHeading heading)
{
  for (guint i = 0; i < scene->calls->len; i++)
    {
      const AnfSceneLink *link = scene->calls->pdata[i];

      if (heading == ANF_HEADING_LEFT && link->callee == box->frame)
        return link->from;
      if (heading == ANF_HEADING_RIGHT && link->from == box && link->callee->boxes->len > 0)
        return link->callee->boxes->pdata[0];
    }
  return NULL;
}

const AnfSceneBox *
anf_scene_step (const AnfScene *scene, const AnfSceneBox *box, AnfHeading heading)
{
  const AnfSceneBox *beside;

  if (heading == ANF_HEADING_UP || heading == ANF_HEADING_DOWN)
    return step_along_link (box, heading);
  beside = step_sideways (box, heading);
  return beside != NULL ? beside : step_along_call (scene, box, heading);
}

/* Frame by frame, from the top, then from the left. */
static gboolean
is_met_before (const AnfSceneBox *a, const AnfSceneBox *b, gboolean backwards)
{
  const AnfSceneBox *first = backwards ? b : a, *second = backwards ? a : b;

  if (first->frame != second->frame)
    return first->frame->number < second->frame->number;
  return first->rank != second->rank ? first->rank < second->rank : first->rect.x < second->rect.x;
}

const AnfSceneBox *
anf_scene_next_change (const AnfScene *scene, const AnfSceneBox *box, gboolean backwards)
{
  const AnfSceneBox *first = NULL, *next = NULL;

  for (guint i = 0; i < scene->boxes->len; i++)
    {
      const AnfSceneBox *other = anf_scene_box (scene, i);

      if (other->change == ANF_CHANGE_NONE)
        continue;
      if (first == NULL || is_met_before (other, first, backwards))
        first = other;
      if (box != NULL && is_met_before (box, other, backwards)
          && (next == NULL || is_met_before (other, next, backwards)))
        next = other;
    }
  return next != NULL ? next : first;
}
