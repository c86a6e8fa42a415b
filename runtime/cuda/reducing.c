#include "runtime/cuda/kernels.h"

const AnfCudaRule anf_cuda_reducing_rules[] = {
  { NULL },
};
