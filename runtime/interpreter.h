/* The reference interpreter: it runs any stage's graph on the reference kernels, ignoring layouts
 * and memory plans, and is the oracle for everything else. */
#pragma once

#include "runtime/observer.h"

/* Returns the outputs. @module has been through infer, its constants are loaded, and @inputs fit
 * the entry's parameters. */
GPtrArray *anf_interpret (const AnfModule *module, AnfTensor *const *inputs, GError **error);

/* The same for any graph of it. The outputs may be inputs or weights, so they must not be changed.
 * @observer may be NULL. */
GPtrArray *anf_interpret_graph (const AnfGraph *graph, AnfTensor *const *inputs,
                                AnfObserver *observer, GError **error);
