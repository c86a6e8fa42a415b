#include "ir/gradients/derivation.h"

#define X 0

static gboolean
lists_axes (const AnfDerivation *d)
{
  return anf_call_type (d->call, 1) != NULL && d->call->args[1].type.dims[0] > 0;
}

/* The seed or the result, so that it broadcasts to the input. */
static AnfTerm
restore_axes (AnfDerivation *d, AnfTerm term)
{
  return lists_axes (d) && anf_attrs_get_integer (d->call->attrs, "keepdims", 1) == 0
             ? APPLY (unsqueeze, term, 1)
             : term;
}

/* Reduces the same axes as the call, and keeps them. */
static AnfTerm
reduce_alike (AnfDerivation *d, const AnfOp *op, AnfTerm term)
{
  AnfAttrs *attrs = anf_attrs_copy (d->call->attrs);

  anf_attrs_remove (&attrs, "keepdims");
  return anf_term_apply (d, op, attrs, 2, (AnfTerm[]){ term, anf_term_arg (d, 1) });
}

/* Counts are kept wide, as halves can't hold them. */
static AnfDType
counting_dtype (const AnfDerivation *d)
{
  return anf_dtype_is_half (d->result_type->dtype) ? ANF_DTYPE_FLOAT32 : d->result_type->dtype;
}

static AnfTerm
share_seed (AnfDerivation *d, AnfTerm count)
{
  AnfTerm seed = anf_term_cast (d, restore_axes (d, d->seed), counting_dtype (d));

  return anf_term_cast (d, APPLY (div, seed, count), d->result_type->dtype);
}

static AnfTerm
count_reduced (AnfDerivation *d)
{
  const AnfTensorType *x = &d->call->args[X].type;
  const gint64 *axes = lists_axes (d) ? anf_term_known (d, 1) : NULL;
  AnfTerm sizes = anf_term_shape (d, X);
  gint64 count = axes != NULL ? 1 : -1;

  if (!lists_axes (d) && anf_attrs_get_integer (d->call->attrs, "noop_with_empty_axes", 0) != 0)
    count = 1;
  /* The reduced sizes may be known where others are not. */
  for (gint64 i = 0; axes != NULL && count >= 0 && i < d->call->args[1].type.dims[0]; i++)
    {
      gint64 size = x->dims[(axes[i] + x->rank) % x->rank];

      count = size < 0 ? -1 : count * size;
    }
  if (count >= 0)
    return anf_term_scalar (d, counting_dtype (d), (double) count);
  if (lists_axes (d))
    sizes = APPLY (gather, sizes, 1);
  return anf_term_cast (d, APPLY_WITH (anf_attrs_of_integer ("keepdims", 0), reduce_prod, sizes),
                        counting_dtype (d));
}

AnfTerm
anf_gradient_reduce_sum (AnfDerivation *d, guint i)
{
  return anf_term_expand_like (d, restore_axes (d, d->seed), X);
}

AnfTerm
anf_gradient_reduce_mean (AnfDerivation *d, guint i)
{
  return anf_term_expand_like (d, share_seed (d, count_reduced (d)), X);
}

/* Ties share the gradient evenly. */
AnfTerm
anf_gradient_reduce_extreme (AnfDerivation *d, guint i)
{
  AnfTerm wins = APPLY (equal, X, restore_axes (d, d->result));
  AnfTerm count = reduce_alike (d, &anf_op_reduce_sum, anf_term_cast (d, wins, counting_dtype (d)));

  return APPLY (mul, share_seed (d, count), anf_term_cast (d, wins, d->result_type->dtype));
}

static AnfTerm
sum_others (AnfDerivation *d, AnfTerm term)
{
  return APPLY (sub, reduce_alike (d, &anf_op_reduce_sum, term), term);
}

/* The product of the other elements, with the zeros apart so that nothing is divided by them. */
AnfTerm
anf_gradient_reduce_prod (AnfDerivation *d, guint i)
{
  AnfTerm is_zero = APPLY (equal, X, NUMBER (0));
  AnfTerm factors = APPLY (where, is_zero, NUMBER (1), X);
  AnfTerm others = APPLY (div, reduce_alike (d, &anf_op_reduce_prod, factors), factors);
  AnfTerm n_zeros = sum_others (d, anf_term_cast (d, is_zero, d->result_type->dtype));
  AnfTerm zeros = sum_others (d, APPLY (where, is_zero, X, NUMBER (0)));

  return APPLY (mul, APPLY (mul, restore_axes (d, d->seed), others),
                anf_term_other_zeros (d, n_zeros, zeros));
}

AnfTerm
anf_gradient_cum_sum (AnfDerivation *d, guint i)
{
  AnfAttrs *attrs = anf_attrs_copy (d->call->attrs);

  anf_attrs_set_integer (&attrs, "reverse", anf_attrs_get_integer (attrs, "reverse", 0) == 0);
  return APPLY_WITH (attrs, cum_sum, d->seed, 1);
}

AnfTerm
anf_gradient_sum_to_shape (AnfDerivation *d, guint i)
{
  return anf_term_expand_like (d, d->seed, X);
}

AnfTerm
anf_gradient_global_average_pool (AnfDerivation *d, guint i)
{
  AnfTerm count = APPLY (reduce_prod, anf_term_sizes (d, X, 2, d->result_type->rank));

  return anf_term_expand_like (d, share_seed (d, anf_term_cast (d, count, counting_dtype (d))), X);
}
