/* cuBLAS's handles and calls. */
#include "double.h"

struct cublasContext
{
  CUcontext context;
  CUstream stream;
};

const char *
cublasGetStatusString (cublasStatus_t status)
{
  return "the double refused it, and said why on stderr";
}

cublasStatus_t
cublasCreate (cublasHandle_t *handle)
{
  if (check_stream (NULL) != CUDA_SUCCESS)
    return CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = g_new0 (struct cublasContext, 1);
  (*handle)->context = current_context ();
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasDestroy (cublasHandle_t handle)
{
  g_free (handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasSetStream (cublasHandle_t handle, cudaStream_t streamId)
{
  handle->stream = streamId;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasGemmStridedBatchedEx (cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void *alpha,
                            const void *A, cudaDataType Atype, int lda, long long int strideA,
                            const void *B, cudaDataType Btype, int ldb, long long int strideB,
                            const void *beta, void *C, cudaDataType Ctype, int ldc,
                            long long int strideC, int batchCount, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo)
{
  const Gemm gemm = {
    transa, transb,  m,       n,       k,     batchCount,  alpha,
    beta,   A,       B,       C,       NULL,  lda,         ldb,
    ldc,    strideA, strideB, strideC, Ctype, computeType, CUBLASLT_EPILOGUE_DEFAULT
  };

  if (handle->context != current_context ())
    return refuse (CUBLAS_STATUS_EXECUTION_FAILED, "a cuBLAS handle is another device's");
  if (Atype != Ctype || Btype != Ctype)
    return refuse (CUBLAS_STATUS_NOT_SUPPORTED, "mixed types aren't emulated");
  return queue_gemm (&gemm, handle->stream);
}

cublasStatus_t
cublasGemmEx (cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m,
              int n, int k, const void *alpha, const void *A, cudaDataType Atype, int lda,
              const void *B, cudaDataType Btype, int ldb, const void *beta, void *C,
              cudaDataType Ctype, int ldc, cublasComputeType_t computeType, cublasGemmAlgo_t algo)
{
  return cublasGemmStridedBatchedEx (handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B,
                                     Btype, ldb, 0, beta, C, Ctype, ldc, 0, 1, computeType, algo);
}
