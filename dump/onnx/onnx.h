/* Reading ONNX models and tensors. */
#pragma once

#include "ir/graph.h"

/* Only the inputs and constants get types: infer gives the rest. Errors cite @path, beside which
 * external weights are looked for. */
AnfModule *anf_onnx_parse (const char *contents, gsize length, const char *path, GError **error);

/* A .pb file that holds one tensor. */
AnfTensor *anf_onnx_load_tensor (const char *path, GError **error);
