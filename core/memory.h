/* Large allocations. GLib aborts when it runs out of memory, so work that a file can make large
 * allocates here, or asks first. */
#pragma once

#include <glib.h>

#define ANF_ALIGNMENT 64
#define ANF_HUGE_PAGE_BYTES (2 << 20)

/* Aligned memory for g_free(). Sizes come from users' files, so running out is an error. */
gpointer anf_alloc (gsize bytes, GError **error);

static inline gint64
anf_align (gint64 bytes)
{
  return (bytes + ANF_ALIGNMENT - 1) / ANF_ALIGNMENT * ANF_ALIGNMENT;
}

/* For a large buffer that is about to be filled. It then takes far fewer page faults and TLB
 * misses. */
void anf_prefer_huge_pages (gpointer memory, gsize bytes);

/* Whether @bytes more fit in the machine, and under the process's limits with a reserve to spare
 * for small allocations. */
gboolean anf_memory_has_room (gsize bytes);

/* For a command: if GLib runs out all the same, it says so and exits with @status. */
void anf_memory_exit_when_exhausted (int status);
