#include "kernels/cpu/inner/functions.h"

static void
apply_scalar_step (const AnfMapStep *step, const float *const *args, gint64 length, float *result)
{
  double reals[ANF_MAX_SCALAR_OPERANDS];
  gint64 bools[ANF_MAX_SCALAR_OPERANDS] = { 0 };

  memcpy (reals, step->operands, sizeof reals);
  for (gint64 i = 0; i < length; i++)
    {
      double value;

      for (guint arg = 0; arg < step->n_args; arg++)
        {
          reals[arg] = args[arg][i];
          bools[arg] = reals[arg] != 0;
        }
      value = step->scalar.real != NULL ? step->scalar.real (reals)
                                        : (double) step->scalar.integer (bools);
      result[i] = (float) (step->gives_bool ? value != 0 : value);
    }
}

/* The arguments are read before the result is written, at the same index, so overlap is harmless.
 */
#define LOOP(kind, expression)                                                                     \
  case ANF_STEP_##kind:                                                                            \
    _Pragma ("GCC ivdep") for (gint64 i = 0; i < length; i++)                                      \
    {                                                                                              \
      const float x = xs[i], y G_GNUC_UNUSED = ys[i], z G_GNUC_UNUSED = zs[i];                     \
      result[i] = (expression);                                                                    \
    }                                                                                              \
    return

/* The last elements go through the same code as the others, and so are rounded alike. */
#define VECTORS(expression)                                                                        \
  for (gint64 i = 0; i < length; i += LANES)                                                       \
    {                                                                                              \
      const guint n_lanes = MIN (length - i, LANES);                                               \
      const Vector x = load (xs + i, n_lanes);                                                     \
      store (result + i, expression, n_lanes);                                                     \
    }

#define FUNCTION(kind, expression)                                                                 \
  case ANF_STEP_##kind:                                                                            \
    VECTORS (expression) return

static gboolean
are_all (const float *values, gint64 length, float value)
{
  guint differ = 0;

  for (gint64 i = 0; i < length; i++)
    differ |= values[i] != value;
  return !differ;
}

/* Squares, and the first powers that their gradients have, need no pow(). */
static void
apply_power (const AnfMapStep *step, const float *const *args, gint64 length, float *result)
{
  const float *xs = args[0];

  if (are_all (args[1], length, 2))
    VECTORS (x * x)
  else if (are_all (args[1], length, 1))
    VECTORS (x)
  else
    apply_scalar_step (step, args, length, result);
}

void
INNER (apply_step) (const AnfMapStep *step, const float *const *args, gint64 length, float *result)
{
  const float *xs = args[0], *ys = args[step->n_args > 1], *zs = args[step->n_args > 2 ? 2 : 0];
  const float alpha = (float) step->operands[1];
  const gboolean gives_bool = step->gives_bool;

  switch (step->kind)
    {
      LOOP (ABS, fabsf (x));
      LOOP (ADD, x + y);
      LOOP (AND, (x != 0) & (y != 0) ? 1 : 0);
      LOOP (CAST, !gives_bool ? x : x != 0 ? 1 : 0);
      LOOP (CLIP, MIN (z, x < y ? y : x));
      LOOP (DIV, x / y);
      LOOP (EQUAL, x == y ? 1 : 0);
      LOOP (GREATER, x > y ? 1 : 0);
      LOOP (GREATER_OR_EQUAL, x >= y ? 1 : 0);
      LOOP (HARD_SWISH, x * CLAMP (x / 6 + 0.5f, 0, 1));
      LOOP (IS_NAN, isnan (x) ? 1 : 0);
      LOOP (LEAKY_RELU, x < 0 ? x * alpha : x);
      LOOP (LESS, x < y ? 1 : 0);
      LOOP (LESS_OR_EQUAL, x <= y ? 1 : 0);
      LOOP (MAX, (x > y) | (isnan (x) != 0) ? x : y);
      LOOP (MIN, (x < y) | (isnan (x) != 0) ? x : y);
      LOOP (MUL, x * y);
      LOOP (NEG, -x);
      LOOP (NOT, x == 0 ? 1 : 0);
      LOOP (OR, (x != 0) | (y != 0) ? 1 : 0);
      LOOP (PRELU, x < 0 ? x * y : x);
      LOOP (RECIPROCAL, 1 / x);
      LOOP (RELU, x < 0 ? 0 : x);
      LOOP (SIGN, x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x);
      LOOP (SQRT, sqrtf (x));
      LOOP (SUB, x - y);
      LOOP (WHERE, x != 0 ? y : z);
      FUNCTION (ERF, vector_erf (x));
      FUNCTION (EXP, vector_exp (x));
      FUNCTION (GELU, alpha != 0 ? vector_gelu_with_tanh (x) : vector_gelu (x));
      FUNCTION (LOG, vector_log (x));
      FUNCTION (SIGMOID, vector_sigmoid (x));
      FUNCTION (SWISH, x * vector_sigmoid (alpha * x));
      FUNCTION (TANH, vector_tanh (x));
    case ANF_STEP_POW:
      apply_power (step, args, length, result);
      return;
    case ANF_STEP_SCALAR:
      apply_scalar_step (step, args, length, result);
    }
}

/* They and another argument fit in the registers. */
#define LINKED_VECTORS (LANES == 16 ? 16 : 8)

#define LINK(kind, expression)                                                                     \
  case ANF_STEP_##kind:                                                                            \
    UNROLLED for (guint v = 0; v < LINKED_VECTORS; v++)                                            \
    {                                                                                              \
      const Vector x = held[v], y G_GNUC_UNUSED = load (other + v * LANES, LANES);                 \
      held[v] = (expression);                                                                      \
    }                                                                                              \
    break

INLINE void
apply_link (const AnfLink *link, const float *other, Vector *held)
{
  if (link->is_reversed)
    switch (link->kind)
      {
        LINK (DIV, y / x);
      default:
        LINK (SUB, y - x);
      }
  else
    switch (link->kind)
      {
        LINK (ABS, magnitude (x));
        LINK (ADD, x + y);
        LINK (DIV, x / y);
        LINK (MUL, x * y);
        LINK (NEG, -x);
        LINK (RELU, RAISE (x, splat (0)));
      default:
        LINK (SUB, x - y);
      }
}

void
INNER (apply_links) (const float *x, const AnfLink *links, guint n_links,
                     const float *const *values, float *result)
{
  for (guint first = 0; first < ANF_MAP_BLOCK; first += LINKED_VECTORS * LANES)
    {
      Vector held[LINKED_VECTORS];

      UNROLLED for (guint v = 0; v < LINKED_VECTORS; v++) held[v] =
          load (x + first + v * LANES, LANES);
      for (guint i = 0; i < n_links; i++)
        apply_link (&links[i], values[links[i].other] + first, held);
      UNROLLED for (guint v = 0; v < LINKED_VECTORS; v++)
          store (result + first + v * LANES, held[v], LANES);
    }
}
