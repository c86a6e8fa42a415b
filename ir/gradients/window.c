/* Convolutions, pools and resizing. A convolution's gradients are convolutions. */
#include "ir/gradients/derivation.h"

#include "kernels/window.h"

#define X 0
#define WEIGHTS 1

/* How a Conv slides over @image to give @features. For a ConvTranspose, those are its result and
 * its input. */
typedef struct
{
  guint n_axes;
  gint64 groups;
  gint64 strides[ANF_WINDOW_AXES];
  gint64 dilations[ANF_WINDOW_AXES];
  AnfTerm image;
  AnfTerm features;
  AnfTerm span;  /* of a window, less 1 */
  AnfTerm begin; /* the padding */
  AnfTerm end;   /* as far as the last window reaches, so it is negative if that stops short */
} Sliding;

static void
read_list (const AnfDerivation *d, const char *name, guint length, gint64 fallback, gint64 *values)
{
  const AnfAttr *attr = anf_attrs_find (d->call->attrs, name);

  for (guint i = 0; i < length; i++)
    values[i] = attr != NULL ? attr->integers[i] : fallback;
}

static gboolean
all_at_least (const gint64 *values, guint length, gint64 least)
{
  for (guint i = 0; values != NULL && i < length; i++)
    if (values[i] < least)
      return FALSE;
  return values != NULL;
}

static gboolean
is_strided (const Sliding *sliding)
{
  for (guint i = 0; i < sliding->n_axes; i++)
    if (sliding->strides[i] != 1)
      return TRUE;
  return FALSE;
}

/* From the first to the last position of @term, were they @steps apart. */
static AnfTerm
measure_reach (AnfDerivation *d, guint n_axes, AnfTerm term, const gint64 *steps)
{
  return APPLY (mul, APPLY (sub, anf_term_sizes (d, term, 2, 2 + n_axes), INDEX (1)),
                anf_term_integers (d, n_axes, steps));
}

static Sliding
read_sliding (AnfDerivation *d)
{
  const char *auto_pad = anf_attrs_get_string (d->call->attrs, "auto_pad", "NOTSET");
  gboolean is_conv = d->call->op == &anf_op_conv;
  guint n = d->result_type->rank - 2;
  Sliding sliding = { n, anf_attrs_get_integer (d->call->attrs, "group", 1),
                      .image = is_conv ? X : d->seed, .features = is_conv ? d->seed : X };
  gint64 pads[2 * ANF_WINDOW_AXES] = { 0 }, extra[ANF_WINDOW_AXES] = { 0 };
  AnfTerm total;

  read_list (d, "strides", n, 1, sliding.strides);
  read_list (d, "dilations", n, 1, sliding.dilations);
  read_list (d, "output_padding", n, 0, extra);
  if (g_str_equal (auto_pad, "NOTSET"))
    read_list (d, "pads", 2 * n, 0, pads);
  sliding.span = measure_reach (d, n, WEIGHTS, sliding.dilations);
  total = APPLY (sub,
                 APPLY (add, measure_reach (d, n, sliding.features, sliding.strides),
                        APPLY (add, sliding.span, INDEX (1))),
                 anf_term_sizes (d, sliding.image, 2, 2 + n));
  sliding.begin = anf_term_integers (d, n, pads);
  if (g_str_has_prefix (auto_pad, "SAME")
      || anf_attrs_find (d->call->attrs, "output_shape") != NULL)
    {
      AnfTerm split = APPLY (relu, APPLY (add, total, anf_term_integers (d, n, extra)));

      sliding.begin =
          APPLY (div, APPLY (add, split, INDEX (!g_str_equal (auto_pad, "SAME_UPPER"))), INDEX (2));
    }
  else if (is_conv && !is_strided (&sliding))
    total = APPLY (add, sliding.begin, anf_term_integers (d, n, pads + n));
  sliding.end = APPLY (sub, total, sliding.begin);
  return sliding;
}

/* Leaves out a list that says nothing. */
static void
set_list (AnfAttrs **attrs, const char *name, guint length, const gint64 *values, gint64 fallback)
{
  for (guint i = 0; i < length; i++)
    if (values[i] != fallback)
      anf_attrs_set_integers (attrs, name, length, values);
}

static AnfAttrs *
describe (const Sliding *sliding, const gint64 *strides, const gint64 *dilations)
{
  AnfAttrs *attrs = sliding->groups != 1 ? anf_attrs_of_integer ("group", sliding->groups) : NULL;

  set_list (&attrs, "strides", sliding->n_axes, strides, 1);
  set_list (&attrs, "dilations", sliding->n_axes, dilations, 1);
  return attrs;
}

#define JOIN(...) APPLY_WITH (anf_attrs_of_integer ("axis", 0), concat, __VA_ARGS__)

static AnfTerm
pad_image (AnfDerivation *d, const Sliding *sliding, AnfTerm image, AnfTerm pads)
{
  return APPLY (pad, image, pads, ANF_NO_TERM,
                anf_term_axes (d, AXES_BETWEEN (2, 2 + sliding->n_axes)));
}

/* Takes @attrs. @pads may be negative, or not known yet. */
static AnfTerm
convolve (AnfDerivation *d, const Sliding *sliding, AnfAttrs *attrs, AnfTerm image, AnfTerm weights,
          AnfTerm pads)
{
  if (all_at_least (anf_term_known (d, pads), 2 * sliding->n_axes, 0))
    set_list (&attrs, "pads", 2 * sliding->n_axes, anf_term_known (d, pads), 0);
  else
    image = pad_image (d, sliding, image, pads);
  return APPLY_WITH (attrs, conv, image, weights);
}

static AnfTerm
swap_leading_axes (AnfDerivation *d, AnfTerm term)
{
  return anf_term_transpose (d, term, (gint64[]){ 1, 0, 2, 3, 4 });
}

/* The same within each group: [G * A, B, …] becomes [G * B, A, …] if the groups are on @axis 0,
 * and [A, G * B, …] becomes [B, G * A, …] if they are on axis 1. */
static AnfTerm
swap_within_groups (AnfDerivation *d, const Sliding *sliding, AnfTerm term, guint axis)
{
  AnfTerm groups = INDEX (sliding->groups), rest = anf_term_sizes (d, term, 2, 2 + sliding->n_axes);
  AnfTerm a = anf_term_sizes (d, term, 0, 1), b = anf_term_sizes (d, term, 1, 2);

  if (sliding->groups == 1)
    return swap_leading_axes (d, term);
  if (axis == 0)
    {
      a = APPLY (div, a, groups);
      term = anf_term_reshape (d, term, JOIN (groups, a, b, rest));
      term = anf_term_transpose (d, term, (gint64[]){ 0, 2, 1, 3, 4, 5 });
      return anf_term_reshape (d, term, JOIN (APPLY (mul, groups, b), a, rest));
    }
  b = APPLY (div, b, groups);
  term = anf_term_reshape (d, term, JOIN (a, groups, b, rest));
  term = anf_term_transpose (d, term, (gint64[]){ 2, 1, 0, 3, 4, 5 });
  return anf_term_reshape (d, term, JOIN (b, APPLY (mul, groups, a), rest));
}

static AnfTerm
flip (AnfDerivation *d, const Sliding *sliding, AnfTerm weights)
{
  AnfTerm back = anf_term_integers (d, sliding->n_axes, (gint64[]){ -1, -1, -1 });
  AnfTerm ends =
      anf_term_integers (d, sliding->n_axes, (gint64[]){ G_MININT32, G_MININT32, G_MININT32 });

  return APPLY (slice, weights, back, ends,
                anf_term_axes (d, AXES_BETWEEN (2, 2 + sliding->n_axes)), back);
}

/* Adds @count positions to the end of each axis of @term. */
static AnfTerm
extend (AnfDerivation *d, const Sliding *sliding, AnfTerm term, gint64 count)
{
  gint64 pads[2 * ANF_WINDOW_AXES] = { 0 };

  for (guint i = 0; i < sliding->n_axes; i++)
    pads[sliding->n_axes + i] = count;
  return pad_image (d, sliding, term, anf_term_integers (d, 2 * sliding->n_axes, pads));
}

/* A Conv gives at least one position, so for an input that may have none it gives one to spare. */
static gboolean
may_be_empty (const AnfDerivation *d, const Sliding *sliding)
{
  return !all_at_least (d->call->args[X].type.dims + 2, sliding->n_axes, 1);
}

static AnfTerm
convolve_back (AnfDerivation *d, const Sliding *sliding, AnfAttrs *attrs)
{
  AnfTerm weights = flip (d, sliding, swap_within_groups (d, sliding, WEIGHTS, 0));
  AnfTerm end =
      APPLY (add, APPLY (sub, sliding->span, sliding->end), INDEX (may_be_empty (d, sliding)));
  AnfTerm gradient = convolve (d, sliding, attrs, d->seed, weights,
                               JOIN (APPLY (sub, sliding->span, sliding->begin), end));

  return may_be_empty (d, sliding) ? extend (d, sliding, gradient, -1) : gradient;
}

static AnfTerm
spread_features (AnfDerivation *d, const Sliding *sliding)
{
  AnfAttrs *attrs = describe (sliding, sliding->strides, sliding->dilations);
  AnfTerm pads = JOIN (sliding->begin, sliding->end);

  if (!is_strided (sliding))
    return convolve_back (d, sliding, attrs);
  if (!all_at_least (anf_term_known (d, pads), 2 * sliding->n_axes, 0))
    return pad_image (d, sliding, APPLY_WITH (attrs, conv_transpose, d->seed, WEIGHTS),
                      APPLY (neg, pads));
  set_list (&attrs, "pads", 2 * sliding->n_axes, anf_term_known (d, pads), 0);
  return APPLY_WITH (attrs, conv_transpose, d->seed, WEIGHTS);
}

AnfTerm
anf_gradient_conv (AnfDerivation *d, guint i)
{
  AnfTerm pads, gradient;
  Sliding sliding;

  if (i != X && i != WEIGHTS)
    return anf_term_sum (d, d->seed, 1 | AXES_BETWEEN (2, d->result_type->rank), FALSE);
  sliding = read_sliding (d);
  if (i == X && d->call->op == &anf_op_conv)
    return spread_features (d, &sliding);

  if (sliding.features == X && may_be_empty (d, &sliding))
    {
      sliding.features = extend (d, &sliding, X, 1);
      sliding.end =
          APPLY (add, sliding.end, anf_term_integers (d, sliding.n_axes, sliding.strides));
    }
  pads = JOIN (sliding.begin, sliding.end);
  if (i == X)
    {
      gradient = convolve (d, &sliding, describe (&sliding, sliding.strides, sliding.dilations),
                           d->seed, WEIGHTS, pads);
      return may_be_empty (d, &sliding) ? extend (d, &sliding, gradient, -1) : gradient;
    }

  /* The features slide over the image as filters, with the batch for channels. */
  gradient = convolve (d, &sliding, describe (&sliding, sliding.dilations, sliding.strides),
                       swap_within_groups (d, &sliding, sliding.image, 1),
                       swap_leading_axes (d, sliding.features), pads);
  return swap_leading_axes (d, gradient);
}

AnfTerm
anf_gradient_max_pool (AnfDerivation *d, guint i)
{
  return APPLY_WITH (anf_attrs_copy (d->call->attrs), max_pool_gradient, X, d->seed);
}

AnfTerm
anf_gradient_average_pool (AnfDerivation *d, guint i)
{
  return APPLY_WITH (anf_attrs_copy (d->call->attrs), average_pool_gradient, X, d->seed);
}

AnfTerm
anf_gradient_max_pool_gradient (AnfDerivation *d, guint i)
{
  AnfTerm places;

  if (i == X)
    return ANF_NO_TERM;
  places = APPLY_WITH (anf_attrs_copy (d->call->attrs), arg_max_pool, X);
  return APPLY (where, APPLY (less, places, INDEX (0)), NUMBER (0),
                APPLY (gather, APPLY (reshape, d->seed, INDEX (-1)), places));
}

AnfTerm
anf_gradient_average_pool_gradient (AnfDerivation *d, guint i)
{
  return i == X ? ANF_NO_TERM : APPLY_WITH (anf_attrs_copy (d->call->attrs), average_pool, d->seed);
}

static AnfTerm
refuse_geometry (AnfDerivation *d)
{
  return anf_derivation_refuse (
      d, "the region and the scales of a Resize have no gradient; stop the gradient before them");
}

AnfTerm
anf_gradient_resize (AnfDerivation *d, guint i)
{
  return i != X ? refuse_geometry (d)
                : APPLY_WITH (anf_attrs_copy (d->call->attrs), resize_gradient, X, d->seed,
                              anf_term_arg (d, 1), anf_term_arg (d, 2), anf_term_arg (d, 3));
}

AnfTerm
anf_gradient_resize_gradient (AnfDerivation *d, guint i)
{
  AnfAttrs *attrs;

  if (i != 1)
    return i == X ? ANF_NO_TERM : refuse_geometry (d);
  attrs = anf_attrs_copy (d->call->attrs);
  anf_attrs_remove (&attrs, "extrapolation_value");
  return APPLY_WITH (attrs, resize, d->seed, anf_term_arg (d, 2), anf_term_arg (d, 3),
                     anf_term_arg (d, 4));
}
