/* These give a gradient of the result's shape, which is then summed to the argument's. */
#include "ir/gradients/derivation.h"

#include <math.h>

#define X 0
#define Y (d->result)
#define SEED (d->seed)
#define ADD(a, b) APPLY (add, a, b)
#define SUB(a, b) APPLY (sub, a, b)
#define MUL(a, b) APPLY (mul, a, b)
#define DIV(a, b) APPLY (div, a, b)
#define NEG(a) APPLY (neg, a)
#define SQUARE(a) square (d, a)
#define ONLY_IF(condition, a) APPLY (where, condition, a, NUMBER (0))
#define UNLESS(condition, a) APPLY (where, condition, NUMBER (0), a)
#define IS_POSITIVE(a) APPLY (greater, a, NUMBER (0))

static AnfTerm
square (AnfDerivation *d, AnfTerm term)
{
  return MUL (term, term);
}

static double
parameter (const AnfDerivation *d, guint i)
{
  double parameters[ANF_MAX_SCALAR_OPERANDS];

  anf_op_parameters (d->call->op, d->call->attrs, "", parameters);
  return parameters[i];
}

#define RULE(name, expression)                                                                     \
  AnfTerm anf_gradient_##name (AnfDerivation *d, guint i) { return expression; }

/* clang-format off */
RULE (none, ANF_NO_TERM)
RULE (abs, MUL (SEED, APPLY (sign, X)))
RULE (acos, NEG (anf_gradient_asin (d, i)))
RULE (acosh, DIV (SEED, APPLY (sqrt, SUB (SQUARE (X), NUMBER (1)))))
RULE (add, SEED)
RULE (asin, DIV (SEED, APPLY (sqrt, SUB (NUMBER (1), SQUARE (X)))))
RULE (asinh, DIV (SEED, APPLY (sqrt, ADD (SQUARE (X), NUMBER (1)))))
RULE (atan, DIV (SEED, ADD (SQUARE (X), NUMBER (1))))
RULE (atanh, DIV (SEED, SUB (NUMBER (1), SQUARE (X))))
RULE (cast, anf_term_cast (d, SEED, d->call->args[X].type.dtype))
RULE (cos, MUL (SEED, NEG (APPLY (sin, X))))
RULE (cosh, MUL (SEED, APPLY (sinh, X)))
RULE (div, i == 0 ? DIV (SEED, 1) : MUL (NEG (SEED), DIV (Y, 1)))
RULE (elu, APPLY (where, IS_POSITIVE (X), SEED, MUL (SEED, ADD (Y, NUMBER (parameter (d, 0))))))
RULE (erf, MUL (SEED, MUL (APPLY (exp, NEG (SQUARE (X))), NUMBER (M_2_SQRTPI))))
RULE (exp, MUL (SEED, Y))
RULE (leaky_relu, APPLY (where, IS_POSITIVE (X), SEED, MUL (SEED, NUMBER (parameter (d, 0)))))
RULE (log, DIV (SEED, X))
RULE (mul, MUL (SEED, i == 0 ? 1 : 0))
RULE (neg, NEG (SEED))
RULE (prelu, APPLY (where, IS_POSITIVE (X), i == 0 ? SEED : NUMBER (0), MUL (SEED, i == 0 ? 1 : 0)))
RULE (reciprocal, MUL (NEG (SEED), SQUARE (Y)))
RULE (relu, UNLESS (APPLY (less_or_equal, Y, NUMBER (0)), SEED))
RULE (sigmoid, MUL (MUL (SEED, SUB (NUMBER (1), Y)), Y))
RULE (sin, MUL (SEED, APPLY (cos, X)))
RULE (sinh, MUL (SEED, APPLY (cosh, X)))
RULE (softplus, MUL (SEED, APPLY (sigmoid, X)))
RULE (sqrt, DIV (SEED, ADD (Y, Y)))
RULE (sub, i == 0 ? SEED : NEG (SEED))
RULE (tan, MUL (SEED, ADD (SQUARE (Y), NUMBER (1))))
RULE (tanh, MUL (SEED, SUB (NUMBER (1), SQUARE (Y))))
RULE (where, i == 1 ? ONLY_IF (0, SEED) : UNLESS (0, SEED))
/* clang-format on */

/* On a bound the gradient is the input's. Where the bounds cross, it is the upper one's. */
AnfTerm
anf_gradient_clip (AnfDerivation *d, guint i)
{
  if (i == X)
    return ONLY_IF (APPLY (greater_or_equal, X, 1), ONLY_IF (APPLY (less_or_equal, X, 2), SEED));
  if (i == 1)
    return ONLY_IF (APPLY (less, X, 1), ONLY_IF (APPLY (less_or_equal, 1, 2), SEED));
  return ONLY_IF (APPLY (greater, APPLY (max, X, 1), 2), SEED);
}

AnfTerm
anf_gradient_gelu (AnfDerivation *d, guint i)
{
  const double cubic = 0.044715, scale = sqrt (M_2_PI);
  AnfTerm xx = SQUARE (X), step, slope;

  /* Gelu is x * (1 + step) / 2, and @slope is half the derivative of the step. */
  if (parameter (d, 0) != 0)
    {
      step = APPLY (tanh, MUL (X, ADD (MUL (xx, NUMBER (scale * cubic)), NUMBER (scale))));
      slope = MUL (SUB (NUMBER (1), SQUARE (step)),
                   ADD (MUL (xx, NUMBER (1.5 * scale * cubic)), NUMBER (0.5 * scale)));
    }
  else
    {
      step = APPLY (erf, MUL (X, NUMBER (M_SQRT1_2)));
      slope = MUL (APPLY (exp, MUL (xx, NUMBER (-0.5))), NUMBER (0.5 * scale));
    }
  return MUL (SEED, ADD (MUL (ADD (step, NUMBER (1)), NUMBER (0.5)), MUL (X, slope)));
}

AnfTerm
anf_gradient_hard_sigmoid (AnfDerivation *d, guint i)
{
  return ONLY_IF (IS_POSITIVE (Y),
                  ONLY_IF (APPLY (less, Y, NUMBER (1)), MUL (SEED, NUMBER (parameter (d, 0)))));
}

AnfTerm
anf_gradient_hard_swish (AnfDerivation *d, guint i)
{
  AnfTerm between = MUL (SEED, ADD (DIV (X, NUMBER (3)), NUMBER (0.5)));

  return UNLESS (APPLY (less_or_equal, X, NUMBER (-3)),
                 APPLY (where, APPLY (less, X, NUMBER (3)), between, SEED));
}

/* A tie gives each side half. */
AnfTerm
anf_gradient_extreme (AnfDerivation *d, guint i)
{
  AnfTerm loses =
      (d->call->op == &anf_op_max) == (i == 0) ? APPLY (less, 0, 1) : APPLY (less, 1, 0);

  return UNLESS (loses, APPLY (where, APPLY (equal, 0, 1), MUL (SEED, NUMBER (0.5)), SEED));
}

AnfTerm
anf_gradient_mod (AnfDerivation *d, guint i)
{
  return i == X ? SEED : MUL (SEED, APPLY (round, DIV (SUB (Y, X), 1)));
}

/* x^0 is flat in x, even at 0, and 0^e is flat in e from 0 on. */
AnfTerm
anf_gradient_pow (AnfDerivation *d, guint i)
{
  AnfTerm exponent = anf_term_cast (d, 1, d->result_type->dtype), is_flat;

  if (i == X)
    {
      AnfTerm lowered = UNLESS (APPLY (equal, exponent, NUMBER (0)), SUB (exponent, NUMBER (1)));

      return MUL (SEED, MUL (exponent, APPLY (pow, X, lowered)));
    }
  is_flat =
      APPLY (and, APPLY (equal, X, NUMBER (0)), APPLY (greater_or_equal, exponent, NUMBER (0)));
  return anf_term_cast (d, MUL (SEED, MUL (Y, APPLY (log, APPLY (where, is_flat, NUMBER (1), X)))),
                        d->call->args[1].type.dtype);
}

AnfTerm
anf_gradient_swish (AnfDerivation *d, guint i)
{
  AnfTerm scaled = parameter (d, 0) == 1 ? X : MUL (X, NUMBER (parameter (d, 0)));
  AnfTerm gate = APPLY (sigmoid, scaled);

  return MUL (MUL (SEED, gate), ADD (MUL (scaled, SUB (NUMBER (1), gate)), NUMBER (1)));
}
