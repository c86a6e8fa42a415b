#include "program/quantize/noise.h"

#include <math.h>

/* Added to the power of a signal, so that one of all zeros can be divided by. */
#define LEAST_POWER 1e-7

static const AnfNoise unrelated = { 1, 0 };

static AnfNoise
compare (const AnfTensor *actual, const AnfTensor *expected, gint64 first, gint64 count)
{
  double error_power = 0, actual_power = 0, expected_power = 0, product = 0;

  for (gint64 i = first; i < first + count; i++)
    {
      double a = anf_tensor_get_real (actual, i), e = anf_tensor_get_real (expected, i);

      /* Such as the -inf of a mask. */
      if (!isfinite (e))
        continue;
      if (!isfinite (a))
        return (AnfNoise){ INFINITY, 0 };
      error_power += (a - e) * (a - e);
      actual_power += a * a;
      expected_power += e * e;
      product += a * e;
    }
  if (error_power == 0)
    return (AnfNoise){ 0, 1 };
  return (AnfNoise){ error_power / (expected_power + LEAST_POWER),
                     product != 0 ? product / sqrt (actual_power) / sqrt (expected_power) : 0 };
}

static void
add (AnfNoiseSum *sum, AnfNoise noise, double n_samples)
{
  sum->total.noise += noise.noise * n_samples;
  sum->total.cosine += noise.cosine * n_samples;
  sum->n_samples += n_samples;
}

/* Not if a sample has only one number, as any that is near 0 would swamp the mean. */
static gboolean
has_row_for_each_sample (const AnfTensor *value, const AnfBatch *batch)
{
  return batch->has_rows && value->rank > 1
         && value->dims[0] == anf_batch_inputs (batch)[0]->dims[0]
         && value->n_elements > value->dims[0];
}

void
anf_noise_add (AnfNoiseSum *sum, const AnfTensor *actual, const AnfTensor *expected,
               const AnfBatch *batch)
{
  if (!anf_tensor_is_like (actual, expected))
    add (sum, unrelated, (double) batch->n_samples);
  else if (!has_row_for_each_sample (expected, batch))
    add (sum, compare (actual, expected, 0, expected->n_elements), (double) batch->n_samples);
  else
    for (gint64 row = 0, size = expected->n_elements / expected->dims[0]; row < batch->n_samples;
         row++)
      add (sum, compare (actual, expected, row * size, size), 1);
}

static gboolean
is_float (const GPtrArray *tensors, guint i)
{
  return anf_dtype_is_float (((const AnfTensor *) tensors->pdata[i])->dtype);
}

void
anf_noise_add_outputs (AnfNoiseSum *sum, const GPtrArray *actual, const GPtrArray *expected,
                       const AnfBatch *batch)
{
  gboolean has_floats = FALSE;

  for (guint i = 0; i < expected->len; i++)
    has_floats |= is_float (expected, i);
  for (guint i = 0; i < expected->len; i++)
    if (is_float (expected, i) == has_floats)
      anf_noise_add (sum, actual->pdata[i], expected->pdata[i], batch);
}

AnfNoise
anf_noise_mean (const AnfNoiseSum *sum)
{
  if (sum->n_samples == 0)
    return ANF_UNMEASURED;
  return (AnfNoise){ sum->total.noise / sum->n_samples, sum->total.cosine / sum->n_samples };
}
