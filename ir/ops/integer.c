#include "ir/ops/integer.h"

#include "ir/ops/rules.h"
#include "ir/ops/window.h"

#include <float.h>

static const struct
{
  const char *scale, *zero_point;
} grid_attrs[] = {
  [ANF_GRID_OF_X] = { "x_scale", "x_zero_point" },
  [ANF_GRID_OF_OTHER] = { "other_scale", "other_zero_point" },
  [ANF_GRID_OF_PRODUCT] = { "product_scale", "product_zero_point" },
  [ANF_GRID_OF_Y] = { "y_scale", "y_zero_point" },
};

gboolean
anf_scale_is_usable (double scale)
{
  return scale >= FLT_MIN && scale <= 1 / FLT_MIN;
}

/* The shortest decimal that is @value in f32, since people read it. */
static double
shorten (float value)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE], format[] = "%.0e";

  for (; format[2] < '9'; format[2]++)
    {
      double decimal = g_ascii_strtod (g_ascii_formatd (text, sizeof text, format, value), NULL);

      if ((float) decimal == value && anf_scale_is_usable (decimal))
        return decimal;
    }
  return value;
}

void
anf_integer_set_grid (AnfAttrs **attrs, AnfGridRole role, const AnfTensorGrid *grid)
{
  anf_attrs_set_real (attrs, grid_attrs[role].scale, shorten (grid->scale));
  if (grid->zero_point != 0)
    anf_attrs_set_integer (attrs, grid_attrs[role].zero_point, grid->zero_point);
  if (role == ANF_GRID_OF_Y)
    anf_attrs_set_string (attrs, "to", anf_dtype_name (grid->dtype));
}

void
anf_integer_remove_grid (AnfAttrs **attrs, AnfGridRole role)
{
  anf_attrs_remove (attrs, grid_attrs[role].scale);
  anf_attrs_remove (attrs, grid_attrs[role].zero_point);
  if (role == ANF_GRID_OF_Y)
    anf_attrs_remove (attrs, "to");
}

gboolean
anf_integer_has_grid (const AnfAttrs *attrs, AnfGridRole role)
{
  return anf_attrs_find (attrs, grid_attrs[role].scale) != NULL
         || anf_attrs_find (attrs, grid_attrs[role].zero_point) != NULL;
}

guint
anf_integer_other_arg (const AnfOp *op)
{
  return anf_op_is_integer_product (op) ? ANF_INTEGER_ADDEND : 1;
}

static AnfDType
dtype_of (const AnfCall *call, AnfGridRole role)
{
  const AnfTensorType *type =
      anf_call_type (call, role == ANF_GRID_OF_X ? 0 : anf_integer_other_arg (call->op));
  const char *name;

  if (role != ANF_GRID_OF_Y)
    return type != NULL ? type->dtype : ANF_DTYPE_FLOAT32;
  name = anf_attrs_get_string (call->attrs, "to", NULL);
  if (name == NULL)
    return ANF_DTYPE_FLOAT32;
  return g_str_equal (name, "u8")   ? ANF_DTYPE_UINT8
         : g_str_equal (name, "i8") ? ANF_DTYPE_INT8
                                    : ANF_DTYPE_NONE;
}

AnfTensorGrid
anf_integer_grid (const AnfCall *call, AnfGridRole role)
{
  return (AnfTensorGrid){
    dtype_of (call, role),
    (float) anf_attrs_get_real (call->attrs, grid_attrs[role].scale, 1),
    (gint32) anf_attrs_get_integer (call->attrs, grid_attrs[role].zero_point, 0),
  };
}

guint
anf_integer_weight_axis (const AnfOp *op, const AnfAttrs *attrs, guint rank)
{
  if (op == &anf_op_integer_gemm)
    return anf_attrs_get_integer (attrs, "transB", 0) != 0 ? 0 : rank - 1;
  return op == &anf_op_integer_conv_transpose;
}

const AnfOp *
anf_integer_float_op (const AnfOp *op)
{
  static const AnfOp *const pairs[][2] = {
    { &anf_op_integer_add, &anf_op_add },
    { &anf_op_integer_average_pool, &anf_op_average_pool },
    { &anf_op_integer_conv, &anf_op_conv },
    { &anf_op_integer_conv_transpose, &anf_op_conv_transpose },
    { &anf_op_integer_gemm, &anf_op_matmul },
    { &anf_op_integer_mul, &anf_op_mul },
  };

  for (guint i = 0; i < G_N_ELEMENTS (pairs); i++)
    if (pairs[i][0] == op)
      return pairs[i][1];
  return NULL;
}

static AnfOperand
as_floats (const AnfCall *call, guint i)
{
  AnfOperand operand = { 0 };

  if (anf_call_type (call, i) != NULL)
    {
      operand.type = call->args[i].type;
      operand.type.dtype = ANF_DTYPE_FLOAT32;
    }
  return operand;
}

AnfCall
anf_integer_float_call (const AnfCall *call, AnfOperand *args)
{
  AnfCall floats = { anf_integer_float_op (call->op), call->attrs, ANF_EPILOGUE_OPERANDS, args };

  memset (args, 0, ANF_EPILOGUE_MAX_ARGS * sizeof (AnfOperand));
  args[0] = as_floats (call, 0);
  args[1] = as_floats (call, 1);
  if (anf_op_is_integer_product (call->op))
    {
      if (call->n_args > ANF_INTEGER_BIAS)
        args[ANF_EPILOGUE_BIAS] = call->args[ANF_INTEGER_BIAS];
      args[ANF_EPILOGUE_ADDEND] = as_floats (call, ANF_INTEGER_ADDEND);
    }
  for (guint i = anf_integer_other_arg (call->op) + 1; i < call->n_args; i++)
    args[floats.n_args++] = call->args[i];
  return floats;
}

static gboolean
check_bytes (const AnfCall *call, guint i, GError **error)
{
  return anf_call_type (call, i) == NULL || anf_dtype_is_byte (call->args[i].type.dtype)
         || anf_fail (error, ANF_ERROR_TYPE, "input %u must be u8 or i8", i + 1);
}

static gboolean
check_grid (const AnfCall *call, AnfGridRole role, gboolean is_used, GError **error)
{
  const char *scale = grid_attrs[role].scale, *zero_point = grid_attrs[role].zero_point;
  gint64 zero = anf_attrs_get_integer (call->attrs, zero_point, 0);
  int least = dtype_of (call, role) == ANF_DTYPE_INT8 ? G_MININT8 : 0;

  if (!is_used)
    return !anf_integer_has_grid (call->attrs, role)
           || anf_fail (error, ANF_ERROR_INVALID, "'%s' and '%s' need %s", scale, zero_point,
                        role == ANF_GRID_OF_Y ? "'to'" : "an addend");
  if (!anf_scale_is_usable (anf_attrs_get_real (call->attrs, scale, 0)))
    return anf_fail (error, ANF_ERROR_INVALID, "'%s' must be a number from 2^-126 to 2^126", scale);
  return (zero >= least && zero <= least + G_MAXUINT8)
         || anf_fail (error, ANF_ERROR_INVALID, "'%s' must be from %d to %d", zero_point, least,
                      least + G_MAXUINT8);
}

static gboolean
check_grids (const AnfCall *call, GError **error)
{
  guint other = anf_integer_other_arg (call->op);
  gboolean has_other = anf_call_type (call, other) != NULL;

  if (dtype_of (call, ANF_GRID_OF_Y) == ANF_DTYPE_NONE)
    return anf_fail (error, ANF_ERROR_INVALID, "'to' must be \"u8\" or \"i8\"");
  return check_bytes (call, 0, error) && check_bytes (call, 1, error)
         && check_bytes (call, other, error) && check_grid (call, ANF_GRID_OF_X, TRUE, error)
         && check_grid (call, ANF_GRID_OF_OTHER, has_other, error)
         && check_grid (call, ANF_GRID_OF_PRODUCT,
                        has_other && anf_integer_has_grid (call->attrs, ANF_GRID_OF_PRODUCT), error)
         && check_grid (call, ANF_GRID_OF_Y, anf_dtype_is_byte (dtype_of (call, ANF_GRID_OF_Y)),
                        error);
}

static gboolean
check_weight_grid (const AnfCall *call, GError **error)
{
  const AnfTensorType *weights = &call->args[ANF_INTEGER_WEIGHTS].type,
                      *scale = &call->args[ANF_INTEGER_WEIGHT_SCALE].type,
                      *zero_point = anf_call_type (call, ANF_INTEGER_WEIGHT_ZERO_POINT);
  guint axis = anf_integer_weight_axis (call->op, call->attrs, weights->rank);
  gint64 n_scales = anf_tensor_type_n_elements (scale);

  if (scale->dtype != ANF_DTYPE_FLOAT32
      || (n_scales != 1
          && (scale->rank != 1 || !anf_dims_may_agree (n_scales, weights->dims[axis]))))
    return anf_fail (error, ANF_ERROR_TYPE,
                     "input 3 must be one f32 scale, or one for each position on axis %u of the "
                     "weights",
                     axis);
  return zero_point == NULL
         || (zero_point->dtype == weights->dtype
             && anf_dims_may_agree (anf_tensor_type_n_elements (zero_point), n_scales))
         || anf_fail (error, ANF_ERROR_TYPE,
                      "input 4 must have the weights' dtype, and an element for each scale");
}

static gboolean
check_pixels (const AnfCall *call, GError **error)
{
  const AnfTensorType *x = &call->args[0].type;

  for (guint axis = 2; call->op != &anf_op_integer_gemm && axis < x->rank; axis++)
    if (x->dims[axis] == 0)
      return anf_fail (error, ANF_ERROR_TYPE, "the image has no pixels");
  return TRUE;
}

static gboolean
check_terms (const AnfCall *call, GError **error)
{
  const AnfTensorType *weights = &call->args[ANF_INTEGER_WEIGHTS].type;
  gint64 n_weights = anf_tensor_type_n_elements (weights), n_terms;
  guint axis = anf_integer_weight_axis (call->op, call->attrs, weights->rank);

  if (n_weights <= 0)
    return n_weights < 0 || anf_fail (error, ANF_ERROR_TYPE, "the weights are empty");
  n_terms = call->op == &anf_op_integer_gemm && axis > 0 ? weights->dims[axis - 1]
                                                         : n_weights / weights->dims[axis];
  if (call->op == &anf_op_integer_conv_transpose)
    n_terms /= anf_attrs_get_integer (call->attrs, "group", 1);
  return n_terms <= ANF_INTEGER_MOST_TERMS
         || anf_fail (error, ANF_ERROR_TYPE,
                      "a sum of %" G_GINT64_FORMAT " products could overflow an i32; %d are safe",
                      n_terms, ANF_INTEGER_MOST_TERMS);
}

/* The float op's rule, without the bias and the epilogue, whose inputs have other numbers here. */
static gboolean
infer_bare_product (const AnfCall *call, AnfTensorType *result, GError **error)
{
  AnfOperand args[] = { as_floats (call, 0), as_floats (call, 1) };
  g_autoptr (AnfAttrs) attrs = anf_attrs_copy (call->attrs);
  const AnfOp *op = anf_integer_float_op (call->op);

  if (op == &anf_op_matmul && (args[0].type.rank < 2 || args[1].type.rank < 2))
    return anf_fail (error, ANF_ERROR_TYPE, "inputs 1 and 2 must be matrices, or batches of them");
  if (anf_attrs_get_integer (call->attrs, "transB", 0) != 0)
    op = &anf_op_fused_gemm;
  for (guint i = 0; i < anf_attrs_length (call->attrs); i++)
    if (g_str_has_prefix (call->attrs->items[i].name, "activation"))
      anf_attrs_remove (&attrs, call->attrs->items[i].name);
  return op->infer (&(AnfCall){ op, attrs, G_N_ELEMENTS (args), args }, result, error);
}

static gboolean
infer_product (const AnfCall *call, AnfTensorType *result, GError **error)
{
  const AnfTensorType *bias = anf_call_type (call, ANF_INTEGER_BIAS);
  AnfOperand args[ANF_EPILOGUE_MAX_ARGS];
  AnfCall floats = anf_integer_float_call (call, args);

  if (!check_grids (call, error) || !infer_bare_product (call, result, error)
      || !check_pixels (call, error) || !check_terms (call, error)
      || !check_weight_grid (call, error)
      || !anf_rule_vector (call, ANF_INTEGER_BIAS,
                           result->dims[floats.op == &anf_op_matmul ? result->rank - 1 : 1],
                           "channel", error)
      || !anf_rule_moved_epilogue (&floats, ANF_INTEGER_ADDEND, result, error))
    return FALSE;
  result->dtype = dtype_of (call, ANF_GRID_OF_Y);
  return bias == NULL || bias->dtype == ANF_DTYPE_FLOAT32
         || anf_fail (error, ANF_ERROR_TYPE, "the bias must be f32");
}

static gboolean
infer_binary (const AnfCall *call, AnfTensorType *result, GError **error)
{
  AnfOperand args[ANF_EPILOGUE_MAX_ARGS];
  AnfCall floats = anf_integer_float_call (call, args);

  if (!check_grids (call, error)
      || !floats.op->infer (&(AnfCall){ floats.op, NULL, 2, args }, result, error))
    return FALSE;
  for (guint i = 2; i < call->n_args; i++)
    if (!anf_rule_single (call, i, ANF_DTYPE_FLOAT32, error))
      return FALSE;
  if (!anf_rule_moved_epilogue (&floats, 1, result, error))
    return FALSE;
  result->dtype = dtype_of (call, ANF_GRID_OF_Y);
  return TRUE;
}

static gboolean
infer_pool (const AnfCall *call, AnfTensorType *result, GError **error)
{
  AnfOperand args[ANF_EPILOGUE_MAX_ARGS];
  AnfCall floats = anf_integer_float_call (call, args);
  const AnfAttr *kernel = anf_attrs_find (call->attrs, "kernel_shape");

  if (!check_grids (call, error) || !floats.op->infer (&floats, result, error)
      || !check_pixels (call, error))
    return FALSE;
  result->dtype = dtype_of (call, ANF_GRID_OF_Y);
  return anf_dims_product (kernel->length, kernel->integers) <= G_MAXINT32 / G_MAXUINT8
         || anf_fail (error, ANF_ERROR_TYPE, "the sum of so large a window could overflow an i32");
}

static gboolean
infer_lookup (const AnfCall *call, AnfTensorType *result, GError **error)
{
  *result = call->args[0].type;
  result->dtype = call->args[1].type.dtype;
  return check_bytes (call, 0, error) && check_bytes (call, 1, error)
         && anf_rule_vector (call, 1, G_MAXUINT8 + 1, "byte", error);
}

static gboolean
eval_lookup (const AnfCall *call, AnfTensor *result, GError **error)
{
  const guint8 *x = call->args[0].value->data, *table = call->args[1].value->data;

  for (gint64 i = 0; i < result->n_elements; i++)
    ((guint8 *) result->data)[i] = table[x[i]];
  return TRUE;
}

static double
count_flops (const AnfCall *call, const AnfTensorType *result)
{
  AnfOperand args[ANF_EPILOGUE_MAX_ARGS];
  AnfCall floats = anf_integer_float_call (call, args);

  return floats.op->count_flops (&floats, result);
}

/* clang-format off */
#define GRID(of) { of "_scale", ANF_ATTR_REAL }, { of "_zero_point", ANF_ATTR_INTEGER }
#define TO_BYTES GRID ("x"), GRID ("y"), { "to", ANF_ATTR_STRING, .required = TRUE }

#define PRODUCT(spelling, ...)                                                                     \
  .name = (spelling), .family = ANF_FAMILY_LINEAR, .min_args = 3, .max_args = ANF_INTEGER_MAX_ARGS, \
  .infer = infer_product, .eval = anf_integer_eval_product, .measure_scratch = anf_integer_measure_scratch,                \
  .count_flops = count_flops,                                                                      \
  .attrs = ANF_ATTRS (__VA_ARGS__, GRID ("x"), GRID ("product"), GRID ("other"), GRID ("y"),       \
                      { "to", ANF_ATTR_STRING }, ANF_EPILOGUE_ATTRS)

#define BINARY(spelling)                                                                           \
  .name = (spelling), .family = ANF_FAMILY_ELEMENTWISE, .min_args = 2, .max_args = 4,              \
  .nhwc_args = 1 | 1 << 1, .infer = infer_binary, .eval = anf_integer_eval_binary, .measure_scratch = anf_integer_measure_scratch,                  \
  .attrs = ANF_ATTRS (TO_BYTES, GRID ("other"), ANF_EPILOGUE_ATTRS)
/* clang-format on */

const AnfOp anf_op_integer_add = { BINARY ("IntegerAdd") };
const AnfOp anf_op_integer_mul = { BINARY ("IntegerMul") };

const AnfOp anf_op_integer_conv = {
  PRODUCT ("IntegerConv", ANF_CONV_ATTRS),
  .nhwc_args = 1 | 1 << ANF_INTEGER_ADDEND,
};
const AnfOp anf_op_integer_conv_transpose = {
  PRODUCT ("IntegerConvTranspose", ANF_CONV_TRANSPOSE_ATTRS),
  .nhwc_args = 1 | 1 << ANF_INTEGER_ADDEND,
};
const AnfOp anf_op_integer_gemm = { PRODUCT ("IntegerGemm", { "transB", ANF_ATTR_INTEGER }) };

const AnfOp anf_op_integer_average_pool = {
  .name = "IntegerAveragePool",
  .family = ANF_FAMILY_POOLING,
  .min_args = 1,
  .max_args = 1,
  .attrs = ANF_ATTRS (ANF_POOL_ATTRS, { "count_include_pad", ANF_ATTR_INTEGER }, TO_BYTES),
  .nhwc_args = 1,
  .infer = infer_pool,
  .eval = anf_integer_eval_pool,
  .measure_scratch = anf_integer_measure_scratch,
  .count_flops = count_flops,
};

const AnfOp anf_op_lookup = {
  .name = "Lookup",
  .family = ANF_FAMILY_SHAPE,
  .min_args = 2,
  .max_args = 2,
  .nhwc_args = 1,
  .infer = infer_lookup,
  .eval = eval_lookup,
};
