/* Our own dump folders, which docs/dumps.md describes. */
#include "core/file.h"
#include "dump/producer.h"
#include "dump/text/text.h"
#include "dump/timings.h"

#define HEADER_BYTES 32768

/* The snapshots of one compilation so far. */
typedef struct
{
  guint compilation;
  char *fingerprint; /* NULL if it is not known */
  const AnfSnapshot *last;
} Series;

static char *
read_fingerprint (const char *path)
{
  g_autofree char *text = anf_read_head (path, HEADER_BYTES);
  g_autoptr (AnfModule) header = anf_text_parse_header (text, strlen (text), path, NULL);

  return header != NULL ? g_strdup (header->compilation) : NULL;
}

/* Users' passes share the place of the stage before them. Returns how far @last has come within its
 * place, or -1 if the stage of @snapshot can't be still to come. */
static gint
count_stages_in_place (const AnfSnapshot *last, const AnfSnapshot *snapshot)
{
  gint count = 0;

  if (last->place < 0 || last->place > snapshot->place)
    return -1;
  for (const AnfSnapshot *other = last; other != NULL && other->place == last->place;
       other = other->previous, count++)
    if (other->place == snapshot->place && g_str_equal (other->stage, snapshot->stage))
      return -1;
  return count;
}

/* Two processes may have dumped at once, even the same model. A snapshot continues the series of
 * its fingerprint that has come closest to its stage. If all are past it, the newest has been
 * compiled for another shape. */
static Series *
find_series (GArray *all, const AnfSnapshot *snapshot, const char *fingerprint)
{
  Series *newest = NULL, *closest = NULL;
  gint closest_count = 0;

  if (anf_snapshot_is_failure (snapshot) ? fingerprint == NULL : snapshot->place <= 0)
    return NULL;
  for (guint i = 0; i < all->len; i++)
    {
      Series *series = &g_array_index (all, Series, i);
      gint reached = series->last->place, count = count_stages_in_place (series->last, snapshot);

      if (fingerprint != NULL && series->fingerprint != NULL
              ? !g_str_equal (series->fingerprint, fingerprint)
              : reached < 0)
        continue;
      newest = series;
      if (count >= 0
          && (closest == NULL || reached > closest->last->place
              || (reached == closest->last->place && count >= closest_count)))
        {
          closest = series;
          closest_count = count;
        }
    }
  return closest != NULL ? closest : newest;
}

/* A stage starts from the one before it, in whatever order `anfora opt` was given them, unless it
 * begins on another shape. Then it goes back to where all shapes start. */
static const AnfSnapshot *
find_previous (const AnfSnapshot *last, const AnfSnapshot *snapshot)
{
  if (last == NULL || anf_snapshot_is_failure (snapshot)
      || !(g_str_equal (snapshot->stage, "specialize") || g_str_equal (last->stage, "execute")
           || anf_snapshot_is_failure (last)))
    return last;
  while (last != NULL && (last->place >= snapshot->place || anf_snapshot_is_failure (last)))
    last = last->previous;
  /* This shape's own specialize may not have been dumped, or may have been deleted. */
  for (const AnfSnapshot *other = last; other != NULL; other = other->previous)
    if (g_str_equal (other->stage, "specialize"))
      last = other->previous;
  return last;
}

static void
clear_series (gpointer series)
{
  g_free (((Series *) series)->fingerprint);
}

static void
link_compilations (AnfDump *dump, GPtrArray *snapshots)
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
          series->compilation = anf_dump_new_compilation (dump);
        }
      if (series->fingerprint == NULL)
        series->fingerprint = g_steal_pointer (&fingerprint);
      snapshot->compilation = series->compilation;
      snapshot->previous = find_previous (series->last, snapshot);
      series->last = snapshot;
    }
}

/* The name without its extension. */
static char *
stem_of (const AnfListedFile *listed)
{
  return g_strndup (listed->name, strrchr (listed->name, '.') - listed->name);
}

static const char *
kind_of (const char *name)
{
  if (anf_file_has_extension (name, ANF_PROFILE_SUFFIX))
    return "profile";
  if (anf_file_has_extension (name, ANF_TRACE_SUFFIX))
    return "trace";
  return anf_file_has_extension (name, ".dot") ? "drawing" : ANF_UNKNOWN_KIND;
}

static void
arrange (AnfDump *dump, GPtrArray *files)
{
  g_autoptr (GHashTable) timings = anf_timings_read (dump->path);
  g_autoptr (GHashTable) by_stem = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GPtrArray) snapshots = g_ptr_array_new ();
  const char *extension = ".dot";

  /* Drawings are snapshots only where there is nothing better. */
  for (guint i = 0; i < files->len; i++)
    if (anf_file_has_extension (((AnfListedFile *) files->pdata[i])->name, ".ir"))
      extension = ".ir";

  for (guint i = 0; i < files->len; i++)
    {
      const AnfListedFile *listed = files->pdata[i];
      g_autofree char *written = g_ascii_strdown (listed->file, -1);
      const double *seconds = g_hash_table_lookup (timings, written);
      AnfSnapshot *snapshot;

      if (!anf_file_has_extension (listed->name, extension))
        continue;
      snapshot = anf_snapshot_new (listed->path, listed->file);
      if (seconds != NULL)
        snapshot->seconds = *seconds;
      g_ptr_array_add (snapshots, snapshot);
      g_hash_table_insert (by_stem, stem_of (listed), snapshot);
    }
  for (guint i = 0; i < files->len; i++)
    {
      const AnfListedFile *listed = files->pdata[i];
      g_autofree char *stem =
          anf_file_has_extension (listed->name, ".dot") ? stem_of (listed) : NULL;
      AnfSnapshot *drawn = stem != NULL ? g_hash_table_lookup (by_stem, stem) : NULL;

      if (anf_file_has_extension (listed->name, extension)
          || g_str_equal (listed->name, ANF_TIMINGS_FILE))
        continue;
      if (drawn != NULL)
        anf_snapshot_add_twin (drawn, listed->path);
      else
        anf_dump_add_other_file (dump, listed, kind_of (listed->name));
    }

  g_ptr_array_sort (snapshots, anf_snapshot_compare_counters);
  link_compilations (dump, snapshots);
  g_ptr_array_extend (dump->snapshots, snapshots, NULL, NULL);
}

static gboolean
wrote (const char *path, const char *name)
{
  g_autofree char *head =
      anf_file_has_extension (name, ".ir") ? anf_read_head (path, ANF_HEAD_BYTES) : NULL;

  return head != NULL
         && (g_str_has_prefix (head, ANF_TEXT_MAGIC) || strstr (head, "\n" ANF_TEXT_MAGIC) != NULL);
}

const AnfProducer anf_own_producer = {
  .name = "Anfora",
  .settings = "SAVE_GRAPHS=2 SAVE_GRAPHS_PATH=DIR",
  .wrote = wrote,
  .arrange = arrange,
  .plan_advice =
      "give a dump made with SAVE_GRAPHS=1 or more and without -O0, or its memory_alloc or execute "
      "snapshot",
};
