/* Elementwise nodes that only each other read become one Elementwise node, whose graph runs in one
 * pass over memory. A group grows upwards from its last node. */
#include "passes/passes.h"

#include "ir/ops/control.h"
#include "kernels/cpu/map.h"
#include "runtime/cpu/custom.h"

typedef struct
{
  AnfRewriter *rewriter;
  AnfNode *root;
  GPtrArray *members;
  guint n_operands; /* counted once for each use, so at least as many as there will be */
} Group;

static gboolean
is_fusible_value (const AnfNode *value)
{
  const AnfTensorType *type = anf_node_tensor_type (value);

  return (type->dtype == ANF_DTYPE_FLOAT32 || type->dtype == ANF_DTYPE_BOOL)
         && type->layout == ANF_LAYOUT_PLAIN && anf_tensor_type_is_static (type);
}

static gboolean
is_fusible (const AnfNode *node)
{
  gboolean fusible = anf_node_has_flag (node, ANF_OP_ELEMENTWISE) && is_fusible_value (node)
                     && anf_custom_kernel_for (node) == NULL;

  for (guint i = 0; fusible && i < anf_node_n_args (node); i++)
    fusible = is_fusible_value (anf_node_arg (node, i));
  return fusible;
}

/* A smaller value stays outside, or it would be computed again for each element that it meets. */
static gboolean
may_join (const Group *group, const AnfNode *node)
{
  return is_fusible (node) && !g_ptr_array_find (group->members, node, NULL)
         && anf_tensor_type_n_elements (anf_node_tensor_type (node))
                == anf_tensor_type_n_elements (anf_node_tensor_type (group->root))
         && group->members->len < ANF_MAP_MOST_STEPS
         && group->n_operands + anf_node_n_args (node) - 1 <= ANF_MAP_MOST_OPERANDS;
}

/* A node that is refused for a reader is tried again from that reader, should it join later. */
static void
grow (Group *group)
{
  for (guint i = 0; i < group->members->len; i++)
    {
      const AnfNode *member = group->members->pdata[i];

      for (guint arg = 0; arg < anf_node_n_args (member); arg++)
        {
          AnfNode *producer = anf_node_arg (member, arg);

          if (!may_join (group, producer) || !anf_rewriter_absorb (group->rewriter, producer))
            continue;
          g_ptr_array_add (group->members, producer);
          group->n_operands += anf_node_n_args (producer) - 1;
        }
    }
}

static void
fuse_from (AnfRewriter *rewriter, AnfNode *root)
{
  g_autoptr (GPtrArray) members = g_ptr_array_new ();
  g_autoptr (GPtrArray) args = NULL;

  anf_rewriter_begin (rewriter, "group", root);
  g_ptr_array_add (members, root);
  grow (&(Group){ rewriter, root, members, anf_node_n_args (root) });
  if (members->len == 1 || !anf_rewriter_admit (rewriter, "group", root))
    return;
  args = anf_rewriter_outline (rewriter, "group");
  anf_rewriter_replace (rewriter, ANF_EVENT_FUSED,
                        anf_rewriter_add_op (rewriter, &anf_op_elementwise, NULL, args->len,
                                             (AnfNode **) args->pdata));
}

static void
fuse_in_graph (AnfRewriter *rewriter, const AnfGraph *graph)
{
  /* A node may be replaced, so it is found from the one after it. */
  for (const AnfNode *next = graph->last; next->previous != NULL; next = next->previous)
    if (is_fusible (next->previous))
      fuse_from (rewriter, next->previous);
}

gboolean
anf_pass_fuse_elementwise (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  for (guint i = compilation->module->graphs->len; i-- > 0;)
    if (!anf_graph_is_group (anf_module_graph (compilation->module, i)))
      fuse_in_graph (rewriter, anf_module_graph (compilation->module, i));
  return TRUE;
}
