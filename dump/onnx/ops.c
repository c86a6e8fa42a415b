#include "dump/onnx/ops.h"

/* The ONNX ops that have had the meaning of our namesake in every opset. */
static const char *const unchanged[] = {
  "Abs",
  "Acos",
  "Acosh",
  "ArgMax",
  "ArgMin",
  "Asin",
  "Asinh",
  "Atan",
  "Atanh",
  "AveragePool",
  "BitwiseAnd",
  "BitwiseOr",
  "BitwiseXor",
  "Ceil",
  "Concat",
  "Conv",
  "ConvTranspose",
  "Cos",
  "Cosh",
  "CumSum",
  "Elu",
  "Erf",
  "Exp",
  "Expand",
  "Flatten",
  "Floor",
  "Gather",
  "GatherElements",
  "GatherND",
  "Gelu",
  "GlobalAveragePool",
  "GreaterOrEqual",
  "HardSigmoid",
  "HardSwish",
  "Identity",
  "InstanceNormalization",
  "IsNaN",
  "LeakyRelu",
  "LessOrEqual",
  "Log",
  "MatMul",
  "Mod",
  "Neg",
  "NonZero",
  "Not",
  "Reciprocal",
  "Relu",
  "Reshape",
  "Round",
  "Shape",
  "Sigmoid",
  "Sign",
  "Sin",
  "Sinh",
  "Softplus",
  "Sqrt",
  "Swish",
  "Tan",
  "Tanh",
  "Transpose",
  "Where",
  NULL,
};

static const AnfOnnxOp *const families[] = {
  anf_onnx_elementwise_ops,   anf_onnx_indexing_ops,  anf_onnx_linear_ops,
  anf_onnx_normalization_ops, anf_onnx_reduction_ops, anf_onnx_shape_ops,
};

static AnfNode *
translate_unchanged (AnfOnnxNode *node)
{
  return anf_onnx_namesake (node, NULL);
}

AnfOnnxTranslator
anf_onnx_find_translator (const char *op_type)
{
  AnfOnnxTranslator translate = g_strv_contains (unchanged, op_type) ? translate_unchanged : NULL;

  for (guint i = 0; translate == NULL && i < G_N_ELEMENTS (families); i++)
    translate = anf_onnx_find_in_family (families[i], op_type);
  return translate;
}

AnfNode *
anf_onnx_namesake (AnfOnnxNode *node, const char *const *handled)
{
  return anf_onnx_add_plainly (node, anf_op_find (node->proto->op_type), handled);
}

AnfNode *
anf_onnx_translate_axes (AnfOnnxNode *node)
{
  if (anf_onnx_attribute (node, "axes") != NULL)
    anf_onnx_set_arg (node, 1, anf_onnx_attribute_constant (node, "axes"));
  return anf_onnx_namesake (node, HANDLED ("axes"));
}

void
anf_onnx_set_arg (AnfOnnxNode *node, guint i, AnfNode *value)
{
  g_ptr_array_set_size (node->args, MAX (node->args->len, i + 1));
  node->args->pdata[i] = value;
}

AnfNode *
anf_onnx_widen (AnfOnnxNode *node, AnfNode *value)
{
  return anf_dtype_is_half (DTYPE (value)) ? anf_onnx_cast (node, value, ANF_DTYPE_FLOAT32) : value;
}

AnfNode *
anf_onnx_as_reals (AnfOnnxNode *node, AnfNode *value)
{
  return anf_dtype_is_float (DTYPE (value)) ? anf_onnx_widen (node, value)
                                            : anf_onnx_cast (node, value, ANF_DTYPE_FLOAT64);
}

AnfNode *
anf_onnx_size (AnfOnnxNode *node, AnfNode *value, guint axis)
{
  if (axis < RANK (value) && anf_onnx_type (value)->dims[axis] >= 0)
    return I64 (anf_onnx_type (value)->dims[axis]);
  return OP (gather, OP (shape, value), I64 (axis));
}

AnfNode *
anf_onnx_merged_size (AnfOnnxNode *node, AnfNode *value, guint start, guint end)
{
  gint64 product = 1;

  for (guint axis = start; axis < MIN (end, RANK (value)); axis++)
    if (anf_onnx_type (value)->dims[axis] < 0)
      return OP (reduce_prod, SIZES (value, start, end));
    else
      product *= anf_onnx_type (value)->dims[axis];
  return VECTOR (product);
}

AnfNode *
anf_onnx_axis_range (AnfOnnxNode *node, guint start, guint end)
{
  gint64 axes[2 * ANF_MAX_RANK];
  guint n_axes = 0;

  for (guint axis = start; axis < end && n_axes < G_N_ELEMENTS (axes); axis++)
    axes[n_axes++] = axis;
  return VECTOR_OF (n_axes, axes);
}

AnfNode *
anf_onnx_append_axes (AnfOnnxNode *node, AnfNode *value, guint count)
{
  if (count == 0)
    return value;
  return OP (unsqueeze, value, anf_onnx_axis_range (node, RANK (value), RANK (value) + count));
}

AnfNode *
anf_onnx_reshape (AnfOnnxNode *node, AnfNode *value, guint n_pieces, AnfNode *const *pieces)
{
  AnfNode *shape = n_pieces == 1
                       ? pieces[0]
                       : anf_onnx_add (node, &anf_op_concat, ON_AXIS (0), n_pieces, pieces);

  return OP_WITH (reshape, ATTRS (INTEGER ("allowzero", 1)), value, shape);
}

AnfNode *
anf_onnx_positions (AnfOnnxNode *node, AnfNode *value, guint axis)
{
  AnfNode *positions = OP (range, I64 (0), anf_onnx_size (node, value, axis), I64 (1));

  return anf_onnx_append_axes (node, positions, MAX (RANK (value), axis + 1) - axis - 1);
}
