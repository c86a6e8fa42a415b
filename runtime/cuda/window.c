/* Pools and their gradients, and the rules for all windows. */
#include "runtime/cuda/window.h"

#include "kernels/cuda/sources.h"

AnfCudaWindow
anf_cuda_window (const AnfWindow *window)
{
  AnfCudaWindow divided;

  for (guint i = 0; i < ANF_WINDOW_AXES; i++)
    {
      const AnfWindowAxis *axis = &window->axes[i];

      divided.axes[i].input = anf_cuda_divisor (axis->input);
      divided.axes[i].output = anf_cuda_divisor (axis->output);
      divided.axes[i].kernel = anf_cuda_divisor (axis->kernel);
      divided.axes[i].stride = anf_cuda_divisor (axis->stride);
      divided.axes[i].dilation = anf_cuda_divisor (axis->dilation);
      divided.axes[i].pad_begin = axis->pad_begin;
      divided.axes[i].pad_end = axis->pad_end;
    }
  return divided;
}

typedef struct
{
  gconstpointer x;
  gpointer result, winners;
  AnfCudaWindow window;
  gint64 n_outputs;
  guint64 empty;
  gint32 pooling;
  gboolean by_columns;
} PoolArgs;

static PoolArgs
describe_pool (const AnfCall *call, gint64 n_outputs)
{
  AnfDType dtype = call->args[0].type.dtype;
  AnfWindow window = anf_call_window (call);

  return (PoolArgs){
    .x = call->args[0].value->data,
    .window = anf_cuda_window (&window),
    .n_outputs = n_outputs,
    .empty = anf_cuda_limit_bits (dtype, TRUE),
    .pooling = call->op == &anf_op_arg_max_pool ? ANF_POOL_MAX : anf_call_pooling (call),
    .by_columns = anf_attrs_get_integer (call->attrs, "storage_order", 0) != 0,
  };
}

static gboolean
launch_pool (const AnfCall *call, const PoolArgs *args, GError **error)
{
  return anf_cuda_launch_typed (call, anf_cuda_source_pool, args->n_outputs, args, sizeof *args,
                                error);
}

static gboolean
run_pool (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  PoolArgs args = describe_pool (call, result->n_elements);

  if (call->op == &anf_op_arg_max_pool)
    args.winners = result->data;
  else
    args.result = result->data;
  return launch_pool (call, &args, error);
}

typedef struct
{
  gconstpointer seed, winners;
  gpointer result;
  AnfCudaWindow window;
  gint64 n_inputs;
  gint64 pooling;
} GradientArgs;

static gint64
measure_winners (const AnfNode *node, const AnfCall *call, const AnfTensorType *result)
{
  return anf_tensor_type_n_elements (&call->args[1].type) * (gint64) sizeof (gint64);
}

static gboolean
run_pool_gradient (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  const AnfTensor *seed = call->args[1].value;
  AnfCall forward = anf_call_forward_pool (call);
  PoolArgs pool = describe_pool (&forward, seed->n_elements);
  GradientArgs args = { seed->data,  call->scratch,      result->data,
                        pool.window, result->n_elements, pool.pooling };

  pool.winners = call->scratch;
  return (pool.pooling != ANF_POOL_MAX || launch_pool (call, &pool, error))
         && anf_cuda_launch_typed (call, anf_cuda_source_pool_gradient, args.n_inputs, &args,
                                   sizeof args, error);
}

static const AnfKernel average_gradient_kernel = { "pool-gradient", run_pool_gradient };
static const AnfKernel max_gradient_kernel = { "pool-gradient", run_pool_gradient, NULL,
                                               measure_winners };
static const AnfKernel pool_kernel = { "pool", run_pool };

const AnfCudaRule anf_cuda_window_rules[] = {
  { &anf_op_arg_max_pool, &pool_kernel },
  { &anf_op_average_pool, &pool_kernel },
  { &anf_op_average_pool_gradient, &average_gradient_kernel },
  { &anf_op_conv, &anf_cuda_conv_kernel },
  { &anf_op_conv_transpose, &anf_cuda_conv_transpose_kernel },
  { &anf_op_fused_conv, &anf_cuda_conv_kernel },
  { &anf_op_fused_conv_transpose, &anf_cuda_conv_transpose_kernel },
  { &anf_op_max_pool, &pool_kernel },
  { &anf_op_max_pool_gradient, &max_gradient_kernel },
  { NULL },
};
