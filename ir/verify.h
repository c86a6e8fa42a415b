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

/* Whether a module that may lack types would get past infer. It is left as it is. */
gboolean anf_module_check (const AnfModule *module, GError **error);
