#include "tools/command.h"

#include "core/error.h"
#include "core/file.h"
#include "dump/data.h"
#include "dump/writer.h"
#include "program/quantize/quantizer.h"

#include <math.h>
#include <stdio.h>

static AnfQuantizeOptions wishes = ANF_QUANTIZE_OPTIONS_INIT;
static char **data_specs;
static char *output;
static int n_threads;
static gboolean as_json;

/* GLib's own would take "nan", which here means that the option is not given. */
static gboolean
read_number (const char *option, const char *text, gpointer data, GError **error)
{
  double *number = g_str_equal (option, "--max-error") ? &wishes.max_error : &wishes.percentile;
  char *end;

  *number = g_ascii_strtod (text, &end);
  return (end > text && *end == '\0' && !isnan (*number))
         || anf_fail (error, ANF_ERROR_INVALID, "%s must be a number such as 0.5, not '%s'", option,
                      text);
}

static const GOptionEntry options[] = {
  { "calibrate", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &data_specs,
    "Calibrate on the samples along axis 0; with several inputs, once for each",
    "[NAME=]FILE.npy" },
  { "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
    "Write this QDQ .onnx file, or this .ir file with its weights in data/ beside it", "OUT" },
  { "fp32", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &wishes.fp32,
    "Keep these on float32: a name, id, scope, file.py:LINE, pattern or glob", "NODE" },
  { "int8", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &wishes.int8, "Put these on int8", "NODE" },
  { "max-error", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, read_number,
    "Send layers back to float32 until the outputs' noise over signal is under this", "E" },
  { "no-analysis", 0, 0, G_OPTION_ARG_NONE, &wishes.skips_analysis, "Don't measure the error",
    NULL },
  { "analysis-samples", 0, 0, G_OPTION_ARG_INT, &wishes.n_analysis_samples,
    "Measure on this many samples, not on 4 to 256 by the model's size", "N" },
  { "calibrator", 0, 0, G_OPTION_ARG_FILENAME, &wishes.calibrator,
    "Find the activations' ranges so", "minmax|percentile|kl|mse" },
  { "percentile", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, read_number,
    "Calibrate by this percentile, such as 99.99", "P" },
  { "activation-bits", 0, 0, G_OPTION_ARG_INT, &wishes.activation_bits,
    "From 2 to 8; fewer than 8 are simulated", "N" },
  { "weight-bits", 0, 0, G_OPTION_ARG_INT, &wishes.weight_bits, "Likewise", "N" },
  { "activations", 0, 0, G_OPTION_ARG_FILENAME, &wishes.activations, "Asymmetric by default",
    "symmetric|asymmetric" },
  { "weights", 0, 0, G_OPTION_ARG_FILENAME, &wishes.weights, "Symmetric by default",
    "symmetric|asymmetric" },
  { "per-tensor", 0, 0, G_OPTION_ARG_NONE, &wishes.is_per_tensor,
    "Give weights one scale, not one for each channel", NULL },
  { "power-of-two", 0, 0, G_OPTION_ARG_NONE, &wishes.is_power_of_two,
    "Make each scale a power of two", NULL },
  { "rounding", 0, 0, G_OPTION_ARG_FILENAME, &wishes.rounding,
    "half-even (the default), half-up, half-down, half-to-zero, half-away or up", "MODE" },
  { "dispatch", 0, 0, G_OPTION_ARG_FILENAME, &wishes.dispatch,
    "How far int8 regions reach; conservative by default", "conservative|aggressive" },
  ANF_OPTION_PLUGIN,
  ANF_OPTION_THREADS (&n_threads),
  ANF_OPTION_JSON (&as_json),
  G_OPTION_ENTRY_NULL,
};

/* Before the work, which may take minutes. */
static gboolean
check_output (GError **error)
{
  g_autofree char *folder = output != NULL ? g_path_get_dirname (output) : NULL;
  g_autoptr (AnfFileDraft) draft = NULL;

  if (output == NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "name the result, with -o OUT.onnx or -o OUT.ir");
  draft = anf_writer_check_path (output, error) ? anf_file_draft_new (folder, error) : NULL;
  return draft != NULL;
}

static AnfQuantReport *
quantize (const char *path, AnfModule **quantized, GError **error)
{
  g_autoptr (AnfModule) module = anf_command_read_program (path, error);
  g_autoptr (AnfQuantizer) quantizer = module != NULL && anf_data_load_constants (module, error)
                                           ? anf_quantizer_new (module, &wishes, error)
                                           : NULL;

  return quantizer != NULL
                 && anf_quantizer_feed_files (quantizer, (const char *const *) data_specs, error)
             ? anf_quantizer_finish (quantizer, quantized, error)
             : NULL;
}

static AnfExit
run (char **operands, GError **error)
{
  g_autoptr (AnfQuantReport) report = NULL;
  g_autoptr (AnfModule) quantized = NULL;
  g_autoptr (GError) shortfall = NULL;
  g_autofree char *text = NULL;

  if (!check_output (error) || !anf_command_set_threads (n_threads, error)
      || (report = quantize (operands[0], &quantized, error)) == NULL
      || (quantized != NULL && !anf_module_write (quantized, output, error)))
    return ANF_EXIT_BAD_INPUT;
  text = as_json ? anf_quant_report_to_json (report) : anf_quant_report_tabulate (report);
  puts (text);
  if (report->shortfall == NULL)
    return ANF_EXIT_OK;
  shortfall = g_error_new (ANF_ERROR, ANF_ERROR_INVALID, "%s. %s was not written",
                           report->shortfall, output);
  anf_command_print_error (shortfall);
  return ANF_EXIT_FOUND;
}

const AnfCommand anf_command_quantize = {
  "quantize",
  "MODEL",
  1,
  "Quantise a model to int8, and rank its layers by the error that they add",
  "anfora quantize model.onnx --calibrate samples.npy --max-error 0.01 -o int8.onnx",
  options,
  run,
};
