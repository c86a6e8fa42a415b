/* Graphviz files, which docs/dot-format.md describes. Any thread may call these. */
#pragma once

#include "ir/graph.h"

/* A drawing in the ANF style. The same module always gives the same text. */
GString *anf_dot_print (const AnfModule *module);

/* Reads our drawings, MindSpore's, or any directed graph. The module has a producer, so it is only
 * looked at. @text ends in a NUL that @length doesn't count. */
AnfModule *anf_dot_parse (const char *text, gsize length, const char *path, GError **error);
