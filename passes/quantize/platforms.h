/* The part of `dispatch` that decides what is quantised. */
#pragma once

#include "passes/quantize/request.h"

gboolean anf_assign_platforms (const AnfQuantRequest *request, AnfRewriter *rewriter,
                               GError **error);

/* Fails if @module has QuantizeLinear or DequantizeLinear nodes. */
gboolean anf_module_check_unquantized (const AnfModule *module, GError **error);
