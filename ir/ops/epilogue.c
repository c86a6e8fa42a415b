#include "ir/ops/epilogue.h"

#include "core/error.h"

const AnfOp *
anf_epilogue_activation (const AnfAttrs *attrs)
{
  return anf_op_find (anf_attrs_get_string (attrs, "activation", ""));
}

static void
copy_attr (AnfAttrs **attrs, const char *name, const AnfAttr *attr)
{
  if (attr->kind == ANF_ATTR_STRING)
    anf_attrs_set_string (attrs, name, attr->string);
  else
    anf_attrs_set_real (attrs, name,
                        attr->kind == ANF_ATTR_REAL ? attr->real : (double) attr->integer);
}

AnfAttrs *
anf_epilogue_activation_attrs (const AnfAttrs *attrs)
{
  AnfAttrs *own = NULL;

  for (guint i = 0; i < anf_attrs_length (attrs); i++)
    if (g_str_has_prefix (attrs->items[i].name, ANF_EPILOGUE_PREFIX))
      copy_attr (&own, attrs->items[i].name + strlen (ANF_EPILOGUE_PREFIX), &attrs->items[i]);
  return own;
}

void
anf_epilogue_set_activation (AnfAttrs **attrs, const AnfOp *activation, const AnfAttrs *its_attrs)
{
  anf_attrs_set_string (attrs, "activation", activation->name);
  for (guint i = 0; i < anf_attrs_length (its_attrs); i++)
    {
      g_autofree char *name = g_strconcat (ANF_EPILOGUE_PREFIX, its_attrs->items[i].name, NULL);

      copy_attr (attrs, name, &its_attrs->items[i]);
    }
}

gboolean
anf_epilogue_is_per_channel (const AnfOp *product, const AnfTensorType *result,
                             const AnfTensorType *operand)
{
  gboolean is_matrix =
      product == &anf_op_matmul || product == &anf_op_gemm || product == &anf_op_fused_gemm;
  guint from_end = is_matrix ? 1 : result->rank - 1;
  gint64 n_channels = result->rank > 1 || is_matrix ? result->dims[result->rank - from_end] : -1;
  gboolean fits = operand->layout == ANF_LAYOUT_PLAIN && operand->rank <= result->rank
                  && operand->rank >= from_end && n_channels >= 0;

  for (guint back = 1; fits && back <= operand->rank; back++)
    fits = operand->dims[operand->rank - back] == (back == from_end ? n_channels : 1);
  return fits;
}

gboolean
anf_epilogue_takes_operand (const AnfOp *product, const AnfTensorType *result,
                            const AnfTensorType *operand)
{
  return anf_epilogue_is_per_channel (product, result, operand)
         || (operand->layout == ANF_LAYOUT_PLAIN && operand->rank <= result->rank
             && anf_tensor_type_n_elements (operand) == 1);
}

/* @args has room for the activation's. */
static AnfCall
call_activation (const AnfCall *call, const AnfAttrs *attrs, AnfOperand product, AnfOperand *args)
{
  guint n_args = 0;

  args[n_args++] = product;
  for (guint i = ANF_EPILOGUE_OPERANDS; i < call->n_args; i++)
    args[n_args++] = call->args[i];
  return (AnfCall){ anf_epilogue_activation (call->attrs), attrs, n_args, args };
}

static gboolean
check_activation (const AnfCall *call, guint addend_arg, const AnfTensorType *result,
                  GError **error)
{
  g_autoptr (AnfAttrs) attrs = anf_epilogue_activation_attrs (call->attrs);
  AnfOperand args[ANF_EPILOGUE_MAX_ARGS];
  AnfCall activation = call_activation (call, attrs, (AnfOperand){ *result }, args);
  AnfTensorType activated;

  if (anf_attrs_find (call->attrs, "activation") == NULL && attrs == NULL && activation.n_args == 1)
    return TRUE;
  if (activation.op == NULL || !(activation.op->flags & ANF_OP_ELEMENTWISE))
    return anf_fail (error, ANF_ERROR_INVALID,
                     "'activation' must name an elementwise op, such as \"Relu\"");
  if (!anf_call_infer (&activation, &activated, error))
    {
      g_prefix_error (error, "its activation: ");
      return FALSE;
    }
  for (guint i = 1; i < activation.n_args; i++)
    if (!anf_epilogue_takes_operand (call->op, result, &args[i].type))
      return anf_fail (error, ANF_ERROR_TYPE,
                       "input %u must have one element, or one for each channel",
                       addend_arg + 1 + i);
  return activated.dtype == result->dtype
         || anf_fail (error, ANF_ERROR_TYPE, "its activation must keep the dtype");
}

gboolean
anf_rule_epilogue (const AnfCall *call, const AnfTensorType *result, GError **error)
{
  return anf_rule_moved_epilogue (call, ANF_EPILOGUE_ADDEND, result, error);
}

gboolean
anf_rule_moved_epilogue (const AnfCall *call, guint addend_arg, const AnfTensorType *result,
                         GError **error)
{
  const AnfTensorType *addend = anf_call_type (call, ANF_EPILOGUE_ADDEND);

  if (addend != NULL)
    {
      AnfTensorType plain = *addend;

      plain.layout = ANF_LAYOUT_PLAIN;
      if (!anf_tensor_type_may_agree (&plain, result))
        return anf_fail (error, ANF_ERROR_TYPE, "input %u must have the result's shape",
                         addend_arg + 1);
    }
  return check_activation (call, addend_arg, result, error);
}

void
anf_eval_epilogue (const AnfCall *call, AnfTensor *result)
{
  const AnfOp *activation = anf_epilogue_activation (call->attrs);
  const AnfTensor *args[ANF_MAX_SCALAR_OPERANDS] = { result,
                                                     anf_call_value (call, ANF_EPILOGUE_ADDEND) };
  double parameters[ANF_MAX_SCALAR_OPERANDS];
  guint n_parameters;

  if (args[1] != NULL)
    anf_reference_map (&anf_op_add.scalar, 2, args, 0, NULL, result);
  if (activation == NULL)
    return;
  for (guint i = 1; i < activation->min_args; i++)
    args[i] = anf_call_value (call, ANF_EPILOGUE_OPERANDS + i - 1);
  n_parameters = anf_op_parameters (activation, call->attrs, ANF_EPILOGUE_PREFIX, parameters);
  anf_reference_map (&activation->scalar, activation->min_args, args, n_parameters, parameters,
                     result);
}

double
anf_count_product_flops (const AnfCall *call, const AnfTensorType *result, double length)
{
  guint n_steps = (anf_call_type (call, ANF_EPILOGUE_BIAS) != NULL)
                  + (anf_call_type (call, ANF_EPILOGUE_ADDEND) != NULL)
                  + (anf_epilogue_activation (call->attrs) != NULL);

  return (double) anf_tensor_type_n_elements (result) * (2 * length + n_steps);
}
