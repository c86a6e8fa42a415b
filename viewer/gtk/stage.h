/* An item of the stage list: a snapshot, and what its stage changed once that has been counted. */
#pragma once

#include "dump/folder.h"

#include <gio/gio.h>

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
} AnfTally;

/* Emits "counted" when it has its tally. */
#define ANF_TYPE_STAGE (anf_stage_get_type ())
G_DECLARE_FINAL_TYPE (AnfStage, anf_stage, ANF, STAGE, GObject)

AnfStage *anf_stage_new (AnfDump *dump, guint row);
const AnfSnapshot *anf_stage_get_snapshot (AnfStage *self);
const AnfTally *anf_stage_get_tally (AnfStage *self);

/* Reads the files on another thread. Finishing gives FALSE only if it was cancelled. */
void anf_stage_count_async (AnfStage *self, GCancellable *cancellable, GAsyncReadyCallback callback,
                            gpointer data);
gboolean anf_stage_count_finish (AnfStage *self, GAsyncResult *result);
