#include "debug/run/deviation.h"

#include <math.h>

/* Magnitudes are counted by their binary exponent. */
#define N_EXPONENTS 2048

/* So many exponents without a value part two bands. */
#define BAND_GAP 5

/* A band with less than this share of the values is no more than the tail of the next. */
#define LEAST_BAND_SHARE 64

double
anf_tolerance_for (AnfDType dtype, double tolerance)
{
  if (!anf_dtype_is_float (dtype))
    return 0;
  if (tolerance >= 0)
    return tolerance;
  if (anf_dtype_is_half (dtype))
    return dtype == ANF_DTYPE_FLOAT16 ? 1e-2 : 5e-2;
  return dtype == ANF_DTYPE_FLOAT32 ? 1e-4 : 1e-9;
}

static guint
exponent_of (double value)
{
  guint64 bits;

  memcpy (&bits, &value, sizeof bits);
  return bits >> 52 & (N_EXPONENTS - 1);
}

/* Gives each exponent the largest magnitude in its band, of the elements that differ. So a mask of
 * -1e9 does not hide an error in the scores beside it. */
static void
find_scales (const AnfTensor *expected, const AnfTensor *actual, double *scales)
{
  g_autofree gint64 *counts = g_new0 (gint64, N_EXPONENTS);
  gint64 n_counted = 0, n_in_band = 0;
  double largest = 0;
  guint first = 0, last = 0;

  for (gint64 i = 0; i < expected->n_elements; i++)
    {
      double a = anf_tensor_get_real (expected, i), b = anf_tensor_get_real (actual, i);
      double size = MAX (fabs (a), fabs (b));

      if (!isfinite (a) || !isfinite (b))
        continue;
      largest = MAX (largest, size);
      if (a == b)
        continue;
      scales[exponent_of (size)] = MAX (scales[exponent_of (size)], size);
      counts[exponent_of (size)]++;
      n_counted++;
    }
  for (guint exponent = 0; exponent <= N_EXPONENTS; exponent++)
    {
      if (exponent < N_EXPONENTS && counts[exponent] == 0)
        continue;
      if (exponent == N_EXPONENTS
          || (exponent > last + BAND_GAP && n_in_band * LEAST_BAND_SHARE > n_counted))
        {
          for (; first <= last; first++)
            scales[first] = MAX (scales[last], MIN (largest, 1));
          n_in_band = 0;
        }
      n_in_band += exponent < N_EXPONENTS ? counts[exponent] : 0;
      last = exponent;
    }
}

static double
difference_at (const AnfTensor *expected, const AnfTensor *actual, gint64 i)
{
  double a = anf_tensor_get_real (expected, i), b = anf_tensor_get_real (actual, i);

  /* Doubles can't tell all 64-bit integers apart. */
  if (expected->dtype == ANF_DTYPE_INT64
      && anf_tensor_get_integer (expected, i) != anf_tensor_get_integer (actual, i))
    return MAX (fabs (a - b), 1);
  if (a == b || (isnan (a) && isnan (b)))
    return 0;
  return isfinite (a) && isfinite (b) ? fabs (a - b) : INFINITY;
}

AnfDeviation
anf_deviation_of (const AnfTensor *expected, const AnfTensor *actual, double tolerance)
{
  AnfDeviation deviation = { !anf_tensor_is_like (expected, actual) };
  g_autofree double *scales = NULL;

  if (deviation.types_differ || expected->data == actual->data
      || anf_tensor_equal (expected, actual))
    return deviation;
  tolerance = anf_tolerance_for (expected->dtype, tolerance);
  scales = g_new0 (double, N_EXPONENTS);
  find_scales (expected, actual, scales);
  for (gint64 i = 0; i < expected->n_elements; i++)
    {
      double difference = difference_at (expected, actual, i), a, b, relative;

      if (difference == 0)
        continue;
      a = anf_tensor_get_real (expected, i);
      b = anf_tensor_get_real (actual, i);
      relative = isinf (difference) ? INFINITY
                                    : difference
                                          / MAX (scales[exponent_of (MAX (fabs (a), fabs (b)))],
                                                 MAX (fabs (a), fabs (b)));
      deviation.n_wrong += relative > tolerance;
      deviation.absolute = MAX (deviation.absolute, difference);
      if (relative > deviation.relative)
        {
          deviation.relative = relative;
          deviation.worst = i;
          deviation.expected = a;
          deviation.actual = b;
        }
    }
  return deviation;
}
