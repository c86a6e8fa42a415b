#include "debug/diff.h"

#include "debug/matching.h"
#include "dump/folder.h"
#include "dump/reader.h"
#include "dump/text/text.h"
#include "ir/op.h"

static gboolean
same_input (const AnfMatching *matching, const AnfNode *before, const AnfNode *after)
{
  const AnfPairing *match;

  if (before->kind == ANF_NODE_PRIMITIVE || before->kind == ANF_NODE_NONE)
    return before->kind == after->kind && before->op == after->op;
  match = anf_matching_of (matching, before);
  if (before->kind == ANF_NODE_CONSTANT && after->kind == ANF_NODE_CONSTANT)
    return match->content == anf_matching_of (matching, after)->content;
  /* The reader of a node that was replaced has not changed itself. */
  return match->counterpart == after || (match->fate != NULL && match->relative == after);
}

static gboolean
same_placement (const AnfPlacement *a, const AnfPlacement *b)
{
  return a->storage == b->storage && a->offset == b->offset && a->frame == b->frame
         && a->scratch == b->scratch && g_strcmp0 (a->kernel, b->kernel) == 0;
}

static gboolean
is_entry_result (const AnfNode *node)
{
  return node == node->graph->module->entry->last;
}

static gboolean
same_node (const AnfMatching *matching, const AnfNode *before, const AnfNode *after)
{
  gboolean same =
      is_entry_result (before) == is_entry_result (after) && before->n_inputs == after->n_inputs
      && before->position == after->position && anf_type_equal (before->type, after->type)
      && anf_attrs_equal (before->attrs, after->attrs)
      && same_placement (&before->placement, &after->placement)
      && anf_matching_of (matching, before)->content == anf_matching_of (matching, after)->content;

  for (guint i = 0; same && i < after->n_inputs; i++)
    same = same_input (matching, anf_node_input (before, i), anf_node_input (after, i));

  return same;
}

static gboolean
is_merge (const AnfEvent *fate)
{
  return fate != NULL
         && (fate->kind == ANF_EVENT_MERGED || fate->kind == ANF_EVENT_FUSED
             || fate->kind == ANF_EVENT_FOLDED);
}

static void
clear_merge (gpointer merge)
{
  g_ptr_array_unref (((AnfMerge *) merge)->from);
}

static void
find_merges (AnfDiff *diff)
{
  g_autoptr (GHashTable) lists = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < diff->removed->len; i++)
    {
      const AnfPairing *match = anf_matching_of (diff->matching, diff->removed->pdata[i]);

      if (!is_merge (match->fate))
        continue;
      if (!g_hash_table_contains (lists, match->relative))
        {
          AnfMerge merge = { g_ptr_array_new (), match->relative, match->fate };

          g_array_append_val (diff->merges, merge);
          g_hash_table_insert (lists, merge.into, merge.from);
        }
      g_ptr_array_add (g_hash_table_lookup (lists, match->relative), diff->removed->pdata[i]);
    }
}

static gboolean
is_listed (const AnfMatching *matching, const AnfNode *node)
{
  if (node->kind == ANF_NODE_PARAMETER)
    return anf_matching_of (matching, node->graph->node)->counterpart != NULL;
  return node->kind == ANF_NODE_CNODE;
}

static void
classify (AnfDiff *diff)
{
  const AnfMatching *matching = diff->matching;

  for (guint side = ANF_BEFORE; side <= ANF_AFTER; side++)
    for (guint i = 0; i < matching->nodes[side]->len; i++)
      {
        AnfNode *node = matching->nodes[side]->pdata[i];
        const AnfNode *other = anf_matching_of (matching, node)->counterpart;

        if (other != NULL && side == ANF_AFTER)
          diff->is_changed[node->index] = !same_node (matching, other, node);
        if (!is_listed (matching, node))
          continue;
        if (other == NULL)
          g_ptr_array_add (side == ANF_BEFORE ? diff->removed : diff->added, node);
        else if (side == ANF_AFTER && diff->is_changed[node->index])
          g_ptr_array_add (diff->changed, node);
        else
          diff->n_unchanged += side == ANF_AFTER && node->kind == ANF_NODE_CNODE;
      }
  find_merges (diff);
}

static AnfDiff *
diff_begin (AnfModule *before, AnfModule *after, GPtrArray *passed)
{
  AnfDiff *diff = g_new0 (AnfDiff, 1);

  diff->before = anf_module_ref (before);
  diff->after = anf_module_ref (after);
  diff->passed = passed != NULL ? g_ptr_array_ref (passed) : g_ptr_array_new ();
  diff->added = g_ptr_array_new ();
  diff->removed = g_ptr_array_new ();
  diff->changed = g_ptr_array_new ();
  diff->merges = g_array_new (FALSE, FALSE, sizeof (AnfMerge));
  g_array_set_clear_func (diff->merges, clear_merge);
  diff->matching = anf_matching_new (before, after);
  diff->is_changed = g_new0 (guint8, after->n_indexes);
  return diff;
}

static AnfDiff *
diff_by_lineage (AnfModule *before, AnfModule *after, GPtrArray *passed)
{
  AnfDiff *diff = diff_begin (before, after, passed);
  g_autoptr (GPtrArray) events = g_ptr_array_new ();

  for (guint i = 0; i < diff->passed->len; i++)
    g_ptr_array_extend (events, ((AnfModule *) diff->passed->pdata[i])->events, NULL, NULL);
  g_ptr_array_extend (events, after->events, NULL, NULL);
  anf_match_graph_names (diff->matching);
  anf_match_ids (diff->matching);
  anf_match_lineage (diff->matching, events);
  classify (diff);
  return diff;
}

static AnfDiff *
diff_by_structure (AnfModule *before, AnfModule *after, gboolean trust_ids)
{
  AnfDiff *diff = diff_begin (before, after, NULL);

  if (trust_ids)
    anf_match_ids (diff->matching);
  anf_match_structure (diff->matching);
  classify (diff);
  return diff;
}

static guint
count_differences (const AnfDiff *diff)
{
  return diff->added->len + diff->removed->len + diff->changed->len;
}

/* Whether the events explain what is gone. If not, the files have been edited or renumbered. */
static gboolean
is_explained (const AnfDiff *diff)
{
  g_autoptr (GHashTable) mentioned = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i <= diff->passed->len; i++)
    {
      const AnfModule *module = i < diff->passed->len ? diff->passed->pdata[i] : diff->after;

      for (guint j = 0; j < module->events->len; j++)
        {
          const AnfEvent *event = module->events->pdata[j];

          for (guint k = 0; k < event->n_old; k++)
            g_hash_table_add (mentioned, (gpointer) event->old_ids[k]);
        }
    }
  for (guint i = 0; i < diff->removed->len; i++)
    if (!g_hash_table_contains (mentioned, ((AnfNode *) diff->removed->pdata[i])->id))
      return FALSE;
  return TRUE;
}

AnfDiff *
anf_diff_new (AnfModule *before, AnfModule *after, GPtrArray *passed)
{
  g_autoptr (AnfDiff) best = NULL;

  if (before->compilation != NULL && g_strcmp0 (before->compilation, after->compilation) == 0)
    {
      best = diff_by_lineage (before, after, passed);
      if (g_strcmp0 (before->stage, after->stage) != 0 && is_explained (best))
        return g_steal_pointer (&best);
    }

  /* Ids may or may not mean something. The reading with the fewest differences wins. */
  for (gint trust_ids = TRUE; trust_ids >= FALSE && (best == NULL || !anf_diff_is_empty (best));
       trust_ids--)
    {
      g_autoptr (AnfDiff) candidate = diff_by_structure (before, after, trust_ids);

      if (best == NULL || count_differences (candidate) < count_differences (best))
        {
          g_clear_pointer (&best, anf_diff_free);
          best = g_steal_pointer (&candidate);
        }
    }
  return g_steal_pointer (&best);
}

void
anf_diff_free (AnfDiff *diff)
{
  anf_matching_free (diff->matching);
  g_free (diff->is_changed);
  g_array_unref (diff->merges);
  g_ptr_array_unref (diff->added);
  g_ptr_array_unref (diff->removed);
  g_ptr_array_unref (diff->changed);
  g_ptr_array_unref (diff->passed);
  anf_module_unref (diff->before);
  anf_module_unref (diff->after);
  g_free (diff);
}

/* The modules of the snapshots that lead from one file to the other. The events only improve the
 * diff, so whatever can't be read is left out. */
static GPtrArray *
read_passed (const char *before_path, const char *after_path)
{
  GPtrArray *passed = g_ptr_array_new_with_free_func ((GDestroyNotify) anf_module_unref);
  g_autofree char *folder = g_path_get_dirname (after_path);
  g_autofree char *before_file = g_path_get_basename (before_path);
  g_autofree char *after_file = g_path_get_basename (after_path);
  gint64 first = anf_snapshot_counter (before_file);
  g_autoptr (AnfDump) dump = first >= 0 && anf_snapshot_counter (after_file) > first + 1
                                 ? anf_dump_open (folder, NULL)
                                 : NULL;

  for (guint row = 0; dump != NULL && row < dump->snapshots->len; row++)
    if (g_str_equal (anf_dump_snapshot (dump, row)->file, after_file))
      for (const AnfSnapshot *between = anf_dump_snapshot (dump, row)->previous;
           between != NULL && between->counter > first; between = between->previous)
        {
          AnfModule *module = anf_module_read (between->path, NULL);

          if (module != NULL)
            g_ptr_array_insert (passed, 0, module);
        }
  return passed;
}

AnfDiff *
anf_diff_read (const char *before_path, const char *after_path, GError **error)
{
  g_autoptr (AnfModule) before = anf_module_read (before_path, error);
  g_autoptr (AnfModule) after = before != NULL ? anf_module_read (after_path, error) : NULL;
  g_autoptr (GPtrArray) passed = NULL;

  if (after == NULL)
    return NULL;
  if (g_strcmp0 (before->compilation, after->compilation) == 0)
    passed = read_passed (before_path, after_path);
  return anf_diff_new (before, after, passed);
}

gboolean
anf_diff_is_empty (const AnfDiff *diff)
{
  return count_differences (diff) == 0;
}

AnfNode *
anf_diff_counterpart (const AnfDiff *diff, const AnfNode *node)
{
  return anf_matching_of (diff->matching, node)->counterpart;
}

AnfNode *
anf_diff_follow (const AnfDiff *diff, const AnfNode *node)
{
  const AnfPairing *match = anf_matching_of (diff->matching, node);

  return match->counterpart != NULL ? match->counterpart : match->relative;
}

AnfChange
anf_diff_change_of (const AnfDiff *diff, const AnfNode *node)
{
  const AnfNode *other = anf_diff_counterpart (diff, node);
  gboolean is_before = node->graph->module == diff->before;

  if (other == NULL)
    return is_before ? ANF_CHANGE_REMOVED : ANF_CHANGE_ADDED;
  return diff->is_changed[(is_before ? other : node)->index] ? ANF_CHANGE_CHANGED : ANF_CHANGE_NONE;
}

/* Takes @before and @after, which are empty for something that is not there. */
static void
add_line (GStrvBuilder *lines, const char *aspect, GString *before, GString *after)
{
  g_autofree char *line =
      g_strdup_printf ("%s: %s -> %s", aspect, before->len > 0 ? before->str : "none",
                       after->len > 0 ? after->str : "none");

  g_strv_builder_add (lines, line);
  g_string_free (before, TRUE);
  g_string_free (after, TRUE);
}

static GString *
spell (void (*append) (const AnfNode *, GString *), const AnfNode *node)
{
  GString *text = g_string_new (NULL);

  if (node != NULL)
    append (node, text);
  return text;
}

static void
append_input (const AnfNode *input, GString *out)
{
  (input->kind == ANF_NODE_CONSTANT ? anf_text_append_value : anf_node_append_reference) (input,
                                                                                          out);
}

static void
append_type (const AnfNode *node, GString *out)
{
  anf_type_append (node->type, out);
}

static void
append_position (const AnfNode *node, GString *out)
{
  g_string_append_printf (out, "%u", node->position);
}

static GString *
spell_attr (const AnfAttr *attr)
{
  GString *text = g_string_new (NULL);

  if (attr != NULL)
    anf_attr_append_value (attr, text);
  return text;
}

static void
describe_attrs (const AnfAttrs *before, const AnfAttrs *after, GStrvBuilder *lines)
{
  for (guint i = 0; i < anf_attrs_length (before); i++)
    {
      const AnfAttr *old = &before->items[i], *now = anf_attrs_find (after, old->name);

      if (now == NULL || !anf_attr_equal (old, now))
        add_line (lines, old->name, spell_attr (old), spell_attr (now));
    }
  for (guint i = 0; i < anf_attrs_length (after); i++)
    if (anf_attrs_find (before, after->items[i].name) == NULL)
      add_line (lines, after->items[i].name, spell_attr (NULL), spell_attr (&after->items[i]));
}

static void
describe_inputs (const AnfMatching *matching, const AnfNode *before, const AnfNode *after,
                 GStrvBuilder *lines)
{
  for (guint i = 0; i < MAX (before->n_inputs, after->n_inputs); i++)
    {
      const AnfNode *old = i < before->n_inputs ? anf_node_input (before, i) : NULL,
                    *now = i < after->n_inputs ? anf_node_input (after, i) : NULL;
      g_autofree char *aspect = i > 0 ? g_strdup_printf ("input %u", i) : g_strdup ("op");

      if (old == NULL || now == NULL || !same_input (matching, old, now))
        add_line (lines, aspect, spell (append_input, old), spell (append_input, now));
    }
}

GStrv
anf_diff_describe (const AnfDiff *diff, const AnfNode *node)
{
  g_autoptr (GStrvBuilder) lines = g_strv_builder_new ();
  const AnfNode *other = anf_diff_counterpart (diff, node);
  const AnfNode *before = node->graph->module == diff->before ? node : other,
                *after = before == node ? other : node;

  if (other == NULL)
    return g_strv_builder_end (lines);
  describe_inputs (diff->matching, before, after, lines);
  describe_attrs (before->attrs, after->attrs, lines);
  if (!anf_type_equal (before->type, after->type))
    add_line (lines, "type", spell (append_type, before), spell (append_type, after));
  if (!same_placement (&before->placement, &after->placement))
    add_line (lines, "placement", spell (anf_text_append_placement, before),
              spell (anf_text_append_placement, after));
  if (node->kind == ANF_NODE_CONSTANT && !same_input (diff->matching, before, after))
    add_line (lines, "value", spell (append_input, before), spell (append_input, after));
  if (is_entry_result (before) != is_entry_result (after))
    g_strv_builder_add (lines, is_entry_result (after) ? "its graph is now the entry"
                                                       : "its graph is no longer the entry");
  if (before->position != after->position)
    add_line (lines, "position", spell (append_position, before), spell (append_position, after));
  return g_strv_builder_end (lines);
}
