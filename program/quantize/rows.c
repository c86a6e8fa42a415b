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
  AnfNpyHeader header;
  AnfTensorType type;
};

void
anf_rows_free (AnfRows *rows)
{
  if (rows->fd >= 0)
    close (rows->fd);
  g_free (rows->path);
  g_free (rows);
}

static gboolean
read_type (AnfRows *rows, const char *start, gsize length, gsize file_bytes, GError **error)
{
  if (length == 0)
    return anf_fail (error, ANF_ERROR_INVALID, "the file is empty; write it with numpy.save()");
  if (!anf_npy_parse_header (start, length, file_bytes, &rows->header, error))
    return FALSE;
  rows->type = (AnfTensorType){ .dtype = rows->header.dtype, .rank = rows->header.rank };
  memcpy (rows->type.dims, rows->header.dims, sizeof rows->type.dims);
  return rows->type.rank > 0
         || anf_fail (error, ANF_ERROR_TYPE,
                      "it holds one number, and not an array with samples along axis 0");
}

AnfRows *
anf_rows_open (const char *path, GError **error)
{
  g_autoptr (AnfRows) rows = g_new (AnfRows, 1);
  struct stat status;
  gsize length;
  g_autofree char *start = anf_file_read (path, LONGEST_HEADER, &length, error);

  *rows = (AnfRows){ g_strdup (path), -1 };
  if (start == NULL)
    return NULL;
  rows->fd = open (path, O_RDONLY | O_CLOEXEC);
  if (rows->fd < 0 || fstat (rows->fd, &status) != 0)
    {
      anf_file_fail (error, "read", path);
      return NULL;
    }
  if (read_type (rows, start, length, status.st_size, error))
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
          pread (rows->fd, out + done, length - done, (off_t) rows->header.length + offset + done));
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
  gint64 n_pieces = rows->header.fortran_order ? row_elements : 1,
         piece = row_bytes / MAX (n_pieces, 1);
  g_autofree char *elements = anf_alloc (count * row_bytes, error);
  AnfNpyHeader part = rows->header;

  for (gint64 i = 0; elements != NULL && i < n_pieces; i++)
    if (!read_bytes (rows, (i * type->dims[0] + first) * piece, count * piece,
                     elements + i * count * piece, error))
      return NULL;
  part.dims[0] = count;
  return elements != NULL ? anf_npy_decode (&part, elements, error) : NULL;
}
