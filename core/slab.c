#include "core/slab.h"

#include "core/memory.h"
#include "core/sanitizer.h"

#define FIRST_CHUNK_BYTES 4096

/* Poison between the pieces, or an overrun would only reach the next one. */
#define GAP_BYTES (ANF_HAS_ASAN ? 32 : 0)

struct _AnfSlab
{
  GPtrArray *chunks;
  char *next;
  gsize room;
  gsize chunk_bytes;
};

AnfSlab *
anf_slab_new (void)
{
  AnfSlab *slab = g_new0 (AnfSlab, 1);

  slab->chunks = g_ptr_array_new_with_free_func (g_aligned_free);
  return slab;
}

void
anf_slab_free (AnfSlab *slab)
{
  g_ptr_array_unref (slab->chunks);
  g_free (slab);
}

static void
add_chunk (AnfSlab *slab, gsize least)
{
  slab->chunk_bytes = CLAMP (2 * slab->chunk_bytes, FIRST_CHUNK_BYTES, ANF_HUGE_PAGE_BYTES);
  slab->room = MAX (slab->chunk_bytes, least);
  slab->next = g_aligned_alloc (
      1, slab->room, slab->room >= ANF_HUGE_PAGE_BYTES ? ANF_HUGE_PAGE_BYTES : sizeof (gint64));
  anf_prefer_huge_pages (slab->next, slab->room);
  ASAN_POISON_MEMORY_REGION (slab->next, slab->room);
  g_ptr_array_add (slab->chunks, slab->next);
}

gpointer
anf_slab_alloc (AnfSlab *slab, gsize bytes)
{
  gsize taken = (bytes + sizeof (gint64) - 1) / sizeof (gint64) * sizeof (gint64) + GAP_BYTES;

  if (taken > slab->room)
    add_chunk (slab, taken);
  ASAN_UNPOISON_MEMORY_REGION (slab->next, bytes);
  slab->room -= taken;
  slab->next += taken;
  return memset (slab->next - taken, 0, bytes);
}

void
anf_slab_retire (gpointer memory, gsize bytes)
{
  ASAN_POISON_MEMORY_REGION (memory, bytes);
}
