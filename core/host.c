#include "core/host.h"

#include "core/error.h"

#define POLL_INTERVAL (20 * G_TIME_SPAN_MILLISECOND)

static _Thread_local AnfHost *current;

AnfHost *
anf_host_exchange (AnfHost *host)
{
  AnfHost *before = current;

  current = host;
  return before;
}

AnfHost *
anf_host_get (void)
{
  return current;
}

gboolean
anf_host_poll (GError **error)
{
  AnfHost *host = current;
  gint64 now = host != NULL ? g_get_monotonic_time () : 0;

  if (host == NULL || now < host->next_poll)
    return TRUE;
  if (host->next_poll != 0 && host->is_interrupted (host->data))
    return anf_fail (error, ANF_ERROR_INTERRUPTED, "the run was interrupted");
  host->next_poll = g_get_monotonic_time () + POLL_INTERVAL;
  return TRUE;
}
