#include "python/trace/gradient.h"

#include "python/trace/slice.h"

/* It has the present trip of each loop around the current region, and @ends, as given. */
static AnfSlice *
slice_here (const AnfTrace *trace, GPtrArray *ends)
{
  AnfSlice *slice = anf_slice_new (trace, trace->region);

  for (guint i = 0; i < ends->len; i++)
    g_hash_table_insert (slice->given, ends->pdata[i], NULL);
  for (const AnfRegion *region = trace->region; region->site != NULL;
       region = anf_region_parent (region))
    for (guint i = 0; region->site->kind == ANF_STEP_LOOP && i < region->site->parts->len; i++)
      g_hash_table_insert (slice->given, region->site->parts->pdata[i], NULL);
  return slice;
}

/* Gives each step that a gradient of @subject reaches, with the array of those that pass it there.
 */
static GHashTable *
follow_gradient (const AnfSlice *slice, AnfStep *subject)
{
  GHashTable *readers =
      g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
  GQueue pending = G_QUEUE_INIT;

  g_hash_table_insert (readers, subject, g_ptr_array_new ());
  for (AnfStep *step = subject; step != NULL; step = g_queue_pop_head (&pending))
    {
      GPtrArray *args = step->kind == ANF_STEP_GRADIENT ? step->site->args : step->args;

      if (g_hash_table_contains (slice->given, step) || step->op == &anf_op_stop_gradient)
        continue;
      for (guint i = 0; i < args->len; i++)
        {
          AnfStep *arg = args->pdata[i];

          if (arg == NULL || !anf_dtype_is_float (arg->type.dtype))
            continue;
          if (!g_hash_table_contains (readers, arg))
            {
              g_hash_table_insert (readers, arg, g_ptr_array_new ());
              g_queue_push_tail (&pending, arg);
            }
          g_ptr_array_add (g_hash_table_lookup (readers, arg), step);
        }
    }
  return readers;
}

GPtrArray *
anf_trace_find_sources (const AnfTrace *trace, AnfStep *subject, GPtrArray *candidates)
{
  g_autoptr (AnfSlice) slice = slice_here (trace, candidates);
  g_autoptr (GHashTable) readers = follow_gradient (slice, subject);
  GPtrArray *sources = g_ptr_array_new ();

  for (guint i = 0; i < candidates->len; i++)
    if (g_hash_table_contains (readers, candidates->pdata[i]))
      g_ptr_array_add (sources, candidates->pdata[i]);
  return sources;
}

/* The set of steps on the ways from @sources to @subject. */
static GHashTable *
find_active (const AnfSlice *slice, AnfStep *subject, GPtrArray *sources)
{
  g_autoptr (GHashTable) readers = follow_gradient (slice, subject);
  g_autoptr (GPtrArray) pending = g_ptr_array_copy (sources, NULL, NULL);
  GHashTable *active = g_hash_table_new (NULL, NULL);

  while (pending->len > 0)
    {
      AnfStep *step = g_ptr_array_steal_index (pending, pending->len - 1);

      if (g_hash_table_contains (readers, step) && g_hash_table_add (active, step))
        g_ptr_array_extend (pending, g_hash_table_lookup (readers, step), NULL, NULL);
    }
  return active;
}

/* What no gradient passes is computed outside and passed in. But a call that has begun to work on
 * the sources does the rest of its work too, or it would be split in two. */
static void
give_inactive (AnfSlice *slice, GHashTable *active)
{
  gboolean has_begun = FALSE;

  for (guint i = 0; i < slice->trace->steps->len; i++)
    {
      AnfStep *step = slice->trace->steps->pdata[i];

      if (g_hash_table_contains (active, step))
        has_begun |= !g_hash_table_contains (slice->given, step);
      else if (step->kind != ANF_STEP_CONSTANT && step->kind < ANF_STEP_CALL
               && (anf_slice_merges (slice, step->region)
                   || (!has_begun && anf_trace_sees (slice->trace, step))))
        g_hash_table_insert (slice->given, step, NULL);
    }
}

AnfStep *
anf_trace_add_grad (AnfTrace *trace, const char *name, AnfStep *subject, GPtrArray *sources)
{
  g_autoptr (AnfSlice) slice = slice_here (trace, sources);
  g_autoptr (GHashTable) active = find_active (slice, subject, sources);
  g_autofree gint64 *positions = g_new (gint64, sources->len);
  AnfStep *site;

  give_inactive (slice, active);
  anf_slice_need (slice, subject);
  site = anf_trace_add_site (trace, ANF_STEP_GRAD, NULL, (const char *[]){ NULL });
  site->subject = subject;
  anf_trace_label (trace, site, name);
  anf_trace_add_part (trace, ANF_STEP_GRADIENT, site, &subject->type);
  for (guint i = 0; i < sources->len; i++)
    {
      positions[i] = i;
      g_ptr_array_add (site->args, sources->pdata[i]);
      g_hash_table_remove (slice->needed, sources->pdata[i]);
      anf_trace_add_part (trace, ANF_STEP_GRADIENT, site, &anf_step_arg (site, i)->type);
    }
  anf_attrs_set_integers (&site->attrs, "wrt", sources->len, positions);

  /* The Grad gives the subject too, so the steps that made it may well be unneeded now. */
  for (guint i = 0; i < site->index; i++)
    {
      AnfStep *step = trace->steps->pdata[i];

      if (anf_slice_computes (slice, step))
        step->is_optional |= step->kind != ANF_STEP_CALL;
      else if (anf_slice_needs (slice, step))
        g_ptr_array_add (site->args, step);
    }
  return site;
}
