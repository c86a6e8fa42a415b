/* Every value starts out on the CPU, and moves when something that it comes from has. That is
 * repeated until none moves. A Copy changes no other value's place, so the answer is the same once
 * the pass `place` has added them. */
#include "runtime/residence.h"

#include "core/device.h"
#include "ir/ops/control.h"

/* A Pad's two numbers for each axis. */
#define MOST_HOST_ELEMENTS (2 * ANF_MAX_RANK)

typedef struct
{
  guint first_item;
  gboolean has_kernel; /* on the device */
  gboolean runs_graphs;
} Entry;

struct _AnfResidence
{
  const AnfBackend *backend;
  Entry *entries;     /* by node */
  guint8 *is_remote;  /* by item; a Return's are its graph's results */
  GHashTable *graphs; /* those that are run */
  gboolean has_moved;
};

static gboolean
is_small (const AnfTensorType *type)
{
  return anf_tensor_type_is_static (type)
         && anf_tensor_type_n_elements (type) <= MOST_HOST_ELEMENTS;
}

gboolean
anf_input_stays_on_cpu (const AnfTensor *input)
{
  return !anf_tensor_is_remote (input) && input->n_elements <= MOST_HOST_ELEMENTS
         && (!anf_dtype_is_float (input->dtype) || input->rank == 0);
}

gboolean
anf_residence_is_remote (const AnfResidence *residence, const AnfNode *node, guint item)
{
  return residence != NULL
         && residence->is_remote[residence->entries[node->index].first_item + item];
}

static void
move_if (AnfResidence *residence, gboolean moves, const AnfNode *node, guint item)
{
  guint8 *is_remote = &residence->is_remote[residence->entries[node->index].first_item + item];

  residence->has_moved |= moves && !*is_remote;
  *is_remote |= moves;
}

static void
keep_together (AnfResidence *residence, const AnfNode *a, guint a_item, const AnfNode *b,
               guint b_item)
{
  move_if (residence, anf_residence_is_remote (residence, a, a_item), b, b_item);
  move_if (residence, anf_residence_is_remote (residence, b, b_item), a, a_item);
}

/* Whether what takes the place of @value, without computing, should be on the device. */
static gboolean
draws (const AnfResidence *residence, const AnfNode *value)
{
  return value->kind == ANF_NODE_CONSTANT ? !is_small (anf_node_tensor_type (value))
                                          : anf_residence_is_remote (residence, value, 0);
}

static guint
count_graphs (const AnfNode *node)
{
  return anf_node_op (node) != NULL ? anf_node_op (node)->n_graphs : 1;
}

static AnfGraph *
nth_graph (const AnfNode *node, guint i)
{
  const AnfOp *op = anf_node_op (node);

  return op != NULL ? anf_node_arg (node, op->first_graph + i)->target : anf_node_callee (node);
}

static void
place_application (AnfResidence *residence, const AnfNode *node)
{
  const AnfGraph *last = nth_graph (node, count_graphs (node) - 1);

  for (guint i = 0; i < anf_node_n_passed (node); i++)
    {
      const AnfNode *parameter = anf_graph_parameter (last, i);

      move_if (residence,
               draws (residence, anf_node_passed_arg (node, i))
                   || !is_small (anf_node_tensor_type (parameter)),
               parameter, 0);
      keep_together (residence, parameter, 0, anf_graph_parameter (nth_graph (node, 0), i), 0);
      if (i < anf_node_n_states (node))
        keep_together (residence, parameter, 0, node, i);
    }
  for (guint i = 0; i < node->type->n_items; i++)
    {
      keep_together (residence, node, i, last->last, i);
      if (anf_node_op (node) == &anf_op_if)
        keep_together (residence, node, i, nth_graph (node, 0)->last, i);
    }
}

/* Whether an op's data is on the device, or its result belongs there. */
static gboolean
wants_device (const AnfResidence *residence, const AnfNode *node)
{
  guint host_args = residence->backend->host_args (anf_node_op (node));
  gboolean wants = !is_small (anf_node_tensor_type (node));

  for (guint i = anf_node_first_passed_arg (node); !wants && i < anf_node_n_args (node); i++)
    wants = anf_node_arg (node, i) != NULL
            && (host_args == ANF_ALL_ARGS || !anf_args_contain (host_args, i))
            && anf_residence_is_remote (residence, anf_node_arg (node, i), 0);
  return wants;
}

static gboolean
belongs_on_device (const AnfResidence *residence, const AnfNode *node)
{
  const AnfOp *op = anf_node_op (node);

  if (op == &anf_op_tuple_get_item)
    return anf_residence_is_remote (residence, anf_node_arg (node, 0),
                                    anf_attrs_get_integer (node->attrs, "index", 0));
  if (op == &anf_op_copy)
    return !g_str_equal (anf_attrs_get_string (node->attrs, "to", NULL), "cpu");
  if (op->flags & ANF_OP_VIEW)
    return draws (residence, anf_node_arg (node, 0));
  return residence->entries[node->index].has_kernel
         && (wants_device (residence, node)
             || (op == &anf_op_elementwise && anf_cpu_backend.choose_kernel (node) == NULL));
}

static void
place_graph (AnfResidence *residence, const AnfGraph *graph)
{
  anf_graph_foreach_node (graph, node)
    if (residence->entries[node->index].runs_graphs)
      place_application (residence, node);
    else if (node == graph->last)
      for (guint i = 0; i < anf_node_n_args (node); i++)
        move_if (residence, draws (residence, anf_node_arg (node, i)), node, i);
    else if (node->kind == ANF_NODE_CNODE && node->type->n_items == 1)
      move_if (residence, belongs_on_device (residence, node), node, 0);
}

/* Fills in the entries of the graphs that are run, and lists those. */
static GPtrArray *
survey (AnfResidence *residence, const AnfModule *module)
{
  GPtrArray *graphs = g_ptr_array_new ();

  g_ptr_array_add (graphs, module->entry);
  g_hash_table_add (residence->graphs, module->entry);
  for (guint next = 0; next < graphs->len; next++)
    anf_graph_foreach_node ((AnfGraph *) graphs->pdata[next], node)
      {
        Entry *entry = &residence->entries[node->index];

        if (node->kind != ANF_NODE_CNODE)
          continue;
        entry->has_kernel = residence->backend->choose_kernel (node) != NULL;
        entry->runs_graphs = count_graphs (node) > 0 && !entry->has_kernel
                             && anf_cpu_backend.choose_kernel (node) == NULL;
        for (guint i = 0; entry->runs_graphs && i < count_graphs (node); i++)
          if (g_hash_table_add (residence->graphs, nth_graph (node, i)))
            g_ptr_array_add (graphs, nth_graph (node, i));
      }
  return graphs;
}

AnfResidence *
anf_residence_new (AnfModule *module, const AnfBackend *backend, AnfTensor *const *inputs)
{
  g_autoptr (GPtrArray) nodes = NULL, graphs = NULL;
  AnfResidence *residence;
  guint n_items = 0;

  if (backend == NULL || backend == &anf_cpu_backend)
    return NULL;
  nodes = anf_module_list_nodes (module);
  residence = g_new (AnfResidence, 1);
  *residence = (AnfResidence){ backend, g_new0 (Entry, module->n_indexes), NULL,
                               g_hash_table_new (NULL, NULL), TRUE };
  for (guint i = 0; i < nodes->len; i++)
    {
      const AnfNode *node = nodes->pdata[i];

      residence->entries[node->index].first_item = n_items;
      n_items += MAX (node->type->n_items, 1);
    }
  residence->is_remote = g_new0 (guint8, n_items + 1);
  for (guint i = 0; i < module->entry->parameters->len; i++)
    move_if (residence, inputs == NULL || !anf_input_stays_on_cpu (inputs[i]),
             anf_graph_parameter (module->entry, i), 0);
  graphs = survey (residence, module);
  while (residence->has_moved)
    {
      residence->has_moved = FALSE;
      for (guint i = 0; i < graphs->len; i++)
        place_graph (residence, graphs->pdata[i]);
    }
  return residence;
}

void
anf_residence_free (AnfResidence *residence)
{
  if (residence == NULL)
    return;
  g_free (residence->entries);
  g_free (residence->is_remote);
  g_hash_table_unref (residence->graphs);
  g_free (residence);
}

gboolean
anf_residence_reads_remote (const AnfResidence *residence, const AnfNode *node, guint i)
{
  const AnfOp *op = anf_node_op (node);

  if (residence == NULL)
    return FALSE;
  if (op == &anf_op_return)
    return anf_residence_is_remote (residence, node, i);
  if (residence->entries[node->index].runs_graphs && i >= anf_node_first_passed_arg (node))
    return anf_residence_is_remote (
        residence, anf_graph_parameter (nth_graph (node, 0), i - anf_node_first_passed_arg (node)),
        0);
  /* These take their argument wherever it is. */
  if (op == &anf_op_if || op == &anf_op_copy || op == &anf_op_shape || op == &anf_op_tuple_get_item)
    return anf_residence_is_remote (residence, anf_node_arg (node, i), 0);
  return anf_residence_is_remote (residence, node, 0)
         && !anf_args_contain (residence->backend->host_args (op), i);
}

gboolean
anf_residence_falls_back (const AnfResidence *residence, const AnfNode *node)
{
  const AnfOp *op = anf_node_op (node);

  return residence != NULL && op != NULL && op != &anf_op_shape && !(op->flags & ANF_OP_EFFECT)
         && !residence->entries[node->index].has_kernel
         && anf_cpu_backend.choose_kernel (node) != NULL && wants_device (residence, node);
}

gboolean
anf_residence_covers (const AnfResidence *residence, const AnfGraph *graph)
{
  return residence != NULL && g_hash_table_contains (residence->graphs, graph);
}

const AnfBackend *
anf_residence_backend (const AnfResidence *residence, const AnfNode *node)
{
  return residence != NULL && residence->entries[node->index].has_kernel
                 && (anf_node_op (node) == &anf_op_copy
                     || anf_residence_is_remote (residence, node, 0))
             ? residence->backend
             : &anf_cpu_backend;
}
