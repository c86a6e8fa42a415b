#include "tools/command.h"

#include "core/error.h"
#include "core/text.h"
#include "debug/memory.h"
#include "dump/folder.h"
#include "dump/reader.h"
#include "ir/verify.h"

static gboolean as_json;

static const GOptionEntry options[] = { ANF_OPTION_JSON (&as_json), G_OPTION_ENTRY_NULL };

static gboolean
is_planned (const AnfModule *module)
{
  return module->entry->arena_bytes >= 0 && module->failure == NULL;
}

/* Of a folder, the last snapshot that has a plan. */
static AnfModule *
read_planned (const char *spec, GError **error)
{
  g_autofree char *path = anf_snapshot_resolve (spec, error);
  g_autoptr (AnfDump) dump = path != NULL ? anf_dump_open (path, error) : NULL;

  if (dump == NULL)
    return NULL;
  for (guint row = dump->snapshots->len; row-- > 0;)
    {
      g_autoptr (AnfModule) module = anf_module_read (anf_dump_snapshot (dump, row)->path, error);

      if (module == NULL)
        return NULL;
      if (is_planned (module))
        return anf_module_verify (module, ANF_VERIFY_STRUCTURE, error) ? g_steal_pointer (&module)
                                                                       : NULL;
    }
  return anf_fail_null (error, ANF_ERROR_INVALID,
                        "%s has no memory plan; give a dump made with SAVE_GRAPHS=1 or more and "
                        "without -O0, or its memory_alloc or execute snapshot",
                        spec);
}

static const AnfPlannedBuffer *
buffer_at (const AnfMemoryReport *report, guint i)
{
  return &g_array_index (report->buffers, AnfPlannedBuffer, i);
}

static void
print_json (const AnfModule *module, const AnfMemoryReport *report)
{
  g_autoptr (JsonBuilder) json = json_builder_begin_object (json_builder_new ());
  g_autofree char *file = g_path_get_basename (module->path);

  anf_json_add_string (json, "file", file);
  anf_json_add_integer (json, "arena_bytes", module->entry->arena_bytes);
  anf_json_add_integer (json, "lower_bound_bytes", report->peak_bytes);
  anf_json_add_integer (json, "scratch_bytes", report->scratch_bytes);
  anf_json_add_integer (json, "peak_step", report->peak_step);
  anf_json_begin_array (json, "buffers");
  for (guint i = 0; i < report->buffers->len; i++)
    {
      const AnfPlannedBuffer *buffer = buffer_at (report, i);

      anf_json_begin_object (json, NULL);
      anf_json_add_string (json, "node", ((const AnfNode *) buffer->nodes->pdata[0])->id);
      anf_json_add_integer (json, "offset", buffer->offset);
      anf_json_add_integer (json, "bytes", buffer->bytes);
      anf_json_add_integer (json, "first", buffer->first);
      anf_json_add_integer (json, "last", buffer->last);
      anf_json_add_boolean (json, "frame", buffer->is_frame);
      anf_json_begin_array (json, "shared_with");
      for (guint j = 1; j < buffer->nodes->len; j++)
        anf_json_add_string (json, NULL, ((const AnfNode *) buffer->nodes->pdata[j])->id);
      json_builder_end_object (json_builder_end_array (json));
    }
  anf_json_print (json_builder_end_object (json_builder_end_array (json)));
}

static char *
describe_buffer (const AnfPlannedBuffer *buffer)
{
  const AnfNode *node = buffer->nodes->pdata[0];
  GString *text = g_string_new (buffer->is_frame ? "the frame of " : NULL);

  g_string_append_printf (text, "%%%s(%s) ", node->id, anf_node_label (node));
  anf_node_append_reference (anf_node_input (node, 0), text);
  if (!buffer->is_frame)
    anf_type_append (node->type, g_string_append_c (text, ' '));
  if (buffer->nodes->len > 1)
    g_string_append_printf (text, ", reused by %u more", buffer->nodes->len - 1);
  return g_string_free (text, FALSE);
}

static void
print_buffer (const AnfPlannedBuffer *buffer)
{
  g_autofree char *description = describe_buffer (buffer);

  anf_command_print ("%12" G_GINT64_FORMAT " %12" G_GINT64_FORMAT " %6u %6u  %s\n", buffer->offset,
                     buffer->bytes, buffer->first, buffer->last, description);
}

/* The buffers at the peak that come from one source line or scope. */
typedef struct
{
  char *place;
  gint64 bytes;
  GPtrArray *buffers;
} Holder;

static void
holder_free (gpointer data)
{
  Holder *holder = data;

  g_free (holder->place);
  g_ptr_array_unref (holder->buffers);
  g_free (holder);
}

static char *
describe_place (const AnfNode *node)
{
  const AnfSource *source = anf_node_n_sources (node) > 0 ? anf_node_source (node, 0) : NULL;

  if (source != NULL)
    return g_strdup_printf ("%s:%u  %s", source->file, source->line,
                            source->text != NULL ? source->text : "");
  return g_strdup (node->scope != NULL ? node->scope : "(no scope)");
}

static gint
by_bytes_falling (gconstpointer a, gconstpointer b)
{
  const Holder *first = *(Holder *const *) a, *second = *(Holder *const *) b;

  return (first->bytes < second->bytes) - (first->bytes > second->bytes);
}

static GPtrArray *
find_holders (const AnfMemoryReport *report)
{
  g_autoptr (GHashTable) by_place = g_hash_table_new (g_str_hash, g_str_equal);
  GPtrArray *holders = g_ptr_array_new_with_free_func (holder_free);

  for (guint i = 0; i < report->buffers->len; i++)
    {
      const AnfPlannedBuffer *buffer = buffer_at (report, i);
      g_autofree char *place = NULL;
      Holder *holder;

      if (buffer->first > report->peak_step || buffer->last < report->peak_step)
        continue;
      place = describe_place (buffer->nodes->pdata[0]);
      holder = g_hash_table_lookup (by_place, place);
      if (holder == NULL)
        {
          holder = g_memdup2 (&(Holder){ g_steal_pointer (&place), 0, g_ptr_array_new () },
                              sizeof (Holder));
          g_ptr_array_add (holders, holder);
          g_hash_table_insert (by_place, holder->place, holder);
        }
      holder->bytes += buffer->bytes;
      g_ptr_array_add (holder->buffers, (gpointer) buffer);
    }
  g_ptr_array_sort (holders, by_bytes_falling);
  return holders;
}

static void
print_peak (const AnfMemoryReport *report)
{
  g_autoptr (GPtrArray) holders = find_holders (report);

  anf_command_print ("\nAlive at the peak, step %u, %%%s(%s):\n", report->peak_step,
                     report->peak_node->id, anf_node_label (report->peak_node));
  for (guint i = 0; i < holders->len; i++)
    {
      const Holder *holder = holders->pdata[i];

      anf_command_print ("%12" G_GINT64_FORMAT " %3.0f%%  %s\n", holder->bytes,
                         100.0 * (double) holder->bytes / (double) report->peak_bytes,
                         holder->place);
      for (guint j = 0; j < holder->buffers->len; j++)
        {
          g_autofree char *description = describe_buffer (holder->buffers->pdata[j]);

          anf_command_print ("%21s%s\n", "", description);
        }
    }
}

static void
print_size (const char *what, gint64 bytes)
{
  g_autofree char *size = g_format_size (bytes);

  anf_command_print ("%-20s %12" G_GINT64_FORMAT "  %s\n", what, bytes, size);
}

/* The summary comes last, where a terminal shows it. */
static void
print_text (const AnfModule *module, const AnfMemoryReport *report)
{
  anf_command_print ("%s\n\n%12s %12s %6s %6s  node\n", module->path, "offset", "bytes", "first",
                     "last");
  for (guint i = 0; i < report->buffers->len; i++)
    print_buffer (buffer_at (report, i));
  if (report->peak_node != NULL)
    print_peak (report);
  anf_command_print ("\n");
  print_size ("arena", module->entry->arena_bytes);
  print_size ("most alive at once", report->peak_bytes);
  print_size ("scratch, apart", report->scratch_bytes);
  if (report->n_heap_values > 0)
    anf_command_print ("%u value%s of a size that depends on data, outside the arena\n",
                       report->n_heap_values, anf_plural (report->n_heap_values));
}

static AnfExit
run (char **operands, GError **error)
{
  g_autoptr (AnfModule) module = read_planned (operands[0], error);
  g_auto (AnfMemoryReport) report = { 0 };

  if (module == NULL)
    return ANF_EXIT_BAD_INPUT;
  report = anf_memory_report (module);
  (as_json ? print_json : print_text) (module, &report);
  return ANF_EXIT_OK;
}

const AnfCommand anf_command_mem = {
  "mem",   "DUMP", 1, "Print the memory plan, and what is alive at its peak", "irview mem ./ir",
  options, run,
};
