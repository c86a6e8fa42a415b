#include "runtime/cuda/formula.h"

#include "kernels/cuda/sources.h"

/* An op as an expression, in which $0 is its first argument. Its attributes follow the last. */
typedef struct
{
  const AnfOp *op;
  const char *on_reals;
  const char *on_integers; /* they wrap, so their arithmetic is unsigned */
  gboolean is_variant;
} Spelling;

#define BOTH(expression) expression, expression

static const Spelling spellings[] = {
  { &anf_op_abs, "fabs ($0)", "$0 < 0 ? 0 - (u64) $0 : (u64) $0" },
  { &anf_op_acos, "acos ($0)" },
  { &anf_op_acosh, "acosh ($0)" },
  { &anf_op_add, "$0 + $1", "(u64) $0 + (u64) $1" },
  { &anf_op_and, NULL, "$0 && $1" },
  { &anf_op_asin, "asin ($0)" },
  { &anf_op_asinh, "asinh ($0)" },
  { &anf_op_atan, "atan ($0)" },
  { &anf_op_atanh, "atanh ($0)" },
  { &anf_op_bitwise_and, NULL, "$0 & $1" },
  { &anf_op_bitwise_or, NULL, "$0 | $1" },
  { &anf_op_bitwise_xor, NULL, "$0 ^ $1" },
  { &anf_op_cast, BOTH ("$0") },
  { &anf_op_ceil, "ceil ($0)" },
  { &anf_op_clip, BOTH ("clip ($0, $1, $2)") },
  { &anf_op_cos, "cos ($0)" },
  { &anf_op_cosh, "cosh ($0)" },
  { &anf_op_div, "$0 / $1", "integer_quotient (args, $0, $1)" },
  { &anf_op_elu, "$0 < 0 ? $1 * expm1 ($0) : $0" },
  { &anf_op_equal, BOTH ("$0 == $1") },
  { &anf_op_erf, "erf ($0)" },
  { &anf_op_exp, "exp ($0)" },
  { &anf_op_floor, "floor ($0)" },
  { &anf_op_gelu, "gelu ($0)" },
  { &anf_op_gelu, "tanh_gelu ($0)", .is_variant = TRUE },
  { &anf_op_greater, BOTH ("$0 > $1") },
  { &anf_op_greater_or_equal, BOTH ("$0 >= $1") },
  { &anf_op_hard_sigmoid, "hard_sigmoid ($0, $1, $2)" },
  { &anf_op_hard_swish, "hard_swish ($0)" },
  { &anf_op_is_nan, "$0 != $0" },
  { &anf_op_leaky_relu, "$0 < 0 ? $0 * $1 : $0" },
  { &anf_op_less, BOTH ("$0 < $1") },
  { &anf_op_less_or_equal, BOTH ("$0 <= $1") },
  { &anf_op_log, "log ($0)" },
  { &anf_op_max, BOTH ("larger ($0, $1)") },
  { &anf_op_min, BOTH ("smaller ($0, $1)") },
  { &anf_op_mod, "modulo ($0, $1)", "integer_modulo (args, $0, $1)" },
  { &anf_op_mod, "fmod ($0, $1)", "integer_remainder (args, $0, $1)", .is_variant = TRUE },
  { &anf_op_mul, "$0 * $1", "(u64) $0 * (u64) $1" },
  { &anf_op_neg, "-$0", "0 - (u64) $0" },
  { &anf_op_not, NULL, "!$0" },
  { &anf_op_or, NULL, "$0 || $1" },
  { &anf_op_pow, "power ($0, $1)", "integer_power ($0, $1)" },
  { &anf_op_prelu, "$0 < 0 ? $0 * $1 : $0", "$0 < 0 ? (u64) $0 * (u64) $1 : (u64) $0" },
  { &anf_op_reciprocal, "1 / $0" },
  { &anf_op_relu, BOTH ("$0 < 0 ? 0 : $0") },
  { &anf_op_round, "rint ($0)" },
  { &anf_op_sigmoid, "sigmoid ($0)" },
  { &anf_op_sign, "$0 > 0 ? 1 : $0 < 0 ? -1 : $0 == 0 ? 0 : $0", "($0 > 0) - ($0 < 0)" },
  { &anf_op_sin, "sin ($0)" },
  { &anf_op_sinh, "sinh ($0)" },
  { &anf_op_softplus, "softplus ($0)" },
  { &anf_op_sqrt, "sqrt ($0)" },
  { &anf_op_sub, "$0 - $1", "(u64) $0 - (u64) $1" },
  { &anf_op_swish, "$0 * sigmoid ($1 * $0)" },
  { &anf_op_tan, "tan ($0)" },
  { &anf_op_tanh, "tanh ($0)" },
  { &anf_op_where, BOTH ("$0 ? $1 : $2") },
};

static guint
add_term (AnfFormula *formula, AnfFormulaTerm term)
{
  formula->terms[formula->n_terms] = term;
  return formula->n_terms++;
}

guint
anf_formula_add_operand (AnfFormula *formula, AnfDType dtype)
{
  formula->n_operands++;
  return add_term (formula, (AnfFormulaTerm){ .kind = ANF_FORMULA_OPERAND, .dtype = dtype });
}

static guint
add_number (AnfFormula *formula, AnfDType dtype, double real, gint64 integer)
{
  AnfFormulaNumber *number = &formula->numbers[formula->n_numbers++];

  if (anf_dtype_is_float (dtype))
    anf_dtype_store_real (dtype, number, 0, real);
  else
    number->integer = integer;
  return add_term (formula, (AnfFormulaTerm){ .kind = ANF_FORMULA_NUMBER, .dtype = dtype });
}

guint
anf_formula_add_constant (AnfFormula *formula, const AnfTensor *value)
{
  return add_number (formula, value->dtype, anf_tensor_get_real (value, 0),
                     anf_tensor_get_integer (value, 0));
}

guint
anf_formula_add_step (AnfFormula *formula, const AnfOp *op, const AnfAttrs *attrs,
                      const char *prefix, const guint *args, AnfDType dtype)
{
  AnfFormulaTerm step = { op, ANF_FORMULA_STEP, dtype };
  double parameters[ANF_MAX_SCALAR_OPERANDS];
  guint n_parameters = anf_op_parameters (op, attrs, prefix, parameters);

  for (guint i = 0; i < op->min_args; i++)
    step.args[step.n_args++] = args[i];
  if (op == &anf_op_gelu || op == &anf_op_mod)
    step.is_variant = parameters[0] != 0;
  else
    for (guint i = 0; i < n_parameters; i++)
      step.args[step.n_args++] = add_number (formula, dtype, parameters[i], 0);
  if ((op == &anf_op_div || op == &anf_op_mod) && !anf_dtype_is_float (dtype))
    formula->divides_integers = TRUE;
  return add_term (formula, step);
}

static const char *
spell_step (const AnfFormula *formula, const AnfFormulaTerm *step)
{
  AnfDType first = formula->terms[step->args[0]].dtype;
  AnfDType last = formula->terms[step->args[step->n_args - 1]].dtype;
  gboolean on_reals = anf_dtype_is_float (first) || anf_dtype_is_float (last);
  gboolean truncates =
      on_reals && !anf_dtype_is_float (step->dtype) && step->dtype != ANF_DTYPE_BOOL;

  if (step->op == &anf_op_cast && truncates)
    return "to_integer ($0)";
  if (step->op == &anf_op_pow && on_reals && first != last)
    return truncates ? "to_integer (snapped_power ($0, $1))" : "power ((double) $0, (double) $1)";
  for (guint i = 0; i < G_N_ELEMENTS (spellings); i++)
    if (spellings[i].op == step->op && spellings[i].is_variant == step->is_variant)
      return on_reals ? spellings[i].on_reals : spellings[i].on_integers;
  g_assert_not_reached ();
}

static const char *
value_type (const AnfFormulaTerm *term)
{
  return term->dtype == ANF_DTYPE_BOOL ? "bool" : anf_cuda_type_name (term->dtype);
}

static void
write_step (const AnfFormula *formula, const AnfFormulaTerm *step, GString *out)
{
  for (const char *c = spell_step (formula, step); *c != '\0'; c++)
    if (*c == '$')
      g_string_append_printf (out, "x%u", step->args[*++c - '0']);
    else
      g_string_append_c (out, *c);
}

static void
write_compute (const AnfFormula *formula, char *const *comments, GString *out)
{
  g_string_append_printf (out, "__device__ inline %s\ncompute (const Args &args",
                          value_type (&formula->terms[formula->n_terms - 1]));
  for (guint i = 0; i < formula->n_operands; i++)
    {
      g_string_append_printf (out, ",\n         %s x%u", value_type (&formula->terms[i]), i);
      if (comments != NULL && comments[i] != NULL)
        g_string_append_printf (out, " /* %s */", comments[i]);
    }
  g_string_append (out, ")\n{\n");
  for (guint i = formula->n_operands, n_numbers = 0; i < formula->n_terms; i++)
    {
      const AnfFormulaTerm *term = &formula->terms[i];

      g_string_append_printf (out, "  %s x%u = ", value_type (term), i);
      if (term->kind == ANF_FORMULA_STEP)
        write_step (formula, term, out);
      else
        g_string_append_printf (out, "args.numbers[%u].%s", n_numbers++,
                                anf_dtype_is_float (term->dtype) ? anf_dtype_name (term->dtype)
                                                                 : "integer");
      g_string_append_c (out, ';');
      if (comments != NULL && comments[i] != NULL)
        g_string_append_printf (out, " /* %s */", comments[i]);
      g_string_append_c (out, '\n');
    }
  g_string_append_printf (out, "\n  return x%u;\n}\n\n", formula->n_terms - 1);
}

static void
write_kernel (const AnfFormula *formula, GString *out)
{
  g_string_append (out, "KERNEL\n{\n  FOR_EACH (pack, args.n_packs)\n    {\n"
                        "      Place place = locate (args, pack);\n");
  for (guint i = 0; i < formula->n_operands; i++)
    {
      const char *type = anf_cuda_type_name (formula->terms[i].dtype);

      g_string_append_printf (out, "      Pack<%s> x%u = load<%s> (args, place, %u);\n", type, i,
                              type, i);
    }
  g_string_append_printf (out,
                          "      Pack<%s> result;\n\n#pragma unroll\n"
                          "      for (int i = 0; i < LANES; i++)\n"
                          "        result.lanes[i] = compute (args",
                          anf_cuda_type_name (formula->terms[formula->n_terms - 1].dtype));
  for (guint i = 0; i < formula->n_operands; i++)
    g_string_append_printf (out, ", x%u.lanes[i]", i);
  g_string_append (out, ");\n      store (args, place, result);\n    }\n}\n");
}

/* Puts before @code the functions of scalars.cuh that it calls, and those that they call. */
static void
prepend_callees (GString *code)
{
  g_auto (GStrv) functions = g_strsplit (anf_cuda_source_scalars, "\n\n", -1);

  for (guint i = g_strv_length (functions); i-- > 1;)
    {
      const char *name = strchr (strstr (functions[i], "__device__"), '\n') + 1;
      g_autofree char *call = g_strdup_printf ("[ (]%.*s \\(", (int) strcspn (name, " "), name);

      if (!g_regex_match_simple (call, code->str, 0, 0))
        continue;
      g_string_prepend (code, "\n\n");
      g_string_prepend (code, g_strchomp (functions[i]));
    }
}

char *
anf_formula_write (const AnfFormula *formula, char *const *comments)
{
  g_autoptr (GString) code = g_string_new (NULL);

  write_compute (formula, comments, code);
  prepend_callees (code);
  write_kernel (formula, code);
  return g_strdup_printf ("enum\n{\n  N_OPERANDS = %u,\n  N_NUMBERS = %u\n};\n\n%s\n%s",
                          formula->n_operands, MAX (formula->n_numbers, 1), anf_cuda_source_map,
                          code->str);
}

const char *
anf_formula_source (const AnfFormula *formula)
{
  static GMutex mutex;
  static GHashTable *sources;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mutex);
  gsize bytes = formula->n_terms * sizeof (AnfFormulaTerm);
  g_autoptr (GBytes) terms = g_bytes_new_static (formula->terms, bytes);
  char *source;

  if (sources == NULL)
    sources = g_hash_table_new (g_bytes_hash, g_bytes_equal);
  source = g_hash_table_lookup (sources, terms);
  if (source == NULL)
    {
      source = anf_formula_write (formula, NULL);
      g_hash_table_insert (sources, g_bytes_new (formula->terms, bytes), source);
    }
  return source;
}
