#include "ir/quant.h"

#include <math.h>

const char *const anf_platform_names[] = { "float32", "int8", "index", NULL };
const char *const anf_rounding_names[] = {
  "half-even", "half-up", "half-down", "half-to-zero", "half-away", "up", NULL,
};
const char *const anf_config_state_names[] = {
  "float", "index", "active", "passive", "overlapped", NULL,
};

AnfGrid *
anf_grid_new (const AnfPolicy *policy, guint axis, guint n_channels)
{
  AnfGrid *grid = g_atomic_rc_box_new (AnfGrid);
  gint32 half = (gint32) ((G_GINT64_CONSTANT (1) << (policy->bits - 1)) - 1);

  *grid = (AnfGrid){
    *policy,
    axis,
    policy->is_symmetric ? -half : 0,
    policy->is_symmetric ? half : 2 * half + 1,
    n_channels,
    g_new (float, n_channels),
    g_new0 (gint32, n_channels),
  };
  for (guint i = 0; i < n_channels; i++)
    grid->scales[i] = 1;
  return grid;
}

AnfGrid *
anf_grid_ref (AnfGrid *grid)
{
  return g_atomic_rc_box_acquire (grid);
}

static void
clear_grid (gpointer data)
{
  AnfGrid *grid = data;

  g_free (grid->scales);
  g_free (grid->offsets);
}

void
anf_grid_unref (AnfGrid *grid)
{
  if (grid != NULL)
    g_atomic_rc_box_release_full (grid, clear_grid);
}

gboolean
anf_grid_equal (const AnfGrid *a, const AnfGrid *b)
{
  if (a == b || a == NULL || b == NULL)
    return a == b;
  for (guint i = 0; i < MIN (a->n_channels, b->n_channels); i++)
    if (a->scales[i] != b->scales[i] || a->offsets[i] != b->offsets[i])
      return FALSE;
  return memcmp (&a->policy, &b->policy, sizeof (AnfPolicy)) == 0 && a->axis == b->axis
         && a->min == b->min && a->max == b->max && a->n_channels == b->n_channels;
}

AnfDType
anf_grid_dtype (const AnfGrid *grid)
{
  if (grid->policy.bits == ANF_BIAS_BITS)
    return ANF_DTYPE_INT32;
  return grid->policy.is_symmetric ? ANF_DTYPE_INT8 : ANF_DTYPE_UINT8;
}

double
anf_round (AnfRounding rounding, double steps)
{
  switch (rounding)
    {
    case ANF_ROUND_HALF_UP:
      return floor (steps + 0.5);
    case ANF_ROUND_HALF_DOWN:
      return ceil (steps - 0.5);
    case ANF_ROUND_HALF_TO_ZERO:
      return copysign (ceil (fabs (steps) - 0.5), steps);
    case ANF_ROUND_HALF_AWAY:
      return round (steps);
    case ANF_ROUND_UP:
      return ceil (steps);
    default:
      return nearbyint (steps);
    }
}

AnfQuant *
anf_quant_new (AnfPlatform platform, guint n_configs)
{
  AnfQuant *quant = g_malloc0 (sizeof (AnfQuant) + n_configs * sizeof (AnfConfig));

  *quant =
      (AnfQuant){ platform, ANF_DEVICE_CPU, NULL, ANF_UNMEASURED, ANF_UNMEASURED, NULL, n_configs };
  return quant;
}

AnfQuant *
anf_quant_copy (const AnfQuant *quant, guint n_configs)
{
  AnfQuant *copy = anf_quant_new (quant->platform, n_configs);

  *copy = *quant;
  copy->n_configs = n_configs;
  copy->means = n_configs > 0 && quant->means != NULL ? anf_tensor_ref (quant->means) : NULL;
  for (guint port = 0; port < MIN (n_configs, quant->n_configs); port++)
    {
      copy->configs[port] = quant->configs[port];
      if (copy->configs[port].grid != NULL)
        anf_grid_ref (copy->configs[port].grid);
    }
  return copy;
}

void
anf_quant_free (AnfQuant *quant)
{
  if (quant == NULL)
    return;
  for (guint port = 0; port < quant->n_configs; port++)
    anf_grid_unref (quant->configs[port].grid);
  anf_tensor_unref (quant->means);
  g_free (quant);
}

gboolean
anf_quant_equal (const AnfQuant *a, const AnfQuant *b)
{
  if (a == NULL || b == NULL)
    return a == b;
  for (guint port = 0; port < MIN (a->n_configs, b->n_configs); port++)
    if (a->configs[port].state != b->configs[port].state
        || !anf_grid_equal (a->configs[port].grid, b->configs[port].grid))
      return FALSE;
  return a->platform == b->platform && a->device == b->device && a->n_configs == b->n_configs;
}

void
anf_node_take_quant (AnfNode *node, AnfQuant *quant)
{
  anf_quant_free (node->quant);
  node->quant = quant;
}
