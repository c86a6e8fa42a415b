/* A key for the arguments of a call, which is much quicker to make than its signature. */
#include "python/engine/engine.h"

#define MOST_KEY_WORDS 1024
#define MOST_DEPTH 16

typedef struct
{
  AnfPyEngine *engine;
  PyObject *tensors;
  guint n_words;
  gint64 words[MOST_KEY_WORDS];
} Key;

static gboolean
add_word (Key *key, gint64 word)
{
  if (key->n_words == MOST_KEY_WORDS)
    return FALSE;
  key->words[key->n_words++] = word;
  return TRUE;
}

static gboolean
add_tensor (Key *key, PyObject *object)
{
  const AnfTensor *x = anf_py_tensor_peek (key->engine, object);
  const AnfPyTensor *fields = (const AnfPyTensor *) object;
  g_autoptr (PyObject) role = NULL;
  gint64 type;

  if (x == NULL || PyList_Append (key->tensors, object) < 0)
    return FALSE;
  type = x->dtype | x->rank << 8 | x->device.type << 16 | (gint64) x->device.id << 24;
  for (guint i = 0; i <= x->rank; i++)
    if (!add_word (key, i == 0 ? type : x->dims[i - 1]))
      return FALSE;
  if (fields->origin == Py_None && fields->lens == Py_None)
    return add_word (key, 0);
  role = PyObject_GetAttrString (object, "_gradient_role");
  return role != NULL && add_word (key, role == Py_None ? 0 : PyObject_Hash (role));
}

static gboolean add_tree (Key *key, PyObject *tree, guint depth);

/* Of a copy, since looking at a view may run Python. */
static gboolean
add_items (Key *key, PyObject *container, guint depth)
{
  g_autoptr (PyObject) entries =
      PyDict_CheckExact (container) ? PyDict_Items (container) : Py_NewRef (container);
  g_autoptr (PyObject) items = entries != NULL ? PySequence_Tuple (entries) : NULL;
  gboolean is_added = items != NULL && depth < MOST_DEPTH && add_word (key, PyTuple_Size (items));

  for (Py_ssize_t i = 0; is_added && i < PyTuple_Size (items); i++)
    is_added = add_tree (key, PyTuple_GetItem (items, i), depth + 1);
  return is_added;
}

static gboolean
add_tree (Key *key, PyObject *tree, guint depth)
{
  const AnfPyEngine *engine = key->engine;
  g_autoptr (PyObject) borrowed = NULL;
  gint64 word = (gint64) (gintptr) tree;
  double real;

  if (!add_word (key, (gint64) (gintptr) Py_TYPE (tree)))
    return FALSE;
  if (Py_IS_TYPE (tree, engine->tensor_class))
    return add_tensor (key, tree);
  if (Py_IS_TYPE (tree, engine->ndarray_class))
    return (borrowed = anf_py_shortcut_borrow (key->engine, tree)) != NULL
           && add_tensor (key, borrowed);
  if (PyTuple_CheckExact (tree) || PyList_CheckExact (tree) || PyDict_CheckExact (tree))
    return add_items (key, tree, depth);
  /* These may be containers or inputs too. */
  if (PyTuple_Check (tree) || PyList_Check (tree) || PyDict_Check (tree)
      || PyObject_CheckBuffer (tree))
    return FALSE;
  if (PyLong_CheckExact (tree) && !anf_py_read_integer (tree, &word))
    return FALSE;
  if (PyFloat_CheckExact (tree))
    {
      real = PyFloat_AsDouble (tree);
      memcpy (&word, &real, sizeof word);
    }
  return add_word (key, word);
}

PyObject *
anf_py_describe (PyObject *module, PyObject *const *args, Py_ssize_t n_args)
{
  g_autoptr (PyObject) tensors = PyList_New (0), bytes = NULL;
  Key key;

  key.engine = PyModule_GetState (module);
  key.tensors = tensors;
  key.n_words = 0;
  if (tensors == NULL || !anf_py_check_count (n_args, 3, 3) || !add_word (&key, args[2] == Py_True)
      || !add_items (&key, args[0], 0)
      || (PyDict_Size (args[1]) != 0 && !add_items (&key, args[1], 0)))
    return PyErr_Occurred () ? NULL : Py_NewRef (Py_None);
  bytes = PyBytes_FromStringAndSize ((const char *) key.words, key.n_words * sizeof (gint64));
  return bytes != NULL ? PyTuple_Pack (2, bytes, tensors) : NULL;
}
