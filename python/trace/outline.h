/* From a trace to a module. */
#pragma once

#include "python/trace/trace.h"

/* Makes a graph of each region, except for calls that did no work. Ids count up through the text.
 * A region that has not ended gets no Return. The node for @failed, which may be NULL, becomes the
 * module's failed_node. */
AnfModule *anf_trace_outline (const AnfTrace *trace, const AnfStep *failed);
