/* Visiting a shape in row-major order, while following strided operands. */
#pragma once

#include "core/tensor.h"

#define ANF_WALK_OPERANDS 4

typedef struct
{
  guint rank;
  gint64 dims[ANF_MAX_RANK];
  gint64 index[ANF_MAX_RANK];
  gint64 strides[ANF_WALK_OPERANDS][ANF_MAX_RANK];
  gint64 offsets[ANF_WALK_OPERANDS]; /* where each operand stands, in elements */
} AnfWalk;

/* All strides start out 0. */
void anf_walk_init (AnfWalk *walk, guint rank, const gint64 *dims);

/* Makes @operand follow a dense tensor that broadcasts to the walk's shape. */
void anf_walk_broadcast (AnfWalk *walk, guint operand, guint rank, const gint64 *dims);

/* The shape must not be empty. */
void anf_walk_seek (AnfWalk *walk, gint64 position);

static inline void
anf_walk_step (AnfWalk *walk)
{
  for (guint axis = walk->rank; axis-- > 0;)
    {
      gint64 steps = walk->index[axis] + 1 < walk->dims[axis] ? 1 : -walk->index[axis];

      walk->index[axis] += steps;
      for (guint i = 0; i < ANF_WALK_OPERANDS; i++)
        walk->offsets[i] += steps * walk->strides[i][axis];
      if (steps > 0)
        return;
    }
}

/* The elements between neighbours on @axis. */
static inline gint64
anf_tensor_stride (const AnfTensor *tensor, guint axis)
{
  return anf_dims_product (tensor->rank - axis - 1, tensor->dims + axis + 1);
}

/* Copies @length elements between tensors of one dtype. */
static inline void
anf_copy_run (const AnfTensor *x, gint64 from, gint64 length, AnfTensor *result, gint64 to)
{
  gsize size = anf_dtype_size (x->dtype);

  memcpy ((char *) result->data + to * size, (const char *) x->data + from * size, length * size);
}

/* Copies the elements of @x as doubles. */
void anf_widen (const AnfTensor *x, double *wide);

/* Where line number @line along @axis starts. */
static inline gint64
anf_line_begin (const AnfTensor *tensor, guint axis, gint64 line)
{
  gint64 stride = anf_tensor_stride (tensor, axis);

  return line / stride * tensor->dims[axis] * stride + line % stride;
}
