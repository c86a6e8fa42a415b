/* A block may be freed while work on it is queued. That is harmless while there is at most one
 * stream beside the legacy one, since all work is then in order. With more, a block is reused only
 * after a fence: a trifle of work on the legacy stream, which orders all streams without making
 * the host wait. */
#include "cuda/memory.h"

#define SMALLEST_BLOCK 256
#define CLASSES_PER_DOUBLING 8
#define MEBIBYTE (1024.0 * 1024.0)

typedef struct _Block Block;
struct _Block
{
  gpointer memory;
  gsize bytes;
  guint64 n_fences; /* the pool's, when it was freed */
  Block *next;      /* in the cache */
};

struct _AnfCudaPool
{
  GMutex lock;
  GHashTable *used;   /* blocks by their memory */
  GHashTable *cached; /* lists of blocks by their size */
  gsize used_bytes;
  guint n_streams;
  guint64 n_fences;
  CUdeviceptr fence_word;
  gboolean is_uncached; /* so that a memory checker sees each block's true size and life */
};

AnfCudaPool *
anf_cuda_pool_new (void)
{
  AnfCudaPool *pool = g_new0 (AnfCudaPool, 1);

  g_mutex_init (&pool->lock);
  pool->used = g_hash_table_new (NULL, NULL);
  pool->cached = g_hash_table_new (NULL, NULL);
  pool->is_uncached = g_strcmp0 (g_getenv ("ANFORA_CUDA_UNCACHED"), "1") == 0;
  return pool;
}

static gsize
size_class (gsize bytes)
{
  gsize step = ((gsize) 1 << (g_bit_storage (bytes) - 1)) / CLASSES_PER_DOUBLING;

  step = MAX (step, SMALLEST_BLOCK);
  return bytes > G_MAXSIZE - step ? bytes : (bytes + step - 1) / step * step;
}

static gboolean
fence (AnfCudaPool *pool, GError **error)
{
  if (!DRIVER (error, cuMemsetD32Async, pool->fence_word, 0, 1, LEGACY_STREAM))
    return FALSE;
  pool->n_fences++;
  return TRUE;
}

static gboolean
wait_for_device (GError **error)
{
  return anf_cuda_check_driver (nvidia.cuCtxSynchronize (), "cuCtxSynchronize", error);
}

static gboolean
trim (AnfCudaPool *pool, GError **error)
{
  gboolean is_ok = TRUE;
  GHashTableIter iter;
  gpointer list;

  if (!wait_for_device (error))
    return FALSE;
  g_hash_table_iter_init (&iter, pool->cached);
  while (g_hash_table_iter_next (&iter, NULL, &list))
    while (list != NULL)
      {
        Block *block = list;

        list = block->next;
        is_ok = is_ok && DRIVER (error, cuMemFree, anf_cuda_address (block->memory));
        g_free (block);
      }
  g_hash_table_remove_all (pool->cached);
  return is_ok;
}

static void
report_exhaustion (AnfCudaDevice *device, gsize bytes, GError **error)
{
  size_t available, total;

  if (DRIVER (error, cuMemGetInfo, &available, &total))
    g_set_error (error, ANF_ERROR, ANF_ERROR_MEMORY,
                 "cuda:%u is out of memory: %.1f MiB more are needed, Anfora holds %.1f MiB, and "
                 "%.1f of %.1f MiB are free; free some tensors or use a smaller batch",
                 device->id, bytes / MEBIBYTE, device->pool->used_bytes / MEBIBYTE,
                 available / MEBIBYTE, total / MEBIBYTE);
}

static Block *
new_block (AnfCudaDevice *device, gsize bytes, GError **error)
{
  CUresult status = CUDA_ERROR_OUT_OF_MEMORY;
  CUdeviceptr address = 0;
  Block *block;

  /* No device is that large, and the driver might call the size invalid instead. */
  if (bytes < G_GUINT64_CONSTANT (1) << 46)
    {
      status = nvidia.cuMemAlloc (&address, bytes);
      if (status == CUDA_ERROR_OUT_OF_MEMORY)
        {
          if (!trim (device->pool, error))
            return NULL;
          status = nvidia.cuMemAlloc (&address, bytes);
        }
    }
  if (status == CUDA_ERROR_OUT_OF_MEMORY)
    {
      report_exhaustion (device, bytes, error);
      return NULL;
    }
  if (!anf_cuda_check_driver (status, "cuMemAlloc", error))
    return NULL;

  block = g_new0 (Block, 1);
  block->memory = (gpointer) (guintptr) address;
  block->bytes = bytes;
  return block;
}

gpointer
anf_cuda_alloc (guint id, gsize bytes, GError **error)
{
  AnfCudaDevice *device = anf_cuda_device_get (id, error);
  g_auto (AnfCudaScope) scope = NULL;
  AnfCudaPool *pool;
  Block *block;

  if (device == NULL || !anf_cuda_device_enter (device, &scope, error))
    return NULL;
  pool = device->pool;
  bytes = MAX (bytes, 1);
  if (!pool->is_uncached)
    bytes = size_class (bytes);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&pool->lock);
  block = g_hash_table_lookup (pool->cached, GSIZE_TO_POINTER (bytes));
  if (block != NULL)
    {
      if (pool->n_streams > 1 && block->n_fences == pool->n_fences && !fence (pool, error))
        return NULL;
      g_hash_table_insert (pool->cached, GSIZE_TO_POINTER (bytes), block->next);
    }
  else if ((block = new_block (device, bytes, error)) == NULL)
    return NULL;

  g_hash_table_insert (pool->used, block->memory, block);
  pool->used_bytes += bytes;
  return block->memory;
}

void
anf_cuda_free (guint id, gpointer memory)
{
  AnfCudaDevice *device = memory != NULL ? anf_cuda_device_get (id, NULL) : NULL;
  g_auto (AnfCudaScope) scope = NULL;
  g_autoptr (GError) error = NULL;
  AnfCudaPool *pool;
  Block *block;

  /* A forked child leaves the memory to its parent. */
  if (device == NULL)
    return;
  pool = device->pool;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&pool->lock);
  block = g_hash_table_lookup (pool->used, memory);
  g_return_if_fail (block != NULL);

  g_hash_table_remove (pool->used, memory);
  pool->used_bytes -= block->bytes;
  block->n_fences = pool->n_fences;
  block->next = g_hash_table_lookup (pool->cached, GSIZE_TO_POINTER (block->bytes));
  g_hash_table_insert (pool->cached, GSIZE_TO_POINTER (block->bytes), block);

  if (pool->is_uncached && !(anf_cuda_device_enter (device, &scope, &error) && trim (pool, &error)))
    g_debug ("%s", error->message);
}

gboolean
anf_cuda_pool_trim (AnfCudaDevice *device, GError **error)
{
  gboolean is_ok;

  g_mutex_lock (&device->pool->lock);
  is_ok = trim (device->pool, error);
  g_mutex_unlock (&device->pool->lock);
  return is_ok;
}

gboolean
anf_cuda_pool_add_stream (AnfCudaDevice *device, GError **error)
{
  AnfCudaPool *pool = device->pool;
  gboolean is_ok;

  /* The fence is for blocks that were reused without one while there were fewer streams. */
  g_mutex_lock (&pool->lock);
  is_ok = (pool->fence_word != 0 || DRIVER (error, cuMemAlloc, &pool->fence_word, sizeof (guint32)))
          && fence (pool, error);
  pool->n_streams += is_ok;
  g_mutex_unlock (&pool->lock);
  return is_ok;
}

void
anf_cuda_pool_remove_stream (AnfCudaDevice *device)
{
  g_mutex_lock (&device->pool->lock);
  device->pool->n_streams--;
  g_mutex_unlock (&device->pool->lock);
}
