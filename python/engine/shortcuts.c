/* The common cases of some of the package's functions. For any other case, each gives NULL with no
 * exception. It so leaves that, with every error and warning, to the Python that defines the
 * behaviour. */
#include "python/engine/engine.h"

#include <float.h>
#include <math.h>

/* A double holds every integer up to this. */
#define MOST_EXACT_INTEGER (G_GINT64_CONSTANT (1) << 53)

/* Longer copies are made without the GIL, by the ops. */
#define MOST_ROW_BYTES (1 << 20)

/* Whether no trace and no watcher must hear of the work. */
static gboolean
is_unobserved (const AnfPyEngine *engine)
{
  g_autoptr (PyObject) trace = PyObject_CallNoArgs (engine->get_trace);
  g_autoptr (PyObject) watcher =
      trace == Py_None ? PyObject_CallNoArgs (engine->get_watcher) : NULL;

  return watcher == Py_None;
}

/* Unless the number would change the dtype, or doesn't fit in it. */
static gboolean
store_number (PyObject *number, AnfTensor *scalar)
{
  AnfDType dtype = scalar->dtype;
  gint64 integer = number == Py_True;
  double real;

  if (anf_dtype_is_half (dtype))
    return FALSE;
  if (PyFloat_CheckExact (number) && anf_dtype_is_float (dtype))
    {
      real = PyFloat_AsDouble (number);
      anf_tensor_set_real (scalar, 0, real);
      return fabs (real) <= FLT_MAX || !isfinite (real) || dtype == ANF_DTYPE_FLOAT64;
    }
  if (!PyBool_Check (number)
      && (dtype == ANF_DTYPE_BOOL || !anf_py_read_integer (number, &integer)))
    return FALSE;
  anf_tensor_set_integer (scalar, 0, integer);
  return anf_dtype_is_float (dtype)
             ? integer >= -MOST_EXACT_INTEGER && integer <= MOST_EXACT_INTEGER
             : integer >= anf_dtype_least (dtype) && integer <= anf_dtype_most (dtype);
}

static PyObject *
promote_number (AnfPyEngine *engine, PyObject *number, AnfDType dtype)
{
  g_autoptr (AnfTensor) scalar = anf_tensor_new (dtype, 0, NULL, NULL);

  return store_number (number, scalar) ? anf_py_tensor_wrap (engine, scalar) : NULL;
}

static PyObject *
promote_all (AnfPyEngine *engine, PyObject *operands, gboolean needs_floats)
{
  Py_ssize_t n = PyTuple_Size (operands), n_tensors = 0;
  g_autoptr (PyObject) promoted = NULL;
  AnfDType dtype = ANF_DTYPE_NONE;

  for (Py_ssize_t i = 0; i < n; i++)
    {
      const AnfTensor *x = anf_py_tensor_peek (engine, PyTuple_GetItem (operands, i));

      if (x == NULL)
        continue;
      if (n_tensors++ > 0 && x->dtype != dtype)
        return NULL;
      dtype = x->dtype;
    }
  if (n_tensors == 0 || (needs_floats && !anf_dtype_is_float (dtype)))
    return NULL;
  if (n_tensors == n)
    return Py_NewRef (operands);

  promoted = PyTuple_New (n);
  for (Py_ssize_t i = 0; promoted != NULL && i < n; i++)
    {
      PyObject *operand = PyTuple_GetItem (operands, i);
      PyObject *x = anf_py_tensor_peek (engine, operand) != NULL
                        ? Py_NewRef (operand)
                        : promote_number (engine, operand, dtype);

      if (x == NULL || PyTuple_SetItem (promoted, i, x) < 0)
        return NULL;
    }
  return g_steal_pointer (&promoted);
}

static PyObject *
promote (AnfPyEngine *engine, PyObject *args, PyObject *keywords)
{
  PyObject *at_least = keywords != NULL ? PyDict_GetItemString (keywords, "at_least") : NULL;
  g_autoptr (PyObject) promoted =
      promote_all (engine, args, at_least != NULL && at_least != (PyObject *) &PyBool_Type);

  return promoted != NULL ? PySequence_List (promoted) : NULL;
}

/* An op that fails is run again by Python, which cites the user's line. */
static PyObject *
try_op (AnfPyEngine *engine, PyObject *op, PyObject *tensors, PyObject *attrs)
{
  PyObject *result = tensors != NULL ? anf_py_apply_op (engine, op, tensors, attrs, ANF_CPU) : NULL;

  if (result == NULL
      && (PyErr_ExceptionMatches (PyExc_ValueError)
          || PyErr_ExceptionMatches (PyExc_NotImplementedError)))
    PyErr_Clear ();
  return result;
}

static PyObject *
apply (AnfPyEngine *engine, PyObject *args, PyObject *keywords)
{
  g_autoptr (PyObject) tensors = PyTuple_GetSlice (args, 1, PY_SSIZE_T_MAX);
  PyObject *op = PyTuple_GetItem (args, 0);

  return op != NULL && PySet_Contains (engine->creating_ops, op) == 0
             ? try_op (engine, op, tensors, keywords)
             : NULL;
}

PyObject *
anf_py_shortcut_operator (AnfPyEngine *engine, const char *op, PyObject *a, PyObject *b,
                          gboolean needs_floats)
{
  g_autoptr (PyObject) operands = is_unobserved (engine) ? PyTuple_Pack (2, a, b) : NULL;
  g_autoptr (PyObject) promoted =
      operands != NULL ? promote_all (engine, operands, needs_floats) : NULL;
  g_autoptr (PyObject) name = promoted != NULL ? PyUnicode_FromString (op) : NULL;

  return name != NULL ? try_op (engine, name, promoted, NULL) : NULL;
}

static PyObject *
vector (AnfPyEngine *engine, PyObject *args, PyObject *keywords)
{
  PyObject *values = PyTuple_Size (args) == 1 ? PyTuple_GetItem (args, 0) : NULL;
  gboolean is_several =
      values != NULL && (PyList_CheckExact (values) || PyTuple_CheckExact (values));
  g_autoptr (PyObject) items =
      values != NULL ? PySequence_Tuple (is_several ? values : args) : NULL;
  gint64 n = items != NULL ? PyTuple_Size (items) : 0;
  g_autoptr (AnfTensor) result =
      items != NULL ? anf_tensor_new (ANF_DTYPE_INT64, 1, &n, NULL) : NULL;

  for (gint64 i = 0; result != NULL && i < n; i++)
    if (!anf_py_read_integer (PyTuple_GetItem (items, i), (gint64 *) result->data + i))
      return NULL;
  return result != NULL ? anf_py_tensor_wrap (engine, result) : NULL;
}

/* Whether they are ints or None, with a step of 1. */
static gboolean
has_plain_bounds (PyObject *slice)
{
  static const char *const names[] = { "start", "stop", "step" };

  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    {
      g_autoptr (PyObject) bound = PyObject_GetAttrString (slice, names[i]);
      gint64 value = 1;

      if (bound == NULL || (bound != Py_None && !anf_py_read_integer (bound, &value))
          || (i == 2 && value != 1))
        return FALSE;
    }
  return TRUE;
}

/* Makes @type that of the rows that @key takes, which are some but not all. */
static gboolean
find_rows (PyObject *key, AnfTensorType *type, gint64 *first)
{
  gint64 n_rows = type->dims[0];
  Py_ssize_t start, stop, step;

  if (anf_py_read_integer (key, first))
    {
      memmove (type->dims, type->dims + 1, --type->rank * sizeof (gint64));
      *first += *first < 0 ? n_rows : 0;
      return *first >= 0 && *first < n_rows;
    }
  if (!PySlice_Check (key) || !has_plain_bounds (key)
      || PySlice_Unpack (key, &start, &stop, &step) < 0)
    return FALSE;
  type->dims[0] = PySlice_AdjustIndices (n_rows, &start, &stop, step);
  *first = start;
  return type->dims[0] < n_rows;
}

static PyObject *
copy_rows (AnfPyEngine *engine, PyObject *tensor, PyObject *key)
{
  const AnfTensor *x = anf_py_tensor_peek (engine, tensor);
  g_autoptr (PyObject) array = NULL;
  g_autoptr (AnfTensor) result = NULL;
  AnfTensorType type;
  gint64 first;

  if (x == NULL || x->rank == 0 || anf_tensor_is_remote (x) || !is_unobserved (engine))
    return NULL;
  type = anf_tensor_type_of (x);
  if (!find_rows (key, &type, &first) || anf_tensor_type_bytes (&type) > MOST_ROW_BYTES
      || (array = anf_py_tensor_array (engine, tensor)) == NULL
      || (x = anf_py_array_tensor (engine, array)) == NULL || anf_tensor_is_remote (x)
      || ((AnfPyTensor *) tensor)->origin != Py_None
      || (result = anf_tensor_new (type.dtype, type.rank, type.dims, NULL)) == NULL)
    return NULL;
  memcpy (result->data, (const char *) x->data + anf_tensor_bytes (x) / x->dims[0] * first,
          anf_tensor_bytes (result));
  return anf_py_tensor_wrap (engine, result);
}

static AnfDType
find_dtype (const Py_buffer *bytes)
{
  static const char formats[] = "efdbhilqBHIL?", kinds[] = "fffiiiiiuuuub";
  const char *found = strlen (bytes->format) == 1 ? strchr (formats, *bytes->format) : NULL;

  return found != NULL ? anf_dtype_from_numpy_code (
             (char[]){ kinds[found - formats], (char) ('0' + bytes->itemsize), 0 })
                       : ANF_DTYPE_NONE;
}

static gboolean
find_type (const Py_buffer *bytes, AnfTensorType *type)
{
  if (bytes->ndim > ANF_MAX_RANK)
    return FALSE;
  *type = (AnfTensorType){ .dtype = find_dtype (bytes), .rank = bytes->ndim };
  for (guint i = 0; i < type->rank; i++)
    type->dims[i] = bytes->shape[i];
  return type->dtype != ANF_DTYPE_NONE && (guintptr) bytes->buf % bytes->itemsize == 0
         && anf_dims_check (type->rank, type->dims, NULL);
}

PyObject *
anf_py_shortcut_borrow (AnfPyEngine *engine, PyObject *ndarray)
{
  g_autofree Py_buffer *bytes = g_new (Py_buffer, 1);
  g_autoptr (AnfTensor) tensor = NULL;
  AnfTensorType type;
  AnfPyTensor *result;
  gboolean is_read_only;

  if (!Py_IS_TYPE (ndarray, engine->ndarray_class)
      || PyObject_GetBuffer (ndarray, bytes, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0)
    {
      PyErr_Clear ();
      return NULL;
    }
  if (!find_type (bytes, &type))
    {
      PyBuffer_Release (bytes);
      return NULL;
    }
  is_read_only = bytes->readonly;
  tensor = anf_py_wrap_buffer (g_steal_pointer (&bytes), &type);
  result = (AnfPyTensor *) anf_py_tensor_wrap (engine, tensor);
  if (result == NULL)
    return NULL;
  anf_py_replace (&result->is_exposed, Py_True);
  anf_py_replace (&result->is_read_only, is_read_only ? Py_True : Py_False);
  return &result->base;
}

/* Python's way to them */

static PyObject *
or_none (PyObject *result)
{
  return result != NULL || PyErr_Occurred () ? result : Py_NewRef (Py_None);
}

static PyObject *
rows (PyObject *module, PyObject *const *args, Py_ssize_t n_args)
{
  return anf_py_check_count (n_args, 2, 2)
             ? or_none (copy_rows (PyModule_GetState (module), args[0], args[1]))
             : NULL;
}

static PyObject *
borrow (PyObject *module, PyObject *ndarray)
{
  return or_none (anf_py_shortcut_borrow (PyModule_GetState (module), ndarray));
}

typedef PyObject *Shortcut (AnfPyEngine *engine, PyObject *args, PyObject *keywords);

/* @self has the module and the Python function. */
static PyObject *
call (Shortcut *shortcut, PyObject *self, PyObject *args, PyObject *keywords)
{
  AnfPyEngine *engine = PyModule_GetState (PyTuple_GetItem (self, 0));
  PyObject *result = is_unobserved (engine) ? shortcut (engine, args, keywords) : NULL;

  return result != NULL || PyErr_Occurred ()
             ? result
             : PyObject_Call (PyTuple_GetItem (self, 1), args, keywords);
}

#define DEFINE_CALL(name)                                                                          \
  static PyObject *call_##name (PyObject *self, PyObject *args, PyObject *keywords)                \
  {                                                                                                \
    return call (name, self, args, keywords);                                                      \
  }
#define ROW(name)                                                                                  \
  {                                                                                                \
#name, (PyCFunction) (void (*)(void)) call_##name, METH_VARARGS | METH_KEYWORDS                \
  }

DEFINE_CALL (apply)
DEFINE_CALL (promote)
DEFINE_CALL (vector)

static PyObject *
with_shortcut (PyObject *module, PyObject *function)
{
  static PyMethodDef known[] = { ROW (apply), ROW (promote), ROW (vector) };
  g_autoptr (PyObject) name = PyObject_GetAttrString (function, "__name__");
  g_autoptr (PyObject) self = name != NULL ? PyTuple_Pack (2, module, function) : NULL;

  if (self == NULL)
    return NULL;
  for (guint i = 0; i < G_N_ELEMENTS (known); i++)
    if (PyUnicode_CompareWithASCIIString (name, known[i].ml_name) == 0)
      return PyCFunction_NewEx (&known[i], self, NULL);
  return PyErr_Format (PyExc_ValueError, "there is no shortcut for %R", name);
}

PyMethodDef anf_py_shortcut_functions[] = {
  ANF_PY_FAST ("rows", rows),
  { "borrow", borrow, METH_O },
  { "with_shortcut", with_shortcut, METH_O },
  { NULL },
};
