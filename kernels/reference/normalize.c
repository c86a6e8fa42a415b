#include "kernels/reference/reference.h"

#include "kernels/reference/walk.h"

#include <math.h>

void
anf_reference_softmax (const AnfTensor *x, guint axis, gboolean take_log, AnfTensor *result)
{
  gint64 stride = anf_tensor_stride (x, axis);
  gint64 span = x->dims[axis] * stride;

  for (gint64 line = 0; line < x->n_elements / x->dims[axis]; line++)
    {
      gint64 begin = anf_line_begin (x, axis, line);
      double largest = -INFINITY, sum = 0, log_sum;

      for (gint64 i = begin; i < begin + span; i += stride)
        largest = fmax (largest, anf_tensor_get_real (x, i));
      for (gint64 i = begin; i < begin + span; i += stride)
        sum += exp (anf_tensor_get_real (x, i) - largest);
      log_sum = log (sum);
      for (gint64 i = begin; i < begin + span; i += stride)
        {
          double shifted = anf_tensor_get_real (x, i) - largest;

          anf_tensor_set_real (result, i, take_log ? shifted - log_sum : exp (shifted) / sum);
        }
    }
}

void
anf_reference_batch_norm (const AnfTensor *x, const AnfTensor *const statistics[4], double epsilon,
                          AnfTensor *result)
{
  gint64 plane_size = anf_dims_product (x->rank - 2, x->dims + 2);

  for (gint64 plane = 0; plane < x->dims[0] * x->dims[1]; plane++)
    {
      gint64 channel = plane % x->dims[1];
      double scale = anf_tensor_get_real (statistics[0], channel);
      double shift = anf_tensor_get_real (statistics[1], channel);
      double mean = anf_tensor_get_real (statistics[2], channel);
      double deviation = sqrt (anf_tensor_get_real (statistics[3], channel) + epsilon);

      for (gint64 i = plane * plane_size; i < (plane + 1) * plane_size; i++)
        anf_tensor_set_real (result, i,
                             (anf_tensor_get_real (x, i) - mean) / deviation * scale + shift);
    }
}

void
anf_reference_layer_norm (const AnfTensor *x, guint axis, const AnfTensor *scale,
                          const AnfTensor *shift, double epsilon, AnfTensor *result)
{
  gint64 length = anf_dims_product (x->rank - axis, x->dims + axis);
  AnfWalk walk;

  anf_walk_init (&walk, x->rank, x->dims);
  anf_walk_broadcast (&walk, 0, scale->rank, scale->dims);
  if (shift != NULL)
    anf_walk_broadcast (&walk, 1, shift->rank, shift->dims);
  for (gint64 begin = 0; begin < x->n_elements; begin += length)
    {
      double mean = 0, squares = 0, deviation;

      for (gint64 i = begin; i < begin + length; i++)
        mean += anf_tensor_get_real (x, i);
      mean /= (double) length;
      for (gint64 i = begin; i < begin + length; i++)
        squares += pow (anf_tensor_get_real (x, i) - mean, 2);
      deviation = sqrt (squares / (double) length + epsilon);
      for (gint64 i = begin; i < begin + length; i++, anf_walk_step (&walk))
        {
          double value = (anf_tensor_get_real (x, i) - mean) / deviation
                         * anf_tensor_get_real (scale, walk.offsets[0]);

          anf_tensor_set_real (result, i,
                               shift != NULL ? value + anf_tensor_get_real (shift, walk.offsets[1])
                                             : value);
        }
    }
}
