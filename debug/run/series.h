/* Running a dump's snapshots in order, for each compilation and each set of inputs that it records.
 * Only two records exist at a time. */
#pragma once

#include "debug/run/bisect.h"
#include "debug/run/record.h"

typedef struct _AnfHunt AnfHunt;

/* Each function leaves what it finds in the verdict, which ends the hunt. */
struct _AnfHunt
{
  /* Runs @record. @before is NULL for the first snapshot. */
  gboolean (*check_stage) (AnfHunt *hunt, const AnfRecord *before, AnfRecord *record,
                           GError **error);

  /* For a planned snapshot that has passed that. */
  gboolean (*check_plan) (AnfHunt *hunt, const AnfRecord *record, AnfDevice device, GError **error);

  const AnfRunOptions *options;
  AnfVerdict *verdict;

  /* Of the series that is being run. */
  GPtrArray *inputs;
  gboolean is_alone; /* it has one snapshot */
};

/* Sets all but the functions. */
AnfVerdict *anf_hunt_run (AnfHunt *hunt, const AnfDump *dump, const AnfRunOptions *options,
                          GError **error);

/* Takes @note, which may be NULL. */
void anf_hunt_add_note (AnfHunt *hunt, char *note);
