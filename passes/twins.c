/* Branches and loops that compute the same from the same values, though each has graphs of its own.
 * One loop may stack more than its twin, as that of a gradient does, and then serves for both. */
#include "passes/twins.h"

#include "ir/ops/control.h"

/* Larger constants are the same only if they are one tensor. */
#define LARGEST_DIGESTED 64

struct _AnfTwins
{
  GHashTable *numbers;     /* what is computed, spelled out -> its number */
  GHashTable *of_graphs;   /* a graph -> the number of all its results */
  GHashTable *by_likeness; /* the number of all but a loop's outputs -> the Twin */
};

typedef struct
{
  AnfNode *node;
  GArray *results; /* a number for each */
} Twin;

static void
twin_free (Twin *twin)
{
  g_array_unref (twin->results);
  g_free (twin);
}

AnfTwins *
anf_twins_new (void)
{
  AnfTwins *twins = g_new (AnfTwins, 1);

  twins->numbers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  twins->of_graphs = g_hash_table_new (NULL, NULL);
  twins->by_likeness = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) twin_free);
  return twins;
}

void
anf_twins_free (AnfTwins *twins)
{
  g_hash_table_unref (twins->numbers);
  g_hash_table_unref (twins->of_graphs);
  g_hash_table_unref (twins->by_likeness);
  g_free (twins);
}

/* Numbers start at 1. This empties @spelling. */
static guint
number (AnfTwins *twins, GString *spelling)
{
  guint found = GPOINTER_TO_UINT (g_hash_table_lookup (twins->numbers, spelling->str));

  if (found == 0)
    {
      found = g_hash_table_size (twins->numbers) + 1;
      g_hash_table_insert (twins->numbers, g_strdup (spelling->str), GUINT_TO_POINTER (found));
    }
  g_string_truncate (spelling, 0);
  return found;
}

static GArray *number_results (AnfTwins *twins, const AnfGraph *graph, const AnfNode *user);

static guint
number_list (AnfTwins *twins, const GArray *numbers, guint length)
{
  g_autoptr (GString) spelling = g_string_new ("list");

  for (guint i = 0; i < length; i++)
    g_string_append_printf (spelling, " %u", g_array_index (numbers, guint, i));
  return number (twins, spelling);
}

static guint
number_graph (AnfTwins *twins, const AnfGraph *graph)
{
  guint found = GPOINTER_TO_UINT (g_hash_table_lookup (twins->of_graphs, graph));
  g_autoptr (GArray) results = NULL;

  if (found != 0)
    return found;
  results = number_results (twins, graph, NULL);
  found = number_list (twins, results, results->len);
  g_hash_table_insert (twins->of_graphs, (gpointer) graph, GUINT_TO_POINTER (found));
  return found;
}

static void
spell_node (AnfTwins *twins, const AnfNode *node, GHashTable *of_nodes, GString *spelling)
{
  if (node->kind == ANF_NODE_CONSTANT)
    {
      g_autofree char *digest = node->value->n_elements <= LARGEST_DIGESTED
                                    ? anf_tensor_digest (node->value)
                                    : g_strdup_printf ("%p", (gpointer) node->value);

      g_string_append_printf (spelling, "constant %s", digest);
    }
  for (guint i = 0; i < node->n_inputs; i++)
    {
      const AnfNode *input = anf_node_input (node, i);

      if (input->kind == ANF_NODE_PRIMITIVE)
        g_string_append (spelling, input->op->name);
      else
        g_string_append_printf (spelling, " %u",
                                input->kind == ANF_NODE_GRAPH
                                    ? number_graph (twins, input->target)
                                    : GPOINTER_TO_UINT (g_hash_table_lookup (of_nodes, input)));
    }
  anf_attrs_append (node->attrs, spelling);
}

/* With a @user, a capture goes by the value that is passed for it rather than by its position. */
static GArray *
number_results (AnfTwins *twins, const AnfGraph *graph, const AnfNode *user)
{
  g_autoptr (GHashTable) of_nodes = g_hash_table_new (NULL, NULL);
  g_autoptr (GString) spelling = g_string_new (NULL);
  GArray *results = g_array_new (FALSE, FALSE, sizeof (guint));

  for (guint i = 0; i < graph->parameters->len; i++)
    {
      if (user != NULL && i >= anf_node_first_capture (user))
        g_string_printf (spelling, "capture %u", anf_node_passed_arg (user, i)->index);
      else
        g_string_printf (spelling, "parameter %u", i);
      g_hash_table_insert (of_nodes, anf_graph_parameter (graph, i),
                           GUINT_TO_POINTER (number (twins, spelling)));
    }
  for (AnfNode *node = graph->first; node != graph->last; node = node->next)
    {
      spell_node (twins, node, of_nodes, spelling);
      g_hash_table_insert (of_nodes, node, GUINT_TO_POINTER (number (twins, spelling)));
    }
  for (guint i = 0; i < anf_node_n_args (graph->last); i++)
    {
      guint result =
          GPOINTER_TO_UINT (g_hash_table_lookup (of_nodes, anf_node_arg (graph->last, i)));

      g_array_append_val (results, result);
    }
  return results;
}

/* Of all that twins must share: everything but the captures and a loop's outputs. */
static guint
number_likeness (AnfTwins *twins, const AnfNode *node, const GArray *results)
{
  g_autoptr (GString) spelling = g_string_new (anf_node_op (node)->name);
  guint n_shared = anf_node_is_loop (node) ? anf_node_n_states (node) : results->len;
  guint body = anf_node_first_passed_arg (node) - 1;

  g_string_append_printf (spelling, " %u", number_list (twins, results, n_shared));
  for (guint i = 0; i <= body + anf_node_first_capture (node); i++)
    if (anf_node_is_value (anf_node_arg (node, i)))
      g_string_append_printf (spelling, " %%%u", anf_node_arg (node, i)->index);
    else if (i < body)
      {
        g_autoptr (GArray) of_graph = number_results (twins, anf_node_arg (node, i)->target, node);

        g_string_append_printf (spelling, " @%u", number_list (twins, of_graph, of_graph->len));
      }
  return number (twins, spelling);
}

/* Which result of @full is result @i of @part, or -1. */
static gint
find_result (const Twin *full, const Twin *part, guint i)
{
  guint n_states = anf_node_n_states (part->node);

  if (i < n_states)
    return (gint) i;
  for (guint k = n_states; k < full->results->len; k++)
    if (g_array_index (full->results, guint, k) == g_array_index (part->results, guint, i)
        && anf_loop_output_is_ragged (full->node, k) == anf_loop_output_is_ragged (part->node, i))
      return (gint) k;
  return -1;
}

static gboolean
covers (const Twin *full, const Twin *part)
{
  for (guint i = 0; i < part->results->len; i++)
    {
      gint k = find_result (full, part, i);

      if (k < 0
          || !anf_tensor_type_refines (&full->node->type->items[k], &part->node->type->items[i]))
        return FALSE;
    }
  return TRUE;
}

/* Then @later could stand where @earlier does. */
static gboolean
reads_no_more (const AnfNode *later, const AnfNode *earlier)
{
  g_autoptr (GHashTable) read = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < anf_node_n_passed (earlier); i++)
    g_hash_table_add (read, anf_node_passed_arg (earlier, i));
  for (guint i = 0; i < anf_node_n_passed (later); i++)
    if (!g_hash_table_contains (read, anf_node_passed_arg (later, i)))
      return FALSE;
  return TRUE;
}

/* @part goes with its last reader. */
static void
merge (AnfRewriter *rewriter, const Twin *full, const Twin *part)
{
  while (part->node->graph != NULL)
    {
      AnfNode *root = part->node->type->n_items == 1 ? part->node : part->node->uses->user,
              *item = full->node;
      AnfAttrs *attrs = NULL;

      anf_rewriter_begin (rewriter, "twin", root);
      if (full->node->type->n_items > 1)
        {
          anf_attrs_set_integer (
              &attrs, "index",
              find_result (full, part, anf_attrs_get_integer (root->attrs, "index", 0)));
          item = anf_rewriter_add_op (rewriter, &anf_op_tuple_get_item, attrs, 1, &item);
        }
      anf_rewriter_replace (rewriter, ANF_EVENT_MERGED, item);
    }
}

gboolean
anf_twins_merge (AnfTwins *twins, AnfRewriter *rewriter, AnfNode *node)
{
  Twin *later = g_new (Twin, 1), *earlier;
  g_autoptr (GHashTable) copies = g_hash_table_new (NULL, NULL);
  gpointer likeness;

  *later = (Twin){ node, number_results (twins, anf_node_body (node), node) };
  likeness = GUINT_TO_POINTER (number_likeness (twins, node, later->results));
  earlier = g_hash_table_lookup (twins->by_likeness, likeness);
  if (earlier == NULL || earlier->node->graph == NULL)
    {
      g_hash_table_insert (twins->by_likeness, likeness, later);
      return FALSE;
    }
  if (!covers (earlier, later) && covers (later, earlier) && reads_no_more (node, earlier->node)
      && !anf_rewriter_is_at_limit (rewriter))
    {
      Twin moved = { NULL, g_array_ref (later->results) };

      anf_rewriter_begin (rewriter, "twin", earlier->node);
      moved.node = anf_rewriter_add_clone (rewriter, node, copies);
      anf_rewriter_keep (rewriter);
      merge (rewriter, &moved, earlier);
      g_array_unref (earlier->results);
      *earlier = moved;
    }
  if (covers (earlier, later) && anf_rewriter_admit (rewriter, "twin", node))
    merge (rewriter, earlier, later);
  twin_free (later);
  return node->graph == NULL;
}
