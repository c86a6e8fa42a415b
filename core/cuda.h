/* The CUDA module, which is loaded when a CUDA device is first asked for. */
#pragma once

#include "core/cuda-module.h"
#include "core/device.h"

/* Whoever has a stream or a tensor of a CUDA device may use it. */
extern const AnfCudaModule *anf_cuda;
