/* The double shows each kind of mistake that a GPU would punish or hide. */
#include "tests/cuda/module-support.h"

#include <math.h>
#include <sys/resource.h>

#define COPY "args.out[i + args.n] = args.in[i];"

static float host[64];

static void
assert_launch_refused (BodyArgs args, gsize args_bytes)
{
  AnfCudaQueue *queue = CUDA (main_queue, 0);

  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*cuLaunchKernel*", launch, queue, compile_body (COPY), 1, 1,
              &args, args_bytes);
}

/* Copies, kernels and products all refuse @bad. */
static void
test_bad_memory (gconstpointer kind)
{
  g_autofree char *pattern = g_strdup_printf (
      "*upload's target is %s*download's source is %s*kernel's argument is %s*product's B is %s*",
      (const char *) kind, (const char *) kind, (const char *) kind, (const char *) kind);
  AnfCudaProduct product = { ANF_DTYPE_FLOAT32, 1, 1, 1, 1 };
  AnfCudaQueue *queue;
  gpointer bad = host;

  if (!is_in_subprocess (pattern))
    return;
  queue = CUDA (main_queue, 0);
  if (g_str_equal (kind, "on another device"))
    bad = CUDA (alloc, 1, 4);
  if (g_str_equal (kind, "freed"))
    cuda->free (0, bad = CUDA (alloc, 0, 4));

  product.a.data = bad;
  product.b.data = CUDA (alloc, 0, 4);
  product.result.data = CUDA (alloc, 0, 4);
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*", upload, queue, bad, host, 4);
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*", download, queue, host, bad, 4);
  assert_launch_refused ((BodyArgs){ bad }, sizeof (BodyArgs));
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*", multiply, queue, &product);
}

static void
test_bad_sizes (void)
{
  AnfCudaProduct product = { ANF_DTYPE_FLOAT32, 1, 2, 2, 2 };
  AnfCudaQueue *queue;
  float *memory;

  if (!is_in_subprocess ("*upload's target goes beyond*ranges overlap*takes 24 bytes*"
                         "leading dimension*C goes beyond*C overlaps*"))
    return;
  queue = CUDA (main_queue, 0);
  memory = CUDA (alloc, 0, 32);
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*", upload, queue, memory, host, 33);
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*", copy, queue, memory + 1, memory, 0, 8);
  assert_launch_refused ((BodyArgs){ memory, memory }, 16);

  product.a = product.b = (AnfCudaMatrix){ memory, 2 };
  product.result = (AnfCudaMatrix){ memory + 4, 1 };
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*", multiply, queue, &product);
  product.result = (AnfCudaMatrix){ memory + 5, 2 };
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*", multiply, queue, &product);
  product.result = (AnfCudaMatrix){ memory + 3, 2 };
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*", multiply, queue, &product);
}

static void
test_poison (void)
{
  AnfCudaQueue *queue = CUDA (main_queue, 0);
  gpointer memory = CUDA (alloc, 0, sizeof (float));
  float found = 1;

  to_host (&found, memory, sizeof found);
  g_assert_true (isnan (found));

  found = 1;
  CUDA (upload, queue, memory, &found, sizeof found);
  CUDA (download, queue, &found, memory, sizeof found);
  g_assert_true (isnan (found));
  CUDA (synchronize, queue);
  g_assert_cmpfloat (found, ==, 1);
}

static void
test_unordered_queues (void)
{
  AnfCudaQueue *writer = CUDA (new_queue, 0);
  AnfCudaQueue *reader = CUDA (new_queue, 0);
  gpointer memory = CUDA (alloc, 0, sizeof (float));
  float found = 1;

  CUDA (upload, writer, memory, &found, sizeof found);
  CUDA (download, reader, &found, memory, sizeof found);
  CUDA (synchronize, reader);
  g_assert_true (isnan (found));
  cuda->free_queue (writer);
  cuda->free_queue (reader);
}

static void
test_missing_barrier (void)
{
  gpointer memory = CUDA (alloc, 0, 2 * sizeof (float));
  float found[2];

  launch_body (CUDA (main_queue, 0),
               "__shared__ float x; if (threadIdx.x == 63) x = 1;"
               "if (blockIdx.x == 1) __syncthreads ();"
               "if (threadIdx.x == 0) args.out[blockIdx.x] = x;",
               2, 64, (BodyArgs){ memory });
  to_host (found, memory, sizeof found);
  g_assert_true (isnan (found[0]));
  g_assert_cmpfloat (found[1], ==, 1);
}

static void
assert_kernel_faults (const char *body, const char *pattern)
{
  AnfCudaQueue *queue;
  gpointer memory;

  if (!is_in_subprocess (pattern))
    return;
  queue = CUDA (main_queue, 0);
  memory = to_device (host, sizeof host);
  launch_body (queue, body, 1, G_N_ELEMENTS (host), (BodyArgs){ memory, memory, 1 });
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*cuStreamSynchronize*", synchronize, queue);
}

static void
test_stray_write (void)
{
  assert_kernel_faults (COPY, "*wrote outside an allocation*");
}

static void
test_divergent_shuffle (void)
{
  assert_kernel_faults ("if (i < 16) __shfl_xor_sync (~0u, i, 1); __syncthreads ();", "*hangs*");
}

/* The flag and the padding after it make up a device's address. */
static void
test_padding (void)
{
  AnfCudaFunction *function = CUDA (compile, 0,
                                    "struct Args { int *out; int flag; };"
                                    "extern \"C\" __global__ void kernel (Args args)"
                                    "{ *args.out = args.flag; }");
  AnfCudaQueue *queue = CUDA (main_queue, 0);
  gpointer memory = CUDA (alloc, 0, sizeof (guint32));
  gpointer args[] = { memory, memory };
  guint32 found;

  CUDA (launch, queue, function, 1, 1, args, sizeof args);
  to_host (&found, memory, sizeof found);
  g_assert_cmpuint (found, ==, (guint32) (guintptr) memory);
}

static gboolean
is_in_doomed_subprocess (void)
{
  if (g_test_subprocess ())
    return setrlimit (RLIMIT_CORE, &(struct rlimit){ 0, 0 }) == 0;
  g_test_trap_subprocess (NULL, 0, 0);
  g_test_trap_assert_failed ();
  g_test_trap_assert_stderr ("ready*");
  g_test_trap_assert_stderr_unmatched ("*survived*");
  return FALSE;
}

static void
test_host_read (void)
{
  volatile char *memory;

  if (!is_in_doomed_subprocess ())
    return;
  memory = CUDA (alloc, 0, 1);
  g_printerr ("ready");
  g_printerr ("survived with %d", *memory);
}

static void
test_misaligned_vector (void)
{
  AnfCudaQueue *queue;
  float *memory;

  if (!is_in_doomed_subprocess ())
    return;
  queue = CUDA (main_queue, 0);
  memory = to_device (host, sizeof host);
  launch_body (queue, "args.out[i] = ((const float4 *) args.in)->y;", 1, 1,
               (BodyArgs){ memory, memory + 1 });
  g_printerr ("ready");
  g_printerr ("survived with %d", cuda->synchronize (queue, NULL));
}

int
main (int argc, char **argv)
{
  g_setenv ("ANFORA_CUDA_UNCACHED", "1", TRUE);
  init_module_test (&argc, &argv);
  g_test_add_data_func ("/cuda-double/host-pointer", "a host pointer", test_bad_memory);
  g_test_add_data_func ("/cuda-double/freed-memory", "freed", test_bad_memory);
  g_test_add_data_func ("/cuda-double/other-device", "on another device", test_bad_memory);
  g_test_add_func ("/cuda-double/bad-sizes", test_bad_sizes);
  g_test_add_func ("/cuda-double/poison", test_poison);
  g_test_add_func ("/cuda-double/unordered-queues", test_unordered_queues);
  g_test_add_func ("/cuda-double/missing-barrier", test_missing_barrier);
  g_test_add_func ("/cuda-double/stray-write", test_stray_write);
  g_test_add_func ("/cuda-double/divergent-shuffle", test_divergent_shuffle);
  g_test_add_func ("/cuda-double/padding", test_padding);
  g_test_add_func ("/cuda-double/host-read", test_host_read);
  g_test_add_func ("/cuda-double/misaligned-vector", test_misaligned_vector);
  return g_test_run ();
}
