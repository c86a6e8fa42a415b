/* Packing buffers with known lifetimes into one arena. */
#pragma once

#include <glib.h>

typedef struct
{
  gint64 bytes; /* aligned */
  guint first;  /* the step that writes it */
  guint last;   /* the last step that reads it */
  gint64 offset;
} AnfBuffer;

/* Gives each buffer an offset, such that those alive at the same step don't overlap. They come in
 * the order of their first steps. Returns the size of the arena. */
gint64 anf_arena_pack (AnfBuffer *buffers, guint n_buffers);
