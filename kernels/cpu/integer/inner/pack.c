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

  for (gint64 k = 0; k < source->depth; k += step_depth, panel += step_depth * PANEL)
    {
      gint8 rows[ANF_STEP_BYTES][PANEL];

      for (gint64 i = 0; i < step_depth; i++)
        {
          const guint8 *from = source->data + channel * weights.channel_stride + tap;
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
pack_depthwise (const Source *source, gint16 *panel, gint32 *sums)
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
          sum += weight;
        }
      sums[filter] = (gint32) sum;
    }
}

static void
sum_bytes (const gint8 *panel, gint64 n_steps, gint32 *sums)
{
  for (guint v = 0; v < 2; v++)
    {
      Lanes sum = { 0 };

      for (gint64 step = 0; step < n_steps; step++)
        sum = dot_bytes (sum, (Lanes){ 0 } + 0x01010101, ((const Lanes *) panel)[2 * step + v]);
      ((Lanes *) sums)[v] = sum;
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
INNER (pack_panel) (const AnfIntegerWeights *weights, const AnfPacked *packed, gint64 first,
                    gint64 n_filters, gint8 *panel, gint32 *notes)
{
  const guint8 *zero_points = weights->zero_points;
  gint64 within = first % packed->group_filters;
  gint64 n_steps = anf_count_parts (packed->depth, packed->step_depth);
  Source source = { weights, weights->data, n_filters, packed->depth,
                    weights->is_signed ? 0 : 0x80 };

  source.data +=
      (first - within) * packed->depth
      + within * (packed->form == ANF_PACKED_DEPTHWISE ? packed->depth : weights->filter_stride);
  for (gint64 i = 0; i < MIN (n_filters, PANEL); i++)
    source.zero_points[i] =
        (gint8) ((zero_points != NULL
                      ? zero_points[weights->has_zero_point_per_filter ? first + i : 0]
                      : 0)
                 ^ source.flip);
  if (packed->form == ANF_PACKED_DEPTHWISE)
    pack_depthwise (&source, (gint16 *) panel, notes);
  else if (HAS_VNNI && packed->form == ANF_PACKED_BYTES)
    {
      interleave (&source, 4, panel);
      sum_bytes (panel, n_steps, notes);
    }
  else
    {
      interleave (&source, 2, panel);
      for (gint64 i = 0; i < PANEL; i++)
        notes[i] = (gint32) source.zero_points[i];
    }
  return packed->suits_winograd ? find_greatest_sum (panel, n_steps) : 0;
}

void
INNER (widen_panel) (const gint8 *panel, gint64 n_steps, const gint32 *zero_points, void *words)
{
  Words *to = words, zeros[2];

  for (guint v = 0; v < 2; v++)
    {
      Lanes zero = ((const Lanes *) zero_points)[v];

      zeros[v] = (Words) (zero << 16 | (zero & 0xffff));
    }
  for (gint64 step = 0; step < n_steps; step++)
    UNROLLED for (guint v = 0; v < 2; v++, panel += PANEL) *to++ =
        load_signed_words (panel) - zeros[v];
}
