#include "viewer/gtk/details.h"

#include "debug/story.h"

#define N_OPEN 12
#define MOST_IDS 6

static void
append_ids (GString *out, const GPtrArray *mentions)
{
  for (guint i = 0; i < MIN (mentions->len, MOST_IDS); i++)
    {
      const char *id = ((const AnfMention *) mentions->pdata[i])->id,
                 *graph_end = strrchr (id, ':');

      g_string_append_printf (out, "%s%%%s", i > 0 ? ", " : "",
                              graph_end != NULL ? graph_end + 1 : id);
    }
  if (mentions->len > MOST_IDS)
    g_string_append_printf (out, " and %u more", mentions->len - MOST_IDS);
}

/* "fused by bias, activation", then the nodes, then what changed in them. */
static char *
describe (const AnfChapter *chapter)
{
  GString *text = g_string_new (NULL);

  if (chapter->snapshot->previous == NULL)
    {
      append_ids (text, chapter->into);
      return g_string_free (g_string_append (text, " from the start"), FALSE);
    }
  g_string_append (text, chapter->is_remark ? "declined" : anf_event_kind_name (chapter->kind));
  for (guint i = 0; i < chapter->rules->len; i++)
    g_string_append_printf (text, "%s%s", i == 0 ? " by " : ", ",
                            (char *) chapter->rules->pdata[i]);
  g_string_append (text, chapter->is_exact ? "" : " (inferred)");
  if (!chapter->is_remark && chapter->kind != ANF_EVENT_CHANGED
      && chapter->kind != ANF_EVENT_CLONED)
    {
      append_ids (g_string_append_c (text, '\n'), chapter->from);
      append_ids (
          g_string_append (text, chapter->from->len > 0 && chapter->into->len > 0 ? " → " : ""),
          chapter->into);
    }
  for (guint i = 0; i < chapter->details->len; i++)
    g_string_append_printf (text, "\n%s", (char *) chapter->details->pdata[i]);
  return g_string_free (text, FALSE);
}

/* The first that is in a snapshot, or NULL. */
static char *
pick_id (const GPtrArray *mentions)
{
  for (guint i = 0; i < mentions->len; i++)
    if (((const AnfMention *) mentions->pdata[i])->summary != NULL)
      return g_strdup (((const AnfMention *) mentions->pdata[i])->id);
  return NULL;
}

GPtrArray *
anf_details_of_history (const AnfReading *reading, const AnfNode *node, GCancellable *cancellable)
{
  AnfPlace place = anf_reading_place_of (reading, node);
  g_autofree char *spec = g_strconcat ("%", node->id, NULL);
  g_autoptr (AnfStory) story = anf_story_new (place.dump, spec, place.snapshot, cancellable);
  GPtrArray *sections = anf_sections_new ();
  const AnfSnapshot *last = NULL;
  gboolean has_links = place.dump == reading->place.dump;

  anf_sections_begin (sections, "History", N_OPEN);
  for (guint i = 0; i < story->chapters->len; i++)
    {
      const AnfChapter *chapter = story->chapters->pdata[i];

      last = chapter->snapshot;
      anf_sections_add (sections, (AnfDetail){ .text = g_strdup (chapter->stage),
                                               .note = describe (chapter),
                                               .is_strong = chapter->snapshot == place.snapshot,
                                               .snapshot = has_links ? chapter->snapshot : NULL,
                                               .id = pick_id (chapter->into) });
    }
  if (story->end != NULL && story->end != story->start && story->end != last
      && story->survivors->len > 0)
    {
      GString *note = g_string_new ("in the end ");

      append_ids (note, story->survivors);
      anf_sections_add (sections, (AnfDetail){ .text = g_strdup (story->end->stage),
                                               .note = g_string_free (note, FALSE),
                                               .snapshot = has_links ? story->end : NULL,
                                               .id = pick_id (story->survivors) });
    }
  for (guint i = 0; i < story->errors->len; i++)
    anf_sections_add_text (sections, NULL, ((const GError *) story->errors->pdata[i])->message);
  return sections;
}
