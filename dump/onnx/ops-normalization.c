/* Normalisations, Softmax and its kin, and quantization. */
#include "dump/onnx/ops.h"

#include "ir/ops/rules.h"

/* The statistics may be of another float type than the input. */
static AnfNode *
translate_batch_normalization (AnfOnnxNode *node)
{
  gboolean is_training = anf_onnx_integer (node, "training_mode", 0) != 0
                         || anf_onnx_integer (node, "is_test", node->opset >= 7) == 0;
  AnfDType dtype = DTYPE (ARG (0)), widest = dtype;

  for (guint i = 1; i < node->proto->n_outputs; i++)
    is_training |= anf_onnx_wants (node, i);
  if (is_training || anf_onnx_integer (node, "spatial", 1) == 0)
    return anf_onnx_unsupported (node, "only inference with statistics for each channel is "
                                       "supported; export the model in eval mode");
  for (guint i = 1; i < node->args->len; i++)
    if (anf_dtype_size (DTYPE (ARG (i))) > anf_dtype_size (widest))
      widest = DTYPE (ARG (i));
  for (guint i = 0; i < node->args->len; i++)
    if (anf_dtype_is_float (DTYPE (ARG (i))))
      anf_onnx_set_arg (node, i, anf_onnx_cast (node, ARG (i), widest));
  return anf_onnx_cast (
      node, anf_onnx_namesake (node, HANDLED ("is_test", "momentum", "spatial", "training_mode")),
      dtype);
}

static double
epsilon (AnfOnnxNode *node)
{
  return anf_onnx_real (node, "epsilon", ANF_DEFAULT_EPSILON);
}

static AnfNode *
axes_from_axis (AnfOnnxNode *node)
{
  guint rank = RANK (ARG (0));

  return anf_onnx_axis_range (node, anf_onnx_axis (node, anf_onnx_integer (node, "axis", -1), rank),
                              rank);
}

static AnfNode *
mean_square (AnfOnnxNode *node, AnfNode *x, AnfNode *axes)
{
  return OP (reduce_mean, OP (mul, x, x), axes);
}

static AnfNode *
root_mean_square (AnfOnnxNode *node, AnfNode *x, AnfNode *axes)
{
  return OP (sqrt, OP (add, mean_square (node, x, axes), LIKE (x, epsilon (node))));
}

static AnfNode *
translate_layer_normalization (AnfOnnxNode *node)
{
  AnfNode *normalized = anf_onnx_namesake (node, HANDLED ("stash_type"));

  if (anf_onnx_wants (node, 1) || anf_onnx_wants (node, 2))
    {
      AnfDType stash = anf_onnx_dtype_attribute (node, "stash_type", ANF_DTYPE_FLOAT32);
      AnfNode *x = anf_onnx_widen (node, ARG (0)), *axes = axes_from_axis (node),
              *mean = OP (reduce_mean, x, axes);
      AnfNode *deviation = root_mean_square (node, OP (sub, x, mean), axes);

      anf_onnx_set_output (node, 1, anf_onnx_cast (node, mean, stash));
      anf_onnx_set_output (node, 2, anf_onnx_cast (node, OP (reciprocal, deviation), stash));
    }
  return normalized;
}

static AnfNode *
translate_rms_normalization (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_widen (node, ARG (0));
  AnfNode *normalized = OP (div, x, root_mean_square (node, x, axes_from_axis (node)));

  return OP (mul, anf_onnx_cast (node, normalized, DTYPE (ARG (1))), ARG (1));
}

static AnfNode *
translate_mean_variance_normalization (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_widen (node, ARG (0));
  AnfNode *axes = anf_onnx_attribute (node, "axes") != NULL
                      ? anf_onnx_attribute_constant (node, "axes")
                      : VECTOR (0, 2, 3);
  AnfNode *centred = OP (sub, x, OP (reduce_mean, x, axes));
  AnfNode *deviation = OP (sqrt, mean_square (node, centred, axes));

  return NARROW (
      OP (div, centred, OP (add, deviation, LIKE (x, anf_onnx_real (node, "epsilon", 1e-9)))));
}

/* Each group is an instance. Before opset 21 the scale and the bias were for groups too. */
static AnfNode *
translate_group_normalization (AnfOnnxNode *node)
{
  gint64 n_groups = anf_onnx_integer (node, "num_groups", 0),
         n_channels = anf_onnx_type (ARG (0))->dims[1];
  AnfNode *x = anf_onnx_widen (node, ARG (0)), *scale = anf_onnx_widen (node, ARG (1)),
          *bias = anf_onnx_widen (node, ARG (2));
  gboolean by_channel = node->opset >= 21;
  AnfNode *groups, *y;

  if (RANK (x) < 2 || n_groups < 1 || (n_channels >= 0 && n_channels % n_groups != 0))
    return anf_onnx_invalid (node, "'num_groups' must divide the number of channels");
  groups = VECTOR (n_groups);
  y = RESHAPE (x, SIZES (x, 0, 1), groups,
               OP (div, anf_onnx_merged_size (node, x, 1, RANK (x)), groups));
  y = OP_WITH (instance_normalization, ATTRS (REAL ("epsilon", epsilon (node))), y,
               by_channel ? OP (expand, LIKE (x, 1), groups) : scale,
               by_channel ? OP (expand, LIKE (x, 0), groups) : bias);
  y = RESHAPE (y, SHAPE (x));
  if (by_channel)
    y = OP (add, OP (mul, y, anf_onnx_append_axes (node, scale, RANK (x) - 2)),
            anf_onnx_append_axes (node, bias, RANK (x) - 2));
  return NARROW (y);
}

static AnfNode *
translate_lp_normalization (AnfOnnxNode *node)
{
  gint64 p = anf_onnx_integer (node, "p", 2);
  AnfNode *x = anf_onnx_widen (node, ARG (0)), *axes = VECTOR (anf_onnx_integer (node, "axis", -1)),
          *zero = LIKE (x, 0);
  AnfNode *norm = p == 1 ? OP (reduce_sum, OP (abs, x), axes)
                         : OP (sqrt, OP (reduce_sum, OP (mul, x, x), axes));

  if (p != 1 && p != 2)
    return anf_onnx_invalid (node, "'p' must be 1 or 2");
  return NARROW (OP (where, OP (equal, norm, zero), zero, OP (div, x, norm)));
}

/* The squares of neighbouring channels are averaged by pooling, with the channels as rows. */
static AnfNode *
translate_lrn (AnfOnnxNode *node)
{
  gint64 size = anf_onnx_integer (node, "size", 0);
  AnfNode *x = anf_onnx_widen (node, ARG (0)), *y;

  if (size < 1 || RANK (x) < 2)
    return anf_onnx_invalid (node, "it needs channels, and a 'size' of at least 1");
  y = RESHAPE (OP (mul, x, x), SIZES (x, 0, 1), VECTOR (1), SIZES (x, 1, 2),
               anf_onnx_merged_size (node, x, 2, RANK (x)));
  y = OP_WITH (average_pool,
               ATTRS (INTEGERS ("kernel_shape", size, 1),
                      INTEGERS ("pads", (size - 1) / 2, 0, size / 2, 0),
                      INTEGER ("count_include_pad", 1)),
               y);
  y = OP (mul, RESHAPE (y, SHAPE (x)), LIKE (x, anf_onnx_real (node, "alpha", 1e-4)));
  y = OP (add, y, LIKE (x, anf_onnx_real (node, "bias", 1)));
  return NARROW (OP (div, x, OP (pow, y, LIKE (x, anf_onnx_real (node, "beta", 0.75)))));
}

static AnfNode *
apply_along (AnfOnnxNode *node, AnfNode *x, gint64 axis)
{
  AnfNode *positions;

  if (!g_str_equal (node->proto->op_type, "Hardmax"))
    return anf_onnx_add (node, anf_op_find (node->proto->op_type), ON_AXIS (axis), 1, &x);
  positions = anf_onnx_positions (node, x, anf_onnx_axis (node, axis, RANK (x)));
  return NARROW (OP (equal, OP_WITH (arg_max, ON_AXIS (axis), x), positions));
}

/* Before opset 13 these worked on all axes from "axis" on together. */
static AnfNode *
translate_softmax (AnfOnnxNode *node)
{
  gint64 axis = anf_onnx_integer (node, "axis", node->opset >= 13 ? -1 : 1);
  AnfNode *x = ARG (0);

  if (node->opset >= 13 || axis == -1 || axis == (gint64) RANK (x) - 1)
    return apply_along (node, x, axis);
  return RESHAPE (apply_along (node, OP_WITH (flatten, ON_AXIS (axis), x), 1), SHAPE (x));
}

/* 0 stands for a dtype that is not given. */
static AnfDType
optional_dtype (AnfOnnxNode *node, const char *name, AnfDType fallback)
{
  return anf_onnx_integer (node, name, 0) != 0 ? anf_onnx_dtype_attribute (node, name, fallback)
                                               : fallback;
}

static AnfNode *
translate_quantize (AnfOnnxNode *node)
{
  AnfDType dtype = optional_dtype (node, "output_dtype", ANF_DTYPE_UINT8);
  AnfDType precision = optional_dtype (node, "precision", ANF_DTYPE_NONE);

  if (ARG (2) == NULL && dtype != ANF_DTYPE_UINT8)
    anf_onnx_set_arg (node, 2, OP (expand, SCALAR (dtype, 0), SHAPE (ARG (1))));
  for (guint i = 0; precision != ANF_DTYPE_NONE && i < 2; i++)
    anf_onnx_set_arg (node, i, anf_onnx_cast (node, ARG (i), precision));
  return anf_onnx_namesake (node, HANDLED ("output_dtype", "precision", "saturate"));
}

static AnfNode *
translate_dequantize (AnfOnnxNode *node)
{
  AnfDType dtype = optional_dtype (node, "output_dtype", DTYPE (ARG (1)));

  if (dtype != DTYPE (ARG (1)))
    anf_onnx_set_arg (node, 1, anf_onnx_widen (node, ARG (1)));
  return anf_onnx_cast (node, anf_onnx_namesake (node, HANDLED ("output_dtype")), dtype);
}

const AnfOnnxOp anf_onnx_normalization_ops[] = {
  { "BatchNormalization", translate_batch_normalization },
  { "DequantizeLinear", translate_dequantize },
  { "GroupNormalization", translate_group_normalization },
  { "Hardmax", translate_softmax },
  { "LRN", translate_lrn },
  { "LayerNormalization", translate_layer_normalization },
  { "LogSoftmax", translate_softmax },
  { "LpNormalization", translate_lp_normalization },
  { "MeanVarianceNormalization", translate_mean_variance_normalization },
  { "QuantizeLinear", translate_quantize },
  { "RMSNormalization", translate_rms_normalization },
  { "Softmax", translate_softmax },
  { NULL },
};
