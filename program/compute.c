/* One op, named and described in text. */
#include "core/device.h"
#include "core/error.h"
#include "dump/text/literals.h"
#include "runtime/eager.h"

static const AnfOp *
refuse_unknown_op (const char *name, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  const char *closest;

  for (const AnfOp *const *op = anf_ops; *op != NULL; op++)
    g_ptr_array_add (names, (gpointer) (*op)->name);
  closest = anf_text_closest (name, (const char *const *) names->pdata, names->len);
  if (closest != NULL)
    return anf_fail_null (error, ANF_ERROR_INVALID, "there is no op '%s'; did you mean %s?", name,
                          closest);
  return anf_fail_null (error, ANF_ERROR_INVALID, "there is no op '%s'; `anfora ops` lists them",
                        name);
}

static const AnfOp *
find_op (const char *name, GError **error)
{
  const AnfOp *op;

  if (name == NULL)
    return anf_fail_null (error, ANF_ERROR_INVALID, "the name of the op is NULL");
  op = anf_op_find (name);
  if (op == NULL)
    return refuse_unknown_op (name, error);
  if (op->infer == NULL || (op->eval == NULL && !(op->flags & ANF_OP_VIEW)))
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED,
                          "%s has meaning only in a graph; run a model that holds it", name);
  return op;
}

static gboolean
parse_attrs (const char *text, AnfAttrs **attrs, GError **error)
{
  AnfScanner scanner;
  gboolean is_ok;

  anf_scanner_init (&scanner, text, strlen (text), "attrs");
  if (scanner.next != scanner.end)
    *attrs = anf_scan_attrs (&scanner);
  if (anf_scanner_ok (&scanner) && scanner.next != scanner.end)
    anf_scanner_fail_expected (&scanner, "nothing after '}'");
  is_ok = anf_scanner_ok (&scanner);
  if (!is_ok)
    g_propagate_error (error, g_steal_pointer (&scanner.error));
  anf_scanner_clear (&scanner);
  return is_ok;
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
  if (attrs == NULL || parse_attrs (attrs, &parsed, error))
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
