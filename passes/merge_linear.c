/* Makes a product and its addend one Gemm, and two products in a row one, if it has fewer weights
 * than they have together: each weight is a multiplication for each row or pixel. */
#include "passes/conditions.h"

#include "ir/infer.h"
#include "kernels/reference/reference.h"

enum
{
  WEIGHTS = 1,
  BIAS
};

static AnfNode *
merge_addend (AnfRewriter *rewriter, AnfNode *add)
{
  AnfNode *product = anf_rewriter_get (rewriter, "product"), *c = anf_rewriter_get (rewriter, "c");
  AnfAttrs *attrs;

  if (!anf_broadcasts_within (anf_node_tensor_type (c), anf_node_tensor_type (product)))
    return anf_rewriter_decline (rewriter, "not merged: %%%s may be larger than %%%s", c->id,
                                 product->id);
  attrs = anf_attrs_copy (product->attrs);
  anf_attrs_remove (&attrs, "beta");
  return anf_build_replacement (
      rewriter, add, &anf_op_gemm, attrs,
      ANF_ARGUMENTS ({ anf_node_arg (product, 0) }, { anf_node_arg (product, WEIGHTS) }, { c }));
}

/* A product with constant weights, which are [outputs, inputs, taps] or else [inputs, outputs]. */
typedef struct
{
  const AnfNode *node;
  const AnfTensor *weights;
  const AnfTensor *bias; /* may be NULL */
  gboolean has_outputs_first;
  gint64 n_outputs;
  gint64 n_inputs;
  gint64 n_taps;
  double alpha;
} Layer;

static gboolean
read_layer (AnfRewriter *rewriter, const AnfNode *node, Layer *layer)
{
  /* A change upstream may have shown that the sizes don't fit, which is the verifier's to say. */
  g_autoptr (AnfType) type = anf_node_infer (node, NULL);
  const AnfTensor *weights = anf_node_constant (anf_node_arg (node, WEIGHTS));
  gboolean has_outputs_first =
      anf_node_op (node) == &anf_op_conv || anf_attrs_get_integer (node->attrs, "transB", 0) != 0;

  if (type == NULL || !anf_require_constants (rewriter, "merged", node, WEIGHTS)
      || !anf_require_own_weights (rewriter, "merged", node) || weights->n_elements == 0)
    return FALSE;
  *layer = (Layer){ node,
                    weights,
                    anf_node_constant (anf_node_arg (node, BIAS)),
                    has_outputs_first,
                    weights->dims[!has_outputs_first],
                    weights->dims[has_outputs_first],
                    anf_dims_product (weights->rank - 2, weights->dims + 2),
                    anf_attrs_get_real (node->attrs, "alpha", 1) };
  if (anf_attrs_get_integer (node->attrs, "group", 1) != 1)
    anf_rewriter_decline (rewriter, "not merged: %%%s has groups", node->id);
  else if (layer->bias != NULL && layer->bias->rank == 2 && layer->bias->dims[0] != 1)
    anf_rewriter_decline (rewriter, "not merged: the bias of %%%s differs by row", node->id);
  else
    return TRUE;
  return FALSE;
}

static gboolean
read_layers (AnfRewriter *rewriter, const AnfNode *root, Layer *first, Layer *second)
{
  if (!read_layer (rewriter, anf_node_arg (root, 0), first) || !read_layer (rewriter, root, second)
      || first->n_outputs != second->n_inputs)
    return FALSE;
  if ((double) first->n_inputs * first->n_taps * second->n_outputs * second->n_taps
      < first->weights->n_elements + second->weights->n_elements)
    return TRUE;
  anf_rewriter_decline (rewriter, "not merged: one product would be no cheaper than the two");
  return FALSE;
}

static double
bias_of (const Layer *layer, gint64 output)
{
  if (layer->bias == NULL)
    return 0;
  return anf_attrs_get_real (layer->node->attrs, "beta", 1)
         * anf_tensor_get_real (layer->bias, output % layer->bias->n_elements);
}

/* What the two layers make of zeros. */
static AnfTensor *
merge_biases (const Layer *first, const Layer *second)
{
  AnfTensor *bias = anf_tensor_new (ANF_DTYPE_FLOAT64, 1, &second->n_outputs, NULL);

  for (gint64 output = 0; bias != NULL && output < second->n_outputs; output++)
    anf_tensor_set_real (bias, output, bias_of (second, output));
  for (gint64 input = 0; bias != NULL && input < second->n_inputs; input++)
    {
      double value = second->alpha * bias_of (first, input);

      for (gint64 output = 0; output < second->n_outputs; output++)
        {
          gint64 pair = second->has_outputs_first ? output * second->n_inputs + input
                                                  : input * second->n_outputs + output;

          for (gint64 i = pair * second->n_taps; i < (pair + 1) * second->n_taps; i++)
            ((double *) bias->data)[output] += value * anf_tensor_get_real (second->weights, i);
        }
    }
  return bias;
}

static AnfTensor
view (const AnfTensor *tensor, guint rank, const gint64 *dims)
{
  AnfTensor reshaped;

  anf_tensor_init (&reshaped, tensor->dtype, rank, dims, tensor->data);
  return reshaped;
}

/* Computes @product, which has the shape @product_dims, as new weights of the shape @dims. */
static AnfTensor *
multiply (const AnfProduct *product, const gint64 *product_dims, guint rank, const gint64 *dims)
{
  g_autoptr (AnfTensor) weights = anf_tensor_new (ANF_DTYPE_FLOAT64, rank, dims, NULL);
  const AnfTensor *b = product->b;
  gint64 columns = product_dims[b->rank - 1];
  g_autofree gpointer scratch = anf_alloc (
      anf_reference_matmul_scratch (anf_dims_product (b->rank - 2, b->dims),
                                    b->dims[b->rank - (product->transpose_b ? 1 : 2)], columns),
      NULL);
  AnfTensor result;

  if (weights == NULL || scratch == NULL)
    return NULL;
  result = view (weights, b->rank, product_dims);
  anf_reference_matmul (product, scratch, &result);
  return g_steal_pointer (&weights);
}

/* Takes @attrs and @wide_weights. */
static AnfNode *
build_merged (AnfRewriter *rewriter, const Layer *first, const Layer *second, const AnfOp *op,
              AnfAttrs *attrs, AnfTensor *wide_weights)
{
  g_autoptr (AnfAttrs) owned_attrs = attrs;
  g_autoptr (AnfTensor) owned_weights = wide_weights;
  AnfChannels channels = { op != &anf_op_conv && anf_attrs_get_integer (attrs, "transB", 0) == 0,
                           1 };
  g_autoptr (AnfTensor) weights =
      anf_round_weights (rewriter, "merged", owned_weights, first->weights->dtype, &channels);
  g_autoptr (AnfTensor) bias = NULL;

  if (weights == NULL)
    return NULL;
  if (first->bias != NULL || second->bias != NULL)
    {
      g_autoptr (AnfTensor) wide_bias = merge_biases (first, second);

      bias = anf_round_weights (rewriter, "merged", wide_bias, weights->dtype, NULL);
      if (bias == NULL)
        return NULL;
    }
  return anf_build_replacement (rewriter, second->node, op, g_steal_pointer (&owned_attrs),
                                bias != NULL ? 3 : 2,
                                (AnfArgument[]){ { anf_node_arg (first->node, 0) },
                                                 { anf_node_arg (second->node, WEIGHTS), weights },
                                                 { anf_node_arg (second->node, BIAS), bias } });
}

static AnfNode *
merge_gemms (AnfRewriter *rewriter, AnfNode *root)
{
  const AnfNode *inner = anf_node_arg (root, 0);
  gboolean has_gemm = anf_node_op (root) == &anf_op_gemm || anf_node_op (inner) == &anf_op_gemm;
  AnfAttrs *attrs = NULL;
  Layer first, second;
  gint64 dims[2];

  if (anf_attrs_get_integer (root->attrs, "transA", 0) != 0)
    return anf_rewriter_decline (rewriter, "not merged: %%%s is read transposed", inner->id);
  if (!read_layers (rewriter, root, &first, &second))
    return NULL;
  if (anf_attrs_get_integer (inner->attrs, "transA", 0) != 0)
    anf_attrs_set_integer (&attrs, "transA", 1);
  dims[0] = first.n_inputs;
  dims[1] = second.n_outputs;
  return build_merged (
      rewriter, &first, &second, has_gemm ? &anf_op_gemm : &anf_op_matmul, attrs,
      multiply (&(AnfProduct){ first.weights, second.weights, NULL, first.has_outputs_first,
                               second.has_outputs_first, first.alpha * second.alpha },
                dims, 2, dims));
}

static gboolean
lists_only (const AnfNode *node, const char *name, gint64 value)
{
  const AnfAttr *list = anf_attrs_find (node->attrs, name);

  for (guint i = 0; list != NULL && i < list->length; i++)
    if (list->integers[i] != value)
      return FALSE;
  return TRUE;
}

static gboolean
may_pad (const Layer *conv)
{
  return !lists_only (conv->node, "pads", 0)
         || (conv->n_taps > 1
             && g_str_has_prefix (anf_attrs_get_string (conv->node->attrs, "auto_pad", ""),
                                  "SAME"));
}

/* Whether each pixel of the result comes from the same pixel of the input. */
static gboolean
is_pointwise (const Layer *conv)
{
  return conv->n_taps == 1 && lists_only (conv->node, "strides", 1) && !may_pad (conv);
}

static AnfTensor *
merge_filters (const Layer *first, const Layer *second, const Layer *windowed)
{
  gint64 n_hidden = first->n_outputs, n_columns = first->n_inputs * first->n_taps,
         dims[ANF_MAX_RANK];
  guint rank = windowed->weights->rank;
  AnfTensor early = view (first->weights, 2, (gint64[]){ n_hidden, n_columns });
  AnfTensor late =
      view (second->weights, 3, (gint64[]){ second->n_outputs, n_hidden, second->n_taps });

  memcpy (dims, windowed->weights->dims, sizeof dims);
  dims[0] = second->n_outputs;
  dims[1] = first->n_inputs;
  return multiply (&(AnfProduct){ &early, &late, .transpose_a = TRUE, .alpha = 1 },
                   (gint64[]){ second->n_outputs, n_columns, second->n_taps }, rank, dims);
}

/* One of the two has to be pointwise, and the other gives the window. */
static AnfNode *
merge_convs (AnfRewriter *rewriter, AnfNode *root)
{
  Layer first, second;
  const Layer *windowed;

  if (!read_layers (rewriter, root, &first, &second))
    return NULL;
  if (!is_pointwise (&first) && !is_pointwise (&second))
    return anf_rewriter_decline (rewriter, "not merged: neither Conv is pointwise");
  if (may_pad (&second) && first.bias != NULL
      && !anf_is_filled_with (anf_node_arg (first.node, BIAS), 0))
    return anf_rewriter_decline (rewriter, "not merged: the padding would get the bias of %%%s",
                                 first.node->id);
  windowed = is_pointwise (&second) ? &first : &second;
  return build_merged (rewriter, &first, &second, &anf_op_conv,
                       anf_attrs_copy (windowed->node->attrs),
                       merge_filters (&first, &second, windowed));
}

#define BY_MATRIX "Gemm! | MatMul!(_, _ : [_,_])"

/* clang-format off */
static const AnfRule rules[] = {
  { "matmul-add", &anf_op_add, ANF_EVENT_FUSED, merge_addend,
    "Add(?product=(Gemm!(_, _) | MatMul!(_ : [_,_], _ : [_,_])), ?c)", .reassociates = TRUE },
  { "gemm-gemm", &anf_op_gemm, ANF_EVENT_FOLDED, merge_gemms,
    "Gemm(" BY_MATRIX ", const, ...)", .reassociates = TRUE },
  { "gemm-gemm", &anf_op_matmul, ANF_EVENT_FOLDED, merge_gemms,
    "MatMul(" BY_MATRIX ", const : [_,_])", .reassociates = TRUE },
  { "conv-conv", &anf_op_conv, ANF_EVENT_FOLDED, merge_convs,
    "Conv(Conv!, const, ...)", .reassociates = TRUE },
};
/* clang-format on */

gboolean
anf_pass_merge_linear (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  return anf_rewriter_run_rules (rewriter, rules, G_N_ELEMENTS (rules), error);
}
