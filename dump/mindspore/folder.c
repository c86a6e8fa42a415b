/* MindSpore's dump folders, which docs/mindspore.md describes: what each file is, and which process
 * wrote it. */
#include "core/file.h"
#include "dump/mindspore/mindspore.h"
#include "dump/mindspore/series.h"
#include "dump/mindspore/somas.h"

#define DIGITS "0123456789"

/* Starting a process takes longer than this, and copying one file to the next does not. */
#define LEAST_PAUSE_BETWEEN_RUNS G_USEC_PER_SEC

#define MEMORY_TABLE "memory table"

/* The forms that a stage is dumped in, the most telling first. Each takes a counter of its own. */
static const char *const forms[] = { ".ir", ".dat", ".dot" };

#define N_FORMS G_N_ELEMENTS (forms)

typedef struct
{
  const AnfListedFile *listed;
  const char *kind;      /* NULL for a graph */
  AnfSnapshot *snapshot; /* of a graph */
  char *home;            /* the folder that its process dumped into */
} File;

/* Or N_FORMS. */
static guint
form_of (const char *path)
{
  const char *name = strrchr (path, '/') != NULL ? strrchr (path, '/') + 1 : path;
  guint form = 0;

  if (g_str_has_prefix (name, "trace_code_graph"))
    return 0;
  while (form < N_FORMS && !anf_file_has_extension (name, forms[form]))
    form++;
  return form;
}

static gboolean
is_failure_name (const char *name)
{
  return g_str_has_prefix (name, ANF_FAILURE_STAGE) && anf_snapshot_counter (name) < 0;
}

/* What a file is, or NULL for a graph. */
static const char *
classify (const char *path, const char *name)
{
  g_autofree char *head = NULL;

  if (form_of (name) == N_FORMS)
    return g_str_has_prefix (name, "ms_output") && anf_file_has_extension (name, ".pb")
               ? "protobuf file"
               : ANF_UNKNOWN_KIND;
  head = anf_read_head (path, ANF_HEAD_BYTES);
  if (anf_mindspore_is_graph (head, strlen (head)) || g_str_has_prefix (head, "digraph mindspore")
      || is_failure_name (name))
    return NULL;
  if (anf_somas_is_table (name, head))
    return MEMORY_TABLE;
  return strstr (name, "actor_set") != NULL ? "actor set" : ANF_UNKNOWN_KIND;
}

static gboolean
is_unknown (const char *kind)
{
  return g_strcmp0 (kind, ANF_UNKNOWN_KIND) == 0;
}

static gboolean
wrote (const char *path, const char *name)
{
  return !is_unknown (classify (path, name));
}

/* The N of a name that begins "rank_N" and ends there or at a slash, or -1. */
static gint
parse_rank (const char *name)
{
  gsize n_digits;

  if (!g_str_has_prefix (name, "rank_"))
    return -1;
  name += strlen ("rank_");
  n_digits = strspn (name, DIGITS);
  return n_digits > 0 && n_digits < 10 && n_digits == strcspn (name, "/")
             ? (gint) g_ascii_strtoll (name, NULL, 10)
             : -1;
}

static gboolean
makes_folder (const char *name)
{
  return parse_rank (name) >= 0
         || g_strv_contains ((const char *[]){ "om", "ir_dump", "verbose_ir_files", NULL }, name);
}

static File *
file_new (const AnfListedFile *listed)
{
  File *file = g_new0 (File, 1);

  file->listed = listed;
  file->kind = classify (listed->path, listed->name);
  file->snapshot = anf_snapshot_new (listed->path, listed->file);
  /* Whatever has become of its contents, a numbered file was a graph. */
  if (is_unknown (file->kind) && form_of (listed->name) < N_FORMS
      && (file->snapshot->counter >= 0 || file->snapshot->place >= 0))
    file->kind = NULL;
  if (file->kind != NULL)
    g_clear_pointer (&file->snapshot, anf_snapshot_free);
  else if (is_failure_name (listed->name))
    file->snapshot->stage[strlen (ANF_FAILURE_STAGE)] = '\0';
  return file;
}

static void
file_free (gpointer file)
{
  g_free (((File *) file)->home);
  g_free (file);
}

static gint64
counter_of (const File *file)
{
  return file->snapshot != NULL ? file->snapshot->counter : -1;
}

/* A file belongs with the nearest stages in or above its folder. Failing that, with its rank. */
static void
find_homes (GPtrArray *files)
{
  g_autoptr (GHashTable) with_stages =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < files->len; i++)
    {
      const File *file = files->pdata[i];

      if (file->snapshot != NULL && file->snapshot->place >= 0)
        g_hash_table_add (with_stages, g_path_get_dirname (file->listed->file));
    }
  for (guint i = 0; i < files->len; i++)
    {
      File *file = files->pdata[i];
      const char *path = file->listed->file;
      char *home = g_path_get_dirname (path);

      while (!g_hash_table_contains (with_stages, home) && !g_str_equal (home, "."))
        {
          g_autofree char *inner = home;

          home = g_path_get_dirname (inner);
        }
      if (!g_hash_table_contains (with_stages, home) && parse_rank (path) >= 0)
        {
          g_free (home);
          home = g_strndup (path, strcspn (path, "/"));
        }
      file->home = home;
    }
}

static gint
by_home_and_time (gconstpointer a, gconstpointer b)
{
  const File *first = *(File *const *) a, *second = *(File *const *) b;

  if (parse_rank (first->home) != parse_rank (second->home))
    return parse_rank (first->home) - parse_rank (second->home);
  if (!g_str_equal (first->home, second->home))
    return strcmp (first->home, second->home);
  if (first->listed->modified != second->listed->modified)
    return first->listed->modified < second->listed->modified ? -1 : 1;
  return ((guint64) counter_of (first) > (guint64) counter_of (second))
         - ((guint64) counter_of (first) < (guint64) counter_of (second));
}

/* Where each process's files begin among @files, which are in the order of writing. A new process
 * counts from 0 again, over the files of the last: after a pause, the counter falls to a new low.
 * Copying a folder loses its times, but makes no such pause. */
static GArray *
find_runs (File **files, guint n_files)
{
  GArray *starts = g_array_new (FALSE, TRUE, sizeof (guint));
  gint64 lowest = G_MAXINT64, low = -1; /* of all, and so far */

  for (guint i = 0; i < n_files; i++)
    if (counter_of (files[i]) >= 0)
      lowest = MIN (lowest, counter_of (files[i]));
  g_array_set_size (starts, 1);
  for (guint i = 0; i < n_files; i++)
    {
      gint64 counter = counter_of (files[i]);

      if (counter < 0)
        continue;
      if (i > 0 && counter <= MAX (low, lowest)
          && files[i]->listed->modified - files[i - 1]->listed->modified
                 >= LEAST_PAUSE_BETWEEN_RUNS)
        g_array_append_val (starts, i);
      low = low < 0 ? counter : MIN (low, counter);
    }
  return starts;
}

static gboolean
has_form (const AnfSnapshot *snapshot, guint form)
{
  for (char **twin = snapshot->twins; *twin != NULL; twin++)
    if (anf_file_has_extension (*twin, forms[form]))
      return TRUE;
  return FALSE;
}

/* Whether @twin is the stage of @snapshot in a lesser form. ModelDigraph draws the last stage. */
static gboolean
is_twin (const AnfSnapshot *twin, const AnfSnapshot *snapshot)
{
  g_autofree char *folder = g_path_get_dirname (snapshot->file),
                  *twins_folder = g_path_get_dirname (twin->file);
  gint64 distance = twin->counter - snapshot->counter;

  if (!g_str_equal (folder, twins_folder) || (twin->counter < 0) != (snapshot->counter < 0))
    return FALSE;
  if (g_str_equal (twin->stage, "ModelDigraph"))
    return g_str_equal (snapshot->stage, "execute") && distance >= 0
           && distance <= (gint64) N_FORMS;
  return g_str_equal (twin->stage, snapshot->stage) && twin->place == snapshot->place
         && ABS (distance) < (gint64) N_FORMS && form_of (twin->path) > form_of (snapshot->path)
         && !has_form (snapshot, form_of (twin->path));
}

/* How far apart twins can be in a sorted list, with the files of another run between them. */
#define TWIN_REACH (2 * N_FORMS)

/* Moves the lesser forms of each stage from @snapshots, which are sorted, to the twins of its best.
 */
static void
join_twins (GPtrArray *snapshots)
{
  AnfSnapshot **all = (AnfSnapshot **) snapshots->pdata;
  guint n_kept = 0;

  for (guint form = 1; form < N_FORMS; form++)
    for (guint i = 0; i < snapshots->len; i++)
      {
        if (all[i] == NULL || form_of (all[i]->path) != form)
          continue;
        for (guint j = i - MIN (i, TWIN_REACH); j < MIN (snapshots->len, i + TWIN_REACH); j++)
          if (all[j] != NULL && is_twin (all[i], all[j]))
            {
              anf_snapshot_add_twin (all[j], all[i]->path);
              g_clear_pointer (&all[i], anf_snapshot_free);
              break;
            }
      }
  for (guint i = 0; i < snapshots->len; i++)
    if (all[i] != NULL)
      all[n_kept++] = all[i];
  g_ptr_array_set_size (snapshots, (gint) n_kept);
}

/* From each series to its snapshot that has the names in the memory tables. That is the last,
 * unless nodes are renumbered after the tables are written. */
static GHashTable *
find_planned_snapshots (GPtrArray *snapshots)
{
  GHashTable *planned = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = snapshots->len; i-- > 0;)
    {
      AnfSnapshot *snapshot = snapshots->pdata[i];

      if (snapshot->series != NULL
          && (!g_hash_table_contains (planned, snapshot->series)
              || g_str_has_prefix (snapshot->stage, "somas_input")
              || g_str_has_prefix (snapshot->stage, "graph_before_reset_id")))
        g_hash_table_insert (planned, snapshot->series, snapshot);
    }
  return planned;
}

static void
describe_table (AnfOtherFile *table, const char *name, GHashTable *planned)
{
  g_autofree char *id = anf_somas_graph_id (name);
  g_autofree char *series = anf_mindspore_backend_series (id);

  table->read_plan = anf_somas_read;
  table->is_final = anf_somas_is_final (name);
  table->snapshot = g_hash_table_lookup (planned, series);
}

static void
add_run (AnfDump *dump, File **files, guint n_files, const char *caveat)
{
  g_autoptr (GPtrArray) snapshots = g_ptr_array_new ();
  g_autoptr (GHashTable) planned = NULL;

  for (guint i = 0; i < n_files; i++)
    if (files[i]->snapshot != NULL)
      {
        files[i]->snapshot->rank = parse_rank (files[i]->home);
        files[i]->snapshot->caveat = g_strdup (caveat);
        g_ptr_array_add (snapshots, g_steal_pointer (&files[i]->snapshot));
      }
  g_ptr_array_sort (snapshots, anf_snapshot_compare_counters);
  join_twins (snapshots);
  anf_mindspore_link (dump, snapshots);
  g_ptr_array_extend (dump->snapshots, snapshots, NULL, NULL);

  planned = find_planned_snapshots (snapshots);
  for (guint i = 0; i < n_files; i++)
    {
      const AnfListedFile *listed = files[i]->listed;
      AnfOtherFile *other;

      if (files[i]->kind == NULL)
        continue;
      other = anf_dump_add_other_file (dump, listed, files[i]->kind);
      other->caveat = caveat;
      if (g_str_equal (other->kind, MEMORY_TABLE))
        describe_table (other, listed->name, planned);
    }
}

/* The newest run comes first. */
static void
add_home (AnfDump *dump, File **files, guint n_files)
{
  g_autoptr (GArray) starts = find_runs (files, n_files);
  guint end = n_files;

  for (guint run = starts->len; run-- > 0;)
    {
      guint start = g_array_index (starts, guint, run);

      add_run (dump, files + start, end - start, end < n_files ? ANF_LEFT_OVER : NULL);
      end = start;
    }
}

static void
arrange (AnfDump *dump, GPtrArray *listing)
{
  g_autoptr (GPtrArray) files = g_ptr_array_new_with_free_func (file_free);
  File **all;

  for (guint i = 0; i < listing->len; i++)
    {
      File *file = file_new (listing->pdata[i]);

      if (is_unknown (file->kind))
        {
          anf_dump_add_other_file (dump, file->listed, file->kind);
          file_free (file);
        }
      else
        g_ptr_array_add (files, file);
    }
  find_homes (files);
  g_ptr_array_sort (files, by_home_and_time);
  all = (File **) files->pdata;
  for (guint start = 0, end = 1; end <= files->len; end++)
    if (end == files->len || !g_str_equal (all[end]->home, all[start]->home))
      {
        add_home (dump, all + start, end - start);
        start = end;
      }
}

const AnfProducer anf_mindspore_producer = {
  .name = "MindSpore",
  .settings = "MS_DEV_SAVE_GRAPHS=2 MS_DEV_SAVE_GRAPHS_PATH=DIR",
  .wrote = wrote,
  .makes_folder = makes_folder,
  .arrange = arrange,
  .plan_advice =
      "MindSpore writes its somas tables after set_context(memory_optimize_level=\"O1\")",
};
