#include "ir/ops/control.h"

#include "core/text.h"
#include "ir/ops/rules.h"

gboolean
anf_node_owns_its_graphs (const AnfNode *node)
{
  gboolean has_graphs = FALSE;

  for (guint i = 0; i < node->n_inputs; i++)
    {
      if (anf_node_input (node, i)->kind != ANF_NODE_GRAPH)
        continue;
      has_graphs = TRUE;
      anf_node_foreach_use (anf_node_input (node, i), use)
        if (use->user != node)
          return FALSE;
    }
  return has_graphs;
}

gboolean
anf_loop_check_counts (const AnfNode *node, GError **error)
{
  gint64 n_states = anf_attrs_get_integer (node->attrs, "states", 0),
         n_sequences = anf_attrs_get_integer (node->attrs, "sequences", 0);
  gint64 n_passed = anf_node_n_passed (node);

  if (n_states < 0 || n_states > n_passed || n_sequences < 0 || n_sequences > n_passed - n_states)
    return anf_fail (error, ANF_ERROR_INVALID,
                     "it has too few arguments for its states and sequences");
  return anf_node_op (node) != &anf_op_foreach || n_sequences > 0
         || anf_fail (error, ANF_ERROR_INVALID, "it needs at least one sequence");
}

AnfType *
anf_node_passed_types (const AnfNode *node, GError **error)
{
  g_autoptr (AnfType) passed = anf_type_new (anf_node_n_passed (node), NULL);

  for (guint i = 0; i < passed->n_items; i++)
    {
      AnfTensorType *type = &passed->items[i];

      *type = *anf_node_tensor_type (anf_node_passed_arg (node, i));
      if (anf_node_op (node) == &anf_op_elementwise)
        type->layout = ANF_LAYOUT_PLAIN;
      if (i >= anf_node_first_capture (node))
        continue;
      if (type->layout != ANF_LAYOUT_PLAIN)
        return anf_fail_null (error, ANF_ERROR_TYPE,
                              "states and sequences must have the plain layout");
      if (i < anf_node_n_states (node))
        continue;
      if (type->rank == 0)
        return anf_fail_null (error, ANF_ERROR_TYPE, "a sequence must have at least one dimension");
      memmove (type->dims, type->dims + 1, --type->rank * sizeof (gint64));
    }
  return g_steal_pointer (&passed);
}

AnfType *
anf_graph_infer_application (const AnfGraph *graph, const AnfNode *node, GError **error)
{
  g_autoptr (AnfType) passed = anf_node_passed_types (node, error);

  if (passed == NULL)
    return NULL;
  for (guint i = 0; i < passed->n_items; i++)
    if (!anf_parameter_check (anf_graph_parameter (graph, i), &passed->items[i],
                              anf_tensor_type_refines, error))
      return NULL;
  return anf_type_ref (graph->last->type);
}

gboolean
anf_parameter_check (const AnfNode *parameter, const AnfTensorType *given,
                     gboolean (*fits) (const AnfTensorType *, const AnfTensorType *),
                     GError **error)
{
  g_autofree char *expected = NULL;
  g_autofree char *found = NULL;

  if (parameter->type == NULL || fits (given, anf_node_tensor_type (parameter)))
    return TRUE;
  expected = anf_type_to_string (parameter->type);
  found = anf_tensor_type_to_string (given);
  return anf_fail (error, ANF_ERROR_TYPE, "parameter %%%s of @%s is %s, but it is given %s",
                   parameter->id, parameter->graph->name, expected, found);
}

static gboolean
check_condition (const AnfType *condition, GError **error)
{
  gboolean is_one_bool = condition->n_items == 1 && condition->items[0].dtype == ANF_DTYPE_BOOL;

  for (guint i = 0; is_one_bool && i < condition->items[0].rank; i++)
    is_one_bool = anf_dims_may_agree (condition->items[0].dims[i], 1);
  return is_one_bool || anf_fail (error, ANF_ERROR_TYPE, "the condition must be a single bool");
}

gboolean
anf_condition_read (const AnfNode *node, const AnfTensor *condition, gboolean *holds,
                    GError **error)
{
  if (condition->n_elements != 1)
    {
      g_set_error (error, ANF_ERROR, ANF_ERROR_TYPE,
                   "the condition must be a single bool, but has %" G_GINT64_FORMAT " elements",
                   condition->n_elements);
      anf_node_locate_error (node, error);
      return FALSE;
    }
  *holds = anf_tensor_get_integer (condition, 0) != 0;
  return TRUE;
}

AnfGraph *
anf_if_choose (const AnfNode *node, const AnfTensor *condition, GError **error)
{
  gboolean holds;

  return anf_condition_read (node, condition, &holds, error)
             ? anf_node_arg (node, holds ? 1 : 2)->target
             : NULL;
}

static AnfType *
join_branches (const AnfType *taken, const AnfType *otherwise, GError **error)
{
  g_autoptr (AnfType) joined = anf_type_new (taken->n_items, taken->items);
  gboolean fit = taken->n_items == otherwise->n_items;
  g_autofree char *first = NULL;
  g_autofree char *second = NULL;

  for (guint i = 0; fit && i < joined->n_items; i++)
    fit = anf_tensor_type_join (&joined->items[i], &otherwise->items[i]);
  if (fit)
    return g_steal_pointer (&joined);
  first = anf_type_to_string (taken);
  second = anf_type_to_string (otherwise);
  return anf_fail_null (error, ANF_ERROR_TYPE,
                        "the branches give %s and %s; they must agree in count, dtype and rank",
                        first, second);
}

static AnfType *
infer_if (const AnfNode *node, GError **error)
{
  g_autoptr (AnfType) taken = NULL;
  g_autoptr (AnfType) otherwise = NULL;

  if (!check_condition (anf_node_arg (node, 0)->type, error))
    return NULL;
  taken = anf_graph_infer_application (anf_node_arg (node, 1)->target, node, error);
  if (taken == NULL)
    return NULL;
  otherwise = anf_graph_infer_application (anf_node_arg (node, 2)->target, node, error);
  return otherwise != NULL ? join_branches (taken, otherwise, error) : NULL;
}

static gboolean
count_trips (const AnfNode *node, gint64 *n_trips, GError **error)
{
  *n_trips = ANF_DIM_UNKNOWN;
  for (guint i = anf_node_n_states (node); i < anf_node_first_capture (node); i++)
    {
      gint64 length = anf_node_tensor_type (anf_node_passed_arg (node, i))->dims[0];

      if (!anf_dims_may_agree (*n_trips, length))
        return anf_fail (error, ANF_ERROR_TYPE,
                         "the sequences have %" G_GINT64_FORMAT " and %" G_GINT64_FORMAT " rows",
                         *n_trips, length);
      if (*n_trips < 0)
        *n_trips = length;
    }
  return TRUE;
}

/* Checks that @graph takes the states that a trip leaves. */
static gboolean
takes_states (const AnfGraph *graph, const AnfType *trip, guint n_states, GError **error)
{
  if (trip->n_items < n_states)
    return anf_fail (error, ANF_ERROR_TYPE, "the body must return its %u state%s first", n_states,
                     anf_plural (n_states));
  for (guint i = 0; i < n_states; i++)
    if (!anf_parameter_check (anf_graph_parameter (graph, i), &trip->items[i],
                              anf_tensor_type_refines, error))
      {
        g_prefix_error (error, "a state must keep its dtype and rank from trip to trip: ");
        return FALSE;
      }
  return TRUE;
}

static AnfType *
infer_loop (const AnfNode *node, GError **error)
{
  const AnfGraph *body = anf_node_body (node);
  g_autoptr (AnfType) trip = anf_graph_infer_application (body, node, error);
  g_autoptr (AnfType) result = NULL;
  guint n_states = anf_node_n_states (node);
  gint64 n_trips;

  if (trip == NULL || !takes_states (body, trip, n_states, error)
      || !count_trips (node, &n_trips, error))
    return NULL;
  if ((guint64) anf_attrs_get_integer (node->attrs, "ragged", 0) > trip->n_items - n_states)
    return anf_fail_null (error, ANF_ERROR_INVALID,
                          "'ragged' must be from 0 to the number of outputs");
  result = anf_type_new (trip->n_items, trip->items);
  for (guint i = 0; i < n_states; i++)
    result->items[i] = *anf_node_tensor_type (anf_graph_parameter (body, i));
  for (AnfTensorType *stacked = result->items + n_states; stacked < result->items + result->n_items;
       stacked++)
    {
      if (stacked->rank == ANF_MAX_RANK)
        return anf_fail_null (error, ANF_ERROR_UNSUPPORTED,
                              "a stacked output is over the limit of %d dimensions", ANF_MAX_RANK);
      memmove (stacked->dims + 1, stacked->dims, stacked->rank++ * sizeof (gint64));
      stacked->dims[0] = n_trips;
      if (!anf_tensor_type_check (stacked, error))
        return NULL;
    }
  return g_steal_pointer (&result);
}

static AnfType *
infer_while (const AnfNode *node, GError **error)
{
  const AnfGraph *test = anf_node_arg (node, 0)->target;
  g_autoptr (AnfType) condition = anf_graph_infer_application (test, node, error);

  if (condition == NULL || !check_condition (condition, error)
      || !takes_states (test, anf_node_body (node)->last->type, anf_node_n_states (node), error))
    return NULL;
  return infer_loop (node, error);
}

static AnfType *
infer_elementwise (const AnfNode *node, GError **error)
{
  const AnfGraph *group = anf_node_body (node);
  g_autoptr (AnfType) result = anf_graph_infer_application (group, node, error);
  g_auto (AnfCall) call = { 0 };
  AnfTensorType type;

  if (result == NULL)
    return NULL;
  if (result->n_items != 1)
    return anf_fail_null (error, ANF_ERROR_TYPE, "a group must return one value");
  for (const AnfNode *member = group->first; member != group->last; member = member->next)
    if (member->kind == ANF_NODE_CNODE
            ? !anf_node_has_flag (member, ANF_OP_ELEMENTWISE)
            : anf_tensor_type_n_elements (anf_node_tensor_type (member)) != 1)
      return anf_fail_null (error, ANF_ERROR_INVALID,
                            "a group may hold only elementwise ops and single numbers, unlike %%%s",
                            member->id);
  call = anf_call_of_node (node);
  type = result->items[0];
  return anf_call_infer_layout (&call, &type, error) ? anf_type_new (1, &type) : NULL;
}

/* The last results are the new values of the parameters that 'updates' lists. */
static gboolean
check_updates (const AnfNode *node, const AnfType *results, GError **error)
{
  const AnfAttr *updates = anf_attrs_find (node->attrs, "updates");
  const AnfGraph *graph = node->graph;

  if (updates != NULL && (graph != graph->module->entry || updates->length > results->n_items))
    return anf_fail (error, ANF_ERROR_INVALID,
                     "only the entry can have 'updates', and it needs a result for each");
  for (guint i = 0; updates != NULL && i < updates->length; i++)
    {
      gint64 position = updates->integers[i];

      if (position < 0 || position >= graph->parameters->len)
        return anf_fail (error, ANF_ERROR_INVALID,
                         "there is no parameter %" G_GINT64_FORMAT " to update", position);
      if (!anf_parameter_check (anf_graph_parameter (graph, position),
                                &results->items[results->n_items - updates->length + i],
                                anf_tensor_type_may_agree, error))
        return FALSE;
    }
  return TRUE;
}

static AnfType *
infer_grad (const AnfNode *node, GError **error)
{
  g_autoptr (AnfType) own = anf_graph_infer_application (anf_node_body (node), node, error);
  g_autoptr (AnfType) result = NULL;
  const AnfAttr *wrt = anf_attrs_find (node->attrs, "wrt");

  if (own == NULL)
    return NULL;
  if (own->n_items == 0 || !anf_dtype_is_float (own->items[0].dtype))
    return anf_fail_null (error, ANF_ERROR_TYPE,
                          "the first result of @%s must be a float to have a gradient",
                          anf_node_body (node)->name);
  result = anf_type_new (own->n_items + wrt->length, NULL);
  memcpy (result->items, own->items, own->n_items * sizeof (AnfTensorType));
  for (guint i = 0; i < wrt->length; i++)
    {
      gint64 position = wrt->integers[i];
      AnfTensorType *gradient = &result->items[own->n_items + i];

      if (position < 0 || position >= anf_node_n_passed (node))
        return anf_fail_null (error, ANF_ERROR_INVALID,
                              "'wrt' lists %" G_GINT64_FORMAT
                              ", but @%s has %u parameter%s, counted from 0",
                              position, anf_node_body (node)->name, anf_node_n_passed (node),
                              anf_plural (anf_node_n_passed (node)));
      *gradient = *anf_node_tensor_type (anf_node_passed_arg (node, position));
      if (!anf_dtype_is_float (gradient->dtype) || gradient->layout != ANF_LAYOUT_PLAIN)
        return anf_fail_null (error, ANF_ERROR_TYPE,
                              "'wrt' lists %" G_GINT64_FORMAT
                              ", but only floats in the plain layout have gradients",
                              position);
    }
  return g_steal_pointer (&result);
}

static AnfType *
infer_return (const AnfNode *node, GError **error)
{
  g_autoptr (AnfType) type = anf_type_new (anf_node_n_args (node), NULL);
  const AnfAttr *names = anf_attrs_find (node->attrs, "names");

  if (names != NULL && names->length != type->n_items)
    return anf_fail_null (error, ANF_ERROR_INVALID, "'names' must have a name for each result");
  for (guint i = 0; i < type->n_items; i++)
    {
      type->items[i] = *anf_node_tensor_type (anf_node_arg (node, i));
      if (type->items[i].layout != ANF_LAYOUT_PLAIN)
        return anf_fail_null (error, ANF_ERROR_TYPE,
                              "results must have the plain layout; convert input %u with ToLayout",
                              i + 1);
    }
  return check_updates (node, type, error) ? g_steal_pointer (&type) : NULL;
}

static AnfType *
infer_tuple_get_item (const AnfNode *node, GError **error)
{
  const AnfType *tuple = anf_node_arg (node, 0)->type;
  gint64 index = anf_attrs_get_integer (node->attrs, "index", 0);

  if (tuple->n_items == 1)
    return anf_fail_null (error, ANF_ERROR_TYPE, "input 1 is not a tuple; use it as it is");
  if (index < 0 || index >= tuple->n_items)
    return anf_fail_null (error, ANF_ERROR_TYPE, "the tuple has no item %" G_GINT64_FORMAT, index);
  return anf_type_new (1, &tuple->items[index]);
}

static AnfType *
infer_fail (const AnfNode *node, GError **error)
{
  const AnfAttr *dims = anf_attrs_find (node->attrs, "dims");
  AnfTensorType type;

  if (!anf_rule_unknown_dims (anf_dtype_from_name (anf_attrs_get_string (node->attrs, "dtype", "")),
                              dims != NULL ? dims->length : 0, &type, error))
    return NULL;
  if (type.dtype == ANF_DTYPE_NONE)
    return anf_fail_null (error, ANF_ERROR_INVALID, "'dtype' must name a dtype, such as \"f32\"");
  for (guint axis = 0; dims != NULL && axis < type.rank; axis++)
    type.dims[axis] = MAX (dims->integers[axis], ANF_DIM_UNKNOWN);
  return anf_tensor_type_check (&type, error) ? anf_type_new (1, &type) : NULL;
}

AnfAttrs *
anf_fail_attrs (AnfTensorType type, const char *message)
{
  AnfAttrs *attrs = NULL;

  for (guint axis = 0; axis < type.rank; axis++)
    type.dims[axis] = MAX (type.dims[axis], ANF_DIM_UNKNOWN);
  if (type.rank > 0)
    anf_attrs_set_integers (&attrs, "dims", type.rank, type.dims);
  anf_attrs_set_string (&attrs, "dtype", anf_dtype_name (type.dtype));
  anf_attrs_set_string (&attrs, "message", message);
  return attrs;
}

gboolean
anf_fail_raise (const AnfNode *node, GError **error)
{
  return anf_fail (error, ANF_ERROR_TYPE, "%s", anf_attrs_get_string (node->attrs, "message", ""));
}

gint64
anf_node_frame_arena_bytes (const AnfNode *node)
{
  gint64 bytes = -1;

  for (guint i = 0; i < node->n_inputs; i++)
    if (anf_node_input (node, i)->kind == ANF_NODE_GRAPH)
      bytes = MAX (bytes, anf_node_input (node, i)->target->arena_bytes);
  return bytes;
}

gint64
anf_node_frame_bytes (const AnfNode *node)
{
  gint64 bytes = anf_node_frame_arena_bytes (node);

  for (guint i = 0;
       bytes >= 0 && node->type != NULL && i < MIN (anf_node_n_states (node), node->type->n_items);
       i++)
    bytes += 2 * anf_align (MAX (anf_tensor_type_bytes (&node->type->items[i]), 0));
  return bytes;
}

#define APPLIES(spelling, first, count, rule)                                                      \
  .name = (spelling), .min_args = (first) + (count), .max_args = ANF_VARIADIC,                     \
  .first_graph = (first), .n_graphs = (count), .infer_structure = (rule)
#define STATES                                                                                     \
  {                                                                                                \
    "states", ANF_ATTR_INTEGER, .required = TRUE                                                   \
  }

/* Elementwise (@group, arg…) is a call of a graph that runs in one pass over memory. */
const AnfOp anf_op_elementwise = {
  APPLIES ("Elementwise", 0, 1, infer_elementwise),
  .family = ANF_FAMILY_ELEMENTWISE,
};

/* Stands for a value of this type that can't be computed, in a graph that may never run. */
const AnfOp anf_op_fail = {
  .name = "Fail",
  .family = ANF_FAMILY_CONTROL,
  .attrs = ANF_ATTRS ({ "dims", ANF_ATTR_INTEGERS }, { "dtype", ANF_ATTR_STRING, .required = TRUE },
                      { "message", ANF_ATTR_STRING, .required = TRUE }),
  .infer_structure = infer_fail,
};

/* Foreach (@body, state…, sequence…, capture…) runs the body on each row of the sequences. */
const AnfOp anf_op_foreach = {
  APPLIES ("Foreach", 0, 1, infer_loop),
  .family = ANF_FAMILY_CONTROL,
  .attrs = ANF_ATTRS (STATES, { "ragged", ANF_ATTR_INTEGER },
                      { "sequences", ANF_ATTR_INTEGER, .required = TRUE }),
};

/* Grad (@f, arg…) gives the results of f, and then the gradient of the sum of the first one for
 * each parameter whose position is in "wrt". */
const AnfOp anf_op_grad = {
  APPLIES ("Grad", 0, 1, infer_grad),
  .family = ANF_FAMILY_CONTROL,
  .attrs = ANF_ATTRS ({ "wrt", ANF_ATTR_INTEGERS, .required = TRUE }),
};

/* If (condition, @then, @else, capture…) applies one of the graphs to the captures. */
const AnfOp anf_op_if = {
  APPLIES ("If", 1, 2, infer_if),
  .family = ANF_FAMILY_CONTROL,
};

/* While (@condition, @body, state…, capture…). A body returns the new states and then the trip's
 * outputs; a loop gives the last states and then those outputs, stacked. */
const AnfOp anf_op_while = {
  APPLIES ("While", 0, 2, infer_while),
  .family = ANF_FAMILY_CONTROL,
  .attrs = ANF_ATTRS (STATES, { "ragged", ANF_ATTR_INTEGER }),
};

/* The result of a graph is a tensor if it returns one, and otherwise a tuple. */
const AnfOp anf_op_return = {
  .name = "Return",
  .family = ANF_FAMILY_CONTROL,
  .flags = ANF_OP_EFFECT,
  .max_args = ANF_VARIADIC,
  .attrs = ANF_ATTRS ({ "names", ANF_ATTR_STRINGS }, { "updates", ANF_ATTR_INTEGERS }),
  .infer_structure = infer_return,
};

const AnfOp anf_op_tuple_get_item = {
  .name = "TupleGetItem",
  .family = ANF_FAMILY_CONTROL,
  .flags = ANF_OP_VIEW,
  .min_args = 1,
  .max_args = 1,
  .attrs = ANF_ATTRS ({ "index", ANF_ATTR_INTEGER, .required = TRUE }),
  .infer_structure = infer_tuple_get_item,
};
