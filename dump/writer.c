#include "dump/writer.h"

#include "core/error.h"
#include "core/file.h"
#include "dump/data.h"
#include "dump/onnx/onnx.h"
#include "dump/text/text.h"

gboolean
anf_writer_check_path (const char *path, GError **error)
{
  return anf_file_has_extension (path, ".ir") || anf_file_has_extension (path, ".onnx")
         || anf_fail (error, ANF_ERROR_UNSUPPORTED,
                      "cannot write %s: only .ir and .onnx files can be written", path);
}

static gboolean
write_ir (AnfModule *module, const char *path, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (path);
  g_autoptr (GString) text = NULL;

  anf_data_name_files (module, TRUE);
  text = anf_text_print (module);
  return anf_data_store (module, folder, NULL, error)
         && anf_file_write (path, text->str, text->len, error);
}

static gboolean
write_onnx (const AnfModule *module, const char *path, GError **error)
{
  g_autoptr (GBytes) bytes = anf_onnx_encode (module, error);

  return bytes != NULL
         && anf_file_write (path, g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), error);
}

gboolean
anf_module_write (AnfModule *module, const char *path, GError **error)
{
  return anf_file_has_extension (path, ".onnx") ? write_onnx (module, path, error)
                                                : write_ir (module, path, error);
}
