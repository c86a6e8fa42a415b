#include "core/cpus.h"
#include "core/file.h"
#include "core/npy.h"
#include "core/pool.h"
#include "core/safetensors.h"
#include "core/text.h"

#include <glib/gstdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void
test_oversized_tensors_are_refused (void)
{
  const gint64 overflowing[] = { G_MAXINT64, 2 }, too_big[] = { 1 << 20, 1 << 20 };
  g_autoptr (GError) error = NULL;

  g_assert_null (anf_tensor_new (ANF_DTYPE_FLOAT32, 2, overflowing, &error));
  g_assert_error (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED);
  g_clear_error (&error);
  g_assert_null (anf_tensor_new (ANF_DTYPE_FLOAT64, 2, too_big, &error));
  g_assert_error (error, ANF_ERROR, ANF_ERROR_MEMORY);
}

static void
test_npy_round_trip_and_truncation (void)
{
  g_autoptr (AnfTensor) tensor = anf_tensor_new_int64s (3, (gint64[]){ -1, 0, G_MAXINT64 });
  g_autoptr (GString) file = anf_npy_header (tensor);
  g_autoptr (AnfTensor) loaded = NULL;

  g_string_append_len (file, tensor->data, anf_tensor_bytes (tensor));
  loaded = anf_npy_parse (file->str, file->len, NULL);
  g_assert_true (anf_tensor_equal (tensor, loaded));
  for (gsize length = 0; length < file->len; length++)
    g_assert_null (anf_npy_parse (file->str, length, NULL));
}

static void
test_safetensors_round_trip_and_truncation (void)
{
  static const char odd_name[] = "层 \"\\\n\0😀";
  g_autofree char *folder = g_dir_make_tmp ("anfora-XXXXXX", NULL);
  g_autofree char *path = g_build_filename (folder, "file", NULL);
  g_autoptr (AnfTensor) flag = anf_tensor_new_scalar (ANF_DTYPE_BOOL, 1);
  g_autoptr (AnfTensor) half = anf_tensor_new_scalar (ANF_DTYPE_BFLOAT16, -1.5);
  g_autoptr (AnfTensor) empty = anf_tensor_new_int64s (0, NULL);
  g_autoptr (AnfTensor) integers = anf_tensor_new_int64s (2, (gint64[]){ -1, G_MAXINT64 });
  g_autoptr (GArray) saved = anf_checkpoint_new (), loaded = NULL;
  gsize length;

  g_assert_true (anf_safetensors_save (saved, path, NULL));
  anf_checkpoint_add (saved, "z", 1, flag);
  anf_checkpoint_add (saved, odd_name, sizeof odd_name - 1, half);
  anf_checkpoint_add (saved, "", 0, integers);
  anf_checkpoint_add (saved, "a", 1, empty);
  g_assert_true (anf_safetensors_save (saved, path, NULL));
  anf_checkpoint_add (saved, "__metadata__", 12, flag);
  g_assert_false (anf_safetensors_save (saved, path, NULL));

  loaded = anf_safetensors_load (path, NULL);
  g_assert_cmpuint (loaded->len, ==, 4);
  for (guint i = 0; i < loaded->len; i++)
    {
      const AnfNamedTensor *a = &g_array_index (saved, AnfNamedTensor, i);
      const AnfNamedTensor *b = &g_array_index (loaded, AnfNamedTensor, i);

      g_assert_true (g_string_equal (a->name, b->name) && anf_tensor_equal (a->tensor, b->tensor));
    }
  g_free (anf_file_read (path, G_MAXSIZE, &length, NULL));
  while (length-- > 0)
    {
      g_assert_no_errno (truncate (path, length));
      g_assert_null (anf_safetensors_load (path, NULL));
    }
  g_assert_no_errno (g_unlink (path));
  g_assert_no_errno (g_rmdir (folder));
}

/* @header has ' for ", and 8 bytes of data follow it. */
static GArray *
load_with_header (const char *header, guint64 stated_length, GError **error)
{
  g_autoptr (GString) file = g_string_new_len ((const char *) &stated_length, 8);
  g_autofree char *json = g_strdelimit (g_strdup (header), "'", '"'), *path = NULL;
  int fd = g_file_open_tmp ("XXXXXX.safetensors", &path, NULL);
  GArray *checkpoint;

  g_string_append_len (g_string_append (file, json), "\2\0\0\0\0\0\0\0", 8);
  g_assert_cmpint (write (fd, file->str, file->len), ==, file->len);
  checkpoint = anf_safetensors_load (path, error);
  close (fd);
  g_unlink (path);
  return checkpoint;
}

#define ENTRY(name, dtype, shape, offsets)                                                         \
  "'" name "':{'dtype':'" dtype "','shape':[" shape "],'data_offsets':[" offsets "]}"

static void
test_safetensors_of_other_writers (void)
{
  const char *header = "{ '__metadata__': {'format': 'pt'},\n '\\ud83d\\ude00\\/\\u00e9' : {"
                       "'data_offsets': [ 0, 8 ], 'x': [{}, -1e3, null], 'shape': [2, 4], "
                       "'dtype': 'BOOL'} }  ";
  g_autoptr (GArray) checkpoint = load_with_header (header, strlen (header), NULL);
  const AnfNamedTensor *named = &g_array_index (checkpoint, AnfNamedTensor, 0);

  g_assert_cmpuint (checkpoint->len, ==, 1);
  g_assert_cmpstr (named->name->str, ==, "😀/é");
  g_assert_cmpmem (named->tensor->data, anf_tensor_bytes (named->tensor), "\1\0\0\0\0\0\0\0", 8);
}

static void
test_bad_safetensors_are_refused (void)
{
  g_autofree char *brackets = g_strnfill (100000, '[');
  g_autofree char *nested = g_strconcat ("{'__metadata__':", brackets, NULL);
  const struct
  {
    const char *header, *message;
    guint64 length;
  } cases[] = {
    { "PK", "not a safetensors file*" },
    { "{}", "*the limit is 100 MB", G_MAXUINT64 },
    { "{}", "the file ends inside its header", 11 },
    { "{}", "the last bytes*" },
    { "{}x", "*expected its end, found x" },
    { "{'\xff'}", "*not UTF-8*" },
    { "{'\\ud83d':{}}", "*expected a name*" },
    { nested, "*expected metadata*" },
    { "{'w':{'dtype':'F32'}}", "the tensor 'w': it needs*" },
    { "{'w':{'shape':[],'shape':[]}}", "*'w': its shape is given twice" },
    { "{" ENTRY ("w", "F8_E4M3", "8", "0,8") "}", "*'w': the dtype F8_E4M3 is not supported*" },
    { "{" ENTRY ("w", "F32", "-2", "0,8") "}", "*'w': *a list of sizes, found -2*" },
    { "{" ENTRY ("w", "F32", "2", "0,18446744073709551624") "}", "*'w': *a list of offsets*" },
    { "{" ENTRY ("w", "F32", "4294967296,4294967296", "0,0") "}", "*'w': *over the limit*" },
    { "{" ENTRY ("w", "F32", "1,1,1,1,1,1,1,1,2", "0,8") "}", "*'w': *9 dimensions*" },
    { "{" ENTRY ("w", "F32", "2", "8,0") "}", "*'w': its shape needs 8 bytes*" },
    { "{" ENTRY ("w", "F32", "2", "4,12") "}", "*'w': it ends at byte 12*" },
    { "{" ENTRY ("w", "F32", "1", "4,8") "}", "*'w': the bytes before it*" },
    { "{" ENTRY ("w", "F32", "1", "0,4") "," ENTRY ("\\u0077", "F32", "1", "4,8") "}",
      "*'w': it is listed twice" },
    { "{" ENTRY ("b", "F32", "1", "4,8") "," ENTRY ("w", "F32", "2", "0,8") "}",
      "*'b': its data overlaps that of 'w'" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *pattern = g_strconcat ("*.safetensors: ", cases[i].message, NULL);
      guint64 length = cases[i].length > 0 ? cases[i].length : strlen (cases[i].header);
      g_autoptr (GError) error = NULL;

      g_assert_null (load_with_header (cases[i].header, length, &error));
      if (!g_pattern_match_simple (pattern, error->message))
        g_test_fail_printf ("expected %s, found %s", pattern, error->message);
    }
}

static void
test_reals_read_back (void)
{
  g_autoptr (GString) text = g_string_new (NULL);

  anf_text_append_real (text, 0.1f, TRUE);
  g_assert_cmpstr (text->str, ==, "0.1");
  anf_text_append_real (g_string_truncate (text, 0), -0.0, TRUE);
  g_assert_cmpstr (text->str, ==, "-0.0");
  for (guint i = 0; i < 1000; i++)
    {
      double value = g_test_rand_double_range (-1, 1) / g_test_rand_double ();

      anf_text_append_real (g_string_truncate (text, 0), value, FALSE);
      g_assert_cmpfloat (g_ascii_strtod (text->str, NULL), ==, value);
    }
}

static void
test_text_cannot_drive_a_terminal (void)
{
  g_autofree char *printable = anf_text_printable ("层\x1b[2J\xc2\x9b\xff\n");

  g_assert_cmpstr (printable, ==, "层\\x1b[2J\\xc2\\x9b\\xff\n");
}

static void
test_drafts_never_overwrite (void)
{
  g_autofree char *folder = g_dir_make_tmp ("anfora-XXXXXX", NULL);
  g_autofree char *path = g_build_filename (folder, "file", NULL);
  g_autoptr (AnfFileDraft) first = anf_file_draft_new (folder, NULL);
  g_autoptr (AnfFileDraft) second = anf_file_draft_new (folder, NULL);
  g_autoptr (GError) error = NULL;
  g_autofree char *contents = NULL;
  gsize length;

  g_assert_true (anf_file_draft_append (first, "first", 5, NULL));
  g_assert_false (g_file_test (path, G_FILE_TEST_EXISTS));
  g_assert_true (anf_file_draft_publish (first, path, NULL));
  g_assert_false (anf_file_draft_publish (second, path, &error));
  g_assert_error (error, G_FILE_ERROR, G_FILE_ERROR_EXIST);
  contents = anf_file_read (path, G_MAXSIZE, &length, NULL);
  g_assert_cmpstr (contents, ==, "first");

  g_clear_pointer (&first, anf_file_draft_free);
  g_clear_pointer (&second, anf_file_draft_free);
  g_assert_no_errno (g_unlink (path));
  g_assert_no_errno (g_rmdir (folder));
}

static void
count_task (gint64 task, gpointer counts)
{
  ((guint *) counts)[task]++;
}

static gboolean
each_task_runs_once (void)
{
  for (guint n_tasks = 0; n_tasks < 500; n_tasks++)
    {
      guint counts[500] = { 0 };

      anf_parallel_for (n_tasks, count_task, counts);
      for (guint i = 0; i < G_N_ELEMENTS (counts); i++)
        if (counts[i] != (i < n_tasks))
          return FALSE;
    }
  return TRUE;
}

static void
test_pool_survives_fork (void)
{
  pid_t child;
  int status;

  anf_pool_set_threads (3);
  g_assert_true (each_task_runs_once ());
  g_usleep (10000);
  child = fork ();
  if (child == 0)
    _exit (!each_task_runs_once ());
  g_assert_cmpint (waitpid (child, &status, 0), ==, child);
  g_assert_cmpint (status, ==, 0);
}

static void
remove_and_free (gpointer path)
{
  g_remove (path);
  g_free (path);
}

/* What it makes is removed when the test ends, the last first. */
static void
write_setting (const char *root, const char *file, const char *text)
{
  char *path = g_build_filename (root, file, NULL), *folder = g_path_get_dirname (path);

  g_test_queue_destroy (remove_and_free, folder);
  g_test_queue_destroy (remove_and_free, path);
  g_assert_cmpint (g_mkdir_with_parents (folder, 0700), ==, 0);
  g_assert_true (g_file_set_contents (path, text, -1, NULL));
}

static void
test_quota (void)
{
  char *root = g_dir_make_tmp (NULL, NULL);

  g_test_queue_destroy (remove_and_free, root);
  write_setting (root, "a/cpu.max", "250000 100000\n");
  write_setting (root, "a/b/cpu.max", "max 100000\n");
  write_setting (root, "a/c/cpu.max", "50000 100000\n");
  write_setting (root, "cpu/cpu.cfs_quota_us", "400000\n");
  write_setting (root, "cpu/cpu.cfs_period_us", "100000\n");
  write_setting (root, "cpu/free/cpu.cfs_quota_us", "-1\n");
  write_setting (root, "cpu/free/cpu.cfs_period_us", "100000\n");
  g_assert_cmpuint (anf_cpus_read_quota ("0::/a/b\n", root), ==, 3);
  g_assert_cmpuint (anf_cpus_read_quota ("0::/a/c\n", root), ==, 1);
  g_assert_cmpuint (anf_cpus_read_quota ("5:cpuset:/a\n4:cpu,cpuacct:/free\n", root), ==, 4);
  g_assert_cmpuint (anf_cpus_read_quota ("4:cpu:/not/mounted\n", root), ==, 4);
  g_assert_cmpuint (anf_cpus_read_quota ("0::/\nnonsense\n", root), ==, G_MAXUINT);
}

static void
test_recycled_memory_has_one_user (void)
{
  g_autoptr (GPtrArray) tensors = anf_tensor_array_new ();

  for (guint i = 0; i < 200; i++)
    {
      gint64 length = g_test_rand_int_range (0, 3) + (1 << 20);
      AnfTensor *tensor = anf_tensor_new (ANF_DTYPE_UINT8, 1, &length, NULL);

      g_assert_cmpuint ((guintptr) tensor->data % ANF_ALIGNMENT, ==, 0);
      ((guint8 *) tensor->data)[length - 1] = 1;
      for (guint k = 0; k < tensors->len; k++)
        g_assert_true (((AnfTensor *) tensors->pdata[k])->data != tensor->data);
      g_ptr_array_add (tensors, tensor);
      if (g_test_rand_int_range (0, 4) == 0)
        g_ptr_array_set_size (tensors, g_test_rand_int_range (0, (gint) tensors->len));
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/tensor/oversized", test_oversized_tensors_are_refused);
  g_test_add_func ("/tensor/recycled", test_recycled_memory_has_one_user);
  g_test_add_func ("/npy/round-trip", test_npy_round_trip_and_truncation);
  g_test_add_func ("/safetensors/round-trip", test_safetensors_round_trip_and_truncation);
  g_test_add_func ("/safetensors/other-writers", test_safetensors_of_other_writers);
  g_test_add_func ("/safetensors/bad-files", test_bad_safetensors_are_refused);
  g_test_add_func ("/text/reals", test_reals_read_back);
  g_test_add_func ("/text/printable", test_text_cannot_drive_a_terminal);
  g_test_add_func ("/file/drafts", test_drafts_never_overwrite);
  g_test_add_func ("/pool/quota", test_quota);
  g_test_add_func ("/pool/fork", test_pool_survives_fork);
  return g_test_run ();
}
