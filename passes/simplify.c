/* Every rule here is exact, for NaN, infinities and signed zeros too, and whatever the open sizes
 * turn out to be. Those on moving data are in simplify_shapes.c. */
#include "passes/simplify.h"

#include <math.h>

/* The argument that is left when the other is @neutral, unless that one broadcasts it. */
static AnfNode *
drop_neutral (AnfNode *root, double neutral)
{
  for (guint side = 0; side < (anf_node_has_flag (root, ANF_OP_COMMUTATIVE) ? 2 : 1); side++)
    {
      AnfNode *kept = anf_node_arg (root, side), *other = anf_node_arg (root, 1 - side);

      if (anf_broadcasts_within (anf_node_tensor_type (other), anf_node_tensor_type (kept))
          && anf_is_filled_with (other, neutral) && anf_type_refines (kept->type, root->type))
        return kept;
    }
  return NULL;
}

static AnfNode *
drop_one (AnfRewriter *rewriter, AnfNode *root)
{
  return drop_neutral (root, 1);
}

/* An integer may pass through a real on its way to a real power. */
static AnfNode *
drop_first_power (AnfRewriter *rewriter, AnfNode *root)
{
  return anf_dtype_is_float (anf_node_tensor_type (root)->dtype) ? drop_neutral (root, 1) : NULL;
}

static AnfNode *
drop_zero (AnfRewriter *rewriter, AnfNode *root)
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
keep_x (AnfRewriter *rewriter, AnfNode *root)
{
  return anf_rewriter_get (rewriter, "x");
}

static AnfNode *
drop_needless_cast (AnfRewriter *rewriter, AnfNode *root)
{
  return anf_node_tensor_type (anf_node_arg (root, 0))->dtype == anf_node_tensor_type (root)->dtype
             ? anf_node_arg (root, 0)
             : NULL;
}

static gboolean
holds_all_of (AnfDType wide, AnfDType narrow)
{
  char wide_kind = anf_dtype_numpy_code (wide)[0], narrow_kind = anf_dtype_numpy_code (narrow)[0];

  if (narrow == ANF_DTYPE_BOOL)
    return TRUE;
  return anf_dtype_size (wide) > anf_dtype_size (narrow)
         && (wide_kind == narrow_kind || anf_dtype_is_float (wide) || narrow_kind == 'u');
}

static AnfNode *
merge_casts (AnfRewriter *rewriter, AnfNode *root)
{
  AnfNode *inner = anf_node_arg (root, 0), *x = anf_node_arg (inner, 0);

  if (!holds_all_of (anf_node_tensor_type (inner)->dtype, anf_node_tensor_type (x)->dtype))
    return anf_rewriter_decline (rewriter, "not merged: %%%s may lose some of %%%s", inner->id,
                                 x->id);
  return anf_build_replacement (rewriter, root, &anf_op_cast, anf_attrs_copy (root->attrs),
                                ANF_ARGUMENTS ({ x }));
}

/* Of a Relu, or of a Clip of floats between two numbers in order. */
static gboolean
read_bounds (const AnfNode *node, double bounds[2])
{
  bounds[0] = 0;
  bounds[1] = INFINITY;
  for (guint i = 0; i < 2 && anf_node_op (node) == &anf_op_clip; i++)
    {
      const AnfTensor *bound = anf_node_constant (anf_node_arg (node, 1 + i));

      if (bound == NULL || bound->n_elements != 1)
        return FALSE;
      bounds[i] = anf_tensor_get_real (bound, 0);
    }
  return anf_dtype_is_float (anf_node_tensor_type (node)->dtype) && bounds[0] <= bounds[1];
}

/* The new bounds are what the outer clip makes of the inner one's. */
static AnfNode *
merge_clips (AnfRewriter *rewriter, AnfNode *root)
{
  const AnfNode *inner = anf_node_arg (root, 0);
  g_autoptr (AnfTensor) low = NULL;
  g_autoptr (AnfTensor) high = NULL;
  double bounds[2], outer[2];

  if (!read_bounds (inner, bounds) || !read_bounds (root, outer))
    return NULL;
  for (guint i = 0; i < 2; i++)
    bounds[i] = CLAMP (bounds[i], outer[0], outer[1]);
  /* One Clip to [0, 0] would let a -0 through. */
  if (bounds[0] == bounds[1])
    return anf_rewriter_decline (rewriter, "not merged: the ranges don't overlap");
  low = anf_tensor_new_scalar (anf_node_tensor_type (root)->dtype, bounds[0]);
  high = anf_tensor_new_scalar (anf_node_tensor_type (root)->dtype, bounds[1]);
  return anf_build_replacement (
      rewriter, root, &anf_op_clip, NULL,
      ANF_ARGUMENTS ({ anf_node_arg (inner, 0) }, { NULL, low }, { NULL, high }));
}

/* clang-format off */
static const AnfRule rules[] = {
  { "identity", &anf_op_identity, ANF_EVENT_REMOVED, keep_x, "Identity(?x)" },
  { "needless-copy", &anf_op_copy, ANF_EVENT_REMOVED, keep_x, "Copy(?x)" },
  { "stop-gradient", &anf_op_stop_gradient, ANF_EVENT_REMOVED, keep_x, "StopGradient(?x)" },
  { "times-one", &anf_op_mul, ANF_EVENT_REMOVED, drop_one },
  { "over-one", &anf_op_div, ANF_EVENT_REMOVED, drop_one },
  { "first-power", &anf_op_pow, ANF_EVENT_REMOVED, drop_first_power },
  { "plus-zero", &anf_op_add, ANF_EVENT_REMOVED, drop_added_zero },
  { "minus-zero", &anf_op_sub, ANF_EVENT_REMOVED, drop_zero },
  { "and-true", &anf_op_and, ANF_EVENT_REMOVED, drop_one },
  { "or-false", &anf_op_or, ANF_EVENT_REMOVED, drop_zero },
  { "cast-to-same", &anf_op_cast, ANF_EVENT_REMOVED, drop_needless_cast },
  { "merge-casts", &anf_op_cast, ANF_EVENT_FUSED, merge_casts, "Cast(Cast!)" },
  { "double-neg", &anf_op_neg, ANF_EVENT_REMOVED, keep_x, "Neg(Neg(?x))" },
  { "double-not", &anf_op_not, ANF_EVENT_REMOVED, keep_x, "Not(Not(?x))" },
  { "double-abs", &anf_op_abs, ANF_EVENT_REMOVED, keep_x, "Abs(?x=Abs)" },
  { "double-relu", &anf_op_relu, ANF_EVENT_REMOVED, keep_x, "Relu(?x=Relu)" },
  { "merge-clips", &anf_op_relu, ANF_EVENT_FUSED, merge_clips, "Relu(Clip!)" },
  { "merge-clips", &anf_op_clip, ANF_EVENT_FUSED, merge_clips, "Clip(Relu! | Clip!, const, const)" },
};
/* clang-format on */

gboolean
anf_pass_simplify (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (AnfRule));

  g_array_append_vals (all, rules, G_N_ELEMENTS (rules));
  g_array_append_vals (all, anf_shape_rules, anf_n_shape_rules);
  return anf_rewriter_run_rules (rewriter, (const AnfRule *) all->data, all->len, error);
}
