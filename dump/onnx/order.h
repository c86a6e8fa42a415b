#pragma once

#include "dump/onnx/importer.h"

/* The places of the nodes of a model's main @graph, each after those that it reads. That is the
 * file's order if the file is valid, but ONNX Runtime's quantiser overlooks what bodies read. */
GArray *anf_onnx_order_nodes (const Anf__Onnx__Graph *graph);
