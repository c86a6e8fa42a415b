/* An ONNX op with the name and meaning of one of ours needs nothing here. The others, and the older
 * meanings, each have a translator. */
#include "dump/onnx/import.h"

/* Our op of the same name, with all attributes but those in @handled. */
static AnfNode *
add_namesake (AnfOnnxNode *node, const char *const *handled)
{
  return anf_onnx_add_plainly (node, anf_op_find (node->proto->op_type), handled);
}

static AnfNode *
translate_plainly (AnfOnnxNode *node)
{
  /* Before opset 7, "broadcast" without "axis" asked for what is now the rule. */
  if (node->opset < 7 && anf_onnx_attribute (node, "broadcast") != NULL
      && anf_onnx_attribute (node, "axis") != NULL)
    return anf_onnx_unsupported (
        node, "broadcasting along 'axis' is not supported; convert the model to opset 7 or later");
  return add_namesake (node, HANDLED ("broadcast", "storage_order"));
}

static AnfNode *
translate_axes (AnfOnnxNode *node)
{
  if (anf_onnx_attribute (node, "axes") != NULL)
    g_ptr_array_add (node->args, anf_onnx_attribute_constant (node, "axes"));
  return add_namesake (node, HANDLED ("axes"));
}

static AnfNode *
translate_batch_normalization (AnfOnnxNode *node)
{
  gboolean is_training = anf_onnx_integer (node, "training_mode", 0) != 0
                         || anf_onnx_integer (node, "is_test", node->opset >= 7) == 0;

  for (guint i = 1; i < node->proto->n_outputs; i++)
    is_training |= anf_onnx_wants (node, i);
  if (is_training || anf_onnx_integer (node, "spatial", 1) == 0)
    return anf_onnx_unsupported (node, "only inference with statistics for each channel is "
                                       "supported; export the model in eval mode");
  return add_namesake (node, HANDLED ("is_test", "momentum", "spatial", "training_mode"));
}

static AnfNode *
translate_cast (AnfOnnxNode *node)
{
  AnfDType dtype = anf_onnx_dtype_attribute (node, "to", ANF_DTYPE_NONE);

  return OP_WITH (cast, ATTRS (STRING ("to", anf_dtype_name (dtype))), ARG (0));
}

static AnfNode *
translate_clip (AnfOnnxNode *node)
{
  AnfNode *low = anf_onnx_moved_arg (node, 1, "min", 11),
          *high = anf_onnx_moved_arg (node, 2, "max", 11);

  if (low != NULL && high != NULL)
    return OP (clip, ARG (0), low, high);
  if (low != NULL)
    return OP (max, ARG (0), low);
  return high != NULL ? OP (min, ARG (0), high) : OP (identity, ARG (0));
}

static AnfNode *
translate_constant (AnfOnnxNode *node)
{
  if (node->proto->n_attributes != 1)
    return anf_onnx_invalid (node, "it must have exactly one attribute");
  return anf_onnx_attribute_constant (node, anf_onnx_text (node->proto->attributes[0]->name));
}

static AnfNode *
translate_dropout (AnfOnnxNode *node)
{
  const AnfTensor *training = anf_onnx_known (node, ARG (2));

  if (anf_onnx_integer (node, "is_test", node->opset >= 7) == 0
      || (ARG (2) != NULL
          && (training == NULL || training->n_elements != 1
              || anf_tensor_get_integer (training, 0) != 0)))
    return anf_onnx_unsupported (node,
                                 "training mode is not supported; export the model in eval mode");
  return OP (identity, ARG (0));
}

/* Before opset 13 it worked on all axes from "axis" on together. */
static AnfNode *
translate_softmax (AnfOnnxNode *node)
{
  gint64 axis = anf_onnx_integer (node, "axis", 1);
  AnfNode *rows;

  if (node->opset >= 13 || axis == -1)
    return translate_plainly (node);
  rows = OP_WITH (flatten, ATTRS (INTEGER ("axis", axis)), ARG (0));
  rows = OP_WITH (softmax, ATTRS (INTEGER ("axis", 1)), rows);
  return OP_WITH (reshape, ATTRS (INTEGER ("allowzero", 1)), rows, OP (shape, ARG (0)));
}

/* Max, Min and Sum take any number of inputs, and ours two. */
static AnfNode *
translate_variadic (AnfOnnxNode *node)
{
  const AnfOp *op =
      g_str_equal (node->proto->op_type, "Sum") ? &anf_op_add : anf_op_find (node->proto->op_type);
  AnfNode *value = ARG (0);

  if (node->args->len < 2)
    return OP (identity, value);
  for (guint i = 1; i < node->args->len; i++)
    value = anf_onnx_add (node, op, NULL, COUNTED (AnfNode *, value, ARG (i)));
  return value;
}

static const AnfOnnxOp ops[] = {
  { "BatchNormalization", translate_batch_normalization },
  { "Cast", translate_cast },
  { "Clip", translate_clip },
  { "Constant", translate_constant },
  { "Dropout", translate_dropout },
  { "Max", translate_variadic },
  { "Min", translate_variadic },
  { "ReduceMax", translate_axes },
  { "ReduceMean", translate_axes },
  { "ReduceMin", translate_axes },
  { "ReduceSum", translate_axes },
  { "Softmax", translate_softmax },
  { "Squeeze", translate_axes },
  { "Sum", translate_variadic },
  { "Unsqueeze", translate_axes },
  { NULL },
};

static const AnfOnnxOp *const families[] = { ops };

AnfOnnxTranslator
anf_onnx_find_translator (const char *op_type)
{
  const AnfOp *namesake = anf_op_find (op_type);
  AnfOnnxTranslator translate = NULL;

  for (guint i = 0; translate == NULL && i < G_N_ELEMENTS (families); i++)
    translate = anf_onnx_find_in_family (families[i], op_type);
  if (translate == NULL && namesake != NULL && namesake->eval != NULL)
    return translate_plainly;
  return translate;
}
