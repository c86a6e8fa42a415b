#include "viewer/scene/rect-index.h"

#include "core/memory.h"

#define FAN_OUT 4
#define MOST_LEVELS 18

/* Centres are sorted on a grid of this pitch, which is made coarser until a side has 2^22 cells. */
#define PITCH 16.0
#define GRID_BITS 22
#define RADIX_BITS 11

struct _AnfRectIndex
{
  guint n_levels;
  guint starts[MOST_LEVELS + 1]; /* of each level's entries, the rectangles first */
  AnfRectEntry entries[];
};

typedef struct
{
  guint64 code;
  guint item;
} Key;

/* Puts a zero before each bit. */
static guint64
spread_bits (guint64 bits)
{
  bits = (bits | bits << 16) & G_GUINT64_CONSTANT (0x0000ffff0000ffff);
  bits = (bits | bits << 8) & G_GUINT64_CONSTANT (0x00ff00ff00ff00ff);
  bits = (bits | bits << 4) & G_GUINT64_CONSTANT (0x0f0f0f0f0f0f0f0f);
  bits = (bits | bits << 2) & G_GUINT64_CONSTANT (0x3333333333333333);
  return (bits | bits << 1) & G_GUINT64_CONSTANT (0x5555555555555555);
}

/* @spare is as long as @keys. An even number of passes leaves the result in @keys. */
static void
sort_keys (Key *keys, Key *spare, guint n_keys)
{
  for (guint shift = 0; shift < 2 * GRID_BITS; shift += RADIX_BITS)
    {
      guint starts[(1 << RADIX_BITS) + 1] = { 0 }, mask = (1 << RADIX_BITS) - 1;
      Key *sorted = spare;

      for (guint i = 0; i < n_keys; i++)
        starts[(keys[i].code >> shift & mask) + 1]++;
      for (guint i = 0; i < mask; i++)
        starts[i + 1] += starts[i];
      for (guint i = 0; i < n_keys; i++)
        sorted[starts[keys[i].code >> shift & mask]++] = keys[i];
      spare = keys;
      keys = sorted;
    }
}

/* Along a Z-order curve, which keeps neighbours together. */
static void
add_leaves (AnfRectIndex *index, const AnfRectEntry *entries, guint n_items)
{
  g_autofree Key *keys = g_new (Key, 2 * (gsize) n_items + 1);
  double pitch = PITCH;

  for (guint i = 0; i < n_items; i++)
    while (MAX (anf_rect_center (entries[i].rect).x, anf_rect_center (entries[i].rect).y)
           >= pitch * (1 << GRID_BITS))
      pitch *= 2;
  for (guint i = 0; i < n_items; i++)
    {
      AnfPoint center = anf_rect_center (entries[i].rect);

      keys[i] = (Key){
        spread_bits (MAX (center.x, 0) / pitch) | spread_bits (MAX (center.y, 0) / pitch) << 1, i
      };
    }
  sort_keys (keys, keys + n_items, n_items);
  for (guint i = 0; i < n_items; i++)
    {
      AnfRectEntry *leaf = &index->entries[i];

      *leaf = entries[keys[i].item];
      leaf->item = keys[i].item;
      leaf->longest_side = MAX (leaf->rect.width, leaf->rect.height);
    }
}

static AnfRectEntry
join (const AnfRectEntry *entries, guint n_entries)
{
  AnfRectEntry branch = entries[0];

  for (guint i = 1; i < n_entries; i++)
    {
      branch.rect = anf_rect_union (branch.rect, entries[i].rect);
      branch.longest_side = MAX (branch.longest_side, entries[i].longest_side);
      if (entries[i].priority > branch.priority)
        {
          branch.priority = entries[i].priority;
          branch.item = entries[i].item;
        }
    }
  return branch;
}

AnfRectIndex *
anf_rect_index_new (guint n_items, AnfRectEntry (*describe) (gconstpointer data, guint item),
                    gconstpointer data)
{
  gsize most_entries = (gsize) n_items + n_items / (FAN_OUT - 1) + MOST_LEVELS;
  AnfRectIndex *index = g_malloc (sizeof *index + most_entries * sizeof (AnfRectEntry));
  g_autofree AnfRectEntry *entries = g_new (AnfRectEntry, n_items + 1);
  guint start = 0, end = n_items;

  anf_prefer_huge_pages (index, most_entries * sizeof (AnfRectEntry));
  anf_prefer_huge_pages (entries, n_items * sizeof (AnfRectEntry));
  for (guint i = 0; i < n_items; i++)
    entries[i] = describe (data, i);
  add_leaves (index, entries, n_items);
  index->starts[0] = 0;
  for (index->n_levels = 1; end - start > 1; index->n_levels++)
    {
      index->starts[index->n_levels] = end;
      for (guint level_end = end; start < level_end; start = MIN (start + FAN_OUT, level_end))
        index->entries[end++] = join (&index->entries[start], MIN (FAN_OUT, level_end - start));
    }
  index->starts[index->n_levels] = end;
  return index;
}

static gboolean
search_level (const AnfRectIndex *index, const AnfRectSearch *search, guint level, guint first,
              GPtrArray *found)
{
  guint start = index->starts[level];

  for (guint i = first; i < MIN (first + FAN_OUT, index->starts[level + 1] - start); i++)
    {
      const AnfRectEntry *entry = &index->entries[start + i];

      if (entry->longest_side < search->least || !anf_rect_overlaps (entry->rect, search->area))
        continue;
      if (level > 0 && MAX (entry->rect.width, entry->rect.height) > search->grain)
        {
          if (!search_level (index, search, level - 1, i * FAN_OUT, found))
            return FALSE;
        }
      else if (found->len == search->most)
        return FALSE;
      else
        g_ptr_array_add (found, (gpointer) entry);
    }
  return TRUE;
}

gboolean
anf_rect_index_search (const AnfRectIndex *index, const AnfRectSearch *search, GPtrArray *found)
{
  g_ptr_array_set_size (found, 0);
  return search_level (index, search, index->n_levels - 1, 0, found);
}
