#include "core/memory.h"

#include "core/error.h"
#include "core/recycler.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define RESERVE_BYTES (16 << 20)
#define UNASKED_BYTES (4 << 20)

static gsize
physical_memory (void)
{
  static gsize bytes;

  if (g_once_init_enter (&bytes))
    g_once_init_leave (&bytes, (gsize) sysconf (_SC_PHYS_PAGES) * sysconf (_SC_PAGESIZE));
  return bytes;
}

static gboolean
is_limited (int resource)
{
  struct rlimit limit;

  return getrlimit (resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

gboolean
anf_memory_has_room (gsize bytes)
{
  gpointer trial;

  /* Linux may promise more than it has, and then kill the process that takes it. */
  if (bytes > physical_memory ())
    return FALSE;
  if (!is_limited (RLIMIT_AS) && !is_limited (RLIMIT_DATA))
    return TRUE;
  trial = mmap (NULL, bytes + RESERVE_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap (trial, bytes + RESERVE_BYTES) == 0;
}

/* Asking takes system calls, so small buffers share a question. */
static gboolean
has_room (gsize bytes)
{
  static _Thread_local gsize unasked;

  if (bytes < UNASKED_BYTES && (unasked += bytes) < UNASKED_BYTES)
    return TRUE;
  if (!anf_memory_has_room (bytes))
    return FALSE;
  unasked = 0;
  return TRUE;
}

gpointer
anf_alloc (gsize bytes, GError **error)
{
  g_autofree char *size = NULL;
  gpointer memory;

  if (bytes >= ANF_LEAST_RECYCLED_BYTES)
    anf_recycler_empty ();
  if (has_room (bytes) && posix_memalign (&memory, ANF_ALIGNMENT, MAX (bytes, 1)) == 0)
    {
      anf_prefer_huge_pages (memory, bytes);
      return memory;
    }
  size = g_format_size (bytes);
  return anf_fail_null (error, ANF_ERROR_MEMORY, "not enough memory for a buffer of %s", size);
}

static void
handle_fatal_error (const char *domain, GLogLevelFlags level, const char *message, gpointer status)
{
  if (strstr (message, "failed to allocate") == NULL)
    {
      g_log_default_handler (domain, level, message, NULL);
      return;
    }
  fprintf (stderr, "%s: not enough memory for this input; free some, or raise 'ulimit -v'\n",
           g_get_prgname ());
  _exit (GPOINTER_TO_INT (status));
}

void
anf_memory_exit_when_exhausted (int status)
{
  g_log_set_handler ("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION,
                     handle_fatal_error, GINT_TO_POINTER (status));
}

void
anf_prefer_huge_pages (gpointer memory, gsize bytes)
{
  gsize skipped = -(guintptr) memory % ANF_HUGE_PAGE_BYTES;

  if (bytes >= skipped + ANF_HUGE_PAGE_BYTES)
    madvise ((char *) memory + skipped,
             (bytes - skipped) / ANF_HUGE_PAGE_BYTES * ANF_HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}
