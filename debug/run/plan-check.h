/* Checking a memory plan without running it. */
#pragma once

#include "debug/run/finding.h"

/* What is wrong with the plan of the verified @module, or NULL. If buffers overlap, @may_run, which
 * may be NULL, says whether that can do no worse than give wrong numbers. */
AnfFinding *anf_plan_check (const AnfSnapshot *snapshot, AnfModule *module, AnfDevice device,
                            GPtrArray *inputs, gboolean *may_run);
