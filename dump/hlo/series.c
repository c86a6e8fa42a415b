/* Each module's snapshots form one line, in the order of their numbers. */
#include "dump/hlo/folder.h"

typedef struct
{
  GPtrArray *files; /* of AnfHloFile, in order; never empty */
  const char *caveat;
} Module;

static AnfHloFile *
file_of (const Module *module, guint i)
{
  return module->files->pdata[i];
}

static Module *
add_module (GPtrArray *modules, const char *caveat)
{
  Module *module = g_new (Module, 1);

  *module = (Module){ g_ptr_array_new (), caveat };
  g_ptr_array_add (modules, module);
  return module;
}

static void
module_free (gpointer module)
{
  g_ptr_array_unref (((Module *) module)->files);
  g_free (module);
}

/* XLA leaves the module's name out of just those files' names that would be too long with it. */
static void
restore_names (GPtrArray *files)
{
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < files->len; i++)
    {
      const AnfHloFile *file = files->pdata[i];

      if (*file->module != '\0')
        g_hash_table_insert (names, file->owner, file->module);
    }
  for (guint i = 0; i < files->len; i++)
    {
      AnfHloFile *file = files->pdata[i];
      const char *name = g_hash_table_lookup (names, file->owner);

      if (*file->module == '\0' && name != NULL)
        {
          g_free (file->module);
          file->module = g_strdup (name);
        }
    }
}

/* A longer number is a larger one. */
static gint
compare_modules (const AnfHloFile *a, const AnfHloFile *b)
{
  if (strlen (a->owner) != strlen (b->owner))
    return strlen (a->owner) < strlen (b->owner) ? -1 : 1;
  return g_str_equal (a->owner, b->owner) ? strcmp (a->module, b->module)
                                          : strcmp (a->owner, b->owner);
}

static gint
by_module_and_moment (gconstpointer a, gconstpointer b)
{
  const AnfHloFile *first = *(AnfHloFile *const *) a, *second = *(AnfHloFile *const *) b;

  if (compare_modules (first, second) != 0)
    return compare_modules (first, second);
  if (first->moment != second->moment)
    return (gint) first->moment - (gint) second->moment;
  return anf_snapshot_compare_counters (&first->snapshot, &second->snapshot);
}

/* The first file whose number the next has too, or the count of files. */
static guint
find_repeat (const Module *module)
{
  for (guint i = 0; i + 1 < module->files->len; i++)
    if (file_of (module, i)->moment == ANF_HLO_NUMBERED
        && file_of (module, i)->snapshot->counter == file_of (module, i + 1)->snapshot->counter)
      return i;
  return module->files->len;
}

/* A new process counts from 0 again. Where it has used a number for another pass, the files that
 * are older than its first are left over. A copy may have lost the times, so they must explain
 * every repeat, and leave a run that begins at 0. */
static void
split_off_leftovers (GPtrArray *modules, Module *module)
{
  g_autoptr (GPtrArray) fresh = g_ptr_array_new (), stale = g_ptr_array_new ();
  gint64 start = file_of (module, 0)->listed->modified, expected = 0;

  if (find_repeat (module) == module->files->len || file_of (module, 0)->moment != ANF_HLO_FIRST)
    return;
  for (guint i = 0; i < module->files->len; i++)
    {
      AnfHloFile *file = file_of (module, i);
      gboolean is_fresh = file->listed->modified >= start;

      if (is_fresh && file->moment == ANF_HLO_NUMBERED && file->snapshot->counter != expected++)
        return;
      g_ptr_array_add (is_fresh ? fresh : stale, file);
    }
  if (expected == 0)
    return;
  g_ptr_array_set_size (module->files, 0);
  g_ptr_array_extend (module->files, fresh, NULL, NULL);
  g_ptr_array_extend (add_module (modules, ANF_LEFT_OVER)->files, stale, NULL, NULL);
}

static gboolean
is_named_by_hand (const AnfHloFile *file)
{
  return g_str_equal (file->owner, file->listed->file);
}

/* Most modules are one op that ran outside the program's own functions, so the largest come first.
 * Files that people have named follow, in the order of those names. */
static gint
by_interest (gconstpointer a, gconstpointer b)
{
  const Module *first = *(Module *const *) a, *second = *(Module *const *) b;
  const AnfHloFile *one = file_of (first, 0), *other = file_of (second, 0);

  if ((first->caveat == NULL) != (second->caveat == NULL))
    return first->caveat == NULL ? -1 : 1;
  if (is_named_by_hand (one) != is_named_by_hand (other))
    return is_named_by_hand (one) ? 1 : -1;
  if (is_named_by_hand (one))
    return strcmp (one->owner, other->owner);
  return (one->listed->bytes < other->listed->bytes) - (one->listed->bytes > other->listed->bytes);
}

static void
add_compilation (AnfDump *dump, const Module *module)
{
  guint compilation = anf_dump_new_compilation (dump), repeat = find_repeat (module);
  const AnfSnapshot *previous = NULL;

  for (guint i = 0; i < module->files->len; i++)
    {
      AnfHloFile *file = file_of (module, i);
      AnfSnapshot *snapshot = g_steal_pointer (&file->snapshot);
      gboolean is_in_doubt = i >= repeat && file->moment == ANF_HLO_NUMBERED;

      snapshot->compilation = compilation;
      snapshot->program = *file->module != '\0' ? g_strdup (file->module) : NULL;
      snapshot->caveat = g_strdup (module->caveat != NULL ? module->caveat
                                   : is_in_doubt          ? ANF_MAYBE_LEFT_OVER
                                                          : NULL);
      if (file->moment == ANF_HLO_ASIDE && i > 0)
        snapshot->series = g_strdup (snapshot->stage);
      else
        {
          snapshot->previous = previous;
          previous = snapshot;
        }
      g_ptr_array_add (dump->snapshots, snapshot);
    }
}

void
anf_hlo_link (AnfDump *dump, GPtrArray *files)
{
  g_autoptr (GPtrArray) modules = g_ptr_array_new_with_free_func (module_free);
  Module *module = NULL;

  restore_names (files);
  g_ptr_array_sort (files, by_module_and_moment);
  for (guint i = 0; i < files->len; i++)
    {
      if (module == NULL || compare_modules (file_of (module, 0), files->pdata[i]) != 0)
        module = add_module (modules, NULL);
      g_ptr_array_add (module->files, files->pdata[i]);
    }
  for (guint i = modules->len; i-- > 0;)
    split_off_leftovers (modules, modules->pdata[i]);
  g_ptr_array_sort (modules, by_interest);
  for (guint i = 0; i < modules->len; i++)
    add_compilation (dump, modules->pdata[i]);
}
