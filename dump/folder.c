#include "dump/folder.h"

#include "core/error.h"
#include "core/file.h"
#include "core/text.h"
#include "dump/reader.h"
#include "dump/text/text.h"
#include "dump/timings.h"

#define MOST_COUNTER_DIGITS 15
#define HEADER_BYTES 32768

/* The snapshots of one compilation so far. */
typedef struct
{
  char *fingerprint; /* NULL if it is not known */
  const AnfSnapshot *last;
} Series;

/* Where the "_CCCC" before the extension begins, or NULL. */
static const char *
find_counter (const char *file)
{
  const char *mark = strrchr (file, '_');
  gsize n_digits = mark != NULL ? strspn (mark + 1, "0123456789") : 0;

  return n_digits >= 4 && n_digits <= MOST_COUNTER_DIGITS
                 && mark + 1 + n_digits == strrchr (file, '.')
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

static AnfSnapshot *
snapshot_new (const char *path)
{
  AnfSnapshot *snapshot = g_new0 (AnfSnapshot, 1);
  const char *stage, *end;

  snapshot->path = g_strdup (path);
  stage = snapshot->file = g_path_get_basename (path);
  snapshot->counter = anf_snapshot_counter (snapshot->file);
  snapshot->place = -1;
  snapshot->seconds = -1;
  end = snapshot->counter >= 0 ? find_counter (snapshot->file) : strrchr (snapshot->file, '.');
  if (strspn (stage, "0123456789") == 2 && stage[2] == '_' && stage + 3 < end)
    {
      snapshot->place = (gint) g_ascii_strtoll (stage, NULL, 10);
      stage += 3;
    }
  snapshot->stage = g_strndup (stage, end - stage);
  return snapshot;
}

static void
snapshot_free (gpointer data)
{
  AnfSnapshot *snapshot = data;

  g_free (snapshot->path);
  g_free (snapshot->file);
  g_free (snapshot->stage);
  g_free (snapshot);
}

static char *
read_fingerprint (const char *path)
{
  gsize length;
  g_autofree char *text = anf_file_read (path, HEADER_BYTES, &length, NULL);
  g_autoptr (AnfModule) header = NULL;

  if (text != NULL)
    text = anf_text_decode (text, &length, NULL);
  if (text != NULL)
    header = anf_text_parse_header (text, length, path, NULL);
  return header != NULL ? g_strdup (header->compilation) : NULL;
}

static gboolean
is_failure (const AnfSnapshot *snapshot)
{
  return g_str_equal (snapshot->stage, ANF_FAILURE_STAGE);
}

/* Two processes may have dumped at once, even the same model. A snapshot continues the series of
 * its fingerprint that has come closest to its stage. If all are past it, the newest has been
 * compiled for another shape. */
static Series *
find_series (GArray *all, const AnfSnapshot *snapshot, const char *fingerprint)
{
  Series *newest = NULL, *closest = NULL;

  if (is_failure (snapshot) ? fingerprint == NULL : snapshot->place <= 0)
    return NULL;
  for (guint i = 0; i < all->len; i++)
    {
      Series *series = &g_array_index (all, Series, i);
      gint reached = series->last->place;

      if (fingerprint != NULL && series->fingerprint != NULL
              ? !g_str_equal (series->fingerprint, fingerprint)
              : reached < 0)
        continue;
      newest = series;
      if (reached >= 0 && reached < snapshot->place
          && (closest == NULL || reached >= closest->last->place))
        closest = series;
    }
  return closest != NULL ? closest : newest;
}

static void
clear_series (gpointer series)
{
  g_free (((Series *) series)->fingerprint);
}

static void
link_compilations (GPtrArray *snapshots)
{
  g_autoptr (GArray) all = g_array_new (FALSE, TRUE, sizeof (Series));

  g_array_set_clear_func (all, clear_series);
  for (guint i = 0; i < snapshots->len; i++)
    {
      AnfSnapshot *snapshot = snapshots->pdata[i];
      g_autofree char *fingerprint = read_fingerprint (snapshot->path);
      Series *series = find_series (all, snapshot, fingerprint);

      if (series == NULL)
        {
          g_array_set_size (all, all->len + 1);
          series = &g_array_index (all, Series, all->len - 1);
        }
      if (series->fingerprint == NULL)
        series->fingerprint = g_steal_pointer (&fingerprint);
      snapshot->compilation = series - (Series *) all->data;
      snapshot->previous = series->last;
      while (!is_failure (snapshot) && snapshot->previous != NULL
             && (snapshot->previous->place >= snapshot->place || is_failure (snapshot->previous)))
        snapshot->previous = snapshot->previous->previous;
      series->last = snapshot;
    }
}

/* Files without a counter come last. */
static gint
by_counter (gconstpointer a, gconstpointer b)
{
  const AnfSnapshot *first = *(AnfSnapshot *const *) a, *second = *(AnfSnapshot *const *) b;

  if (first->counter != second->counter)
    return (guint64) first->counter < (guint64) second->counter ? -1 : 1;
  return strcmp (first->file, second->file);
}

static gint
by_compilation (gconstpointer a, gconstpointer b)
{
  return (gint) (*(AnfSnapshot *const *) a)->compilation
         - (gint) (*(AnfSnapshot *const *) b)->compilation;
}

static gboolean
list_folder (AnfDump *dump, GError **error)
{
  g_autoptr (GDir) listing = g_dir_open (dump->path, 0, NULL);
  g_autoptr (GHashTable) timings = NULL;

  if (listing == NULL)
    return anf_file_fail (error, "list", dump->path);
  timings = anf_timings_read (dump->path);
  for (const char *file; (file = g_dir_read_name (listing)) != NULL;)
    {
      g_autofree char *path = g_build_filename (dump->path, file, NULL);
      const double *seconds = g_hash_table_lookup (timings, file);
      AnfSnapshot *snapshot;

      if (*file == '.' || !anf_file_has_extension (file, ".ir")
          || !g_file_test (path, G_FILE_TEST_IS_REGULAR))
        continue;
      snapshot = snapshot_new (path);
      if (seconds != NULL)
        snapshot->seconds = *seconds;
      g_ptr_array_add (dump->snapshots, snapshot);
    }
  if (dump->snapshots->len == 0)
    return anf_fail (error, ANF_ERROR_INVALID,
                     "%s holds no snapshots; to make some, run your model with SAVE_GRAPHS=2",
                     dump->path);

  g_ptr_array_sort (dump->snapshots, by_counter);
  link_compilations (dump->snapshots);
  g_ptr_array_sort (dump->snapshots, by_compilation);
  return TRUE;
}

AnfDump *
anf_dump_open (const char *path, GError **error)
{
  g_autoptr (AnfDump) dump = g_atomic_rc_box_new0 (AnfDump);

  dump->path = g_strdup (path);
  dump->snapshots = g_ptr_array_new_with_free_func (snapshot_free);
  if (!g_file_test (path, G_FILE_TEST_EXISTS))
    return anf_fail_null (
        error, ANF_ERROR_INVALID,
        "there is no folder or file %s; to make a dump, run your model with SAVE_GRAPHS=2", path);
  if (g_file_test (path, G_FILE_TEST_IS_DIR))
    return list_folder (dump, error) ? g_steal_pointer (&dump) : NULL;
  if (!anf_reader_knows (path))
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED,
                          "%s: only folders, .ir and .onnx files can be opened", path);
  g_ptr_array_add (dump->snapshots, snapshot_new (path));
  return g_steal_pointer (&dump);
}

AnfDump *
anf_dump_ref (AnfDump *dump)
{
  return g_atomic_rc_box_acquire (dump);
}

static void
dump_clear (gpointer data)
{
  AnfDump *dump = data;

  g_free (dump->path);
  g_ptr_array_unref (dump->snapshots);
}

void
anf_dump_unref (AnfDump *dump)
{
  g_atomic_rc_box_release_full (dump, dump_clear);
}

char *
anf_snapshot_resolve (const char *spec, GError **error)
{
  const char *colon = strrchr (spec, ':');
  g_autoptr (AnfDump) dump = NULL;
  g_autofree char *path = NULL;
  gint64 row;

  if (colon == NULL || g_file_test (spec, G_FILE_TEST_EXISTS)
      || !g_ascii_string_to_signed (colon + 1, 10, G_MININT64, G_MAXINT64, &row, NULL))
    return g_strdup (spec);
  path = g_strndup (spec, colon - spec);
  dump = anf_dump_open (path, error);
  if (dump == NULL)
    return NULL;
  if (row < 0 || row >= dump->snapshots->len)
    return anf_fail_null (error, ANF_ERROR_INVALID, "%s has no row %s; its rows are 0 to %u", path,
                          colon + 1, dump->snapshots->len - 1);
  return g_strdup (anf_dump_snapshot (dump, row)->path);
}
