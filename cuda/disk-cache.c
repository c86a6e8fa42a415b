/* A file is the image and then its checksum, since the driver trusts whatever it is given. */
#include "cuda/disk-cache.h"

#include <string.h>

#define CHECKSUM_LENGTH 64

static char *
path_of (const char *recipe)
{
  g_autofree char *name = g_compute_checksum_for_string (G_CHECKSUM_SHA256, recipe, -1);

  return g_build_filename (g_get_user_cache_dir (), "anfora", "cuda", name, NULL);
}

GBytes *
anf_cuda_cache_read (const char *recipe)
{
  g_autofree char *path = path_of (recipe);
  g_autofree char *contents = NULL;
  g_autofree char *checksum = NULL;
  gsize length;

  if (!g_file_get_contents (path, &contents, &length, NULL) || length <= CHECKSUM_LENGTH)
    return NULL;
  length -= CHECKSUM_LENGTH;
  checksum = g_compute_checksum_for_data (G_CHECKSUM_SHA256, (const guchar *) contents, length);
  if (memcmp (checksum, contents + length, CHECKSUM_LENGTH) != 0)
    return NULL;
  return g_bytes_new_take (g_steal_pointer (&contents), length);
}

void
anf_cuda_cache_write (const char *recipe, GBytes *image)
{
  g_autofree char *path = path_of (recipe);
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *checksum = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, image);
  g_autoptr (GString) contents =
      g_string_new_len (g_bytes_get_data (image, NULL), g_bytes_get_size (image));

  g_string_append (contents, checksum);
  if (g_mkdir_with_parents (folder, 0700) != 0
      || !g_file_set_contents_full (
          path, contents->str, contents->len,
          G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, NULL))
    g_debug ("%s can't be written", path);
}
