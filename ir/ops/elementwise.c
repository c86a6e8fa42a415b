#include "ir/ops/rules.h"

#include <math.h>

static gboolean
broadcast_all (const AnfCall *call, AnfDType dtype, AnfTensorType *result, GError **error)
{
  result->dtype = dtype;
  for (guint i = 0; i < call->n_args; i++)
    if (!anf_rule_broadcast (result, call->args[i].type.rank, call->args[i].type.dims, error))
      return FALSE;
  return TRUE;
}

static gboolean
infer_float (const AnfCall *call, AnfTensorType *result, GError **error)
{
  return anf_rule_same_float (call, error)
         && broadcast_all (call, call->args[0].type.dtype, result, error);
}

static gboolean
require_bool (const AnfCall *call, GError **error)
{
  return call->args[0].type.dtype == ANF_DTYPE_BOOL
         || anf_fail (error, ANF_ERROR_TYPE, "input 1 must be bool; compare or cast it first");
}

static gboolean
infer_number (const AnfCall *call, AnfTensorType *result, GError **error)
{
  return anf_rule_number (call, error) && anf_rule_same_dtype (call, 0, error)
         && broadcast_all (call, call->args[0].type.dtype, result, error);
}

static gboolean
infer_bits (const AnfCall *call, AnfTensorType *result, GError **error)
{
  if (anf_dtype_is_float (call->args[0].type.dtype))
    return anf_fail (error, ANF_ERROR_TYPE, "%s takes integers; cast its input first",
                     call->op->name);
  return infer_number (call, result, error);
}

static gboolean
infer_comparison (const AnfCall *call, AnfTensorType *result, GError **error)
{
  return anf_rule_same_dtype (call, 0, error)
         && broadcast_all (call, ANF_DTYPE_BOOL, result, error);
}

static gboolean
infer_logic (const AnfCall *call, AnfTensorType *result, GError **error)
{
  return require_bool (call, error) && infer_comparison (call, result, error);
}

/* The exponent may have any dtype. */
static gboolean
infer_pow (const AnfCall *call, AnfTensorType *result, GError **error)
{
  return anf_rule_number (call, error)
         && broadcast_all (call, call->args[0].type.dtype, result, error);
}

static gboolean
infer_where (const AnfCall *call, AnfTensorType *result, GError **error)
{
  return require_bool (call, error) && anf_rule_same_dtype (call, 1, error)
         && broadcast_all (call, call->args[1].type.dtype, result, error);
}

static gboolean
infer_cast (const AnfCall *call, AnfTensorType *result, GError **error)
{
  AnfDType dtype = anf_dtype_from_name (anf_attrs_get_string (call->attrs, "to", ""));

  if (dtype == ANF_DTYPE_NONE)
    return anf_fail (error, ANF_ERROR_INVALID, "'to' must name a dtype, such as \"f32\"");
  return broadcast_all (call, dtype, result, error);
}

static gboolean
infer_is_nan (const AnfCall *call, AnfTensorType *result, GError **error)
{
  return anf_rule_same_float (call, error) && broadcast_all (call, ANF_DTYPE_BOOL, result, error);
}

static const char *const approximations[] = { "none", "tanh", NULL };

static gboolean
infer_gelu (const AnfCall *call, AnfTensorType *result, GError **error)
{
  guint choice;

  return anf_rule_choice (call, "approximate", approximations, &choice, error)
         && infer_float (call, result, error);
}

guint
anf_op_parameters (const AnfOp *op, const AnfAttrs *attrs, const char *prefix, double *parameters)
{
  guint n_parameters = 0;

  for (const AnfAttrSpec *spec = op->attrs; spec != NULL && spec->name != NULL; spec++)
    {
      char name[64];

      g_strlcpy (name, prefix, sizeof name);
      g_strlcat (name, spec->name, sizeof name);
      if (spec->kind == ANF_ATTR_REAL || spec->kind == ANF_ATTR_INTEGER)
        parameters[n_parameters++] = anf_attrs_get_real (attrs, name, spec->fallback);
      else if (op == &anf_op_gelu)
        parameters[n_parameters++] = g_str_equal (anf_attrs_get_string (attrs, name, ""), "tanh");
    }
  return n_parameters;
}

static gboolean
eval_elementwise (const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *args[ANF_MAX_SCALAR_OPERANDS];
  double parameters[ANF_MAX_SCALAR_OPERANDS];
  guint n_parameters = anf_op_parameters (call->op, call->attrs, "", parameters);

  for (guint i = 0; i < call->n_args; i++)
    args[i] = call->args[i].value;
  anf_reference_map (&call->op->scalar, call->n_args, args, n_parameters, parameters, result);
  return TRUE;
}

static gboolean
eval_div (const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *divisor = call->args[1].value;

  for (gint64 i = 0; !anf_dtype_is_float (divisor->dtype) && i < divisor->n_elements; i++)
    if (anf_tensor_get_integer (divisor, i) == 0)
      return anf_fail (error, ANF_ERROR_INVALID, "integer division by zero");
  return eval_elementwise (call, result, error);
}

/* Negative powers are truncated, as a quotient would be. */
static guint64
integer_power (gint64 base, gint64 exponent)
{
  guint64 power = 1, square = base;

  if (exponent < 0 && base != 1 && base != -1)
    return 0;
  for (guint64 bits = exponent; bits != 0; bits >>= 1, square *= square)
    if (bits & 1)
      power *= square;
  return power;
}

static double
gelu (double x, gboolean with_tanh)
{
  return 0.5 * x
         * (with_tanh ? 1 + tanh (sqrt (M_2_PI) * (x + 0.044715 * x * x * x))
                      : erfc (-x * M_SQRT1_2));
}

/* A remainder has the sign of the dividend if @truncates, and else that of the divisor. */
static double
real_remainder (double x, double divisor, gboolean truncates)
{
  double rest = fmod (x, divisor);

  if (truncates)
    return rest;
  return copysign (rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest, divisor);
}

static gint64
integer_remainder (gint64 x, gint64 divisor, gboolean truncates)
{
  gint64 rest = divisor == -1 ? 0 : x % divisor;

  return !truncates && rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

/* Integers wrap, so their arithmetic is done on WRAPPING operands. NaN always spreads. */
#define WRAPPING(i) ((guint64) x[i])
#define ON_REALS(name, expression)                                                                 \
  static double name##_real (const double *x) { return expression; }
#define ON_INTEGERS(name, expression)                                                              \
  static gint64 name##_integer (const gint64 *x) { return (gint64) (expression); }
#define ON_BOTH(name, expression) ON_REALS (name, expression) ON_INTEGERS (name, expression)

/* clang-format off */
ON_REALS    (abs, fabs (x[0]))
ON_INTEGERS (abs, x[0] < 0 ? -WRAPPING (0) : WRAPPING (0))
ON_REALS    (acos, acos (x[0]))
ON_REALS    (acosh, acosh (x[0]))
ON_REALS    (add, x[0] + x[1])
ON_INTEGERS (add, WRAPPING (0) + WRAPPING (1))
ON_INTEGERS (and, x[0] && x[1])
ON_REALS    (asin, asin (x[0]))
ON_REALS    (asinh, asinh (x[0]))
ON_REALS    (atan, atan (x[0]))
ON_REALS    (atanh, atanh (x[0]))
ON_INTEGERS (bitwise_and, x[0] & x[1])
ON_INTEGERS (bitwise_or, x[0] | x[1])
ON_INTEGERS (bitwise_xor, x[0] ^ x[1])
ON_BOTH     (cast, x[0])
ON_REALS    (ceil, ceil (x[0]))
ON_BOTH     (clip, x[0] < x[1] ? MIN (x[2], x[1]) : MIN (x[2], x[0]))
ON_REALS    (cos, cos (x[0]))
ON_REALS    (cosh, cosh (x[0]))
ON_REALS    (div, x[0] / x[1])
ON_INTEGERS (div, x[1] == -1 ? -WRAPPING (0) : (guint64) (x[0] / x[1]))
ON_REALS    (elu, x[0] < 0 ? x[1] * expm1 (x[0]) : x[0])
ON_BOTH     (equal, x[0] == x[1])
ON_REALS    (erf, erf (x[0]))
ON_REALS    (exp, exp (x[0]))
ON_REALS    (floor, floor (x[0]))
ON_REALS    (gelu, gelu (x[0], x[1] != 0))
ON_BOTH     (greater, x[0] > x[1])
ON_BOTH     (greater_or_equal, x[0] >= x[1])
ON_REALS    (hard_sigmoid, CLAMP (x[0] * x[1] + x[2], 0, 1))
ON_REALS    (hard_swish, x[0] * CLAMP (x[0] / 6 + 0.5, 0, 1))
ON_REALS    (is_nan, isnan (x[0]) != 0)
ON_REALS    (leaky_relu, x[0] < 0 ? x[0] * x[1] : x[0])
ON_BOTH     (less, x[0] < x[1])
ON_BOTH     (less_or_equal, x[0] <= x[1])
ON_REALS    (log, log (x[0]))
ON_REALS    (max, isnan (x[0]) ? x[0] : MAX (x[0], x[1]))
ON_INTEGERS (max, MAX (x[0], x[1]))
ON_REALS    (min, isnan (x[0]) ? x[0] : MIN (x[0], x[1]))
ON_INTEGERS (min, MIN (x[0], x[1]))
ON_REALS    (mod, real_remainder (x[0], x[1], x[2] != 0))
ON_INTEGERS (mod, integer_remainder (x[0], x[1], x[2] != 0))
ON_REALS    (mul, x[0] * x[1])
ON_INTEGERS (mul, WRAPPING (0) * WRAPPING (1))
ON_REALS    (neg, -x[0])
ON_INTEGERS (neg, -WRAPPING (0))
ON_INTEGERS (not, !x[0])
ON_INTEGERS (or, x[0] || x[1])
ON_REALS    (pow, pow (x[0], x[1]))
ON_INTEGERS (pow, integer_power (x[0], x[1]))
ON_REALS    (prelu, x[0] < 0 ? x[0] * x[1] : x[0])
ON_INTEGERS (prelu, x[0] < 0 ? WRAPPING (0) * WRAPPING (1) : WRAPPING (0))
ON_REALS    (reciprocal, 1 / x[0])
ON_BOTH     (relu, x[0] < 0 ? 0 : x[0])
ON_REALS    (round, nearbyint (x[0]))
ON_REALS    (sigmoid, 1 / (1 + exp (-x[0])))
ON_BOTH     (sign, x[0] > 0 ? 1 : x[0] < 0 ? -1 : x[0] == 0 ? 0 : x[0])
ON_REALS    (sin, sin (x[0]))
ON_REALS    (sinh, sinh (x[0]))
ON_REALS    (softplus, x[0] > 0 ? x[0] + log1p (exp (-x[0])) : log1p (exp (x[0])))
ON_REALS    (sqrt, sqrt (x[0]))
ON_REALS    (sub, x[0] - x[1])
ON_INTEGERS (sub, WRAPPING (0) - WRAPPING (1))
ON_REALS    (swish, x[0] * (1 / (1 + exp (-x[1] * x[0]))))
ON_REALS    (tan, tan (x[0]))
ON_REALS    (tanh, tanh (x[0]))
ON_BOTH     (where, x[0] != 0 ? x[1] : x[2])

#define ROW(spelling, n_args, rule, more_flags, kernel)                                            \
  .name = (spelling), .family = ANF_FAMILY_ELEMENTWISE, .min_args = (n_args),                      \
  .max_args = (n_args), .flags = ANF_OP_ELEMENTWISE | (more_flags), .infer = (rule),               \
  .eval = (kernel)
#define OP(spelling, n_args, rule) ROW (spelling, n_args, rule, 0, eval_elementwise)
#define COMMUTATIVE(spelling, rule) ROW (spelling, 2, rule, ANF_OP_COMMUTATIVE, eval_elementwise)
#define REALS(name) .scalar = { name##_real, NULL }
#define INTEGERS(name) .scalar = { NULL, name##_integer }
#define BOTH(name) .scalar = { name##_real, name##_integer }
#define RULE(name) .gradient = anf_gradient_##name

const AnfOp anf_op_abs = { OP ("Abs", 1, infer_number), BOTH (abs), RULE (abs) };
const AnfOp anf_op_acos = { OP ("Acos", 1, infer_float), REALS (acos), RULE (acos) };
const AnfOp anf_op_acosh = { OP ("Acosh", 1, infer_float), REALS (acosh), RULE (acosh) };
const AnfOp anf_op_add = { COMMUTATIVE ("Add", infer_number), BOTH (add), RULE (add) };
const AnfOp anf_op_and = { COMMUTATIVE ("And", infer_logic), INTEGERS (and) };
const AnfOp anf_op_asin = { OP ("Asin", 1, infer_float), REALS (asin), RULE (asin) };
const AnfOp anf_op_asinh = { OP ("Asinh", 1, infer_float), REALS (asinh), RULE (asinh) };
const AnfOp anf_op_atan = { OP ("Atan", 1, infer_float), REALS (atan), RULE (atan) };
const AnfOp anf_op_atanh = { OP ("Atanh", 1, infer_float), REALS (atanh), RULE (atanh) };
const AnfOp anf_op_bitwise_and = { COMMUTATIVE ("BitwiseAnd", infer_bits), INTEGERS (bitwise_and) };
const AnfOp anf_op_bitwise_or = { COMMUTATIVE ("BitwiseOr", infer_bits), INTEGERS (bitwise_or) };
const AnfOp anf_op_bitwise_xor = { COMMUTATIVE ("BitwiseXor", infer_bits), INTEGERS (bitwise_xor) };
const AnfOp anf_op_cast = { OP ("Cast", 1, infer_cast), BOTH (cast), RULE (cast),
                            .attrs = ANF_ATTRS ({ "to", ANF_ATTR_STRING, .required = TRUE }) };
const AnfOp anf_op_ceil = { OP ("Ceil", 1, infer_float), REALS (ceil), RULE (none) };
const AnfOp anf_op_clip = { OP ("Clip", 3, infer_number), BOTH (clip), RULE (clip) };
const AnfOp anf_op_cos = { OP ("Cos", 1, infer_float), REALS (cos), RULE (cos) };
const AnfOp anf_op_cosh = { OP ("Cosh", 1, infer_float), REALS (cosh), RULE (cosh) };
const AnfOp anf_op_div = { ROW ("Div", 2, infer_number, 0, eval_div), BOTH (div), RULE (div) };
const AnfOp anf_op_elu = { OP ("Elu", 1, infer_float), REALS (elu), RULE (elu),
                           .attrs = ANF_ATTRS ({ "alpha", ANF_ATTR_REAL, .fallback = 1 }) };
const AnfOp anf_op_equal = { COMMUTATIVE ("Equal", infer_comparison), BOTH (equal) };
const AnfOp anf_op_erf = { OP ("Erf", 1, infer_float), REALS (erf), RULE (erf) };
const AnfOp anf_op_exp = { OP ("Exp", 1, infer_float), REALS (exp), RULE (exp) };
const AnfOp anf_op_floor = { OP ("Floor", 1, infer_float), REALS (floor), RULE (none) };
const AnfOp anf_op_gelu = { OP ("Gelu", 1, infer_gelu), REALS (gelu), RULE (gelu),
                            .attrs = ANF_ATTRS ({ "approximate", ANF_ATTR_STRING }) };
const AnfOp anf_op_greater = { OP ("Greater", 2, infer_comparison), BOTH (greater) };
const AnfOp anf_op_greater_or_equal = { OP ("GreaterOrEqual", 2, infer_comparison),
                                        BOTH (greater_or_equal) };
const AnfOp anf_op_hard_sigmoid = { OP ("HardSigmoid", 1, infer_float), REALS (hard_sigmoid),
                                    RULE (hard_sigmoid),
                                    .attrs = ANF_ATTRS ({ "alpha", ANF_ATTR_REAL, .fallback = 0.2 },
                                                        { "beta", ANF_ATTR_REAL, .fallback = 0.5 }) };
const AnfOp anf_op_hard_swish = { OP ("HardSwish", 1, infer_float), REALS (hard_swish),
                                  RULE (hard_swish) };
const AnfOp anf_op_is_nan = { OP ("IsNaN", 1, infer_is_nan), REALS (is_nan) };
const AnfOp anf_op_leaky_relu = { OP ("LeakyRelu", 1, infer_float), REALS (leaky_relu),
                                  RULE (leaky_relu),
                                  .attrs = ANF_ATTRS ({ "alpha", ANF_ATTR_REAL, .fallback = 0.01 }) };
const AnfOp anf_op_less = { OP ("Less", 2, infer_comparison), BOTH (less) };
const AnfOp anf_op_less_or_equal = { OP ("LessOrEqual", 2, infer_comparison),
                                     BOTH (less_or_equal) };
const AnfOp anf_op_log = { OP ("Log", 1, infer_float), REALS (log), RULE (log) };
const AnfOp anf_op_max = { OP ("Max", 2, infer_number), BOTH (max), RULE (extreme) };
const AnfOp anf_op_min = { OP ("Min", 2, infer_number), BOTH (min), RULE (extreme) };
const AnfOp anf_op_mod = { ROW ("Mod", 2, infer_number, 0, eval_div), BOTH (mod), RULE (mod),
                           .attrs = ANF_ATTRS ({ "fmod", ANF_ATTR_INTEGER }) };
const AnfOp anf_op_mul = { COMMUTATIVE ("Mul", infer_number), BOTH (mul), RULE (mul) };
const AnfOp anf_op_neg = { OP ("Neg", 1, infer_number), BOTH (neg), RULE (neg) };
const AnfOp anf_op_not = { OP ("Not", 1, infer_logic), INTEGERS (not) };
const AnfOp anf_op_or = { COMMUTATIVE ("Or", infer_logic), INTEGERS (or) };
const AnfOp anf_op_pow = { OP ("Pow", 2, infer_pow), BOTH (pow), RULE (pow) };
const AnfOp anf_op_prelu = { OP ("PRelu", 2, infer_number), BOTH (prelu), RULE (prelu) };
const AnfOp anf_op_reciprocal = { OP ("Reciprocal", 1, infer_float), REALS (reciprocal),
                                  RULE (reciprocal) };
const AnfOp anf_op_relu = { OP ("Relu", 1, infer_number), BOTH (relu), RULE (relu) };
const AnfOp anf_op_round = { OP ("Round", 1, infer_float), REALS (round), RULE (none) };
const AnfOp anf_op_sigmoid = { OP ("Sigmoid", 1, infer_float), REALS (sigmoid), RULE (sigmoid) };
const AnfOp anf_op_sign = { OP ("Sign", 1, infer_number), BOTH (sign), RULE (none) };
const AnfOp anf_op_sin = { OP ("Sin", 1, infer_float), REALS (sin), RULE (sin) };
const AnfOp anf_op_sinh = { OP ("Sinh", 1, infer_float), REALS (sinh), RULE (sinh) };
const AnfOp anf_op_softplus = { OP ("Softplus", 1, infer_float), REALS (softplus),
                                RULE (softplus) };
const AnfOp anf_op_sqrt = { OP ("Sqrt", 1, infer_float), REALS (sqrt), RULE (sqrt) };
const AnfOp anf_op_sub = { OP ("Sub", 2, infer_number), BOTH (sub), RULE (sub) };
const AnfOp anf_op_swish = { OP ("Swish", 1, infer_float), REALS (swish), RULE (swish),
                             .attrs = ANF_ATTRS ({ "alpha", ANF_ATTR_REAL, .fallback = 1 }) };
const AnfOp anf_op_tan = { OP ("Tan", 1, infer_float), REALS (tan), RULE (tan) };
const AnfOp anf_op_tanh = { OP ("Tanh", 1, infer_float), REALS (tanh), RULE (tanh) };
const AnfOp anf_op_where = { OP ("Where", 3, infer_where), BOTH (where), RULE (where) };
/* clang-format on */
