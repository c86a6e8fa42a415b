/* One pass down the rows finds the nodes and follows them forwards. One back up follows them to
 * their origins. Only ids are kept from row to row. */
#include "debug/story.h"

#include "core/progress.h"
#include "debug/infer/routes.h"
#include "debug/lookup.h"
#include "debug/shelf.h"

typedef struct _Row Row;

struct _Row
{
  const AnfSnapshot *snapshot;
  Row *previous;           /* the nearest before it that may be readable */
  gboolean is_unreadable;  /* or too torn to tell what its stage did */
  GHashTable *descendants; /* the ids of the nodes asked for, and of what they became */
  GHashTable *ancestors;   /* of those still to be followed backwards */
  GHashTable *told;        /* the numbers of the events and remarks that have a chapter */
  GPtrArray *chapters;
};

typedef struct
{
  AnfStory *story;
  const AnfDump *dump;
  AnfShelf *shelf;
  const char *spec;
  const AnfSnapshot *at;
  const AnfSnapshot *last_found; /* the last in which @spec was looked up and found */
  AnfLookup way;
} Teller;

static GHashTable *
ids_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
}

static void
add_ids (GHashTable *ids, GHashTable *more)
{
  GHashTableIter iter;
  gpointer id;

  g_hash_table_iter_init (&iter, more);
  while (g_hash_table_iter_next (&iter, &id, NULL))
    g_hash_table_add (ids, g_strdup (id));
}

static GPtrArray *
list_nodes_with_ids (const AnfModule *module, GHashTable *ids)
{
  g_autoptr (GPtrArray) all = anf_module_list_nodes (module);
  GPtrArray *nodes = g_ptr_array_new ();

  for (guint i = 0; i < all->len; i++)
    if (g_hash_table_contains (ids, ((const AnfNode *) all->pdata[i])->id))
      g_ptr_array_add (nodes, all->pdata[i]);
  return nodes;
}

static void
mention_all (GPtrArray *mentions, const GPtrArray *nodes)
{
  for (guint i = 0; i < nodes->len; i++)
    anf_mentions_add (mentions, nodes->pdata[i]);
}

static AnfModule *
read_row (Teller *teller, Row *row)
{
  GError *error = NULL;
  AnfModule *module =
      row->is_unreadable ? NULL : anf_shelf_read (teller->shelf, row->snapshot, &error);

  if (error != NULL)
    g_ptr_array_add (teller->story->errors, error);
  if (module != NULL && module->warnings->len > 0
      && !g_ptr_array_find (teller->story->doubtful, row->snapshot, NULL))
    g_ptr_array_add (teller->story->doubtful, (gpointer) row->snapshot);
  if (module != NULL && module->is_torn && row->snapshot->previous != NULL
      && row->snapshot != teller->at)
    g_clear_pointer (&module, anf_module_unref);
  row->is_unreadable = module == NULL;
  return module;
}

/* Also makes row->previous a row that can be read. NULL if there is none, or it is the same. */
static AnfStageStep *
read_step (Teller *teller, Row *row, AnfModule *module)
{
  g_autoptr (AnfModule) before = NULL;

  while (row->previous != NULL && (before = read_row (teller, row->previous)) == NULL)
    row->previous = row->previous->previous;
  return before != NULL && before != module
             ? anf_stage_step_new (anf_diff_new (before, module, NULL))
             : NULL;
}

static gboolean
has_any (GHashTable *keys, const char *const *ids, guint n_ids)
{
  for (guint i = 0; i < n_ids; i++)
    if (g_hash_table_contains (keys, ids[i]))
      return TRUE;
  return FALSE;
}

static void
add_keys (GHashTable *keys, const char *const *ids, guint n_ids)
{
  for (guint i = 0; i < n_ids; i++)
    g_hash_table_add (keys, (gpointer) ids[i]);
}

/* A change to a node that the same stage then does away with shows nowhere. */
static gboolean
is_moot (const AnfStageStep *step, const AnfEvent *event)
{
  return event->kind == ANF_EVENT_CHANGED && event->n_old == 1 && event->n_new == 1
         && anf_stage_step_node_before (step, event->new_ids[0]) != NULL
         && anf_stage_step_node_after (step, event->new_ids[0]) == NULL;
}

static void
tell_event (Row *row, const AnfStageStep *step, guint i, GHashTable *keys)
{
  if (!is_moot (step, step->events->pdata[i]) && g_hash_table_add (row->told, GUINT_TO_POINTER (i)))
    g_ptr_array_add (row->chapters, anf_chapter_new (row->snapshot, step, i, keys));
}

/* A remark is about its node, and about those that its text names. */
static gboolean
is_about (const AnfRemark *remark, GHashTable *keys)
{
  for (const char *mark = remark->text; (mark = strchr (mark, '%')) != NULL;)
    {
      g_autofree char *id = g_strndup (mark + 1, strcspn (mark + 1, " ,;:)"));

      if (g_hash_table_contains (keys, id))
        return TRUE;
      mark++;
    }
  return g_hash_table_contains (keys, remark->node_id);
}

static void
tell_remarks (Row *row, const AnfStageStep *step, GHashTable *keys)
{
  const GArray *remarks = step->diff->after->remarks;

  for (guint i = 0; i < remarks->len; i++)
    if (is_about (&g_array_index (remarks, AnfRemark, i), keys)
        && g_hash_table_add (row->told, GUINT_TO_POINTER (step->events->len + i)))
      g_ptr_array_add (row->chapters, anf_chapter_new_remark (row->snapshot, step, i));
}

/* A call lives on in the copies of what it ran, and an op in those that it was expanded into. A
 * helper that was made for a node is not that node, and neither is an older one that its readers
 * read instead. */
static GHashTable *
follow_forwards (Row *row, const AnfStageStep *step)
{
  g_autoptr (GHashTable) keys = anf_stage_step_keys_of (step, FALSE, row->previous->descendants);
  g_autoptr (GHashTable) inlined = anf_stage_step_find_inlined (step, keys);
  g_autoptr (GHashTable) parts = anf_stage_step_find_expansions (step, keys);
  g_autoptr (GPtrArray) moved = g_ptr_array_new ();
  gboolean is_whole = !row->snapshot->is_part && !step->diff->after->is_torn
                      && (step->diff->after->failure == NULL || !step->diff->is_inferred);

  for (guint i = 0; i < step->moves->len; i++)
    if (g_hash_table_contains (keys, g_array_index (step->moves, AnfMove, i).old_key))
      g_ptr_array_add (moved, (gpointer) g_array_index (step->moves, AnfMove, i).new_key);
  for (guint i = 0; i < step->events->len; i++)
    {
      const AnfEvent *event = step->events->pdata[i];

      if (event->kind == ANF_EVENT_CREATED ? !has_any (parts, event->new_ids, event->n_new)
                                           : event->kind == ANF_EVENT_REMOVED && !is_whole)
        continue;
      if (event->kind == ANF_EVENT_CREATED || has_any (keys, event->old_ids, event->n_old)
          || (event->kind == ANF_EVENT_CLONED && has_any (inlined, event->old_ids, event->n_old)))
        {
          tell_event (row, step, i, keys);
          add_keys (keys, event->new_ids, event->kind != ANF_EVENT_REMOVED ? event->n_new : 0);
        }
      else if (event->kind == ANF_EVENT_MERGED && has_any (keys, event->new_ids, event->n_new))
        tell_event (row, step, i, keys);
    }
  add_keys (keys, (const char *const *) moved->pdata, moved->len);
  tell_remarks (row, step, keys);
  return anf_stage_step_ids_of (step, TRUE, keys);
}

/* A duplicate that was merged into a node is not where that came from. */
static GHashTable *
follow_backwards (Row *row, const AnfStageStep *step)
{
  g_autoptr (GHashTable) keys = anf_stage_step_keys_of (step, TRUE, row->ancestors);

  tell_remarks (row, step, keys);
  for (guint i = step->events->len; i-- > 0;)
    {
      const AnfEvent *event = step->events->pdata[i];

      if (event->kind == ANF_EVENT_REMOVED || !has_any (keys, event->new_ids, event->n_new))
        continue;
      tell_event (row, step, i, keys);
      if (event->kind != ANF_EVENT_CREATED && event->kind != ANF_EVENT_MERGED)
        add_keys (keys, event->old_ids, event->n_old);
    }
  for (guint i = 0; i < step->moves->len; i++)
    {
      const AnfMove *move = &g_array_index (step->moves, AnfMove, i);

      if (!g_hash_table_contains (keys, move->new_key))
        continue;
      add_keys (keys, &move->old_key, 1);
      tell_event (row, step, move->event, keys);
    }
  return anf_stage_step_ids_of (step, FALSE, keys);
}

static gboolean
is_searched (const Teller *teller, const AnfSnapshot *snapshot)
{
  if (teller->at != NULL)
    return snapshot == teller->at;
  return teller->last_found == NULL || teller->way == ANF_BY_SOURCE
         || (teller->way != ANF_BY_ID && teller->last_found->compilation != snapshot->compilation);
}

/* The nodes that the spec names, unless they are followed already, are followed both ways. */
static void
search (Teller *teller, Row *row, const AnfModule *module)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  AnfLookup way;
  g_autoptr (GPtrArray) found = anf_nodes_look_up (nodes, teller->spec, &way);

  if (found->len == 0 || (teller->last_found != NULL && way != teller->way))
    return;
  if (teller->last_found == NULL)
    {
      teller->story->start = row->snapshot;
      mention_all (teller->story->subjects, found);
    }
  teller->last_found = row->snapshot;
  teller->way = way;
  for (guint i = 0; i < found->len; i++)
    if (g_hash_table_add (row->descendants, g_strdup (((const AnfNode *) found->pdata[i])->id)))
      g_hash_table_add (row->ancestors, g_strdup (((const AnfNode *) found->pdata[i])->id));
}

static void
go_forwards (Teller *teller, Row *row)
{
  g_autoptr (AnfModule) module = NULL;

  while (row->previous != NULL && row->previous->is_unreadable)
    row->previous = row->previous->previous;
  if (row->previous != NULL && g_hash_table_size (row->previous->descendants) > 0
      && (module = read_row (teller, row)) != NULL)
    {
      g_autoptr (AnfStageStep) step = read_step (teller, row, module);
      g_autoptr (GHashTable) heirs = step != NULL ? follow_forwards (row, step) : NULL;

      if (row->previous != NULL)
        add_ids (row->descendants, heirs != NULL ? heirs : row->previous->descendants);
    }
  if (is_searched (teller, row->snapshot)
      && (module != NULL || (module = read_row (teller, row)) != NULL))
    search (teller, row, module);
}

/* A graph that is worked on alone has no snapshot before it either. */
static gboolean
begins_compilation (const AnfDump *dump, const AnfSnapshot *snapshot)
{
  guint row = anf_dump_find_row (dump, snapshot);

  return snapshot->series == NULL || row == 0
         || anf_dump_snapshot (dump, row - 1)->compilation != snapshot->compilation;
}

static void
go_backwards (Teller *teller, Row *row)
{
  g_autoptr (AnfModule) module =
      g_hash_table_size (row->ancestors) > 0 ? read_row (teller, row) : NULL;
  g_autoptr (AnfStageStep) step = module != NULL ? read_step (teller, row, module) : NULL;
  g_autoptr (GHashTable) origins = step != NULL ? follow_backwards (row, step) : NULL;

  if (module != NULL && row->previous != NULL)
    add_ids (row->previous->ancestors, origins != NULL ? origins : row->ancestors);
  else if (module != NULL)
    {
      g_autoptr (GPtrArray) nodes = list_nodes_with_ids (module, row->ancestors);

      g_ptr_array_add (row->chapters, anf_chapter_new_beginning (row->snapshot, nodes));
      teller->story->is_in_first |= begins_compilation (teller->dump, row->snapshot);
    }
}

/* A node in a fusion runs as part of that. */
static void
add_fusions (GPtrArray *nodes, GHashTable *ids)
{
  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *fusion = anf_graph_find_fusion (((const AnfNode *) nodes->pdata[i])->graph);

      if (fusion != NULL && g_hash_table_add (ids, g_strdup (fusion->id)))
        g_ptr_array_add (nodes, fusion);
    }
}

static void
find_survivors (Teller *teller, Row *rows, guint n_rows)
{
  for (Row *row = rows + n_rows; teller->last_found != NULL && row-- > rows;)
    if (row->snapshot->compilation == teller->last_found->compilation
        && g_strcmp0 (row->snapshot->series, teller->story->start->series) == 0)
      {
        g_autoptr (AnfModule) module = read_row (teller, row);
        g_autoptr (GPtrArray) nodes =
            module != NULL ? list_nodes_with_ids (module, row->descendants) : NULL;

        if (nodes == NULL)
          continue;
        add_fusions (nodes, row->descendants);
        teller->story->end = row->snapshot;
        mention_all (teller->story->survivors, nodes);
        return;
      }
}

static Row *
rows_new (const AnfDump *dump)
{
  Row *rows = g_new0 (Row, dump->snapshots->len);
  g_autoptr (GHashTable) by_snapshot = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < dump->snapshots->len; i++)
    {
      const AnfSnapshot *snapshot = anf_dump_snapshot (dump, i);

      rows[i] = (Row){ snapshot,
                       g_hash_table_lookup (by_snapshot, snapshot->previous),
                       FALSE,
                       ids_new (),
                       ids_new (),
                       g_hash_table_new (NULL, NULL),
                       g_ptr_array_new () };
      g_hash_table_insert (by_snapshot, (gpointer) snapshot, &rows[i]);
    }
  return rows;
}

AnfStory *
anf_story_new (const AnfDump *dump, const char *spec, const AnfSnapshot *at,
               GCancellable *cancellable)
{
  AnfStory *story = g_new0 (AnfStory, 1);
  g_autoptr (AnfShelf) shelf = anf_shelf_new ();
  g_autofree Row *rows = rows_new (dump);
  guint n_rows = dump->snapshots->len;
  Teller teller = { story, dump, shelf, spec, at };

  story->subjects = anf_mentions_new ();
  story->doubtful = g_ptr_array_new ();
  story->survivors = anf_mentions_new ();
  story->chapters = g_ptr_array_new_with_free_func ((GDestroyNotify) anf_chapter_free);
  story->errors = g_ptr_array_new_with_free_func ((GDestroyNotify) g_error_free);
  for (guint i = 0; i < n_rows && !g_cancellable_is_cancelled (cancellable); i++)
    {
      anf_progress_show_step ("following", i, n_rows, anf_dump_snapshot (dump, i)->stage);
      go_forwards (&teller, &rows[i]);
    }
  find_survivors (&teller, rows, n_rows);
  for (guint i = n_rows; i-- > 0 && !g_cancellable_is_cancelled (cancellable);)
    {
      anf_progress_show_step ("going back", n_rows - 1 - i, n_rows,
                              anf_dump_snapshot (dump, i)->stage);
      go_backwards (&teller, &rows[i]);
    }
  anf_progress_wipe ();

  for (Row *row = rows; row < rows + n_rows; row++)
    {
      anf_chapters_tidy (row->chapters);
      g_ptr_array_extend_and_steal (story->chapters, row->chapters);
      g_hash_table_unref (row->descendants);
      g_hash_table_unref (row->ancestors);
      g_hash_table_unref (row->told);
    }
  return story;
}

void
anf_story_free (AnfStory *story)
{
  g_ptr_array_unref (story->subjects);
  g_ptr_array_unref (story->survivors);
  g_ptr_array_unref (story->chapters);
  g_ptr_array_unref (story->errors);
  g_ptr_array_unref (story->doubtful);
  g_free (story);
}
