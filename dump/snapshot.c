/* A snapshot, as far as its file's name tells. */
#include "core/file.h"
#include "dump/producer.h"

#define MOST_COUNTER_DIGITS 15

static const char *
find_extension (const char *name)
{
  const char *dot = strrchr (name, '.');

  return dot != NULL ? dot : name + strlen (name);
}

/* Where the "_CCCC" before the extension begins, or NULL. */
static const char *
find_counter (const char *name)
{
  const char *mark = strrchr (name, '_');
  gsize n_digits = mark != NULL ? strspn (mark + 1, "0123456789") : 0;

  return n_digits >= 4 && n_digits <= MOST_COUNTER_DIGITS
                 && mark + 1 + n_digits == find_extension (name)
                 && !anf_file_has_extension (name, ".onnx")
             ? mark
             : NULL;
}

gint64
anf_snapshot_counter (const char *file)
{
  if (find_counter (file) == NULL
      || (!anf_file_has_extension (file, ".ir") && !anf_file_has_extension (file, ".dot")))
    return -1;
  return g_ascii_strtoll (find_counter (file) + 1, NULL, 10);
}

AnfSnapshot *
anf_snapshot_new (const char *path, const char *file)
{
  AnfSnapshot *snapshot = g_new0 (AnfSnapshot, 1);
  g_autofree char *name = g_path_get_basename (file);
  const char *stage = name, *counter = find_counter (name);
  const char *end = counter != NULL ? counter : find_extension (name);

  snapshot->path = g_strdup (path);
  snapshot->file = g_strdup (file);
  snapshot->counter = counter != NULL ? g_ascii_strtoll (counter + 1, NULL, 10) : -1;
  snapshot->place = -1;
  snapshot->rank = -1;
  snapshot->seconds = -1;
  snapshot->twins = g_new0 (char *, 1);
  if (strspn (stage, "0123456789") == 2 && stage[2] == '_' && stage + 3 < end)
    {
      snapshot->place = (gint) g_ascii_strtoll (stage, NULL, 10);
      stage += 3;
    }
  snapshot->stage = g_strndup (stage, end - stage);
  return snapshot;
}

void
anf_snapshot_free (AnfSnapshot *snapshot)
{
  g_free (snapshot->path);
  g_free (snapshot->file);
  g_free (snapshot->stage);
  g_free (snapshot->program);
  g_free (snapshot->series);
  g_strfreev (snapshot->twins);
  g_free (snapshot->caveat);
  g_free (snapshot);
}

void
anf_snapshot_add_twin (AnfSnapshot *snapshot, const char *path)
{
  guint n_twins = g_strv_length (snapshot->twins);

  snapshot->twins = g_renew (char *, snapshot->twins, n_twins + 2);
  snapshot->twins[n_twins] = g_strdup (path);
  snapshot->twins[n_twins + 1] = NULL;
}

gint
anf_snapshot_compare_counters (gconstpointer a, gconstpointer b)
{
  const AnfSnapshot *first = *(AnfSnapshot *const *) a, *second = *(AnfSnapshot *const *) b;

  if (first->counter != second->counter)
    return (guint64) first->counter < (guint64) second->counter ? -1 : 1;
  return strcmp (first->file, second->file);
}

char *
anf_snapshot_describe_section (const AnfSnapshot *snapshot)
{
  GString *text = g_string_new (NULL);

  g_string_printf (text, "Compilation %u", snapshot->compilation);
  if (snapshot->program != NULL)
    g_string_append_printf (text, ", %s", snapshot->program);
  if (snapshot->rank >= 0)
    g_string_append_printf (text, ", rank %d", snapshot->rank);
  if (snapshot->series != NULL)
    g_string_append_printf (text, ", %s", snapshot->series);
  if (snapshot->caveat != NULL)
    g_string_append_printf (text, " (%s)", snapshot->caveat);
  return g_string_free (text, FALSE);
}

gboolean
anf_snapshot_begins_section (const AnfSnapshot *snapshot, const AnfSnapshot *above)
{
  return above == NULL || above->compilation != snapshot->compilation
         || g_strcmp0 (above->series, snapshot->series) != 0
         || g_strcmp0 (above->caveat, snapshot->caveat) != 0;
}
