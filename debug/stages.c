#include "debug/stages.h"

/* By row or by compilation: that of the other dump that it goes with, counting from 1, or 0. */
typedef struct
{
  guint *of_a;
  guint *of_b;
} Twins;

/* The files of named programs are numbered in the order of compiling. */
static gint
by_file (gconstpointer a, gconstpointer b)
{
  return strcmp ((*(AnfSnapshot *const *) a)->file, (*(AnfSnapshot *const *) b)->file);
}

/* The first snapshot of each. */
static GPtrArray *
list_compilations (const AnfDump *dump)
{
  GPtrArray *firsts = g_ptr_array_new ();

  for (guint row = 0; row < dump->snapshots->len; row++)
    if (row == 0
        || anf_dump_snapshot (dump, row)->compilation
               != anf_dump_snapshot (dump, row - 1)->compilation)
      g_ptr_array_add (firsts, (gpointer) anf_dump_snapshot (dump, row));
  return firsts;
}

/* The queue of @key in @waiting, which starts empty. */
static GQueue *
find_queue (GHashTable *waiting, const char *key)
{
  if (!g_hash_table_contains (waiting, key))
    g_hash_table_insert (waiting, g_strdup (key), g_queue_new ());
  return g_hash_table_lookup (waiting, key);
}

static GHashTable *
queues_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_queue_free);
}

/* The nth compilation of a program goes with the nth, and leftovers with leftovers. */
static void
pair_programs (const AnfDump *a, const AnfDump *b, const Twins *twins)
{
  g_autoptr (GHashTable) waiting = queues_new ();

  for (guint is_a = 0; is_a <= 1; is_a++)
    {
      g_autoptr (GPtrArray) firsts = list_compilations (is_a ? a : b);

      g_ptr_array_sort (firsts, by_file);
      for (guint i = 0; i < firsts->len; i++)
        {
          AnfSnapshot *first = firsts->pdata[i];
          g_autofree char *key = g_strjoin ("\n", first->program, first->caveat, NULL);
          const AnfSnapshot *twin;

          if (first->program == NULL)
            continue;
          if (!is_a)
            g_queue_push_tail (find_queue (waiting, key), first);
          else if ((twin = g_queue_pop_head (find_queue (waiting, key))) != NULL)
            {
              twins->of_a[first->compilation] = twin->compilation + 1;
              twins->of_b[twin->compilation] = first->compilation + 1;
            }
        }
    }
}

/* For each compilation of @a, the one of @b that it goes with, or a number that @b lacks. Those
 * that no name pairs go in their order. */
static guint *
pair_compilations (const AnfDump *a, const AnfDump *b)
{
  guint *of_a = g_new0 (guint, a->n_compilations), next = 0;
  g_autofree guint *of_b = g_new0 (guint, b->n_compilations);

  pair_programs (a, b, &(Twins){ of_a, of_b });
  for (guint i = 0; i < a->n_compilations; i++)
    {
      while (next < b->n_compilations && of_b[next] != 0)
        next++;
      of_a[i] = of_a[i] != 0 ? of_a[i] - 1 : next++;
    }
  return of_a;
}

/* A counter stands apart, as in "graph_12_construct_47" but not in "opt_a_r2". */
static char *
make_key (const AnfSnapshot *snapshot, guint compilation, gboolean keeps_counters)
{
  g_autofree char *name = g_strjoin ("\n", snapshot->stage, snapshot->series, NULL);
  GString *key = g_string_new (NULL);

  g_string_printf (key, "%u\n", compilation);
  for (const char *c = name; *c != '\0'; c++)
    if (keeps_counters || !g_ascii_isdigit (*c) || g_ascii_isalnum (key->str[key->len - 1]))
      g_string_append_c (key, *c);
  return g_string_free (key, FALSE);
}

/* Optimisers run a pass many times, so the nth run of a stage goes with the nth. */
static void
pair_free_rows (const AnfDump *a, const AnfDump *b, gboolean keeps_counters, const Twins *twins)
{
  g_autoptr (GHashTable) waiting = queues_new ();
  g_autofree guint *partners = pair_compilations (a, b);

  for (guint row = 0; row < b->snapshots->len; row++)
    {
      const AnfSnapshot *snapshot = anf_dump_snapshot (b, row);
      g_autofree char *key = make_key (snapshot, snapshot->compilation, keeps_counters);

      if (twins->of_b[row] == 0)
        g_queue_push_tail (find_queue (waiting, key), GUINT_TO_POINTER (row + 1));
    }
  for (guint row = 0; row < a->snapshots->len; row++)
    {
      const AnfSnapshot *snapshot = anf_dump_snapshot (a, row);
      g_autofree char *key = make_key (snapshot, partners[snapshot->compilation], keeps_counters);
      GQueue *rows = g_hash_table_lookup (waiting, key);

      if (twins->of_a[row] != 0 || rows == NULL || g_queue_is_empty (rows))
        continue;
      twins->of_a[row] = GPOINTER_TO_UINT (g_queue_pop_head (rows));
      twins->of_b[twins->of_a[row] - 1] = row + 1;
    }
}

GArray *
anf_dumps_pair_stages (const AnfDump *a, const AnfDump *b)
{
  g_autofree guint *of_a = g_new0 (guint, a->snapshots->len);
  g_autofree guint *of_b = g_new0 (guint, b->snapshots->len);
  GArray *pairs = g_array_new (FALSE, FALSE, sizeof (AnfStagePair));
  guint n_passed = 0;

  /* Stages and series may be named after graphs, whose counters differ from run to run. */
  pair_free_rows (a, b, TRUE, &(Twins){ of_a, of_b });
  pair_free_rows (a, b, FALSE, &(Twins){ of_a, of_b });
  for (guint row = 0; row <= a->snapshots->len; row++)
    {
      guint twin = row < a->snapshots->len ? of_a[row] : b->snapshots->len;
      AnfStagePair pair = { NULL };

      for (; n_passed < twin; n_passed++)
        if (of_b[n_passed] == 0)
          {
            pair.b = anf_dump_snapshot (b, n_passed);
            g_array_append_val (pairs, pair);
          }
      if (row == a->snapshots->len)
        break;
      pair = (AnfStagePair){ anf_dump_snapshot (a, row),
                             twin > 0 ? anf_dump_snapshot (b, twin - 1) : NULL };
      g_array_append_val (pairs, pair);
    }
  return pairs;
}

const AnfSnapshot *
anf_dump_find_same_stage (const AnfDump *other, const AnfDump *dump, const AnfSnapshot *snapshot)
{
  g_autoptr (GArray) pairs = anf_dumps_pair_stages (other, dump);

  for (guint i = 0; i < pairs->len && other->snapshots->len > 1; i++)
    if (g_array_index (pairs, AnfStagePair, i).b == snapshot)
      return g_array_index (pairs, AnfStagePair, i).a;
  return anf_dump_snapshot (other, 0);
}
