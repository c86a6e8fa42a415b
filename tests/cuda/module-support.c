#include "tests/cuda/module-support.h"

#include <dlfcn.h>

const AnfCudaModule *cuda;

void
init_module_test (int *argc, char ***argv)
{
  g_autofree char *path = NULL;
  gpointer module;

  g_test_init (argc, argv, NULL);
  path = g_test_build_filename (G_TEST_BUILT, ANF_CUDA_MODULE_FILE, NULL);
  module = dlopen (path, RTLD_NOW);
  if (module == NULL)
    g_error ("%s", dlerror ());
  cuda = dlsym (module, ANF_CUDA_MODULE_SYMBOL);
  g_assert_cmpstr (cuda->version, ==, ANF_VERSION);
}

void
assert_failure (GError *error, int code, const char *pattern)
{
  g_assert_error (error, g_quark_from_static_string ("anf-error-quark"), code);
  if (!g_pattern_match_simple (pattern, error->message))
    g_error ("'%s' doesn't match '%s'", error->message, pattern);
  g_error_free (error);
}

gpointer
to_device (gconstpointer data, gsize bytes)
{
  AnfCudaQueue *queue = CUDA (main_queue, 0);
  gpointer memory = CUDA (alloc, 0, bytes);

  CUDA (upload, queue, memory, data, bytes);
  return memory;
}

void
to_host (gpointer data, gconstpointer memory, gsize bytes)
{
  AnfCudaQueue *queue = CUDA (main_queue, 0);

  CUDA (download, queue, data, memory, bytes);
  CUDA (synchronize, queue);
}

AnfCudaFunction *
compile_body (const char *body)
{
  g_autofree char *source =
      g_strdup_printf ("struct Args { float *out; const float *in; long long n; };\n"
                       "extern \"C\" __global__ void kernel (Args args)\n"
                       "{ int i = blockIdx.x * blockDim.x + threadIdx.x; %s }\n",
                       body);

  return CUDA (compile, 0, source);
}

void
launch_body (AnfCudaQueue *queue, const char *body, guint n_blocks, guint n_threads, BodyArgs args)
{
  CUDA (launch, queue, compile_body (body), n_blocks, n_threads, &args, sizeof args);
}

gint64
count_of (const char *name)
{
  gint64 (*count) (const char *) = dlsym (dlopen ("libcuda.so.1", RTLD_NOW), "cuda_double_count");

  g_assert_nonnull (count);
  return count (name);
}

gboolean
is_in_subprocess (const char *pattern)
{
  if (g_test_subprocess ())
    return TRUE;
  g_test_trap_subprocess (NULL, 0, 0);
  g_test_trap_assert_stderr (pattern);
  g_test_trap_assert_passed ();
  return FALSE;
}
