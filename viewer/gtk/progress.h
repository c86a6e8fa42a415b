/* Says what a session is loading, once that takes a while, with a button to cancel it. */
#pragma once

#include "viewer/gtk/session.h"

#include <adwaita.h>

#define ANF_TYPE_PROGRESS (anf_progress_get_type ())
G_DECLARE_FINAL_TYPE (AnfProgress, anf_progress, ANF, PROGRESS, AdwBin)

/* Call it once. */
void anf_progress_set_session (AnfProgress *self, AnfSession *session);
