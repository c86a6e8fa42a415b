/* Devices, each with its primary context, which other libraries in the process share. */
#pragma once

#include "cuda/libraries.h"

/* That is what NULL means to the functions that we look up, and to cuBLAS. */
#define LEGACY_STREAM NULL

typedef struct _AnfCudaPool AnfCudaPool;

/* It lasts as long as the process. */
typedef struct
{
  guint id;
  CUcontext context;
  int capability; /* 90 for 9.0 */
  AnfCudaPool *pool;

  GMutex lock; /* for the rest */
  AnfCudaQueue *main_queue;
  GHashTable *functions; /* by their source */
} AnfCudaDevice;

AnfCudaDevice *anf_cuda_device_get (guint id, GError **error);

/* The context that the thread had before ours, which it gets back when the scope ends. */
typedef CUcontext AnfCudaScope;

/* Makes the device current on this thread. @scope is a g_auto (AnfCudaScope) that is NULL. */
gboolean anf_cuda_device_enter (AnfCudaDevice *device, AnfCudaScope *scope, GError **error);
void anf_cuda_scope_leave (AnfCudaScope scope);

G_DEFINE_AUTO_CLEANUP_FREE_FUNC (AnfCudaScope, anf_cuda_scope_leave, NULL)

static inline CUdeviceptr
anf_cuda_address (gconstpointer memory)
{
  return (CUdeviceptr) (guintptr) memory;
}
