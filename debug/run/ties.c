#include "debug/run/ties.h"

#include "core/text.h"

#include <math.h>

/* Scales are first nudged by the tolerance. That hardly moves a sum that nearly cancels, so a few
 * elements may take so many times more. */
#define TOLERANCES_PER_SHOVE 30
#define ELEMENTS_PER_SHOVED 1000

typedef struct
{
  const AnfNode *node;
  GPtrArray *args;
  const AnfTensor *other;
  double slack;    /* within which two floats are equal */
  GArray *doubted; /* the indices of the elements that nothing has explained yet */
} Trial;

static gboolean
is_scale (const AnfAttr *attr)
{
  return attr->kind == ANF_ATTR_REAL && g_str_has_suffix (attr->name, "_scale");
}

static gboolean
rounds_to_a_grid (const AnfNode *node)
{
  for (guint i = 0; i < anf_attrs_length (node->attrs); i++)
    if (is_scale (&node->attrs->items[i]))
      return TRUE;
  return anf_node_op (node) == &anf_op_quantize_linear;
}

static gboolean
differ_at (const AnfTensor *a, const AnfTensor *b, gint64 i, double slack)
{
  double first = anf_tensor_get_real (a, i), second = anf_tensor_get_real (b, i);

  return first != second && !(fabs (first - second) <= slack) && !(isnan (first) && isnan (second));
}

/* @scale, if it is not NULL, takes the place of the second argument. */
static void
acquit_matches (Trial *trial, const AnfAttrs *attrs, const AnfTensor *scale)
{
  g_autofree AnfOperand *operands = g_new (AnfOperand, trial->args->len);
  g_autoptr (AnfTensor) nudged = NULL;
  gint64 *doubted = (gint64 *) trial->doubted->data;
  guint n_left = 0;

  for (guint i = 0; i < trial->args->len; i++)
    operands[i] = anf_operand_of (i == 1 && scale != NULL ? scale : trial->args->pdata[i]);
  nudged = anf_call_evaluate (
      &(AnfCall){ anf_node_op (trial->node), attrs, trial->args->len, operands }, NULL);
  if (nudged == NULL)
    return;
  for (guint i = 0; i < trial->doubted->len; i++)
    if (differ_at (nudged, trial->other, doubted[i], 2 * trial->slack))
      doubted[n_left++] = doubted[i];
  g_array_set_size (trial->doubted, n_left);
}

static void
nudge_argument (Trial *trial, double factor)
{
  g_autoptr (AnfTensor) scale = anf_tensor_copy (trial->args->pdata[1], NULL);

  if (scale == NULL || trial->doubted->len == 0)
    return;
  for (gint64 i = 0; i < scale->n_elements; i++)
    anf_tensor_set_real (scale, i, anf_tensor_get_real (scale, i) * factor);
  acquit_matches (trial, trial->node->attrs, scale);
}

static void
nudge_attribute (Trial *trial, const AnfAttr *scale, double factor)
{
  g_autoptr (AnfAttrs) attrs = anf_attrs_copy (trial->node->attrs);

  anf_attrs_set_real (&attrs, scale->name, scale->real * factor);
  if (trial->doubted->len > 0)
    acquit_matches (trial, attrs, NULL);
}

/* Returns how many elements are still in doubt. */
static guint
nudge_scales (Trial *trial, double share)
{
  const AnfAttrs *attrs = trial->node->attrs;

  for (guint i = 0; i < anf_attrs_length (attrs); i++)
    for (int sign = -1; sign <= 1 && is_scale (&attrs->items[i]); sign += 2)
      nudge_attribute (trial, &attrs->items[i], 1 + sign * share);
  for (int sign = -1; sign <= 1 && anf_node_op (trial->node) == &anf_op_quantize_linear; sign += 2)
    nudge_argument (trial, 1 + sign * share);
  return trial->doubted->len;
}

static double
find_slack (const AnfTensor *result, double tolerance)
{
  double largest = 0;

  for (gint64 i = 0; anf_dtype_is_float (result->dtype) && i < result->n_elements; i++)
    if (isfinite (anf_tensor_get_real (result, i)))
      largest = MAX (largest, fabs (anf_tensor_get_real (result, i)));
  return largest * anf_tolerance_for (result->dtype, tolerance);
}

gboolean
anf_ties_explain (AnfTies *ties, const AnfNode *node, GPtrArray *args, const AnfTensor *result,
                  const AnfTensor *other, double tolerance)
{
  g_autoptr (GArray) doubted = g_array_new (FALSE, FALSE, sizeof (gint64));
  Trial trial = { node, args, other, .doubted = doubted };
  double share = anf_tolerance_for (ANF_DTYPE_FLOAT32, tolerance);
  guint n_different;

  if (anf_node_op (node) == NULL || !rounds_to_a_grid (node) || !anf_tensor_is_like (result, other))
    return FALSE;
  trial.slack = find_slack (result, tolerance);
  for (gint64 i = 0; i < result->n_elements; i++)
    if (differ_at (result, other, i, trial.slack))
      g_array_append_val (doubted, i);
  n_different = doubted->len;
  if (n_different == 0
      || nudge_scales (&trial, share) > 1 + result->n_elements / ELEMENTS_PER_SHOVED
      || nudge_scales (&trial, share * TOLERANCES_PER_SHOVE) > 0)
    return FALSE;
  ties->n_elements += n_different;
  if (ties->n_runs++ == 0)
    ties->first = node;
  return TRUE;
}

char *
anf_ties_describe (const AnfTies *ties)
{
  GString *text = g_string_new (NULL);

  g_string_printf (text, "on the same arguments, %" G_GINT64_FORMAT " element%s of %%%s",
                   ties->n_elements, anf_plural (ties->n_elements), ties->first->id);
  if (ties->n_runs > 1)
    g_string_append_printf (text, " and %u more layer%s", ties->n_runs - 1,
                            anf_plural (ties->n_runs - 1));
  g_string_append (text, " lay on a tie, and went to the other step.");
  return g_string_free (text, FALSE);
}
