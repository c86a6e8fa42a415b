#include "python/engine/engine.h"

/* The state holds nothing else. */
#define N_STATE_OBJECTS (sizeof (AnfPyEngine) / sizeof (PyObject *))

static gboolean
add_type (PyObject *module, PyType_Spec *spec, PyTypeObject **type)
{
  *type = (PyTypeObject *) PyType_FromModuleAndSpec (module, spec, NULL);
  return *type != NULL && PyModule_AddType (module, *type) == 0;
}

static int
engine_exec (PyObject *module)
{
  AnfPyEngine *engine = PyModule_GetState (module);

  if (!add_type (module, &anf_py_array_spec, &engine->array_type)
      || !add_type (module, &anf_py_guard_spec, &engine->guard_type)
      || !add_type (module, &anf_py_tensor_base_spec, &engine->tensor_base_type)
      || !add_type (module, &anf_py_program_spec, &engine->program_type)
      || !add_type (module, &anf_py_quantizer_spec, &engine->quantizer_type)
      || !add_type (module, &anf_py_trace_spec, &engine->trace_type))
    return -1;
  if (PyModule_AddFunctions (module, anf_py_pass_functions) < 0
      || PyModule_AddFunctions (module, anf_py_shortcut_functions) < 0
      || PyModule_AddFunctions (module, anf_py_debug_functions) < 0)
    return -1;
  return PyModule_AddStringConstant (module, "version", ANF_VERSION);
}

static int
engine_traverse (PyObject *module, visitproc visit, void *arg)
{
  PyObject **objects = PyModule_GetState (module);

  for (gsize i = 0; i < N_STATE_OBJECTS; i++)
    Py_VISIT (objects[i]);
  return 0;
}

static int
engine_clear (PyObject *module)
{
  PyObject **objects = PyModule_GetState (module);

  for (gsize i = 0; i < N_STATE_OBJECTS; i++)
    Py_CLEAR (objects[i]);
  return 0;
}

static PyMethodDef engine_functions[] = {
  { "recipe", anf_py_recipe, METH_VARARGS },
  { "evaluate", anf_py_evaluate, METH_VARARGS },
  ANF_PY_FAST ("apply", anf_py_apply),
  ANF_PY_FAST ("arrays_of", anf_py_arrays_of),
  ANF_PY_FAST ("describe", anf_py_describe),
  { "bind", anf_py_bind, METH_VARARGS },
  { "check_device", anf_py_check_device, METH_O },
  { "synchronize", anf_py_synchronize, METH_O },
  { "threads", anf_py_threads, METH_VARARGS },
  { "import_array", anf_py_import_array, METH_O },
  { "load", anf_py_load, METH_O },
  { "read_safetensors", anf_py_read_safetensors, METH_O },
  { "write_safetensors", anf_py_write_safetensors, METH_VARARGS },
  { NULL },
};

static PyModuleDef engine_definition = {
  .m_base = PyModuleDef_HEAD_INIT,
  .m_name = "anfora._engine",
  .m_size = sizeof (AnfPyEngine),
  .m_methods = engine_functions,
  .m_slots = (PyModuleDef_Slot[]){ { Py_mod_exec, engine_exec }, { 0 } },
  .m_traverse = engine_traverse,
  .m_clear = engine_clear,
};

PyMODINIT_FUNC PyInit__engine (void); /* NOLINT(readability-redundant-declaration) */

PyMODINIT_FUNC
PyInit__engine (void)
{
  return PyModuleDef_Init (&engine_definition);
}
