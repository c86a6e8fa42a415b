/* Running a dump's snapshots to find the first stage and node that go wrong. */
#pragma once

#include "debug/run/finding.h"
#include "debug/run/options.h"
#include "debug/run/quantized.h"

typedef struct
{
  AnfFinding *finding; /* NULL if all is well */
  guint n_checked;     /* snapshots */
  char *device;        /* whose kernels and plan were checked too, or NULL */
  GArray *intended;    /* of AnfIntendedError, for each compilation that quantises */
  GPtrArray *notes;    /* sentences on what was left out, and on rounding that grew */
  GPtrArray *inputs;   /* that show the finding, or NULL */
} AnfVerdict;

/* These fail only if the dump can't be run at all, saying what it lacks and how to get that. The
 * verdict points into @dump. The second looks for the first NaN or infinity instead. */
AnfVerdict *anf_bisect (const AnfDump *dump, const AnfRunOptions *options, GError **error);
AnfVerdict *anf_find_nan (const AnfDump *dump, const AnfRunOptions *options, GError **error);

void anf_verdict_free (AnfVerdict *verdict);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfVerdict, anf_verdict_free)
