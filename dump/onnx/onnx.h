/* Reading and writing ONNX models, and reading tensors. */
#pragma once

#include "ir/graph.h"

/* Fails only if the file is malformed. Nodes that can't be translated become opaque, and the module
 * gets a refusal. Errors cite @path, beside which external weights are looked for. @contents are on
 * the heap, and their memory is given back, so they can only be freed afterwards. */
AnfModule *anf_onnx_parse (const char *contents, gsize length, const char *path, GError **error);

/* The contents of an .onnx file. The module is typed, and its constants are loaded. */
GBytes *anf_onnx_encode (const AnfModule *module, GError **error);

/* A .pb file that holds one tensor. */
AnfTensor *anf_onnx_load_tensor (const char *path, GError **error);
