#include "tools/command.h"

#include "debug/diff.h"
#include "dump/folder.h"
#include "dump/reader.h"

static gboolean as_json;

static const GOptionEntry options[] = { ANF_OPTION_JSON (&as_json), G_OPTION_ENTRY_NULL };

typedef struct
{
  const AnfSnapshot *snapshot;
  AnfModule *module; /* NULL if the file can't be read */
  AnfDiff *diff;     /* NULL if there is nothing to compare it with */
  GError *error;
} Row;

static void
row_clear (Row *row)
{
  g_clear_pointer (&row->diff, anf_diff_free);
  g_clear_pointer (&row->module, anf_module_unref);
  g_clear_error (&row->error);
}

/* Only two snapshots are in memory at a time. */
static Row
read_row (const AnfSnapshot *snapshot, const Row *above)
{
  g_autoptr (AnfModule) before = NULL;
  Row row = { snapshot };

  row.module = anf_module_read (snapshot->path, &row.error);
  if (row.module == NULL || snapshot->previous == NULL)
    return row;
  if (snapshot->previous != above->snapshot)
    before = anf_module_read (snapshot->previous->path, NULL);
  else if (above->module != NULL)
    before = anf_module_ref (above->module);
  if (before != NULL)
    row.diff = anf_diff_new (before, row.module, NULL);
  return row;
}

/* "f32[1,3], i64[]" */
static char *
describe_inputs (const AnfModule *module)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < module->entry->parameters->len; i++)
    anf_type_append (anf_graph_parameter (module->entry, i)->type,
                     g_string_append (text, i > 0 ? ", " : ""));
  return g_string_free (text, FALSE);
}

/* A new compilation, or the same one for other shapes, is set apart. */
static void
print_heading (const Row *row, const Row *above)
{
  g_autofree char *inputs = NULL;

  if (above->snapshot == NULL || row->snapshot->previous == above->snapshot)
    return;
  anf_command_print ("\n");
  if (row->snapshot->compilation != above->snapshot->compilation || row->module == NULL)
    return;
  inputs = describe_inputs (row->module);
  anf_command_print ("     again, for %s:\n", inputs);
}

static void
add_json_row (JsonBuilder *json, const Row *row)
{
  anf_json_begin_object (json, NULL);
  anf_json_add_string (json, "file", row->snapshot->file);
  anf_json_add_string (json, "stage", row->snapshot->stage);
  anf_json_add_integer (json, "compilation", row->snapshot->compilation);
  anf_json_add_boolean (json, "changed", row->diff == NULL || !anf_diff_is_empty (row->diff));
  if (row->module != NULL)
    anf_json_add_integer (json, "nodes", anf_module_count_cnodes (row->module));
  if (row->snapshot->seconds >= 0)
    anf_json_add_real (json, "seconds", row->snapshot->seconds);
  if (row->error != NULL)
    anf_json_add_string (json, "error", row->error->message);
  json_builder_end_object (json);
}

static char *
describe_row (const Row *row)
{
  const char *const words[] = { "added", "removed", "changed" };
  GString *text;

  if (row->module == NULL)
    return g_strdup ("can't be read");
  if (row->module->failure != NULL)
    return g_strdup_printf ("failed: %.*s", (int) strcspn (row->module->failure, "\n"),
                            row->module->failure);
  if (row->diff == NULL)
    return g_strdup_printf ("@%s", row->module->entry->name);
  if (anf_diff_is_empty (row->diff))
    return g_strdup ("no change");

  text = g_string_new (NULL);
  for (guint i = 0; i < G_N_ELEMENTS (words); i++)
    {
      guint count =
          (GPtrArray *[]){ row->diff->added, row->diff->removed, row->diff->changed }[i]->len;

      if (count > 0)
        g_string_append_printf (text, "%s%u %s", text->len > 0 ? ", " : "", count, words[i]);
    }
  return g_string_free (text, FALSE);
}

static void
print_row (guint number, const Row *row, int file_width)
{
  g_autofree char *nodes = row->module != NULL
                               ? g_strdup_printf ("%u", anf_module_count_cnodes (row->module))
                               : g_strdup ("");
  g_autofree char *time = row->snapshot->seconds >= 0
                              ? g_strdup_printf ("%.2f", row->snapshot->seconds * 1e3)
                              : g_strdup ("");
  g_autofree char *description = describe_row (row);

  anf_command_print ("%3u  %-*s %6s %8s  %s\n", number, file_width, row->snapshot->file, nodes,
                     time, description);
}

static AnfExit
run (char **operands, GError **error)
{
  g_autoptr (AnfDump) dump = anf_dump_open (operands[0], error);
  g_autoptr (JsonBuilder) json = json_builder_begin_object (json_builder_new ());
  AnfExit status = ANF_EXIT_OK;
  int file_width = 0;
  Row above = { 0 };

  if (dump == NULL)
    return ANF_EXIT_BAD_INPUT;
  for (guint i = 0; i < dump->snapshots->len; i++)
    file_width = MAX (file_width, (int) strlen (anf_dump_snapshot (dump, i)->file));
  if (!as_json)
    anf_command_print ("row  %-*s %6s %8s\n", file_width, "file", "nodes", "ms");
  anf_json_begin_array (json, "snapshots");

  for (guint i = 0; i < dump->snapshots->len; i++)
    {
      Row row = read_row (anf_dump_snapshot (dump, i), &above);

      if (!as_json)
        print_heading (&row, &above);
      if (as_json)
        add_json_row (json, &row);
      else
        print_row (i, &row, file_width);
      /* One bad file doesn't stop the list. */
      if (row.error != NULL)
        {
          anf_command_print_error (row.error);
          status = ANF_EXIT_BAD_INPUT;
        }
      row_clear (&above);
      above = row;
    }
  row_clear (&above);
  if (as_json)
    anf_json_print (json_builder_end_object (json_builder_end_array (json)));
  return status;
}

const AnfCommand anf_command_ls = {
  "ls",    "DUMP", 1, "List the stages in order, and what each changed", "irview ls ./ir",
  options, run,
};
