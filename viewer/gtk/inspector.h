/* Everything about the selected node or, with none, about the stage. */
#pragma once

#include "viewer/gtk/page.h"

#include <adwaita.h>

/* Emits "node-activated" with the AnfNode whose link was followed. */
#define ANF_TYPE_INSPECTOR (anf_inspector_get_type ())
G_DECLARE_FINAL_TYPE (AnfInspector, anf_inspector, ANF, INSPECTOR, AdwBin)

/* Either may be NULL. @page must live until the next call. */
void anf_inspector_show (AnfInspector *self, const AnfPage *page, const AnfNode *node);
