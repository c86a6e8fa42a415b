/* Takes apart the ops that the backend runs better in pieces. */
#include "passes/conditions.h"

#include "ir/infer.h"

static AnfNode *
scale (AnfRewriter *rewriter, AnfNode *value, double factor)
{
  AnfNode *args[2] = { value };

  if (factor == 1)
    return value;
  args[1] = anf_rewriter_add_constant (
      rewriter, anf_tensor_new_scalar (anf_node_tensor_type (value)->dtype, factor), NULL);
  return anf_rewriter_add_op (rewriter, &anf_op_mul, NULL, 2, args);
}

/* A product by transposed weights stays a Gemm, so that those who share them don't each get a
 * transposed copy. */
static AnfNode *
multiply (AnfRewriter *rewriter, const AnfNode *gemm)
{
  AnfNode *args[] = { anf_node_arg (gemm, 0), anf_node_arg (gemm, 1) };
  AnfAttrs *attrs = NULL;

  if (anf_attrs_get_integer (gemm->attrs, "transA", 0) != 0)
    args[0] = anf_rewriter_add_op (rewriter, &anf_op_transpose, NULL, 1, args);
  if (anf_attrs_get_integer (gemm->attrs, "transB", 0) != 0)
    anf_attrs_set_integer (&attrs, "transB", 1);
  return anf_rewriter_add_op (rewriter, attrs != NULL ? &anf_op_gemm : &anf_op_matmul, attrs, 2,
                              args);
}

/* Gemm (a, b, c) -> MatMul (a, b) * alpha + c * beta */
static void
split_gemm (AnfRewriter *rewriter, AnfNode *gemm)
{
  AnfNode *c = anf_node_arg (gemm, 2), *sum[2];
  double alpha = anf_attrs_get_real (gemm->attrs, "alpha", 1);
  double beta = c != NULL ? anf_attrs_get_real (gemm->attrs, "beta", 1) : 1;
  /* A split upstream may have shown that the sizes don't fit, which is the verifier's to say. */
  g_autoptr (AnfType) type = anf_node_infer (gemm, NULL);

  if (type == NULL
      || (c == NULL && alpha == 1 && anf_attrs_get_integer (gemm->attrs, "transA", 0) == 0))
    return;
  anf_rewriter_begin (rewriter, "split-gemm", gemm);
  /* Add would broadcast the product, where Gemm reports the mistake. */
  if (c != NULL && !anf_broadcasts_within (anf_node_tensor_type (c), &type->items[0]))
    {
      anf_rewriter_decline (rewriter, "not split: %%%s may be larger than the product", c->id);
      return;
    }
  if (!anf_dtype_holds_factor (type->items[0].dtype, alpha)
      || !anf_dtype_holds_factor (type->items[0].dtype, beta))
    {
      anf_rewriter_decline (rewriter, "not split: a factor is out of the range of %s",
                            anf_dtype_name (type->items[0].dtype));
      return;
    }
  if (!anf_rewriter_admit (rewriter, "split-gemm", gemm))
    return;
  sum[0] = scale (rewriter, multiply (rewriter, gemm), alpha);
  if (c != NULL)
    {
      sum[1] = scale (rewriter, c, beta);
      sum[0] = anf_rewriter_add_op (rewriter, &anf_op_add, NULL, 2, sum);
    }
  anf_rewriter_replace (rewriter, ANF_EVENT_CHANGED, sum[0]);
}

gboolean
anf_pass_dispatch (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (compilation->module);

  for (guint i = 0; compilation->backend != NULL && i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];

      if (anf_node_op (node) == &anf_op_gemm && compilation->backend->wants_gemm_split (node))
        split_gemm (rewriter, node);
    }
  return TRUE;
}
