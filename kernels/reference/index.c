#include "kernels/reference/reference.h"

#include "core/error.h"
#include "kernels/reference/walk.h"

/* Element @i of @indices as a position on @axis of @x. */
static gboolean
resolve (const AnfTensor *indices, gint64 i, const AnfTensor *x, guint axis, gint64 *position,
         GError **error)
{
  gint64 index = anf_tensor_get_integer (indices, i), size = x->dims[axis];

  if (index < -size || index >= size)
    return anf_fail (error, ANF_ERROR_INVALID,
                     "index %" G_GINT64_FORMAT
                     " is out of range for axis %u, of size %" G_GINT64_FORMAT,
                     index, axis, size);
  *position = index < 0 ? index + size : index;
  return TRUE;
}

gboolean
anf_reference_gather (const AnfTensor *x, const AnfTensor *indices, guint axis, AnfTensor *result,
                      GError **error)
{
  gint64 run = anf_tensor_stride (x, axis), n_blocks = anf_dims_product (axis, x->dims), position;

  for (gint64 block = 0; block < n_blocks; block++)
    for (gint64 i = 0; i < indices->n_elements; i++)
      {
        if (!resolve (indices, i, x, axis, &position, error))
          return FALSE;
        anf_copy_run (x, (block * x->dims[axis] + position) * run, run, result,
                      (block * indices->n_elements + i) * run);
      }
  return TRUE;
}

/* Goes through the runs of a tensor that an AnfIndexing picks. */
typedef struct
{
  const AnfIndexing *indexing;
  const AnfTensor *x;
  gint64 run;   /* the elements in each */
  AnfWalk walk; /* over the indices or their tuples, following the axes that they don't choose */
} Picker;

static void
picker_init (Picker *picker, const AnfIndexing *indexing, const AnfTensor *x)
{
  const AnfTensor *indices = indexing->indices;
  guint rank = indices->rank - (indexing->by_tuples ? 1 : 0);

  *picker = (Picker){ indexing, x, 1 };
  anf_walk_init (&picker->walk, rank, indices->dims);
  for (guint axis = 0; axis < rank; axis++)
    if (indexing->by_tuples ? axis < indexing->axis : axis != indexing->axis)
      picker->walk.strides[0][axis] = anf_tensor_stride (x, axis);
  for (guint axis = indexing->axis + indices->dims[indices->rank - 1];
       indexing->by_tuples && axis < x->rank; axis++)
    picker->run *= x->dims[axis];
}

/* Where run @i starts. They are asked for in order. */
static gboolean
pick (Picker *picker, gint64 i, gint64 *offset, GError **error)
{
  const AnfIndexing *indexing = picker->indexing;
  gint64 depth = indexing->by_tuples ? indexing->indices->dims[indexing->indices->rank - 1] : 1;

  *offset = picker->walk.offsets[0];
  anf_walk_step (&picker->walk);
  for (guint k = 0; k < depth; k++)
    {
      gint64 position;

      if (!resolve (indexing->indices, i * depth + k, picker->x, indexing->axis + k, &position,
                    error))
        return FALSE;
      *offset += position * anf_tensor_stride (picker->x, indexing->axis + k);
    }
  return TRUE;
}

gboolean
anf_reference_gather_at (const AnfTensor *x, const AnfIndexing *indexing, AnfTensor *result,
                         GError **error)
{
  Picker picker;
  gint64 offset;

  picker_init (&picker, indexing, x);
  for (gint64 i = 0; i * picker.run < result->n_elements; i++)
    {
      if (!pick (&picker, i, &offset, error))
        return FALSE;
      anf_copy_run (x, offset, picker.run, result, i * picker.run);
    }
  return TRUE;
}

static void
combine (const AnfScalarOp *op, const AnfTensor *updates, gint64 from, AnfTensor *result, gint64 to)
{
  if (anf_dtype_is_float (result->dtype))
    anf_tensor_set_real (result, to,
                         op->real ((double[]){ anf_tensor_get_real (result, to),
                                               anf_tensor_get_real (updates, from) }));
  else
    anf_tensor_set_integer (result, to,
                            op->integer ((gint64[]){ anf_tensor_get_integer (result, to),
                                                     anf_tensor_get_integer (updates, from) }));
}

gboolean
anf_reference_scatter_at (const AnfTensor *updates, const AnfIndexing *indexing,
                          const AnfScalarOp *combiner, AnfTensor *result, GError **error)
{
  Picker picker;
  gint64 offset;

  picker_init (&picker, indexing, result);
  for (gint64 i = 0; i * picker.run < updates->n_elements; i++)
    {
      if (!pick (&picker, i, &offset, error))
        return FALSE;
      if (combiner == NULL)
        anf_copy_run (updates, i * picker.run, picker.run, result, offset);
      for (gint64 k = 0; combiner != NULL && k < picker.run; k++)
        combine (combiner, updates, i * picker.run + k, result, offset + k);
    }
  return TRUE;
}

gint64
anf_reference_count_non_zero (const AnfTensor *x)
{
  gint64 count = 0;

  for (gint64 i = 0; i < x->n_elements; i++)
    count += anf_tensor_get_real (x, i) != 0;
  return count;
}

void
anf_reference_non_zero (const AnfTensor *x, AnfTensor *result)
{
  gint64 *column = result->data;
  AnfWalk walk;

  anf_walk_init (&walk, x->rank, x->dims);
  for (gint64 i = 0; i < x->n_elements; i++, anf_walk_step (&walk))
    if (anf_tensor_get_real (x, i) != 0)
      {
        for (guint axis = 0; axis < x->rank; axis++)
          column[axis * result->dims[1]] = walk.index[axis];
        column++;
      }
}
