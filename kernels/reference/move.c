#include "kernels/reference/reference.h"

#include "kernels/reference/walk.h"

void
anf_reference_transpose (const AnfTensor *x, const guint *permutation, AnfTensor *result)
{
  gsize size = anf_dtype_size (x->dtype);
  AnfWalk walk;

  anf_walk_init (&walk, result->rank, result->dims);
  for (guint axis = 0; axis < x->rank; axis++)
    walk.strides[0][axis] =
        anf_dims_product (x->rank - permutation[axis] - 1, x->dims + permutation[axis] + 1);
  for (gint64 i = 0; i < result->n_elements; i++, anf_walk_step (&walk))
    memcpy ((char *) result->data + i * size, (const char *) x->data + walk.offsets[0] * size,
            size);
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
