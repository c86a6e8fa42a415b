#include "passes/arena.h"

/* Placing the largest first needs each pair of buffers that are alive together. Past this many,
 * plus a few for each buffer, a method that is always linear takes over. */
#define MOST_PAIRS 1000000
#define MOST_PAIRS_PER_BUFFER 16

static void
free_list (gpointer list)
{
  g_ptr_array_unref (list);
}

static gboolean
is_crowded (const AnfBuffer *buffers, guint n_buffers)
{
  guint64 budget = MOST_PAIRS + (guint64) MOST_PAIRS_PER_BUFFER * n_buffers;

  for (guint i = 0; i < n_buffers; i++)
    for (guint later = i + 1; later < n_buffers && buffers[later].first <= buffers[i].last; later++)
      if (budget-- == 0)
        return TRUE;
  return FALSE;
}

/* For each buffer, those alive at the same time. */
static GPtrArray *
find_neighbours (AnfBuffer *buffers, guint n_buffers)
{
  g_autoptr (GPtrArray) neighbours = g_ptr_array_new_with_free_func (free_list);

  for (guint i = 0; i < n_buffers; i++)
    g_ptr_array_add (neighbours, g_ptr_array_new ());
  for (guint i = 0; i < n_buffers; i++)
    for (guint later = i + 1; later < n_buffers && buffers[later].first <= buffers[i].last; later++)
      {
        g_ptr_array_add (neighbours->pdata[i], &buffers[later]);
        g_ptr_array_add (neighbours->pdata[later], &buffers[i]);
      }
  return g_steal_pointer (&neighbours);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define BUFFER_AT(slot) (*(AnfBuffer *const *) (slot))

static gint
by_size_falling (gconstpointer a, gconstpointer b)
{
  return COMPARE (BUFFER_AT (b)->bytes, BUFFER_AT (a)->bytes);
}

static gint
by_offset (gconstpointer a, gconstpointer b)
{
  return COMPARE (BUFFER_AT (a)->offset, BUFFER_AT (b)->offset);
}

static gint
by_last_step (gconstpointer a, gconstpointer b)
{
  return COMPARE (BUFFER_AT (a)->last, BUFFER_AT (b)->last);
}

/* The sort is stable, so plans are the same from run to run. */
static GPtrArray *
sort_buffers (AnfBuffer *buffers, guint n_buffers, GCompareFunc order)
{
  GPtrArray *sorted = g_ptr_array_sized_new (n_buffers);

  for (guint i = 0; i < n_buffers; i++)
    g_ptr_array_add (sorted, &buffers[i]);
  g_ptr_array_sort (sorted, order);
  return sorted;
}

static gint64
lowest_gap (GPtrArray *neighbours, gint64 bytes)
{
  gint64 offset = 0;

  g_ptr_array_sort (neighbours, by_offset);
  for (guint i = 0; i < neighbours->len; i++)
    {
      const AnfBuffer *other = neighbours->pdata[i];

      if (other->offset >= offset + bytes)
        break;
      if (other->offset >= 0)
        offset = MAX (offset, other->offset + other->bytes);
    }
  return offset;
}

static void
place_largest_first (AnfBuffer *buffers, guint n_buffers, GPtrArray *neighbours)
{
  g_autoptr (GPtrArray) sorted = sort_buffers (buffers, n_buffers, by_size_falling);

  for (guint i = 0; i < n_buffers; i++)
    buffers[i].offset = -1;
  for (guint i = 0; i < n_buffers; i++)
    {
      AnfBuffer *buffer = sorted->pdata[i];

      buffer->offset = lowest_gap (neighbours->pdata[buffer - buffers], buffer->bytes);
    }
}

/* Each buffer takes the place of a dead one of its own size, or a new place at the end. */
static void
place_by_size_class (AnfBuffer *buffers, guint n_buffers)
{
  g_autoptr (GPtrArray) by_death = sort_buffers (buffers, n_buffers, by_last_step);
  g_autoptr (GHashTable) dead =
      g_hash_table_new_full (g_int64_hash, g_int64_equal, NULL, free_list);
  guint n_dead = 0;
  gint64 end = 0;

  for (AnfBuffer *buffer = buffers; buffer < buffers + n_buffers; buffer++)
    {
      GPtrArray *vacant;

      for (AnfBuffer *old; (old = by_death->pdata[n_dead])->last < buffer->first; n_dead++)
        {
          if (!g_hash_table_contains (dead, &old->bytes))
            g_hash_table_insert (dead, &old->bytes, g_ptr_array_new ());
          g_ptr_array_add (g_hash_table_lookup (dead, &old->bytes), old);
        }
      vacant = g_hash_table_lookup (dead, &buffer->bytes);
      if (vacant != NULL && vacant->len > 0)
        buffer->offset = ((AnfBuffer *) g_ptr_array_steal_index (vacant, vacant->len - 1))->offset;
      else
        {
          buffer->offset = end;
          end += buffer->bytes;
        }
    }
}

gint64
anf_arena_pack (AnfBuffer *buffers, guint n_buffers)
{
  g_autoptr (GPtrArray) neighbours =
      is_crowded (buffers, n_buffers) ? NULL : find_neighbours (buffers, n_buffers);
  gint64 size = 0;

  if (neighbours != NULL)
    place_largest_first (buffers, n_buffers, neighbours);
  else
    place_by_size_class (buffers, n_buffers);
  for (guint i = 0; i < n_buffers; i++)
    size = MAX (size, buffers[i].offset + buffers[i].bytes);
  return size;
}
