/* The text that Graphviz would show for a label, with a '\n' between its lines. */
#pragma once

#include <glib.h>

/* Rows are lines, and the cells of a row have a '\t' between them. */
char *anf_unescape_html (const char *html);

/* \N stands for @name. The fields of a record are lines. */
char *anf_unescape_label (const char *label, const char *name, gboolean is_record);

/* Undoes anf_escape_tooltip(). */
char *anf_unescape_tooltip (const char *tooltip);
