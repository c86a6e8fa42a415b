/* Working out types. */
#pragma once

#include "ir/rewriter.h"

/* Checks what can be checked of a CNode without types: what it applies, and the count and kinds of
 * its arguments and attributes. */
gboolean anf_node_check_form (const AnfNode *node, GError **error);

/* The type of a CNode whose arguments, and the graphs among them, are typed. Errors give only the
 * cause. */
AnfType *anf_node_infer (const AnfNode *node, GError **error);

/* Checks that @inferred @fits the type that @node has, if it has one. */
gboolean anf_node_check_declared_type (const AnfNode *node, const AnfType *inferred,
                                       gboolean (*fits) (const AnfType *, const AnfType *),
                                       GError **error);

/* Types all that the entry reaches, from its parameters down, and removes the other graphs. A graph
 * that is used with several signatures is cloned for each. The module has been verified.
 *
 * @fold, which may be NULL, is tried on each node of the entry once it is typed, so that what it
 * works out helps to type the nodes that follow. */
gboolean anf_infer_types (AnfRewriter *rewriter, const AnfRule *fold, GError **error);
