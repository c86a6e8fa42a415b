/* BatchNormalization (Conv (x, w, b)) -> Conv (x, w * factor, (b - mean) * factor + shift), where
 * factor = scale / sqrt (variance + epsilon). This reassociates, so results move by rounding. */
#include "passes/passes.h"

#include "ir/ops/rules.h"

#include <math.h>

enum
{
  SCALE = 1,
  SHIFT,
  MEAN,
  VARIANCE
};

static double
statistic (const AnfNode *norm, guint which, gint64 channel)
{
  return anf_tensor_get_real (anf_node_arg (norm, which)->value, channel);
}

static const AnfNode *
find_variable_arg (const AnfNode *node)
{
  for (guint i = 1; i < anf_node_n_args (node); i++)
    if (anf_node_arg (node, i) != NULL && anf_node_constant (anf_node_arg (node, i)) == NULL)
      return anf_node_arg (node, i);
  return NULL;
}

/* Returns whether all the new values are finite. */
static gboolean
fill (const AnfNode *norm, const AnfNode *conv, AnfTensor *weights, AnfTensor *bias)
{
  const AnfTensor *old_weights = anf_node_arg (conv, 1)->value,
                  *old_bias = anf_node_constant (anf_node_arg (conv, 2));
  double epsilon = anf_attrs_get_real (norm->attrs, "epsilon", ANF_DEFAULT_EPSILON);
  double largest = weights->dtype == ANF_DTYPE_FLOAT32 ? G_MAXFLOAT : G_MAXDOUBLE;
  gint64 filter_size = anf_dims_product (weights->rank - 1, weights->dims + 1);
  gboolean is_finite = TRUE;

  for (gint64 filter = 0; filter < bias->n_elements; filter++)
    {
      double factor =
          statistic (norm, SCALE, filter) / sqrt (statistic (norm, VARIANCE, filter) + epsilon);
      double centred = (old_bias != NULL ? anf_tensor_get_real (old_bias, filter) : 0)
                       - statistic (norm, MEAN, filter);

      anf_tensor_set_real (bias, filter, centred * factor + statistic (norm, SHIFT, filter));
      is_finite &= isfinite (anf_tensor_get_real (bias, filter)) != 0;
      for (gint64 i = filter * filter_size; i < (filter + 1) * filter_size; i++)
        {
          double weight = anf_tensor_get_real (old_weights, i) * factor;

          anf_tensor_set_real (weights, i, weight);
          is_finite &= fabs (weight) <= largest;
        }
    }
  return is_finite;
}

static AnfNode *
fold_into_conv (AnfRewriter *rewriter, AnfNode *norm)
{
  AnfNode *conv = anf_node_arg (norm, 0), *args[3];
  g_autoptr (AnfTensor) weights = NULL;
  g_autoptr (AnfTensor) bias = NULL;
  const AnfNode *variable;
  const AnfTensor *old_weights;

  if (anf_node_op (conv) != &anf_op_conv)
    return NULL;
  variable = find_variable_arg (norm) != NULL ? find_variable_arg (norm) : find_variable_arg (conv);
  if (variable != NULL)
    return anf_rewriter_decline (rewriter, "not folded: %%%s is not a constant", variable->id);
  if (!anf_rewriter_absorb (rewriter, conv))
    return NULL;

  /* New tensors, as other nodes may share the old. */
  old_weights = anf_node_arg (conv, 1)->value;
  weights = anf_tensor_new (old_weights->dtype, old_weights->rank, old_weights->dims, NULL);
  bias = anf_tensor_new (old_weights->dtype, 1, old_weights->dims, NULL);
  if (weights == NULL || bias == NULL)
    return anf_rewriter_decline (rewriter, "not folded: not enough memory");
  if (!fill (norm, conv, weights, bias))
    return anf_rewriter_decline (rewriter, "not folded: the new weights would not be finite");

  args[0] = anf_node_arg (conv, 0);
  args[1] =
      anf_rewriter_add_constant (rewriter, g_steal_pointer (&weights), anf_node_arg (conv, 1));
  args[2] =
      anf_rewriter_add_constant (rewriter, g_steal_pointer (&bias), anf_node_arg (norm, SHIFT));
  return anf_rewriter_add_op (rewriter, &anf_op_conv, anf_attrs_copy (conv->attrs),
                              G_N_ELEMENTS (args), args);
}

static const AnfRule rules[] = {
  { "into-conv", &anf_op_batch_normalization, ANF_EVENT_FOLDED, fold_into_conv },
};

gboolean
anf_pass_fold_batchnorm (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  return anf_rewriter_run_rules (rewriter, rules, G_N_ELEMENTS (rules), error);
}
