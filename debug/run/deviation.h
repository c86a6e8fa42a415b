/* How far a tensor is from what it should be. docs/debugging.md gives the measure and its reasons.
 */
#pragma once

#include "core/tensor.h"

/* For a @tolerance: that of the dtype. Only floats have one. */
#define ANF_DEFAULT_TOLERANCE (-1.0)

double anf_tolerance_for (AnfDType dtype, double tolerance);

typedef struct
{
  gboolean types_differ; /* then the rest means nothing */
  gint64 n_wrong;        /* elements beyond the tolerance */

  /* Both are infinite where only one side is finite, or the two are not finite in other ways. */
  double absolute; /* the largest difference */
  double relative; /* the largest difference over its scale */

  gint64 worst; /* the element with that */
  double expected, actual;
} AnfDeviation;

/* Both are on the CPU, in one layout. */
AnfDeviation anf_deviation_of (const AnfTensor *expected, const AnfTensor *actual,
                               double tolerance);

static inline gboolean
anf_deviation_is_tolerable (const AnfDeviation *deviation)
{
  return !deviation->types_differ && deviation->n_wrong == 0;
}
