/* Trace, an AnfTrace whose steps Python knows by their indexes. */
#include "python/engine/engine.h"

#include "ir/build.h"
#include "program/program.h"
#include "python/trace/outline.h"

typedef struct
{
  PyObject base;
  AnfTrace *trace;
} Trace;

/* An argument for "O&": to_step() looks the index up in @trace. */
typedef struct
{
  const AnfTrace *trace;
  AnfStep *step;
} StepArg;

static int
to_step (PyObject *object, StepArg *arg)
{
  size_t index = PyLong_AsSize_t (object);

  if (index < arg->trace->steps->len)
    arg->step = arg->trace->steps->pdata[index];
  else
    PyErr_SetString (PyExc_IndexError, "the trace has no such step");
  return arg->step != NULL;
}

static gboolean
to_steps (const AnfTrace *trace, PyObject *list, GPtrArray *steps)
{
  for (Py_ssize_t i = 0; i < PyList_Size (list); i++)
    {
      StepArg item = { trace };

      if (to_step (PyList_GetItem (list, i), &item))
        g_ptr_array_add (steps, item.step);
    }
  return !PyErr_Occurred ();
}

static PyObject *
from_step (const AnfStep *step)
{
  return PyLong_FromSize_t (step->index);
}

static PyObject *
trace_new (PyTypeObject *class, PyObject *args, PyObject *keywords)
{
  const char *name;
  Trace *self;

  if (!PyArg_ParseTuple (args, "s", &name))
    return NULL;
  self = PyObject_New (Trace, class);
  if (self != NULL)
    self->trace = anf_trace_new (name);
  return (PyObject *) self;
}

static void
trace_dealloc (Trace *self)
{
  anf_trace_free (self->trace);
  anf_py_free (&self->base);
}

static PyObject *
trace_set_place (Trace *self, PyObject *args)
{
  AnfPlace place;

  if (!PyArg_ParseTuple (args, "syIz", &place.scope, &place.source.file, &place.source.line,
                         &place.source.text))
    return NULL;
  anf_trace_set_place (self->trace, &place);
  Py_RETURN_NONE;
}

static PyObject *
trace_sees (Trace *self, PyObject *index)
{
  StepArg value = { self->trace };

  return to_step (index, &value) ? PyBool_FromLong (anf_trace_sees (self->trace, value.step))
                                 : NULL;
}

static PyObject *
trace_type_of (Trace *self, PyObject *index)
{
  StepArg value = { self->trace };

  return to_step (index, &value) ? anf_py_from_type (&value.step->type) : NULL;
}

static PyObject *
trace_add_input (Trace *self, PyObject *object)
{
  AnfTensorType type;

  return anf_py_to_type (object, &type) ? from_step (anf_trace_add_input (self->trace, &type))
                                        : NULL;
}

static PyObject *
trace_add_constant (Trace *self, PyObject *args)
{
  const char *name;
  PyObject *array;
  AnfTensor *value;

  if (!PyArg_ParseTuple (args, "zO", &name, &array))
    return NULL;
  value = anf_py_array_tensor (anf_py_engine_of (&self->base), array);
  return value != NULL ? from_step (anf_trace_add_constant (self->trace, name, value)) : NULL;
}

/* Leaves the unfinished module for the user to look at, and says so in @error. */
static void
report_failure (const AnfTrace *trace, const AnfStep *failed, GError **error)
{
  g_autoptr (AnfModule) module = anf_trace_outline (trace, failed);

  if (module->failed_node != NULL)
    anf_node_blame (module->failed_node, error);
  else
    module->failure = anf_module_intern (module, (*error)->message);
  anf_program_report_failure (module, error);
}

static PyObject *
trace_add_op (Trace *self, PyObject *args)
{
  g_autoptr (GPtrArray) values = g_ptr_array_new ();
  g_autoptr (AnfAttrs) attrs = NULL;
  g_autoptr (GError) error = NULL;
  const AnfStep *step;
  const AnfOp *op;
  PyObject *list;

  if (!PyArg_ParseTuple (args, "O&OO&", anf_py_to_op, &op, &list, anf_py_to_attrs, &attrs)
      || !to_steps (self->trace, list, values))
    return NULL;
  step = anf_trace_add_op (self->trace, op, attrs, values, &error);
  if (error == NULL)
    return from_step (step);
  report_failure (self->trace, step, &error);
  return anf_py_raise (error);
}

static PyObject *
trace_add_call (Trace *self, PyObject *args)
{
  const char *name;

  return PyArg_ParseTuple (args, "s", &name) ? from_step (anf_trace_add_call (self->trace, name))
                                             : NULL;
}

static PyObject *
trace_add_branch (Trace *self, PyObject *args)
{
  StepArg condition = { self->trace };
  const char *then_name, *else_name;

  if (!PyArg_ParseTuple (args, "O&ss", to_step, &condition, &then_name, &else_name))
    return NULL;
  return from_step (anf_trace_add_branch (self->trace, condition.step, then_name, else_name));
}

static PyObject *
trace_add_join (Trace *self, PyObject *args)
{
  StepArg branch = { self->trace }, taken = branch, otherwise = branch;

  if (!PyArg_ParseTuple (args, "O&O&O&", to_step, &branch, to_step, &taken, to_step, &otherwise))
    return NULL;
  return from_step (anf_trace_add_join (self->trace, branch.step, taken.step, otherwise.step));
}

static PyObject *
trace_enter (Trace *self, PyObject *args)
{
  StepArg site = { self->trace };
  guint body;

  if (!PyArg_ParseTuple (args, "O&I", to_step, &site, &body))
    return NULL;
  anf_trace_enter (self->trace, site.step, body);
  Py_RETURN_NONE;
}

static PyObject *
trace_leave (Trace *self, PyObject *unused)
{
  anf_trace_leave (self->trace);
  Py_RETURN_NONE;
}

static PyObject *
trace_name (Trace *self, PyObject *args)
{
  StepArg value = { self->trace };
  const char *name;
  int is_parameter;

  if (!PyArg_ParseTuple (args, "O&sp", to_step, &value, &name, &is_parameter))
    return NULL;
  (is_parameter ? anf_trace_pass : anf_trace_name) (self->trace, value.step, name);
  Py_RETURN_NONE;
}

static PyObject *
trace_end (Trace *self, PyObject *list)
{
  g_autoptr (GPtrArray) results = g_ptr_array_new ();
  g_autoptr (AnfModule) module = NULL;
  g_autoptr (GError) error = NULL;
  AnfProgram *program;

  if (!to_steps (self->trace, list, results))
    return NULL;
  anf_trace_end (self->trace, results);
  module = anf_trace_outline (self->trace, NULL);
  program = anf_program_new (module, NULL, &error);
  return anf_py_program_new (anf_py_engine_of (&self->base), program, error);
}

static PyObject *
trace_report_failure (Trace *self, PyObject *args)
{
  StepArg failed = { self->trace };
  g_autoptr (GError) error = NULL;
  const char *message;
  PyObject *index;

  if (!PyArg_ParseTuple (args, "yO", &message, &index)
      || (index != Py_None && !to_step (index, &failed)))
    return NULL;
  error = g_error_new_literal (ANF_ERROR, ANF_ERROR_UNSUPPORTED, message);
  report_failure (self->trace, failed.step, &error);
  return PyUnicode_FromFormat ("%s", error->message);
}

static PyMethodDef trace_methods[] = {
  { "set_place", (PyCFunction) trace_set_place, METH_VARARGS },
  { "sees", (PyCFunction) trace_sees, METH_O },
  { "type_of", (PyCFunction) trace_type_of, METH_O },
  { "add_input", (PyCFunction) trace_add_input, METH_O },
  { "add_constant", (PyCFunction) trace_add_constant, METH_VARARGS },
  { "add_op", (PyCFunction) trace_add_op, METH_VARARGS },
  { "add_call", (PyCFunction) trace_add_call, METH_VARARGS },
  { "add_branch", (PyCFunction) trace_add_branch, METH_VARARGS },
  { "add_join", (PyCFunction) trace_add_join, METH_VARARGS },
  { "enter", (PyCFunction) trace_enter, METH_VARARGS },
  { "leave", (PyCFunction) trace_leave, METH_NOARGS },
  { "name", (PyCFunction) trace_name, METH_VARARGS },
  { "end", (PyCFunction) trace_end, METH_O },
  { "report_failure", (PyCFunction) trace_report_failure, METH_VARARGS },
  { NULL },
};

PyType_Spec anf_py_trace_spec = {
  .name = "anfora._engine.Trace",
  .basicsize = sizeof (Trace),
  .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
  .slots =
      (PyType_Slot[]){
          { Py_tp_new, trace_new },
          { Py_tp_dealloc, trace_dealloc },
          { Py_tp_methods, trace_methods },
          { 0 },
      },
};
