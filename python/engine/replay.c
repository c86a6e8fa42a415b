/* Interprets a converted function op by op, for Python to hold against an eager run. */
#include "python/engine/engine.h"

#include "core/error.h"
#include "debug/run/runnable.h"
#include "runtime/interpreter.h"

typedef struct
{
  AnfObserver observer;
  AnfPyCaller caller;
  PyObject *replace;
} Replay;

static gboolean
add_visit (PyObject *visits, AnfVisit visit)
{
  g_autoptr (PyObject) item = NULL;
  const AnfSource *source;

  if (visit.node == NULL || anf_node_n_sources (visit.node) == 0)
    return TRUE;
  source = anf_node_source (visit.node, 0);
  item = Py_BuildValue ("NIL", PyUnicode_DecodeFSDefault (source->file), source->line,
                        (long long) visit.trip);
  return item != NULL && PyList_Append (visits, item) == 0;
}

/* The calls and loops around it, and then the node. Eagerly, a backward op runs at the line that
 * asks for gradients, so that is its last. */
static PyObject *
list_visits (const AnfObserver *observer, const AnfNode *node, gboolean is_backward)
{
  g_autoptr (PyObject) visits = PyList_New (0);

  for (guint i = 0; visits != NULL && i < observer->depth; i++)
    if (anf_node_op (observer->path[i].node) != &anf_op_if
        && !add_visit (visits, observer->path[i]))
      return NULL;
  return visits != NULL && (is_backward || add_visit (visits, (AnfVisit){ node, -1 }))
             ? g_steal_pointer (&visits)
             : NULL;
}

static AnfTensor *
replace_with_gil (const Replay *replay, const AnfNode *node, const AnfCall *call,
                  gboolean is_backward, AnfTensor *result)
{
  AnfPyEngine *engine = replay->caller.engine;
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  g_autoptr (PyObject) array = NULL;
  AnfTensor *replacement;

  for (guint i = 0; i < call->n_args; i++)
    g_ptr_array_add (args, (gpointer) call->args[i].value);
  array = PyObject_CallFunction (
      replay->replace, "((sNNNNN))", call->op->name, anf_py_from_attrs (call->attrs),
      anf_py_list_of_arrays (engine, args), anf_py_array_new (engine, result),
      list_visits (&replay->observer, node, is_backward), PyBool_FromLong (is_backward));
  replacement = array != NULL ? anf_py_array_tensor (engine, array) : NULL;
  return replacement != NULL ? anf_tensor_ref (replacement) : NULL;
}

static AnfTensor *
evaluate (AnfObserver *observer, const AnfNode *node, const AnfCall *call, gboolean is_backward,
          GError **error)
{
  Replay *replay = (Replay *) observer;
  g_autoptr (AnfTensor) result = anf_call_evaluate (call, error);
  AnfTensor *replacement;

  if (result == NULL)
    return NULL;
  PyEval_RestoreThread (replay->caller.thread);
  replacement = replace_with_gil (replay, node, call, is_backward, result);
  replay->caller.thread = PyEval_SaveThread ();
  return replacement != NULL
             ? replacement
             : anf_fail_null (error, ANF_ERROR_INTERRUPTED, "the replay has failed");
}

/* Python keeps the values that it is shown, so they must not share the caller's memory. */
static GPtrArray *
copy_to_cpu (GPtrArray *tensors, GError **error)
{
  g_autoptr (GPtrArray) copies = anf_tensor_array_new ();

  for (guint i = 0; i < tensors->len; i++)
    {
      g_ptr_array_add (copies, anf_tensor_copy_on (tensors->pdata[i], ANF_CPU, NULL, error));
      if (copies->pdata[i] == NULL)
        return NULL;
    }
  return g_steal_pointer (&copies);
}

static GPtrArray *
interpret (Replay *replay, const char *folder, GPtrArray *inputs, GError **error)
{
  g_autoptr (AnfDump) dump = anf_dump_open (folder, error);
  g_autoptr (AnfFinding) finding = NULL;
  g_autoptr (AnfModule) module =
      dump != NULL ? anf_runnable_load (anf_dump_snapshot (dump, 0), NULL, &finding, error) : NULL;
  g_autoptr (GPtrArray) copies = NULL;

  if (finding != NULL)
    return anf_fail_null (error, ANF_ERROR_INVALID, "%s", finding->detail);
  if (module == NULL || !anf_runnable_check_inputs (module, inputs, error))
    return NULL;
  module->path = NULL; /* errors must not cite a file that is about to go */
  copies = copy_to_cpu (inputs, error);
  return copies != NULL ? anf_interpret_graph (module->entry, (AnfTensor **) copies->pdata,
                                               &replay->observer, error)
                        : NULL;
}

PyObject *
anf_py_replay (PyObject *module, PyObject *args)
{
  Replay replay = { { .evaluate = evaluate }, { PyModule_GetState (module) } };
  g_autoptr (GPtrArray) inputs = NULL;
  g_autoptr (GPtrArray) outputs = NULL;
  g_autoptr (GError) error = NULL;
  const char *folder;
  PyObject *arrays;

  if (!PyArg_ParseTuple (args, "yOOOO", &folder, &arrays, &replay.caller.print, &replay.caller.poll,
                         &replay.replace)
      || (inputs = anf_py_array_tensors (replay.caller.engine, arrays)) == NULL)
    return NULL;
  anf_py_caller_leave (&replay.caller);
  outputs = interpret (&replay, folder, inputs, &error);
  anf_py_caller_return (&replay.caller);
  return outputs != NULL ? anf_py_list_of_arrays (replay.caller.engine, outputs)
                         : anf_py_raise (error);
}
