/* safetensors files, as dicts of Arrays. */
#include "python/engine/engine.h"

#include "core/safetensors.h"

/* NumPy has no bfloat16. */
static gboolean
widen_bfloat16 (GArray *checkpoint, GError **error)
{
  for (guint i = 0; i < checkpoint->len; i++)
    {
      AnfTensor **narrow = &g_array_index (checkpoint, AnfNamedTensor, i).tensor, *wide;

      if ((*narrow)->dtype != ANF_DTYPE_BFLOAT16)
        continue;
      wide = anf_tensor_new (ANF_DTYPE_FLOAT32, (*narrow)->rank, (*narrow)->dims, error);
      if (wide == NULL)
        return FALSE;
      for (gint64 j = 0; j < wide->n_elements; j++)
        ((guint32 *) wide->data)[j] = (guint32) ((const guint16 *) (*narrow)->data)[j] << 16;
      anf_tensor_unref (*narrow);
      *narrow = wide;
    }
  return TRUE;
}

static PyObject *
to_dict (AnfPyEngine *engine, const GArray *checkpoint)
{
  g_autoptr (PyObject) dict = PyDict_New ();

  for (guint i = 0; dict != NULL && i < checkpoint->len; i++)
    {
      const AnfNamedTensor *named = &g_array_index (checkpoint, AnfNamedTensor, i);
      g_autoptr (PyObject) name = PyUnicode_FromStringAndSize (named->name->str, named->name->len);
      g_autoptr (PyObject) array = name != NULL ? anf_py_array_new (engine, named->tensor) : NULL;

      if (array == NULL || PyDict_SetItem (dict, name, array) < 0)
        return NULL;
    }
  return g_steal_pointer (&dict);
}

PyObject *
anf_py_read_safetensors (PyObject *module, PyObject *path)
{
  g_autoptr (PyObject) encoded = NULL;
  g_autoptr (GArray) checkpoint = NULL;
  g_autoptr (GError) error = NULL;
  PyThreadState *thread;
  const char *file;

  if (!PyUnicode_FSConverter (path, &encoded))
    return NULL;
  file = PyBytes_AsString (encoded);
  thread = PyEval_SaveThread ();
  checkpoint = anf_safetensors_load (file, &error);
  if (checkpoint != NULL && !widen_bfloat16 (checkpoint, &error))
    {
      g_prefix_error (&error, "%s: ", file);
      g_clear_pointer (&checkpoint, g_array_unref);
    }
  PyEval_RestoreThread (thread);
  return checkpoint != NULL ? to_dict (PyModule_GetState (module), checkpoint)
                            : anf_py_raise (error);
}

static GArray *
from_dict (AnfPyEngine *engine, PyObject *dict)
{
  g_autoptr (GArray) checkpoint = anf_checkpoint_new ();
  PyObject *key, *value;

  for (Py_ssize_t position = 0, length; PyDict_Next (dict, &position, &key, &value);)
    {
      const char *name;
      AnfTensor *tensor;

      if (!PyUnicode_Check (key))
        {
          PyErr_Format (PyExc_TypeError, "the name of a tensor must be a str, not %R", key);
          return NULL;
        }
      name = PyUnicode_AsUTF8AndSize (key, &length);
      tensor = name != NULL ? anf_py_array_tensor (engine, value) : NULL;
      if (tensor == NULL)
        return NULL;
      anf_checkpoint_add (checkpoint, name, length, tensor);
    }
  return g_steal_pointer (&checkpoint);
}

PyObject *
anf_py_write_safetensors (PyObject *module, PyObject *args)
{
  g_autoptr (PyObject) encoded = NULL;
  g_autoptr (GArray) checkpoint = NULL;
  g_autoptr (GError) error = NULL;
  PyThreadState *thread;
  PyObject *path, *dict;
  const char *file;

  if (!PyArg_ParseTuple (args, "OO!", &path, &PyDict_Type, &dict)
      || !PyUnicode_FSConverter (path, &encoded))
    return NULL;
  checkpoint = from_dict (PyModule_GetState (module), dict);
  if (checkpoint == NULL)
    return NULL;
  file = PyBytes_AsString (encoded);
  thread = PyEval_SaveThread ();
  anf_safetensors_save (checkpoint, file, &error);
  PyEval_RestoreThread (thread);
  return error == NULL ? Py_NewRef (Py_None) : anf_py_raise (error);
}
