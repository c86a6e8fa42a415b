/* Program, an AnfProgram that loads and runs without the GIL. */
#include "python/engine/engine.h"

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

AnfProgram *
anf_py_program_get (PyObject *program)
{
  return ((Program *) program)->program;
}

static void
program_dealloc (Program *self)
{
  anf_program_free (self->program);
  anf_py_free (&self->base);
}

static GPtrArray *
run (Program *self, AnfPyCaller *caller, GPtrArray *inputs, AnfDevice device)
{
  g_autoptr (GError) error = NULL;
  GPtrArray *outputs;

  anf_py_caller_leave (caller);
  outputs =
      anf_program_start (self->program, &device, (AnfTensor **) inputs->pdata, inputs->len, &error);
  anf_py_caller_return (caller);
  if (outputs == NULL)
    anf_py_raise (error);
  return outputs;
}

static PyObject *
program_run (Program *self, PyObject *args)
{
  AnfPyCaller caller = { anf_py_engine_of (&self->base) };
  g_autoptr (GPtrArray) inputs = NULL;
  g_autoptr (GPtrArray) outputs = NULL;
  PyObject *arrays;
  AnfDevice device;

  if (!PyArg_ParseTuple (args, "OO&O|O", &arrays, anf_py_to_device, &device, &caller.print,
                         &caller.poll)
      || (inputs = anf_py_array_tensors (caller.engine, arrays)) == NULL)
    return NULL;
  outputs = run (self, &caller, inputs, device);
  return outputs != NULL ? anf_py_list_of_arrays (caller.engine, outputs) : NULL;
}

static PyObject *
program_call (Program *self, PyObject *const *args, Py_ssize_t n_args)
{
  AnfPyCaller caller = { anf_py_engine_of (&self->base) };
  g_autoptr (PyObject) arrays = NULL, results = NULL;
  g_autoptr (GPtrArray) inputs = NULL, outputs = NULL;

  if (!anf_py_check_count (n_args, 2, 2)
      || (arrays = anf_py_tensor_arrays (caller.engine, args[0])) == NULL
      || (inputs = anf_py_array_tensors (caller.engine, arrays)) == NULL)
    return NULL;
  for (guint i = 0; i < inputs->len; i++)
    if (inputs->pdata[i] != NULL && anf_tensor_is_remote (inputs->pdata[i]))
      Py_RETURN_NONE;
  caller.print = args[1];
  outputs = run (self, &caller, inputs, ANF_CPU);
  results = outputs != NULL ? PyList_New (outputs->len) : NULL;
  for (guint i = 0; results != NULL && i < outputs->len; i++)
    {
      PyObject *result = anf_py_tensor_wrap (caller.engine, outputs->pdata[i]);

      if (result == NULL || PyList_SetItem (results, i, result) < 0)
        return NULL;
    }
  return g_steal_pointer (&results);
}

static PyObject *
program_save (Program *self, PyObject *bytes)
{
  AnfPyCaller caller = { anf_py_engine_of (&self->base) };
  g_autoptr (AnfModule) module = NULL;
  g_autoptr (GError) error = NULL;
  const char *path;
  gboolean is_saved;

  if (!PyArg_Parse (bytes, "y", &path))
    return NULL;
  anf_py_caller_leave (&caller);
  module = anf_program_copy_source (self->program, &error);
  is_saved = module != NULL && anf_module_save (module, path, &error);
  anf_py_caller_return (&caller);
  return is_saved ? Py_NewRef (Py_None) : anf_py_raise (error);
}

PyType_Spec anf_py_program_spec = {
  .name = "anfora._engine.Program",
  .basicsize = sizeof (Program),
  .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
  .slots =
      (PyType_Slot[]){
          { Py_tp_dealloc, program_dealloc },
          { Py_tp_methods, (PyMethodDef[]){ { "run", (PyCFunction) program_run, METH_VARARGS },
                                            ANF_PY_FAST ("call", program_call),
                                            { "save", (PyCFunction) program_save, METH_O },
                                            { NULL } } },
          { 0 },
      },
};
