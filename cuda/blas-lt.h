/* Products with an epilogue, through cuBLASLt. The queue's device must be current. */
#pragma once

#include "cuda/gemm.h"
#include "cuda/queue.h"

typedef struct _AnfCudaLt AnfCudaLt;

AnfCudaLt *anf_cuda_lt_new (AnfCudaQueue *queue, GError **error);
void anf_cuda_lt_free (AnfCudaLt *lt);

/* That cuBLASLt has no algorithm for the product is no error: @is_done is then FALSE. */
gboolean anf_cuda_lt_try (AnfCudaLt *lt, const AnfCudaGemm *gemm, const AnfCudaProduct *product,
                          gboolean *is_done, GError **error);
