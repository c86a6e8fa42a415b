#include "dump/folder.h"

#include "core/error.h"
#include "core/file.h"
#include "dump/producer.h"

#include <stdint.h>
#include <sys/stat.h>

#define MOST_FOLDER_DEPTH 4

/* Ours comes first, and gets what is left in doubt. */
static const AnfProducer *const producers[] = { &anf_own_producer, &anf_mindspore_producer,
                                                &anf_xla_producer };

#define N_PRODUCERS G_N_ELEMENTS (producers)
#define NO_PRODUCER N_PRODUCERS

typedef struct
{
  const char *root;
  GHashTable *visited;           /* the folders, by device and inode, since links may loop */
  GPtrArray *files[N_PRODUCERS]; /* of AnfListedFile */
} Walk;

static void
listed_file_free (gpointer data)
{
  AnfListedFile *listed = data;

  g_free (listed->path);
  g_free (listed->file);
  g_free (listed);
}

static gint
by_name (gconstpointer a, gconstpointer b)
{
  return strcmp (*(char *const *) a, *(char *const *) b);
}

static GPtrArray *
list_names (const char *path)
{
  g_autoptr (GDir) listing = g_dir_open (path, 0, NULL);
  GPtrArray *names;

  if (listing == NULL)
    return NULL;
  names = g_ptr_array_new_with_free_func (g_free);
  for (const char *name; (name = g_dir_read_name (listing)) != NULL;)
    if (*name != '.')
      g_ptr_array_add (names, g_strdup (name));
  g_ptr_array_sort (names, by_name);
  return names;
}

static guint
find_producer (const char *folder, const char *name)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);
  guint producer = 0;

  while (producer < N_PRODUCERS && !producers[producer]->wrote (path, name))
    producer++;
  return producer;
}

static gboolean
is_producers_folder (const char *name)
{
  for (guint i = 0; i < N_PRODUCERS; i++)
    if (producers[i]->makes_folder != NULL && producers[i]->makes_folder (name))
      return TRUE;
  return FALSE;
}

static gboolean
visit (Walk *walk, const char *path)
{
  struct stat status;

  return stat (path, &status) == 0 && S_ISDIR (status.st_mode)
         && g_hash_table_add (walk->visited, g_strdup_printf ("%ju:%ju", (uintmax_t) status.st_dev,
                                                              (uintmax_t) status.st_ino));
}

/* Returns FALSE if it is not a regular file. */
static gboolean
add_file (Walk *walk, guint producer, const char *file, const char *name)
{
  g_autofree char *path = g_build_filename (walk->root, file, NULL);
  AnfListedFile *listed;
  struct stat status;

  if (stat (path, &status) != 0 || !S_ISREG (status.st_mode))
    return FALSE;
  listed = g_new (AnfListedFile, 1);
  listed->path = g_steal_pointer (&path);
  listed->file = g_strdup (file);
  listed->name = listed->file + strlen (file) - strlen (name);
  listed->bytes = status.st_size;
  listed->modified = status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000;
  g_ptr_array_add (walk->files[producer], listed);
  return TRUE;
}

/* A dump may lie in a project's own folder, beside its data sets. So a sub-folder is entered only
 * if a producer is known to make it or has written beside it, and is left at once unless a producer
 * has written in it. */
static gboolean
walk_folder (Walk *walk, const char *folder, guint depth, GError **error)
{
  g_autofree char *path = g_build_filename (walk->root, folder, NULL);
  g_autoptr (GPtrArray) names = list_names (path);
  g_autofree guint *writers = NULL;
  guint host = NO_PRODUCER; /* gets the files that none knows */
  gboolean may_nest = FALSE;

  if (names == NULL)
    return anf_file_fail (error, "list", path);
  writers = g_new (guint, names->len);
  for (guint i = 0; i < names->len; i++)
    {
      writers[i] = find_producer (path, names->pdata[i]);
      host = MIN (host, writers[i]);
      may_nest |= writers[i] != NO_PRODUCER && producers[writers[i]]->makes_folder != NULL;
    }
  if (depth == 0 && host == NO_PRODUCER)
    host = 0;

  for (guint i = 0; i < names->len; i++)
    {
      const char *name = names->pdata[i];
      guint producer = writers[i] != NO_PRODUCER ? writers[i] : host;
      g_autofree char *file = g_build_filename (folder, name, NULL);
      g_autofree char *inner = g_build_filename (path, name, NULL);

      if (producer != NO_PRODUCER && (depth == 0 || producers[producer]->makes_folder != NULL)
          && add_file (walk, producer, file, name))
        continue;
      /* One that can't be listed doesn't stop the rest. */
      if (depth < MOST_FOLDER_DEPTH && (may_nest || is_producers_folder (name))
          && visit (walk, inner))
        walk_folder (walk, file, depth + 1, NULL);
    }
  return TRUE;
}

static void
other_file_free (gpointer data)
{
  AnfOtherFile *other = data;

  g_free (other->path);
  g_free (other->file);
  g_free (other);
}

AnfOtherFile *
anf_dump_add_other_file (AnfDump *dump, const AnfListedFile *listed, const char *kind)
{
  AnfOtherFile *other = g_new0 (AnfOtherFile, 1);

  other->path = g_strdup (listed->path);
  other->file = g_strdup (listed->file);
  other->kind = kind;
  g_ptr_array_add (dump->other_files, other);
  return other;
}

static gint
by_file (gconstpointer a, gconstpointer b)
{
  return strcmp ((*(AnfOtherFile *const *) a)->file, (*(AnfOtherFile *const *) b)->file);
}

static gint
by_compilation (gconstpointer a, gconstpointer b)
{
  return (gint) (*(AnfSnapshot *const *) a)->compilation
         - (gint) (*(AnfSnapshot *const *) b)->compilation;
}

static AnfDump *
dump_new (const char *path)
{
  AnfDump *dump = g_atomic_rc_box_new0 (AnfDump);

  dump->path = g_strdup (path);
  dump->snapshots = g_ptr_array_new_with_free_func ((GDestroyNotify) anf_snapshot_free);
  dump->other_files = g_ptr_array_new_with_free_func (other_file_free);
  return dump;
}

AnfDump *
anf_dump_list (const char *folder, GError **error)
{
  g_autoptr (AnfDump) dump = dump_new (folder);
  g_autoptr (GHashTable) visited = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Walk walk = { folder, visited };
  gboolean listed;

  for (guint i = 0; i < N_PRODUCERS; i++)
    walk.files[i] = g_ptr_array_new_with_free_func (listed_file_free);
  visit (&walk, folder);
  listed = walk_folder (&walk, "", 0, error);
  for (guint i = 0; i < N_PRODUCERS; i++)
    {
      if (i == 0 || walk.files[i]->len > 0)
        dump->plan_advice = producers[i]->plan_advice;
      producers[i]->arrange (dump, walk.files[i]);
      g_ptr_array_unref (walk.files[i]);
    }
  g_ptr_array_sort (dump->snapshots, by_compilation);
  g_ptr_array_sort (dump->other_files, by_file);
  return listed ? g_steal_pointer (&dump) : NULL;
}

static AnfSnapshot *
lone_snapshot_new (const char *path, const char *name)
{
  AnfSnapshot *snapshot = anf_snapshot_new (path, name);

  for (guint i = 0; i < N_PRODUCERS; i++)
    {
      char *stage = producers[i]->name_stage != NULL ? producers[i]->name_stage (name) : NULL;

      if (stage != NULL)
        {
          g_free (snapshot->stage);
          snapshot->stage = stage;
        }
    }
  return snapshot;
}

char *
anf_dump_list_settings (const char *format, const char *separator)
{
  GString *list = g_string_new (NULL);

  for (guint i = 0; i < N_PRODUCERS; i++)
    g_string_append_printf (g_string_append (list, i > 0 ? separator : ""), format,
                            producers[i]->name, producers[i]->settings);
  return g_string_free (list, FALSE);
}

AnfDump *
anf_dump_open (const char *path, GError **error)
{
  g_autoptr (AnfDump) dump = NULL;
  g_autofree char *name = g_path_get_basename (path);

  if (!g_file_test (path, G_FILE_TEST_EXISTS))
    return anf_fail_null (
        error, ANF_ERROR_INVALID,
        "there is no folder or file %s; to make a dump, run your model with SAVE_GRAPHS=2", path);
  if (g_file_test (path, G_FILE_TEST_IS_DIR))
    {
      dump = anf_dump_list (path, error);
      if (dump != NULL && dump->snapshots->len == 0)
        {
          g_autofree char *settings = anf_dump_list_settings ("for %s with %s", ", or ");

          return anf_fail_null (error, ANF_ERROR_INVALID,
                                "%s holds no snapshots; to make some, run your model %s, "
                                "where DIR is this folder",
                                path, settings);
        }
      return g_steal_pointer (&dump);
    }
  if (!anf_reader_knows (path))
    {
      /* Reading it fails with the formats that can be read. */
      g_autoptr (AnfModule) module = anf_module_read (path, error);

      if (module == NULL)
        return NULL;
    }
  dump = dump_new (path);
  g_ptr_array_add (dump->snapshots, lone_snapshot_new (path, name));
  anf_dump_new_compilation (dump);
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
  g_ptr_array_unref (dump->other_files);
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
