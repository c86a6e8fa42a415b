#include "python/trace/outline.h"

#include "ir/build.h"

typedef enum
{
  ROLE_ENTRY,
  ROLE_BODY,    /* of a call, a branch or a loop */
  ROLE_TEST,    /* of a While */
  ROLE_FORWARD, /* of a Grad */
} Role;

/* A graph to be filled. */
typedef struct
{
  Role role;
  AnfSlice *slice;
  const AnfStep *site;
  const AnfRegion *region;
  AnfGraph *graph;
} Job;

typedef struct
{
  const AnfEntryGraph *entry;
  AnfModule *module;
  GArray *jobs;
  GPtrArray *grad_slices;

  Job job;
  GHashTable *nodes; /* a value -> its node in the job's graph */
} Outliner;

static AnfNode *
add_graph (Outliner *outliner, const char *name, Job job)
{
  job.graph = anf_module_add_graph (outliner->module, name);
  g_array_append_val (outliner->jobs, job);
  return job.graph->node;
}

/* A side of a branch or a loop's body goes on using the names of the function around it. */
static const char *
parameter_name (const AnfRegion *region, const AnfStep *value)
{
  const char *name = NULL;

  for (; region != NULL; region = anf_region_parent (region))
    {
      const char *here = g_hash_table_lookup (region->names, value);

      name = here != NULL ? here : name;
      if (name != NULL && region->site != NULL && region->site->kind == ANF_STEP_CALL)
        break;
    }
  return name != NULL ? name : value->name;
}

static AnfType *
type_of_values (GPtrArray *values)
{
  AnfType *type = anf_type_new (values->len, NULL);

  for (guint i = 0; i < values->len; i++)
    type->items[i] = ((const AnfStep *) values->pdata[i])->type;
  return type;
}

static void
define (Outliner *outliner, const AnfStep *value, AnfNode *node, const char *name)
{
  anf_node_set_name (node, name);
  if (value->type.dtype != ANF_DTYPE_NONE)
    anf_node_take_type (node, anf_type_new (1, &value->type));
  g_hash_table_insert (outliner->nodes, (gpointer) value, node);
}

static AnfNode *
node_of (Outliner *outliner, const AnfStep *value)
{
  if (value != NULL && !g_hash_table_contains (outliner->nodes, value))
    define (outliner, value,
            anf_graph_add_constant (outliner->job.graph, NULL,
                                    anf_slice_constant (outliner->job.slice, value)),
            value->name);
  return g_hash_table_lookup (outliner->nodes, value);
}

static void
append_nodes (Outliner *outliner, GPtrArray *values, GPtrArray *nodes)
{
  for (guint i = 0; i < values->len; i++)
    g_ptr_array_add (nodes, node_of (outliner, values->pdata[i]));
}

/* With NULL for @op, the first of @args is the graph to call. */
static AnfNode *
add_cnode (Outliner *outliner, const AnfOp *op, GPtrArray *args, const AnfTracePlace *place)
{
  AnfNode *applied =
      op != NULL ? anf_module_primitive (outliner->module, op) : g_ptr_array_steal_index (args, 0);
  AnfNode *node =
      anf_graph_add_cnode (outliner->job.graph, NULL, applied, args->len, (AnfNode **) args->pdata);

  anf_node_set_name (node, NULL);
  anf_node_set_scope (node, place->scope);
  anf_node_add_source (node, place->source.file, place->source.line, place->source.text);
  return node;
}

static AnfNode *
apply_op (Outliner *outliner, const AnfOp *op, GPtrArray *values, const AnfTracePlace *place)
{
  g_autoptr (GPtrArray) args = g_ptr_array_new ();

  append_nodes (outliner, values, args);
  return add_cnode (outliner, op, args, place);
}

static AnfNode *
outline_op (Outliner *outliner, const AnfStep *step)
{
  AnfNode *node;

  /* It means nothing outside a Grad. */
  if (step->op == &anf_op_stop_gradient
      && !g_ptr_array_find (outliner->grad_slices, outliner->job.slice, NULL))
    {
      node = node_of (outliner, anf_step_arg (step, 0));
      g_hash_table_insert (outliner->nodes, (gpointer) step, node);
      return node;
    }
  node = apply_op (outliner, step->op, step->args, &step->place);
  node->attrs = anf_attrs_copy (step->attrs);
  define (outliner, step, node, g_hash_table_lookup (step->region->names, step));
  return node;
}

/* Appends the parts of @kind that the slice computes, or with an @arg of 0 or more that argument of
 * each. Returns how many there were. */
static guint
append_parts (const Outliner *outliner, const AnfStep *site, AnfTraceStepKind kind, gint arg,
              GPtrArray *values)
{
  guint before = values->len;

  for (guint i = 0; i < site->parts->len; i++)
    {
      AnfStep *part = site->parts->pdata[i];

      if (part->kind == kind && anf_slice_computes (outliner->job.slice, part))
        g_ptr_array_add (values, arg < 0 ? part : anf_step_arg (part, arg));
    }
  return values->len - before;
}

/* What the site's node gives. A loop's states stand for their last values. */
static GPtrArray *
list_outputs (const Outliner *outliner, const AnfStep *site)
{
  GPtrArray *outputs = g_ptr_array_copy (
      site->kind == ANF_STEP_GRAD ? site->parts
                                  : anf_slice_border (outliner->job.slice, site)->outputs,
      NULL, NULL);

  append_parts (outliner, site, ANF_STEP_JOIN, -1, outputs);
  append_parts (outliner, site, ANF_STEP_STATE, -1, outputs);
  append_parts (outliner, site, ANF_STEP_STACK, -1, outputs);
  return outputs;
}

static void
define_output (Outliner *outliner, const AnfStep *site, AnfNode *node, GPtrArray *outputs,
               const AnfStep *value)
{
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  guint index;

  if (!anf_slice_computes (outliner->job.slice, value)
      || (value->site == site && value->region != site->region))
    return;
  if (outputs->len > 1)
    {
      if (!g_ptr_array_find (outputs, value, &index))
        g_ptr_array_find (outputs, anf_step_arg (value, 0), &index);
      g_ptr_array_add (args, node);
      node = add_cnode (outliner, &anf_op_tuple_get_item, args, &site->place);
      anf_attrs_set_integer (&node->attrs, "index", index);
    }
  define (outliner, value, node, g_hash_table_lookup (site->region->names, value));
}

static AnfNode *
add_forward_graph (Outliner *outliner, const AnfStep *site)
{
  AnfSlice *slice = anf_slice_new (outliner->job.slice->trace, site->region);
  g_autoptr (GPtrArray) results = g_ptr_array_new ();

  for (guint i = 0; i < site->args->len; i++)
    g_hash_table_insert (slice->given, site->args->pdata[i], NULL);
  g_ptr_array_add (results, site->subject);
  anf_slice_need (slice, site->subject);
  anf_slice_route (slice, results);
  g_ptr_array_add (outliner->grad_slices, slice);
  return add_graph (outliner, site->name, (Job){ ROLE_FORWARD, slice, site, site->region });
}

/* Adds the graphs to @args, and returns the op. */
static const AnfOp *
add_graphs (Outliner *outliner, const AnfStep *site, gboolean has_rows, GPtrArray *args)
{
  AnfSlice *slice = outliner->job.slice;

  if (site->kind == ANF_STEP_GRAD)
    {
      g_ptr_array_insert (args, 0, add_forward_graph (outliner, site));
      return &anf_op_grad;
    }
  if (site->kind == ANF_STEP_LOOP && !has_rows)
    {
      g_autofree char *name = g_strconcat (site->bodies[0]->name, ".test", NULL);

      g_ptr_array_add (
          args, add_graph (outliner, name, (Job){ ROLE_TEST, slice, site, site->bodies[0] }));
    }
  for (guint i = 0; i < site->n_bodies; i++)
    g_ptr_array_add (args, add_graph (outliner, site->bodies[i]->name,
                                      (Job){ ROLE_BODY, slice, site, site->bodies[i] }));
  if (site->kind == ANF_STEP_LOOP)
    return has_rows ? &anf_op_foreach : &anf_op_while;
  return site->kind == ANF_STEP_BRANCH ? &anf_op_if : NULL;
}

static AnfNode *
outline_site (Outliner *outliner, const AnfStep *site)
{
  g_autoptr (GPtrArray) outputs = list_outputs (outliner, site);
  g_autoptr (GPtrArray) passed = g_ptr_array_new ();
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  guint n_states = append_parts (outliner, site, ANF_STEP_STATE, 0, passed);
  guint n_rows = append_parts (outliner, site, ANF_STEP_ROW, 0, passed);
  GPtrArray *values = site->kind == ANF_STEP_LOOP ? site->parts : outputs;
  const AnfOp *op;
  AnfNode *node;

  g_ptr_array_extend (passed, anf_slice_border (outliner->job.slice, site)->inputs, NULL, NULL);
  append_nodes (outliner, site->args, args);
  op = add_graphs (outliner, site, n_rows > 0, args);
  append_nodes (outliner, passed, args);
  node = add_cnode (outliner, op, args, &site->place);
  node->attrs = anf_attrs_copy (site->attrs);
  if (site->kind == ANF_STEP_LOOP)
    anf_attrs_set_integer (&node->attrs, "states", n_states);
  if (n_rows > 0)
    anf_attrs_set_integer (&node->attrs, "sequences", n_rows);
  if (site->n_bodies == 0
      || (site->bodies[0]->has_ended && site->bodies[site->n_bodies - 1]->has_ended))
    anf_node_take_type (node, type_of_values (outputs));
  for (guint i = 0; i < values->len; i++)
    define_output (outliner, site, node, outputs, values->pdata[i]);
  return node;
}

static void
outline_steps (Outliner *outliner, const AnfRegion *region)
{
  for (guint i = 0; i < region->steps->len; i++)
    {
      const AnfStep *step = region->steps->pdata[i];
      AnfNode *node;

      if (!anf_slice_computes (outliner->job.slice, step))
        continue;
      node =
          step->kind == ANF_STEP_OP ? outline_op (outliner, step) : outline_site (outliner, step);
      if (step == outliner->entry->failed)
        outliner->module->failed_node = node;
    }
}

static void
outline_merged (Outliner *outliner, const AnfRegion *region)
{
  if (region->site != NULL)
    outline_merged (outliner, anf_region_parent (region));
  outline_steps (outliner, region);
}

static GPtrArray *
list_parameters (const Outliner *outliner)
{
  const Job *job = &outliner->job;
  GPtrArray *values;

  if (job->role == ROLE_ENTRY || job->role == ROLE_FORWARD)
    return g_ptr_array_ref (job->role == ROLE_ENTRY ? outliner->entry->inputs : job->site->args);
  values = g_ptr_array_new ();
  append_parts (outliner, job->site, ANF_STEP_STATE, -1, values);
  append_parts (outliner, job->site, ANF_STEP_ROW, -1, values);
  g_ptr_array_extend (values, anf_slice_border (job->slice, job->site)->inputs, NULL, NULL);
  return values;
}

/* NULL if the graph has not ended. */
static GPtrArray *
list_results (const Outliner *outliner)
{
  const Job *job = &outliner->job;
  GPtrArray *values;

  if (job->role == ROLE_ENTRY)
    return outliner->entry->results != NULL ? g_ptr_array_ref (outliner->entry->results) : NULL;
  if (job->role != ROLE_FORWARD && !job->region->has_ended)
    return NULL;
  values = g_ptr_array_new ();
  if (job->role != ROLE_BODY)
    {
      g_ptr_array_add (values,
                       job->role == ROLE_TEST ? job->site->parts->pdata[0] : job->site->subject);
      return values;
    }
  g_ptr_array_extend (values, anf_slice_border (job->slice, job->site)->outputs, NULL, NULL);
  append_parts (outliner, job->site, ANF_STEP_JOIN, job->region == job->site->bodies[1], values);
  append_parts (outliner, job->site, ANF_STEP_STATE, 1, values);
  append_parts (outliner, job->site, ANF_STEP_STACK, 0, values);
  return values;
}

static void
fill_graph (Outliner *outliner)
{
  const Job *job = &outliner->job;
  g_autoptr (GPtrArray) parameters = list_parameters (outliner);
  g_autoptr (GPtrArray) results = list_results (outliner);
  AnfNode *returner;

  for (guint i = 0; i < parameters->len; i++)
    define (outliner, parameters->pdata[i], anf_graph_add_parameter (job->graph, NULL),
            parameter_name (job->region, parameters->pdata[i]));
  if (job->role != ROLE_TEST)
    (job->role == ROLE_BODY ? outline_steps : outline_merged) (outliner, job->region);
  if (results == NULL)
    return;
  returner = apply_op (outliner, &anf_op_return, results,
                       job->role == ROLE_ENTRY  ? &job->slice->trace->place
                       : job->role == ROLE_BODY ? &job->region->end
                                                : &job->site->place);
  anf_node_take_type (returner, type_of_values (results));
  if (job->role == ROLE_ENTRY)
    returner->attrs = anf_attrs_copy (outliner->entry->return_attrs);
}

AnfModule *
anf_slice_outline (AnfSlice *slice, const AnfEntryGraph *entry)
{
  g_autoptr (GArray) jobs = g_array_new (FALSE, FALSE, sizeof (Job));
  g_autoptr (GPtrArray) grad_slices =
      g_ptr_array_new_with_free_func ((GDestroyNotify) anf_slice_free);
  g_autoptr (GPtrArray) none = g_ptr_array_new ();
  g_autoptr (GHashTable) nodes = g_hash_table_new (NULL, NULL);
  Outliner outliner = { entry, anf_module_new (), jobs, grad_slices, .nodes = nodes };

  anf_slice_route (slice, entry->results != NULL ? entry->results : none);
  add_graph (&outliner, slice->root->name, (Job){ ROLE_ENTRY, slice, NULL, slice->root });
  for (guint i = 0; i < jobs->len; i++)
    {
      outliner.job = g_array_index (jobs, Job, i);
      g_hash_table_remove_all (nodes);
      fill_graph (&outliner);
    }
  return outliner.module;
}
