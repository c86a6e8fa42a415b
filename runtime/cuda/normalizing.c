#include "runtime/cuda/kernels.h"

const AnfCudaRule anf_cuda_normalizing_rules[] = {
  { NULL },
};
