#include "dump/onnx/import.h"

#include "core/text.h"
#include "dump/onnx/onnx.h"

#define OLDEST_OPSET 6

typedef struct
{
  AnfGraph *graph;
  gint64 opset;
  GHashTable *values;       /* name -> node */
  GHashTable *initializers; /* name -> its proto; each becomes a constant where it is first read */
  GHashTable
      *later_outputs; /* name -> the proto of the node that has it as a second or later output */
} Importer;

static gboolean
read_opset (const Anf__Onnx__Model *model, gint64 *opset, GError **error)
{
  for (gsize i = 0; i < model->n_operator_sets; i++)
    if (anf_onnx_is_default_domain (model->operator_sets[i]->domain))
      {
        *opset = model->operator_sets[i]->version;
        return *opset >= OLDEST_OPSET
               || anf_fail (error, ANF_ERROR_UNSUPPORTED,
                            "opset %" G_GINT64_FORMAT
                            " is not supported; convert the model to opset %d or later",
                            *opset, OLDEST_OPSET);
      }
  return anf_fail (error, ANF_ERROR_INVALID,
                   "the model names no version of ONNX's operator set; is the file cut short?");
}

static gboolean
check_ops (const Anf__Onnx__Graph *graph, GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GString) list = g_string_new (NULL);

  for (gsize i = 0; i < graph->n_nodes; i++)
    {
      const Anf__Onnx__Node *node = graph->nodes[i];
      gboolean is_qualified = !anf_onnx_is_default_domain (node->domain);
      char *name;

      if (anf_onnx_supports (node))
        continue;
      name = g_strconcat (is_qualified ? node->domain : "", is_qualified ? "." : "",
                          anf_onnx_text (node->op_type), NULL);
      if (g_hash_table_add (seen, name))
        g_string_append_printf (list, "%s%s (first at node %zu '%s')", list->len > 0 ? ", " : "",
                                name, i, anf_onnx_text (node->name));
    }
  return list->len == 0
         || anf_fail (error, ANF_ERROR_UNSUPPORTED,
                      "unsupported op%s: %s; 'anfora ops' lists the supported ones",
                      anf_plural (g_hash_table_size (seen)), list->str);
}

static gboolean
define (Importer *importer, const char *name, AnfNode *value, GError **error)
{
  return (!g_hash_table_contains (importer->initializers, name)
          && g_hash_table_insert (importer->values, (gpointer) name, value))
         || anf_fail (error, ANF_ERROR_INVALID, "'%s' is defined twice", name);
}

static AnfNode *
find_value (Importer *importer, const char *name, GError **error)
{
  const Anf__Onnx__Tensor *initializer = g_hash_table_lookup (importer->initializers, name);
  const Anf__Onnx__Node *producer = g_hash_table_lookup (importer->later_outputs, name);
  AnfNode *value = g_hash_table_lookup (importer->values, name);
  g_autoptr (AnfTensor) tensor = NULL;

  if (value != NULL)
    return value;
  if (producer != NULL)
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED,
                          "'%s' is not the first output of its %s, and only that is supported",
                          name, producer->op_type);
  if (initializer == NULL)
    return anf_fail_null (error, ANF_ERROR_INVALID,
                          "'%s' is not an input, an initializer or the output of an earlier node",
                          name);
  tensor = anf_onnx_tensor (initializer, importer->graph->module->path, error);
  if (tensor == NULL)
    {
      g_prefix_error (error, "initializer '%s': ", name);
      return NULL;
    }
  value = anf_graph_add_constant (importer->graph, NULL, tensor);
  anf_node_set_name (value, name);
  g_hash_table_insert (importer->values, (gpointer) name, value);
  return value;
}

static gboolean
read_type (const Anf__Onnx__Type *proto, AnfTensorType *type, GError **error)
{
  const Anf__Onnx__Shape *shape;

  if (proto == NULL || proto->tensor == NULL)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                     "only tensors are supported, not sequences, maps or optionals");
  *type = (AnfTensorType){ .dtype = anf_onnx_dtype (proto->tensor->dtype, error) };
  if (type->dtype == ANF_DTYPE_NONE)
    return FALSE;
  shape = proto->tensor->shape;
  if (shape == NULL || shape->n_dims > ANF_MAX_RANK)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED, "it must state a shape of at most %d dimensions",
                     ANF_MAX_RANK);

  for (; type->rank < shape->n_dims; type->rank++)
    {
      const Anf__Onnx__Dimension *dim = shape->dims[type->rank];

      if (dim->has_size && dim->size >= 0)
        type->dims[type->rank] = dim->size;
      else
        type->dims[type->rank] = *anf_onnx_text (dim->symbol) != '\0'
                                     ? anf_dim_from_symbol (dim->symbol)
                                     : ANF_DIM_UNKNOWN;
    }
  return anf_tensor_type_check (type, error);
}

static gboolean
import_input (Importer *importer, const Anf__Onnx__Value *input, GError **error)
{
  const char *name = anf_onnx_text (input->name);
  AnfNode *parameter;
  AnfTensorType type;

  /* Older exporters list the weights as inputs too. */
  if (g_hash_table_contains (importer->initializers, name))
    return TRUE;
  if (!read_type (input->type, &type, error))
    {
      g_prefix_error (error, "input '%s': ", name);
      return FALSE;
    }
  parameter = anf_graph_add_parameter (importer->graph, NULL);
  anf_node_set_name (parameter, name);
  anf_node_take_type (parameter, anf_type_new (1, &type));
  return define (importer, name, parameter, error);
}

/* Exporters name nodes by their module's path: "/layer1/conv1/Conv". */
static void
name_nodes (AnfNode *first, const char *name)
{
  const char *path = name + strspn (name, "/"), *last_slash = strrchr (path, '/');
  g_autofree char *scope = last_slash != NULL ? g_strndup (path, last_slash - path) : NULL;

  for (AnfNode *node = first; node != NULL; node = node->next)
    if (node->kind == ANF_NODE_CNODE)
      {
        anf_node_set_name (node, name);
        anf_node_set_scope (node, scope);
      }
}

static gboolean
import_node (Importer *importer, const Anf__Onnx__Node *proto, GError **error)
{
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  AnfNode *before, *value;

  if (proto->n_outputs == 0)
    return anf_fail (error, ANF_ERROR_INVALID, "it has no output");
  for (gsize i = 0; i < proto->n_inputs; i++)
    {
      value = NULL;
      if (*proto->inputs[i] != '\0'
          && (value = find_value (importer, proto->inputs[i], error)) == NULL)
        return FALSE;
      g_ptr_array_add (args, value);
    }
  before = importer->graph->last;
  value =
      anf_onnx_translate (&(AnfOnnxNode){ importer->graph, importer->opset, proto, args }, error);
  if (value == NULL)
    return FALSE;
  name_nodes (before != NULL ? before->next : importer->graph->first,
              *anf_onnx_text (proto->name) != '\0' ? proto->name : proto->outputs[0]);
  for (gsize i = 1; i < proto->n_outputs; i++)
    g_hash_table_insert (importer->later_outputs, proto->outputs[i], (gpointer) proto);
  return define (importer, proto->outputs[0], value, error);
}

static gboolean
import_outputs (Importer *importer, const Anf__Onnx__Graph *graph, GError **error)
{
  g_autofree AnfNode **values = g_new (AnfNode *, graph->n_outputs);
  g_autofree const char **names = g_new (const char *, graph->n_outputs);
  AnfNode *node;

  if (graph->n_outputs == 0)
    return anf_fail (error, ANF_ERROR_INVALID, "the graph has no outputs");
  for (gsize i = 0; i < graph->n_outputs; i++)
    {
      names[i] = anf_onnx_text (graph->outputs[i]->name);
      values[i] = find_value (importer, names[i], error);
      if (values[i] == NULL)
        {
          g_prefix_error (error, "output %zu: ", i);
          return FALSE;
        }
    }
  node = anf_graph_add_cnode (importer->graph, NULL,
                              anf_module_primitive (importer->graph->module, &anf_op_return),
                              graph->n_outputs, values);
  anf_node_set_name (node, NULL);
  anf_attrs_set_strings (&node->attrs, "names", graph->n_outputs, names);
  return TRUE;
}

static gboolean
import_graph (Importer *importer, const Anf__Onnx__Graph *graph, GError **error)
{
  if (graph->n_sparse_initializers > 0)
    return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                     "sparse initializers are not supported; store them dense");
  for (gsize i = 0; i < graph->n_initializers; i++)
    if (!g_hash_table_insert (importer->initializers,
                              (gpointer) anf_onnx_text (graph->initializers[i]->name),
                              graph->initializers[i]))
      return anf_fail (error, ANF_ERROR_INVALID, "the initializer '%s' is defined twice",
                       anf_onnx_text (graph->initializers[i]->name));
  for (gsize i = 0; i < graph->n_inputs; i++)
    if (!import_input (importer, graph->inputs[i], error))
      return FALSE;
  for (gsize i = 0; i < graph->n_nodes; i++)
    if (!import_node (importer, graph->nodes[i], error))
      {
        g_prefix_error (error, "node %zu '%s' (%s): ", i, anf_onnx_text (graph->nodes[i]->name),
                        graph->nodes[i]->op_type);
        return FALSE;
      }
  return import_outputs (importer, graph, error);
}

static gboolean
import_model (AnfModule *module, const Anf__Onnx__Model *model, GError **error)
{
  g_autoptr (GHashTable) values = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) initializers = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) later_outputs = g_hash_table_new (g_str_hash, g_str_equal);
  Importer importer = { NULL, 0, values, initializers, later_outputs };

  if (model->graph == NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "not an ONNX model: it holds no graph");
  importer.graph = anf_module_add_graph (
      module, *anf_onnx_text (model->graph->name) != '\0' ? model->graph->name : "main");
  return check_ops (model->graph, error) && read_opset (model, &importer.opset, error)
         && import_graph (&importer, model->graph, error);
}

/* The decoder only says that it failed. Walking the outermost fields finds where. */
static gboolean
explain_damage (const char *contents, gsize length, GError **error)
{
  const guint8 *start = (const guint8 *) contents, *end = start + length;

  for (const guint8 *field = start, *next = start; field < end; field = next)
    {
      guint64 numbers[2] = { 0 }, size;

      /* A key, and then for most wire types a number. */
      for (guint i = 0; i < 2 && (i == 0 || numbers[0] % 8 == 0 || numbers[0] % 8 == 2); i++)
        for (guint shift = 0; next < end && shift < 64; shift += 7)
          {
            numbers[i] |= (guint64) (*next & 0x7f) << shift;
            if (*next++ < 0x80)
              break;
          }
      if (numbers[0] < 8 || (numbers[0] % 8 > 2 && numbers[0] % 8 != 5))
        return anf_fail (error, ANF_ERROR_INVALID,
                         "byte %td: this is not protocol buffer data, so not an ONNX model",
                         field - start);
      size = numbers[0] % 8 == 2   ? numbers[1]
             : numbers[0] % 8 == 1 ? 8
             : numbers[0] % 8 == 5 ? 4
                                   : 0;
      if (size > (gsize) (end - next))
        return anf_fail (
            error, ANF_ERROR_INVALID,
            "byte %td: a field of %" G_GUINT64_FORMAT
            " bytes runs past the end of the file, which is cut short or not an ONNX model",
            field - start, size);
      next += size;
    }
  return anf_fail (
      error, ANF_ERROR_INVALID,
      "its fields are not those of an ONNX model, or the graph is damaged; export it again");
}

AnfModule *
anf_onnx_parse (const char *contents, gsize length, const char *path, GError **error)
{
  g_autoptr (AnfModule) module = anf_module_new ();
  Anf__Onnx__Model *model = anf__onnx__model__unpack (NULL, length, (const guint8 *) contents);
  gboolean is_imported;

  module->path = anf_module_intern (module, path);
  is_imported = model != NULL ? import_model (module, model, error)
                              : explain_damage (contents, length, error);
  anf__onnx__model__free_unpacked (model, NULL);
  if (is_imported)
    return g_steal_pointer (&module);
  g_prefix_error (error, "%s: ", path);
  return NULL;
}
