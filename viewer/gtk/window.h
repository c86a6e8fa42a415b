/* The window on one dump: stages, graph and inspector, which share a selection. */
#pragma once

#include "dump/folder.h"

#include <adwaita.h>

#define ANF_TYPE_WINDOW (anf_window_get_type ())
G_DECLARE_FINAL_TYPE (AnfWindow, anf_window, ANF, WINDOW, AdwApplicationWindow)

AnfWindow *anf_window_new (GtkApplication *application, AnfDump *dump);
