/* Large buffers, of which the last few that were freed are kept for the next of the same size. A
 * function that is called again and again would else take a page fault on each page of its result,
 * which costs more than most kernels. */
#pragma once

#include <glib.h>

#define ANF_LEAST_RECYCLED_BYTES (1 << 20)

/* Aligned as by anf_alloc(). */
gpointer anf_recycler_alloc (gsize bytes, GError **error);
void anf_recycler_free (gpointer memory);

/* Frees what is kept. Any other large allocation does, so keeping them never adds to the peak. */
void anf_recycler_empty (void);
