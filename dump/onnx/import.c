#include "dump/onnx/importer.h"

#include "core/text.h"
#include "dump/onnx/onnx.h"

#define OLDEST_OPSET 6

static AnfOnnxTranslator
find_translator (const Anf__Onnx__Node *proto)
{
  const char *op_type = anf_onnx_text (proto->op_type);

  return anf_onnx_is_default_domain (proto->domain) ? anf_onnx_find_translator (op_type) : NULL;
}

/* Once the model is at fault, graphs are taken as they stand. Else each level of nesting would read
 * its graph twice. */
static gboolean
can_translate (const AnfOnnxNode *node)
{
  for (guint i = 0; i < node->args->len; i++)
    if (ARG (i) != NULL && ARG (i)->type == NULL)
      return FALSE;
  for (gsize i = 0; i < node->proto->n_attributes; i++)
    if (node->proto->attributes[i]->kind == ANF_ONNX_GRAPH
        && anf_onnx_faults_any (&node->scope->importer->faults))
      return FALSE;
  return node->opset >= OLDEST_OPSET;
}

/* A translator that fails leaves no nodes behind. */
static gboolean
try_translator (const AnfOnnxNode *original, AnfOnnxTranslator translate, GError **error)
{
  g_autoptr (GPtrArray) args = g_ptr_array_copy (original->args, NULL, NULL);
  AnfOnnxFaults *faults = &original->scope->importer->faults;
  AnfGraph *graph = original->frame->graph;
  AnfNode *before = graph->last;
  AnfOnnxNode node = *original;

  node.args = args;
  node.attrs = anf_attrs_copy (original->attrs);
  node.error = error;
  node.outputs[0] = translate (&node);
  anf_attrs_free (node.attrs);
  if (node.outputs[0] == NULL && anf_onnx_wants (&node, 0))
    anf_onnx_invalid (&node, "an input that it needs is left out");
  while (*error != NULL && graph->last != before)
    {
      AnfNode *last = graph->last;

      if (faults->node == last)
        faults->node = NULL;
      anf_node_detach (last);
      anf_node_free (last);
    }
  return *error == NULL;
}

static gboolean
translate_or_keep (AnfOnnxNode *node, gsize index)
{
  AnfOnnxFaults *faults = &node->scope->importer->faults;
  AnfOnnxTranslator translate = find_translator (node->proto);
  g_autoptr (GError) cause = NULL;
  AnfNode *opaque;

  if (translate != NULL && can_translate (node) && try_translator (node, translate, &cause))
    return TRUE;
  memset ((gpointer) node->outputs, 0, node->proto->n_outputs * sizeof (AnfNode *));
  opaque = anf_onnx_add_opaque (node);
  if (opaque != NULL && translate == NULL)
    anf_onnx_faults_add_op (faults, opaque, index, anf_onnx_text (node->proto->name));
  else if (opaque != NULL && cause != NULL)
    anf_onnx_faults_add (faults, opaque, NULL, g_steal_pointer (&cause));
  return opaque != NULL;
}

static gboolean
import_node (AnfOnnxScope *scope, const Anf__Onnx__Node *proto, gsize index, GError **error)
{
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  g_autofree AnfNode **outputs = g_new0 (AnfNode *, proto->n_outputs);
  AnfOnnxNode node = { proto,       scope->importer->opset, args, NULL, error, outputs, scope,
                       scope->frame };

  if (proto->n_outputs == 0)
    return anf_fail (error, ANF_ERROR_INVALID, "it has no output");
  for (gsize i = 0; i < proto->n_inputs && *error == NULL; i++)
    g_ptr_array_add (args, *proto->inputs[i] != '\0'
                               ? anf_onnx_scope_find (scope, proto->inputs[i], error)
                               : NULL);
  anf_onnx_read_attributes (&node);
  if (*error == NULL)
    translate_or_keep (&node, index);
  anf_attrs_free (node.attrs);
  for (guint i = 0; i < proto->n_outputs && *error == NULL; i++)
    if (anf_onnx_wants (&node, i) && outputs[i] != NULL)
      anf_onnx_scope_define (scope, proto->outputs[i], outputs[i], error);
    else if (anf_onnx_wants (&node, i))
      g_hash_table_insert (scope->unset, proto->outputs[i], (gpointer) proto);
  return *error == NULL;
}

static void
note_fault (AnfOnnxScope *scope, AnfNode *node, const char *kind, const char *name, GError *cause)
{
  g_autofree char *what =
      g_strdup_printf ("%s: %s '%s'", scope->importer->module->path, kind, name);

  anf_onnx_faults_add (&scope->importer->faults, node, what, cause);
}

static gboolean
import_input (AnfOnnxScope *scope, const Anf__Onnx__Value *input, AnfNode *arg, GError **error)
{
  const char *name = anf_onnx_text (input->name);
  GError *cause = NULL;

  if (arg != NULL)
    {
      if (arg->kind == ANF_NODE_PARAMETER && arg->name == NULL)
        anf_node_set_name (arg, name);
      g_hash_table_remove (scope->initializers, name);
      return anf_onnx_scope_define (scope, name, arg, error);
    }
  /* Older exporters list the weights as inputs too. */
  if (g_hash_table_contains (scope->initializers, name))
    return TRUE;
  arg = anf_graph_add_parameter (scope->frame->graph, NULL);
  anf_node_set_name (arg, name);
  anf_node_take_type (arg, anf_onnx_read_type (input->type, scope->outer == NULL ? &cause : NULL));
  if (cause != NULL)
    note_fault (scope, arg, "input", name, cause);
  return anf_onnx_scope_define (scope, name, arg, error);
}

static AnfNode *
import_output (AnfOnnxScope *scope, const Anf__Onnx__Value *output, GError **error)
{
  AnfNode *value = anf_onnx_scope_find (scope, anf_onnx_text (output->name), error);
  GError *cause = NULL;

  /* No translator has seen an opaque node's type. */
  if (value != NULL && value->type == NULL && output->type != NULL && output->type->tensor != NULL
      && output->type->tensor->dtype != 0
      && anf_onnx_dtype (output->type->tensor->dtype, &cause) == ANF_DTYPE_NONE)
    note_fault (scope, value, "output", anf_onnx_text (output->name), cause);
  return value;
}

/* Returns its outputs. @error is not NULL. */
static GPtrArray *
import_graph (AnfOnnxScope *scope, const Anf__Onnx__Graph *graph, const GPtrArray *args,
              GError **error)
{
  g_autoptr (GPtrArray) results = g_ptr_array_new ();

  if (!anf_onnx_scope_declare (scope, graph, error))
    return NULL;
  for (gsize i = 0; i < graph->n_inputs; i++)
    if (!import_input (scope, graph->inputs[i], args != NULL ? args->pdata[i] : NULL, error))
      return NULL;
  for (gsize i = 0; i < graph->n_nodes; i++)
    if (!import_node (scope, graph->nodes[i], i, error))
      {
        g_prefix_error (error, "node %zu '%s' (%s): ", i, anf_onnx_text (graph->nodes[i]->name),
                        anf_onnx_text (graph->nodes[i]->op_type));
        return NULL;
      }
  for (gsize i = 0; i < graph->n_outputs; i++)
    {
      g_ptr_array_add (results, import_output (scope, graph->outputs[i], error));
      if (*error != NULL)
        {
          g_prefix_error (error, "output %zu: ", i);
          return NULL;
        }
    }
  return g_steal_pointer (&results);
}

GPtrArray *
anf_onnx_expand (AnfOnnxNode *node, const Anf__Onnx__Attribute *attribute, const GPtrArray *args)
{
  g_autoptr (AnfOnnxScope) scope =
      anf_onnx_scope_new (node->scope->importer, node->scope, node->frame);
  Anf__Onnx__Graph *graph;
  GPtrArray *results = NULL;

  if (scope->depth > ANF_ONNX_MAX_NESTING)
    anf_onnx_unsupported (node, "graphs nest more than %d deep", ANF_ONNX_MAX_NESTING);
  if (!anf_onnx_ok (node))
    return NULL;
  graph = anf__onnx__graph__unpack (NULL, attribute->graph.len, attribute->graph.data);
  if (graph == NULL)
    anf_onnx_invalid (node, "'%s' is damaged; export the model again",
                      anf_onnx_text (attribute->name));
  else if (args != NULL && args->len != graph->n_inputs)
    anf_onnx_invalid (node, "'%s' must take %u input%s, not %zu", anf_onnx_text (attribute->name),
                      args->len, anf_plural (args->len), graph->n_inputs);
  else
    results = import_graph (scope, graph, args, node->error);
  anf__onnx__graph__free_unpacked (graph, NULL);
  return results;
}

static gboolean
import_entry (AnfOnnxImporter *importer, const Anf__Onnx__Graph *graph, GError **error)
{
  AnfModule *module = importer->module;
  AnfOnnxFrame frame = { .graph = anf_module_add_graph (
                             module, *anf_onnx_text (graph->name) != '\0' ? graph->name : "main") };
  g_autoptr (AnfOnnxScope) scope = anf_onnx_scope_new (importer, NULL, &frame);
  g_autoptr (GPtrArray) results = import_graph (scope, graph, NULL, error);
  g_autofree const char **names = g_new (const char *, graph->n_outputs);
  AnfNode *node;

  if (results == NULL)
    return FALSE;
  if (results->len == 0)
    return anf_fail (error, ANF_ERROR_INVALID, "the graph has no outputs");
  for (gsize i = 0; i < graph->n_outputs; i++)
    names[i] = anf_onnx_text (graph->outputs[i]->name);
  node = anf_graph_add_cnode (frame.graph, NULL, anf_module_primitive (module, &anf_op_return),
                              results->len, (AnfNode **) results->pdata);
  anf_node_set_name (node, NULL);
  anf_attrs_set_strings (&node->attrs, "names", graph->n_outputs, names);
  if (!anf_onnx_faults_any (&importer->faults))
    anf_onnx_facts_infer (importer->facts, node, NULL);
  return TRUE;
}

static void
read_opset (AnfOnnxImporter *importer, const Anf__Onnx__Model *model)
{
  importer->opset = 1;
  for (gsize i = 0; i < model->n_operator_sets; i++)
    if (anf_onnx_is_default_domain (model->operator_sets[i]->domain))
      importer->opset = model->operator_sets[i]->version;
  if (importer->opset < OLDEST_OPSET)
    anf_onnx_faults_add (&importer->faults, NULL, importer->module->path,
                         g_error_new (ANF_ERROR, ANF_ERROR_UNSUPPORTED,
                                      "opset %" G_GINT64_FORMAT
                                      " is not supported; convert the model to opset %d or later",
                                      importer->opset, OLDEST_OPSET));
}

/* A node that turned out opaque has read its graphs again. What is at fault in the first reading
 * goes with that, so the second one is marked: the first opaque node that has its name. */
static gboolean
drop_unused_graphs (AnfModule *module, GError **error)
{
  g_autoptr (GPtrArray) used = anf_module_sort_graphs (module, error);
  const AnfNode *lost = module->refused_node;

  if (used == NULL)
    return FALSE;
  if (lost != NULL && !g_ptr_array_find (used, lost->graph, NULL))
    {
      module->refused_node = NULL;
      for (guint i = 0; i < used->len; i++)
        anf_graph_foreach_node ((AnfGraph *) used->pdata[i], node)
          if (module->refused_node == NULL && node->name == lost->name
              && anf_node_has_flag (node, ANF_OP_OPAQUE))
            module->refused_node = node;
    }
  anf_module_keep_graphs (module, used);
  return TRUE;
}

static gboolean
import_model (AnfModule *module, const Anf__Onnx__Model *model, GError **error)
{
  AnfOnnxImporter importer = { .module = module };
  GError *cause = NULL;

  if (model->graph == NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "not an ONNX model: it holds no graph");
  if (model->n_operator_sets == 0 && model->ir_version >= 3)
    return anf_fail (error, ANF_ERROR_INVALID,
                     "the model names no version of ONNX's operator set; is the file cut short?");
  importer.facts = anf_onnx_facts_new ();
  anf_onnx_faults_init (&importer.faults);
  read_opset (&importer, model);
  if (import_entry (&importer, model->graph, &cause))
    anf_onnx_faults_refuse (&importer.faults, module);
  else
    g_propagate_error (error, cause);
  anf_onnx_faults_clear (&importer.faults);
  anf_onnx_facts_free (importer.facts);
  return cause == NULL && drop_unused_graphs (module, error);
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
