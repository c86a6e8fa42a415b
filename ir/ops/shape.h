/* What passes need to know of the shape ops. */
#pragma once

#include "ir/op.h"

/* The permutation of a Transpose of a tensor of @rank. */
gboolean anf_transpose_permutation (const AnfAttrs *attrs, guint rank, guint *permutation,
                                    GError **error);

/* A bit for each axis of @x that a SumToShape sums to give @result. Both are static. */
guint anf_sum_to_shape_axes (const AnfTensorType *x, const AnfTensorType *result);
