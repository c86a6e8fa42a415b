/* The report, for people. */
#include "program/quantize/report.h"

#include "core/text.h"
#include "ir/op.h"
#include "program/quantize/options.h"

#include <math.h>

#define MOST_LAYERS 20
#define MOST_REASONS 10
#define MOST_NAME_CHARACTERS 64
#define BAR_WIDTH 16

static void
append_node (const AnfNode *node, GString *out)
{
  g_autofree char *name = anf_text_abridge (anf_node_label (node), MOST_NAME_CHARACTERS);
  g_autofree char *source = anf_quant_report_locate (node);
  gsize start = out->len;

  g_string_append_printf (out, "%%%s(%s) = %s", node->id, name,
                          anf_node_op (node) != NULL ? anf_node_op (node)->name : "a call");
  /* An ONNX node's name has its scope in it. */
  if (node->scope != NULL && strstr (anf_node_label (node), node->scope) == NULL)
    g_string_append_printf (out, " in %s", node->scope);
  if (source != NULL)
    g_string_append_printf (out, " at %s", source);
  g_strdelimit (out->str + start, "\n", ' ');
}

static void
append_bar (double share, GString *out)
{
  static const char *const eighths[] = { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
  int length = (int) lround (share * BAR_WIDTH * 8);

  for (int i = 0; i < BAR_WIDTH; i++)
    g_string_append (out, eighths[CLAMP (length - 8 * i, 0, 8)]);
}

static void
append_noise (AnfNoise noise, GString *out)
{
  if (isnan (noise.noise))
    g_string_append_printf (out, " %10s %9s", "-", "-");
  else
    g_string_append_printf (out, " %10.2e %9.6f", noise.noise, noise.cosine);
}

/* The worst, and any others that were sent back. */
static void
append_layers (const AnfQuantReport *report, GHashTable *by_id, GString *out)
{
  double worst = anf_layer_at (report->layers, 0)->noise.layerwise.noise;
  guint n_others = 0;

  g_string_append_printf (out, "\n\n%-*s %10s %9s %10s %9s  platform  layer", BAR_WIDTH,
                          "noise / signal", "layerwise", "cosine", "cumulative", "cosine");
  for (guint i = 0; i < report->layers->len; i++)
    {
      const AnfLayer *layer = anf_layer_at (report->layers, i);
      const AnfNode *node = g_hash_table_lookup (by_id, layer->node->id);
      double noise = layer->noise.layerwise.noise;

      if (i >= MOST_LAYERS && anf_node_is_on (node, ANF_PLATFORM_INT8))
        {
          n_others++;
          continue;
        }
      append_bar (noise > 0 ? (noise < worst ? noise / worst : 1) : 0,
                  g_string_append_c (out, '\n'));
      append_noise (layer->noise.layerwise, out);
      append_noise (layer->noise.cumulative, out);
      g_string_append_printf (out, "  %-8s  ", anf_platform_names[node->quant->platform]);
      append_node (node, out);
    }
  if (n_others > 0)
    g_string_append_printf (out, "\nand %u quieter layer%s", n_others, anf_plural (n_others));
}

/* Contested nodes come first, as there the policy could have gone either way. */
static gint
compare_reasons (gconstpointer a, gconstpointer b)
{
  return g_str_has_prefix ((*(AnfNode *const *) b)->quant->reason, "contested")
         - g_str_has_prefix ((*(AnfNode *const *) a)->quant->reason, "contested");
}

/* One node for each reason, with a count of the others. */
static void
append_reasons (const GPtrArray *nodes, GString *out)
{
  g_autoptr (GHashTable) counts = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GPtrArray) firsts = g_ptr_array_new ();
  guint n_others = 0;

  for (guint i = 0; i < nodes->len; i++)
    {
      const AnfQuant *quant = ((const AnfNode *) nodes->pdata[i])->quant;

      if (quant->platform == ANF_PLATFORM_FLOAT32 && quant->reason != NULL
          && g_hash_table_insert (
              counts, (gpointer) quant->reason,
              GUINT_TO_POINTER (GPOINTER_TO_UINT (g_hash_table_lookup (counts, quant->reason))
                                + 1)))
        g_ptr_array_add (firsts, nodes->pdata[i]);
    }
  g_ptr_array_sort (firsts, compare_reasons);
  for (guint i = 0; i < firsts->len; i++)
    {
      const AnfNode *node = firsts->pdata[i];
      guint count = GPOINTER_TO_UINT (g_hash_table_lookup (counts, node->quant->reason));

      if (i >= MOST_REASONS)
        {
          n_others += count;
          continue;
        }
      append_node (node, g_string_append (out, "\n  "));
      if (count > 1)
        g_string_append_printf (out, " and %u more", count - 1);
      g_string_append_printf (out, ": %s", node->quant->reason);
    }
  if (n_others > 0)
    g_string_append_printf (out, "\n  and %u more on float32", n_others);
}

static void
append_platforms (const GPtrArray *nodes, GString *out)
{
  guint counts[ANF_PLATFORM_INDEX + 1] = { 0 };

  for (guint i = 0; i < nodes->len; i++)
    counts[((const AnfNode *) nodes->pdata[i])->quant->platform]++;
  g_string_append_printf (out, "\n\n%u node%s on int8, %u on float32, %u on shapes and indices",
                          counts[ANF_PLATFORM_INT8], anf_plural (counts[ANF_PLATFORM_INT8]),
                          counts[ANF_PLATFORM_FLOAT32], counts[ANF_PLATFORM_INDEX]);
  append_reasons (nodes, out);
  if (counts[ANF_PLATFORM_INT8] == 0)
    g_string_append (out, "\nnothing is quantised, so the result is the float model");
}

static void
append_search (const AnfQuantReport *report, GHashTable *by_id, GString *out)
{
  const AnfTimes *times = &report->times;
  guint n_sent = 0;

  for (guint i = 0; i < report->layers->len; i++)
    n_sent += !anf_node_is_on (
        g_hash_table_lookup (by_id, anf_layer_at (report->layers, i)->node->id), ANF_PLATFORM_INT8);
  if (n_sent == 0)
    g_string_append_printf (out, "\nthat is under %g, so no layer went back to float32",
                            report->max_error);
  else
    g_string_append_printf (out,
                            "\nit was %.3g; to bring it under %g, %u of %u layer%s went back to "
                            "float32",
                            report->first_output.noise, report->max_error, n_sent,
                            report->layers->len, anf_plural (report->layers->len));
  g_string_append_printf (out, "\ntime: %.4g ms", times->after * 1e3);
  if (n_sent > 0)
    g_string_append_printf (out, ", or %.2f times the %.4g ms with those on int8",
                            times->after / times->before, times->before * 1e3);
  g_string_append_printf (out,
                          "; the float model takes %.4g ms (medians of %u runs of %" G_GINT64_FORMAT
                          " sample%s on %u thread%s)",
                          times->float32 * 1e3, times->n_rounds, times->batch_size,
                          anf_plural (times->batch_size), times->n_threads,
                          anf_plural (times->n_threads));
}

char *
anf_quant_report_tabulate (const AnfQuantReport *report)
{
  g_autoptr (GHashTable) by_id = NULL;
  g_autoptr (GPtrArray) nodes = anf_quant_report_list_nodes (report, &by_id);
  g_autofree char *settings = anf_quant_request_describe (&report->request);
  g_autoptr (GString) out = g_string_new (NULL);

  g_string_append_printf (out, "calibrated on %" G_GINT64_FORMAT " sample%s: %s", report->n_samples,
                          anf_plural (report->n_samples), settings);
  if (anf_quant_report_is_simulated (report))
    g_string_append (out, "\nwidths other than 8 bits are simulated: the model has their error, "
                          "but is no smaller or faster than at 8");
  if (report->n_analysed > 0 && report->layers->len > 0)
    append_layers (report, by_id, out);
  append_platforms (nodes, out);
  if (report->n_analysed > 0)
    g_string_append_printf (
        out, "\n\noutput error on %" G_GINT64_FORMAT " sample%s: noise / signal %.3g, cosine %.6f",
        report->n_analysed, anf_plural (report->n_analysed), report->output.noise,
        report->output.cosine);
  if (!isnan (report->max_error) && report->shortfall == NULL)
    append_search (report, by_id, out);
  return anf_text_printable (out->str);
}
