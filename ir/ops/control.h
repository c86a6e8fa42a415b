/* What passes and the runtime need to know of calls, branches and loops. */
#pragma once

#include "ir/op.h"

/* A node's graphs are applied to its arguments from this one on. */
static inline guint
anf_node_first_passed_arg (const AnfNode *node)
{
  const AnfOp *op = anf_node_op (node);

  return op != NULL ? op->first_graph + op->n_graphs : 0;
}

static inline guint
anf_node_n_passed (const AnfNode *node)
{
  return anf_node_n_args (node) - anf_node_first_passed_arg (node);
}

/* The argument that parameter @i of the node's graphs stands for. */
static inline AnfNode *
anf_node_passed_arg (const AnfNode *node, guint i)
{
  return anf_node_arg (node, anf_node_first_passed_arg (node) + i);
}

static inline gboolean
anf_node_is_loop (const AnfNode *node)
{
  return anf_node_op (node) == &anf_op_while || anf_node_op (node) == &anf_op_foreach;
}

/* What is passed is a loop's states, then its sequences, then the captures. */
static inline guint
anf_node_n_states (const AnfNode *node)
{
  return anf_attrs_get_integer (node->attrs, "states", 0);
}

static inline guint
anf_node_first_capture (const AnfNode *node)
{
  return anf_node_n_states (node) + anf_attrs_get_integer (node->attrs, "sequences", 0);
}

/* Whether the rows of result @i of a loop may differ in size. */
static inline gboolean
anf_loop_output_is_ragged (const AnfNode *loop, guint i)
{
  return i >= loop->type->n_items - anf_attrs_get_integer (loop->attrs, "ragged", 0);
}

/* The last of an op's graphs: a loop's body, or a fused group. */
static inline AnfGraph *
anf_node_body (const AnfNode *node)
{
  return anf_node_arg (node, anf_node_first_passed_arg (node) - 1)->target;
}

static inline gboolean
anf_graph_is_group (const AnfGraph *graph)
{
  anf_node_foreach_use (graph->node, use)
    if (anf_node_op (use->user) == &anf_op_elementwise)
      return TRUE;
  return FALSE;
}

/* Whether @node applies graphs, and nothing else uses them, so that a pass may change them for it.
 */
gboolean anf_node_owns_its_graphs (const AnfNode *node);

/* Checks the counts of states and sequences against the arguments. */
gboolean anf_loop_check_counts (const AnfNode *node, GError **error);

/* The types of what the node's graphs get, on the first trip if it is a loop. An item for each. */
AnfType *anf_node_passed_types (const AnfNode *node, GError **error);

/* The result type of a typed @graph, applied to what @node passes. */
AnfType *anf_graph_infer_application (const AnfGraph *graph, const AnfNode *node, GError **error);

/* Checks that @given @fits the type of @parameter, if that has one. */
gboolean anf_parameter_check (const AnfNode *parameter, const AnfTensorType *given,
                              gboolean (*fits) (const AnfTensorType *, const AnfTensorType *),
                              GError **error);

/* The branch that an If takes on @condition. */
AnfGraph *anf_if_choose (const AnfNode *node, const AnfTensor *condition, GError **error);

/* Reads the condition of an If or a While. */
gboolean anf_condition_read (const AnfNode *node, const AnfTensor *condition, gboolean *holds,
                             GError **error);

/* Those of a Fail that stands for a value of @type. */
AnfAttrs *anf_fail_attrs (AnfTensorType type, const char *message);

/* Runs a Fail, whose message already says where the fault is. Returns FALSE. */
gboolean anf_fail_raise (const AnfNode *node, GError **error);

/* A frame is the largest arena of the node's graphs, and for a loop then two sets of its states of
 * known size. Each trip reads one set and writes the other. Both give -1 if nothing is planned. */
gint64 anf_node_frame_arena_bytes (const AnfNode *node);
gint64 anf_node_frame_bytes (const AnfNode *node);
