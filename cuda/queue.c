#include "cuda/queue.h"

#include "cuda/blas.h"
#include "cuda/copies.h"
#include "cuda/memory.h"

/* Whether this thread's next kernel may fail. */
static _Thread_local gboolean is_failure_expected;

static gboolean
clear_failure (AnfCudaQueue *queue, GError **error)
{
  return DRIVER (error, cuMemsetD8Async, anf_cuda_address (queue->failure), 0,
                 sizeof (AnfCudaFailure), queue->stream);
}

static void
destroy_queue (AnfCudaQueue *queue)
{
  anf_cuda_free (queue->device->id, queue->failure);
  g_mutex_clear (&queue->failure_lock);
  g_mutex_clear (&queue->staging_lock);
  g_mutex_clear (&queue->blas_lock);
  g_free (queue);
}

/* The queue is on the legacy stream at first. */
static AnfCudaQueue *
create_queue (AnfCudaDevice *device, GError **error)
{
  AnfCudaQueue *queue = g_new0 (AnfCudaQueue, 1);

  queue->device = device;
  queue->stream = LEGACY_STREAM;
  g_mutex_init (&queue->failure_lock);
  g_mutex_init (&queue->staging_lock);
  g_mutex_init (&queue->blas_lock);
  queue->failure = anf_cuda_alloc (device->id, sizeof (AnfCudaFailure), error);
  if (queue->failure == NULL || !clear_failure (queue, error))
    g_clear_pointer (&queue, destroy_queue);
  return queue;
}

AnfCudaQueue *
anf_cuda_main_queue (guint id, GError **error)
{
  AnfCudaDevice *device = anf_cuda_device_get (id, error);
  g_auto (AnfCudaScope) scope = NULL;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = NULL;

  if (device == NULL)
    return NULL;
  locker = g_mutex_locker_new (&device->lock);
  if (device->main_queue == NULL && anf_cuda_device_enter (device, &scope, error))
    device->main_queue = create_queue (device, error);
  return device->main_queue;
}

AnfCudaQueue *
anf_cuda_new_queue (guint id, GError **error)
{
  AnfCudaDevice *device = anf_cuda_device_get (id, error);
  g_auto (AnfCudaScope) scope = NULL;
  AnfCudaQueue *queue;

  if (device == NULL || !anf_cuda_device_enter (device, &scope, error)
      || !anf_cuda_pool_add_stream (device, error))
    return NULL;

  /* CU_STREAM_DEFAULT keeps the stream in order with the legacy one. */
  queue = create_queue (device, error);
  if (queue != NULL && !DRIVER (error, cuStreamCreate, &queue->stream, CU_STREAM_DEFAULT))
    g_clear_pointer (&queue, destroy_queue);
  if (queue == NULL)
    anf_cuda_pool_remove_stream (device);
  return queue;
}

void
anf_cuda_free_queue (AnfCudaQueue *queue)
{
  g_auto (AnfCudaScope) scope = NULL;

  if (queue == NULL || queue->stream == LEGACY_STREAM
      || !anf_cuda_device_enter (queue->device, &scope, NULL))
    return;

  CALL_OR_LOG (cuStreamSynchronize, queue->stream);
  g_clear_pointer (&queue->blas, anf_cuda_blas_free);
  g_clear_pointer (&queue->staging, anf_cuda_staging_free);
  CALL_OR_LOG (cuStreamDestroy, queue->stream);
  anf_cuda_pool_remove_stream (queue->device);
  destroy_queue (queue);
}

static gboolean
read_failure (AnfCudaQueue *queue, GError **error)
{
  const AnfCudaFailure *failure = &queue->failure_copy;

  if (!DRIVER (error, cuMemcpyDtoHAsync, &queue->failure_copy, anf_cuda_address (queue->failure),
               sizeof *failure, queue->stream)
      || !DRIVER (error, cuStreamSynchronize, queue->stream))
    return FALSE;
  if (failure->site == 0)
    return TRUE;
  if (!clear_failure (queue, error))
    return FALSE;
  if (failure->size < 0)
    return anf_fail (error, ANF_ERROR_INVALID, "%s", g_quark_to_string ((GQuark) failure->site));
  return anf_fail (error, ANF_ERROR_INVALID,
                   "%s: the index %" G_GINT64_FORMAT
                   " is out of range for a size of %" G_GINT64_FORMAT,
                   g_quark_to_string ((GQuark) failure->site), failure->index, failure->size);
}

static gboolean
finish (AnfCudaQueue *queue, gboolean always_waits, GError **error)
{
  g_auto (AnfCudaScope) scope = NULL;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = NULL;

  if (!anf_cuda_device_enter (queue->device, &scope, error))
    return FALSE;
  locker = g_mutex_locker_new (&queue->failure_lock);
  if (g_atomic_int_exchange (&queue->may_have_failed, FALSE))
    return read_failure (queue, error);
  g_clear_pointer (&locker, g_mutex_locker_free);
  return !always_waits || DRIVER (error, cuStreamSynchronize, queue->stream);
}

gboolean
anf_cuda_synchronize (AnfCudaQueue *queue, GError **error)
{
  return finish (queue, TRUE, error);
}

gboolean
anf_cuda_check (AnfCudaQueue *queue, GError **error)
{
  return finish (queue, FALSE, error);
}

AnfCudaFailure *
anf_cuda_expect_failure (AnfCudaQueue *queue, const char *subject, gint32 *site)
{
  *site = (gint32) g_quark_from_static_string (subject);
  is_failure_expected = TRUE;
  return queue->failure;
}

gboolean
anf_cuda_launch (AnfCudaQueue *queue, AnfCudaFunction *function, guint n_blocks, guint n_threads,
                 gconstpointer args, gsize args_bytes, GError **error)
{
  gpointer extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, (gpointer) args, CU_LAUNCH_PARAM_BUFFER_SIZE,
                       &args_bytes, CU_LAUNCH_PARAM_END };
  g_auto (AnfCudaScope) scope = NULL;
  gboolean may_fail = is_failure_expected;

  is_failure_expected = FALSE;
  if (n_blocks == 0)
    return TRUE;
  if (!anf_cuda_device_enter (queue->device, &scope, error)
      || !DRIVER (error, cuLaunchKernel, (CUfunction) function, n_blocks, 1, 1, n_threads, 1, 1, 0,
                  queue->stream, NULL, extra))
    return FALSE;

  /* Not sooner, or another thread's check could clear it before the kernel is queued. */
  if (may_fail)
    g_atomic_int_set (&queue->may_have_failed, TRUE);
  return TRUE;
}
