#include "runtime/eager.h"

#include "runtime/backend.h"

/* Scratch of up to this size is on the stack. */
#define SMALL_SCRATCH_BYTES 2048

static AnfTensor *
make_view (const AnfTensor *viewed, const AnfTensorType *type)
{
  AnfTensor *source = anf_tensor_ref ((AnfTensor *) viewed);

  return anf_tensor_new_wrapping (type->dtype, type->rank, type->dims, source->data, source,
                                  (GDestroyNotify) anf_tensor_unref);
}

static gboolean
run_kernel (const AnfCall *call, const AnfTensorType *type, AnfTensor *result, GError **error)
{
  const AnfKernel *kernel = anf_cpu_backend.choose_eager_kernel (call, type);
  gint64 bytes = kernel->measure_scratch != NULL ? kernel->measure_scratch (NULL, call, type) : 0;
  _Alignas(ANF_ALIGNMENT) char small[SMALL_SCRATCH_BYTES];
  g_autofree gpointer large = bytes > SMALL_SCRATCH_BYTES ? anf_alloc (bytes, error) : NULL;
  AnfCall equipped = *call;

  equipped.scratch = bytes > SMALL_SCRATCH_BYTES ? large : small;
  return equipped.scratch != NULL && kernel->run (NULL, &equipped, result, error);
}

AnfTensor *
anf_eager_compute (const AnfCall *call, GError **error)
{
  g_autoptr (AnfTensor) result = NULL;
  AnfTensorType type;

  if (!anf_call_infer (call, &type, error))
    return NULL;
  if (call->op->flags & ANF_OP_VIEW)
    return make_view (call->args[0].value, &type);
  result = anf_tensor_new (type.dtype, type.rank, type.dims, error);
  if (result == NULL || (result->n_elements > 0 && !run_kernel (call, &type, result, error)))
    return NULL;
  return g_steal_pointer (&result);
}

void
anf_eager_locate_error (const AnfCall *call, GError **error)
{
  g_autoptr (GString) types = g_string_new (NULL);

  for (guint i = 0; i < call->n_args; i++)
    if (anf_call_type (call, i) != NULL)
      anf_tensor_type_append (&call->args[i].type,
                              g_string_append (types, types->len > 0 ? ", " : ""));
  g_prefix_error (error, "%s(%s): ", call->op->name, types->str);
}
