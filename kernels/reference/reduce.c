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
                                               : 0;

  for (gint64 i = 0; i < count; i++, anf_walk_step (walk))
    {
      double element = anf_tensor_get_real (x, base + walk->offsets[0]);

      if (reduction == ANF_REDUCE_SUM || reduction == ANF_REDUCE_MEAN)
        value += element;
      else if (isnan (element) || (reduction == ANF_REDUCE_MAX ? element > value : element < value))
        value = element;
    }
  return reduction == ANF_REDUCE_MEAN ? value / (double) count : value;
}

static gint64
largest_integer (AnfDType dtype)
{
  if (dtype == ANF_DTYPE_BOOL)
    return 1;
  return dtype == ANF_DTYPE_UINT8 ? G_MAXUINT8 : G_MAXINT64 >> (64 - 8 * anf_dtype_size (dtype));
}

static gint64
reduce_integers (AnfReduction reduction, const AnfTensor *x, gint64 base, AnfWalk *walk,
                 gint64 count)
{
  gint64 value = reduction == ANF_REDUCE_MIN ? largest_integer (x->dtype) : 0;

  if (reduction == ANF_REDUCE_MAX && x->dtype != ANF_DTYPE_BOOL && x->dtype != ANF_DTYPE_UINT8)
    value = -largest_integer (x->dtype) - 1;
  for (gint64 i = 0; i < count; i++, anf_walk_step (walk))
    {
      gint64 element = anf_tensor_get_integer (x, base + walk->offsets[0]);

      if (reduction == ANF_REDUCE_SUM || reduction == ANF_REDUCE_MEAN)
        value = (gint64) ((guint64) value + element);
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
