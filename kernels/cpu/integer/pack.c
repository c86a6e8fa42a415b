/* Packing integer weights, and what can be known of their sums. */
#include "kernels/cpu/integer/isa.h"

#include <stdatomic.h>

/* Winograd's transforms leave 26 bits of a sum, with its sign. */
#define MOST_WINOGRAD_SUM ((1 << 25) - 1)

static gboolean
is_symmetric (const AnfIntegerWeights *weights)
{
  for (gint64 filter = 0; filter < weights->n_filters; filter++)
    if (anf_weights_signed_zero (weights, filter) != 0)
      return FALSE;
  return TRUE;
}

/* Words and bytes take the same room. */
static AnfPacked
lay_out (const AnfIntegerIsa *isa, const AnfIntegerWeights *weights)
{
  gboolean is_depthwise =
      anf_is_depthwise (weights->groups, weights->n_filters, weights->n_channels);
  AnfPacked packed = {
    .form = is_depthwise ? ANF_PACKED_DEPTHWISE : ANF_PACKED_WORDS,
    .groups = is_depthwise ? 1 : weights->groups,
    .depth = weights->n_channels * weights->n_taps,
    .starts_at = anf_align (sizeof packed),
  };
  gint64 array_bytes;

  packed.group_filters = weights->n_filters / packed.groups;
  packed.n_panels = anf_count_parts (packed.group_filters, isa->panel_filters);
  packed.panel_bytes =
      anf_count_parts (packed.depth, is_depthwise ? 2 : 4) * ANF_STEP_BYTES * isa->panel_filters;
  array_bytes = anf_align (packed.groups * packed.n_panels * isa->panel_filters * sizeof (gint32));
  packed.zero_points_at = packed.starts_at + array_bytes;
  packed.panels_at = packed.zero_points_at + array_bytes;
  packed.n_bytes =
      anf_align (packed.panels_at + packed.groups * packed.n_panels * packed.panel_bytes);
  return packed;
}

gsize
anf_integer_packed_bytes (const AnfIntegerIsa *isa, const AnfIntegerWeights *weights)
{
  return lay_out (isa, weights).n_bytes;
}

typedef struct
{
  const AnfIntegerIsa *isa;
  const AnfIntegerWeights *weights;
  AnfPacked *packed;
  atomic_bool is_too_large; /* for Winograd */
} Packing;

static void
pack_panel (gint64 panel, gpointer data)
{
  Packing *job = data;

  /* An input lies at most 255 steps from its zero point, on both sides together. So no sum is
   * greater in size than 255 times that of a filter's weights of one sign. */
  if (job->isa->pack_panel (job->weights, panel, job->packed) > MOST_WINOGRAD_SUM / 255)
    atomic_store (&job->is_too_large, TRUE);
}

void
anf_integer_pack (const AnfIntegerIsa *isa, const AnfIntegerWeights *weights, void *packed)
{
  Packing job = { isa, weights, packed };
  AnfPacked *head = packed;

  *head = lay_out (isa, weights);
  if (head->form == ANF_PACKED_WORDS && is_symmetric (weights))
    {
      head->form = isa->has_vnni ? ANF_PACKED_BYTES : ANF_PACKED_WORDS;

      head->suits_winograd = !isa->has_vnni && weights->n_taps == 9;
    }
  anf_share (weights->n_filters * head->depth, head->groups * head->n_panels, pack_panel, &job);
  head->suits_winograd &= !atomic_load (&job.is_too_large);
}
