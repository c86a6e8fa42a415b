#include "kernels/reference/reference.h"

#include "kernels/reference/walk.h"

#include <math.h>

/* Walks some axes of @x, and stands still on the others. */
static void
walk_axes (AnfWalk *walk, const AnfTensor *x, guint axes)
{
  anf_walk_init (walk, x->rank, x->dims);
  anf_walk_broadcast (walk, 0, x->rank, x->dims);
  for (guint axis = 0; axis < x->rank; axis++)
    if (!(axes & (1u << axis)))
      walk->dims[axis] = 1;
}

/* Both reducers take @walk once round, back to its start. */
static double
reduce_reals (AnfReduction reduction, const AnfTensor *x, gint64 base, AnfWalk *walk, gint64 count)
{
  double value = reduction == ANF_REDUCE_MAX   ? -INFINITY
                 : reduction == ANF_REDUCE_MIN ? INFINITY
                                               : reduction == ANF_REDUCE_PRODUCT;

  for (gint64 i = 0; i < count; i++, anf_walk_step (walk))
    {
      double element = anf_tensor_get_real (x, base + walk->offsets[0]);

      if (reduction == ANF_REDUCE_SUM || reduction == ANF_REDUCE_MEAN)
        value += element;
      else if (reduction == ANF_REDUCE_PRODUCT)
        value *= element;
      else if (isnan (element) || (reduction == ANF_REDUCE_MAX ? element > value : element < value))
        value = element;
    }
  return reduction == ANF_REDUCE_MEAN ? value / (double) count : value;
}

static gint64
reduce_integers (AnfReduction reduction, const AnfTensor *x, gint64 base, AnfWalk *walk,
                 gint64 count)
{
  gint64 value = reduction == ANF_REDUCE_MAX   ? anf_dtype_least (x->dtype)
                 : reduction == ANF_REDUCE_MIN ? anf_dtype_most (x->dtype)
                                               : reduction == ANF_REDUCE_PRODUCT;

  for (gint64 i = 0; i < count; i++, anf_walk_step (walk))
    {
      gint64 element = anf_tensor_get_integer (x, base + walk->offsets[0]);

      if (reduction == ANF_REDUCE_SUM || reduction == ANF_REDUCE_MEAN)
        value = (gint64) ((guint64) value + element);
      else if (reduction == ANF_REDUCE_PRODUCT)
        value = (gint64) ((guint64) value * element);
      else if (reduction == ANF_REDUCE_MAX ? element > value : element < value)
        value = element;
    }
  return reduction == ANF_REDUCE_MEAN ? value / MAX (count, 1) : value;
}

void
anf_reference_reduce (AnfReduction reduction, const AnfTensor *x, guint axes, AnfTensor *result)
{
  gint64 count = x->n_elements / result->n_elements;
  AnfWalk kept, reduced;

  walk_axes (&kept, x, ~axes);
  walk_axes (&reduced, x, axes);
  for (gint64 i = 0; i < result->n_elements; i++, anf_walk_step (&kept))
    if (anf_dtype_is_float (x->dtype))
      anf_tensor_set_real (result, i,
                           reduce_reals (reduction, x, kept.offsets[0], &reduced, count));
    else
      anf_tensor_set_integer (result, i,
                              reduce_integers (reduction, x, kept.offsets[0], &reduced, count));
}

void
anf_reference_cumulative_sum (const AnfTensor *x, guint axis, gboolean exclusive, gboolean reverse,
                              AnfTensor *result)
{
  gint64 length = x->dims[axis], stride = anf_tensor_stride (x, axis);

  for (gint64 line = 0; line < x->n_elements / length; line++)
    {
      gint64 begin = anf_line_begin (x, axis, line);
      guint64 integer = 0;
      double real = 0;

      for (gint64 k = 0; k < length; k++)
        {
          gint64 i = begin + (reverse ? length - 1 - k : k) * stride;
          double next_real = real + anf_tensor_get_real (x, i);
          guint64 next_integer = integer + anf_tensor_get_integer (x, i);

          if (anf_dtype_is_float (x->dtype))
            anf_tensor_set_real (result, i, exclusive ? real : next_real);
          else
            anf_tensor_set_integer (result, i, (gint64) (exclusive ? integer : next_integer));
          real = next_real;
          integer = next_integer;
        }
    }
}
