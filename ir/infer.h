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

/* The result type of a typed @graph, applied to the arguments of @node from @first_arg on. */
AnfType *anf_graph_infer_application (const AnfGraph *graph, const AnfNode *node, guint first_arg,
                                      GError **error);

/* Types all that the entry reaches, from its parameters down, and removes the other graphs. A graph
 * that is used with several signatures is cloned for each. The module has been verified. */
gboolean anf_infer_types (AnfRewriter *rewriter, GError **error);
