/* Where the time of a run goes, node by node, and what the nodes compute. docs/profiling.md says
 * how that is measured. */
#pragma once

#include "debug/run/options.h"
#include "debug/run/summary.h"
#include "program/program.h"

/* The counts and times are of all its runs in one run of the program. */
typedef struct
{
  char *id;
  gint64 n_runs;
  double seconds;       /* its own, without the nodes of the graphs that it runs */
  double total_seconds; /* with them */
  double flops;         /* its own, like the bytes that it reads and writes */
  double bytes;

  gboolean has_summary; /* of its last value. Tuples have none, nor under the executor views. */
  AnfSummary summary;

  const AnfNode *node; /* NULL if the profile was read */
} AnfNodeProfile;

/* A node begins, or the innermost that has begun ends. */
typedef struct
{
  const AnfNode *node; /* NULL for an end */
  gint64 nanoseconds;  /* since the run began */
} AnfMark;

typedef struct
{
  GHashTable *nodes; /* an id -> its AnfNodeProfile, for each CNode that ran */
  double seconds;    /* of them all */

  /* Only a profile that was measured has the rest. */
  AnfModule *module;
  GPtrArray *ranking; /* the nodes, by their own time */
  AnfDevice device;
  gboolean is_interpreted;
  guint n_threads;
  guint n_repeats;
  GArray *marks;     /* of AnfMark, in the fastest run */
  gint64 n_unmarked; /* runs of nodes that a long loop has crowded out of those */
} AnfProfile;

/* Times @n_repeats runs, or with 0 as many as is reasonable. They print nothing. @cancellable may
 * be NULL. */
AnfProfile *anf_profile_measure (const AnfPrepared *prepared, AnfTensor *const *inputs,
                                 guint n_repeats, GCancellable *cancellable, GError **error);

/* The profile that is recorded beside @snapshot. NULL if there is none, it can't be read, or the
 * snapshot has changed since. */
AnfProfile *anf_profile_read (const AnfSnapshot *snapshot);

/* Profiles @snapshot now, and writes nothing. One with a memory plan runs on the real kernels, and
 * any other on the reference interpreter. */
AnfProfile *anf_profile_snapshot (const AnfSnapshot *snapshot, const AnfRunOptions *options,
                                  GError **error);

AnfProfile *anf_profile_new (void);

/* Enters a node that has only its id so far. */
AnfNodeProfile *anf_profile_add (AnfProfile *profile, const char *id);

void anf_profile_free (AnfProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfProfile, anf_profile_free)
