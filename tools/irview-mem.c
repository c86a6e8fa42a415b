#include "tools/command.h"

#include "core/error.h"
#include "core/text.h"
#include "debug/memory.h"
#include "debug/plans.h"

#define MOST_WARNINGS_PRINTED 10

static gboolean as_json;

static const GOptionEntry options[] = { ANF_OPTION_JSON (&as_json), G_OPTION_ENTRY_NULL };

/* What 'irview show' calls its node. */
static const char *
id_of (const AnfPlannedOp *op)
{
  return op->node != NULL ? op->node->id : op->name;
}

static void
add_json_buffer (JsonBuilder *json, const AnfMemoryPlan *plan, const AnfPlannedBuffer *buffer)
{
  anf_json_begin_object (json, NULL);
  anf_json_add_string (json, "node", id_of (anf_planned_buffer_op (buffer, 0)));
  anf_json_add_string (json, "name", anf_planned_buffer_op (buffer, 0)->name);
  anf_json_add_integer (json, "offset", buffer->offset);
  anf_json_add_integer (json, "bytes", buffer->bytes);
  anf_json_add_integer (json, "first", buffer->first);
  anf_json_add_integer (json, "last", buffer->last);
  anf_json_add_boolean (json, "frame", buffer->kind == ANF_BUFFER_FRAME);
  anf_json_add_boolean (json, "workspace", buffer->kind == ANF_BUFFER_WORKSPACE);
  if (plan->regions->len > 0)
    anf_json_add_string (json, "region", anf_memory_plan_find_region (plan, buffer));
  anf_json_begin_array (json, "shared_with");
  for (guint i = 1; i < buffer->ops->len; i++)
    anf_json_add_string (json, NULL, id_of (anf_planned_buffer_op (buffer, i)));
  json_builder_end_object (json_builder_end_array (json));
}

static void
add_json_holders (JsonBuilder *json, const AnfMemoryPlan *plan, guint step)
{
  g_autoptr (GPtrArray) holders = anf_memory_find_holders (plan, step);

  anf_json_begin_array (json, "peak");
  for (guint i = 0; i < holders->len; i++)
    {
      const AnfMemoryHolder *holder = holders->pdata[i];

      anf_json_begin_object (json, NULL);
      anf_json_add_string (json, "place", holder->place);
      anf_json_add_integer (json, "bytes", holder->bytes);
      json_builder_end_object (json);
    }
  json_builder_end_array (json);
}

static void
add_json_regions (JsonBuilder *json, const AnfMemoryPlan *plan)
{
  anf_json_begin_array (json, "regions");
  for (guint i = 0; i < plan->regions->len; i++)
    {
      const AnfMemoryRegion *region = &g_array_index (plan->regions, AnfMemoryRegion, i);

      anf_json_begin_object (json, NULL);
      anf_json_add_string (json, "name", region->name);
      anf_json_add_integer (json, "offset", region->offset);
      anf_json_add_integer (json, "bytes", region->bytes);
      json_builder_end_object (json);
    }
  json_builder_end_array (json);
}

static void
print_json (GPtrArray *all)
{
  g_autoptr (JsonBuilder) json = json_builder_begin_object (json_builder_new ());
  const AnfFoundPlan *found = all->pdata[0];
  const AnfMemoryPlan *plan = found->plan;
  AnfMemoryPeak peak = anf_memory_plan_find_peak (plan);

  anf_json_add_string (json, "file", found->file);
  anf_json_add_string (json, "snapshot", plan->module != NULL ? plan->module->path : NULL);
  anf_json_add_integer (json, "arena_bytes", plan->arena_bytes);
  anf_json_add_integer (json, "lower_bound_bytes", peak.bytes);
  anf_json_add_integer (json, "scratch_bytes", plan->scratch_bytes);
  anf_json_add_integer (json, "peak_step", peak.step);
  if (plan->regions->len > 0)
    add_json_regions (json, plan);
  add_json_holders (json, plan, peak.step);
  anf_json_begin_array (json, "buffers");
  for (guint i = 0; i < plan->buffers->len; i++)
    add_json_buffer (json, plan, anf_memory_plan_buffer (plan, i));
  anf_json_begin_array (json_builder_end_array (json), "other_plans");
  for (guint i = 1; i < all->len; i++)
    {
      const AnfFoundPlan *other = all->pdata[i];

      anf_json_begin_object (json, NULL);
      anf_json_add_string (json, "file", other->file);
      anf_json_add_integer (json, "arena_bytes", other->plan->arena_bytes);
      anf_json_add_string (json, "section", other->section);
      json_builder_end_object (json);
    }
  anf_json_print (json_builder_end_object (json_builder_end_array (json)));
}

static void
print_buffer (const AnfPlannedBuffer *buffer)
{
  g_autofree char *description = anf_planned_buffer_describe (buffer);

  anf_command_print ("%12" G_GINT64_FORMAT " %12" G_GINT64_FORMAT " %6u %6u  %s\n", buffer->offset,
                     buffer->bytes, buffer->first, buffer->last, description);
}

static void
print_peak (const AnfMemoryPlan *plan, AnfMemoryPeak peak)
{
  g_autoptr (GPtrArray) holders = anf_memory_find_holders (plan, peak.step);
  g_autoptr (GString) running = g_string_new (NULL);

  if (peak.step < plan->steps->len)
    anf_planned_op_append (&g_array_index (plan->steps, AnfPlannedOp, peak.step),
                           g_string_append (running, ", "));
  anf_command_print ("\nAlive at the peak, step %u%s:\n", peak.step, running->str);
  for (guint i = 0; i < holders->len; i++)
    {
      const AnfMemoryHolder *holder = holders->pdata[i];

      anf_command_print ("%12" G_GINT64_FORMAT " %3.0f%%  %s\n", holder->bytes,
                         100.0 * (double) holder->bytes / (double) peak.bytes, holder->place);
      for (guint j = 0; j < holder->buffers->len; j++)
        {
          const AnfPlannedBuffer *buffer = holder->buffers->pdata[j];
          g_autofree char *description = anf_planned_buffer_describe (buffer);

          anf_command_print ("%19s%12" G_GINT64_FORMAT "  %s\n", "", buffer->bytes, description);
        }
    }
}

static void
print_size (const char *what, gint64 bytes)
{
  g_autofree char *size = g_format_size (bytes);

  anf_command_print ("%-20s %12" G_GINT64_FORMAT "  %s\n", what, bytes, size);
}

static void
print_other_plans (GPtrArray *all)
{
  anf_command_print ("\nThe other plans, which 'irview mem FILE' shows:\n");
  for (guint i = 1; i < all->len; i++)
    {
      const AnfFoundPlan *other = all->pdata[i];

      anf_command_print ("%12" G_GINT64_FORMAT "  %s  %s\n", other->plan->arena_bytes,
                         other->plan->path, other->section != NULL ? other->section : "");
    }
}

/* The summary comes last, where a terminal shows it. */
static void
print_text (GPtrArray *all)
{
  const AnfFoundPlan *found = all->pdata[0];
  const AnfMemoryPlan *plan = found->plan;
  AnfMemoryPeak peak = anf_memory_plan_find_peak (plan);

  anf_command_print ("%s\n", plan->path);
  if (found->section != NULL)
    anf_command_print ("%s\n", found->section);
  if (plan->module != NULL && !g_str_equal (plan->module->path, plan->path))
    anf_command_print ("The nodes are those of %s\n", plan->module->path);
  anf_command_print ("\n%12s %12s %6s %6s  node\n", "offset", "bytes", "first", "last");
  for (guint i = 0; i < plan->buffers->len; i++)
    print_buffer (anf_memory_plan_buffer (plan, i));
  if (peak.bytes > 0)
    print_peak (plan, peak);
  anf_command_print ("\n");
  for (guint i = 0; i < plan->regions->len; i++)
    print_size (g_array_index (plan->regions, AnfMemoryRegion, i).name,
                g_array_index (plan->regions, AnfMemoryRegion, i).bytes);
  print_size (plan->regions->len > 0 ? "in all" : "arena", plan->arena_bytes);
  print_size ("most alive at once", peak.bytes);
  if (plan->regions->len == 0)
    print_size ("scratch, apart", plan->scratch_bytes);
  if (plan->n_heap_values > 0)
    anf_command_print (
        "%u value%s of a size that depends on data, or on another device, outside the arena\n",
        plan->n_heap_values, anf_plural (plan->n_heap_values));
  if (all->len > 1)
    print_other_plans (all);
}

static AnfExit
run (char **operands, GError **error)
{
  g_autoptr (GPtrArray) all = anf_plans_find (operands[0], error);
  const GPtrArray *warnings;

  if (all == NULL)
    return ANF_EXIT_BAD_INPUT;
  warnings = ((AnfFoundPlan *) all->pdata[0])->plan->warnings;
  for (guint i = 0; i < MIN (warnings->len, MOST_WARNINGS_PRINTED); i++)
    anf_warn ("%s", (char *) warnings->pdata[i]);
  if (warnings->len > MOST_WARNINGS_PRINTED)
    anf_warn ("and %u more", warnings->len - MOST_WARNINGS_PRINTED);
  (as_json ? print_json : print_text) (all);
  return ANF_EXIT_OK;
}

const AnfCommand anf_command_mem = {
  "mem",   "DUMP", 1, "Print the memory plan, and what is alive at its peak", "irview mem ./ir",
  options, run,
};
