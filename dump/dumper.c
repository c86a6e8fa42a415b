#include "dump/dumper.h"

#include "core/error.h"
#include "core/file.h"
#include "dump/data.h"
#include "dump/dot/dot.h"
#include "dump/folder.h"
#include "dump/text/text.h"
#include "dump/timings.h"
#include "ir/build.h"

#include <dirent.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

enum
{
  LEVEL_OFF,
  LEVEL_ENDS,
  LEVEL_EVERY_STAGE,
  LEVEL_WITH_DOT
};

struct _AnfDumper
{
  guint level;
  char *folder;
  char *variant;
  gboolean wants_data;
  gboolean has_failed;
  char *last_path;
  GHashTable *stored_paths;
};

static GPrivate diversion = G_PRIVATE_INIT (g_free);

/* A script may compile a thousand functions, and should hear of each @subject once. */
static gboolean
is_first_warning (const char *subject)
{
  static GMutex mutex;
  static GHashTable *warned;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mutex);

  if (warned == NULL)
    warned = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  return g_hash_table_add (warned, g_strdup (subject));
}

/* Returns the name under which a setting is set, ours or else MindSpore's, or NULL. */
static const char *
find_variable (const char *ours, const char *mindspores)
{
  for (const char *const *name = (const char *[]){ ours, mindspores, NULL }; *name != NULL; name++)
    if (g_getenv (*name) != NULL && *g_getenv (*name) != '\0')
      return *name;
  return NULL;
}

/* A wrong value counts as 0, which writes the least. */
static guint
read_number (const char *name, guint most, guint unset, const char *consequence)
{
  g_autofree char *setting = NULL;
  g_autofree char *value = NULL;
  guint64 number;

  if (name == NULL)
    return unset;
  value = g_strstrip (g_strdup (g_getenv (name)));
  if (g_ascii_string_to_unsigned (value, 10, 0, most, &number, NULL))
    return number;
  setting = g_strconcat (name, "=", value, NULL);
  if (is_first_warning (setting))
    anf_warn ("%s is '%s', but must be a number from 0 to %u; %s", name, value, most, consequence);
  return 0;
}

static AnfDumper *
dumper_new (guint level, const char *folder, const char *variant, gboolean wants_data)
{
  GHashTable *paths = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  return g_memdup2 (&(AnfDumper){ level, g_strdup (folder), g_strdup (variant), wants_data,
                                  .stored_paths = paths },
                    sizeof (AnfDumper));
}

AnfDumper *
anf_dumper_new_from_environment (const char *variant)
{
  const char *diverted = g_private_get (&diversion), *path_variable;
  guint level;

  if (diverted != NULL)
    return *diverted != '\0' ? dumper_new (LEVEL_EVERY_STAGE, diverted, variant, TRUE) : NULL;
  level = read_number (find_variable ("SAVE_GRAPHS", "MS_DEV_SAVE_GRAPHS"), LEVEL_WITH_DOT,
                       LEVEL_OFF, "no snapshots are written");
  if (level == LEVEL_OFF)
    return NULL;
  path_variable = find_variable ("SAVE_GRAPHS_PATH", "MS_DEV_SAVE_GRAPHS_PATH");
  return dumper_new (level, path_variable != NULL ? g_getenv (path_variable) : "ir", variant,
                     read_number (find_variable ("SAVE_GRAPHS_DATA", NULL), 1, 1,
                                  "weights and inputs are left out"));
}

void
anf_dumper_divert (const char *folder)
{
  g_private_replace (&diversion, g_strdup (folder));
}

void
anf_dumper_free (AnfDumper *dumper)
{
  g_free (dumper->folder);
  g_free (dumper->variant);
  g_free (dumper->last_path);
  g_hash_table_unref (dumper->stored_paths);
  g_free (dumper);
}

gboolean
anf_dumper_wants_every_stage (const AnfDumper *dumper)
{
  return dumper->level >= LEVEL_EVERY_STAGE;
}

gboolean
anf_dumper_wants_data (const AnfDumper *dumper)
{
  return dumper->wants_data;
}

static gboolean
prepare_folder (const char *folder, GError **error)
{
  g_autofree char *build_file = g_build_filename (folder, "meson.build", NULL);

  if (g_file_test (build_file, G_FILE_TEST_EXISTS))
    return anf_fail (error, ANF_ERROR_INVALID,
                     "the folder %s holds a meson.build, so it is source code", folder);
  return g_mkdir_with_parents (folder, 0777) == 0
         || anf_file_fail (error, "create the folder", folder);
}

static AnfFileDraft *
draft_text (const char *folder, GString *text, GError **error)
{
  g_autoptr (AnfFileDraft) draft = anf_file_draft_new (folder, error);
  gboolean is_written = draft != NULL && anf_file_draft_append (draft, text->str, text->len, error);

  g_string_free (text, TRUE);
  return is_written ? g_steal_pointer (&draft) : NULL;
}

static gint64
next_counter (DIR *listing)
{
  gint64 counter = 0;

  for (struct dirent *entry; (entry = readdir (listing)) != NULL;)
    counter = MAX (counter, anf_snapshot_counter (entry->d_name) + 1);
  return counter;
}

static gboolean
publish_as (AnfFileDraft *draft, const char *folder, const char *stem, const char *extension,
            GError **error)
{
  g_autofree char *file = g_strconcat (stem, extension, NULL);
  g_autofree char *path = g_build_filename (folder, file, NULL);

  return anf_file_draft_publish (draft, path, error);
}

/* Names the drafts with the folder's next counter, and returns the name of the .ir file. The lock
 * keeps two processes from taking one number; where there are no locks, still nothing is replaced.
 */
static char *
publish (const char *folder, const char *prefix, AnfFileDraft *ir, AnfFileDraft *dot,
         GError **error)
{
  DIR *listing = opendir (folder);
  g_autofree char *stem = NULL;
  gboolean is_published;

  if (listing == NULL)
    {
      anf_file_fail (error, "list", folder);
      return NULL;
    }
  TEMP_FAILURE_RETRY (flock (dirfd (listing), LOCK_EX));
  stem = g_strdup_printf ("%s_%04" G_GINT64_FORMAT, prefix, next_counter (listing));
  is_published = publish_as (ir, folder, stem, ".ir", error)
                 && (dot == NULL || publish_as (dot, folder, stem, ".dot", error));
  flock (dirfd (listing), LOCK_UN);
  closedir (listing);
  return is_published ? g_strconcat (stem, ".ir", NULL) : NULL;
}

static char *
try_to_write (const AnfDumper *dumper, const AnfModule *module, const char *prefix, GError **error)
{
  g_autoptr (AnfFileDraft) ir = NULL;
  g_autoptr (AnfFileDraft) dot = NULL;

  /* The data comes first, so that a snapshot that exists can be run. */
  if (!prepare_folder (dumper->folder, error)
      || (dumper->wants_data
          && !anf_data_store (module, dumper->folder, dumper->stored_paths, error)))
    return NULL;
  ir = draft_text (dumper->folder, anf_text_print (module), error);
  if (ir == NULL)
    return NULL;
  if (dumper->level == LEVEL_WITH_DOT)
    {
      dot = draft_text (dumper->folder, anf_dot_print (module), error);
      if (dot == NULL)
        return NULL;
    }
  return publish (dumper->folder, prefix, ir, dot, error);
}

static void
give_up (AnfDumper *dumper, const GError *error)
{
  dumper->has_failed = TRUE;
  if (is_first_warning (dumper->folder))
    anf_warn ("%s; going on without snapshots. Set SAVE_GRAPHS_PATH to another folder.",
              error->message);
}

static char *
write_snapshot (AnfDumper *dumper, const AnfModule *module, const char *prefix)
{
  g_autoptr (GError) error = NULL;
  char *file;

  if (dumper->has_failed)
    return NULL;
  file = try_to_write (dumper, module, prefix, &error);
  if (file == NULL)
    give_up (dumper, error);
  return file;
}

/* From the contents alone, so that two runs of one script write the same text. */
static void
take_fingerprint (const AnfDumper *dumper, AnfModule *module)
{
  g_autoptr (GString) text = g_string_append (anf_text_print (module), dumper->variant);
  g_autofree char *fingerprint =
      g_strdup_printf ("%016" G_GINT64_MODIFIER "x", XXH3_64bits (text->str, text->len));

  module->compilation = anf_module_intern (module, fingerprint);
}

void
anf_dumper_write (AnfDumper *dumper, AnfModule *module, guint place, double seconds)
{
  g_autofree char *prefix = g_strdup_printf ("%02u_%s", place, module->stage);
  g_autofree char *file = NULL;
  g_autofree char *path = NULL;

  anf_data_name_files (module, dumper->wants_data);
  if (module->compilation == NULL)
    take_fingerprint (dumper, module);
  file = write_snapshot (dumper, module, prefix);
  if (file == NULL)
    return;
  anf_timings_append (dumper->folder, file, seconds);
  path = g_build_filename (dumper->folder, file, NULL);
  g_free (dumper->last_path);
  dumper->last_path = g_canonicalize_filename (path, NULL);
}

const char *
anf_dumper_get_last_path (const AnfDumper *dumper)
{
  return dumper != NULL && !dumper->has_failed ? dumper->last_path : NULL;
}

void
anf_dumper_write_source (AnfDumper *dumper, const char *kernel, const char *source)
{
  g_autofree char *path = anf_data_kernel_path (dumper->folder, kernel);
  g_autofree char *folder = g_path_get_dirname (path);
  g_autoptr (GError) error = NULL;

  if (!dumper->has_failed && !g_file_test (path, G_FILE_TEST_EXISTS)
      && !(prepare_folder (dumper->folder, &error)
           && (g_mkdir_with_parents (folder, 0777) == 0
               || anf_file_fail (&error, "create the folder", folder))
           && anf_file_write (path, source, strlen (source), &error)))
    give_up (dumper, error);
}

char *
anf_dumper_write_failure (AnfDumper *dumper, AnfModule *module)
{
  g_autofree char *file = NULL;

  anf_data_name_files (module, dumper->wants_data);
  file = write_snapshot (dumper, module, ANF_FAILURE_STAGE);
  return file != NULL ? g_build_filename (dumper->folder, file, NULL) : NULL;
}
