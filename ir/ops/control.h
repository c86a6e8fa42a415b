/* What passes and the runtime need to know of calls and branches. */
#pragma once

#include "ir/op.h"

/* The graphs of a call or an If are applied to its arguments from this one on. */
static inline guint
anf_node_first_passed_arg (const AnfNode *node)
{
  return anf_node_op (node) == &anf_op_if ? ANF_IF_FIRST_CAPTURE : 0;
}

/* The branch that an If takes on @condition. */
AnfGraph *anf_if_choose (const AnfNode *node, const AnfTensor *condition, GError **error);
