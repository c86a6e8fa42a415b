/* Eager ops on Arrays. */
#include "python/engine/engine.h"

#include "runtime/eager.h"

gboolean
anf_py_call_parse (AnfPyCall *self, AnfPyEngine *engine, PyObject *op, PyObject *arrays,
                   PyObject *attrs)
{
  AnfOperand *operands;

  if (!anf_py_to_op (op, &self->call.op)
      || !anf_py_to_attrs (attrs, (AnfAttrs **) &self->call.attrs))
    return FALSE;
  self->tensors = anf_py_array_tensors (engine, arrays);
  if (self->tensors == NULL)
    return FALSE;
  self->call.n_args = self->tensors->len;
  self->call.args = operands = g_new (AnfOperand, self->tensors->len);
  for (guint i = 0; i < self->tensors->len; i++)
    operands[i] = anf_operand_of (self->tensors->pdata[i]);
  return TRUE;
}

void
anf_py_call_clear (AnfPyCall *self)
{
  g_clear_pointer (&self->tensors, g_ptr_array_unref);
  anf_attrs_free ((AnfAttrs *) self->call.attrs);
  anf_call_clear (&self->call);
}

PyObject *
anf_py_call_raise (const AnfPyCall *self, GError **error)
{
  anf_eager_locate_error (&self->call, error);
  return anf_py_raise (*error);
}

PyObject *
anf_py_evaluate (PyObject *module, PyObject *args)
{
  AnfPyEngine *engine = PyModule_GetState (module);
  g_auto (AnfPyCall) parsed = { 0 };
  g_autoptr (AnfTensor) result = NULL;
  g_autoptr (GError) error = NULL;
  PyObject *op, *arrays, *attrs;
  AnfDevice device = ANF_CPU;
  PyThreadState *thread;
  gboolean is_view;

  if (!PyArg_ParseTuple (args, "OOO|O&", &op, &arrays, &attrs, anf_py_to_device, &device)
      || !anf_py_call_parse (&parsed, engine, op, arrays, attrs))
    return NULL;
  parsed.call.stream = anf_device_stream (device, NULL);
  /* With the GIL, a view's argument can't move to other memory meanwhile. */
  is_view = (parsed.call.op->flags & ANF_OP_VIEW) != 0;
  thread = is_view ? NULL : PyEval_SaveThread ();
  result = anf_eager_compute (&parsed.call, &error);
  if (thread != NULL)
    PyEval_RestoreThread (thread);
  if (result == NULL)
    return anf_py_call_raise (&parsed, &error);
  return is_view ? anf_py_array_new_sharing (PyList_GetItem (arrays, 0), result)
                 : anf_py_array_new (engine, result);
}
