#include "cuda/compiler.h"

#include "cuda/disk-cache.h"
#include "cuda/memory.h"

/* Without contraction, an op rounds the same whether or not it is fused with its neighbours. */
#define OPTIONS "--std=c++17 --fmad=false"

typedef struct
{
  int capability;
  gboolean is_ptx; /* which the driver compiles, for a device that is newer than NVRTC */
} Target;

static gboolean
choose_target (AnfCudaDevice *device, Target *target, GError **error)
{
  g_autofree int *known = NULL;
  int n_known;

  if (!NVRTC (error, nvrtcGetNumSupportedArchs, &n_known))
    return FALSE;
  known = g_new0 (int, n_known);
  if (!NVRTC (error, nvrtcGetSupportedArchs, known))
    return FALSE;

  target->capability = 0;
  for (int i = 0; i < n_known; i++)
    if (known[i] <= device->capability)
      target->capability = MAX (target->capability, known[i]);
  if (target->capability == 0)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                     "cuda:%u has compute capability %d.%d, which is too old for this NVRTC; "
                     "CUDA 13 needs 7.5, and CUDA 12 needs 5.0",
                     device->id, device->capability / 10, device->capability % 10);
  target->is_ptx = target->capability != device->capability;
  return TRUE;
}

static void
add_log (nvrtcProgram program, GError **error)
{
  g_autofree char *log = NULL;
  size_t size;

  if (!NVRTC (NULL, nvrtcGetProgramLogSize, program, &size))
    return;
  log = g_malloc0 (size + 1);
  if (NVRTC (NULL, nvrtcGetProgramLog, program, log))
    g_prefix_error (error, "a kernel doesn't compile:\n%s\n", g_strchomp (log));
}

static GBytes *
take_image (nvrtcProgram program, gboolean is_ptx, GError **error)
{
  g_autofree char *image = NULL;
  size_t size;

  if (is_ptx ? !NVRTC (error, nvrtcGetPTXSize, program, &size)
             : !NVRTC (error, nvrtcGetCUBINSize, program, &size))
    return NULL;
  image = g_malloc (size);
  if (is_ptx ? !NVRTC (error, nvrtcGetPTX, program, image)
             : !NVRTC (error, nvrtcGetCUBIN, program, image))
    return NULL;
  return g_bytes_new_take (g_steal_pointer (&image), size);
}

static GBytes *
run_nvrtc (const char *source, const char *options, gboolean is_ptx, GError **error)
{
  g_auto (GStrv) words = g_strsplit (options, " ", -1);
  g_autoptr (GBytes) image = NULL;
  nvrtcProgram program;

  if (!NVRTC (error, nvrtcCreateProgram, &program, source, "kernel.cu", 0, NULL, NULL))
    return NULL;
  if (NVRTC (error, nvrtcCompileProgram, program, g_strv_length (words), (const char **) words))
    image = take_image (program, is_ptx, error);
  else
    add_log (program, error);
  if (!NVRTC (image != NULL ? error : NULL, nvrtcDestroyProgram, &program))
    return NULL;
  return g_steal_pointer (&image);
}

static CUfunction
load (AnfCudaDevice *device, GBytes *image, GError **error)
{
  CUfunction function;
  CUmodule module;
  CUresult status = nvidia.cuModuleLoadData (&module, g_bytes_get_data (image, NULL));

  if (status == CUDA_ERROR_OUT_OF_MEMORY && anf_cuda_pool_trim (device, NULL))
    status = nvidia.cuModuleLoadData (&module, g_bytes_get_data (image, NULL));
  if (!anf_cuda_check_driver (status, "cuModuleLoadData", error))
    return NULL;
  return RETRY (device, DRIVER, error, cuModuleGetFunction, &function, module, "kernel") ? function
                                                                                         : NULL;
}

static CUfunction
build (AnfCudaDevice *device, const char *source, GError **error)
{
  g_auto (AnfCudaScope) scope = NULL;
  g_autofree char *options = NULL;
  g_autofree char *recipe = NULL;
  g_autoptr (GBytes) cached = NULL;
  g_autoptr (GBytes) image = NULL;
  CUfunction function;
  Target target;
  int major, minor;

  if (!anf_cuda_device_enter (device, &scope, error) || !anf_cuda_open_nvrtc (error)
      || !NVRTC (error, nvrtcVersion, &major, &minor) || !choose_target (device, &target, error))
    return NULL;
  options = g_strdup_printf (OPTIONS " --gpu-architecture=%s_%d", target.is_ptx ? "compute" : "sm",
                             target.capability);
  recipe = g_strdup_printf ("NVRTC %d.%d %s\n%s", major, minor, options, source);

  cached = anf_cuda_cache_read (recipe);
  if (cached != NULL && (function = load (device, cached, NULL)) != NULL)
    return function;

  image = run_nvrtc (source, options, target.is_ptx, error);
  if (image == NULL)
    return NULL;
  anf_cuda_cache_write (recipe, image);
  return load (device, image, error);
}

AnfCudaFunction *
anf_cuda_compile (guint id, const char *source, GError **error)
{
  AnfCudaDevice *device = anf_cuda_device_get (id, error);
  CUfunction function;

  if (device == NULL)
    return NULL;
  g_mutex_lock (&device->lock);
  function = g_hash_table_lookup (device->functions, source);
  g_mutex_unlock (&device->lock);
  if (function != NULL)
    return (AnfCudaFunction *) function;

  /* Unlocked, so that threads compile side by side. At worst a kernel is loaded twice. */
  function = build (device, source, error);
  g_mutex_lock (&device->lock);
  if (function != NULL && !g_hash_table_contains (device->functions, source))
    g_hash_table_insert (device->functions, g_strdup (source), function);
  g_mutex_unlock (&device->lock);
  return (AnfCudaFunction *) function;
}
