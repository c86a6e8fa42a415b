/* Ops that make, cut, pad and rearrange tensors. */
#include "dump/onnx/ops.h"

static AnfNode *
translate_constant (AnfOnnxNode *node)
{
  if (node->proto->n_attributes != 1)
    return anf_onnx_invalid (node, "it must have exactly one attribute");
  return anf_onnx_attribute_constant (node, anf_onnx_text (node->proto->attributes[0]->name));
}

static AnfNode *
translate_constant_of_shape (AnfOnnxNode *node)
{
  return OP (constant_of_shape, ARG (0), anf_onnx_attribute_constant (node, "value"));
}

static AnfNode *
translate_range (AnfOnnxNode *node)
{
  return anf_onnx_namesake (node, HANDLED ("stash_type"));
}

static AnfNode *
translate_size (AnfOnnxNode *node)
{
  return OP_WITH (reduce_prod, ATTRS (INTEGER ("keepdims", 0)), OP (shape, ARG (0)));
}

/* Some exporters give one axis as a scalar. */
static AnfNode *
translate_squeeze_or_unsqueeze (AnfOnnxNode *node)
{
  if (ARG (1) != NULL && RANK (ARG (1)) == 0)
    anf_onnx_set_arg (node, 1, anf_onnx_append_axes (node, ARG (1), 1));
  return anf_onnx_translate_axes (node);
}

static AnfNode *
translate_slice (AnfOnnxNode *node)
{
  static const char *const lists[] = { "starts", "ends", "axes", NULL };

  for (guint i = 0; node->opset < 10 && lists[i] != NULL; i++)
    anf_onnx_set_arg (node, 1 + i, anf_onnx_attribute_constant (node, lists[i]));
  return anf_onnx_namesake (node, node->opset < 10 ? lists : NULL);
}

static AnfNode *
translate_pad (AnfOnnxNode *node)
{
  if (node->opset >= 11)
    return anf_onnx_namesake (node, NULL);
  anf_onnx_set_arg (node, 1, anf_onnx_attribute_constant (node, "pads"));
  anf_onnx_set_arg (node, 2, LIKE (ARG (0), anf_onnx_real (node, "value", 0)));
  return anf_onnx_namesake (node, HANDLED ("pads", "value"));
}

static AnfNode *
translate_center_crop_pad (AnfOnnxNode *node)
{
  AnfNode *axes = anf_onnx_attribute_constant (node, "axes"), *sizes = SHAPE (ARG (0)), *growth,
          *before;

  growth = OP (sub, anf_onnx_cast (node, ARG (1), ANF_DTYPE_INT64),
               axes != NULL ? OP (gather, sizes, axes) : sizes);
  before = OP (div, growth, I64 (2));
  return OP (pad, ARG (0), OP_WITH (concat, ON_AXIS (0), before, OP (sub, growth, before)), NULL,
             axes);
}

/* The parts of a Split. */
typedef struct
{
  gint64 count;
  gint64 length;          /* of the axis */
  AnfNode *sizes;         /* NULL if the parts are even */
  const AnfTensor *known; /* their value */
} Parts;

static gboolean
check_parts (AnfOnnxNode *node, const Parts *parts)
{
  gint64 total = 0;

  if (parts->sizes == NULL && node->opset < 18 && parts->length > 0
      && parts->length % parts->count != 0)
    anf_onnx_invalid (node, "the axis does not split evenly; give the sizes");
  if (anf_onnx_integer (node, "num_outputs", parts->count) != parts->count
      || (parts->sizes != NULL
          && (RANK (parts->sizes) != 1
              || !anf_dims_may_agree (anf_onnx_type (parts->sizes)->dims[0], parts->count))))
    anf_onnx_invalid (node, "it must have one output for each part");
  for (gint64 i = 0; parts->known != NULL && i < parts->known->n_elements; i++)
    if (anf_tensor_get_integer (parts->known, i) < 0
        || __builtin_add_overflow (total, anf_tensor_get_integer (parts->known, i), &total))
      anf_onnx_invalid (node, "the size of part %" G_GINT64_FORMAT " is out of range", i + 1);
  if (parts->known != NULL && !anf_dims_may_agree (total, parts->length))
    anf_onnx_invalid (node, "the parts don't add up to the size of the axis");
  return anf_onnx_ok (node);
}

/* Where each part ends, as a vector that is computed at run time. */
static AnfNode *
compute_ends (AnfOnnxNode *node, const Parts *parts, guint axis)
{
  AnfNode *size;

  if (parts->sizes != NULL)
    return OP (cum_sum, parts->sizes, I64 (0));
  size = OP (div, OP (add, anf_onnx_size (node, ARG (0), axis), I64 (parts->count - 1)),
             I64 (parts->count));
  return OP (mul, OP (range, I64 (1), I64 (parts->count + 1), I64 (1)), size);
}

static AnfNode *
translate_split (AnfOnnxNode *node)
{
  AnfNode *x = ARG (0), *sizes = anf_onnx_moved_arg (node, 1, "split", 13), *first = NULL,
          *ends = NULL, *start, *axes;
  guint axis = anf_onnx_axis (node, anf_onnx_integer (node, "axis", 0), RANK (x));
  Parts parts = { node->proto->n_outputs, anf_onnx_type (x)->dims[axis], sizes,
                  anf_onnx_known (node, sizes) };
  gint64 position = 0;

  if (!check_parts (node, &parts))
    return NULL;
  if (sizes != NULL ? parts.known == NULL : parts.length < 0)
    ends = compute_ends (node, &parts, axis);
  start = VECTOR (0);
  axes = VECTOR (axis);
  for (gint64 i = 0; i < parts.count; i++)
    {
      AnfNode *end, *part;

      position += parts.known != NULL ? anf_tensor_get_integer (parts.known, i)
                                      : (parts.length + parts.count - 1) / parts.count;
      end = ends != NULL ? OP (gather, ends, VECTOR (i)) : VECTOR (position);
      part = OP (slice, x, start, end, axes);
      anf_onnx_set_output (node, i, part);
      first = i == 0 ? part : first;
      start = end;
    }
  return first;
}

/* Gives 0 after an error. */
static gint64
read_block_size (AnfOnnxNode *node, gboolean *depth_is_last)
{
  const char *mode = anf_onnx_string (node, "mode", "DCR");
  gint64 size = anf_onnx_integer (node, "blocksize", 0);

  *depth_is_last = g_str_equal (mode, "DCR");
  if (!*depth_is_last && !g_str_equal (mode, "CRD"))
    anf_onnx_invalid (node, "'mode' must be DCR or CRD");
  if (RANK (ARG (0)) != 4 || size < 1 || size > G_MAXINT32)
    anf_onnx_invalid (node, "it needs an input of rank 4, and a 'blocksize' of at least 1");
  return anf_onnx_ok (node) ? size : 0;
}

static AnfNode *
translate_depth_to_space (AnfOnnxNode *node)
{
  gboolean depth_is_last;
  gint64 size = read_block_size (node, &depth_is_last);
  AnfNode *x = ARG (0), *block = VECTOR (size, size), *batch = SIZES (x, 0, 1),
          *space = SIZES (x, 2, 4);
  AnfNode *depth = OP (div, SIZES (x, 1, 2), VECTOR (size * size));

  if (depth_is_last)
    x = OP_WITH (transpose, ATTRS (INTEGERS ("perm", 0, 3, 4, 1, 5, 2)),
                 RESHAPE (x, batch, block, depth, space));
  else
    x = OP_WITH (transpose, ATTRS (INTEGERS ("perm", 0, 1, 4, 2, 5, 3)),
                 RESHAPE (x, batch, depth, block, space));
  return RESHAPE (x, batch, depth, OP (mul, space, block));
}

static AnfNode *
translate_space_to_depth (AnfOnnxNode *node)
{
  gboolean depth_is_last;
  gint64 size = read_block_size (node, &depth_is_last);
  AnfNode *x = ARG (0), *side = VECTOR (size), *batch = SIZES (x, 0, 1), *depth = SIZES (x, 1, 2);
  AnfNode *rows = OP (div, SIZES (x, 2, 3), side), *columns = OP (div, SIZES (x, 3, 4), side);

  x = RESHAPE (x, batch, depth, rows, side, columns, side);
  if (depth_is_last)
    x = OP_WITH (transpose, ATTRS (INTEGERS ("perm", 0, 3, 5, 1, 2, 4)), x);
  else
    x = OP_WITH (transpose, ATTRS (INTEGERS ("perm", 0, 1, 3, 5, 2, 4)), x);
  return RESHAPE (x, batch, OP (mul, depth, VECTOR (size * size)), rows, columns);
}

const AnfOnnxOp anf_onnx_shape_ops[] = {
  { "CenterCropPad", translate_center_crop_pad },
  { "Constant", translate_constant },
  { "ConstantOfShape", translate_constant_of_shape },
  { "DepthToSpace", translate_depth_to_space },
  { "Pad", translate_pad },
  { "Range", translate_range },
  { "Size", translate_size },
  { "Slice", translate_slice },
  { "SpaceToDepth", translate_space_to_depth },
  { "Split", translate_split },
  { "Squeeze", translate_squeeze_or_unsqueeze },
  { "Unsqueeze", translate_squeeze_or_unsqueeze },
  { NULL },
};
