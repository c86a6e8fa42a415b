#include "debug/find.h"

#include "dump/reader.h"

struct _AnfFinder
{
  AnfPathQuery query;
  GHashTable *ids; /* snapshot -> GPtrArray of the ids of its matches */
};

AnfFinder *
anf_finder_new (const AnfPathQuery *query)
{
  AnfFinder *finder = g_new (AnfFinder, 1);

  finder->query = *query;
  finder->ids = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
  return finder;
}

void
anf_finder_free (AnfFinder *finder)
{
  g_hash_table_unref (finder->ids);
  g_free (finder);
}

static void
finding_clear (gpointer data)
{
  AnfFinding *finding = data;

  g_ptr_array_unref (finding->nodes);
  g_ptr_array_unref (finding->bindings);
}

void
anf_findings_free (AnfFindings *findings)
{
  g_array_unref (findings->found);
  g_ptr_array_unref (findings->vanished);
  g_clear_pointer (&findings->covered, g_ptr_array_unref);
  g_clear_pointer (&findings->module, anf_module_unref);
  g_free (findings);
}

static AnfFinding *
add_finding (AnfFindings *findings, AnfNode *first)
{
  AnfFinding finding = { g_ptr_array_new (), g_ptr_array_new () };

  g_ptr_array_add (finding.nodes, first);
  g_array_append_val (findings->found, finding);
  return &g_array_index (findings->found, AnfFinding, findings->found->len - 1);
}

static void
add_match (AnfFindings *findings, AnfNode *root, const AnfMatch *match)
{
  AnfFinding *finding = add_finding (findings, root);

  for (guint i = 0; i < match->n_nodes; i++)
    if (!g_ptr_array_find (finding->nodes, match->nodes[i], NULL))
      g_ptr_array_add (finding->nodes, match->nodes[i]);
  for (guint i = 0; anf_pattern_variables (match->pattern)[i] != NULL; i++)
    g_ptr_array_add (finding->bindings, match->values[i]);
}

static gboolean
find_matches (AnfFindings *findings, const AnfPattern *pattern, GError **error)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (findings->module);

  for (guint i = 0; i < nodes->len; i++)
    {
      AnfMatch match;
      AnfMatchResult result = anf_pattern_match (pattern, nodes->pdata[i], &match, error);

      if (result == ANF_MATCH_GAVE_UP)
        return FALSE;
      if (result == ANF_MATCH_FOUND)
        add_match (findings, nodes->pdata[i], &match);
    }
  return TRUE;
}

static gboolean
find_paths (AnfFindings *findings, const AnfPathQuery *query, GError **error)
{
  g_autoptr (AnfPaths) paths = anf_paths_find (findings->module, query, error);

  if (paths == NULL)
    return FALSE;
  findings->covered = g_ptr_array_ref (paths->covered);
  for (guint i = 0; i < paths->starts->len; i++)
    {
      AnfNode *start = paths->starts->pdata[i];
      AnfFinding *finding = add_finding (findings, start);
      const AnfPathStep *first = &paths->steps[start->index];

      finding->length = first->n_edges + 1;
      for (AnfNode *node = first->next;
           node != first->end && finding->nodes->len + 1 < ANF_FIND_MAX_PATH_NODES;
           node = paths->steps[node->index].next)
        g_ptr_array_add (finding->nodes, node);
      g_ptr_array_add (finding->nodes, first->end);
    }
  return TRUE;
}

/* @before, which may be NULL, has the ids of the matches that the stage started with. Returns those
 * that it ends with. */
static GPtrArray *
compare (AnfFindings *findings, const GPtrArray *before)
{
  g_autoptr (GHashTable) unseen = g_hash_table_new (g_str_hash, g_str_equal);
  GPtrArray *ids = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; before != NULL && i < before->len; i++)
    g_hash_table_add (unseen, before->pdata[i]);
  for (guint i = 0; i < findings->found->len; i++)
    {
      AnfFinding *finding = &g_array_index (findings->found, AnfFinding, i);
      const AnfNode *first = finding->nodes->pdata[0];

      finding->is_new = !g_hash_table_remove (unseen, first->id);
      g_ptr_array_add (ids, g_strdup (first->id));
    }
  for (guint i = 0; before != NULL && i < before->len; i++)
    if (g_hash_table_contains (unseen, before->pdata[i]))
      g_ptr_array_add (findings->vanished, g_strdup (before->pdata[i]));
  return ids;
}

AnfFindings *
anf_finder_search (AnfFinder *finder, const AnfSnapshot *snapshot, GError **error)
{
  g_autoptr (AnfFindings) findings = g_new0 (AnfFindings, 1);
  const AnfSnapshot *previous = snapshot->previous;

  findings->found = g_array_new (FALSE, FALSE, sizeof (AnfFinding));
  g_array_set_clear_func (findings->found, finding_clear);
  findings->vanished = g_ptr_array_new_with_free_func (g_free);
  findings->module = anf_module_read (snapshot->path, error);
  if (findings->module == NULL)
    return NULL;
  if (finder->query.end != NULL ? !find_paths (findings, &finder->query, error)
                                : !find_matches (findings, finder->query.start, error))
    {
      g_prefix_error (error, "%s: ", snapshot->path);
      return NULL;
    }

  /* Some may have been unreadable. */
  while (previous != NULL && !g_hash_table_contains (finder->ids, previous))
    previous = previous->previous;
  g_hash_table_insert (finder->ids, (gpointer) snapshot,
                       compare (findings, g_hash_table_lookup (finder->ids, previous)));
  return g_steal_pointer (&findings);
}
