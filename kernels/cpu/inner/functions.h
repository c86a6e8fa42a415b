/* Transcendental functions of vectors. They are within a few units in the last place, and give NaN,
 * infinities and signed zeros as the C library's do. */
#pragma once

#include "kernels/cpu/inner/inner.h"

#include <float.h>

#define SIGN_BIT 0x80000000u
#define FRACTION_BITS 23
#define EXPONENT_BIAS 127

/* ln 2 in two parts. The first is short enough that its products with exponents are exact. */
#define LN2_HIGH (355.0f / 512)
#define LN2_LOW ((float) (M_LN2 - LN2_HIGH))

/* The coefficients start with the constant. */
#define POLYNOMIAL(x, ...)                                                                         \
  horner (x, (const float[]){ __VA_ARGS__ }, sizeof (const float[]){ __VA_ARGS__ } / sizeof (float))

INLINE Vector
horner (Vector x, const float *coefficients, const guint n_coefficients)
{
  Vector sum = splat (coefficients[n_coefficients - 1]);

  UNROLLED for (guint i = 2; i <= n_coefficients; i++) sum =
      sum * x + coefficients[n_coefficients - i];
  return sum;
}

INLINE Vector
magnitude (Vector x)
{
  return (Vector) ((Bits) x & ~SIGN_BIT);
}

INLINE Vector
with_sign_of (Vector size, Vector x)
{
  return (Vector) ((Bits) size | ((Bits) x & SIGN_BIT));
}

/* NaN stays. */
INLINE Vector
at_most (Vector x, float most)
{
  return LOWER (x, splat (most));
}

INLINE Vector
power_of_two (Bits n)
{
  return (Vector) ((n + EXPONENT_BIAS) << FRACTION_BITS);
}

/* Finds n and f with exp (@x + @small) = 2^n (1 + f), and returns f. */
INLINE Vector
split_exponential (Vector x, Vector small, Bits *n)
{
  /* Adding this leaves the nearest integer in the lowest bits. */
  const Vector rounder = splat (0x1.8p23f);
  Vector shifted = x * (float) M_LOG2E + rounder, whole = shifted - rounder;
  Vector r = (x - whole * LN2_HIGH) + (small - whole * LN2_LOW);

  *n = (Bits) shifted - (Bits) rounder;
  return r
         + r * r
               * POLYNOMIAL (r, 1.0f / 2, 1.0f / 6, 1.0f / 24, 1.0f / 120, 1.0f / 720, 1.0f / 5040);
}

/* exp (@x + @small), for an argument that needs more bits than a float has. */
INLINE Vector
exp_of_sum (Vector x, Vector small)
{
  /* Underflow is slow on some CPUs, so those lanes compute something else. */
  Mask vanishes = x < -104.5f;
  Bits n, half;
  Vector f = split_exponential (choose (vanishes, splat (0), at_most (x, 89)), small, &n);

  /* 2^n itself may be out of range. */
  half = (Bits) ((Mask) n >> 1);
  return choose (vanishes, splat (0), (f + 1) * power_of_two (half) * power_of_two (n - half));
}

INLINE Vector
vector_exp (Vector x)
{
  return exp_of_sum (x, splat (0));
}

/* exp (@x) for an @x of at most 0, with 0 for what would be subnormal. */
INLINE Vector
vector_decay (Vector x)
{
  Bits n;
  Vector f = split_exponential (x, splat (0), &n);

  return choose (x < -87, splat (0), (f + 1) * power_of_two (n));
}

/* With x = 2^n (1 + f) and s = f / (2 + f), log (1 + f) is 2 atanh (s), and 2 s is f - s f. */
INLINE Vector
vector_log (Vector x)
{
  Mask is_tiny = x < FLT_MIN;
  Bits bits = (Bits) choose (is_tiny, x * 0x1p23f, x);
  Mask exponent = (Mask) (bits - (Bits) splat ((float) M_SQRT1_2)) >> FRACTION_BITS;
  Vector f = (Vector) (bits - ((Bits) exponent << FRACTION_BITS)) - 1;
  Vector n = __builtin_convertvector(exponent - (is_tiny & FRACTION_BITS), Vector);
  Vector s = f / (2 + f), z = s * s;
  Vector rest = s * (f - z * POLYNOMIAL (z, 2.0f / 3, 2.0f / 5, 2.0f / 7, 2.0f / 9));
  Vector special = choose (x == 0, splat (-INFINITY), choose (x < 0, splat (NAN), x));

  return choose ((x > 0) & (x <= FLT_MAX), n * LN2_HIGH + (f - (rest - n * LN2_LOW)), special);
}

/* From exp (2 x) - 1, which keeps its precision near 0. */
INLINE Vector
vector_tanh (Vector x)
{
  Bits n;
  Vector f = split_exponential (2 * at_most (magnitude (x), 10), splat (0), &n);
  Vector grown = power_of_two (n) * f + (power_of_two (n) - 1);

  return with_sign_of (grown / (grown + 2), x);
}

INLINE Vector
sigmoid_of_sum (Vector x, Vector small)
{
  Vector decay = exp_of_sum (-magnitude (x), choose (x < 0, small, -small));

  return choose (x < 0, decay, splat (1)) / (1 + decay);
}

INLINE Vector
vector_sigmoid (Vector x)
{
  return sigmoid_of_sum (x, splat (0));
}

/* erfc (x) exp (x²) from 0 to 10.7. This polynomial and erf's interpolate at Chebyshev points. */
INLINE Vector
scaled_erfc (Vector x)
{
  Vector t = 2 / (2 + x);

  return t
         * POLYNOMIAL (t - 0.5f, 0.510791361f, 0.68716073f, 0.55894345f, 0.145765528f,
                       -0.172041669f, -0.10357593f, 0.097925812f, 0.0529261157f, -0.0752251595f,
                       -0.0111275213f, 0.033887621f);
}

INLINE Vector
vector_erf (Vector x)
{
  Vector size = at_most (magnitude (x), 4), z = size * size;
  Vector near = size
                * POLYNOMIAL (z, 1.12837911f, -0.37612626f, 0.112835944f, -0.0268542115f,
                              0.00518908724f, -0.00080168643f, 7.87587487e-05f);

  return with_sign_of (choose (size < 1, near, 1 - scaled_erfc (size) * vector_exp (-z)), x);
}

/* Beyond this, Gelu is x or 0. */
#define GELU_REACH 15

INLINE Vector
vector_gelu (Vector x)
{
  Vector size = at_most (magnitude (x), GELU_REACH);
  /* Half of the bits, whose square is exact. */
  Vector high = (Vector) ((Bits) size & 0xfffff000);
  Vector bell = exp_of_sum (-0.5f * high * high, -0.5f * (size - high) * (size + high));
  Vector tail = 0.5f * scaled_erfc (size * (float) M_SQRT1_2);

  return choose (x < 0, x * tail * bell, x * (1 - tail * bell));
}

/* (1 + tanh (u)) / 2 is sigmoid (2 u), which magnifies any error in u. */
INLINE Vector
vector_gelu_with_tanh (Vector x)
{
  Vector bounded = with_sign_of (at_most (magnitude (x), GELU_REACH), x), high;
  Doubles wide = __builtin_convertvector(bounded, Doubles);

  wide = M_2_SQRTPI * M_SQRT2 * (wide + 0.044715 * wide * wide * wide);
  high = __builtin_convertvector(wide, Vector);
  wide -= __builtin_convertvector(high, Doubles);
  return x * sigmoid_of_sum (high, __builtin_convertvector(wide, Vector));
}
