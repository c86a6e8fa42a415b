/* cuBLASLt's descriptors and calls. Its algorithm needs all the alignment that it was promised. */
#include "double.h"

#include <string.h>

#define N_MATRICES 4

struct cublasLtContext
{
  CUcontext context;
};

typedef struct
{
  cublasComputeType_t compute_type;
  cudaDataType type;
  cublasOperation_t op_a, op_b;
  cublasLtEpilogue_t epilogue;
  gconstpointer bias;
} Operation;

typedef struct
{
  cudaDataType type;
  gint64 n_rows, n_columns, leading;
} Layout;

/* An algorithm is a copy of the preference that chose it. */
typedef struct
{
  guint64 workspace_bytes;
  guint32 alignments[N_MATRICES];
} Preference;

static cublasStatus_t
release (gpointer object)
{
  g_free (object);
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t
set_attribute (gpointer field, gsize field_bytes, gconstpointer value, gsize bytes)
{
  if (bytes != field_bytes)
    return refuse (CUBLAS_STATUS_INVALID_VALUE, "an attribute has %zu bytes, not %zu", field_bytes,
                   bytes);
  memcpy (field, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtCreate (cublasLtHandle_t *lightHandle)
{
  *lightHandle = g_new (struct cublasLtContext, 1);
  (*lightHandle)->context = current_context ();
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtDestroy (cublasLtHandle_t lightHandle)
{
  return release (lightHandle);
}

cublasStatus_t
cublasLtMatmulDescCreate (cublasLtMatmulDesc_t *matmulDesc, cublasComputeType_t computeType,
                          cudaDataType_t scaleType)
{
  Operation operation = { computeType, scaleType, CUBLAS_OP_N, CUBLAS_OP_N,
                          CUBLASLT_EPILOGUE_DEFAULT };

  *matmulDesc = g_memdup2 (&operation, sizeof operation);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatmulDescDestroy (cublasLtMatmulDesc_t matmulDesc)
{
  return release (matmulDesc);
}

cublasStatus_t
cublasLtMatmulDescSetAttribute (cublasLtMatmulDesc_t matmulDesc,
                                cublasLtMatmulDescAttributes_t attr, const void *buf,
                                size_t sizeInBytes)
{
  Operation *operation = (Operation *) matmulDesc;

  switch (attr)
    {
    case CUBLASLT_MATMUL_DESC_TRANSA:
      return set_attribute (&operation->op_a, sizeof (gint32), buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_TRANSB:
      return set_attribute (&operation->op_b, sizeof (gint32), buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE:
      return set_attribute (&operation->epilogue, sizeof (guint32), buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER:
      return set_attribute (&operation->bias, sizeof (gpointer), buf, sizeInBytes);
    default:
      return refuse (CUBLAS_STATUS_INVALID_VALUE, "the attribute %d isn't emulated", attr);
    }
}

cublasStatus_t
cublasLtMatrixLayoutCreate (cublasLtMatrixLayout_t *matLayout, cudaDataType type, uint64_t rows,
                            uint64_t cols, int64_t ld)
{
  Layout layout = { type, rows, cols, ld };

  *matLayout = g_memdup2 (&layout, sizeof layout);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatrixLayoutDestroy (cublasLtMatrixLayout_t matLayout)
{
  return release (matLayout);
}

cublasStatus_t
cublasLtMatmulPreferenceCreate (cublasLtMatmulPreference_t *pref)
{
  Preference preference = { 0, { 256, 256, 256, 256 } };

  *pref = g_memdup2 (&preference, sizeof preference);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatmulPreferenceDestroy (cublasLtMatmulPreference_t pref)
{
  return release (pref);
}

cublasStatus_t
cublasLtMatmulPreferenceSetAttribute (cublasLtMatmulPreference_t pref,
                                      cublasLtMatmulPreferenceAttributes_t attr, const void *buf,
                                      size_t sizeInBytes)
{
  Preference *preference = (Preference *) pref;
  guint matrix = attr - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;

  if (attr == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return set_attribute (&preference->workspace_bytes, sizeof (guint64), buf, sizeInBytes);
  if (matrix < N_MATRICES)
    return set_attribute (&preference->alignments[matrix], sizeof (guint32), buf, sizeInBytes);
  return refuse (CUBLAS_STATUS_INVALID_VALUE, "the preference %d isn't emulated", attr);
}

cublasStatus_t
cublasLtMatmulAlgoGetHeuristic (cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc,
                                cublasLtMatrixLayout_t Adesc, cublasLtMatrixLayout_t Bdesc,
                                cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
                                cublasLtMatmulPreference_t preference, int requestedAlgoCount,
                                cublasLtMatmulHeuristicResult_t heuristicResultsArray[],
                                int *returnAlgoCount)
{
  count ("heuristics", 1);
  *returnAlgoCount = 0;
  if (g_getenv ("CUDA_DOUBLE_NO_EPILOGUES") != NULL)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  heuristicResultsArray[0] = (cublasLtMatmulHeuristicResult_t){ .state = CUBLAS_STATUS_SUCCESS };
  memcpy (&heuristicResultsArray[0].algo, preference, sizeof (Preference));
  *returnAlgoCount = 1;
  return CUBLAS_STATUS_SUCCESS;
}

static gboolean
has_shape (const Layout *layout, cublasOperation_t op, gint64 n_rows, gint64 n_columns)
{
  return layout->n_rows == (op == CUBLAS_OP_N ? n_rows : n_columns)
         && layout->n_columns == (op == CUBLAS_OP_N ? n_columns : n_rows);
}

static gboolean
suits_algorithm (const Preference *needs, const gconstpointer *matrices, gpointer workspace,
                 gsize workspace_bytes)
{
  LOCK_DOUBLE ();

  for (int i = 0; i < N_MATRICES; i++)
    if ((guintptr) matrices[i] % needs->alignments[i] != 0)
      return refuse (FALSE, "a matrix is less aligned than its algorithm needs");
  if (workspace_bytes < needs->workspace_bytes || (guintptr) workspace % 256 != 0)
    return refuse (FALSE, "a workspace is too small or misaligned");
  return workspace_bytes == 0 || resolve ((guintptr) workspace, workspace_bytes, "a workspace");
}

cublasStatus_t
cublasLtMatmul (cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc, const void *alpha,
                const void *A, cublasLtMatrixLayout_t Adesc, const void *B,
                cublasLtMatrixLayout_t Bdesc, const void *beta, const void *C,
                cublasLtMatrixLayout_t Cdesc, void *D, cublasLtMatrixLayout_t Ddesc,
                const cublasLtMatmulAlgo_t *algo, void *workspace, size_t workspaceSizeInBytes,
                cudaStream_t stream)
{
  const Operation *operation = (Operation *) computeDesc;
  const Layout *a = (Layout *) Adesc, *b = (Layout *) Bdesc, *c = (Layout *) Cdesc;
  const gconstpointer matrices[N_MATRICES] = { A, B, C, D };
  gint64 k = operation->op_a == CUBLAS_OP_N ? a->n_columns : a->n_rows;
  const Gemm gemm = { operation->op_a,
                      operation->op_b,
                      c->n_rows,
                      c->n_columns,
                      k,
                      1,
                      alpha,
                      beta,
                      A,
                      B,
                      C,
                      operation->bias,
                      a->leading,
                      b->leading,
                      c->leading,
                      0,
                      0,
                      0,
                      c->type,
                      operation->compute_type,
                      operation->epilogue };

  if (lightHandle->context != current_context ())
    return refuse (CUBLAS_STATUS_EXECUTION_FAILED, "a cuBLASLt handle is another device's");
  if (C != D || Cdesc != Ddesc || a->type != c->type || b->type != c->type
      || operation->type != c->type || algo == NULL)
    return refuse (CUBLAS_STATUS_INVALID_VALUE, "this kind of product isn't emulated");
  if (!has_shape (a, gemm.op_a, gemm.m, k) || !has_shape (b, gemm.op_b, k, gemm.n))
    return refuse (CUBLAS_STATUS_INVALID_VALUE, "a product's layouts don't fit");
  if (!suits_algorithm ((const Preference *) algo, matrices, workspace, workspaceSizeInBytes))
    return CUBLAS_STATUS_INVALID_VALUE;
  return queue_gemm (&gemm, stream);
}
