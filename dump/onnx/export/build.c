#include "dump/onnx/export/export.h"

void
anf_exporter_init (AnfExporter *exporter, guint n_indexes)
{
  *exporter = (AnfExporter){
    .initializers = g_ptr_array_new (),
    .constants = g_hash_table_new_full (NULL, NULL, (GDestroyNotify) anf_tensor_unref, NULL),
    .names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free),
    .values = g_ptr_array_new_with_free_func (g_free),
    .results = g_new0 (GPtrArray *, n_indexes),
  };
}

void
anf_exporter_clear (AnfExporter *exporter, guint n_indexes)
{
  for (guint i = 0; i < n_indexes; i++)
    g_clear_pointer (&exporter->results[i], g_ptr_array_unref);
  g_free ((gpointer) exporter->results);
  g_ptr_array_unref (exporter->initializers);
  g_hash_table_unref (exporter->constants);
  g_hash_table_unref (exporter->names);
  g_ptr_array_unref (exporter->values);
  g_clear_error (&exporter->error);
}

const char *
anf_export_claim_name (AnfExporter *exporter, const char *wanted)
{
  g_autofree char *stem =
      g_utf8_make_valid (wanted != NULL && *wanted != '\0' ? wanted : "value", -1);
  guint *count = g_hash_table_lookup (exporter->names, stem);
  char *name = g_strdup (stem);

  while (count != NULL && g_hash_table_contains (exporter->names, name))
    {
      g_free (name);
      name = g_strdup_printf ("%s_%u", stem, ++*count);
    }
  g_hash_table_insert (exporter->names, name, g_new0 (guint, 1));
  return name;
}

AnfExportValue *
anf_export_value (AnfExporter *exporter, const char *name, const AnfTensorType *type)
{
  AnfExportValue *value = g_new0 (AnfExportValue, 1);

  value->name = name;
  value->operand.type = *type;
  value->operand.type.layout = ANF_LAYOUT_PLAIN;
  g_ptr_array_add (exporter->values, value);
  return value;
}

/* All lie in the outermost graph, where every branch and body can read them. */
AnfExportValue *
anf_export_constant (AnfExporter *exporter, const char *name, AnfTensor *tensor)
{
  AnfExportValue *value = g_hash_table_lookup (exporter->constants, tensor);
  AnfTensorType type = anf_tensor_type_of (tensor);

  if (value != NULL)
    return value;
  value = anf_export_value (
      exporter, anf_export_claim_name (exporter, name != NULL ? name : "constant"), &type);
  value->operand.value = tensor;
  g_hash_table_insert (exporter->constants, anf_tensor_ref (tensor), value);
  g_ptr_array_add (exporter->initializers, value);
  return value;
}

AnfExportValue *
anf_export_scalar (AnfExporter *exporter, AnfDType dtype, double number)
{
  g_autoptr (AnfTensor) tensor = anf_tensor_new_scalar (dtype, number);

  return anf_export_constant (exporter, NULL, tensor);
}

AnfExportValue *
anf_export_vector (AnfExporter *exporter, guint length, const gint64 *items)
{
  g_autoptr (AnfTensor) tensor = anf_tensor_new_int64s (length, items);

  return anf_export_constant (exporter, NULL, tensor);
}

static void
node_free (gpointer data)
{
  AnfExportNode *node = data;

  for (guint i = 0; i < G_N_ELEMENTS (node->graphs); i++)
    g_clear_pointer (&node->graphs[i], anf_export_graph_free);
  anf_attrs_free (node->attrs);
  g_ptr_array_unref (node->inputs);
  g_ptr_array_unref (node->outputs);
  g_free (node);
}

AnfExportGraph *
anf_export_graph_new (const char *name, const char *attribute, guint depth)
{
  AnfExportGraph graph = {
    name,
    attribute,
    depth,
    .inputs = g_ptr_array_new (),
    .nodes = g_ptr_array_new_with_free_func (node_free),
    .outputs = g_ptr_array_new (),
  };

  return g_memdup2 (&graph, sizeof graph);
}

void
anf_export_graph_free (AnfExportGraph *graph)
{
  g_ptr_array_unref (graph->inputs);
  g_ptr_array_unref (graph->nodes);
  g_ptr_array_unref (graph->outputs);
  g_free (graph);
}

AnfExportNode *
anf_export_node (AnfExporter *exporter, const char *op_type, guint n_inputs,
                 AnfExportValue *const *inputs)
{
  AnfExportNode *node = g_new0 (AnfExportNode, 1);

  node->op_type = op_type;
  node->name = anf_export_claim_name (exporter, anf_node_label (exporter->origin));
  node->inputs = g_ptr_array_new ();
  node->outputs = g_ptr_array_new ();
  while (n_inputs > 0 && inputs[n_inputs - 1] == NULL)
    n_inputs--;
  for (guint i = 0; i < n_inputs; i++)
    {
      g_ptr_array_add (node->inputs, inputs[i]);
      if (inputs[i] != NULL)
        inputs[i]->is_read = TRUE;
    }
  g_ptr_array_add (exporter->graph->nodes, node);
  return node;
}

AnfExportValue *
anf_export_output (AnfExporter *exporter, AnfExportNode *node, const AnfTensorType *type)
{
  AnfExportValue *value = anf_export_value (
      exporter, node->outputs->len == 0 ? node->name : anf_export_claim_name (exporter, node->name),
      type);

  value->source = exporter->graph;
  g_ptr_array_add (node->outputs, value);
  return value;
}
