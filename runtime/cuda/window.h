/* What convolutions and pools share. */
#pragma once

#include "ir/ops/window.h"
#include "runtime/cuda/places.h"

/* The Window of kernels/cuda/windows.cuh. */
typedef struct
{
  struct
  {
    AnfCudaDivisor input, output, kernel, stride, dilation;
    gint64 pad_begin, pad_end;
  } axes[ANF_WINDOW_AXES];
} AnfCudaWindow;

AnfCudaWindow anf_cuda_window (const AnfWindow *window);

extern const AnfKernel anf_cuda_conv_kernel, anf_cuda_conv_transpose_kernel;

/* A convolution works in tiles of about this size. Tests lower it, to reach the tiles' edges. */
extern gint64 anf_cuda_tile_bytes;
