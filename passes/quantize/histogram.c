#include "passes/quantize/histogram.h"

#include <math.h>

#define MANTISSA_BITS 23
#define BIN_BITS 7
#define PAGE_BINS (1 << BIN_BITS)
#define NEGATIVE (ANF_HISTOGRAM_PAGES / 2)
#define NOT_FINITE (NEGATIVE - 1)
#define EXPONENT_BIAS 127

void
anf_histogram_clear (AnfHistogram *histogram)
{
  for (guint page = 0; page < ANF_HISTOGRAM_PAGES; page++)
    g_free (histogram->pages[page]);
}

static double *
open_page (AnfHistogram *histogram, guint page)
{
  if (G_UNLIKELY (histogram->pages[page] == NULL))
    histogram->pages[page] = g_new0 (double, PAGE_BINS);
  return histogram->pages[page];
}

void
anf_histogram_add (AnfHistogram *histogram, const float *values, gint64 n_values, double weight)
{
  float least = histogram->least, most = histogram->most;

  for (gint64 i = 0; i < n_values; i++)
    {
      guint32 bits;

      memcpy (&bits, &values[i], sizeof bits);
      open_page (histogram,
                 bits >> MANTISSA_BITS)[(bits >> (MANTISSA_BITS - BIN_BITS)) % PAGE_BINS] += weight;
      least = MIN (least, values[i]);
      most = MAX (most, values[i]);
    }
  histogram->count += weight * (double) n_values;
  histogram->least = least;
  histogram->most = most;
}

void
anf_histogram_merge (AnfHistogram *histogram, const AnfHistogram *other)
{
  for (guint page = 0; page < ANF_HISTOGRAM_PAGES; page++)
    for (guint bin = 0; other->pages[page] != NULL && bin < PAGE_BINS; bin++)
      open_page (histogram, page)[bin] += other->pages[page][bin];
  histogram->count += other->count;
  histogram->least = MIN (histogram->least, other->least);
  histogram->most = MAX (histogram->most, other->most);
}

gboolean
anf_histogram_is_finite (const AnfHistogram *histogram)
{
  return histogram->pages[NOT_FINITE] == NULL && histogram->pages[NEGATIVE + NOT_FINITE] == NULL;
}

/* Subnormal numbers count as 0. */
static double
edge (guint exponent, guint bin)
{
  return exponent == 0 ? 0 : ldexp (1 + (double) bin / PAGE_BINS, (int) exponent - EXPONENT_BIAS);
}

GArray *
anf_histogram_list_bins (const AnfHistogram *histogram)
{
  GArray *bins = g_array_new (FALSE, FALSE, sizeof (AnfBin));
  int n_sizes = NOT_FINITE * PAGE_BINS;

  for (int place = -n_sizes; place < n_sizes; place++)
    {
      guint size = place < 0 ? -1 - place : place, exponent = size / PAGE_BINS;
      const double *page = histogram->pages[exponent + (place < 0 ? NEGATIVE : 0)];
      double near, far;
      AnfBin bin;

      if (page == NULL || page[size % PAGE_BINS] == 0)
        continue;
      near = edge (exponent, size % PAGE_BINS);
      far = edge (exponent, size % PAGE_BINS + 1);
      bin = (AnfBin){ place < 0 ? MAX (-far, histogram->least) : near,
                      place < 0 ? -near : MIN (far, histogram->most), page[size % PAGE_BINS] };
      g_array_append_val (bins, bin);
    }
  return bins;
}
