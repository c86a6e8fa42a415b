#include "runtime/cuda/kernels.h"

#include "kernels/cuda/sources.h"

/* Far more than a device runs at once. Each thread then takes several items. */
#define MOST_BLOCKS (1 << 20)

typedef struct
{
  guint device_id;
  const char *source;
  const char *prelude;
} Key;

static guint
key_hash (gconstpointer data)
{
  const Key *key = data;

  return g_str_hash (key->prelude) ^ g_direct_hash (key->source) ^ key->device_id;
}

static gboolean
key_equal (gconstpointer first, gconstpointer second)
{
  const Key *a = first, *b = second;

  return a->device_id == b->device_id && a->source == b->source
         && g_str_equal (a->prelude, b->prelude);
}

const char *
anf_cuda_type_name (AnfDType dtype)
{
  if (dtype == ANF_DTYPE_FLOAT32 || dtype == ANF_DTYPE_FLOAT64)
    return dtype == ANF_DTYPE_FLOAT32 ? "float" : "double";
  return anf_dtype_name (dtype == ANF_DTYPE_BOOL ? ANF_DTYPE_UINT8 : dtype);
}

guint
anf_cuda_count_blocks (gint64 n_items)
{
  return CLAMP ((n_items + ANF_CUDA_THREADS - 1) / ANF_CUDA_THREADS, 1, MOST_BLOCKS);
}

char *
anf_cuda_assemble (const char *prelude, const char *source)
{
  return g_strjoin ("\n", anf_cuda_source_common, prelude, source, NULL);
}

/* The lock is not held while it compiles, so two threads may both do that. */
static AnfCudaFunction *
find_function (Key key, GError **error)
{
  static GMutex mutex;
  static GHashTable *functions;
  g_autofree char *source = NULL;
  AnfCudaFunction *function;

  g_mutex_lock (&mutex);
  if (functions == NULL)
    functions = g_hash_table_new_full (key_hash, key_equal, g_free, NULL);
  function = g_hash_table_lookup (functions, &key);
  g_mutex_unlock (&mutex);
  if (function != NULL)
    return function;

  source = anf_cuda_assemble (key.prelude, key.source);
  function = anf_cuda->compile (key.device_id, source, error);
  if (function == NULL)
    return NULL;
  key.prelude = g_intern_string (key.prelude);
  g_mutex_lock (&mutex);
  g_hash_table_insert (functions, g_memdup2 (&key, sizeof key), function);
  g_mutex_unlock (&mutex);
  return function;
}

gboolean
anf_cuda_launch (AnfStream *stream, const char *prelude, const char *source, guint n_blocks,
                 gconstpointer args, gsize args_bytes, GError **error)
{
  AnfCudaFunction *function = find_function ((Key){ stream->device.id, source, prelude }, error);

  return function != NULL
         && anf_cuda->launch (stream->queue, function, n_blocks, ANF_CUDA_THREADS, args, args_bytes,
                              error);
}
