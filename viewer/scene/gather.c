/* Decides what a scene shows. A diff is the later module, plus the nodes, edges and graphs that
 * only the earlier one has. */
#include "viewer/scene/steps.h"

/* How many edges a neighbourhood reaches. */
#define RADIUS 2

typedef struct
{
  AnfScene *scene;
  GHashTable *frames; /* by the node that stands for their graph, on either side */
  GHashTable *shown;  /* the nodes of the neighbourhood, or NULL for all */
} Gatherer;

static AnfNode *
counterpart (const AnfScene *scene, const AnfNode *node)
{
  return scene->diff != NULL && (anf_node_is_value (node) || node->kind == ANF_NODE_GRAPH)
             ? anf_diff_counterpart (scene->diff, node)
             : NULL;
}

static void
reach (const AnfScene *scene, GHashTable *shown, GPtrArray *queue, AnfNode *node)
{
  AnfNode *other = counterpart (scene, node);

  if (g_hash_table_add (shown, node))
    g_ptr_array_add (queue, node);
  if (other != NULL && g_hash_table_add (shown, other))
    g_ptr_array_add (queue, other);
}

/* Constants are not crossed: that two nodes read the same 1.0 doesn't make them neighbours. */
static GHashTable *
find_neighborhood (const AnfScene *scene, GPtrArray *around)
{
  GHashTable *shown = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) queue = g_ptr_array_new ();
  guint done = 0;

  for (guint i = 0; i < around->len; i++)
    reach (scene, shown, queue, around->pdata[i]);
  for (guint distance = 0; distance < RADIUS; distance++)
    for (guint end = queue->len; done < end; done++)
      {
        AnfNode *node = queue->pdata[done];

        for (guint i = 0; i < node->n_inputs; i++)
          if (anf_node_is_value (anf_node_input (node, i))
              && anf_node_input (node, i)->kind != ANF_NODE_CONSTANT)
            reach (scene, shown, queue, anf_node_input (node, i));
        anf_node_foreach_use (node, use)
          reach (scene, shown, queue, use->user);
      }
  return shown;
}

static AnfSceneFrame *
ensure_frame (Gatherer *gatherer, const AnfGraph *graph)
{
  AnfScene *scene = gatherer->scene;
  AnfSceneFrame *frame = g_hash_table_lookup (gatherer->frames, graph->node);
  AnfNode *other = counterpart (scene, graph->node);
  gboolean is_current = graph->module == scene->module;

  if (frame != NULL)
    return frame;
  frame = g_new0 (AnfSceneFrame, 1);
  frame->graph = is_current || other == NULL ? graph : other->target;
  frame->boxes = g_ptr_array_new ();
  frame->links = g_ptr_array_new_with_free_func (g_free);
  frame->number = scene->frames->len;
  if (other != NULL)
    g_hash_table_insert (gatherer->frames, other, frame);
  else if (scene->diff != NULL)
    frame->change = is_current ? ANF_CHANGE_ADDED : ANF_CHANGE_REMOVED;
  g_hash_table_insert (gatherer->frames, graph->node, frame);
  g_ptr_array_add (scene->frames, frame);
  return frame;
}

static void
add_box (Gatherer *gatherer, AnfNode *node)
{
  AnfScene *scene = gatherer->scene;
  AnfSceneBox *box;

  if (gatherer->shown != NULL && !g_hash_table_contains (gatherer->shown, node))
    return;
  box = g_new0 (AnfSceneBox, 1);
  box->node = node;
  box->frame = ensure_frame (gatherer, node->graph);
  box->number = box->frame->boxes->len;
  if (scene->diff != NULL && node->kind != ANF_NODE_CONSTANT)
    box->change = anf_diff_change_of (scene->diff, node);
  g_ptr_array_add (box->frame->boxes, box);
  g_ptr_array_add (scene->boxes, box);
  g_hash_table_insert (scene->boxes_by_node, node, box);
  if (counterpart (scene, node) != NULL)
    g_hash_table_insert (scene->boxes_by_node, counterpart (scene, node), box);
}

static void
add_boxes (Gatherer *gatherer)
{
  AnfScene *scene = gatherer->scene;
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (scene->module);

  if (gatherer->shown == NULL)
    {
      ensure_frame (gatherer, scene->module->entry);
      for (guint i = 0; i < scene->module->graphs->len; i++)
        ensure_frame (gatherer, anf_module_graph (scene->module, i));
    }
  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];

      if (node->kind != ANF_NODE_CONSTANT || node->uses == NULL)
        add_box (gatherer, node);
    }
}

static void
add_removed_boxes (Gatherer *gatherer)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (gatherer->scene->diff->before);

  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];

      if (node->kind != ANF_NODE_CONSTANT && counterpart (gatherer->scene, node) == NULL)
        add_box (gatherer, node);
    }
}

AnfSceneBox *
anf_scene_wired_source (const AnfScene *scene, const AnfSceneBox *user, const AnfNode *value)
{
  AnfSceneBox *source = g_hash_table_lookup (scene->boxes_by_node, value);

  return source != NULL && value->kind != ANF_NODE_CONSTANT && source->frame == user->frame ? source
                                                                                            : NULL;
}

static void
add_link (AnfScene *scene, AnfSceneLink link)
{
  if (link.to != NULL)
    link.port = link.to->n_ports++;
  g_ptr_array_add (link.to != NULL ? link.to->frame->links : scene->calls,
                   g_memdup2 (&link, sizeof link));
}

static void
link_input (Gatherer *gatherer, AnfSceneBox *box, guint i, AnfNode *value, AnfChange change)
{
  AnfScene *scene = gatherer->scene;
  AnfSceneBox *source = anf_scene_wired_source (scene, box, value);
  AnfSceneFrame *callee = g_hash_table_lookup (gatherer->frames, value);

  if (source != NULL)
    add_link (scene, (AnfSceneLink){ ANF_LINK_VALUE, change, source, box, NULL, i });
  else if (callee != NULL)
    add_link (scene, (AnfSceneLink){ ANF_LINK_CALL, change, box, NULL, callee, i });
  else if (value->kind == ANF_NODE_CONSTANT && anf_scene_find (scene, value) == NULL)
    g_hash_table_insert (scene->boxes_by_node, value, box);
}

static gboolean
share_input (const AnfScene *scene, const AnfNode *node, const AnfNode *earlier, guint i)
{
  return i < MIN (node->n_inputs, earlier->n_inputs)
         && counterpart (scene, anf_node_input (node, i)) == anf_node_input (earlier, i);
}

/* An input that was rewired gets a second port with the same number, for its old edge. */
static void
link_inputs (Gatherer *gatherer, AnfSceneBox *box)
{
  const AnfNode *node = box->node, *earlier = counterpart (gatherer->scene, node);

  for (guint i = 0; i < node->n_inputs; i++)
    {
      AnfChange change = box->change;

      if (earlier != NULL)
        change =
            share_input (gatherer->scene, node, earlier, i) ? ANF_CHANGE_NONE : ANF_CHANGE_ADDED;
      link_input (gatherer, box, i, anf_node_input (node, i), change);
    }
  box->n_own_ports = box->n_ports;
  for (guint i = 0; earlier != NULL && i < earlier->n_inputs; i++)
    if (!share_input (gatherer->scene, node, earlier, i))
      link_input (gatherer, box, i, anf_node_input (earlier, i), ANF_CHANGE_REMOVED);
}

/* A merged chain is tied by its first node alone, which puts what it became beside the rest. Nodes
 * that an edge joins need no tie. */
static gboolean
needs_tie (const AnfScene *scene, const AnfSceneBox *box, const AnfSceneBox *into)
{
  for (guint i = 0; i < box->node->n_inputs; i++)
    {
      const AnfSceneBox *source =
          anf_scene_wired_source (scene, box, anf_node_input (box->node, i));

      if (source != NULL && (source->merge == box->merge || source == into))
        return FALSE;
    }
  anf_node_foreach_use (box->node, use)
    if (anf_scene_find (scene, use->user) == into)
      return FALSE;
  return TRUE;
}

static void
link_merges (AnfScene *scene)
{
  for (guint i = 0; i < scene->diff->merges->len; i++)
    {
      const AnfMerge *merge = &g_array_index (scene->diff->merges, AnfMerge, i);

      for (guint j = 0; j < merge->from->len; j++)
        {
          AnfSceneBox *box = g_hash_table_lookup (scene->boxes_by_node, merge->from->pdata[j]);

          if (box != NULL && box->node == merge->from->pdata[j])
            box->merge = merge;
        }
    }
  for (guint i = 0; i < scene->boxes->len; i++)
    {
      AnfSceneBox *box = anf_scene_box (scene, i);
      AnfSceneBox *into =
          box->merge != NULL ? anf_scene_wired_source (scene, box, box->merge->into) : NULL;

      if (into != NULL && needs_tie (scene, box, into))
        add_link (scene,
                  (AnfSceneLink){ ANF_LINK_MERGE, ANF_CHANGE_NONE, box, into, NULL, ANF_NO_INPUT });
    }
}

void
anf_scene_gather (AnfScene *scene, GPtrArray *around)
{
  g_autoptr (GHashTable) frames = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) shown = around != NULL ? find_neighborhood (scene, around) : NULL;
  Gatherer gatherer = { scene, frames, shown };

  add_boxes (&gatherer);
  if (scene->diff != NULL)
    add_removed_boxes (&gatherer);
  for (guint i = 0; i < scene->boxes->len; i++)
    link_inputs (&gatherer, anf_scene_box (scene, i));
  if (scene->diff != NULL)
    link_merges (scene);
  for (guint i = 0; around != NULL && i < around->len; i++)
    {
      AnfSceneBox *box = g_hash_table_lookup (scene->boxes_by_node, around->pdata[i]);

      if (box != NULL)
        box->is_focus = TRUE;
    }
}
