/* Chosen passes, from a module to a file. */
#include "program/program.h"

#include "core/file.h"
#include "dump/data.h"
#include "dump/writer.h"
#include "ir/verify.h"
#include "passes/pipeline.h"

static gboolean
run_passes (AnfModule *module, const char *const *passes, gboolean expands_grad, GError **error)
{
  g_autoptr (AnfPipeline) pipeline = anf_pipeline_get ();
  g_autofree char *variant = anf_pipeline_describe (pipeline, passes);
  g_autoptr (AnfDumper) dumper = anf_dumper_new_from_environment (variant);
  AnfRewriteLimit limit = { pipeline->most_rewrites };
  AnfCompilation compilation = { module, &anf_cpu_backend, dumper, .keeps_lineage = TRUE,
                                 .limit = &limit };
  gboolean succeeded =
      anf_passes_run_named (passes, &compilation, error)
      && (!expands_grad || anf_pass_run (anf_pass_find ("grad", NULL), &compilation, error));

  anf_rewrite_limit_report (&limit);
  return succeeded;
}

/* Loads the stored tensors that the passes did not need, so that they move with the model. What a
 * dump has left out stays out. */
static gboolean
load_remaining_data (AnfModule *module, GError **error)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);

  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];
      g_autoptr (GError) cause = NULL;

      if (node->value != NULL || node->file == NULL)
        continue;
      node->value = anf_data_read (node, &cause);
      if (node->value != NULL)
        anf_data_name_file (node);
      else if (!g_error_matches (cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        {
          g_propagate_error (error, g_steal_pointer (&cause));
          return FALSE;
        }
    }
  return TRUE;
}

gboolean
anf_module_transform (AnfModule *module, const char *const *passes, const char *output,
                      GError **error)
{
  gboolean is_onnx = anf_file_has_extension (output, ".onnx");
  gboolean is_ready =
      *passes == NULL && !is_onnx
          ? module->failure != NULL || anf_module_check (module, error)
          : anf_data_load_constants (module, error) && run_passes (module, passes, is_onnx, error);

  return is_ready && (is_onnx || load_remaining_data (module, error))
         && anf_module_write (module, output, error);
}

gboolean
anf_module_save (AnfModule *module, const char *path, GError **error)
{
  const char *passes[] = { anf_file_has_extension (path, ".onnx") ? "grad" : NULL, NULL };

  return anf_writer_check_path (path, error)
         && anf_passes_run_named (passes, &(AnfCompilation){ module, &anf_cpu_backend }, error)
         && anf_module_write (module, path, error);
}
