/* Names and what they stand for. An ONNX graph reads the values around it freely, and ours take
 * them as parameters. */
#include "dump/onnx/importer.h"

AnfOnnxScope *
anf_onnx_scope_new (AnfOnnxImporter *importer, AnfOnnxScope *outer, AnfOnnxFrame *frame)
{
  AnfOnnxScope scope = {
    importer,
    outer,
    frame,
    .arguments = g_hash_table_new (g_str_hash, g_str_equal),
    .values = g_hash_table_new (g_str_hash, g_str_equal),
    .initializers = g_hash_table_new (g_str_hash, g_str_equal),
    .tensors =
        g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) anf_tensor_unref),
    .borrowed = g_hash_table_new (g_str_hash, g_str_equal),
    .unset = g_hash_table_new (g_str_hash, g_str_equal),
    .declared = g_hash_table_new (g_str_hash, g_str_equal),
  };

  if (outer != NULL)
    {
      scope.depth = outer->depth + 1;
      scope.opset = outer->opset;
      scope.function = outer->function;
      scope.caller = outer->caller;
    }
  return g_memdup2 (&scope, sizeof scope);
}

void
anf_onnx_scope_free (AnfOnnxScope *scope)
{
  g_hash_table_unref (scope->arguments);
  g_hash_table_unref (scope->values);
  g_hash_table_unref (scope->initializers);
  g_hash_table_unref (scope->tensors);
  g_hash_table_unref (scope->borrowed);
  g_hash_table_unref (scope->unset);
  g_hash_table_unref (scope->declared);
  g_free (scope);
}

static void
declare_types (AnfOnnxScope *scope, gsize n_values, Anf__Onnx__Value *const *values)
{
  for (gsize i = 0; i < n_values; i++)
    g_hash_table_insert (scope->declared, (gpointer) anf_onnx_text (values[i]->name),
                         values[i]->type);
}

gboolean
anf_onnx_scope_declare (AnfOnnxScope *scope, const Anf__Onnx__Graph *graph, GError **error)
{
  declare_types (scope, graph->n_values, graph->values);
  declare_types (scope, graph->n_outputs, graph->outputs);
  for (gsize i = 0; i < graph->n_sparse_initializers; i++)
    if (graph->sparse_initializers[i]->values != NULL)
      g_hash_table_insert (scope->initializers,
                           (gpointer) anf_onnx_text (graph->sparse_initializers[i]->values->name),
                           NULL);
  for (gsize i = 0; i < graph->n_initializers; i++)
    if (!g_hash_table_insert (scope->initializers,
                              (gpointer) anf_onnx_text (graph->initializers[i]->name),
                              graph->initializers[i]))
      return anf_fail (error, ANF_ERROR_INVALID, "the initializer '%s' is defined twice",
                       anf_onnx_text (graph->initializers[i]->name));
  return TRUE;
}

gboolean
anf_onnx_scope_define (AnfOnnxScope *scope, const char *name, AnfNode *value, GError **error)
{
  return (!g_hash_table_contains (scope->initializers, name)
          && g_hash_table_insert (scope->values, (gpointer) name, value))
         || anf_fail (error, ANF_ERROR_INVALID, "'%s' is defined twice", name);
}

static void
add_capture_parameters (AnfOnnxFrame *frame)
{
  for (; frame->n_captured < frame->captures->len; frame->n_captured++)
    {
      const AnfNode *value = frame->captures->pdata[frame->n_captured];
      AnfNode *parameter = anf_graph_add_parameter (frame->graph, NULL);

      parameter->name = value->name;
      anf_node_take_type (parameter, anf_type_ref (value->type));
    }
}

static AnfNode *
pass_in (AnfOnnxFrame *frame, AnfNode *value)
{
  guint position;

  if (value->graph == frame->graph)
    return value;
  value = pass_in (frame->outer, value);
  position = GPOINTER_TO_UINT (g_hash_table_lookup (frame->positions, value));
  if (position == 0)
    {
      g_ptr_array_add (frame->captures, value);
      position = frame->captures->len;
      g_hash_table_insert (frame->positions, value, GUINT_TO_POINTER (position));
    }
  add_capture_parameters (frame);
  return anf_graph_parameter (frame->graph,
                              frame->graph->parameters->len - frame->n_captured + position - 1);
}

static AnfNode *
add_named_constant (AnfOnnxFrame *frame, AnfTensor *tensor, const char *name)
{
  AnfNode *constant = anf_graph_add_constant (frame->graph, NULL, tensor);

  anf_node_set_name (constant, name);
  return constant;
}

/* Constants are shared and not passed, so that the passes see them inside bodies too. */
static AnfNode *
capture (const AnfOnnxImporter *importer, AnfOnnxFrame *frame, AnfNode *value)
{
  AnfTensor *known = anf_onnx_facts_get (importer->facts, value);

  return known != NULL && value->graph != frame->graph
             ? add_named_constant (frame, known, value->name)
             : pass_in (frame, value);
}

AnfNode *
anf_onnx_capture (AnfOnnxNode *node, AnfNode *value)
{
  return value != NULL ? capture (node->scope->importer, node->frame, value) : NULL;
}

/* Stands for a value that can't be had. Takes @cause. */
static AnfNode *
add_placeholder (AnfOnnxScope *scope, const char *kind, const char *name, GError *cause)
{
  AnfModule *module = scope->importer->module;
  g_autofree char *what = g_strdup_printf ("%s: %s '%s'", module->path, kind, name);
  AnfNode *node =
      anf_graph_add_cnode (scope->frame->graph, NULL,
                           anf_module_primitive (module, anf_op_opaque ("Unreadable")), 0, NULL);

  anf_node_set_name (node, name);
  anf_onnx_faults_add (&scope->importer->faults, node, what, cause);
  return node;
}

static AnfNode *
read_initializer (AnfOnnxScope *scope, const AnfOnnxScope *owner, const char *name)
{
  const Anf__Onnx__Tensor *proto = g_hash_table_lookup (owner->initializers, name);
  AnfTensor *tensor = g_hash_table_lookup (owner->tensors, name);
  GError *cause = NULL;

  if (proto == NULL)
    g_set_error (&cause, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
                 "sparse initializers are not supported; store them dense");
  else if (tensor == NULL
           && (tensor = anf_onnx_tensor (proto, scope->importer->module->path, &cause)) != NULL)
    g_hash_table_insert (owner->tensors, g_strdup (name), tensor);
  return tensor != NULL ? add_named_constant (scope->frame, tensor, name)
                        : add_placeholder (scope, "initializer", name, cause);
}

static AnfNode *
borrow (AnfOnnxScope *scope, const char *name)
{
  for (const AnfOnnxScope *owner = scope; owner != NULL; owner = owner->outer)
    {
      const char *producer = g_hash_table_lookup (owner->unset, name);
      AnfNode *value = g_hash_table_lookup (owner->values, name);

      if (value != NULL || (value = g_hash_table_lookup (owner->arguments, name)) != NULL)
        return capture (scope->importer, scope->frame, value);
      if (g_hash_table_contains (owner->initializers, name))
        return read_initializer (scope, owner, name);
      if (producer != NULL)
        return add_placeholder (scope, "value", name,
                                g_error_new (ANF_ERROR, ANF_ERROR_UNSUPPORTED,
                                             "that output of %s is not supported", producer));
    }
  return NULL;
}

AnfNode *
anf_onnx_scope_find (AnfOnnxScope *scope, const char *name, GError **error)
{
  AnfNode *value = g_hash_table_lookup (scope->values, name);

  if (value != NULL || (value = g_hash_table_lookup (scope->borrowed, name)) != NULL)
    return value;
  value = borrow (scope, name);
  if (value == NULL)
    return anf_fail_null (error, ANF_ERROR_INVALID,
                          "'%s' is not an input, an initializer or the output of an earlier node",
                          name);
  g_hash_table_insert (scope->borrowed, (gpointer) name, value);
  return value;
}

AnfType *
anf_onnx_read_type (const Anf__Onnx__Type *proto, GError **error)
{
  const Anf__Onnx__Shape *shape;
  AnfTensorType type = { 0 };

  if (proto == NULL || proto->tensor == NULL)
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED,
                          "only tensors are supported, not sequences, maps or optionals");
  type.dtype = anf_onnx_dtype (proto->tensor->dtype, error);
  if (type.dtype == ANF_DTYPE_NONE)
    return NULL;
  shape = proto->tensor->shape;
  if (shape == NULL || shape->n_dims > ANF_MAX_RANK)
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED,
                          "it must state a shape of at most %d dimensions", ANF_MAX_RANK);

  for (; type.rank < shape->n_dims; type.rank++)
    {
      const Anf__Onnx__Dimension *dim = shape->dims[type.rank];

      if (dim->has_size && dim->size >= 0)
        type.dims[type.rank] = dim->size;
      else
        type.dims[type.rank] =
            *anf_onnx_text (dim->symbol) != '\0' && !g_str_equal (dim->symbol, "?")
                ? anf_dim_from_symbol (dim->symbol)
                : ANF_DIM_UNKNOWN;
    }
  return anf_tensor_type_check (&type, error) ? anf_type_new (1, &type) : NULL;
}

AnfOnnxBody *
anf_onnx_body_new (AnfOnnxNode *node, const char *name, const AnfOnnxBody *sibling)
{
  AnfOnnxBody *body = g_new (AnfOnnxBody, 1);

  body->frame = (AnfOnnxFrame){
    anf_module_add_graph (node->scope->importer->module, name),
    node->frame,
    .captures = sibling != NULL ? g_ptr_array_ref (sibling->frame.captures) : g_ptr_array_new (),
    .positions = sibling != NULL ? g_hash_table_ref (sibling->frame.positions)
                                 : g_hash_table_new (NULL, NULL),
  };
  body->node = *node;
  body->node.frame = &body->frame;
  return body;
}

void
anf_onnx_body_free (AnfOnnxBody *body)
{
  g_ptr_array_unref (body->frame.captures);
  g_hash_table_unref (body->frame.positions);
  g_free (body);
}

AnfNode *
anf_onnx_parameter (AnfOnnxNode *node, const AnfTensorType *type)
{
  AnfNode *parameter = anf_graph_add_parameter (node->frame->graph, NULL);

  anf_node_take_type (parameter, anf_type_new (1, type));
  return parameter;
}

void
anf_onnx_body_close (AnfOnnxBody *body)
{
  add_capture_parameters (&body->frame);
}
