#include "tools/command.h"

#include "core/error.h"
#include "core/file.h"
#include "dump/data.h"
#include "dump/writer.h"
#include "ir/verify.h"
#include "passes/pass.h"

static char **pass_lists;
static char *output;

static const GOptionEntry options[] = {
  { "passes", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &pass_lists,
    "Run these, in this order; with none, the model is only checked and printed", "A,B" },
  { "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
    "Write this .onnx file, or this .ir file with its weights in data/ beside it", "OUT" },
  G_OPTION_ENTRY_NULL,
};

static gboolean
writes_onnx (void)
{
  return anf_file_has_extension (output, ".onnx");
}

static gboolean
transform (AnfModule *module, const char *const *passes, GError **error)
{
  g_autofree char *variant = g_strjoinv (",", (GStrv) passes);
  AnfCompilation compilation = { module, &anf_cpu_backend, .keeps_lineage = TRUE };
  g_autoptr (AnfDumper) dumper = NULL;

  if (*passes == NULL && !writes_onnx ())
    return module->failure != NULL || anf_module_check (module, error);
  if (!anf_data_load_constants (module, error))
    return FALSE;
  dumper = anf_dumper_new_from_environment (variant);
  compilation.dumper = dumper;
  return anf_passes_run_named (passes, &compilation, error)
         && (!writes_onnx () || anf_pass_run (anf_pass_find ("grad", NULL), &compilation, error));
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

static gboolean
check_output (GError **error)
{
  if (output == NULL)
    return anf_fail (error, ANF_ERROR_INVALID,
                     "say where the result goes, with -o OUT.ir or -o OUT.onnx");
  return anf_writer_check_path (output, error);
}

static AnfExit
run (char **operands, GError **error)
{
  g_auto (GStrv) passes = anf_command_split_lists (pass_lists);
  g_autoptr (AnfModule) module =
      check_output (error) ? anf_command_read_program (operands[0], error) : NULL;

  if (module == NULL || !transform (module, (const char *const *) passes, error)
      || (!writes_onnx () && !load_remaining_data (module, error))
      || !anf_module_write (module, output, error))
    return ANF_EXIT_BAD_INPUT;
  return ANF_EXIT_OK;
}

const AnfCommand anf_command_opt = {
  "opt",
  "MODEL",
  1,
  "Run chosen passes on a model, and save the result",
  "anfora opt model.onnx --passes fold_batchnorm,dce -o folded.ir",
  options,
  run,
};
