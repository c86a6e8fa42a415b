/* Finding the node at which a snapshot parts from the one before. */
#pragma once

#include "debug/run/record.h"

/* @after has not ended as @before did. Gives what is to blame, or else a @note on the rounding that
 * explains it. Fails only if it is cancelled. */
gboolean anf_locate_fault (const AnfRecord *before, const AnfRecord *after, GPtrArray *inputs,
                           AnfFinding **finding, char **note, GError **error);
