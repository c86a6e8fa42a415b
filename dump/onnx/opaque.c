/* A node that can't be translated keeps its name, attributes, graphs and outputs, to be looked at.
 */
#include "dump/onnx/importer.h"

#include "core/text.h"

/* Ops and attributes are words in .ir files. */
static char *
make_word (char *text)
{
  return g_strcanon (text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.", '_');
}

static void
append_tensor (const AnfOnnxNode *node, const Anf__Onnx__Tensor *proto, GString *out)
{
  g_autoptr (AnfTensor) tensor = anf_onnx_tensor (proto, node->scope->importer->module->path, NULL);
  g_autofree char *digest = tensor != NULL ? anf_tensor_digest (tensor) : NULL;

  g_string_append (out, "tensor [");
  for (gsize i = 0; i < proto->n_dims; i++)
    g_string_append_printf (out, "%s%" G_GINT64_FORMAT, i > 0 ? "," : "", proto->dims[i]);
  g_string_append_printf (out, "] %.8s", anf_onnx_text (digest));
}

/* For the kinds that our nodes lack. */
static char *
describe (const AnfOnnxNode *node, const Anf__Onnx__Attribute *attribute)
{
  GString *text = g_string_new (NULL);

  if (attribute->kind == ANF_ONNX_TENSOR && attribute->tensor != NULL)
    append_tensor (node, attribute->tensor, text);
  else if (attribute->kind == ANF_ONNX_REALS)
    for (gsize i = 0; i < attribute->n_reals; i++)
      anf_text_append_real (g_string_append (text, i > 0 ? ", " : ""), attribute->reals[i], TRUE);
  else
    g_string_append (text, attribute->kind == ANF_ONNX_GRAPH ? "a graph" : "not shown");
  return g_string_free (text, FALSE);
}

static AnfAttrs *
all_attributes (const AnfOnnxNode *node)
{
  AnfAttrs *attrs = anf_attrs_copy (node->attrs);

  for (gsize i = 0; i < node->proto->n_attributes; i++)
    {
      const char *name = anf_onnx_text (node->proto->attributes[i]->name);
      g_autofree char *text = NULL;

      if (anf_attrs_find (attrs, name) != NULL)
        continue;
      text = describe (node, node->proto->attributes[i]);
      anf_attrs_set_string (&attrs, name, text);
    }
  return attrs;
}

/* Appends the node's graphs to @args, and then what they capture. */
static void
add_graphs (AnfOnnxNode *node, GPtrArray *args)
{
  g_autoptr (GPtrArray) bodies =
      g_ptr_array_new_with_free_func ((GDestroyNotify) anf_onnx_body_free);
  AnfOnnxBody *body = NULL;

  for (gsize i = 0; i < node->proto->n_attributes && anf_onnx_ok (node); i++)
    {
      const Anf__Onnx__Attribute *attribute = node->proto->attributes[i];
      g_autoptr (AnfOnnxGraph) graph = NULL;
      g_autoptr (GPtrArray) results = NULL;

      if (attribute->kind != ANF_ONNX_GRAPH)
        continue;
      body = anf_onnx_body_new (node, attribute->name != NULL ? attribute->name : "body", body);
      g_ptr_array_add (bodies, body);
      g_ptr_array_add (args, body->frame.graph->node);
      graph = anf_onnx_graph_attribute (node, attribute);
      results = anf_onnx_expand (&body->node, graph, NULL);
      if (results != NULL)
        anf_onnx_add_untyped (&body->node,
                              anf_module_primitive (body->frame.graph->module, &anf_op_return),
                              results->len, (AnfNode **) results->pdata);
    }
  for (guint i = 0; i < bodies->len; i++)
    anf_onnx_body_close (bodies->pdata[i]);
  if (body != NULL)
    g_ptr_array_extend (args, body->frame.captures, NULL, NULL);
}

AnfNode *
anf_onnx_add_opaque (AnfOnnxNode *node)
{
  const Anf__Onnx__Node *proto = node->proto;
  AnfModule *module = node->scope->importer->module;
  gboolean is_qualified = !anf_onnx_is_default_domain (proto->domain);
  g_autofree char *name =
      make_word (g_strconcat (is_qualified ? proto->domain : "", is_qualified ? "." : "",
                              *anf_onnx_text (proto->op_type) ? proto->op_type : "_", NULL));
  g_autoptr (GPtrArray) args = g_ptr_array_copy (node->args, NULL, NULL);
  AnfNode *opaque;

  node->scope->importer->faults.n_opaque++;
  add_graphs (node, args);
  node->scope->importer->faults.n_opaque--;
  if (!anf_onnx_ok (node))
    return NULL;
  opaque = anf_onnx_add_untyped (node, anf_module_primitive (module, anf_op_opaque (name)),
                                 args->len, (AnfNode **) args->pdata);
  opaque->attrs = all_attributes (node);
  for (guint i = 0; i < proto->n_outputs; i++)
    {
      AnfNode *output = opaque;

      if (!anf_onnx_wants (node, i))
        continue;
      if (proto->n_outputs > 1)
        {
          output = anf_onnx_add_untyped (
              node, anf_module_primitive (module, &anf_op_tuple_get_item), 1, &opaque);
          anf_attrs_set_integer (&output->attrs, "index", i);
          anf_node_set_name (output, proto->outputs[i]);
        }
      anf_node_take_type (
          output, anf_onnx_read_type (
                      g_hash_table_lookup (node->scope->declared, proto->outputs[i]), NULL));
      anf_onnx_set_output (node, i, output);
    }
  return opaque;
}
