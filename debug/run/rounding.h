/* Telling rounding from a fault. A sum that cancels, or a comparison of nearly equal numbers within
 * a fused group, may differ by any amount and be right all the same. */
#pragma once

#include "debug/run/record.h"

/* Whether @node rounds on the way to its result. Any other has one right answer for its arguments,
 * even on a tie. */
gboolean anf_node_rounds_within (const AnfNode *node);

/* Whether slightly other @args move @result, which the reference gives for @node on them, by about
 * as much as @deviation. */
gboolean anf_rounding_explains (const AnfRecord *record, const AnfNode *node, GPtrArray *args,
                                const AnfTensor *result, const AnfDeviation *deviation);

/* For a note, on a node for which that held. */
char *anf_rounding_describe (const AnfNode *node);
