/* What an elementwise kernel computes for each element, and the source that is generated for it. */
#pragma once

#include "kernels/cpu/map.h"
#include "runtime/cuda/kernels.h"

#define ANF_FORMULA_MOST_NUMBERS (ANF_MAP_MOST_OPERANDS + 2 * ANF_MAP_MOST_STEPS)
#define ANF_FORMULA_MOST_TERMS (ANF_FORMULA_MOST_NUMBERS + ANF_MAP_MOST_STEPS)

typedef enum
{
  ANF_FORMULA_OPERAND,
  ANF_FORMULA_NUMBER, /* a constant or an attribute, which is passed at each launch */
  ANF_FORMULA_STEP,
} AnfFormulaKind;

/* It has no padding, so terms compare as bytes. */
typedef struct
{
  const AnfOp *op;
  guint8 kind;
  guint8 dtype;
  guint8 is_variant; /* Gelu with tanh, or Mod with fmod */
  guint8 n_args;
  guint8 args[ANF_MAX_SCALAR_OPERANDS]; /* earlier terms: the op's arguments, then its attributes */
} AnfFormulaTerm;

/* As Number in kernels/cuda/map.cuh. */
typedef union
{
  float f32;
  double f64;
  gint64 integer;
} AnfFormulaNumber;

/* The operands come first, and the last term is the result. */
typedef struct
{
  guint n_operands, n_numbers, n_terms;
  gboolean divides_integers;
  AnfFormulaTerm terms[ANF_FORMULA_MOST_TERMS];
  AnfFormulaNumber numbers[ANF_FORMULA_MOST_NUMBERS];
} AnfFormula;

/* Each of these gives the index of its term. The step's attributes are those with @prefix. */
guint anf_formula_add_operand (AnfFormula *formula, AnfDType dtype);
guint anf_formula_add_constant (AnfFormula *formula, const AnfTensor *value);
guint anf_formula_add_step (AnfFormula *formula, const AnfOp *op, const AnfAttrs *attrs,
                            const char *prefix, const guint *args, AnfDType dtype);

/* The kernel, less common.cuh. @comments is NULL, or has NULL or harmless text for each term. */
char *anf_formula_write (const AnfFormula *formula, char *const *comments);

/* The same without comments. Formulas that differ only in their numbers share one static string. */
const char *anf_formula_source (const AnfFormula *formula);
