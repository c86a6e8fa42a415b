/* Loading and launching kernels. */
#include "double.h"
#include "kernel.h"

#include <dlfcn.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_ARGS_BYTES 4096
#define MAX_SHARED_BYTES (48 << 10)

struct CUmod_st
{
  CUcontext context;
  const Kernel *kernel;
};

typedef struct
{
  const Kernel *kernel;
  guint n_blocks, n_threads;
  _Alignas(16) guint64 words[]; /* the arguments */
} Launch;

static void
save_source (const char *source)
{
  const char *folder = g_getenv ("CUDA_DOUBLE_SOURCES");
  g_autofree char *name = NULL;
  g_autofree char *path = NULL;

  if (folder == NULL)
    return;
  name = g_compute_checksum_for_string (G_CHECKSUM_SHA1, source, -1);
  path = g_strdup_printf ("%s/%s.cu", folder, name);
  if (!g_file_test (path, G_FILE_TEST_EXISTS)
      && (g_mkdir_with_parents (folder, 0777) != 0
          || !g_file_set_contents (path, source, -1, NULL)))
    g_error ("%s can't be written", path);
}

static const Kernel *
open_kernel (const char *library, gsize bytes)
{
  static gpointer math;
  static guint n_opened;
  /* The loader would mistake it for an earlier one of the same name. */
  g_autofree char *name = g_strdup_printf ("cuda-double-%u-XXXXXX", n_opened++);
  g_autofree char *path = NULL;
  int file = g_file_open_tmp (name, &path, NULL);
  gpointer handle = NULL;

  if (file < 0)
    return NULL;

  /* Kernels are linked against nothing, which is quicker. */
  if (math == NULL)
    math = dlopen ("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
  if (write (file, library, bytes) == (gssize) bytes)
    handle = dlopen (path, RTLD_NOW | RTLD_LOCAL);
  close (file);
  g_unlink (path);
  return handle != NULL ? dlsym (handle, "double_kernel") : NULL;
}

CUresult
cuModuleLoadData (CUmodule *module, const void *image)
{
  ENTER (NULL);
  static GSList *modules;
  const Image *header = image;
  const char *source = (const char *) (header + 1);
  const Kernel *kernel;

  if (!g_str_equal (header->magic, IMAGE_MAGIC))
    return refuse (CUDA_ERROR_INVALID_IMAGE, "an image isn't one of the double's");
  if (header->capability > device_capability ()
      || (!header->is_ptx && header->capability / 10 != device_capability () / 10))
    return refuse (CUDA_ERROR_NO_BINARY_FOR_GPU, "an image is for another architecture");

  save_source (source);
  kernel = open_kernel (source + header->source_bytes, header->library_bytes);
  if (kernel == NULL)
    return refuse (CUDA_ERROR_INVALID_IMAGE, "a kernel can't be loaded: %s", dlerror ());
  if (kernel->args_bytes > MAX_ARGS_BYTES
      || kernel->shared_end - kernel->shared_start > MAX_SHARED_BYTES + 64)
    return refuse (CUDA_ERROR_INVALID_IMAGE, "a kernel's arguments or shared memory are too large");

  *module = g_new (struct CUmod_st, 1);
  **module = (struct CUmod_st){ current_context (), kernel };
  modules = g_slist_prepend (modules, *module);
  return CUDA_SUCCESS;
}

CUresult
cuModuleGetFunction (CUfunction *hfunc, CUmodule hmod, const char *name)
{
  *hfunc = (CUfunction) hmod;
  return g_str_equal (name, "kernel") ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

/* The types of the arguments aren't known, so a pointer is a word that points at something. Low
 * addresses look like sizes, and go unnoticed. */
static gboolean
is_host_address (guint64 word)
{
  unsigned char is_resident;

  return word >> 44 != 0 && word >> 48 == 0
         && mincore ((gpointer) (word & -(guint64) getpagesize ()), 1, &is_resident) == 0;
}

static void
run_launch (gpointer data)
{
  _Alignas(64) static guint64 args[MAX_ARGS_BYTES / 8];
  const Launch *launch = data;
  gsize n_words = (launch->kernel->args_bytes + 7) / 8;
  const char *fault;

  for (gsize i = 0; i < n_words; i++)
    args[i] = is_device_address (launch->words[i])
                  ? (guintptr) resolve (launch->words[i], 0, "a kernel's argument")
                  : launch->words[i];
  fault = run_grid (launch->kernel, args, launch->n_blocks, launch->n_threads);
  for (gsize i = 0; i < n_words; i++)
    if (args[i] != launch->words[i] && !are_margins_intact (launch->words[i]))
      fault = "a kernel wrote outside an allocation";
  if (fault != NULL)
    current_context ()->fault = refuse (CUDA_ERROR_LAUNCH_FAILED, "%s", fault);
}

static gboolean
are_pointers_valid (const Launch *launch)
{
  for (gsize i = 0; i < launch->kernel->args_bytes / 8; i++)
    if ((is_device_address (launch->words[i]) || is_host_address (launch->words[i]))
        && resolve (launch->words[i], 0, "a kernel's argument") == NULL)
      return refuse (FALSE, "that argument is at byte %zu", 8 * i);
  return TRUE;
}

CUresult
cuLaunchKernel (CUfunction f, unsigned int gridDimX, unsigned int gridDimY, unsigned int gridDimZ,
                unsigned int blockDimX, unsigned int blockDimY, unsigned int blockDimZ,
                unsigned int sharedMemBytes, CUstream hStream, void **kernelParams, void **extra)
{
  ENTER (hStream);
  CUmodule module = (CUmodule) f;
  gsize args_bytes = module->kernel->args_bytes;
  g_autofree Launch *launch = NULL;

  if (module->context != current_context ())
    return refuse (CUDA_ERROR_INVALID_HANDLE, "a kernel was loaded on another device");
  if (gridDimX == 0 || gridDimX > G_MAXINT || blockDimX == 0 || blockDimX > 1024)
    return refuse (CUDA_ERROR_INVALID_VALUE, "%u blocks of %u threads", gridDimX, blockDimX);
  if (gridDimY != 1 || gridDimZ != 1 || blockDimY != 1 || blockDimZ != 1 || sharedMemBytes != 0
      || kernelParams != NULL || extra[0] != CU_LAUNCH_PARAM_BUFFER_POINTER
      || extra[2] != CU_LAUNCH_PARAM_BUFFER_SIZE || extra[4] != CU_LAUNCH_PARAM_END)
    return refuse (CUDA_ERROR_NOT_SUPPORTED, "this kind of launch isn't emulated");
  if (*(size_t *) extra[3] != args_bytes)
    return refuse (CUDA_ERROR_INVALID_VALUE, "a kernel takes %zu bytes of arguments, not %zu",
                   args_bytes, *(size_t *) extra[3]);

  launch = g_malloc0 (sizeof (Launch) + args_bytes + 8);
  launch->kernel = module->kernel;
  launch->n_blocks = gridDimX;
  launch->n_threads = blockDimX;
  memcpy (launch->words, extra[1], args_bytes);
  module->kernel->clear_padding (launch->words);
  if (!are_pointers_valid (launch))
    return CUDA_ERROR_INVALID_VALUE;
  count ("launches", 1);
  defer (hStream, run_launch, g_steal_pointer (&launch));
  return CUDA_SUCCESS;
}
