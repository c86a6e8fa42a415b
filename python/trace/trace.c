#include "python/trace/trace.h"

static const char *
intern (AnfTrace *trace, const char *text)
{
  return text != NULL ? g_string_chunk_insert_const (trace->strings, text) : NULL;
}

static AnfRegion *
region_new (AnfTrace *trace, const char *name, AnfStep *site)
{
  AnfRegion *region = g_new0 (AnfRegion, 1);

  region->name = intern (trace, name);
  region->site = site;
  region->depth = site != NULL ? site->region->depth + 1 : 0;
  region->steps = g_ptr_array_new ();
  region->names = g_hash_table_new (NULL, NULL);
  return region;
}

static void
region_free (AnfRegion *region)
{
  g_ptr_array_unref (region->steps);
  g_hash_table_unref (region->names);
  g_free (region);
}

static AnfRegion *
region_parent (const AnfRegion *region)
{
  return region->site != NULL ? region->site->region : NULL;
}

static void
step_free (AnfStep *step)
{
  for (guint i = 0; i < step->n_bodies; i++)
    region_free (step->bodies[i]);
  g_ptr_array_unref (step->args);
  anf_tensor_unref (step->value);
  anf_attrs_free (step->attrs);
  g_clear_pointer (&step->inputs, g_ptr_array_unref);
  g_clear_pointer (&step->outputs, g_ptr_array_unref);
  g_clear_pointer (&step->crossed, g_hash_table_unref);
  g_free (step);
}

AnfTrace *
anf_trace_new (const char *name)
{
  AnfTrace *trace = g_new0 (AnfTrace, 1);

  trace->strings = g_string_chunk_new (4096);
  trace->steps = g_ptr_array_new_with_free_func ((GDestroyNotify) step_free);
  trace->inputs = g_ptr_array_new ();
  trace->results = g_ptr_array_new ();
  trace->region = trace->entry = region_new (trace, name, NULL);
  return trace;
}

void
anf_trace_free (AnfTrace *trace)
{
  region_free (trace->entry);
  g_ptr_array_unref (trace->steps);
  g_ptr_array_unref (trace->inputs);
  g_ptr_array_unref (trace->results);
  g_string_chunk_free (trace->strings);
  g_free (trace);
}

void
anf_trace_set_place (AnfTrace *trace, const AnfPlace *place)
{
  trace->place.scope = intern (trace, place->scope);
  trace->place.source.file = intern (trace, place->source.file);
  trace->place.source.line = place->source.line;
  trace->place.source.text = intern (trace, place->source.text);
}

gboolean
anf_trace_sees (const AnfTrace *trace, const AnfStep *value)
{
  const AnfRegion *from = value->region, *to = trace->region;

  while (from != to)
    if (from->depth < to->depth)
      to = region_parent (to);
    else if (from->site->kind == ANF_STEP_CALL)
      from = region_parent (from);
    else
      return FALSE;
  return TRUE;
}

static gboolean
cross (AnfStep *site, GPtrArray *border, AnfStep *value)
{
  gboolean is_new = g_hash_table_add (site->crossed, value);

  if (is_new)
    g_ptr_array_add (border, value);
  return is_new;
}

/* Takes @value out of the calls that made it, and into the regions around @to. */
static void
route (AnfStep *value, const AnfRegion *to)
{
  const AnfRegion *from = value->region;

  while (value->kind != ANF_STEP_CONSTANT && from != to)
    if (from->depth < to->depth)
      {
        cross (to->site, to->site->inputs, value);
        to = region_parent (to);
      }
    else
      {
        cross (from->site, from->site->outputs, value);
        from = region_parent (from);
      }
}

/* The first use of a join is what makes its branch give that result. */
static void
use (AnfTrace *trace, AnfStep *value)
{
  GQueue used = G_QUEUE_INIT;

  route (value, trace->region);
  for (; value != NULL; value = g_queue_pop_head (&used))
    if (value->kind == ANF_STEP_JOIN && cross (value->branch, value->branch->outputs, value))
      for (guint side = 0; side < 2; side++)
        {
          route (value->args->pdata[side], value->branch->bodies[side]);
          g_queue_push_tail (&used, value->args->pdata[side]);
        }
}

static AnfStep *
add_step (AnfTrace *trace, AnfStepKind kind, AnfRegion *region)
{
  AnfStep *step = g_new0 (AnfStep, 1);

  step->kind = kind;
  step->index = trace->steps->len;
  step->region = region;
  step->place = trace->place;
  step->args = g_ptr_array_new ();
  g_ptr_array_add (trace->steps, step);
  return step;
}

static void
add_work (AnfTrace *trace, AnfStep *step)
{
  for (guint i = 0; i < step->args->len; i++)
    use (trace, step->args->pdata[i]);
  g_ptr_array_add (trace->region->steps, step);
  for (AnfRegion *region = trace->region; region != NULL; region = region_parent (region))
    region->has_work = TRUE;
}

AnfStep *
anf_trace_add_input (AnfTrace *trace, const AnfTensorType *type)
{
  AnfStep *step = add_step (trace, ANF_STEP_INPUT, trace->entry);

  step->type = *type;
  g_ptr_array_add (trace->inputs, step);
  return step;
}

AnfStep *
anf_trace_add_constant (AnfTrace *trace, const char *name, AnfTensor *value)
{
  AnfStep *step = add_step (trace, ANF_STEP_CONSTANT, trace->entry);

  step->type = anf_tensor_type_of (value);
  step->name = intern (trace, name);
  step->value = anf_tensor_ref (value);
  return step;
}

AnfStep *
anf_trace_add_op (AnfTrace *trace, const AnfOp *op, const AnfAttrs *attrs, GPtrArray *args,
                  GError **error)
{
  AnfStep *step = add_step (trace, ANF_STEP_OP, trace->region);
  g_autofree AnfOperand *operands = g_new (AnfOperand, args->len);

  step->op = op;
  step->attrs = anf_attrs_copy (attrs);
  for (guint i = 0; i < args->len; i++)
    {
      AnfStep *arg = args->pdata[i];

      operands[i] = (AnfOperand){ arg->type, arg->value };
      g_ptr_array_add (step->args, arg);
    }
  add_work (trace, step);
  if (!anf_call_infer (&(AnfCall){ op, attrs, args->len, operands }, &step->type, error))
    step->type.dtype = ANF_DTYPE_NONE;
  return step;
}

static AnfStep *
add_site (AnfTrace *trace, AnfStepKind kind, guint n_bodies, const char *const *names)
{
  AnfStep *site = add_step (trace, kind, trace->region);

  site->n_bodies = n_bodies;
  for (guint i = 0; i < n_bodies; i++)
    site->bodies[i] = region_new (trace, names[i], site);
  site->inputs = g_ptr_array_new ();
  site->outputs = g_ptr_array_new ();
  site->crossed = g_hash_table_new (NULL, NULL);
  return site;
}

AnfStep *
anf_trace_add_call (AnfTrace *trace, const char *name)
{
  AnfStep *call = add_site (trace, ANF_STEP_CALL, 1, &name);

  g_ptr_array_add (trace->region->steps, call);
  return call;
}

AnfStep *
anf_trace_add_branch (AnfTrace *trace, AnfStep *condition, const char *then_name,
                      const char *else_name)
{
  AnfStep *branch = add_site (trace, ANF_STEP_BRANCH, 2, (const char *[]){ then_name, else_name });

  g_ptr_array_add (branch->args, condition);
  add_work (trace, branch);
  return branch;
}

AnfStep *
anf_trace_add_join (AnfTrace *trace, AnfStep *branch, AnfStep *taken, AnfStep *otherwise)
{
  AnfStep *join = add_step (trace, ANF_STEP_JOIN, branch->region);

  join->branch = branch;
  join->type = taken->type;
  for (guint i = 0; i < join->type.rank; i++)
    if (join->type.dims[i] != otherwise->type.dims[i])
      join->type.dims[i] = ANF_DIM_UNKNOWN;
  g_ptr_array_add (join->args, taken);
  g_ptr_array_add (join->args, otherwise);
  return join;
}

void
anf_trace_enter (AnfTrace *trace, AnfStep *site, guint body)
{
  trace->region = site->bodies[body];
  trace->region->has_ended = FALSE;
}

void
anf_trace_leave (AnfTrace *trace)
{
  trace->region->has_ended = TRUE;
  trace->region->end = trace->place;
  trace->region = region_parent (trace->region);
}

void
anf_trace_name (AnfTrace *trace, AnfStep *value, const char *name)
{
  if (!g_hash_table_contains (trace->region->names, value))
    g_hash_table_insert (trace->region->names, value, (gpointer) intern (trace, name));
}

void
anf_trace_pass (AnfTrace *trace, AnfStep *value, const char *name)
{
  anf_trace_name (trace, value, name);
  use (trace, value);
}

void
anf_trace_end (AnfTrace *trace, GPtrArray *results)
{
  for (guint i = 0; i < results->len; i++)
    use (trace, results->pdata[i]);
  g_ptr_array_extend (trace->results, results, NULL, NULL);
  anf_trace_leave (trace);
}
