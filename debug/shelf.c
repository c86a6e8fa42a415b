#include "debug/shelf.h"

#include "dump/reader.h"

#include <stdio.h>
#include <xxhash.h>

/* A stage, the one before it, and the one that a series branches from. */
#define N_KEPT 3

typedef struct
{
  guint64 digest;
  AnfModule *module;
} Entry;

struct _AnfShelf
{
  Entry entries[N_KEPT]; /* the last one used comes first */
  GHashTable *digests;   /* snapshot -> guint64 */
};

AnfShelf *
anf_shelf_new (void)
{
  AnfShelf *shelf = g_new0 (AnfShelf, 1);

  shelf->digests = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  return shelf;
}

void
anf_shelf_free (AnfShelf *shelf)
{
  for (guint i = 0; i < N_KEPT; i++)
    g_clear_pointer (&shelf->entries[i].module, anf_module_unref);
  g_hash_table_unref (shelf->digests);
  g_free (shelf);
}

/* 0 if it can't be read. */
static guint64
digest_file (const char *path)
{
  FILE *stream = g_file_test (path, G_FILE_TEST_IS_REGULAR) ? fopen (path, "rbe") : NULL;
  guint64 digest = 0;
  char block[65536];

  if (stream == NULL)
    return 0;
  for (gsize length; (length = fread (block, 1, sizeof block, stream)) > 0;)
    digest = XXH3_64bits_withSeed (block, length, digest);
  fclose (stream);
  return digest;
}

static guint64
get_digest (AnfShelf *shelf, const AnfSnapshot *snapshot)
{
  if (!g_hash_table_contains (shelf->digests, snapshot))
    g_hash_table_insert (shelf->digests, (gpointer) snapshot,
                         g_memdup2 (&(guint64){ digest_file (snapshot->path) }, sizeof (guint64)));
  return *(guint64 *) g_hash_table_lookup (shelf->digests, snapshot);
}

AnfModule *
anf_shelf_read (AnfShelf *shelf, const AnfSnapshot *snapshot, GError **error)
{
  Entry entry = { get_digest (shelf, snapshot) };
  guint place = 0;

  while (place < N_KEPT - 1 && shelf->entries[place].digest != entry.digest)
    place++;
  if (entry.digest != 0 && shelf->entries[place].digest == entry.digest)
    entry = shelf->entries[place];
  else
    {
      entry.module = anf_module_read (snapshot->path, error);
      if (entry.module == NULL)
        return NULL;
      g_clear_pointer (&shelf->entries[place].module, anf_module_unref);
    }
  memmove (shelf->entries + 1, shelf->entries, place * sizeof (Entry));
  shelf->entries[0] = entry;
  return anf_module_ref (entry.module);
}

AnfDiff *
anf_shelf_diff (AnfShelf *shelf, const AnfSnapshot *before, const AnfSnapshot *after)
{
  g_autoptr (AnfModule) earlier = anf_shelf_read (shelf, before, NULL);
  g_autoptr (AnfModule) later = anf_shelf_read (shelf, after, NULL);

  return earlier != NULL && later != NULL && earlier != later ? anf_diff_new (earlier, later, NULL)
                                                              : NULL;
}
