#include "runtime/eager.h"

AnfTensor *
anf_eager_compute (const AnfCall *call, GError **error)
{
  AnfTensor *source;
  AnfTensorType type;

  if (!(call->op->flags & ANF_OP_VIEW))
    return anf_call_evaluate (call, error);
  if (!anf_call_infer (call, &type, error))
    return NULL;
  source = anf_tensor_ref ((AnfTensor *) call->args[0].value);
  return anf_tensor_new_wrapping (type.dtype, type.rank, type.dims, source->data, source,
                                  (GDestroyNotify) anf_tensor_unref);
}
