/* The work that an op stands for, whichever kernel does it. docs/profiling.md lists the counts. */
#pragma once

#include "ir/op.h"

/* The types are static. @group is the graph of a fused group, and NULL for any other op. */
double anf_call_count_flops (const AnfCall *call, const AnfGraph *group,
                             const AnfTensorType *result);

/* That it reads and writes, if it touches each once. */
double anf_call_count_bytes (const AnfCall *call, const AnfTensorType *result);
