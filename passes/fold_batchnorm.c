/* What follows a product and is (y - mean) * factor + shift, with constants for each channel, goes
 * into its weights and bias. They become new tensors, as other nodes may share the old. */
#include "passes/conditions.h"

#include "ir/infer.h"
#include "ir/ops/rules.h"

#include <math.h>

enum
{
  WEIGHTS = 1,
  BIAS
};
enum
{
  SCALE = 1,
  SHIFT,
  MEAN,
  VARIANCE
};

typedef struct
{
  double mean;
  double factor;
  double shift;
} Affine;

typedef struct
{
  AnfNode *root;
  AnfNode *product;
  AnfNode *operand; /* of an Add, Sub, Mul or Div */
  gint64 n_channels;
} Fold;

static gboolean
is_matrix_product (const AnfNode *node)
{
  return anf_node_op (node) == &anf_op_gemm || anf_node_op (node) == &anf_op_matmul;
}

/* One element stands for every channel. */
static double
element (const AnfNode *constant, gint64 channel)
{
  return anf_tensor_get_real (constant->value, channel % constant->value->n_elements);
}

static Affine
read_affine (const Fold *fold, gint64 channel)
{
  const AnfNode *root = fold->root;
  double value;

  if (fold->operand == NULL)
    return (
        Affine){ element (anf_node_arg (root, MEAN), channel),
                 element (anf_node_arg (root, SCALE), channel)
                     / sqrt (element (anf_node_arg (root, VARIANCE), channel)
                             + anf_attrs_get_real (root->attrs, "epsilon", ANF_DEFAULT_EPSILON)),
                 element (anf_node_arg (root, SHIFT), channel) };
  value = element (fold->operand, channel);
  if (anf_node_op (root) == &anf_op_add)
    return (Affine){ 0, 1, value };
  if (anf_node_op (root) == &anf_op_sub)
    return (Affine){ value, anf_node_arg (root, 0) == fold->product ? 1 : -1, 0 };
  return (Affine){ 0, anf_node_op (root) == &anf_op_mul ? value : 1 / value, 0 };
}

static AnfChannels
find_channels (const AnfNode *product)
{
  gboolean in_columns = is_matrix_product (product)
                            ? anf_attrs_get_integer (product->attrs, "transB", 0) == 0
                            : anf_node_op (product) == &anf_op_conv_transpose;

  return (AnfChannels){ in_columns, anf_attrs_get_integer (product->attrs, "group", 1) };
}

static AnfTensor *
scale_weights (AnfRewriter *rewriter, const AnfNode *product, const Affine *affine)
{
  const AnfTensor *old = anf_node_arg (product, WEIGHTS)->value;
  g_autoptr (AnfTensor) wide = anf_tensor_new (ANF_DTYPE_FLOAT64, old->rank, old->dims, NULL);
  gint64 n_taps = anf_dims_product (old->rank - 2, old->dims + 2);
  double alpha = anf_attrs_get_real (product->attrs, "alpha", 1);
  AnfChannels channels = find_channels (product);

  for (gint64 pair = 0; wide != NULL && pair < old->dims[0] * old->dims[1]; pair++)
    {
      double factor =
          affine[anf_channel_of (&channels, old->dims, pair / old->dims[1], pair % old->dims[1])]
              .factor;

      for (gint64 i = pair * n_taps; i < (pair + 1) * n_taps; i++)
        anf_tensor_set_real (wide, i, alpha * anf_tensor_get_real (old, i) * factor);
    }
  return anf_round_weights (rewriter, "folded", wide, old->dtype, &channels);
}

static gboolean
has_rows (const AnfNode *bias)
{
  return bias != NULL && bias->value->rank == 2 && bias->value->dims[0] != 1;
}

static AnfTensor *
shift_bias (AnfRewriter *rewriter, const Fold *fold, const Affine *affine)
{
  const AnfNode *old = anf_node_arg (fold->product, BIAS);
  double beta = anf_attrs_get_real (fold->product->attrs, "beta", 1);
  g_autoptr (AnfTensor) wide = has_rows (old)
                                   ? anf_tensor_new (ANF_DTYPE_FLOAT64, 2, old->value->dims, NULL)
                                   : anf_tensor_new (ANF_DTYPE_FLOAT64, 1, &fold->n_channels, NULL);

  for (gint64 i = 0; wide != NULL && i < wide->n_elements; i++)
    {
      const Affine *own = &affine[i % fold->n_channels];
      double bias = old != NULL ? beta * element (old, i) : 0;

      anf_tensor_set_real (wide, i, (bias - own->mean) * own->factor + own->shift);
    }
  return anf_round_weights (rewriter, "folded", wide, anf_node_tensor_type (fold->root)->dtype,
                            NULL);
}

/* A shift leaves the weights alone, so they need not be constant. */
static gboolean
scales (const Fold *fold)
{
  return anf_node_op (fold->root) != &anf_op_add
         && (anf_node_op (fold->root) != &anf_op_sub
             || anf_node_arg (fold->root, 0) != fold->product);
}

static gboolean
can_change_product (AnfRewriter *rewriter, const Fold *fold)
{
  const AnfNode *bias = anf_node_arg (fold->product, BIAS);

  if (!anf_require_constants (rewriter, "folded", fold->product, scales (fold) ? WEIGHTS : BIAS)
      || (scales (fold) && !anf_require_own_weights (rewriter, "folded", fold->product)))
    return FALSE;
  if (!has_rows (bias) || bias->value->dims[1] == fold->n_channels)
    return TRUE;
  anf_rewriter_decline (rewriter, "not folded: the column %%%s would become a matrix", bias->id);
  return FALSE;
}

static AnfNode *
rebuild (AnfRewriter *rewriter, const Fold *fold)
{
  const AnfNode *product = fold->product;
  g_autoptr (AnfAttrs) attrs = anf_attrs_copy (product->attrs);
  g_autofree Affine *affine = g_try_new (Affine, fold->n_channels);
  g_autoptr (AnfTensor) weights = NULL;
  g_autoptr (AnfTensor) bias = NULL;

  if (affine == NULL)
    return anf_rewriter_decline (rewriter, "not folded: not enough memory");
  for (gint64 channel = 0; channel < fold->n_channels; channel++)
    affine[channel] = read_affine (fold, channel);
  if (scales (fold))
    {
      weights = scale_weights (rewriter, product, affine);
      if (weights == NULL)
        return NULL;
      anf_attrs_remove (&attrs, "alpha");
    }
  bias = shift_bias (rewriter, fold, affine);
  if (bias == NULL)
    return NULL;
  anf_attrs_remove (&attrs, "beta");
  return anf_build_replacement (
      rewriter, fold->root, is_matrix_product (product) ? &anf_op_gemm : anf_node_op (product),
      g_steal_pointer (&attrs),
      ANF_ARGUMENTS (
          { anf_node_arg (product, 0) }, { anf_node_arg (product, WEIGHTS), weights },
          { fold->operand != NULL ? fold->operand : anf_node_arg (fold->root, SHIFT), bias }));
}

/* Whether the root's constants have one element, or one for each channel, which is axis 1. */
static gboolean
is_per_channel (const Fold *fold, guint rank)
{
  AnfTensorType channels = { .rank = rank };

  for (guint axis = 0; axis < rank; axis++)
    channels.dims[axis] = axis == 1 ? fold->n_channels : 1;
  if (fold->operand != NULL)
    return anf_broadcasts_within (anf_node_tensor_type (fold->operand), &channels);
  for (guint i = SCALE; i <= VARIANCE; i++)
    if (anf_node_arg (fold->root, i)->value->n_elements != fold->n_channels)
      return FALSE;
  return TRUE;
}

static AnfNode *
fold_into_product (AnfRewriter *rewriter, AnfNode *root, AnfNode *operand)
{
  Fold fold = { root, anf_rewriter_get (rewriter, "product"), operand };
  /* The weights may have been folded since the product was typed. */
  g_autoptr (AnfType) type = anf_node_infer (fold.product, NULL);

  if (type == NULL || type->items[0].dims[1] <= 0)
    return NULL;
  fold.n_channels = type->items[0].dims[1];
  if (!is_per_channel (&fold, type->items[0].rank))
    return anf_rewriter_decline (rewriter, "not folded: %%%s does not go by the channels of %%%s",
                                 operand != NULL ? operand->id : root->id, fold.product->id);
  return can_change_product (rewriter, &fold) ? rebuild (rewriter, &fold) : NULL;
}

static AnfNode *
fold_norm (AnfRewriter *rewriter, AnfNode *norm)
{
  return anf_require_constants (rewriter, "folded", norm, SCALE)
             ? fold_into_product (rewriter, norm, NULL)
             : NULL;
}

static AnfNode *
fold_operand (AnfRewriter *rewriter, AnfNode *root)
{
  return fold_into_product (rewriter, root, anf_rewriter_get (rewriter, "c"));
}

#define CONV "?product=(Conv! | ConvTranspose!)"
#define GEMM "?product=(Gemm! | MatMul!(_ : [_,_], _ : [_,_]))"
#define PRODUCT CONV " | " GEMM

/* clang-format off */
static const AnfRule rules[] = {
  { "into-conv", &anf_op_batch_normalization, ANF_EVENT_FOLDED, fold_norm,
    "BatchNormalization(" CONV ", ...)", .reassociates = TRUE },
  { "into-gemm", &anf_op_batch_normalization, ANF_EVENT_FOLDED, fold_norm,
    "BatchNormalization(" GEMM ", ...)", .reassociates = TRUE },
  { "scale", &anf_op_mul, ANF_EVENT_FOLDED, fold_operand,
    "Mul(" PRODUCT ", ?c=const)", .reassociates = TRUE },
  { "scale", &anf_op_div, ANF_EVENT_FOLDED, fold_operand,
    "Div(" PRODUCT ", ?c=const)", .reassociates = TRUE },
  { "shift", &anf_op_add, ANF_EVENT_FOLDED, fold_operand,
    "Add(" PRODUCT ", ?c=const)", .reassociates = TRUE },
  { "shift", &anf_op_sub, ANF_EVENT_FOLDED, fold_operand,
    "Sub(" PRODUCT ", ?c=const) | Sub(?c=const, " PRODUCT ")", .reassociates = TRUE },
};
/* clang-format on */

gboolean
anf_pass_fold_batchnorm (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  return anf_rewriter_run_rules (rewriter, rules, G_N_ELEMENTS (rules), error);
}
