/* Gradients of single ops. An op's rule, in gradients/, writes a recipe: plain data, which the pass
 * `grad`, the interpreter and the eager tape each replay in their own way. */
#pragma once

#include "ir/op.h"

#define ANF_MAX_STEP_ARGS 8

/* A recipe's values are numbered: the call's arguments, its result, the seed, and then the steps.
 * The seed is the result's gradient, and has the result's type. */
#define ANF_NO_TERM (-1)

typedef struct
{
  AnfTensorType type;
  AnfTensor *constant; /* NULL if the step applies an op */
  const AnfOp *op;
  AnfAttrs *attrs;
  guint n_args;
  AnfTerm args[ANF_MAX_STEP_ARGS]; /* ANF_NO_TERM for one that is left out */
} AnfGradientStep;

typedef struct
{
  guint n_args;
  guint n_steps;
  AnfGradientStep *steps; /* all of them needed */
  AnfTerm *gradients;     /* for each argument, of its shape; ANF_NO_TERM if zero or not wanted */
  guint *n_readers;       /* for each value: the steps and gradients that name it */
} AnfRecipe;

/* The recipe for the arguments of @call that are floats and flagged in @wanted. @result is the type
 * of its result. Sizes may be open and values unknown. Of the known values only integers, such as
 * axes, shape the recipe. Fails, with only the cause, if a gradient must pass an op without a rule.
 */
AnfRecipe *anf_recipe_new (const AnfCall *call, const AnfTensorType *result, const gboolean *wanted,
                           GError **error);
void anf_recipe_free (AnfRecipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfRecipe, anf_recipe_free)

static inline AnfTerm
anf_recipe_result (const AnfRecipe *recipe)
{
  return (AnfTerm) recipe->n_args;
}

static inline AnfTerm
anf_recipe_seed (const AnfRecipe *recipe)
{
  return (AnfTerm) recipe->n_args + 1;
}

static inline AnfTerm
anf_recipe_step (const AnfRecipe *recipe, guint i)
{
  return (AnfTerm) (recipe->n_args + 2 + i);
}

typedef AnfTensor *(*AnfComputeFunc) (const AnfCall *call, gpointer data, GError **error);

/* @values are the arguments, the result and the seed; those without readers may be NULL. Returns a
 * gradient or NULL for each argument. A gradient may be the seed itself, or a view of it. */
GPtrArray *anf_recipe_evaluate (const AnfRecipe *recipe, AnfTensor *const *values,
                                AnfComputeFunc compute, gpointer data, GError **error);
