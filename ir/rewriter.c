#include "ir/rewriter.h"

#include "core/error.h"
#include "ir/build.h"
#include "ir/infer.h"
#include "ir/pattern.h"

/* Rules that fire this often for each node are undoing each other's work. */
#define MOST_REWRITES_PER_NODE 100

struct _AnfRewriter
{
  AnfModule *module;
  const char *stage;
  GPtrArray *removed;  /* owns them */
  GHashTable *remarks; /* node -> GArray of AnfRemark */
  GPtrArray *touched;  /* nodes worth another look, while rules run */

  /* The step under way. */
  const char *rule;
  AnfNode *root;
  const AnfMatch *match; /* of the rule's pattern */
  gboolean root_changed;
  GPtrArray *absorbed;
  GPtrArray *added;
  GPtrArray *let_go; /* values that lost a reader */
};

AnfRewriter *
anf_rewriter_new (AnfModule *module, const char *stage)
{
  AnfRewriter *rewriter = g_new0 (AnfRewriter, 1);

  rewriter->module = module;
  rewriter->stage = anf_module_intern (module, stage);
  rewriter->removed = g_ptr_array_new_with_free_func ((GDestroyNotify) anf_node_free);
  rewriter->remarks = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_array_unref);
  rewriter->absorbed = g_ptr_array_new ();
  rewriter->added = g_ptr_array_new ();
  rewriter->let_go = g_ptr_array_new ();
  return rewriter;
}

static void
publish_remarks (AnfRewriter *rewriter)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (rewriter->module);

  for (guint i = 0; i < nodes->len; i++)
    {
      GArray *remarks = g_hash_table_lookup (rewriter->remarks, nodes->pdata[i]);

      if (remarks != NULL)
        g_array_append_vals (rewriter->module->remarks, remarks->data, remarks->len);
    }
}

void
anf_rewriter_free (AnfRewriter *rewriter)
{
  if (g_hash_table_size (rewriter->remarks) > 0)
    publish_remarks (rewriter);
  g_ptr_array_unref (rewriter->removed);
  g_hash_table_unref (rewriter->remarks);
  g_ptr_array_unref (rewriter->absorbed);
  g_ptr_array_unref (rewriter->added);
  g_ptr_array_unref (rewriter->let_go);
  g_free (rewriter);
}

AnfModule *
anf_rewriter_module (AnfRewriter *rewriter)
{
  return rewriter->module;
}

static AnfEvent *
record (AnfRewriter *rewriter, AnfEventKind kind, guint n_old, gpointer *old_nodes, guint n_new,
        gpointer *new_nodes)
{
  AnfEvent *event = anf_event_new (kind, rewriter->stage, rewriter->rule, n_old, n_new);

  for (guint i = 0; i < n_old; i++)
    event->old_ids[i] = ((const AnfNode *) old_nodes[i])->id;
  for (guint i = 0; i < n_new; i++)
    event->new_ids[i] = ((const AnfNode *) new_nodes[i])->id;
  g_ptr_array_add (rewriter->module->events, event);
  return event;
}

static AnfEvent *
record_pair (AnfRewriter *rewriter, AnfEventKind kind, gconstpointer old_node, gpointer new_node)
{
  return record (rewriter, kind, 1, (gpointer *) &old_node, 1, &new_node);
}

static void
set_made_by (AnfNode *node, AnfEvent *event)
{
  anf_event_unref (node->made_by);
  node->made_by = anf_event_ref (event);
}

static void
touch (AnfRewriter *rewriter, AnfNode *node)
{
  if (rewriter->touched != NULL)
    g_ptr_array_add (rewriter->touched, node);
}

void
anf_rewriter_begin (AnfRewriter *rewriter, const char *rule, AnfNode *root)
{
  g_assert (rewriter->added->len == 0);
  rewriter->rule = rule;
  rewriter->root = root;
  rewriter->root_changed = FALSE;
  g_ptr_array_set_size (rewriter->absorbed, 0);
}

AnfNode *
anf_rewriter_decline (AnfRewriter *rewriter, const char *format, ...)
{
  GArray *remarks = g_hash_table_lookup (rewriter->remarks, rewriter->root);
  AnfRemark remark = { rewriter->stage, rewriter->rule, rewriter->root->id };
  g_autofree char *text = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  if (remarks == NULL)
    {
      remarks = g_array_new (FALSE, FALSE, sizeof (AnfRemark));
      g_hash_table_insert (rewriter->remarks, rewriter->root, remarks);
    }
  remark.text = anf_module_intern (rewriter->module, text);
  /* A pattern may fit in several ways that fail for one reason. */
  for (guint i = 0; i < remarks->len; i++)
    if (g_str_equal (g_array_index (remarks, AnfRemark, i).text, text))
      return NULL;
  g_array_append_val (remarks, remark);
  return NULL;
}

gboolean
anf_rewriter_absorb (AnfRewriter *rewriter, AnfNode *node)
{
  anf_node_foreach_use (node, use)
    if (use->user != rewriter->root && !g_ptr_array_find (rewriter->absorbed, use->user, NULL))
      {
        anf_rewriter_decline (rewriter, "not fused: %%%s is also read by %%%s", node->id,
                              use->user->id);
        return FALSE;
      }
  if (!g_ptr_array_find (rewriter->absorbed, node, NULL))
    g_ptr_array_insert (rewriter->absorbed, 0, node);
  return TRUE;
}

gboolean
anf_rewriter_has_absorbed (AnfRewriter *rewriter, const AnfNode *node)
{
  return g_ptr_array_find (rewriter->absorbed, node, NULL);
}

static AnfNode *
adopt (AnfRewriter *rewriter, AnfNode *node)
{
  anf_node_move_before (node, rewriter->root);
  g_ptr_array_add (rewriter->added, node);
  touch (rewriter, node);
  return node;
}

AnfNode *
anf_rewriter_add_op (AnfRewriter *rewriter, const AnfOp *op, AnfAttrs *attrs, guint n_args,
                     AnfNode *const *args)
{
  AnfNode *applied = anf_module_primitive (rewriter->module, op);
  g_autoptr (GError) error = NULL;
  AnfNode *node;

  while (n_args > 0 && args[n_args - 1] == NULL)
    n_args--;
  node = adopt (rewriter, anf_graph_add_cnode (rewriter->root->graph, NULL, applied, n_args, args));
  node->attrs = attrs;
  node->type = anf_node_infer (node, &error);
  if (node->type == NULL)
    g_error ("rule %s made a node that has no type: %s", rewriter->rule, error->message);
  anf_node_set_name (node, NULL);
  return node;
}

AnfNode *
anf_rewriter_add_constant (AnfRewriter *rewriter, AnfTensor *value, const AnfNode *like)
{
  AnfNode *node = adopt (rewriter, anf_graph_add_constant (rewriter->root->graph, NULL, value));

  anf_tensor_unref (value);
  if (like != NULL)
    {
      node->name = like->name;
      set_made_by (node, record_pair (rewriter, ANF_EVENT_CREATED, like, node));
    }
  return node;
}

static AnfNode *
clone_into (AnfRewriter *rewriter, AnfGraph *graph, const AnfNode *node, GHashTable *copies)
{
  AnfNode *clone = anf_graph_add_copy (graph, NULL, node, copies);

  set_made_by (clone, record_pair (rewriter, ANF_EVENT_CLONED, node, clone));
  return clone;
}

AnfNode *
anf_rewriter_add_clone (AnfRewriter *rewriter, const AnfNode *node, GHashTable *copies)
{
  AnfNode *clone = adopt (rewriter, clone_into (rewriter, rewriter->root->graph, node, copies));

  if (clone->kind == ANF_NODE_CNODE)
    {
      clone->name = anf_node_label (node);
      anf_node_add_sources_of (clone, rewriter->root);
      if (clone->scope == NULL)
        clone->scope = rewriter->root->scope;
    }
  return clone;
}

AnfGraph *
anf_rewriter_clone_graph (AnfRewriter *rewriter, const AnfGraph *graph)
{
  g_autoptr (GHashTable) copies = g_hash_table_new (NULL, NULL);
  AnfGraph *clone = anf_module_add_graph (rewriter->module, graph->name);

  for (guint i = 0; i < graph->parameters->len; i++)
    anf_node_take_type (clone_into (rewriter, clone, anf_graph_parameter (graph, i), copies), NULL);
  anf_graph_foreach_node (graph, node)
    {
      AnfNode *copy = clone_into (rewriter, clone, node, copies);

      if (copy->kind == ANF_NODE_CNODE)
        anf_node_take_type (copy, NULL);
    }
  return clone;
}

AnfNode *
anf_rewriter_add_parameter (AnfRewriter *rewriter, AnfGraph *graph, const AnfNode *like)
{
  AnfNode *parameter = anf_graph_add_parameter (graph, NULL);

  parameter->name = anf_node_label (like);
  parameter->type = anf_type_ref (like->type);
  set_made_by (parameter, record_pair (rewriter, ANF_EVENT_CREATED, like, parameter));
  return parameter;
}

void
anf_rewriter_remove_parameters (AnfRewriter *rewriter, AnfGraph *graph, const gboolean *flags)
{
  guint first = rewriter->removed->len;
  gboolean is_shifted = FALSE;

  for (guint i = 0; i < graph->parameters->len; i++)
    {
      is_shifted |= flags[i];
      if (is_shifted && !flags[i])
        record_pair (rewriter, ANF_EVENT_CHANGED, anf_graph_parameter (graph, i),
                     anf_graph_parameter (graph, i));
    }
  anf_graph_detach_parameters (graph, flags, rewriter->removed);
  record (rewriter, ANF_EVENT_REMOVED, rewriter->removed->len - first,
          rewriter->removed->pdata + first, 0, NULL);
}

GPtrArray *
anf_rewriter_outline (AnfRewriter *rewriter, const char *name)
{
  g_autofree char *full_name = g_strdup_printf ("%s.%s", name, rewriter->root->id);
  g_autoptr (GHashTable) copies = g_hash_table_new (NULL, NULL);
  AnfGraph *graph = anf_module_add_graph (rewriter->module, full_name);
  GPtrArray *args = g_ptr_array_new ();
  AnfNode *last = NULL;

  g_ptr_array_add (args, graph->node);
  for (guint i = 0; i <= rewriter->absorbed->len; i++)
    {
      const AnfNode *member =
          i < rewriter->absorbed->len ? rewriter->absorbed->pdata[i] : rewriter->root;

      for (guint arg = 1; arg < member->n_inputs; arg++)
        {
          AnfNode *input = anf_node_input (member, arg);

          if (!anf_node_is_value (input) || g_hash_table_contains (copies, input))
            continue;
          if (anf_node_constant (input) != NULL && input->value->n_elements == 1)
            clone_into (rewriter, graph, input, copies);
          else
            {
              g_hash_table_insert (copies, input,
                                   anf_rewriter_add_parameter (rewriter, graph, input));
              g_ptr_array_add (args, input);
            }
        }
      last = clone_into (rewriter, graph, member, copies);
      last->name = anf_node_label (member);
    }
  last = anf_graph_add_cnode (graph, NULL, anf_module_primitive (rewriter->module, &anf_op_return),
                              1, &last);
  last->type = anf_type_ref (rewriter->root->type);
  anf_node_set_name (last, NULL);
  set_made_by (last, record_pair (rewriter, ANF_EVENT_CREATED, rewriter->root, last));
  return args;
}

void
anf_rewriter_set_input (AnfRewriter *rewriter, guint i, AnfNode *value)
{
  if (anf_node_input (rewriter->root, i) == value)
    return;
  g_ptr_array_add (rewriter->let_go, anf_node_input (rewriter->root, i));
  anf_node_set_input (rewriter->root, i, value);
  rewriter->root_changed = TRUE;
}

void
anf_rewriter_take_type (AnfRewriter *rewriter, AnfType *type)
{
  rewriter->root_changed |= !anf_type_equal (rewriter->root->type, type);
  anf_node_take_type (rewriter->root, type);
}

void
anf_rewriter_set_placement (AnfRewriter *rewriter, AnfPlacement placement)
{
  rewriter->root->placement = placement;
  rewriter->root_changed = TRUE;
}

static void
bury (AnfRewriter *rewriter, AnfNode *node)
{
  for (guint i = 1; i < node->n_inputs; i++)
    g_ptr_array_add (rewriter->let_go, anf_node_input (node, i));
  anf_node_detach (node);
  g_ptr_array_add (rewriter->removed, node);
}

/* Removes the values that lost their last reader in this step, and so on upwards. */
static void
remove_unread (AnfRewriter *rewriter)
{
  guint first = rewriter->removed->len;

  while (rewriter->let_go->len > 0)
    {
      AnfNode *node = g_ptr_array_steal_index (rewriter->let_go, rewriter->let_go->len - 1);

      if (anf_node_is_dead (node))
        bury (rewriter, node);
      else if (node->graph != NULL && node->uses != NULL && node->uses->next == NULL)
        touch (rewriter, node->uses->user);
    }
  if (rewriter->removed->len > first)
    record (rewriter, ANF_EVENT_REMOVED, rewriter->removed->len - first,
            rewriter->removed->pdata + first, 0, NULL);
}

/* Gives @node the provenance of the matched nodes, of which the first leads. */
static void
inherit (AnfNode *node, GPtrArray *matched)
{
  const AnfNode *lead = matched->pdata[0];

  node->scope = lead->scope;
  node->line = lead->line;
  for (guint i = 0; i < matched->len; i++)
    anf_node_add_sources_of (node, matched->pdata[i]);
}

/* Accounts for the new nodes that have no event yet, except @replacement. */
static void
record_helpers (AnfRewriter *rewriter, const AnfNode *replacement)
{
  for (guint i = 0; i < rewriter->added->len; i++)
    {
      AnfNode *node = rewriter->added->pdata[i];

      if (node == replacement || node->made_by != NULL)
        continue;
      if (node->kind == ANF_NODE_CNODE)
        inherit (node, rewriter->absorbed);
      set_made_by (node, record_pair (rewriter, ANF_EVENT_CREATED, rewriter->root, node));
    }
}

static void
end_step (AnfRewriter *rewriter)
{
  g_ptr_array_set_size (rewriter->added, 0);
  remove_unread (rewriter);
}

void
anf_rewriter_keep (AnfRewriter *rewriter)
{
  g_ptr_array_add (rewriter->absorbed, rewriter->root);
  record_helpers (rewriter, NULL);
  if (rewriter->root_changed)
    record_pair (rewriter, ANF_EVENT_CHANGED, rewriter->root, rewriter->root);
  end_step (rewriter);
}

static void
redirect_readers (AnfRewriter *rewriter, AnfNode *replacement)
{
  for (AnfUse *use; (use = rewriter->root->uses) != NULL;)
    {
      touch (rewriter, use->user);
      anf_node_set_input (use->user, use - use->user->inputs, replacement);
    }
}

void
anf_rewriter_bind_parameter (AnfRewriter *rewriter, const AnfNode *constant)
{
  g_autoptr (GHashTable) copies = g_hash_table_new (NULL, NULL);
  AnfNode *copy = clone_into (rewriter, rewriter->root->graph, constant, copies);

  anf_node_move_before (copy, copy->graph->first);
  anf_node_foreach_use (rewriter->root, use)
    record_pair (rewriter, ANF_EVENT_CHANGED, use->user, use->user);
  redirect_readers (rewriter, copy);
}

void
anf_rewriter_reorder (AnfRewriter *rewriter, const char *rule, GPtrArray *order)
{
  g_autoptr (GHashTable) passed = g_hash_table_new (NULL, NULL);
  AnfNode *place = ((AnfNode *) order->pdata[0])->graph->first;

  rewriter->rule = rule;
  for (guint i = 0; i < order->len; i++)
    {
      AnfNode *node = order->pdata[i];

      for (; place->kind == ANF_NODE_CONSTANT; place = place->next)
        g_hash_table_add (passed, place);
      if (node == place)
        {
          place = place->next;
          continue;
        }
      for (guint arg = 1; arg < node->n_inputs; arg++)
        if (anf_node_input (node, arg)->kind == ANF_NODE_CONSTANT
            && g_hash_table_add (passed, anf_node_input (node, arg)))
          anf_node_move_before (anf_node_input (node, arg), place);
      anf_node_move_before (node, place);
      record_pair (rewriter, ANF_EVENT_CHANGED, node, node);
    }
}

void
anf_rewriter_replace (AnfRewriter *rewriter, AnfEventKind kind, AnfNode *replacement)
{
  GPtrArray *matched = rewriter->absorbed;
  AnfNode *root = rewriter->root;
  AnfEvent *event;

  g_ptr_array_add (matched, root);
  record_helpers (rewriter, replacement);
  event = record (rewriter, kind, matched->len, matched->pdata, 1, (gpointer *) &replacement);
  if (replacement->made_by == NULL && g_ptr_array_find (rewriter->added, replacement, NULL))
    {
      const AnfNode *lead = matched->pdata[0];

      replacement->name = anf_node_label (lead);
      inherit (replacement, matched);
      set_made_by (replacement, event);
    }
  else if (kind == ANF_EVENT_MERGED && replacement->kind == ANF_NODE_CNODE)
    anf_node_add_sources_of (replacement, root);

  redirect_readers (rewriter, replacement);
  for (guint i = matched->len; i-- > 0;)
    bury (rewriter, matched->pdata[i]);
  end_step (rewriter);
}

void
anf_rewriter_remove (AnfRewriter *rewriter)
{
  record (rewriter, ANF_EVENT_REMOVED, 1, (gpointer *) &rewriter->root, 0, NULL);
  bury (rewriter, rewriter->root);
  end_step (rewriter);
}

gboolean
anf_rewriter_remove_unused_graphs (AnfRewriter *rewriter, GError **error)
{
  AnfModule *module = rewriter->module;
  g_autoptr (GPtrArray) reached = anf_module_sort_graphs (module, error);
  g_autofree gboolean *is_reached = g_new0 (gboolean, module->n_indexes);

  if (reached == NULL)
    return FALSE;
  for (guint i = 0; i < reached->len; i++)
    is_reached[((AnfGraph *) reached->pdata[i])->node->index] = TRUE;

  rewriter->rule = "unused-graph";
  for (guint i = 0; i < module->graphs->len; i++)
    {
      AnfGraph *graph = anf_module_graph (module, i);
      g_autoptr (GPtrArray) nodes = NULL;

      if (is_reached[graph->node->index])
        continue;
      nodes = g_ptr_array_new ();
      g_ptr_array_extend (nodes, graph->parameters, NULL, NULL);
      anf_graph_foreach_node (graph, node)
        {
          g_ptr_array_add (nodes, node);
          g_hash_table_remove (rewriter->remarks, node);
        }
      record (rewriter, ANF_EVENT_REMOVED, nodes->len, nodes->pdata, 0, NULL);
    }
  anf_module_keep_graphs (module, reached);
  return TRUE;
}

AnfNode *
anf_rewriter_get (AnfRewriter *rewriter, const char *variable)
{
  return anf_match_get (rewriter->match, variable);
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

/* @match is NULL for a rule without a pattern. Returns whether the rule fired. */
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
  replacement = attempt->rule->apply (rewriter, attempt->root);
  rewriter->match = NULL;
  if (replacement != NULL)
    anf_rewriter_replace (rewriter, attempt->rule->kind, replacement);
  return replacement != NULL;
}

static gboolean
is_float_tensor (const AnfNode *node)
{
  return node->type != NULL && node->type->n_items == 1
         && anf_dtype_is_float (anf_node_tensor_type (node)->dtype);
}

/* @patterns has an entry for each rule. Returns the rule that fired, if any. */
static const AnfRule *
try_rules (AnfRewriter *rewriter, const AnfRule *rules, GPtrArray *patterns, AnfNode *node)
{
  g_hash_table_remove (rewriter->remarks, node);
  for (guint i = 0; i < patterns->len; i++)
    {
      Attempt attempt = { rewriter, &rules[i], node };

      if ((rules[i].root != NULL && rules[i].root != anf_node_op (node))
          || (rules[i].reassociates && !is_float_tensor (node)))
        continue;
      if (patterns->pdata[i] == NULL
              ? attempt_rule (NULL, &attempt)
              : anf_pattern_search (patterns->pdata[i], node, attempt_rule, &attempt, NULL)
                    == ANF_MATCH_FOUND)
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

gboolean
anf_rewriter_run_rules (AnfRewriter *rewriter, const AnfRule *rules, guint n_rules, GError **error)
{
  g_autoptr (GPtrArray) round = anf_module_list_nodes (rewriter->module);
  g_autoptr (GPtrArray) patterns = parse_patterns (rules, n_rules);
  guint64 budget = (guint64) round->len * MOST_REWRITES_PER_NODE;

  while (round->len > 0)
    {
      g_autoptr (GPtrArray) touched = g_ptr_array_new ();
      g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
      const AnfRule *fired = NULL;

      rewriter->touched = touched;
      for (guint i = 0; i < round->len && budget > 0; i++)
        {
          AnfNode *node = round->pdata[i];

          if (node->graph == NULL || node->kind != ANF_NODE_CNODE || !g_hash_table_add (seen, node))
            continue;
          fired = try_rules (rewriter, rules, patterns, node);
          budget -= fired != NULL;
        }
      rewriter->touched = NULL;
      if (budget == 0 && fired != NULL)
        return anf_fail (error, ANF_ERROR_INVALID,
                         "the rules of %s never settle; the last to fire was %s", rewriter->stage,
                         fired->name);
      g_ptr_array_unref (round);
      round = g_steal_pointer (&touched);
    }
  return TRUE;
}
