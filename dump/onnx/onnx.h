/* Reading ONNX models and tensors. */
#pragma once

#include "ir/graph.h"

/* Fails only if the file is malformed. Nodes that can't be translated become opaque, and the module
 * gets a refusal. Errors cite @path, beside which external weights are looked for. */
AnfModule *anf_onnx_parse (const char *contents, gsize length, const char *path, GError **error);

/* A .pb file that holds one tensor. */
AnfTensor *anf_onnx_load_tensor (const char *path, GError **error);
