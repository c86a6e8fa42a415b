#include "python/trace/trace.h"

#include "ir/ops/control.h"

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
  region->passed = g_ptr_array_new ();
  region->names = g_hash_table_new (NULL, NULL);
  return region;
}

static void
region_free (AnfRegion *region)
{
  g_ptr_array_unref (region->steps);
  g_ptr_array_unref (region->passed);
  g_hash_table_unref (region->names);
  g_free (region);
}

static void
step_free (AnfStep *step)
{
  for (guint i = 0; i < step->n_bodies; i++)
    region_free (step->bodies[i]);
  g_ptr_array_unref (step->args);
  anf_tensor_unref (step->value);
  anf_attrs_free (step->attrs);
  g_clear_pointer (&step->parts, g_ptr_array_unref);
  g_free (step);
}

AnfTrace *
anf_trace_new (const char *name)
{
  AnfTrace *trace = g_new0 (AnfTrace, 1);

  trace->strings = g_string_chunk_new (4096);
  trace->steps = g_ptr_array_new_with_free_func ((GDestroyNotify) step_free);
  trace->region = trace->entry = region_new (trace, name, NULL);
  return trace;
}

void
anf_trace_free (AnfTrace *trace)
{
  region_free (trace->entry);
  g_ptr_array_unref (trace->steps);
  g_string_chunk_free (trace->strings);
  g_free (trace);
}

void
anf_trace_set_place (AnfTrace *trace, const AnfTracePlace *place)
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
      to = anf_region_parent (to);
    else if (from->site->kind == ANF_STEP_CALL)
      from = anf_region_parent (from);
    else
      return FALSE;
  return TRUE;
}

static AnfStep *
add_step (AnfTrace *trace, AnfTraceStepKind kind, AnfRegion *region, const AnfTensorType *type)
{
  AnfStep *step = g_new0 (AnfStep, 1);

  step->kind = kind;
  step->index = trace->steps->len;
  step->region = region;
  step->place = trace->place;
  step->args = g_ptr_array_new ();
  if (type != NULL)
    step->type = *type;
  g_ptr_array_add (trace->steps, step);
  return step;
}

static AnfStep *
add_work (AnfTrace *trace, AnfTraceStepKind kind, const AnfTensorType *type)
{
  AnfStep *step = add_step (trace, kind, trace->region, type);

  g_ptr_array_add (trace->region->steps, step);
  return step;
}

AnfStep *
anf_trace_add_input (AnfTrace *trace, const AnfTensorType *type)
{
  return add_step (trace, ANF_STEP_INPUT, trace->entry, type);
}

AnfStep *
anf_trace_add_constant (AnfTrace *trace, AnfTensor *value)
{
  AnfTensorType type = anf_tensor_type_of (value);
  AnfStep *step = add_step (trace, ANF_STEP_CONSTANT, trace->entry, &type);

  step->value = anf_tensor_ref (value);
  return step;
}

AnfStep *
anf_trace_add_op (AnfTrace *trace, const AnfOp *op, const AnfAttrs *attrs, GPtrArray *args,
                  GError **error)
{
  AnfStep *step = add_work (trace, ANF_STEP_OP, NULL);
  g_autofree AnfOperand *operands = g_new (AnfOperand, args->len);

  step->op = op;
  step->attrs = anf_attrs_copy (attrs);
  step->is_optional = op == &anf_op_stop_gradient;
  for (guint i = 0; i < args->len; i++)
    {
      AnfStep *arg = args->pdata[i];

      operands[i] = arg != NULL ? (AnfOperand){ arg->type, arg->value } : (AnfOperand){ 0 };
      g_ptr_array_add (step->args, arg);
    }
  if (!anf_call_infer (&(AnfCall){ op, attrs, args->len, operands }, &step->type, error))
    step->type.dtype = ANF_DTYPE_NONE;
  return step;
}

AnfStep *
anf_trace_add_failure (AnfTrace *trace, const AnfStep *like, const char *message)
{
  AnfStep *step = add_work (trace, ANF_STEP_OP, &like->type);

  for (guint axis = 0; axis < step->type.rank; axis++)
    step->type.dims[axis] = MAX (step->type.dims[axis], ANF_DIM_UNKNOWN);
  step->op = &anf_op_fail;
  step->attrs = anf_fail_attrs (step->type, message);
  return step;
}

AnfStep *
anf_trace_add_site (AnfTrace *trace, AnfTraceStepKind kind, AnfStep *condition,
                    const char *const *names)
{
  AnfStep *site = add_work (trace, kind, NULL);

  for (; names[site->n_bodies] != NULL; site->n_bodies++)
    site->bodies[site->n_bodies] = region_new (trace, names[site->n_bodies], site);
  site->parts = g_ptr_array_new ();
  if (condition != NULL)
    g_ptr_array_add (site->args, condition);
  return site;
}

void
anf_trace_discard (AnfTrace *trace, AnfStep *site)
{
  g_ptr_array_remove (trace->region->steps, site);
}

AnfStep *
anf_trace_add_part (AnfTrace *trace, AnfTraceStepKind kind, AnfStep *site,
                    const AnfTensorType *type)
{
  gboolean is_inside = kind == ANF_STEP_STATE || kind == ANF_STEP_ROW;
  AnfStep *part = add_step (trace, kind, is_inside ? site->bodies[0] : site->region, type);

  part->site = site;
  g_ptr_array_add (site->parts, part);
  return part;
}

static AnfStep *
with_args (AnfStep *step, AnfStep *first, AnfStep *second)
{
  g_ptr_array_add (step->args, first);
  if (second != NULL)
    g_ptr_array_add (step->args, second);
  return step;
}

AnfStep *
anf_trace_add_join (AnfTrace *trace, AnfStep *branch, AnfStep *taken, AnfStep *otherwise)
{
  AnfStep *join = anf_trace_add_part (trace, ANF_STEP_JOIN, branch, &taken->type);

  anf_tensor_type_join (&join->type, &otherwise->type);
  return with_args (join, taken, otherwise);
}

AnfStep *
anf_trace_add_state (AnfTrace *trace, AnfStep *loop, AnfStep *initial, const AnfTensorType *type)
{
  AnfStep *state = anf_trace_add_part (trace, ANF_STEP_STATE, loop, type);

  return with_args (state, initial, state);
}

AnfStep *
anf_trace_end_state (AnfTrace *trace, AnfStep *state, AnfStep *next)
{
  state->args->pdata[1] = next;
  return with_args (anf_trace_add_part (trace, ANF_STEP_FINAL, state->site, &state->type), state,
                    NULL);
}

AnfStep *
anf_trace_add_row (AnfTrace *trace, AnfStep *loop, AnfStep *sequence)
{
  AnfTensorType type = sequence->type;

  memmove (type.dims, type.dims + 1, --type.rank * sizeof (gint64));
  return with_args (anf_trace_add_part (trace, ANF_STEP_ROW, loop, &type), sequence, NULL);
}

AnfStep *
anf_trace_add_stack (AnfTrace *trace, AnfStep *loop, AnfStep *row)
{
  const AnfStep *driver = loop->parts->pdata[0];
  AnfTensorType type = row->type;

  memmove (type.dims + 1, type.dims, type.rank++ * sizeof (gint64));
  type.dims[0] =
      driver->kind == ANF_STEP_ROW ? anf_step_arg (driver, 0)->type.dims[0] : ANF_DIM_UNKNOWN;
  return with_args (anf_trace_add_part (trace, ANF_STEP_STACK, loop, &type), row, NULL);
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
  trace->region = anf_region_parent (trace->region);
}

void
anf_trace_name (AnfTrace *trace, AnfStep *value, const char *name)
{
  if (!g_hash_table_contains (trace->region->names, value))
    g_hash_table_insert (trace->region->names, value, (gpointer) intern (trace, name));
}

void
anf_trace_label (AnfTrace *trace, AnfStep *step, const char *name)
{
  step->name = intern (trace, name);
}

void
anf_trace_pass (AnfTrace *trace, AnfStep *value, const char *name)
{
  anf_trace_name (trace, value, name);
  g_ptr_array_add (trace->region->passed, value);
}
