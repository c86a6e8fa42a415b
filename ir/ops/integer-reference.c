/* The integer ops' reference kernels. They take the very steps of the nodes that an op stands for,
 * through scratch, so the interpreter gives for the op what it gives for those. */
#include "ir/ops/integer.h"

#include "ir/ops/window.h"
#include "kernels/reference/reference.h"

static gint64
measure_floats (const AnfTensorType *type)
{
  return type != NULL ? anf_align (anf_tensor_type_n_elements (type) * (gint64) sizeof (float)) : 0;
}

gint64
anf_integer_measure_scratch (const AnfCall *call, const AnfTensorType *result)
{
  AnfOperand args[ANF_EPILOGUE_MAX_ARGS];
  AnfCall floats = anf_integer_float_call (call, args);

  return measure_floats (anf_call_type (call, 0)) + measure_floats (anf_call_type (call, 1))
         + 2 * measure_floats (result)
         + (floats.op->measure_scratch != NULL ? floats.op->measure_scratch (&floats, result) : 0);
}

static void
take_floats (const AnfTensor *like, char **scratch, AnfTensor *floats)
{
  anf_tensor_init (floats, ANF_DTYPE_FLOAT32, like->rank, like->dims, *scratch);
  *scratch += anf_align (anf_tensor_bytes (floats));
}

/* Quantises floats, or dequantises bytes. */
static void
convert (const AnfCall *call, AnfGridRole role, const AnfTensor *from, AnfTensor *to)
{
  AnfTensorGrid grid = anf_integer_grid (call, role);
  AnfTensor scale, zero_point;

  anf_tensor_init (&scale, ANF_DTYPE_FLOAT32, 0, from->dims, &grid.scale);
  anf_tensor_init (&zero_point, ANF_DTYPE_INT32, 0, from->dims, &grid.zero_point);
  (from->dtype == ANF_DTYPE_FLOAT32 ? anf_reference_quantize : anf_reference_dequantize) (
      from, &(AnfQuantization){ &scale, &zero_point }, to);
}

static void
multiply (const AnfCall *floats, const AnfTensor *x, const AnfTensor *weights, AnfTensor *sums)
{
  const AnfTensor *bias = anf_call_value (floats, ANF_EPILOGUE_BIAS);
  AnfWindow window;

  if (floats->op == &anf_op_matmul)
    {
      anf_reference_matmul (&(AnfProduct){ x, weights, bias, FALSE,
                                           anf_attrs_get_integer (floats->attrs, "transB", 0) != 0,
                                           1, 1 },
                            floats->scratch, sums);
      return;
    }
  window = anf_call_window (floats);
  (floats->op == &anf_op_conv ? anf_reference_conv : anf_reference_conv_transpose) (
      &window, x, weights, bias, floats->scratch, sums);
}

gboolean
anf_integer_eval_product (const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *addend_bytes = anf_call_value (call, ANF_INTEGER_ADDEND);
  AnfOperand args[ANF_EPILOGUE_MAX_ARGS];
  AnfCall floats = anf_integer_float_call (call, args);
  AnfTensor x, weights, addend, sums;
  char *scratch = call->scratch;

  take_floats (call->args[0].value, &scratch, &x);
  take_floats (call->args[ANF_INTEGER_WEIGHTS].value, &scratch, &weights);
  take_floats (result, &scratch, &addend);
  take_floats (result, &scratch, &sums);
  if (result->dtype == ANF_DTYPE_FLOAT32)
    sums.data = result->data;
  floats.scratch = scratch;

  convert (call, ANF_GRID_OF_X, call->args[0].value, &x);
  anf_reference_dequantize (
      call->args[ANF_INTEGER_WEIGHTS].value,
      &(AnfQuantization){ anf_call_value (call, ANF_INTEGER_WEIGHT_SCALE),
                          anf_call_value (call, ANF_INTEGER_WEIGHT_ZERO_POINT),
                          anf_integer_weight_axis (call->op, call->attrs, weights.rank) },
      &weights);
  multiply (&floats, &x, &weights, &sums);
  if (addend_bytes != NULL && anf_integer_has_grid (call->attrs, ANF_GRID_OF_PRODUCT))
    {
      AnfTensor rounded;

      anf_tensor_init (&rounded, addend_bytes->dtype, sums.rank, sums.dims, addend.data);
      convert (call, ANF_GRID_OF_PRODUCT, &sums, &rounded);
      convert (call, ANF_GRID_OF_PRODUCT, &rounded, &sums);
    }
  if (addend_bytes != NULL)
    {
      convert (call, ANF_GRID_OF_OTHER, addend_bytes, &addend);
      args[ANF_EPILOGUE_ADDEND].value = &addend;
    }
  anf_eval_epilogue (&floats, &sums);
  if (result->dtype != ANF_DTYPE_FLOAT32)
    convert (call, ANF_GRID_OF_Y, &sums, result);
  return TRUE;
}

gboolean
anf_integer_eval_binary (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfOperand args[ANF_EPILOGUE_MAX_ARGS];
  AnfCall floats = anf_integer_float_call (call, args);
  char *scratch = call->scratch;
  AnfTensor x, other, y;

  take_floats (call->args[0].value, &scratch, &x);
  take_floats (call->args[1].value, &scratch, &other);
  take_floats (result, &scratch, &y);
  convert (call, ANF_GRID_OF_X, call->args[0].value, &x);
  convert (call, ANF_GRID_OF_OTHER, call->args[1].value, &other);
  anf_reference_map (&floats.op->scalar, 2, (const AnfTensor *[]){ &x, &other }, 0, NULL, &y);
  anf_eval_epilogue (&floats, &y);
  convert (call, ANF_GRID_OF_Y, &y, result);
  return TRUE;
}

gboolean
anf_integer_eval_pool (const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfOperand args[ANF_EPILOGUE_MAX_ARGS];
  AnfCall floats = anf_integer_float_call (call, args);
  AnfWindow window = anf_call_window (&floats);
  char *scratch = call->scratch;
  AnfTensor x, y;

  take_floats (call->args[0].value, &scratch, &x);
  take_floats (result, &scratch, &y);
  convert (call, ANF_GRID_OF_X, call->args[0].value, &x);
  anf_reference_pool (&window, anf_call_pooling (&floats), &x, &y);
  convert (call, ANF_GRID_OF_Y, &y, result);
  return TRUE;
}
