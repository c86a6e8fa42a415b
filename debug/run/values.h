/* The values of one snapshot's nodes, from the reference interpreter. */
#pragma once

#include "debug/run/finding.h"
#include "debug/run/options.h"

typedef struct
{
  AnfSummary summary; /* of its last value */
  gint64 n_runs;

  /* The largest relative difference from what it stands for in the snapshot before, when both run
   * freely, so that a fault shows downstream too. NaN if there is nothing to compare it with. */
  double error;
  gboolean is_wrong; /* beyond the tolerance, and not just through quantisation */
} AnfNodeValue;

typedef struct
{
  GHashTable *nodes;    /* an id -> its AnfNodeValue, for each that ran and is no tuple */
  AnfFinding *finding;  /* why the run ended early, or NULL */
  gboolean is_intended; /* the errors are those that `quantize` adds */
} AnfValues;

/* It fails as anf_bisect() does. */
AnfValues *anf_values_compute (const AnfDump *dump, const AnfSnapshot *snapshot,
                               const AnfRunOptions *options, GError **error);
void anf_values_free (AnfValues *values);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfValues, anf_values_free)
