/* Pooling, and moving images between layouts. */
#include "runtime/cpu/kernels.h"

#include "ir/ops/window.h"
#include "kernels/cpu/integer/integer.h"

static gboolean
run_pool (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfWindow window = anf_call_window (call);

  anf_cpu_pool (anf_isa_default (), &window, anf_call_pooling (call), call->args[0].value->data,
                result->data);
  return TRUE;
}

static gboolean
run_max_pool_gradient (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfCall pool = anf_call_forward_pool (call);
  AnfWindow window = anf_call_window (&pool);

  anf_cpu_max_pool_gradient (&window, call->args[0].value->data, call->args[1].value->data,
                             result->data);
  return TRUE;
}

static void
transpose_elements (const AnfTransposition *shape, gsize size, const char *element, char *result)
{
  for (gint64 matrix = 0; matrix < shape->n_matrices; matrix++)
    for (gint64 row = 0; row < shape->rows; row++)
      for (gint64 column = 0; column < shape->columns; column++, element += size)
        memcpy (result + ((matrix * shape->columns + column) * shape->rows + row) * size, element,
                size);
}

void
anf_cpu_change_layout (const AnfTensor *image, AnfLayout layout, void *result)
{
  gint64 channels = image->dims[1], pixels = anf_dims_product (image->rank - 2, image->dims + 2);
  gboolean is_plain = layout == ANF_LAYOUT_PLAIN;
  AnfTransposition shape = { image->dims[0], is_plain ? channels : pixels,
                             is_plain ? pixels : channels };

  if (image->dtype == ANF_DTYPE_FLOAT32)
    anf_cpu_transpose (anf_isa_default (), shape.n_matrices, shape.rows, shape.columns, image->data,
                       result);
  else if (anf_dtype_is_byte (image->dtype))
    anf_integer_transpose (&shape, image->data, result);
  else
    transpose_elements (&shape, anf_dtype_size (image->dtype), image->data, result);
}

static gboolean
run_to_layout (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  anf_cpu_change_layout (call->args[0].value, call->args[0].type.layout, result->data);
  return TRUE;
}

static const AnfKernel *
nhwc_kernel (const AnfCall *call)
{
  return call->op == &anf_op_conv ? anf_cpu_choose_conv_kernel (call) : &anf_cpu_pool_kernel;
}

/* The input and the result in NHWC, and then the other kernel's own scratch. */
static gint64
measure_plain_window (const AnfNode *node, const AnfCall *call, const AnfTensorType *result)
{
  const AnfKernel *kernel = nhwc_kernel (call);

  return anf_align (anf_tensor_type_bytes (&call->args[0].type))
         + anf_align (anf_tensor_type_bytes (result))
         + (kernel->measure_scratch != NULL ? kernel->measure_scratch (NULL, call, result) : 0);
}

static gboolean
run_plain_window (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfTensor x = *call->args[0].value, y = *result;
  AnfOperand args[3];
  AnfCall moved = { call->op, call->attrs, call->n_args, args };

  x.data = call->scratch;
  y.data = (char *) x.data + anf_align (anf_tensor_bytes (&x));
  moved.scratch = (char *) y.data + anf_align (anf_tensor_bytes (&y));
  memcpy (args, call->args, call->n_args * sizeof (AnfOperand));
  args[0].value = &x;
  args[0].type.layout = ANF_LAYOUT_NHWC;

  anf_cpu_change_layout (call->args[0].value, ANF_LAYOUT_PLAIN, x.data);
  if (!nhwc_kernel (call)->run (NULL, &moved, &y, error))
    return FALSE;
  anf_cpu_change_layout (&y, ANF_LAYOUT_NHWC, result->data);
  return TRUE;
}

const AnfKernel anf_cpu_layout_kernel = { "transpose", run_to_layout };
const AnfKernel anf_cpu_max_pool_gradient_kernel = { "pool-gradient", run_max_pool_gradient };
const AnfKernel anf_cpu_plain_window_kernel = { "window", run_plain_window, NULL,
                                                measure_plain_window };
const AnfKernel anf_cpu_pool_kernel = { "pool", run_pool };
