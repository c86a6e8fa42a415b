#include "ir/verify.h"

#include "core/error.h"
#include "ir/build.h"
#include "ir/growth.h"
#include "ir/infer.h"
#include "ir/ops/control.h"

typedef struct
{
  AnfVerifyLevel level;
  guint n_unsettled; /* how many of @n_unread are not 0 */
  gboolean *defined; /* by node */
  gint *n_unread;    /* by node: the uses that it lists, less the inputs that name it */
} Verifier;

static gboolean
check_parameter (const Verifier *verifier, const AnfNode *node, GError **error)
{
  gboolean is_input = node->graph == node->graph->module->entry;

  if (node->type == NULL)
    return (!is_input && verifier->level < ANF_VERIFY_TYPES)
           || anf_fail (error, ANF_ERROR_TYPE, "this parameter needs a type, as in %%x : f32[2,3]");
  if (node->type->n_items != 1)
    return anf_fail (error, ANF_ERROR_TYPE, "a parameter can't be a tuple");
  if (is_input && anf_node_tensor_type (node)->layout != ANF_LAYOUT_PLAIN)
    return anf_fail (error, ANF_ERROR_TYPE, "the entry's inputs must have the plain layout");
  return TRUE;
}

static gboolean
check_order (Verifier *verifier, const AnfNode *node, GError **error)
{
  for (guint i = 0; i < node->n_inputs; i++)
    {
      const AnfNode *input = anf_node_input (node, i);

      if (anf_node_is_value (input)
          && (input->graph != node->graph || !verifier->defined[input->index]))
        return anf_fail (error, ANF_ERROR_INVALID, "%%%s is not defined before it in @%s",
                         input->id, node->graph->name);
      if (anf_node_is_value (input))
        {
          verifier->n_unread[input->index]--;
          verifier->n_unsettled -= verifier->n_unread[input->index] == 0;
          verifier->n_unsettled += verifier->n_unread[input->index] == -1;
        }
    }
  if (anf_node_op (node) == &anf_op_return && node->next != NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "a Return must be the last node of its graph");
  return TRUE;
}

static gboolean
lies_in_arena (const AnfGraph *graph, gint64 offset, gint64 bytes, GError **error)
{
  if (offset % ANF_ALIGNMENT != 0)
    return anf_fail (error, ANF_ERROR_INVALID,
                     "the offset %" G_GINT64_FORMAT " is not a multiple of %d", offset,
                     ANF_ALIGNMENT);
  if (offset > graph->arena_bytes || bytes > graph->arena_bytes - offset)
    return anf_fail (
        error, ANF_ERROR_INVALID,
        "%" G_GINT64_FORMAT " bytes at offset %" G_GINT64_FORMAT
        " lie outside the arena of %" G_GINT64_FORMAT
        " bytes; correct the offset or the arena, or use a snapshot from before memory_alloc",
        bytes, offset, MAX (graph->arena_bytes, 0));
  return TRUE;
}

static gboolean
check_placement (const AnfNode *node, GError **error)
{
  const AnfPlacement *placement = node->placement;

  if (placement->storage == ANF_STORAGE_ARENA)
    {
      if (node->type == NULL || !anf_type_is_static (node->type))
        return anf_fail (error, ANF_ERROR_INVALID,
                         "a value in the arena needs a type with known sizes");
      if (!lies_in_arena (node->graph, placement->offset, anf_type_buffer_bytes (node->type),
                          error))
        return FALSE;
    }
  return placement->frame < 0
         || lies_in_arena (node->graph, placement->frame, anf_node_frame_bytes (node), error);
}

static gboolean
check_type (const AnfNode *node, GError **error)
{
  g_autoptr (AnfType) inferred = NULL;

  if (node->type == NULL)
    return anf_fail (error, ANF_ERROR_TYPE, "it has no type");
  inferred = anf_node_infer (node, error);
  return inferred != NULL && anf_node_check_declared_type (node, inferred, anf_type_refines, error);
}

static gboolean
check_cnode (Verifier *verifier, const AnfNode *node, GError **error)
{
  return check_order (verifier, node, error)
         && (verifier->level == ANF_VERIFY_TYPES ? check_type (node, error)
                                                 : anf_node_check_form (node, error))
         && check_placement (node, error);
}

static void
define (Verifier *verifier, const AnfNode *node)
{
  verifier->defined[node->index] = TRUE;
  anf_node_foreach_use (node, use)
    verifier->n_unread[node->index]++;
  verifier->n_unsettled += node->uses != NULL;
}

static gboolean
check_graph (Verifier *verifier, AnfGraph *graph, GError **error)
{
  for (guint i = 0; i < graph->parameters->len; i++)
    {
      AnfNode *parameter = anf_graph_parameter (graph, i);

      if (!check_parameter (verifier, parameter, error))
        return anf_node_blame (parameter, error);
      define (verifier, parameter);
    }
  anf_graph_foreach_node (graph, node)
    {
      if (node->kind == ANF_NODE_CNODE && !check_cnode (verifier, node, error))
        return anf_node_blame (node, error);
      define (verifier, node);
    }
  if (verifier->n_unsettled > 0)
    return anf_fail (error, ANF_ERROR_INVALID, "the use lists of @%s don't match its inputs",
                     graph->name);
  return (graph->last != NULL && anf_node_op (graph->last) == &anf_op_return)
         || anf_fail (error, ANF_ERROR_INVALID, "@%s does not end in a Return", graph->name);
}

gboolean
anf_module_verify (AnfModule *module, AnfVerifyLevel level, GError **error)
{
  g_autofree gboolean *defined = g_new0 (gboolean, module->n_indexes);
  g_autofree gint *n_unread = g_new0 (gint, module->n_indexes);
  g_autoptr (GPtrArray) reached = anf_module_sort_graphs (module, error);
  Verifier verifier = { level, 0, defined, n_unread };
  GPtrArray *graphs = level == ANF_VERIFY_TYPES ? reached : module->graphs;

  if (reached == NULL)
    return FALSE;
  if (module->refusal != NULL)
    {
      module->failure = anf_module_intern (module, module->refusal->message);
      module->failed_node = module->refused_node;
      g_propagate_error (error, g_error_copy (module->refusal));
      return FALSE;
    }
  for (guint i = 0; i < graphs->len; i++)
    if (!check_graph (&verifier, graphs->pdata[i], error))
      return FALSE;
  return TRUE;
}

gboolean
anf_module_check (const AnfModule *module, GError **error)
{
  g_autoptr (AnfModule) copy = NULL;
  g_autoptr (AnfRewriter) rewriter = NULL;

  if (module->producer != NULL || module->warnings->len > 0)
    return TRUE;
  if (!anf_module_check_room (module, module->n_indexes, error))
    return FALSE;
  copy = anf_module_copy (module);
  rewriter = anf_rewriter_new (copy, "infer");

  return anf_module_verify (copy, ANF_VERIFY_STRUCTURE, error)
         && anf_infer_types (rewriter, NULL, error);
}
