#include "dump/onnx/importer.h"

#include "core/text.h"

/* The double that reads like @value, so that an epsilon prints as 1e-05. */
static double
widen (float value)
{
  g_autoptr (GString) text = g_string_new (NULL);

  anf_text_append_real (text, value, TRUE);
  return g_ascii_strtod (text->str, NULL);
}

void
anf_onnx_read_attributes (AnfOnnxNode *node)
{
  for (gsize i = 0; i < node->proto->n_attributes; i++)
    {
      const Anf__Onnx__Attribute *attribute = node->proto->attributes[i];
      const char *name = anf_onnx_text (attribute->name);

      if (attribute->kind == ANF_ONNX_REAL)
        anf_attrs_set_real (&node->attrs, name, widen (attribute->real));
      else if (attribute->kind == ANF_ONNX_INTEGER)
        anf_attrs_set_integer (&node->attrs, name, attribute->integer);
      else if (attribute->kind == ANF_ONNX_TEXT)
        anf_attrs_set_string (&node->attrs, name, anf_onnx_text (attribute->text));
      else if (attribute->kind == ANF_ONNX_INTEGERS)
        anf_attrs_set_integers (&node->attrs, name, attribute->n_integers, attribute->integers);
      else if (attribute->kind == ANF_ONNX_TEXTS)
        anf_attrs_set_strings (&node->attrs, name, attribute->n_texts,
                               (const char *const *) attribute->texts);
    }
}

const Anf__Onnx__Attribute *
anf_onnx_attribute (const AnfOnnxNode *node, const char *name)
{
  for (gsize i = 0; i < node->proto->n_attributes; i++)
    if (g_strcmp0 (node->proto->attributes[i]->name, name) == 0)
      return node->proto->attributes[i];
  return NULL;
}

static void
check_kind (AnfOnnxNode *node, const char *name, int kind, const char *description)
{
  const Anf__Onnx__Attribute *attribute = anf_onnx_attribute (node, name);

  if (attribute != NULL && attribute->kind != kind)
    anf_onnx_invalid (node, "'%s' must be %s", name, description);
}

gint64
anf_onnx_integer (AnfOnnxNode *node, const char *name, gint64 fallback)
{
  check_kind (node, name, ANF_ONNX_INTEGER, "an integer");
  return anf_attrs_get_integer (node->attrs, name, fallback);
}

double
anf_onnx_real (AnfOnnxNode *node, const char *name, double fallback)
{
  check_kind (node, name, ANF_ONNX_REAL, "a float");
  return anf_attrs_get_real (node->attrs, name, fallback);
}

const char *
anf_onnx_string (AnfOnnxNode *node, const char *name, const char *fallback)
{
  check_kind (node, name, ANF_ONNX_TEXT, "a string");
  return anf_attrs_get_string (node->attrs, name, fallback);
}

AnfNode *
anf_onnx_attribute_constant (AnfOnnxNode *node, const char *name)
{
  const Anf__Onnx__Attribute *value = anf_onnx_attribute (node, name);
  Anf__Onnx__Tensor tensor = ANF__ONNX__TENSOR__INIT;
  gint64 length = 1;

  if (value == NULL || !anf_onnx_ok (node))
    return NULL;
  if (value->kind == ANF_ONNX_TENSOR && value->tensor != NULL)
    tensor = *value->tensor;
  else if (value->kind == ANF_ONNX_REAL || value->kind == ANF_ONNX_REALS)
    {
      tensor.dtype = ANF_DTYPE_FLOAT32;
      tensor.floats = value->kind == ANF_ONNX_REAL ? (float *) &value->real : value->reals;
      length = tensor.n_floats = value->kind == ANF_ONNX_REAL ? 1 : value->n_reals;
    }
  else if (value->kind == ANF_ONNX_INTEGER || value->kind == ANF_ONNX_INTEGERS)
    {
      tensor.dtype = ANF_DTYPE_INT64;
      tensor.int64s =
          value->kind == ANF_ONNX_INTEGER ? (gint64 *) &value->integer : value->integers;
      length = tensor.n_int64s = value->kind == ANF_ONNX_INTEGER ? 1 : value->n_integers;
    }
  else
    return anf_onnx_unsupported (node, "'%s' is not supported", name);

  if (value->kind == ANF_ONNX_REALS || value->kind == ANF_ONNX_INTEGERS)
    {
      tensor.dims = &length;
      tensor.n_dims = 1;
    }
  return anf_onnx_constant (
      node, anf_onnx_tensor (&tensor, node->frame->graph->module->path, node->error));
}

AnfNode *
anf_onnx_moved_arg (AnfOnnxNode *node, guint i, const char *name, gint64 since)
{
  return node->opset < since || ARG (i) == NULL ? anf_onnx_attribute_constant (node, name)
                                                : ARG (i);
}

AnfDType
anf_onnx_dtype_attribute (AnfOnnxNode *node, const char *name, AnfDType fallback)
{
  gint64 number = anf_onnx_integer (node, name, 0);
  AnfDType dtype = ANF_DTYPE_NONE;

  if (anf_onnx_attribute (node, name) == NULL && fallback != ANF_DTYPE_NONE)
    return fallback;
  if (anf_onnx_attribute (node, name) == NULL)
    anf_onnx_invalid (node, "it needs the attribute '%s'", name);
  if (anf_onnx_ok (node))
    dtype = anf_onnx_dtype (number, node->error);
  return dtype != ANF_DTYPE_NONE ? dtype : ANF_DTYPE_FLOAT32;
}

AnfOnnxGraph *
anf_onnx_graph_attribute (AnfOnnxNode *node, const Anf__Onnx__Attribute *attribute)
{
  AnfOnnxGraph *graph = NULL;

  if (attribute == NULL || attribute->kind != ANF_ONNX_GRAPH)
    anf_onnx_invalid (node, "a graph that it needs is missing");
  else if ((graph = anf__onnx__graph__unpack (NULL, attribute->graph.len, attribute->graph.data))
           == NULL)
    anf_onnx_invalid (node, "'%s' is damaged; export the model again",
                      anf_onnx_text (attribute->name));
  return graph;
}

void
anf_onnx_graph_free (AnfOnnxGraph *graph)
{
  anf__onnx__graph__free_unpacked (graph, NULL);
}
