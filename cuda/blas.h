/* Matrix products, through cuBLAS. */
#pragma once

#include "cuda/queue.h"

gboolean anf_cuda_multiply (AnfCudaQueue *queue, const AnfCudaProduct *product, GError **error);

/* Its device must be current, and its queue idle. */
void anf_cuda_blas_free (AnfCudaBlas *blas);
