/* Lists what a scene is made of. An overlaid diff is the later module, plus the nodes, edges and
 * graphs that only the earlier one has. */
#include "ir/foreign.h"
#include "viewer/scene/draft.h"

/* A node with more copies than this names them, but is not wired to them. */
#define MOST_TIED_COPIES 3

static gboolean
is_overlay (const AnfScene *scene)
{
  return scene->diff != NULL && !scene->is_one_side;
}

static void
add_item (AnfDraft *draft, AnfNode *node)
{
  const AnfScene *scene = draft->scene;
  AnfItem item = { node };

  if (anf_scene_tucks (scene, node) || anf_draft_bridge_of (draft, node) != NULL)
    return;
  if (scene->diff != NULL && node->kind != ANF_NODE_CONSTANT)
    item.change = anf_diff_change_of (scene->diff, node);
  g_array_append_val (draft->items, item);
}

static void
list_nodes (const AnfGraph *graph, GPtrArray *nodes)
{
  g_ptr_array_set_size (nodes, 0);
  g_ptr_array_extend (nodes, graph->parameters, NULL, NULL);
  anf_graph_foreach_node (graph, node)
    g_ptr_array_add (nodes, node);
}

/* Where the nodes of an overlaid graph go in its text: its own at even turns, removed ones between.
 */
typedef struct
{
  const AnfScene *scene;
  guint *turns; /* by slot */
} Merger;

static guint *
turn_of (const Merger *merger, const AnfNode *node)
{
  return &merger->turns[anf_scene_slot (merger->scene, anf_scene_drawn_as (merger->scene, node))];
}

static int
compare_turns (gconstpointer a, gconstpointer b, gpointer merger)
{
  guint first = *turn_of (merger, ((const AnfItem *) a)->node),
        second = *turn_of (merger, ((const AnfItem *) b)->node);

  return (first > second) - (first < second);
}

/* Just before what it became, or else after the node that it followed; and after its inputs. */
static guint
choose_turn (const Merger *merger, const AnfNode *node, const AnfGraph *graph, guint previous)
{
  const AnfNode *heir = anf_diff_follow (merger->scene->diff, node);
  guint turn = heir != NULL && heir->graph == graph ? *turn_of (merger, heir) - 1 : previous | 1;

  for (guint i = 0; i < node->n_inputs; i++)
    if (anf_node_input (node, i)->graph == node->graph
        && anf_node_input (node, i)->kind == ANF_NODE_CNODE)
      turn = MAX (turn, *turn_of (merger, anf_node_input (node, i)) | 1);
  return turn;
}

/* @nodes are those of @graph, whose items begin at @first. */
static void
add_removed_items (AnfDraft *draft, Merger *merger, const AnfGraph *graph, GPtrArray *nodes,
                   guint first)
{
  const AnfNode *earlier = anf_diff_counterpart (draft->scene->diff, graph->node);
  guint previous = 0, n_own = draft->items->len;

  if (earlier == NULL)
    return;
  for (guint i = 0; i < nodes->len; i++)
    *turn_of (merger, nodes->pdata[i]) = 2 * i + 2;
  list_nodes (earlier->target, nodes);
  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];

      if (node->kind == ANF_NODE_CONSTANT)
        continue;
      if (anf_diff_counterpart (draft->scene->diff, node) == NULL)
        {
          *turn_of (merger, node) = choose_turn (merger, node, graph, previous);
          add_item (draft, node);
        }
      previous = *turn_of (merger, node);
    }
  if (draft->items->len > n_own)
    g_qsort_with_data (anf_draft_item (draft, first), draft->items->len - first, sizeof (AnfItem),
                       compare_turns, merger);
}

static void
list_graphs (AnfDraft *draft)
{
  const AnfScene *scene = draft->scene;
  const AnfModule *other = anf_scene_other_side (scene);

  g_ptr_array_add (draft->graphs, scene->module->entry);
  for (guint i = 0; i < scene->module->graphs->len; i++)
    if (anf_module_graph (scene->module, i) != scene->module->entry)
      g_ptr_array_add (draft->graphs, anf_module_graph (scene->module, i));
  for (guint i = 0; is_overlay (scene) && i < other->graphs->len; i++)
    if (anf_diff_counterpart (scene->diff, anf_module_graph (other, i)->node) == NULL)
      g_ptr_array_add (draft->graphs, anf_module_graph (other, i));
}

static void
list_items (AnfDraft *draft)
{
  const AnfScene *scene = draft->scene;
  g_autoptr (GPtrArray) nodes = g_ptr_array_new ();
  g_autofree guint *turns = is_overlay (scene) ? g_new0 (guint, anf_scene_n_slots (scene)) : NULL;
  Merger merger = { scene, turns };

  for (guint i = 0; i < draft->graphs->len; i++)
    {
      const AnfGraph *graph = draft->graphs->pdata[i];
      guint first = draft->items->len;

      list_nodes (graph, nodes);
      for (guint j = 0; j < nodes->len; j++)
        {
          AnfNode *node = nodes->pdata[j];

          if (graph->module == scene->module
              || (node->kind != ANF_NODE_CONSTANT && anf_scene_counterpart (scene, node) == NULL))
            add_item (draft, node);
        }
      if (turns != NULL)
        add_removed_items (draft, &merger, graph, nodes, first);
    }
  memset (draft->item_of, 0xff, anf_scene_n_slots (scene) * sizeof (guint));
  for (guint i = 0; i < draft->items->len; i++)
    draft->item_of[anf_scene_slot (scene, anf_draft_item (draft, i)->node)] = i;
}

/* Whether the counterpart of @source reaches input @i of @node. */
static gboolean
also_feeds (const AnfDraft *draft, const AnfNode *source, const AnfNode *node, guint i)
{
  const AnfNode *other = anf_scene_counterpart (draft->scene, source);
  const AnfFeed *feeds;
  AnfFeed only;
  guint n_feeds;

  if (i >= node->n_inputs)
    return FALSE;
  feeds = anf_draft_feeds_of (draft, anf_node_input (node, i), &only, &n_feeds);
  for (guint j = 0; j < n_feeds; j++)
    if (feeds[j].node == other)
      return TRUE;
  return anf_node_input (node, i) == other;
}

/* One side's version of an item. */
typedef struct
{
  guint item;
  const AnfNode *node;
  const AnfNode *other; /* the other side's, or NULL */
  AnfChange change;     /* of what only this side has */
  gboolean is_former;   /* it adds only that */
} Reader;

static void
add_call (AnfDraft *draft, const Reader *reader, guint input, const AnfGraph *callee,
          AnfLinkKind kind, gboolean is_shared)
{
  AnfItemCall call = { reader->item, input, kind, is_shared ? ANF_CHANGE_NONE : reader->change,
                       callee };

  if (!is_shared || !reader->is_former)
    g_array_append_val (draft->calls, call);
}

static void
add_edges_into (AnfDraft *draft, const Reader *reader, guint i)
{
  AnfNode *value = anf_node_input (reader->node, i);
  AnfFeed only;
  guint n_feeds;
  const AnfFeed *feeds = anf_draft_feeds_of (draft, value, &only, &n_feeds);

  if (value->kind == ANF_NODE_GRAPH)
    add_call (draft, reader, i, value->target, ANF_LINK_CALL,
              reader->other != NULL && also_feeds (draft, value, reader->other, i));
  for (guint j = 0; j < n_feeds; j++)
    {
      gboolean is_shared =
          reader->other != NULL && also_feeds (draft, feeds[j].node, reader->other, i);
      AnfItemEdge edge = {
        .from = anf_draft_item_of (draft, feeds[j].node),
        .to = reader->item,
        .input = i,
        .kind = feeds[j].only_orders ? ANF_LINK_ORDER : ANF_LINK_VALUE,
        .change = is_shared ? ANF_CHANGE_NONE : reader->change,
        .is_former = reader->is_former,
      };

      if (edge.from != ANF_NO_ITEM && (!is_shared || !reader->is_former))
        g_array_append_val (draft->edges, edge);
    }
}

static void
connect_item (AnfDraft *draft, guint item)
{
  const AnfScene *scene = draft->scene;
  const AnfNode *node = anf_draft_item (draft, item)->node,
                *other = anf_scene_counterpart (scene, node);
  const GPtrArray *callees = node->foreign != NULL ? node->foreign->callees : NULL;
  Reader reader = { item, node, other };

  if (scene->diff != NULL)
    reader.change =
        node->graph->module == scene->diff->after ? ANF_CHANGE_ADDED : ANF_CHANGE_REMOVED;
  for (guint i = 0; i < node->n_inputs; i++)
    add_edges_into (draft, &reader, i);
  for (guint i = 0; callees != NULL && i < callees->len; i++)
    add_call (draft, &reader, 0, callees->pdata[i], ANF_LINK_INDIRECT_CALL, other != NULL);
  for (guint i = 0; other != NULL && is_overlay (scene) && i < other->n_inputs; i++)
    add_edges_into (draft, &(Reader){ item, other, node, ANF_CHANGE_REMOVED, TRUE }, i);
}

static void
tie (AnfDraft *draft, const AnfNode *from, const AnfNode *to)
{
  AnfItemEdge edge = { anf_draft_item_of (draft, from), anf_draft_item_of (draft, to), ANF_NO_INPUT,
                       ANF_LINK_TIE, .is_former = TRUE };

  if (edge.from != ANF_NO_ITEM && edge.to != ANF_NO_ITEM && edge.from != edge.to)
    g_array_append_val (draft->edges, edge);
}

/* A merged chain is tied by its first node alone, which puts what it became beside the rest. Nodes
 * that an edge joins need no tie. */
static gboolean
needs_tie (const AnfScene *scene, const AnfNode *node, const AnfNode *into)
{
  for (guint i = 0; i < node->n_inputs; i++)
    if (anf_node_input (node, i)->kind == ANF_NODE_CNODE
        && anf_diff_follow (scene->diff, anf_node_input (node, i)) == into)
      return FALSE;
  anf_node_foreach_use (node, use)
    if (anf_scene_counterpart (scene, use->user) == into)
      return FALSE;
  return TRUE;
}

/* Inlined copies lie in another frame than their originals, so they get no wires. */
static void
add_ties (AnfDraft *draft)
{
  const AnfDiff *diff = draft->scene->diff;

  for (guint i = 0; i < diff->merges->len; i++)
    {
      const AnfMerge *merge = &g_array_index (diff->merges, AnfMerge, i);

      for (guint j = 0; j < merge->from->len; j++)
        if (needs_tie (draft->scene, merge->from->pdata[j], merge->into))
          tie (draft, merge->from->pdata[j], merge->into);
    }
  for (guint i = 0; i < diff->clonings->len; i++)
    {
      const AnfCloning *cloning = &g_array_index (diff->clonings, AnfCloning, i);

      for (guint j = 0; cloning->into->len <= MOST_TIED_COPIES && j < cloning->into->len; j++)
        tie (draft, cloning->from, cloning->into->pdata[j]);
    }
}

void
anf_draft_gather (AnfDraft *draft)
{
  list_graphs (draft);
  list_items (draft);
  for (guint i = 0; i < draft->items->len; i++)
    connect_item (draft, i);
  if (is_overlay (draft->scene))
    add_ties (draft);
}
