#include "kernels/cpu/isa.h"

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

void
anf_pack_panel (const AnfIsa *isa, const AnfMatrix *panel, gint64 spacing, float *packed)
{
  gint64 width = anf_count_parts (panel->columns, isa->lanes) * isa->lanes;

  for (gint64 row = 0; width > panel->columns && row < panel->rows; row++)
    memset (packed + row * spacing * width + panel->columns, 0,
            (width - panel->columns) * sizeof (float));
  isa->copy_matrix (panel, packed, spacing * width);
}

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
  gint64 n_filters = MIN (width, packing->group_filters - first);

  if (weights->n_taps == 1)
    anf_pack_panel (packing->isa,
                    &(AnfMatrix){ filters, weights->n_channels, n_filters, weights->channel_stride,
                                  weights->filter_stride },
                    1, panel);
  else
    for (gint64 channel = 0; channel < weights->n_channels; channel++)
      anf_pack_panel (packing->isa,
                      &(AnfMatrix){ filters + channel * weights->channel_stride, weights->n_taps,
                                    n_filters, 1, weights->filter_stride },
                      weights->n_channels, panel + channel * width);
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
    anf_cpu_transpose (isa, 1, weights->n_filters, weights->n_taps, weights->data, packed);
  else
    anf_share (weights->n_filters * weights->n_channels * weights->n_taps,
               weights->groups * packing.n_panels, pack_panel, &packing);
}
