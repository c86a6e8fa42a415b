#include "tools/command.h"

#include "debug/diff.h"
#include "dump/folder.h"
#include "ir/op.h"

static gboolean as_json;

static const GOptionEntry options[] = { ANF_OPTION_JSON (&as_json), G_OPTION_ENTRY_NULL };

static void
add_ids (JsonBuilder *json, const char *key, GPtrArray *nodes)
{
  anf_json_begin_array (json, key);
  for (guint i = 0; i < nodes->len; i++)
    anf_json_add_string (json, NULL, ((const AnfNode *) nodes->pdata[i])->id);
  json_builder_end_array (json);
}

static void
add_changed (JsonBuilder *json, const AnfDiff *diff, const AnfNode *node)
{
  g_auto (GStrv) lines = anf_diff_describe (diff, node);

  anf_json_begin_object (json, NULL);
  anf_json_add_string (json, "id", node->id);
  anf_json_add_string (json, "from", anf_diff_counterpart (diff, node)->id);
  anf_json_begin_array (json, "changes");
  for (char **line = lines; *line != NULL; line++)
    anf_json_add_string (json, NULL, *line);
  json_builder_end_object (json_builder_end_array (json));
}

static void
add_diff_members (JsonBuilder *json, const AnfDiff *diff)
{
  add_ids (json, "added", diff->added);
  add_ids (json, "removed", diff->removed);
  anf_json_begin_array (json, "changed");
  for (guint i = 0; i < diff->changed->len; i++)
    add_changed (json, diff, diff->changed->pdata[i]);
  json_builder_end_array (json);
  anf_json_begin_array (json, "merged");
  for (guint i = 0; i < diff->merges->len; i++)
    {
      const AnfMerge *merge = &g_array_index (diff->merges, AnfMerge, i);

      anf_json_begin_object (json, NULL);
      add_ids (json, "from", merge->from);
      anf_json_add_string (json, "into", merge->into->id);
      anf_json_add_string (json, "kind", anf_event_kind_name (merge->event->kind));
      json_builder_end_object (json);
    }
  json_builder_end_array (json);
  anf_json_add_integer (json, "unchanged", diff->n_unchanged);
}

static void
print_counts (const AnfDiff *diff)
{
  anf_command_print ("%u added, %u removed, %u changed, %u unchanged\n", diff->added->len,
                     diff->removed->len, diff->changed->len, diff->n_unchanged);
}

static guint
count_op (GPtrArray *nodes, const AnfOp *op)
{
  guint count = 0;

  for (guint i = 0; i < nodes->len; i++)
    count += anf_node_op (nodes->pdata[i]) == op;
  return count;
}

static void
print_op_summary (const AnfDiff *diff)
{
  for (const AnfOp *const *op = anf_ops; *op != NULL; op++)
    {
      guint added = count_op (diff->added, *op), removed = count_op (diff->removed, *op),
            changed = count_op (diff->changed, *op);

      if (added + removed + changed > 0)
        anf_command_print ("  %-20s +%-5u -%-5u ~%u\n", (*op)->name, added, removed, changed);
    }
}

static void
print_merges (const AnfDiff *diff, GHashTable *shown)
{
  for (guint i = 0; i < diff->merges->len; i++)
    {
      const AnfMerge *merge = &g_array_index (diff->merges, AnfMerge, i);

      anf_command_print ("\n%s by %s:\n", anf_event_kind_name (merge->event->kind),
                         merge->event->stage);
      for (guint j = 0; j < merge->from->len; j++)
        {
          anf_command_print_node ("- ", merge->from->pdata[j]);
          g_hash_table_add (shown, merge->from->pdata[j]);
        }
      anf_command_print_node (anf_diff_counterpart (diff, merge->into) == NULL ? "+ " : "= ",
                              merge->into);
      g_hash_table_add (shown, merge->into);
    }
}

static void
print_nodes (const char *mark, GPtrArray *nodes, const AnfDiff *diff, GHashTable *shown)
{
  gboolean is_first = TRUE;

  for (guint i = 0; i < nodes->len; i++)
    {
      g_auto (GStrv) lines = NULL;

      if (nodes != diff->changed && g_hash_table_contains (shown, nodes->pdata[i]))
        continue;
      anf_command_print ("%s", is_first ? "\n" : "");
      is_first = FALSE;
      anf_command_print_node (mark, nodes->pdata[i]);
      lines = anf_diff_describe (diff, nodes->pdata[i]);
      for (char **line = lines; *line != NULL; line++)
        anf_command_print ("      %s\n", *line);
    }
}

static void
print_text (const AnfDiff *diff)
{
  g_autoptr (GHashTable) shown = g_hash_table_new (NULL, NULL);

  anf_command_print ("%s -> %s: ", diff->before->path, diff->after->path);
  print_counts (diff);
  print_op_summary (diff);
  print_merges (diff, shown);
  print_nodes ("- ", diff->removed, diff, shown);
  print_nodes ("+ ", diff->added, diff, shown);
  print_nodes ("~ ", diff->changed, diff, shown);
}

static AnfExit
compare_snapshots (const char *first, const char *second, GError **error)
{
  g_autofree char *before = anf_snapshot_resolve (first, error);
  g_autofree char *after = before != NULL ? anf_snapshot_resolve (second, error) : NULL;
  g_autoptr (AnfDiff) diff = after != NULL ? anf_diff_read (before, after, error) : NULL;
  g_autoptr (JsonBuilder) json = json_builder_begin_object (json_builder_new ());

  if (diff == NULL)
    return ANF_EXIT_BAD_INPUT;
  if (as_json)
    {
      add_diff_members (json, diff);
      anf_json_print (json_builder_end_object (json));
    }
  else
    print_text (diff);
  return anf_diff_is_empty (diff) ? ANF_EXIT_OK : ANF_EXIT_FOUND;
}

/* The first snapshot of @dump not yet @taken that is the same stage of the same compilation. */
static const AnfSnapshot *
take_twin (const AnfDump *dump, const AnfSnapshot *snapshot, GHashTable *taken)
{
  for (guint row = 0; row < dump->snapshots->len; row++)
    {
      const AnfSnapshot *other = anf_dump_snapshot (dump, row);

      if (other->compilation == snapshot->compilation && g_str_equal (other->stage, snapshot->stage)
          && g_hash_table_add (taken, (gpointer) other))
        return other;
    }
  return NULL;
}

/* Either snapshot may be NULL, and then so is @diff. */
static void
report_stage (JsonBuilder *json, const AnfSnapshot *a, const AnfSnapshot *b, const AnfDiff *diff)
{
  const AnfSnapshot *either = a != NULL ? a : b;

  if (as_json)
    {
      anf_json_begin_object (json, NULL);
      anf_json_add_string (json, "stage", either->stage);
      anf_json_add_string (json, "a", a != NULL ? a->file : NULL);
      anf_json_add_string (json, "b", b != NULL ? b->file : NULL);
      if (diff != NULL)
        add_diff_members (json, diff);
      json_builder_end_object (json);
      return;
    }
  anf_command_print ("%-32s ", either->file);
  if (diff == NULL)
    anf_command_print ("only in the %s dump\n", a != NULL ? "first" : "second");
  else if (anf_diff_is_empty (diff))
    anf_command_print ("same\n");
  else
    print_counts (diff);
}

static AnfExit
compare_dumps (const char *first, const char *second, GError **error)
{
  g_autoptr (AnfDump) a = anf_dump_open (first, error);
  g_autoptr (AnfDump) b = a != NULL ? anf_dump_open (second, error) : NULL;
  g_autoptr (JsonBuilder) json = json_builder_begin_object (json_builder_new ());
  g_autoptr (GHashTable) taken = g_hash_table_new (NULL, NULL);
  const AnfSnapshot *parting = NULL;

  if (b == NULL)
    return ANF_EXIT_BAD_INPUT;
  anf_json_begin_array (json, "stages");
  for (guint row = 0; row < a->snapshots->len; row++)
    {
      const AnfSnapshot *snapshot = anf_dump_snapshot (a, row),
                        *twin = take_twin (b, snapshot, taken);
      g_autoptr (AnfDiff) diff =
          twin != NULL ? anf_diff_read (snapshot->path, twin->path, error) : NULL;

      if (twin != NULL && diff == NULL)
        return ANF_EXIT_BAD_INPUT;
      report_stage (json, snapshot, twin, diff);
      if (parting == NULL && (diff == NULL || !anf_diff_is_empty (diff)))
        parting = snapshot;
    }
  for (guint row = 0; row < b->snapshots->len; row++)
    {
      const AnfSnapshot *snapshot = anf_dump_snapshot (b, row);

      if (g_hash_table_contains (taken, snapshot))
        continue;
      report_stage (json, NULL, snapshot, NULL);
      if (parting == NULL
          || (snapshot->compilation == parting->compilation && snapshot->place < parting->place))
        parting = snapshot;
    }

  anf_json_add_string (json_builder_end_array (json), "first_difference",
                       parting != NULL ? parting->stage : NULL);
  if (as_json)
    anf_json_print (json_builder_end_object (json));
  else if (parting != NULL)
    anf_command_print ("\nThe dumps first part at %s.\n", parting->stage);
  return parting != NULL ? ANF_EXIT_FOUND : ANF_EXIT_OK;
}

static AnfExit
run (char **operands, GError **error)
{
  if (g_file_test (operands[0], G_FILE_TEST_IS_DIR)
      && g_file_test (operands[1], G_FILE_TEST_IS_DIR))
    return compare_dumps (operands[0], operands[1], error);
  return compare_snapshots (operands[0], operands[1], error);
}

const AnfCommand anf_command_diff = {
  "diff",
  "A B",
  2,
  "Compare two snapshots, or two dumps stage by stage",
  "irview diff ./ir:6 ./ir:7",
  options,
  run,
};
