/* Reading the record of a profile, and profiling a snapshot as it is. */
#include "tests/support.h"

#include "core/file.h"
#include "debug/profile/profile.h"

#include <glib/gstdio.h>
#include <math.h>

#define SNAPSHOT "19_execute_0001.ir"
#define RECORD "19_execute_0001" ANF_PROFILE_SUFFIX

static AnfDump *
open_fixture (const char *name)
{
  g_autofree char *path = g_test_build_filename (G_TEST_DIST, "fixtures", name, NULL);
  g_autoptr (GError) error = NULL;
  AnfDump *dump = anf_dump_open (path, &error);

  g_assert_no_error (error);
  return dump;
}

static void
check_fixture (const AnfProfile *profile)
{
  const AnfNodeProfile *product, *logarithm;

  g_assert_nonnull (profile);
  g_assert_cmpuint (g_hash_table_size (profile->nodes), ==, 3);
  product = g_hash_table_lookup (profile->nodes, "product");
  logarithm = g_hash_table_lookup (profile->nodes, "logarithm");
  g_assert_cmpint (product->n_runs, ==, 1);
  g_assert_cmpfloat (product->flops, ==, 16);
  g_assert_cmpfloat (product->bytes, ==, 48);
  g_assert_cmpfloat (product->summary.mean, ==, 5);
  g_assert_cmpint (product->summary.bins[ANF_SUMMARY_BINS - 1], ==, 1);
  g_assert_cmpint (logarithm->summary.n_elements, ==, 4);
  g_assert_cmpint (logarithm->summary.n_nan, ==, 1);
  g_assert_true (isnan (logarithm->summary.first[0]));
  g_assert_cmpfloat (logarithm->summary.first[1], ==, -INFINITY);
}

static void
test_recorded (void)
{
  g_autoptr (AnfDump) dump = open_fixture ("profile-1");
  g_autoptr (AnfProfile) profile = anf_profile_read (anf_dump_snapshot (dump, 0));

  check_fixture (profile);
}

static char *
copy_file (const char *folder, const char *name, gboolean is_edited, const char *old,
           const char *new)
{
  g_autofree char *source =
      g_test_build_filename (G_TEST_DIST, "fixtures", "profile-1", name, NULL);
  g_autofree char *contents = test_read (source);
  g_autoptr (GString) text = g_string_new (contents);
  char *path = g_build_filename (folder, name, NULL);

  if (is_edited)
    g_assert_cmpuint (g_string_replace (text, old, new, 0), >, 0);
  g_assert_true (anf_file_write (path, text->str, text->len, NULL));
  return path;
}

static gboolean
survives_edit (const char *name, const char *old, const char *new)
{
  g_autofree char *folder = g_dir_make_tmp (NULL, NULL);
  g_autofree char *path = copy_file (folder, SNAPSHOT, g_str_equal (name, SNAPSHOT), old, new);
  g_autofree char *record = copy_file (folder, RECORD, g_str_equal (name, RECORD), old, new);
  g_autoptr (AnfProfile) profile = anf_profile_read (&(AnfSnapshot){ path });

  g_assert_cmpint (g_remove (path) | g_remove (record) | g_rmdir (folder), ==, 0);
  return profile != NULL;
}

static void
test_edited (void)
{
  g_autofree char *nest = g_strnfill (1000000, '[');

  g_assert_true (survives_edit (SNAPSHOT, "\n", "\r\n"));
  g_assert_true (survives_edit (RECORD, "{\"format\"", "\xef\xbb\xbf{\"new\":1,\r\n\"format\""));
  g_assert_false (survives_edit (SNAPSHOT, "Log", "Exp"));
  g_assert_false (survives_edit (RECORD, "\"version\":1", "\"version\":2"));
  g_assert_false (survives_edit (RECORD, "\"runs\":1", "\"runs\":\"one\""));
  g_assert_false (survives_edit (RECORD, "\"flops\":", "\"flops\":-"));
  g_assert_false (survives_edit (RECORD, "\"f32\"", "\"f33\""));
  g_assert_false (survives_edit (RECORD, "\"shape\":[", "\"shape\":[99999999999,99999999999,"));
  g_assert_false (survives_edit (RECORD, "\"histogram\":[", "\"histogram\":[1,"));
  g_assert_false (survives_edit (RECORD, "\"nodes\":[", "\"nodes\":[3,"));
  g_assert_false (survives_edit (RECORD, "]}\n", ""));
  g_assert_false (survives_edit (RECORD, "]}\n", nest));
}

static void
test_measured (void)
{
  g_autoptr (AnfDump) dump = open_fixture ("profile-1");
  g_autoptr (AnfProfile) profile = anf_profile_snapshot (
      anf_dump_snapshot (dump, 0), &(AnfRunOptions) ANF_RUN_OPTIONS_INIT, NULL);

  check_fixture (profile);
  g_assert_false (profile->is_interpreted);
}

static void
test_stopped (void)
{
  g_autoptr (AnfDump) dump = open_fixture ("loop.ir");
  const AnfSnapshot *snapshot = anf_dump_snapshot (dump, 0);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (AnfProfile) profile = NULL;
  g_autoptr (GError) error = NULL;
  AnfRunOptions options = ANF_RUN_OPTIONS_INIT;

  options.inputs = (AnfInputOptions){ .shapes = (char *[]){ "rows=5,2", NULL }, .has_seed = TRUE };
  options.cancellable = cancellable;
  profile = anf_profile_snapshot (snapshot, &options, &error);
  g_assert_no_error (error);
  g_assert_true (profile->is_interpreted);
  g_assert_cmpint (((AnfNodeProfile *) g_hash_table_lookup (profile->nodes, "next"))->n_runs, ==,
                   5);

  options.most_trips = 2;
  g_assert_null (anf_profile_snapshot (snapshot, &options, &error));
  g_assert_nonnull (error);
  g_clear_error (&error);

  g_cancellable_cancel (cancellable);
  g_assert_null (anf_profile_snapshot (snapshot, &options, &error));
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/profile/recorded", test_recorded);
  g_test_add_func ("/profile/edited", test_edited);
  g_test_add_func ("/profile/measured", test_measured);
  g_test_add_func ("/profile/stopped", test_stopped);
  return g_test_run ();
}
