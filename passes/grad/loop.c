/* The forward loop gains outputs, which stack what the gradient reads of each trip. A Foreach then
 * goes through those rows from the last to the first. Its states are the gradients of the forward
 * states, and the sums of those of the captures. */
#include "passes/grad/backward.h"

#include "core/error.h"
#include "ir/build.h"
#include "ir/gradients/derivation.h"
#include "ir/ops/control.h"

typedef struct
{
  AnfBackward *outer;
  AnfNode *node;
  AnfGradient *seeds; /* those of its results */
  guint n_states;
  guint first_capture;
  const gboolean *active; /* for what it passes */

  AnfBackward *trip;
  GPtrArray *parameters; /* of the backward body, in their final order */
  GPtrArray *seed_rows;  /* those that take a row of a seed, or NULL, for each result */
} Loop;

/* A symbol has one size on all trips. */
static gboolean
sizes_may_change (const AnfTensorType *type)
{
  for (guint axis = 0; axis < type->rank; axis++)
    if (type->dims[axis] == ANF_DIM_UNKNOWN)
      return TRUE;
  return FALSE;
}

static gboolean
is_sequence (const Loop *loop, guint position)
{
  return position >= loop->n_states && position < loop->first_capture;
}

static gboolean
is_carried (const Loop *loop, guint position)
{
  return loop->active[position] && !is_sequence (loop, position);
}

static gboolean
is_passed_in (const Loop *loop, const AnfNode *value)
{
  return value->kind == ANF_NODE_PARAMETER && value->position >= loop->n_states;
}

static gboolean
is_capture (const Loop *loop, const AnfNode *value)
{
  return value->kind == ANF_NODE_PARAMETER && value->position >= loop->first_capture;
}

/* What is the same on every trip is computed again rather than stacked. */
static void
repeat_invariants (const Loop *loop)
{
  AnfBackward *trip = loop->trip;
  const AnfGraph *body = trip->forward->graph;

  for (guint i = loop->first_capture; i < body->parameters->len; i++)
    {
      AnfNode *capture = anf_graph_parameter (body, i);

      g_array_append_val (
          trip->loans,
          ((AnfLoan){ anf_graph_draft_repeat (trip->draft, capture, trip->fetched), capture }));
    }
  anf_graph_foreach_node (body, node)
    {
      gboolean is_invariant = node->kind == ANF_NODE_CONSTANT
                              || (anf_node_op (node)->eval != NULL && !anf_node_has_effect (node));

      for (guint i = 0; is_invariant && i < anf_node_n_args (node); i++)
        is_invariant = anf_node_arg (node, i) == NULL
                       || g_hash_table_contains (trip->fetched, anf_node_arg (node, i));
      if (is_invariant)
        anf_graph_draft_repeat (trip->draft, node, trip->fetched);
    }
}

static void
seed_trip (Loop *loop)
{
  AnfBackward *trip = loop->trip;
  const AnfNode *returner = trip->forward->returner;

  for (guint i = 0; i < anf_node_n_passed (loop->node); i++)
    if (is_carried (loop, i))
      {
        const AnfNode *passed = anf_graph_parameter (trip->forward->graph, i);
        AnfNode *carried =
            anf_graph_draft_add_parameter (trip->draft, anf_node_tensor_type (passed));
        g_autofree char *name = g_strconcat ("grad_", passed->name, NULL);

        anf_node_set_name (carried, name);
        g_ptr_array_add (loop->parameters, carried);
        anf_backward_add (trip, i < loop->n_states ? anf_node_arg (returner, i) : passed, 0,
                          (AnfGradient){ carried });
      }
  g_ptr_array_set_size (loop->seed_rows, (gint) anf_node_n_args (returner));
  for (guint i = loop->n_states; i < loop->seed_rows->len; i++)
    if (loop->seeds[i].value != NULL)
      {
        AnfNode *output = anf_node_arg (returner, i);
        AnfNode *row = loop->seed_rows->pdata[i] =
            anf_graph_draft_add_parameter (trip->draft, anf_node_tensor_type (output));

        if (anf_loop_output_is_ragged (loop->node, i))
          row = anf_backward_trim (trip, row, output);
        anf_backward_add (trip, output, 0, (AnfGradient){ row });
      }
}

/* Its results are the states that it carries, and then the rows of the sequences' gradients. */
static gboolean
write_backward_body (Loop *loop, GError **error)
{
  AnfBackward *trip = loop->trip;
  g_autoptr (GPtrArray) results = g_ptr_array_new ();

  trip->draft->cause = loop->node;
  repeat_invariants (loop);
  seed_trip (loop);
  if (!anf_backward_run (trip, error))
    return FALSE;
  trip->draft->cause = loop->node;
  for (guint i = 0; i < anf_node_n_passed (loop->node); i++)
    if (is_carried (loop, i))
      g_ptr_array_add (results,
                       anf_backward_total (trip, anf_graph_parameter (trip->forward->graph, i)));
  for (guint i = loop->n_states; i < loop->first_capture; i++)
    if (loop->active[i])
      g_ptr_array_add (results,
                       anf_backward_total (trip, anf_graph_parameter (trip->forward->graph, i)));
  anf_graph_draft_close (trip->draft, results);
  return TRUE;
}

static AnfTensorType
stacked_type (const Loop *loop, AnfTensorType row)
{
  memmove (row.dims + 1, row.dims, row.rank++ * sizeof (gint64));
  row.dims[0] =
      loop->first_capture > loop->n_states
          ? anf_node_tensor_type (anf_node_passed_arg (loop->node, loop->n_states))->dims[0]
          : ANF_DIM_UNKNOWN;
  return row;
}

/* Ends the forward body with the loans that must be stacked. A While stacks at least one value, so
 * that its trips can be counted. Gives the new loop's @types and @attrs. */
static gboolean
close_forward_body (const Loop *loop, GArray *types, AnfAttrs **attrs, GError **error)
{
  AnfBackward *trip = loop->trip;
  g_autoptr (GPtrArray) results = anf_graph_draft_list_results (trip->forward);
  gint64 n_ragged = anf_attrs_get_integer (*attrs, "ragged", 0);

  trip->forward->cause = loop->node;
  for (guint i = 0; i < trip->loans->len; i++)
    {
      AnfLoan *loan = &g_array_index (trip->loans, AnfLoan, i);

      if (loan->parameter->uses == NULL || is_passed_in (loop, loan->value))
        continue;
      loan->result = loop->n_states;
      while (loan->result < loop->node->type->n_items
             && results->pdata[loan->result] != loan->value)
        loan->result++;
      if (loan->result < loop->node->type->n_items)
        continue;
      loan->result = results->len;
      g_ptr_array_add (results, loan->value);
    }
  if (results->len == loop->n_states && loop->first_capture == loop->n_states)
    g_ptr_array_add (results, anf_graph_draft_add_constant (
                                  trip->forward, anf_tensor_new_scalar (ANF_DTYPE_BOOL, 1)));

  g_array_append_vals (types, loop->node->type->items, loop->node->type->n_items);
  for (guint i = types->len; i < results->len; i++)
    {
      AnfTensorType type = *anf_node_tensor_type (results->pdata[i]);

      if (type.rank == ANF_MAX_RANK)
        {
          g_set_error (
              error, ANF_ERROR, ANF_ERROR_UNSUPPORTED,
              "the gradient stacks this value, which is then over the limit of %d dimensions",
              ANF_MAX_RANK);
          return anf_node_blame (anf_expansion_origin (trip->draft->expansion, results->pdata[i]),
                                 error);
        }
      n_ragged += n_ragged > 0 || sizes_may_change (&type);
      type = stacked_type (loop, type);
      g_array_append_val (types, type);
    }
  if (n_ragged > 0)
    anf_attrs_set_integer (attrs, "ragged", n_ragged);
  anf_graph_draft_close (trip->forward, results);
  return TRUE;
}

/* Within a backward body, an inner loop runs again, so that no stack is stacked in turn. */
static gboolean
runs_again (const Loop *loop)
{
  return loop->outer->draft != loop->outer->forward;
}

static AnfNode *
add_recording_loop (const Loop *loop, GError **error)
{
  g_autoptr (GArray) types = g_array_new (FALSE, FALSE, sizeof (AnfTensorType));
  g_autoptr (AnfAttrs) attrs = anf_attrs_copy (loop->node->attrs);
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  AnfGraphDraft home = *loop->outer->draft;
  AnfNode *recording;

  if (!close_forward_body (loop, types, &attrs, error))
    return NULL;
  if (anf_node_op (loop->node) == &anf_op_while)
    {
      const AnfGraph *test = anf_node_arg (loop->node, 0)->target;
      AnfGraphDraft copy = anf_graph_draft_new (home.expansion, test, "forward");

      if (!anf_graph_draft_copy (&copy, test, runs_again (loop), error))
        return NULL;
      g_ptr_array_add (args, copy.graph->node);
    }
  g_ptr_array_add (args, loop->trip->forward->graph->node);
  for (guint i = 0; i < anf_node_n_passed (loop->node); i++)
    g_ptr_array_add (args, anf_backward_fetch (loop->outer, anf_node_passed_arg (loop->node, i)));
  home.is_backward = runs_again (loop);
  recording = anf_graph_draft_add_control (&home, anf_node_op (loop->node),
                                           g_steal_pointer (&attrs), types, args);
  recording->name = loop->node->name;
  return recording;
}

static AnfNode *
reverse_rows (AnfGraphDraft *draft, AnfNode *stack)
{
  AnfNode *back = anf_graph_draft_add_index (draft, -1);
  AnfNode *end = anf_graph_draft_add_index (draft, G_MININT64);

  return anf_graph_draft_add_op (
      draft, &anf_op_slice, NULL, anf_node_tensor_type (stack), 5,
      (AnfNode *[]){ stack, back, end, anf_graph_draft_add_index (draft, 0), back });
}

static void
pass_states (const Loop *loop, AnfNode *recording, GPtrArray *args)
{
  AnfGraphDraft *draft = loop->outer->draft;

  for (guint i = 0; i < anf_node_n_passed (loop->node); i++)
    {
      AnfNode *like, *shape;

      if (!is_carried (loop, i))
        continue;
      if (i < loop->n_states && loop->seeds[i].value != NULL)
        {
          g_ptr_array_add (args, anf_backward_settle (loop->outer, &loop->seeds[i]));
          continue;
        }
      like = i < loop->n_states ? anf_graph_draft_add_item (draft, recording, i)
                                : anf_node_passed_arg (recording, i);
      shape = anf_graph_draft_add_shape (draft, like);
      g_ptr_array_add (args,
                       anf_graph_draft_add_filled (draft, anf_node_tensor_type (like), shape, 0));
    }
}

static void
pass_sequences (const Loop *loop, AnfNode *recording, GPtrArray *args)
{
  AnfGraphDraft *draft = loop->outer->draft;
  guint first = args->len;

  for (guint i = 0; i < loop->trip->loans->len; i++)
    {
      const AnfLoan *loan = &g_array_index (loop->trip->loans, AnfLoan, i);

      if (loan->parameter->uses == NULL || is_capture (loop, loan->value))
        continue;
      g_ptr_array_add (loop->parameters, loan->parameter);
      g_ptr_array_add (
          args,
          reverse_rows (draft, is_passed_in (loop, loan->value)
                                   ? anf_node_passed_arg (recording, loan->value->position)
                                   : anf_graph_draft_add_item (draft, recording, loan->result)));
    }
  for (guint i = 0; i < loop->seed_rows->len; i++)
    if (loop->seed_rows->pdata[i] != NULL)
      {
        g_ptr_array_add (loop->parameters, loop->seed_rows->pdata[i]);
        g_ptr_array_add (args,
                         reverse_rows (draft, anf_backward_settle (loop->outer, &loop->seeds[i])));
      }
  if (args->len == first)
    {
      /* Any rows will do to count the trips. */
      AnfNode *rows = loop->first_capture > loop->n_states
                          ? anf_node_passed_arg (recording, loop->n_states)
                          : anf_graph_draft_add_item (draft, recording, loop->n_states);
      AnfTensorType row = *anf_node_tensor_type (rows);

      memmove (row.dims, row.dims + 1, --row.rank * sizeof (gint64));
      loop->trip->draft->cause = loop->node;
      g_ptr_array_add (loop->parameters, anf_graph_draft_add_parameter (loop->trip->draft, &row));
      g_ptr_array_add (args, rows);
    }
}

static AnfNode *
add_backward_loop (const Loop *loop, AnfNode *recording)
{
  g_autoptr (GArray) types = g_array_new (FALSE, FALSE, sizeof (AnfTensorType));
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  guint n_carried = loop->parameters->len;
  AnfAttrs *attrs = anf_attrs_of_integer ("states", n_carried);

  g_ptr_array_add (args, loop->trip->draft->graph->node);
  pass_states (loop, recording, args);
  pass_sequences (loop, recording, args);
  anf_attrs_set_integer (&attrs, "sequences", loop->parameters->len - n_carried);
  for (guint i = 0; i < loop->trip->loans->len; i++)
    {
      const AnfLoan *loan = &g_array_index (loop->trip->loans, AnfLoan, i);

      if (loan->parameter->uses == NULL || !is_capture (loop, loan->value))
        continue;
      g_ptr_array_add (loop->parameters, loan->parameter);
      g_ptr_array_add (args, anf_node_passed_arg (recording, loan->value->position));
    }
  anf_graph_draft_keep_parameters (loop->trip->draft, loop->parameters);

  for (guint i = 0; i < anf_node_n_passed (recording); i++)
    if (is_carried (loop, i))
      g_array_append_vals (types, anf_node_tensor_type (anf_node_passed_arg (recording, i)), 1);
  for (guint i = loop->n_states; i < loop->first_capture; i++)
    if (loop->active[i])
      g_array_append_vals (types, anf_node_tensor_type (anf_node_passed_arg (recording, i)), 1);
  return anf_graph_draft_add_control (loop->outer->draft, &anf_op_foreach, attrs, types, args);
}

/* The condition that the loop's results have any gradient. */
static AnfNode *
is_seeded (const Loop *loop)
{
  AnfNode *condition = NULL;
  gboolean is_first = TRUE;

  for (const AnfGradient *seed = loop->seeds; seed < loop->seeds + loop->node->type->n_items;
       seed++)
    if (seed->value != NULL)
      {
        condition = is_first ? seed->condition
                             : anf_backward_join_conditions (loop->outer, &anf_op_or, condition,
                                                             seed->condition);
        is_first = FALSE;
      }
  return condition;
}

/* The condition that the Foreach @gradients makes any trip. */
static AnfNode *
makes_trips (AnfGraphDraft *draft, const AnfNode *gradients)
{
  AnfNode *rows = anf_node_passed_arg (gradients, anf_node_n_states (gradients)), *args[2];

  if (anf_node_tensor_type (rows)->dims[0] > 0)
    return NULL;
  args[0] = anf_graph_draft_add_shape (draft, rows);
  args[1] = anf_graph_draft_add_constant (draft, anf_tensor_new_scalar (ANF_DTYPE_INT64, 0));
  args[0] =
      anf_graph_draft_add_op (draft, &anf_op_gather, NULL, anf_node_tensor_type (args[1]), 2, args);
  return anf_graph_draft_add_op (draft, &anf_op_greater, NULL, &(AnfTensorType){ ANF_DTYPE_BOOL },
                                 2, args);
}

static void
hand_out (const Loop *loop, AnfNode *gradients)
{
  AnfGraphDraft *draft = loop->outer->draft;
  guint next_state = 0, next_stack = anf_node_n_states (gradients);
  AnfNode *seeded = is_seeded (loop);
  AnfNode *ran = anf_backward_join_conditions (loop->outer, &anf_op_and, seeded,
                                               makes_trips (draft, gradients));

  for (guint i = 0; i < anf_node_n_passed (loop->node); i++)
    {
      AnfNode *passed = anf_node_passed_arg (loop->node, i), *gradient;

      if (!loop->active[i])
        continue;
      gradient =
          is_sequence (loop, i)
              ? reverse_rows (draft, anf_graph_draft_add_item (draft, gradients, next_stack++))
              : anf_graph_draft_add_item (draft, gradients, next_state++);
      /* Without a trip, the sizes of the rows may be lost. And a state's may be more open. */
      if (is_sequence (loop, i)
              ? !anf_type_is_static (passed->type)
              : i < loop->n_states && sizes_may_change (&loop->node->type->items[i]))
        gradient = anf_graph_draft_add_op (
            draft, &anf_op_reshape, anf_attrs_of_integer ("allowzero", 1),
            anf_node_tensor_type (passed), 2,
            (AnfNode *[]){ gradient, anf_backward_fetch_shape (loop->outer, passed) });
      anf_backward_add (
          loop->outer, passed, 0,
          (AnfGradient){ gradient,
                         i < loop->n_states && loop->seeds[i].value != NULL ? seeded : ran,
                         seeded != NULL });
    }
}

/* Puts @recording in the place of the plain loop. */
static void
take_over (const Loop *loop, AnfNode *recording)
{
  AnfGraphDraft home = *loop->outer->forward;
  AnfNode *plain = loop->node, *replacement = recording;

  home.is_backward = FALSE;
  if (plain->type->n_items == 1 && recording->type->n_items > 1)
    replacement = anf_graph_draft_add_item (&home, recording, 0);
  anf_node_move_before (recording, plain);
  anf_node_move_before (replacement, plain);
  for (AnfUse *use; (use = plain->uses) != NULL;)
    anf_node_set_input (use->user, use - use->user->inputs, replacement);
  anf_graph_draft_remove (&home, plain);
}

gboolean
anf_backward_through_loop (AnfBackward *backward, AnfNode *node, GError **error)
{
  const AnfGraph *body = anf_node_body (node);
  AnfGraphDraft forward = anf_graph_draft_new (backward->draft->expansion, body, "forward");
  AnfGraphDraft draft = anf_graph_draft_new (backward->draft->expansion, body, "backward");
  g_autoptr (GPtrArray) parameters = g_ptr_array_new ();
  g_autoptr (GPtrArray) seed_rows = g_ptr_array_new ();
  g_autofree gboolean *active = anf_backward_find_active (backward, node);
  g_auto (AnfBackward) trip = { 0 };
  AnfNode *recording;
  Loop loop;

  loop = (Loop){ backward,
                 node,
                 anf_backward_gradients_of (backward, node),
                 anf_node_n_states (node),
                 anf_node_first_capture (node),
                 active,
                 &trip,
                 parameters,
                 seed_rows };
  if (!anf_graph_draft_copy (&forward, body, runs_again (&loop), error))
    return FALSE;
  trip = anf_backward_new (&forward, &draft, active);
  recording = write_backward_body (&loop, error) ? add_recording_loop (&loop, error) : NULL;
  if (recording == NULL)
    return FALSE;
  hand_out (&loop, add_backward_loop (&loop, recording));
  if (!runs_again (&loop))
    take_over (&loop, recording);
  return TRUE;
}
