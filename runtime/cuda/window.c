#include "runtime/cuda/kernels.h"

const AnfCudaRule anf_cuda_window_rules[] = {
  { NULL },
};
