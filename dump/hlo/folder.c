/* XLA names a file [TIMESTAMP.]module_NNNN[.MODULE].WHAT. A module's name may have dots and numbers
 * of its own, so WHAT is found from the end. */
#include "dump/hlo/folder.h"

#include "core/file.h"
#include "dump/hlo/buffers.h"
#include "dump/hlo/hlo.h"

#define DIGITS "0123456789"
#define FIRST_STAGE "before_optimizations"
#define LAST_STAGE "after_optimizations"
#define LEAST_STEP_DIGITS 4
#define MOST_STEP_DIGITS 15

static const struct
{
  const char *suffix;
  const char *kind;
} kinds[] = {
  { ANF_HLO_BUFFERS_SUFFIX, "buffer assignment" },
  { ANF_HLO_RANGES_SUFFIX, "live range table" },
  { "-buffer-assignment-values.txt", "value table" },
  { "-memory-usage-report.txt", "memory report" },
  { ".debug_options", "option list" },
  { ".ll", "LLVM file" },
  { ".ptx", "PTX file" },
  { ".o", "object file" },
  { ".mlir", "MLIR file" },
  { ".pb", "protobuf file" },
  { ".pb.gz", "protobuf file" },
  { ".pbtxt", "protobuf file" },
  { ".textproto", "protobuf file" },
  { ".html", "web page" },
  { ".dot", "drawing" },
};

/* What follows "[TIMESTAMP.]module_NNNN" at the start of @name, or NULL. */
static const char *
skip_owner (const char *name)
{
  gsize n_digits = strspn (name, DIGITS);

  if (n_digits > 0 && name[n_digits] == '.')
    name += n_digits + 1;
  if (!g_str_has_prefix (name, "module_"))
    return NULL;
  name += strlen ("module_");
  n_digits = strspn (name, DIGITS);
  return n_digits >= LEAST_STEP_DIGITS && name[n_digits] == '.' ? name + n_digits : NULL;
}

static gboolean
is_step_number (const char *word)
{
  gsize length = strlen (word);

  return length >= LEAST_STEP_DIGITS && length <= MOST_STEP_DIGITS
         && strspn (word, DIGITS) == length;
}

static const char *
skip_prefix (const char *word, const char *prefix)
{
  return g_str_has_prefix (word, prefix) ? word + strlen (prefix) : word;
}

/* @words are PIPELINE.after_PASS.before_NEXT, or PASS.STEP from within a pass. */
static char *
name_step (char **words)
{
  g_autofree char *rest = g_strjoinv (".", words + 1);
  char *next = g_strrstr (rest, ".before_");

  if (next == NULL)
    return g_strdup_printf ("%s: %s", words[0], skip_prefix (rest, "after_"));
  *next = '\0';
  if (g_str_equal (rest, "after_pipeline-start"))
    return g_strconcat ("start of ", words[0], NULL);
  return g_strdup (skip_prefix (rest, "after_"));
}

/* Fills in all but the file's owner, from what follows that in its name. */
static void
read_words (AnfHloFile *file, char **words)
{
  AnfSnapshot *snapshot = file->snapshot;
  guint last = g_strv_length (words) - 1, n_own = last; /* the words of the module's name */
  g_autofree char *after_name = NULL;

  g_clear_pointer (&snapshot->stage, g_free);
  if (g_str_equal (words[last], FIRST_STAGE))
    file->moment = ANF_HLO_FIRST;
  else if (g_str_has_suffix (words[last], LAST_STAGE))
    {
      file->moment = ANF_HLO_LAST;
      snapshot->stage = g_strdup (LAST_STAGE);
      /* As in sm_8.0_gpu_after_optimizations. */
      if (last > 0 && g_ascii_isdigit (*words[last]) && g_str_has_prefix (words[last - 1], "sm_"))
        n_own--;
    }
  for (guint i = MAX (last, 1) - 1; file->moment == ANF_HLO_ASIDE && i-- > 0;)
    if (is_step_number (words[i]))
      {
        file->moment = ANF_HLO_NUMBERED;
        snapshot->counter = g_ascii_strtoll (words[i], NULL, 10);
        snapshot->stage = name_step (words + i + 1);
        n_own = i;
      }
  if (snapshot->stage == NULL)
    snapshot->stage = g_strdup (words[last]);
  after_name = g_steal_pointer (&words[n_own]);
  file->module = g_strjoinv (".", words);
  words[n_own] = g_steal_pointer (&after_name);
}

static AnfHloFile *
file_new (const AnfListedFile *listed)
{
  AnfHloFile *file = g_new0 (AnfHloFile, 1);
  const char *rest = skip_owner (listed->name), *extension = strrchr (listed->name, '.');

  *file = (AnfHloFile){ listed, anf_snapshot_new (listed->path, listed->file), ANF_HLO_ASIDE };
  file->snapshot->place = -1;
  file->snapshot->counter = -1;
  if (rest != NULL && rest + 1 < extension)
    {
      g_autofree char *middle = g_strndup (rest + 1, extension - rest - 1);
      g_auto (GStrv) words = g_strsplit (middle, ".", -1);

      file->owner = g_strndup (listed->file, rest - listed->file);
      read_words (file, words);
    }
  else
    {
      file->owner = g_strdup (listed->file);
      file->module = g_strdup ("");
    }
  return file;
}

static void
file_free (gpointer data)
{
  AnfHloFile *file = data;

  g_clear_pointer (&file->snapshot, anf_snapshot_free);
  g_free (file->owner);
  g_free (file->module);
  g_free (file);
}

static gboolean
holds_module (const char *path)
{
  g_autofree char *head = NULL;

  if (!anf_file_has_extension (path, ".txt") && !anf_file_has_extension (path, ".hlo"))
    return FALSE;
  head = anf_read_head (path, ANF_HEAD_BYTES);
  return anf_hlo_recognize (head, strlen (head), path);
}

static gboolean
wrote (const char *path, const char *name)
{
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *folder_name = g_path_get_basename (folder);

  return skip_owner (name) != NULL || holds_module (path)
         || (skip_owner (folder_name) != NULL
             && (anf_file_has_extension (name, ".mlir")
                 || anf_file_has_extension (name, ".textproto")));
}

static gboolean
makes_folder (const char *name)
{
  return skip_owner (name) != NULL;
}

static const char *
kind_of (const char *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (kinds); i++)
    if (anf_file_has_extension (name, kinds[i].suffix))
      return kinds[i].kind;
  return NULL;
}

/* Whatever has become of its contents, a file that is named like a stage was one. */
static AnfHloFile *
find_module (const AnfListedFile *listed)
{
  AnfHloFile *file = kind_of (listed->name) == NULL ? file_new (listed) : NULL;

  if (file != NULL
      && (file->moment == ANF_HLO_ASIDE ? !holds_module (listed->path)
                                        : !anf_file_has_extension (listed->name, ".txt")))
    g_clear_pointer (&file, file_free);
  return file;
}

static void
add_other_file (AnfDump *dump, const AnfListedFile *listed, GHashTable *by_path)
{
  const char *kind = kind_of (listed->name);
  AnfOtherFile *other =
      anf_dump_add_other_file (dump, listed, kind != NULL ? kind : ANF_UNKNOWN_KIND);
  g_autofree char *planned = NULL;

  if (!anf_file_has_extension (listed->name, ANF_HLO_BUFFERS_SUFFIX))
    return;
  planned = anf_hlo_buffers_sibling (listed->path, ".txt");
  other->read_plan = anf_hlo_buffers_read;
  other->is_final = TRUE;
  other->snapshot = g_hash_table_lookup (by_path, planned);
  other->caveat = other->snapshot != NULL ? other->snapshot->caveat : NULL;
}

static void
arrange (AnfDump *dump, GPtrArray *listing)
{
  g_autoptr (GPtrArray) files = g_ptr_array_new_with_free_func (file_free);
  g_autoptr (GHashTable) by_path = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < listing->len; i++)
    {
      AnfHloFile *file = find_module (listing->pdata[i]);

      if (file == NULL)
        continue;
      g_ptr_array_add (files, file);
      g_hash_table_insert (by_path, file->listed->path, file->snapshot);
    }
  anf_hlo_link (dump, files);
  for (guint i = 0; i < listing->len; i++)
    if (!g_hash_table_contains (by_path, ((AnfListedFile *) listing->pdata[i])->path))
      add_other_file (dump, listing->pdata[i], by_path);
}

static char *
name_stage (const char *name)
{
  g_autofree char *copy = g_strdup (name);
  AnfListedFile listed = { copy, copy, copy };
  AnfHloFile *file = file_new (&listed);
  char *stage = file->moment != ANF_HLO_ASIDE ? g_strdup (file->snapshot->stage) : NULL;

  file_free (file);
  return stage;
}

const AnfProducer anf_xla_producer = {
  .name = "XLA",
  .settings = "XLA_FLAGS='--xla_dump_to=DIR --xla_dump_hlo_as_text --xla_dump_hlo_pass_re=.*'",
  .wrote = wrote,
  .makes_folder = makes_folder,
  .arrange = arrange,
  .plan_advice =
      "XLA writes a file that ends in " ANF_HLO_BUFFERS_SUFFIX " once a module is compiled, with "
      "XLA_FLAGS=--xla_dump_to=DIR",
  .name_stage = name_stage,
};
