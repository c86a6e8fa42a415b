/* Devices, contexts and errors. */
#include "double.h"

#include <stdio.h>

static struct CUctx_st contexts[MAX_DEVICES];
static _Thread_local CUcontext current;
static int n_devices;

GRecMutexLocker *
lock_double (void)
{
  static GRecMutex lock;

  return g_rec_mutex_locker_new (&lock);
}

CUcontext
current_context (void)
{
  return current;
}

gint64
setting (const char *name, gint64 fallback)
{
  const char *text = g_getenv (name);

  return text != NULL ? g_ascii_strtoll (text, NULL, 10) : fallback;
}

int
device_capability (void)
{
  return setting ("CUDA_DOUBLE_CAPABILITY", 90);
}

int
refuse (int status, const char *format, ...)
{
  g_autofree char *reason = NULL;
  va_list args;

  va_start (args, format);
  reason = g_strdup_vprintf (format, args);
  va_end (args);
  fprintf (stderr, "CUDA double: %s\n", reason);
  count ("refusals", 1);
  return status;
}

CUresult
cuInit (unsigned int Flags)
{
  LOCK_DOUBLE ();

  n_devices = MIN (setting ("CUDA_DOUBLE_DEVICES", MAX_DEVICES), MAX_DEVICES);
  return n_devices > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult
cuDriverGetVersion (int *driverVersion)
{
  *driverVersion = setting ("CUDA_DOUBLE_DRIVER", 13000);
  return CUDA_SUCCESS;
}

CUresult
cuGetErrorString (CUresult error, const char **pStr)
{
  switch (error)
    {
    case CUDA_ERROR_OUT_OF_MEMORY:
      *pStr = "out of memory";
      break;
    case CUDA_ERROR_NO_DEVICE:
      *pStr = "there is no device";
      break;
    default:
      *pStr = "the double refused it, and said why on stderr";
    }
  return CUDA_SUCCESS;
}

CUresult
cuDeviceGetCount (int *count)
{
  *count = n_devices;
  return n_devices > 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult
cuDeviceGet (CUdevice *device, int ordinal)
{
  *device = ordinal;
  return ordinal >= 0 && ordinal < n_devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult
cuDeviceGetAttribute (int *pi, CUdevice_attribute attrib, CUdevice dev)
{
  if (attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    *pi = device_capability () / 10;
  else if (attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    *pi = device_capability () % 10;
  else
    return refuse (CUDA_ERROR_NOT_SUPPORTED, "the attribute %d isn't emulated", attrib);
  return CUDA_SUCCESS;
}

CUresult
cuDevicePrimaryCtxRetain (CUcontext *pctx, CUdevice dev)
{
  LOCK_DOUBLE ();

  if (dev < 0 || dev >= n_devices)
    return CUDA_ERROR_INVALID_DEVICE;
  *pctx = &contexts[dev];
  if (contexts[dev].pending == NULL)
    contexts[dev].pending = g_ptr_array_new ();
  return CUDA_SUCCESS;
}

CUresult
cuCtxGetCurrent (CUcontext *pctx)
{
  *pctx = current;
  return CUDA_SUCCESS;
}

CUresult
cuCtxSetCurrent (CUcontext ctx)
{
  current = ctx;
  return CUDA_SUCCESS;
}

/* The real NVRTC calls this in whatever driver it finds, without checking that it is there. */
CUresult
cuGetExportTable (const void **ppExportTable, const CUuuid *pExportTableId)
{
  return CUDA_ERROR_NOT_SUPPORTED;
}
