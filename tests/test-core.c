#include "core/file.h"
#include "core/npy.h"
#include "core/pool.h"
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
  g_autoptr (AnfDraft) first = anf_draft_new (folder, NULL);
  g_autoptr (AnfDraft) second = anf_draft_new (folder, NULL);
  g_autoptr (GError) error = NULL;
  g_autofree char *contents = NULL;
  gsize length;

  g_assert_true (anf_draft_append (first, "first", 5, NULL));
  g_assert_false (g_file_test (path, G_FILE_TEST_EXISTS));
  g_assert_true (anf_draft_publish (first, path, NULL));
  g_assert_false (anf_draft_publish (second, path, &error));
  g_assert_error (error, G_FILE_ERROR, G_FILE_ERROR_EXIST);
  contents = anf_file_read (path, G_MAXSIZE, &length, NULL);
  g_assert_cmpstr (contents, ==, "first");

  g_clear_pointer (&first, anf_draft_free);
  g_clear_pointer (&second, anf_draft_free);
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

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/tensor/oversized", test_oversized_tensors_are_refused);
  g_test_add_func ("/npy/round-trip", test_npy_round_trip_and_truncation);
  g_test_add_func ("/text/reals", test_reals_read_back);
  g_test_add_func ("/text/printable", test_text_cannot_drive_a_terminal);
  g_test_add_func ("/file/drafts", test_drafts_never_overwrite);
  g_test_add_func ("/pool/fork", test_pool_survives_fork);
  return g_test_run ();
}
