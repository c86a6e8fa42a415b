/* What each node and each of its inputs would be on int8. */
#pragma once

#include "ir/op.h"

typedef enum
{
  ANF_QUANT_ROLE_NONE, /* it has no integer form */
  ANF_QUANT_ROLE_PRODUCT,
  ANF_QUANT_ROLE_BIAS, /* the Add of a constant for each column, as the only reader of a MatMul */
  ANF_QUANT_ROLE_ACTIVATION,
  ANF_QUANT_ROLE_ADD,
  ANF_QUANT_ROLE_CONCAT,
  ANF_QUANT_ROLE_MOVING,    /* it only picks and moves elements, so they stay on their grid */
  ANF_QUANT_ROLE_AVERAGING, /* it rounds to its input's grid */
  ANF_QUANT_ROLE_OTHER,     /* its inputs and its output have grids of their own */
} AnfQuantRole;

AnfQuantRole anf_node_role (const AnfNode *node);

static inline gboolean
anf_node_passes_config_on (const AnfNode *node)
{
  return anf_node_role (node) == ANF_QUANT_ROLE_MOVING
         || anf_node_role (node) == ANF_QUANT_ROLE_AVERAGING;
}

typedef enum
{
  ANF_INPUT_FLOAT, /* it stays as it is */
  ANF_INPUT_INDEX,
  ANF_INPUT_DATA,
  ANF_INPUT_WEIGHTS,
  ANF_INPUT_BIAS,
} AnfInputRole;

AnfInputRole anf_input_role (const AnfNode *node, guint arg);

/* Whether @node takes its argument as a shape, an axis or an index. */
gboolean anf_input_is_index (const AnfNode *node, guint arg);

/* Whether @node gives one tensor, of floats. */
gboolean anf_node_is_float (const AnfNode *node);

/* The node that @node, a bias or an activation, can be fused after; or NULL. */
AnfNode *anf_fusable_producer (const AnfNode *node);

/* The reader that is fused with @node, as both are on int8; or NULL. */
AnfNode *anf_fused_reader (const AnfNode *node);
