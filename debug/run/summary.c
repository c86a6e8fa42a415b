#include "debug/run/summary.h"

#include <math.h>

static void
fill_bins (AnfSummary *summary, const AnfTensor *tensor)
{
  /* Halves keep the range of doubles finite. */
  double width = summary->most / 2 - summary->least / 2;

  for (gint64 i = 0; i < tensor->n_elements; i++)
    {
      double value = anf_tensor_get_real (tensor, i);
      double share = width > 0 ? (value / 2 - summary->least / 2) / width : 0;

      if (isfinite (value))
        summary->bins[MIN ((int) (share * ANF_SUMMARY_BINS), ANF_SUMMARY_BINS - 1)]++;
    }
}

AnfSummary
anf_summary_of (const AnfTensor *tensor)
{
  AnfSummary summary = { anf_tensor_type_of (tensor), tensor->n_elements, .least = INFINITY,
                         .most = -INFINITY };
  gint64 n_finite;
  long double sum = 0;

  for (gint64 i = 0; i < tensor->n_elements; i++)
    {
      double value = anf_tensor_get_real (tensor, i);

      if (i < ANF_SUMMARY_ELEMENTS)
        summary.first[i] = value;
      summary.n_nan += isnan (value) != 0;
      summary.n_infinite += isinf (value) != 0;
      summary.n_zero += value == 0;
      if (!isfinite (value))
        continue;
      summary.least = MIN (summary.least, value);
      summary.most = MAX (summary.most, value);
      sum += value;
    }
  n_finite = summary.n_elements - summary.n_nan - summary.n_infinite;
  if (n_finite == 0)
    summary.least = summary.most = summary.mean = NAN;
  else
    {
      summary.mean = (double) (sum / n_finite);
      fill_bins (&summary, tensor);
    }
  return summary;
}

void
anf_summary_append_number (GString *out, const char *before, double value, AnfDType dtype)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  g_string_append (out, before);
  g_string_append (
      out, isnan (value) ? "nan"
                         : g_ascii_formatd (digits, sizeof digits,
                                            anf_dtype_is_float (dtype) ? "%.6g" : "%.0f", value));
}

char *
anf_summary_describe (const AnfSummary *summary)
{
  GString *out = g_string_new (NULL);

  anf_tensor_type_append (&summary->type, out);
  if (summary->least == summary->most && summary->n_nan + summary->n_infinite == 0)
    anf_summary_append_number (out, summary->n_elements > 1 ? ", all " : ", ", summary->least,
                               summary->type.dtype);
  else if (!isnan (summary->least))
    {
      anf_summary_append_number (out, ", from ", summary->least, summary->type.dtype);
      anf_summary_append_number (out, " to ", summary->most, summary->type.dtype);
      anf_summary_append_number (out, ", mean ", summary->mean, ANF_DTYPE_FLOAT32);
    }
  if (summary->n_nan > 0)
    g_string_append_printf (out, ", %" G_GINT64_FORMAT " NaN", summary->n_nan);
  if (summary->n_infinite > 0)
    g_string_append_printf (out, ", %" G_GINT64_FORMAT " infinite", summary->n_infinite);
  return g_string_free (out, FALSE);
}

char *
anf_summary_spell_first (const AnfSummary *summary)
{
  GString *out = g_string_new ("[");

  for (gint64 i = 0; i < MIN (summary->n_elements, ANF_SUMMARY_ELEMENTS); i++)
    anf_summary_append_number (out, i > 0 ? ", " : "", summary->first[i], summary->type.dtype);
  g_string_append (out, summary->n_elements > ANF_SUMMARY_ELEMENTS ? ", …]" : "]");
  return g_string_free (out, FALSE);
}

static void
add_integers (JsonBuilder *json, const char *key, const gint64 *values, guint n_values)
{
  anf_json_begin_array (json, key);
  for (guint i = 0; i < n_values; i++)
    anf_json_add_integer (json, NULL, values[i]);
  json_builder_end_array (json);
}

void
anf_summary_add_json (const AnfSummary *summary, const char *key, JsonBuilder *json)
{
  anf_json_begin_object (json, key);
  anf_json_add_string (json, "dtype", anf_dtype_name (summary->type.dtype));
  add_integers (json, "shape", summary->type.dims, summary->type.rank);
  anf_json_add_real (json, "min", summary->least);
  anf_json_add_real (json, "max", summary->most);
  anf_json_add_real (json, "mean", summary->mean);
  anf_json_add_integer (json, "nans", summary->n_nan);
  anf_json_add_integer (json, "infinities", summary->n_infinite);
  anf_json_add_integer (json, "zeros", summary->n_zero);
  add_integers (json, "histogram", summary->bins, ANF_SUMMARY_BINS);
  anf_json_begin_array (json, "first");
  for (gint64 i = 0; i < MIN (summary->n_elements, ANF_SUMMARY_ELEMENTS); i++)
    if (isfinite (summary->first[i]))
      anf_json_add_real (json, NULL, summary->first[i]);
    else if (isnan (summary->first[i]))
      anf_json_add_string (json, NULL, "nan");
    else
      anf_json_add_string (json, NULL, summary->first[i] > 0 ? "inf" : "-inf");
  json_builder_end_object (json_builder_end_array (json));
}
