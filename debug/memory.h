/* Questions about a memory plan. */
#pragma once

#include "dump/plan.h"

/* Reads back the placements in the entry of a planned module whose structure has been verified. */
AnfMemoryPlan *anf_memory_plan_of_module (AnfModule *module);

/* "%12(name)", or what the plan calls it. */
void anf_planned_op_append (const AnfPlannedOp *op, GString *out);

/* "%12(name) Conv f32[1,8], reused by 2 more" */
char *anf_planned_buffer_describe (const AnfPlannedBuffer *buffer);

/* The buffers that come from one source line or scope. */
typedef struct
{
  char *place;
  gint64 bytes;
  GPtrArray *buffers;
} AnfMemoryHolder;

/* Of the buffers that are alive in @step, the largest holder first. */
GPtrArray *anf_memory_find_holders (const AnfMemoryPlan *plan, guint step);
