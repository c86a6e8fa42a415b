/* A stand-in for NVIDIA's driver, NVRTC, cuBLAS and cuBLASLt, which runs everything on the CPU.
 * It is stricter than a GPU, and prints why it refuses a call. It reads these variables:
 *
 *   CUDA_DOUBLE_MEMORY        each device's memory in bytes, read at every allocation
 *   CUDA_DOUBLE_DEVICES       how many there are, up to 2
 *   CUDA_DOUBLE_CAPABILITY    theirs, such as 90
 *   CUDA_DOUBLE_DRIVER        its version, such as 13000
 *   CUDA_DOUBLE_NO_EPILOGUES  if set, cuBLASLt finds no algorithm
 *   CUDA_DOUBLE_COUNTS        a file, to which the process adds its counts as a line of JSON
 *   CUDA_DOUBLE_SOURCES       a folder, which gets the source of each kernel that is loaded
 */
#pragma once

#include <glib.h>

#pragma GCC visibility push(default)
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

/* How often something has happened in this process. For the names, see counts.c. */
gint64 cuda_double_count (const char *name);
#pragma GCC visibility pop

#define MAX_DEVICES 2

/* counts.c */

void count (const char *name, gint64 amount);

/* driver.c */

struct CUctx_st
{
  CUresult fault; /* a kernel's, which all later calls give */
  gsize used_bytes;
  GPtrArray *pending; /* the work that is queued, oldest first */
};

/* One lock guards everything, from here to the end of the caller's block. */
#define LOCK_DOUBLE() G_GNUC_UNUSED g_autoptr (GRecMutexLocker) locker = lock_double ()
GRecMutexLocker *lock_double (void);

/* Begins a call that needs a current context and a stream of it. */
#define ENTER(stream)                                                                              \
  LOCK_DOUBLE ();                                                                                  \
  CUresult entry_status = check_stream (stream);                                                   \
  if (entry_status != CUDA_SUCCESS)                                                                \
  return entry_status

CUcontext current_context (void);
gint64 setting (const char *name, gint64 fallback);
int device_capability (void);

/* Prints the reason, and gives @status. */
int refuse (int status, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* streams.c */

typedef void (*WorkFunc) (gpointer data);

CUresult check_stream (CUstream stream);

/* Work is done as late as CUDA's rules allow. Takes @data, which g_free() frees. */
void defer (CUstream stream, WorkFunc func, gpointer data);
CUresult finish_all_work (CUcontext context);

/* memory.c */

/* NaN in every float type, and a large number in every integer type but the bytes. */
void poison (gpointer memory, gsize bytes);

/* Where the host keeps a range of the current device's memory. Says why if there is none. */
gpointer resolve (CUdeviceptr address, gsize bytes, const char *role);

/* Whether @word is, or once was, an address on a device. */
gboolean is_device_address (guint64 word);

/* Whether the bytes around the allocation that holds @address are untouched. */
gboolean are_margins_intact (CUdeviceptr address);

/* grid.c */

typedef struct _Kernel Kernel;

/* Gives NULL, or what went wrong. */
const char *run_grid (const Kernel *kernel, gconstpointer args, guint n_blocks, guint n_threads);

/* nvrtc.c */

#define IMAGE_MAGIC "CUDA double"

/* What stands for a cubin or PTX. The source follows, with its NUL, and then a shared library. */
typedef struct
{
  char magic[sizeof IMAGE_MAGIC];
  int capability;
  gboolean is_ptx;
  gsize source_bytes, library_bytes;
} Image;

/* gemm.c */

typedef struct
{
  cublasOperation_t op_a, op_b;
  gint64 m, n, k, n_batches;
  gconstpointer alpha, beta; /* on the host */
  gconstpointer a, b, c, bias;
  gint64 lda, ldb, ldc;
  gint64 stride_a, stride_b, stride_c;
  cudaDataType type;
  cublasComputeType_t compute_type;
  cublasLtEpilogue_t epilogue;
} Gemm;

cublasStatus_t queue_gemm (const Gemm *gemm, CUstream stream);
