#include "runtime/interpreter.h"

#include "core/host.h"
#include "ir/ops/control.h"
#include "runtime/loop.h"

/* No graph is recursive, so one slot for each node is enough. */
typedef struct
{
  GPtrArray *items; /* the node's tensors, while it has readers to come */
  guint n_readers;
} Slot;

static GPtrArray *run_graph (Slot *slots, const AnfGraph *graph, GPtrArray *args, GError **error);

static GPtrArray *
hold (AnfTensor *tensor)
{
  GPtrArray *items = anf_tensor_array_new ();

  g_ptr_array_add (items, anf_tensor_ref (tensor));
  return items;
}

static void
define (Slot *slots, const AnfNode *node, GPtrArray *items)
{
  Slot *slot = &slots[node->index];

  anf_node_foreach_use (node, use)
    slot->n_readers++;
  if (slot->n_readers > 0)
    slot->items = items;
  else
    g_ptr_array_unref (items);
}

/* NULL for an argument that is left out. */
static AnfTensor *
read_arg (const Slot *slots, const AnfNode *node, guint arg, guint item)
{
  const GPtrArray *items = slots[anf_node_input (node, arg + 1)->index].items;

  return items != NULL ? items->pdata[item] : NULL;
}

static GPtrArray *
collect_args (const Slot *slots, const AnfNode *node, guint first)
{
  GPtrArray *args = anf_tensor_array_new ();

  for (guint i = first; i < anf_node_n_args (node); i++)
    g_ptr_array_add (args, anf_tensor_ref (read_arg (slots, node, i, 0)));
  return args;
}

static GPtrArray *
run_op (const Slot *slots, const AnfNode *node, GError **error)
{
  g_autofree AnfOperand *args = g_new (AnfOperand, anf_node_n_args (node));
  g_autoptr (AnfTensor) result = NULL;

  for (guint i = 0; i < anf_node_n_args (node); i++)
    args[i] = anf_operand_of (read_arg (slots, node, i, 0));
  result = anf_call_evaluate (
      &(AnfCall){ anf_node_op (node), node->attrs, anf_node_n_args (node), args }, error);
  if (result != NULL)
    return hold (result);
  anf_node_locate_error (node, error);
  return NULL;
}

static gboolean
run_test (Slot *slots, const AnfNode *node, GPtrArray *args, gboolean *holds, GError **error)
{
  g_autoptr (GPtrArray) answer = run_graph (slots, anf_node_arg (node, 0)->target, args, error);

  return answer != NULL && anf_condition_read (node, answer->pdata[0], holds, error);
}

/* Takes @tensor. */
static void
replace (GPtrArray *tensors, guint i, AnfTensor *tensor)
{
  anf_tensor_unref (tensors->pdata[i]);
  tensors->pdata[i] = tensor;
}

/* Leaves the new states in @args. */
static gboolean
run_trip (Slot *slots, const AnfNode *node, gint64 trip, GPtrArray *args, GArray *stacks,
          GError **error)
{
  g_autoptr (GPtrArray) returned = NULL;

  for (guint i = anf_node_n_states (node); i < anf_node_first_capture (node); i++)
    {
      AnfTensor *sequence = read_arg (slots, node, anf_node_first_passed_arg (node) + i, 0), row;

      anf_sequence_row (sequence, trip, &row);
      replace (args, i,
               anf_tensor_new_wrapping (row.dtype, row.rank, row.dims, row.data,
                                        anf_tensor_ref (sequence),
                                        (GDestroyNotify) anf_tensor_unref));
    }
  returned = run_graph (slots, anf_node_body (node), args, error);
  for (guint i = 0; returned != NULL && i < returned->len; i++)
    if (i < anf_node_n_states (node))
      replace (args, i, anf_tensor_ref (returned->pdata[i]));
    else if (!anf_stack_push (&g_array_index (stacks, AnfStack, i), returned->pdata[i], error))
      return anf_node_locate_error (node, error);
  return returned != NULL;
}

static GPtrArray *
run_loop (Slot *slots, const AnfNode *node, GPtrArray *args, GError **error)
{
  g_autoptr (GArray) stacks = anf_stacks_new (node->type->n_items);
  g_autoptr (AnfType) type = NULL;
  gint64 n_trips = -1, trip;

  for (guint i = anf_node_n_states (node); i < anf_node_first_capture (node); i++)
    if (!anf_sequence_check (args->pdata[i], &n_trips, error))
      {
        anf_node_locate_error (node, error);
        return NULL;
      }
  for (trip = 0;; trip++)
    {
      gboolean goes_on = trip < n_trips;

      if (n_trips < 0 && !run_test (slots, node, args, &goes_on, error))
        return NULL;
      if (!goes_on)
        break;
      if (!anf_host_poll (error) || !run_trip (slots, node, trip, args, stacks, error))
        return NULL;
    }

  type = trip == 0 ? anf_loop_foresee_type (node, (const AnfTensor **) args->pdata)
                   : anf_type_ref (node->type);
  g_ptr_array_set_size (args, anf_node_n_states (node));
  for (guint i = args->len; i < stacks->len; i++)
    g_ptr_array_add (args,
                     anf_stack_finish (&g_array_index (stacks, AnfStack, i), &type->items[i]));
  return g_ptr_array_ref (args);
}

static GPtrArray *
run_cnode (Slot *slots, const AnfNode *node, GError **error)
{
  const AnfOp *op = anf_node_op (node);
  const AnfGraph *callee = anf_node_callee (node);
  g_autoptr (GPtrArray) args = NULL;

  if (op == &anf_op_return)
    return collect_args (slots, node, 0);
  if (op == &anf_op_fail)
    {
      anf_fail_raise (node, error);
      return NULL;
    }
  if (op == &anf_op_tuple_get_item)
    return hold (read_arg (slots, node, 0, anf_attrs_get_integer (node->attrs, "index", 0)));
  if (op != NULL && op->n_graphs == 0)
    return run_op (slots, node, error);

  args = collect_args (slots, node, anf_node_first_passed_arg (node));
  if (anf_node_is_loop (node))
    return run_loop (slots, node, args, error);
  if (op != NULL)
    callee = op == &anf_op_if ? anf_if_choose (node, read_arg (slots, node, 0, 0), error)
                              : anf_node_body (node);
  return callee != NULL ? run_graph (slots, callee, args, error) : NULL;
}

static GPtrArray *
run_graph (Slot *slots, const AnfGraph *graph, GPtrArray *args, GError **error)
{
  for (guint i = 0; i < graph->parameters->len; i++)
    define (slots, anf_graph_parameter (graph, i), hold (args->pdata[i]));
  for (const AnfNode *node = graph->first;; node = node->next)
    {
      GPtrArray *items =
          node->kind == ANF_NODE_CONSTANT ? hold (node->value) : run_cnode (slots, node, error);

      if (items == NULL)
        return NULL;
      for (guint i = 1; i < node->n_inputs; i++)
        {
          Slot *slot = &slots[anf_node_input (node, i)->index];

          if (slot->items != NULL && --slot->n_readers == 0)
            g_clear_pointer (&slot->items, g_ptr_array_unref);
        }
      if (node == graph->last)
        return items;
      define (slots, node, items);
    }
}

/* An output may be an input or a weight, which the caller must not be able to change. */
static GPtrArray *
copy_all (GPtrArray *tensors, GError **error)
{
  g_autoptr (GPtrArray) copies = anf_tensor_array_new ();

  for (guint i = 0; i < tensors->len; i++)
    {
      g_ptr_array_add (copies, anf_tensor_copy (tensors->pdata[i], error));
      if (copies->pdata[i] == NULL)
        return NULL;
    }
  return g_steal_pointer (&copies);
}

GPtrArray *
anf_interpret (const AnfModule *module, AnfTensor *const *inputs, GError **error)
{
  g_autofree Slot *slots = g_new0 (Slot, module->n_indexes);
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  g_autoptr (GPtrArray) outputs = NULL;

  for (guint i = 0; i < module->entry->parameters->len; i++)
    g_ptr_array_add (args, inputs[i]);
  outputs = run_graph (slots, module->entry, args, error);
  for (guint i = 0; i < module->n_indexes; i++)
    g_clear_pointer (&slots[i].items, g_ptr_array_unref);
  return outputs != NULL ? copy_all (outputs, error) : NULL;
}
