#include "ir/gradients/derivation.h"

static AnfTerm
multiply (AnfDerivation *d, double alpha, AnfTerm a, gboolean transpose_a, AnfTerm b,
          gboolean transpose_b)
{
  AnfAttrs *attrs = NULL;

  if (alpha != 1)
    anf_attrs_set_real (&attrs, "alpha", alpha);
  if (transpose_a)
    anf_attrs_set_integer (&attrs, "transA", 1);
  if (transpose_b)
    anf_attrs_set_integer (&attrs, "transB", 1);
  return APPLY_WITH (attrs, gemm, a, b);
}

AnfTerm
anf_gradient_gemm (AnfDerivation *d, guint i)
{
  const AnfAttrs *attrs = d->call->attrs;
  gboolean transpose_a = anf_attrs_get_integer (attrs, "transA", 0) != 0;
  gboolean transpose_b = anf_attrs_get_integer (attrs, "transB", 0) != 0;
  double alpha = anf_attrs_get_real (attrs, "alpha", 1),
         beta = anf_attrs_get_real (attrs, "beta", 1);
  AnfTerm sum;

  if (i == 0)
    return transpose_a ? multiply (d, alpha, 1, transpose_b, d->seed, TRUE)
                       : multiply (d, alpha, d->seed, FALSE, 1, !transpose_b);
  if (i == 1)
    return transpose_b ? multiply (d, alpha, d->seed, TRUE, 0, transpose_a)
                       : multiply (d, alpha, 0, !transpose_a, d->seed, FALSE);
  sum = anf_term_sum_like (d, d->seed, 2);
  return beta == 1 ? sum : APPLY (mul, sum, NUMBER (beta));
}

/* One matrix of all the rows of a batch. */
static AnfTerm
fold_batch (AnfDerivation *d, AnfTerm term)
{
  return anf_term_type (d, term).rank == 2
             ? term
             : APPLY_WITH (anf_attrs_of_integer ("axis", -1), flatten, term);
}

static AnfTerm
transpose_matrices (AnfDerivation *d, AnfTerm term)
{
  guint rank = MAX (anf_term_type (d, term).rank, 2);
  gint64 permutation[ANF_MAX_RANK] = { 0, 1, 2, 3, 4, 5, 6, 7 };

  permutation[rank - 2] = rank - 1;
  permutation[rank - 1] = rank - 2;
  return anf_term_transpose (d, term, permutation);
}

AnfTerm
anf_gradient_matmul (AnfDerivation *d, guint i)
{
  AnfTerm a = 0, b = 1, seed = d->seed, product;
  guint rank_a = d->call->args[0].type.rank, rank_b = d->call->args[1].type.rank;

  /* A vector counts as a column on the right, and as a row on the left. */
  if (rank_b == 1)
    {
      b = APPLY (unsqueeze, b, INDEX (-1));
      seed = APPLY (unsqueeze, seed, INDEX (-1));
    }
  if (rank_a == 1)
    {
      a = APPLY (unsqueeze, a, INDEX (0));
      seed = APPLY (unsqueeze, seed, INDEX (-2));
    }
  if (rank_b <= 2)
    product = i == 0 ? multiply (d, 1, fold_batch (d, seed), FALSE, b, TRUE)
                     : multiply (d, 1, fold_batch (d, a), TRUE, fold_batch (d, seed), FALSE);
  else
    product = i == 0 ? anf_term_sum_like (d, APPLY (matmul, seed, transpose_matrices (d, b)), a)
                     : anf_term_sum_like (d, APPLY (matmul, transpose_matrices (d, a), seed), b);
  return anf_term_type (d, product).rank == d->call->args[i].type.rank
             ? product
             : anf_term_reshape_like (d, product, (AnfTerm) i);
}
