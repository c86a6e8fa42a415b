/* Reductions and softmax. Their sums are doubles, so that long ones lose nothing. */
#include "kernels/cpu/inner/functions.h"

/* Enough independent sums to keep the adders busy. */
#define PARTIAL_SUMS 16

INLINE double
sum_run (const float *x, gint64 length)
{
  double sum = 0;
  gint64 i = 0;

  if (length >= PARTIAL_SUMS)
    {
      double partial[PARTIAL_SUMS] = { 0 };

      for (; i + PARTIAL_SUMS <= length; i += PARTIAL_SUMS)
        for (guint j = 0; j < PARTIAL_SUMS; j++)
          partial[j] += x[i + j];
      for (guint j = 0; j < PARTIAL_SUMS; j++)
        sum += partial[j];
    }
  for (; i < length; i++)
    sum += x[i];
  return sum;
}

void
INNER (sum_rows) (const AnfMatrix *x, double *sums)
{
  for (gint64 row = 0; row < x->rows; row++)
    sums[row] += sum_run (anf_matrix_at (x, row, 0), x->columns);
}

void
INNER (sum_columns) (const AnfMatrix *x, double *sums)
{
  for (gint64 row = 0; row < x->rows; row++)
    {
      const float *values = anf_matrix_at (x, row, 0);

      for (gint64 column = 0; column < x->columns; column++)
        sums[column] += values[column];
    }
}

/* The lanes past @n_lanes count for nothing in a softmax. */
INLINE Vector
load_scores (const float *from, guint n_lanes)
{
  Vector scores = splat (-INFINITY);

  if (G_LIKELY (n_lanes == LANES))
    return load (from, LANES);
  memcpy (&scores, from, n_lanes * sizeof (float));
  return scores;
}

INLINE Vector
larger (Vector a, Vector b)
{
  return RAISE (b, a);
}

/* @length scores in vectors that are @stride apart. Those of a row are one softmax, and otherwise
 * each of the @n_lanes is. A NaN anywhere reaches the sum. */
INLINE void
soften (const float *x, gint64 length, gint64 stride, const gboolean is_row, guint n_lanes,
        gboolean take_log, float *result)
{
  gint64 n_vectors = is_row ? (length + LANES - 1) / LANES : length;
  guint last_lanes = is_row ? length - (n_vectors - 1) * LANES : n_lanes;
  /* The last vector may be ragged, and so slow to load and store. It stays here. */
  Vector last = load_scores (x + (n_vectors - 1) * stride, last_lanes), largest = last, total;
  Doubles sums;

  for (gint64 i = 0; i + 1 < n_vectors; i++)
    largest = larger (load (x + i * stride, n_lanes), largest);
  if (is_row)
    {
      largest = larger (largest, SWAPPED (largest, 8));
      largest = larger (largest, SWAPPED (largest, 4));
      largest = larger (largest, SWAPPED (largest, 2));
      largest = larger (largest, SWAPPED (largest, 1));
    }
  total = vector_exp (last - largest);
  sums = __builtin_convertvector(total, Doubles);
  last = take_log ? last - largest : total;
  for (gint64 i = 0; i + 1 < n_vectors; i++)
    {
      Vector shifted = load (x + i * stride, n_lanes) - largest, weights = vector_exp (shifted);

      sums += __builtin_convertvector(weights, Doubles);
      store (result + i * stride, take_log ? shifted : weights, n_lanes);
    }
  if (is_row)
    {
      double sum = 0;

      UNROLLED for (guint lane = 0; lane < LANES; lane++) sum += sums[lane];
      sums = sum - (Doubles){ 0 };
    }
  total = __builtin_convertvector(sums, Vector);
  if (take_log)
    {
      /* What rounding took from a sum near 1 is much of its logarithm. */
      sums -= __builtin_convertvector(total, Doubles);
      total = vector_log (total) + __builtin_convertvector(sums, Vector) / total;
    }
  for (gint64 i = 0; i + 1 < n_vectors; i++)
    {
      Vector values = load (result + i * stride, n_lanes);

      store (result + i * stride, take_log ? values - total : values / total, n_lanes);
    }
  store (result + (n_vectors - 1) * stride, take_log ? last - total : last / total, last_lanes);
}

void
INNER (soften_rows) (const AnfMatrix *x, gboolean take_log, float *result)
{
  for (gint64 row = 0; row < x->rows; row++)
    soften (anf_matrix_at (x, row, 0), x->columns, LANES, TRUE, LANES, take_log,
            result + row * x->row_stride);
}

void
INNER (soften_columns) (const AnfMatrix *x, gboolean take_log, float *result)
{
  for (gint64 column = 0; column < x->columns; column += LANES)
    soften (x->data + column, x->rows, x->row_stride, FALSE, MIN (x->columns - column, LANES),
            take_log, result + column);
}

INLINE double
sum_squares_about (const float *x, gint64 length, double mean)
{
  double partial[PARTIAL_SUMS] = { 0 }, sum = 0;
  gint64 i = 0;

  for (; i + PARTIAL_SUMS <= length; i += PARTIAL_SUMS)
    for (guint j = 0; j < PARTIAL_SUMS; j++)
      partial[j] += (x[i + j] - mean) * (x[i + j] - mean);
  for (; i < length; i++)
    sum += (x[i] - mean) * (x[i] - mean);
  for (guint j = 0; j < PARTIAL_SUMS; j++)
    sum += partial[j];
  return sum;
}

void
INNER (normalize_rows) (const AnfMatrix *x, const AnfNorm *norm, float *result)
{
  const float *scale = norm->scale, *shift = norm->shift;
  gint64 length = x->columns;

  for (gint64 row = 0; row < x->rows; row++, result += x->row_stride)
    {
      const float *values = anf_matrix_at (x, row, 0);
      double mean = sum_run (values, length) / (double) length;
      double factor =
          1 / sqrt (sum_squares_about (values, length, mean) / (double) length + norm->epsilon);

      for (gint64 i = 0; i < length; i++)
        {
          float scaled = (float) ((values[i] - mean) * factor) * scale[i];

          result[i] = shift != NULL ? scaled + shift[i] : scaled;
        }
    }
}
