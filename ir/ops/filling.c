/* Ops that fill a shape which their arguments' values give. */
#include "ir/ops/rules.h"
#include "kernels/reference/reference.h"

#include <math.h>

static gboolean
infer_expand (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfTensorType *x = &call->args[0].type;

  return anf_rule_shape (call, 1, x->dtype, result, error)
         && anf_rule_broadcast (result, x->rank, x->dims, error);
}

static gboolean
eval_expand (const AnfCall *call, AnfTensor *result, GError **error)
{
  anf_reference_expand (anf_call_value (call, 0), result);
  return TRUE;
}

static gboolean
infer_constant_of_shape (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfTensorType *value = anf_call_type (call, 1);
  AnfDType dtype = value != NULL ? value->dtype : ANF_DTYPE_FLOAT32;

  return anf_rule_single (call, 1, dtype, error) && anf_rule_shape (call, 0, dtype, result, error);
}

static gboolean
eval_constant_of_shape (const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *value = anf_call_value (call, 1);
  float zero = 0;
  AnfTensor scalar;

  anf_tensor_init (&scalar, result->dtype, 0, NULL, value != NULL ? value->data : &zero);
  anf_reference_expand (&scalar, result);
  return TRUE;
}

static gboolean
infer_uniform (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfTensorType *key = &call->args[0].type;

  if (key->dtype != ANF_DTYPE_INT64 || key->rank != 1 || key->dims[0] != 2)
    return anf_fail (error, ANF_ERROR_TYPE, "the key must be i64[2]: a seed and a counter");
  return anf_rule_shape (call, 1, ANF_DTYPE_FLOAT32, result, error);
}

/* SplitMix64's finaliser. */
static guint64
scramble (guint64 bits)
{
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/* Each element follows from the key and its own index, so any device can draw the same ones. */
static gboolean
eval_uniform (const AnfCall *call, AnfTensor *result, GError **error)
{
  const guint64 step = 0x9e3779b97f4a7c15, *key = call->args[0].value->data;
  guint64 stream = scramble (scramble (key[0] + step) + key[1] * step);

  for (gint64 i = 0; i < result->n_elements; i++)
    ((float *) result->data)[i] = (float) (scramble (stream + (i + 1) * step) >> 40) * 0x1p-24f;
  return TRUE;
}

/* These two give a negative count or 0 for an empty range. */
static double
count_reals (const AnfTensor *start, const AnfTensor *limit, const AnfTensor *delta)
{
  double span = anf_tensor_get_real (limit, 0) - anf_tensor_get_real (start, 0);

  return ceil ((start->dtype == ANF_DTYPE_FLOAT64 ? span : (float) span)
               / anf_tensor_get_real (delta, 0));
}

static double
count_integers (gint64 start, gint64 limit, gint64 delta)
{
  guint64 span = delta > 0 ? (guint64) limit - start : (guint64) start - limit;
  guint64 count = (span - 1) / (delta > 0 ? (guint64) delta : -(guint64) delta) + 1;

  return (delta > 0 ? limit > start : limit < start) ? (double) count : 0;
}

static gboolean
infer_range (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfTensor *start = anf_call_value (call, 0), *limit = anf_call_value (call, 1),
                  *delta = anf_call_value (call, 2);
  double count;

  *result =
      (AnfTensorType){ .dtype = call->args[0].type.dtype, .rank = 1, .dims = { ANF_DIM_UNKNOWN } };
  for (guint i = 0; i < call->n_args; i++)
    if (!anf_rule_single (call, i, result->dtype, error))
      return FALSE;
  if (!anf_rule_number (call, error))
    return FALSE;
  if (start == NULL || limit == NULL || delta == NULL)
    return TRUE;
  if (anf_tensor_get_real (delta, 0) == 0)
    return anf_fail (error, ANF_ERROR_INVALID, "the step can't be 0");
  count = anf_dtype_is_float (result->dtype) ? count_reals (start, limit, delta)
                                             : count_integers (anf_tensor_get_integer (start, 0),
                                                               anf_tensor_get_integer (limit, 0),
                                                               anf_tensor_get_integer (delta, 0));
  if (isnan (count))
    return anf_fail (error, ANF_ERROR_INVALID, "the length of the range is not a number");
  result->dims[0] = (gint64) CLAMP (count, 0, ANF_MAX_ELEMENTS + 1);
  return TRUE;
}

static gboolean
eval_range (const AnfCall *call, AnfTensor *result, GError **error)
{
  anf_reference_range (anf_call_value (call, 0), anf_call_value (call, 2), result);
  return TRUE;
}

const AnfOp anf_op_constant_of_shape = {
  .name = "ConstantOfShape",
  .family = ANF_FAMILY_SHAPE,
  .min_args = 1,
  .max_args = 2,
  .infer = infer_constant_of_shape,
  .eval = eval_constant_of_shape,
  .gradient = anf_gradient_constant_of_shape,
};

const AnfOp anf_op_expand = {
  .name = "Expand",
  .family = ANF_FAMILY_SHAPE,
  .min_args = 2,
  .max_args = 2,
  .infer = infer_expand,
  .eval = eval_expand,
  .gradient = anf_gradient_expand,
};

const AnfOp anf_op_range = {
  .name = "Range",
  .family = ANF_FAMILY_SHAPE,
  .min_args = 3,
  .max_args = 3,
  .infer = infer_range,
  .eval = eval_range,
  .gradient = anf_gradient_range,
};

/* Uniform (key, shape) draws from [0, 1). */
const AnfOp anf_op_uniform = {
  .name = "Uniform",
  .family = ANF_FAMILY_SHAPE,
  .min_args = 2,
  .max_args = 2,
  .infer = infer_uniform,
  .eval = eval_uniform,
};
