#include "program/quantize/progress.h"

#include "core/host.h"

#include <stdio.h>
#include <unistd.h>

#define INTERVAL (100 * G_TIME_SPAN_MILLISECOND)
#define BAR_WIDTH 24
#define WIPE_LINE "\r\033[K"

gboolean
anf_progress_tell (AnfProgress *progress, const char *job, gint64 done, gint64 total,
                   GError **error)
{
  gint64 now = g_get_monotonic_time ();

  if (now >= progress->next_time && isatty (STDERR_FILENO))
    {
      g_autoptr (GString) line = g_string_new (WIPE_LINE);

      for (gint64 i = 0; total > 0 && i < BAR_WIDTH; i++)
        g_string_append (line, i < done * BAR_WIDTH / total ? "█" : "░");
      g_string_append_printf (line, "%s%s %" G_GINT64_FORMAT, total > 0 ? " " : "", job, done);
      if (total > 0)
        g_string_append_printf (line, " of %" G_GINT64_FORMAT, total);
      fputs (line->str, stderr);
      *progress = (AnfProgress){ now + INTERVAL, TRUE };
    }
  return anf_host_poll (error);
}

void
anf_progress_clear (AnfProgress *progress)
{
  if (progress->is_shown)
    fputs (WIPE_LINE, stderr);
  *progress = (AnfProgress){ 0 };
}
