/* SoftmaxAttention (q, k, v, mask) means just what it replaces, with the same broadcasting:
 * MatMul (Softmax (MatMul (q, k) * scale + mask), v). So the keys are columns, and a row that is
 * all masked gives NaN, unless "zero_nan" makes such weights 0. ONNX's Attention differs in all
 * three. */
#include "ir/ops/rules.h"
#include "kernels/reference/reference.h"

#include <math.h>

enum
{
  QUERY,
  KEY,
  VALUE,
  MASK
};

#define BINARY(op, a, b) (&(AnfCall){ &(op), NULL, 2, (AnfOperand[]){ a, b } })

static gboolean
infer_attention (const AnfCall *call, AnfTensorType *result, GError **error)
{
  AnfOperand scores = { 0 };

  for (guint i = QUERY; i <= VALUE; i++)
    if (call->args[i].type.rank < 2)
      return anf_fail (error, ANF_ERROR_TYPE, "input %u must have two dimensions or more", i + 1);
  return anf_rule_same_float (call, error)
         && anf_call_infer (BINARY (anf_op_matmul, call->args[QUERY], call->args[KEY]),
                            &scores.type, error)
         && (anf_call_type (call, MASK) == NULL
             || anf_call_infer (BINARY (anf_op_add, scores, call->args[MASK]), &scores.type, error))
         && anf_call_infer (BINARY (anf_op_matmul, scores, call->args[VALUE]), result, error);
}

static AnfTensor *
compute_scores (const AnfCall *call, GError **error)
{
  AnfProduct product = { anf_call_value (call, QUERY), anf_call_value (call, KEY),
                         .alpha = anf_attrs_get_real (call->attrs, "scale", 1) };
  g_autoptr (AnfTensor) scores = NULL;
  AnfTensorType type;

  if (!anf_call_infer (BINARY (anf_op_matmul, call->args[QUERY], call->args[KEY]), &type, error))
    return NULL;
  scores = anf_tensor_new (type.dtype, type.rank, type.dims, error);
  if (scores == NULL || (scores->n_elements > 0 && !anf_reference_matmul (&product, scores, error)))
    return NULL;
  if (anf_call_value (call, MASK) == NULL)
    return g_steal_pointer (&scores);
  return anf_call_evaluate (BINARY (anf_op_add, anf_operand_of (scores), call->args[MASK]), error);
}

static gboolean
eval_attention (const AnfCall *call, AnfTensor *result, GError **error)
{
  g_autoptr (AnfTensor) scores = compute_scores (call, error);
  g_autoptr (AnfTensor) weights = NULL;

  if (scores != NULL)
    weights = anf_call_evaluate (
        &(AnfCall){ &anf_op_softmax, NULL, 1, (AnfOperand[]){ anf_operand_of (scores) } }, error);
  if (weights == NULL)
    return FALSE;
  if (anf_attrs_get_integer (call->attrs, "zero_nan", 0) != 0)
    for (gint64 i = 0; i < weights->n_elements; i++)
      if (isnan (anf_tensor_get_real (weights, i)))
        anf_tensor_set_real (weights, i, 0);
  return anf_op_matmul.eval (BINARY (anf_op_matmul, anf_operand_of (weights), call->args[VALUE]),
                             result, error);
}

const AnfOp anf_op_softmax_attention = {
  .name = "SoftmaxAttention",
  .family = ANF_FAMILY_LINEAR,
  .min_args = 3,
  .max_args = 4,
  .attrs = ANF_ATTRS ({ "scale", ANF_ATTR_REAL }, { "zero_nan", ANF_ATTR_INTEGER }),
  .infer = infer_attention,
  .eval = eval_attention,
};
