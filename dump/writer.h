/* Saving a model, in the format that its file's name asks for. */
#pragma once

#include "ir/graph.h"

gboolean anf_writer_check_path (const char *path, GError **error);

/* An .onnx file, which takes a typed module with its constants loaded, or an .ir file with the
 * loaded tensors in data/ beside it. */
gboolean anf_module_write (AnfModule *module, const char *path, GError **error);
