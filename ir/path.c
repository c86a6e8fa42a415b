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

static gboolean
test (const AnfPattern *pattern, AnfNode *node, gboolean *fits, GError **error)
{
  AnfMatch match;
  AnfMatchResult result =
      pattern != NULL ? anf_pattern_match (pattern, node, &match, error) : ANF_MATCH_FOUND;

  *fits = result == ANF_MATCH_FOUND;
  return result != ANF_MATCH_GAVE_UP;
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
anf_paths_find (const AnfModule *module, const AnfPathQuery *query, GError **error)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  g_autoptr (GPtrArray) ends = g_ptr_array_new ();
  g_autoptr (AnfPaths) paths = g_new (AnfPaths, 1);

  *paths =
      (AnfPaths){ g_ptr_array_new (), g_ptr_array_new (), g_new0 (AnfPathStep, module->n_indexes) };
  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];
      AnfPathStep *step = &paths->steps[node->index];

      if (!test (query->end, node, &step->is_end, error)
          || !test (query->relay, node, &step->is_relay, error))
        return NULL;
      if (step->is_end)
        g_ptr_array_add (ends, node);
    }
  trace_back (paths->steps, ends, query->goes_up);

  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];
      gboolean is_start = FALSE;

      if (paths->steps[node->index].next != NULL && !test (query->start, node, &is_start, error))
        return NULL;
      if (is_start)
        g_ptr_array_add (paths->starts, node);
    }
  cover (paths->steps, paths->starts, query->goes_up);
  for (guint i = 0; i < nodes->len; i++)
    if (paths->steps[((AnfNode *) nodes->pdata[i])->index].is_covered)
      g_ptr_array_add (paths->covered, nodes->pdata[i]);
  return g_steal_pointer (&paths);
}

void
anf_paths_free (AnfPaths *paths)
{
  g_ptr_array_unref (paths->starts);
  g_ptr_array_unref (paths->covered);
  g_free (paths->steps);
  g_free (paths);
}
