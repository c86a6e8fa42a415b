/* The snapshots of a dump, grouped by compilation. */
#pragma once

#include "dump/folder.h"

#include <adwaita.h>

/* Emits "selected" when another row is. */
#define ANF_TYPE_STAGE_LIST (anf_stage_list_get_type ())
G_DECLARE_FINAL_TYPE (AnfStageList, anf_stage_list, ANF, STAGE_LIST, AdwBin)

/* Call it once. */
void anf_stage_list_set_dump (AnfStageList *self, AnfDump *dump);

guint anf_stage_list_get_selected (AnfStageList *self);
void anf_stage_list_select (AnfStageList *self, guint row);
