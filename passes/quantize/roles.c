#include "passes/quantize/roles.h"

#include "ir/ops/epilogue.h"
#include "passes/conditions.h"
#include "passes/quantize/request.h"

static const struct
{
  const AnfOp *op;
  AnfQuantRole role;
} roles[] = {
  { &anf_op_conv, ANF_QUANT_ROLE_PRODUCT },
  { &anf_op_conv_transpose, ANF_QUANT_ROLE_PRODUCT },
  { &anf_op_gemm, ANF_QUANT_ROLE_PRODUCT },
  { &anf_op_matmul, ANF_QUANT_ROLE_PRODUCT },
  { &anf_op_add, ANF_QUANT_ROLE_ADD },
  { &anf_op_concat, ANF_QUANT_ROLE_CONCAT },
  { &anf_op_flatten, ANF_QUANT_ROLE_MOVING },
  { &anf_op_identity, ANF_QUANT_ROLE_MOVING },
  { &anf_op_max_pool, ANF_QUANT_ROLE_MOVING },
  { &anf_op_reshape, ANF_QUANT_ROLE_MOVING },
  { &anf_op_slice, ANF_QUANT_ROLE_MOVING },
  { &anf_op_squeeze, ANF_QUANT_ROLE_MOVING },
  { &anf_op_transpose, ANF_QUANT_ROLE_MOVING },
  { &anf_op_unsqueeze, ANF_QUANT_ROLE_MOVING },
  { &anf_op_average_pool, ANF_QUANT_ROLE_AVERAGING },
  /* The mean of a whole image would use only the lowest few steps of its input's grid. */
  { &anf_op_global_average_pool, ANF_QUANT_ROLE_OTHER },
  { &anf_op_mul, ANF_QUANT_ROLE_OTHER },
};

gboolean
anf_node_is_float (const AnfNode *node)
{
  return node->type != NULL && node->type->n_items == 1
         && anf_dtype_is_float (anf_node_tensor_type (node)->dtype);
}

static AnfNode *
only_reader (const AnfNode *node)
{
  return node->uses != NULL && node->uses->next == NULL ? node->uses->user : NULL;
}

static gboolean
is_bias_of (const AnfNode *bias, const AnfNode *product)
{
  const AnfTensor *weights = anf_node_constant (anf_node_arg (product, 1));

  return weights != NULL && weights->rank >= 2 && anf_node_constant (bias) != NULL
         && anf_node_constant (anf_node_arg (product, 0)) == NULL
         && (anf_node_op (product) == &anf_op_conv
             || anf_node_op (product) == &anf_op_conv_transpose
             || (weights->rank == 2
                 && anf_epilogue_is_per_channel (anf_node_op (product),
                                                 anf_node_tensor_type (product),
                                                 anf_node_tensor_type (bias))));
}

/* The MatMul that @add gives a bias to, or NULL. */
static AnfNode *
find_biased (const AnfNode *add)
{
  for (guint side = 0; side < 2; side++)
    {
      AnfNode *product = anf_node_arg (add, side);

      if (anf_node_op (product) == &anf_op_matmul && only_reader (product) == add
          && is_bias_of (anf_node_arg (add, 1 - side), product))
        return product;
    }
  return NULL;
}

AnfQuantRole
anf_node_role (const AnfNode *node)
{
  if (!anf_node_is_float (node) || anf_node_tensor_type (node)->dtype != ANF_DTYPE_FLOAT32)
    return ANF_QUANT_ROLE_NONE;
  if (anf_node_op (node) == &anf_op_add && find_biased (node) != NULL)
    return ANF_QUANT_ROLE_BIAS;
  if (anf_op_is_activation (anf_node_op (node)))
    return ANF_QUANT_ROLE_ACTIVATION;
  for (guint i = 0; i < G_N_ELEMENTS (roles); i++)
    if (anf_node_op (node) == roles[i].op)
      return roles[i].role;
  return ANF_QUANT_ROLE_NONE;
}

gboolean
anf_input_is_index (const AnfNode *node, guint arg)
{
  const AnfOp *op = anf_node_op (node);
  const AnfNode *value = anf_node_arg (node, arg);

  if (op == NULL || op->eval == NULL || op->flags & (ANF_OP_ELEMENTWISE | ANF_OP_EFFECT)
      || op == &anf_op_concat || value == NULL)
    return FALSE;
  if (op == &anf_op_range || op == &anf_op_constant_of_shape)
    return TRUE;
  return arg > 0 && (op == &anf_op_resize || !anf_node_is_float (value));
}

AnfInputRole
anf_input_role (const AnfNode *node, guint arg)
{
  const AnfNode *value = anf_node_arg (node, arg);
  gboolean is_constant = anf_node_constant (value) != NULL;

  if (anf_input_is_index (node, arg))
    return ANF_INPUT_INDEX;
  switch (value != NULL ? anf_node_role (node) : ANF_QUANT_ROLE_NONE)
    {
    case ANF_QUANT_ROLE_NONE:
      return ANF_INPUT_FLOAT;
    case ANF_QUANT_ROLE_PRODUCT:
      if (arg < ANF_EPILOGUE_BIAS)
        return is_constant ? ANF_INPUT_WEIGHTS : ANF_INPUT_DATA;
      return is_bias_of (value, node) ? ANF_INPUT_BIAS : ANF_INPUT_FLOAT;
    case ANF_QUANT_ROLE_BIAS:
      return is_constant ? ANF_INPUT_BIAS : ANF_INPUT_DATA;
    case ANF_QUANT_ROLE_ACTIVATION:
      return arg == 0 ? ANF_INPUT_DATA : ANF_INPUT_FLOAT;
    default:
      return ANF_INPUT_DATA;
    }
}

/* The bias or the activation that can be fused after @node, or NULL. */
static AnfNode *
find_fusable_reader (const AnfNode *node)
{
  AnfQuantRole role = anf_node_role (node);
  AnfNode *reader = only_reader (node);

  if (reader == NULL
      || (role != ANF_QUANT_ROLE_PRODUCT && role != ANF_QUANT_ROLE_BIAS
          && role != ANF_QUANT_ROLE_ADD))
    return NULL;
  role = anf_node_role (reader);
  return role == ANF_QUANT_ROLE_BIAS
                 || (role == ANF_QUANT_ROLE_ACTIVATION && anf_node_arg (reader, 0) == node)
             ? reader
             : NULL;
}

AnfNode *
anf_fusable_producer (const AnfNode *node)
{
  for (guint i = 0; i < MIN (anf_node_n_args (node), 2); i++)
    if (anf_node_arg (node, i) != NULL && find_fusable_reader (anf_node_arg (node, i)) == node)
      return anf_node_arg (node, i);
  return NULL;
}

AnfNode *
anf_fused_reader (const AnfNode *node)
{
  AnfNode *reader = anf_node_is_on (node, ANF_PLATFORM_INT8) ? only_reader (node) : NULL;
  const AnfConfig *config = anf_node_config (node, ANF_OUTPUT_PORT);

  if (reader == NULL || !anf_node_is_on (reader, ANF_PLATFORM_INT8))
    return NULL;
  /* Once `quantize` has run, a bias is no constant; but then only fused nodes are neighbours. */
  if (config != NULL && config->state == ANF_CONFIG_OVERLAPPED
      && anf_node_role (node) != ANF_QUANT_ROLE_MOVING)
    return reader;
  /* The layer gives floats. */
  if (config != NULL && config->state == ANF_CONFIG_FLOAT)
    {
      const AnfConfig *read = anf_node_config (reader, node->uses - reader->inputs);

      return read != NULL && read->state == ANF_CONFIG_FLOAT ? reader : NULL;
    }
  return config == NULL ? find_fusable_reader (node) : NULL;
}

gboolean
anf_node_is_quantized_layer (const AnfNode *node)
{
  if (!anf_node_is_on (node, ANF_PLATFORM_INT8) || anf_node_passes_config_on (node))
    return FALSE;
  for (guint i = 0; i < anf_node_n_args (node); i++)
    if (anf_node_arg (node, i) != NULL && anf_fused_reader (anf_node_arg (node, i)) == node)
      return FALSE;
  return TRUE;
}

AnfNode *
anf_quantized_layer_end (AnfNode *layer)
{
  while (anf_fused_reader (layer) != NULL)
    layer = anf_fused_reader (layer);
  return layer;
}
