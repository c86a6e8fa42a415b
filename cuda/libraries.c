#include "cuda/libraries.h"

#include <dlfcn.h>
#include <pthread.h>

#define OLDEST_MAJOR 12
#define NEWEST_MAJOR 13

typedef struct
{
  const char *name;
  gsize offset;
} Symbol;

#define SYMBOL(name) { G_STRINGIFY (name), offsetof (AnfNvidia, name) },
static const Symbol driver_symbols[] = { DRIVER_FUNCTIONS (SYMBOL){ NULL } };
static const Symbol nvrtc_symbols[] = { NVRTC_FUNCTIONS (SYMBOL){ NULL } };
static const Symbol cublas_symbols[] = { CUBLAS_FUNCTIONS (SYMBOL){ NULL } };
static const Symbol cublas_lt_symbols[] = { CUBLAS_LT_FUNCTIONS (SYMBOL){ NULL } };

AnfNvidia nvidia;

static int driver_major;
static gboolean is_forked;

GQuark
anf_error_quark (void)
{
  return g_quark_from_static_string ("anf-error-quark");
}

void
anf_cuda_log_status (int status, const char *call)
{
  if (status != 0)
    g_debug ("CUDA's %s failed with error %d", call, status);
}

gboolean
anf_cuda_check_driver (CUresult status, const char *call, GError **error)
{
  const char *text = NULL;

  if (status == CUDA_SUCCESS)
    return TRUE;
  if (nvidia.cuGetErrorString (status, &text) != CUDA_SUCCESS || text == NULL)
    text = "unknown error";
  return anf_fail (error,
                   status == CUDA_ERROR_OUT_OF_MEMORY ? ANF_ERROR_MEMORY : ANF_ERROR_UNSUPPORTED,
                   "CUDA's %s failed: %s (error %d)", call, text, (int) status);
}

gboolean
anf_cuda_check_nvrtc (nvrtcResult status, const char *call, GError **error)
{
  if (status == NVRTC_SUCCESS)
    return TRUE;
  return anf_fail (error,
                   status == NVRTC_ERROR_OUT_OF_MEMORY ? ANF_ERROR_MEMORY : ANF_ERROR_UNSUPPORTED,
                   "CUDA's %s failed: %s", call, nvidia.nvrtcGetErrorString (status));
}

gboolean
anf_cuda_check_cublas (cublasStatus_t status, const char *call, GError **error)
{
  if (status == CUBLAS_STATUS_SUCCESS)
    return TRUE;
  return anf_fail (error,
                   status == CUBLAS_STATUS_ALLOC_FAILED ? ANF_ERROR_MEMORY : ANF_ERROR_UNSUPPORTED,
                   "CUDA's %s failed: %s", call, nvidia.cublasGetStatusString (status));
}

static void
note_fork (void)
{
  is_forked = TRUE;
}

gboolean
anf_cuda_check_not_forked (GError **error)
{
  if (!is_forked)
    return TRUE;
  return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                   "CUDA can't be used in a process that was forked after its parent had used it; "
                   "start the process afresh (in Python, with the start method 'spawn')");
}

static gboolean
find_symbols (gpointer library, const char *name, const Symbol *symbols, GError **error)
{
  for (const Symbol *symbol = symbols; symbol->name != NULL; symbol++)
    {
      gpointer address = dlsym (library, symbol->name);

      if (address == NULL)
        return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                         "%s lacks the function %s; install that of CUDA 12 or 13", name,
                         symbol->name);
      G_STRUCT_MEMBER (gpointer, &nvidia, symbol->offset) = address;
    }
  return TRUE;
}

static const char *
advice_on_start (CUresult status)
{
  switch (status)
    {
    case CUDA_ERROR_NO_DEVICE:
      return "the NVIDIA driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case CUDA_ERROR_STUB_LIBRARY:
      return "libcuda.so.1 is the toolkit's stub, not a driver; take its folder out of "
             "LD_LIBRARY_PATH";
    case CUDA_ERROR_NOT_INITIALIZED:
      return "the NVIDIA driver doesn't start, as happens in a process that was forked after its "
             "parent had used CUDA; start the process afresh";
    default:
      return "the NVIDIA driver doesn't start; check that nvidia-smi works";
    }
}

static gboolean
open_driver (GError **error)
{
  gpointer library = dlopen ("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  CUresult status;
  int version;

  if (library == NULL)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                     "there is no NVIDIA driver (%s); install one for CUDA 12 or 13, or use the "
                     "device cpu",
                     dlerror ());
  if (!find_symbols (library, "libcuda.so.1", driver_symbols, error))
    return FALSE;

  status = nvidia.cuInit (0);
  if (!anf_cuda_check_driver (status, "cuInit", error))
    {
      g_prefix_error (error, "%s. ", advice_on_start (status));
      return FALSE;
    }
  if (!DRIVER (error, cuDriverGetVersion, &version))
    return FALSE;
  driver_major = version / 1000;
  if (driver_major < OLDEST_MAJOR)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                     "the NVIDIA driver is for CUDA %d.%d; install one for CUDA 12 or 13",
                     driver_major, version % 1000 / 10);
  if (pthread_atfork (NULL, NULL, note_fork) != 0)
    return anf_fail (error, ANF_ERROR_MEMORY, "there is no memory left to start CUDA");
  return TRUE;
}

static gpointer
open_in_toolkit (const char *file)
{
  const char *toolkits[] = { g_getenv ("CUDA_HOME"), g_getenv ("CUDA_PATH"), ANF_CUDA_TOOLKIT,
                             "/usr/local/cuda" };
  const char *folders[] = { "lib64", "lib" };

  for (gsize i = 0; i < G_N_ELEMENTS (toolkits); i++)
    for (gsize j = 0; j < G_N_ELEMENTS (folders); j++)
      if (toolkits[i] != NULL && g_path_is_absolute (toolkits[i]))
        {
          g_autofree char *path = g_build_filename (toolkits[i], folders[j], file, NULL);
          gpointer library = dlopen (path, RTLD_NOW | RTLD_LOCAL);

          if (library != NULL)
            return library;
        }
  return NULL;
}

/* Takes the newest version that the driver can run. */
static gboolean
open_library (const char *name, const Symbol *symbols, GError **error)
{
  int newest = MIN (driver_major, NEWEST_MAJOR);
  g_autofree char *reason = NULL;

  for (int major = newest; major >= OLDEST_MAJOR; major--)
    {
      g_autofree char *file = g_strdup_printf ("%s.so.%d", name, major);
      gpointer library = dlopen (file, RTLD_NOW | RTLD_LOCAL);

      if (library == NULL && reason == NULL)
        reason = g_strdup (dlerror ());
      if (library == NULL)
        library = open_in_toolkit (file);
      if (library != NULL)
        return find_symbols (library, file, symbols, error);
    }
  return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                   "CUDA's %s is missing (%s); install the toolkit of CUDA %d, and name it in "
                   "CUDA_HOME or its libraries' folder in LD_LIBRARY_PATH",
                   name, reason, newest);
}

static gboolean
open_nvrtc (GError **error)
{
  Dl_info info;
  int major, minor;

  if (!open_library ("libnvrtc", nvrtc_symbols, error)
      || !NVRTC (error, nvrtcVersion, &major, &minor))
    return FALSE;

  /* NVRTC asks for this one by name alone, so it wouldn't find it outside the loader's path. */
  if (dladdr ((gpointer) nvidia.nvrtcVersion, &info) != 0)
    {
      g_autofree char *folder = g_path_get_dirname (info.dli_fname);
      g_autofree char *path =
          g_strdup_printf ("%s/libnvrtc-builtins.so.%d.%d", folder, major, minor);

      if (dlopen (path, RTLD_NOW | RTLD_LOCAL) == NULL)
        g_debug ("%s", dlerror ());
    }
  return TRUE;
}

static gboolean
open_cublas (GError **error)
{
  return open_library ("libcublasLt", cublas_lt_symbols, error)
         && open_library ("libcublas", cublas_symbols, error);
}

/* A failure isn't remembered, so the next call reports it again. */
static gboolean
open_once (int *is_open, gboolean (*open) (GError **error), GError **error)
{
  static GMutex lock;

  if (!anf_cuda_check_not_forked (error))
    return FALSE;
  if (g_atomic_int_get (is_open))
    return TRUE;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  if (!*is_open)
    g_atomic_int_set (is_open, open (error));
  return *is_open;
}

gboolean
anf_cuda_open_driver (GError **error)
{
  static int is_open;

  return open_once (&is_open, open_driver, error);
}

gboolean
anf_cuda_open_nvrtc (GError **error)
{
  static int is_open;

  return open_once (&is_open, open_nvrtc, error);
}

gboolean
anf_cuda_open_cublas (GError **error)
{
  static int is_open;

  return open_once (&is_open, open_cublas, error);
}
