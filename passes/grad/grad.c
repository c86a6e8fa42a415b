/* Each Grad becomes a call of a new graph: a copy of its function, and then the backward nodes. */
#include "passes/passes.h"

#include "ir/build.h"
#include "ir/ops/control.h"
#include "passes/grad/backward.h"

gboolean
anf_module_has_grad (AnfModule *module)
{
  return anf_module_primitive (module, &anf_op_grad)->uses != NULL;
}

/* Keeps the sizes that the Grad promised, where inference would lose sight of them. */
static AnfNode *
promise_sizes (AnfGraphDraft *draft, AnfNode *gradient, AnfNode *parameter)
{
  const AnfTensorType *type = anf_node_tensor_type (parameter);
  gint64 dims[ANF_MAX_RANK];
  gboolean knows_any = FALSE;
  AnfAttrs *attrs = NULL;

  for (guint axis = 0; axis < type->rank; axis++)
    {
      dims[axis] = MAX (type->dims[axis], ANF_DIM_UNKNOWN);
      knows_any |= dims[axis] >= 0;
    }
  if (!knows_any || anf_tensor_type_is_static (type))
    return gradient;
  anf_attrs_set_integers (&attrs, "dims", type->rank, dims);
  return anf_graph_draft_add_op (
      draft, &anf_op_sum_to_shape, attrs, type, 2,
      (AnfNode *[]){ gradient, anf_graph_draft_add_shape (draft, parameter) });
}

static AnfGraph *
write_graph (AnfExpansion *expansion, const AnfNode *grad, GError **error)
{
  const AnfAttr *wrt = anf_attrs_find (grad->attrs, "wrt");
  AnfGraphDraft draft = anf_graph_draft_new (expansion, anf_node_body (grad), "grad");
  g_autofree gboolean *varied = g_new0 (gboolean, anf_node_n_passed (grad) + 1);
  g_auto (AnfBackward) backward = { 0 };
  g_autoptr (GPtrArray) results = NULL;
  AnfNode *loss;

  if (!anf_graph_draft_copy (&draft, anf_node_body (grad), FALSE, error))
    return NULL;
  for (guint i = 0; i < wrt->length; i++)
    varied[wrt->integers[i]] = TRUE;
  backward = anf_backward_new (&draft, &draft, varied);
  draft.cause = loss = anf_node_arg (draft.returner, 0);
  anf_backward_add (
      &backward, loss, 0,
      (AnfGradient){ anf_graph_draft_add_filled (&draft, anf_node_tensor_type (loss),
                                                 anf_graph_draft_add_shape (&draft, loss), 1) });
  if (!anf_backward_run (&backward, error))
    return NULL;

  draft.cause = grad;
  results = anf_graph_draft_list_results (&draft);
  for (guint i = 0; i < wrt->length; i++)
    {
      AnfNode *parameter = anf_graph_parameter (draft.graph, wrt->integers[i]);

      g_ptr_array_add (
          results, promise_sizes (&draft, anf_backward_total (&backward, parameter), parameter));
    }
  draft.is_backward = FALSE;
  anf_graph_draft_close (&draft, results);
  return draft.graph;
}

static void
account_for (AnfRewriter *rewriter, const AnfExpansion *expansion, AnfNode *node)
{
  anf_rewriter_account (rewriter,
                        g_hash_table_contains (expansion->copied, node) ? ANF_EVENT_CLONED
                                                                        : ANF_EVENT_CREATED,
                        anf_expansion_origin (expansion, node), node);
}

/* Drops the graphs from @first on. */
static void
drop_drafts (AnfModule *module, guint first)
{
  g_autoptr (GPtrArray) kept = g_ptr_array_copy (module->graphs, NULL, NULL);

  g_ptr_array_set_size (kept, (gint) first);
  anf_module_keep_graphs (module, kept);
}

static gboolean
expand (AnfRewriter *rewriter, AnfNode *grad, guint *n_copies, GError **error)
{
  AnfModule *module = grad->graph->module;
  g_autoptr (GHashTable) activity = anf_activity_new ();
  g_autoptr (GHashTable) copied = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) caused = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) silenced = g_hash_table_new (NULL, NULL);
  AnfExpansion expansion = { module, activity, copied, caused, silenced, *n_copies };
  guint first_new = module->graphs->len;
  AnfGraph *expanded = write_graph (&expansion, grad, error);

  *n_copies = expansion.n_copies;
  if (expanded == NULL)
    {
      drop_drafts (module, first_new);
      return module->failed_node == NULL && anf_node_blame (grad, error);
    }
  anf_rewriter_begin (rewriter, "gradient", grad);
  for (guint i = first_new; i < module->graphs->len; i++)
    {
      const AnfGraph *graph = anf_module_graph (module, i);

      for (guint k = 0; k < graph->parameters->len; k++)
        account_for (rewriter, &expansion, anf_graph_parameter (graph, k));
      anf_graph_foreach_node (graph, node)
        account_for (rewriter, &expansion, node);
    }
  anf_rewriter_replace (rewriter, ANF_EVENT_CHANGED, anf_rewriter_add_call (rewriter, expanded));
  return TRUE;
}

gboolean
anf_pass_grad (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  g_autoptr (GPtrArray) inner_first = anf_module_sort_graphs (compilation->module, error);
  guint n_copies = 0;

  if (inner_first == NULL)
    return FALSE;
  for (guint i = 0; i < inner_first->len; i++)
    for (AnfNode *node = ((AnfGraph *) inner_first->pdata[i])->first, *next; node != NULL;
         node = next)
      {
        next = node->next;
        if (anf_node_op (node) == &anf_op_grad && !expand (rewriter, node, &n_copies, error))
          return FALSE;
      }
  return anf_rewriter_remove_unused_graphs (rewriter, error)
         && anf_infer_deferring_misfits (rewriter, NULL, error);
}
