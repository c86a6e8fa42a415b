/* A Conv or Gemm can add a bias, add a residual and apply an activation, in that order, before its
 * sums leave the registers. Each rule moves one reader into the next free part of that epilogue. */
#include "passes/passes.h"

#include "ir/ops/rules.h"

#define BIAS 2

static gboolean
is_conv (const AnfNode *node)
{
  return anf_node_op (node) == &anf_op_conv || anf_node_op (node) == &anf_op_fused_conv;
}

static gboolean
is_gemm (const AnfNode *node)
{
  if (anf_node_op (node) != &anf_op_matmul)
    return anf_node_op (node) == &anf_op_gemm || anf_node_op (node) == &anf_op_fused_gemm;
  return anf_dtype_is_float (anf_node_tensor_type (node)->dtype)
         && anf_node_tensor_type (anf_node_arg (node, 0))->rank == 2
         && anf_node_tensor_type (anf_node_arg (node, 1))->rank == 2;
}

/* Whether @node is a product whose epilogue is free from argument @slot on. */
static gboolean
has_room (const AnfNode *node, guint slot)
{
  if (!is_conv (node) && !is_gemm (node))
    return FALSE;
  for (guint i = slot; i <= ANF_EPILOGUE_ADDEND; i++)
    if (anf_node_arg (node, i) != NULL)
      return FALSE;
  return anf_epilogue_activation (node->attrs) == NULL;
}

/* @product again with @attrs, and with @value as argument @slot, if there is such a one. */
static AnfNode *
extend (AnfRewriter *rewriter, const AnfNode *product, AnfAttrs *attrs, guint slot, AnfNode *value)
{
  const AnfOp *plain = is_conv (product) ? &anf_op_conv : &anf_op_gemm;
  const AnfOp *fused = is_conv (product) ? &anf_op_fused_conv : &anf_op_fused_gemm;
  AnfNode *args[ANF_EPILOGUE_ADDEND + 1];

  for (guint i = 0; i < G_N_ELEMENTS (args); i++)
    args[i] = i == slot ? value : anf_node_arg (product, i);
  return anf_rewriter_add_op (rewriter, slot == BIAS ? plain : fused, attrs, G_N_ELEMENTS (args),
                              args);
}

/* Whether @bias has one element for each channel, which is axis 1 of both kinds of product. */
static gboolean
is_per_channel (const AnfTensorType *bias, const AnfTensorType *product)
{
  return bias->rank <= product->rank && bias->rank + 1 >= product->rank && product->dims[1] >= 0
         && bias->dims[bias->rank + 1 - product->rank] == product->dims[1]
         && anf_tensor_type_n_elements (bias) == product->dims[1];
}

static AnfNode *
fuse_bias (AnfRewriter *rewriter, AnfNode *add)
{
  for (guint side = 0; side < 2; side++)
    {
      AnfNode *product = anf_node_arg (add, side), *bias = anf_node_arg (add, 1 - side);
      AnfTensor *value = anf_node_constant (bias);
      AnfAttrs *attrs;

      if (product == bias || !has_room (product, BIAS)
          || !is_per_channel (anf_node_tensor_type (bias), anf_node_tensor_type (product))
          || (is_conv (product) && value == NULL) || !anf_rewriter_absorb (rewriter, product))
        continue;
      if (is_conv (product))
        bias = anf_rewriter_add_constant (
            rewriter,
            anf_tensor_new_wrapping (value->dtype, 1, &value->n_elements, value->data,
                                     anf_tensor_ref (value), (GDestroyNotify) anf_tensor_unref),
            bias);
      attrs = anf_attrs_copy (product->attrs);
      anf_attrs_remove (&attrs, "beta");
      return extend (rewriter, product, attrs, BIAS, bias);
    }
  return NULL;
}

static AnfNode *
fuse_residual (AnfRewriter *rewriter, AnfNode *add)
{
  for (guint side = 0; side < 2; side++)
    {
      AnfNode *product = anf_node_arg (add, side), *residual = anf_node_arg (add, 1 - side);

      if (!has_room (product, ANF_EPILOGUE_ADDEND))
        continue;
      if (product == residual)
        return anf_rewriter_decline (rewriter, "not fused: %%%s is both inputs", product->id);
      if (!anf_type_is_static (product->type) || !anf_type_equal (product->type, residual->type))
        anf_rewriter_decline (rewriter, "not fused: %%%s may not have the shape of %%%s",
                              residual->id, product->id);
      else if (anf_rewriter_absorb (rewriter, product))
        return extend (rewriter, product, anf_attrs_copy (product->attrs), ANF_EPILOGUE_ADDEND,
                       residual);
    }
  return NULL;
}

static AnfNode *
fuse_activation (AnfRewriter *rewriter, AnfNode *activation)
{
  AnfNode *product = anf_node_arg (activation, 0);
  AnfAttrs *attrs;

  if (!has_room (product, ANF_EPILOGUE_ADDEND + 1) || !anf_rewriter_absorb (rewriter, product))
    return NULL;
  attrs = anf_attrs_copy (product->attrs);
  anf_attrs_set_string (&attrs, "activation", anf_node_op (activation)->name);
  return extend (rewriter, product, attrs, ANF_EPILOGUE_ADDEND + 1, NULL);
}

static const AnfRule rules[] = {
  { "bias", &anf_op_add, ANF_EVENT_FUSED, fuse_bias },
  { "residual", &anf_op_add, ANF_EVENT_FUSED, fuse_residual },
  { "activation", &anf_op_relu, ANF_EVENT_FUSED, fuse_activation },
};

gboolean
anf_pass_fuse_epilogue (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  return anf_rewriter_run_rules (rewriter, rules, G_N_ELEMENTS (rules), error);
}
