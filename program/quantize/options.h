/* What a user may ask of quantisation, in the words of the command and of Python. */
#pragma once

#include "passes/quantize/request.h"

typedef struct
{
  int activation_bits, weight_bits;
  gboolean is_per_tensor, is_power_of_two;

  /* NULL gives the default. */
  const char *activations, *weights; /* "symmetric" or "asymmetric" */
  const char *rounding, *calibrator, *dispatch;
  double percentile; /* or NaN */

  /* The manual table. Each ends in NULL, or is NULL. */
  const char *const *fp32, *const *int8;

  gboolean skips_analysis;
  int n_analysis_samples; /* 0 to choose by the model's size */
  double max_error;       /* or NaN */

  gboolean are_keywords; /* they came from Python, so messages spell them as it does */
} AnfQuantizeOptions;

#define ANF_QUANTIZE_OPTIONS_INIT                                                                  \
  {                                                                                                \
    ANF_MOST_BITS, ANF_MOST_BITS, .percentile = __builtin_nan (""),                                \
                                  .max_error = __builtin_nan ("")                                  \
  }

/* Checks them all. @request gets no statistics and no tables. */
gboolean anf_quantize_options_read (const AnfQuantizeOptions *options, AnfQuantRequest *request,
                                    GError **error);

/* "--max-error 0.1" or "max_error=0.1". @value may be NULL. */
char *anf_quantize_options_spell (const AnfQuantizeOptions *options, const char *flag,
                                  const char *value);

/* "activations 8 bits, asymmetric; weights …", on one line. */
char *anf_quant_request_describe (const AnfQuantRequest *request);
