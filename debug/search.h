/* The search box: finding nodes by whatever a person remembers of them. */
#pragma once

#include "ir/graph.h"

/* The nodes of @module, in the order of the text but with constants last, that @text fits as one
 * of:
 *
 *  - a pattern, if it has brackets with an op before them, a variable or a '|': "Relu(Add)";
 *  - some sizes in a row, anywhere in a shape: "64,56", "[1, 64, 56, 56]", "64x56x56";
 *  - an id or a source line: "%12", "net.py:31";
 *  - in any case, a part of an op, a name or a callee; or else an attribute's word, a part of a
 * scope or of a type.
 *
 * It fails only on a mistake in a pattern that fits nothing as plain text. */
GPtrArray *anf_module_search (const AnfModule *module, const char *text, GError **error);
