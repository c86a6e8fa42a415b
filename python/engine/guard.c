/* Guard, which remembers some Python objects and tells quickly that all are still in their places.
 */
#include "python/engine/engine.h"

typedef struct
{
  PyObject base;
  PyObject *probes; /* a tuple */
  PyObject *seen;   /* a tuple, with what each of them found */
} Guard;

static PyObject *
list_entries (PyObject *dict)
{
  g_autoptr (PyObject) entries = PyList_New (0);
  PyObject *key, *value;

  for (Py_ssize_t position = 0; entries != NULL && PyDict_Next (dict, &position, &key, &value);)
    if (PyList_Append (entries, key) < 0 || PyList_Append (entries, value) < 0)
      return NULL;
  return g_steal_pointer (&entries);
}

static PyObject *
look (PyObject *probe)
{
  if (PyTuple_CheckExact (probe))
    return PyTuple_Size (probe) == 2
               ? PyObject_GetAttr (PyTuple_GetItem (probe, 0), PyTuple_GetItem (probe, 1))
               : PyErr_Format (PyExc_TypeError, "expected an object and a name");
  if (PyDict_CheckExact (probe))
    return list_entries (probe);
  return PyList_CheckExact (probe) ? PySequence_List (probe) : PyObject_CallNoArgs (probe);
}

static gboolean
has_entries (PyObject *dict, PyObject *entries)
{
  PyObject *key, *value;

  if (2 * PyDict_Size (dict) != PyList_Size (entries))
    return FALSE;
  for (Py_ssize_t position = 0, i = 0; PyDict_Next (dict, &position, &key, &value); i += 2)
    if (key != PyList_GetItem (entries, i) || value != PyList_GetItem (entries, i + 1))
      return FALSE;
  return TRUE;
}

static gboolean
has_items (PyObject *list, PyObject *items)
{
  Py_ssize_t n = PyList_Size (list), i = 0;

  if (n != PyList_Size (items))
    return FALSE;
  while (i < n && PyList_GetItem (list, i) == PyList_GetItem (items, i))
    i++;
  return i == n;
}

static gboolean
finds (PyObject *probe, PyObject *seen)
{
  g_autoptr (PyObject) now = NULL;

  if (PyDict_CheckExact (probe))
    return has_entries (probe, seen);
  if (PyList_CheckExact (probe))
    return has_items (probe, seen);
  now = look (probe);
  return now == seen;
}

static PyObject *
guard_new (PyTypeObject *class, PyObject *args, PyObject *keywords)
{
  g_autoptr (PyObject) probes = NULL, seen = NULL;
  PyObject *given;
  Guard *self;

  if (!PyArg_ParseTuple (args, "O", &given) || (probes = PySequence_Tuple (given)) == NULL
      || (seen = PyTuple_New (PyTuple_Size (probes))) == NULL)
    return NULL;
  for (Py_ssize_t i = 0; i < PyTuple_Size (probes); i++)
    {
      PyObject *found = look (PyTuple_GetItem (probes, i));

      if (found == NULL || PyTuple_SetItem (seen, i, found) < 0)
        return NULL;
    }
  self = (Guard *) PyType_GenericAlloc (class, 0);
  if (self == NULL)
    return NULL;
  self->probes = g_steal_pointer (&probes);
  self->seen = g_steal_pointer (&seen);
  return &self->base;
}

static int
guard_holds (Guard *self)
{
  for (Py_ssize_t i = 0, n = PyTuple_Size (self->probes); i < n; i++)
    if (!finds (PyTuple_GetItem (self->probes, i), PyTuple_GetItem (self->seen, i)))
      {
        /* An attribute that is gone has changed. */
        if (PyErr_ExceptionMatches (PyExc_AttributeError))
          PyErr_Clear ();
        return PyErr_Occurred () ? -1 : FALSE;
      }
  return TRUE;
}

/* It never changes, so like a tuple it leaves the breaking of cycles to others. */
static int
guard_traverse (Guard *self, visitproc visit, void *arg)
{
  Py_VISIT (self->probes);
  Py_VISIT (self->seen);
  Py_VISIT (Py_TYPE (&self->base));
  return 0;
}

static void
guard_dealloc (Guard *self)
{
  PyObject_GC_UnTrack (self);
  Py_DECREF (self->probes);
  Py_DECREF (self->seen);
  anf_py_free_collected (&self->base);
}

PyType_Spec anf_py_guard_spec = {
  .name = "anfora._engine.Guard",
  .basicsize = sizeof (Guard),
  .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_HAVE_GC,
  .slots =
      (PyType_Slot[]){
          { Py_tp_new, guard_new },
          { Py_tp_traverse, guard_traverse },
          { Py_tp_dealloc, guard_dealloc },
          { Py_nb_bool, guard_holds },
          { 0 },
      },
};
