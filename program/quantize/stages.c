#include "program/quantize/stages.h"

#include "passes/custom.h"

/* Stands in for the compilation, while a pass is run through note_events(). */
typedef struct
{
  AnfCompilation compilation;
  const AnfPass *pass;
  GPtrArray *history;
} Witness;

static gboolean
note_events (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  const Witness *witness = (const Witness *) compilation;
  const AnfPass *pass = witness->pass;
  const GPtrArray *events = compilation->module->events;
  guint first = events->len;
  gboolean succeeded = pass->rules != NULL ? anf_custom_rules_run (pass->rules, rewriter, error)
                                           : pass->run (compilation, rewriter, error);

  for (guint i = first; i < events->len; i++)
    g_ptr_array_add (witness->history, anf_event_ref (events->pdata[i]));
  return succeeded;
}

static gboolean
run_pass (const AnfPass *pass, const AnfCompilation *compilation, GPtrArray *history,
          GError **error)
{
  Witness witness = { *compilation, pass, history };
  AnfPass witnessed = *pass;

  if (history == NULL)
    return anf_pass_run (pass, compilation, error);
  witnessed.run = note_events;
  witnessed.rules = NULL;
  witness.compilation.keeps_lineage = TRUE;
  return anf_pass_run (&witnessed, &witness.compilation, error);
}

gboolean
anf_stages_run (const AnfPipeline *pipeline, AnfStages stages, const AnfCompilation *compilation,
                GPtrArray *history, GError **error)
{
  AnfStages current = ANF_STAGES_INFER;

  for (guint i = 0; i < pipeline->passes->len; i++)
    {
      const AnfPass *pass = pipeline->passes->pdata[i];
      gboolean is_dispatch = g_str_equal (pass->name, "dispatch");
      gboolean is_wanted =
          is_dispatch || !g_strv_contains ((const char *const *) pipeline->disabled, pass->name);

      current += is_dispatch;
      if (current == stages && is_wanted && !run_pass (pass, compilation, history, error))
        return FALSE;
      current +=
          is_dispatch || g_str_equal (pass->name, "infer") || g_str_equal (pass->name, "quantize");
    }
  return TRUE;
}
