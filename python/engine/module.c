#include "python/engine/engine.h"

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
      || !add_type (module, &anf_py_lender_spec, &engine->lender_type)
      || !add_type (module, &anf_py_program_spec, &engine->program_type)
      || !add_type (module, &anf_py_trace_spec, &engine->trace_type))
    return -1;
  if (PyModule_AddFunctions (module, anf_py_pass_functions) < 0
      || PyModule_AddFunctions (module, anf_py_debug_functions) < 0)
    return -1;
  return PyModule_AddStringConstant (module, "version", ANF_VERSION);
}

static int
engine_traverse (PyObject *module, visitproc visit, void *arg)
{
  AnfPyEngine *engine = PyModule_GetState (module);

  Py_VISIT (engine->array_type);
  Py_VISIT (engine->lender_type);
  Py_VISIT (engine->program_type);
  Py_VISIT (engine->trace_type);
  return 0;
}

static int
engine_clear (PyObject *module)
{
  AnfPyEngine *engine = PyModule_GetState (module);

  Py_CLEAR (engine->array_type);
  Py_CLEAR (engine->lender_type);
  Py_CLEAR (engine->program_type);
  Py_CLEAR (engine->trace_type);
  return 0;
}

static PyMethodDef engine_functions[] = {
  { "recipe", anf_py_recipe, METH_VARARGS },
  { "evaluate", anf_py_evaluate, METH_VARARGS },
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
