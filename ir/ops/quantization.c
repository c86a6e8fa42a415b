#include "ir/ops/rules.h"
#include "kernels/reference/reference.h"

enum
{
  ARG_SCALE = 1,
  ARG_ZERO_POINT
};

static gboolean
check_blocks (const AnfTensorType *x, const AnfTensorType *scale, const AnfQuantization *grid,
              GError **error)
{
  gboolean fits = scale->rank == x->rank;

  for (guint axis = 0; fits && axis < x->rank; axis++)
    {
      gint64 dim = x->dims[axis];

      fits = anf_dims_may_agree (scale->dims[axis], axis == grid->axis && dim > 0
                                                        ? (dim - 1) / grid->block_size + 1
                                                        : dim);
    }
  return fits || anf_fail (error, ANF_ERROR_TYPE, "input 2 must have one element for each block");
}

static gboolean
read_grid (const AnfCall *call, AnfQuantization *grid, GError **error)
{
  const AnfTensorType *x = &call->args[0].type, *scale = &call->args[ARG_SCALE].type,
                      *zero_point = anf_call_type (call, ARG_ZERO_POINT);
  gint64 n_scales = anf_tensor_type_n_elements (scale);

  *grid =
      (AnfQuantization){ anf_call_value (call, ARG_SCALE), anf_call_value (call, ARG_ZERO_POINT),
                         .block_size = anf_attrs_get_integer (call->attrs, "block_size", 0) };
  if (grid->block_size < 0)
    return anf_fail (error, ANF_ERROR_INVALID, "'block_size' can't be negative");
  if (zero_point != NULL && !anf_dims_may_agree (anf_tensor_type_n_elements (zero_point), n_scales))
    return anf_fail (error, ANF_ERROR_TYPE, "there must be a zero point for each scale");
  if (n_scales == 1)
    return TRUE;
  if (x->layout != ANF_LAYOUT_PLAIN)
    return anf_fail (error, ANF_ERROR_TYPE,
                     "several scales need the plain layout; convert input 1 with ToLayout");
  if (!anf_rule_axis_attr (call, 1, &grid->axis, error))
    return FALSE;
  if (grid->block_size > 0)
    return check_blocks (x, scale, grid, error);
  return anf_rule_vector (call, ARG_SCALE, x->dims[grid->axis], "position on 'axis'", error);
}

static gboolean
check_quantized (AnfDType dtype, GError **error)
{
  return (!anf_dtype_is_float (dtype) && dtype != ANF_DTYPE_BOOL && dtype != ANF_DTYPE_INT64)
         || anf_fail (error, ANF_ERROR_TYPE,
                      "quantized values are integers of up to 32 bits, not %s",
                      anf_dtype_name (dtype));
}

static gboolean
infer_quantize (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfTensorType *zero_point = anf_call_type (call, ARG_ZERO_POINT);
  AnfQuantization grid;

  *result = call->args[0].type;
  result->dtype = zero_point != NULL ? zero_point->dtype : ANF_DTYPE_UINT8;
  return anf_rule_number (call, error) && check_quantized (result->dtype, error)
         && read_grid (call, &grid, error);
}

static gboolean
infer_dequantize (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfTensorType *x = &call->args[0].type, *zero_point = anf_call_type (call, ARG_ZERO_POINT);
  AnfQuantization grid;

  *result = *x;
  result->dtype = call->args[ARG_SCALE].type.dtype;
  if (!anf_dtype_is_float (result->dtype))
    return anf_fail (error, ANF_ERROR_TYPE, "the scale must be a float");
  if (zero_point != NULL && zero_point->dtype != x->dtype)
    return anf_fail (error, ANF_ERROR_TYPE, "the zero point must have the dtype of input 1");
  return check_quantized (x->dtype, error) && read_grid (call, &grid, error);
}

static gboolean
eval_quantization (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfQuantization grid;

  if (!read_grid (call, &grid, error))
    return FALSE;
  if (call->op == &anf_op_quantize_linear)
    anf_reference_quantize (anf_call_value (call, 0), &grid, result);
  else
    anf_reference_dequantize (anf_call_value (call, 0), &grid, result);
  return TRUE;
}

#define ROW(spelling, rule)                                                                        \
  .name = (spelling), .family = ANF_FAMILY_NORMALIZATION, .min_args = 2, .max_args = 3,            \
  .nhwc_args = 1, .infer = (rule), .eval = eval_quantization,                                      \
  .attrs = ANF_ATTRS ({ "axis", ANF_ATTR_INTEGER }, { "block_size", ANF_ATTR_INTEGER })

const AnfOp anf_op_dequantize_linear = {
  ROW ("DequantizeLinear", infer_dequantize),
  .gradient = anf_gradient_dequantize_linear,
};
const AnfOp anf_op_quantize_linear = { ROW ("QuantizeLinear", infer_quantize) };
