/* Users' rules. Their functions draft a replacement, which enters the graph only once it has been
 * checked, so that no mistake of theirs can break the rewriter. */
#pragma once

#include "ir/pattern.h"
#include "ir/rewriter.h"

/* Immutable and shared. */
typedef struct
{
  char *name;
  char *pattern;
  AnfPattern *parsed;
  AnfRuleFunc func;
  gpointer data;
  GDestroyNotify destroy;
} AnfCustomRule;

/* Takes @data, also on failure. */
AnfCustomRule *anf_custom_rule_new (const char *name, const char *pattern, AnfRuleFunc func,
                                    gpointer data, GDestroyNotify destroy, GError **error);

/* These suit arrays of rules. */
gpointer anf_custom_rule_ref (gconstpointer rule, gpointer unused);
void anf_custom_rule_unref (gpointer rule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfCustomRule, anf_custom_rule_unref)

/* Applies @rules until none fires. */
gboolean anf_custom_rules_run (GPtrArray *rules, AnfRewriter *rewriter, GError **error);
