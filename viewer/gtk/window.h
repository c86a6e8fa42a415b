/* The window on one dump, and perhaps a second to compare it with. */
#pragma once

#include <adwaita.h>

#define ANF_TYPE_WINDOW (anf_window_get_type ())
G_DECLARE_FINAL_TYPE (AnfWindow, anf_window, ANF, WINDOW, AdwApplicationWindow)

AnfWindow *anf_window_new (GtkApplication *application);

/* Shows the folder or file at @path, and what is written there later. */
void anf_window_open (AnfWindow *self, const char *path);

/* Puts each stage beside the same stage of the dump at @path. NULL ends that. */
void anf_window_compare_with (AnfWindow *self, const char *path);
