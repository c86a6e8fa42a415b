#include "kernels/reference/reference.h"

#include "kernels/reference/walk.h"

#include <math.h>

/* Which scale and zero point serve element @i of @x. */
static gint64
grid_index (const AnfTensor *x, const AnfQuantization *grid, gint64 i)
{
  gint64 stride, length;

  if (grid->scale->n_elements == 1)
    return 0;
  stride = anf_tensor_stride (x, grid->axis);
  length = x->dims[grid->axis];
  if (grid->block_size == 0)
    return i / stride % length;
  return (i / stride / length * grid->scale->dims[grid->axis]
          + i / stride % length / grid->block_size)
             * stride
         + i % stride;
}

static double
zero_point (const AnfQuantization *grid, gint64 index)
{
  return grid->zero_point != NULL ? anf_tensor_get_real (grid->zero_point, index) : 0;
}

void
anf_reference_quantize (const AnfTensor *x, const AnfQuantization *grid, AnfTensor *result)
{
  AnfDType precision =
      anf_dtype_is_float (grid->scale->dtype) ? grid->scale->dtype : ANF_DTYPE_FLOAT64;

  for (gint64 i = 0; i < x->n_elements; i++)
    {
      gint64 index = grid_index (x, grid, i);
      /* A quotient that is a tie in the scale's precision must round as one. */
      double steps = anf_dtype_round (precision, anf_tensor_get_real (x, i)
                                                     / anf_tensor_get_real (grid->scale, index));

      anf_dtype_store_nearest (result->dtype, result->data, i,
                               nearbyint (steps) + zero_point (grid, index));
    }
}

void
anf_reference_dequantize (const AnfTensor *x, const AnfQuantization *grid, AnfTensor *result)
{
  for (gint64 i = 0; i < x->n_elements; i++)
    {
      gint64 index = grid_index (x, grid, i);

      anf_tensor_set_real (result, i,
                           (anf_tensor_get_real (x, i) - zero_point (grid, index))
                               * anf_tensor_get_real (grid->scale, index));
    }
}
