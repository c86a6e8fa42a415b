/* What libanfora-cuda.so offers the engine. The module alone includes CUDA's headers and opens
 * NVIDIA's libraries. It knows neither tensors nor graphs, and links nothing of the engine.
 *
 * Every function may be called from any thread. Errors are in the domain ANF_ERROR. */
#pragma once

#include <anfora.h>

#define ANF_CUDA_MODULE_FILE "libanfora-cuda.so"
#define ANF_CUDA_MODULE_SYMBOL "anf_cuda_module"

/* A device and a stream on it. Work on a device's main queue, which is CUDA's legacy default
 * stream, is in order with that on all its other queues. */
typedef struct _AnfCudaQueue AnfCudaQueue;

/* A kernel that is loaded on one device, for as long as the process lives. */
typedef struct _AnfCudaFunction AnfCudaFunction;

/* A matrix in row-major order, or a batch of them. Sizes are in elements. */
typedef struct
{
  gconstpointer data;
  gint64 row_stride;   /* as it is stored */
  gint64 batch_stride; /* 0 if all products share it */
  gboolean is_transposed;
} AnfCudaMatrix;

/* result[m,n] = alpha * a[m,k] . b[k,n] + beta * result + bias. No size is 0. */
typedef struct
{
  AnfDType dtype; /* f32 or f64 */
  gint64 n_batches, m, n, k;
  AnfCudaMatrix a, b, result; /* the result is written, and never transposed */
  double alpha, beta;

  /* NULL, or an element for each column. It needs f32 and one batch, and is cuBLASLt's epilogue.
   * Its activations are not ours: the ReLU loses NaN, and the GELU states no precision. */
  gconstpointer bias;
} AnfCudaProduct;

/* Where a kernel leaves an index that is out of range. See fail() in kernels/cuda/common.cuh. */
typedef struct
{
  gint32 site; /* 0 until there is a failure, and then the first one's */
  gint32 unused;
  gint64 index;
  gint64 size; /* -1 if no index is at fault, and the subject is the whole message */
} AnfCudaFailure;

typedef struct
{
  const char *version; /* ANF_VERSION; the engine takes no other */

  /* Opens the libraries and the device on first use. A failure says exactly what is missing. */
  AnfCudaQueue *(*main_queue) (guint id, GError **error);
  AnfCudaQueue *(*new_queue) (guint id, GError **error);
  void (*free_queue) (AnfCudaQueue *queue);

  /* Waits for the queue's work, and reports a kernel's failure once. */
  gboolean (*synchronize) (AnfCudaQueue *queue, GError **error);

  /* Waits, and leaves any failure for later. */
  gboolean (*wait) (AnfCudaQueue *queue, GError **error);

  /* Between these, the failures of what this thread queues are reported to it alone. The second
   * synchronizes only if a kernel that may fail was launched since the last time. They may nest.
   * Without an @error, it leaves the failures of work from outside runs for later. */
  gboolean (*begin_run) (AnfCudaQueue *queue, GError **error);
  gboolean (*end_run) (AnfCudaQueue *queue, GError **error);

  /* Cached memory, aligned to 256 bytes, for use on any of the device's queues. It may be freed
   * while work that uses it is still queued. @bytes may be 0. */
  gpointer (*alloc) (guint id, gsize bytes, GError **error);
  void (*free) (guint id, gpointer memory);

  /* These only queue their work. The host's memory may be reused as soon as upload returns, but
   * must stay until the queue is synchronized after download. copy may cross devices, and its
   * ranges don't overlap. @element is 1, 2, 4 or 8 bytes on the host. */
  gboolean (*upload) (AnfCudaQueue *queue, gpointer to, gconstpointer from, gsize bytes,
                      GError **error);
  gboolean (*download) (AnfCudaQueue *queue, gpointer to, gconstpointer from, gsize bytes,
                        GError **error);
  gboolean (*copy) (AnfCudaQueue *queue, gpointer to, gconstpointer from, guint from_id,
                    gsize bytes, GError **error);
  gboolean (*fill) (AnfCudaQueue *queue, gpointer to, gconstpointer element, gsize element_bytes,
                    gint64 count, GError **error);

  /* Compiles @source for the device, or finds it in the cache on disk. It defines
   * `extern "C" __global__ void kernel (Args args)`. */
  AnfCudaFunction *(*compile) (guint id, const char *source, GError **error);

  /* The grid and its blocks have one dimension. @args is copied. */
  gboolean (*launch) (AnfCudaQueue *queue, AnfCudaFunction *function, guint n_blocks,
                      guint n_threads, gconstpointer args, gsize args_bytes, GError **error);

  /* For a kernel that is about to be launched and may fail. Gives the queue's failure record, in
   * device memory, and the @site to put there. @subject, which is interned, begins the message. */
  AnfCudaFailure *(*expect_failure) (AnfCudaQueue *queue, const char *subject, gint32 *site);

  /* Uses TF32 only if ANFORA_TF32 is 1. */
  gboolean (*multiply) (AnfCudaQueue *queue, const AnfCudaProduct *product, GError **error);
} AnfCudaModule;
