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

static PyObject *
program_run (Program *self, PyObject *args)
{
  AnfPyCaller caller = { anf_py_engine_of (&self->base) };
  g_autoptr (GPtrArray) inputs = NULL;
  g_autoptr (GPtrArray) outputs = NULL;
  g_autoptr (GError) error = NULL;
  PyObject *arrays;
  AnfDevice device;

  if (!PyArg_ParseTuple (args, "OO&O|O", &arrays, anf_py_to_device, &device, &caller.print,
                         &caller.poll)
      || (inputs = anf_py_array_tensors (caller.engine, arrays)) == NULL)
    return NULL;
  anf_py_caller_leave (&caller);
  outputs =
      anf_program_start (self->program, &device, (AnfTensor **) inputs->pdata, inputs->len, &error);
  anf_py_caller_return (&caller);
  return outputs != NULL ? anf_py_list_of_arrays (caller.engine, outputs) : anf_py_raise (error);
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
