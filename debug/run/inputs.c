#include "debug/run/inputs.h"

#include "core/error.h"
#include "core/file.h"
#include "core/npy.h"
#include "dump/data.h"
#include "dump/onnx/onnx.h"

#include <math.h>

typedef struct
{
  const char **files;  /* by parameter */
  const char **shapes; /* likewise */
  GHashTable *sizes;   /* a symbol -> a pointer to its size */
} Inputs;

gboolean
anf_input_options_set_seed (AnfInputOptions *options, const char *seed, GError **error)
{
  guint64 number = 0;

  if (seed != NULL && !g_ascii_string_to_unsigned (seed, 10, 0, G_MAXUINT32, &number, NULL))
    return anf_fail (error, ANF_ERROR_INVALID, "--seed must be a number from 0 to %u", G_MAXUINT32);
  options->has_seed = seed != NULL;
  options->seed = number;
  return TRUE;
}

/* The value in "NAME=VALUE" if NAME is @name, which may itself hold a '='. */
static const char *
value_for (const char *assignment, const char *name)
{
  return g_str_has_prefix (assignment, name) && assignment[strlen (name)] == '='
             ? assignment + strlen (name) + 1
             : NULL;
}

static gboolean
refuse_name (const AnfGraph *entry, const char *option, const char *assignment, GError **error)
{
  g_autoptr (GString) known = g_string_new (NULL);

  for (guint i = 0; i < entry->parameters->len; i++)
    {
      const AnfNode *parameter = anf_graph_parameter (entry, i);

      g_string_append_printf (known, "%s%s : ", i > 0 ? ", " : "", anf_node_label (parameter));
      anf_type_append (parameter->type, known);
    }
  return anf_fail (error, ANF_ERROR_INVALID,
                   "%s %s does not start with an input's name and '='; the inputs are: %s", option,
                   assignment, known->len > 0 ? known->str : "none");
}

/* Names come before ids, which may look like other inputs' names. */
static gboolean
assign (const AnfGraph *entry, const char *option, const char *assignment, const char **values,
        GError **error)
{
  for (guint by_id = FALSE; by_id <= TRUE; by_id++)
    for (guint i = 0; i < entry->parameters->len; i++)
      {
        const AnfNode *parameter = anf_graph_parameter (entry, i);
        const char *value = by_id ? value_for (assignment + (*assignment == '%'), parameter->id)
                                  : value_for (assignment, anf_node_label (parameter));

        if (value == NULL)
          continue;
        if (values[i] != NULL)
          return anf_fail (error, ANF_ERROR_INVALID, "%s is given twice for '%s'", option,
                           anf_node_label (parameter));
        values[i] = value;
        return TRUE;
      }
  return refuse_name (entry, option, assignment, error);
}

static gboolean
assign_all (const AnfGraph *entry, const char *option, char **assignments, const char **values,
            GError **error)
{
  for (; assignments != NULL && *assignments != NULL; assignments++)
    if (!assign (entry, option, *assignments, values, error))
      return FALSE;
  return TRUE;
}

static AnfTensor *
new_input (const AnfNode *parameter, guint rank, const gint64 *dims, GError **error)
{
  AnfTensor *tensor = anf_tensor_new (anf_node_tensor_type (parameter)->dtype, rank, dims, error);

  if (tensor == NULL)
    g_prefix_error (error, "the input '%s': ", anf_node_label (parameter));
  return tensor;
}

static AnfTensor *
new_of_shape (const AnfNode *parameter, const char *shape, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (shape, ",", ANF_MAX_RANK + 1);
  gint64 dims[ANF_MAX_RANK + 1];
  guint rank = 0;

  for (; parts[rank] != NULL; rank++)
    if (!g_ascii_string_to_signed (g_strstrip (parts[rank]), 10, 0, G_MAXINT64, &dims[rank], NULL))
      return anf_fail_null (
          error, ANF_ERROR_INVALID,
          "the shape of '%s' must be sizes with commas between, as in 1,3,224,224, not '%s'",
          anf_node_label (parameter), shape);
  return new_input (parameter, rank, dims, error);
}

static void
learn_symbols (const Inputs *inputs, const AnfNode *parameter, AnfTensor *tensor)
{
  const AnfTensorType *type = anf_node_tensor_type (parameter);

  for (guint i = 0; i < type->rank && type->rank == tensor->rank; i++)
    if (anf_dim_symbol (type->dims[i]) != NULL)
      g_hash_table_insert (inputs->sizes, (gpointer) anf_dim_symbol (type->dims[i]),
                           &tensor->dims[i]);
}

static AnfTensor *
new_of_declared_shape (const Inputs *inputs, const AnfNode *parameter, GError **error)
{
  AnfTensorType type = *anf_node_tensor_type (parameter);
  gboolean is_guessed = FALSE;

  for (guint i = 0; i < type.rank; i++)
    {
      const gint64 *size = type.dims[i] >= 0
                               ? &type.dims[i]
                               : g_hash_table_lookup (inputs->sizes, anf_dim_symbol (type.dims[i]));

      is_guessed |= size == NULL;
      type.dims[i] = size != NULL ? *size : 1;
    }
  if (is_guessed)
    {
      g_autofree char *declared = anf_type_to_string (parameter->type);

      anf_warn ("'%s' is %s; taking its open sizes as 1. Choose them with --shape %s=…",
                anf_node_label (parameter), declared, anf_node_label (parameter));
    }
  return new_input (parameter, type.rank, type.dims, error);
}

/* Floats are standard normal. Integers are 0 or 1, which are safe as indices. */
static void
draw (AnfTensor *tensor, guint32 seed, guint position)
{
  g_autoptr (GRand) random = g_rand_new_with_seed_array ((guint32[]){ seed, position }, 2);

  for (gint64 i = 0; i < tensor->n_elements; i++)
    if (anf_dtype_is_float (tensor->dtype))
      {
        double radius = sqrt (-2 * log (1 - g_rand_double (random)));

        anf_tensor_set_real (tensor, i, radius * cos (2 * G_PI * g_rand_double (random)));
      }
    else
      anf_tensor_set_integer (tensor, i, g_rand_boolean (random));
}

/* Drawn at random, an optimizer's variances would be negative. */
static gboolean
is_state (const AnfNode *parameter)
{
  const AnfAttr *updates = anf_attrs_find (parameter->graph->last->attrs, "updates");

  for (guint i = 0; updates != NULL && i < updates->length; i++)
    if (updates->integers[i] == parameter->position)
      return anf_dtype_is_float (anf_node_tensor_type (parameter)->dtype);
  return FALSE;
}

/* NumPy makes f64 and i64 unless it is told otherwise. */
static gboolean
check_dtype (const AnfNode *parameter, const char *file, const AnfTensor *tensor, GError **error)
{
  AnfTensorType type = anf_tensor_type_of (tensor);
  g_autofree char *declared = NULL, *given = NULL;

  if (parameter->type == NULL || parameter->type->n_items != 1
      || anf_node_tensor_type (parameter)->dtype == type.dtype)
    return TRUE;
  declared = anf_type_to_string (parameter->type);
  given = anf_tensor_type_to_string (&type);
  return anf_fail (
      error, ANF_ERROR_TYPE,
      "%s: the input '%s' must be %s, not %s; convert it with astype() before saving it", file,
      anf_node_label (parameter), declared, given);
}

/* Leaves @tensor NULL if nothing says what the input is, or what shape it has. */
static gboolean
find_stated (const Inputs *inputs, const AnfInputOptions *options, const AnfNode *parameter,
             AnfTensor **tensor, GError **error)
{
  const char *file = inputs->files[parameter->position],
             *shape = inputs->shapes[parameter->position];
  gboolean is_drawn = options->has_seed && !(options->keeps_state && is_state (parameter));

  if (file != NULL && shape != NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "'%s' has both --input and --shape; give one",
                     anf_node_label (parameter));
  if (file != NULL)
    {
      *tensor = anf_file_has_extension (file, ".pb") ? anf_onnx_load_tensor (file, error)
                                                     : anf_npy_load (file, error);
      return *tensor != NULL && check_dtype (parameter, file, *tensor, error);
    }
  if (shape != NULL)
    *tensor = new_of_shape (parameter, shape, error);
  /* Even with a seed, the recorded input is what says which shape to draw. */
  else if (parameter->file != NULL && (!is_drawn || !anf_type_is_static (parameter->type)))
    *tensor = anf_data_read (parameter, error);
  else if (parameter->value != NULL)
    *tensor = anf_tensor_copy (parameter->value, error);
  else
    return TRUE;

  if (*tensor != NULL && (shape != NULL || is_drawn))
    draw (*tensor, options->seed, parameter->position);
  return *tensor != NULL;
}

GPtrArray *
anf_inputs_collect (const AnfModule *module, const AnfInputOptions *options, GError **error)
{
  guint n_inputs = module->entry->parameters->len;
  g_autofree const char **files = g_new0 (const char *, n_inputs + 1);
  g_autofree const char **shapes = g_new0 (const char *, n_inputs + 1);
  g_autoptr (GHashTable) sizes = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) tensors = anf_tensor_array_new ();
  Inputs inputs = { files, shapes, sizes };

  if (!assign_all (module->entry, "--input", options->files, files, error)
      || !assign_all (module->entry, "--shape", options->shapes, shapes, error))
    return NULL;
  g_ptr_array_set_size (tensors, n_inputs);
  for (guint i = 0; i < n_inputs; i++)
    {
      if (!find_stated (&inputs, options, anf_graph_parameter (module->entry, i),
                        (AnfTensor **) &tensors->pdata[i], error))
        return NULL;
      if (tensors->pdata[i] != NULL)
        learn_symbols (&inputs, anf_graph_parameter (module->entry, i), tensors->pdata[i]);
    }
  for (guint i = 0; i < n_inputs; i++)
    if (tensors->pdata[i] == NULL)
      {
        if (options->needs_values)
          return anf_fail_null (error, ANF_ERROR_INVALID,
                                "%s does not record the input '%s'; dump again without "
                                "SAVE_GRAPHS_DATA=0, or give --input or --seed",
                                module->path,
                                anf_node_label (anf_graph_parameter (module->entry, i)));
        tensors->pdata[i] =
            new_of_declared_shape (&inputs, anf_graph_parameter (module->entry, i), error);
        if (tensors->pdata[i] == NULL)
          return NULL;
        draw (tensors->pdata[i], options->seed, i);
      }
  return g_steal_pointer (&tensors);
}
