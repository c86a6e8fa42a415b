#include "cuda/device.h"

#include "cuda/memory.h"

#define MAX_DEVICES 64

/* A scope that is NULL restores nothing. */
static char no_context;
#define NO_CONTEXT ((CUcontext) &no_context)

static AnfCudaDevice *
open_device (guint id, GError **error)
{
  AnfCudaDevice *device;
  CUcontext context;
  CUdevice handle;
  int major, minor;

  if (!DRIVER (error, cuDeviceGet, &handle, (int) id)
      || !DRIVER (error, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                  handle)
      || !DRIVER (error, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                  handle)
      || !DRIVER (error, cuDevicePrimaryCtxRetain, &context, handle))
    {
      g_prefix_error (error, "cuda:%u can't be opened: ", id);
      return NULL;
    }

  device = g_new0 (AnfCudaDevice, 1);
  device->id = id;
  device->context = context;
  device->capability = 10 * major + minor;
  device->pool = anf_cuda_pool_new ();
  device->functions = g_hash_table_new (g_str_hash, g_str_equal);
  g_mutex_init (&device->lock);
  return device;
}

AnfCudaDevice *
anf_cuda_device_get (guint id, GError **error)
{
  static AnfCudaDevice *devices[MAX_DEVICES];
  static GMutex lock;
  int count;

  if (!anf_cuda_open_driver (error))
    return NULL;
  if (id < MAX_DEVICES && g_atomic_pointer_get (&devices[id]) != NULL)
    return devices[id];

  if (!DRIVER (error, cuDeviceGetCount, &count))
    return NULL;
  count = MIN (count, MAX_DEVICES);
  if (id >= (guint) count)
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED,
                          "there is no cuda:%u: the NVIDIA driver finds %d GPU%s, counted from 0; "
                          "check nvidia-smi and CUDA_VISIBLE_DEVICES",
                          id, count, count == 1 ? "" : "s");

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  if (devices[id] == NULL)
    g_atomic_pointer_set (&devices[id], open_device (id, error));
  return devices[id];
}

gboolean
anf_cuda_device_enter (AnfCudaDevice *device, AnfCudaScope *scope, GError **error)
{
  CUcontext current;

  if (!anf_cuda_check_not_forked (error) || !DRIVER (error, cuCtxGetCurrent, &current))
    return FALSE;
  if (current == device->context)
    return TRUE;
  /* The CUDA runtime takes its current device from the context, and without one means the first. */
  *scope = current == NULL && device->id != 0 ? NO_CONTEXT : current;
  return DRIVER (error, cuCtxSetCurrent, device->context);
}

void
anf_cuda_scope_leave (AnfCudaScope scope)
{
  CALL_OR_LOG (cuCtxSetCurrent, scope != NO_CONTEXT ? scope : NULL);
}
