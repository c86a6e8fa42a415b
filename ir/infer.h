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

/* Simplifies nodes as inference reaches them, so that what it works out helps to type the nodes
 * that follow, and a branch that these sizes rule out is never typed for them. */
typedef struct
{
  /* Tried before a node is typed. If it replaces the node, it adds the new ones to @added. */
  gboolean (*expand) (AnfRewriter *rewriter, AnfNode *node, GPtrArray *added);
  const AnfRule *fold; /* tried after */
} AnfFolder;

/* Types all that the entry reaches, from its parameters down, and removes the other graphs. A graph
 * that is used with several signatures is cloned for each. The module has been verified. @folder
 * may be NULL. */
gboolean anf_infer_types (AnfRewriter *rewriter, const AnfFolder *folder, GError **error);
