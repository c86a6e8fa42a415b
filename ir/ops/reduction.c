#include "ir/ops/rules.h"
#include "kernels/reference/reference.h"

static gboolean
read_axes (const AnfCall *call, guint *axes, GError **error)
{
  const AnfTensorType *listed = anf_call_type (call, 1);

  if (listed != NULL && listed->dims[0] > 0)
    return anf_rule_axis_set (anf_call_value (call, 1), call->args[0].type.rank, axes, error);
  *axes = anf_attrs_get_integer (call->attrs, "noop_with_empty_axes", 0) != 0 ? 0 : G_MAXUINT;
  return TRUE;
}

static gboolean
infer_reduction (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfTensorType *x = anf_call_type (call, 0);
  gboolean keep_dims = anf_attrs_get_integer (call->attrs, "keepdims", 1) != 0;
  guint n_listed = 0, axes;

  if (x->dtype == ANF_DTYPE_BOOL
      && (call->op == &anf_op_reduce_sum || call->op == &anf_op_reduce_mean))
    return anf_fail (error, ANF_ERROR_TYPE, "%s takes numbers, not bool; cast its input first",
                     call->op->name);
  if (anf_call_type (call, 1) != NULL && !anf_rule_index_vector (call, 1, &n_listed, error))
    return FALSE;
  if (n_listed > 0 && anf_call_value (call, 1) == NULL)
    return anf_rule_unknown_dims (x->dtype, (gint64) x->rank - (keep_dims ? 0 : n_listed), result,
                                  error);
  if (!read_axes (call, &axes, error))
    return FALSE;

  result->dtype = x->dtype;
  for (guint axis = 0; axis < x->rank; axis++)
    if (!(axes & (1u << axis)))
      result->dims[result->rank++] = x->dims[axis];
    else if (keep_dims)
      result->dims[result->rank++] = 1;
  return TRUE;
}

static gboolean
reduce (AnfReduction reduction, const AnfCall *call, AnfTensor *result, GError **error)
{
  guint axes;

  if (!read_axes (call, &axes, error))
    return FALSE;
  anf_reference_reduce (reduction, anf_call_value (call, 0), axes, result);
  return TRUE;
}

#define REDUCTION(symbol, spelling, reduction)                                                     \
  static gboolean eval_##symbol (const AnfCall *call, AnfTensor *result, GError **error)           \
  {                                                                                                \
    return reduce (reduction, call, result, error);                                                \
  }                                                                                                \
  const AnfOp anf_op_##symbol = {                                                                  \
    .name = (spelling),                                                                            \
    .family = ANF_FAMILY_REDUCTION,                                                                \
    .min_args = 1,                                                                                 \
    .max_args = 2,                                                                                 \
    .attrs = ANF_ATTRS ({ "keepdims", ANF_ATTR_INTEGER },                                          \
                        { "noop_with_empty_axes", ANF_ATTR_INTEGER }),                             \
    .infer = infer_reduction,                                                                      \
    .eval = eval_##symbol,                                                                         \
  }

REDUCTION (reduce_max, "ReduceMax", ANF_REDUCE_MAX);
REDUCTION (reduce_mean, "ReduceMean", ANF_REDUCE_MEAN);
REDUCTION (reduce_min, "ReduceMin", ANF_REDUCE_MIN);
REDUCTION (reduce_sum, "ReduceSum", ANF_REDUCE_SUM);
