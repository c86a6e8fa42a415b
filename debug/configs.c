#include "debug/configs.h"

#include "core/text.h"
#include "dump/json.h"
#include "dump/text/quant.h"

#include <math.h>

const char *
anf_quant_device_name (const AnfQuant *quant)
{
  return quant->device == ANF_DEVICE_CPU ? "cpu" : "cuda";
}

void
anf_quant_append_platform (const AnfQuant *quant, GString *out)
{
  g_string_append_printf (out, "%s on %s", anf_platform_names[quant->platform],
                          anf_quant_device_name (quant));
}

void
anf_grid_append_policy (const AnfGrid *grid, GString *out)
{
  g_string_append (out, grid->policy.is_symmetric ? "symmetric, " : "asymmetric, ");
  if (grid->policy.is_per_channel)
    g_string_append_printf (out, "per channel on axis %u", grid->axis);
  else
    g_string_append (out, "per tensor");
  g_string_append (out, grid->policy.is_power_of_two ? ", power of two" : "");
}

typedef double ReadChannel (const AnfGrid *grid, guint channel);

static double
read_scale (const AnfGrid *grid, guint channel)
{
  return grid->scales[channel];
}

static double
read_offset (const AnfGrid *grid, guint channel)
{
  return grid->offsets[channel];
}

static void
append_number (GString *out, const char *before, double number)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  g_string_append (g_string_append (out, before),
                   g_ascii_formatd (digits, sizeof digits, "%.4g", number));
}

static void
append_spread (const AnfGrid *grid, ReadChannel *read, GString *out)
{
  double least = INFINITY, most = -INFINITY;

  for (guint i = 0; i < grid->n_channels; i++)
    {
      least = MIN (least, read (grid, i));
      most = MAX (most, read (grid, i));
    }
  append_number (out, "", least);
  if (most > least)
    append_number (out, " to ", most);
}

void
anf_grid_append_scales (const AnfGrid *grid, GString *out)
{
  append_spread (grid, read_scale, out);
  if (grid->n_channels > 1)
    g_string_append_printf (out, " in %u channels", grid->n_channels);
}

void
anf_grid_append_offsets (const AnfGrid *grid, GString *out)
{
  append_spread (grid, read_offset, out);
}

void
anf_grid_append_range (const AnfGrid *grid, GString *out)
{
  double least = INFINITY, most = -INFINITY;

  for (guint i = 0; i < grid->n_channels; i++)
    {
      least = MIN (least, (grid->min - read_offset (grid, i)) * grid->scales[i]);
      most = MAX (most, (grid->max - read_offset (grid, i)) * grid->scales[i]);
    }
  append_number (out, "", least);
  append_number (out, " to ", most);
}

void
anf_config_append_state (const AnfConfig *config, GString *out)
{
  g_string_append (out, anf_config_state_names[config->state]);
  if (config->governor_id == NULL)
    return;
  g_string_append_printf (out, " by %%%s ", config->governor_id);
  anf_text_append_port (config->governor_port, out);
}

void
anf_config_append_briefly (const AnfConfig *config, GString *out)
{
  anf_config_append_state (config, out);
  if (config->grid == NULL)
    return;
  g_string_append_printf (out, ", %u bits", config->grid->policy.bits);
  anf_grid_append_scales (config->grid, g_string_append (out, ", scale "));
  anf_grid_append_offsets (config->grid, g_string_append (out, ", offset "));
}

void
anf_config_append (const AnfConfig *config, GString *out)
{
  const AnfGrid *grid = config->grid;

  anf_config_append_briefly (config, out);
  if (grid == NULL)
    return;
  anf_grid_append_policy (grid, g_string_append (out, "; "));
  g_string_append_printf (out, ", from %d to %d, %s", grid->min, grid->max,
                          anf_rounding_names[grid->policy.rounding]);
}

typedef void AppendAspect (const AnfGrid *grid, GString *out);

static void
append_bits (const AnfGrid *grid, GString *out)
{
  g_string_append_printf (out, "%u", grid->policy.bits);
}

static void
append_bounds (const AnfGrid *grid, GString *out)
{
  g_string_append_printf (out, "%d to %d", grid->min, grid->max);
}

static void
append_rounding (const AnfGrid *grid, GString *out)
{
  g_string_append (out, anf_rounding_names[grid->policy.rounding]);
}

typedef struct
{
  const char *name;
  const AnfGrid *before, *after;
  GStrvBuilder *lines;
} Change;

static void
describe_aspect (const Change *change, const char *aspect, AppendAspect *append)
{
  g_autoptr (GString) before = g_string_new (NULL), after = g_string_new (NULL);
  g_autofree char *line = NULL;

  append (change->before, before);
  append (change->after, after);
  if (g_string_equal (before, after))
    return;
  line = g_strdup_printf ("%s: %s%s -> %s", change->name, aspect, before->str, after->str);
  g_strv_builder_add (change->lines, line);
}

static void
append_exactly (GString *out, const char *before, double number)
{
  if (number == (gint16) number)
    g_string_append_printf (out, "%s%d", before, (int) number);
  else
    anf_text_append_real (g_string_append (out, before), number, TRUE);
}

/* The first channel that differs is given in full, so that the least change shows. */
static void
describe_channels (const Change *change, const char *aspect, ReadChannel *read)
{
  guint n_channels = change->after->n_channels, first = 0, n_changed = 0;
  g_autoptr (GString) line = g_string_new (NULL);

  for (guint i = 0; i < n_channels; i++)
    if (read (change->before, i) != read (change->after, i) && n_changed++ == 0)
      first = i;
  if (n_changed == 0)
    return;
  g_string_printf (line, "%s: %s", change->name, aspect);
  append_exactly (line, "", read (change->before, first));
  append_exactly (line, " -> ", read (change->after, first));
  if (n_channels > 1)
    g_string_append_printf (line, " in channel %u", first);
  if (n_changed > 1)
    g_string_append_printf (line, ", and %u more of %u", n_changed - 1, n_channels);
  g_strv_builder_add (change->lines, line->str);
}

void
anf_grids_describe_changes (const char *name, const AnfGrid *before, const AnfGrid *after,
                            GStrvBuilder *lines)
{
  Change change = { name, before, after, lines };

  describe_aspect (&change, "", anf_grid_append_policy);
  describe_aspect (&change, "bits ", append_bits);
  if (before->policy.bits == after->policy.bits)
    describe_aspect (&change, "min and max ", append_bounds);
  describe_aspect (&change, "rounding ", append_rounding);
  if (before->n_channels == after->n_channels)
    {
      describe_channels (&change, "scale ", read_scale);
      describe_channels (&change, "offset ", read_offset);
      return;
    }
  describe_aspect (&change, "scale ", anf_grid_append_scales);
  describe_aspect (&change, "offset ", anf_grid_append_offsets);
}

void
anf_noise_append (AnfNoise noise, GString *out)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  append_number (out, "noise ", noise.noise);
  g_string_append (g_string_append (out, ", cosine "),
                   g_ascii_formatd (digits, sizeof digits, "%.6g", noise.cosine));
}

static void
add_port (JsonBuilder *json, guint port)
{
  g_autoptr (GString) name = g_string_new (NULL);

  anf_text_append_port (port, name);
  anf_json_add_string (json, "port", name->str);
}

static void
add_grid (JsonBuilder *json, const AnfGrid *grid)
{
  anf_json_add_boolean (json, "symmetric", grid->policy.is_symmetric);
  if (grid->policy.is_per_channel)
    anf_json_add_integer (json, "axis", grid->axis);
  anf_json_add_boolean (json, "power_of_two", grid->policy.is_power_of_two);
  anf_json_add_integer (json, "bits", grid->policy.bits);
  anf_json_add_integer (json, "min", grid->min);
  anf_json_add_integer (json, "max", grid->max);
  anf_json_add_string (json, "rounding", anf_rounding_names[grid->policy.rounding]);
  anf_json_begin_array (json, "scales");
  for (guint i = 0; i < grid->n_channels; i++)
    anf_json_add_real (json, NULL, grid->scales[i]);
  anf_json_begin_array (json_builder_end_array (json), "offsets");
  for (guint i = 0; i < grid->n_channels; i++)
    anf_json_add_integer (json, NULL, grid->offsets[i]);
  json_builder_end_array (json);
}

static void
add_config (JsonBuilder *json, const AnfConfig *config, guint port)
{
  anf_json_begin_object (json, NULL);
  add_port (json, port);
  anf_json_add_string (json, "state", anf_config_state_names[config->state]);
  if (config->governor_id != NULL)
    {
      anf_json_begin_object (json, "governor");
      anf_json_add_string (json, "node", config->governor_id);
      add_port (json, config->governor_port);
      json_builder_end_object (json);
    }
  if (config->grid != NULL)
    add_grid (json, config->grid);
  json_builder_end_object (json);
}

static void
add_noise (JsonBuilder *json, const char *key, AnfNoise noise)
{
  if (isnan (noise.noise))
    return;
  anf_json_begin_object (json, key);
  anf_json_add_real (json, "noise", noise.noise);
  anf_json_add_real (json, "cosine", noise.cosine);
  json_builder_end_object (json);
}

void
anf_quant_add_json (const AnfQuant *quant, JsonBuilder *json)
{
  anf_json_add_string (json, "platform", anf_platform_names[quant->platform]);
  anf_json_add_string (json, "device", anf_quant_device_name (quant));
  anf_json_add_string (json, "reason", quant->reason);
  anf_json_begin_array (json, "configs");
  for (guint i = 0; i < quant->n_configs; i++)
    add_config (json, &quant->configs[anf_quant_nth_port (quant, i)],
                anf_quant_nth_port (quant, i));
  json_builder_end_array (json);
  add_noise (json, "layerwise", quant->layerwise);
  add_noise (json, "cumulative", quant->cumulative);
}
