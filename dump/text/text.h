/* Our .ir format, which docs/ir-format.md describes. */
#pragma once

#include "ir/graph.h"

#define ANF_TEXT_MAGIC "anfora-ir"
#define ANF_TEXT_VERSION 1

GString *anf_text_print (const AnfModule *module);

/* "%5(a) = Sub(%0, %4) {…} : f32[]", or the like for a parameter or a constant, without its
 * placement or provenance. */
void anf_text_append_node (const AnfNode *node, GString *out);

/* The same, but without another compiler's attributes, which can fill several lines, and with only
 * the first of very many arguments. */
void anf_text_append_node_briefly (const AnfNode *node, GString *out);

/* "1.0", "[1, 2]" or 'file "data/….npy"', for a node that has a value. */
void anf_text_append_value (const AnfNode *node, GString *out);

/* "offset 4096 kernel conv-avx2", or nothing for a node without a placement. */
void anf_text_append_placement (const AnfNode *node, GString *out);

/* Checks syntax and names, but not types, so that a broken graph can still be opened. @text ends in
 * a NUL that @length doesn't count. Errors cite @path. A text that is cut short gives what there
 * is, and the error as the first warning. Its graphs may then lack their Return, or be empty. */
AnfModule *anf_text_parse (const char *text, gsize length, const char *path, GError **error);

/* The same for a text on the heap that will only be freed afterwards. Its memory is given back as
 * the module grows. */
AnfModule *anf_text_consume (const char *text, gsize length, const char *path, GError **error);

/* Reads no further than the header. The graphs of the module are empty. */
AnfModule *anf_text_parse_header (const char *text, gsize length, const char *path, GError **error);
