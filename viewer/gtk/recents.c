#include "viewer/gtk/recents.h"

#include "core/file.h"

#define MOST_RECENTS 10
#define MOST_BYTES 65536

/* It holds a URI on each line, so any path fits. */
static char *
get_file (void)
{
  return g_build_filename (g_get_user_state_dir (), "irview", "recent", NULL);
}

GStrv
anf_recents_list (void)
{
  g_autoptr (GStrvBuilder) paths = g_strv_builder_new ();
  g_autofree char *file = get_file ();
  gsize length;
  g_autofree char *text = anf_file_read (file, MOST_BYTES, &length, NULL);
  g_auto (GStrv) uris = g_uri_list_extract_uris (text != NULL ? text : "");

  for (guint i = 0; uris[i] != NULL && i < MOST_RECENTS; i++)
    {
      g_autofree char *path = g_filename_from_uri (uris[i], NULL, NULL);

      if (path != NULL && g_file_test (path, G_FILE_TEST_EXISTS))
        g_strv_builder_add (paths, path);
    }
  return g_strv_builder_end (paths);
}

static void
append_uri (GString *text, const char *path)
{
  g_autofree char *uri = g_filename_to_uri (path, NULL, NULL);

  if (uri != NULL)
    g_string_append_printf (text, "%s\n", uri);
}

void
anf_recents_add (const char *path)
{
  g_auto (GStrv) earlier = anf_recents_list ();
  g_autofree char *absolute = g_canonicalize_filename (path, NULL);
  g_autofree char *file = get_file ();
  g_autofree char *folder = g_path_get_dirname (file);
  g_autoptr (GString) text = g_string_new (NULL);

  append_uri (text, absolute);
  for (char **other = earlier; *other != NULL; other++)
    if (!g_str_equal (*other, absolute))
      append_uri (text, *other);
  g_mkdir_with_parents (folder, 0700);
  anf_file_write (file, text->str, text->len, NULL);
}
