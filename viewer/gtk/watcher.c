#include "viewer/gtk/watcher.h"

#include "core/file.h"

#define POLL_MILLISECONDS 500

typedef struct
{
  char *path;
  GHashTable *watched; /* a set of the paths whose times are looked at */
  guint64 stamp;       /* of those, just before they were listed */
  gboolean is_new;     /* the last look listed it again */
  AnfDump *dump;
  guint64 dump_stamp; /* of its snapshots */
  GError *error;
} Listing;

struct _AnfWatcher
{
  GObject parent;
  char *path;
  AnfDump *dump;
  guint64 dump_stamp;
  GError *error;
  Listing *listing; /* NULL while the thread has it */
  GCancellable *cancellable;
  guint timeout;
};

G_DEFINE_FINAL_TYPE (AnfWatcher, anf_watcher, G_TYPE_OBJECT)

static guint listed_signal;

static void
listing_free (Listing *listing)
{
  g_free (listing->path);
  g_hash_table_unref (listing->watched);
  g_clear_pointer (&listing->dump, anf_dump_unref);
  g_clear_error (&listing->error);
  g_free (listing);
}

/* Never 0. */
static guint64
read_stamp (GHashTable *paths)
{
  GHashTableIter iter;
  gpointer path;
  guint64 stamp = 1;

  g_hash_table_iter_init (&iter, paths);
  while (g_hash_table_iter_next (&iter, &path, NULL))
    stamp += 2 * (guint64) anf_file_stamp (path);
  return stamp;
}

static guint64
read_dump_stamp (const AnfDump *dump)
{
  guint64 stamp = 0;

  for (guint row = 0; dump != NULL && row < dump->snapshots->len; row++)
    stamp += anf_file_stamp (anf_dump_snapshot (dump, row)->path);
  return stamp;
}

/* The snapshots, which may be written in place, the sub-folders that hold them, and those that may
 * be about to. */
static void
watch_more (Listing *listing)
{
  g_autoptr (GDir) children = g_dir_open (listing->path, 0, NULL);

  for (guint row = 0;
       children != NULL && listing->dump != NULL && row < listing->dump->snapshots->len; row++)
    {
      const char *path = anf_dump_snapshot (listing->dump, row)->path;

      g_hash_table_add (listing->watched, g_strdup (path));
      g_hash_table_add (listing->watched, g_path_get_dirname (path));
    }
  for (const char *name; children != NULL && (name = g_dir_read_name (children)) != NULL;)
    {
      g_autofree char *path =
          strchr (name, '.') == NULL ? g_build_filename (listing->path, name, NULL) : NULL;

      if (path != NULL && g_file_test (path, G_FILE_TEST_IS_DIR))
        g_hash_table_add (listing->watched, g_steal_pointer (&path));
    }
}

/* A path that is found here changes the next stamp, so what was written meanwhile is not missed. */
static void
look_in_thread (GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  Listing *listing = data;
  guint64 stamp = read_stamp (listing->watched);

  listing->is_new = stamp != listing->stamp;
  listing->stamp = stamp;
  if (listing->is_new && g_file_test (listing->path, G_FILE_TEST_EXISTS))
    {
      listing->dump = (g_file_test (listing->path, G_FILE_TEST_IS_DIR)
                           ? anf_dump_list
                           : anf_dump_open) (listing->path, &listing->error);
      if (listing->dump != NULL && listing->dump->snapshots->len == 0)
        g_clear_pointer (&listing->dump, anf_dump_unref);
      listing->dump_stamp = read_dump_stamp (listing->dump);
      watch_more (listing);
    }
  g_task_return_pointer (task, listing, (GDestroyNotify) listing_free);
}

static gboolean
have_same_files (const AnfDump *a, const AnfDump *b)
{
  gboolean same = a != NULL && b != NULL && a->snapshots->len == b->snapshots->len
                  && a->other_files->len == b->other_files->len;

  for (guint row = 0; same && row < a->snapshots->len; row++)
    same = g_str_equal (anf_dump_snapshot (a, row)->path, anf_dump_snapshot (b, row)->path);
  return same;
}

static gboolean look (gpointer data);

static void
on_looked (GObject *source, GAsyncResult *result, gpointer data)
{
  Listing *listing = g_task_propagate_pointer (G_TASK (result), NULL);
  AnfWatcher *self = data;
  gboolean is_new;

  /* The watcher is gone. */
  if (listing == NULL)
    return;
  self->listing = listing;
  self->timeout = g_timeout_add (POLL_MILLISECONDS, look, self);
  is_new =
      listing->is_new
      && (!have_same_files (self->dump, listing->dump) || self->dump_stamp != listing->dump_stamp);
  if (is_new)
    {
      g_clear_pointer (&self->dump, anf_dump_unref);
      g_clear_error (&self->error);
      self->dump = g_steal_pointer (&listing->dump);
      self->dump_stamp = listing->dump_stamp;
      self->error = g_steal_pointer (&listing->error);
    }
  g_clear_pointer (&listing->dump, anf_dump_unref);
  if (is_new)
    g_signal_emit (self, listed_signal, 0);
}

static gboolean
look (gpointer data)
{
  AnfWatcher *self = data;
  g_autoptr (GTask) task = g_task_new (NULL, self->cancellable, on_looked, self);

  self->timeout = 0;
  g_task_set_task_data (task, g_steal_pointer (&self->listing), NULL);
  g_task_run_in_thread (task, look_in_thread);
  return G_SOURCE_REMOVE;
}

AnfWatcher *
anf_watcher_new (const char *path)
{
  AnfWatcher *self = g_object_new (ANF_TYPE_WATCHER, NULL);

  self->path = g_strdup (path);
  self->cancellable = g_cancellable_new ();
  self->listing = g_new0 (Listing, 1);
  self->listing->path = g_strdup (path);
  self->listing->watched = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_hash_table_add (self->listing->watched, g_strdup (path));
  look (self);
  return self;
}

const char *
anf_watcher_get_path (AnfWatcher *self)
{
  return self->path;
}

AnfDump *
anf_watcher_get_dump (AnfWatcher *self)
{
  return self->dump;
}

const GError *
anf_watcher_get_error (AnfWatcher *self)
{
  return self->error;
}

static void
anf_watcher_finalize (GObject *object)
{
  AnfWatcher *self = ANF_WATCHER (object);

  g_cancellable_cancel (self->cancellable);
  g_object_unref (self->cancellable);
  g_clear_handle_id (&self->timeout, g_source_remove);
  g_clear_pointer (&self->listing, listing_free);
  g_clear_pointer (&self->dump, anf_dump_unref);
  g_clear_error (&self->error);
  g_free (self->path);
  G_OBJECT_CLASS (anf_watcher_parent_class)->finalize (object);
}

static void
anf_watcher_class_init (AnfWatcherClass *class)
{
  G_OBJECT_CLASS (class)->finalize = anf_watcher_finalize;
  listed_signal = g_signal_new ("listed", ANF_TYPE_WATCHER, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                G_TYPE_NONE, 0);
}

static void
anf_watcher_init (AnfWatcher *self)
{
}
