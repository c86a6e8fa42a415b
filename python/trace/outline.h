/* From a trace to a module. */
#pragma once

#include "python/trace/slice.h"

typedef struct
{
  GPtrArray *inputs;  /* given to the slice, and not as constants */
  GPtrArray *results; /* NULL if the entry has not ended */
  const AnfAttrs *return_attrs;
  const AnfStep *failed; /* becomes the module's failed_node; may be NULL */
} AnfEntryGraph;

/* Routes @slice, whose root is the trace's entry, and makes a graph of each region that it needs.
 * Ids count up through the text. A region that has not ended gets no Return. */
AnfModule *anf_slice_outline (AnfSlice *slice, const AnfEntryGraph *entry);
