/* Reading QuantizeLinear and DequantizeLinear nodes. */
#include "passes/integer/integer.h"

#include <math.h>

enum
{
  SCALE = 1,
  ZERO_POINT
};

static gboolean
refuse (AnfRewriter *rewriter, const AnfNode *conversion, const char *fault)
{
  if (rewriter != NULL)
    anf_rewriter_decline (rewriter, "left in float: %%%s %s", conversion->id, fault);
  return FALSE;
}

static const AnfTensorType *
bytes_of (const AnfNode *conversion)
{
  return anf_node_tensor_type (anf_node_dequantizes (conversion) ? anf_node_arg (conversion, 0)
                                                                 : conversion);
}

gboolean
anf_require_byte_conversion (AnfRewriter *rewriter, const AnfNode *conversion)
{
  const AnfNode *reals =
                    anf_node_dequantizes (conversion) ? conversion : anf_node_arg (conversion, 0),
                *zero_point = anf_node_arg (conversion, ZERO_POINT);
  const AnfTensor *scale = anf_node_constant (anf_node_arg (conversion, SCALE));

  if (!anf_dtype_is_byte (bytes_of (conversion)->dtype))
    return refuse (rewriter, conversion, "has integers of more than 8 bits");
  if (scale == NULL || (zero_point != NULL && anf_node_constant (zero_point) == NULL))
    return refuse (rewriter, conversion, "has a scale or a zero point that is not a constant");
  if (anf_node_tensor_type (reals)->dtype != ANF_DTYPE_FLOAT32 || scale->dtype != ANF_DTYPE_FLOAT32)
    return refuse (rewriter, conversion, "has other floats than f32");
  if (scale->n_elements != 1 && anf_attrs_get_integer (conversion->attrs, "block_size", 0) != 0)
    return refuse (rewriter, conversion, "has a scale for each block");
  for (gint64 i = 0; i < scale->n_elements; i++)
    if (!isfinite (anf_tensor_get_real (scale, i)))
      return refuse (rewriter, conversion, "has a scale that is not finite");
  return TRUE;
}

gboolean
anf_read_grid (AnfRewriter *rewriter, const AnfNode *conversion, AnfTensorGrid *grid)
{
  const AnfTensor *scale = anf_node_constant (anf_node_arg (conversion, SCALE)),
                  *zero_point = anf_node_constant (anf_node_arg (conversion, ZERO_POINT));

  if (!anf_require_byte_conversion (rewriter, conversion))
    return FALSE;
  if (scale->n_elements != 1)
    return refuse (rewriter, conversion, "has several scales, as only a product's weights may");
  *grid =
      (AnfTensorGrid){ bytes_of (conversion)->dtype, (float) anf_tensor_get_real (scale, 0),
                       zero_point != NULL ? (gint32) anf_tensor_get_integer (zero_point, 0) : 0 };
  return anf_scale_is_usable (grid->scale)
         || refuse (rewriter, conversion, "has a scale that is not from 2^-126 to 2^126");
}

guint
anf_conversion_axis (const AnfNode *conversion)
{
  gint64 axis = anf_attrs_get_integer (conversion->attrs, "axis", 1);

  return axis < 0 ? axis + bytes_of (conversion)->rank : axis;
}

AnfNode *
anf_add_integer_op (AnfRewriter *rewriter, const AnfOp *op, AnfAttrs *attrs, guint n_args,
                    AnfNode *const *args)
{
  g_autoptr (AnfAttrs) owned_attrs = attrs;
  AnfOperand operands[ANF_INTEGER_MAX_ARGS] = { 0 };
  g_autoptr (GError) error = NULL;

  for (guint i = 0; i < n_args; i++)
    if (anf_rewriter_has_absorbed (rewriter, args[i]))
      return anf_rewriter_decline (rewriter, "not fused: %%%s is both a part and an input",
                                   args[i]->id);
    else if (args[i] != NULL)
      operands[i].type = *anf_node_tensor_type (args[i]);
  if (!anf_call_infer (&(AnfCall){ op, attrs, n_args, operands }, &(AnfTensorType){ 0 }, &error))
    return anf_rewriter_decline (rewriter, "left in float: for %s, %s", op->name, error->message);
  return anf_rewriter_add_op (rewriter, op, g_steal_pointer (&owned_attrs), n_args, args);
}
