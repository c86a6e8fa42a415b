/* Streams, the launching of kernels, and the failures that kernels leave behind. */
#pragma once

#include "cuda/device.h"

typedef struct _AnfCudaStaging AnfCudaStaging;
typedef struct _AnfCudaBlas AnfCudaBlas;

/* Where kernels leave a failure. */
typedef struct _AnfCudaRecord
{
  AnfCudaQueue *queue;
  AnfCudaFailure *failure; /* on the device */
  int may_have_failed;
  struct _AnfCudaRecord *next; /* the spare after it, or that of the run around its own */
} AnfCudaRecord;

struct _AnfCudaQueue
{
  AnfCudaDevice *device;
  CUstream stream;

  GMutex failure_lock;
  AnfCudaRecord *shared; /* for what is queued outside runs */
  AnfCudaRecord *spares;
  AnfCudaFailure failure_copy; /* on the host */

  /* These are made on first use. */
  GMutex staging_lock;
  AnfCudaStaging *staging;
  GMutex blas_lock;
  AnfCudaBlas *blas;
};

AnfCudaQueue *anf_cuda_main_queue (guint id, GError **error);
AnfCudaQueue *anf_cuda_new_queue (guint id, GError **error);
void anf_cuda_free_queue (AnfCudaQueue *queue);

gboolean anf_cuda_synchronize (AnfCudaQueue *queue, GError **error);
gboolean anf_cuda_wait (AnfCudaQueue *queue, GError **error);
gboolean anf_cuda_begin_run (AnfCudaQueue *queue, GError **error);
gboolean anf_cuda_end_run (AnfCudaQueue *queue, GError **error);

gboolean anf_cuda_launch (AnfCudaQueue *queue, AnfCudaFunction *function, guint n_blocks,
                          guint n_threads, gconstpointer args, gsize args_bytes, GError **error);
AnfCudaFailure *anf_cuda_expect_failure (AnfCudaQueue *queue, const char *subject, gint32 *site);
