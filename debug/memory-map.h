/* A memory plan, ready to be drawn and pointed at. It is immutable and shared. */
#pragma once

#include "dump/plan.h"

typedef struct
{
  AnfMemoryPlan *plan;
  GArray *levels; /* see anf_memory_plan_list_levels() */
  AnfMemoryPeak peak;
  double n_steps; /* at least 1 */
  double top;     /* the arena's size, unless a buffer or the peak goes beyond that; at least 1 */

  /*< private >*/
  GHashTable *buffers; /* by node */
} AnfMemoryMap;

/* Takes @plan. */
AnfMemoryMap *anf_memory_map_new (AnfMemoryPlan *plan);
AnfMemoryMap *anf_memory_map_ref (AnfMemoryMap *map);
void anf_memory_map_unref (AnfMemoryMap *map);

gint64 anf_memory_map_bytes_alive (const AnfMemoryMap *map, guint step);

/* These give NULL where there is no such buffer. */
const AnfPlannedBuffer *anf_memory_map_find (const AnfMemoryMap *map, const AnfNode *node);

/* The buffer at a point, or the nearest within @step_slack and @offset_slack of it. */
const AnfPlannedBuffer *anf_memory_map_pick (const AnfMemoryMap *map, double step, double offset,
                                             double step_slack, double offset_slack);

/* The next one to be filled after @from, or for a @direction of -1 before. @from may be NULL. */
const AnfPlannedBuffer *anf_memory_map_next_in_time (const AnfMemoryMap *map,
                                                     const AnfPlannedBuffer *from, int direction);

/* The same by offset, among those that are alive in @step. */
const AnfPlannedBuffer *anf_memory_map_next_in_space (const AnfMemoryMap *map,
                                                      const AnfPlannedBuffer *from, int direction,
                                                      guint step);
