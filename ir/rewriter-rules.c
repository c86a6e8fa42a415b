/* Applying tables of rules until none fires. */
#include "ir/rewriter-private.h"

#include "core/error.h"

/* Rules that fire this often for each node are undoing each other's work. */
#define MOST_REWRITES_PER_NODE 100

AnfNode *
anf_rewriter_get (AnfRewriter *rewriter, const char *variable)
{
  return anf_match_get (rewriter->match, variable);
}

gpointer
anf_rewriter_get_rule_data (AnfRewriter *rewriter)
{
  return rewriter->rule_data;
}

void
anf_rewriter_set_kind (AnfRewriter *rewriter, AnfEventKind kind)
{
  rewriter->kind = kind;
}

AnfNode *
anf_rewriter_fail (AnfRewriter *rewriter, GError *error)
{
  g_propagate_error (&rewriter->failure, error);
  return NULL;
}

/* Absorbs node @i of @match if it is marked, and first the marked nodes that read it. */
static gboolean
absorb_marked (AnfRewriter *rewriter, const AnfMatch *match, guint i)
{
  if (!match->is_private[i] || g_ptr_array_find (rewriter->absorbed, match->nodes[i], NULL))
    return TRUE;
  for (guint reader = 0; reader < match->n_nodes; reader++)
    for (guint k = 1; k < match->nodes[reader]->n_inputs; k++)
      if (anf_node_input (match->nodes[reader], k) == match->nodes[i]
          && !absorb_marked (rewriter, match, reader))
        return FALSE;
  return anf_rewriter_absorb (rewriter, match->nodes[i]);
}

typedef struct
{
  AnfRewriter *rewriter;
  const AnfRule *rule;
  AnfNode *root;
} Attempt;

/* @match is NULL for a rule without a pattern. Returns whether the rule fired or failed. */
static gboolean
attempt_rule (const AnfMatch *match, gpointer data)
{
  const Attempt *attempt = data;
  AnfRewriter *rewriter = attempt->rewriter;
  AnfNode *replacement;

  anf_rewriter_begin (rewriter, attempt->rule->name, attempt->root);
  for (guint i = 0; match != NULL && i < match->n_nodes; i++)
    if (!absorb_marked (rewriter, match, i))
      return FALSE;
  rewriter->match = match;
  rewriter->rule_data = attempt->rule->data;
  rewriter->kind = attempt->rule->kind;
  replacement = attempt->rule->apply (rewriter, attempt->root);
  rewriter->match = NULL;
  if (replacement == NULL)
    return rewriter->failure != NULL;
  anf_rewriter_admit (rewriter, attempt->rule->name, attempt->root);
  anf_rewriter_replace (rewriter, rewriter->kind, replacement);
  return TRUE;
}

static gboolean
is_float_tensor (const AnfNode *node)
{
  return node->type != NULL && node->type->n_items == 1
         && anf_dtype_is_float (anf_node_tensor_type (node)->dtype);
}

/* @patterns has an entry for each rule. Returns the rule that fired or failed, if any. */
static const AnfRule *
try_rules (AnfRewriter *rewriter, const AnfRule *rules, GPtrArray *patterns, AnfNode *node)
{
  if (anf_rewriter_is_at_limit (rewriter))
    return NULL;
  g_hash_table_remove (rewriter->remarks, node);
  for (guint i = 0; i < patterns->len; i++)
    {
      Attempt attempt = { rewriter, &rules[i], node };

      if ((rules[i].root != NULL && rules[i].root != anf_node_op (node))
          || (rules[i].reassociates && !is_float_tensor (node)))
        continue;
      if (patterns->pdata[i] == NULL ? attempt_rule (NULL, &attempt)
                                     : anf_pattern_search (patterns->pdata[i], node, attempt_rule,
                                                           &attempt, &rewriter->failure)
                                           != ANF_MATCH_NONE)
        return &rules[i];
    }
  return NULL;
}

static GPtrArray *
parse_patterns (const AnfRule *rules, guint n_rules)
{
  GPtrArray *patterns = g_ptr_array_new_with_free_func ((GDestroyNotify) anf_pattern_free);
  GError *error = NULL;

  for (const AnfRule *rule = rules; rule < rules + n_rules; rule++)
    {
      g_ptr_array_add (patterns,
                       rule->pattern != NULL ? anf_pattern_parse (rule->pattern, &error) : NULL);
      if (error != NULL)
        g_error ("rule %s: %s", rule->name, error->message);
    }
  return patterns;
}

gboolean
anf_rewriter_try_rule (AnfRewriter *rewriter, const AnfRule *rule, AnfNode *node)
{
  g_autoptr (GPtrArray) patterns = parse_patterns (rule, 1);

  return try_rules (rewriter, rule, patterns, node) != NULL;
}

static GPtrArray *
list_distinct (GPtrArray *nodes)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
  GPtrArray *distinct = g_ptr_array_new ();

  for (guint i = 0; i < nodes->len; i++)
    if (g_hash_table_add (seen, nodes->pdata[i]))
      g_ptr_array_add (distinct, nodes->pdata[i]);
  return distinct;
}

gboolean
anf_rewriter_run_rules (AnfRewriter *rewriter, const AnfRule *rules, guint n_rules, GError **error)
{
  g_autoptr (GPtrArray) round = anf_module_list_nodes (rewriter->module);
  g_autoptr (GPtrArray) patterns = parse_patterns (rules, n_rules);
  guint64 budget = (guint64) round->len * MOST_REWRITES_PER_NODE;

  while (round->len > 0)
    {
      g_autoptr (GPtrArray) touched = g_ptr_array_new ();

      const AnfRule *fired = NULL;
      AnfNode *node = NULL;

      rewriter->touched = touched;
      for (guint i = 0; i < round->len && budget > 0 && rewriter->failure == NULL; i++)
        {
          node = round->pdata[i];
          if (node->graph == NULL || node->kind != ANF_NODE_CNODE)
            continue;
          fired = try_rules (rewriter, rules, patterns, node);
          budget -= fired != NULL;
        }
      rewriter->touched = NULL;
      if (fired != NULL && rewriter->failure != NULL)
        {
          g_propagate_prefixed_error (error, g_steal_pointer (&rewriter->failure),
                                      "the rule %s of %s: ", fired->name, rewriter->stage);
          return anf_node_blame (node, error);
        }
      if (budget == 0 && fired != NULL)
        return anf_fail (error, ANF_ERROR_INVALID,
                         "the rules of %s never settle; the last to fire was %s. A rule must "
                         "decline what it has made, and what another has made from that",
                         rewriter->stage, fired->name);
      g_ptr_array_unref (round);
      round = list_distinct (touched);
    }
  return TRUE;
}
