#include "runtime/cuda/kernels.h"

gboolean
anf_cuda_map_serves_group (const AnfNode *node)
{
  return FALSE;
}

char *
anf_cuda_map_source (const AnfNode *node)
{
  return NULL;
}

const AnfKernel anf_cuda_map_kernel = { "map" };
