#include "debug/chapter.h"

#include "debug/lookup.h"

static void
mention_free (gpointer data)
{
  AnfMention *mention = data;

  if (mention == NULL)
    return;
  g_free (mention->id);
  g_free (mention->summary);
  g_free (mention);
}

GPtrArray *
anf_mentions_new (void)
{
  return g_ptr_array_new_with_free_func (mention_free);
}

static void
add_mention (GPtrArray *mentions, const char *key, const AnfNode *node)
{
  AnfMention mention = { g_strdup (node != NULL ? node->id : key),
                         node != NULL ? anf_node_summarize (node) : NULL };

  g_ptr_array_add (mentions, g_memdup2 (&mention, sizeof mention));
}

void
anf_mentions_add (GPtrArray *mentions, const AnfNode *node)
{
  add_mention (mentions, NULL, node);
}

static const AnfMention *
mention_at (const GPtrArray *mentions, guint i)
{
  return mentions->pdata[i];
}

static AnfChapter *
chapter_new (const AnfSnapshot *snapshot, guint order, const char *stage, const char *rule)
{
  AnfChapter *chapter = g_new0 (AnfChapter, 1);

  chapter->snapshot = snapshot;
  chapter->order = order;
  chapter->stage = g_strdup (stage != NULL ? stage : snapshot->stage);
  chapter->is_exact = stage != NULL;
  chapter->rules = g_ptr_array_new_with_free_func (g_free);
  chapter->from = anf_mentions_new ();
  chapter->into = anf_mentions_new ();
  chapter->details = g_ptr_array_new_with_free_func (g_free);
  if (rule != NULL)
    g_ptr_array_add (chapter->rules, g_strdup (rule));
  return chapter;
}

void
anf_chapter_free (AnfChapter *chapter)
{
  if (chapter == NULL)
    return;
  g_free (chapter->stage);
  g_ptr_array_unref (chapter->rules);
  g_ptr_array_unref (chapter->from);
  g_ptr_array_unref (chapter->into);
  g_ptr_array_unref (chapter->details);
  g_free (chapter);
}

AnfChapter *
anf_chapter_new (const AnfSnapshot *snapshot, const AnfStageStep *step, guint i, GHashTable *keys)
{
  const AnfEvent *event = step->events->pdata[i];
  AnfChapter *chapter = chapter_new (snapshot, i, event->stage, event->rule);
  /* A fusion that keeps its nodes may have hundreds, and can be asked about itself. */
  gboolean is_selective = event->kind == ANF_EVENT_REMOVED
                          || (event->kind == ANF_EVENT_FUSED && step->moves->len > 0
                              && !g_hash_table_contains (keys, event->new_ids[0]));

  chapter->kind = event->kind;
  for (guint k = 0; k < event->n_old; k++)
    if (!is_selective || g_hash_table_contains (keys, event->old_ids[k]))
      add_mention (chapter->from, event->old_ids[k],
                   anf_stage_step_node_before (step, event->old_ids[k]));
  for (guint k = 0; k < event->n_new; k++)
    {
      const AnfNode *node = anf_stage_step_node_after (step, event->new_ids[k]);
      g_auto (GStrv) lines = node != NULL && event->kind == ANF_EVENT_CHANGED
                                 ? anf_diff_describe (step->diff, node)
                                 : NULL;

      add_mention (chapter->into, event->new_ids[k], node);
      for (char **line = lines; line != NULL && *line != NULL; line++)
        g_ptr_array_add (chapter->details, g_strdup (*line));
    }
  return chapter;
}

AnfChapter *
anf_chapter_new_remark (const AnfSnapshot *snapshot, const AnfStageStep *step, guint i)
{
  const AnfRemark *remark = &g_array_index (step->diff->after->remarks, AnfRemark, i);
  AnfChapter *chapter = chapter_new (snapshot, step->events->len + i, remark->stage, remark->rule);

  chapter->is_remark = TRUE;
  add_mention (chapter->into, remark->node_id, anf_stage_step_node_after (step, remark->node_id));
  g_ptr_array_add (chapter->details, g_strdup (remark->text));
  return chapter;
}

AnfChapter *
anf_chapter_new_beginning (const AnfSnapshot *snapshot, const GPtrArray *nodes)
{
  AnfChapter *chapter = chapter_new (snapshot, 0, snapshot->stage, NULL);

  chapter->kind = ANF_EVENT_CREATED;
  for (guint i = 0; i < nodes->len; i++)
    anf_mentions_add (chapter->into, nodes->pdata[i]);
  return chapter;
}

static gint
by_order (gconstpointer a, gconstpointer b)
{
  guint first = (*(AnfChapter *const *) a)->order, second = (*(AnfChapter *const *) b)->order;

  return (first > second) - (first < second);
}

/* Moves the items of *@more to the end of *@list. An empty list trades places instead, so that a
 * long one is handed on in constant time. */
static void
move_all (GPtrArray **list, GPtrArray **more)
{
  GPtrArray *empty = *list;

  if (empty->len == 0)
    {
      *list = *more;
      *more = empty;
      return;
    }
  g_ptr_array_extend_and_steal (*list, *more);
  *more = anf_mentions_new ();
}

static void
add_rules (GPtrArray *rules, const GPtrArray *more)
{
  for (guint i = 0; i < more->len; i++)
    if (!g_ptr_array_find_with_equal_func (rules, more->pdata[i], g_str_equal, NULL))
      g_ptr_array_add (rules, g_strdup (more->pdata[i]));
}

/* An index of chapters by stage, kind and one of their nodes. It holds their places from 1. */
static char *
make_key (const AnfChapter *chapter, AnfEventKind kind, const AnfMention *mention)
{
  return g_strdup_printf ("%u %s %s", kind, mention->id, chapter->stage);
}

static AnfChapter **
find_earlier (GPtrArray *chapters, GHashTable *index, const AnfChapter *chapter, AnfEventKind kind,
              const AnfMention *mention)
{
  g_autofree char *key = make_key (chapter, kind, mention);
  guint place = GPOINTER_TO_UINT (g_hash_table_lookup (index, key));

  return place > 0 && chapters->pdata[place - 1] != NULL
             ? (AnfChapter **) &chapters->pdata[place - 1]
             : NULL;
}

/* What the earlier chapters tell comes first. */
static void
join_earlier (GPtrArray *chapters, GHashTable *index, AnfChapter *chapter)
{
  gboolean is_cloning = chapter->kind == ANF_EVENT_CLONED;
  g_autoptr (GPtrArray) olds = g_steal_pointer (&chapter->from);
  g_autoptr (GPtrArray) joined = anf_mentions_new ();
  g_autoptr (GPtrArray) own_rules = g_steal_pointer (&chapter->rules);
  GPtrArray **list = is_cloning ? &chapter->into : &chapter->from;

  chapter->from = anf_mentions_new ();
  chapter->rules = g_ptr_array_new_with_free_func (g_free);
  for (guint i = 0; i < olds->len; i++)
    {
      const AnfMention *old = mention_at (olds, i);
      AnfChapter **earlier = find_earlier (chapters, index, chapter, chapter->kind, old);

      /* An original that has been copied elsewhere is not lost. */
      if (chapter->kind == ANF_EVENT_REMOVED
          && find_earlier (chapters, index, chapter, ANF_EVENT_CLONED, old) != NULL)
        continue;
      if (earlier == NULL || is_cloning)
        g_ptr_array_add (chapter->from, g_steal_pointer (&olds->pdata[i]));
      if (earlier == NULL)
        continue;
      move_all (&joined, is_cloning ? &(*earlier)->into : &(*earlier)->from);
      add_rules (chapter->rules, (*earlier)->rules);
      g_clear_pointer (earlier, anf_chapter_free);
    }
  add_rules (chapter->rules, own_rules);
  move_all (&joined, list);
  move_all (list, &joined);
}

/* The node by which later chapters may join @chapter, or NULL. */
static const AnfMention *
find_handle (const AnfChapter *chapter)
{
  if (chapter->kind == ANF_EVENT_CLONED && chapter->from->len == 1)
    return mention_at (chapter->from, 0);
  return chapter->into->len == 1 && chapter->kind != ANF_EVENT_REMOVED
                 && chapter->kind != ANF_EVENT_MERGED && chapter->kind != ANF_EVENT_CREATED
             ? mention_at (chapter->into, 0)
             : NULL;
}

void
anf_chapters_tidy (GPtrArray *chapters)
{
  g_autoptr (GHashTable) index = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  guint n_kept = 0;

  g_ptr_array_sort (chapters, by_order);
  for (guint i = 0; i < chapters->len; i++)
    {
      AnfChapter *chapter = chapters->pdata[i];
      const AnfMention *handle;

      if (chapter->is_remark)
        continue;
      join_earlier (chapters, index, chapter);
      handle = find_handle (chapter);
      if (handle != NULL)
        g_hash_table_insert (index, make_key (chapter, chapter->kind, handle),
                             GUINT_TO_POINTER (i + 1));
      else if (chapter->kind == ANF_EVENT_REMOVED && chapter->from->len == 0)
        g_clear_pointer (&chapters->pdata[i], anf_chapter_free);
    }
  for (guint i = 0; i < chapters->len; i++)
    if (chapters->pdata[i] != NULL)
      chapters->pdata[n_kept++] = g_steal_pointer (&chapters->pdata[i]);
  g_ptr_array_set_size (chapters, n_kept);
}
