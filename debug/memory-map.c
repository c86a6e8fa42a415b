#include "debug/memory-map.h"

#include <math.h>

AnfMemoryMap *
anf_memory_map_new (AnfMemoryPlan *plan)
{
  AnfMemoryMap *map = g_atomic_rc_box_new (AnfMemoryMap);

  *map = (AnfMemoryMap){ plan, anf_memory_plan_list_levels (plan), anf_memory_plan_find_peak (plan),
                         MAX (plan->steps->len, 1), .buffers = g_hash_table_new (NULL, NULL) };
  map->top = MAX (MAX (plan->arena_bytes, map->peak.bytes), 1);
  for (guint i = 0; i < plan->buffers->len; i++)
    {
      AnfPlannedBuffer *buffer = anf_memory_plan_buffer (plan, i);

      map->n_steps = MAX (map->n_steps, buffer->last + 1.0);
      map->top = MAX (map->top, (double) buffer->offset + buffer->bytes);
      for (guint j = 0; j < buffer->ops->len; j++)
        {
          const AnfNode *node = anf_planned_buffer_op (buffer, j)->node;
          const AnfPlannedBuffer *known = g_hash_table_lookup (map->buffers, node);

          if (node != NULL && (known == NULL || known->kind != ANF_BUFFER_VALUE))
            g_hash_table_insert (map->buffers, (gpointer) node, buffer);
        }
    }
  return map;
}

AnfMemoryMap *
anf_memory_map_ref (AnfMemoryMap *map)
{
  return g_atomic_rc_box_acquire (map);
}

static void
map_clear (gpointer data)
{
  AnfMemoryMap *map = data;

  anf_memory_plan_free (map->plan);
  g_array_unref (map->levels);
  g_hash_table_unref (map->buffers);
}

void
anf_memory_map_unref (AnfMemoryMap *map)
{
  g_atomic_rc_box_release_full (map, map_clear);
}

gint64
anf_memory_map_bytes_alive (const AnfMemoryMap *map, guint step)
{
  for (guint i = map->levels->len; i-- > 0;)
    if (g_array_index (map->levels, AnfMemoryPeak, i).step <= step)
      return g_array_index (map->levels, AnfMemoryPeak, i).bytes;
  return 0;
}

const AnfPlannedBuffer *
anf_memory_map_find (const AnfMemoryMap *map, const AnfNode *node)
{
  return g_hash_table_lookup (map->buffers, node);
}

static double
distance_to (double point, double start, double length)
{
  return MAX (MAX (start - point, point - start - length), 0);
}

const AnfPlannedBuffer *
anf_memory_map_pick (const AnfMemoryMap *map, double step, double offset, double step_slack,
                     double offset_slack)
{
  const AnfPlannedBuffer *best = NULL;
  double least = 1;

  for (guint i = 0; i < map->plan->buffers->len; i++)
    {
      const AnfPlannedBuffer *buffer = anf_memory_plan_buffer (map->plan, i);
      double distance =
          fmax (distance_to (step, buffer->first, buffer->last + 1.0 - buffer->first) / step_slack,
                distance_to (offset, buffer->offset, buffer->bytes) / offset_slack);

      if (distance <= least)
        {
          best = buffer;
          least = distance;
        }
    }
  return best;
}

/* Buffers that tie keep the plan's order. */
static int
compare (const AnfPlannedBuffer *a, const AnfPlannedBuffer *b, gboolean by_offset)
{
  gint64 first = by_offset ? a->offset : a->first, second = by_offset ? b->offset : b->first;

  return first != second ? (first > second) - (first < second) : (a > b) - (a < b);
}

/* By offset if there is a @step. */
static const AnfPlannedBuffer *
find_next (const AnfMemoryMap *map, const AnfPlannedBuffer *from, int direction, const guint *step)
{
  const AnfPlannedBuffer *best = NULL;

  for (guint i = 0; i < map->plan->buffers->len; i++)
    {
      const AnfPlannedBuffer *buffer = anf_memory_plan_buffer (map->plan, i);

      if ((step == NULL || (buffer->first <= *step && *step <= buffer->last))
          && (from == NULL || compare (buffer, from, step != NULL) == direction)
          && (best == NULL || compare (best, buffer, step != NULL) == direction))
        best = buffer;
    }
  return best;
}

const AnfPlannedBuffer *
anf_memory_map_next_in_time (const AnfMemoryMap *map, const AnfPlannedBuffer *from, int direction)
{
  return find_next (map, from, direction, NULL);
}

const AnfPlannedBuffer *
anf_memory_map_next_in_space (const AnfMemoryMap *map, const AnfPlannedBuffer *from, int direction,
                              guint step)
{
  return find_next (map, from, direction, &step);
}
