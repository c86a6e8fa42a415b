/* An integer op is written as its float op between DequantizeLinear and QuantizeLinear nodes. */
#include "dump/onnx/export/export.h"

#include "ir/ops/integer.h"

static AnfExportValue *
convert (AnfExporter *exporter, const AnfOp *op, AnfExportValue *value, AnfTensorGrid grid)
{
  AnfExportValue *scale = anf_export_scalar (exporter, ANF_DTYPE_FLOAT32, grid.scale);

  return anf_export_op (
      exporter, op, NULL,
      VALUES (value, scale, anf_export_scalar (exporter, grid.dtype, grid.zero_point)));
}

static AnfExportValue *
dequantize (AnfExporter *exporter, const AnfCall *call, AnfGridRole role, AnfExportValue *value)
{
  return convert (exporter, &anf_op_dequantize_linear, value, anf_integer_grid (call, role));
}

static AnfExportValue *
quantize (AnfExporter *exporter, const AnfCall *call, AnfGridRole role, AnfExportValue *value)
{
  return convert (exporter, &anf_op_quantize_linear, value, anf_integer_grid (call, role));
}

/* With its bias. */
static AnfExportValue *
write_product (AnfExporter *exporter, const AnfCall *call, AnfExportValue *x, AnfExportValue **args)
{
  const AnfOp *op = anf_integer_float_op (call->op);
  guint rank = call->args[ANF_INTEGER_WEIGHTS].type.rank;
  AnfExportValue *weights, *bias = args[ANF_INTEGER_BIAS];
  g_autoptr (AnfAttrs) on_axis = NULL, attrs = NULL;

  anf_attrs_set_integer (&on_axis, "axis", anf_integer_weight_axis (call->op, call->attrs, rank));
  weights =
      anf_export_op (exporter, &anf_op_dequantize_linear, on_axis, 3, args + ANF_INTEGER_WEIGHTS);
  if (op == &anf_op_matmul && rank > 2)
    return bias != NULL ? APPLY (add, APPLY (matmul, x, weights), bias)
                        : APPLY (matmul, x, weights);
  attrs = anf_export_attrs_for (op == &anf_op_matmul ? &anf_op_gemm : op, call->attrs);
  return anf_export_op (exporter, op == &anf_op_matmul ? &anf_op_fused_gemm : op, attrs,
                        VALUES (x, weights, bias));
}

AnfExportValue *
anf_export_integer_op (AnfExporter *exporter, const AnfOp *op, const AnfAttrs *attrs,
                       AnfExportValue **args)
{
  const AnfOp *float_op = anf_integer_float_op (op);
  g_autoptr (AnfAttrs) float_attrs = anf_export_attrs_for (float_op, attrs);
  AnfExportValue **other = args + anf_integer_other_arg (op), *value;
  AnfOperand operands[ANF_INTEGER_MAX_ARGS] = { 0 };
  AnfCall call = { op, attrs, op->max_args, operands };

  for (guint i = 0; i < op->max_args; i++)
    if (args[i] != NULL)
      operands[i] = args[i]->operand;
  value = dequantize (exporter, &call, ANF_GRID_OF_X, args[0]);
  if (anf_op_is_integer_product (op))
    value = write_product (exporter, &call, value, args);
  else if (op == &anf_op_integer_average_pool)
    value = anf_export_op (exporter, float_op, float_attrs, VALUES (value));
  if (anf_integer_has_grid (attrs, ANF_GRID_OF_PRODUCT))
    value = dequantize (exporter, &call, ANF_GRID_OF_PRODUCT,
                        quantize (exporter, &call, ANF_GRID_OF_PRODUCT, value));
  if (*other != NULL)
    value = anf_export_op (exporter, op == &anf_op_integer_mul ? &anf_op_mul : &anf_op_add, NULL,
                           VALUES (value, dequantize (exporter, &call, ANF_GRID_OF_OTHER, *other)));
  value = anf_export_activation (exporter, attrs, value, other);
  return anf_integer_has_grid (attrs, ANF_GRID_OF_Y)
             ? quantize (exporter, &call, ANF_GRID_OF_Y, value)
             : value;
}
