#include "dump/text/quant.h"

#include "dump/text/literals.h"
#include "ir/build.h"

#include <float.h>
#include <math.h>

static const char *const device_names[] = { "cpu", "cuda", NULL };
static const char *const symmetry_names[] = { "asymmetric", "symmetric", NULL };
static const char *const extent_names[] = { "per-tensor", "per-channel", NULL };

void
anf_text_append_port (guint port, GString *out)
{
  if (port == ANF_OUTPUT_PORT)
    g_string_append (out, "out");
  else
    g_string_append_printf (out, "in%u", port);
}

static void
append_floats (const float *values, gint64 n_values, GString *out)
{
  for (gint64 i = 0; i < n_values; i++)
    anf_text_append_real (g_string_append (out, i > 0 ? ", " : ""), values[i], TRUE);
}

static void
append_grid (const AnfGrid *grid, GString *out)
{
  const AnfPolicy *policy = &grid->policy;
  gboolean offsets_differ =
      memcmp (grid->offsets, grid->offsets + 1, (grid->n_channels - 1) * sizeof (gint32)) != 0;

  g_string_append_printf (out, " %s %s", symmetry_names[policy->is_symmetric],
                          extent_names[policy->is_per_channel]);
  if (policy->is_per_channel)
    g_string_append_printf (out, " axis %u", grid->axis);
  g_string_append_printf (out, "%s bits %u min %d max %d rounding %s scale %s",
                          policy->is_power_of_two ? " power-of-two" : "", policy->bits, grid->min,
                          grid->max, anf_rounding_names[policy->rounding],
                          policy->is_per_channel ? "[" : "");
  append_floats (grid->scales, grid->n_channels, out);
  g_string_append_printf (out, "%s offset %s", policy->is_per_channel ? "]" : "",
                          offsets_differ ? "[" : "");
  for (guint i = 0; i < (offsets_differ ? grid->n_channels : 1); i++)
    g_string_append_printf (out, "%s%d", i > 0 ? ", " : "", grid->offsets[i]);
  g_string_append (out, offsets_differ ? "]" : "");
}

static void
append_config (const AnfConfig *config, guint port, GString *out)
{
  anf_text_append_port (port, g_string_append (out, "config "));
  g_string_append_printf (out, " %s", anf_config_state_names[config->state]);
  if (config->governor_id != NULL)
    {
      g_string_append_printf (out, " by %%%s ", config->governor_id);
      anf_text_append_port (config->governor_port, out);
    }
  if (config->grid != NULL)
    append_grid (config->grid, out);
}

static void
append_noise (const char *separator, const char *kind, AnfNoise noise, GString *out)
{
  if (isnan (noise.noise))
    return;
  g_string_append_printf (out, "%s%s noise ", separator, kind);
  anf_text_append_real (out, (float) noise.noise, TRUE);
  anf_text_append_real (g_string_append (out, " cosine "), (float) noise.cosine, TRUE);
}

void
anf_text_append_quant (const AnfNode *node, const char *separator, GString *out)
{
  const AnfQuant *quant = node->quant;

  if (quant == NULL)
    return;
  g_string_append_printf (out, "%splatform %s %s", separator, anf_platform_names[quant->platform],
                          device_names[quant->device]);
  if (quant->reason != NULL)
    anf_text_append_quoted (g_string_append_c (out, ' '), quant->reason);
  /* The output comes last. */
  for (guint i = 1; i <= quant->n_configs; i++)
    append_config (&quant->configs[i % quant->n_configs], i % quant->n_configs,
                   g_string_append (out, separator));
  if (quant->means != NULL)
    {
      g_string_append_printf (out, "%smeans [", separator);
      append_floats (quant->means->data, quant->means->n_elements, out);
      g_string_append_c (out, ']');
    }
  append_noise (separator, "layerwise", quant->layerwise, out);
  append_noise (separator, "cumulative", quant->cumulative, out);
}

/* Returns the place of the next word in @names. */
static guint
scan_choice (AnfScanner *scanner, const char *const *names)
{
  g_autofree char *choices = NULL;

  for (guint i = 0; names[i] != NULL; i++)
    if (anf_scanner_accept_keyword (scanner, names[i]))
      return i;
  choices = g_strjoinv (" or ", (GStrv) names);
  anf_scanner_fail_expected (scanner, choices);
  return 0;
}

static void
expect_keyword (AnfScanner *scanner, const char *keyword)
{
  scan_choice (scanner, (const char *const[]){ keyword, NULL });
}

static gint64
scan_field (AnfScanner *scanner, const char *keyword, gint64 least, gint64 most)
{
  expect_keyword (scanner, keyword);
  return anf_scanner_integer (scanner, "an integer", least, most);
}

static guint
scan_port (AnfScanner *scanner, guint most)
{
  const char *word = anf_scanner_word (scanner, "a port, such as in1 or out");
  guint64 port = ANF_OUTPUT_PORT;

  if (!g_str_equal (word, "out")
      && (!g_str_has_prefix (word, "in") || most == 0
          || !g_ascii_string_to_unsigned (word + 2, 10, 1, most, &port, NULL)))
    anf_scanner_fail (scanner, "there is no port '%s'; ports are out, and in1, in2… for the inputs",
                      word);
  return (guint) port;
}

static AnfPolicy
scan_policy (AnfScanner *scanner, guint *axis)
{
  AnfPolicy policy = { .is_symmetric = (gboolean) scan_choice (scanner, symmetry_names) };

  policy.is_per_channel = (gboolean) scan_choice (scanner, extent_names);
  *axis = policy.is_per_channel ? scan_field (scanner, "axis", 0, ANF_MAX_RANK - 1) : 0;
  policy.is_power_of_two = anf_scanner_accept_keyword (scanner, "power-of-two");
  policy.bits = scan_field (scanner, "bits", 0, G_MAXINT);
  if ((policy.bits < ANF_LEAST_BITS || policy.bits > ANF_MOST_BITS)
      && (policy.bits != ANF_BIAS_BITS || !policy.is_symmetric))
    anf_scanner_fail (scanner, "a config has %d to %d bits, or %d if it is symmetric",
                      ANF_LEAST_BITS, ANF_MOST_BITS, ANF_BIAS_BITS);
  return policy;
}

/* One number or a list of some, none below @least. @rule says so. */
static GArray *
scan_floats (AnfScanner *scanner, gboolean is_list, float least, const char *rule)
{
  GArray *values = g_array_new (FALSE, FALSE, sizeof (float));

  if (is_list)
    anf_scanner_expect (scanner, '[');
  while (is_list ? anf_scanner_more_items (scanner, values->len, ']') : values->len == 0)
    {
      float value = (float) anf_scan_real (scanner);

      if (!(value >= least && value <= FLT_MAX))
        anf_scanner_fail (scanner, "%s", rule);
      g_array_append_val (values, value);
    }
  if (values->len == 0)
    anf_scanner_fail (scanner, "there must be a number for each channel");
  return values;
}

static void
scan_offsets (AnfScanner *scanner, AnfGrid *grid)
{
  gint64 least = grid->policy.is_symmetric ? 0 : grid->min;
  gint64 most = grid->policy.is_symmetric ? 0 : grid->max;
  gboolean is_list;

  expect_keyword (scanner, "offset");
  is_list = anf_scanner_accept (scanner, '[');
  for (guint i = 0; i < grid->n_channels; i++)
    {
      if (is_list && !anf_scanner_more_items (scanner, i, ']'))
        anf_scanner_fail (scanner, "there must be one offset, or one for each scale");
      grid->offsets[i] = is_list || i == 0
                             ? (gint32) anf_scanner_integer (scanner, "an offset", least, most)
                             : grid->offsets[0];
    }
  if (is_list && anf_scanner_more_items (scanner, grid->n_channels, ']'))
    anf_scanner_fail (scanner, "there must be one offset, or one for each scale");
}

static AnfGrid *
scan_grid (AnfScanner *scanner)
{
  g_autoptr (GArray) scales = NULL;
  guint axis;
  AnfPolicy policy = scan_policy (scanner, &axis);
  gint64 n_levels = anf_scanner_ok (scanner) ? G_GINT64_CONSTANT (1) << policy.bits : 2;
  gint64 least = policy.is_symmetric ? -n_levels / 2 : 0;
  gint64 min = scan_field (scanner, "min", least, 0);
  gint64 max = scan_field (scanner, "max", 1, least + n_levels - 1);
  AnfGrid *grid;

  expect_keyword (scanner, "rounding");
  policy.rounding = scan_choice (scanner, anf_rounding_names);
  expect_keyword (scanner, "scale");
  scales =
      scan_floats (scanner, policy.is_per_channel, FLT_MIN, "a scale must be a normal f32 above 0");
  if (!anf_scanner_ok (scanner))
    return NULL;
  grid = anf_grid_new (&policy, axis, scales->len);
  grid->min = (gint32) min;
  grid->max = (gint32) max;
  memcpy (grid->scales, scales->data, scales->len * sizeof (float));
  scan_offsets (scanner, grid);
  return grid;
}

static void
scan_config (AnfScanner *scanner, AnfNode *node)
{
  AnfConfig *config;

  if (node->quant->n_configs == 0)
    anf_node_take_quant (node, anf_quant_copy (node->quant, node->n_inputs));
  config = &node->quant->configs[scan_port (scanner, anf_node_n_args (node))];
  anf_grid_unref (config->grid);
  *config = (AnfConfig){ scan_choice (scanner, anf_config_state_names) };
  if (config->state == ANF_CONFIG_FLOAT || config->state == ANF_CONFIG_INDEX)
    return;
  if (config->state != ANF_CONFIG_ACTIVE)
    {
      expect_keyword (scanner, "by");
      anf_scanner_expect (scanner, '%');
      config->governor_id =
          anf_module_claim_id (node->graph->module, anf_scanner_word (scanner, "an id"));
      config->governor_port = scan_port (scanner, G_MAXINT);
    }
  config->grid = scan_grid (scanner);
}

static void
scan_platform (AnfScanner *scanner, AnfNode *node)
{
  anf_node_take_quant (node, anf_quant_new (scan_choice (scanner, anf_platform_names), 0));
  node->quant->device = scan_choice (scanner, device_names);
  if (anf_scanner_sees (scanner, '"'))
    node->quant->reason =
        anf_module_intern (node->graph->module, anf_scanner_string (scanner, "the reason"));
}

static void
scan_means (AnfScanner *scanner, AnfQuant *quant)
{
  GArray *means = scan_floats (scanner, TRUE, -FLT_MAX, "a mean must be a finite f32");

  anf_tensor_unref (quant->means);
  quant->means = anf_tensor_new_wrapping (ANF_DTYPE_FLOAT32, 1, &(gint64){ means->len },
                                          means->data, means, (GDestroyNotify) g_array_unref);
}

static AnfNoise
scan_noise (AnfScanner *scanner)
{
  AnfNoise noise;

  expect_keyword (scanner, "noise");
  noise.noise = anf_scan_real (scanner);
  if (!(noise.noise >= 0))
    anf_scanner_fail (scanner, "noise is a number from 0 up");
  expect_keyword (scanner, "cosine");
  noise.cosine = anf_scan_real (scanner);
  return noise;
}

static gboolean
accept_after_platform (AnfScanner *scanner, const AnfNode *node, const char *keyword)
{
  return anf_scanner_accept_keyword (scanner, keyword)
         && (node->quant != NULL
             || anf_scanner_fail (scanner, "'%s' needs a 'platform' before it", keyword));
}

gboolean
anf_scan_quant_clause (AnfScanner *scanner, AnfNode *node)
{
  if (anf_scanner_accept_keyword (scanner, "platform"))
    scan_platform (scanner, node);
  else if (accept_after_platform (scanner, node, "config"))
    scan_config (scanner, node);
  else if (accept_after_platform (scanner, node, "means"))
    scan_means (scanner, node->quant);
  else if (accept_after_platform (scanner, node, "layerwise"))
    node->quant->layerwise = scan_noise (scanner);
  else if (accept_after_platform (scanner, node, "cumulative"))
    node->quant->cumulative = scan_noise (scanner);
  else
    return FALSE;
  return TRUE;
}
