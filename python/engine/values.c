/* Errors, types, strings and attributes, between Python and C. */
#include "python/engine/engine.h"

#include "core/error.h"
#include "core/text.h"

#include <errno.h>

static PyObject *
exception_for (const GError *error)
{
  if (g_error_matches (error, ANF_ERROR, ANF_ERROR_MEMORY))
    return PyExc_MemoryError;
  if (g_error_matches (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED))
    return PyExc_NotImplementedError;
  if (g_error_matches (error, ANF_ERROR, ANF_ERROR_ASSERTION))
    return PyExc_AssertionError;
  return PyExc_ValueError;
}

static void
add_note (const char *note)
{
  PyObject *type, *exception, *traceback;

  PyErr_Fetch (&type, &exception, &traceback);
  PyErr_NormalizeException (&type, &exception, &traceback);
  Py_DecRef (PyObject_CallMethod (exception, "add_note", "N", PyUnicode_FromFormat ("%s", note)));
  PyErr_Restore (type, exception, traceback);
}

/* The errno is set afterwards, since an OSError that is made with one rewords its message. */
static PyObject *
raise_file_error (const GError *error, const char *message)
{
  static const int causes[] = { ENOENT, EACCES, EPERM, EEXIST,       EISDIR, ENOTDIR,
                                ENOSPC, EROFS,  ELOOP, ENAMETOOLONG, EMFILE, EIO };
  PyObject *type = error->code == G_FILE_ERROR_NOENT ? PyExc_FileNotFoundError : PyExc_OSError;
  g_autoptr (PyObject) exception = PyObject_CallFunction (type, "s", message);

  for (guint i = 0; exception != NULL && i < G_N_ELEMENTS (causes); i++)
    if ((int) g_file_error_from_errno (causes[i]) == error->code)
      {
        g_autoptr (PyObject) number = PyLong_FromLong (causes[i]);

        if (number == NULL || PyObject_SetAttrString (exception, "errno", number) < 0)
          return NULL;
      }
  if (exception != NULL)
    PyErr_SetObject (type, exception);
  return NULL;
}

PyObject *
anf_py_raise (const GError *error)
{
  g_autofree char *message = anf_text_printable (error->message);

  if (!PyErr_Occurred ())
    return error->domain == G_FILE_ERROR ? raise_file_error (error, message)
                                         : PyErr_Format (exception_for (error), "%s", message);
  if (!g_error_matches (error, ANF_ERROR, ANF_ERROR_INTERRUPTED))
    add_note (message);
  return NULL;
}

void
anf_py_append (PyObject **list, PyObject *item)
{
  if (item == NULL || PyList_Append (*list, item) < 0)
    Py_CLEAR (*list);
  Py_XDECREF (item);
}

PyObject *
anf_py_from_dims (const AnfTensorType *type)
{
  g_autoptr (PyObject) dims = PyTuple_New (type->rank);

  if (type->dtype == ANF_DTYPE_BFLOAT16)
    return PyErr_Format (PyExc_TypeError, "NumPy has no bfloat16; cast to float32 in the model");
  for (guint i = 0; dims != NULL && i < type->rank; i++)
    {
      PyObject *dim = type->dims[i] < 0 ? Py_NewRef (Py_None) : PyLong_FromLongLong (type->dims[i]);

      if (dim == NULL || PyTuple_SetItem (dims, i, dim) < 0)
        return NULL;
    }
  return g_steal_pointer (&dims);
}

PyObject *
anf_py_from_type (const AnfTensorType *type)
{
  return Py_BuildValue ("sN", anf_dtype_numpy_code (type->dtype), anf_py_from_dims (type));
}

gboolean
anf_py_check_count (Py_ssize_t n_args, Py_ssize_t least, Py_ssize_t most)
{
  if (n_args >= least && n_args <= most)
    return TRUE;
  PyErr_Format (PyExc_TypeError, "expected %zd to %zd arguments, not %zd", least, most, n_args);
  return FALSE;
}

gboolean
anf_py_read_integer (PyObject *object, gint64 *value)
{
  int overflows;

  if (!PyLong_CheckExact (object))
    return FALSE;
  *value = PyLong_AsLongLongAndOverflow (object, &overflows);
  return !overflows;
}

static PyObject *
from_attr (const AnfAttr *attr)
{
  g_autoptr (PyObject) tuple = NULL;

  if (attr->kind == ANF_ATTR_INTEGER)
    return PyLong_FromLongLong (attr->integer);
  if (attr->kind == ANF_ATTR_REAL)
    return PyFloat_FromDouble (attr->real);
  if (attr->kind == ANF_ATTR_STRING)
    return PyUnicode_FromString (attr->string);
  tuple = PyTuple_New (attr->length);
  for (guint i = 0; tuple != NULL && i < attr->length; i++)
    {
      PyObject *item = attr->kind == ANF_ATTR_STRINGS ? PyUnicode_FromString (attr->strings[i])
                                                      : PyLong_FromLongLong (attr->integers[i]);

      if (item == NULL || PyTuple_SetItem (tuple, i, item) < 0)
        return NULL;
    }
  return g_steal_pointer (&tuple);
}

PyObject *
anf_py_from_attrs (const AnfAttrs *attrs)
{
  g_autoptr (PyObject) dict = PyDict_New ();

  for (guint i = 0; dict != NULL && i < anf_attrs_length (attrs); i++)
    {
      g_autoptr (PyObject) value = from_attr (&attrs->items[i]);

      if (value == NULL || PyDict_SetItemString (dict, attrs->items[i].name, value) < 0)
        return NULL;
    }
  return g_steal_pointer (&dict);
}

static gboolean
to_dim (PyObject *object, gint64 *dim)
{
  const char *symbol;

  *dim = ANF_DIM_UNKNOWN;
  if (object == Py_None)
    return TRUE;
  if (!PyUnicode_Check (object))
    return PyArg_Parse (object, "L", dim);
  if (!PyArg_Parse (object, "s", &symbol))
    return FALSE;
  *dim = anf_dim_from_symbol (symbol);
  return TRUE;
}

int
anf_py_to_type (PyObject *object, AnfTensorType *type)
{
  const char *code;
  PyObject *dims;

  if (!PyArg_Parse (object, "(sO!)", &code, &PyTuple_Type, &dims))
    return FALSE;
  *type = (AnfTensorType){ .dtype = anf_dtype_from_numpy_code (code), .rank = PyTuple_Size (dims) };
  if (type->dtype == ANF_DTYPE_NONE)
    PyErr_Format (PyExc_TypeError, "there is no dtype '%s'", code);
  else if (type->rank > ANF_MAX_RANK)
    PyErr_Format (PyExc_ValueError, "a tensor has %u dimensions; the limit is %d", type->rank,
                  ANF_MAX_RANK);
  for (guint i = 0; !PyErr_Occurred () && i < type->rank; i++)
    to_dim (PyTuple_GetItem (dims, i), &type->dims[i]);
  return !PyErr_Occurred ();
}

int
anf_py_to_op (PyObject *name, const AnfOp **op)
{
  const char *text = PyUnicode_AsUTF8AndSize (name, NULL);

  if (text == NULL)
    return FALSE;
  *op = anf_op_find (text);
  if (*op != NULL && (*op)->infer != NULL)
    return TRUE;
  PyErr_Format (PyExc_ValueError, "there is no op on tensors called %R", name);
  return FALSE;
}

int
anf_py_to_strings (PyObject *list, GStrv *strings)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  const char *text;

  for (Py_ssize_t i = 0;
       i < PyList_Size (list) && PyArg_Parse (PyList_GetItem (list, i), "s", &text); i++)
    g_strv_builder_add (builder, text);
  *strings = g_strv_builder_end (builder);
  return !PyErr_Occurred ();
}

static void
set_integers (AnfAttrs **attrs, const char *name, PyObject *tuple)
{
  Py_ssize_t length = PyTuple_Size (tuple);
  g_autofree gint64 *integers = g_new0 (gint64, length);

  for (Py_ssize_t i = 0; !PyErr_Occurred () && i < length; i++)
    integers[i] = PyLong_AsLongLong (PyTuple_GetItem (tuple, i));
  anf_attrs_set_integers (attrs, name, length, integers);
}

static gboolean
set_attr (AnfAttrs **attrs, const char *name, PyObject *value)
{
  const char *text;

  if (PyTuple_Check (value))
    set_integers (attrs, name, value);
  else if (PyFloat_Check (value))
    anf_attrs_set_real (attrs, name, PyFloat_AsDouble (value));
  else if (!PyUnicode_Check (value))
    anf_attrs_set_integer (attrs, name, PyLong_AsLongLong (value));
  else if (PyArg_Parse (value, "s", &text))
    anf_attrs_set_string (attrs, name, text);
  return !PyErr_Occurred ();
}

int
anf_py_to_attrs (PyObject *dict, AnfAttrs **attrs)
{
  PyObject *key, *value;
  const char *name;

  for (Py_ssize_t position = 0; PyDict_Next (dict, &position, &key, &value);)
    if (!PyArg_Parse (key, "s", &name) || !set_attr (attrs, name, value))
      return FALSE;
  return TRUE;
}
