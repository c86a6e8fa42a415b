/* Every rule here is exact, for NaN, infinities and signed zeros too. */
#include "passes/passes.h"

#include "ir/ops/shape.h"

#include <math.h>

static gboolean
is_filled_with (const AnfNode *node, double value)
{
  const AnfTensor *tensor = anf_node_constant (node);

  for (gint64 i = 0; tensor != NULL && i < tensor->n_elements; i++)
    {
      double element = anf_tensor_get_real (tensor, i);

      if (element != value
          || (anf_dtype_is_float (tensor->dtype) && !signbit (element) != !signbit (value)))
        return FALSE;
    }
  return tensor != NULL;
}

/* The argument that is left when the other is @neutral, unless that one broadcasts it. */
static AnfNode *
drop_neutral (AnfNode *root, double neutral)
{
  for (guint side = 0; side < (anf_node_has_flag (root, ANF_OP_COMMUTATIVE) ? 2 : 1); side++)
    {
      AnfNode *kept = anf_node_arg (root, side);

      if (anf_type_equal (kept->type, root->type)
          && is_filled_with (anf_node_arg (root, 1 - side), neutral))
        return kept;
    }
  return NULL;
}

static AnfNode *
drop_one (AnfRewriter *rewriter, AnfNode *root)
{
  return drop_neutral (root, 1);
}

static AnfNode *
drop_subtracted_zero (AnfRewriter *rewriter, AnfNode *root)
{
  return drop_neutral (root, 0.0);
}

/* Adding +0 would turn -0 into +0. */
static AnfNode *
drop_added_zero (AnfRewriter *rewriter, AnfNode *root)
{
  return drop_neutral (root, -0.0);
}

static AnfNode *
drop_identity (AnfRewriter *rewriter, AnfNode *root)
{
  return anf_node_arg (root, 0);
}

static AnfNode *
drop_needless_cast (AnfRewriter *rewriter, AnfNode *root)
{
  return anf_node_tensor_type (anf_node_arg (root, 0))->dtype == anf_node_tensor_type (root)->dtype
             ? anf_node_arg (root, 0)
             : NULL;
}

static AnfNode *
drop_needless_reshape (AnfRewriter *rewriter, AnfNode *root)
{
  return anf_type_is_static (root->type)
                 && anf_type_equal (anf_node_arg (root, 0)->type, root->type)
             ? anf_node_arg (root, 0)
             : NULL;
}

/* f (f (x)) -> x */
static AnfNode *
cancel_pair (AnfRewriter *rewriter, AnfNode *root)
{
  AnfNode *inner = anf_node_arg (root, 0);

  return anf_node_op (inner) == anf_node_op (root) ? anf_node_arg (inner, 0) : NULL;
}

/* f (f (x)) -> f (x) */
static AnfNode *
drop_repeat (AnfRewriter *rewriter, AnfNode *root)
{
  return anf_node_op (anf_node_arg (root, 0)) == anf_node_op (root) ? anf_node_arg (root, 0) : NULL;
}

/* Transpose (Transpose (x)) -> x, when the permutations cancel */
static AnfNode *
cancel_transposes (AnfRewriter *rewriter, AnfNode *outer)
{
  AnfNode *inner = anf_node_arg (outer, 0);
  guint rank = anf_node_tensor_type (outer)->rank, first[ANF_MAX_RANK], second[ANF_MAX_RANK];

  if (anf_node_op (inner) != &anf_op_transpose)
    return NULL;
  anf_transpose_permutation (inner->attrs, rank, first, NULL);
  anf_transpose_permutation (outer->attrs, rank, second, NULL);
  for (guint axis = 0; axis < rank; axis++)
    if (first[second[axis]] != axis)
      return NULL;
  return anf_node_arg (inner, 0);
}

static const AnfRule rules[] = {
  { "identity", &anf_op_identity, ANF_EVENT_REMOVED, drop_identity },
  { "times-one", &anf_op_mul, ANF_EVENT_REMOVED, drop_one },
  { "over-one", &anf_op_div, ANF_EVENT_REMOVED, drop_one },
  { "plus-zero", &anf_op_add, ANF_EVENT_REMOVED, drop_added_zero },
  { "minus-zero", &anf_op_sub, ANF_EVENT_REMOVED, drop_subtracted_zero },
  { "cast-to-same", &anf_op_cast, ANF_EVENT_REMOVED, drop_needless_cast },
  { "reshape-to-same", &anf_op_reshape, ANF_EVENT_REMOVED, drop_needless_reshape },
  { "double-neg", &anf_op_neg, ANF_EVENT_REMOVED, cancel_pair },
  { "double-not", &anf_op_not, ANF_EVENT_REMOVED, cancel_pair },
  { "double-relu", &anf_op_relu, ANF_EVENT_REMOVED, drop_repeat },
  { "cancel-transposes", &anf_op_transpose, ANF_EVENT_REMOVED, cancel_transposes },
};

gboolean
anf_pass_simplify (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  return anf_rewriter_run_rules (rewriter, rules, G_N_ELEMENTS (rules), error);
}
