/* The op table's gradient rules, for the eager tape. */
#include "python/engine/engine.h"

#include "ir/gradient.h"

static PyObject *
from_terms (const AnfTerm *terms, guint n_terms)
{
  g_autoptr (PyObject) list = PyList_New (n_terms);

  for (guint i = 0; list != NULL && i < n_terms; i++)
    {
      PyObject *term = terms[i] == ANF_NO_TERM ? Py_NewRef (Py_None) : PyLong_FromLong (terms[i]);

      if (term == NULL || PyList_SetItem (list, i, term) < 0)
        return NULL;
    }
  return g_steal_pointer (&list);
}

static PyObject *
from_steps (AnfPyEngine *engine, const AnfRecipe *recipe)
{
  g_autoptr (PyObject) list = PyList_New (recipe->n_steps);

  for (guint i = 0; list != NULL && i < recipe->n_steps; i++)
    {
      const AnfGradientStep *step = &recipe->steps[i];
      PyObject *item =
          step->constant != NULL
              ? anf_py_array_new (engine, step->constant)
              : Py_BuildValue ("sNN", step->op->name, from_terms (step->args, step->n_args),
                               anf_py_from_attrs (step->attrs));

      if (item == NULL || PyList_SetItem (list, i, item) < 0)
        return NULL;
    }
  return g_steal_pointer (&list);
}

PyObject *
anf_py_recipe (PyObject *module, PyObject *args)
{
  AnfPyEngine *engine = PyModule_GetState (module);
  g_auto (AnfPyCall) parsed = { 0 };
  g_autoptr (AnfRecipe) recipe = NULL;
  g_autoptr (GError) error = NULL;
  g_autofree gboolean *wanted = NULL;
  PyObject *op, *arrays, *attrs, *flags;
  AnfTensorType result;

  if (!PyArg_ParseTuple (args, "OOOO&O", &op, &arrays, &attrs, anf_py_to_type, &result, &flags)
      || !anf_py_call_parse (&parsed, engine, op, arrays, attrs))
    return NULL;
  wanted = g_new (gboolean, parsed.call.n_args);
  for (guint i = 0; i < parsed.call.n_args; i++)
    wanted[i] = PyList_GetItem (flags, i) == Py_True;
  /* A rule may look at any value that it is given. */
  for (guint i = 0; i < parsed.call.n_args; i++)
    if (parsed.call.args[i].value != NULL && anf_tensor_is_remote (parsed.call.args[i].value))
      g_clear_pointer ((AnfTensor **) &parsed.call.args[i].value, anf_tensor_unref);
  recipe = anf_recipe_new (&parsed.call, &result, wanted, &error);
  if (recipe == NULL)
    return anf_py_call_raise (&parsed, &error);
  return Py_BuildValue ("NN", from_steps (engine, recipe),
                        from_terms (recipe->gradients, recipe->n_args));
}
