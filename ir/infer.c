#include "ir/infer.h"

#include "core/error.h"
#include "core/text.h"
#include "ir/ops/control.h"

#define MOST_GRAPHS 100000

static gboolean
takes_graph (const AnfNode *node, guint arg)
{
  return anf_node_op (node) == &anf_op_if && (arg == 1 || arg == 2);
}

static gboolean
check_argument_form (const AnfNode *node, guint i, GError **error)
{
  const AnfNode *arg = anf_node_input (node, i + 1);
  const AnfOp *op = anf_node_op (node);

  if (takes_graph (node, i))
    return arg->kind == ANF_NODE_GRAPH
           || anf_fail (error, ANF_ERROR_INVALID, "input %u must be a graph", i + 1);
  if (arg->kind == ANF_NODE_NONE)
    return (op != NULL && i >= op->min_args && op->max_args != ANF_VARIADIC)
           || anf_fail (error, ANF_ERROR_INVALID, "input %u can't be left out", i + 1);
  if (!anf_node_is_value (arg))
    return anf_fail (error, ANF_ERROR_INVALID, "input %u must be a value", i + 1);
  if (arg->type != NULL && arg->type->n_items != 1 && op != &anf_op_tuple_get_item)
    return anf_fail (error, ANF_ERROR_TYPE,
                     "input %u is a tuple; take one of its items with TupleGetItem", i + 1);
  return TRUE;
}

gboolean
anf_node_check_form (const AnfNode *node, GError **error)
{
  const AnfOp *op = anf_node_op (node);

  if (op != NULL && !anf_op_check_signature (op, node->attrs, anf_node_n_args (node), error))
    return FALSE;
  if (op == NULL && anf_node_callee (node) == NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "only an op or a graph can be applied");
  if (op == NULL && anf_attrs_length (node->attrs) > 0)
    return anf_fail (error, ANF_ERROR_INVALID, "a call takes no attributes");
  for (guint i = 0; i < anf_node_n_args (node); i++)
    if (!check_argument_form (node, i, error))
      return FALSE;

  for (guint i = 0; i < node->n_inputs; i++)
    {
      const AnfGraph *graph = anf_node_input (node, i)->target;
      guint n_passed = anf_node_n_args (node) - anf_node_first_passed_arg (node);

      if (graph != NULL && graph->parameters->len != n_passed)
        return anf_fail (error, ANF_ERROR_INVALID, "@%s takes %u argument%s, not %u", graph->name,
                         graph->parameters->len, anf_plural (graph->parameters->len), n_passed);
    }
  return TRUE;
}

static gboolean
refuse_argument (const AnfNode *parameter, const AnfNode *arg, GError **error)
{
  g_autofree char *expected = anf_type_to_string (parameter->type);
  g_autofree char *given = anf_type_to_string (arg->type);

  return anf_fail (error, ANF_ERROR_TYPE, "parameter %%%s of @%s is %s, but it is given %s",
                   parameter->id, parameter->graph->name, expected, given);
}

AnfType *
anf_graph_infer_application (const AnfGraph *graph, const AnfNode *node, guint first_arg,
                             GError **error)
{
  for (guint i = 0; i < graph->parameters->len; i++)
    {
      const AnfNode *parameter = anf_graph_parameter (graph, i),
                    *arg = anf_node_arg (node, first_arg + i);

      if (!anf_type_refines (arg->type, parameter->type))
        {
          refuse_argument (parameter, arg, error);
          return NULL;
        }
    }
  return anf_type_ref (graph->last->type);
}

AnfType *
anf_node_infer (const AnfNode *node, GError **error)
{
  const AnfOp *op = anf_node_op (node);
  g_auto (AnfCall) call = { 0 };
  AnfTensorType type;

  if (!anf_node_check_form (node, error))
    return NULL;
  if (op == NULL)
    return anf_graph_infer_application (anf_node_callee (node), node, 0, error);
  if (op->infer_structure != NULL)
    return op->infer_structure (node, error);
  call = anf_call_of_node (node);
  return anf_call_infer (&call, &type, error) ? anf_type_new (1, &type) : NULL;
}

typedef struct
{
  AnfRewriter *rewriter;
  GHashTable *typed;     /* the graphs that this run has typed */
  GHashTable *instances; /* a graph's name with argument types -> the graph typed for them */
} Inference;

static gboolean infer_graph (Inference *inference, AnfGraph *graph, GError **error);

static void
set_type (Inference *inference, AnfNode *node, AnfType *type)
{
  anf_rewriter_begin (inference->rewriter, "infer-type", node);
  anf_rewriter_take_type (inference->rewriter, type);
  anf_rewriter_keep (inference->rewriter);
}

static gboolean
bind_parameters (Inference *inference, AnfGraph *graph, AnfNode *node, GError **error)
{
  for (guint i = 0; i < graph->parameters->len; i++)
    {
      AnfNode *parameter = anf_graph_parameter (graph, i),
              *arg = anf_node_arg (node, anf_node_first_passed_arg (node) + i);

      if (parameter->type != NULL && !anf_type_may_agree (parameter->type, arg->type))
        {
          refuse_argument (parameter, arg, error);
          return anf_node_blame (node, error);
        }
      set_type (inference, parameter, anf_type_ref (arg->type));
    }
  return TRUE;
}

/* Makes input @i of @node a graph that is typed for the node's arguments. */
static gboolean
instantiate (Inference *inference, AnfNode *node, guint i, GError **error)
{
  AnfGraph *graph = anf_node_input (node, i)->target, *instance;
  g_autoptr (GString) signature = g_string_new (NULL);
  gboolean is_new;

  anf_text_append_quoted (signature, graph->name);
  for (guint arg = anf_node_first_passed_arg (node); arg < anf_node_n_args (node); arg++)
    anf_type_append (anf_node_arg (node, arg)->type, signature);
  instance = g_hash_table_lookup (inference->instances, signature->str);
  is_new = instance == NULL;
  if (is_new && graph->module->graphs->len >= MOST_GRAPHS)
    {
      g_set_error (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
                   "the module is over the limit of %d graphs", MOST_GRAPHS);
      return anf_node_blame (node, error);
    }

  anf_rewriter_begin (inference->rewriter, "graph-per-signature", node);
  if (is_new)
    {
      instance = g_hash_table_contains (inference->typed, graph)
                     ? anf_rewriter_clone_graph (inference->rewriter, graph)
                     : graph;
      g_hash_table_add (inference->typed, instance);
      g_hash_table_insert (inference->instances, g_strdup (signature->str), instance);
    }
  anf_rewriter_set_input (inference->rewriter, i, instance->node);
  anf_rewriter_keep (inference->rewriter);
  return !is_new
         || (bind_parameters (inference, instance, node, error)
             && infer_graph (inference, instance, error));
}

static gboolean
infer_cnode (Inference *inference, AnfNode *node, GError **error)
{
  g_autoptr (AnfType) type = NULL;

  /* Its arguments' types may be new since the module was verified. */
  if (!anf_node_check_form (node, error))
    return anf_node_blame (node, error);
  for (guint i = 0; i < node->n_inputs; i++)
    if (anf_node_input (node, i)->kind == ANF_NODE_GRAPH
        && !instantiate (inference, node, i, error))
      return FALSE;
  type = anf_node_infer (node, error);
  if (type == NULL || !anf_node_check_declared_type (node, type, anf_type_may_agree, error))
    return anf_node_blame (node, error);
  set_type (inference, node, g_steal_pointer (&type));
  return TRUE;
}

gboolean
anf_node_check_declared_type (const AnfNode *node, const AnfType *inferred,
                              gboolean (*fits) (const AnfType *, const AnfType *), GError **error)
{
  g_autofree char *declared = NULL;
  g_autofree char *actual = NULL;

  if (node->type == NULL || fits (inferred, node->type))
    return TRUE;
  declared = anf_type_to_string (node->type);
  actual = anf_type_to_string (inferred);
  return anf_fail (error, ANF_ERROR_TYPE,
                   "it is declared %s, but gives %s; correct the type or leave it out", declared,
                   actual);
}

static gboolean
infer_graph (Inference *inference, AnfGraph *graph, GError **error)
{
  anf_graph_foreach_node (graph, node)
    if (node->kind == ANF_NODE_CNODE && !infer_cnode (inference, node, error))
      return FALSE;
  return TRUE;
}

gboolean
anf_infer_types (AnfRewriter *rewriter, GError **error)
{
  g_autoptr (GHashTable) typed = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) instances = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Inference inference = { rewriter, typed, instances };

  return infer_graph (&inference, anf_rewriter_module (rewriter)->entry, error)
         && anf_rewriter_remove_unused_graphs (rewriter, error);
}
