/* XLA's buffer assignment and live ranges, as a memory plan. */
#pragma once

#include "dump/plan.h"

/* They replace the ".txt" of the module that they are about. */
#define ANF_HLO_BUFFERS_SUFFIX "-buffer-assignment.txt"
#define ANF_HLO_RANGES_SUFFIX "-live-range.txt"

/* The path of a buffer assignment, with @suffix for its own. */
char *anf_hlo_buffers_sibling (const char *path, const char *suffix);

/* An AnfPlanReader for a buffer assignment. It reads the live ranges beside it too. */
AnfMemoryPlan *anf_hlo_buffers_read (const char *path, AnfModule *module, GError **error);
