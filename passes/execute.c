/* Names the kernel that the executor will pick for each node. */
#include "passes/passes.h"

#include "ir/build.h"

gboolean
anf_pass_execute (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  const AnfBackend *backend = compilation->backend;
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (compilation->module);

  for (guint i = 0; backend != NULL && i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];
      AnfPlacement placement = node->placement;
      g_autofree char *kernel = NULL;

      if (anf_node_op (node) == NULL || anf_node_op (node)->eval == NULL
          || anf_node_has_flag (node, ANF_OP_VIEW))
        continue;
      kernel = backend->describe_kernel (backend->choose_kernel (node));
      placement.kernel = anf_module_intern (compilation->module, kernel);
      anf_rewriter_begin (rewriter, "choose-kernel", node);
      anf_rewriter_set_placement (rewriter, placement);
      anf_rewriter_keep (rewriter);
    }
  return TRUE;
}
