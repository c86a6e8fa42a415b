/* The policy decides first, as if there were no manual table. So a row of that moves only its own
 * layer, and doesn't break up the region behind it. */
#include "passes/quantize/platforms.h"

#include "core/error.h"
#include "ir/build.h"
#include "ir/path.h"
#include "passes/quantize/roles.h"

#include <math.h>

const char *const anf_dispatch_policy_names[] = { "conservative", "aggressive", NULL };

AnfQuantRequest
anf_quant_request_default (void)
{
  return (AnfQuantRequest){
    .activations = { ANF_MOST_BITS },
    .weights = { ANF_MOST_BITS, .is_symmetric = TRUE, .is_per_channel = TRUE },
    .calibration = { ANF_CALIBRATE_MSE, 99.99 },
  };
}

typedef struct
{
  const AnfQuantRequest *request;
  AnfModule *module;
  AnfPaths *to_product; /* up from the nodes that could be on int8 */
  AnfPaths *to_index;   /* down from the values that become a shape or an index */

  /* By node index. */
  AnfChoice *by_policy;
  AnfChoice *chosen;
  gboolean *is_multiplied;
} Dispatcher;

static G_GNUC_PRINTF (3, 4) AnfChoice
    choose (const Dispatcher *dispatcher, AnfPlatform platform, const char *format, ...)
{
  g_autofree char *reason = NULL;
  va_list args;

  va_start (args, format);
  reason = g_strdup_vprintf (format, args);
  va_end (args);
  return (AnfChoice){ platform, anf_module_intern (dispatcher->module, reason) };
}

static AnfPathParts
part_in_region (const AnfNode *node, gconstpointer data)
{
  const AnfQuantRequest *request = data;
  AnfQuantRole role = anf_node_role (node);
  gboolean is_passed = request->policy == ANF_DISPATCH_AGGRESSIVE && anf_node_is_float (node);

  if (role == ANF_QUANT_ROLE_PRODUCT)
    return ANF_PATH_END;
  return role != ANF_QUANT_ROLE_NONE ? ANF_PATH_START | ANF_PATH_RELAY
         : is_passed                 ? ANF_PATH_RELAY
                                     : 0;
}

/* Whether it reads data and gives shapes, places or truths, which rounding doesn't shift as it does
 * a Cast. */
static gboolean
makes_index (const AnfNode *node)
{
  return anf_node_n_args (node) > 0 && !anf_node_is_float (node)
         && anf_node_op (node) != &anf_op_cast && anf_node_arg (node, 0) != NULL
         && anf_node_is_float (anf_node_arg (node, 0));
}

static AnfNode *
find_index_reader (const AnfNode *node)
{
  anf_node_foreach_use (node, use)
    if (anf_input_is_index (use->user, use - use->user->inputs - 1))
      return use->user;
  return NULL;
}

static AnfPathParts
part_in_index_work (const AnfNode *node, gconstpointer unused)
{
  if (node->kind != ANF_NODE_CNODE || makes_index (node))
    return 0;
  return ANF_PATH_START | (anf_node_role (node) != ANF_QUANT_ROLE_PRODUCT ? ANF_PATH_RELAY : 0)
         | (find_index_reader (node) != NULL ? ANF_PATH_END : 0);
}

/* The node that takes @node's value, or something computed from it, as an index; or NULL. */
static const AnfNode *
follow_to_index (const Dispatcher *dispatcher, const AnfNode *node)
{
  const AnfPathStep *step = &dispatcher->to_index->steps[node->index];

  if (step->is_end)
    return find_index_reader (node);
  return step->next != NULL ? find_index_reader (step->end) : NULL;
}

static gboolean
is_finite (const AnfTensor *tensor)
{
  const float *values = tensor->data;
  gboolean all_are = TRUE;

  for (gint64 i = 0; i < tensor->n_elements; i++)
    all_are &= isfinite (values[i]) != 0;
  return all_are;
}

static char *
explain_unseen (const Dispatcher *dispatcher, const AnfNode *value)
{
  const AnfHistogram *histogram = anf_statistics_find (dispatcher->request->statistics, value);

  if (histogram == NULL || histogram->count == 0)
    return g_strdup_printf ("calibration saw no value of %%%s", value->id);
  if (!anf_histogram_is_finite (histogram))
    return g_strdup_printf ("%%%s held NaN or an infinity in calibration", value->id);
  if (histogram->least == histogram->most)
    return g_strdup_printf ("calibration saw only zeros in %%%s", value->id);
  return NULL;
}

static char *
explain_unfit_input (const Dispatcher *dispatcher, const AnfNode *node, guint i)
{
  const AnfNode *arg = anf_node_arg (node, i);
  const AnfTensor *constant = anf_node_constant (arg);
  const AnfOp *op = anf_node_op (node);

  switch (anf_input_role (node, i))
    {
    case ANF_INPUT_DATA:
      if (constant != NULL)
        return g_strdup_printf ("%s with a constant has no integer form", op->name);
      if (i == 1 && (op == &anf_op_conv || op == &anf_op_conv_transpose))
        return g_strdup ("its weights are not constants");
      return explain_unseen (dispatcher, arg);
    case ANF_INPUT_WEIGHTS:
    case ANF_INPUT_BIAS:
      return is_finite (constant) && constant->n_elements > 0
                 ? NULL
                 : g_strdup_printf ("%%%s is empty, or holds NaN or an infinity", arg->id);
    default:
      return anf_node_role (node) == ANF_QUANT_ROLE_ACTIVATION && constant == NULL
                 ? g_strdup_printf ("%%%s is not a constant", arg->id)
                 : NULL;
    }
}

/* Why @node can't be on int8, or NULL. */
static char *
explain_unfit (const Dispatcher *dispatcher, const AnfNode *node)
{
  char *reason = NULL;

  if (anf_node_op (node) == NULL)
    return g_strdup ("a call has no integer form");
  if (anf_node_is_float (node) && anf_node_tensor_type (node)->dtype != ANF_DTYPE_FLOAT32)
    return g_strdup ("only f32 is quantised");
  if (anf_node_role (node) == ANF_QUANT_ROLE_NONE)
    return g_strdup_printf ("%s has no integer form", anf_node_op (node)->name);
  for (guint i = 0; reason == NULL && i < anf_node_n_args (node); i++)
    reason = explain_unfit_input (dispatcher, node, i);
  return reason != NULL ? reason : explain_unseen (dispatcher, node);
}

/* By node index. A parameter that a product reads is rounded anyway. Any other counts as float32: a
 * mask, say, is far wider than the values that it would share a grid with. */
static gboolean *
list_multiplied (const AnfModule *module, const GPtrArray *nodes)
{
  gboolean *is_multiplied = g_new0 (gboolean, module->n_indexes);

  for (guint i = 0; i < nodes->len; i++)
    for (guint k = 0; anf_node_role (nodes->pdata[i]) == ANF_QUANT_ROLE_PRODUCT && k < 2; k++)
      is_multiplied[anf_node_arg (nodes->pdata[i], k)->index] = TRUE;
  return is_multiplied;
}

/* An input of data that the policy has on int8, or else off it. */
static const AnfNode *
find_input (const Dispatcher *dispatcher, const AnfNode *node, gboolean is_on_int8)
{
  for (guint i = 0; i < anf_node_n_args (node); i++)
    {
      const AnfNode *arg = anf_node_arg (node, i);

      if (anf_input_role (node, i) == ANF_INPUT_DATA
          && (arg->kind == ANF_NODE_CNODE || !dispatcher->is_multiplied[arg->index])
          && (dispatcher->by_policy[arg->index].platform == ANF_PLATFORM_INT8) == is_on_int8)
        return arg;
    }
  return NULL;
}

/* For a node that could be on int8, and that a product's value reaches. */
static AnfChoice
choose_in_region (const Dispatcher *dispatcher, const AnfNode *node, const AnfNode *product)
{
  const AnfNode *rounded = find_input (dispatcher, node, TRUE);
  const AnfNode *exact = find_input (dispatcher, node, FALSE);
  gboolean takes_any = dispatcher->request->policy == ANF_DISPATCH_AGGRESSIVE
                       && !anf_node_passes_config_on (node)
                       && anf_node_role (node) != ANF_QUANT_ROLE_BIAS;

  if (exact == NULL || takes_any)
    return choose (dispatcher, ANF_PLATFORM_INT8, "it follows the product %%%s", product->id);
  if (rounded == NULL)
    return choose (dispatcher, ANF_PLATFORM_FLOAT32, "it reads %%%s, which is not on int8",
                   exact->id);
  return choose (dispatcher, ANF_PLATFORM_FLOAT32,
                 "contested: it reads %%%s from int8, but %%%s from float32", rounded->id,
                 exact->id);
}

static gboolean
gives_floats (const AnfNode *node)
{
  for (guint i = 0; i < node->type->n_items; i++)
    if (anf_dtype_is_float (node->type->items[i].dtype))
      return TRUE;
  return FALSE;
}

static AnfChoice
choose_by_policy (const Dispatcher *dispatcher, const AnfNode *node)
{
  gboolean is_product = anf_node_role (node) == ANF_QUANT_ROLE_PRODUCT;
  const AnfNode *product = is_product ? node : dispatcher->to_product->steps[node->index].end;
  const AnfNode *indexed = follow_to_index (dispatcher, node);
  g_autofree char *unfit = NULL;

  if (!gives_floats (node))
    return (AnfChoice){ ANF_PLATFORM_INDEX };
  if (is_product && dispatcher->request->policy == ANF_DISPATCH_AGGRESSIVE)
    indexed = NULL;
  unfit = explain_unfit (dispatcher, node);
  if (indexed != NULL && (product == NULL || unfit != NULL))
    return choose (dispatcher, ANF_PLATFORM_INDEX, "it becomes an index of %%%s", indexed->id);
  if (indexed != NULL)
    return choose (dispatcher, ANF_PLATFORM_FLOAT32,
                   "contested: it is data of the product %%%s, but becomes an index of %%%s",
                   product->id, indexed->id);
  if (unfit != NULL)
    return choose (dispatcher, ANF_PLATFORM_FLOAT32, "%s", unfit);
  if (product == NULL)
    return choose (dispatcher, ANF_PLATFORM_FLOAT32, "no int8 region reaches it");
  return is_product ? choose (dispatcher, ANF_PLATFORM_INT8, "it is a product")
                    : choose_in_region (dispatcher, node, product);
}

/* What is fused with a node, or passes its config on, goes where the table has sent that. */
static AnfChoice
follow_table (const Dispatcher *dispatcher, const AnfNode *node)
{
  const AnfNode *lead =
      anf_node_passes_config_on (node) ? anf_node_arg (node, 0) : anf_fusable_producer (node);
  AnfChoice choice = dispatcher->by_policy[node->index];
  AnfPlatform platform = lead != NULL ? dispatcher->chosen[lead->index].platform : 0;
  g_autofree char *unfit = NULL;

  if (lead == NULL || platform == dispatcher->by_policy[lead->index].platform
      || choice.platform == ANF_PLATFORM_INDEX)
    return choice;
  unfit = explain_unfit (dispatcher, node);
  return unfit != NULL || follow_to_index (dispatcher, node) != NULL
             ? choice
             : choose (dispatcher, platform, "it goes with %%%s", lead->id);
}

static gboolean
apply_table (const Dispatcher *dispatcher, const AnfNode *node, GError **error)
{
  GHashTable *table = dispatcher->request->table;
  const AnfChoice *row = table != NULL ? g_hash_table_lookup (table, node->id) : NULL;
  g_autofree char *unfit = NULL;

  if (row != NULL && row->platform == ANF_PLATFORM_INT8)
    unfit = explain_unfit (dispatcher, node);
  if (unfit != NULL && row->is_optional)
    row = NULL;
  else if (unfit != NULL)
    {
      g_set_error (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
                   "it can't be on int8, since %s; leave it out of the table", unfit);
      return anf_node_locate_error (node, error);
    }
  dispatcher->chosen[node->index] =
      row != NULL && gives_floats (node)
          ? (AnfChoice){ row->platform, anf_module_intern (dispatcher->module, row->reason) }
          : follow_table (dispatcher, node);
  return TRUE;
}

gboolean
anf_module_check_unquantized (const AnfModule *module, GError **error)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);

  for (guint i = 0; i < nodes->len; i++)
    if (anf_node_op (nodes->pdata[i]) == &anf_op_quantize_linear
        || anf_node_op (nodes->pdata[i]) == &anf_op_dequantize_linear)
      {
        g_set_error (
            error, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
            "the model is quantised already; run it as it is, or start from the float one");
        return anf_node_locate_error (nodes->pdata[i], error);
      }
  return TRUE;
}

gboolean
anf_assign_platforms (const AnfQuantRequest *request, AnfRewriter *rewriter, GError **error)
{
  AnfModule *module = anf_rewriter_module (rewriter);
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  g_autoptr (AnfPaths) to_product = anf_paths_find_by (module, part_in_region, request, TRUE);
  g_autoptr (AnfPaths) to_index = anf_paths_find_by (module, part_in_index_work, NULL, FALSE);
  g_autofree AnfChoice *by_policy = g_new0 (AnfChoice, module->n_indexes);
  g_autofree AnfChoice *chosen = g_new0 (AnfChoice, module->n_indexes);
  g_autofree gboolean *is_multiplied = list_multiplied (module, nodes);
  Dispatcher dispatcher = {
    request, module, to_product, to_index, by_policy, chosen, is_multiplied
  };

  if (!anf_module_check_unquantized (module, error))
    return FALSE;
  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];
      AnfQuant *quant;

      if (node->kind != ANF_NODE_CNODE || anf_node_op (node) == &anf_op_return)
        continue;
      by_policy[node->index] = choose_by_policy (&dispatcher, node);
      if (!apply_table (&dispatcher, node, error))
        return FALSE;
      quant = anf_quant_new (chosen[node->index].platform, 0);
      quant->reason = chosen[node->index].reason;
      anf_rewriter_begin (rewriter, "platform", node);
      anf_rewriter_take_quant (rewriter, quant);
      anf_rewriter_keep (rewriter);
    }
  return TRUE;
}
