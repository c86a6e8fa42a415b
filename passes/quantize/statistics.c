#include "passes/quantize/statistics.h"

#include "passes/quantize/roles.h"
#include "runtime/eager.h"
#include "runtime/interpreter.h"

struct _AnfStatistics
{
  GHashTable *histograms; /* by id */
};

typedef struct
{
  AnfObserver observer;
  AnfStatistics *statistics;
} Collector;

static void
histogram_free (gpointer histogram)
{
  anf_histogram_clear (histogram);
  g_free (histogram);
}

AnfStatistics *
anf_statistics_new (void)
{
  AnfStatistics *statistics = g_new (AnfStatistics, 1);

  statistics->histograms = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, histogram_free);
  return statistics;
}

void
anf_statistics_free (AnfStatistics *statistics)
{
  g_hash_table_unref (statistics->histograms);
  g_free (statistics);
}

const AnfHistogram *
anf_statistics_find (const AnfStatistics *statistics, const AnfNode *node)
{
  return g_hash_table_lookup (statistics->histograms, node->id);
}

static gboolean
might_be_rounded (const AnfNode *node)
{
  if (node->kind == ANF_NODE_CONSTANT)
    return FALSE;
  anf_node_foreach_use (node, use)
    if (anf_input_role (use->user, use - use->user->inputs - 1) == ANF_INPUT_DATA)
      return TRUE;
  return anf_node_role (node) != ANF_ROLE_NONE;
}

static gboolean
count_values (AnfObserver *observer, const AnfNode *node, GPtrArray *items, GError **error)
{
  GHashTable *histograms = ((Collector *) observer)->statistics->histograms;
  AnfHistogram *histogram = g_hash_table_lookup (histograms, node->id);
  const AnfTensor *tensor;

  if (histogram == NULL && !might_be_rounded (node))
    return TRUE;
  if (histogram == NULL)
    {
      histogram = g_new0 (AnfHistogram, 1);
      g_hash_table_insert (histograms, g_strdup (node->id), histogram);
    }
  tensor = items->pdata[0];
  anf_histogram_add (histogram, tensor->data, tensor->n_elements);
  return TRUE;
}

static AnfTensor *
evaluate_quickly (AnfObserver *observer, const AnfNode *node, const AnfCall *call,
                  gboolean is_backward, GError **error)
{
  return anf_eager_compute (call, error);
}

gboolean
anf_statistics_observe (AnfStatistics *statistics, const AnfModule *module,
                        AnfTensor *const *inputs, GError **error)
{
  Collector collector = { { .evaluate = evaluate_quickly, .define = count_values }, statistics };
  g_autoptr (GPtrArray) outputs =
      anf_interpret_graph (module->entry, inputs, &collector.observer, error);

  return outputs != NULL;
}
