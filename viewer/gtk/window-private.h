/* What the parts of the window share. */
#pragma once

#include "viewer/gtk/base-chooser.h"
#include "viewer/gtk/graph-pane.h"
#include "viewer/gtk/pane.h"
#include "viewer/gtk/progress.h"
#include "viewer/gtk/report.h"
#include "viewer/gtk/run-controls.h"
#include "viewer/gtk/search-bar.h"
#include "viewer/gtk/stage-list.h"
#include "viewer/gtk/watcher.h"
#include "viewer/gtk/window.h"

#define ANF_N_SIDES 2

struct _AnfWindow
{
  AdwApplicationWindow parent;
  AdwWindowTitle *heading;
  AdwToastOverlay *toasts;
  GtkWidget *open_button;
  GMenu *recents;
  GtkWidget *sidebar;
  AnfStageList *stages;
  AnfPane *graphs;
  GtkWidget *graph_tools;
  GtkButton *focus_chip;
  GtkWidget *diff_bar;
  AnfBaseChooser *base_chooser;
  AnfSearchBar *search_bar;
  AnfProgress *progress;
  GtkStack *stack;
  AnfGraphPane *drawing;
  AnfPane *text;
  AnfPane *memory;
  AdwStatusPage *notice;
  AnfPane *inspector;
  AnfRunControls *run_controls;
  AnfProgress *errand_progress;
  AnfReport *report;
  GtkWidget *color_hint;

  AnfSession *session;
  AnfDebugger *debugger;
  AnfWatcher *watcher;
  AnfWatcher *other_watcher; /* of the dump that is compared with, or NULL */
  gboolean is_remembered;    /* among the recent dumps */
  GtkNativeDialog *dialog;
  GVariant *tab_before_diff;

  int sidebar_width;
  guint narrowing;                     /* a source */
  gboolean is_too_narrow[ANF_N_SIDES]; /* for each side pane */
  gboolean has_collapsed[ANF_N_SIDES]; /* it is hidden for that reason, and not by the user */
};

/* window.c */
void anf_window_apply_settings (AnfWindow *self);
void anf_window_cancel_load (AnfWindow *self);
void anf_window_focus_center (AnfWindow *self);
void anf_window_tell (AnfWindow *self, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* The row of @snapshot's file, which may be NULL or of an earlier listing; else G_MAXUINT. */
guint anf_window_find_row (AnfWindow *self, const AnfSnapshot *snapshot);
AnfPlace anf_window_place_at (AnfWindow *self, guint row);

/* window-actions.c. A setting is an action with a state. */
void anf_window_add_actions (AnfWindow *self);
void anf_window_update_actions (AnfWindow *self);
gboolean anf_window_get_setting (AnfWindow *self, const char *name);
AnfColoring anf_window_get_coloring (AnfWindow *self);
void anf_window_adopt_look (AnfWindow *self, AnfLook look);
gboolean anf_window_shows_tab (AnfWindow *self, const char *name);
void anf_window_show_tab (AnfWindow *self, const char *name);

/* window-debugging.c */
void anf_window_add_debugging (AnfWindow *self);
void anf_window_update_color_hint (AnfWindow *self);

/* window-files.c */
void anf_window_add_file_actions (AnfWindow *self);
void anf_window_update_recents (AnfWindow *self);

/* window-sides.c. Call it just before the window is given a size. */
void anf_window_fit_sides (AnfWindow *self);

/* shortcuts.c */
void anf_window_class_add_keys (GtkWidgetClass *widget_class);
void anf_window_show_shortcuts (AnfWindow *self);
