/* The snapshots of a dump, grouped by compilation. */
#pragma once

#include "dump/folder.h"

#include <adwaita.h>

/* Emits "selected" when another row is, and "base-chosen" with a row to compare others with. */
#define ANF_TYPE_STAGE_LIST (anf_stage_list_get_type ())
G_DECLARE_FINAL_TYPE (AnfStageList, anf_stage_list, ANF, STAGE_LIST, AdwBin)

/* @dump may be NULL. If it is the same folder, listed again, the list keeps its selected file, its
 * filter and its place. It emits nothing. */
void anf_stage_list_set_dump (AnfStageList *self, AnfDump *dump);

/* Marks the stage of this snapshot's file as the one at fault, or with NULL none. */
void anf_stage_list_set_guilty (AnfStageList *self, const AnfSnapshot *snapshot);

/* Rows are the dump's, whatever the filter hides. It is G_MAXUINT while none is selected. */
guint anf_stage_list_get_selected (AnfStageList *self);
void anf_stage_list_select (AnfStageList *self, guint row);

/* Selects the next row that the filter shows, for a @step of +1 or -1. FALSE if there is none. */
gboolean anf_stage_list_step (AnfStageList *self, int step);
void anf_stage_list_focus_search (AnfStageList *self);
