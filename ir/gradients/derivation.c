#include "ir/gradients/derivation.h"

#include "core/error.h"

/* How far back an equal step is looked for. */
#define MEMORY 48

/* Arithmetic on sizes and axes, up to this many, is done at once. */
#define MOST_FOLDED (2 * ANF_MAX_RANK)

AnfTerm
anf_derivation_refuse (AnfDerivation *d, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  if (d->error == NULL)
    d->error = g_error_new_valist (ANF_ERROR, ANF_ERROR_UNSUPPORTED, format, args);
  va_end (args);
  return d->seed;
}

AnfTerm
anf_term_arg (const AnfDerivation *d, guint i)
{
  return anf_call_type (d->call, i) != NULL ? (AnfTerm) i : ANF_NO_TERM;
}

static AnfGradientStep *
step_of (const AnfDerivation *d, AnfTerm term)
{
  return &d->recipe->steps[term - d->seed - 1];
}

static AnfOperand
operand_of (const AnfDerivation *d, AnfTerm term)
{
  if (term == ANF_NO_TERM)
    return (AnfOperand){ 0 };
  if (term > d->seed)
    return (AnfOperand){ step_of (d, term)->type, step_of (d, term)->constant };
  return term < d->result ? d->call->args[term] : (AnfOperand){ *d->result_type };
}

AnfTensorType
anf_term_type (const AnfDerivation *d, AnfTerm term)
{
  return operand_of (d, term).type;
}

static gboolean
steps_equal (const AnfGradientStep *a, const AnfGradientStep *b)
{
  if (a->op != b->op || a->n_args != b->n_args)
    return FALSE;
  if (a->op == NULL)
    return anf_tensor_equal (a->constant, b->constant);
  return memcmp (a->args, b->args, a->n_args * sizeof (AnfTerm)) == 0
         && anf_attrs_equal (a->attrs, b->attrs);
}

/* Takes what @step holds. */
static AnfTerm
add_step (AnfDerivation *d, const AnfGradientStep *step)
{
  AnfRecipe *recipe = d->recipe;

  for (guint i = recipe->n_steps - MIN (recipe->n_steps, MEMORY); i < recipe->n_steps; i++)
    if (steps_equal (&recipe->steps[i], step))
      {
        anf_tensor_unref (step->constant);
        anf_attrs_free (step->attrs);
        return anf_recipe_step (recipe, i);
      }
  if (recipe->n_steps == d->capacity)
    {
      d->capacity = MAX (2 * d->capacity, 4);
      recipe->steps = g_renew (AnfGradientStep, recipe->steps, d->capacity);
    }
  recipe->steps[recipe->n_steps] = *step;
  return anf_recipe_step (recipe, recipe->n_steps++);
}

static AnfTerm
take_constant (AnfDerivation *d, AnfTensor *tensor)
{
  return add_step (d, &(AnfGradientStep){ anf_tensor_type_of (tensor), tensor });
}

/* NULL unless @call is on a few known integers. */
static AnfTensor *
fold (const AnfCall *call, const AnfTensorType *result)
{
  for (guint i = 0; i < call->n_args; i++)
    if (call->args[i].value == NULL || anf_dtype_is_float (call->args[i].type.dtype))
      return NULL;
  return anf_tensor_type_n_elements (result) <= MOST_FOLDED ? anf_call_evaluate (call, NULL) : NULL;
}

const gint64 *
anf_term_known (const AnfDerivation *d, AnfTerm term)
{
  const AnfTensor *value = operand_of (d, term).value;

  return d->error == NULL && value != NULL && value->dtype == ANF_DTYPE_INT64 ? value->data : NULL;
}

AnfTerm
anf_term_apply (AnfDerivation *d, const AnfOp *op, AnfAttrs *attrs, guint n_args,
                const AnfTerm *args)
{
  AnfOperand operands[ANF_MAX_STEP_ARGS];
  AnfGradientStep step = { .op = op, .attrs = attrs };
  AnfCall call = { op, attrs, .args = operands };
  AnfTensor *folded = NULL;

  g_assert (n_args <= ANF_MAX_STEP_ARGS);
  for (guint i = 0; i < n_args; i++)
    {
      operands[i] = operand_of (d, args[i]);
      step.args[i] = args[i];
      if (args[i] != ANF_NO_TERM)
        step.n_args = i + 1;
    }
  call.n_args = step.n_args;
  if (d->error == NULL && !anf_call_infer (&call, &step.type, &d->error))
    g_prefix_error (&d->error, "the gradient of %s applies %s, where ", d->call->op->name,
                    op->name);
  if (d->error == NULL && (folded = fold (&call, &step.type)) == NULL)
    return add_step (d, &step);
  anf_attrs_free (attrs);
  return folded != NULL ? take_constant (d, folded) : d->seed;
}

AnfTerm
anf_term_scalar (AnfDerivation *d, AnfDType dtype, double value)
{
  return take_constant (d, anf_tensor_new_scalar (dtype, value));
}

AnfTerm
anf_term_integers (AnfDerivation *d, guint length, const gint64 *values)
{
  return take_constant (d, anf_tensor_new_int64s (length, values));
}

AnfTerm
anf_term_axes (AnfDerivation *d, guint set)
{
  gint64 axes[ANF_MAX_RANK] = { 0 };
  guint length = 0;

  for (guint axis = 0; axis < ANF_MAX_RANK; axis++)
    if (set & (1u << axis))
      axes[length++] = axis;
  return anf_term_integers (d, length, axes);
}

AnfTerm
anf_term_sizes (AnfDerivation *d, AnfTerm term, guint start, guint end)
{
  AnfTensorType type = anf_term_type (d, term);
  AnfAttrs *attrs = NULL;
  guint axis = start;

  while (axis < end && type.dims[axis] >= 0)
    axis++;
  if (axis == end)
    return anf_term_integers (d, end - start, type.dims + start);
  if (start > 0)
    anf_attrs_set_integer (&attrs, "start", start);
  if (end < type.rank)
    anf_attrs_set_integer (&attrs, "end", end);
  return APPLY_WITH (attrs, shape, term);
}

AnfTerm
anf_term_shape (AnfDerivation *d, AnfTerm term)
{
  return anf_term_sizes (d, term, 0, anf_term_type (d, term).rank);
}

AnfTerm
anf_term_cast (AnfDerivation *d, AnfTerm term, AnfDType dtype)
{
  return anf_term_type (d, term).dtype == dtype
             ? term
             : APPLY_WITH (anf_attrs_of_string ("to", anf_dtype_name (dtype)), cast, term);
}

AnfTerm
anf_term_transpose (AnfDerivation *d, AnfTerm term, const gint64 *permutation)
{
  guint rank = anf_term_type (d, term).rank, axis = 0;
  AnfAttrs *attrs = NULL;

  while (axis < rank && permutation[axis] == axis)
    axis++;
  if (axis == rank)
    return term;
  anf_attrs_set_integers (&attrs, "perm", rank, permutation);
  return APPLY_WITH (attrs, transpose, term);
}

AnfTerm
anf_term_reshape (AnfDerivation *d, AnfTerm term, AnfTerm shape)
{
  const AnfTensor *sizes = operand_of (d, shape).value;
  gboolean may_be_empty = sizes == NULL;

  for (gint64 i = 0; !may_be_empty && i < sizes->n_elements; i++)
    may_be_empty = anf_tensor_get_integer (sizes, i) == 0;
  return APPLY_WITH (may_be_empty ? anf_attrs_of_integer ("allowzero", 1) : NULL, reshape, term,
                     shape);
}

AnfTerm
anf_term_sum (AnfDerivation *d, AnfTerm term, guint axes, gboolean keeps_dims)
{
  return axes == 0 ? term
                   : APPLY_WITH (keeps_dims ? NULL : anf_attrs_of_integer ("keepdims", 0),
                                 reduce_sum, term, anf_term_axes (d, axes));
}

static gboolean
surely_alike (const AnfDerivation *d, AnfTerm term, AnfTerm like)
{
  AnfTensorType a = anf_term_type (d, term), b = anf_term_type (d, like);
  gboolean alike = a.rank == b.rank;

  for (guint axis = 0; alike && axis < a.rank; axis++)
    alike = a.dims[axis] == b.dims[axis] && a.dims[axis] != ANF_DIM_UNKNOWN;
  return alike;
}

/* Notes what the type rule of @term can't tell. */
static AnfTerm
shaped_like (AnfDerivation *d, AnfTerm term, AnfTerm like)
{
  if (d->error == NULL)
    memcpy (step_of (d, term)->type.dims, anf_term_type (d, like).dims,
            ANF_MAX_RANK * sizeof (gint64));
  return term;
}

AnfTerm
anf_term_fill_like (AnfDerivation *d, double value, AnfTerm like)
{
  return shaped_like (d, APPLY (constant_of_shape, anf_term_shape (d, like), NUMBER (value)), like);
}

AnfTerm
anf_term_reshape_like (AnfDerivation *d, AnfTerm term, AnfTerm like)
{
  return surely_alike (d, term, like)
             ? term
             : shaped_like (d, anf_term_reshape (d, term, anf_term_shape (d, like)), like);
}

AnfTerm
anf_term_expand_like (AnfDerivation *d, AnfTerm term, AnfTerm like)
{
  return surely_alike (d, term, like)
             ? term
             : shaped_like (d, APPLY (expand, term, anf_term_shape (d, like)), like);
}

/* @term has the shape @whole. @spared has a bit for each of its axes that was not broadcast. */
static AnfTerm
sum_down (AnfDerivation *d, AnfTerm term, const AnfTensorType *whole, guint spared, AnfTerm like)
{
  AnfTensorType part = anf_term_type (d, like);
  guint n_leading = whole->rank - part.rank, leading = AXES_BETWEEN (0, n_leading), inner = 0;

  if (d->error != NULL)
    return term;
  for (guint axis = n_leading; axis < whole->rank; axis++)
    {
      gint64 size = part.dims[axis - n_leading];

      if (spared & (1u << axis) || whole->dims[axis] == 1
          || (size == whole->dims[axis] && size != ANF_DIM_UNKNOWN))
        continue;
      if (size < 0)
        return shaped_like (d, APPLY (sum_to_shape, term, anf_term_shape (d, like)), like);
      inner |= (guint) (size == 1) << axis;
    }
  if (inner == 0 || leading == 0)
    return anf_term_sum (d, term, leading | inner, inner != 0);
  return APPLY (squeeze, anf_term_sum (d, term, leading | inner, TRUE), anf_term_axes (d, leading));
}

AnfTerm
anf_term_sum_like (AnfDerivation *d, AnfTerm term, AnfTerm like)
{
  AnfTensorType whole = anf_term_type (d, term);

  return sum_down (d, term, &whole, 0, like);
}

AnfTerm
anf_term_undo_broadcast (AnfDerivation *d, AnfTerm term, guint i)
{
  guint spared = G_MAXUINT;

  for (guint j = 0; j < d->call->n_args; j++)
    {
      const AnfTensorType *other = &d->call->args[j].type;

      for (guint axis = 0; j != i && axis < other->rank; axis++)
        if (other->dims[axis] != 1)
          spared &= ~(1u << (axis + d->result_type->rank - other->rank));
    }
  return sum_down (d, term, d->result_type, spared, (AnfTerm) i);
}

AnfTerm
anf_term_total (AnfDerivation *d, AnfTerm term, guint i)
{
  return anf_term_reshape_like (
      d, APPLY_WITH (anf_attrs_of_integer ("keepdims", 0), reduce_sum, term), (AnfTerm) i);
}

AnfTerm
anf_term_other_zeros (AnfDerivation *d, AnfTerm count, AnfTerm sum)
{
  return APPLY (where, APPLY (equal, count, NUMBER (0)), NUMBER (1),
                APPLY (where, APPLY (equal, count, NUMBER (1)), sum, NUMBER (0)));
}
