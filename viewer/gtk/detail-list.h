/* Shows sections inside a pane, which emits its signals for their links. */
#pragma once

#include "viewer/gtk/pane.h"
#include "viewer/gtk/sections.h"

#define ANF_TYPE_DETAIL_LIST (anf_detail_list_get_type ())
G_DECLARE_FINAL_TYPE (AnfDetailList, anf_detail_list, ANF, DETAIL_LIST, GtkBox)

/* It references both. @sections are about @reading; NULL empties the list. */
void anf_detail_list_show (AnfDetailList *self, AnfReading *reading, GPtrArray *sections);
