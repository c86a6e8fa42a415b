#include "ir/gradients/derivation.h"
#include "ir/ops/rules.h"

#define X 0

static guint
read_axis (const AnfDerivation *d)
{
  guint axis = 0;

  anf_rule_axis_attr (d->call, -1, &axis, NULL);
  return axis;
}

AnfTerm
anf_gradient_softmax (AnfDerivation *d, guint i)
{
  AnfTerm along = anf_term_sum (d, APPLY (mul, d->seed, d->result), 1u << read_axis (d), TRUE);

  return APPLY (mul, APPLY (sub, d->seed, along), d->result);
}

AnfTerm
anf_gradient_log_softmax (AnfDerivation *d, guint i)
{
  AnfTerm along = anf_term_sum (d, d->seed, 1u << read_axis (d), TRUE);

  return APPLY (sub, d->seed, APPLY (mul, APPLY (exp, d->result), along));
}

static AnfTerm
mean (AnfDerivation *d, AnfTerm term, guint axes)
{
  return axes == 0 ? term : APPLY (reduce_mean, term, anf_term_axes (d, axes));
}

static AnfTerm
invert_deviation (AnfDerivation *d, AnfTerm variance)
{
  double epsilon = anf_attrs_get_real (d->call->attrs, "epsilon", ANF_DEFAULT_EPSILON);

  return APPLY (reciprocal, APPLY (sqrt, APPLY (add, variance, NUMBER (epsilon))));
}

/* The input with its mean over @axes at 0, times @factor, which brings its variance to 1. */
static AnfTerm
standardize (AnfDerivation *d, guint axes, AnfTerm *factor)
{
  AnfTerm centred = APPLY (sub, X, mean (d, X, axes));

  *factor = invert_deviation (d, mean (d, APPLY (mul, centred, centred), axes));
  return APPLY (mul, centred, *factor);
}

static AnfTerm
through_standardizing (AnfDerivation *d, guint axes, AnfTerm scale)
{
  AnfTerm factor, standard = standardize (d, axes, &factor), scaled = APPLY (mul, d->seed, scale);
  AnfTerm along = APPLY (mul, standard, mean (d, APPLY (mul, scaled, standard), axes));

  return APPLY (mul, APPLY (sub, APPLY (sub, scaled, mean (d, scaled, axes)), along), factor);
}

AnfTerm
anf_gradient_layer_normalization (AnfDerivation *d, guint i)
{
  guint axes = AXES_BETWEEN (read_axis (d), d->result_type->rank);
  AnfTerm factor;

  if (i == X)
    return through_standardizing (d, axes, 1);
  return anf_term_sum_like (
      d, i == 1 ? APPLY (mul, d->seed, standardize (d, axes, &factor)) : d->seed, (AnfTerm) i);
}

/* Lines up a vector with the channels of the input. */
static AnfTerm
by_channel (AnfDerivation *d, AnfTerm vector)
{
  guint rank = d->result_type->rank;

  return rank == 2 ? vector
                   : APPLY (unsqueeze, vector, anf_term_axes (d, AXES_BETWEEN (1, rank - 1)));
}

static AnfTerm
sum_channels (AnfDerivation *d, AnfTerm term)
{
  return anf_term_sum (d, term, 1 | AXES_BETWEEN (2, d->result_type->rank), FALSE);
}

AnfTerm
anf_gradient_instance_normalization (AnfDerivation *d, guint i)
{
  guint axes = AXES_BETWEEN (2, d->result_type->rank);
  AnfTerm factor;

  if (i == X)
    return through_standardizing (d, axes, by_channel (d, 1));
  return sum_channels (d, i == 1 ? APPLY (mul, d->seed, standardize (d, axes, &factor)) : d->seed);
}

AnfTerm
anf_gradient_batch_normalization (AnfDerivation *d, guint i)
{
  enum
  {
    SCALE = 1,
    SHIFT,
    MEAN,
    VARIANCE
  };
  AnfTerm factor = invert_deviation (d, VARIANCE), slope = APPLY (mul, SCALE, factor), of_scale;

  if (i == X)
    return APPLY (mul, d->seed, by_channel (d, slope));
  if (i == SHIFT)
    return sum_channels (d, d->seed);
  if (i == MEAN)
    return APPLY (neg, APPLY (mul, sum_channels (d, d->seed), slope));
  of_scale = APPLY (
      mul, sum_channels (d, APPLY (mul, d->seed, APPLY (sub, X, by_channel (d, MEAN)))), factor);
  return i == SCALE ? of_scale
                    : APPLY (mul, APPLY (mul, of_scale, slope), APPLY (mul, factor, NUMBER (-0.5)));
}

/* Only the scale is a float. */
AnfTerm
anf_gradient_dequantize_linear (AnfDerivation *d, guint i)
{
  guint axes = AXES_BETWEEN (0, d->result_type->rank), axis = 0;
  AnfTerm steps = APPLY_WITH (anf_attrs_copy (d->call->attrs), dequantize_linear, X,
                              anf_term_fill_like (d, 1, 1), anf_term_arg (d, 2));

  if (anf_attrs_get_integer (d->call->attrs, "block_size", 0) != 0)
    return anf_derivation_refuse (
        d, "the scales of blocks have no gradient; stop the gradient before them");
  if (d->call->args[1].type.rank > 0 && anf_rule_axis_attr (d->call, 1, &axis, NULL))
    axes &= ~(1u << axis);
  else
    return anf_term_total (d, APPLY (mul, d->seed, steps), i);
  return anf_term_sum_like (d, anf_term_sum (d, APPLY (mul, d->seed, steps), axes, FALSE), 1);
}
