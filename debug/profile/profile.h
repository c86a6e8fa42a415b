/* Where the time of a run goes, node by node, and what the nodes compute. docs/profiling.md says
 * how that is measured. */
#pragma once

#include "debug/run/options.h"
#include "debug/run/summary.h"

/* The counts and times are of all its runs in one run of the program. */
typedef struct
{
  char *id;
  gint64 n_runs;
  double seconds;       /* its own, without the nodes of the graphs that it runs */
  double total_seconds; /* with them */
  double flops;         /* its own, like the bytes that it reads and writes */
  double bytes;

  gboolean has_summary; /* of its last value. Tuples have none. */
  AnfSummary summary;
} AnfNodeProfile;

typedef struct
{
  GHashTable *nodes; /* an id -> its AnfNodeProfile, for each CNode that ran */
  double seconds;    /* of them all */
} AnfProfile;

/* The profile that is recorded beside @snapshot. NULL if there is none, it can't be read, or the
 * snapshot has changed since. */
AnfProfile *anf_profile_read (const AnfSnapshot *snapshot);

/* Profiles @snapshot now, and writes nothing. One with a memory plan runs on the real kernels, and
 * any other on the reference interpreter. */
AnfProfile *anf_profile_snapshot (const AnfSnapshot *snapshot, const AnfRunOptions *options,
                                  GError **error);

void anf_profile_free (AnfProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfProfile, anf_profile_free)
