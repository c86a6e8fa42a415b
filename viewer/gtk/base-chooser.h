/* Chooses what the session's stage is compared with, from its own dump or the other one. */
#pragma once

#include "viewer/gtk/session.h"

#include <adwaita.h>

#define ANF_TYPE_BASE_CHOOSER (anf_base_chooser_get_type ())
G_DECLARE_FINAL_TYPE (AnfBaseChooser, anf_base_chooser, ANF, BASE_CHOOSER, AdwBin)

/* Call it once. */
void anf_base_chooser_set_session (AnfBaseChooser *self, AnfSession *session);
void anf_base_chooser_open (AnfBaseChooser *self);
