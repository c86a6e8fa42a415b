/* TensorBase: the fields of anfora.Tensor, so that C can read and make one, and its busiest
 * operators. */
#include "python/engine/engine.h"

#include <structmember.h>

#define FIELD(name)                                                                                \
  {                                                                                                \
    "_" #name, T_OBJECT_EX, offsetof (AnfPyTensor, name)                                           \
  }

static PyMemberDef fields[] = {
  FIELD (value),      FIELD (dtype),        FIELD (dims), FIELD (origin),
  FIELD (grad),       FIELD (birth),        FIELD (lens), FIELD (version),
  FIELD (is_exposed), FIELD (is_read_only), { NULL },
};

static PyObject **
field_of (PyObject *self, const PyMemberDef *field)
{
  return (PyObject **) ((char *) self + field->offset);
}

static int
tensor_traverse (PyObject *self, visitproc visit, void *arg)
{
  for (const PyMemberDef *field = fields; field->name != NULL; field++)
    Py_VISIT (*field_of (self, field));
  Py_VISIT (Py_TYPE (self));
  return 0;
}

static int
tensor_clear (PyObject *self)
{
  for (const PyMemberDef *field = fields; field->name != NULL; field++)
    Py_CLEAR (*field_of (self, field));
  return 0;
}

static void
tensor_dealloc (PyObject *self)
{
  PyObject_GC_UnTrack (self);
  tensor_clear (self);
  anf_py_free_collected (self);
}

/* NULL if @object is no tensor. */
static AnfPyEngine *
find_engine (PyObject *object)
{
  PyTypeObject *type = Py_TYPE (object);

  while (type != NULL && PyType_GetSlot (type, Py_tp_dealloc) != tensor_dealloc)
    type = PyType_GetSlot (type, Py_tp_base);
  return type != NULL ? PyType_GetModuleState (type) : NULL;
}

/* @self has no fields yet. */
static void
hold (AnfPyTensor *self, PyObject *value, PyObject *origin)
{
  self->value = Py_NewRef (value);
  self->origin = Py_NewRef (origin);
  self->grad = Py_NewRef (Py_None);
  self->birth = Py_NewRef (Py_None);
  self->lens = Py_NewRef (Py_None);
  self->version = PyLong_FromLong (0);
  self->is_exposed = Py_NewRef (Py_False);
  self->is_read_only = Py_NewRef (Py_False);
}

static gboolean
describe_array (AnfPyEngine *engine, AnfPyTensor *self)
{
  AnfTensorType type = anf_tensor_type_of (anf_py_array_tensor (engine, self->value));

  self->dims = anf_py_from_dims (&type);
  if (self->dims != NULL)
    self->dtype = Py_NewRef (PyTuple_GetItem (engine->dtypes, type.dtype));
  return self->dims != NULL;
}

static int
tensor_init (PyObject *self, PyObject *args, PyObject *keywords)
{
  static char *names[] = { (char *) "value", (char *) "origin", NULL };
  g_autoptr (PyObject) done = NULL;
  PyObject *value, *origin = Py_None;
  AnfPyEngine *engine = find_engine (self);

  if (!PyArg_ParseTupleAndKeywords (args, keywords, "O|O:Tensor", names, &value, &origin))
    return -1;
  tensor_clear (self);
  hold ((AnfPyTensor *) self, value, origin);
  if (Py_IS_TYPE (value, engine->array_type))
    return describe_array (engine, (AnfPyTensor *) self) ? 0 : -1;
  done = PyObject_CallMethod (self, "_describe_step", NULL);
  return done != NULL ? 0 : -1;
}

static int
tensor_get_buffer (PyObject *self, Py_buffer *view, int flags)
{
  g_autoptr (PyObject) source =
      PyObject_CallMethod (self, "_buffer", "O", flags & PyBUF_WRITABLE ? Py_True : Py_False);

  view->obj = NULL;
  return source != NULL ? PyObject_GetBuffer (source, view, flags) : -1;
}

/* `ops.<function> (a, b)`, for which @op may be a shortcut. One of the two is a tensor. */
static PyObject *
operate (const char *function, const char *op, gboolean needs_floats, PyObject *a, PyObject *b)
{
  AnfPyEngine *left = find_engine (a);
  PyObject *result = op != NULL ? anf_py_shortcut_operator (left != NULL ? left : find_engine (b),
                                                            op, a, b, needs_floats)
                                : NULL;

  if (result != NULL || PyErr_Occurred ())
    return result;
  return left != NULL ? PyObject_CallMethod (a, "_operate", "sOO", function, b, Py_False)
                      : PyObject_CallMethod (b, "_operate", "sOO", function, a, Py_True);
}

#define DEFINE_OPERATOR(function, op, needs_floats)                                                \
  static PyObject *tensor_##function (PyObject *a, PyObject *b)                                    \
  {                                                                                                \
    return operate (#function, op, needs_floats, a, b);                                            \
  }

DEFINE_OPERATOR (add, "Add", FALSE)
DEFINE_OPERATOR (sub, "Sub", FALSE)
DEFINE_OPERATOR (mul, "Mul", FALSE)
DEFINE_OPERATOR (div, "Div", TRUE)
DEFINE_OPERATOR (matmul, "MatMul", FALSE)

static PyObject *
tensor_compare (PyObject *self, PyObject *other, int relation)
{
  static const struct
  {
    const char *function, *op;
  } relations[] = {
    [Py_LT] = { "less", "Less" },       [Py_LE] = { "less_equal", "LessOrEqual" },
    [Py_GT] = { "greater", "Greater" }, [Py_GE] = { "greater_equal", "GreaterOrEqual" },
    [Py_EQ] = { "equal", "Equal" },     [Py_NE] = { "not_equal", NULL },
  };

  return operate (relations[relation].function, relations[relation].op, FALSE, self, other);
}

PyType_Spec anf_py_tensor_base_spec = {
  .name = "anfora._engine.TensorBase",
  .basicsize = sizeof (AnfPyTensor),
  .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
  .slots =
      (PyType_Slot[]){
          { Py_tp_init, tensor_init },
          { Py_tp_traverse, tensor_traverse },
          { Py_tp_clear, tensor_clear },
          { Py_tp_dealloc, tensor_dealloc },
          { Py_tp_members, fields },
          { Py_tp_richcompare, tensor_compare },
          { Py_nb_add, tensor_add },
          { Py_nb_subtract, tensor_sub },
          { Py_nb_multiply, tensor_mul },
          { Py_nb_true_divide, tensor_div },
          { Py_nb_matrix_multiply, tensor_matmul },
          { Py_bf_getbuffer, tensor_get_buffer },
          { 0 },
      },
};

PyObject *
anf_py_tensor_new (AnfPyEngine *engine, PyObject *array)
{
  g_autoptr (PyObject) self = PyType_GenericAlloc (engine->tensor_class, 0);

  if (self == NULL)
    return NULL;
  hold ((AnfPyTensor *) self, array, Py_None);
  return describe_array (engine, (AnfPyTensor *) self) ? g_steal_pointer (&self) : NULL;
}

PyObject *
anf_py_tensor_wrap (AnfPyEngine *engine, AnfTensor *tensor)
{
  g_autoptr (PyObject) array = anf_py_array_new (engine, tensor);

  return array != NULL ? anf_py_tensor_new (engine, array) : NULL;
}

AnfTensor *
anf_py_tensor_peek (AnfPyEngine *engine, PyObject *object)
{
  PyObject *value =
      Py_IS_TYPE (object, engine->tensor_class) ? ((AnfPyTensor *) object)->value : NULL;

  return value != NULL && Py_IS_TYPE (value, engine->array_type)
             ? anf_py_array_tensor (engine, value)
             : NULL;
}

static PyObject *
find_array (AnfPyEngine *engine, PyObject *tensor, PyObject *read)
{
  const AnfPyTensor *x = (const AnfPyTensor *) tensor;

  if (anf_py_tensor_peek (engine, tensor) != NULL && x->lens == Py_None
      && x->is_exposed == Py_False)
    return Py_NewRef (x->value);
  if (!PyObject_TypeCheck (tensor, engine->tensor_base_type))
    return PyErr_Format (PyExc_TypeError, "expected a Tensor");
  return PyObject_CallFunctionObjArgs (read, tensor, NULL);
}

static PyObject *
find_arrays (AnfPyEngine *engine, PyObject *tensors, PyObject *read)
{
  g_autoptr (PyObject) arrays = PySequence_List (tensors);

  for (Py_ssize_t i = 0; arrays != NULL && i < PyList_Size (arrays); i++)
    {
      PyObject *x = PyList_GetItem (arrays, i);
      PyObject *array = x != Py_None ? find_array (engine, x, read) : Py_NewRef (x);

      if (array == NULL || PyList_SetItem (arrays, i, array) < 0)
        return NULL;
    }
  return g_steal_pointer (&arrays);
}

PyObject *
anf_py_tensor_array (AnfPyEngine *engine, PyObject *tensor)
{
  return find_array (engine, tensor, engine->array_of);
}

PyObject *
anf_py_tensor_arrays (AnfPyEngine *engine, PyObject *tensors)
{
  return find_arrays (engine, tensors, engine->array_of);
}

PyObject *
anf_py_arrays_of (PyObject *module, PyObject *const *args, Py_ssize_t n_args)
{
  return anf_py_check_count (n_args, 2, 2)
             ? find_arrays (PyModule_GetState (module), args[0], args[1])
             : NULL;
}

PyObject *
anf_py_bind (PyObject *module, PyObject *args)
{
  AnfPyEngine *engine = PyModule_GetState (module);
  g_autoptr (PyObject) dtypes = PyTuple_New (ANF_DTYPE_BFLOAT16 + 1);
  PyObject *tensor_class, *ndarray_class, *by_code, *array_of, *record, *creating_ops, *get_trace,
      *get_watcher;

  if (dtypes == NULL
      || !PyArg_ParseTuple (args, "O!O!O!OOOOO", &PyType_Type, &tensor_class, &PyType_Type,
                            &ndarray_class, &PyDict_Type, &by_code, &array_of, &record,
                            &creating_ops, &get_trace, &get_watcher))
    return NULL;
  for (int i = 0; i < PyTuple_Size (dtypes); i++)
    {
      PyObject *dtype =
          anf_dtype_is_valid (i) ? PyDict_GetItemString (by_code, anf_dtype_numpy_code (i)) : NULL;

      PyTuple_SetItem (dtypes, i, Py_NewRef (dtype != NULL ? dtype : Py_None));
    }
  anf_py_replace (&engine->dtypes, dtypes);
  anf_py_replace ((PyObject **) &engine->tensor_class, tensor_class);
  anf_py_replace ((PyObject **) &engine->ndarray_class, ndarray_class);
  anf_py_replace (&engine->array_of, array_of);
  anf_py_replace (&engine->record, record);
  anf_py_replace (&engine->creating_ops, creating_ops);
  anf_py_replace (&engine->get_trace, get_trace);
  anf_py_replace (&engine->get_watcher, get_watcher);
  Py_RETURN_NONE;
}
