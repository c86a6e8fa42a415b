/* The structural diff says which lines go together, so there is no search for a common sequence,
 * except among the few lines of one changed node. */
#include "debug/listing.h"

#include "debug/matching.h"
#include "debug/words.h"

/* How many lines of a node's old text are searched for each of its new one. */
#define LOOK_AHEAD 32

#define SHORTEST_FOLD 4

typedef struct
{
  const AnfDiff *diff;
  const AnfListing *sides[2];
  AnfListing *result;
  guint *places[2];    /* the index in @result of each line of a side, plus 1 */
  GHashTable *changed; /* the nodes of @after whose lines are compared */
} Comparison;

/* A line that is gone, and the line of the other side that it goes above. */
typedef struct
{
  guint anchor;
  guint line;
} Removal;

static void
emit (Comparison *comparison, guint side, guint i, AnfChange change)
{
  AnfListing *result = comparison->result;
  AnfLine line = *anf_listing_line (comparison->sides[side], i);

  line.change = change;
  line.is_folded = TRUE;
  result->n_added += change == ANF_CHANGE_ADDED;
  result->n_removed += change == ANF_CHANGE_REMOVED;
  g_array_append_val (result->lines, line);
  comparison->places[side][i] = result->lines->len;
}

/* A node may share its line, as parameters do with their graph. */
static void
note_changes (Comparison *comparison, const GPtrArray *nodes, guint side)
{
  for (guint i = 0; i < nodes->len; i++)
    {
      AnfRange lines = anf_listing_find (comparison->sides[side], nodes->pdata[i]);
      const AnfNode *owner = lines.start < lines.end
                                 ? anf_listing_line (comparison->sides[side], lines.start)->node
                                 : NULL;

      if (owner != NULL && side == ANF_BEFORE)
        owner = anf_diff_counterpart (comparison->diff, owner);
      if (owner != NULL)
        g_hash_table_add (comparison->changed, (gpointer) owner);
    }
}

static gboolean
is_changed (const Comparison *comparison, const AnfNode *node)
{
  return g_hash_table_contains (comparison->changed, node)
         || (node->kind == ANF_NODE_CONSTANT
             && anf_diff_change_of (comparison->diff, node) == ANF_CHANGE_CHANGED);
}

static void
add_reference (GHashTable *references, const AnfNode *node)
{
  if (node != NULL && anf_node_is_value (node))
    g_hash_table_add (references, g_strconcat ("%", anf_node_local_id (node), NULL));
  else if (node != NULL && node->kind == ANF_NODE_GRAPH)
    g_hash_table_add (references, anf_node_to_reference (node));
}

/* The references in which two nodes differ, and not just by their numbers. */
static void
find_telling (const AnfDiff *diff, const AnfNode *before, const AnfNode *after,
              GHashTable *telling[2])
{
  for (guint i = 0; i < MAX (before->n_inputs, after->n_inputs); i++)
    {
      const AnfNode *old = i < before->n_inputs ? anf_node_input (before, i) : NULL,
                    *now = i < after->n_inputs ? anf_node_input (after, i) : NULL;

      if (old != NULL && now != NULL && (anf_node_is_value (old) || old->kind == ANF_NODE_GRAPH)
          && anf_diff_follow (diff, old) == now)
        continue;
      add_reference (telling[ANF_BEFORE], old);
      add_reference (telling[ANF_AFTER], now);
    }
}

/* The lines of one changed node on one side. */
typedef struct
{
  guint first;
  GPtrArray *words; /* a GArray of AnfWord for each line */
  guint n_emitted;
} Block;

/* Emits what both blocks have before @ends, and sets each line against its opposite number. */
static void
emit_differing (Comparison *comparison, Block blocks[2], const guint ends[2])
{
  AnfListing *result = comparison->result;
  guint counts[] = { ends[0] - blocks[0].n_emitted, ends[1] - blocks[1].n_emitted };
  guint starts[] = { result->lines->len, result->lines->len + counts[0] };

  for (guint side = ANF_BEFORE; side <= ANF_AFTER; side++)
    for (guint i = blocks[side].n_emitted; i < ends[side]; i++)
      emit (comparison, side, blocks[side].first + i,
            side == ANF_BEFORE ? ANF_CHANGE_REMOVED : ANF_CHANGE_ADDED);
  for (guint i = 0; i < MIN (counts[0], counts[1]); i++)
    {
      GArray *ranges[] = { g_array_new (FALSE, FALSE, sizeof (AnfRange)),
                           g_array_new (FALSE, FALSE, sizeof (AnfRange)) };

      anf_words_compare (blocks[0].words->pdata[blocks[0].n_emitted + i],
                         blocks[1].words->pdata[blocks[1].n_emitted + i], ranges);
      for (guint side = ANF_BEFORE; side <= ANF_AFTER; side++)
        {
          anf_listing_line (result, starts[side] + i)->words =
              (AnfRange){ result->words->len, result->words->len + ranges[side]->len };
          g_array_append_vals (result->words, ranges[side]->data, ranges[side]->len);
          g_array_unref (ranges[side]);
        }
    }
  blocks[0].n_emitted = ends[0];
  blocks[1].n_emitted = ends[1];
}

static gboolean
read_the_same (const Block blocks[2])
{
  for (guint i = 0; blocks[0].words->len == blocks[1].words->len && i < blocks[0].words->len; i++)
    if (!anf_words_equal (blocks[0].words->pdata[i], blocks[1].words->pdata[i]))
      return FALSE;
  return blocks[0].words->len == blocks[1].words->len;
}

static void
emit_blocks (Comparison *comparison, Block blocks[2])
{
  const GPtrArray *old = blocks[ANF_BEFORE].words, *now = blocks[ANF_AFTER].words;

  /* The change is in what the words leave out, such as the end of a long line. */
  if (read_the_same (blocks))
    emit_differing (comparison, blocks, (guint[]){ 1, 1 });
  for (guint j = blocks[1].n_emitted; j < now->len; j++)
    for (guint i = blocks[0].n_emitted; i < MIN (old->len, blocks[0].n_emitted + LOOK_AHEAD); i++)
      if (anf_words_equal (old->pdata[i], now->pdata[j]))
        {
          emit_differing (comparison, blocks, (guint[]){ i, j });
          emit (comparison, ANF_AFTER, blocks[1].first + j, ANF_CHANGE_NONE);
          blocks[0].n_emitted++;
          blocks[1].n_emitted++;
          break;
        }
  emit_differing (comparison, blocks, (guint[]){ old->len, now->len });
}

/* Returns the line of @after to go on with. */
static guint
emit_changed (Comparison *comparison, const AnfNode *before, const AnfNode *after)
{
  const AnfNode *nodes[] = { before, after };
  g_autoptr (GHashTable) old = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) now = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  GHashTable *telling[] = { old, now };
  AnfRange lines;
  Block blocks[2];

  find_telling (comparison->diff, before, after, telling);
  for (guint side = ANF_BEFORE; side <= ANF_AFTER; side++)
    {
      const AnfListing *listing = comparison->sides[side];

      lines = anf_listing_find (listing, nodes[side]);
      blocks[side] =
          (Block){ lines.start, g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref) };
      for (guint i = lines.start; i < lines.end; i++)
        g_ptr_array_add (blocks[side].words, anf_words_split (anf_listing_line (listing, i)->text,
                                                              telling[side], side));
    }
  emit_blocks (comparison, blocks);
  g_ptr_array_unref (blocks[ANF_BEFORE].words);
  g_ptr_array_unref (blocks[ANF_AFTER].words);
  return lines.end;
}

/* A node goes above the new one that stands for it, or else where it was: at @cursor. */
static guint
find_anchor (const Comparison *comparison, const AnfNode *node, guint cursor, guint end_of_graphs)
{
  const AnfListing *after = comparison->sides[ANF_AFTER];
  const AnfNode *heir = anf_diff_follow (comparison->diff, node);
  AnfRange heir_lines = anf_listing_find (after, heir);

  if (!anf_node_is_value (node)
      || anf_diff_counterpart (comparison->diff, node->graph->node) == NULL)
    return end_of_graphs;
  if (heir_lines.start < heir_lines.end && anf_diff_counterpart (comparison->diff, heir) == NULL)
    return heir_lines.start;
  if (node->kind != ANF_NODE_PARAMETER && cursor < after->lines->len)
    {
      const char *text = anf_listing_line (after, cursor)->text;

      return cursor + (text[strspn (text, " ")] == ')');
    }
  return cursor;
}

static int
by_anchor (gconstpointer a, gconstpointer b)
{
  const Removal *first = a, *second = b;

  return (first->anchor > second->anchor) - (first->anchor < second->anchor);
}

static GArray *
list_removals (const Comparison *comparison)
{
  const AnfListing *before = comparison->sides[ANF_BEFORE], *after = comparison->sides[ANF_AFTER];
  GArray *removals = g_array_new (FALSE, FALSE, sizeof (Removal));
  guint cursor = 0, end_of_graphs = after->lines->len;

  while (end_of_graphs > 0 && anf_listing_line (after, end_of_graphs - 1)->node == NULL)
    end_of_graphs--;
  for (guint i = 0; i < before->lines->len; i++)
    {
      const AnfNode *node = anf_listing_line (before, i)->node;
      const AnfNode *other = node != NULL ? anf_diff_counterpart (comparison->diff, node) : NULL;

      if (node != NULL && other == NULL)
        {
          Removal removal = { find_anchor (comparison, node, cursor, end_of_graphs), i };

          g_array_append_val (removals, removal);
        }
      else if (node != NULL && (i == 0 || anf_listing_line (before, i - 1)->node != node)
               && anf_listing_find (before, node).start == i)
        cursor = anf_listing_find (after, other).end;
    }
  g_array_sort (removals, by_anchor);
  return removals;
}

/* Emits line @i of @after, or all those of its node. Returns the line to go on with. */
static guint
emit_next (Comparison *comparison, guint i)
{
  const AnfListing *after = comparison->sides[ANF_AFTER];
  const AnfNode *node = anf_listing_line (after, i)->node;
  const AnfNode *other = node != NULL ? anf_diff_counterpart (comparison->diff, node) : NULL;

  if (other != NULL && is_changed (comparison, node) && anf_listing_find (after, node).start == i
      && anf_listing_find (after, node).end > i)
    return emit_changed (comparison, other, node);
  emit (comparison, ANF_AFTER, i,
        node != NULL && other == NULL ? ANF_CHANGE_ADDED : ANF_CHANGE_NONE);
  return i + 1;
}

static void
copy_heads (Comparison *comparison, guint side)
{
  GHashTableIter iter;
  gpointer node, head;

  g_hash_table_iter_init (&iter, comparison->sides[side]->heads);
  while (g_hash_table_iter_next (&iter, &node, &head))
    if (comparison->places[side][GPOINTER_TO_UINT (head)] > 0)
      g_hash_table_insert (
          comparison->result->heads, node,
          GUINT_TO_POINTER (comparison->places[side][GPOINTER_TO_UINT (head)] - 1));
}

/* A change is shown with the first line of its node, which says what it is about. */
static void
unfold_changes (AnfListing *listing)
{
  for (guint i = 0; i < listing->lines->len;)
    {
      AnfRange run = { i, i };

      while (run.end < listing->lines->len
             && anf_listing_line (listing, run.end)->change != ANF_CHANGE_NONE)
        anf_listing_line (listing, run.end++)->is_folded = TRUE;
      i = run.end + 1;
      if (run.start == run.end)
        continue;
      while (run.start > 0 && anf_listing_line (listing, run.start - 1)->change == ANF_CHANGE_NONE
             && anf_listing_line (listing, run.start - 1)->node
                    == anf_listing_line (listing, run.end - 1)->node)
        run.start--;
      anf_listing_unfold (listing, run);
    }
}

static void
unfold_short_runs (AnfListing *listing)
{
  for (guint i = 0, start = 0; i <= listing->lines->len; i++)
    if (i == listing->lines->len || !anf_listing_line (listing, i)->is_folded)
      {
        for (guint j = start; j < i && i - start < SHORTEST_FOLD; j++)
          anf_listing_line (listing, j)->is_folded = FALSE;
        start = i + 1;
      }
}

AnfListing *
anf_listing_compare (AnfListing *before, AnfListing *after, const AnfDiff *diff)
{
  g_autofree guint *old_places = g_new0 (guint, before->lines->len + 1);
  g_autofree guint *places = g_new0 (guint, after->lines->len + 1);
  g_autoptr (GHashTable) changed = g_hash_table_new (NULL, NULL);
  AnfListing *result = anf_listing_new (after->syntax);
  Comparison comparison = { diff, { before, after }, result, { old_places, places }, changed };
  g_autoptr (GArray) removals = list_removals (&comparison);

  result->is_comparison = TRUE;
  result->is_printed = after->is_printed;
  result->sides[ANF_BEFORE] = before;
  result->sides[ANF_AFTER] = after;
  note_changes (&comparison, diff->removed, ANF_BEFORE);
  note_changes (&comparison, diff->added, ANF_AFTER);
  note_changes (&comparison, diff->changed, ANF_AFTER);
  for (guint i = 0, j = 0; i < after->lines->len || j < removals->len;)
    if (j < removals->len && g_array_index (removals, Removal, j).anchor <= i)
      emit (&comparison, ANF_BEFORE, g_array_index (removals, Removal, j++).line,
            ANF_CHANGE_REMOVED);
    else
      i = emit_next (&comparison, i);
  copy_heads (&comparison, ANF_BEFORE);
  copy_heads (&comparison, ANF_AFTER);
  unfold_changes (result);
  unfold_short_runs (result);
  return result;
}
