/* Eager ops on Arrays. */
#include "python/engine/engine.h"

#include "runtime/eager.h"

gboolean
anf_py_call_parse (AnfPyCall *self, AnfPyEngine *engine, PyObject *op, PyObject *arrays,
                   PyObject *attrs)
{
  Py_ssize_t n_args = PyList_Size (arrays);
  AnfOperand *operands;

  if (n_args < 0 || !anf_py_to_op (op, &self->call.op)
      || (attrs != NULL && !anf_py_to_attrs (attrs, (AnfAttrs **) &self->call.attrs)))
    return FALSE;
  self->call.args = operands =
      n_args <= (Py_ssize_t) G_N_ELEMENTS (self->few) ? self->few : g_new (AnfOperand, n_args);
  while (self->call.n_args < n_args)
    {
      PyObject *array = PyList_GetItem (arrays, self->call.n_args);
      AnfTensor *tensor = array != Py_None ? anf_py_array_tensor (engine, array) : NULL;

      if (tensor == NULL && array != Py_None)
        return FALSE;
      operands[self->call.n_args++] =
          anf_operand_of (tensor != NULL ? anf_tensor_ref (tensor) : NULL);
    }
  return TRUE;
}

void
anf_py_call_clear (AnfPyCall *self)
{
  for (guint i = 0; i < self->call.n_args; i++)
    anf_tensor_unref ((AnfTensor *) self->call.args[i].value);
  anf_attrs_free ((AnfAttrs *) self->call.attrs);
  if (self->call.args != self->few)
    anf_call_clear (&self->call);
}

PyObject *
anf_py_call_raise (const AnfPyCall *self, GError **error)
{
  anf_eager_locate_error (&self->call, error);
  return anf_py_raise (*error);
}

static PyObject *
evaluate (AnfPyEngine *engine, PyObject *op, PyObject *arrays, PyObject *attrs, AnfDevice device)
{
  g_autoptr (AnfTensor) result = NULL;
  g_autoptr (GError) error = NULL;
  g_auto (AnfPyCall) parsed = { 0 };
  PyThreadState *thread;
  gboolean is_view;

  if (!anf_py_call_parse (&parsed, engine, op, arrays, attrs))
    return NULL;
  parsed.call.stream = anf_device_stream (device, NULL);
  /* With the GIL, a view's argument can't move to other memory meanwhile. */
  is_view = (parsed.call.op->flags & ANF_OP_VIEW) != 0;
  /* To get the GIL back from a busy thread takes milliseconds, so brief work keeps it. */
  result = is_view ? anf_eager_compute (&parsed.call, &error)
                   : anf_eager_compute_if_brief (&parsed.call);
  if (result == NULL && !is_view)
    {
      thread = PyEval_SaveThread ();
      result = anf_eager_compute (&parsed.call, &error);
      PyEval_RestoreThread (thread);
    }
  if (result == NULL)
    return anf_py_call_raise (&parsed, &error);
  return is_view ? anf_py_array_new_sharing (PyList_GetItem (arrays, 0), result)
                 : anf_py_array_new (engine, result);
}

PyObject *
anf_py_evaluate (PyObject *module, PyObject *args)
{
  PyObject *op, *arrays, *attrs;

  return PyArg_ParseTuple (args, "OOO", &op, &arrays, &attrs)
             ? evaluate (PyModule_GetState (module), op, arrays, attrs, ANF_CPU)
             : NULL;
}

/* @origins is NULL if no tensor of the tuple requires a gradient, and else a list. */
static gboolean
list_origins (PyObject *tensors, PyObject **origins)
{
  Py_ssize_t n = PyTuple_Size (tensors);

  for (Py_ssize_t i = 0; i < n; i++)
    {
      PyObject *x = PyTuple_GetItem (tensors, i);
      g_autoptr (PyObject) origin = x != Py_None ? Py_XNewRef (((AnfPyTensor *) x)->origin) : NULL;

      if (origin == NULL || origin == Py_None)
        continue;
      if (*origins == NULL)
        {
          if ((*origins = PyList_New (n)) == NULL)
            return FALSE;
          for (Py_ssize_t k = 0; k < n; k++)
            PyList_SetItem (*origins, k, Py_NewRef (Py_None));
        }
      PyList_SetItem (*origins, i, g_steal_pointer (&origin));
    }
  return TRUE;
}

PyObject *
anf_py_apply_op (AnfPyEngine *engine, PyObject *op, PyObject *tensors, PyObject *attrs,
                 AnfDevice device)
{
  g_autoptr (PyObject) arrays = NULL, array = NULL, result = NULL, origins = NULL, origin = NULL;

  if ((arrays = anf_py_tensor_arrays (engine, tensors)) == NULL
      || (array = evaluate (engine, op, arrays, attrs, device)) == NULL
      || (result = anf_py_tensor_new (engine, array)) == NULL)
    return NULL;
  if (anf_dtype_is_float (anf_py_array_tensor (engine, array)->dtype)
      && !list_origins (tensors, &origins))
    return NULL;
  if (origins != NULL)
    {
      origin = PyObject_CallFunction (engine->record, "OOONO", origins, op, arrays,
                                      attrs != NULL ? Py_NewRef (attrs) : PyDict_New (), array);
      if (origin == NULL)
        return NULL;
      anf_py_replace (&((AnfPyTensor *) result)->origin, origin);
    }
  return g_steal_pointer (&result);
}

PyObject *
anf_py_apply (PyObject *module, PyObject *const *args, Py_ssize_t n_args)
{
  AnfDevice device = ANF_CPU;

  if (!anf_py_check_count (n_args, 3, 4) || PyTuple_Size (args[1]) < 0
      || (n_args == 4 && !anf_py_to_device (args[3], &device)))
    return NULL;
  return anf_py_apply_op (PyModule_GetState (module), args[0], args[1], args[2], device);
}
