#include "core/cuda.h"

#include "core/error.h"

#include <dlfcn.h>
#include <link.h>

const AnfCudaModule *anf_cuda;

/* The engine is linked into several programs and libraries, and each has the module beside it. */
static char *
find_module (void)
{
  g_autofree char *binary = NULL, *folder = NULL, *beside = NULL;
  struct link_map *map;
  Dl_info info;

  if (dladdr1 (&anf_cuda, &info, (void **) &map, RTLD_DL_LINKMAP) != 0)
    binary = realpath (*map->l_name != '\0' ? map->l_name : "/proc/self/exe", NULL);
  folder = binary != NULL ? g_path_get_dirname (binary) : g_strdup (ANF_MODULE_DIR);
  beside = g_build_filename (folder, ANF_CUDA_MODULE_FILE, NULL);
  return g_file_test (beside, G_FILE_TEST_EXISTS)
             ? g_steal_pointer (&beside)
             : g_build_filename (ANF_MODULE_DIR, ANF_CUDA_MODULE_FILE, NULL);
}

static gboolean
load_module (GError **error)
{
  static GMutex mutex;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mutex);
  g_autofree char *path = NULL;
  const AnfCudaModule *module;
  gpointer library;

  if (anf_cuda != NULL)
    return TRUE;
  path = find_module ();
  if (!g_file_test (path, G_FILE_TEST_EXISTS))
    return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                     "CUDA can't be used, as this build of Anfora has no %s; build it where a CUDA "
                     "12 or 13 toolkit is installed, or use the CPU",
                     ANF_CUDA_MODULE_FILE);
  library = dlopen (path, RTLD_NOW | RTLD_LOCAL);
  module = library != NULL ? dlsym (library, ANF_CUDA_MODULE_SYMBOL) : NULL;
  if (module == NULL)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED, "CUDA can't be used: %s; install Anfora again",
                     dlerror ());
  if (!g_str_equal (module->version, ANF_VERSION))
    return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                     "%s is of Anfora %s, but this is %s; install Anfora again", path,
                     module->version, ANF_VERSION);
  anf_cuda = module;
  return TRUE;
}

static gpointer
open_queue (guint id, gboolean is_main, GError **error)
{
  return load_module (error) ? (is_main ? anf_cuda->main_queue : anf_cuda->new_queue) (id, error)
                             : NULL;
}

static void
close_queue (gpointer queue)
{
  anf_cuda->free_queue (queue);
}

static gboolean
synchronize (AnfStream *stream, GError **error)
{
  return anf_cuda->synchronize (stream->queue, error);
}

static gboolean
begin_run (AnfStream *stream, GError **error)
{
  return anf_cuda->begin_run (stream->queue, error);
}

static gboolean
end_run (AnfStream *stream, GError **error)
{
  return anf_cuda->end_run (stream->queue, error);
}

typedef struct
{
  guint id;
  gpointer memory;
} Block;

static void
block_free (gpointer data)
{
  Block *block = data;

  anf_cuda->free (block->id, block->memory);
  g_free (block);
}

static AnfTensor *
new_tensor (guint id, AnfDType dtype, guint rank, const gint64 *dims, GError **error)
{
  Block block = { id };
  AnfTensor *tensor;

  if (!anf_tensor_check_shape (dtype, rank, dims, error))
    return NULL;
  block.memory =
      anf_cuda->alloc (id, anf_dims_product (rank, dims) * anf_dtype_size (dtype), error);
  if (block.memory == NULL)
    return NULL;
  tensor = anf_tensor_new_wrapping (dtype, rank, dims, block.memory,
                                    g_memdup2 (&block, sizeof block), block_free);
  tensor->device = (AnfDevice){ ANF_DEVICE_CUDA, id };
  return tensor;
}

static gboolean
fill (AnfTensor *tensor, gconstpointer element, AnfStream *stream, GError **error)
{
  return tensor->n_elements == 0
         || anf_cuda->fill (stream->queue, tensor->data, element, anf_dtype_size (tensor->dtype),
                            tensor->n_elements, error);
}

static gboolean
copy (const AnfTensor *source, AnfTensor *destination, AnfStream *stream, GError **error)
{
  gsize bytes = anf_tensor_bytes (source);

  if (bytes == 0 || source->data == destination->data)
    return TRUE;
  if (!anf_tensor_is_remote (source))
    return anf_cuda->upload (stream->queue, destination->data, source->data, bytes, error);
  if (!anf_tensor_is_remote (destination))
    return anf_cuda->download (stream->queue, destination->data, source->data, bytes, error);
  if (source->device.id != destination->device.id && !anf_device_check (source->device, error))
    return FALSE;
  return anf_cuda->copy (stream->queue, destination->data, source->data, source->device.id, bytes,
                         error);
}

const AnfDriver anf_cuda_driver = { new_tensor,  fill,        copy,      open_queue,
                                    close_queue, synchronize, begin_run, end_run };
