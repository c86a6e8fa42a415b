#include "program/quantize/options.h"

#include "core/error.h"

#include <math.h>

/* By is_symmetric. */
static const char *const symmetry_names[] = { "asymmetric", "symmetric", NULL };

char *
anf_quantize_options_spell (const AnfQuantizeOptions *options, const char *flag, const char *value)
{
  g_autofree char *keyword = g_strdelimit (g_strdup (flag), "-", '_');

  if (options->are_keywords)
    return g_strjoin ("=", keyword, value, NULL);
  return g_strconcat ("--", flag, value != NULL ? " " : NULL, value, NULL);
}

static gboolean
refuse (const AnfQuantizeOptions *options, const char *flag, const char *cause, GError **error)
{
  g_autofree char *spelled = anf_quantize_options_spell (options, flag, NULL);

  return anf_fail (error, ANF_ERROR_INVALID, "%s %s", spelled, cause);
}

/* Leaves @index as it is if @word is NULL. */
static gboolean
read_word (const AnfQuantizeOptions *options, const char *flag, const char *word,
           const char *const *names, int *index, GError **error)
{
  g_autofree char *list = g_strjoinv (", ", (GStrv) names);
  g_autofree char *cause = NULL;

  if (word == NULL)
    return TRUE;
  for (*index = 0; names[*index] != NULL; ++*index)
    if (g_str_equal (names[*index], word))
      return TRUE;
  cause = g_strdup_printf ("must be one of %s; not '%s'", list, word);
  return refuse (options, flag, cause, error);
}

static gboolean
read_bits (const AnfQuantizeOptions *options, const char *flag, int bits, AnfPolicy *policy,
           GError **error)
{
  policy->bits = bits;
  return (bits >= ANF_LEAST_BITS && bits <= ANF_MOST_BITS)
         || refuse (options, flag,
                    "must be from " G_STRINGIFY (ANF_LEAST_BITS) " to " G_STRINGIFY (ANF_MOST_BITS),
                    error);
}

static gboolean
read_policies (const AnfQuantizeOptions *options, AnfQuantRequest *request, GError **error)
{
  AnfPolicy *activations = &request->activations, *weights = &request->weights;
  int rounding = weights->rounding;

  if (!read_bits (options, "activation-bits", options->activation_bits, activations, error)
      || !read_bits (options, "weight-bits", options->weight_bits, weights, error)
      || !read_word (options, "activations", options->activations, symmetry_names,
                     &activations->is_symmetric, error)
      || !read_word (options, "weights", options->weights, symmetry_names, &weights->is_symmetric,
                     error)
      || !read_word (options, "rounding", options->rounding, anf_rounding_names, &rounding, error))
    return FALSE;
  activations->rounding = weights->rounding = rounding;
  activations->is_power_of_two = weights->is_power_of_two = options->is_power_of_two;
  weights->is_per_channel = !options->is_per_tensor;
  return TRUE;
}

static gboolean
read_calibration (const AnfQuantizeOptions *options, AnfCalibration *calibration, GError **error)
{
  gboolean has_percentile = !isnan (options->percentile);
  int calibrator = has_percentile ? ANF_CALIBRATE_PERCENTILE : calibration->calibrator;

  if (!read_word (options, "calibrator", options->calibrator, anf_calibrator_names, &calibrator,
                  error))
    return FALSE;
  calibration->calibrator = calibrator;
  if (!has_percentile)
    return TRUE;
  calibration->percentile = options->percentile;
  if (calibrator != ANF_CALIBRATE_PERCENTILE)
    return refuse (options, "percentile", "is only for the calibrator 'percentile'", error);
  return (options->percentile > 50 && options->percentile <= 100)
         || refuse (options, "percentile", "must be above 50 and at most 100, as in 99.99", error);
}

static gboolean
check_analysis (const AnfQuantizeOptions *options, GError **error)
{
  if (options->n_analysis_samples < 0)
    return refuse (options, "analysis-samples", "can't be negative", error);
  if (isnan (options->max_error))
    return TRUE;
  if (options->max_error <= 0 || isinf (options->max_error))
    return refuse (options, "max-error", "must be a number above 0, as in 0.01", error);
  return !options->skips_analysis
         || refuse (options, "max-error", "needs the analysis, so don't turn that off", error);
}

gboolean
anf_quantize_options_read (const AnfQuantizeOptions *options, AnfQuantRequest *request,
                           GError **error)
{
  int policy;

  *request = anf_quant_request_default ();
  policy = request->policy;
  if (!read_word (options, "dispatch", options->dispatch, anf_dispatch_policy_names, &policy,
                  error))
    return FALSE;
  request->policy = policy;
  return read_policies (options, request, error)
         && read_calibration (options, &request->calibration, error)
         && check_analysis (options, error);
}

char *
anf_quant_request_describe (const AnfQuantRequest *request)
{
  const AnfPolicy *activations = &request->activations, *weights = &request->weights;
  GString *out = g_string_new (NULL);

  g_string_append_printf (out, "activations %u bits, %s, by %s", activations->bits,
                          symmetry_names[activations->is_symmetric],
                          anf_calibrator_names[request->calibration.calibrator]);
  if (request->calibration.calibrator == ANF_CALIBRATE_PERCENTILE)
    g_string_append_printf (out, " %.10g", request->calibration.percentile);
  g_string_append_printf (out, "; weights %u bits, %s, per %s", weights->bits,
                          symmetry_names[weights->is_symmetric],
                          weights->is_per_channel ? "channel" : "tensor");
  if (weights->is_power_of_two)
    g_string_append (out, "; power-of-two scales");
  if (weights->rounding != ANF_ROUND_HALF_EVEN)
    g_string_append_printf (out, "; rounding %s", anf_rounding_names[weights->rounding]);
  if (request->policy != ANF_DISPATCH_CONSERVATIVE)
    g_string_append_printf (out, "; %s dispatch", anf_dispatch_policy_names[request->policy]);
  return g_string_free (out, FALSE);
}
