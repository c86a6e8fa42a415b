/* How the debugger runs snapshots. */
#pragma once

#include "debug/run/deviation.h"
#include "debug/run/inputs.h"
#include "dump/folder.h"

#include <gio/gio.h>

#define ANF_DEFAULT_MOST_TRIPS 100000
#define ANF_DEFAULT_LOOP_SECONDS 120
#define ANF_DEFAULT_LOOP_MEGABYTES 2000

typedef struct
{
  AnfInputOptions inputs;
  const AnfDevice *device; /* for the real kernels, or NULL for that of the dump */
  double tolerance;

  /* For all the loops in one run of a snapshot. */
  gint64 most_trips;
  double loop_seconds;
  gint64 loop_megabytes;

  /* These may be NULL. A run that is cancelled fails with G_IO_ERROR_CANCELLED. @progress is called
   * on the thread that runs, as each snapshot is begun. */
  GCancellable *cancellable;
  void (*progress) (const AnfSnapshot *snapshot, guint n_done, guint n_all, gpointer data);
  gpointer progress_data;
} AnfRunOptions;

#define ANF_RUN_OPTIONS_INIT                                                                       \
  {                                                                                                \
    .tolerance = ANF_DEFAULT_TOLERANCE, .most_trips = ANF_DEFAULT_MOST_TRIPS,                      \
    .loop_seconds = ANF_DEFAULT_LOOP_SECONDS, .loop_megabytes = ANF_DEFAULT_LOOP_MEGABYTES         \
  }
