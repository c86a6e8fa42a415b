#include "ir/infer.h"

#include "core/error.h"
#include "core/text.h"
#include "ir/ops/control.h"

static gboolean
check_argument_form (const AnfNode *node, guint i, GError **error)
{
  const AnfNode *arg = anf_node_input (node, i + 1);
  const AnfOp *op = anf_node_op (node);

  if (op != NULL && i >= op->first_graph && i < op->first_graph + op->n_graphs)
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
      guint n_passed = anf_node_n_passed (node);

      if (graph != NULL && graph->parameters->len != n_passed)
        return anf_fail (error, ANF_ERROR_INVALID, "@%s takes %u argument%s, not %u", graph->name,
                         graph->parameters->len, anf_plural (graph->parameters->len), n_passed);
    }
  return !anf_node_is_loop (node) || anf_loop_check_counts (node, error);
}

/* Most results have a type that is already at hand. */
static AnfType *
share_type (const AnfNode *node, const AnfTensorType *type)
{
  AnfType *candidates[] = { anf_node_arg (node, 0) != NULL ? anf_node_arg (node, 0)->type : NULL,
                            node->type };

  for (guint i = 0; i < G_N_ELEMENTS (candidates); i++)
    if (candidates[i] != NULL && candidates[i]->n_items == 1
        && anf_tensor_type_equal (candidates[i]->items, type))
      return anf_type_ref (candidates[i]);
  return anf_type_new (1, type);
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
    return anf_graph_infer_application (anf_node_callee (node), node, error);
  if (op->infer_structure != NULL)
    return op->infer_structure (node, error);
  call = anf_call_of_node (node);
  return anf_call_infer (&call, &type, error) ? share_type (node, &type) : NULL;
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
