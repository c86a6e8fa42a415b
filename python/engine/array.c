/* Array, an AnfTensor that Python can read but not write, and eager ops on Arrays. */
#include "python/engine/engine.h"

typedef struct
{
  PyObject base;
  AnfTensor *tensor;
} Array;

PyObject *
anf_py_array_new (AnfPyEngine *engine, AnfTensor *tensor)
{
  Array *self = PyObject_New (Array, engine->array_type);

  if (self != NULL)
    self->tensor = anf_tensor_ref (tensor);
  return (PyObject *) self;
}

AnfTensor *
anf_py_array_tensor (AnfPyEngine *engine, PyObject *array)
{
  if (Py_IS_TYPE (array, engine->array_type))
    return ((Array *) array)->tensor;
  PyErr_SetString (PyExc_TypeError, "expected an Array");
  return NULL;
}

GPtrArray *
anf_py_array_tensors (AnfPyEngine *engine, PyObject *list)
{
  g_autoptr (GPtrArray) tensors = anf_tensor_array_new ();

  for (Py_ssize_t i = 0; i < PyList_Size (list); i++)
    {
      AnfTensor *tensor = anf_py_array_tensor (engine, PyList_GetItem (list, i));

      if (tensor != NULL)
        g_ptr_array_add (tensors, anf_tensor_ref (tensor));
    }
  return PyErr_Occurred () ? NULL : g_steal_pointer (&tensors);
}

static PyObject *
array_new (PyTypeObject *class, PyObject *args, PyObject *keywords)
{
  g_autoptr (AnfTensor) tensor = NULL;
  g_autoptr (GError) error = NULL;
  AnfTensorType type;
  Py_buffer bytes;

  if (!PyArg_ParseTuple (args, "O&y*", anf_py_to_type, &type, &bytes))
    return NULL;
  tensor = anf_tensor_new (type.dtype, type.rank, type.dims, &error);
  if (tensor == NULL)
    anf_py_raise (error);
  else
    PyBuffer_ToContiguous (tensor->data, &bytes, anf_tensor_bytes (tensor), 'C');
  PyBuffer_Release (&bytes);
  return PyErr_Occurred () ? NULL : anf_py_array_new (PyType_GetModuleState (class), tensor);
}

static void
array_dealloc (Array *self)
{
  anf_tensor_unref (self->tensor);
  anf_py_free (&self->base);
}

static int
array_get_buffer (Array *self, Py_buffer *view, int flags)
{
  const int read_only = 1;

  return PyBuffer_FillInfo (view, &self->base, self->tensor->data, anf_tensor_bytes (self->tensor),
                            read_only, flags);
}

static PyObject *
array_get_type (Array *self, void *closure)
{
  AnfTensorType type = anf_tensor_type_of (self->tensor);

  return anf_py_from_type (&type);
}

PyType_Spec anf_py_array_spec = {
  .name = "anfora._engine.Array",
  .basicsize = sizeof (Array),
  .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
  .slots =
      (PyType_Slot[]){
          { Py_tp_new, array_new },
          { Py_tp_dealloc, array_dealloc },
          { Py_bf_getbuffer, array_get_buffer },
          { Py_tp_getset, (PyGetSetDef[]){ { "type", (getter) array_get_type }, { NULL } } },
          { 0 },
      },
};

/* Puts "Add(f32[2], f32[3]): " before the cause. */
static PyObject *
raise_for_call (const AnfCall *call, GError **error)
{
  g_autoptr (GString) types = g_string_new (NULL);

  for (guint i = 0; i < call->n_args; i++)
    anf_tensor_type_append (&call->args[i].type, g_string_append (types, i > 0 ? ", " : ""));
  g_prefix_error (error, "%s(%s): ", call->op->name, types->str);
  return anf_py_raise (*error);
}

static PyObject *
evaluate (AnfPyEngine *engine, const AnfOp *op, const AnfAttrs *attrs, GPtrArray *tensors)
{
  g_autofree AnfOperand *operands = g_new (AnfOperand, tensors->len);
  const AnfCall call = { op, attrs, tensors->len, operands };
  g_autoptr (AnfTensor) result = NULL;
  g_autoptr (GError) error = NULL;
  PyThreadState *thread;

  for (guint i = 0; i < tensors->len; i++)
    operands[i] = anf_operand_of (tensors->pdata[i]);
  thread = PyEval_SaveThread ();
  result = anf_call_evaluate (&call, &error);
  PyEval_RestoreThread (thread);
  return result != NULL ? anf_py_array_new (engine, result) : raise_for_call (&call, &error);
}

PyObject *
anf_py_evaluate (PyObject *module, PyObject *args)
{
  AnfPyEngine *engine = PyModule_GetState (module);
  g_autoptr (GPtrArray) tensors = NULL;
  g_autoptr (AnfAttrs) attrs = NULL;
  const AnfOp *op;
  PyObject *arrays;

  if (!PyArg_ParseTuple (args, "O&OO&", anf_py_to_op, &op, &arrays, anf_py_to_attrs, &attrs))
    return NULL;
  tensors = anf_py_array_tensors (engine, arrays);
  return tensors != NULL ? evaluate (engine, op, attrs, tensors) : NULL;
}
