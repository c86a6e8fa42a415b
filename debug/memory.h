/* A snapshot's memory plan, read back as buffers with lifetimes. */
#pragma once

#include "ir/graph.h"

typedef struct
{
  GPtrArray *nodes;  /* the one that fills it, then those that view or overwrite it */
  gboolean is_frame; /* it is the arena of the graphs that its one node runs */
  gint64 offset;
  gint64 bytes;
  guint first; /* steps count the graph's CNodes from 0 */
  guint last;
} AnfPlannedBuffer;

typedef struct
{
  GArray *buffers;   /* of AnfPlannedBuffer, by first step */
  gint64 peak_bytes; /* the most that are alive at once, which no arena can be smaller than */
  guint peak_step;
  const AnfNode *peak_node; /* NULL if there are no buffers */
  gint64 scratch_bytes;     /* the most that one kernel of the module needs, outside the arena */
  guint n_heap_values;      /* whose sizes depend on data, in the whole module */
} AnfMemoryReport;

/* For the entry of a planned module whose structure has been verified. */
AnfMemoryReport anf_memory_report (const AnfModule *module);
void anf_memory_report_clear (AnfMemoryReport *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (AnfMemoryReport, anf_memory_report_clear)
