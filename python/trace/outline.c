#include "python/trace/outline.h"

#include "ir/build.h"

typedef struct
{
  const AnfTrace *trace;
  const AnfStep *failed;
  AnfModule *module;
  GPtrArray *regions; /* one for each of the module's graphs */

  /* The graph being filled. */
  const AnfRegion *region;
  AnfGraph *graph;
  GHashTable *nodes; /* a value -> its node */
} Outliner;

static AnfGraph *
add_graph (Outliner *outliner, AnfRegion *region)
{
  g_ptr_array_add (outliner->regions, region);
  return anf_module_add_graph (outliner->module, region->name);
}

static const char *
local_name (const Outliner *outliner, const AnfStep *value)
{
  return g_hash_table_lookup (outliner->region->names, value);
}

/* A side of a branch goes on using the names of the function around it. */
static const char *
parameter_name (const AnfRegion *region, const AnfStep *value)
{
  const char *name = NULL;

  for (; region != NULL; region = region->site != NULL ? region->site->region : NULL)
    {
      const char *here = g_hash_table_lookup (region->names, value);

      name = here != NULL ? here : name;
      if (name != NULL && region->site != NULL && region->site->kind == ANF_STEP_CALL)
        break;
    }
  return name;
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

static void
append_nodes (Outliner *outliner, GPtrArray *values, GPtrArray *nodes)
{
  for (guint i = 0; i < values->len; i++)
    {
      const AnfStep *value = values->pdata[i];

      if (value->kind == ANF_STEP_CONSTANT && !g_hash_table_contains (outliner->nodes, value))
        define (outliner, value, anf_graph_add_constant (outliner->graph, NULL, value->value),
                value->name);
      g_ptr_array_add (nodes, g_hash_table_lookup (outliner->nodes, value));
    }
}

static AnfNode *
add_cnode (Outliner *outliner, AnfNode *applied, GPtrArray *args, const AnfPlace *place)
{
  AnfNode *node =
      anf_graph_add_cnode (outliner->graph, NULL, applied, args->len, (AnfNode **) args->pdata);

  anf_node_set_name (node, NULL);
  anf_node_set_scope (node, place->scope);
  anf_node_add_source (node, place->source.file, place->source.line, place->source.text);
  return node;
}

static AnfNode *
apply_op (Outliner *outliner, const AnfOp *op, GPtrArray *values, const AnfPlace *place)
{
  g_autoptr (GPtrArray) args = g_ptr_array_new ();

  append_nodes (outliner, values, args);
  return add_cnode (outliner, anf_module_primitive (outliner->module, op), args, place);
}

static AnfNode *
outline_op (Outliner *outliner, const AnfStep *step)
{
  AnfNode *node = apply_op (outliner, step->op, step->args, &step->place);

  node->attrs = anf_attrs_copy (step->attrs);
  define (outliner, step, node, local_name (outliner, step));
  return node;
}

static AnfNode *
take_item (Outliner *outliner, AnfNode *tuple, guint index, const AnfPlace *place)
{
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  AnfNode *item;

  g_ptr_array_add (args, tuple);
  item = add_cnode (outliner, anf_module_primitive (outliner->module, &anf_op_tuple_get_item), args,
                    place);
  anf_attrs_set_integer (&item->attrs, "index", index);
  return item;
}

static AnfNode *
outline_site (Outliner *outliner, const AnfStep *site)
{
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  gboolean has_ended = TRUE;
  AnfNode *applied, *node;

  append_nodes (outliner, site->args, args);
  for (guint i = 0; i < site->n_bodies; i++)
    {
      g_ptr_array_add (args, add_graph (outliner, site->bodies[i])->node);
      has_ended &= site->bodies[i]->has_ended;
    }
  applied = site->kind == ANF_STEP_CALL ? g_ptr_array_steal_index (args, 0)
                                        : anf_module_primitive (outliner->module, &anf_op_if);
  append_nodes (outliner, site->inputs, args);
  node = add_cnode (outliner, applied, args, &site->place);
  if (has_ended)
    anf_node_take_type (node, type_of_values (site->outputs));

  for (guint i = 0; i < site->outputs->len; i++)
    define (outliner, site->outputs->pdata[i],
            site->outputs->len == 1 ? node : take_item (outliner, node, i, &site->place),
            local_name (outliner, site->outputs->pdata[i]));
  return node;
}

static void
add_return (Outliner *outliner)
{
  const AnfRegion *region = outliner->region;
  const AnfStep *site = region->site;
  g_autoptr (GPtrArray) results =
      g_ptr_array_copy (site != NULL ? site->outputs : outliner->trace->results, NULL, NULL);

  for (guint i = 0; site != NULL && site->kind == ANF_STEP_BRANCH && i < results->len; i++)
    {
      const AnfStep *join = results->pdata[i];

      results->pdata[i] = join->args->pdata[region == site->bodies[1]];
    }
  anf_node_take_type (apply_op (outliner, &anf_op_return, results, &region->end),
                      type_of_values (results));
}

static void
fill_graph (Outliner *outliner)
{
  const AnfRegion *region = outliner->region;
  GPtrArray *inputs = region->site != NULL ? region->site->inputs : outliner->trace->inputs;

  for (guint i = 0; i < inputs->len; i++)
    define (outliner, inputs->pdata[i], anf_graph_add_parameter (outliner->graph, NULL),
            parameter_name (region, inputs->pdata[i]));
  for (guint i = 0; i < region->steps->len; i++)
    {
      const AnfStep *step = region->steps->pdata[i];
      AnfNode *node;

      if (step->kind == ANF_STEP_CALL && !step->bodies[0]->has_work)
        continue;
      node =
          step->kind == ANF_STEP_OP ? outline_op (outliner, step) : outline_site (outliner, step);
      if (step == outliner->failed)
        outliner->module->failed_node = node;
    }
  if (region->has_ended)
    add_return (outliner);
}

AnfModule *
anf_trace_outline (const AnfTrace *trace, const AnfStep *failed)
{
  g_autoptr (GPtrArray) regions = g_ptr_array_new ();
  g_autoptr (GHashTable) nodes = g_hash_table_new (NULL, NULL);
  Outliner outliner = { trace, failed, anf_module_new (), regions, .nodes = nodes };

  add_graph (&outliner, trace->entry);
  for (guint i = 0; i < regions->len; i++)
    {
      outliner.region = regions->pdata[i];
      outliner.graph = anf_module_graph (outliner.module, i);
      g_hash_table_remove_all (nodes);
      fill_graph (&outliner);
    }
  return outliner.module;
}
