#include "program/quantize/stages.h"

gboolean
anf_stages_run (const AnfPipeline *pipeline, AnfStages stages, const AnfCompilation *compilation,
                GError **error)
{
  AnfStages current = ANF_STAGES_INFER;

  for (guint i = 0; i < pipeline->passes->len; i++)
    {
      const AnfPass *pass = pipeline->passes->pdata[i];
      gboolean is_dispatch = g_str_equal (pass->name, "dispatch");
      gboolean is_wanted =
          is_dispatch || !g_strv_contains ((const char *const *) pipeline->disabled, pass->name);

      current += is_dispatch;
      if (current == stages && is_wanted && !anf_pass_run (pass, compilation, error))
        return FALSE;
      current +=
          is_dispatch || g_str_equal (pass->name, "infer") || g_str_equal (pass->name, "quantize");
    }
  return TRUE;
}
