#include "core/file.h"

#include "core/error.h"
#include "core/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct _AnfFileDraft
{
  int fd;
  char *folder;
  char *hidden_path; /* NULL while the file has no name */
};

gboolean
anf_file_fail (GError **error, const char *verb, const char *path)
{
  int cause = errno;

  g_set_error (error, G_FILE_ERROR, g_file_error_from_errno (cause), "cannot %s %s: %s", verb, path,
               g_strerror (cause));
  return FALSE;
}

static char *
read_descriptor (int fd, const char *path, gsize limit, gsize *length, GError **error)
{
  g_autofree char *contents = NULL;
  struct stat status;
  gsize size;

  if (fstat (fd, &status) != 0 || !S_ISREG (status.st_mode))
    return anf_fail_null (error, ANF_ERROR_INVALID, "cannot read %s: it is not a regular file",
                          path);
  size = MIN ((gsize) status.st_size, limit);
  contents = anf_alloc (size + 1, error);
  if (contents == NULL)
    {
      g_prefix_error (error, "cannot read %s: ", path);
      return NULL;
    }
  anf_prefer_huge_pages (contents, size);
  for (*length = 0; *length < size;)
    {
      gssize count = TEMP_FAILURE_RETRY (read (fd, contents + *length, size - *length));

      if (count < 0)
        {
          anf_file_fail (error, "read", path);
          return NULL;
        }
      if (count == 0)
        break;
      *length += count;
    }
  contents[*length] = '\0';
  return g_steal_pointer (&contents);
}

char *
anf_file_read (const char *path, gsize limit, gsize *length, GError **error)
{
  /* Without O_NONBLOCK, opening a FIFO would wait for ever. */
  int fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  char *contents;

  if (fd < 0)
    {
      anf_file_fail (error, "read", path);
      return NULL;
    }
  contents = read_descriptor (fd, path, limit, length, error);
  close (fd);
  return contents;
}

void
anf_file_release (const char *start, const char *end)
{
  gsize page = sysconf (_SC_PAGESIZE);

  start += -(guintptr) start % page;
  end -= (guintptr) end % page;
  if (start < end)
    madvise ((gpointer) start, end - start, MADV_DONTNEED);
}

gint64
anf_file_stamp (const char *path)
{
  struct stat status;

  if (stat (path, &status) != 0)
    return 0;
  return (gint64) (status.st_mtim.tv_sec * G_GUINT64_CONSTANT (1000000000) + status.st_mtim.tv_nsec
                   + status.st_size);
}

gboolean
anf_files_are_equal (const char *a, const char *b)
{
  g_autofree char *first = NULL, *second = NULL;
  struct stat status[2];
  gsize lengths[2];

  if (stat (a, &status[0]) != 0 || stat (b, &status[1]) != 0
      || status[0].st_size != status[1].st_size)
    return FALSE;
  first = anf_file_read (a, G_MAXSIZE, &lengths[0], NULL);
  second = anf_file_read (b, G_MAXSIZE, &lengths[1], NULL);
  return first != NULL && second != NULL && lengths[0] == lengths[1]
         && memcmp (first, second, lengths[0]) == 0;
}

static gboolean
reads_next (FILE *file, const char *bytes, gsize length)
{
  char chunk[1 << 16];

  for (gsize done = 0, count; done < length; done += count)
    {
      count = MIN (sizeof chunk, length - done);
      if (fread (chunk, 1, count, file) != count || memcmp (chunk, bytes + done, count) != 0)
        return FALSE;
    }
  return TRUE;
}

gboolean
anf_file_holds (const char *path, const GString *header, gconstpointer data, gsize length)
{
  FILE *file = g_file_test (path, G_FILE_TEST_IS_REGULAR) ? fopen (path, "re") : NULL;
  gboolean holds = file != NULL && reads_next (file, header->str, header->len)
                   && reads_next (file, data, length) && getc (file) == EOF;

  if (file != NULL)
    fclose (file);
  return holds;
}

/* Takes @folder, which is resolved, and may be NULL. */
static gboolean
lies_in (const char *real_path, char *folder)
{
  g_autofree char *prefix = folder != NULL ? g_build_filename (folder, "/", NULL) : NULL;

  g_free (folder);
  return prefix != NULL && g_str_has_prefix (real_path, prefix);
}

char *
anf_file_resolve_beside (const char *owner, const char *relative, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (owner);
  g_autofree char *path = g_build_filename (folder, relative, NULL);
  g_autofree char *real_owner = realpath (owner, NULL);
  g_autofree char *real_path = realpath (path, NULL);

  if (!g_path_is_absolute (relative))
    {
      if (real_path == NULL)
        {
          anf_file_fail (error, "read", path);
          return NULL;
        }
      if (lies_in (real_path, realpath (folder, NULL))
          || (real_owner != NULL && lies_in (real_path, g_path_get_dirname (real_owner))))
        return g_steal_pointer (&path);
    }
  return anf_fail_null (error, ANF_ERROR_INVALID,
                        "%s lies outside the folder %s; copy it in and name it by a relative path",
                        relative, folder);
}

gboolean
anf_file_has_extension (const char *path, const char *extension)
{
  gsize length = strlen (path), own = strlen (extension);

  return length >= own && g_ascii_strcasecmp (path + length - own, extension) == 0;
}

AnfFileDraft *
anf_file_draft_new (const char *folder, GError **error)
{
  g_autoptr (AnfFileDraft) draft = g_new0 (AnfFileDraft, 1);

  draft->folder = g_strdup (folder);
  /* An unnamed file can only be given a name through /proc. */
  draft->fd = access ("/proc/self/fd", F_OK) == 0
                  ? open (folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
                  : -1;
  if (draft->fd < 0)
    {
      draft->hidden_path = g_build_filename (folder, ".draft-XXXXXX", NULL);
      draft->fd = g_mkstemp_full (draft->hidden_path, O_WRONLY | O_CLOEXEC, 0666);
    }
  if (draft->fd < 0)
    {
      anf_file_fail (error, "write in", folder);
      g_clear_pointer (&draft->hidden_path, g_free);
      return NULL;
    }
  return g_steal_pointer (&draft);
}

gboolean
anf_file_draft_append (AnfFileDraft *draft, gconstpointer data, gsize length, GError **error)
{
  for (gsize done = 0; done < length;)
    {
      gssize count =
          TEMP_FAILURE_RETRY (write (draft->fd, (const char *) data + done, length - done));

      if (count < 0)
        return anf_file_fail (error, "write in", draft->folder);
      done += count;
    }
  return TRUE;
}

gboolean
anf_file_draft_publish (AnfFileDraft *draft, const char *path, GError **error)
{
  if (draft->hidden_path == NULL)
    {
      g_autofree char *self = g_strdup_printf ("/proc/self/fd/%d", draft->fd);

      return linkat (AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0
             || anf_file_fail (error, "write", path);
    }
  if (link (draft->hidden_path, path) == 0)
    return TRUE;

  /* FAT and some network file systems have no hard links. */
  if (errno == EEXIST || access (path, F_OK) == 0)
    errno = EEXIST;
  else if (rename (draft->hidden_path, path) == 0)
    {
      g_clear_pointer (&draft->hidden_path, g_free);
      return TRUE;
    }
  return anf_file_fail (error, "write", path);
}

static gboolean
check_replaceable (const char *path, GError **error)
{
  return !g_file_test (path, G_FILE_TEST_EXISTS) || g_file_test (path, G_FILE_TEST_IS_REGULAR)
         || anf_fail (error, ANF_ERROR_INVALID, "cannot write %s: it is not a regular file", path);
}

gboolean
anf_file_draft_replace (AnfFileDraft *draft, const char *path, GError **error)
{
  struct stat status;

  if (!check_replaceable (path, error))
    return FALSE;
  /* A private file stays private. Not every file system has modes, so this may fail. */
  if (stat (path, &status) == 0)
    fchmod (draft->fd, status.st_mode & ACCESSPERMS);
  if (fsync (draft->fd) != 0 && errno != EINVAL)
    return anf_file_fail (error, "write", path);
  /* Only a file that has a name can take another's. A random one would repeat in forked workers. */
  if (draft->hidden_path == NULL)
    {
      g_autofree char *hidden = NULL;

      if (fstat (draft->fd, &status) != 0)
        return anf_file_fail (error, "write", path);
      hidden = g_strdup_printf ("%s/.draft-%" G_GUINT64_FORMAT "-%" G_GINT64_FORMAT, draft->folder,
                                (guint64) status.st_ino, g_get_real_time ());
      if (!anf_file_draft_publish (draft, hidden, error))
        return FALSE;
      draft->hidden_path = g_steal_pointer (&hidden);
    }
  if (rename (draft->hidden_path, path) != 0)
    return anf_file_fail (error, "write", path);
  g_clear_pointer (&draft->hidden_path, g_free);
  return TRUE;
}

void
anf_file_draft_free (AnfFileDraft *draft)
{
  if (draft->fd >= 0)
    close (draft->fd);
  if (draft->hidden_path != NULL)
    unlink (draft->hidden_path);
  g_free (draft->hidden_path);
  g_free (draft->folder);
  g_free (draft);
}

gboolean
anf_file_write_with_header (const char *path, const GString *header, gconstpointer data,
                            gsize length, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (path);
  g_autoptr (AnfFileDraft) draft = NULL;
  g_autoptr (GError) cause = NULL;

  if (!check_replaceable (path, error))
    return FALSE;
  draft = anf_file_draft_new (folder, &cause);
  /* Only taking another file's place is worth waiting for the disk. */
  if (draft != NULL
      && (header == NULL || anf_file_draft_append (draft, header->str, header->len, &cause))
      && anf_file_draft_append (draft, data, length, &cause)
      && (anf_file_draft_publish (draft, path, NULL)
          || anf_file_draft_replace (draft, path, &cause)))
    return TRUE;

  /* The message may name only the folder, and ends with the cause. */
  g_set_error (error, cause->domain, cause->code, "cannot write %s%s", path,
               strrchr (cause->message, ':'));
  return FALSE;
}

gboolean
anf_file_write (const char *path, gconstpointer data, gsize length, GError **error)
{
  return anf_file_write_with_header (path, NULL, data, length, error);
}
