#include "ir/ops/rules.h"
#include "kernels/reference/reference.h"

static gboolean
infer_by_channel (const AnfCall *call, AnfTensorType *result, GError **error)
{
  *result = call->args[0].type;
  if (result->rank < 2)
    return anf_fail (error, ANF_ERROR_TYPE, "input 1 must have a batch and channels");
  for (guint i = 1; i < call->n_args; i++)
    if (!anf_rule_vector (call, i, result->dims[1], "channel", error))
      return FALSE;
  return anf_rule_same_float (call, error);
}

static gboolean
eval_batch_normalization (const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *statistics[4];

  for (guint i = 0; i < G_N_ELEMENTS (statistics); i++)
    statistics[i] = anf_call_value (call, 1 + i);
  anf_reference_batch_norm (anf_call_value (call, 0), statistics,
                            anf_attrs_get_real (call->attrs, "epsilon", ANF_DEFAULT_EPSILON),
                            result);
  return TRUE;
}

static gboolean
eval_instance_normalization (const AnfCall *call, AnfTensor *result, GError **error)
{
  gint64 dims[ANF_MAX_RANK] = { result->dims[1], 1, 1, 1, 1, 1, 1, 1 };
  AnfTensor scale, shift;

  anf_tensor_init (&scale, result->dtype, result->rank - 1, dims, anf_call_value (call, 1)->data);
  anf_tensor_init (&shift, result->dtype, result->rank - 1, dims, anf_call_value (call, 2)->data);
  anf_reference_layer_norm (anf_call_value (call, 0), 2, &scale, &shift,
                            anf_attrs_get_real (call->attrs, "epsilon", ANF_DEFAULT_EPSILON),
                            result);
  return TRUE;
}

static gboolean
infer_layer_normalization (const AnfCall *call, AnfTensorType *result, GError **error)
{
  guint axis;

  *result = call->args[0].type;
  for (guint i = 1; i < call->n_args; i++)
    if (anf_call_type (call, i) != NULL && !anf_rule_broadcasts_to (&call->args[i].type, result))
      return anf_fail (error, ANF_ERROR_TYPE, "input %u does not broadcast to the shape of input 1",
                       i + 1);
  return anf_rule_same_float (call, error) && anf_rule_axis_attr (call, -1, &axis, error);
}

static gboolean
eval_layer_normalization (const AnfCall *call, AnfTensor *result, GError **error)
{
  guint axis;

  if (!anf_rule_axis_attr (call, -1, &axis, error))
    return FALSE;
  anf_reference_layer_norm (
      anf_call_value (call, 0), axis, anf_call_value (call, 1), anf_call_value (call, 2),
      anf_attrs_get_real (call->attrs, "epsilon", ANF_DEFAULT_EPSILON), result);
  return TRUE;
}

static gboolean
infer_softmax (const AnfCall *call, AnfTensorType *result, GError **error)
{
  guint axis;

  *result = call->args[0].type;
  return anf_rule_same_float (call, error) && anf_rule_axis_attr (call, -1, &axis, error);
}

static gboolean
eval_softmax (const AnfCall *call, AnfTensor *result, GError **error)
{
  guint axis;

  if (!anf_rule_axis_attr (call, -1, &axis, error))
    return FALSE;
  anf_reference_softmax (anf_call_value (call, 0), axis, call->op == &anf_op_log_softmax, result);
  return TRUE;
}

static double
count_softmax (const AnfCall *call, const AnfTensorType *result)
{
  return ANF_SOFTMAX_FLOPS * (double) anf_tensor_type_n_elements (result);
}

/* Four to centre, divide, scale and shift, and three more where the moments must be found. */
static double
count_normalization (const AnfCall *call, const AnfTensorType *result)
{
  return (call->op == &anf_op_batch_normalization ? 4 : 7)
         * (double) anf_tensor_type_n_elements (result);
}

const AnfOp anf_op_batch_normalization = {
  .name = "BatchNormalization",
  .family = ANF_FAMILY_NORMALIZATION,
  .min_args = 5,
  .max_args = 5,
  .attrs = ANF_ATTRS ({ "epsilon", ANF_ATTR_REAL }),
  .infer = infer_by_channel,
  .eval = eval_batch_normalization,
  .count_flops = count_normalization,
  .gradient = anf_gradient_batch_normalization,
};

const AnfOp anf_op_instance_normalization = {
  .name = "InstanceNormalization",
  .family = ANF_FAMILY_NORMALIZATION,
  .min_args = 3,
  .max_args = 3,
  .attrs = ANF_ATTRS ({ "epsilon", ANF_ATTR_REAL }),
  .infer = infer_by_channel,
  .eval = eval_instance_normalization,
  .count_flops = count_normalization,
  .gradient = anf_gradient_instance_normalization,
};

const AnfOp anf_op_layer_normalization = {
  .name = "LayerNormalization",
  .family = ANF_FAMILY_NORMALIZATION,
  .min_args = 2,
  .max_args = 3,
  .attrs = ANF_ATTRS ({ "axis", ANF_ATTR_INTEGER }, { "epsilon", ANF_ATTR_REAL }),
  .infer = infer_layer_normalization,
  .eval = eval_layer_normalization,
  .count_flops = count_normalization,
  .gradient = anf_gradient_layer_normalization,
};

const AnfOp anf_op_log_softmax = {
  .name = "LogSoftmax",
  .family = ANF_FAMILY_NORMALIZATION,
  .min_args = 1,
  .max_args = 1,
  .attrs = ANF_ATTRS ({ "axis", ANF_ATTR_INTEGER }),
  .infer = infer_softmax,
  .eval = eval_softmax,
  .count_flops = count_softmax,
  .gradient = anf_gradient_log_softmax,
};

const AnfOp anf_op_softmax = {
  .name = "Softmax",
  .family = ANF_FAMILY_NORMALIZATION,
  .min_args = 1,
  .max_args = 1,
  .attrs = ANF_ATTRS ({ "axis", ANF_ATTR_INTEGER }),
  .infer = infer_softmax,
  .eval = eval_softmax,
  .count_flops = count_softmax,
  .gradient = anf_gradient_softmax,
};
