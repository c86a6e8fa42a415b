/* Finding boxes: by the pointer, by the arrow keys, and change by change. */
#include "viewer/scene/draft.h"
#include "viewer/scene/metrics.h"

#include <math.h>

/* In pixels. */
#define WIRE_REACH 4.0

/* What a click can't aim at any more: rows, handles, titles and wires. */
#define LEAST_ZOOM_FOR_PARTS 0.3

static GPtrArray *
find_near (const AnfRectIndex *index, AnfPoint point, double reach)
{
  GPtrArray *found = g_ptr_array_new ();

  anf_rect_index_search (
      index,
      &(AnfRectSearch){ anf_rect_grow ((AnfRect){ point.x, point.y }, reach), .most = G_MAXUINT },
      found);
  return found;
}

static guint
item_at (const GPtrArray *found, guint i)
{
  return ((const AnfRectEntry *) found->pdata[i])->item;
}

static AnfSceneHit
jump_to (const AnfScene *scene, AnfNode *node)
{
  if (node != NULL && node->kind == ANF_NODE_GRAPH)
    {
      const AnfGraph *graph = node->target;
      const AnfSceneGroup *group = anf_scene_group_of_graph (scene, graph);

      node = group != NULL ? group->node : graph->last;
    }
  return (AnfSceneHit){ node != NULL ? ANF_HIT_JUMP : ANF_HIT_NOTHING, node,
                        anf_scene_find (scene, node) };
}

static AnfSceneHit
hit_row (const AnfScene *scene, const AnfSceneBox *box, const AnfSceneRow *row)
{
  if (row->kind == ANF_ROW_FUSED)
    return (AnfSceneHit){ ANF_HIT_HANDLE, box->fused->node, box, box->fused };
  if (row->kind == ANF_ROW_CONSTANT || row->kind == ANF_ROW_WEIGHT)
    return (AnfSceneHit){ ANF_HIT_NODE, row->value, box };
  if (row->value != NULL && (!scene->is_one_side || anf_node_module (row->value) == scene->module))
    return jump_to (scene, row->value);
  return (AnfSceneHit){ ANF_HIT_NOTHING };
}

static AnfSceneHit
hit_box (const AnfScene *scene, const AnfSceneBox *box, AnfPoint point, gboolean shows_parts)
{
  if (box->folded != NULL)
    {
      AnfRect handle = { box->rect.x, box->rect.y, ANF_HANDLE_WIDTH, ANF_TITLE_HEIGHT };

      return (AnfSceneHit){ shows_parts && anf_rect_contains (handle, point) ? ANF_HIT_HANDLE
                                                                             : ANF_HIT_GROUP,
                            box->node, box, box->folded };
    }
  for (guint i = 1; shows_parts && i < box->n_rows; i++)
    {
      const AnfSceneRow *row = anf_scene_row (scene, box, i);
      AnfRect rect = anf_scene_row_rect (box, row);

      if (row->kind == ANF_ROW_FUSED)
        rect = (AnfRect){ box->rect.x, rect.y, ANF_HANDLE_WIDTH, rect.height };
      if (anf_rect_contains (rect, point) && hit_row (scene, box, row).kind != ANF_HIT_NOTHING)
        return hit_row (scene, box, row);
    }
  return (AnfSceneHit){ ANF_HIT_NODE, box->node, box };
}

static double
distance_between (AnfPoint a, AnfPoint b)
{
  return hypot (a.x - b.x, a.y - b.y);
}

static double
distance_to_line (AnfPoint point, AnfPoint a, AnfPoint b)
{
  AnfPoint way = { b.x - a.x, b.y - a.y };
  double along = ((point.x - a.x) * way.x + (point.y - a.y) * way.y)
                 / MAX (way.x * way.x + way.y * way.y, 1e-9);

  along = CLAMP (along, 0, 1);
  return distance_between (point, (AnfPoint){ a.x + along * way.x, a.y + along * way.y });
}

/* A call leads to its callee, and another wire to the end that is further from the point. */
static AnfNode *
far_end (const AnfSceneLink *link, AnfPoint point)
{
  return link->to != NULL
                 && distance_between (point, anf_rect_center (link->from->rect))
                        > distance_between (point, anf_rect_center (link->to->rect))
             ? link->from_node
             : link->to_node;
}

static AnfSceneHit
hit_wire (const AnfScene *scene, AnfPoint point, double reach)
{
  g_autoptr (GPtrArray) found = find_near (scene->wire_index, point, reach);
  g_autoptr (GArray) trace = g_array_new (FALSE, FALSE, sizeof (AnfPoint));
  const AnfSceneLink *nearest = NULL;

  for (guint i = 0; i < found->len; i++)
    {
      const AnfSceneWire *wire = &g_array_index (scene->wires, AnfSceneWire, item_at (found, i));

      anf_scene_trace_wire (scene, wire, g_array_set_size (trace, 0));
      for (guint j = 1; j < trace->len; j++)
        {
          double distance = distance_to_line (point, g_array_index (trace, AnfPoint, j - 1),
                                              g_array_index (trace, AnfPoint, j));

          if (distance < reach)
            {
              reach = distance;
              nearest = wire->link;
            }
        }
    }
  return jump_to (scene, nearest != NULL ? far_end (nearest, point) : NULL);
}

AnfSceneHit
anf_scene_hit (const AnfScene *scene, AnfPoint point, double zoom)
{
  g_autoptr (GPtrArray) boxes = find_near (scene->box_index, point, 0);
  g_autoptr (GPtrArray) stubs = find_near (scene->stub_index, point, 0);
  g_autoptr (GPtrArray) groups = find_near (scene->group_index, point, 0);
  gboolean shows_parts = zoom >= LEAST_ZOOM_FOR_PARTS;

  if (boxes->len > 0)
    return hit_box (scene, anf_scene_box (scene, item_at (boxes, 0)), point, shows_parts);
  if (stubs->len > 0 && shows_parts)
    return jump_to (scene, g_array_index (scene->stubs, AnfSceneStub, item_at (stubs, 0)).far_end);
  for (guint i = 0; i < groups->len; i++)
    {
      const AnfSceneGroup *group = scene->groups->pdata[item_at (groups, i)];

      if (group->node != NULL && anf_rect_contains (anf_scene_title_rect (group), point))
        return (AnfSceneHit){ shows_parts && point.x < group->rect.x + ANF_HANDLE_WIDTH
                                  ? ANF_HIT_HANDLE
                                  : ANF_HIT_GROUP,
                              group->node, NULL, group };
    }
  return shows_parts ? hit_wire (scene, point, WIRE_REACH / zoom)
                     : (AnfSceneHit){ ANF_HIT_NOTHING };
}

const AnfSceneBox *
anf_scene_nearest (const AnfScene *scene, AnfPoint point)
{
  const AnfSceneBox *nearest = NULL;
  double shortest = INFINITY;

  for (guint i = 0; i < scene->boxes->len; i++)
    {
      AnfPoint center = anf_rect_center (anf_scene_box (scene, i)->rect);
      double distance =
          (center.x - point.x) * (center.x - point.x) + (center.y - point.y) * (center.y - point.y);

      if (distance < shortest)
        {
          shortest = distance;
          nearest = anf_scene_box (scene, i);
        }
    }
  return nearest;
}

static const AnfSceneBox *
step_to_user (const AnfSceneBox *box)
{
  const AnfSceneBox *user = NULL;

  for (guint i = 0; i < box->frame->links->len; i++)
    {
      const AnfSceneLink *link = &g_array_index (box->frame->links, AnfSceneLink, i);

      if (link->from == box && (user == NULL || link->to->rect.y < user->rect.y))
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
      const AnfSceneLink *link = &g_array_index (scene->calls, AnfSceneLink, i);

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

  if (heading == ANF_HEADING_UP)
    return box->n_links > 0 ? anf_scene_link_into (box, 0)->from : NULL;
  if (heading == ANF_HEADING_DOWN)
    return step_to_user (box);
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

      if (!anf_scene_box_holds_change (other))
        continue;
      if (first == NULL || is_met_before (other, first, backwards))
        first = other;
      if (box != NULL && is_met_before (box, other, backwards)
          && (next == NULL || is_met_before (other, next, backwards)))
        next = other;
    }
  return next != NULL ? next : first;
}
