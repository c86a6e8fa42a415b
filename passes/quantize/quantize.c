/* Turns configs into QuantizeLinear and DequantizeLinear nodes, in the form that ONNX's runtimes
 * know: each op on int8 stays an op on floats, between a pair of them on every side. */
#include "passes/passes.h"

#include "ir/build.h"
#include "passes/quantize/links.h"
#include "passes/quantize/platforms.h"
#include "passes/quantize/roles.h"
#include "passes/quantize/weights.h"

typedef struct
{
  AnfGrid *grid;
  AnfNode *node; /* a DequantizeLinear */
} Rounded;

typedef struct
{
  AnfRewriter *rewriter;
  GHashTable
      *rounded;       /* a value -> its Rounded forms; the first is its producer's, if it has one */
  GHashTable *drifts; /* a product's id -> what rounding its weights adds to each channel */
} Quantizer;

#define APPLY(op, ...)                                                                             \
  anf_rewriter_add_op (rewriter, &anf_op_##op, NULL,                                               \
                       G_N_ELEMENTS (((AnfNode *[]){ __VA_ARGS__ })),                              \
                       (AnfNode *[]){ __VA_ARGS__ })

/* QuantizeLinear knows only half-even, so any other rounding is done before it. */
static AnfNode *
add_other_rounding (AnfRewriter *rewriter, AnfNode *x, AnfNode *scale, AnfRounding rounding)
{
  gboolean by_size = rounding == ANF_ROUND_HALF_TO_ZERO || rounding == ANF_ROUND_HALF_AWAY;
  gboolean goes_up = rounding == ANF_ROUND_HALF_UP || rounding == ANF_ROUND_HALF_AWAY;
  AnfNode *steps = APPLY (div, x, scale), *whole = by_size ? APPLY (abs, steps) : steps;

  if (rounding != ANF_ROUND_UP)
    {
      AnfNode *half = anf_rewriter_add_scalar (rewriter, ANF_DTYPE_FLOAT32, goes_up ? 0.5 : -0.5);

      whole = APPLY (add, whole, half);
    }
  whole = goes_up ? APPLY (floor, whole) : APPLY (ceil, whole);
  if (by_size)
    {
      AnfNode *sign = APPLY (sign, steps);

      whole = APPLY (mul, whole, sign);
    }
  return APPLY (mul, whole, scale);
}

/* And it saturates only at the bounds of its dtype. */
static AnfNode *
add_narrow_bounds (AnfRewriter *rewriter, AnfNode *x, const AnfGrid *grid)
{
  AnfDType dtype = anf_grid_dtype (grid);
  AnfNode *least, *most;

  if (grid->min == anf_dtype_least (dtype) && grid->max == anf_dtype_most (dtype))
    return x;
  least = anf_rewriter_add_scalar (rewriter, ANF_DTYPE_FLOAT32,
                                   (double) grid->scales[0] * (grid->min - grid->offsets[0]));
  most = anf_rewriter_add_scalar (rewriter, ANF_DTYPE_FLOAT32,
                                  (double) grid->scales[0] * (grid->max - grid->offsets[0]));
  return APPLY (clip, x, least, most);
}

/* Fills in the arguments after the first. */
static void
add_grid (AnfRewriter *rewriter, const AnfGrid *grid, AnfNode **args)
{
  guint rank = grid->policy.is_per_channel ? 1 : 0;
  gint64 length = grid->n_channels;
  AnfTensor *scales = anf_tensor_new (ANF_DTYPE_FLOAT32, rank, &length, NULL);
  AnfTensor *offsets = anf_tensor_new (anf_grid_dtype (grid), rank, &length, NULL);

  for (guint i = 0; i < grid->n_channels; i++)
    {
      anf_tensor_set_real (scales, i, grid->scales[i]);
      anf_tensor_set_integer (offsets, i, grid->offsets[i]);
    }
  args[1] = anf_rewriter_add_constant (rewriter, scales, NULL);
  args[2] = anf_rewriter_add_constant (rewriter, offsets, NULL);
}

static AnfNode *
add_conversion (AnfRewriter *rewriter, const AnfOp *op, const AnfNode *value, const AnfGrid *grid,
                AnfNode *const *args)
{
  g_autofree char *name =
      g_strconcat (anf_node_label (value), op == &anf_op_quantize_linear ? ".q" : ".dq", NULL);
  AnfAttrs *attrs = NULL;
  AnfNode *node;

  if (grid->policy.is_per_channel)
    anf_attrs_set_integer (&attrs, "axis", grid->axis);
  node = anf_rewriter_add_op (rewriter, op, attrs, 3, args);
  anf_node_set_name (node, name);
  return node;
}

/* @values stand in for those of @constant. */
static AnfNode *
add_integers (AnfRewriter *rewriter, const AnfNode *constant, const AnfTensor *values,
              const AnfGrid *grid, GError **error)
{
  AnfTensor *integers = anf_grid_quantize (grid, values, error);
  AnfNode *args[3];

  if (integers == NULL)
    return NULL;
  args[0] = anf_rewriter_add_constant (rewriter, integers, constant);
  add_grid (rewriter, grid, args);
  return add_conversion (rewriter, &anf_op_dequantize_linear, constant, grid, args);
}

/* @x is @value, or its rounded form. If @is_on_grid, it needs only the two conversions. */
static AnfNode *
add_round_trip (AnfRewriter *rewriter, const AnfNode *value, AnfNode *x, const AnfGrid *grid,
                gboolean is_on_grid)
{
  AnfNode *args[3] = { x };

  add_grid (rewriter, grid, args);
  if (!is_on_grid && grid->policy.rounding != ANF_ROUND_HALF_EVEN)
    args[0] = add_other_rounding (rewriter, args[0], args[1], grid->policy.rounding);
  if (!is_on_grid)
    args[0] = add_narrow_bounds (rewriter, args[0], grid);
  args[0] = add_conversion (rewriter, &anf_op_quantize_linear, value, grid, args);
  return add_conversion (rewriter, &anf_op_dequantize_linear, value, grid, args);
}

/* What the readers of @value get, whatever their own configs. */
static AnfNode *
as_produced (const Quantizer *quantizer, AnfNode *value)
{
  GArray *forms = g_hash_table_lookup (quantizer->rounded, value);

  return forms != NULL && anf_node_is_on (value, ANF_PLATFORM_INT8)
             ? g_array_index (forms, Rounded, 0).node
             : value;
}

static AnfNode *
get_rounded (const Quantizer *quantizer, AnfNode *value, AnfGrid *grid, gboolean is_on_grid,
             GError **error)
{
  GArray *forms = g_hash_table_lookup (quantizer->rounded, value);
  Rounded rounded = { grid };

  for (guint i = 0; forms != NULL && i < forms->len; i++)
    if (anf_grid_equal (g_array_index (forms, Rounded, i).grid, grid))
      return g_array_index (forms, Rounded, i).node;
  rounded.node = value->kind == ANF_NODE_CONSTANT
                     ? add_integers (quantizer->rewriter, value, value->value, grid, error)
                     : add_round_trip (quantizer->rewriter, value, as_produced (quantizer, value),
                                       grid, is_on_grid);
  if (forms == NULL)
    {
      forms = g_array_new (FALSE, FALSE, sizeof (Rounded));
      g_hash_table_insert (quantizer->rounded, value, forms);
    }
  g_array_append_val (forms, rounded);
  return rounded.node;
}

static AnfNode *
add_corrected_bias (AnfRewriter *rewriter, const AnfNode *bias, const AnfGrid *grid,
                    const AnfTensor *drift, GError **error)
{
  g_autoptr (AnfTensor) values = anf_tensor_copy (bias->value, error);

  for (gint64 i = 0; values != NULL && i < values->n_elements; i++)
    anf_tensor_set_real (values, i,
                         anf_tensor_get_real (values, i) - anf_tensor_get_real (drift, i));
  return values != NULL ? add_integers (rewriter, bias, values, grid, error) : NULL;
}

/* Gives what @node reads at @port from now on. */
static AnfNode *
round_input (const Quantizer *quantizer, const AnfNode *node, guint port, GError **error)
{
  const AnfConfig *config = anf_node_config (node, port);
  AnfNode *value = anf_node_input (node, port), *rounded;
  AnfTensor *drift;

  if (!anf_node_is_on (node, ANF_PLATFORM_INT8) || config == NULL || config->grid == NULL
      || anf_fused_reader (value) == node)
    return as_produced (quantizer, value);
  drift = config->grid->policy.bits == ANF_BIAS_BITS && config->governor_id != NULL
              ? g_hash_table_lookup (quantizer->drifts, config->governor_id)
              : NULL;
  if (drift != NULL && drift->n_elements == value->value->n_elements)
    return add_corrected_bias (quantizer->rewriter, value, config->grid, drift, error);
  rounded = get_rounded (quantizer, value, config->grid, FALSE, error);
  if (rounded == NULL || port != 2 || node->quant->means == NULL
      || value->kind != ANF_NODE_CONSTANT)
    return rounded;
  drift = anf_measure_drift (node, config->grid, anf_node_arg (rounded, 0)->value, error);
  g_hash_table_insert (quantizer->drifts, (gpointer) node->id, drift);
  return drift != NULL ? rounded : NULL;
}

static gboolean
has_rounded_output (const AnfNode *node)
{
  const AnfConfig *config = anf_node_config (node, ANF_OUTPUT_PORT);

  return anf_node_is_on (node, ANF_PLATFORM_INT8) && config != NULL && config->grid != NULL
         && anf_fused_reader (node) == NULL;
}

static gboolean
round_inputs (const Quantizer *quantizer, AnfNode *node, GError **error)
{
  anf_rewriter_begin (quantizer->rewriter, "round-input", node);
  for (guint port = 1; port < node->n_inputs; port++)
    {
      AnfNode *value = round_input (quantizer, node, port, error);

      if (value == NULL)
        return anf_node_blame (node, error);
      anf_rewriter_set_input (quantizer->rewriter, port, value);
    }
  anf_rewriter_keep (quantizer->rewriter);
  return TRUE;
}

static void
round_output (const Quantizer *quantizer, AnfNode *node)
{
  const AnfConfig *config = anf_node_config (node, ANF_OUTPUT_PORT);
  AnfNode *before = node->previous;

  anf_rewriter_begin (quantizer->rewriter, "round-output", node);
  get_rounded (quantizer, node, config->grid, !anf_config_rounds (config), NULL);
  /* The rewriter has put the new nodes before it. */
  anf_node_move_before (node, before != NULL ? before->next : node->graph->first);
  anf_rewriter_keep (quantizer->rewriter);
}

static void
record_noise (AnfRewriter *rewriter, AnfNode *node, GHashTable *noise)
{
  const AnfNodeNoise *measured = g_hash_table_lookup (noise, node->id);
  AnfQuant *quant;

  if (measured == NULL || node->quant == NULL)
    return;
  quant = anf_quant_copy (node->quant, node->quant->n_configs);
  quant->layerwise = measured->layerwise;
  quant->cumulative = measured->cumulative;
  anf_rewriter_begin (rewriter, "measure", node);
  anf_rewriter_take_quant (rewriter, quant);
  anf_rewriter_keep (rewriter);
}

static gboolean
has_configs (const GPtrArray *nodes)
{
  for (guint i = 0; i < nodes->len; i++)
    if (anf_node_config (nodes->pdata[i], ANF_OUTPUT_PORT) != NULL)
      return TRUE;
  return FALSE;
}

gboolean
anf_pass_quantize (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  const AnfQuantRequest *request = compilation->quantization;
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (compilation->module);
  g_autoptr (GHashTable) rounded =
      g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_array_unref);
  g_autoptr (GHashTable) drifts =
      g_hash_table_new_full (g_str_hash, g_str_equal, NULL, (GDestroyNotify) anf_tensor_unref);
  Quantizer quantizer = { rewriter, rounded, drifts };

  if (!anf_module_check_unquantized (compilation->module, error))
    return FALSE;
  if (request == NULL && !has_configs (nodes))
    return anf_fail (error, ANF_ERROR_INVALID,
                     "quantize needs configs; use 'anfora quantize', or start from the snapshot of "
                     "its stage calibrate");
  if (!anf_follow_links (rewriter, error))
    return FALSE;
  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];

      if (node->kind != ANF_NODE_CNODE)
        continue;
      if (request != NULL && request->noise != NULL)
        record_noise (rewriter, node, request->noise);
      if (!round_inputs (&quantizer, node, error))
        return FALSE;
      if (has_rounded_output (node))
        round_output (&quantizer, node);
    }
  return TRUE;
}
