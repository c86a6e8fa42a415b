#include "python/trace/slice.h"

static void
border_free (gpointer data)
{
  AnfBorder *border = data;

  g_ptr_array_unref (border->inputs);
  g_ptr_array_unref (border->outputs);
  g_hash_table_unref (border->crossed);
  g_free (border);
}

AnfSlice *
anf_slice_new (const AnfTrace *trace, const AnfRegion *root)
{
  AnfSlice slice = { trace, root, g_hash_table_new (NULL, NULL), g_hash_table_new (NULL, NULL),
                     g_hash_table_new_full (NULL, NULL, NULL, border_free) };

  return g_memdup2 (&slice, sizeof slice);
}

void
anf_slice_free (AnfSlice *slice)
{
  g_hash_table_unref (slice->given);
  g_hash_table_unref (slice->needed);
  g_hash_table_unref (slice->borders);
  g_free (slice);
}

gboolean
anf_slice_merges (const AnfSlice *slice, const AnfRegion *region)
{
  const AnfRegion *around = slice->root;

  while (around->depth > region->depth)
    around = anf_region_parent (around);
  return around == region;
}

AnfTensor *
anf_slice_constant (const AnfSlice *slice, const AnfStep *value)
{
  return value->kind == ANF_STEP_CONSTANT ? value->value
                                          : g_hash_table_lookup (slice->given, value);
}

AnfBorder *
anf_slice_border (AnfSlice *slice, const AnfStep *site)
{
  AnfBorder *border = g_hash_table_lookup (slice->borders, site);

  if (border == NULL)
    {
      border = g_memdup2 (
          &(AnfBorder){ g_ptr_array_new (), g_ptr_array_new (), g_hash_table_new (NULL, NULL) },
          sizeof *border);
      g_hash_table_insert (slice->borders, (gpointer) site, border);
    }
  return border;
}

void
anf_slice_need (AnfSlice *slice, AnfStep *step)
{
  g_autoptr (GPtrArray) pending = g_ptr_array_new ();

  g_ptr_array_add (pending, step);
  while (pending->len > 0)
    {
      step = g_ptr_array_steal_index (pending, pending->len - 1);
      if (step == NULL || !g_hash_table_add (slice->needed, step)
          || g_hash_table_contains (slice->given, step))
        continue;
      g_ptr_array_extend (pending, step->args, NULL, NULL);
      g_ptr_array_add (pending, step->site);
      if (step->kind == ANF_STEP_LOOP && step->parts->len > 0)
        g_ptr_array_add (pending, step->parts->pdata[0]);
      if (!anf_slice_merges (slice, step->region))
        g_ptr_array_add (pending, step->region->site);
    }
}

static void
need_work_in (AnfSlice *slice, const AnfRegion *region, guint end, gboolean keeps_all)
{
  for (guint i = 0; i < region->steps->len; i++)
    {
      AnfStep *step = region->steps->pdata[i];
      gboolean is_kept = keeps_all && !step->is_optional;

      if (step->index >= end)
        break;
      if (step->kind != ANF_STEP_CALL
          && (is_kept || (step->op != NULL && step->op->flags & ANF_OP_EFFECT)))
        anf_slice_need (slice, step);
      for (guint body = 0; body < step->n_bodies; body++)
        need_work_in (slice, step->bodies[body], end, is_kept);
    }
}

void
anf_slice_need_work (AnfSlice *slice, guint end, gboolean keeps_all)
{
  need_work_in (slice, slice->trace->entry, end, keeps_all);
}

/* NULL for the slice's own graph. */
static const AnfRegion *
unless_merged (const AnfSlice *slice, const AnfRegion *region)
{
  return anf_slice_merges (slice, region) ? NULL : region;
}

/* Takes @value out of the calls that made it, and into the regions around @place. */
static void
route (AnfSlice *slice, AnfStep *value, const AnfRegion *place)
{
  const AnfRegion *to = unless_merged (slice, place), *from;

  if (value == NULL || anf_slice_constant (slice, value) != NULL)
    return;
  from = g_hash_table_contains (slice->given, value) ? NULL : unless_merged (slice, value->region);
  while (from != to)
    {
      gboolean enters = from == NULL || (to != NULL && from->depth < to->depth);
      const AnfRegion **region = enters ? &to : &from;
      AnfBorder *border = anf_slice_border (slice, (*region)->site);

      if (g_hash_table_add (border->crossed, value))
        g_ptr_array_add (enters ? border->inputs : border->outputs, value);
      *region = unless_merged (slice, anf_region_parent (*region));
    }
}

static const AnfRegion *
region_of_use (const AnfStep *step, guint arg)
{
  switch (step->kind)
    {
    case ANF_STEP_JOIN:
      return step->site->bodies[arg];
    case ANF_STEP_STATE:
    case ANF_STEP_ROW:
      return arg == 0 ? step->site->region : step->region;
    case ANF_STEP_FINAL:
    case ANF_STEP_STACK:
      return step->site->bodies[0];
    default:
      return step->region;
    }
}

void
anf_slice_route (AnfSlice *slice, GPtrArray *results)
{
  for (guint index = 0; index < slice->trace->steps->len; index++)
    {
      const AnfStep *step = slice->trace->steps->pdata[index];
      const AnfRegion *callee = step->kind == ANF_STEP_CALL ? step->bodies[0] : NULL;

      if (!anf_slice_computes (slice, step))
        continue;
      for (guint i = 0; callee != NULL && i < callee->passed->len; i++)
        if (anf_slice_needs (slice, callee->passed->pdata[i]))
          route (slice, callee->passed->pdata[i], callee);
      for (guint i = 0; i < step->args->len; i++)
        route (slice, anf_step_arg (step, i), region_of_use (step, i));
    }
  for (guint i = 0; i < results->len; i++)
    route (slice, results->pdata[i], slice->root);
}
