#include "kernels/reference/reference.h"

#include "kernels/reference/walk.h"

/* Inlined with a constant @size, each copy is one load and one store. */
static inline void
copy_spaced (const char *in, gint64 stride, gint64 length, gssize size, char *out)
{
  for (gint64 i = 0; i < length; i++)
    memcpy (out + i * size, in + i * stride * size, size);
}

/* Fills @result with the elements of @x that operand 0 of @walk visits. */
static void
copy_along (AnfWalk *walk, const AnfTensor *x, AnfTensor *result)
{
  gssize size = anf_dtype_size (x->dtype);
  gint64 length = 1, stride = 1;

  /* The last axes make one run, as far as they step evenly. */
  for (; walk->rank > 0; walk->rank--)
    {
      gint64 dim = walk->dims[walk->rank - 1], step = walk->strides[0][walk->rank - 1];

      if (length == 1)
        stride = step;
      else if (dim > 1 && step != stride * length)
        break;
      length *= dim;
    }
  for (gint64 i = 0; i < result->n_elements; i += length, anf_walk_step (walk))
    {
      const char *in = (const char *) x->data + walk->offsets[0] * size;
      char *out = (char *) result->data + i * size;

      if (stride == 1)
        memcpy (out, in, length * size);
      else if (size == sizeof (float))
        copy_spaced (in, stride, length, sizeof (float), out);
      else
        copy_spaced (in, stride, length, size, out);
    }
}

void
anf_reference_transpose (const AnfTensor *x, const guint *permutation, AnfTensor *result)
{
  AnfWalk walk;

  anf_walk_init (&walk, result->rank, result->dims);
  for (guint axis = 0; axis < x->rank; axis++)
    walk.strides[0][axis] = anf_tensor_stride (x, permutation[axis]);
  copy_along (&walk, x, result);
}

void
anf_reference_expand (const AnfTensor *x, AnfTensor *result)
{
  AnfWalk walk;

  anf_walk_init (&walk, result->rank, result->dims);
  anf_walk_broadcast (&walk, 0, x->rank, x->dims);
  copy_along (&walk, x, result);
}

void
anf_reference_slice (const AnfTensor *x, const gint64 *starts, const gint64 *steps,
                     AnfTensor *result)
{
  AnfWalk walk;

  anf_walk_init (&walk, result->rank, result->dims);
  for (guint axis = 0; axis < x->rank; axis++)
    {
      walk.offsets[0] += starts[axis] * anf_tensor_stride (x, axis);
      /* A step that is never taken may be of any size. */
      if (result->dims[axis] > 1)
        walk.strides[0][axis] = steps[axis] * anf_tensor_stride (x, axis);
    }
  copy_along (&walk, x, result);
}

void
anf_reference_place (const AnfTensor *part, guint axis, gint64 start, AnfTensor *result)
{
  gsize slice = anf_dims_product (result->rank - axis - 1, result->dims + axis + 1)
                * anf_dtype_size (result->dtype);
  gint64 n_runs = anf_dims_product (axis, result->dims);

  for (gint64 run = 0; run < n_runs; run++)
    memcpy ((char *) result->data + (run * result->dims[axis] + start) * slice,
            (const char *) part->data + run * part->dims[axis] * slice, part->dims[axis] * slice);
}

/* The position on @axis of @x that position @out of the result shows, or -1 for the constant. */
static gint64
padded_position (const AnfTensor *x, const AnfPadding *padding, guint axis, gint64 out)
{
  gint64 first = MAX (-padding->before[axis], 0);
  gint64 length = x->dims[axis] - first + MIN (padding->after[axis], 0);
  gint64 at = out - padding->before[axis] - first;
  gint64 period = padding->mode == ANF_PAD_WRAP ? length : MAX (2 * length - 2, 1);

  if (at >= 0 && at < length)
    return first + at;
  if (padding->mode == ANF_PAD_CONSTANT)
    return -1;
  if (padding->mode == ANF_PAD_EDGE)
    return first + (at < 0 ? 0 : length - 1);
  at = (at % period + period) % period;
  return first + (at < length ? at : period - at);
}

void
anf_reference_pad (const AnfTensor *x, const AnfPadding *padding, AnfTensor *result)
{
  gint64 zero = 0, length;
  AnfTensor value;
  AnfWalk walk;

  anf_tensor_init (&value, x->dtype, 0, NULL,
                   padding->value != NULL ? padding->value->data : &zero);
  anf_reference_expand (&value, result);
  anf_walk_init (&walk, result->rank, result->dims);
  for (gint64 i = 0; i < result->n_elements; i += length)
    {
      gint64 offset = 0, position = 0;

      anf_walk_seek (&walk, i);
      length = 1;
      for (guint axis = 0; axis < x->rank && position >= 0; axis++)
        {
          position = padded_position (x, padding, axis, walk.index[axis]);
          offset = offset * x->dims[axis] + position;
          if (axis == x->rank - 1 && position >= 0
              && position == walk.index[axis] - padding->before[axis])
            length = x->dims[axis] + MIN (padding->after[axis], 0) - position;
        }
      if (position >= 0)
        anf_copy_run (x, offset, length, result, i);
    }
}

void
anf_reference_range (const AnfTensor *start, const AnfTensor *delta, AnfTensor *result)
{
  for (gint64 i = 0; i < result->n_elements; i++)
    if (anf_dtype_is_float (result->dtype))
      anf_tensor_set_real (
          result, i, anf_tensor_get_real (start, 0) + (double) i * anf_tensor_get_real (delta, 0));
    else
      anf_tensor_set_integer (result, i,
                              (gint64) (anf_tensor_get_integer (start, 0)
                                        + (guint64) i * anf_tensor_get_integer (delta, 0)));
}
