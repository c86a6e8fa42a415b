/* The fastest run of a profile, in the Trace Event format. It has pairs of "B" and "E" events: a
 * reader that rounds a start and a duration apart may find that "X" events no longer nest. */
#include "debug/profile/report.h"

#include "core/file.h"

static void
begin_event (GString *out, const char *phase, gint64 nanoseconds)
{
  g_string_append_printf (out,
                          ",\n{\"ph\":\"%s\",\"pid\":1,\"tid\":1,\"ts\":%" G_GINT64_FORMAT ".%03d",
                          phase, nanoseconds / 1000, (int) (nanoseconds % 1000));
}

/* What all of a node's events end in: its members, and the closing brace. */
static char *
describe (const AnfNodeProfile *entry)
{
  g_autoptr (JsonBuilder) json = json_builder_begin_object (json_builder_new ());
  g_autofree char *name =
      g_strdup_printf ("%s %%%s", anf_node_profile_op (entry), anf_node_label (entry->node));
  const AnfOp *op = anf_node_op (entry->node);
  char *text;

  anf_json_add_string (json, "name", name);
  anf_json_add_string (json, "cat", op != NULL ? anf_op_family_name (op->family) : "call");
  anf_json_begin_object (json, "args");
  anf_node_profile_add_identity (entry, json);
  anf_json_add_real (json, "flops", entry->flops / (double) entry->n_runs);
  anf_json_add_real (json, "bytes", entry->bytes / (double) entry->n_runs);
  text = anf_json_to_string (json_builder_end_object (json_builder_end_object (json)));
  text[0] = ',';
  return text;
}

char *
anf_profile_spell_trace (const AnfProfile *profile)
{
  g_autoptr (GHashTable) descriptions = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autofree char *device = anf_device_to_string (profile->device);
  GString *out = g_string_new (NULL);

  g_string_printf (
      out,
      "{\"traceEvents\":[\n"
      "{\"ph\":\"M\",\"pid\":1,\"tid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"anfora\"}},"
      "\n"
      "{\"ph\":\"M\",\"pid\":1,\"tid\":1,\"name\":\"thread_name\",\"args\":{\"name\":\"%s\"}}",
      device);
  for (guint i = 0; i < profile->ranking->len; i++)
    {
      const AnfNodeProfile *entry = profile->ranking->pdata[i];

      g_hash_table_insert (descriptions, (gpointer) entry->node, describe (entry));
    }
  for (guint i = 0; i < profile->marks->len; i++)
    {
      const AnfMark *mark = &g_array_index (profile->marks, AnfMark, i);
      const char *description = g_hash_table_lookup (descriptions, mark->node);

      begin_event (out, mark->node != NULL ? "B" : "E", mark->nanoseconds);
      g_string_append (out, description != NULL ? description : "}");
    }
  g_string_append_printf (
      out,
      "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"runs_left_out\":%" G_GINT64_FORMAT "}}\n",
      profile->n_unmarked);
  return g_string_free (out, FALSE);
}

gboolean
anf_profile_write_trace (const AnfProfile *profile, const char *path, GError **error)
{
  g_autofree char *text = anf_profile_spell_trace (profile);

  return anf_file_write (path, text, strlen (text), error);
}
