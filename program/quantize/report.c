#include "program/quantize/report.h"

#include "dump/json.h"
#include "ir/naming.h"
#include "ir/op.h"

#include <math.h>

void
anf_quant_report_free (AnfQuantReport *report)
{
  g_clear_pointer (&report->dispatched, anf_module_unref);
  g_clear_pointer (&report->layers, g_array_unref);
  g_clear_pointer (&report->owner, anf_module_unref);
  g_free (report->shortfall);
  g_free (report);
}

GPtrArray *
anf_quant_report_list_nodes (const AnfQuantReport *report, GHashTable **by_id)
{
  GPtrArray *nodes = g_ptr_array_new ();

  *by_id = g_hash_table_new (g_str_hash, g_str_equal);
  for (guint i = 0; i < report->dispatched->graphs->len; i++)
    anf_graph_foreach_node (anf_module_graph (report->dispatched, i), node)
      if (node->quant != NULL)
        {
          g_ptr_array_add (nodes, node);
          g_hash_table_insert (*by_id, (gpointer) node->id, node);
        }
  return nodes;
}

gboolean
anf_quant_report_is_simulated (const AnfQuantReport *report)
{
  return MIN (report->request.activations.bits, report->request.weights.bits) < ANF_MOST_BITS;
}

char *
anf_quant_report_locate (const AnfNode *node)
{
  const AnfSource *source = anf_node_user_source (node);

  return source != NULL ? g_strdup_printf ("%s:%u", anf_source_basename (source), source->line)
                        : NULL;
}

static void
add_noise (JsonBuilder *json, const char *key, AnfNoise noise)
{
  if (isnan (noise.noise))
    {
      anf_json_add_string (json, key, NULL);
      return;
    }
  anf_json_begin_object (json, key);
  anf_json_add_real (json, "noise", noise.noise);
  anf_json_add_real (json, "cosine", noise.cosine);
  json_builder_end_object (json);
}

/* It leaves the object open. */
static void
begin_node (JsonBuilder *json, const AnfNode *node)
{
  g_autofree char *source = anf_quant_report_locate (node);

  anf_json_begin_object (json, NULL);
  anf_json_add_string (json, "id", node->id);
  anf_json_add_string (json, "name", node->name);
  anf_json_add_string (json, "op", anf_node_op (node) != NULL ? anf_node_op (node)->name : NULL);
  anf_json_add_string (json, "scope", node->scope);
  anf_json_add_string (json, "source", source);
  anf_json_add_string (json, "platform", anf_platform_names[node->quant->platform]);
  anf_json_add_string (json, "reason", node->quant->reason);
}

static void
add_nodes (JsonBuilder *json, const AnfQuantReport *report)
{
  g_autoptr (GHashTable) by_id = NULL;
  g_autoptr (GPtrArray) nodes = anf_quant_report_list_nodes (report, &by_id);

  anf_json_begin_array (json, "layers");
  for (guint i = 0; i < report->layers->len; i++)
    {
      const AnfLayer *layer = anf_layer_at (report->layers, i);

      begin_node (json, g_hash_table_lookup (by_id, layer->node->id));
      add_noise (json, "layerwise", layer->noise.layerwise);
      add_noise (json, "cumulative", layer->noise.cumulative);
      json_builder_end_object (json);
    }
  anf_json_begin_array (json_builder_end_array (json), "nodes");
  for (guint i = 0; i < nodes->len; i++)
    {
      begin_node (json, nodes->pdata[i]);
      json_builder_end_object (json);
    }
  json_builder_end_array (json);
}

static void
add_search (JsonBuilder *json, const AnfQuantReport *report)
{
  anf_json_begin_object (json, "search");
  anf_json_add_real (json, "max_error", report->max_error);
  anf_json_add_boolean (json, "met", report->shortfall == NULL);
  add_noise (json, "before", report->first_output);
  if (report->shortfall == NULL)
    {
      anf_json_begin_object (json, "seconds");
      anf_json_add_real (json, "float32", report->times.float32);
      anf_json_add_real (json, "before", report->times.before);
      anf_json_add_real (json, "after", report->times.after);
      json_builder_end_object (json);
    }
  json_builder_end_object (json);
}

char *
anf_quant_report_to_json (const AnfQuantReport *report)
{
  g_autoptr (JsonBuilder) json = json_builder_begin_object (json_builder_new ());

  anf_json_add_integer (json, "samples", report->n_samples);
  anf_json_add_integer (json, "analysis_samples", report->n_analysed);
  anf_json_add_boolean (json, "simulated", anf_quant_report_is_simulated (report));
  add_noise (json, "output", report->output);
  add_nodes (json, report);
  if (isnan (report->max_error))
    anf_json_add_string (json, "search", NULL);
  else
    add_search (json, report);
  return anf_json_to_string (json_builder_end_object (json));
}
