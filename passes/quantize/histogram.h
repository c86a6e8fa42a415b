/* Counts of floats by their leading bits. Each bin is under 1% as wide as its values are large, so
 * no range has to be known beforehand, an outlier costs the others no detail.
 */
#pragma once

#include "core/tensor.h"

#define ANF_HISTOGRAM_PAGES 512

/* It starts out zeroed. */
typedef struct
{
  double count;
  float least, most;                  /* both take in 0 */
  double *pages[ANF_HISTOGRAM_PAGES]; /* by sign and exponent; NULL if empty */
} AnfHistogram;

void anf_histogram_clear (AnfHistogram *histogram);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfHistogram, anf_histogram_clear)

void anf_histogram_add (AnfHistogram *histogram, const float *values, gint64 n_values,
                        double weight);
void anf_histogram_merge (AnfHistogram *histogram, const AnfHistogram *other);
gboolean anf_histogram_is_finite (const AnfHistogram *histogram);

typedef struct
{
  double from, to; /* both 0 for the zeros */
  double count;
} AnfBin;

/* The bins that are not empty, in ascending order. @histogram is finite. */
GArray *anf_histogram_list_bins (const AnfHistogram *histogram);
