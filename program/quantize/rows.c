/* Some rows are given to the .npy parser as a file of their own, under the same header with another
 * count. So byte orders and Fortran's order are that parser's business. */
#include "program/quantize/rows.h"

#include "core/error.h"
#include "core/file.h"
#include "core/npy.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* NumPy itself reads no more than 10,000 bytes of header. */
#define LONGEST_HEADER (1 << 16)

struct _AnfRows
{
  char *path;
  int fd;
  char *header;
  gsize header_length;
  gsize count_start, count_length; /* of the digits in it that count the rows */
  gboolean is_column_major;
  AnfTensorType type;
};

void
anf_rows_free (AnfRows *rows)
{
  if (rows->fd >= 0)
    close (rows->fd);
  g_free (rows->header);
  g_free (rows->path);
  g_free (rows);
}

/* @count has no more digits than the one that is there. */
static void
set_count (AnfRows *rows, gint64 count)
{
  for (gsize i = rows->count_length; i-- > 0; count /= 10)
    rows->header[rows->count_start + i] = (char) ('0' + count % 10);
}

/* Finds what it can in the first @length bytes, and returns the count of rows. Whatever is wrong
 * with them is for the parser to say. */
static gint64
scan_header (AnfRows *rows, gsize length)
{
  g_autoptr (GRegex) regex =
      g_regex_new ("['\"]shape['\"]\\s*:\\s*\\( *(\\d+)", G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  g_autofree char *dict = NULL;
  gsize start = length > 12 && rows->header[6] == 1 ? 10 : 12;
  guint32 dict_length = 0;
  int from, to;

  if (length <= start)
    return 0;
  memcpy (&dict_length, rows->header + 8, start - 8);
  rows->header_length = MIN (start + dict_length, length);
  dict = g_strndup (rows->header + start, rows->header_length - start);
  rows->is_column_major = strstr (dict, "True") != NULL;
  if (!g_regex_match (regex, dict, 0, &match) || !g_match_info_fetch_pos (match, 1, &from, &to))
    return 0;
  rows->count_start = start + from;
  rows->count_length = to - from;
  return g_ascii_strtoll (dict + from, NULL, 10);
}

static gboolean
read_type (AnfRows *rows, gsize length, gint64 file_bytes, GError **error)
{
  gint64 count = scan_header (rows, length);
  g_autoptr (AnfTensor) none = NULL;

  if (length == 0)
    return anf_fail (error, ANF_ERROR_INVALID, "the file is empty; write it with numpy.save()");
  set_count (rows, 0);
  none = anf_npy_parse (rows->header, length, error);
  if (none == NULL)
    return FALSE;
  if (none->rank == 0)
    return anf_fail (error, ANF_ERROR_TYPE,
                     "it holds one number, and not an array with samples along axis 0");
  rows->type = anf_tensor_type_of (none);
  rows->type.dims[0] = count;
  if (!anf_tensor_type_check (&rows->type, error))
    return FALSE;
  file_bytes -= (gint64) rows->header_length;
  return file_bytes >= anf_tensor_type_bytes (&rows->type)
         || anf_fail (error, ANF_ERROR_INVALID,
                      "the file is cut short: its shape needs %" G_GINT64_FORMAT
                      " bytes, and %" G_GINT64_FORMAT " are there",
                      anf_tensor_type_bytes (&rows->type), file_bytes);
}

AnfRows *
anf_rows_open (const char *path, GError **error)
{
  g_autoptr (AnfRows) rows = g_new (AnfRows, 1);
  struct stat status;
  gsize length;

  *rows = (AnfRows){ g_strdup (path), -1, anf_file_read (path, LONGEST_HEADER, &length, error) };
  if (rows->header == NULL)
    return NULL;
  rows->fd = open (path, O_RDONLY | O_CLOEXEC);
  if (rows->fd < 0 || fstat (rows->fd, &status) != 0)
    {
      anf_file_fail (error, "read", path);
      return NULL;
    }
  if (read_type (rows, length, status.st_size, error))
    return g_steal_pointer (&rows);
  g_prefix_error (error, "%s: ", path);
  return NULL;
}

const AnfTensorType *
anf_rows_get_type (const AnfRows *rows)
{
  return &rows->type;
}

/* @offset counts from the end of the header. */
static gboolean
read_bytes (const AnfRows *rows, gint64 offset, gint64 length, char *out, GError **error)
{
  for (gint64 done = 0, count; done < length; done += count)
    {
      count = TEMP_FAILURE_RETRY (
          pread (rows->fd, out + done, length - done, (off_t) rows->header_length + offset + done));
      if (count < 0)
        return anf_file_fail (error, "read", rows->path);
      if (count == 0)
        return anf_fail (error, ANF_ERROR_INVALID, "%s was cut short while it was being read",
                         rows->path);
    }
  return TRUE;
}

AnfTensor *
anf_rows_read (AnfRows *rows, gint64 first, gint64 count, GError **error)
{
  const AnfTensorType *type = &rows->type;
  gint64 row_elements = anf_dims_product (type->rank - 1, type->dims + 1);
  gint64 row_bytes = row_elements * (gint64) anf_dtype_size (type->dtype);
  /* In Fortran's order, each element of a row lies beside that of the next row. */
  gint64 n_pieces = rows->is_column_major ? row_elements : 1, piece = row_bytes / MAX (n_pieces, 1);
  gsize length = rows->header_length + count * row_bytes;
  g_autofree char *contents = anf_alloc (length, error);

  if (contents == NULL)
    return NULL;
  set_count (rows, count);
  memcpy (contents, rows->header, rows->header_length);
  for (gint64 i = 0; i < n_pieces; i++)
    if (!read_bytes (rows, (i * type->dims[0] + first) * piece, count * piece,
                     contents + rows->header_length + i * count * piece, error))
      return NULL;
  return anf_npy_parse (contents, length, error);
}
