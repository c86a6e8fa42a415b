/* The header's buttons for running a dump, and the settings in the menu beside them. */
#pragma once

#include "debug/run/options.h"

#include <adwaita.h>

#define ANF_TYPE_RUN_CONTROLS (anf_run_controls_get_type ())
G_DECLARE_FINAL_TYPE (AnfRunControls, anf_run_controls, ANF, RUN_CONTROLS, AdwBin)

/* If a setting is not valid, this opens the menu on it and returns FALSE. */
gboolean anf_run_controls_read (AnfRunControls *self, AnfRunOptions *options);
void anf_run_controls_close_menu (AnfRunControls *self);
