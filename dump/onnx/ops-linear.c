/* Gemm, the quantised products, and Einsum. */
#include "dump/onnx/ops.h"

static AnfNode *
swap_last_axes (AnfOnnxNode *node, AnfNode *value)
{
  gint64 order[ANF_MAX_RANK];
  guint rank = RANK (value);

  if (rank < 2)
    return value;
  for (guint axis = 0; axis < rank; axis++)
    order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
  return OP_WITH (transpose, ATTRS (INTEGER_ARRAY ("perm", rank, order)), value);
}

static AnfNode *
scale_by (AnfOnnxNode *node, AnfNode *value, const char *name)
{
  double factor = anf_onnx_real (node, name, 1);

  if (factor != 1 && !anf_dtype_is_float (DTYPE (value)))
    return anf_onnx_unsupported (node, "'%s' is not supported on integers", name);
  return factor != 1 ? OP (mul, value, LIKE (value, factor)) : value;
}

/* Ours takes only matrices of floats. */
static AnfNode *
translate_gemm (AnfOnnxNode *node)
{
  AnfNode *a, *b, *y;

  if (anf_onnx_real (node, "beta", 1) == 0)
    anf_onnx_set_arg (node, 2, NULL);
  if (anf_dtype_is_float (DTYPE (ARG (0))) && (RANK (ARG (0)) == 2 || RANK (ARG (1)) != 2))
    return anf_onnx_namesake (node, HANDLED ("broadcast"));
  a = anf_onnx_widen (node, ARG (0));
  b = anf_onnx_widen (node, ARG (1));
  y = OP (matmul, anf_onnx_integer (node, "transA", 0) != 0 ? swap_last_axes (node, a) : a,
          anf_onnx_integer (node, "transB", 0) != 0 ? swap_last_axes (node, b) : b);
  y = scale_by (node, y, "alpha");
  return NARROW (
      ARG (2) != NULL ? OP (add, y, scale_by (node, anf_onnx_widen (node, ARG (2)), "beta")) : y);
}

/* Inputs @first + 1 and @first + 2 are a scale and a zero point. Where there are several, they go
 * along @axis, or with the rank of input @first they broadcast against it. */
static AnfNode *
dequantize_input (AnfOnnxNode *node, guint first, gint64 axis)
{
  AnfNode *x = anf_onnx_required (node, first), *scale = anf_onnx_required (node, first + 1),
          *zero_point = anf_onnx_required (node, first + 2);

  scale = anf_onnx_cast (node, scale, ANF_DTYPE_FLOAT32);
  if (RANK (scale) <= 1)
    return OP_WITH (dequantize_linear, ON_AXIS (axis), x, scale, zero_point);
  x = anf_onnx_cast (node, x, ANF_DTYPE_FLOAT32);
  return OP (mul, OP (sub, x, anf_onnx_cast (node, zero_point, ANF_DTYPE_FLOAT32)), scale);
}

static AnfNode *
quantize_product (AnfOnnxNode *node, AnfNode *product)
{
  AnfNode *scale = anf_onnx_cast (node, anf_onnx_required (node, 6), ANF_DTYPE_FLOAT32);

  return OP (quantize_linear, product, scale, anf_onnx_required (node, 7));
}

static AnfNode *
translate_qlinear_conv (AnfOnnxNode *node)
{
  AnfNode *x = dequantize_input (node, 0, 1), *weights = dequantize_input (node, 3, 0),
          *bias = ARG (8), *conv;
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  GPtrArray *own_args = node->args;

  g_ptr_array_add (args, x);
  g_ptr_array_add (args, weights);
  if (bias != NULL)
    g_ptr_array_add (args,
                     OP_WITH (dequantize_linear, ON_AXIS (0), bias, OP (mul, ARG (1), ARG (4))));
  node->args = args;
  conv = anf_onnx_add_plainly (node, &anf_op_conv, NULL);
  node->args = own_args;
  return quantize_product (node, conv);
}

static AnfNode *
translate_qlinear_matmul (AnfOnnxNode *node)
{
  AnfNode *a = dequantize_input (node, 0, -2), *b = dequantize_input (node, 3, -1);

  return quantize_product (node, OP (matmul, a, b));
}

/* The labels of axes are the equation's letters, and digits for those of an ellipsis, which count
 * down to '0' at its end. A set of them has a bit for each, in that order. */
static const char all_labels[] = "76543210ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
G_STATIC_ASSERT (ANF_MAX_RANK == 8);

typedef guint64 Labels;

#define ELLIPSIS_LABELS ((Labels) 0xff)

typedef struct
{
  AnfNode *value;
  guint rank;
  char labels[ANF_MAX_RANK];
} Term;

static Labels
label_bit (char label)
{
  return (Labels) 1 << (strchr (all_labels, label) - all_labels);
}

static Labels
labels_of (const Term *term)
{
  Labels labels = 0;

  for (guint axis = 0; axis < term->rank; axis++)
    labels |= label_bit (term->labels[axis]);
  return labels;
}

/* The first axis with @label, or else the rank. */
static guint
find_label (const Term *term, char label)
{
  const char *found = memchr (term->labels, label, term->rank);

  return found != NULL ? found - term->labels : term->rank;
}

static void
append_label (AnfOnnxNode *node, Term *term, char label)
{
  if (term->rank < ANF_MAX_RANK)
    term->labels[term->rank++] = label;
  else
    anf_onnx_unsupported (node, "terms of more than %d dimensions are not supported", ANF_MAX_RANK);
}

static void
append_labels (AnfOnnxNode *node, Term *term, Labels labels)
{
  for (const char *label = all_labels; *label != '\0'; label++)
    if (labels & label_bit (*label))
      append_label (node, term, *label);
}

/* An ellipsis in @text stands for the labels in @ellipsis. */
static Term
parse_term (AnfOnnxNode *node, const char *text, Labels ellipsis)
{
  const char *dots = strstr (text, "...");
  Term term = { 0 };

  for (const char *next = text; *next != '\0'; next += next == dots ? 3 : 1)
    if (next == dots)
      append_labels (node, &term, ellipsis);
    else if (g_ascii_isalpha (*next))
      append_label (node, &term, *next);
    else
      anf_onnx_invalid (node, "a term of 'equation' must be letters and at most one '...'");
  return term;
}

static Term
parse_input (AnfOnnxNode *node, const char *text, guint i)
{
  AnfNode *value = anf_onnx_required (node, i);
  guint n_letters = MIN (parse_term (node, text, 0).rank, RANK (value));
  Term term = parse_term (
      node, text, ELLIPSIS_LABELS & ELLIPSIS_LABELS << (ANF_MAX_RANK - RANK (value) + n_letters));

  if (term.rank != RANK (value))
    anf_onnx_invalid (node, "the term '%s' does not fit the rank of input %u", text, i + 1);
  term.value = anf_onnx_widen (node, value);
  return term;
}

static void
sum_axis (AnfOnnxNode *node, Term *term, guint axis)
{
  term->value = OP_WITH (reduce_sum, ATTRS (INTEGER ("keepdims", 0)), term->value, VECTOR (axis));
  memmove (term->labels + axis, term->labels + axis + 1, --term->rank - axis);
}

static void
sum_all_but (AnfOnnxNode *node, Term *term, Labels kept)
{
  for (guint axis = term->rank; axis-- > 0;)
    if (!(kept & label_bit (term->labels[axis])))
      sum_axis (node, term, axis);
}

static gint64
dim_of (const Term *term, guint axis)
{
  return anf_onnx_type (term->value)->dims[axis];
}

static void
check_sizes (AnfOnnxNode *node, char label, gint64 a, gint64 b)
{
  if (!anf_dims_may_agree (a, b))
    anf_onnx_invalid (node,
                      "the axes '%c' differ in size: %" G_GINT64_FORMAT " and %" G_GINT64_FORMAT,
                      g_ascii_isdigit (label) ? '.' : label, a, b);
}

/* A label that repeats in a term picks the diagonal. */
static void
take_diagonals (AnfOnnxNode *node, Term *term)
{
  for (guint axis = term->rank; axis-- > 0;)
    {
      guint first = find_label (term, term->labels[axis]);
      AnfNode *x = term->value;

      if (first == axis)
        continue;
      check_sizes (node, term->labels[axis], dim_of (term, first), dim_of (term, axis));
      term->value =
          OP (where,
              OP (equal, anf_onnx_positions (node, x, first), anf_onnx_positions (node, x, axis)),
              x, LIKE (x, 0));
      sum_axis (node, term, axis);
    }
}

/* An axis of size 1 broadcasts, as if the term lacked it. */
static void
drop_unit_axes (AnfOnnxNode *node, Term *term, const Term *other)
{
  for (guint axis = term->rank; axis-- > 0;)
    {
      guint twin = find_label (other, term->labels[axis]);

      if (twin < other->rank && dim_of (term, axis) == 1 && dim_of (other, twin) != 1)
        sum_axis (node, term, axis);
      else if (twin < other->rank && dim_of (other, twin) != 1)
        check_sizes (node, term->labels[axis], dim_of (term, axis), dim_of (other, twin));
    }
}

/* @order has the labels of @term. */
static AnfNode *
arrange (AnfOnnxNode *node, const Term *term, const Term *order)
{
  gint64 permutation[ANF_MAX_RANK];

  if (memcmp (term->labels, order->labels, order->rank) == 0)
    return term->value;
  for (guint axis = 0; axis < order->rank; axis++)
    permutation[axis] = find_label (term, order->labels[axis]);
  return OP_WITH (transpose, ATTRS (INTEGER_ARRAY ("perm", order->rank, permutation)), term->value);
}

static Term
order_of (AnfOnnxNode *node, Labels batch, Labels rows, Labels columns)
{
  Term order = { 0 };

  append_labels (node, &order, batch);
  append_labels (node, &order, rows);
  append_labels (node, &order, columns);
  return order;
}

/* Arranges @term in that order, and gives it with one axis of rows and one of columns. */
static AnfNode *
as_matrices (AnfOnnxNode *node, Term *term, Labels batch, Labels rows, Labels columns)
{
  guint first_row = __builtin_popcountll (batch),
        first_column = __builtin_popcountll (batch | rows);
  Term order = order_of (node, batch, rows, columns);
  AnfNode *x = order.value = arrange (node, term, &order);

  *term = order;
  if (first_column == first_row + 1 && order.rank == first_column + 1)
    return x;
  return RESHAPE (x, SIZES (x, 0, first_row),
                  anf_onnx_merged_size (node, x, first_row, first_column),
                  anf_onnx_merged_size (node, x, first_column, order.rank));
}

/* The product of two terms, summed over the labels that are not @kept. */
static Term
contract (AnfOnnxNode *node, Term a, Term b, Labels kept)
{
  Labels batch, inner, rows, columns;
  AnfNode *left, *right, *y;
  guint n_batch, n_inner;
  Term product;

  drop_unit_axes (node, &a, &b);
  drop_unit_axes (node, &b, &a);
  sum_all_but (node, &a, kept | labels_of (&b));
  sum_all_but (node, &b, kept | labels_of (&a));
  batch = labels_of (&a) & labels_of (&b) & kept;
  inner = labels_of (&a) & ~kept;
  rows = labels_of (&a) & ~labels_of (&b);
  columns = labels_of (&b) & ~labels_of (&a);
  n_batch = __builtin_popcountll (batch);
  n_inner = __builtin_popcountll (inner);

  left = as_matrices (node, &a, batch, rows, inner);
  right = as_matrices (node, &b, batch, inner, columns);
  product = order_of (node, batch, rows, columns);
  y = product.value = OP (matmul, left, right);
  if (__builtin_popcountll (rows) != 1 || __builtin_popcountll (columns) != 1)
    product.value = RESHAPE (y, SIZES (y, 0, n_batch), SIZES (a.value, n_batch, a.rank - n_inner),
                             SIZES (b.value, n_batch + n_inner, b.rank));
  return product;
}

/* Without @text, the output has the ellipsis and then the letters that occur once, in order. */
static Term
parse_output (AnfOnnxNode *node, const char *text, const Term *inputs)
{
  Labels seen = 0, repeated = 0;
  Term output;

  for (guint i = 0; i < node->args->len; i++)
    for (guint axis = 0; axis < inputs[i].rank; axis++)
      {
        repeated |= seen & label_bit (inputs[i].labels[axis]);
        seen |= label_bit (inputs[i].labels[axis]);
      }
  if (text == NULL)
    return order_of (node, seen & (ELLIPSIS_LABELS | ~repeated), 0, 0);
  output = parse_term (node, text, seen & ELLIPSIS_LABELS);
  if (labels_of (&output) & ~seen
      || (guint) __builtin_popcountll (labels_of (&output)) != output.rank)
    anf_onnx_invalid (node, "the output of 'equation' must have distinct letters from the inputs");
  return output;
}

/* The inputs are multiplied from left to right. */
static AnfNode *
multiply_terms (AnfOnnxNode *node, Term *terms, const Term *output)
{
  guint n_terms = node->args->len;
  g_autofree Labels *needed_after = g_new (Labels, n_terms);
  Labels needed = labels_of (output);

  for (guint i = n_terms; i-- > 0;)
    {
      needed_after[i] = needed;
      needed |= labels_of (&terms[i]);
      take_diagonals (node, &terms[i]);
    }
  for (guint i = 1; i < n_terms; i++)
    terms[0] = contract (node, terms[0], terms[i], needed_after[i]);
  sum_all_but (node, &terms[0], labels_of (output));
  return NARROW (arrange (node, &terms[0], output));
}

static AnfNode *
translate_einsum (AnfOnnxNode *node)
{
  g_autoptr (GString) equation = g_string_new (anf_onnx_string (node, "equation", ""));
  g_autofree Term *terms = g_new0 (Term, node->args->len);
  g_auto (GStrv) texts = NULL;
  char *arrow;
  Term output;

  g_string_replace (equation, " ", "", 0);
  arrow = strstr (equation->str, "->");
  if (arrow != NULL)
    *arrow = '\0';
  texts = g_strsplit (equation->str, ",", -1);
  if (MAX (g_strv_length (texts), 1) != node->args->len)
    return anf_onnx_invalid (node, "'equation' must have one term for each input");
  for (guint i = 0; i < node->args->len; i++)
    terms[i] = parse_input (node, anf_onnx_text (texts[i]), i);
  output = parse_output (node, arrow != NULL ? arrow + 2 : NULL, terms);
  return anf_onnx_ok (node) ? multiply_terms (node, terms, &output) : NULL;
}

const AnfOnnxOp anf_onnx_linear_ops[] = {
  { "Einsum", translate_einsum },
  { "Gemm", translate_gemm },
  { "QLinearConv", translate_qlinear_conv },
  { "QLinearMatMul", translate_qlinear_matmul },
  { NULL },
};
