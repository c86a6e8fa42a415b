/* Ops that become gathers, or comparisons of positions. */
#include "dump/onnx/ops.h"

static AnfNode *
translate_scatter (AnfOnnxNode *node)
{
  gboolean by_tuples = g_str_equal (node->proto->op_type, "ScatterND");

  if (g_str_equal (anf_onnx_string (node, "reduction", "none"), "mean"))
    return anf_onnx_unsupported (node, "the reduction \"mean\" is not supported; add, then divide");
  return anf_onnx_add_plainly (node, by_tuples ? &anf_op_scatter_nd : &anf_op_scatter_elements,
                               NULL);
}

static AnfNode *
translate_compress (AnfOnnxNode *node)
{
  AnfNode *x = ARG (0), *chosen = OP (squeeze, OP (non_zero, ARG (1)), VECTOR (0));

  if (anf_onnx_attribute (node, "axis") == NULL)
    x = RESHAPE (x, anf_onnx_merged_size (node, x, 0, RANK (x)));
  return OP_WITH (gather, ON_AXIS (anf_onnx_integer (node, "axis", 0)), x, chosen);
}

static AnfNode *
translate_tile (AnfOnnxNode *node)
{
  AnfNode *x = ARG (0), *repeats = anf_onnx_required (node, 1);
  const AnfTensor *known = anf_onnx_known (node, repeats);

  if (RANK (repeats) != 1 || !anf_dims_may_agree (anf_onnx_type (repeats)->dims[0], RANK (x)))
    return anf_onnx_invalid (node, "input 2 must be a vector with one element for each axis");
  for (guint axis = RANK (x); axis-- > 0;)
    {
      AnfNode *positions, *shape;

      if (known != NULL && anf_tensor_get_integer (known, axis) == 1)
        continue;
      positions = OP (range, I64 (0), anf_onnx_size (node, x, axis), I64 (1));
      shape = OP_WITH (concat, ON_AXIS (0), OP (gather, repeats, VECTOR (axis)), VECTOR (1));
      positions = OP (expand, positions, shape);
      positions = RESHAPE (positions, anf_onnx_merged_size (node, positions, 0, 2));
      x = OP_WITH (gather, ON_AXIS (axis), x, positions);
    }
  return x;
}

/* Negative indices count from the end since opset 11. */
static AnfNode *
translate_one_hot (AnfOnnxNode *node)
{
  AnfNode *indices = anf_onnx_cast (node, ARG (0), ANF_DTYPE_INT64),
          *depth = anf_onnx_cast (node, ARG (1), ANF_DTYPE_INT64);
  guint rank = RANK (indices),
        axis = anf_onnx_axis (node, anf_onnx_integer (node, "axis", -1), rank + 1);
  AnfNode *classes, *is_hot;

  if (RANK (depth) > 0)
    depth = RESHAPE (depth, VECTOR_OF (0, NULL));
  if (node->opset >= 11)
    indices = OP (where, OP (less, indices, I64 (0)), OP (add, indices, depth), indices);
  classes = anf_onnx_append_axes (node, OP (range, I64 (0), depth, I64 (1)), rank - axis);
  is_hot = OP (equal, OP (unsqueeze, indices, VECTOR (axis)), classes);
  return OP (gather, ARG (2), anf_onnx_cast (node, is_hot, ANF_DTYPE_INT32));
}

/* A matrix of how far above the diagonal each element of @x's matrices lies. */
static AnfNode *
diagonal_numbers (AnfOnnxNode *node, AnfNode *x)
{
  if (RANK (x) < 2)
    return anf_onnx_invalid (node, "input 1 must have rows and columns");
  return OP (sub, anf_onnx_positions (node, x, RANK (x) - 1),
             anf_onnx_positions (node, x, RANK (x) - 2));
}

static AnfNode *
translate_trilu (AnfOnnxNode *node)
{
  AnfNode *x = ARG (0), *diagonals = diagonal_numbers (node, x),
          *k = ARG (1) != NULL ? ARG (1) : I64 (0);
  AnfNode *is_kept = anf_onnx_integer (node, "upper", 1) != 0 ? OP (greater_or_equal, diagonals, k)
                                                              : OP (less_or_equal, diagonals, k);

  return OP (where, is_kept, x, LIKE (x, 0));
}

static AnfNode *
translate_eye_like (AnfOnnxNode *node)
{
  AnfNode *is_one =
      OP (equal, diagonal_numbers (node, ARG (0)), I64 (anf_onnx_integer (node, "k", 0)));

  return anf_onnx_cast (node, is_one, anf_onnx_dtype_attribute (node, "dtype", DTYPE (ARG (0))));
}

static AnfNode *
translate_reverse_sequence (AnfOnnxNode *node)
{
  gint64 time_axis = anf_onnx_integer (node, "time_axis", 0),
         batch_axis = anf_onnx_integer (node, "batch_axis", 1);
  AnfNode *x = ARG (0), *times, *last, *sources;

  if (RANK (x) < 2 || (time_axis != 0 && time_axis != 1) || batch_axis != 1 - time_axis)
    return anf_onnx_invalid (node, "time and the batch must be the first two axes");
  times = anf_onnx_positions (node, x, time_axis);
  last = OP (sub, anf_onnx_append_axes (node, ARG (1), RANK (x) - batch_axis - 1), I64 (1));
  sources = OP (where, OP (greater, times, last), times, OP (sub, last, times));
  return OP_WITH (gather_elements, ON_AXIS (time_axis), x, OP (expand, sources, SHAPE (x)));
}

const AnfOnnxOp anf_onnx_indexing_ops[] = {
  { "Compress", translate_compress }, { "EyeLike", translate_eye_like },
  { "OneHot", translate_one_hot },    { "ReverseSequence", translate_reverse_sequence },
  { "Scatter", translate_scatter },   { "ScatterElements", translate_scatter },
  { "ScatterND", translate_scatter }, { "Tile", translate_tile },
  { "Trilu", translate_trilu },       { NULL },
};
