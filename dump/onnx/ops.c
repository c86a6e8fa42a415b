/* An ONNX op with the name and meaning of one of ours needs nothing here. The others, and the older
 * meanings, each have a translator. */
#include "dump/onnx/import.h"

#include "core/text.h"

enum
{
  KIND_REAL = 1,
  KIND_INTEGER = 2,
  KIND_TEXT = 3,
  KIND_TENSOR = 4,
  KIND_REALS = 6,
  KIND_INTEGERS = 7
};

static const Anf__Onnx__Attribute *
find_attribute (const AnfOnnxNode *node, const char *name)
{
  for (gsize i = 0; i < node->proto->n_attributes; i++)
    if (g_strcmp0 (node->proto->attributes[i]->name, name) == 0)
      return node->proto->attributes[i];
  return NULL;
}

static gint64
integer_attribute (const AnfOnnxNode *node, const char *name, gint64 fallback)
{
  return find_attribute (node, name) != NULL ? find_attribute (node, name)->integer : fallback;
}

static AnfNode *
arg (const AnfOnnxNode *node, guint i)
{
  return i < node->args->len ? node->args->pdata[i] : NULL;
}

/* The double that reads like @value, so that an epsilon prints as 1e-05. */
static double
widen (float value)
{
  g_autoptr (GString) text = g_string_new (NULL);

  anf_text_append_real (text, value, TRUE);
  return g_ascii_strtod (text->str, NULL);
}

static gboolean
copy_attribute (const Anf__Onnx__Attribute *attribute, AnfAttrs **attrs, GError **error)
{
  const char *name = anf_onnx_text (attribute->name);

  switch (attribute->kind)
    {
    case KIND_REAL:
      anf_attrs_set_real (attrs, name, widen (attribute->real));
      return TRUE;
    case KIND_INTEGER:
      anf_attrs_set_integer (attrs, name, attribute->integer);
      return TRUE;
    case KIND_TEXT:
      anf_attrs_set_string (attrs, name, anf_onnx_text (attribute->text));
      return TRUE;
    case KIND_INTEGERS:
      anf_attrs_set_integers (attrs, name, attribute->n_integers, attribute->integers);
      return TRUE;
    default:
      return anf_fail (error, ANF_ERROR_UNSUPPORTED,
                       "the attribute '%s' is of a kind that is not supported", name);
    }
}

static AnfNode *
add (const AnfOnnxNode *node, const AnfOp *op, guint n_args, AnfNode *const *args)
{
  while (n_args > 0 && args[n_args - 1] == NULL)
    n_args--;
  return anf_graph_add_cnode (node->graph, NULL, anf_module_primitive (node->graph->module, op),
                              n_args, args);
}

static AnfNode *
add_constant (const AnfOnnxNode *node, AnfTensor *value)
{
  AnfNode *constant = value != NULL ? anf_graph_add_constant (node->graph, NULL, value) : NULL;

  anf_tensor_unref (value);
  return constant;
}

/* Our op of the same name, with all attributes but those in @handled, which ends in NULL. */
static AnfNode *
add_namesake (const AnfOnnxNode *node, const char *const *handled, GError **error)
{
  AnfNode *cnode = add (node, anf_op_find (node->proto->op_type), node->args->len,
                        (AnfNode **) node->args->pdata);

  for (gsize i = 0; i < node->proto->n_attributes; i++)
    {
      const Anf__Onnx__Attribute *attribute = node->proto->attributes[i];

      if (!g_strv_contains (handled, anf_onnx_text (attribute->name))
          && !copy_attribute (attribute, &cnode->attrs, error))
        return NULL;
    }
  return cnode;
}

#define HANDLED(...) ((const char *const[]){ __VA_ARGS__, NULL })

static AnfNode *
translate_plainly (AnfOnnxNode *node, GError **error)
{
  /* Before opset 7, "broadcast" without "axis" asked for what is now the rule. */
  if (node->opset < 7 && find_attribute (node, "broadcast") != NULL
      && find_attribute (node, "axis") != NULL)
    return anf_fail_null (
        error, ANF_ERROR_UNSUPPORTED,
        "broadcasting along 'axis' is not supported; convert the model to opset 7 or later");
  return add_namesake (node, HANDLED ("broadcast", "storage_order"), error);
}

static AnfNode *
translate_axes (AnfOnnxNode *node, GError **error)
{
  const Anf__Onnx__Attribute *axes = find_attribute (node, "axes");

  if (axes != NULL)
    g_ptr_array_add (node->args,
                     add_constant (node, anf_tensor_new_int64s (axes->n_integers, axes->integers)));
  return add_namesake (node, HANDLED ("axes"), error);
}

static AnfNode *
translate_batch_normalization (AnfOnnxNode *node, GError **error)
{
  gboolean is_training = integer_attribute (node, "training_mode", 0) != 0
                         || integer_attribute (node, "is_test", node->opset >= 7) == 0;

  for (gsize i = 1; i < node->proto->n_outputs; i++)
    is_training |= *node->proto->outputs[i] != '\0';
  if (is_training || integer_attribute (node, "spatial", 1) == 0)
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED,
                          "only inference with statistics for each channel is supported; export "
                          "the model in eval mode");
  return add_namesake (node, HANDLED ("is_test", "momentum", "spatial", "training_mode"), error);
}

static AnfNode *
translate_cast (AnfOnnxNode *node, GError **error)
{
  AnfDType dtype = anf_onnx_dtype (integer_attribute (node, "to", 0), error);
  AnfNode *cast = dtype != ANF_DTYPE_NONE
                      ? add_namesake (node, HANDLED ("to", "saturate", "round_mode"), error)
                      : NULL;

  if (cast != NULL)
    anf_attrs_set_string (&cast->attrs, "to", anf_dtype_name (dtype));
  return cast;
}

/* The bounds were attributes before opset 11. */
static AnfNode *
clip_bound (const AnfOnnxNode *node, guint i, const char *name)
{
  const Anf__Onnx__Attribute *attribute = find_attribute (node, name);

  return attribute != NULL
             ? add_constant (node, anf_tensor_new_scalar (ANF_DTYPE_FLOAT32, attribute->real))
             : arg (node, i);
}

static AnfNode *
translate_clip (AnfOnnxNode *node, GError **error)
{
  AnfNode *x = arg (node, 0), *low = clip_bound (node, 1, "min"),
          *high = clip_bound (node, 2, "max");

  if (low != NULL && high != NULL)
    return add (node, &anf_op_clip, 3, (AnfNode *[]){ x, low, high });
  if (low != NULL)
    return add (node, &anf_op_max, 2, (AnfNode *[]){ x, low });
  return add (node, high != NULL ? &anf_op_min : &anf_op_identity, 2, (AnfNode *[]){ x, high });
}

static AnfNode *
translate_constant (AnfOnnxNode *node, GError **error)
{
  const Anf__Onnx__Attribute *value =
      node->proto->n_attributes == 1 ? node->proto->attributes[0] : NULL;
  Anf__Onnx__Tensor tensor = ANF__ONNX__TENSOR__INIT;
  gint64 length = 1;

  if (value == NULL)
    return anf_fail_null (error, ANF_ERROR_INVALID, "it must have exactly one attribute");
  if (value->kind == KIND_TENSOR && value->tensor != NULL)
    tensor = *value->tensor;
  else if (value->kind == KIND_REAL || value->kind == KIND_REALS)
    {
      tensor.dtype = ANF_DTYPE_FLOAT32;
      tensor.floats = value->kind == KIND_REAL ? (float *) &value->real : value->reals;
      length = tensor.n_floats = value->kind == KIND_REAL ? 1 : value->n_reals;
    }
  else if (value->kind == KIND_INTEGER || value->kind == KIND_INTEGERS)
    {
      tensor.dtype = ANF_DTYPE_INT64;
      tensor.int64s = value->kind == KIND_INTEGER ? (gint64 *) &value->integer : value->integers;
      length = tensor.n_int64s = value->kind == KIND_INTEGER ? 1 : value->n_integers;
    }
  else
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED, "'%s' is not supported",
                          anf_onnx_text (value->name));

  if (value->kind == KIND_REALS || value->kind == KIND_INTEGERS)
    {
      tensor.dims = &length;
      tensor.n_dims = 1;
    }
  return add_constant (node, anf_onnx_tensor (&tensor, node->graph->module->path, error));
}

static AnfNode *
translate_dropout (AnfOnnxNode *node, GError **error)
{
  const AnfTensor *training = anf_node_constant (arg (node, 2));

  if (integer_attribute (node, "is_test", node->opset >= 7) == 0
      || (arg (node, 2) != NULL
          && (training == NULL || training->n_elements != 1
              || anf_tensor_get_integer (training, 0) != 0)))
    return anf_fail_null (error, ANF_ERROR_UNSUPPORTED,
                          "training mode is not supported; export the model in eval mode");
  return add (node, &anf_op_identity, 1, (AnfNode *[]){ arg (node, 0) });
}

static AnfNode *
with_axis (AnfNode *cnode, gint64 axis)
{
  anf_attrs_set_integer (&cnode->attrs, "axis", axis);
  return cnode;
}

/* Before opset 13 it worked on all axes from "axis" on together. */
static AnfNode *
translate_softmax (AnfOnnxNode *node, GError **error)
{
  gint64 axis = integer_attribute (node, "axis", 1);
  AnfNode *x = arg (node, 0), *rows, *softmax, *shape, *reshape;

  if (node->opset >= 13 || axis == -1)
    return translate_plainly (node, error);
  rows = with_axis (add (node, &anf_op_flatten, 1, &x), axis);
  softmax = with_axis (add (node, &anf_op_softmax, 1, &rows), 1);
  shape = add (node, &anf_op_shape, 1, &x);
  reshape = add (node, &anf_op_reshape, 2, (AnfNode *[]){ softmax, shape });
  anf_attrs_set_integer (&reshape->attrs, "allowzero", 1);
  return reshape;
}

/* Max, Min and Sum take any number of inputs, and ours two. */
static AnfNode *
translate_variadic (AnfOnnxNode *node, GError **error)
{
  const AnfOp *op =
      g_str_equal (node->proto->op_type, "Sum") ? &anf_op_add : anf_op_find (node->proto->op_type);
  AnfNode *value = arg (node, 0);

  if (node->args->len < 2)
    return add (node, &anf_op_identity, 1, &value);
  for (guint i = 1; i < node->args->len; i++)
    value = add (node, op, 2, (AnfNode *[]){ value, arg (node, i) });
  return value;
}

typedef AnfNode *(*Translator) (AnfOnnxNode *node, GError **error);

static const struct
{
  const char *op_type;
  Translator translate;
} translators[] = {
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
};

static Translator
find_translator (const Anf__Onnx__Node *proto)
{
  const AnfOp *namesake = anf_op_find (anf_onnx_text (proto->op_type));

  if (!anf_onnx_is_default_domain (proto->domain))
    return NULL;
  for (guint i = 0; i < G_N_ELEMENTS (translators); i++)
    if (g_strcmp0 (translators[i].op_type, proto->op_type) == 0)
      return translators[i].translate;
  return namesake != NULL && namesake->eval != NULL ? translate_plainly : NULL;
}

gboolean
anf_onnx_supports (const Anf__Onnx__Node *proto)
{
  return find_translator (proto) != NULL;
}

AnfNode *
anf_onnx_translate (AnfOnnxNode *node, GError **error)
{
  return find_translator (node->proto) (node, error);
}
