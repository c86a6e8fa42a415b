#include "cuda/blas-lt.h"

#include "cuda/memory.h"

#include <string.h>

#define WORKSPACE_BYTES ((gsize) 4 << 20)
#define MAX_PLANS 1024

struct _AnfCudaLt
{
  AnfCudaQueue *queue;
  cublasLtHandle_t handle;
  gpointer workspace;
  GHashTable *plans; /* by their Problem */
};

/* All that the choice of an algorithm depends on. It has no padding. */
typedef struct
{
  AnfCudaGemmShape shape;
  guint32 a_alignment, b_alignment, c_alignment, bias_alignment;
} Problem;

typedef struct
{
  Problem problem;
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t a, b, c;
  cublasLtMatmulHeuristicResult_t choice;
  gboolean has_choice;
} Plan;

static guint
hash_problem (gconstpointer key)
{
  const guint8 *bytes = key;
  guint hash = 0;

  for (gsize i = 0; i < sizeof (Problem); i++)
    hash = hash * 31 + bytes[i];
  return hash;
}

static gboolean
are_problems_equal (gconstpointer first, gconstpointer second)
{
  return memcmp (first, second, sizeof (Problem)) == 0;
}

static void
free_plan (gpointer data)
{
  Plan *plan = data;
  cublasLtMatrixLayout_t layouts[] = { plan->a, plan->b, plan->c };

  for (gsize i = 0; i < G_N_ELEMENTS (layouts); i++)
    if (layouts[i] != NULL)
      CALL_OR_LOG (cublasLtMatrixLayoutDestroy, layouts[i]);
  if (plan->operation != NULL)
    CALL_OR_LOG (cublasLtMatmulDescDestroy, plan->operation);
  g_free (plan);
}

AnfCudaLt *
anf_cuda_lt_new (AnfCudaQueue *queue, GError **error)
{
  AnfCudaLt *lt = g_new0 (AnfCudaLt, 1);

  lt->queue = queue;
  lt->plans = g_hash_table_new_full (hash_problem, are_problems_equal, NULL, free_plan);
  lt->workspace = anf_cuda_alloc (queue->device->id, WORKSPACE_BYTES, error);
  if (lt->workspace == NULL || !RETRY (queue->device, CUBLAS, error, cublasLtCreate, &lt->handle))
    g_clear_pointer (&lt, anf_cuda_lt_free);
  return lt;
}

void
anf_cuda_lt_free (AnfCudaLt *lt)
{
  g_hash_table_unref (lt->plans);
  if (lt->handle != NULL)
    CALL_OR_LOG (cublasLtDestroy, lt->handle);
  anf_cuda_free (lt->queue->device->id, lt->workspace);
  g_free (lt);
}

/* The heuristic assumes 256 bytes unless it is told otherwise. */
static guint32
alignment_of (gconstpointer memory)
{
  guintptr bits = (guintptr) memory | 256;

  return bits & -bits;
}

static gboolean
set_option (Plan *plan, cublasLtMatmulDescAttributes_t name, gint32 value, GError **error)
{
  return CUBLAS (error, cublasLtMatmulDescSetAttribute, plan->operation, name, &value,
                 sizeof value);
}

static gboolean
set_bias (Plan *plan, gconstpointer bias, GError **error)
{
  return CUBLAS (error, cublasLtMatmulDescSetAttribute, plan->operation,
                 CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias);
}

/* A layout describes the matrix as it is stored. */
static gboolean
create_layout (cublasLtMatrixLayout_t *layout, cublasOperation_t op, int n_rows, int n_columns,
               int leading, GError **error)
{
  return CUBLAS (error, cublasLtMatrixLayoutCreate, layout, CUDA_R_32F,
                 op == CUBLAS_OP_N ? n_rows : n_columns, op == CUBLAS_OP_N ? n_columns : n_rows,
                 leading);
}

static gboolean
describe (Plan *plan, GError **error)
{
  const AnfCudaGemmShape *shape = &plan->problem.shape;

  return CUBLAS (error, cublasLtMatmulDescCreate, &plan->operation, shape->compute_type, CUDA_R_32F)
         && set_option (plan, CUBLASLT_MATMUL_DESC_TRANSA, shape->op_a, error)
         && set_option (plan, CUBLASLT_MATMUL_DESC_TRANSB, shape->op_b, error)
         && set_option (plan, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS, error)
         && create_layout (&plan->a, shape->op_a, shape->m, shape->k, shape->lda, error)
         && create_layout (&plan->b, shape->op_b, shape->k, shape->n, shape->ldb, error)
         && create_layout (&plan->c, CUBLAS_OP_N, shape->m, shape->n, shape->ldc, error);
}

static gboolean
state_limits (cublasLtMatmulPreference_t preference, const Problem *problem, GError **error)
{
  const guint64 workspace_bytes = WORKSPACE_BYTES;
  const struct
  {
    cublasLtMatmulPreferenceAttributes_t name;
    gconstpointer value;
    gsize bytes;
  } limits[] = {
    { CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes, sizeof (guint64) },
    { CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, &problem->a_alignment, sizeof (guint32) },
    { CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, &problem->b_alignment, sizeof (guint32) },
    { CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, &problem->c_alignment, sizeof (guint32) },
    { CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, &problem->c_alignment, sizeof (guint32) },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (limits); i++)
    if (!CUBLAS (error, cublasLtMatmulPreferenceSetAttribute, preference, limits[i].name,
                 limits[i].value, limits[i].bytes))
      return FALSE;
  return TRUE;
}

static gboolean
choose_algorithm (AnfCudaLt *lt, Plan *plan, GError **error)
{
  cublasLtMatmulPreference_t preference;
  gboolean is_ok;

  if (!CUBLAS (error, cublasLtMatmulPreferenceCreate, &preference))
    return FALSE;
  is_ok = state_limits (preference, &plan->problem, error);
  if (is_ok)
    {
      int n_found = 0;
      cublasStatus_t status = nvidia.cublasLtMatmulAlgoGetHeuristic (
          lt->handle, plan->operation, plan->a, plan->b, plan->c, plan->c, preference, 1,
          &plan->choice, &n_found);

      plan->has_choice = status == CUBLAS_STATUS_SUCCESS && n_found > 0
                         && plan->choice.state == CUBLAS_STATUS_SUCCESS;
      is_ok = status == CUBLAS_STATUS_NOT_SUPPORTED
              || anf_cuda_check_cublas (status, "cublasLtMatmulAlgoGetHeuristic", error);
    }
  CALL_OR_LOG (cublasLtMatmulPreferenceDestroy, preference);
  return is_ok;
}

static Plan *
find_plan (AnfCudaLt *lt, const AnfCudaGemm *gemm, const AnfCudaProduct *product, GError **error)
{
  const Problem problem = {
    .shape = gemm->shape,
    .a_alignment = alignment_of (gemm->a),
    .b_alignment = alignment_of (gemm->b),
    .c_alignment = alignment_of (gemm->c),
    .bias_alignment = alignment_of (product->bias),
  };
  Plan *plan = g_hash_table_lookup (lt->plans, &problem);

  if (plan != NULL)
    return plan;

  /* The heuristic reads the bias's alignment from its pointer. */
  plan = g_new0 (Plan, 1);
  plan->problem = problem;
  if (!describe (plan, error) || !set_bias (plan, product->bias, error)
      || !choose_algorithm (lt, plan, error))
    {
      free_plan (plan);
      return NULL;
    }
  if (g_hash_table_size (lt->plans) >= MAX_PLANS)
    g_hash_table_remove_all (lt->plans);
  g_hash_table_insert (lt->plans, &plan->problem, plan);
  return plan;
}

gboolean
anf_cuda_lt_try (AnfCudaLt *lt, const AnfCudaGemm *gemm, const AnfCudaProduct *product,
                 gboolean *is_done, GError **error)
{
  float alpha = (float) product->alpha, beta = (float) product->beta;
  Plan *plan = find_plan (lt, gemm, product, error);
  cublasStatus_t status;

  *is_done = FALSE;
  if (plan == NULL || !set_bias (plan, product->bias, error))
    return FALSE;
  if (!plan->has_choice)
    return TRUE;

  status =
      nvidia.cublasLtMatmul (lt->handle, plan->operation, &alpha, gemm->a, plan->a, gemm->b,
                             plan->b, &beta, gemm->c, plan->c, gemm->c, plan->c, &plan->choice.algo,
                             lt->workspace, WORKSPACE_BYTES, lt->queue->stream);
  *is_done = status == CUBLAS_STATUS_SUCCESS;
  /* The plain product that follows makes room for itself. */
  return status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ALLOC_FAILED
         || status == CUBLAS_STATUS_EXECUTION_FAILED
         || anf_cuda_check_cublas (status, "cublasLtMatmul", error);
}
