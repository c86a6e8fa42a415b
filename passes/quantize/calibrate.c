/* Gives each port a config. Values that must share a grid form a group, which is calibrated on all
 * that was seen of them. One port of the group is active, and governs the others. */
#include "passes/passes.h"

#include "passes/quantize/request.h"
#include "passes/quantize/roles.h"
#include "passes/quantize/weights.h"

typedef struct
{
  const AnfNode *node;
  guint port;
} Port;

/* There is one for each value, and for the inputs of each Add. A set's root stands for its group.
 */
typedef struct _Member Member;
struct _Member
{
  Member *parent; /* NULL for a root */
  Port rounder;   /* where this value is rounded; nowhere if it only passes a config on */

  /* Of a root. */
  Port governor;
  GPtrArray *histograms;
  gboolean is_output;
  gboolean stays_float;
  AnfGrid *grid;
};

typedef struct
{
  const AnfQuantRequest *request;
  Member *members, *addends; /* by node index */
} Calibrator;

static gboolean
is_int8 (const AnfNode *node)
{
  return anf_node_is_on (node, ANF_PLATFORM_INT8);
}

static Member *
find_root (Member *member)
{
  for (; member->parent != NULL; member = member->parent)
    if (member->parent->parent != NULL)
      member->parent = member->parent->parent;
  return member;
}

static Member *
find_group (const Calibrator *calibrator, const AnfNode *value)
{
  return find_root (&calibrator->members[value->index]);
}

static void
join (const Calibrator *calibrator, Member *member, const AnfNode *value)
{
  Member *first = find_root (member), *second = find_group (calibrator, value);

  if (first != second)
    second->parent = first;
}

/* An Add's grid is coarse, as it holds both inputs. So a value that others read too, or that passes
 * another's config on, keeps its own, and is rounded again for the Add. */
static gboolean
is_rounded_again (const AnfNode *node, guint port)
{
  const AnfNode *value = anf_node_input (node, port);

  return port != ANF_OUTPUT_PORT && anf_node_role (node) == ANF_QUANT_ROLE_ADD
         && (value->uses->next != NULL || anf_node_passes_config_on (value));
}

static void
join_ports (const Calibrator *calibrator, const AnfNode *node)
{
  Member *own = &calibrator->members[node->index];
  AnfQuantRole role = anf_node_role (node);

  for (guint port = 1; role == ANF_QUANT_ROLE_ADD && port < node->n_inputs; port++)
    if (!is_rounded_again (node, port))
      join (calibrator, &calibrator->addends[node->index], anf_node_input (node, port));
  if (anf_node_passes_config_on (node))
    join (calibrator, own, anf_node_arg (node, 0));
  for (guint i = 0; role == ANF_QUANT_ROLE_CONCAT && i < anf_node_n_args (node); i++)
    join (calibrator, own, anf_node_arg (node, i));
  if (anf_fused_reader (node) != NULL)
    join (calibrator, own, anf_fused_reader (node));
}

static const AnfNode *
value_at (Port port)
{
  return port.port == ANF_OUTPUT_PORT ? port.node : anf_node_input (port.node, port.port);
}

static Member *
find_port_group (const Calibrator *calibrator, Port port)
{
  return is_rounded_again (port.node, port.port)
             ? find_root (&calibrator->addends[port.node->index])
             : find_group (calibrator, value_at (port));
}

/* @counts is FALSE for a value that is made of others of its group. */
static void
round_at (const Calibrator *calibrator, Port port, gboolean counts)
{
  Member *group = find_port_group (calibrator, port);
  const AnfNode *value = value_at (port);

  if (!is_rounded_again (port.node, port.port))
    calibrator->members[value->index].rounder = port;
  if (group->histograms == NULL)
    {
      group->histograms = g_ptr_array_new ();
      group->governor = port;
    }
  if (counts)
    g_ptr_array_add (group->histograms,
                     (gpointer) anf_statistics_find (calibrator->request->statistics, value));
}

/* A transformer's MatMuls end in its float32 residual stream, whose few huge channels leave a grid
 * no steps for the rest. Runtimes have kernels that give a MatMul's sums as floats. */
static gboolean
gives_floats (AnfNode *node)
{
  if (anf_node_op (node) != &anf_op_matmul)
    return FALSE;
  anf_node_foreach_use (anf_quantized_layer_end (node), use)
    if (is_int8 (use->user) || use->user == node->graph->module->entry->last)
      return FALSE;
  return TRUE;
}

static void
find_rounders (const Calibrator *calibrator, AnfNode *node)
{
  AnfQuantRole role = anf_node_role (node);

  for (guint i = 0; i < anf_node_n_args (node); i++)
    {
      const AnfNode *arg = anf_node_arg (node, i);

      if (is_rounded_again (node, i + 1)
          || (anf_input_role (node, i) == ANF_INPUT_DATA && !is_int8 (arg)
              && calibrator->members[arg->index].rounder.node == NULL))
        round_at (calibrator, (Port){ node, i + 1 }, TRUE);
    }
  if (role != ANF_QUANT_ROLE_MOVING && anf_fused_reader (node) == NULL)
    round_at (calibrator, (Port){ node, ANF_OUTPUT_PORT },
              role != ANF_QUANT_ROLE_AVERAGING && role != ANF_QUANT_ROLE_CONCAT);
  find_group (calibrator, node)->stays_float |= gives_floats (node);
  if (role == ANF_QUANT_ROLE_CONCAT)
    find_group (calibrator, node)->governor = (Port){ node, ANF_OUTPUT_PORT };
  anf_node_foreach_use (node, use)
    find_group (calibrator, node)->is_output |= use->user == node->graph->module->entry->last;
}

static AnfGrid *
get_grid (const Calibrator *calibrator, Member *group)
{
  AnfCalibration calibration = calibrator->request->calibration;

  if (group->grid == NULL)
    {
      g_auto (AnfHistogram) all = { 0 };

      for (guint i = 0; i < group->histograms->len; i++)
        anf_histogram_merge (&all, group->histograms->pdata[i]);
      /* The largest of a model's outputs are no outliers, but its answer. */
      if (group->is_output)
        calibration.calibrator = ANF_CALIBRATE_MIN_MAX;
      group->grid = anf_calibrate (&all, &calibration, &calibrator->request->activations);
    }
  return group->grid;
}

static gboolean
is_port (Port port, const AnfNode *node, guint number)
{
  return port.node == node && port.port == number;
}

static AnfConfig
configure_value (const Calibrator *calibrator, const AnfNode *node, guint port)
{
  const AnfNode *value = value_at ((Port){ node, port });
  Member *group = find_port_group (calibrator, (Port){ node, port });
  AnfGrid *grid;

  if (group->stays_float)
    return (AnfConfig){ ANF_CONFIG_FLOAT };
  grid = anf_grid_ref (get_grid (calibrator, group));
  if (is_port (group->governor, node, port))
    return (AnfConfig){ ANF_CONFIG_ACTIVE, grid };
  return (AnfConfig){ is_port (calibrator->members[value->index].rounder, node, port)
                              || is_rounded_again (node, port)
                          ? ANF_CONFIG_PASSIVE
                          : ANF_CONFIG_OVERLAPPED,
                      grid, group->governor.node->id, group->governor.port };
}

/* The product's own, or that of the Add that is fused with it; or NULL. */
static const AnfTensor *
find_bias (const AnfNode *product)
{
  const AnfNode *holders[] = { product, anf_fused_reader (product) };

  for (guint k = 0; k < G_N_ELEMENTS (holders) && holders[k] != NULL; k++)
    for (guint i = 0; i < anf_node_n_args (holders[k]); i++)
      if (anf_input_role (holders[k], i) == ANF_INPUT_BIAS)
        return anf_node_arg (holders[k], i)->value;
  return NULL;
}

static AnfConfig
configure_weights (const Calibrator *calibrator, const AnfNode *product, const AnfQuant *quant,
                   guint arg)
{
  const AnfTensor *bias = find_bias (product);

  return (AnfConfig){ ANF_CONFIG_ACTIVE,
                      anf_weights_grid (product, arg, &calibrator->request->weights, bias,
                                        bias != NULL ? quant->configs[1].grid->scales[0] : 0) };
}

static AnfConfig
configure_bias (const AnfNode *node, const AnfQuant *quant, guint arg)
{
  const AnfNode *product =
      anf_node_role (node) == ANF_QUANT_ROLE_BIAS ? anf_node_arg (node, 1 - arg) : node;
  const AnfConfig *configs = product == node ? quant->configs : product->quant->configs;

  /* The table may have parted an Add from its product. */
  if (!is_int8 (product))
    return (AnfConfig){ ANF_CONFIG_FLOAT };
  return (
      AnfConfig){ ANF_CONFIG_PASSIVE,
                  anf_bias_grid (anf_node_arg (node, arg)->value, configs[1].grid, configs[2].grid),
                  product->id, 2 };
}

static AnfConfig
leave_alone (const AnfNode *node, const AnfNode *value)
{
  gboolean is_index = anf_node_is_on (node, ANF_PLATFORM_INDEX)
                      || (value != NULL && anf_node_is_value (value) && value->type->n_items == 1
                          && !anf_node_is_float (value));

  return (AnfConfig){ is_index ? ANF_CONFIG_INDEX : ANF_CONFIG_FLOAT };
}

/* @quant has the configs of the earlier inputs. */
static AnfConfig
configure_input (const Calibrator *calibrator, const AnfNode *node, const AnfQuant *quant,
                 guint arg)
{
  AnfInputRole role = anf_input_role (node, arg);

  if (role == ANF_INPUT_INDEX)
    return (AnfConfig){ ANF_CONFIG_INDEX };
  if (role == ANF_INPUT_FLOAT || !is_int8 (node))
    return leave_alone (node, anf_node_arg (node, arg));
  if (role == ANF_INPUT_DATA)
    return configure_value (calibrator, node, arg + 1);
  return role == ANF_INPUT_BIAS ? configure_bias (node, quant, arg)
                                : configure_weights (calibrator, node, quant, arg);
}

static void
configure (const Calibrator *calibrator, AnfRewriter *rewriter, AnfNode *node)
{
  AnfQuant *quant = anf_quant_copy (node->quant, node->n_inputs);

  for (guint i = 0; i < anf_node_n_args (node); i++)
    quant->configs[i + 1] = configure_input (calibrator, node, quant, i);
  quant->configs[ANF_OUTPUT_PORT] = is_int8 (node)
                                        ? configure_value (calibrator, node, ANF_OUTPUT_PORT)
                                        : leave_alone (node, node);
  if (is_int8 (node) && anf_node_role (node) == ANF_QUANT_ROLE_PRODUCT && find_bias (node) != NULL)
    quant->means = anf_statistics_get_means (calibrator->request->statistics, node);
  anf_rewriter_begin (rewriter, "configure", node);
  anf_rewriter_take_quant (rewriter, quant);
  anf_rewriter_keep (rewriter);
}

gboolean
anf_pass_calibrate (const AnfCompilation *compilation, AnfRewriter *rewriter, GError **error)
{
  guint n_members = 2 * compilation->module->n_indexes;
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (compilation->module);
  g_autofree Member *members = g_new0 (Member, n_members);
  Calibrator calibrator = { compilation->quantization, members, members + n_members / 2 };

  if (calibrator.request == NULL)
    return anf_fail (error, ANF_ERROR_INVALID, "calibrate needs data; use 'anfora quantize'");
  for (guint i = 0; i < nodes->len; i++)
    if (is_int8 (nodes->pdata[i]))
      join_ports (&calibrator, nodes->pdata[i]);
  for (guint i = 0; i < nodes->len; i++)
    if (is_int8 (nodes->pdata[i]))
      find_rounders (&calibrator, nodes->pdata[i]);
  for (guint i = 0; i < nodes->len; i++)
    if (((AnfNode *) nodes->pdata[i])->quant != NULL)
      configure (&calibrator, rewriter, nodes->pdata[i]);
  for (guint i = 0; i < n_members; i++)
    {
      g_clear_pointer (&members[i].histograms, g_ptr_array_unref);
      anf_grid_unref (members[i].grid);
    }
  return TRUE;
}
