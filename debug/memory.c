#include "debug/memory.h"

#include "ir/ops/control.h"

static AnfPlannedBuffer *
buffer_at (GArray *buffers, guint i)
{
  return &g_array_index (buffers, AnfPlannedBuffer, i);
}

static void
clear_buffer (gpointer buffer)
{
  g_ptr_array_unref (((AnfPlannedBuffer *) buffer)->nodes);
}

static guint
add_buffer (GArray *buffers, gboolean is_frame, gint64 offset, gint64 bytes, guint step)
{
  AnfPlannedBuffer buffer = { g_ptr_array_new (), is_frame, offset, bytes, step, step };

  g_array_append_val (buffers, buffer);
  return buffers->len - 1;
}

/* The argument whose memory @node views or overwrites, or NULL. */
static const AnfNode *
find_host (const AnfNode *node, GArray *buffers, const guint *buffer_of)
{
  guint n_candidates = anf_node_has_flag (node, ANF_OP_VIEW) ? 1
                       : anf_node_is_elementwise (node)      ? anf_node_n_args (node)
                                                             : 0;

  for (guint i = 0; i < n_candidates; i++)
    {
      const AnfNode *arg = anf_node_input (node, i + 1);
      const AnfPlannedBuffer *buffer;

      if (arg->placement.storage != ANF_STORAGE_ARENA)
        continue;
      buffer = buffer_at (buffers, buffer_of[arg->index]);
      if (node->placement.offset >= buffer->offset
          && node->placement.offset + anf_type_buffer_bytes (node->type)
                 <= buffer->offset + buffer->bytes)
        return arg;
    }
  return NULL;
}

static void
find_buffers (const AnfGraph *graph, GArray *buffers, GPtrArray *steps)
{
  g_autofree guint *buffer_of = g_new0 (guint, graph->module->n_indexes);

  anf_graph_foreach_node (graph, node)
    {
      const AnfPlacement *placement = &node->placement;
      guint step = steps->len;

      if (node->kind != ANF_NODE_CNODE)
        continue;
      g_ptr_array_add (steps, node);
      for (guint i = 1; i < node->n_inputs; i++)
        if (anf_node_input (node, i)->placement.storage == ANF_STORAGE_ARENA)
          buffer_at (buffers, buffer_of[anf_node_input (node, i)->index])->last = step;
      if (placement->storage == ANF_STORAGE_ARENA)
        {
          const AnfNode *host = find_host (node, buffers, buffer_of);

          buffer_of[node->index] = host != NULL
                                       ? buffer_of[host->index]
                                       : add_buffer (buffers, FALSE, placement->offset,
                                                     anf_type_buffer_bytes (node->type), step);
          g_ptr_array_add (buffer_at (buffers, buffer_of[node->index])->nodes, node);
        }
      if (placement->frame >= 0 && anf_node_frame_bytes (node) > 0)
        g_ptr_array_add (buffer_at (buffers, add_buffer (buffers, TRUE, placement->frame,
                                                         anf_node_frame_bytes (node), step))
                             ->nodes,
                         node);
    }
}

static void
find_peak (AnfMemoryReport *report, GPtrArray *steps)
{
  g_autofree gint64 *growth = g_new0 (gint64, steps->len + 1);
  gint64 alive = 0;

  for (guint i = 0; i < report->buffers->len; i++)
    {
      const AnfPlannedBuffer *buffer = buffer_at (report->buffers, i);

      growth[buffer->first] += buffer->bytes;
      growth[buffer->last + 1] -= buffer->bytes;
    }
  for (guint step = 0; step < steps->len; step++)
    {
      alive += growth[step];
      if (alive > report->peak_bytes)
        {
          report->peak_bytes = alive;
          report->peak_step = step;
          report->peak_node = steps->pdata[step];
        }
    }
}

AnfMemoryReport
anf_memory_report (const AnfModule *module)
{
  AnfMemoryReport report = { g_array_new (FALSE, FALSE, sizeof (AnfPlannedBuffer)) };
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (module);
  g_autoptr (GPtrArray) steps = g_ptr_array_new ();

  g_array_set_clear_func (report.buffers, clear_buffer);
  find_buffers (module->entry, report.buffers, steps);
  find_peak (&report, steps);
  for (guint i = 0; i < nodes->len; i++)
    {
      const AnfNode *node = nodes->pdata[i];

      report.scratch_bytes = MAX (report.scratch_bytes, node->placement.scratch);
      report.n_heap_values += node->placement.storage == ANF_STORAGE_HEAP;
    }
  return report;
}

void
anf_memory_report_clear (AnfMemoryReport *report)
{
  g_clear_pointer (&report->buffers, g_array_unref);
}
