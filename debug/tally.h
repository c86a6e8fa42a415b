/* What a stage changed, in numbers. */
#pragma once

#include "debug/shelf.h"

typedef enum
{
  ANF_TALLY_PENDING,
  ANF_TALLY_UNREADABLE,
  ANF_TALLY_FAILED, /* the snapshot is of a compilation that failed */
  ANF_TALLY_SIZE,   /* there is nothing to compare it with */
  ANF_TALLY_UNCHANGED,
  ANF_TALLY_CHANGED,
} AnfTallyKind;

typedef struct
{
  AnfTallyKind kind;
  guint n_cnodes;
  guint n_added;
  guint n_removed;
  guint n_changed;
  guint n_warnings;

  /*< private >*/
  gint64 stamps[2]; /* of its file and the one before */
} AnfTally;

/* Counts again unless @tally, which starts as zeros, is of the files as they are now. */
void anf_tally_update (AnfTally *tally, const AnfSnapshot *snapshot, AnfShelf *shelf);
