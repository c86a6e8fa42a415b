/* What differs between a node and its counterpart. Only what both files state is compared. */
#pragma once

#include "debug/matching.h"

gboolean anf_nodes_differ (const AnfMatching *matching, const AnfNode *before,
                           const AnfNode *after);

/* A line for each aspect: "type: f32[N] -> f32[1]". */
GStrv anf_nodes_describe_changes (const AnfMatching *matching, const AnfNode *before,
                                  const AnfNode *after);
