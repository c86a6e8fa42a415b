/* What a box says about the group that it hides. */
#include "core/text.h"
#include "viewer/scene/labeler.h"

#define MOST_MAIN_OPS 3
#define MOST_FUSED_OPS 5

void
anf_labeler_name_run (AnfLabeler *labeler, AnfSceneGroup *run)
{
  const AnfDraft *draft = labeler->draft;

  anf_wording_append_reference (anf_draft_item (draft, draft->order[run->first])->node,
                                labeler->text);
  anf_wording_append_reference (
      anf_draft_item (draft, draft->order[run->first + run->n_items - 1])->node,
      g_string_append (labeler->text, " … "));
  run->label = anf_labeler_take (labeler, labeler->text, ANF_LONGEST_LABEL);
}

void
anf_labeler_add_fused_ops (AnfLabeler *labeler, const AnfGraph *graph)
{
  guint n_ops = 0;

  anf_graph_foreach_node (graph, node)
    if (node->kind == ANF_NODE_CNODE && anf_node_op (node) != &anf_op_return
        && ++n_ops <= MOST_FUSED_OPS)
      anf_wording_append_reference (anf_node_input (node, 0),
                                    g_string_append (labeler->text, n_ops > 1 ? " · " : ""));
  if (n_ops > MOST_FUSED_OPS)
    g_string_printf (labeler->detail, "and %u more", n_ops - MOST_FUSED_OPS);
  anf_labeler_add_row (labeler, ANF_ROW_FUSED);
}

void
anf_labeler_add_hidden_changes (AnfLabeler *labeler, const AnfSceneGroup *group)
{
  static const char *const signs[] = {
    [ANF_CHANGE_ADDED] = "+", [ANF_CHANGE_REMOVED] = "−", [ANF_CHANGE_CHANGED] = "~"
  };

  for (AnfChange change = ANF_CHANGE_ADDED; change <= ANF_CHANGE_CHANGED; change++)
    if (group->n_hidden[change] > 0)
      {
        g_string_printf (labeler->text, "%s%u", signs[change], group->n_hidden[change]);
        anf_labeler_add_row (labeler, ANF_ROW_ADDED + (change - ANF_CHANGE_ADDED));
      }
}

typedef struct
{
  const AnfOp *op;
  guint count;
} Tally;

/* The heavy ops say most about a group, and bookkeeping least. */
static guint
importance_of (const Tally *tally)
{
  if (tally->op->family == ANF_FAMILY_LINEAR)
    return 16 * tally->count;
  return tally->count
         * (tally->op->family == ANF_FAMILY_CONTROL ? 1
            : tally->op->family == ANF_FAMILY_SHAPE ? 2
                                                    : 4);
}

static int
compare_tallies (gconstpointer a, gconstpointer b)
{
  return (importance_of (a) < importance_of (b)) - (importance_of (a) > importance_of (b));
}

static GArray *
tally_ops (const AnfDraft *draft, const AnfSceneGroup *group)
{
  GArray *tallies = g_array_new (FALSE, FALSE, sizeof (Tally));
  g_autoptr (GHashTable) numbers = g_hash_table_new (NULL, NULL);

  for (guint i = group->first; i < group->first + group->n_items; i++)
    {
      const AnfNode *node = anf_draft_item (draft, draft->order[i])->node;
      const AnfOp *op = anf_node_op (node);

      if (op == NULL || op == &anf_op_return
          || (anf_node_is_bookkeeping (node) && group->n_items > 1
              && !anf_node_is_bookkeeping (group->node)))
        continue;
      if (!g_hash_table_contains (numbers, op))
        {
          g_hash_table_insert (numbers, (gpointer) op, GUINT_TO_POINTER (tallies->len));
          g_array_append_vals (tallies, &(Tally){ op }, 1);
        }
      g_array_index (tallies, Tally, GPOINTER_TO_UINT (g_hash_table_lookup (numbers, op))).count++;
    }
  g_array_sort (tallies, compare_tallies);
  return tallies;
}

static void
add_main_ops (AnfLabeler *labeler, AnfSceneBox *box)
{
  g_autoptr (GArray) tallies = tally_ops (labeler->draft, box->folded);

  for (guint i = 0; i < MIN (tallies->len, MOST_MAIN_OPS); i++)
    {
      const Tally *tally = &g_array_index (tallies, Tally, i);

      if (i == 0)
        box->role = (AnfRole) tally->op->family;
      else if (labeler->text->len + strlen (tally->op->name) > ANF_LONGEST_LABEL)
        break;
      g_string_append (labeler->text, i > 0 ? " · " : "");
      if (tally->count > 1)
        g_string_append_printf (labeler->text, "%u ", tally->count);
      g_string_append (labeler->text, tally->op->name);
    }
  if (tallies->len > 0)
    anf_labeler_add_row (labeler, ANF_ROW_PLAIN);
}

void
anf_labeler_summarize (AnfLabeler *labeler, AnfSceneBox *box)
{
  const AnfSceneGroup *group = box->folded;
  guint n_nodes = 0;

  for (AnfChange change = ANF_CHANGE_NONE; change <= ANF_CHANGE_CHANGED; change++)
    n_nodes += group->n_hidden[change];
  g_string_append (labeler->text, group->label);
  if (group->kind == ANF_GROUP_SHELF)
    g_string_append (labeler->text, " and others");
  g_string_printf (labeler->detail, "%u node%s", n_nodes, anf_plural (n_nodes));
  anf_labeler_add_row (labeler, ANF_ROW_TITLE);
  if (box->heat > 0)
    anf_labeler_add_amount (labeler, box);
  add_main_ops (labeler, box);
  if (group == box->frame->group)
    box->role = ANF_ROLE_CALL;
  if (group->n_hidden_graphs > 0)
    {
      g_string_printf (labeler->text, "with %u graph%s", group->n_hidden_graphs,
                       anf_plural (group->n_hidden_graphs));
      anf_labeler_add_row (labeler, ANF_ROW_QUIET);
    }
  anf_labeler_add_hidden_changes (labeler, group);
  if (anf_scene_find (labeler->scene, labeler->scene->culprit) == box)
    {
      g_string_append (labeler->text, labeler->draft->options->culprit != NULL
                                          ? "the fault is in here"
                                          : "failed in here");
      anf_labeler_add_row (labeler, ANF_ROW_ERROR);
    }
}
