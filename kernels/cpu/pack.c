#include "kernels/cpu/isa.h"

#include "core/pool.h"

/* Each group's filters are cut into panels a tile wide, and a panel is [tap][channel][filter]. The
 * last one is filled up with zeros to whole vectors. */
typedef struct
{
  const AnfIsa *isa;
  const AnfWeights *weights;
  gint64 group_filters;
  gint64 padded_filters;
  gint64 n_panels; /* of a group */
  float *packed;
} Packing;

static void
pack_panel (gint64 task, gpointer data)
{
  const Packing *packing = data;
  const AnfWeights *weights = packing->weights;
  gint64 group = task / packing->n_panels,
         first = task % packing->n_panels * packing->isa->tile_columns;
  gint64 width = MIN (packing->isa->tile_columns, packing->padded_filters - first);
  float *panel =
      packing->packed
      + (group * packing->padded_filters + first) * weights->n_taps * weights->n_channels;
  const float *filters =
      weights->data + (group * packing->group_filters + first) * weights->filter_stride;

  for (gint64 channel = 0; channel < weights->n_channels; channel++)
    for (gint64 tap = 0; tap < weights->n_taps; tap++)
      for (gint64 i = 0; i < width; i++)
        panel[(tap * weights->n_channels + channel) * width + i] =
            first + i < packing->group_filters
                ? filters[i * weights->filter_stride + channel * weights->channel_stride + tap]
                : 0;
}

/* The room that a group's filters take. */
static gint64
pad_filters (const AnfIsa *isa, const AnfWeights *weights)
{
  if (anf_is_depthwise (weights->groups, weights->n_filters, weights->n_channels))
    return 1;
  return (weights->n_filters / weights->groups + isa->lanes - 1) / isa->lanes * isa->lanes;
}

gsize
anf_cpu_packed_bytes (const AnfIsa *isa, const AnfWeights *weights)
{
  return weights->groups * pad_filters (isa, weights) * weights->n_taps * weights->n_channels
         * sizeof (float);
}

void
anf_cpu_pack (const AnfIsa *isa, const AnfWeights *weights, float *packed)
{
  Packing packing = { isa, weights, weights->n_filters / weights->groups,
                      pad_filters (isa, weights), .packed = packed };

  packing.n_panels = (packing.group_filters + isa->tile_columns - 1) / isa->tile_columns;
  if (anf_is_depthwise (weights->groups, weights->n_filters, weights->n_channels))
    anf_cpu_transpose (1, weights->n_filters, weights->n_taps, weights->data, packed);
  else
    anf_parallel_for (weights->groups * packing.n_panels, pack_panel, &packing);
}
