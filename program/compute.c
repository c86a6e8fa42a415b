/* One op, named and described in text. */
#include "core/device.h"
#include "core/error.h"
#include "dump/text/literals.h"
#include "runtime/eager.h"

static const AnfOp *
find_op (const char *name, GError **error)
{
  const AnfOp *op = anf_op_require (name, error);

  if (op != NULL && (op->infer == NULL || (op->eval == NULL && !(op->flags & ANF_OP_VIEW))))
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED,
                          "%s has meaning only in a graph; run a model that holds it", name);
  return op;
}

AnfTensor *
anf_compute (const char *op, const char *attrs, AnfTensor *const *args, guint n_args,
             AnfStream *stream, GError **error)
{
  AnfCall call = { find_op (op, error), .n_args = n_args, .stream = stream };
  g_autofree AnfOperand *operands = NULL;
  g_autoptr (AnfAttrs) parsed = NULL;
  AnfTensor *result = NULL;

  if (call.op == NULL)
    return NULL;
  if (args == NULL && n_args > 0)
    return anf_fail_null (error, ANF_ERROR_INVALID, "%s: the array of arguments is NULL", op);
  for (guint i = 0; i < n_args; i++)
    if (!anf_stream_await (stream, args[i], error))
      return NULL;
  call.args = operands = g_new (AnfOperand, n_args);
  for (guint i = 0; i < n_args; i++)
    operands[i] = anf_operand_of (args[i]);
  if (attrs == NULL || anf_attrs_parse (attrs, &parsed, error))
    {
      call.attrs = parsed;
      result = anf_eager_compute (&call, error);
    }
  if (result != NULL && (stream == NULL || stream->queue == NULL)
      && !anf_stream_synchronize (anf_device_stream (result->device, NULL), error))
    g_clear_pointer (&result, anf_tensor_unref);
  if (result == NULL)
    anf_eager_locate_error (&call, error);
  return result;
}
