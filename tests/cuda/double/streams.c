/* Streams and events. Work waits until a synchronization needs it, so that a missing one shows. */
#include "double.h"

#define MAX_PENDING 4096

struct CUstream_st
{
  CUcontext context;
};

struct CUevent_st
{
  CUcontext context;
  CUstream stream;
  guint64 serial; /* of its latest recording, or 0 */
};

typedef struct
{
  guint64 serial;
  CUstream stream; /* NULL for the legacy one */
  WorkFunc func;
  gpointer data;
} Work;

static guint64 last_serial;

static CUstream
normalize (CUstream stream)
{
  return stream == CU_STREAM_LEGACY ? NULL : stream;
}

CUresult
check_stream (CUstream stream)
{
  CUcontext context = current_context ();

  if (context == NULL)
    return refuse (CUDA_ERROR_INVALID_CONTEXT, "the thread has no current context");
  if (normalize (stream) != NULL && stream->context != context)
    return refuse (CUDA_ERROR_INVALID_HANDLE, "the stream isn't one of the current context");
  return context->fault;
}

/* Does the stream's work up to @serial. Work on the legacy stream waits for all earlier work, and
 * all later work waits for it. */
static CUresult
finish_work (CUcontext context, CUstream stream, guint64 serial)
{
  GPtrArray *pending = context->pending;
  CUcontext previous = current_context ();
  guint64 last_legacy = 0, fence = 0;
  guint n_left = 0;

  for (guint i = 0; i < pending->len; i++)
    {
      Work *work = pending->pdata[i];

      if (work->stream == NULL)
        last_legacy = work->serial;
      if (work->stream == stream && work->serial <= serial)
        fence = last_legacy;
    }

  cuCtxSetCurrent (context);
  for (guint i = 0; i < pending->len; i++)
    {
      Work *work = pending->pdata[i];

      if (work->serial > fence && (work->stream != stream || work->serial > serial))
        {
          pending->pdata[n_left++] = work;
          continue;
        }
      if (work->func != NULL && context->fault == CUDA_SUCCESS)
        work->func (work->data);
      g_free (work->data);
      g_free (work);
    }
  cuCtxSetCurrent (previous);
  g_ptr_array_set_size (pending, n_left);
  return context->fault;
}

/* Streams that aren't in order are finished from the newest, so that a race shows. */
CUresult
finish_all_work (CUcontext context)
{
  while (context->pending->len > 0)
    {
      Work *work = context->pending->pdata[context->pending->len - 1];

      finish_work (context, work->stream, work->serial);
    }
  return context->fault;
}

void
defer (CUstream stream, WorkFunc func, gpointer data)
{
  CUcontext context = current_context ();
  Work work = { ++last_serial, normalize (stream), func, data };

  if (context->pending->len >= MAX_PENDING)
    finish_all_work (context);
  g_ptr_array_add (context->pending, g_memdup2 (&work, sizeof work));
}

CUresult
cuCtxSynchronize (void)
{
  ENTER (NULL);

  count ("syncs", 1);
  return finish_all_work (current_context ());
}

CUresult
cuStreamCreate (CUstream *phStream, unsigned int Flags)
{
  ENTER (NULL);

  if (Flags != CU_STREAM_DEFAULT)
    return refuse (CUDA_ERROR_NOT_SUPPORTED, "only blocking streams are emulated");
  *phStream = g_new (struct CUstream_st, 1);
  (*phStream)->context = current_context ();
  return CUDA_SUCCESS;
}

CUresult
cuStreamSynchronize (CUstream hStream)
{
  ENTER (hStream);

  count ("syncs", 1);
  return finish_work (current_context (), normalize (hStream), last_serial);
}

CUresult
cuStreamDestroy (CUstream hStream)
{
  LOCK_DOUBLE ();
  CUresult status = finish_work (hStream->context, hStream, last_serial);

  g_free (hStream);
  return status;
}

CUresult
cuEventCreate (CUevent *phEvent, unsigned int Flags)
{
  ENTER (NULL);

  *phEvent = g_new0 (struct CUevent_st, 1);
  (*phEvent)->context = current_context ();
  return CUDA_SUCCESS;
}

CUresult
cuEventRecord (CUevent hEvent, CUstream hStream)
{
  ENTER (hStream);

  if (hEvent->context != current_context ())
    return refuse (CUDA_ERROR_INVALID_HANDLE, "the event and the stream differ in context");
  defer (hStream, NULL, NULL);
  hEvent->stream = normalize (hStream);
  hEvent->serial = last_serial;
  return CUDA_SUCCESS;
}

CUresult
cuEventSynchronize (CUevent hEvent)
{
  LOCK_DOUBLE ();

  return finish_work (hEvent->context, hEvent->stream, hEvent->serial);
}

CUresult
cuEventDestroy (CUevent hEvent)
{
  g_free (hEvent);
  return CUDA_SUCCESS;
}
