/* The CPU backend: which calls the tuned kernels serve. */
#include "runtime/cpu/kernels.h"

#include "ir/ops/epilogue.h"
#include "runtime/cpu/custom.h"
#include "runtime/cpu/integer.h"

/* Only edited graphs have these: an NHWC image that was cast to f16 or the like, or a Pow with an
 * exponent of another dtype as an integer product's activation. */
static gboolean
is_unusual_window_or_product (const AnfCall *call, const AnfTensorType *result)
{
  if (anf_op_is_integer_product (call->op))
    return anf_epilogue_activation (call->attrs) == &anf_op_pow
           && call->args[call->n_args - 1].type.dtype != ANF_DTYPE_FLOAT32;
  return result->layout == ANF_LAYOUT_NHWC && result->dtype != ANF_DTYPE_FLOAT32
         && !anf_dtype_is_byte (result->dtype)
         && (anf_op_is_conv (call->op) || call->op->family == ANF_FAMILY_POOLING);
}

static const AnfKernel *
choose_for_call (const AnfCall *call, const AnfTensorType *result)
{
  const AnfKernel *integer = anf_cpu_choose_integer_kernel (call, result);
  const AnfOp *op = call->op;

  if (is_unusual_window_or_product (call, result))
    return result->layout == ANF_LAYOUT_NHWC ? &anf_cpu_nhwc_reference_kernel
                                             : &anf_cpu_reference_kernel;
  if (integer != NULL)
    return integer;
  if (anf_cpu_map_serves (call, result))
    return &anf_cpu_map_kernel;
  if (op == &anf_op_to_layout && call->args[0].type.layout != result->layout)
    return &anf_cpu_layout_kernel;
  if (result->layout == ANF_LAYOUT_NHWC && anf_op_is_conv (op))
    return anf_cpu_choose_conv_kernel (call);
  if (result->layout == ANF_LAYOUT_NHWC && op->family == ANF_FAMILY_POOLING)
    return &anf_cpu_pool_kernel;
  if (result->dtype != ANF_DTYPE_FLOAT32)
    return &anf_cpu_reference_kernel;
  if ((op == &anf_op_conv_transpose || op == &anf_op_fused_conv_transpose) && result->rank <= 4)
    return &anf_cpu_conv_transpose_kernel;
  if (op == &anf_op_max_pool_gradient && result->rank <= 4)
    return &anf_cpu_max_pool_gradient_kernel;
  if (op == &anf_op_transpose)
    return &anf_cpu_transpose_kernel;
  if (op == &anf_op_reduce_sum || op == &anf_op_reduce_mean || op == &anf_op_sum_to_shape
      || op == &anf_op_global_average_pool)
    return &anf_cpu_sum_kernel;
  if (op == &anf_op_softmax || op == &anf_op_log_softmax)
    return &anf_cpu_softmax_kernel;
  if (anf_cpu_layer_norm_serves (call, result))
    return &anf_cpu_layer_norm_kernel;
  if (anf_cpu_attention_serves (call, result))
    return &anf_cpu_attention_kernel;
  return anf_cpu_gemm_serves (call, result) ? &anf_cpu_gemm_kernel : &anf_cpu_reference_kernel;
}

static const AnfKernel *
choose_kernel (const AnfNode *node)
{
  const AnfOp *op = anf_node_op (node);
  const AnfKernel *custom = anf_custom_kernel_for (node);
  g_auto (AnfCall) call = { 0 };

  if (custom != NULL)
    return custom;
  if (op == &anf_op_elementwise)
    return anf_cpu_map_serves_group (node) ? &anf_cpu_map_kernel : NULL;
  if (op == NULL || op->eval == NULL || op->flags & ANF_OP_VIEW)
    return NULL;
  call = anf_call_of_node (node);
  return choose_for_call (&call, anf_node_tensor_type (node));
}

/* No pass has chosen layouts, so the kernels for images convert them on the spot. What only passes
 * make needs a prepared node. */
static const AnfKernel *
choose_eager_kernel (const AnfCall *call, const AnfTensorType *result)
{
  const AnfOp *op = call->op;

  if (op == &anf_op_to_layout || op == &anf_op_fused_gemm || anf_integer_float_op (op) != NULL)
    return &anf_cpu_reference_kernel;
  if ((op == &anf_op_conv || op == &anf_op_max_pool || op == &anf_op_average_pool)
      && result->dtype == ANF_DTYPE_FLOAT32 && result->rank == 4)
    return &anf_cpu_plain_window_kernel;
  return choose_for_call (call, result);
}

static char *
describe_kernel (const AnfKernel *kernel)
{
  if (kernel == &anf_cpu_reference_kernel || kernel == &anf_cpu_nhwc_reference_kernel
      || kernel == &anf_cpu_max_pool_gradient_kernel || anf_kernel_is_custom (kernel))
    return g_strdup (kernel->name);
  return g_strconcat (kernel->name, "-",
                      anf_kernel_is_integer (kernel)
                          ? anf_integer_isa_name (anf_integer_isa_default ())
                          : anf_isa_name (anf_isa_default ()),
                      NULL);
}

static gboolean
prefers_nhwc (const AnfNode *node)
{
  const AnfOp *op = anf_node_op (node);

  return (anf_op_is_conv (op) ? anf_node_tensor_type (node)->dtype == ANF_DTYPE_FLOAT32
                              : op == &anf_op_integer_conv || op == &anf_op_integer_conv_transpose)
         && anf_node_tensor_type (node)->rank == 4;
}

static gboolean
is_dequantized_from_bytes (const AnfNode *node)
{
  return anf_node_op (node) == &anf_op_dequantize_linear
         && anf_dtype_is_byte (anf_node_tensor_type (anf_node_arg (node, 0))->dtype);
}

static gboolean
wants_gemm_split (const AnfNode *gemm)
{
  /* fuse_integer takes it whole. */
  if (is_dequantized_from_bytes (anf_node_arg (gemm, 0))
      && is_dequantized_from_bytes (anf_node_arg (gemm, 1)))
    return FALSE;
  return anf_node_tensor_type (gemm)->dtype == ANF_DTYPE_FLOAT32
         && choose_kernel (gemm) != &anf_cpu_gemm_kernel && anf_custom_kernel_for (gemm) == NULL;
}

const AnfBackend anf_cpu_backend = { prefers_nhwc, choose_kernel, choose_eager_kernel,
                                     describe_kernel, wants_gemm_split };
