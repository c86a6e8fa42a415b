/* The one way that passes change a module. Each change is a step that names its rule and its root
 * node. Ending the step rewires the root's readers, removes what is left unread, carries scopes and
 * source lines over, and records the events. So a pass can't forget lineage. */
#pragma once

#include "ir/op.h"

typedef struct _AnfRewriter AnfRewriter;

AnfRewriter *anf_rewriter_new (AnfModule *module, const char *stage);

/* For when nobody will read the module's lineage. There are then no remarks, and the events that
 * are no node's origin are blank. */
void anf_rewriter_spare_lineage (AnfRewriter *rewriter);

/* Adds the remarks that still hold to the module. */
void anf_rewriter_free (AnfRewriter *rewriter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfRewriter, anf_rewriter_free)

AnfModule *anf_rewriter_module (AnfRewriter *rewriter);

/* A limit on optional rewrites, which the rewriters of one compilation share. */

#define ANF_NO_REWRITE_LIMIT G_MAXUINT64

typedef struct
{
  guint64 most;
  guint64 n_applied;

  /* The last one applied. The module owns these. */
  const char *stage;
  const char *rule;
  const char *node_id;
  const char *node_op;     /* may be NULL */
  const AnfSource *source; /* may be NULL */
} AnfRewriteLimit;

void anf_rewriter_set_limit (AnfRewriter *rewriter, AnfRewriteLimit *limit);

/* Counts a rewrite of @node, which may take several steps, or returns FALSE if it is over the limit
 * and must be left out. Code that adds nodes before it knows that it will rewrite asks the second
 * function first. Rules need neither. */
gboolean anf_rewriter_admit (AnfRewriter *rewriter, const char *rule, const AnfNode *node);
gboolean anf_rewriter_is_at_limit (const AnfRewriter *rewriter);

/* Rules */

typedef struct
{
  const char *name;
  const AnfOp *root; /* NULL to be tried on every CNode */
  AnfEventKind kind;

  /* Returns what replaces @root, or NULL to leave it. The step is begun and ended for it. */
  AnfNode *(*apply) (AnfRewriter *rewriter, AnfNode *root);

  /* If there is one, @apply is tried on each way in which it fits the root, with the nodes that it
   * marks with ! absorbed. See ir/pattern.h. */
  const char *pattern;

  /* The rule keeps only finite results, and only within rounding. It is tried on floats alone. */
  gboolean reassociates;

  gpointer data;
} AnfRule;

/* The data of the rule that is being applied. */
gpointer anf_rewriter_get_rule_data (AnfRewriter *rewriter);

/* For a rule whose kind of event depends on what it finds. */
void anf_rewriter_set_kind (AnfRewriter *rewriter, AnfEventKind kind);

/* Takes @error, and makes anf_rewriter_run_rules() end with it. Returns NULL. */
AnfNode *anf_rewriter_fail (AnfRewriter *rewriter, GError *error);

/* What a variable of the rule's pattern stands for, or NULL if its alternative was not taken. */
AnfNode *anf_rewriter_get (AnfRewriter *rewriter, const char *variable);

/* Applies @rules, the earlier first, until none fires. */
gboolean anf_rewriter_run_rules (AnfRewriter *rewriter, const AnfRule *rules, guint n_rules,
                                 GError **error);

/* Applies one rule to one node, and returns whether it fired. */
gboolean anf_rewriter_try_rule (AnfRewriter *rewriter, const AnfRule *rule, AnfNode *node);

/* Leaves a remark on why the rule does not fire. Returns NULL. */
AnfNode *anf_rewriter_decline (AnfRewriter *rewriter, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Takes @node into the match, so that the replacement stands for it too. If something outside the
 * match reads it, this declines and returns FALSE. Absorb readers before what they read. */
gboolean anf_rewriter_absorb (AnfRewriter *rewriter, AnfNode *node);
gboolean anf_rewriter_has_absorbed (AnfRewriter *rewriter, const AnfNode *node);
const GPtrArray *anf_rewriter_list_absorbed (AnfRewriter *rewriter);

/* Within a step. New nodes go just before the root. Removed nodes stay readable, with a NULL graph
 * and value, until the rewriter is freed. */

void anf_rewriter_begin (AnfRewriter *rewriter, const char *rule, AnfNode *root);

/* Takes @attrs. NULL arguments are left out. The arguments' types must suit the op. */
AnfNode *anf_rewriter_add_op (AnfRewriter *rewriter, const AnfOp *op, AnfAttrs *attrs, guint n_args,
                              AnfNode *const *args);

/* A call of @graph, whose results have the root's type, on what the root passes. */
AnfNode *anf_rewriter_add_call (AnfRewriter *rewriter, AnfGraph *graph);

/* Records where @node, of a graph that was built for this step, comes from. */
void anf_rewriter_account (AnfRewriter *rewriter, AnfEventKind kind, const AnfNode *origin,
                           AnfNode *node);

/* Takes @value. It stands in for @like, a constant or NULL, and gets its name. */
AnfNode *anf_rewriter_add_constant (AnfRewriter *rewriter, AnfTensor *value, const AnfNode *like);
AnfNode *anf_rewriter_add_scalar (AnfRewriter *rewriter, AnfDType dtype, double value);

/* Copies a node of a graph that the root calls, as anf_graph_add_copy() does. */
AnfNode *anf_rewriter_add_clone (AnfRewriter *rewriter, const AnfNode *node, GHashTable *copies);

/* Copies a whole graph, without types. */
AnfGraph *anf_rewriter_clone_graph (AnfRewriter *rewriter, const AnfGraph *graph);

/* Copies the root and what it has absorbed into a new graph, with the single numbers that they
 * read. Returns that graph's node, and then the values to apply it to. */
GPtrArray *anf_rewriter_outline (AnfRewriter *rewriter, const char *name);

/* These change a graph of the root, which the step must then replace with a node that fits. A new
 * parameter stands for @like. The parameters to remove, flagged by position, are unread. */
AnfNode *anf_rewriter_add_parameter (AnfRewriter *rewriter, AnfGraph *graph, const AnfNode *like);
void anf_rewriter_insert_parameters (AnfRewriter *rewriter, AnfGraph *graph, guint position,
                                     const GPtrArray *likes);
void anf_rewriter_remove_parameters (AnfRewriter *rewriter, AnfGraph *graph, const gboolean *flags);

/* These change the root where it stands. */
void anf_rewriter_set_input (AnfRewriter *rewriter, guint i, AnfNode *value);
void anf_rewriter_take_type (AnfRewriter *rewriter, AnfType *type);
void anf_rewriter_set_placement (AnfRewriter *rewriter, AnfPlacement placement);
void anf_rewriter_take_attrs (AnfRewriter *rewriter, AnfAttrs *attrs);
void anf_rewriter_take_quant (AnfRewriter *rewriter, AnfQuant *quant);

/* A step ends in one of these. */
void anf_rewriter_keep (AnfRewriter *rewriter);
void anf_rewriter_replace (AnfRewriter *rewriter, AnfEventKind kind, AnfNode *replacement);
void anf_rewriter_remove (AnfRewriter *rewriter);

/* Ends a step on a parameter: its readers read a copy of @constant instead. */
void anf_rewriter_bind_parameter (AnfRewriter *rewriter, const AnfNode *constant);

/* Outside a step: puts all the CNodes of a graph in @order. Constants move up as they must. */
void anf_rewriter_reorder (AnfRewriter *rewriter, const char *rule, GPtrArray *order);

/* Outside a step: removes the graphs that the entry can't reach. */
gboolean anf_rewriter_remove_unused_graphs (AnfRewriter *rewriter, GError **error);
