/* The CUDA module's contract, which holds on a GPU as on the double. */
#include "tests/cuda/module-support.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define ADD_N "args.out[i] = args.in[i] + args.n;"

/* More than the staging ring holds, in pieces that don't divide it. */
static void
test_uploads (void)
{
  const gsize n = 5 << 20, piece = 400009;
  AnfCudaQueue *queue = CUDA (main_queue, 0);
  guint32 *memory = CUDA (alloc, 0, 4 * n);
  g_autofree guint32 *host = g_new (guint32, n);
  gsize n_wrong = 0;

  g_assert_cmpuint ((guintptr) memory % 256, ==, 0);
  for (gsize done = 0; done < n; done += piece)
    {
      for (gsize i = 0; i < piece; i++)
        host[i] = done + i;
      CUDA (upload, queue, memory + done, host, 4 * MIN (piece, n - done));
    }
  to_host (host, memory, 4 * n);
  for (gsize i = 0; i < n; i++)
    n_wrong += host[i] != i;
  g_assert_cmpuint (n_wrong, ==, 0);
  cuda->free (0, memory);
}

static void
test_nothing (void)
{
  AnfCudaQueue *queue = CUDA (main_queue, 0);
  gpointer memory = CUDA (alloc, 0, 0);

  CUDA (upload, queue, memory, NULL, 0);
  CUDA (download, queue, NULL, memory, 0);
  CUDA (copy, queue, memory, memory, 0, 0);
  CUDA (fill, queue, memory, "abcdefgh", 8, 0);
  launch_body (queue, ADD_N, 0, 32, (BodyArgs){ NULL });
  CUDA (synchronize, queue);
  cuda->free (0, memory);
}

static void
test_fills (void)
{
  AnfCudaQueue *queue = CUDA (main_queue, 0);
  const char *elements[] = { "a", "ab", "abcd", "abcdefgh", "abcdabcd" };

  for (gsize i = 0; i < G_N_ELEMENTS (elements); i++)
    {
      gsize bytes = strlen (elements[i]);
      char expected[128] = { 0 }, found[128];
      char *memory = to_device (expected, sizeof expected);

      CUDA (fill, queue, memory + bytes, elements[i], bytes, 11);
      for (gsize j = 1; j <= 11; j++)
        memcpy (expected + j * bytes, elements[i], bytes);
      to_host (found, memory, sizeof found);
      g_assert_cmpmem (found, sizeof found, expected, sizeof expected);
      cuda->free (0, memory);
    }
}

static void
test_second_device (void)
{
  AnfCudaQueue *first = CUDA (main_queue, 0);
  AnfCudaQueue *second = cuda->main_queue (1, NULL);
  gpointer here, there;
  char found[4];

  if (second == NULL)
    return g_test_skip ("there is one GPU");
  here = to_device ("abc", 4);
  there = CUDA (alloc, 1, 4);
  CUDA (copy, second, there, here, 0, 4);
  CUDA (fill, first, here, "x", 1, 4);
  CUDA (download, second, found, there, 4);
  CUDA (synchronize, second);
  g_assert_cmpstr (found, ==, "abc");
  cuda->free (0, here);
  cuda->free (1, there);
}

static void
test_block_sums (void)
{
  float in[512], sums[2];
  BodyArgs args;

  for (int i = 0; i < 512; i++)
    in[i] = (float) i;
  args = (BodyArgs){ CUDA (alloc, 0, sizeof sums), to_device (in, sizeof in), 8 };
  launch_body (CUDA (main_queue, 0),
               "__shared__ float sums[8]; float x = args.in[i];"
               "for (int d = 16; d > 0; d /= 2) x += __shfl_xor_sync (~0u, x, d);"
               "if (i % 32 == 5) sums[threadIdx.x / 32] = x;"
               "__syncthreads ();"
               "if (threadIdx.x >= args.n) return;"
               "x = sums[threadIdx.x];"
               "for (int d = 4; d > 0; d /= 2) x += __shfl_down_sync (0xff, x, d, 8);"
               "x = __shfl_sync (0xff, x, 0);"
               "if (threadIdx.x == 7) args.out[blockIdx.x] = x;",
               2, 256, args);
  to_host (sums, args.out, sizeof sums);
  g_assert_cmpfloat (sums[0], ==, 255 * 128);
  g_assert_cmpfloat (sums[1], ==, 767 * 128);
  cuda->free (0, args.out);
  cuda->free (0, (gpointer) args.in);
}

static void
test_failures (void)
{
  AnfCudaQueue *queue = CUDA (new_queue, 0);
  const char *body = "if (atomicCAS ((int *) args.out, 0, (int) args.n) != 0) return;"
                     "((long long *) args.out)[1] = -5000000000; ((long long *) args.out)[2] = 7;";
  const char *subjects[] = { "Gather %a", "Gather %b" };

  for (int first = 0; first < 2; first++)
    {
      g_autofree char *message = g_strconcat (
          subjects[first], ": the index -5000000000 is out of range for a size of 7", NULL);

      CUDA (begin_run, queue);
      for (int i = first; i < 2; i++)
        {
          gint32 site;
          gpointer failure = cuda->expect_failure (queue, g_intern_string (subjects[i]), &site);

          launch_body (queue, body, 2, 32, (BodyArgs){ failure, NULL, site });
        }
      CUDA_FAILS (ANF_ERROR_INVALID, message, end_run, queue);
      CUDA (synchronize, queue);
    }
  cuda->free_queue (queue);
}

/* The second queue gets the block while the first is still to write to it. */
static void
test_reuse_across_queues (void)
{
  AnfCudaQueue *first = CUDA (new_queue, 0);
  AnfCudaQueue *second = CUDA (new_queue, 0);
  gpointer memory = CUDA (alloc, 0, 3000);
  char found;

  CUDA (fill, first, memory, "1", 1, 3000);
  cuda->free (0, memory);
  memory = CUDA (alloc, 0, 3000);
  CUDA (fill, second, memory, "2", 1, 3000);
  CUDA (synchronize, second);
  CUDA (synchronize, first);
  to_host (&found, memory, 1);
  g_assert_cmpint (found, ==, '2');
  cuda->free (0, memory);
  cuda->free_queue (first);
  cuda->free_queue (second);
}

static gpointer
count_up (gpointer shared_queue)
{
  AnfCudaQueue *queue = shared_queue != NULL ? shared_queue : CUDA (new_queue, 0);
  float value = 0;

  for (int i = 0; i < 50; i++)
    {
      gpointer memory = CUDA (alloc, 0, sizeof value);

      CUDA (upload, queue, memory, &value, sizeof value);
      launch_body (queue, ADD_N, 1, 1, (BodyArgs){ memory, memory, 2 });
      CUDA (download, queue, &value, memory, sizeof value);
      cuda->free (0, memory);
      CUDA (synchronize, queue);
    }
  g_assert_cmpfloat (value, ==, 100);
  if (shared_queue == NULL)
    cuda->free_queue (queue);
  return NULL;
}

static void
test_threads (void)
{
  GThread *threads[4];

  for (int i = 0; i < 4; i++)
    threads[i] = g_thread_new (NULL, count_up, i < 2 ? CUDA (main_queue, 0) : NULL);
  for (int i = 0; i < 4; i++)
    g_thread_join (threads[i]);
}

/* Products */

#define ROOM 512

typedef struct
{
  double values[ROOM];
  char *memory;
} Operand;

/* It begins one element into its memory, so it is barely aligned. */
static gconstpointer
init_operand (Operand *operand, AnfDType dtype)
{
  float narrow[ROOM];

  for (int i = 0; i < ROOM; i++)
    operand->values[i] = narrow[i] = (float) g_test_rand_double_range (-1, 1);
  operand->memory = dtype == ANF_DTYPE_FLOAT32 ? to_device (narrow, sizeof narrow)
                                               : to_device (operand->values, 8 * ROOM);
  return operand->memory + (dtype == ANF_DTYPE_FLOAT32 ? 4 : 8);
}

static gint64
place_of (const AnfCudaMatrix *matrix, gint64 batch, gint64 row, gint64 column)
{
  return 1 + batch * matrix->batch_stride
         + (matrix->is_transposed ? column * matrix->row_stride + row
                                  : row * matrix->row_stride + column);
}

static void
multiply_on_host (const AnfCudaProduct *p, const double *a, const double *b, const double *bias,
                  double *result)
{
  for (gint64 batch = 0; batch < p->n_batches; batch++)
    for (gint64 i = 0; i < p->m; i++)
      for (gint64 j = 0; j < p->n; j++)
        {
          double *place = &result[place_of (&p->result, batch, i, j)];
          double x = p->beta * *place + (p->bias != NULL ? bias[1 + j] : 0);

          for (gint64 k = 0; k < p->k; k++)
            x += p->alpha * a[place_of (&p->a, batch, i, k)] * b[place_of (&p->b, batch, k, j)];
          *place = x;
        }
}

static void
check_product (AnfCudaQueue *queue, AnfCudaProduct product, gboolean has_bias)
{
  gboolean is_single = product.dtype == ANF_DTYPE_FLOAT32;
  Operand a, b, bias, result;
  gconstpointer bias_data = init_operand (&bias, product.dtype);
  union
  {
    float narrow[ROOM];
    double wide[ROOM];
  } found;

  product.a.data = init_operand (&a, product.dtype);
  product.b.data = init_operand (&b, product.dtype);
  product.result.data = init_operand (&result, product.dtype);
  product.bias = has_bias ? bias_data : NULL;
  CUDA (multiply, queue, &product);
  to_host (&found, result.memory, ROOM * (is_single ? 4 : 8));

  multiply_on_host (&product, a.values, b.values, bias.values, result.values);
  for (int i = 0; i < ROOM; i++)
    g_assert_cmpfloat_with_epsilon (is_single ? found.narrow[i] : found.wide[i], result.values[i],
                                    is_single ? 2e-5 : 1e-13);
  cuda->free (0, a.memory);
  cuda->free (0, b.memory);
  cuda->free (0, bias.memory);
  cuda->free (0, result.memory);
}

/* Each bit of @variant changes one thing. */
static AnfCudaProduct
vary_product (guint variant)
{
  return (AnfCudaProduct){
    .dtype = ANF_DTYPE_FLOAT32,
    .n_batches = 1,
    .m = variant & 1 ? 1 : 3,
    .n = variant & 2 ? 1 : 5,
    .k = 7,
    .a = { .row_stride = 8, .batch_stride = 70, .is_transposed = (variant & 4) != 0 },
    .b = { .row_stride = 9, .batch_stride = 0, .is_transposed = (variant & 8) != 0 },
    .result = { .row_stride = variant & 1 ? 0 : 6, .batch_stride = 20 },
    .alpha = 0.5,
    .beta = variant & 16 ? 2 : 0,
  };
}

static void
test_products (void)
{
  for (guint variant = 0; variant < 128; variant++)
    {
      AnfCudaProduct product = vary_product (variant);

      product.dtype = variant & 32 ? ANF_DTYPE_FLOAT64 : ANF_DTYPE_FLOAT32;
      product.n_batches = variant & 64 ? 4 : 1;
      check_product (CUDA (main_queue, 0), product, FALSE);
    }
}

/* On a new queue, which has no choices of algorithm yet. */
static void
test_epilogues (gconstpointer variable)
{
  AnfCudaQueue *queue = CUDA (new_queue, 0);

  if (variable != NULL)
    g_setenv (variable, "1", TRUE);
  for (guint variant = 0; variant < 32; variant++)
    check_product (queue, vary_product (variant), TRUE);
  if (variable != NULL)
    g_unsetenv (variable);
  cuda->free_queue (queue);
}

static void
test_refusals (void)
{
  AnfCudaQueue *queue = CUDA (main_queue, 0);
  AnfCudaProduct product = vary_product (0);

  product.k = G_MAXINT + (gint64) 1;
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*size of 2147483648*split it*", multiply, queue, &product);
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "there is no cuda:99: *", main_queue, 99);
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*doesn't compile*nonsense*", compile, 0, "nonsense x;");
  CUDA_FAILS (ANF_ERROR_MEMORY, "cuda:0 is out of memory*", alloc, 0, G_MAXSIZE);
  count_up (queue);
}

static void
test_fork (void)
{
  AnfCudaQueue *queue = CUDA (main_queue, 0);
  gpointer memory = CUDA (alloc, 0, 4);
  pid_t child = fork ();
  int status;

  if (child == 0)
    {
      CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*forked*'spawn'*", alloc, 0, 4);
      CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*forked*", synchronize, queue);
      cuda->free (0, memory);
      _exit (0);
    }
  g_assert_cmpint (waitpid (child, &status, 0), ==, child);
  g_assert_cmpint (status, ==, 0);
  cuda->free (0, memory);
}

int
main (int argc, char **argv)
{
  init_module_test (&argc, &argv);
  g_test_add_func ("/cuda-module/uploads", test_uploads);
  g_test_add_func ("/cuda-module/nothing", test_nothing);
  g_test_add_func ("/cuda-module/fills", test_fills);
  g_test_add_func ("/cuda-module/second-device", test_second_device);
  g_test_add_func ("/cuda-module/block-sums", test_block_sums);
  g_test_add_func ("/cuda-module/failures", test_failures);
  g_test_add_func ("/cuda-module/reuse-across-queues", test_reuse_across_queues);
  g_test_add_func ("/cuda-module/threads", test_threads);
  g_test_add_func ("/cuda-module/products", test_products);
  g_test_add_data_func ("/cuda-module/epilogues", NULL, test_epilogues);
  g_test_add_data_func ("/cuda-module/epilogues-without-algorithms", "CUDA_DOUBLE_NO_EPILOGUES",
                        test_epilogues);
  g_test_add_func ("/cuda-module/refusals", test_refusals);
  g_test_add_func ("/cuda-module/fork", test_fork);
  return g_test_run ();
}
