/* A row of the stage list. */
#pragma once

#include "viewer/gtk/stage.h"

#include <gtk/gtk.h>

#define ANF_TYPE_STAGE_ROW (anf_stage_row_get_type ())
G_DECLARE_FINAL_TYPE (AnfStageRow, anf_stage_row, ANF, STAGE_ROW, GtkListBoxRow)

GtkWidget *anf_stage_row_new (AnfStage *stage);
