/* Gradients in a trace. They are asked for after the fact, so the steps that led to a value are
 * outlined again, as the graph of a Grad. */
#pragma once

#include "python/trace/trace.h"

/* Those of @candidates, in their order, that a gradient of @subject reaches. It goes no further
 * back than a candidate, or than the present trip of a loop. */
GPtrArray *anf_trace_find_sources (const AnfTrace *trace, AnfStep *subject, GPtrArray *candidates);

/* Adds a site whose parts are the value of @subject, and then the gradient of its sum for each of
 * @sources, which are visible and not empty. */
AnfStep *anf_trace_add_grad (AnfTrace *trace, const char *name, AnfStep *subject,
                             GPtrArray *sources);
