/* An item of the stage list: a snapshot, and what its stage changed once that has been counted. */
#pragma once

#include "debug/tally.h"

#include <gio/gio.h>

#define ANF_TYPE_STAGE (anf_stage_get_type ())
G_DECLARE_FINAL_TYPE (AnfStage, anf_stage, ANF, STAGE, GObject)

/* The list owns the fields, and emits "changed" when it has written to those that a row shows. */
struct _AnfStage
{
  GObject parent;
  const AnfSnapshot *snapshot; /* of the list's dump */
  guint row;                   /* in that */
  AnfTally tally;
  gboolean is_counted; /* since the folder was last listed */
  gboolean is_shown;
  gboolean has_heading;
  gboolean is_guilty;
};

void anf_stage_emit_changed (AnfStage *self);
