/* Trace, an AnfTrace whose steps Python knows by their indexes. */
#include "python/engine/engine.h"

#include "ir/build.h"
#include "program/program.h"
#include "python/trace/gradient.h"
#include "python/trace/outline.h"

typedef struct
{
  PyObject base;
  AnfTrace *trace;
  gboolean may_retry;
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

      if (PyList_GetItem (list, i) == Py_None || to_step (PyList_GetItem (list, i), &item))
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
from_steps (GPtrArray *steps)
{
  g_autoptr (PyObject) list = PyList_New (steps->len);

  for (guint i = 0; list != NULL && i < steps->len; i++)
    {
      PyObject *index = from_step (steps->pdata[i]);

      if (index == NULL || PyList_SetItem (list, i, index) < 0)
        return NULL;
    }
  return g_steal_pointer (&list);
}

static PyObject *
trace_new (PyTypeObject *class, PyObject *args, PyObject *keywords)
{
  const char *name;
  Trace *self;

  if (!PyArg_ParseTuple (args, "s", &name))
    return NULL;
  self = PyObject_New (Trace, class);
  if (self == NULL)
    return NULL;
  self->trace = anf_trace_new (name);
  self->may_retry = FALSE;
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
  AnfTracePlace place;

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
trace_add_constant (Trace *self, PyObject *array)
{
  AnfTensor *value = anf_py_array_tensor (anf_py_engine_of (&self->base), array);

  return value != NULL ? from_step (anf_trace_add_constant (self->trace, value)) : NULL;
}

static AnfModule *
outline_unfinished (const AnfTrace *trace, AnfStep *failed)
{
  g_autoptr (AnfSlice) slice = anf_slice_new (trace, trace->entry);
  g_autoptr (GPtrArray) inputs = g_ptr_array_new ();

  for (guint i = 0; i < trace->steps->len; i++)
    if (((AnfStep *) trace->steps->pdata[i])->kind == ANF_STEP_INPUT)
      g_ptr_array_add (inputs, trace->steps->pdata[i]);
  anf_slice_need_work (slice, G_MAXUINT, TRUE);
  anf_slice_need (slice, failed);
  return anf_slice_outline (slice, &(AnfEntryGraph){ inputs, .failed = failed });
}

/* Says where the fault is in @error. With @is_final, it also leaves the unfinished module for the
 * user to look at. */
static void
report_failure (const AnfTrace *trace, AnfStep *failed, gboolean is_final, GError **error)
{
  g_autoptr (AnfModule) module = outline_unfinished (trace, failed);

  if (module->failed_node != NULL)
    anf_node_blame (module->failed_node, error);
  else
    module->failure = anf_module_intern (module, (*error)->message);
  if (is_final)
    anf_program_report_failure (module, error);
}

static PyObject *
trace_add_op (Trace *self, PyObject *args)
{
  g_autoptr (GPtrArray) values = g_ptr_array_new ();
  g_autoptr (AnfAttrs) attrs = NULL;
  g_autoptr (GError) error = NULL;
  AnfStep *step;
  const AnfOp *op;
  PyObject *list;

  if (!PyArg_ParseTuple (args, "O&OO&", anf_py_to_op, &op, &list, anf_py_to_attrs, &attrs)
      || !to_steps (self->trace, list, values))
    return NULL;
  step = anf_trace_add_op (self->trace, op, attrs, values, &error);
  if (error == NULL)
    return from_step (step);
  report_failure (self->trace, step, !self->may_retry, &error);
  return anf_py_raise (error);
}

static PyObject *
trace_add_failure (Trace *self, PyObject *args)
{
  StepArg like = { self->trace };
  const char *message;

  return PyArg_ParseTuple (args, "O&y", to_step, &like, &message)
             ? from_step (anf_trace_add_failure (self->trace, like.step, message))
             : NULL;
}

static PyObject *
add_single_site (Trace *self, AnfTraceStepKind kind, PyObject *args)
{
  const char *names[2] = { NULL };

  return PyArg_ParseTuple (args, "s", names)
             ? from_step (anf_trace_add_site (self->trace, kind, NULL, names))
             : NULL;
}

static PyObject *
trace_add_call (Trace *self, PyObject *args)
{
  return add_single_site (self, ANF_STEP_CALL, args);
}

static PyObject *
trace_add_loop (Trace *self, PyObject *args)
{
  return add_single_site (self, ANF_STEP_LOOP, args);
}

static PyObject *
trace_add_branch (Trace *self, PyObject *args)
{
  StepArg condition = { self->trace };
  const char *names[3] = { NULL };

  if (!PyArg_ParseTuple (args, "O&ss", to_step, &condition, &names[0], &names[1]))
    return NULL;
  return from_step (anf_trace_add_site (self->trace, ANF_STEP_BRANCH, condition.step, names));
}

static PyObject *
trace_discard (Trace *self, PyObject *index)
{
  StepArg site = { self->trace };

  if (!to_step (index, &site))
    return NULL;
  anf_trace_discard (self->trace, site.step);
  Py_RETURN_NONE;
}

static PyObject *
trace_make_optional (Trace *self, PyObject *index)
{
  StepArg step = { self->trace };

  if (!to_step (index, &step))
    return NULL;
  step.step->is_optional = TRUE;
  Py_RETURN_NONE;
}

static PyObject *
trace_add_state (Trace *self, PyObject *args)
{
  StepArg loop = { self->trace }, initial = loop;
  AnfTensorType type;

  if (!PyArg_ParseTuple (args, "O&O&O&", to_step, &loop, to_step, &initial, anf_py_to_type, &type))
    return NULL;
  return from_step (anf_trace_add_state (self->trace, loop.step, initial.step, &type));
}

static PyObject *
add_from_pair (Trace *self, PyObject *args, AnfStep *(*add) (AnfTrace *, AnfStep *, AnfStep *) )
{
  StepArg first = { self->trace }, second = first;

  return PyArg_ParseTuple (args, "O&O&", to_step, &first, to_step, &second)
             ? from_step (add (self->trace, first.step, second.step))
             : NULL;
}

static PyObject *
trace_end_state (Trace *self, PyObject *args)
{
  return add_from_pair (self, args, anf_trace_end_state);
}

static PyObject *
trace_add_row (Trace *self, PyObject *args)
{
  return add_from_pair (self, args, anf_trace_add_row);
}

static PyObject *
trace_add_stack (Trace *self, PyObject *args)
{
  return add_from_pair (self, args, anf_trace_add_stack);
}

static PyObject *
trace_find_sources (Trace *self, PyObject *args)
{
  g_autoptr (GPtrArray) candidates = g_ptr_array_new ();
  g_autoptr (GPtrArray) sources = NULL;
  StepArg subject = { self->trace };
  PyObject *list;

  if (!PyArg_ParseTuple (args, "O&O", to_step, &subject, &list)
      || !to_steps (self->trace, list, candidates))
    return NULL;
  sources = anf_trace_find_sources (self->trace, subject.step, candidates);
  return from_steps (sources);
}

static PyObject *
trace_add_grad (Trace *self, PyObject *args)
{
  g_autoptr (GPtrArray) sources = g_ptr_array_new ();
  StepArg subject = { self->trace };
  const char *name;
  PyObject *list;

  if (!PyArg_ParseTuple (args, "sO&O", &name, to_step, &subject, &list)
      || !to_steps (self->trace, list, sources))
    return NULL;
  return from_steps (anf_trace_add_grad (self->trace, name, subject.step, sources)->parts);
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
trace_label (Trace *self, PyObject *args)
{
  StepArg value = { self->trace };
  const char *name;

  if (!PyArg_ParseTuple (args, "O&s", to_step, &value, &name))
    return NULL;
  anf_trace_label (self->trace, value.step, name);
  Py_RETURN_NONE;
}

static PyObject *
trace_count (Trace *self, PyObject *unused)
{
  return PyLong_FromSize_t (self->trace->steps->len);
}

static PyObject *
trace_allow_retry (Trace *self, PyObject *unused)
{
  self->may_retry = TRUE;
  Py_RETURN_NONE;
}

/* Reads (results, end, keeps_all) into @results and what @slice needs. */
static gboolean
read_goal (PyObject *goal, AnfSlice *slice, GPtrArray *results)
{
  PyObject *list;
  int keeps_all;
  guint end;

  if (!PyArg_ParseTuple (goal, "OIp", &list, &end, &keeps_all)
      || !to_steps (slice->trace, list, results))
    return FALSE;
  anf_slice_need_work (slice, end, keeps_all);
  for (guint i = 0; i < results->len; i++)
    anf_slice_need (slice, results->pdata[i]);
  return TRUE;
}

static PyObject *
trace_find_inputs (Trace *self, PyObject *goal)
{
  g_autoptr (AnfSlice) slice = anf_slice_new (self->trace, self->trace->entry);
  g_autoptr (GPtrArray) results = g_ptr_array_new ();
  g_autoptr (GPtrArray) inputs = g_ptr_array_new ();

  if (!read_goal (goal, slice, results))
    return NULL;
  for (guint i = 0; i < self->trace->steps->len; i++)
    {
      AnfStep *step = self->trace->steps->pdata[i];

      if (step->kind == ANF_STEP_INPUT && anf_slice_needs (slice, step))
        g_ptr_array_add (inputs, step);
    }
  return from_steps (inputs);
}

static gboolean
read_constants (Trace *self, PyObject *dict, AnfSlice *slice)
{
  PyObject *index, *array;

  for (Py_ssize_t position = 0; PyDict_Next (dict, &position, &index, &array);)
    {
      AnfTensor *value = anf_py_array_tensor (anf_py_engine_of (&self->base), array);
      StepArg input = { self->trace };

      if (value == NULL || !to_step (index, &input))
        return FALSE;
      g_hash_table_insert (slice->given, input.step, value);
    }
  return TRUE;
}

/* @args are a goal, the inputs, the constants by input, and the Return's attributes. */
static AnfModule *
outline (Trace *self, PyObject *args)
{
  g_autoptr (AnfSlice) slice = anf_slice_new (self->trace, self->trace->entry);
  g_autoptr (GPtrArray) results = g_ptr_array_new ();
  g_autoptr (GPtrArray) inputs = g_ptr_array_new ();
  g_autoptr (AnfAttrs) attrs = NULL;
  PyObject *goal, *list, *constants;

  if (!PyArg_ParseTuple (args, "OOOO&", &goal, &list, &constants, anf_py_to_attrs, &attrs)
      || !to_steps (self->trace, list, inputs) || !read_constants (self, constants, slice)
      || !read_goal (goal, slice, results))
    return NULL;
  return anf_slice_outline (slice, &(AnfEntryGraph){ inputs, results, attrs });
}

static PyObject *
trace_compile (Trace *self, PyObject *args)
{
  g_autoptr (AnfModule) module = outline (self, args);
  g_autoptr (GError) error = NULL;
  AnfProgram *program;

  if (module == NULL)
    return NULL;
  program = anf_program_new (module, &(AnfProgramOptions){ .follows_pipeline = TRUE }, &error);
  return anf_py_program_new (anf_py_engine_of (&self->base), program, error);
}

static PyObject *
trace_save (Trace *self, PyObject *args)
{
  g_autoptr (AnfModule) module = NULL;
  g_autoptr (GError) error = NULL;
  const char *path;
  PyObject *recipe;

  if (!PyArg_ParseTuple (args, "yO", &path, &recipe) || (module = outline (self, recipe)) == NULL)
    return NULL;
  if (!anf_module_save (module, path, &error))
    return anf_py_raise (error);
  Py_RETURN_NONE;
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
  report_failure (self->trace, failed.step, !self->may_retry, &error);
  return PyUnicode_FromFormat ("%s", error->message);
}

static PyMethodDef trace_methods[] = {
  { "set_place", (PyCFunction) trace_set_place, METH_VARARGS },
  { "sees", (PyCFunction) trace_sees, METH_O },
  { "type_of", (PyCFunction) trace_type_of, METH_O },
  { "add_input", (PyCFunction) trace_add_input, METH_O },
  { "add_constant", (PyCFunction) trace_add_constant, METH_O },
  { "add_op", (PyCFunction) trace_add_op, METH_VARARGS },
  { "add_failure", (PyCFunction) trace_add_failure, METH_VARARGS },
  { "add_call", (PyCFunction) trace_add_call, METH_VARARGS },
  { "add_branch", (PyCFunction) trace_add_branch, METH_VARARGS },
  { "add_join", (PyCFunction) trace_add_join, METH_VARARGS },
  { "add_loop", (PyCFunction) trace_add_loop, METH_VARARGS },
  { "add_state", (PyCFunction) trace_add_state, METH_VARARGS },
  { "end_state", (PyCFunction) trace_end_state, METH_VARARGS },
  { "add_row", (PyCFunction) trace_add_row, METH_VARARGS },
  { "add_stack", (PyCFunction) trace_add_stack, METH_VARARGS },
  { "find_sources", (PyCFunction) trace_find_sources, METH_VARARGS },
  { "add_grad", (PyCFunction) trace_add_grad, METH_VARARGS },
  { "discard", (PyCFunction) trace_discard, METH_O },
  { "make_optional", (PyCFunction) trace_make_optional, METH_O },
  { "enter", (PyCFunction) trace_enter, METH_VARARGS },
  { "leave", (PyCFunction) trace_leave, METH_NOARGS },
  { "name", (PyCFunction) trace_name, METH_VARARGS },
  { "label", (PyCFunction) trace_label, METH_VARARGS },
  { "count", (PyCFunction) trace_count, METH_NOARGS },
  { "allow_retry", (PyCFunction) trace_allow_retry, METH_NOARGS },
  { "find_inputs", (PyCFunction) trace_find_inputs, METH_O },
  { "compile", (PyCFunction) trace_compile, METH_VARARGS },
  { "save", (PyCFunction) trace_save, METH_VARARGS },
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
