#include "runtime/cuda/kernels.h"

const AnfCudaRule anf_cuda_moving_rules[] = {
  { NULL },
};
