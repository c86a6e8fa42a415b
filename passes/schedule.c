/* Reorders a graph if that lowers the most bytes that are alive at once. Finding the best order is
 * NP-hard, so two good ones are tried: the present one and a depth-first one, each with every node
 * that frees as much as it takes moved up as far as it can go. */
#include "passes/passes.h"

#include "ir/ops/control.h"

typedef struct
{
  AnfNode *owner;  /* of its memory: itself, or what it is a view of */
  gint64 bytes;    /* of an owner */
  gint64 need;     /* an estimate of the peak while it is computed */
  guint n_readers; /* of an owner, through views too, that have yet to run */
  guint n_waiting; /* CNodes among its inputs that have yet to run */
  guint8 is_done;
  guint8 is_returned;
  guint8 state; /* of the depth-first walk */
} Value;

typedef struct
{
  const AnfGraph *graph;
  Value *values; /* by node */
  GPtrArray *order;
  gint64 alive;
  gint64 peak;
  gint64 least_peak; /* that any order has, since a node is alive with what it reads */
} Schedule;

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): @producer is a name to declare. */
#define FOREACH_PRODUCER(node, producer)                                                           \
  for (guint i_ = 1; i_ < (node)->n_inputs; i_++)                                                  \
    for (AnfNode *producer = anf_node_input (node, i_);                                            \
         producer != NULL && producer->kind == ANF_NODE_CNODE; producer = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

static Value *
value_of (const Schedule *schedule, const AnfNode *node)
{
  return &schedule->values[node->index];
}

static Value *
owner_of (const Schedule *schedule, const AnfNode *node)
{
  return value_of (schedule, value_of (schedule, node)->owner);
}

static void
begin (Schedule *schedule)
{
  schedule->order = g_ptr_array_new ();
  FOREACH_PRODUCER (schedule->graph->last, result)
    value_of (schedule, result)->is_returned = TRUE;

  anf_graph_foreach_node (schedule->graph, node)
    {
      Value *value = value_of (schedule, node);
      gboolean is_view = anf_node_has_flag (node, ANF_OP_VIEW);

      *value = (Value){ node, .is_returned = value->is_returned };
      if (is_view && anf_node_arg (node, 0)->kind == ANF_NODE_CNODE)
        value->owner = value_of (schedule, anf_node_arg (node, 0))->owner;
      if (node->kind == ANF_NODE_CNODE && !is_view && anf_type_is_static (node->type)
          && node != schedule->graph->last && !value->is_returned)
        value->need = value->bytes = anf_type_buffer_bytes (node->type);
      FOREACH_PRODUCER (node, producer)
        {
          owner_of (schedule, producer)->n_readers++;
          value->n_waiting++;
          value->need =
              MAX (value->need, MAX (value_of (schedule, producer)->need,
                                     owner_of (schedule, producer)->bytes + value->bytes));
        }
    }
}

/* The bytes that die when @node runs. With @commit, it has run. */
static gint64
release_inputs (const Schedule *schedule, const AnfNode *node, gboolean commit)
{
  gint64 freed = 0;

  FOREACH_PRODUCER (node, producer)
    if (--owner_of (schedule, producer)->n_readers == 0
        && owner_of (schedule, producer) != owner_of (schedule, node))
      freed += owner_of (schedule, producer)->bytes;
  if (!commit)
    FOREACH_PRODUCER (node, producer)
      owner_of (schedule, producer)->n_readers++;
  return freed;
}

static void
run_one (Schedule *schedule, AnfNode *node)
{
  Value *value = value_of (schedule, node);
  gint64 freed = release_inputs (schedule, node, TRUE);
  gboolean overwrites = anf_node_is_elementwise (node) && freed >= value->bytes;

  schedule->peak = MAX (schedule->peak, schedule->alive + (overwrites ? 0 : value->bytes));
  schedule->least_peak = MAX (schedule->least_peak, freed + (overwrites ? 0 : value->bytes));
  schedule->alive += (node->uses != NULL ? value->bytes : 0) - freed;
  value->is_done = TRUE;
  g_ptr_array_add (schedule->order, node);
}

/* Runs @first, and with @is_eager then whatever that lets run at no cost. */
static void
run (Schedule *schedule, AnfNode *first, gboolean is_eager)
{
  guint next = schedule->order->len;

  run_one (schedule, first);
  for (; is_eager && next < schedule->order->len; next++)
    anf_node_foreach_use ((AnfNode *) schedule->order->pdata[next], use)
      {
        Value *reader = value_of (schedule, use->user);

        if (--reader->n_waiting == 0 && !anf_node_has_effect (use->user)
            && release_inputs (schedule, use->user, FALSE) >= reader->bytes)
          run_one (schedule, use->user);
      }
}

/* Takes @wanted, an order of the CNodes. */
static Schedule
simulate (const AnfGraph *graph, Value *values, GPtrArray *wanted, gboolean is_eager)
{
  Schedule schedule = { graph, values };

  begin (&schedule);
  for (guint i = 0; i < wanted->len; i++)
    if (!value_of (&schedule, wanted->pdata[i])->is_done)
      run (&schedule, wanted->pdata[i], is_eager);
  g_ptr_array_unref (wanted);
  return schedule;
}

static GPtrArray *
order_as_it_is (const AnfGraph *graph)
{
  GPtrArray *order = g_ptr_array_new ();

  anf_graph_foreach_node (graph, node)
    if (node->kind == ANF_NODE_CNODE)
      g_ptr_array_add (order, node);
  return order;
}

/* The input that needs the most beyond what it leaves behind should go first. */
static gint
by_spare_need (gconstpointer a, gconstpointer b, gpointer values)
{
  const Value *first = (Value *) values + (*(AnfNode *const *) a)->index,
              *second = (Value *) values + (*(AnfNode *const *) b)->index;

  return (first->need - first->bytes > second->need - second->bytes)
         - (first->need - first->bytes < second->need - second->bytes);
}

/* @values has the needs. What nothing reads, effects among it, keeps its order. */
static GPtrArray *
order_depth_first (const AnfGraph *graph, Value *values)
{
  enum
  {
    UNSEEN,
    OPENED,
    LISTED
  };
  g_autoptr (GPtrArray) stack = g_ptr_array_new ();
  GPtrArray *order = g_ptr_array_new ();

  for (AnfNode *node = graph->last; node != NULL; node = node->previous)
    if (node->kind == ANF_NODE_CNODE && (node->uses == NULL || anf_node_has_effect (node)))
      g_ptr_array_add (stack, node);
  while (stack->len > 0)
    {
      AnfNode *node = stack->pdata[stack->len - 1];
      guint state = values[node->index].state, first = stack->len;

      if (state == OPENED)
        g_ptr_array_add (order, node);
      if (state != UNSEEN)
        g_ptr_array_set_size (stack, stack->len - 1);
      else
        {
          FOREACH_PRODUCER (node, producer)
            g_ptr_array_add (stack, producer);
          g_qsort_with_data (stack->pdata + first, stack->len - first, sizeof (gpointer),
                             by_spare_need, values);
        }
      values[node->index].state = MIN (state + 1, LISTED);
    }
  return order;
}

static void
schedule_graph (AnfRewriter *rewriter, const AnfGraph *graph, Value *values)
{
  Schedule best = simulate (graph, values, order_as_it_is (graph), FALSE);
  gint64 old_peak = best.peak;

  for (guint is_depth_first = FALSE; is_depth_first <= TRUE && best.peak > best.least_peak;
       is_depth_first++)
    {
      Schedule candidate = simulate (
          graph, values,
          is_depth_first ? order_depth_first (graph, values) : order_as_it_is (graph), TRUE);
      gboolean is_better = candidate.peak < best.peak;

      g_ptr_array_unref (is_better ? best.order : candidate.order);
      if (is_better)
        best = candidate;
    }
  if (best.peak < old_peak && anf_rewriter_admit (rewriter, "lower-peak", graph->last))
    anf_rewriter_reorder (rewriter, "lower-peak", best.order);
  g_ptr_array_unref (best.order);
}

gboolean
anf_pass_schedule (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  g_autofree Value *values = g_new0 (Value, compilation->module->n_indexes);

  for (guint i = 0; i < compilation->module->graphs->len; i++)
    if (!anf_graph_is_group (anf_module_graph (compilation->module, i)))
      schedule_graph (rewriter, anf_module_graph (compilation->module, i), values);
  return TRUE;
}
