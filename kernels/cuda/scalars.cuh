/* What the lines of a generated kernel call. It gets only the functions that it needs, so each has
 * no empty line in it, and calls only those above it. */

/* It saturates, and NaN becomes 0. */
template <typename T>
__device__ inline i64
to_integer (T x)
{
  const i64 most = 0x7fffffffffffffff;
  return x != x ? 0 : x >= (T) most ? most : x <= -(T) most ? -most - 1 : (i64) x;
}

/* NaN spreads. */
template <typename T>
__device__ inline T
larger (T x, T y)
{
  return x != x || x > y ? x : y;
}

/* NaN spreads. */
template <typename T>
__device__ inline T
smaller (T x, T y)
{
  return x != x || x < y ? x : y;
}

template <typename T>
__device__ inline T
clip (T x, T low, T high)
{
  T raised = x < low ? low : x;
  return high < raised ? high : raised;
}

template <typename T>
__device__ inline T
hard_sigmoid (T x, T alpha, T beta)
{
  return clip (x * alpha + beta, (T) 0, (T) 1);
}

template <typename T>
__device__ inline T
hard_swish (T x)
{
  return x * clip ((x + 3) / 6, (T) 0, (T) 1);
}

template <typename T>
__device__ inline T
sigmoid (T x)
{
  return 1 / (1 + exp (-x));
}

template <typename T>
__device__ inline T
softplus (T x)
{
  return (x > 0 ? x : 0) + log1p (exp (-fabs (x)));
}

template <typename T>
__device__ inline T
gelu (T x)
{
  return (T) 0.5 * x * erfc (x * (T) -0.70710678118654752440);
}

/* (1 + tanh u) / 2 is the logistic function of 2u, which loses no digits. */
template <typename T>
__device__ inline T
tanh_gelu (T x)
{
  return x * sigmoid ((T) 1.59576912160573071176 * (x + (T) 0.044715 * x * x * x));
}

template <typename T>
__device__ inline T
power (T x, T exponent)
{
  return exponent == 2 ? x * x : exponent == 3 ? x * x * x : pow (x, exponent);
}

/* The device's power may be just short of a whole number, which truncation would then miss. */
__device__ inline double
snapped_power (double x, double exponent)
{
  double rough = pow (x, exponent), whole = rint (rough);
  return fabs (rough - whole) <= 5e-16 * fabs (whole) ? whole : rough;
}

/* Negative powers are truncated, as a quotient would be. */
__device__ inline u64
integer_power (i64 base, i64 exponent)
{
  u64 product = exponent >= 0 || base == 1 || base == -1, square = base;
  for (u64 bits = exponent; bits != 0; bits >>= 1, square *= square)
    if (bits & 1)
      product *= square;
  return product;
}

/* It has the sign of the divisor. */
template <typename T>
__device__ inline T
modulo (T x, T divisor)
{
  T rest = fmod (x, divisor);
  return copysign (rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest, divisor);
}

__device__ inline i64
checked_divisor (const Args &args, i64 divisor)
{
  if (divisor == 0)
    fail (args.failure, args.site, 0, -1);
  return divisor != 0 ? divisor : 1;
}

__device__ inline u64
integer_quotient (const Args &args, i64 x, i64 divisor)
{
  return divisor == -1 ? 0 - (u64) x : (u64) (x / checked_divisor (args, divisor));
}

/* It has the sign of @x. */
__device__ inline i64
integer_remainder (const Args &args, i64 x, i64 divisor)
{
  return divisor == -1 ? 0 : x % checked_divisor (args, divisor);
}

/* It has the sign of the divisor. */
__device__ inline i64
integer_modulo (const Args &args, i64 x, i64 divisor)
{
  i64 rest = integer_remainder (args, x, divisor);
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}
