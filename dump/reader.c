#include "dump/reader.h"

#include "core/error.h"
#include "core/file.h"
#include "core/text.h"
#include "dump/onnx/onnx.h"
#include "dump/text/text.h"

typedef struct
{
  const char *extension;
  gboolean is_text;
  AnfModule *(*parse) (const char *contents, gsize length, const char *path, GError **error);
} Reader;

static const Reader readers[] = {
  { ".ir", TRUE, anf_text_parse },
  { ".onnx", FALSE, anf_onnx_parse },
};

static const Reader *
find_reader (const char *path)
{
  for (guint i = 0; i < G_N_ELEMENTS (readers); i++)
    if (anf_file_has_extension (path, readers[i].extension))
      return &readers[i];
  return NULL;
}

gboolean
anf_reader_knows (const char *path)
{
  return find_reader (path) != NULL;
}

AnfModule *
anf_module_read (const char *path, GError **error)
{
  const Reader *reader = find_reader (path);
  g_autofree char *contents = NULL;
  gsize length;

  if (g_file_test (path, G_FILE_TEST_IS_DIR))
    return anf_fail_null (error, ANF_ERROR_INVALID,
                          "%s is a folder; name one of its files, which 'irview ls' lists", path);
  if (reader == NULL && g_file_test (path, G_FILE_TEST_EXISTS))
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED, "%s: only .ir and .onnx files can be read",
                          path);
  contents = anf_file_read (path, reader != NULL ? G_MAXSIZE : 0, &length, error);
  if (contents == NULL || reader == NULL)
    return NULL;
  if (reader->is_text)
    contents = anf_text_decode (contents, &length, error);
  if (contents == NULL)
    {
      g_prefix_error (error, "%s: ", path);
      return NULL;
    }
  return reader->parse (contents, length, path, error);
}
