/* Names the kernel that the executor will pick for each node, and plans its scratch. */
#include "passes/passes.h"

#include "ir/build.h"

static gint64
plan_scratch (const AnfKernel *kernel, const AnfNode *node)
{
  g_auto (AnfCall) call = { 0 };

  if (kernel->measure_scratch == NULL || !anf_node_has_known_sizes (node)
      || anf_tensor_type_n_elements (anf_node_tensor_type (node)) == 0)
    return 0;
  call = anf_call_of_node (node);
  return kernel->measure_scratch (node, &call, anf_node_tensor_type (node));
}

gboolean
anf_pass_execute (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  const AnfBackend *backend = compilation->backend;
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (compilation->module);

  for (guint i = 0; backend != NULL && i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];
      AnfPlacement placement = node->placement;
      const AnfKernel *kernel =
          placement.storage != ANF_STORAGE_UNPLANNED ? backend->choose_kernel (node) : NULL;
      g_autofree char *name = NULL;

      if (kernel == NULL)
        continue;
      name = backend->describe_kernel (kernel);
      placement.kernel = anf_module_intern (compilation->module, name);
      placement.scratch = plan_scratch (kernel, node);
      anf_rewriter_begin (rewriter, "choose-kernel", node);
      anf_rewriter_set_placement (rewriter, placement);
      anf_rewriter_keep (rewriter);
    }
  return TRUE;
}
