#include "passes/quantize/links.h"

#include "core/error.h"
#include "dump/text/quant.h"
#include "passes/quantize/roles.h"
#include "passes/quantize/weights.h"

static const AnfGrid *
grid_of (const AnfNode *node, guint port)
{
  return anf_node_config (node, port) != NULL ? anf_node_config (node, port)->grid : NULL;
}

static gboolean
follow_link (GHashTable *by_id, const AnfNode *value, AnfConfig *config, GError **error)
{
  const AnfNode *node = g_hash_table_lookup (by_id, config->governor_id);
  const AnfConfig *governor = node != NULL ? anf_node_config (node, config->governor_port) : NULL;
  AnfGrid *grid;

  if (governor == NULL || governor->state != ANF_CONFIG_ACTIVE)
    return anf_fail (error, ANF_ERROR_INVALID, "its governor in %%%s must be an active config",
                     config->governor_id);
  if (config->grid->policy.bits != ANF_BIAS_BITS)
    grid = anf_grid_ref (governor->grid);
  else if (anf_node_constant (value) != NULL && value->value->rank > 0
           && value->value->n_elements > 0 && grid_of (node, 1) != NULL)
    grid = anf_bias_grid (value->value, grid_of (node, 1), governor->grid);
  else
    return anf_fail (error, ANF_ERROR_INVALID,
                     "a bias is a constant vector, of a product whose inputs are both rounded");
  anf_grid_unref (config->grid);
  config->grid = grid;
  return TRUE;
}

static gboolean
check_grid (const AnfNode *value, const AnfGrid *grid, GError **error)
{
  const AnfTensor *constant = anf_node_constant (value);

  if (!anf_node_is_value (value) || !anf_node_is_float (value)
      || anf_node_tensor_type (value)->dtype != ANF_DTYPE_FLOAT32)
    return anf_fail (error, ANF_ERROR_TYPE, "only f32 is quantised; make it 'float' or 'index'");
  if (constant == NULL && (grid->policy.is_per_channel || grid->policy.bits == ANF_BIAS_BITS))
    return anf_fail (error, ANF_ERROR_UNSUPPORTED, "only a constant can be per-channel, or %d bits",
                     ANF_BIAS_BITS);
  if (grid->policy.is_per_channel
      && (grid->axis >= constant->rank || constant->dims[grid->axis] != grid->n_channels))
    return anf_fail (error, ANF_ERROR_TYPE, "there must be a scale for each position on axis %u",
                     grid->axis);
  return TRUE;
}

static gboolean
follow_in_node (AnfRewriter *rewriter, GHashTable *by_id, AnfNode *node, gboolean of_biases,
                GError **error)
{
  AnfQuant *quant = anf_quant_copy (node->quant, node->quant->n_configs);

  anf_rewriter_begin (rewriter, "follow-link", node);
  for (guint port = 0; port < quant->n_configs; port++)
    {
      const AnfNode *value = port == ANF_OUTPUT_PORT ? node : anf_node_input (node, port);
      AnfConfig *config = &quant->configs[port];
      g_autoptr (GString) name = NULL;

      if (config->grid == NULL || (config->grid->policy.bits == ANF_BIAS_BITS) != of_biases
          || ((config->governor_id == NULL || follow_link (by_id, value, config, error))
              && check_grid (value, config->grid, error)))
        continue;
      name = g_string_new (NULL);
      anf_text_append_port (port, name);
      g_prefix_error (error, "config %s: ", name->str);
      anf_quant_free (quant);
      return anf_node_blame (node, error);
    }
  anf_rewriter_take_quant (rewriter, quant);
  anf_rewriter_keep (rewriter);
  return TRUE;
}

gboolean
anf_follow_links (AnfRewriter *rewriter, GError **error)
{
  g_autoptr (GPtrArray) nodes = anf_module_list_nodes (anf_rewriter_module (rewriter));
  g_autoptr (GPtrArray) configured = g_ptr_array_new ();
  g_autoptr (GHashTable) by_id = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < nodes->len; i++)
    {
      AnfNode *node = nodes->pdata[i];

      if (anf_node_config (node, ANF_OUTPUT_PORT) == NULL)
        continue;
      g_ptr_array_add (configured, node);
      g_hash_table_insert (by_id, (gpointer) node->id, node);
    }
  /* A bias follows from its product's other configs, so those come first. */
  for (guint of_biases = FALSE; of_biases <= TRUE; of_biases++)
    for (guint i = 0; i < configured->len; i++)
      if (!follow_in_node (rewriter, by_id, configured->pdata[i], (gboolean) of_biases, error))
        return FALSE;
  return TRUE;
}
