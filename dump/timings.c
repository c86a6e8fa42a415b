#include "dump/timings.h"

#include "core/file.h"

#include <json-glib/json-glib.h>
#include <stdio.h>

void
anf_timings_append (const char *folder, const char *file, double seconds)
{
  g_autofree char *path = g_build_filename (folder, ANF_TIMINGS_FILE, NULL);
  char number[G_ASCII_DTOSTR_BUF_SIZE];
  FILE *stream = fopen (path, "ae");

  if (stream == NULL)
    return;
  fprintf (stream, "{\"file\": \"%s\", \"seconds\": %s}\n", file,
           g_ascii_formatd (number, sizeof number, "%.6f", seconds));
  fclose (stream);
}

static void
read_line (const char *line, GHashTable *timings)
{
  g_autoptr (JsonNode) root = json_from_string (line, NULL);
  JsonNode *file, *seconds;

  if (root == NULL || !JSON_NODE_HOLDS_OBJECT (root))
    return;
  file = json_object_get_member (json_node_get_object (root), "file");
  seconds = json_object_get_member (json_node_get_object (root), "seconds");
  if (file != NULL && json_node_get_value_type (file) == G_TYPE_STRING && seconds != NULL
      && JSON_NODE_HOLDS_VALUE (seconds))
    g_hash_table_insert (timings, json_node_dup_string (file),
                         g_memdup2 (&(double){ json_node_get_double (seconds) }, sizeof (double)));
}

GHashTable *
anf_timings_read (const char *folder)
{
  GHashTable *timings = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  g_autofree char *path = g_build_filename (folder, ANF_TIMINGS_FILE, NULL);
  gsize length;
  g_autofree char *contents = anf_file_read (path, G_MAXSIZE, &length, NULL);

  for (char *rest = contents, *line; (line = strsep (&rest, "\n")) != NULL;)
    /* The parser recurses, so it gets only lines that are as short as ours. */
    if (*line == '{' && strlen (line) < 512)
      read_line (line, timings);
  return timings;
}
