/* Checking that a module keeps the IR's rules. */
#pragma once

#include "ir/graph.h"

typedef enum
{
  /* Order, uses, forms of nodes, nesting, and that planned buffers lie in their arena. */
  ANF_VERIFY_STRUCTURE,
  /* Also that every node has a type, which follows from its arguments'. */
  ANF_VERIFY_TYPES,
} AnfVerifyLevel;

/* Stops at the first fault, and records it as the module's failure. */
gboolean anf_module_verify (AnfModule *module, AnfVerifyLevel level, GError **error);
