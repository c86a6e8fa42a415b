/* The nodes that a user's words stand for, though passes have since fused or replaced them. */
#pragma once

#include "ir/graph.h"

typedef struct
{
  const AnfModule *original; /* typed */
  const GPtrArray *events;   /* all that led from there to the next */
  const AnfModule *current;
} AnfAncestry;

/* CNodes of the current module, at least one. @spec is an id, a name or a scope, "file.py:LINE", a
 * pattern or a glob: the first of these that fits. Errors give only the cause. */
GPtrArray *anf_select_nodes (const AnfAncestry *ancestry, const char *spec, GError **error);
