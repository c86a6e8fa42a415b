#include "ir/gradients/derivation.h"

#include "core/error.h"

static void
step_clear (AnfGradientStep *step)
{
  anf_tensor_unref (step->constant);
  anf_attrs_free (step->attrs);
}

void
anf_recipe_free (AnfRecipe *recipe)
{
  for (guint i = 0; i < recipe->n_steps; i++)
    step_clear (&recipe->steps[i]);
  g_free (recipe->steps);
  g_free (recipe->gradients);
  g_free (recipe->n_readers);
  g_free (recipe);
}

static void
count_readers (AnfRecipe *recipe)
{
  recipe->n_readers = g_new0 (guint, anf_recipe_step (recipe, recipe->n_steps));
  for (guint i = 0; i < recipe->n_args; i++)
    if (recipe->gradients[i] != ANF_NO_TERM)
      recipe->n_readers[recipe->gradients[i]]++;
  for (guint i = recipe->n_steps; i-- > 0;)
    for (guint j = 0; j < recipe->steps[i].n_args; j++)
      if (recipe->n_readers[anf_recipe_step (recipe, i)] > 0
          && recipe->steps[i].args[j] != ANF_NO_TERM)
        recipe->n_readers[recipe->steps[i].args[j]]++;
}

static void
renumber (const AnfRecipe *recipe, const AnfTerm *of_step, guint n_terms, AnfTerm *terms)
{
  for (guint i = 0; i < n_terms; i++)
    if (terms[i] > anf_recipe_seed (recipe))
      terms[i] = of_step[terms[i] - anf_recipe_step (recipe, 0)];
}

static void
drop_unread_steps (AnfRecipe *recipe)
{
  g_autofree AnfTerm *of_step = g_new0 (AnfTerm, recipe->n_steps + 1);
  guint n_kept = 0;

  for (guint i = 0; i < recipe->n_steps; i++)
    {
      guint n_readers = recipe->n_readers[anf_recipe_step (recipe, i)];

      if (n_readers == 0)
        {
          step_clear (&recipe->steps[i]);
          continue;
        }
      renumber (recipe, of_step, recipe->steps[i].n_args, recipe->steps[i].args);
      of_step[i] = anf_recipe_step (recipe, n_kept);
      recipe->n_readers[of_step[i]] = n_readers;
      recipe->steps[n_kept++] = recipe->steps[i];
    }
  recipe->n_steps = n_kept;
  renumber (recipe, of_step, recipe->n_args, recipe->gradients);
}

static AnfTerm
derive (AnfDerivation *d, guint i)
{
  const AnfOp *op = d->call->op;
  AnfTerm gradient;

  if (op->gradient == NULL)
    return anf_derivation_refuse (d, "%s has no gradient; stop the gradient before it", op->name);
  gradient = op->gradient (d, i);
  return gradient != ANF_NO_TERM && op->flags & ANF_OP_ELEMENTWISE
             ? anf_term_undo_broadcast (d, gradient, i)
             : gradient;
}

AnfRecipe *
anf_recipe_new (const AnfCall *call, const AnfTensorType *result, const gboolean *wanted,
                GError **error)
{
  g_autoptr (AnfRecipe) recipe = g_new0 (AnfRecipe, 1);
  AnfDerivation d = { call, result, .recipe = recipe };

  recipe->n_args = call->n_args;
  recipe->gradients = g_new (AnfTerm, call->n_args);
  d.result = anf_recipe_result (recipe);
  d.seed = anf_recipe_seed (recipe);
  for (guint i = 0; i < call->n_args; i++)
    recipe->gradients[i] = wanted[i] && anf_dtype_is_float (call->args[i].type.dtype)
                                   && anf_dtype_is_float (result->dtype)
                               ? derive (&d, i)
                               : ANF_NO_TERM;
  if (d.error != NULL)
    {
      g_propagate_error (error, d.error);
      return NULL;
    }
  count_readers (recipe);
  drop_unread_steps (recipe);
  return g_steal_pointer (&recipe);
}

typedef struct
{
  AnfTensor *tensor;
  guint n_reads;
} Value;

static AnfTensor *
take_step (const AnfRecipe *recipe, const AnfGradientStep *step, Value *held,
           AnfComputeFunc compute, gpointer data, GError **error)
{
  AnfOperand args[ANF_MAX_STEP_ARGS];
  AnfTensor *result;

  if (step->constant != NULL)
    return anf_tensor_ref (step->constant);
  for (guint i = 0; i < step->n_args; i++)
    args[i] = anf_operand_of (step->args[i] != ANF_NO_TERM ? held[step->args[i]].tensor : NULL);
  result = compute (&(AnfCall){ step->op, step->attrs, step->n_args, args }, data, error);
  for (const AnfTerm *arg = step->args; arg < step->args + step->n_args; arg++)
    if (*arg > anf_recipe_seed (recipe) && ++held[*arg].n_reads == recipe->n_readers[*arg])
      g_clear_pointer (&held[*arg].tensor, anf_tensor_unref);
  return result;
}

GPtrArray *
anf_recipe_evaluate (const AnfRecipe *recipe, AnfTensor *const *values, AnfComputeFunc compute,
                     gpointer data, GError **error)
{
  g_autofree Value *held = g_new0 (Value, anf_recipe_step (recipe, recipe->n_steps));
  Value *of_step = held + anf_recipe_step (recipe, 0);
  GPtrArray *gradients = NULL;
  guint n_taken;

  for (AnfTerm term = 0; term <= anf_recipe_seed (recipe); term++)
    held[term].tensor = values[term];
  for (n_taken = 0; n_taken < recipe->n_steps; n_taken++)
    {
      of_step[n_taken].tensor =
          take_step (recipe, &recipe->steps[n_taken], held, compute, data, error);
      if (of_step[n_taken].tensor == NULL)
        break;
    }
  if (n_taken == recipe->n_steps)
    gradients = anf_tensor_array_new ();
  for (guint i = 0; gradients != NULL && i < recipe->n_args; i++)
    g_ptr_array_add (gradients, recipe->gradients[i] != ANF_NO_TERM
                                    ? anf_tensor_ref (held[recipe->gradients[i]].tensor)
                                    : NULL);
  for (guint i = 0; i < n_taken; i++)
    anf_tensor_unref (of_step[i].tensor);
  return gradients;
}
