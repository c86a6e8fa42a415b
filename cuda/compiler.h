/* Kernels, from source to a loaded function. */
#pragma once

#include "cuda/device.h"

AnfCudaFunction *anf_cuda_compile (guint id, const char *source, GError **error);
