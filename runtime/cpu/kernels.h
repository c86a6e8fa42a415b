/* The CPU backend's kernels, as the executor calls them. */
#pragma once

#include "kernels/cpu/cpu.h"
#include "runtime/backend.h"

extern const AnfKernel anf_cpu_attention_kernel, anf_cpu_conv_transpose_kernel, anf_cpu_gemm_kernel,
    anf_cpu_layer_norm_kernel, anf_cpu_layout_kernel, anf_cpu_map_kernel,
    anf_cpu_max_pool_gradient_kernel, anf_cpu_pool_kernel, anf_cpu_softmax_kernel,
    anf_cpu_sum_kernel, anf_cpu_transpose_kernel;

/* The second serves a product or a pooling in NHWC, by converting to the plain layout and back. */
extern const AnfKernel anf_cpu_reference_kernel, anf_cpu_nhwc_reference_kernel;

/* Runs a convolution or a pooling in the plain layout, by converting to NHWC and back. */
extern const AnfKernel anf_cpu_plain_window_kernel;

/* Gives @image, whose memory is in @layout, the other one. It may be 1-D. */
void anf_cpu_change_layout (const AnfTensor *image, AnfLayout layout, void *result);

/* For a 2-D convolution in NHWC. */
const AnfKernel *anf_cpu_choose_conv_kernel (const AnfCall *call);

/* These are asked only of calls that give f32. */
gboolean anf_cpu_attention_serves (const AnfCall *call, const AnfTensorType *result);
gboolean anf_cpu_gemm_serves (const AnfCall *call, const AnfTensorType *result);

gboolean anf_cpu_layer_norm_serves (const AnfCall *call, const AnfTensorType *result);

gboolean anf_cpu_map_serves (const AnfCall *call, const AnfTensorType *result);

/* For an Elementwise node. */
gboolean anf_cpu_map_serves_group (const AnfNode *node);

static inline gboolean
anf_op_is_conv (const AnfOp *op)
{
  return op == &anf_op_conv || op == &anf_op_fused_conv;
}

/* The step for an elementwise op on the first @n_args operands. */
AnfMapStep anf_cpu_step_of (const AnfOp *op, const AnfAttrs *attrs, guint n_args);

/* That of an epilogue. */
typedef struct
{
  gboolean is_there;
  AnfMapStep step;
} AnfCpuActivation;

AnfCpuActivation anf_cpu_activation_of (const AnfNode *node);
