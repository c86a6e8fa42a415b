/* SoftmaxAttention (q, k, v, mask) means just what it replaces, with the same broadcasting:
 * MatMul (Softmax (MatMul (q, k) * scale + mask), v). So the keys are columns, and a row that is
 * all masked gives NaN, unless "zero_nan" makes such weights 0. ONNX's Attention differs in all
 * three. With a fifth argument, the scaled scores are first Where (keep, scores, fill), or with
 * "invert" Where (keep, fill, scores). A sixth, of one element, divides the scale. */
#include "ir/ops/attention.h"

#include "ir/ops/rules.h"
#include "kernels/reference/reference.h"

#include <math.h>

#define BINARY(op, a, b) (&(AnfCall){ &(op), NULL, 2, (AnfOperand[]){ a, b } })

/* The types of the scores after each step. Broadcasting may make them grow. */
typedef struct
{
  AnfOperand product;
  AnfOperand filled;
  AnfOperand masked;
} Scores;

static gboolean
infer_scores (const AnfCall *call, Scores *scores, GError **error)
{
  const AnfTensorType *keep = anf_call_type (call, ANF_ATTENTION_KEEP);

  *scores = (Scores){ 0 };
  if (!anf_call_infer (
          BINARY (anf_op_matmul, call->args[ANF_ATTENTION_QUERY], call->args[ANF_ATTENTION_KEY]),
          &scores->product.type, error))
    return FALSE;
  scores->filled = scores->product;
  if (keep != NULL && keep->dtype != ANF_DTYPE_BOOL)
    return anf_fail (error, ANF_ERROR_TYPE, "input %d must be bool; compare or cast it first",
                     ANF_ATTENTION_KEEP + 1);
  if (keep != NULL
      && !(anf_rule_broadcast (&scores->filled.type, keep->rank, keep->dims, error)
           && anf_tensor_type_check (&scores->filled.type, error)))
    return FALSE;
  scores->masked = scores->filled;
  return anf_call_type (call, ANF_ATTENTION_MASK) == NULL
         || anf_call_infer (BINARY (anf_op_add, scores->filled, call->args[ANF_ATTENTION_MASK]),
                            &scores->masked.type, error);
}

static gboolean
infer_attention (const AnfCall *call, AnfTensorType *result, GError **error)
{
  Scores scores;

  for (guint i = ANF_ATTENTION_QUERY; i <= ANF_ATTENTION_VALUE; i++)
    if (call->args[i].type.rank < 2)
      return anf_fail (error, ANF_ERROR_TYPE, "input %u must have two dimensions or more", i + 1);
  return anf_rule_same_float (
             &(AnfCall){ call->op, NULL, MIN (call->n_args, ANF_ATTENTION_KEEP), call->args },
             error)
         && anf_rule_single (call, ANF_ATTENTION_DIVISOR,
                             call->args[ANF_ATTENTION_QUERY].type.dtype, error)
         && infer_scores (call, &scores, error)
         && anf_call_infer (BINARY (anf_op_matmul, scores.masked, call->args[ANF_ATTENTION_VALUE]),
                            result, error);
}

/* Where each step lies in the scratch. One that adds no elements works in place. */
static gint64
measure_steps (const Scores *scores, gint64 offsets[3])
{
  const AnfOperand *steps[] = { &scores->product, &scores->filled, &scores->masked };
  gint64 total = 0, last = 0;

  for (guint i = 0; i < G_N_ELEMENTS (steps); i++)
    {
      gint64 bytes = anf_tensor_type_bytes (&steps[i]->type);

      offsets[i] = i > 0 && bytes == last ? offsets[i - 1] : total;
      total = offsets[i] + anf_align (bytes);
      last = bytes;
    }
  return total;
}

/* The scores, and then what the two products need in turn. */
static gint64
measure_attention (const AnfCall *call, const AnfTensorType *result)
{
  Scores scores;
  gint64 first, second;

  if (!infer_scores (call, &scores, NULL))
    g_assert_not_reached ();
  first = anf_op_matmul.measure_scratch (
      BINARY (anf_op_matmul, call->args[ANF_ATTENTION_QUERY], call->args[ANF_ATTENTION_KEY]),
      &scores.product.type);
  second = anf_op_matmul.measure_scratch (
      BINARY (anf_op_matmul, scores.masked, call->args[ANF_ATTENTION_VALUE]), result);
  return measure_steps (&scores, (gint64[3]){ 0 }) + MAX (first, second);
}

void
anf_call_attention_types (const AnfCall *call, AnfTensorType *product, AnfTensorType *weights)
{
  Scores scores;

  if (!infer_scores (call, &scores, NULL))
    g_assert_not_reached ();
  *product = scores.product.type;
  *weights = scores.masked.type;
}

double
anf_call_attention_scale (const AnfCall *call)
{
  const AnfTensor *divisor = anf_call_value (call, ANF_ATTENTION_DIVISOR);

  return anf_attrs_get_real (call->attrs, "scale", 1)
         / (divisor != NULL ? anf_tensor_get_real (divisor, 0) : 1);
}

static AnfTensor
place_step (const AnfCall *call, const AnfOperand *step, gint64 offset)
{
  AnfTensor tensor;

  anf_tensor_init (&tensor, step->type.dtype, step->type.rank, step->type.dims,
                   (char *) call->scratch + offset);
  return tensor;
}

static void
fill_scores (const AnfCall *call, const AnfTensor *product, AnfTensor *filled)
{
  gboolean inverts = anf_attrs_get_integer (call->attrs, "invert", 0) != 0;
  double number = anf_attrs_get_real (call->attrs, "fill", -INFINITY);
  AnfTensor fill;

  anf_tensor_init (&fill, ANF_DTYPE_FLOAT64, 0, NULL, &number);
  anf_reference_map (&anf_op_where.scalar, 3,
                     (const AnfTensor *[]){ anf_call_value (call, ANF_ATTENTION_KEEP),
                                            inverts ? &fill : product, inverts ? product : &fill },
                     0, NULL, filled);
}

static gboolean
eval_attention (const AnfCall *call, AnfTensor *result, GError **error)
{
  gboolean zeroes_nan = anf_attrs_get_integer (call->attrs, "zero_nan", 0) != 0;
  AnfTensor product, filled, weights;
  gint64 offsets[3];
  Scores scores;
  char *rest;

  if (!infer_scores (call, &scores, error))
    return FALSE;
  rest = (char *) call->scratch + measure_steps (&scores, offsets);
  product = place_step (call, &scores.product, offsets[0]);
  filled = place_step (call, &scores.filled, offsets[1]);
  weights = place_step (call, &scores.masked, offsets[2]);
  if (weights.n_elements > 0)
    {
      anf_reference_matmul (&(AnfProduct){ anf_call_value (call, ANF_ATTENTION_QUERY),
                                           anf_call_value (call, ANF_ATTENTION_KEY),
                                           .alpha = anf_call_attention_scale (call) },
                            rest, &product);
      if (anf_call_value (call, ANF_ATTENTION_KEEP) != NULL)
        fill_scores (call, &product, &filled);
      if (anf_call_value (call, ANF_ATTENTION_MASK) != NULL)
        anf_reference_map (
            &anf_op_add.scalar, 2,
            (const AnfTensor *[]){ &filled, anf_call_value (call, ANF_ATTENTION_MASK) }, 0, NULL,
            &weights);
      anf_reference_softmax (&weights, weights.rank - 1, FALSE, &weights);
    }
  for (gint64 i = 0; zeroes_nan && i < weights.n_elements; i++)
    if (isnan (anf_tensor_get_real (&weights, i)))
      anf_tensor_set_real (&weights, i, 0);
  anf_reference_matmul (
      &(AnfProduct){ &weights, anf_call_value (call, ANF_ATTENTION_VALUE), .alpha = 1 }, rest,
      result);
  return TRUE;
}

/* Two products, and the scale and the softmax between them. */
static double
count_attention (const AnfCall *call, const AnfTensorType *result)
{
  const AnfTensorType *key = &call->args[ANF_ATTENTION_KEY].type;
  double width = (double) key->dims[key->rank - 2], n_keys = (double) key->dims[key->rank - 1];
  double n_rows = (double) anf_dims_product (result->rank - 1, result->dims);

  return n_rows * n_keys
         * (2 * width + 1 + ANF_SOFTMAX_FLOPS + 2 * (double) result->dims[result->rank - 1]);
}

const AnfOp anf_op_softmax_attention = {
  .name = "SoftmaxAttention",
  .family = ANF_FAMILY_LINEAR,
  .min_args = 3,
  .max_args = 6,
  .attrs = ANF_ATTRS ({ "fill", ANF_ATTR_REAL }, { "invert", ANF_ATTR_INTEGER },
                      { "scale", ANF_ATTR_REAL }, { "zero_nan", ANF_ATTR_INTEGER }),
  .infer = infer_attention,
  .eval = eval_attention,
  .measure_scratch = measure_attention,
  .count_flops = count_attention,
};
