/* The CPU backend's tuned kernels, as the executor calls them. */
#pragma once

#include "kernels/cpu/cpu.h"
#include "runtime/backend.h"

extern const AnfKernel anf_cpu_attention_kernel, anf_cpu_conv_kernel, anf_cpu_gemm_kernel,
    anf_cpu_map_kernel;

gboolean anf_cpu_attention_serves (const AnfNode *node);
gboolean anf_cpu_gemm_serves (const AnfNode *node);
gboolean anf_cpu_map_serves (const AnfNode *node);

/* The step for an elementwise op. Where its arguments come from is left open. */
AnfMapStep anf_cpu_step_of (const AnfOp *op, const AnfAttrs *attrs, guint n_args);
