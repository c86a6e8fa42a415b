#include "debug/stages.h"

/* By row: the row of the other dump that it goes with, counting from 1, or 0. */
typedef struct
{
  guint *of_a;
  guint *of_b;
} Twins;

/* A counter stands apart, as in "graph_12_construct_47" but not in "opt_a_r2". */
static char *
make_key (const AnfSnapshot *snapshot, gboolean keeps_counters)
{
  g_autofree char *name = g_strjoin ("\n", snapshot->stage, snapshot->series, NULL);
  GString *key = g_string_new (NULL);

  if (snapshot->program != NULL && keeps_counters)
    g_string_printf (key, "%s\n", snapshot->program);
  else
    g_string_printf (key, "%u\n", snapshot->compilation);
  for (const char *c = name; *c != '\0'; c++)
    if (keeps_counters || !g_ascii_isdigit (*c) || g_ascii_isalnum (key->str[key->len - 1]))
      g_string_append_c (key, *c);
  return g_string_free (key, FALSE);
}

/* Optimisers run a pass many times, so the nth run of a stage goes with the nth. */
static void
pair_free_rows (const AnfDump *a, const AnfDump *b, gboolean keeps_counters, const Twins *twins)
{
  g_autoptr (GHashTable) waiting =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_queue_free);

  for (guint row = 0; row < b->snapshots->len; row++)
    {
      g_autofree char *key = make_key (anf_dump_snapshot (b, row), keeps_counters);

      if (!g_hash_table_contains (waiting, key))
        g_hash_table_insert (waiting, g_strdup (key), g_queue_new ());
      if (twins->of_b[row] == 0)
        g_queue_push_tail (g_hash_table_lookup (waiting, key), GUINT_TO_POINTER (row + 1));
    }
  for (guint row = 0; row < a->snapshots->len; row++)
    {
      g_autofree char *key = make_key (anf_dump_snapshot (a, row), keeps_counters);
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
