/* The product that cuBLAS and cuBLASLt share, in column-major order and with their checks. */
#include "double.h"

#include <math.h>
#include <string.h>

typedef struct
{
  Gemm gemm; /* with the host's addresses */
  double alpha, beta;
} Product;

static gsize
element_bytes (const Gemm *gemm)
{
  return gemm->type == CUDA_R_64F ? sizeof (double) : sizeof (float);
}

static double
load (const Gemm *gemm, gconstpointer data, gint64 index)
{
  return gemm->type == CUDA_R_64F ? ((const double *) data)[index] : ((const float *) data)[index];
}

/* TF32 keeps 10 bits of the fraction. */
static double
load_factor (const Gemm *gemm, gconstpointer data, gint64 index)
{
  guint32 bits;
  float value;

  if (gemm->compute_type != CUBLAS_COMPUTE_32F_FAST_TF32)
    return load (gemm, data, index);
  bits = ((const guint32 *) data)[index] & ~0x1fffu;
  memcpy (&value, &bits, sizeof value);
  return value;
}

static double
apply_epilogue (const Gemm *gemm, double x, gint64 row)
{
  if (gemm->epilogue & CUBLASLT_EPILOGUE_BIAS)
    x += load (gemm, gemm->bias, row);
  if (gemm->epilogue & CUBLASLT_EPILOGUE_RELU)
    x = fmax (x, 0);
  if (gemm->epilogue & CUBLASLT_EPILOGUE_GELU)
    x = 0.5 * x * (1 + tanh (sqrt (2 / G_PI) * (x + 0.044715 * x * x * x)));
  return x;
}

/* Gathers @length elements that lie @step apart. */
static void
gather (const Gemm *gemm, double *to, gconstpointer from, gint64 start, gint64 step, gint64 length)
{
  for (gint64 i = 0; i < length; i++)
    to[i] = load_factor (gemm, from, start + i * step);
}

static double
dot (const double *a, const double *b, gint64 length)
{
  double sums[8] = { 0 }, sum = 0;
  gint64 i = 0;

  for (; i + 8 <= length; i += 8)
    for (int j = 0; j < 8; j++)
      sums[j] += a[i + j] * b[i + j];
  for (; i < length; i++)
    sum += a[i] * b[i];
  for (int j = 0; j < 8; j++)
    sum += sums[j];
  return sum;
}

static void
run_batch (const Product *product, gint64 batch, double *row, double *columns)
{
  const Gemm *gemm = &product->gemm;
  gboolean is_a_plain = gemm->op_a == CUBLAS_OP_N, is_b_plain = gemm->op_b == CUBLAS_OP_N;

  for (gint64 j = 0; j < gemm->n; j++)
    gather (gemm, columns + j * gemm->k, gemm->b,
            batch * gemm->stride_b + (is_b_plain ? j * gemm->ldb : j), is_b_plain ? 1 : gemm->ldb,
            gemm->k);
  for (gint64 i = 0; i < gemm->m; i++)
    {
      gather (gemm, row, gemm->a, batch * gemm->stride_a + (is_a_plain ? i : i * gemm->lda),
              is_a_plain ? gemm->lda : 1, gemm->k);
      for (gint64 j = 0; j < gemm->n; j++)
        {
          gint64 index = batch * gemm->stride_c + j * gemm->ldc + i;
          double x = 0;

          /* As in BLAS, what is multiplied by 0 isn't read. */
          if (product->alpha != 0)
            x = product->alpha * dot (row, columns + j * gemm->k, gemm->k);
          if (product->beta != 0)
            x += product->beta * load (gemm, gemm->c, index);
          x = apply_epilogue (gemm, x, i);
          if (gemm->type == CUDA_R_64F)
            ((double *) gemm->c)[index] = x;
          else
            ((float *) gemm->c)[index] = (float) x;
        }
    }
}

static void
run_product (gpointer data)
{
  const Product *product = data;
  g_autofree double *row = g_new0 (double, product->gemm.k);
  g_autofree double *columns = g_new0 (double, product->gemm.k * product->gemm.n);

  for (gint64 batch = 0; batch < product->gemm.n_batches; batch++)
    run_batch (product, batch, row, columns);
}

/* Replaces *@data with the host's address, and gives its extent in bytes, or 0 if it is wrong. */
static gsize
resolve_matrix (const Gemm *gemm, const char *role, gconstpointer *data, cublasOperation_t op,
                gint64 n_rows, gint64 n_columns, gint64 leading, gint64 stride)
{
  gint64 height = op == CUBLAS_OP_N ? n_rows : n_columns;
  gint64 width = op == CUBLAS_OP_N ? n_columns : n_rows;
  gsize bytes =
      ((gemm->n_batches - 1) * stride + (width - 1) * leading + height) * element_bytes (gemm);

  if (leading < height || stride < 0)
    return refuse (0, "%s has too small a leading dimension or stride", role);
  if ((guintptr) *data % element_bytes (gemm) != 0)
    return refuse (0, "%s is misaligned", role);
  *data = resolve ((guintptr) *data, bytes, role);
  return *data != NULL ? bytes : 0;
}

static gboolean
overlap (gconstpointer a, gsize a_bytes, gconstpointer b, gsize b_bytes)
{
  return (guintptr) a < (guintptr) b + b_bytes && (guintptr) b < (guintptr) a + a_bytes;
}

static gboolean
resolve_matrices (Gemm *gemm)
{
  gsize a_bytes = resolve_matrix (gemm, "a product's A", &gemm->a, gemm->op_a, gemm->m, gemm->k,
                                  gemm->lda, gemm->stride_a);
  gsize b_bytes = resolve_matrix (gemm, "a product's B", &gemm->b, gemm->op_b, gemm->k, gemm->n,
                                  gemm->ldb, gemm->stride_b);
  gsize c_bytes = resolve_matrix (gemm, "a product's C", &gemm->c, CUBLAS_OP_N, gemm->m, gemm->n,
                                  gemm->ldc, gemm->stride_c);

  if (a_bytes == 0 || b_bytes == 0 || c_bytes == 0)
    return FALSE;
  if (overlap (gemm->a, a_bytes, gemm->c, c_bytes) || overlap (gemm->b, b_bytes, gemm->c, c_bytes))
    return refuse (FALSE, "a product's C overlaps a factor");
  if (gemm->n_batches > 1 && gemm->stride_c < gemm->m)
    return refuse (FALSE, "the batches of a product's C overlap");
  return !(gemm->epilogue & CUBLASLT_EPILOGUE_BIAS)
         || resolve_matrix (gemm, "a product's bias", &gemm->bias, CUBLAS_OP_N, gemm->m, 1, gemm->m,
                            0);
}

cublasStatus_t
queue_gemm (const Gemm *gemm, CUstream stream)
{
  LOCK_DOUBLE ();
  Product product = { *gemm };
  gboolean is_single = gemm->compute_type == CUBLAS_COMPUTE_32F
                       || gemm->compute_type == CUBLAS_COMPUTE_32F_FAST_TF32;

  if (check_stream (stream) != CUDA_SUCCESS)
    return CUBLAS_STATUS_EXECUTION_FAILED;
  if (gemm->type == CUDA_R_32F
          ? !is_single
          : gemm->type != CUDA_R_64F || gemm->compute_type != CUBLAS_COMPUTE_64F)
    return refuse (CUBLAS_STATUS_NOT_SUPPORTED, "a product's types don't fit");
  if (gemm->m <= 0 || gemm->n <= 0 || gemm->k <= 0 || gemm->n_batches <= 0)
    return refuse (CUBLAS_STATUS_INVALID_VALUE, "a product's size isn't positive");
  if (!resolve_matrices (&product.gemm))
    return CUBLAS_STATUS_INVALID_VALUE;

  product.alpha = load (gemm, gemm->alpha, 0);
  product.beta = load (gemm, gemm->beta, 0);
  count ("products", 1);
  defer (stream, run_product, g_memdup2 (&product, sizeof product));
  return CUBLAS_STATUS_SUCCESS;
}
