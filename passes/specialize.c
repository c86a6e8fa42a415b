#include "passes/simplify.h"

gboolean
anf_pass_specialize (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  AnfModule *module = compilation->module;
  guint n_events;

  for (guint i = 0; compilation->inputs != NULL && i < module->entry->parameters->len; i++)
    {
      AnfTensorType type = anf_tensor_type_of (compilation->inputs[i]);

      anf_rewriter_begin (rewriter, "bind-input", anf_graph_parameter (module->entry, i));
      anf_rewriter_take_type (rewriter, anf_type_new (1, &type));
      anf_rewriter_keep (rewriter);
    }

  /* Inference folds as it goes, except in shared graphs. Those, and states that folding shows to
   * keep their size, take further rounds. */
  do
    {
      if (!anf_infer_deferring_misfits (rewriter, &anf_constant_folder, error))
        return FALSE;
      n_events = module->events->len;
      if (!anf_pass_fold_constants (compilation, rewriter, error))
        return FALSE;
    }
  while (module->events->len > n_events);
  return anf_drop_needless_copies (rewriter, error);
}
