#include "passes/replacement.h"

#include "core/device.h"
#include "core/error.h"
#include "dump/text/literals.h"
#include "ir/ops/control.h"

static void
value_free (gpointer data)
{
  AnfValue *value = data;

  anf_tensor_unref (value->constant);
  anf_attrs_free (value->attrs);
  g_free (value->attrs_text);
  g_clear_pointer (&value->args, g_ptr_array_unref);
  g_free (value);
}

AnfRewrite
anf_rewrite_begin (AnfRewriter *rewriter, AnfNode *root, const AnfPattern *pattern)
{
  return (AnfRewrite){ rewriter, root, pattern, g_ptr_array_new_with_free_func (value_free) };
}

void
anf_rewrite_clear (AnfRewrite *rewrite)
{
  g_ptr_array_unref (rewrite->values);
  g_clear_error (&rewrite->mistake);
}

/* For where @rewrite has no mistake yet. Gives NULL. */
#define refuse(rewrite, code, ...) anf_fail_null (&(rewrite)->mistake, code, __VA_ARGS__)

static AnfValue *
add_value (AnfRewrite *rewrite, const AnfTensorType *type)
{
  AnfValue *value = g_new0 (AnfValue, 1);

  value->type = *type;
  for (guint axis = 0; axis < type->rank; axis++)
    value->dims[axis] = MAX (type->dims[axis], ANF_DIM_UNKNOWN);
  g_ptr_array_add (rewrite->values, value);
  return value;
}

static AnfValue *
value_of_node (AnfRewrite *rewrite, AnfNode *node)
{
  AnfValue *value;

  for (guint i = 0; i < rewrite->values->len; i++)
    if (((AnfValue *) rewrite->values->pdata[i])->node == node)
      return rewrite->values->pdata[i];
  value = add_value (rewrite, anf_node_tensor_type (node));
  value->node = node;
  value->constant = anf_node_constant (node) != NULL ? anf_tensor_ref (node->value) : NULL;
  value->op = anf_node_op (node);
  value->attrs = anf_attrs_copy (node->attrs);
  return value;
}

AnfValue *
anf_rewrite_get_root (AnfRewrite *rewrite)
{
  return value_of_node (rewrite, rewrite->root);
}

AnfValue *
anf_rewrite_get (AnfRewrite *rewrite, const char *variable)
{
  AnfNode *node;

  if (rewrite->mistake != NULL)
    return NULL;
  if (variable == NULL || !g_strv_contains (anf_pattern_variables (rewrite->pattern), variable))
    return refuse (rewrite, ANF_ERROR_INVALID, "its pattern has no variable ?%s",
                   variable != NULL ? variable : "");
  node = anf_rewriter_get (rewrite->rewriter, variable);
  if (node == NULL || node->kind == ANF_NODE_NONE)
    return NULL;
  if (!anf_node_is_value (node) || node->type->n_items != 1)
    return refuse (
        rewrite, ANF_ERROR_TYPE,
        "?%s is a graph or a tuple here, and a rule gets only tensors; narrow the pattern",
        variable);
  return value_of_node (rewrite, node);
}

/* Takes @tensor, which is NULL after a mistake. */
static AnfValue *
take_constant (AnfRewrite *rewrite, AnfTensor *tensor)
{
  AnfTensorType type;
  AnfValue *value;

  if (tensor == NULL)
    return NULL;
  type = anf_tensor_type_of (tensor);
  value = add_value (rewrite, &type);
  value->constant = tensor;
  return value;
}

AnfValue *
anf_rewrite_add_constant (AnfRewrite *rewrite, const AnfTensor *tensor)
{
  if (rewrite->mistake != NULL)
    return NULL;
  if (tensor == NULL)
    return refuse (rewrite, ANF_ERROR_INVALID, "the tensor of a constant is NULL");
  return take_constant (rewrite, anf_tensor_copy_on (tensor, ANF_CPU, NULL, &rewrite->mistake));
}

AnfValue *
anf_rewrite_add_scalar (AnfRewrite *rewrite, AnfDType dtype, double value)
{
  g_autoptr (AnfTensor) tensor =
      rewrite->mistake == NULL ? anf_tensor_new (dtype, 0, NULL, &rewrite->mistake) : NULL;

  return tensor != NULL && anf_tensor_fill (tensor, value, NULL, &rewrite->mistake)
             ? take_constant (rewrite, g_steal_pointer (&tensor))
             : NULL;
}

static AnfValue *
draft_op (AnfRewrite *rewrite, const AnfOp *op, const AnfAttrs *attrs, AnfValue *const *args,
          guint n_args, GError **error)
{
  g_autofree AnfOperand *operands = g_new0 (AnfOperand, n_args);
  AnfTensorType type;
  AnfValue *value;

  for (guint i = 0; i < n_args; i++)
    if (args[i] != NULL)
      operands[i] = (AnfOperand){ args[i]->type, args[i]->constant };
  if (!anf_call_infer (&(AnfCall){ op, attrs, n_args, operands }, &type, error))
    return NULL;
  value = add_value (rewrite, &type);
  value->op = op;
  value->attrs = anf_attrs_copy (attrs);
  value->args = g_ptr_array_sized_new (n_args);
  for (guint i = 0; i < n_args; i++)
    g_ptr_array_add (value->args, args[i]);
  return value;
}

/* @value may be NULL. */
static AnfValue *
in_layout (AnfRewrite *rewrite, AnfValue *value, AnfLayout layout)
{
  g_autoptr (AnfAttrs) attrs = NULL;

  if (value == NULL || value->type.layout == layout || rewrite->mistake != NULL)
    return value;
  anf_attrs_set_string (&attrs, "layout", anf_layout_name (layout));
  return draft_op (rewrite, &anf_op_to_layout, attrs, &value, 1, &rewrite->mistake);
}

AnfValue *
anf_rewrite_add_call (AnfRewrite *rewrite, const AnfOp *op, const AnfAttrs *attrs,
                      AnfValue *const *args, guint n_args)
{
  g_autofree AnfValue **plain = g_new0 (AnfValue *, n_args);
  AnfValue *value;

  if (rewrite->mistake != NULL)
    return NULL;
  if (op->infer == NULL || op->flags & ANF_OP_EFFECT)
    return refuse (rewrite, ANF_ERROR_UNSUPPORTED,
                   "a replacement can't hold %s, only ops on tensors that have no effect",
                   op->name);
  if (args == NULL && n_args > 0)
    return refuse (rewrite, ANF_ERROR_INVALID, "%s: the array of arguments is NULL", op->name);

  /* Rules needn't know of layouts. What can't be done channels-last, where the kernels take only
   * f32, is done on plain copies. */
  value = draft_op (rewrite, op, attrs, args, n_args, NULL);
  if (value != NULL
      && (value->type.layout == ANF_LAYOUT_PLAIN || value->type.dtype == ANF_DTYPE_FLOAT32))
    return value;
  for (guint i = 0; i < n_args; i++)
    plain[i] = in_layout (rewrite, args[i], ANF_LAYOUT_PLAIN);
  value = rewrite->mistake == NULL ? draft_op (rewrite, op, attrs, plain, n_args, &rewrite->mistake)
                                   : NULL;
  g_prefix_error (&rewrite->mistake, "its %s: ", op->name);
  return value;
}

AnfValue *
anf_rewrite_add_op (AnfRewrite *rewrite, const char *op, const char *attrs, AnfValue *const *args,
                    guint n_args)
{
  const AnfOp *row = rewrite->mistake == NULL ? anf_op_require (op, &rewrite->mistake) : NULL;
  g_autoptr (AnfAttrs) parsed = NULL;

  if (row == NULL || (attrs != NULL && !anf_attrs_parse (attrs, &parsed, &rewrite->mistake)))
    return NULL;
  return anf_rewrite_add_call (rewrite, row, parsed, args, n_args);
}

AnfValue *
anf_rewrite_decline (AnfRewrite *rewrite, const char *format, ...)
{
  g_autofree char *text = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  anf_rewriter_decline (rewrite->rewriter, "%s", text);
  return NULL;
}

static gboolean
check_type (AnfRewrite *rewrite, AnfTensorType type)
{
  AnfTensorType wanted = *anf_node_tensor_type (rewrite->root);
  g_autofree char *given = NULL;
  g_autofree char *expected = NULL;

  type.layout = wanted.layout = ANF_LAYOUT_PLAIN;
  if (anf_tensor_type_may_agree (&type, &wanted))
    return TRUE;
  given = anf_tensor_type_to_string (&type);
  expected = anf_tensor_type_to_string (&wanted);
  return anf_fail (&rewrite->mistake, ANF_ERROR_TYPE,
                   "its replacement is %s, but must be %s like the node that it replaces", given,
                   expected);
}

/* Whether @value, which the replacement needs, can be part of it. */
static gboolean
check_part (AnfRewrite *rewrite, const AnfValue *value)
{
  if (value->node == rewrite->root)
    return anf_fail (
        &rewrite->mistake, ANF_ERROR_INVALID,
        "its replacement reads the node that it replaces; build it from that node's arguments");
  if (value->node != NULL)
    return !anf_rewriter_has_absorbed (rewrite->rewriter, value->node)
           || anf_fail (&rewrite->mistake, ANF_ERROR_INVALID,
                        "its replacement reads %%%s, which goes away because the pattern marks it "
                        "with !; drop the mark",
                        value->node->id);
  if (anf_graph_is_group (rewrite->root->graph)
      && (value->op != NULL ? !(value->op->flags & ANF_OP_ELEMENTWISE)
                            : value->constant->n_elements != 1))
    return anf_rewriter_decline (
               rewrite->rewriter,
               "not applied: a fused group holds only elementwise ops and single numbers")
           != NULL;
  return TRUE;
}

static AnfNode *
enter_graph (AnfRewriter *rewriter, const AnfValue *value)
{
  g_autofree AnfNode **args = NULL;

  if (value->op == NULL)
    return anf_rewriter_add_constant (rewriter, anf_tensor_ref (value->constant), NULL);
  args = g_new (AnfNode *, value->args->len);
  for (guint i = 0; i < value->args->len; i++)
    args[i] = value->args->pdata[i] != NULL ? ((AnfValue *) value->args->pdata[i])->node : NULL;
  return anf_rewriter_add_op (rewriter, value->op, anf_attrs_copy (value->attrs), value->args->len,
                              args);
}

AnfNode *
anf_rewrite_commit (AnfRewrite *rewrite, AnfValue *result)
{
  GPtrArray *values = rewrite->values;

  if (rewrite->mistake != NULL || result->node == rewrite->root
      || !check_type (rewrite, result->type))
    return NULL;
  result = in_layout (rewrite, result, anf_node_tensor_type (rewrite->root)->layout);
  if (result == NULL)
    return NULL;
  result->is_needed = TRUE;
  for (guint i = values->len; i-- > 0;)
    {
      const AnfValue *value = values->pdata[i];

      if (value->is_needed && !check_part (rewrite, value))
        return NULL;
      for (guint k = 0; value->is_needed && value->args != NULL && k < value->args->len; k++)
        if (value->args->pdata[k] != NULL)
          ((AnfValue *) value->args->pdata[k])->is_needed = TRUE;
    }
  for (guint i = 0; i < values->len; i++)
    {
      AnfValue *value = values->pdata[i];

      if (value->is_needed && value->node == NULL)
        value->node = enter_graph (rewrite->rewriter, value);
    }
  return result->node;
}

/* A mistake gives NULL for a value, which reads as one without a dtype. */

AnfDType
anf_value_get_dtype (const AnfValue *value)
{
  return value != NULL ? value->type.dtype : ANF_DTYPE_NONE;
}

guint
anf_value_get_rank (const AnfValue *value)
{
  return value != NULL ? value->type.rank : 0;
}

const gint64 *
anf_value_get_dims (const AnfValue *value)
{
  static const gint64 none[ANF_MAX_RANK];

  return value != NULL ? value->dims : none;
}

AnfTensor *
anf_value_get_constant (const AnfValue *value)
{
  return value != NULL ? value->constant : NULL;
}

const char *
anf_value_get_op (const AnfValue *value)
{
  return value != NULL && value->op != NULL ? value->op->name : NULL;
}

const char *
anf_value_get_attrs (AnfValue *value)
{
  if (value != NULL && value->attrs_text == NULL)
    value->attrs_text = anf_attrs_to_string (value->attrs);
  return value != NULL ? value->attrs_text : "{}";
}
