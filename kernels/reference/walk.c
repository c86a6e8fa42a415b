#include "kernels/reference/walk.h"

void
anf_walk_init (AnfWalk *walk, guint rank, const gint64 *dims)
{
  *walk = (AnfWalk){ .rank = rank };
  memcpy (walk->dims, dims, rank * sizeof (gint64));
}

void
anf_walk_broadcast (AnfWalk *walk, guint operand, guint rank, const gint64 *dims)
{
  gint64 stride = 1;

  for (guint back = 1; back <= rank; back++)
    {
      walk->strides[operand][walk->rank - back] = dims[rank - back] == 1 ? 0 : stride;
      stride *= dims[rank - back];
    }
}

void
anf_walk_seek (AnfWalk *walk, gint64 position)
{
  memset (walk->offsets, 0, sizeof walk->offsets);
  for (guint axis = walk->rank; axis-- > 0;)
    {
      walk->index[axis] = position % walk->dims[axis];
      position /= walk->dims[axis];
      for (guint i = 0; i < ANF_WALK_OPERANDS; i++)
        walk->offsets[i] += walk->index[axis] * walk->strides[i][axis];
    }
}

void
anf_widen (const AnfTensor *x, double *wide)
{
  for (gint64 i = 0; i < x->n_elements; i++)
    wide[i] = anf_tensor_get_real (x, i);
}
