/* A line on stderr that shows how far a long job is, if that is a terminal. */
#pragma once

#include <glib.h>

/* Start it out zeroed. */
typedef struct
{
  gint64 next_time;
  gboolean is_shown;
} AnfProgress;

/* @total is 0 if it is not known. Fails if the thread's host is interrupted. */
gboolean anf_progress_tell (AnfProgress *progress, const char *job, gint64 done, gint64 total,
                            GError **error);

/* Wipes the line. */
void anf_progress_clear (AnfProgress *progress);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfProgress, anf_progress_clear)
