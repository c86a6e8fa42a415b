/* Reductions, pooling and resizing. */
#include "dump/onnx/ops.h"

#include <math.h>

/* @op over the node's axes. */
static AnfNode *
reduce (AnfOnnxNode *node, const AnfOp *op, AnfNode *value, gint64 keep_dims)
{
  gint64 noop = anf_onnx_integer (node, "noop_with_empty_axes", 0);
  AnfNode *axes = anf_onnx_moved_arg (node, 1, "axes", 18);

  return anf_onnx_add (
      node, op, ATTRS (INTEGER ("keepdims", keep_dims), INTEGER ("noop_with_empty_axes", noop)),
      COUNTED (AnfNode *, value, axes));
}

static AnfNode *
sum (AnfOnnxNode *node, AnfNode *value)
{
  return reduce (node, &anf_op_reduce_sum, value, anf_onnx_integer (node, "keepdims", 1));
}

static AnfNode *
translate_l1 (AnfOnnxNode *node)
{
  return sum (node, OP (abs, ARG (0)));
}

static AnfNode *
translate_l2 (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_as_reals (node, ARG (0));

  return NARROW (OP (sqrt, sum (node, OP (mul, x, x))));
}

static AnfNode *
translate_sum_square (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_widen (node, ARG (0));

  return NARROW (sum (node, OP (mul, x, x)));
}

static AnfNode *
translate_log_sum (AnfOnnxNode *node)
{
  return NARROW (OP (log, sum (node, anf_onnx_as_reals (node, ARG (0)))));
}

/* Taking off the largest element, where it is finite, keeps the powers from overflowing. */
static AnfNode *
translate_log_sum_exp (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_as_reals (node, ARG (0)),
          *largest = reduce (node, &anf_op_reduce_max, x, 1);
  AnfNode *shift =
      OP (where, OP (less, OP (abs, largest), LIKE (x, INFINITY)), largest, LIKE (x, 0));
  AnfNode *shifted = OP (log, sum (node, OP (exp, OP (sub, x, shift))));

  return NARROW (OP (add, shifted, sum (node, shift)));
}

static AnfNode *
translate_top_k (AnfOnnxNode *node)
{
  gint64 axis = anf_onnx_integer (node, "axis", -1),
         largest = anf_onnx_integer (node, "largest", 1);
  AnfNode *k = node->opset < 10 ? VECTOR (anf_onnx_integer (node, "k", -1)) : ARG (1);
  AnfNode *indices =
      OP_WITH (arg_top_k, ATTRS (INTEGER ("axis", axis), INTEGER ("largest", largest)), ARG (0), k);

  anf_onnx_set_output (node, 1, indices);
  return OP_WITH (gather_elements, ON_AXIS (axis), ARG (0), indices);
}

static AnfNode *
translate_max_pool (AnfOnnxNode *node)
{
  if (anf_onnx_wants (node, 1))
    anf_onnx_set_output (node, 1, anf_onnx_add_plainly (node, &anf_op_arg_max_pool, NULL));
  return anf_onnx_namesake (node, HANDLED ("storage_order"));
}

static AnfNode *
reduce_image (AnfOnnxNode *node, const AnfOp *op, AnfNode *image)
{
  if (RANK (image) < 3)
    return anf_onnx_invalid (node, "input 1 must have a batch, channels and more dimensions");
  return anf_onnx_add (node, op, NULL,
                       COUNTED (AnfNode *, image, anf_onnx_axis_range (node, 2, RANK (image))));
}

static AnfNode *
translate_global_max_pool (AnfOnnxNode *node)
{
  return reduce_image (node, &anf_op_reduce_max, ARG (0));
}

static AnfNode *
lp_powers (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_widen (node, ARG (0));

  return OP (pow, OP (abs, x), LIKE (x, anf_onnx_integer (node, "p", 2)));
}

static AnfNode *
lp_root (AnfOnnxNode *node, AnfNode *sums)
{
  return OP (pow, sums, LIKE (sums, 1 / (double) anf_onnx_integer (node, "p", 2)));
}

static AnfNode *
translate_global_lp_pool (AnfOnnxNode *node)
{
  return NARROW (lp_root (node, reduce_image (node, &anf_op_reduce_sum, lp_powers (node))));
}

/* A window's sum is its average with padding, times its size. */
static AnfNode *
translate_lp_pool (AnfOnnxNode *node)
{
  AnfDType dtype = DTYPE (ARG (0));
  AnfNode *averages, *size;

  if (anf_onnx_integer (node, "ceil_mode", 0) != 0)
    return anf_onnx_unsupported (node, "'ceil_mode' is not supported; pad the input instead");
  anf_onnx_set_arg (node, 0, lp_powers (node));
  anf_attrs_set_integer (&node->attrs, "count_include_pad", 1);
  averages = anf_onnx_add_plainly (node, &anf_op_average_pool, HANDLED ("p"));
  size = anf_onnx_cast (node, OP (reduce_prod, anf_onnx_attribute_constant (node, "kernel_shape")),
                        DTYPE (averages));
  return anf_onnx_cast (node, lp_root (node, OP (mul, averages, size)), dtype);
}

static AnfNode *
resize_by (AnfOnnxNode *node, const char *rounding, AnfNode *x, AnfNode *scales)
{
  return OP_WITH (resize,
                  ATTRS (STRING ("mode", anf_onnx_string (node, "mode", "nearest")),
                         STRING ("nearest_mode", rounding),
                         STRING ("coordinate_transformation_mode", "asymmetric")),
                  x, NULL, scales);
}

/* Upsample, and Resize before opset 11. Nearest rounded down to enlarge, and up to shrink. */
static AnfNode *
translate_upsample (AnfOnnxNode *node)
{
  AnfNode *scales = anf_onnx_moved_arg (node, 1, "scales", 9), *one;
  const AnfTensor *known = anf_onnx_known (node, scales);
  gboolean may_shrink = known == NULL;

  if (node->opset < 7)
    return anf_onnx_unsupported (
        node, "its form before opset 7 is not supported; convert the model to a later opset");
  for (gint64 i = 0; known != NULL && i < known->n_elements; i++)
    may_shrink |= anf_tensor_get_real (known, i) < 1;
  if (node->opset < 10 || !may_shrink
      || !g_str_equal (anf_onnx_string (node, "mode", "nearest"), "nearest"))
    return resize_by (node, "floor", ARG (0), scales);
  one = LIKE (scales, 1);
  return resize_by (node, "floor", resize_by (node, "ceil", ARG (0), OP (min, scales, one)),
                    OP (max, scales, one));
}

/* An empty input counts as left out. */
static AnfNode *
translate_resize (AnfOnnxNode *node)
{
  if (node->opset < 11)
    return translate_upsample (node);
  for (guint i = 1; i < node->args->len; i++)
    if (anf_tensor_type_n_elements (anf_onnx_type (ARG (i))) == 0)
      anf_onnx_set_arg (node, i, NULL);
  return anf_onnx_namesake (node, NULL);
}

const AnfOnnxOp anf_onnx_reduction_ops[] = {
  { "GlobalLpPool", translate_global_lp_pool },
  { "GlobalMaxPool", translate_global_max_pool },
  { "LpPool", translate_lp_pool },
  { "MaxPool", translate_max_pool },
  { "ReduceL1", translate_l1 },
  { "ReduceL2", translate_l2 },
  { "ReduceLogSum", translate_log_sum },
  { "ReduceLogSumExp", translate_log_sum_exp },
  { "ReduceMax", anf_onnx_translate_axes },
  { "ReduceMean", anf_onnx_translate_axes },
  { "ReduceMin", anf_onnx_translate_axes },
  { "ReduceProd", anf_onnx_translate_axes },
  { "ReduceSum", anf_onnx_translate_axes },
  { "ReduceSumSquare", translate_sum_square },
  { "Resize", translate_resize },
  { "TopK", translate_top_k },
  { "Upsample", translate_upsample },
  { NULL },
};
