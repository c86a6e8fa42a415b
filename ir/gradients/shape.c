#include "ir/ops/shape.h"

#include "ir/gradients/derivation.h"

#define X 0

AnfTerm
anf_gradient_identity (AnfDerivation *d, guint i)
{
  return d->seed;
}

AnfTerm
anf_gradient_reshape (AnfDerivation *d, guint i)
{
  return anf_term_reshape_like (d, d->seed, X);
}

AnfTerm
anf_gradient_squeeze (AnfDerivation *d, guint i)
{
  return anf_term_arg (d, 1) != ANF_NO_TERM ? APPLY (unsqueeze, d->seed, 1)
                                            : anf_gradient_reshape (d, i);
}

AnfTerm
anf_gradient_unsqueeze (AnfDerivation *d, guint i)
{
  return APPLY (squeeze, d->seed, 1);
}

AnfTerm
anf_gradient_transpose (AnfDerivation *d, guint i)
{
  guint permutation[ANF_MAX_RANK] = { 0 };
  gint64 inverse[ANF_MAX_RANK] = { 0 };

  anf_transpose_permutation (d->call->attrs, d->result_type->rank, permutation, NULL);
  for (guint axis = 0; axis < d->result_type->rank; axis++)
    inverse[permutation[axis]] = axis;
  return anf_term_transpose (d, d->seed, inverse);
}

/* Where part @i of a Concat begins. It is asked for in rising order. */
static AnfTerm
locate_part (AnfDerivation *d, guint axis, guint i)
{
  if (i == 0)
    return INDEX (0);
  for (; d->n_args_passed < i; d->n_args_passed++)
    {
      AnfTerm size = anf_term_sizes (d, (AnfTerm) d->n_args_passed, axis, axis + 1);

      d->progress = d->n_args_passed == 0 ? size : APPLY (add, d->progress, size);
    }
  return d->progress;
}

AnfTerm
anf_gradient_concat (AnfDerivation *d, guint i)
{
  guint rank = d->result_type->rank;
  guint axis = (anf_attrs_get_integer (d->call->attrs, "axis", 0) + rank) % rank;
  AnfTerm start = locate_part (d, axis, i), end = locate_part (d, axis, i + 1);

  AnfTerm part = APPLY (slice, d->seed, start, end, INDEX (axis));

  /* The size of a part may be known where its place is not, as at the end of a list that grows. */
  return anf_term_type (d, part).dims[axis] < 0 ? anf_term_reshape_like (d, part, (AnfTerm) i)
                                                : part;
}

AnfTerm
anf_gradient_expand (AnfDerivation *d, guint i)
{
  return anf_term_sum_like (d, d->seed, X);
}

AnfTerm
anf_gradient_constant_of_shape (AnfDerivation *d, guint i)
{
  return anf_term_total (d, d->seed, i);
}

AnfTerm
anf_gradient_range (AnfDerivation *d, guint i)
{
  AnfTerm positions;

  if (i != 2)
    return i == 0 ? anf_term_total (d, d->seed, i) : ANF_NO_TERM;
  positions = APPLY (range, INDEX (0), anf_term_shape (d, d->seed), INDEX (1));
  return anf_term_total (
      d, APPLY (mul, d->seed, anf_term_cast (d, positions, d->result_type->dtype)), i);
}
