/* MindSpore's graphs as text: see docs/mindspore-format.md. */
#pragma once

#include "ir/graph.h"

/* Whether a file is MindSpore's, be it a graph or not. Its start is enough to tell. */
gboolean anf_mindspore_recognize (const char *contents, gsize length, const char *path);
gboolean anf_mindspore_is_graph (const char *contents, gsize length);

/* Fails only for the files that are not graphs. What else is wrong becomes a warning. @contents is
 * on the heap and will only be freed afterwards: its memory is given back as the module grows. */
AnfModule *anf_mindspore_parse (const char *contents, gsize length, const char *path,
                                GError **error);
