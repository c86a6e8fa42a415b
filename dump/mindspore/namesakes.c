/* A free variable is printed by its debug name, which several nodes of its graph may have. Three
 * things tell them apart:
 *
 *  - Its type is printed beside its user.
 *  - Nodes are printed after all that they depend on, graphs included. So it precedes the node of
 *    its graph that leads to its user's.
 *  - Only nodes that are used are printed. So one that nothing uses yet is the likeliest.
 */
#include "dump/mindspore/reader.h"

/* More would help nobody, and take quadratic time. */
#define MOST_CANDIDATES 32

/* The nodes of one graph, kind, name and type, in order. A NULL type stands for all. */
typedef struct
{
  const AnfGraph *graph;
  AnfNodeKind kind;
  const char *name;
  const AnfType *type;
  GPtrArray *nodes;
  guint first_unused;
} Group;

struct _Namesakes
{
  AnfModule *module;
  GHashTable *groups;
  GHashTable *grouped_graphs;
  GHashTable *first_users; /* of each graph, on a walk from the entry; NULL until needed */
};

static guint
group_hash (gconstpointer key)
{
  const Group *group = key;

  return (g_direct_hash (group->graph) * 31 + g_direct_hash (group->name)) * 31
         + g_direct_hash (group->type) + group->kind;
}

static gboolean
group_equal (gconstpointer first, gconstpointer second)
{
  const Group *a = first, *b = second;

  return a->graph == b->graph && a->kind == b->kind && a->name == b->name && a->type == b->type;
}

static void
group_free (gpointer group)
{
  g_ptr_array_unref (((Group *) group)->nodes);
  g_free (group);
}

Namesakes *
anf_ms_namesakes_new (AnfModule *module)
{
  Namesakes *namesakes = g_new0 (Namesakes, 1);

  namesakes->module = module;
  namesakes->groups = g_hash_table_new_full (group_hash, group_equal, group_free, NULL);
  namesakes->grouped_graphs = g_hash_table_new (NULL, NULL);
  return namesakes;
}

void
anf_ms_namesakes_free (Namesakes *namesakes)
{
  g_hash_table_unref (namesakes->groups);
  g_hash_table_unref (namesakes->grouped_graphs);
  g_clear_pointer (&namesakes->first_users, g_hash_table_unref);
  g_free (namesakes);
}

static void
add_to_group (Namesakes *namesakes, AnfNode *node, const AnfType *type)
{
  Group key = { node->graph, node->kind, node->name, type };
  Group *group = g_hash_table_lookup (namesakes->groups, &key);

  if (group == NULL)
    {
      group = g_memdup2 (&key, sizeof key);
      group->nodes = g_ptr_array_sized_new (1);
      g_hash_table_add (namesakes->groups, group);
    }
  g_ptr_array_add (group->nodes, node);
}

static void
add_node (Namesakes *namesakes, AnfNode *node)
{
  if (node->name == NULL)
    return;
  add_to_group (namesakes, node, NULL);
  if (node->type != NULL)
    add_to_group (namesakes, node, node->type);
}

static Group *
find_group (Namesakes *namesakes, AnfGraph *graph, Group key)
{
  Group *group;

  if (g_hash_table_add (namesakes->grouped_graphs, graph))
    {
      for (guint i = 0; i < graph->parameters->len; i++)
        add_node (namesakes, anf_graph_parameter (graph, i));
      anf_graph_foreach_node (graph, node)
        add_node (namesakes, node);
    }
  group = g_hash_table_lookup (namesakes->groups, &key);
  key.type = NULL;
  return group != NULL ? group : g_hash_table_lookup (namesakes->groups, &key);
}

typedef struct
{
  AnfNode *node;
  guint input;
} Visit;

static GHashTable *
find_first_users (AnfModule *module)
{
  GHashTable *first_users = g_hash_table_new (NULL, NULL);
  g_autoptr (GArray) stack = g_array_new (FALSE, FALSE, sizeof (Visit));

  g_hash_table_insert (first_users, module->entry, NULL);
  g_array_append_vals (stack, &(Visit){ module->entry->first }, 1);
  while (stack->len > 0)
    {
      Visit *visit = &g_array_index (stack, Visit, stack->len - 1);
      AnfGraph *used;

      if (visit->node == NULL)
        g_array_set_size (stack, stack->len - 1);
      else if (visit->input == visit->node->n_inputs)
        *visit = (Visit){ visit->node->next };
      else if ((used = anf_node_input (visit->node, visit->input++)->target) != NULL
               && !g_hash_table_contains (first_users, used))
        {
          g_hash_table_insert (first_users, used, visit->node);
          g_array_append_vals (stack, &(Visit){ used->first }, 1);
        }
    }
  return first_users;
}

/* The node of @graph that leads to @user, or NULL. */
static const AnfNode *
find_lead (Namesakes *namesakes, const AnfGraph *graph, const AnfNode *user)
{
  if (namesakes->first_users == NULL)
    namesakes->first_users = find_first_users (namesakes->module);
  for (guint depth = 0; user != NULL && depth < ANF_MAX_NESTING; depth++)
    {
      if (user->graph == graph)
        return user;
      user = g_hash_table_lookup (namesakes->first_users, user->graph);
    }
  return NULL;
}

static guint
count_before (const GPtrArray *nodes, guint line)
{
  guint low = 0, high = nodes->len;

  while (low < high)
    {
      guint middle = low + (high - low) / 2;

      if (((AnfNode *) nodes->pdata[middle])->line < line)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

void
anf_ms_namesakes_find (Namesakes *namesakes, const Reference *reference, AnfGraph *graph,
                       AnfNodeKind kind, const char *name, GPtrArray *found)
{
  Group *group = find_group (namesakes, graph, (Group){ graph, kind, name, reference->type });
  AnfNode **nodes;
  guint count, likeliest;

  if (group == NULL)
    return;
  nodes = (AnfNode **) group->nodes->pdata;
  count = group->nodes->len;
  if (count > 1 && kind == ANF_NODE_CNODE)
    {
      const AnfNode *lead = find_lead (namesakes, graph, reference->user);

      if (lead != NULL && nodes[0]->line < lead->line)
        count = count_before (group->nodes, lead->line);
    }
  while (group->first_unused < count && nodes[group->first_unused]->uses != NULL)
    group->first_unused++;
  likeliest = MIN (group->first_unused, count - 1);
  g_ptr_array_add (found, nodes[likeliest]);
  for (guint i = count - MIN (count, MOST_CANDIDATES); i < count; i++)
    if (i != likeliest)
      g_ptr_array_add (found, nodes[i]);
}
