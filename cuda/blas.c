#include "cuda/blas.h"

#include "cuda/blas-lt.h"
#include "cuda/compiler.h"
#include "cuda/memory.h"

/* Each queue has its own handles, since a handle's workspace can't serve two streams at once. */
struct _AnfCudaBlas
{
  cublasHandle_t handle;
  AnfCudaLt *lt;
};

void
anf_cuda_blas_free (AnfCudaBlas *blas)
{
  g_clear_pointer (&blas->lt, anf_cuda_lt_free);
  CALL_OR_LOG (cublasDestroy, blas->handle);
  g_free (blas);
}

static AnfCudaBlas *
new_blas (AnfCudaQueue *queue, GError **error)
{
  AnfCudaBlas *blas;
  cublasHandle_t handle;

  if (!anf_cuda_open_cublas (error))
    return NULL;

  if (!RETRY (queue->device, CUBLAS, error, cublasCreate, &handle))
    return NULL;

  blas = g_new0 (AnfCudaBlas, 1);
  blas->handle = handle;

  /* A new handle is on the legacy stream. */
  if (queue->stream != LEGACY_STREAM && !CUBLAS (error, cublasSetStream, handle, queue->stream))
    g_clear_pointer (&blas, anf_cuda_blas_free);
  return blas;
}

/* The stride of a single row means nothing, but cuBLAS checks it all the same. */
static gint64
leading_dimension (const AnfCudaMatrix *matrix, gint64 n_rows, gint64 n_columns)
{
  if (matrix->is_transposed)
    return n_columns == 1 ? n_rows : matrix->row_stride;
  return n_rows == 1 ? n_columns : matrix->row_stride;
}

static cublasComputeType_t
compute_type (AnfDType dtype)
{
  if (dtype == ANF_DTYPE_FLOAT64)
    return CUBLAS_COMPUTE_64F;
  return g_strcmp0 (g_getenv ("ANFORA_TF32"), "1") == 0 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                        : CUBLAS_COMPUTE_32F;
}

/* Read in column-major order, a row-major matrix is its transpose, and (a.b)' = b'.a'. */
static gboolean
to_column_major (const AnfCudaProduct *product, AnfCudaGemm *gemm, GError **error)
{
  gint64 lda = leading_dimension (&product->b, product->k, product->n);
  gint64 ldb = leading_dimension (&product->a, product->m, product->k);
  gint64 ldc = leading_dimension (&product->result, product->m, product->n);
  const gint64 sizes[] = { product->n_batches, product->m, product->n, product->k, lda, ldb, ldc };

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
    if (sizes[i] > G_MAXINT)
      return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                       "a matrix product has a size of %" G_GINT64_FORMAT
                       ", and on CUDA the limit is %d; split it into smaller ones",
                       sizes[i], G_MAXINT);

  *gemm = (AnfCudaGemm){
    .shape = {
      .m = product->n, .n = product->m, .k = product->k,
      .lda = lda, .ldb = ldb, .ldc = ldc,
      .op_a = product->b.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
      .op_b = product->a.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
      .compute_type = compute_type (product->dtype),
    },
    .a = product->b.data,
    .b = product->a.data,
    .c = (gpointer) product->result.data,
  };
  return TRUE;
}

static gboolean
multiply_plainly (AnfCudaQueue *queue, const AnfCudaGemm *gemm, const AnfCudaProduct *product,
                  GError **error)
{
  const AnfCudaGemmShape *shape = &gemm->shape;
  cublasHandle_t handle = queue->blas->handle;
  gboolean is_double = product->dtype == ANF_DTYPE_FLOAT64;
  cudaDataType type = is_double ? CUDA_R_64F : CUDA_R_32F;
  float narrow_alpha = (float) product->alpha, narrow_beta = (float) product->beta;
  gconstpointer alpha = is_double ? (gconstpointer) &product->alpha : &narrow_alpha;
  gconstpointer beta = is_double ? (gconstpointer) &product->beta : &narrow_beta;

  if (product->n_batches == 1)
    return RETRY (queue->device, CUBLAS, error, cublasGemmEx, handle, shape->op_a, shape->op_b,
                  shape->m, shape->n, shape->k, alpha, gemm->a, type, shape->lda, gemm->b, type,
                  shape->ldb, beta, gemm->c, type, shape->ldc, shape->compute_type,
                  CUBLAS_GEMM_DEFAULT);
  return RETRY (queue->device, CUBLAS, error, cublasGemmStridedBatchedEx, handle, shape->op_a,
                shape->op_b, shape->m, shape->n, shape->k, alpha, gemm->a, type, shape->lda,
                product->b.batch_stride, gemm->b, type, shape->ldb, product->a.batch_stride, beta,
                gemm->c, type, shape->ldc, product->result.batch_stride, (int) product->n_batches,
                shape->compute_type, CUBLAS_GEMM_DEFAULT);
}

static const char bias_source[] =
    "struct Args { float *c; const float *bias; long long m, n, ldc; };\n"
    "extern \"C\" __global__ void kernel (Args args)\n"
    "{\n"
    "  long long step = (long long) gridDim.x * blockDim.x;\n"
    "  long long i = (long long) blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  for (; i < args.m * args.n; i += step)\n"
    "    args.c[i / args.m * args.ldc + i % args.m] += args.bias[i % args.m];\n"
    "}\n";

/* For the shapes and alignments for which cuBLASLt has no algorithm. */
static gboolean
add_bias (AnfCudaQueue *queue, const AnfCudaGemm *gemm, const AnfCudaProduct *product,
          GError **error)
{
  const guint n_threads = 256, max_blocks = 4096;
  AnfCudaFunction *function = anf_cuda_compile (queue->device->id, bias_source, error);
  struct
  {
    gconstpointer c, bias;
    gint64 m, n, ldc;
  } args = { gemm->c, product->bias, gemm->shape.m, gemm->shape.n, gemm->shape.ldc };

  return function != NULL
         && anf_cuda_launch (queue, function, MIN (args.m * args.n / n_threads + 1, max_blocks),
                             n_threads, &args, sizeof args, error);
}

gboolean
anf_cuda_multiply (AnfCudaQueue *queue, const AnfCudaProduct *product, GError **error)
{
  g_auto (AnfCudaScope) scope = NULL;
  gboolean is_done = FALSE;
  AnfCudaBlas *blas;
  AnfCudaGemm gemm;

  if (!to_column_major (product, &gemm, error)
      || !anf_cuda_device_enter (queue->device, &scope, error))
    return FALSE;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&queue->blas_lock);
  if (queue->blas == NULL && (queue->blas = new_blas (queue, error)) == NULL)
    return FALSE;
  blas = queue->blas;
  if (product->bias == NULL)
    return multiply_plainly (queue, &gemm, product, error);

  g_assert (product->dtype == ANF_DTYPE_FLOAT32 && product->n_batches == 1);
  if (blas->lt == NULL && (blas->lt = anf_cuda_lt_new (queue, error)) == NULL)
    return FALSE;
  if (!anf_cuda_lt_try (blas->lt, &gemm, product, &is_done, error))
    return FALSE;
  return is_done
         || (multiply_plainly (queue, &gemm, product, error)
             && add_bias (queue, &gemm, product, error));
}
