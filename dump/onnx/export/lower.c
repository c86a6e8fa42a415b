/* Most of our ops are ONNX's. The others, and the forms and dtypes that ONNX or its runtime lack,
 * are spelled out here in terms of simpler ones. */
#include "dump/onnx/export/export.h"

#include "ir/ops/rules.h"

#include <math.h>

typedef struct
{
  const AnfOp *op;
  const AnfAttrs *attrs;
  guint n_args;
  AnfExportValue **args; /* a lowering may change these; a few NULLs follow them */
  AnfTensorType type;
} Step;

#define TYPE(value) (&(value)->operand.type)
#define LIKE(value, number) anf_export_scalar (exporter, TYPE (value)->dtype, number)

/* ONNX tells a whole real from an integer. */
AnfAttrs *
anf_export_attrs_for (const AnfOp *op, const AnfAttrs *attrs)
{
  AnfAttrs *kept = anf_attrs_copy (attrs);

  for (guint i = 0; i < anf_attrs_length (attrs); i++)
    {
      const char *name = attrs->items[i].name;
      const AnfAttrSpec *spec = op->attrs;

      while (spec != NULL && spec->name != NULL && !g_str_equal (spec->name, name))
        spec++;
      if (spec == NULL || spec->name == NULL)
        anf_attrs_remove (&kept, name);
      else if (spec->kind == ANF_ATTR_REAL)
        anf_attrs_set_real (&kept, name, anf_attrs_get_real (attrs, name, 0));
    }
  return kept;
}

static AnfExportValue *
write_plainly (AnfExporter *exporter, Step *step)
{
  AnfExportNode *node = anf_export_node (exporter, step->op->name, step->n_args, step->args);

  node->attrs = anf_export_attrs_for (step->op, step->attrs);
  return anf_export_output (exporter, node, &step->type);
}

static AnfExportValue *
cast (AnfExporter *exporter, AnfExportValue *value, AnfDType dtype)
{
  AnfExportNode *node;
  AnfTensorType type;

  if (value == NULL || TYPE (value)->dtype == dtype)
    return value;
  type = *TYPE (value);
  type.dtype = dtype;
  node = anf_export_node (exporter, "Cast", 1, &value);
  anf_attrs_set_integer (&node->attrs, "to", dtype);
  return anf_export_output (exporter, node, &type);
}

AnfExportValue *
anf_export_as_scalar (AnfExporter *exporter, AnfExportValue *value)
{
  return value != NULL && TYPE (value)->rank > 0
             ? APPLY (reshape, value, anf_export_vector (exporter, 0, NULL))
             : value;
}

static AnfExportValue *
scale (AnfExporter *exporter, AnfExportValue *value, double factor)
{
  return factor != 1 ? APPLY (mul, value, LIKE (value, factor)) : value;
}

/* Also Identity and ToLayout, which like a Cast to the same dtype need no node. */
static AnfExportValue *
write_cast (AnfExporter *exporter, Step *step)
{
  return cast (exporter, step->args[0], step->type.dtype);
}

static AnfExportValue *
write_clip (AnfExporter *exporter, Step *step)
{
  if (TYPE (step->args[1])->rank == 0 && TYPE (step->args[2])->rank == 0)
    return write_plainly (exporter, step);
  return APPLY (min, APPLY (max, step->args[0], step->args[1]), step->args[2]);
}

static AnfExportValue *
write_relu (AnfExporter *exporter, Step *step)
{
  return anf_dtype_is_float (step->type.dtype)
             ? write_plainly (exporter, step)
             : APPLY (max, step->args[0], LIKE (step->args[0], 0));
}

/* ONNX broadcasts only the slope. */
static AnfExportValue *
write_prelu (AnfExporter *exporter, Step *step)
{
  AnfExportValue *x = step->args[0], *is_negative;

  if (step->type.dtype == ANF_DTYPE_FLOAT32 && anf_tensor_type_equal (TYPE (x), &step->type)
      && anf_tensor_type_is_static (TYPE (step->args[1])))
    return write_plainly (exporter, step);
  is_negative = APPLY (less, x, LIKE (x, 0));
  return APPLY (where, is_negative, APPLY (mul, x, step->args[1]), x);
}

static AnfExportValue *
write_pow (AnfExporter *exporter, Step *step)
{
  AnfDType exponent = TYPE (step->args[1])->dtype;

  if (exponent != step->type.dtype
      && (anf_dtype_size (exponent) < 4 || exponent == ANF_DTYPE_UINT32))
    step->args[1] = cast (exporter, step->args[1],
                          anf_dtype_is_float (exponent) ? ANF_DTYPE_FLOAT32 : ANF_DTYPE_INT64);
  return write_plainly (exporter, step);
}

static AnfExportValue *
write_swish (AnfExporter *exporter, Step *step)
{
  double alpha = anf_attrs_get_real (step->attrs, "alpha", 1);

  return APPLY (mul, step->args[0], APPLY (sigmoid, scale (exporter, step->args[0], alpha)));
}

static AnfExportValue *
gemm_operand (AnfExporter *exporter, const Step *step, guint i)
{
  return anf_attrs_get_integer (step->attrs, i == 0 ? "transA" : "transB", 0) != 0
             ? APPLY (transpose, step->args[i])
             : step->args[i];
}

/* The first three arguments of a Gemm or FusedGemm, for any rank and dtype. */
static AnfExportValue *
write_as_matmul (AnfExporter *exporter, const Step *step)
{
  AnfExportValue *left = gemm_operand (exporter, step, 0), *bias = step->args[ANF_EPILOGUE_BIAS];
  AnfExportValue *product = APPLY (matmul, left, gemm_operand (exporter, step, 1));

  product = scale (exporter, product, anf_attrs_get_real (step->attrs, "alpha", 1));
  if (bias == NULL)
    return product;
  return APPLY (add, product, scale (exporter, bias, anf_attrs_get_real (step->attrs, "beta", 1)));
}

static AnfExportValue *
write_gemm (AnfExporter *exporter, Step *step)
{
  return anf_dtype_is_float (step->type.dtype) ? write_plainly (exporter, step)
                                               : write_as_matmul (exporter, step);
}

static AnfExportValue *
write_product (AnfExporter *exporter, const Step *step)
{
  const AnfOp *op = step->op == &anf_op_fused_gemm   ? &anf_op_gemm
                    : step->op == &anf_op_fused_conv ? &anf_op_conv
                                                     : &anf_op_conv_transpose;
  g_autoptr (AnfAttrs) attrs = anf_export_attrs_for (op, step->attrs);

  if (op == &anf_op_gemm && TYPE (step->args[0])->rank > 2)
    return write_as_matmul (exporter, step);
  return anf_export_op (exporter, op, attrs, ANF_EPILOGUE_ADDEND, step->args);
}

AnfExportValue *
anf_export_activation (AnfExporter *exporter, const AnfAttrs *fused_attrs, AnfExportValue *value,
                       AnfExportValue **args)
{
  const AnfOp *activation = anf_epilogue_activation (fused_attrs);
  g_autoptr (AnfAttrs) attrs = anf_epilogue_activation_attrs (fused_attrs);

  if (activation == NULL)
    return value;
  args[0] = value;
  return anf_export_op (exporter, activation, attrs, activation->min_args, args);
}

static AnfExportValue *
write_fused (AnfExporter *exporter, Step *step)
{
  AnfExportValue *value = write_product (exporter, step),
                 **addend = step->args + ANF_EPILOGUE_ADDEND;

  return anf_export_activation (exporter, step->attrs,
                                *addend != NULL ? APPLY (add, value, *addend) : value, addend);
}

static AnfExportValue *
write_attention (AnfExporter *exporter, Step *step)
{
  double factor = anf_attrs_get_real (step->attrs, "scale", 1);
  gboolean shrinks = ABS (factor) < 1;
  AnfExportValue *scores, *weights;

  /* A small factor comes first, or the product could overflow where the scores don't. */
  scores = APPLY (matmul, scale (exporter, step->args[0], shrinks ? factor : 1), step->args[1]);
  scores = scale (exporter, scores, shrinks ? 1 : factor);
  if (step->args[5] != NULL)
    scores = APPLY (div, scores, anf_export_as_scalar (exporter, step->args[5]));
  if (step->args[4] != NULL)
    {
      AnfExportValue *fill = LIKE (scores, anf_attrs_get_real (step->attrs, "fill", -INFINITY));

      scores = anf_attrs_get_integer (step->attrs, "invert", 0) != 0
                   ? APPLY (where, step->args[4], fill, scores)
                   : APPLY (where, step->args[4], scores, fill);
    }
  weights = APPLY (softmax, step->args[3] != NULL ? APPLY (add, scores, step->args[3]) : scores);
  if (anf_attrs_get_integer (step->attrs, "zero_nan", 0) != 0)
    {
      AnfExportValue *is_nan = APPLY (is_nan, weights);

      weights = APPLY (where, is_nan, LIKE (weights, 0), weights);
    }
  return APPLY (matmul, weights, step->args[2]);
}

/* The second output of an ONNX op whose first has the values at those positions. */
static AnfExportValue *
write_positions (AnfExporter *exporter, Step *step, const char *op_type)
{
  AnfExportNode *node = anf_export_node (exporter, op_type, step->n_args, step->args);
  AnfTensorType values = step->type;

  node->attrs = anf_export_attrs_for (step->op, step->attrs);
  values.dtype = TYPE (step->args[0])->dtype;
  anf_export_output (exporter, node, &values);
  return anf_export_output (exporter, node, &step->type);
}

static AnfExportValue *
write_arg_max_pool (AnfExporter *exporter, Step *step)
{
  return write_positions (exporter, step, "MaxPool");
}

static AnfExportValue *
write_arg_top_k (AnfExporter *exporter, Step *step)
{
  if (TYPE (step->args[1])->rank != 1)
    step->args[1] =
        APPLY (reshape, step->args[1], anf_export_vector (exporter, 1, (gint64[]){ 1 }));
  return write_positions (exporter, step, "TopK");
}

/* Whether axis @back from the end is sure to have elements. A scale or a shift may show it. */
static gboolean
has_elements (const Step *step, guint back)
{
  for (guint i = 0; i < step->n_args; i++)
    if (step->args[i] != NULL && back <= TYPE (step->args[i])->rank
        && TYPE (step->args[i])->dims[TYPE (step->args[i])->rank - back] > (i > 0))
      return TRUE;
  return FALSE;
}

/* ONNX Runtime refuses to normalise no elements, though it takes their mean. */
static AnfExportValue *
write_layer_normalization (AnfExporter *exporter, Step *step)
{
  gint64 axis = anf_attrs_get_integer (step->attrs, "axis", -1), listed[ANF_MAX_RANK];
  guint n_axes = axis < 0 ? -axis : step->type.rank - axis;
  gboolean may_be_empty = FALSE;
  AnfExportValue *x, *axes, *variance;

  for (guint back = 1; back <= n_axes; back++)
    {
      listed[n_axes - back] = step->type.rank - back;
      may_be_empty |= !has_elements (step, back);
    }
  if (!may_be_empty)
    return write_plainly (exporter, step);

  axes = anf_export_vector (exporter, n_axes, listed);
  x = cast (exporter, step->args[0],
            anf_dtype_is_half (step->type.dtype) ? ANF_DTYPE_FLOAT32 : step->type.dtype);
  x = APPLY (sub, x, APPLY (reduce_mean, x, axes));
  variance = APPLY (reduce_mean, APPLY (mul, x, x), axes);
  variance = APPLY (add, variance,
                    LIKE (x, anf_attrs_get_real (step->attrs, "epsilon", ANF_DEFAULT_EPSILON)));
  x = APPLY (mul, cast (exporter, APPLY (div, x, APPLY (sqrt, variance)), step->type.dtype),
             step->args[1]);
  return step->args[2] != NULL ? APPLY (add, x, step->args[2]) : x;
}

static AnfExportValue *
write_constant_of_shape (AnfExporter *exporter, Step *step)
{
  return step->args[1] != NULL
             ? APPLY (expand, anf_export_as_scalar (exporter, step->args[1]), step->args[0])
             : write_plainly (exporter, step);
}

/* Where we take any tensor of one element. */
static AnfExportValue *
write_with_scalars (AnfExporter *exporter, Step *step)
{
  for (guint i = step->op == &anf_op_range ? 0 : 1; i < step->n_args; i++)
    step->args[i] = anf_export_as_scalar (exporter, step->args[i]);
  return write_plainly (exporter, step);
}

static AnfExportValue *
write_pad (AnfExporter *exporter, Step *step)
{
  step->args[1] = cast (exporter, step->args[1], ANF_DTYPE_INT64);
  step->args[2] = anf_export_as_scalar (exporter, step->args[2]);
  return write_plainly (exporter, step);
}

/* Where we take i32 and i64 alike. */
static AnfExportValue *
write_with_long_indices (AnfExporter *exporter, Step *step)
{
  for (guint i = 1; i < (step->op == &anf_op_slice ? step->n_args : 2); i++)
    step->args[i] = cast (exporter, step->args[i], ANF_DTYPE_INT64);
  return write_plainly (exporter, step);
}

static AnfExportValue *
write_quantize (AnfExporter *exporter, Step *step)
{
  for (guint i = 0; i < 2; i++)
    step->args[i] = cast (exporter, step->args[i], ANF_DTYPE_FLOAT32);
  return write_plainly (exporter, step);
}

static AnfExportValue *
write_integer (AnfExporter *exporter, Step *step)
{
  return anf_export_integer_op (exporter, step->op, step->attrs, step->args);
}

/* A negative byte counts from the table's end, which is where its bits point too. */
static AnfExportValue *
write_lookup (AnfExporter *exporter, Step *step)
{
  return APPLY (gather, step->args[1], cast (exporter, step->args[0], ANF_DTYPE_INT32));
}

/* Sums the axes on which the shape, filled up at the front, has a 1. */
static AnfExportValue *
write_sum_to_shape (AnfExporter *exporter, Step *step)
{
  AnfExportValue *x = step->args[0], *shape = step->args[1],
                 *one = anf_export_scalar (exporter, ANF_DTYPE_INT64, 1), *filled, *axes;
  g_autoptr (AnfAttrs) attrs = NULL;
  AnfTensorType summed;
  AnfExportNode *sum;

  if (TYPE (x)->rank == 0)
    return x;
  filled = APPLY (
      pad, shape,
      anf_export_vector (exporter, 2, (gint64[]){ TYPE (x)->rank - step->type.rank, 0 }), one);
  axes = APPLY (squeeze, APPLY (non_zero, APPLY (equal, filled, one)),
                anf_export_vector (exporter, 1, (gint64[]){ 0 }));
  /* Our ReduceSum must know how many axes it gets. */
  sum = anf_export_node (exporter, "ReduceSum", VALUES (x, axes));
  anf_attrs_set_integer (&sum->attrs, "noop_with_empty_axes", 1);
  anf_rule_unknown_dims (TYPE (x)->dtype, TYPE (x)->rank, &summed, NULL);
  anf_attrs_set_integer (&attrs, "allowzero", 1);
  return anf_export_op (exporter, &anf_op_reshape, attrs,
                        VALUES (anf_export_output (exporter, sum, &summed), shape));
}

static AnfExportValue *
refuse (AnfExporter *exporter, Step *step)
{
  g_set_error (&exporter->error, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
               "ONNX has no %s; save the model as .ir", step->op->name);
  anf_node_locate_error (exporter->origin, &exporter->error);
  return step->args[0];
}

#define BIT(dtype) (1u << ANF_DTYPE_##dtype)
#define SHORT (BIT (INT16) | BIT (UINT16))
#define ODD (SHORT | BIT (UINT32) | BIT (BOOL))
#define NARROW (ODD | BIT (INT8) | BIT (UINT8))

typedef struct
{
  const AnfOp *op;
  AnfExportValue *(*write) (AnfExporter *exporter, Step *step); /* NULL if ONNX has it as it is */
  guint widened; /* the dtypes that it must be given in a wider one */
} Lowering;

static const Lowering lowerings[] = {
  { &anf_op_arg_max, NULL, ODD },
  { &anf_op_arg_max_pool, write_arg_max_pool },
  { &anf_op_arg_min, NULL, ODD },
  { &anf_op_arg_top_k, write_arg_top_k, NARROW },
  { &anf_op_average_pool_gradient, refuse },
  { &anf_op_cast, write_cast },
  { &anf_op_clip, write_clip, ODD },
  { &anf_op_constant_of_shape, write_constant_of_shape },
  { &anf_op_cum_sum, write_with_scalars, NARROW },
  { &anf_op_fused_conv, write_fused },
  { &anf_op_fused_conv_transpose, write_fused },
  { &anf_op_fused_gemm, write_fused },
  { &anf_op_gather_nd, write_with_long_indices },
  { &anf_op_gemm, write_gemm },
  { &anf_op_identity, write_cast },
  { &anf_op_integer_add, write_integer },
  { &anf_op_integer_average_pool, write_integer },
  { &anf_op_integer_conv, write_integer },
  { &anf_op_integer_conv_transpose, write_integer },
  { &anf_op_integer_gemm, write_integer },
  { &anf_op_integer_mul, write_integer },
  { &anf_op_layer_normalization, write_layer_normalization },
  { &anf_op_lookup, write_lookup },
  { &anf_op_matmul, NULL, NARROW },
  { &anf_op_max, NULL, ODD },
  { &anf_op_max_pool_gradient, refuse },
  { &anf_op_min, NULL, ODD },
  { &anf_op_neg, NULL, BIT (UINT8) | BIT (UINT16) | BIT (UINT32) },
  { &anf_op_non_zero, NULL, SHORT | BIT (INT8) | BIT (UINT32) },
  { &anf_op_pad, write_pad, SHORT },
  { &anf_op_pow, write_pow, NARROW },
  { &anf_op_prelu, write_prelu },
  { &anf_op_quantize_linear, write_quantize },
  { &anf_op_range, write_with_scalars, NARROW },
  { &anf_op_reduce_max, NULL, SHORT | BIT (UINT32) },
  { &anf_op_reduce_mean, NULL, NARROW },
  { &anf_op_reduce_min, NULL, SHORT | BIT (UINT32) },
  { &anf_op_reduce_prod, NULL, NARROW },
  { &anf_op_reduce_sum, NULL, NARROW },
  { &anf_op_relu, write_relu },
  { &anf_op_resize, NULL, ODD },
  { &anf_op_resize_gradient, refuse },
  { &anf_op_scatter_nd, write_with_long_indices },
  { &anf_op_slice, write_with_long_indices },
  { &anf_op_softmax_attention, write_attention },
  { &anf_op_copy, write_cast },
  { &anf_op_stop_gradient, write_cast },
  { &anf_op_sum_to_shape, write_sum_to_shape, NARROW },
  { &anf_op_swish, write_swish },
  { &anf_op_to_layout, write_cast },
  { &anf_op_uniform, refuse },
  { &anf_op_where, NULL, ODD | BIT (INT8) },
};

static Lowering
find_lowering (const AnfOp *op)
{
  for (guint i = 0; i < G_N_ELEMENTS (lowerings); i++)
    if (lowerings[i].op == op)
      return lowerings[i];
  return (Lowering){ op };
}

/* Gives the op its data in a dtype that it has a kernel for. Hardly any has one for bf16. */
static void
widen (AnfExporter *exporter, Step *step, const Lowering *lowering)
{
  guint first = step->op == &anf_op_where;
  AnfDType narrow = TYPE (step->args[first])->dtype;
  AnfDType wide = narrow == ANF_DTYPE_UINT32 ? ANF_DTYPE_INT64 : ANF_DTYPE_INT32;

  if (narrow == ANF_DTYPE_BFLOAT16 && lowering->write != write_cast
      && !(step->op->flags & ANF_OP_VIEW))
    wide = ANF_DTYPE_FLOAT32;
  else if (!(lowering->widened & 1u << narrow))
    return;
  for (guint i = first; i < step->n_args; i++)
    if (step->args[i] != NULL && TYPE (step->args[i])->dtype == narrow)
      step->args[i] = cast (exporter, step->args[i], wide);
  if (step->type.dtype == narrow)
    step->type.dtype = wide;
}

static gboolean
infer_step (Step *step, GError **error)
{
  g_autofree AnfOperand *operands = g_new0 (AnfOperand, step->n_args);

  for (guint i = 0; i < step->n_args; i++)
    if (step->args[i] != NULL)
      operands[i] = step->args[i]->operand;
  if (!anf_call_infer (&(AnfCall){ step->op, step->attrs, step->n_args, operands }, &step->type,
                       error))
    return FALSE;
  step->type.layout = ANF_LAYOUT_PLAIN;
  return TRUE;
}

AnfExportValue *
anf_export_op (AnfExporter *exporter, const AnfOp *op, const AnfAttrs *attrs, guint n_args,
               AnfExportValue *const *args)
{
  g_autofree AnfExportValue **copies = g_new0 (AnfExportValue *, n_args + ANF_EPILOGUE_MAX_ARGS);
  Lowering lowering = find_lowering (op);
  Step step = { op, attrs, n_args, copies };
  AnfDType dtype;

  memcpy ((gpointer) copies, (gconstpointer) args, n_args * sizeof (AnfExportValue *));
  if (exporter->error != NULL)
    return args[0];
  if (!infer_step (&step, &exporter->error))
    {
      anf_node_locate_error (exporter->origin, &exporter->error);
      return args[0];
    }
  dtype = step.type.dtype;
  widen (exporter, &step, &lowering);
  return cast (exporter,
               (lowering.write != NULL ? lowering.write : write_plainly) (exporter, &step), dtype);
}
