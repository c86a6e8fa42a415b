#include "ir/path.h"

static void
list_neighbours (const AnfNode *node, gboolean goes_up, GPtrArray *neighbours)
{
  g_ptr_array_set_size (neighbours, 0);
  if (goes_up)
    {
      for (guint i = 0; i < node->n_inputs; i++)
        if (anf_node_is_value (anf_node_input (node, i)))
          g_ptr_array_add (neighbours, anf_node_input (node, i));
    }
  else
    anf_node_foreach_use (node, use)
      g_ptr_array_add (neighbours, use->user);
}

/* Breadth first from all the ends at once, against the direction of travel. */
static void
trace_back (AnfPathStep *steps, GPtrArray *queue, gboolean goes_up)
{
  g_autoptr (GPtrArray) neighbours = g_ptr_array_new ();

  for (guint head = 0; head < queue->len; head++)
    {
      AnfNode *node = queue->pdata[head];
      const AnfPathStep *after = &steps[node->index];

      list_neighbours (node, !goes_up, neighbours);
      for (guint i = 0; i < neighbours->len; i++)
        {
          AnfPathStep *step = &steps[((AnfNode *) neighbours->pdata[i])->index];

          if (step->next != NULL)
            continue;
          step->next = node;
          step->end = after->is_end ? node : after->end;
          step->n_edges = after->is_end ? 1 : after->n_edges + 1;
          if (step->is_relay && !step->is_end)
            g_ptr_array_add (queue, neighbours->pdata[i]);
        }
    }
}

static void
cover (AnfPathStep *steps, GPtrArray *starts, gboolean goes_up)
{
  g_autoptr (GPtrArray) queue = g_ptr_array_copy (starts, NULL, NULL);
  g_autoptr (GPtrArray) neighbours = g_ptr_array_new ();

  for (guint i = 0; i < starts->len; i++)
    steps[((AnfNode *) starts->pdata[i])->index].is_covered = TRUE;
  for (guint head = 0; head < queue->len; head++)
    {
      list_neighbours (queue->pdata[head], goes_up, neighbours);
      for (guint i = 0; i < neighbours->len; i++)
        {
          AnfPathStep *step = &steps[((AnfNode *) neighbours->pdata[i])->index];
          gboolean leads_on = !step->is_end && step->is_relay && step->next != NULL;

          if (leads_on && !step->is_covered)
            g_ptr_array_add (queue, neighbours->pdata[i]);
          step->is_covered |= leads_on || step->is_end;
        }
    }
}

AnfPaths *
anf_paths_find_by (const AnfModule *module, AnfPathClassifier *classify, gconstpointer data,
                   gboolean goes_up)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  g_autoptr (GPtrArray) starts = g_ptr_array_new ();
  g_autoptr (GPtrArray) ends = g_ptr_array_new ();
  AnfPaths *paths = g_new (AnfPaths, 1);

  *paths =
      (AnfPaths){ g_ptr_array_new (), g_ptr_array_new (), g_new0 (AnfPathStep, module->n_indexes) };
  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];
      AnfPathParts parts = classify (node, data);

      paths->steps[node->index].is_relay = (parts & ANF_PATH_RELAY) != 0;
      paths->steps[node->index].is_end = (parts & ANF_PATH_END) != 0;
      if (parts & ANF_PATH_START)
        g_ptr_array_add (starts, node);
      if (parts & ANF_PATH_END)
        g_ptr_array_add (ends, node);
    }
  trace_back (paths->steps, ends, goes_up);

  for (guint i = 0; i < starts->len; i++)
    if (paths->steps[((AnfNode *) starts->pdata[i])->index].next != NULL)
      g_ptr_array_add (paths->starts, starts->pdata[i]);
  cover (paths->steps, paths->starts, goes_up);
  for (guint i = 0; i < nodes->len; i++)
    if (paths->steps[((AnfNode *) nodes->pdata[i])->index].is_covered)
      g_ptr_array_add (paths->covered, nodes->pdata[i]);
  return paths;
}

typedef struct
{
  const AnfPathQuery *query;
  GError **error; /* of the first pattern that gave up */
} Matching;

static gboolean
fits (const AnfPattern *pattern, const AnfNode *node, GError **error)
{
  AnfMatch match;

  return *error == NULL
         && (pattern == NULL
             || anf_pattern_match (pattern, (AnfNode *) node, &match, error) == ANF_MATCH_FOUND);
}

static AnfPathParts
match_parts (const AnfNode *node, gconstpointer data)
{
  const Matching *matching = data;

  return (fits (matching->query->start, node, matching->error) ? ANF_PATH_START : 0)
         | (fits (matching->query->relay, node, matching->error) ? ANF_PATH_RELAY : 0)
         | (fits (matching->query->end, node, matching->error) ? ANF_PATH_END : 0);
}

AnfPaths *
anf_paths_find (const AnfModule *module, const AnfPathQuery *query, GError **error)
{
  GError *cause = NULL;
  g_autoptr (AnfPaths) paths =
      anf_paths_find_by (module, match_parts, &(Matching){ query, &cause }, query->goes_up);

  if (cause == NULL)
    return g_steal_pointer (&paths);
  g_propagate_error (error, cause);
  return NULL;
}

void
anf_paths_free (AnfPaths *paths)
{
  g_ptr_array_unref (paths->starts);
  g_ptr_array_unref (paths->covered);
  g_free (paths->steps);
  g_free (paths);
}
