/* Says what is under way, once that has taken a while, and offers to cancel it. */
#pragma once

#include "viewer/gtk/debugger.h"
#include "viewer/gtk/session.h"

#include <adwaita.h>

#define ANF_TYPE_PROGRESS (anf_progress_get_type ())
G_DECLARE_FINAL_TYPE (AnfProgress, anf_progress, ANF, PROGRESS, AdwBin)

/* Call one of them, once: it follows the loading of pages, or the errands. */
void anf_progress_set_session (AnfProgress *self, AnfSession *session);
void anf_progress_set_debugger (AnfProgress *self, AnfDebugger *debugger);
