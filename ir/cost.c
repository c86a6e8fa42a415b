#include "ir/cost.h"

static guint
count_ops (const AnfGraph *group)
{
  guint n_ops = 0;

  anf_graph_foreach_node (group, node)
    n_ops += anf_node_has_flag (node, ANF_OP_ELEMENTWISE);
  return n_ops;
}

double
anf_call_count_flops (const AnfCall *call, const AnfGraph *group, const AnfTensorType *result)
{
  double n_elements = (double) anf_tensor_type_n_elements (result);

  if (n_elements == 0 || call->op->family == ANF_FAMILY_SHAPE
      || call->op->family == ANF_FAMILY_CONTROL)
    return 0;
  if (call->op->count_flops != NULL)
    return call->op->count_flops (call, result);
  if (group != NULL)
    return n_elements * count_ops (group);
  return MAX (n_elements, (double) anf_tensor_type_n_elements (&call->args[0].type));
}

double
anf_call_count_bytes (const AnfCall *call, const AnfTensorType *result)
{
  double written = (double) anf_tensor_type_bytes (result), bytes = written;

  if (written == 0 || call->op->flags & ANF_OP_VIEW)
    return 0;
  for (guint i = 0; i < call->n_args; i++)
    {
      const AnfTensorType *type = anf_call_type (call, i);
      double held = type != NULL ? (double) anf_tensor_type_bytes (type) : 0;

      /* A Gather or a Slice reads only what it picks. */
      bytes += call->op->family == ANF_FAMILY_SHAPE ? MIN (held, written) : held;
    }
  return bytes;
}
