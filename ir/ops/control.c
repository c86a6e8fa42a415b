#include "ir/ops/control.h"

#include "ir/infer.h"
#include "ir/ops/rules.h"

/* Widens @joined to hold @other too. */
static gboolean
join (AnfTensorType *joined, const AnfTensorType *other)
{
  if (joined->dtype != other->dtype || joined->rank != other->rank)
    return FALSE;
  for (guint i = 0; i < joined->rank; i++)
    if (joined->dims[i] != other->dims[i])
      joined->dims[i] = ANF_DIM_UNKNOWN;
  return TRUE;
}

static AnfType *
join_branches (const AnfType *taken, const AnfType *otherwise, GError **error)
{
  g_autoptr (AnfType) joined = anf_type_new (taken->n_items, taken->items);
  gboolean fit = taken->n_items == otherwise->n_items;
  g_autofree char *first = NULL;
  g_autofree char *second = NULL;

  for (guint i = 0; fit && i < joined->n_items; i++)
    fit = join (&joined->items[i], &otherwise->items[i]);
  if (fit)
    return g_steal_pointer (&joined);
  first = anf_type_to_string (taken);
  second = anf_type_to_string (otherwise);
  return anf_fail_null (error, ANF_ERROR_TYPE,
                        "the branches give %s and %s; they must agree in count, dtype and rank",
                        first, second);
}

static AnfType *
infer_if (const AnfNode *node, GError **error)
{
  const AnfTensorType *condition = anf_node_tensor_type (anf_node_arg (node, 0));
  g_autoptr (AnfType) taken = NULL;
  g_autoptr (AnfType) otherwise = NULL;
  gboolean is_one_bool = condition->dtype == ANF_DTYPE_BOOL;

  for (guint i = 0; i < condition->rank; i++)
    is_one_bool &= anf_dims_may_agree (condition->dims[i], 1);
  if (!is_one_bool)
    return anf_fail_null (error, ANF_ERROR_TYPE, "the condition must be a single bool");
  taken = anf_graph_infer_application (anf_node_arg (node, 1)->target, node, ANF_IF_FIRST_CAPTURE,
                                       error);
  if (taken == NULL)
    return NULL;
  otherwise = anf_graph_infer_application (anf_node_arg (node, 2)->target, node,
                                           ANF_IF_FIRST_CAPTURE, error);
  return otherwise != NULL ? join_branches (taken, otherwise, error) : NULL;
}

AnfGraph *
anf_if_choose (const AnfNode *node, const AnfTensor *condition, GError **error)
{
  if (condition->n_elements == 1)
    return anf_node_arg (node, anf_tensor_get_integer (condition, 0) ? 1 : 2)->target;
  g_set_error (error, ANF_ERROR, ANF_ERROR_TYPE,
               "the condition must be a single bool, but has %" G_GINT64_FORMAT " elements",
               condition->n_elements);
  anf_node_locate_error (node, error);
  return NULL;
}

static AnfType *
infer_return (const AnfNode *node, GError **error)
{
  g_autoptr (AnfType) type = anf_type_new (anf_node_n_args (node), NULL);
  const AnfAttr *names = anf_attrs_find (node->attrs, "names");

  if (names != NULL && names->length != type->n_items)
    return anf_fail_null (error, ANF_ERROR_INVALID, "'names' must have a name for each result");
  for (guint i = 0; i < type->n_items; i++)
    {
      type->items[i] = *anf_node_tensor_type (anf_node_arg (node, i));
      if (type->items[i].layout != ANF_LAYOUT_PLAIN)
        return anf_fail_null (error, ANF_ERROR_TYPE,
                              "results must have the plain layout; convert input %u with ToLayout",
                              i + 1);
    }
  return g_steal_pointer (&type);
}

static AnfType *
infer_tuple_get_item (const AnfNode *node, GError **error)
{
  const AnfType *tuple = anf_node_arg (node, 0)->type;
  gint64 index = anf_attrs_get_integer (node->attrs, "index", 0);

  if (tuple->n_items == 1)
    return anf_fail_null (error, ANF_ERROR_TYPE, "input 1 is not a tuple; use it as it is");
  if (index < 0 || index >= tuple->n_items)
    return anf_fail_null (error, ANF_ERROR_TYPE, "the tuple has no item %" G_GINT64_FORMAT, index);
  return anf_type_new (1, &tuple->items[index]);
}

/* If (condition, @then, @else, captures…) applies one of the graphs to the captures. */
const AnfOp anf_op_if = {
  .name = "If",
  .family = ANF_FAMILY_CONTROL,
  .min_args = 3,
  .max_args = ANF_VARIADIC,
  .infer_structure = infer_if,
};

/* The result of a graph is a tensor if it returns one, and otherwise a tuple. */
const AnfOp anf_op_return = {
  .name = "Return",
  .family = ANF_FAMILY_CONTROL,
  .flags = ANF_OP_EFFECT,
  .max_args = ANF_VARIADIC,
  .attrs = ANF_ATTRS ({ "names", ANF_ATTR_STRINGS }),
  .infer_structure = infer_return,
};

const AnfOp anf_op_tuple_get_item = {
  .name = "TupleGetItem",
  .family = ANF_FAMILY_CONTROL,
  .flags = ANF_OP_VIEW,
  .min_args = 1,
  .max_args = 1,
  .attrs = ANF_ATTRS ({ "index", ANF_ATTR_INTEGER, .required = TRUE }),
  .infer_structure = infer_tuple_get_item,
};
