#include "dump/onnx/ops.h"

#include <math.h>

/* Before opset 7, "axis" said where the second input's axes lie among the first's. */
static void
align_old_broadcast (AnfOnnxNode *node)
{
  guint end;

  if (node->opset >= 7 || anf_onnx_integer (node, "broadcast", 0) == 0
      || anf_onnx_attribute (node, "axis") == NULL)
    return;
  end = anf_onnx_axis (node, anf_onnx_integer (node, "axis", 0), RANK (ARG (0))) + RANK (ARG (1));
  if (end > RANK (ARG (0)))
    anf_onnx_invalid (node, "input 2 does not fit in input 1 from 'axis' on");
  else
    anf_onnx_set_arg (node, 1, anf_onnx_append_axes (node, ARG (1), RANK (ARG (0)) - end));
}

static AnfNode *
translate_binary (AnfOnnxNode *node)
{
  align_old_broadcast (node);
  return anf_onnx_namesake (node, node->opset < 7 ? HANDLED ("axis", "broadcast") : NULL);
}

static AnfNode *
translate_xor (AnfOnnxNode *node)
{
  align_old_broadcast (node);
  return OP (not, OP (equal, ARG (0), ARG (1)));
}

/* Before opset 7, a vector of slopes was for the channels. */
static AnfNode *
translate_prelu (AnfOnnxNode *node)
{
  if (node->opset < 7 && RANK (ARG (1)) == 1 && RANK (ARG (0)) > 2)
    anf_onnx_set_arg (node, 1, anf_onnx_append_axes (node, ARG (1), RANK (ARG (0)) - 2));
  return anf_onnx_namesake (node, NULL);
}

/* These take any number of inputs, and ours two. */
static AnfNode *
fold_inputs (AnfOnnxNode *node, const AnfOp *op)
{
  AnfNode *value = ARG (0);

  for (guint i = 1; i < node->args->len; i++)
    value = anf_onnx_add (node, op, NULL, COUNTED (AnfNode *, value, ARG (i)));
  return value;
}

static AnfNode *
translate_max_or_min (AnfOnnxNode *node)
{
  return fold_inputs (node, anf_op_find (node->proto->op_type));
}

static AnfNode *
translate_sum (AnfOnnxNode *node)
{
  return fold_inputs (node, &anf_op_add);
}

static AnfNode *
translate_mean (AnfOnnxNode *node)
{
  AnfDType dtype = DTYPE (ARG (0));
  AnfNode *sum;

  for (guint i = 0; i < node->args->len; i++)
    anf_onnx_set_arg (node, i, anf_onnx_widen (node, ARG (i)));
  sum = translate_sum (node);
  return anf_onnx_cast (node, OP (div, sum, LIKE (sum, node->args->len)), dtype);
}

static AnfNode *
translate_cast (AnfOnnxNode *node)
{
  AnfDType dtype = anf_onnx_dtype_attribute (node, "to", ANF_DTYPE_NONE);

  return OP_WITH (cast, ATTRS (STRING ("to", anf_dtype_name (dtype))), ARG (0));
}

static AnfNode *
translate_cast_like (AnfOnnxNode *node)
{
  return anf_onnx_cast (node, ARG (0), DTYPE (anf_onnx_required (node, 1)));
}

/* The bounds were f32 attributes before opset 11. One that is left out is the end of the finite
 * range, which changes no integer. */
static AnfNode *
clip_bound (AnfOnnxNode *node, guint i, const char *name, double sign)
{
  double most = anf_dtype_most_real (DTYPE (ARG (0)));

  if (anf_onnx_attribute (node, name) != NULL)
    return LIKE (ARG (0), anf_onnx_real (node, name, 0));
  if (ARG (i) != NULL || !anf_dtype_is_float (DTYPE (ARG (0))))
    return ARG (i);
  return LIKE (ARG (0), sign * (node->opset < 11 ? MIN (most, G_MAXFLOAT) : most));
}

static AnfNode *
translate_clip (AnfOnnxNode *node)
{
  AnfNode *low = clip_bound (node, 1, "min", -1), *high = clip_bound (node, 2, "max", 1);

  if (low != NULL && high != NULL)
    return OP (clip, ARG (0), low, high);
  if (low != NULL)
    return OP (max, ARG (0), low);
  return high != NULL ? OP (min, ARG (0), high) : OP (identity, ARG (0));
}

static gboolean
is_known_zero (const AnfOnnxNode *node, const AnfNode *value)
{
  const AnfTensor *known = anf_onnx_known (node, value);

  return known != NULL && known->n_elements == 1 && anf_tensor_get_real (known, 0) == 0;
}

static AnfNode *
translate_dropout (AnfOnnxNode *node)
{
  if (anf_onnx_integer (node, "is_test", node->opset >= 7) == 0
      || (ARG (2) != NULL && !is_known_zero (node, ARG (2)) && !is_known_zero (node, ARG (1))))
    return anf_onnx_unsupported (node,
                                 "training mode is not supported; export the model in eval mode");
  if (anf_onnx_wants (node, 1))
    anf_onnx_set_output (node, 1,
                         OP (expand,
                             SCALAR (node->opset < 10 ? DTYPE (ARG (0)) : ANF_DTYPE_BOOL, 1),
                             SHAPE (ARG (0))));
  return OP (identity, ARG (0));
}

static AnfNode *
translate_is_inf (AnfOnnxNode *node)
{
  gboolean above = anf_onnx_integer (node, "detect_positive", 1) != 0;
  gboolean below = anf_onnx_integer (node, "detect_negative", 1) != 0;
  AnfNode *x = ARG (0);

  if (!above && !below)
    return OP (greater, x, LIKE (x, INFINITY));
  return OP (equal, above && below ? OP (abs, x) : x, LIKE (x, above ? INFINITY : -INFINITY));
}

static AnfNode *
translate_celu (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_widen (node, ARG (0)), *alpha = LIKE (x, anf_onnx_real (node, "alpha", 1));
  AnfNode *scaled = OP (div, x, alpha);
  AnfNode *curve = anf_onnx_real (node, "alpha", 1) > 0 ? OP (elu, scaled)
                                                        : OP (sub, OP (exp, scaled), LIKE (x, 1));

  return NARROW (OP (where, OP (less, x, LIKE (x, 0)), OP (mul, curve, alpha), x));
}

static AnfNode *
translate_selu (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_widen (node, ARG (0));
  AnfNode *elu = OP_WITH (elu, ATTRS (REAL ("alpha", anf_onnx_real (node, "alpha", 1.6732632))), x);

  return NARROW (OP (mul, elu, LIKE (x, anf_onnx_real (node, "gamma", 1.050701))));
}

static AnfNode *
translate_mish (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_widen (node, ARG (0));

  return NARROW (OP (mul, x, OP (tanh, OP (softplus, x))));
}

static AnfNode *
translate_softsign (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_widen (node, ARG (0));

  return NARROW (OP (div, x, OP (add, OP (abs, x), LIKE (x, 1))));
}

static AnfNode *
translate_thresholded_relu (AnfOnnxNode *node)
{
  AnfNode *x = ARG (0), *wide = anf_onnx_widen (node, x);

  return OP (where, OP (greater, wide, LIKE (wide, anf_onnx_real (node, "alpha", 1))), x,
             LIKE (x, 0));
}

static AnfNode *
translate_shrink (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_as_reals (node, ARG (0));
  AnfNode *bias = LIKE (x, anf_onnx_real (node, "bias", 0));
  double bound = anf_onnx_real (node, "lambd", 0.5);
  AnfNode *above = OP (where, OP (greater, x, LIKE (x, bound)), OP (sub, x, bias), LIKE (x, 0));

  return NARROW (OP (where, OP (less, x, LIKE (x, -bound)), OP (add, x, bias), above));
}

static AnfNode *
translate_gated (AnfOnnxNode *node)
{
  AnfNode *value = anf_onnx_required (node, 1);

  g_ptr_array_set_size (node->args, 1);
  return OP (
      mul,
      anf_onnx_add_plainly (
          node, g_str_equal (node->proto->op_type, "GeGLU") ? &anf_op_gelu : &anf_op_swish, NULL),
      value);
}

/* In these two, the quotient undoes what rounding did to the value near 1. */
static AnfNode *
translate_log1p (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_widen (node, ARG (0)), *one = LIKE (x, 1), *sum = OP (add, x, one);
  AnfNode *is_own_log = OP (or, OP (equal, sum, one), OP (equal, x, LIKE (x, INFINITY)));

  return NARROW (
      OP (where, is_own_log, x, OP (mul, OP (log, sum), OP (div, x, OP (sub, sum, one)))));
}

static AnfNode *
translate_expm1 (AnfOnnxNode *node)
{
  AnfNode *x = anf_onnx_widen (node, ARG (0)), *one = LIKE (x, 1), *power = OP (exp, x),
          *plain = OP (sub, power, one);
  AnfNode *near =
      OP (where, OP (equal, power, one), x, OP (mul, plain, OP (div, x, OP (log, power))));

  return NARROW (OP (where, OP (less, OP (abs, x), one), near, plain));
}

static AnfNode *
translate_bitwise_not (AnfOnnxNode *node)
{
  return OP (bitwise_xor, ARG (0), LIKE (ARG (0), -1));
}

/* Integers wrap, and their negative powers are 0, so shifts out of range need little care. */
static AnfNode *
translate_bit_shift (AnfOnnxNode *node)
{
  const char *direction = anf_onnx_string (node, "direction", "");
  AnfNode *x = anf_onnx_cast (node, ARG (0), ANF_DTYPE_INT64),
          *bits = anf_onnx_cast (node, ARG (1), ANF_DTYPE_INT64);
  AnfNode *kept, *unit, *quotient;

  if (g_str_equal (direction, "LEFT"))
    return NARROW (OP (mul, x, OP (pow, I64 (2), bits)));
  if (!g_str_equal (direction, "RIGHT"))
    return anf_onnx_invalid (node, "'direction' must be LEFT or RIGHT");
  kept = OP (clip, bits, I64 (0), I64 (62));
  unit = OP (pow, I64 (2), kept);
  quotient = OP (div, OP (sub, x, OP (mod, x, unit)), unit);
  return NARROW (OP (where, OP (equal, kept, bits), quotient, OP (clip, x, I64 (-1), I64 (0))));
}

const AnfOnnxOp anf_onnx_elementwise_ops[] = {
  { "Add", translate_binary },
  { "And", translate_binary },
  { "BitShift", translate_bit_shift },
  { "BitwiseNot", translate_bitwise_not },
  { "Cast", translate_cast },
  { "CastLike", translate_cast_like },
  { "Celu", translate_celu },
  { "Clip", translate_clip },
  { "Div", translate_binary },
  { "Dropout", translate_dropout },
  { "Equal", translate_binary },
  { "Expm1", translate_expm1 },
  { "GeGLU", translate_gated },
  { "Greater", translate_binary },
  { "IsInf", translate_is_inf },
  { "Less", translate_binary },
  { "Log1p", translate_log1p },
  { "Max", translate_max_or_min },
  { "Mean", translate_mean },
  { "Min", translate_max_or_min },
  { "Mish", translate_mish },
  { "Mul", translate_binary },
  { "Or", translate_binary },
  { "PRelu", translate_prelu },
  { "Pow", translate_binary },
  { "Selu", translate_selu },
  { "Shrink", translate_shrink },
  { "Softsign", translate_softsign },
  { "Sub", translate_binary },
  { "Sum", translate_sum },
  { "SwiGLU", translate_gated },
  { "ThresholdedRelu", translate_thresholded_relu },
  { "Xor", translate_xor },
  { NULL },
};
