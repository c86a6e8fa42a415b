#include "runtime/cuda/kernels.h"

const AnfCudaRule anf_cuda_indexing_rules[] = {
  { NULL },
};
