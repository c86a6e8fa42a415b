/* A loop that makes no trip gives outputs without rows, whose other sizes are those that its first
 * trip would have given. So the body is typed for the very tensors that the loop was passed, and
 * small values are computed on the way, since they may be shapes. That makes the answer the same
 * whatever the passes have worked out. */
#include "runtime/loop.h"

#include "core/device.h"
#include "ir/ops/control.h"

/* Branches and loops within each other multiply the work. After this, declared types must do. */
#define MOST_STEPS 1000000

typedef struct
{
  GHashTable *known; /* a node -> an AnfOperand for each of its tensors */
  GPtrArray *values; /* for their memory */
  guint n_steps;
} Foresight;

static AnfOperand *foresee_graph (Foresight *foresight, const AnfGraph *graph,
                                  const AnfOperand *args);

static const AnfOperand *
recall (const Foresight *foresight, const AnfNode *node)
{
  return g_hash_table_lookup (foresight->known, node);
}

static AnfOperand *
as_declared (const AnfNode *node)
{
  AnfOperand *items = g_new0 (AnfOperand, MAX (node->type->n_items, 1));

  for (guint i = 0; i < node->type->n_items; i++)
    {
      items[i].type = node->type->items[i];
      items[i].type.layout = ANF_LAYOUT_PLAIN;
    }
  return items;
}

static AnfOperand *
list_args (const Foresight *foresight, const AnfNode *node)
{
  AnfOperand *args = g_new0 (AnfOperand, node->n_inputs);

  for (guint i = 1; i < node->n_inputs; i++)
    if (anf_node_is_value (anf_node_input (node, i)))
      args[i - 1] = *recall (foresight, anf_node_input (node, i));
  return args;
}

/* @result has the declared type, which it keeps if these arguments don't fit. */
static void
foresee_op (Foresight *foresight, const AnfCall *call, AnfOperand *result)
{
  gboolean is_computable = TRUE;
  AnfTensorType type;

  if (!anf_call_infer (call, &type, NULL))
    return;
  type.layout = ANF_LAYOUT_PLAIN;
  if (!anf_tensor_type_may_agree (&type, &result->type))
    return;
  result->type = type;
  for (guint i = 0; i < call->n_args; i++)
    is_computable &=
        anf_call_type (call, i) == NULL || anf_call_value (call, i) != NULL
        || (call->op == &anf_op_shape && anf_tensor_type_is_static (anf_call_type (call, i)));
  if (is_computable && anf_tensor_type_bytes (&type) <= ANF_LARGEST_FORESEEN_BYTES)
    {
      AnfTensor *value = anf_call_evaluate (call, NULL);

      g_ptr_array_add (foresight->values, value);
      result->value = value;
    }
}

/* Widens the first @n_items of @items to hold @others too, and returns whether any had to be. */
static gboolean
join (AnfOperand *items, const AnfOperand *others, guint n_items)
{
  gboolean is_wider = FALSE;

  for (guint i = 0; i < n_items; i++)
    {
      AnfOperand before = items[i];

      anf_tensor_type_join (&items[i].type, &others[i].type);
      items[i].value = NULL;
      is_wider |= before.value != NULL || !anf_tensor_type_equal (&before.type, &items[i].type);
    }
  return is_wider;
}

static AnfOperand *
foresee_if (Foresight *foresight, const AnfNode *node, const AnfTensor *condition,
            const AnfOperand *passed)
{
  const AnfGraph *branch = condition != NULL ? anf_if_choose (node, condition, NULL) : NULL;
  g_autofree AnfOperand *otherwise = NULL;
  AnfOperand *results;

  if (branch != NULL)
    return foresee_graph (foresight, branch, passed);
  results = foresee_graph (foresight, anf_node_arg (node, 1)->target, passed);
  otherwise = foresee_graph (foresight, anf_node_arg (node, 2)->target, passed);
  join (results, otherwise, node->type->n_items);
  return results;
}

/* Turns the sequences in @passed into their rows, and returns how many they have. */
static gint64
take_rows (const AnfNode *loop, AnfOperand *passed)
{
  gint64 n_rows = ANF_DIM_UNKNOWN;

  for (guint i = anf_node_n_states (loop); i < anf_node_first_capture (loop); i++)
    {
      AnfTensorType *type = &passed[i].type;

      n_rows = MAX (n_rows, type->dims[0]);
      memmove (type->dims, type->dims + 1, --type->rank * sizeof (gint64));
      passed[i].value = NULL;
    }
  return n_rows;
}

/* An inner loop may make any number of trips, so its states open until the body gives them back. */
static AnfOperand *
foresee_loop (Foresight *foresight, const AnfNode *loop, AnfOperand *passed)
{
  gint64 n_trips = take_rows (loop, passed);
  AnfOperand *results = NULL;

  do
    {
      g_free (results);
      results = foresee_graph (foresight, anf_node_body (loop), passed);
    }
  while (join (passed, results, anf_node_n_states (loop)));
  for (guint i = 0; i < loop->type->n_items; i++)
    if (i < anf_node_n_states (loop))
      results[i] = passed[i];
    else
      {
        AnfTensorType *type = &results[i].type;

        memmove (type->dims + 1, type->dims, type->rank++ * sizeof (gint64));
        type->dims[0] = n_trips;
        if (!anf_tensor_type_check (type, NULL))
          *type = loop->type->items[i];
        results[i].value = NULL;
      }
  return results;
}

static AnfOperand *
foresee_cnode (Foresight *foresight, const AnfNode *node)
{
  const AnfOp *op = anf_node_op (node);
  g_autofree AnfOperand *args = list_args (foresight, node);
  AnfOperand *passed = args + anf_node_first_passed_arg (node), *result;

  if (op == &anf_op_return)
    return g_steal_pointer (&args);
  if (op == &anf_op_tuple_get_item)
    return g_memdup2 (recall (foresight, anf_node_arg (node, 0))
                          + anf_attrs_get_integer (node->attrs, "index", 0),
                      sizeof (AnfOperand));
  if (op == &anf_op_fail || op == &anf_op_grad || anf_node_has_flag (node, ANF_OP_EFFECT)
      || ++foresight->n_steps > MOST_STEPS)
    return as_declared (node);
  if (op == &anf_op_if)
    return foresee_if (foresight, node, args[0].value, passed);
  if (anf_node_is_loop (node))
    return foresee_loop (foresight, node, passed);
  if (op == NULL || op == &anf_op_elementwise)
    return foresee_graph (foresight, op == NULL ? anf_node_callee (node) : anf_node_body (node),
                          passed);
  result = as_declared (node);
  foresee_op (foresight, &(AnfCall){ op, node->attrs, anf_node_n_args (node), args }, result);
  return result;
}

static void
remember (Foresight *foresight, const AnfNode *node, AnfOperand operand)
{
  g_hash_table_insert (foresight->known, (gpointer) node, g_memdup2 (&operand, sizeof operand));
}

static AnfOperand *
foresee_graph (Foresight *foresight, const AnfGraph *graph, const AnfOperand *args)
{
  for (guint i = 0; i < graph->parameters->len; i++)
    remember (foresight, anf_graph_parameter (graph, i), args[i]);
  for (AnfNode *node = graph->first; node != graph->last; node = node->next)
    if (node->kind == ANF_NODE_CONSTANT)
      remember (foresight, node, anf_operand_of (node->value));
    else
      g_hash_table_insert (foresight->known, node, foresee_cnode (foresight, node));
  return foresee_cnode (foresight, graph->last);
}

AnfType *
anf_loop_foresee_type (const AnfNode *loop, const AnfTensor *const *passed)
{
  AnfType *type = anf_type_new (loop->type->n_items, loop->type->items);
  g_autoptr (GHashTable) known = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autoptr (GPtrArray) values = anf_tensor_array_new ();
  g_autofree AnfOperand *args = g_new0 (AnfOperand, anf_node_n_passed (loop) + 1);
  g_autofree AnfOperand *rows = NULL;

  for (guint i = 0; i < anf_node_n_passed (loop); i++)
    args[i] = (AnfOperand){ anf_tensor_type_of (passed[i]),
                            anf_tensor_is_remote (passed[i]) ? NULL : passed[i] };
  take_rows (loop, args);
  for (guint i = anf_node_n_states (loop); i < type->n_items; i++)
    for (guint axis = 1; axis < type->items[i].rank; axis++)
      {
        if (type->items[i].dims[axis] >= 0)
          continue;
        if (rows == NULL)
          rows = foresee_graph (&(Foresight){ known, values }, anf_node_body (loop), args);
        type->items[i].dims[axis] = rows[i].type.dims[axis - 1];
      }
  return type;
}
