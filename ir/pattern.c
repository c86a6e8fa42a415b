/* Each function here is given what remains to be matched after its own part, so a failure anywhere
 * later comes back to the last choice. The recursion is as deep as the pattern is long. */
#include "core/error.h"
#include "ir/foreign.h"
#include "ir/pattern-terms.h"

#include <math.h>

#define MOST_STEPS 20000

/* The arguments of @node from @position on, still to be matched by @term and its siblings. */
typedef struct _Rest Rest;

struct _Rest
{
  const AnfPatternTerm *term;
  const AnfNode *node;
  guint position;
  gboolean is_swapped;
  const Rest *outer;
};

typedef struct
{
  AnfMatch match;
  guint n_steps;
  AnfMatchFunc *accept;
  gpointer data;
} Search;

static gboolean match_term (Search *search, const AnfPatternTerm *term, AnfNode *node,
                            const Rest *rest);

static gboolean
match_rest (Search *search, const Rest *rest)
{
  Rest after;

  while (rest != NULL && rest->term == NULL)
    rest = rest->outer;
  if (rest == NULL)
    return search->accept (&search->match, search->data);
  after = *rest;
  after.term = rest->term->sibling;
  after.position++;
  return match_term (search, rest->term,
                     anf_node_arg (rest->node, rest->position ^ rest->is_swapped), &after);
}

/* Floats are compared at the precision of @dtype. */
static gboolean
is_same_number (double value, double written, AnfDType dtype)
{
  double both[2] = { value, written }, rounded[2];

  if (isnan (written))
    return isnan (value);
  if (!anf_dtype_is_float (dtype))
    return value == written;
  for (guint i = 0; i < 2; i++)
    anf_dtype_store_real (dtype, rounded, i, both[i]);
  return anf_dtype_load_real (dtype, rounded, 0) == anf_dtype_load_real (dtype, rounded, 1);
}

/* "2", "F32(0.5)" or "Tensor(shape=[], dtype=Float32, value=1)": the number stands last, alone. */
static gboolean
spells_number (const char *literal, double number)
{
  const char *start =
      strrchr (literal, '=') != NULL ? strrchr (literal, '=') : strrchr (literal, '(');
  char *end;
  double value = g_ascii_strtod (start != NULL && start > literal ? start + 1 : literal, &end);

  return end > (start != NULL ? start + 1 : literal) && g_str_equal (end, start != NULL ? ")" : "")
         && is_same_number (value, number, ANF_DTYPE_FLOAT32);
}

static gboolean
holds_number (const AnfNode *node, double number)
{
  const AnfTensor *tensor = anf_node_constant (node);

  if (node != NULL && anf_node_literal (node) != NULL)
    return spells_number (anf_node_literal (node), number);
  return tensor != NULL && tensor->n_elements == 1
         && is_same_number (anf_tensor_get_real (tensor, 0), number, tensor->dtype);
}

static gboolean
has_type (const AnfNode *node, const AnfPatternTerm *term)
{
  const AnfTensorType *wanted = &term->type, *type;

  if (wanted->dtype == ANF_DTYPE_NONE && !term->tests_shape)
    return TRUE;
  if (node == NULL || node->type == NULL || node->type->n_items != 1)
    return FALSE;
  type = anf_node_tensor_type (node);
  for (guint axis = 0; axis < MIN (wanted->rank, type->rank); axis++)
    if (wanted->dims[axis] >= 0 && wanted->dims[axis] != type->dims[axis])
      return FALSE;
  return (wanted->dtype == ANF_DTYPE_NONE || wanted->dtype == type->dtype)
         && (!term->tests_shape || wanted->rank == type->rank);
}

static gboolean
has_attrs (const AnfNode *node, const AnfAttrs *attrs)
{
  for (guint i = 0; i < anf_attrs_length (attrs); i++)
    {
      const AnfAttr *wanted = &attrs->items[i], *attr = anf_attrs_find (node->attrs, wanted->name);

      if (attr == NULL)
        return FALSE;
      /* Most real attributes were once float32. */
      if (attr->kind == ANF_ATTR_REAL && wanted->kind <= ANF_ATTR_REAL
              ? !is_same_number (attr->real, anf_attrs_get_real (attrs, attr->name, 0),
                                 ANF_DTYPE_FLOAT32)
              : !anf_attr_equal (attr, wanted))
        return FALSE;
    }
  return TRUE;
}

static gboolean
applies (const AnfNode *node, const AnfPatternTerm *term)
{
  const AnfOp *op = anf_node_op (node);

  if (term->kind == ANF_TERM_OP)
    return op != NULL
           && (g_str_equal (op->name, term->name)
               || g_strcmp0 (anf_node_spelling (node), term->name) == 0);
  if (term->kind == ANF_TERM_FAMILY)
    return op != NULL && op->family == term->which;
  if (term->kind == ANF_TERM_CALL)
    return anf_node_callee (node) != NULL && g_str_equal (anf_node_callee (node)->name, term->name);
  return node->kind == ANF_NODE_CNODE;
}

static gboolean
has_unlisted_args (const AnfNode *node, const AnfPatternTerm *term)
{
  guint position = 0;

  for (const AnfPatternTerm *arg = term->child; arg != NULL; arg = arg->sibling)
    position++;
  for (; position < anf_node_n_args (node); position++)
    if (anf_node_arg (node, position) != NULL
        && (anf_node_arg (node, position)->kind != ANF_NODE_GRAPH
            || !anf_node_has_flag (node, ANF_OP_TRAILING_GRAPHS)))
      return TRUE;
  return FALSE;
}

static gboolean
may_swap (const AnfNode *node, const AnfPatternTerm *term)
{
  return term->child != NULL && anf_node_has_flag (node, ANF_OP_COMMUTATIVE)
         && anf_node_n_args (node) == 2 && anf_node_arg (node, 0) != anf_node_arg (node, 1);
}

static gboolean
match_cnode (Search *search, const AnfPatternTerm *term, AnfNode *node, const Rest *rest)
{
  AnfMatch *match = &search->match;

  if (node == NULL || !applies (node, term) || !has_attrs (node, term->attrs)
      || (term->lists_all_args && has_unlisted_args (node, term)))
    return FALSE;
  match->is_private[match->n_nodes] = term->is_private && rest != NULL;
  match->nodes[match->n_nodes++] = node;
  if (match_rest (search, &(Rest){ term->child, node, 0, FALSE, rest })
      || (may_swap (node, term)
          && match_rest (search, &(Rest){ term->child, node, 0, TRUE, rest })))
    return TRUE;
  match->n_nodes--;
  return FALSE;
}

static gboolean
match_variable (Search *search, const AnfPatternTerm *term, AnfNode *node, const Rest *rest)
{
  AnfNode **value = &search->match.values[term->which], *before = *value;

  if (node == NULL || (before != NULL && before != node))
    return FALSE;
  *value = node;
  if (term->child != NULL ? match_term (search, term->child, node, rest)
                          : match_rest (search, rest))
    return TRUE;
  *value = before;
  return FALSE;
}

/* @node is NULL for an argument that is left out, and @rest is NULL at the root. */
static gboolean
match_term (Search *search, const AnfPatternTerm *term, AnfNode *node, const Rest *rest)
{
  if (++search->n_steps > MOST_STEPS || !has_type (node, term))
    return FALSE;
  switch (term->kind)
    {
    case ANF_TERM_ANY:
      return node != NULL && match_rest (search, rest);
    case ANF_TERM_KIND:
      return (node != NULL ? node->kind : ANF_NODE_NONE) == term->which
             && match_rest (search, rest);
    case ANF_TERM_NUMBER:
      return holds_number (node, term->number) && match_rest (search, rest);
    case ANF_TERM_VARIABLE:
      return match_variable (search, term, node, rest);
    case ANF_TERM_EITHER:
      for (const AnfPatternTerm *choice = term->child; choice != NULL; choice = choice->sibling)
        if (match_term (search, choice, node, rest))
          return TRUE;
      return FALSE;
    default:
      return match_cnode (search, term, node, rest);
    }
}

AnfMatchResult
anf_pattern_search (const AnfPattern *pattern, AnfNode *root, AnfMatchFunc *accept, gpointer data,
                    GError **error)
{
  Search search = { { pattern }, 0, accept, data };

  if (match_term (&search, pattern->root, root, NULL))
    return ANF_MATCH_FOUND;
  if (search.n_steps <= MOST_STEPS)
    return ANF_MATCH_NONE;
  g_set_error (error, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
               "the pattern takes over %d steps to try at %%%s; give it fewer alternatives, or "
               "name more of its ops",
               MOST_STEPS, root->id);
  return ANF_MATCH_GAVE_UP;
}

static gboolean
is_matched (const AnfMatch *match, const AnfNode *node)
{
  for (guint i = 0; i < match->n_nodes; i++)
    if (match->nodes[i] == node)
      return TRUE;
  return FALSE;
}

/* A graph's outputs are read by its Return, so they need no case of their own. */
static gboolean
keep_if_private (const AnfMatch *match, gpointer kept)
{
  for (guint i = 0; i < match->n_nodes; i++)
    if (match->is_private[i])
      anf_node_foreach_use (match->nodes[i], use)
        if (!is_matched (match, use->user))
          return FALSE;
  *(AnfMatch *) kept = *match;
  return TRUE;
}

AnfMatchResult
anf_pattern_match (const AnfPattern *pattern, AnfNode *root, AnfMatch *match, GError **error)
{
  return anf_pattern_search (pattern, root, keep_if_private, match, error);
}

AnfNode *
anf_match_get (const AnfMatch *match, const char *variable)
{
  guint i = 0;

  while (g_strcmp0 (match->pattern->variables[i], variable) != 0)
    {
      g_assert (match->pattern->variables[i] != NULL);
      i++;
    }
  return match->values[i];
}
