#include "passes/quantize/statistics.h"

#include "passes/quantize/roles.h"
#include "runtime/eager.h"
#include "runtime/interpreter.h"

struct _AnfStatistics
{
  GHashTable *histograms; /* by id */
  GHashTable *sums;       /* by the id of a product */
};

/* Of its first input, for each channel. */
typedef struct
{
  gint64 n_channels;
  double n_terms;
  double channels[];
} Sums;

typedef struct
{
  AnfObserver observer;
  AnfStatistics *statistics;
  double weight;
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
  statistics->sums = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  return statistics;
}

void
anf_statistics_free (AnfStatistics *statistics)
{
  g_hash_table_unref (statistics->histograms);
  g_hash_table_unref (statistics->sums);
  g_free (statistics);
}

const AnfHistogram *
anf_statistics_find (const AnfStatistics *statistics, const AnfNode *node)
{
  return g_hash_table_lookup (statistics->histograms, node->id);
}

AnfTensor *
anf_statistics_get_means (const AnfStatistics *statistics, const AnfNode *product)
{
  const Sums *sums = g_hash_table_lookup (statistics->sums, product->id);
  AnfTensor *means =
      sums != NULL ? anf_tensor_new (ANF_DTYPE_FLOAT32, 1, &sums->n_channels, NULL) : NULL;

  for (gint64 i = 0; means != NULL && i < sums->n_channels; i++)
    anf_tensor_set_real (means, i, sums->channels[i] / sums->n_terms);
  return means;
}

static void
sum_channels (const Collector *collector, const AnfNode *product, const AnfTensor *x)
{
  AnfStatistics *statistics = collector->statistics;
  const AnfOp *op = anf_node_op (product);
  guint axis =
      op == &anf_op_matmul ? x->rank - 1 : anf_attrs_get_integer (product->attrs, "transA", 0) == 0;
  gint64 length = anf_dims_product (x->rank - axis - 1, x->dims + axis + 1);
  Sums *sums = g_hash_table_lookup (statistics->sums, product->id);
  const float *value = x->data, *end = value + x->n_elements;

  /* The weights fix the number of channels. */
  if (sums == NULL)
    {
      sums = g_malloc0 (sizeof (Sums) + x->dims[axis] * sizeof (double));
      sums->n_channels = x->dims[axis];
      g_hash_table_insert (statistics->sums, g_strdup (product->id), sums);
    }
  for (; value < end; sums->n_terms += collector->weight * (double) length)
    for (gint64 channel = 0; channel < sums->n_channels; channel++)
      for (gint64 i = 0; i < length; i++)
        sums->channels[channel] += collector->weight * *value++;
}

static gboolean
might_be_rounded (const AnfNode *node)
{
  if (node->kind == ANF_NODE_CONSTANT)
    return FALSE;
  anf_node_foreach_use (node, use)
    if (anf_input_role (use->user, use - use->user->inputs - 1) == ANF_INPUT_DATA)
      return TRUE;
  return anf_node_role (node) != ANF_QUANT_ROLE_NONE;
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
  anf_histogram_add (histogram, tensor->data, tensor->n_elements, ((Collector *) observer)->weight);
  return TRUE;
}

static AnfTensor *
evaluate (AnfObserver *observer, const AnfNode *node, const AnfCall *call, gboolean is_backward,
          GError **error)
{
  AnfTensor *result = anf_eager_compute (call, error);

  if (result != NULL && anf_node_role (node) == ANF_QUANT_ROLE_PRODUCT
      && anf_input_role (node, 1) == ANF_INPUT_WEIGHTS && call->args[0].value->n_elements > 0)
    sum_channels ((Collector *) observer, node, call->args[0].value);
  return result;
}

gboolean
anf_statistics_observe (AnfStatistics *statistics, const AnfModule *module,
                        AnfTensor *const *inputs, double weight, GError **error)
{
  Collector collector = { { .evaluate = evaluate, .define = count_values }, statistics, weight };
  g_autoptr (GPtrArray) outputs =
      anf_interpret_graph (module->entry, inputs, &collector.observer, error);

  return outputs != NULL;
}
