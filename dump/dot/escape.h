/* Users' text, spelled so that Graphviz shows it as it is. Both functions cut it to @max_chars
 * characters, the last of which is then an ellipsis. */
#pragma once

#include <glib.h>

void anf_escape_html (const char *text, guint max_chars, GString *out);
void anf_escape_tooltip (const char *text, guint max_chars, GString *out);
