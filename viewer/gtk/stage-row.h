/* A stage's name and counts, under the heading of its section if it is the first of that. */
#pragma once

#include "viewer/gtk/stage.h"

#include <gtk/gtk.h>

#define ANF_TYPE_STAGE_ROW (anf_stage_row_get_type ())
G_DECLARE_FINAL_TYPE (AnfStageRow, anf_stage_row, ANF, STAGE_ROW, GtkBox)

/* NULL while the row is not in use. */
AnfStage *anf_stage_row_get_stage (AnfStageRow *self);
void anf_stage_row_set_stage (AnfStageRow *self, AnfStage *stage);
