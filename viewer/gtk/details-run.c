/* What the inspector says of values and times. */
#include "viewer/gtk/details.h"

#include "ir/op.h"
#include "viewer/scene/gauge.h"

#include <math.h>

#define N_OPEN 12
#define N_NODES_OPEN 5
#define MOST_SLOW_NODES 30

static void G_GNUC_PRINTF (4, 5)
    add_fact (GPtrArray *sections, const char *key, gboolean is_alarming, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  anf_sections_add (sections, (AnfDetail){ g_strdup (key), g_strdup_vprintf (format, args),
                                           .is_alarming = is_alarming });
  va_end (args);
}

static void
add_count (GPtrArray *sections, const char *key, gint64 count, const AnfSummary *summary,
           gboolean is_alarming)
{
  if (count == 0)
    add_fact (sections, key, FALSE, "0");
  else
    add_fact (sections, key, is_alarming, "%" G_GINT64_FORMAT " (%.3g%%)", count,
              100.0 * count / summary->n_elements);
}

void
anf_details_add_summary (GPtrArray *sections, const AnfSummary *summary)
{
  gboolean is_float = anf_dtype_is_float (summary->type.dtype);

  add_fact (sections, "elements", FALSE, "%" G_GINT64_FORMAT, summary->n_elements);
  if (!isnan (summary->least))
    {
      anf_sections_add (sections,
                        (AnfDetail){ g_strdup ("range"),
                                     g_strdup_printf (is_float ? "%g to %g" : "%.0f to %.0f",
                                                      summary->least, summary->most),
                                     .histogram = summary->least < summary->most
                                                      ? g_memdup2 (summary, sizeof *summary)
                                                      : NULL });
      add_fact (sections, "mean", FALSE, "%g", summary->mean);
    }
  if (is_float)
    add_count (sections, "NaN", summary->n_nan, summary, TRUE);
  if (summary->n_infinite > 0)
    add_count (sections, "infinite", summary->n_infinite, summary, TRUE);
  if (summary->n_zero > 0)
    add_count (sections, "zero", summary->n_zero, summary, FALSE);
}

static void
add_error (GPtrArray *sections, const AnfNodeValue *value, gboolean is_intended,
           const AnfSnapshot *snapshot)
{
  if (!isnan (value->error) && snapshot->previous != NULL)
    anf_sections_add (sections,
                      (AnfDetail){ g_strdup ("error"), anf_spell_error (value->error),
                                   g_strconcat (value->is_wrong ? "too far from " : "relative to ",
                                                snapshot->previous->stage,
                                                is_intended ? ", as intended" : "", NULL),
                                   .is_alarming = value->is_wrong });
}

static void
add_values (GPtrArray *sections, const AnfSummary *summary, gint64 n_runs)
{
  g_autofree char *first = anf_summary_spell_first (summary);

  if (summary->n_elements != 1)
    anf_details_add_summary (sections, summary);
  add_fact (sections, summary->n_elements == 1 ? "value" : "first",
            summary->n_elements == 1 && isnan (summary->least), "%s", first);
  if (n_runs > 1)
    add_fact (sections, "runs", FALSE, "%" G_GINT64_FORMAT "; these are the last’s", n_runs);
}

static void
begin_times (GPtrArray *sections, const AnfModule *module)
{
  anf_sections_begin (sections,
                      module->entry->arena_bytes < 0 ? "Run time in the interpreter" : "Run time",
                      N_NODES_OPEN + 1);
}

static char *
spell_share (double seconds, const AnfProfile *profile)
{
  g_autofree char *time = anf_spell_seconds (seconds);

  return g_strdup_printf ("%s (%.1f%%)", time,
                          profile->seconds > 0 ? 100 * seconds / profile->seconds : 0);
}

static void
add_times (GPtrArray *sections, const AnfNodeProfile *timed, const AnfProfile *profile)
{
  anf_sections_add (sections,
                    (AnfDetail){ g_strdup ("own"), spell_share (timed->seconds, profile) });
  if (timed->total_seconds > timed->seconds)
    anf_sections_add (sections, (AnfDetail){ g_strdup ("with calls"),
                                             spell_share (timed->total_seconds, profile) });
  if (timed->flops > 0 && timed->seconds > 0)
    add_fact (sections, "GFLOP/s", FALSE, "%.3g", timed->flops / timed->seconds / 1e9);
  if (timed->bytes > 0 && timed->seconds > 0)
    add_fact (sections, "GB/s", FALSE, "%.3g", timed->bytes / timed->seconds / 1e9);
}

static gpointer
look_up (GHashTable *nodes, const AnfNode *node)
{
  return nodes != NULL ? g_hash_table_lookup (nodes, node->id) : NULL;
}

static const char *
explain_absence (const AnfResults *results, const AnfNode *node)
{
  if (node->kind != ANF_NODE_CNODE || anf_node_op (node) == &anf_op_return
      || node->graph->module->producer != NULL || (node->type != NULL && node->type->n_items != 1))
    return NULL;
  return results->values != NULL ? "It did not run." : "Run the stage (Ctrl+R) to see them.";
}

/* The interpreter's values come first, since only they have an error. */
void
anf_details_add_results (GPtrArray *sections, const AnfReading *reading, const AnfNode *node)
{
  gboolean is_own = node->graph->module == reading->module;
  const AnfResults *results = is_own ? &reading->results : &reading->base_results;
  const AnfNodeValue *value =
      look_up (results->values != NULL ? results->values->nodes : NULL, node);
  const AnfNodeProfile *timed =
      look_up (results->profile != NULL ? results->profile->nodes : NULL, node);

  anf_sections_begin (sections, "Values", N_OPEN);
  if (value != NULL)
    add_error (sections, value, results->values->is_intended,
               anf_reading_place_of (reading, node).snapshot);
  /* A constant's elements have a section of their own. */
  if (value != NULL && node->kind != ANF_NODE_CONSTANT)
    add_values (sections, &value->summary, value->n_runs);
  else if (timed != NULL && timed->has_summary)
    add_values (sections, &timed->summary, timed->n_runs);
  else if (is_own && timed == NULL)
    anf_sections_add_text (sections, NULL, explain_absence (results, node));
  begin_times (sections, node->graph->module);
  if (timed != NULL)
    add_times (sections, timed, results->profile);
}

static void
add_suspects (GPtrArray *sections, const AnfValues *values, const GPtrArray *nodes,
              const AnfSnapshot *snapshot)
{
  g_autofree char *title = g_strconcat (
      "Too far from ", snapshot->previous != NULL ? snapshot->previous->stage : "", NULL);

  anf_sections_begin (sections, title, N_NODES_OPEN);
  for (guint i = 0; i < nodes->len; i++)
    {
      const AnfNodeValue *value = look_up (values->nodes, nodes->pdata[i]);
      g_autofree char *error =
          value != NULL && value->is_wrong ? anf_spell_error (value->error) : NULL;

      if (error != NULL)
        anf_sections_add_link (sections, error, nodes->pdata[i]);
    }
  anf_sections_begin (sections, "With NaN or infinity", N_NODES_OPEN);
  for (guint i = 0; i < nodes->len; i++)
    {
      const AnfNodeValue *value = look_up (values->nodes, nodes->pdata[i]);

      if (value != NULL && value->summary.n_nan + value->summary.n_infinite > 0)
        anf_sections_add_link (sections, NULL, nodes->pdata[i]);
    }
}

static int
by_time_falling (gconstpointer a, gconstpointer b, gpointer times)
{
  const AnfNodeProfile *first = look_up (times, *(AnfNode *const *) a),
                       *second = look_up (times, *(AnfNode *const *) b);

  return (first->seconds < second->seconds) - (first->seconds > second->seconds);
}

static void
add_slowest (GPtrArray *sections, const AnfProfile *profile, const GPtrArray *nodes)
{
  g_autoptr (GPtrArray) timed = g_ptr_array_new ();

  for (guint i = 0; i < nodes->len; i++)
    if (look_up (profile->nodes, nodes->pdata[i]) != NULL)
      g_ptr_array_add (timed, nodes->pdata[i]);
  g_ptr_array_sort_with_data (timed, by_time_falling, profile->nodes);
  anf_sections_add (sections,
                    (AnfDetail){ anf_spell_seconds (profile->seconds), g_strdup ("in all") });
  for (guint i = 0; i < MIN (timed->len, MOST_SLOW_NODES); i++)
    {
      const AnfNodeProfile *node = look_up (profile->nodes, timed->pdata[i]);
      g_autofree char *time = anf_spell_seconds (node->seconds);

      anf_sections_add_link (sections, time, timed->pdata[i]);
    }
}

void
anf_details_add_stage_results (GPtrArray *sections, const AnfReading *reading,
                               const GPtrArray *nodes)
{
  if (reading->results.values != NULL)
    add_suspects (sections, reading->results.values, nodes, reading->place.snapshot);
  begin_times (sections, reading->module);
  if (reading->results.profile != NULL)
    add_slowest (sections, reading->results.profile, nodes);
}
