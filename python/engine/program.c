/* Program, an AnfProgram that loads and runs without the GIL. */
#include "python/engine/engine.h"

#include "core/host.h"
#include "program/program.h"

typedef struct
{
  PyObject base;
  AnfProgram *program;
} Program;

PyObject *
anf_py_program_new (AnfPyEngine *engine, AnfProgram *program, const GError *error)
{
  g_autoptr (AnfProgram) owned = program;
  Program *self;

  if (owned == NULL)
    return anf_py_raise (error);
  self = PyObject_New (Program, engine->program_type);
  if (self != NULL)
    self->program = g_steal_pointer (&owned);
  return (PyObject *) self;
}

PyObject *
anf_py_load (PyObject *module, PyObject *path)
{
  g_autoptr (PyObject) bytes = NULL;
  g_autoptr (GError) error = NULL;
  PyThreadState *thread;
  AnfProgram *program;
  const char *file;

  if (!PyUnicode_FSConverter (path, &bytes))
    return NULL;
  file = PyBytes_AsString (bytes);
  thread = PyEval_SaveThread ();
  program = anf_program_load (file, &error);
  PyEval_RestoreThread (thread);
  return anf_py_program_new (PyModule_GetState (module), program, error);
}

static void
program_dealloc (Program *self)
{
  anf_program_free (self->program);
  anf_py_free (&self->base);
}

static PyObject *
list_of_arrays (AnfPyEngine *engine, GPtrArray *tensors)
{
  g_autoptr (PyObject) list = PyList_New (tensors->len);

  for (guint i = 0; list != NULL && i < tensors->len; i++)
    {
      PyObject *array = anf_py_array_new (engine, tensors->pdata[i]);

      if (array == NULL || PyList_SetItem (list, i, array) < 0)
        return NULL;
    }
  return g_steal_pointer (&list);
}

/* A run's way back into Python. */
typedef struct
{
  AnfPyEngine *engine;
  PyThreadState *thread;
  PyObject *print;
} Caller;

static gboolean
print_with_gil (const Caller *caller, const char *format, const AnfTensor *const *values,
                guint n_values, gboolean to_stderr)
{
  g_autoptr (GPtrArray) copies = anf_tensor_array_new ();
  g_autoptr (PyObject) done = NULL;
  g_autoptr (GError) error = NULL;

  for (guint i = 0; i < n_values && error == NULL; i++)
    g_ptr_array_add (copies, anf_tensor_copy (values[i], &error));
  done = error != NULL ? anf_py_raise (error)
                       : PyObject_CallFunction (caller->print, "sNi", format,
                                                list_of_arrays (caller->engine, copies), to_stderr);
  return done != NULL;
}

static gboolean
print (const char *format, const AnfTensor *const *values, guint n_values, gboolean to_stderr,
       gpointer data)
{
  Caller *caller = data;
  gboolean printed;

  PyEval_RestoreThread (caller->thread);
  printed = print_with_gil (caller, format, values, n_values, to_stderr);
  caller->thread = PyEval_SaveThread ();
  return printed;
}

static gboolean
is_interrupted (gpointer data)
{
  Caller *caller = data;
  gboolean raised;

  PyEval_RestoreThread (caller->thread);
  raised = PyErr_CheckSignals () < 0;
  caller->thread = PyEval_SaveThread ();
  return raised;
}

static PyObject *
program_run (Program *self, PyObject *args)
{
  Caller caller = { anf_py_engine_of (&self->base) };
  AnfHost host = { print, is_interrupted, &caller }, *outer;
  g_autoptr (GPtrArray) inputs = NULL;
  g_autoptr (GPtrArray) outputs = NULL;
  g_autoptr (GError) error = NULL;
  PyObject *arrays;
  AnfDevice device;

  if (!PyArg_ParseTuple (args, "OO&O", &arrays, anf_py_to_device, &device, &caller.print)
      || (inputs = anf_py_array_tensors (caller.engine, arrays)) == NULL)
    return NULL;
  caller.thread = PyEval_SaveThread ();
  outer = anf_host_exchange (&host);
  outputs =
      anf_program_start (self->program, &device, (AnfTensor **) inputs->pdata, inputs->len, &error);
  anf_host_exchange (outer);
  PyEval_RestoreThread (caller.thread);
  if (outputs != NULL)
    return list_of_arrays (caller.engine, outputs);
  return anf_py_raise (error);
}

PyType_Spec anf_py_program_spec = {
  .name = "anfora._engine.Program",
  .basicsize = sizeof (Program),
  .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
  .slots =
      (PyType_Slot[]){
          { Py_tp_dealloc, program_dealloc },
          { Py_tp_methods,
            (PyMethodDef[]){ { "run", (PyCFunction) program_run, METH_VARARGS }, { NULL } } },
          { 0 },
      },
};
