#include "passes/custom.h"

#include "ir/build.h"
#include "passes/passes.h"
#include "passes/replacement.h"

static void
rule_clear (gpointer data)
{
  AnfCustomRule *rule = data;

  g_free (rule->name);
  g_free (rule->pattern);
  anf_pattern_free (rule->parsed);
  if (rule->destroy != NULL)
    rule->destroy (rule->data);
}

gpointer
anf_custom_rule_ref (gconstpointer rule, gpointer unused)
{
  return g_atomic_rc_box_acquire ((gpointer) rule);
}

void
anf_custom_rule_unref (gpointer rule)
{
  g_atomic_rc_box_release_full (rule, rule_clear);
}

/* An op that doesn't exist would quietly never fit. */
static gboolean
parse_pattern (AnfCustomRule *rule, GError **error)
{
  rule->parsed = anf_pattern_parse (rule->pattern, error);
  for (guint i = 0; rule->parsed != NULL && anf_pattern_ops (rule->parsed)[i] != NULL; i++)
    if (anf_op_require (anf_pattern_ops (rule->parsed)[i], error) == NULL)
      return FALSE;
  return rule->parsed != NULL;
}

AnfCustomRule *
anf_custom_rule_new (const char *name, const char *pattern, AnfRuleFunc func, gpointer data,
                     GDestroyNotify destroy, GError **error)
{
  g_autoptr (AnfCustomRule) rule = g_atomic_rc_box_new (AnfCustomRule);

  *rule = (AnfCustomRule){ g_strdup (name), g_strdup (pattern), NULL, func, data, destroy };
  if (name == NULL || *name == '\0' || pattern == NULL || func == NULL)
    return anf_fail_null (error, ANF_ERROR_INVALID,
                          "a rule needs a name, a pattern and a function");
  if (parse_pattern (rule, error))
    return g_steal_pointer (&rule);
  g_prefix_error (error, "the pattern of the rule %s: ", name);
  return NULL;
}

/* A rule, in one run of its pass. */
typedef struct
{
  const AnfCustomRule *rule;
  gboolean has_opened_sizes; /* a replacement's type says less than its root's did */
} RuleRun;

/* Effects are never removed, and a Return or a tuple is no tensor. */
static gboolean
can_replace (AnfRewriter *rewriter, const AnfNode *root)
{
  const GPtrArray *absorbed = anf_rewriter_list_absorbed (rewriter);

  for (guint i = 0; i < absorbed->len; i++)
    if (anf_node_has_effect (absorbed->pdata[i]))
      return FALSE;
  return root != root->graph->last && root->type->n_items == 1 && !anf_node_has_effect (root);
}

static AnfEventKind
choose_kind (AnfRewriter *rewriter, const AnfNode *replacement, gboolean is_new)
{
  if (!is_new)
    return ANF_EVENT_REMOVED;
  if (replacement->kind == ANF_NODE_CONSTANT)
    return ANF_EVENT_FOLDED;
  return anf_rewriter_list_absorbed (rewriter)->len > 0 ? ANF_EVENT_FUSED : ANF_EVENT_CHANGED;
}

static AnfNode *
apply_rule (AnfRewriter *rewriter, AnfNode *root)
{
  RuleRun *run = anf_rewriter_get_rule_data (rewriter);
  g_auto (AnfRewrite) rewrite = anf_rewrite_begin (rewriter, root, run->rule->parsed);
  guint first_new = root->graph->module->n_indexes;
  g_autoptr (GError) error = NULL;
  AnfValue *result =
      can_replace (rewriter, root) ? run->rule->func (&rewrite, run->rule->data, &error) : NULL;
  AnfNode *replacement =
      result != NULL && error == NULL ? anf_rewrite_commit (&rewrite, result) : NULL;

  if (rewrite.mistake != NULL || error != NULL)
    return anf_rewriter_fail (rewriter, rewrite.mistake != NULL ? g_steal_pointer (&rewrite.mistake)
                                                                : g_steal_pointer (&error));
  if (replacement == NULL)
    return NULL;
  run->has_opened_sizes |= !anf_type_refines (replacement->type, root->type);
  anf_rewriter_set_kind (rewriter,
                         choose_kind (rewriter, replacement, replacement->index >= first_new));
  return replacement;
}

gboolean
anf_custom_rules_run (GPtrArray *rules, AnfRewriter *rewriter, GError **error)
{
  AnfModule *module = anf_rewriter_module (rewriter);
  g_autofree AnfRule *rows = g_new (AnfRule, rules->len);
  g_autofree RuleRun *runs = g_new (RuleRun, rules->len);

  for (guint i = 0; i < rules->len; i++)
    {
      const AnfCustomRule *rule = rules->pdata[i];

      runs[i] = (RuleRun){ rule };
      rows[i] = (AnfRule){ anf_module_intern (module, rule->name), .apply = apply_rule,
                           .pattern = rule->pattern, .data = &runs[i] };
    }
  if (!anf_rewriter_run_rules (rewriter, rows, rules->len, error))
    return FALSE;
  for (guint i = 0; i < rules->len; i++)
    if (runs[i].has_opened_sizes)
      return anf_infer_deferring_misfits (rewriter, NULL, error);
  return anf_rewriter_remove_unused_graphs (rewriter, error);
}
