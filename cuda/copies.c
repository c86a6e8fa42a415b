#include "cuda/copies.h"

#include <string.h>

#define N_SEGMENTS 8
#define SEGMENT_BYTES ((gsize) 1 << 20)
#define STAGING_ALIGNMENT 256

/* A ring of pinned memory. A copy from other memory may make the host wait for the stream. */
struct _AnfCudaStaging
{
  gpointer memory;
  CUevent emptied[N_SEGMENTS]; /* recorded after a segment's last copy */
  guint segment;
  gsize used_bytes; /* of that segment */
};

void
anf_cuda_staging_free (AnfCudaStaging *staging)
{
  for (guint i = 0; i < N_SEGMENTS && staging->emptied[i] != NULL; i++)
    CALL_OR_LOG (cuEventDestroy, staging->emptied[i]);
  if (staging->memory != NULL)
    CALL_OR_LOG (cuMemFreeHost, staging->memory);
  g_free (staging);
}

static AnfCudaStaging *
new_staging (GError **error)
{
  AnfCudaStaging *staging = g_new0 (AnfCudaStaging, 1);
  gboolean is_ok = DRIVER (error, cuMemHostAlloc, &staging->memory, N_SEGMENTS * SEGMENT_BYTES, 0);

  for (guint i = 0; is_ok && i < N_SEGMENTS; i++)
    is_ok = DRIVER (error, cuEventCreate, &staging->emptied[i], CU_EVENT_DISABLE_TIMING);
  if (!is_ok)
    g_clear_pointer (&staging, anf_cuda_staging_free);
  return staging;
}

/* An event that was never recorded counts as done. */
static gboolean
take_next_segment (AnfCudaStaging *staging, CUstream stream, GError **error)
{
  guint next = (staging->segment + 1) % N_SEGMENTS;

  if (!DRIVER (error, cuEventRecord, staging->emptied[staging->segment], stream)
      || !DRIVER (error, cuEventSynchronize, staging->emptied[next]))
    return FALSE;
  staging->segment = next;
  staging->used_bytes = 0;
  return TRUE;
}

static gboolean
upload_piece (AnfCudaQueue *queue, CUdeviceptr to, gconstpointer from, gsize bytes, GError **error)
{
  AnfCudaStaging *staging = queue->staging;
  char *place;

  if (staging->used_bytes + bytes > SEGMENT_BYTES
      && !take_next_segment (staging, queue->stream, error))
    return FALSE;
  place = (char *) staging->memory + staging->segment * SEGMENT_BYTES + staging->used_bytes;
  staging->used_bytes += (bytes + STAGING_ALIGNMENT - 1) / STAGING_ALIGNMENT * STAGING_ALIGNMENT;
  memcpy (place, from, bytes);
  return DRIVER (error, cuMemcpyHtoDAsync, to, place, bytes, queue->stream);
}

gboolean
anf_cuda_upload (AnfCudaQueue *queue, gpointer to, gconstpointer from, gsize bytes, GError **error)
{
  g_auto (AnfCudaScope) scope = NULL;

  if (!anf_cuda_device_enter (queue->device, &scope, error))
    return FALSE;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&queue->staging_lock);
  if (queue->staging == NULL && (queue->staging = new_staging (error)) == NULL)
    return FALSE;
  for (gsize done = 0; done < bytes; done += SEGMENT_BYTES)
    if (!upload_piece (queue, anf_cuda_address (to) + done, (const char *) from + done,
                       MIN (bytes - done, SEGMENT_BYTES), error))
      return FALSE;
  return TRUE;
}

gboolean
anf_cuda_download (AnfCudaQueue *queue, gpointer to, gconstpointer from, gsize bytes,
                   GError **error)
{
  g_auto (AnfCudaScope) scope = NULL;

  return bytes == 0
         || (anf_cuda_device_enter (queue->device, &scope, error)
             && DRIVER (error, cuMemcpyDtoHAsync, to, anf_cuda_address (from), bytes,
                        queue->stream));
}

gboolean
anf_cuda_copy (AnfCudaQueue *queue, gpointer to, gconstpointer from, guint from_id, gsize bytes,
               GError **error)
{
  AnfCudaDevice *source = anf_cuda_device_get (from_id, error);
  g_auto (AnfCudaScope) scope = NULL;

  if (source == NULL || !anf_cuda_device_enter (queue->device, &scope, error))
    return FALSE;
  if (bytes == 0)
    return TRUE;
  if (source == queue->device)
    return DRIVER (error, cuMemcpyDtoDAsync, anf_cuda_address (to), anf_cuda_address (from), bytes,
                   queue->stream);

  /* This is in order with all work on both devices, and doesn't make the host wait. */
  return DRIVER (error, cuMemcpyPeer, anf_cuda_address (to), queue->device->context,
                 anf_cuda_address (from), source->context, bytes);
}

/* The driver sets at most 4 bytes at a time, so the first element is doubled until it is enough. */
static gboolean
fill_pairs (CUstream stream, CUdeviceptr to, const guint32 *halves, gsize count, GError **error)
{
  if (halves[0] == halves[1])
    return DRIVER (error, cuMemsetD32Async, to, halves[0], 2 * count, stream);

  if (!DRIVER (error, cuMemsetD32Async, to, halves[0], 1, stream)
      || !DRIVER (error, cuMemsetD32Async, to + 4, halves[1], 1, stream))
    return FALSE;
  for (gsize done = 1; done < count; done *= 2)
    if (!DRIVER (error, cuMemcpyDtoDAsync, to + 8 * done, to, 8 * MIN (done, count - done), stream))
      return FALSE;
  return TRUE;
}

gboolean
anf_cuda_fill (AnfCudaQueue *queue, gpointer to, gconstpointer element, gsize element_bytes,
               gint64 count, GError **error)
{
  CUdeviceptr address = anf_cuda_address (to);
  g_auto (AnfCudaScope) scope = NULL;
  union
  {
    guint8 byte;
    guint16 pair;
    guint32 words[2];
  } value = { .words = { 0, 0 } };

  g_assert (element_bytes <= sizeof value);
  if (count == 0)
    return TRUE;
  if (!anf_cuda_device_enter (queue->device, &scope, error))
    return FALSE;

  memcpy (&value, element, element_bytes);
  switch (element_bytes)
    {
    case 1:
      return DRIVER (error, cuMemsetD8Async, address, value.byte, count, queue->stream);
    case 2:
      return DRIVER (error, cuMemsetD16Async, address, value.pair, count, queue->stream);
    case 4:
      return DRIVER (error, cuMemsetD32Async, address, value.words[0], count, queue->stream);
    default:
      return fill_pairs (queue->stream, address, value.words, count, error);
    }
}
