#include "cuda/queue.h"

#include "cuda/blas.h"
#include "cuda/copies.h"
#include "cuda/memory.h"

/* Those of this thread's next kernel, if it may fail, and of its innermost run. */
static _Thread_local AnfCudaRecord *expected, *running;

static gboolean
clear_failure (AnfCudaRecord *record, GError **error)
{
  return DRIVER (error, cuMemsetD8Async, anf_cuda_address (record->failure), 0,
                 sizeof (AnfCudaFailure), record->queue->stream);
}

static void
free_records (AnfCudaRecord *record)
{
  for (AnfCudaRecord *next; record != NULL; record = next)
    {
      next = record->next;
      anf_cuda_free (record->queue->device->id, record->failure);
      g_free (record);
    }
}

static AnfCudaRecord *
new_record (AnfCudaQueue *queue, GError **error)
{
  AnfCudaRecord *record = g_new0 (AnfCudaRecord, 1);

  record->queue = queue;
  record->failure = anf_cuda_alloc (queue->device->id, sizeof (AnfCudaFailure), error);
  if (record->failure == NULL || !clear_failure (record, error))
    g_clear_pointer (&record, free_records);
  return record;
}

static AnfCudaRecord *
current_record (const AnfCudaQueue *queue)
{
  return running != NULL && running->queue == queue ? running : queue->shared;
}

static void
destroy_queue (AnfCudaQueue *queue)
{
  free_records (queue->shared);
  free_records (queue->spares);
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
  queue->shared = new_record (queue, error);
  if (queue->shared == NULL)
    g_clear_pointer (&queue, destroy_queue);
  return queue;
}

AnfCudaQueue *
anf_cuda_main_queue (guint id, GError **error)
{
  AnfCudaDevice *device = anf_cuda_device_get (id, error);
  g_auto (AnfCudaScope) scope = NULL;

  if (device == NULL)
    return NULL;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&device->lock);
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
read_failure (AnfCudaRecord *record, GError **error)
{
  AnfCudaQueue *queue = record->queue;
  const AnfCudaFailure *failure = &queue->failure_copy;

  if (!DRIVER (error, cuMemcpyDtoHAsync, &queue->failure_copy, anf_cuda_address (record->failure),
               sizeof *failure, queue->stream)
      || !DRIVER (error, cuStreamSynchronize, queue->stream))
    return FALSE;
  if (failure->site == 0)
    return TRUE;
  if (!clear_failure (record, error))
    return FALSE;
  if (failure->size < 0)
    return anf_fail (error, ANF_ERROR_INVALID, "%s", g_quark_to_string ((GQuark) failure->site));
  return anf_fail (error, ANF_ERROR_INVALID,
                   "%s: the index %" G_GINT64_FORMAT
                   " is out of range for a size of %" G_GINT64_FORMAT,
                   g_quark_to_string ((GQuark) failure->site), failure->index, failure->size);
}

/* Reads and clears all that this thread may have to hear of, and reports the first. */
static gboolean
finish (AnfCudaQueue *queue, gboolean always_waits, GError **error)
{
  AnfCudaRecord *records[] = { current_record (queue), queue->shared };
  /* A run that has failed anyway must not swallow what earlier work has left. */
  guint n_records = always_waits || error != NULL ? 2 : 1;
  g_auto (AnfCudaScope) scope = NULL;
  gboolean is_ok = TRUE;

  if (!anf_cuda_device_enter (queue->device, &scope, error))
    return FALSE;
  g_mutex_lock (&queue->failure_lock);
  for (guint i = 0; i < n_records; i++)
    if (g_atomic_int_exchange (&records[i]->may_have_failed, FALSE))
      {
        is_ok &= read_failure (records[i], is_ok ? error : NULL);
        always_waits = FALSE;
      }
  g_mutex_unlock (&queue->failure_lock);
  return always_waits ? DRIVER (error, cuStreamSynchronize, queue->stream) : is_ok;
}

gboolean
anf_cuda_synchronize (AnfCudaQueue *queue, GError **error)
{
  return finish (queue, TRUE, error);
}

gboolean
anf_cuda_wait (AnfCudaQueue *queue, GError **error)
{
  g_auto (AnfCudaScope) scope = NULL;

  return anf_cuda_device_enter (queue->device, &scope, error)
         && DRIVER (error, cuStreamSynchronize, queue->stream);
}

gboolean
anf_cuda_begin_run (AnfCudaQueue *queue, GError **error)
{
  g_auto (AnfCudaScope) scope = NULL;
  AnfCudaRecord *record;

  if (!anf_cuda_device_enter (queue->device, &scope, error))
    return FALSE;
  g_mutex_lock (&queue->failure_lock);
  record = queue->spares;
  queue->spares = record != NULL ? record->next : NULL;
  g_mutex_unlock (&queue->failure_lock);
  if (record == NULL && (record = new_record (queue, error)) == NULL)
    return FALSE;
  record->next = running;
  running = record;
  return TRUE;
}

gboolean
anf_cuda_end_run (AnfCudaQueue *queue, GError **error)
{
  gboolean is_ok = finish (queue, FALSE, error);
  AnfCudaRecord *record = running;

  running = record->next;
  g_mutex_lock (&queue->failure_lock);
  record->next = queue->spares;
  queue->spares = record;
  g_mutex_unlock (&queue->failure_lock);
  return is_ok;
}

AnfCudaFailure *
anf_cuda_expect_failure (AnfCudaQueue *queue, const char *subject, gint32 *site)
{
  *site = (gint32) g_quark_from_static_string (subject);
  expected = current_record (queue);
  return expected->failure;
}

gboolean
anf_cuda_launch (AnfCudaQueue *queue, AnfCudaFunction *function, guint n_blocks, guint n_threads,
                 gconstpointer args, gsize args_bytes, GError **error)
{
  gpointer extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, (gpointer) args, CU_LAUNCH_PARAM_BUFFER_SIZE,
                       &args_bytes, CU_LAUNCH_PARAM_END };
  g_auto (AnfCudaScope) scope = NULL;
  AnfCudaRecord *record = g_steal_pointer (&expected);
  CUresult status = CUDA_ERROR_OUT_OF_MEMORY;

  if (n_blocks == 0)
    return TRUE;
  if (!anf_cuda_device_enter (queue->device, &scope, error))
    return FALSE;

  /* The driver loads a kernel's code on its first launch, for which our cache may leave no room. */
  for (guint attempt = 0; attempt < 2 && status == CUDA_ERROR_OUT_OF_MEMORY; attempt++)
    if (attempt == 0 || anf_cuda_pool_trim (queue->device, NULL))
      status = nvidia.cuLaunchKernel ((CUfunction) function, n_blocks, 1, 1, n_threads, 1, 1, 0,
                                      queue->stream, NULL, extra);
  if (!anf_cuda_check_driver (status, "cuLaunchKernel", error))
    return FALSE;

  /* Not sooner, or another thread's check could clear it before the kernel is queued. */
  if (record != NULL)
    g_atomic_int_set (&record->may_have_failed, TRUE);
  return TRUE;
}
