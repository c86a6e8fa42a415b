/* The CUDA module where only the double can put it: short of memory or of libraries, on other
 * devices, and with its calls counted. */
#include "tests/cuda/module-support.h"

#include <dlfcn.h>
#include <glib/gstdio.h>

#define MEBIBYTE ((gsize) 1 << 20)
#define SET_N "args.out[i] = args.n;"

static void
assert_kernel_runs (void)
{
  gpointer memory = CUDA (alloc, 0, sizeof (float));
  float found;

  launch_body (CUDA (main_queue, 0), SET_N, 1, 1, (BodyArgs){ memory, NULL, 3 });
  to_host (&found, memory, sizeof found);
  g_assert_cmpfloat (found, ==, 3);
  cuda->free (0, memory);
}

static void
test_no_driver (void)
{
  g_autofree char *path = g_strdup (g_getenv ("LD_LIBRARY_PATH"));

  if (path != NULL)
    g_unsetenv ("LD_LIBRARY_PATH");
  if (is_in_subprocess ("") && dlopen ("libcuda.so.1", RTLD_NOW) == NULL)
    CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "there is no NVIDIA driver (libcuda.so.1: *); install*",
                main_queue, 0);
  if (path != NULL)
    g_setenv ("LD_LIBRARY_PATH", path, TRUE);
}

static void
test_unfit_machines (void)
{
  if (!is_in_subprocess (""))
    return;
  g_setenv ("CUDA_DOUBLE_DEVICES", "0", TRUE);
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*finds no GPU*CUDA_VISIBLE_DEVICES*", main_queue, 0);
  g_setenv ("CUDA_DOUBLE_DEVICES", "1", TRUE);
  g_setenv ("CUDA_DOUBLE_DRIVER", "11080", TRUE);
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "the NVIDIA driver is for CUDA 11.8*", main_queue, 0);
  g_setenv ("CUDA_DOUBLE_DRIVER", "12040", TRUE);
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "there is no cuda:1: *finds 1 GPU,*", main_queue, 1);

  /* The double's NVRTC is that of CUDA 13, which this driver can't run. */
  if (dlopen ("libnvrtc.so.12", RTLD_LAZY) == NULL)
    CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "CUDA's libnvrtc is missing (libnvrtc.so.12: *CUDA_HOME*",
                compile, 0, "");
}

static void
test_old_device (void)
{
  if (!is_in_subprocess (""))
    return;
  g_setenv ("CUDA_DOUBLE_CAPABILITY", "70", TRUE);
  CUDA_FAILS (ANF_ERROR_UNSUPPORTED, "*compute capability 7.0, which is too old*", compile, 0, "");
}

static void
test_new_device (void)
{
  if (!is_in_subprocess (""))
    return;
  g_setenv ("CUDA_DOUBLE_CAPABILITY", "150", TRUE);
  assert_kernel_runs ();
}

static void
test_memory (void)
{
  gpointer memory;

  if (!is_in_subprocess (""))
    return;
  g_setenv ("CUDA_DOUBLE_MEMORY", "10485760", TRUE);
  g_unsetenv ("ANFORA_CUDA_UNCACHED");
  memory = CUDA (alloc, 0, 6 * MEBIBYTE);
  CUDA_FAILS (ANF_ERROR_MEMORY, "*5.0 MiB more are needed, Anfora holds 6.0 MiB, and 4.0 of 10.0*",
              alloc, 0, 5 * MEBIBYTE);

  cuda->free (0, memory);
  g_assert_true (CUDA (alloc, 0, 6 * MEBIBYTE - 1000) == memory);
  g_assert_cmpint (count_of ("allocations"), ==, 1);

  /* This fits only once the cache has let go. */
  cuda->free (0, memory);
  cuda->free (0, CUDA (alloc, 0, 9 * MEBIBYTE));
  assert_kernel_runs ();
}

static void
test_no_needless_waits (void)
{
  AnfCudaQueue *queue = CUDA (main_queue, 0);
  gint64 n_syncs = count_of ("syncs");
  gpointer memory = to_device ("abc", 4);

  CUDA (begin_run, queue);
  launch_body (queue, SET_N, 1, 1, (BodyArgs){ memory });
  CUDA (end_run, queue);
  g_assert_cmpint (count_of ("syncs"), ==, n_syncs);
  cuda->free (0, memory);
}

static float
square (float x, gboolean has_bias)
{
  const float values[] = { x, 0, 0 };
  float *memory = to_device (values, sizeof values);
  AnfCudaProduct product = {
    ANF_DTYPE_FLOAT32,
    1,
    1,
    1,
    1,
    { memory },
    { memory },
    { memory + 2 },
    .alpha = 1,
    .bias = has_bias ? memory + 1 : NULL,
  };
  AnfCudaQueue *queue = CUDA (main_queue, 0);

  CUDA (multiply, queue, &product);
  to_host (&x, memory + 2, sizeof x);
  cuda->free (0, memory);
  return x;
}

static void
test_tf32 (void)
{
  const float x = 1.0001f;
  gint64 n_heuristics = count_of ("heuristics");

  for (int i = 0; i < 4; i++)
    {
      g_setenv ("ANFORA_TF32", "1", TRUE);
      g_assert_cmpfloat (square (x, i % 2), ==, 1);
      g_unsetenv ("ANFORA_TF32");
      g_assert_cmpfloat (square (x, i % 2), ==, x * x);
    }
  g_assert_cmpint (count_of ("heuristics") - n_heuristics, ==, 2);
}

static void
print_compilations (void)
{
  assert_kernel_runs ();
  assert_kernel_runs ();
  g_printerr ("%d", (int) count_of ("compilations"));
}

static void
assert_compilations (const char *expected)
{
  g_test_trap_subprocess ("/cuda-setups/disk-cache/subprocess", 0, 0);
  g_test_trap_assert_passed ();
  g_test_trap_assert_stderr (expected);
}

static char *
only_file_in (const char *folder)
{
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  char *path = g_build_filename (folder, g_dir_read_name (dir), NULL);

  g_assert_null (g_dir_read_name (dir));
  return path;
}

static void
test_disk_cache (void)
{
  g_autofree char *usual = g_strdup (g_get_user_cache_dir ());
  g_autofree char *home = g_dir_make_tmp (NULL, NULL);
  g_autofree char *parent = g_build_filename (home, "anfora", NULL);
  g_autofree char *folder = g_build_filename (parent, "cuda", NULL);
  g_autofree char *path = NULL;
  g_autofree char *contents = NULL;
  gsize length;

  g_setenv ("XDG_CACHE_HOME", home, TRUE);
  assert_compilations ("1");
  assert_compilations ("0");

  path = only_file_in (folder);
  g_assert_true (g_file_get_contents (path, &contents, &length, NULL));
  contents[length / 2] ^= 1;
  g_assert_true (g_file_set_contents (path, contents, length, NULL));
  assert_compilations ("1");
  assert_compilations ("0");

  /* No folder can be made within a file. */
  g_setenv ("XDG_CACHE_HOME", path, TRUE);
  assert_compilations ("1");

  g_setenv ("XDG_CACHE_HOME", usual, TRUE);
  g_assert_cmpint (g_unlink (path) + g_rmdir (folder) + g_rmdir (parent) + g_rmdir (home), ==, 0);
}

int
main (int argc, char **argv)
{
  init_module_test (&argc, &argv);
  g_test_add_func ("/cuda-setups/no-driver", test_no_driver);
  g_test_add_func ("/cuda-setups/unfit-machines", test_unfit_machines);
  g_test_add_func ("/cuda-setups/old-device", test_old_device);
  g_test_add_func ("/cuda-setups/new-device", test_new_device);
  g_test_add_func ("/cuda-setups/memory", test_memory);
  g_test_add_func ("/cuda-setups/no-needless-waits", test_no_needless_waits);
  g_test_add_func ("/cuda-setups/tf32", test_tf32);
  g_test_add_func ("/cuda-setups/disk-cache", test_disk_cache);
  g_test_add_func ("/cuda-setups/disk-cache/subprocess", print_compilations);
  return g_test_run ();
}
