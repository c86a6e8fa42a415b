/* The CPU backend: which nodes the tuned kernels serve. */
#include "runtime/cpu/kernels.h"

#include "ir/ops/window.h"

static gboolean
run_pool (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  AnfWindow window = anf_call_window (call);

  anf_cpu_pool (anf_isa_default (), &window, anf_call_pooling (call), call->args[0].value->data,
                result->data);
  return TRUE;
}

static gboolean
run_to_layout (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  gint64 channels = result->dims[1], pixels = result->dims[2] * result->dims[3];
  gboolean is_plain = anf_call_type (call, 0)->layout == ANF_LAYOUT_PLAIN;

  anf_cpu_transpose (result->dims[0], is_plain ? channels : pixels, is_plain ? pixels : channels,
                     call->args[0].value->data, result->data);
  return TRUE;
}

static gboolean
run_reference (gconstpointer state, const AnfCall *call, AnfTensor *result, GError **error)
{
  return call->op->eval (call, result, error);
}

static gint64
measure_reference (const AnfNode *node, const AnfCall *call, const AnfTensorType *result)
{
  return call->op->measure_scratch != NULL ? call->op->measure_scratch (call, result) : 0;
}

static const AnfKernel pool_kernel = { "pool", run_pool };
static const AnfKernel layout_kernel = { "transpose", run_to_layout };
static const AnfKernel reference_kernel = { "reference", run_reference, NULL, measure_reference };

static gboolean
is_conv (const AnfOp *op)
{
  return op == &anf_op_conv || op == &anf_op_fused_conv;
}

static const AnfKernel *
choose_kernel (const AnfNode *node)
{
  const AnfOp *op = anf_node_op (node);
  AnfLayout layout;

  if (anf_cpu_map_serves (node))
    return &anf_cpu_map_kernel;
  if (op == NULL || op->eval == NULL || op->flags & ANF_OP_VIEW)
    return NULL;
  layout = anf_node_tensor_type (node)->layout;
  if (op == &anf_op_to_layout && anf_node_tensor_type (anf_node_arg (node, 0))->layout != layout)
    return &layout_kernel;
  if (layout == ANF_LAYOUT_NHWC && op->nhwc_args != 0)
    return is_conv (op) ? &anf_cpu_conv_kernel : &pool_kernel;
  if (anf_cpu_attention_serves (node))
    return &anf_cpu_attention_kernel;
  return anf_cpu_gemm_serves (node) ? &anf_cpu_gemm_kernel : &reference_kernel;
}

static char *
describe_kernel (const AnfKernel *kernel)
{
  if (kernel == &reference_kernel || kernel == &layout_kernel)
    return g_strdup (kernel->name);
  return g_strconcat (kernel->name, "-", anf_isa_name (anf_isa_default ()), NULL);
}

static gboolean
prefers_nhwc (const AnfNode *node)
{
  return is_conv (anf_node_op (node)) && anf_node_tensor_type (node)->dtype == ANF_DTYPE_FLOAT32
         && anf_node_tensor_type (node)->rank == 4;
}

static gboolean
wants_gemm_split (const AnfNode *gemm)
{
  return anf_node_tensor_type (gemm)->dtype == ANF_DTYPE_FLOAT32 && !anf_cpu_gemm_serves (gemm);
}

const AnfBackend anf_cpu_backend = { prefers_nhwc, choose_kernel, describe_kernel,
                                     wants_gemm_split };
