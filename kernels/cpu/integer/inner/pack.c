/* Putting a panel of weights in the order of its steps. */
#include "kernels/cpu/integer/inner/inner.h"

/* The sum of the sizes of so many steps' weights fits in an i32. */
#define MOST_SUMMED_STEPS 65536

typedef struct
{
  const AnfIntegerWeights *weights;
  const guint8 *data; /* of the first filter */
  gint64 n_filters;
  gint64 depth;
  guint8 flip; /* makes a weight an i8 */
  gint8 zero_points[PANEL];
} Source;

/* What lies past the filters and the depth is the zero point. */
INLINE void
interleave (const Source *source, const gint64 step_depth, gint8 *restrict panel)
{
  const AnfIntegerWeights weights = *source->weights;
  const guint8 flip = source->flip;
  gint64 channel = 0, tap = 0;

  for (gint64 k = 0; k < anf_count_parts (source->depth, 4) * 4;
       k += step_depth, panel += step_depth * PANEL)
    {
      gint8 rows[ANF_STEP_BYTES][PANEL];

      for (gint64 i = 0; i < step_depth; i++)
        {
          const guint8 *from =
              source->data + (k + i < source->depth ? channel * weights.channel_stride + tap : 0);
          gint64 n_filters = k + i < source->depth ? source->n_filters : 0;

          memcpy (rows[i], source->zero_points, PANEL);
          if (n_filters == PANEL && weights.filter_stride == 1)
            *(Bytes *) rows[i] = *(const Bytes *) from ^ flip;
          else
            for (gint64 filter = 0; filter < n_filters; filter++)
              rows[i][filter] = (gint8) (from[filter * weights.filter_stride] ^ flip);
          if (++channel == weights.n_channels)
            channel = 0, tap++;
        }
      for (gint64 filter = 0; filter < PANEL; filter++)
        for (gint64 i = 0; i < step_depth; i++)
          panel[filter * step_depth + i] = rows[i][filter];
    }
}

static void
pack_depthwise (const Source *source, gint16 *panel, gint32 *starts)
{
  for (gint64 filter = 0; filter < PANEL; filter++)
    {
      guint32 sum = 0;

      for (gint64 tap = 0; tap < source->depth + source->depth % 2; tap++)
        {
          gint32 weight = 0;

          if (filter < source->n_filters && tap < source->depth)
            weight = (gint8) (source->data[filter * source->depth + tap] ^ source->flip)
                     - source->zero_points[filter];
          panel[(tap / 2 * PANEL + filter) * 2 + tap % 2] = weight;
          sum -= weight;
        }
      starts[filter] = (gint32) sum;
    }
}

/* A lane's zero point, in both of its words. */
INLINE Words
load_zero_points (const gint32 *zero_points, guint v)
{
  Lanes zero = ((const Lanes *) zero_points)[v];

  return (Words) (zero << 16 | (zero & 0xffff));
}

static void
start_bytes (const gint8 *panel, gint64 n_steps, gint32 *starts)
{
  for (guint v = 0; v < 2; v++)
    {
      Lanes sum = { 0 };

      for (gint64 step = 0; step < n_steps; step++)
        sum = dot_bytes (sum, (Lanes){ 0 } + 0x01010101, ((const Lanes *) panel)[2 * step + v]);
      ((Lanes *) starts)[v] = -sum;
    }
}

/* Less the excess of @n_steps that are crossed. */
static void
start_words (const gint8 *panel, gint64 n_steps, const gint32 *zero_points, gint32 *starts)
{
  for (guint v = 0; v < 2; v++)
    {
      Words zero = load_zero_points (zero_points, v);
      Lanes excess = { 0 };

      for (gint64 step = 0; step < n_steps; step += 2)
        excess =
            dot_words (excess, (Lanes) (load_signed_words (panel + (2 * step + v) * PANEL) - zero),
                       (Lanes) (load_signed_words (panel + (2 * step + 2 + v) * PANEL) - zero));
      ((Lanes *) starts)[v] = -excess;
    }
}

static gint64
find_greatest_sum (const gint8 *panel, gint64 n_steps)
{
  gint64 greatest = 0;

  if (n_steps > MOST_SUMMED_STEPS)
    return G_MAXINT32;
  for (guint v = 0; v < 2; v++)
    {
      Lanes ones = (Lanes){ 0 } + 0x00010001, all = { 0 }, negative = { 0 };

      for (gint64 step = 0; step < n_steps; step++)
        {
          Words weights = load_signed_words (panel + (2 * step + v) * PANEL);

          all = dot_words (all, ones, (Lanes) weights);
          negative = dot_words (negative, (Lanes) (weights >> 15), (Lanes) -weights);
        }
      for (guint lane = 0; lane < LANES; lane++)
        greatest = MAX (greatest, MAX (negative[lane], all[lane] + negative[lane]));
    }
  return greatest;
}

gint64
INNER (pack_panel) (const AnfIntegerWeights *weights, gint64 index, AnfPacked *packed)
{
  const gint64 within = index % packed->n_panels * PANEL, depth = packed->depth;
  const gint64 first = index / packed->n_panels * packed->group_filters + within;
  const gint64 n_fours = anf_count_parts (depth, 4);
  gint8 *panel = (gint8 *) anf_packed_panel (packed, index);
  gint32 *starts = (gint32 *) anf_packed_starts (packed) + index * PANEL;
  gint32 *zero_points = (gint32 *) anf_packed_zero_points (packed) + index * PANEL;
  Source source = { weights, weights->data, MIN (packed->group_filters - within, PANEL), depth,
                    weights->is_signed ? 0 : 0x80 };

  source.data += packed->form == ANF_PACKED_DEPTHWISE
                     ? first * depth
                     : (first - within) * depth + within * weights->filter_stride;
  for (gint64 i = 0; i < PANEL; i++)
    {
      zero_points[i] = i < source.n_filters ? anf_weights_signed_zero (weights, first + i) : 0;
      source.zero_points[i] = (gint8) zero_points[i];
    }
  if (packed->form == ANF_PACKED_DEPTHWISE)
    pack_depthwise (&source, (gint16 *) panel, starts);
  else if (HAS_VNNI && packed->form == ANF_PACKED_BYTES)
    {
      interleave (&source, 4, panel);
      start_bytes (panel, n_fours, starts);
    }
  else
    {
      interleave (&source, 2, panel);
      start_words (panel, HAS_VNNI ? 0 : 2 * n_fours, zero_points, starts);
    }
  return packed->suits_winograd ? find_greatest_sum (panel, 2 * n_fours) : 0;
}

void
INNER (widen_panel) (const gint8 *panel, gint64 n_steps, const gint32 *zero_points, void *words)
{
  const Words zeros[2] = { load_zero_points (zero_points, 0), load_zero_points (zero_points, 1) };
  Words *to = words;

  for (gint64 step = 0; step < n_steps; step++)
    UNROLLED for (guint v = 0; v < 2; v++, panel += PANEL) *to++ =
        load_signed_words (panel) - zeros[v];
}
