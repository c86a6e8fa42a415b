#include "runtime/cuda/kernels.h"

const AnfCudaRule anf_cuda_product_rules[] = {
  { NULL },
};
