/* The reference interpreter: it runs any stage's graph on the reference kernels, ignoring layouts
 * and memory plans, and is the oracle for everything else. */
#pragma once

#include "ir/graph.h"

/* Returns the outputs. @module has been through infer, its constants are loaded, and @inputs fit
 * the entry's parameters. */
GPtrArray *anf_interpret (const AnfModule *module, AnfTensor *const *inputs, GError **error);
