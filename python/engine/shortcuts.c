/* The common cases of some of the package's functions. Each gives None for any other case, and so
 * leaves that, with every error and warning, to the Python that defines the behaviour. */
#include "python/engine/engine.h"

#include <float.h>
#include <math.h>

/* A double holds every integer up to this. */
#define MOST_EXACT_INTEGER (G_GINT64_CONSTANT (1) << 53)

/* Longer copies are made without the GIL, by the ops. */
#define MOST_ROW_BYTES (1 << 20)

static PyObject *
decline (void)
{
  return PyErr_Occurred () ? NULL : Py_NewRef (Py_None);
}

static gboolean
read_integer (PyObject *object, gint64 *value)
{
  int overflows;

  if (!PyLong_CheckExact (object))
    return FALSE;
  *value = PyLong_AsLongLongAndOverflow (object, &overflows);
  return !overflows;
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
  if (!PyBool_Check (number) && (dtype == ANF_DTYPE_BOOL || !read_integer (number, &integer)))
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
promote (PyObject *module, PyObject *const *args, Py_ssize_t n_args)
{
  AnfPyEngine *engine = PyModule_GetState (module);
  g_autoptr (PyObject) promoted = NULL;
  AnfDType dtype = ANF_DTYPE_NONE;
  Py_ssize_t n;

  if (!anf_py_check_count (n_args, 2, 2) || (n = PyTuple_Size (args[0])) < 0)
    return NULL;
  for (Py_ssize_t i = 0; i < n; i++)
    {
      const AnfTensor *x = anf_py_tensor_peek (engine, PyTuple_GetItem (args[0], i));

      if (x != NULL && dtype != ANF_DTYPE_NONE && x->dtype != dtype)
        return decline ();
      dtype = x != NULL ? x->dtype : dtype;
    }
  if (dtype == ANF_DTYPE_NONE
      || (args[1] != (PyObject *) &PyBool_Type && !anf_dtype_is_float (dtype)))
    return decline ();

  promoted = PyList_New (n);
  for (Py_ssize_t i = 0; promoted != NULL && i < n; i++)
    {
      PyObject *operand = PyTuple_GetItem (args[0], i);
      PyObject *x = anf_py_tensor_peek (engine, operand) != NULL
                        ? Py_NewRef (operand)
                        : promote_number (engine, operand, dtype);

      if (x == NULL)
        return decline ();
      PyList_SetItem (promoted, i, x);
    }
  return g_steal_pointer (&promoted);
}

static PyObject *
vector (PyObject *module, PyObject *values)
{
  gboolean is_several = PyList_CheckExact (values) || PyTuple_CheckExact (values);
  g_autoptr (PyObject) items = is_several ? PySequence_Tuple (values) : PyTuple_Pack (1, values);
  gint64 n = items != NULL ? PyTuple_Size (items) : 0;
  g_autoptr (AnfTensor) result =
      items != NULL ? anf_tensor_new (ANF_DTYPE_INT64, 1, &n, NULL) : NULL;

  for (gint64 i = 0; result != NULL && i < n; i++)
    if (!read_integer (PyTuple_GetItem (items, i), (gint64 *) result->data + i))
      return decline ();
  return result != NULL ? anf_py_tensor_wrap (PyModule_GetState (module), result) : decline ();
}

/* Whether no bound is a tensor, which may change or have a watcher. */
static gboolean
has_plain_bounds (PyObject *slice)
{
  static const char *const names[] = { "start", "stop", "step" };

  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    {
      g_autoptr (PyObject) bound = PyObject_GetAttrString (slice, names[i]);
      gint64 value = 1;

      if (bound == NULL || (bound != Py_None && !read_integer (bound, &value))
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

  if (read_integer (key, first))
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
rows (PyObject *module, PyObject *const *args, Py_ssize_t n_args)
{
  AnfPyEngine *engine = PyModule_GetState (module);
  const AnfTensor *x =
      anf_py_check_count (n_args, 2, 2) ? anf_py_tensor_peek (engine, args[0]) : NULL;
  g_autoptr (PyObject) array = NULL;
  g_autoptr (AnfTensor) result = NULL;
  AnfTensorType type;
  gint64 first;

  if (x == NULL || x->rank == 0 || anf_tensor_is_remote (x))
    return decline ();
  type = anf_tensor_type_of (x);
  if (!find_rows (args[1], &type, &first) || anf_tensor_type_bytes (&type) > MOST_ROW_BYTES
      || (array = anf_py_tensor_array (engine, args[0])) == NULL
      || (x = anf_py_array_tensor (engine, array)) == NULL || anf_tensor_is_remote (x)
      || ((AnfPyTensor *) args[0])->origin != Py_None
      || (result = anf_tensor_new (type.dtype, type.rank, type.dims, NULL)) == NULL)
    return decline ();
  memcpy (result->data, (const char *) x->data + anf_tensor_bytes (x) / x->dims[0] * first,
          anf_tensor_bytes (result));
  return anf_py_tensor_wrap (engine, result);
}

static AnfDType
find_dtype (const Py_buffer *bytes)
{
  const char *format = bytes->format;
  char code[] = { 0, (char) ('0' + bytes->itemsize), 0 };

  if (format[0] == '\0' || format[1] != '\0')
    return ANF_DTYPE_NONE;
  code[0] = strchr ("efd", *format)     ? 'f'
            : strchr ("bhilq", *format) ? 'i'
            : strchr ("BHIL", *format)  ? 'u'
            : *format == '?'            ? 'b'
                                        : ' ';
  return anf_dtype_from_numpy_code (code);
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

static PyObject *
borrow (PyObject *module, PyObject *values)
{
  AnfPyEngine *engine = PyModule_GetState (module);
  g_autofree Py_buffer *bytes = g_new (Py_buffer, 1);
  g_autoptr (AnfTensor) tensor = NULL;
  AnfTensorType type;
  AnfPyTensor *result;
  gboolean is_read_only;

  if (!Py_IS_TYPE (values, engine->ndarray_class)
      || PyObject_GetBuffer (values, bytes, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0)
    {
      PyErr_Clear ();
      return decline ();
    }
  if (!find_type (bytes, &type))
    {
      PyBuffer_Release (bytes);
      return decline ();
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

/* The arguments of a call */

#define MOST_KEY_WORDS 1024
#define MOST_DEPTH 16

typedef struct
{
  PyObject *module;
  PyObject *tensors;
  guint n_words;
  gint64 words[MOST_KEY_WORDS];
} Key;

static gboolean
add_word (Key *key, gint64 word)
{
  if (key->n_words == MOST_KEY_WORDS)
    return FALSE;
  key->words[key->n_words++] = word;
  return TRUE;
}

static gboolean
add_tensor (Key *key, PyObject *object)
{
  const AnfTensor *x = anf_py_tensor_peek (PyModule_GetState (key->module), object);
  const AnfPyTensor *fields = (const AnfPyTensor *) object;
  g_autoptr (PyObject) role = NULL;
  gint64 type;

  if (x == NULL || PyList_Append (key->tensors, object) < 0)
    return FALSE;
  type = x->dtype | x->rank << 8 | x->device.type << 16 | (gint64) x->device.id << 24;
  for (guint i = 0; i <= x->rank; i++)
    if (!add_word (key, i == 0 ? type : x->dims[i - 1]))
      return FALSE;
  if (fields->origin == Py_None && fields->lens == Py_None)
    return add_word (key, 0);
  role = PyObject_GetAttrString (object, "_gradient_role");
  return role != NULL && add_word (key, role == Py_None ? 0 : PyObject_Hash (role));
}

static gboolean add_tree (Key *key, PyObject *tree, guint depth);

/* Of a copy, since looking at a view may run Python. */
static gboolean
add_items (Key *key, PyObject *container, guint depth)
{
  g_autoptr (PyObject) entries =
      PyDict_CheckExact (container) ? PyDict_Items (container) : Py_NewRef (container);
  g_autoptr (PyObject) items = entries != NULL ? PySequence_Tuple (entries) : NULL;
  gboolean is_added = items != NULL && depth < MOST_DEPTH && add_word (key, PyTuple_Size (items));

  for (Py_ssize_t i = 0; is_added && i < PyTuple_Size (items); i++)
    is_added = add_tree (key, PyTuple_GetItem (items, i), depth + 1);
  return is_added;
}

static gboolean
add_tree (Key *key, PyObject *tree, guint depth)
{
  const AnfPyEngine *engine = PyModule_GetState (key->module);
  g_autoptr (PyObject) borrowed = NULL;
  gint64 word = (gint64) (gintptr) tree;
  double real;

  if (!add_word (key, (gint64) (gintptr) Py_TYPE (tree)))
    return FALSE;
  if (Py_IS_TYPE (tree, engine->tensor_class))
    return add_tensor (key, tree);
  if (Py_IS_TYPE (tree, engine->ndarray_class))
    return (borrowed = borrow (key->module, tree)) != NULL && add_tensor (key, borrowed);
  if (PyTuple_CheckExact (tree) || PyList_CheckExact (tree) || PyDict_CheckExact (tree))
    return add_items (key, tree, depth);
  if (PyTuple_Check (tree) || PyList_Check (tree) || PyDict_Check (tree)
      || PyObject_CheckBuffer (tree))
    return FALSE;
  if (PyLong_CheckExact (tree) && !read_integer (tree, &word))
    return FALSE;
  if (PyFloat_CheckExact (tree))
    {
      real = PyFloat_AsDouble (tree);
      memcpy (&word, &real, sizeof word);
    }
  return add_word (key, word);
}

static PyObject *
describe (PyObject *module, PyObject *const *args, Py_ssize_t n_args)
{
  g_autoptr (PyObject) tensors = PyList_New (0), bytes = NULL;
  Key key;

  key.module = module;
  key.tensors = tensors;
  key.n_words = 0;
  if (tensors == NULL || !anf_py_check_count (n_args, 3, 3) || !add_word (&key, args[2] == Py_True)
      || !add_items (&key, args[0], 0)
      || (PyDict_Size (args[1]) != 0 && !add_items (&key, args[1], 0)))
    return decline ();
  bytes = PyBytes_FromStringAndSize ((const char *) key.words, key.n_words * sizeof (gint64));
  return bytes != NULL ? PyTuple_Pack (2, bytes, tensors) : NULL;
}

PyMethodDef anf_py_shortcut_functions[] = {
  ANF_PY_FAST ("promote", promote), { "vector", vector, METH_O },       ANF_PY_FAST ("rows", rows),
  { "borrow", borrow, METH_O },     ANF_PY_FAST ("describe", describe), { NULL },
};
