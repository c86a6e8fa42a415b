/* What the inspector says of platforms, configs and noise. */
#include "viewer/gtk/details.h"

#include "debug/configs.h"
#include "dump/text/quant.h"
#include "viewer/scene/gauge.h"

#include <math.h>

#define N_OPEN 8
#define N_LAYERS_OPEN 5

/* A Concat may have thousands. */
#define MOST_PORTS 32

static void
add_noise (GPtrArray *sections, const char *key, AnfNoise noise, const char *meaning)
{
  GString *text;

  if (isnan (noise.noise))
    return;
  text = g_string_new (NULL);
  anf_noise_append (noise, text);
  g_string_replace (text, ", ", "\n", 1);
  anf_sections_add (sections,
                    (AnfDetail){ g_strdup (key), g_string_free (text, FALSE), g_strdup (meaning) });
}

void
anf_details_add_platform (GPtrArray *sections, const AnfNode *node)
{
  const AnfQuant *quant = node->quant;
  GString *platform;

  if (quant == NULL)
    return;
  platform = g_string_new (NULL);
  anf_quant_append_platform (quant, platform);
  anf_sections_begin (sections, "Quantisation", N_OPEN);
  anf_sections_add (sections, (AnfDetail){ g_strdup ("platform"), g_string_free (platform, FALSE),
                                           g_strdup (quant->reason) });
  add_noise (sections, "layerwise", quant->layerwise, "at the outputs, from it alone");
  add_noise (sections, "cumulative", quant->cumulative, "here, from all layers");
}

static void
add_aspect (GPtrArray *sections, const char *key, void (*append) (const AnfGrid *, GString *),
            const AnfGrid *grid)
{
  g_autoptr (GString) text = g_string_new (NULL);

  append (grid, text);
  anf_sections_add_text (sections, key, text->str);
}

static void
append_integers (const AnfGrid *grid, GString *out)
{
  g_string_append_printf (out, "%u, from %d to %d", grid->policy.bits, grid->min, grid->max);
}

static void
add_grid (GPtrArray *sections, const AnfGrid *grid)
{
  add_aspect (sections, "policy", anf_grid_append_policy, grid);
  add_aspect (sections, "bits", append_integers, grid);
  anf_sections_add_text (sections, "rounding", anf_rounding_names[grid->policy.rounding]);
  add_aspect (sections, "scale", anf_grid_append_scales, grid);
  add_aspect (sections, "offset", anf_grid_append_offsets, grid);
  add_aspect (sections, "covers", anf_grid_append_range, grid);
}

static void
add_governor (GPtrArray *sections, const AnfConfig *config, const GPtrArray *nodes)
{
  GString *text = g_string_new (NULL);
  const AnfNode *governor = NULL;

  for (guint i = 0; i < nodes->len && governor == NULL; i++)
    if (g_str_equal (((const AnfNode *) nodes->pdata[i])->id, config->governor_id))
      governor = nodes->pdata[i];
  anf_text_append_port (config->governor_port, text);
  g_string_append_printf (text, " of %%%s", config->governor_id);
  if (governor != NULL && anf_node_op (governor) != NULL)
    anf_node_append_reference (anf_node_input (governor, 0), g_string_append_c (text, ' '));
  anf_sections_add (sections,
                    (AnfDetail){ g_strdup ("governor"), g_string_free (text, FALSE),
                                 governor == NULL ? g_strdup ("which this stage lacks") : NULL,
                                 .node = governor });
}

static void
add_config (GPtrArray *sections, const AnfNode *node, guint port, const GPtrArray *nodes)
{
  static const char *const meanings[] = {
    [ANF_CONFIG_FLOAT] = "not rounded",
    [ANF_CONFIG_INDEX] = "a shape or an index",
    [ANF_CONFIG_ACTIVE] = "rounded to its own grid",
    [ANF_CONFIG_PASSIVE] = "its grid follows its governor’s",
    [ANF_CONFIG_OVERLAPPED] = "its governor rounds it",
  };
  const AnfConfig *config = anf_node_config (node, port);
  g_autoptr (GString) title = g_string_new ("Config ");

  anf_text_append_port (port, title);
  anf_sections_begin (sections, title->str, N_OPEN);
  anf_sections_add (sections, (AnfDetail){ g_strdup ("state"),
                                           g_strdup (anf_config_state_names[config->state]),
                                           g_strdup (meanings[config->state]) });
  if (config->governor_id != NULL)
    add_governor (sections, config, nodes);
  if (config->grid != NULL)
    add_grid (sections, config->grid);
}

void
anf_details_add_configs (GPtrArray *sections, const AnfNode *node)
{
  g_autoptr (GPtrArray) nodes = NULL;

  if (anf_node_config (node, ANF_OUTPUT_PORT) == NULL)
    return;
  nodes = anf_module_list_nodes (node->graph->module);
  for (guint port = 1; port < MIN (node->quant->n_configs, MOST_PORTS + 1); port++)
    add_config (sections, node, port, nodes);
  if (node->quant->n_configs > MOST_PORTS + 1)
    anf_sections_add_text (sections, NULL, "The text has the other inputs’ configs.");
  add_config (sections, node, ANF_OUTPUT_PORT, nodes);
}

static int
by_noise_falling (gconstpointer a, gconstpointer b)
{
  double first = (*(AnfNode *const *) a)->quant->layerwise.noise,
         second = (*(AnfNode *const *) b)->quant->layerwise.noise;

  return (first < second) - (first > second);
}

void
anf_details_add_noisiest (GPtrArray *sections, const GPtrArray *nodes)
{
  g_autoptr (GPtrArray) layers = g_ptr_array_new ();

  for (guint i = 0; i < nodes->len; i++)
    {
      const AnfNode *node = nodes->pdata[i];

      if (node->quant != NULL && !isnan (node->quant->layerwise.noise))
        g_ptr_array_add (layers, nodes->pdata[i]);
    }
  g_ptr_array_sort (layers, by_noise_falling);
  anf_sections_begin (sections, "Layerwise noise", N_LAYERS_OPEN);
  for (guint i = 0; i < layers->len; i++)
    {
      const AnfNode *layer = layers->pdata[i];
      g_autofree char *noise = anf_spell_error (layer->quant->layerwise.noise);
      AnfDetail *link = anf_sections_add_link (sections, noise, layer);

      if (layer->name != NULL)
        {
          g_free (link->note);
          link->note = g_strdup (layer->name);
        }
    }
}
