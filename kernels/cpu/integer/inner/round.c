/* From sums and floats to bytes, and from bytes to floats. */
#include "kernels/cpu/integer/inner/inner.h"

/* In steps from a grid's zero point. */
typedef struct
{
  Floats least, most;
} Range;

INLINE Range
find_range (const AnfByteGrid *grid)
{
  float least = (float) -anf_grid_unsigned_zero (grid);

  return (Range){ splat (least), splat (least + 255) };
}

INLINE Bytes
round_to_bytes (const Floats steps[2], Range range, guint8 zero_point)
{
  return narrow ((Lanes) (clamp (steps[0], range.least, range.most) + ROUNDER),
                 (Lanes) (clamp (steps[1], range.least, range.most) + ROUNDER))
         + zero_point;
}

/* As in the reference, NaN becomes the byte 0. */
INLINE Bytes
quantize_panel (const Floats *x, const AnfByteGrid *grid)
{
  Floats steps[2];

  UNROLLED for (guint v = 0; v < 2; v++)
  {
    steps[v] = x[v] / grid->scale;
    /* NOLINTNEXTLINE(misc-redundant-expression) */
    steps[v] = choose (steps[v] == steps[v], steps[v], splat ((float) -grid->zero_point));
  }
  return round_to_bytes (steps, find_range (grid), grid->zero_point);
}

void
INNER (quantize) (const float *x, gint64 length, const AnfByteGrid *grid, guint8 *result)
{
  const AnfByteGrid held = *grid;
  gint64 i = 0;

  for (; i + PANEL <= length; i += PANEL)
    *(Bytes *) (result + i) = quantize_panel ((const Floats *) (x + i), &held);
  if (i < length)
    {
      Floats last[2] = { { 0 } };

      memcpy (last, x + i, (length - i) * sizeof (float));
      store_bytes (result + i, quantize_panel (last, &held), length - i);
    }
}

INLINE Floats
load_steps (const guint8 *from, guint32 flip, guint32 zero)
{
  return to_floats ((load_lanes (from) ^ flip) - zero);
}

void
INNER (dequantize) (const guint8 *x, gint64 length, const AnfByteGrid *grid, float *result)
{
  const gint32 flip = anf_grid_flip (grid), zero = anf_grid_unsigned_zero (grid);
  const float scale = grid->scale;
  gint64 i = 0;

  for (; i + LANES <= length; i += LANES)
    *(Floats *) (result + i) = load_steps (x + i, flip, zero) * scale;
  for (; i < length; i++)
    result[i] = (float) ((x[i] ^ flip) - zero) * scale;
}

/* An epilogue's arithmetic. It works in the output's steps if only a Clip stands before the
 * rounding, and else in real values. */
typedef struct
{
  Range product_range; /* boundless, with a rounder of 0, if the product is not rounded */
  float product_rounder;
  float product_factor, addend_factor;
  Range output_range;
  float factors[ANF_BLOCK_FILTERS], shifts[ANF_BLOCK_FILTERS];
} Plan;

/* A sum times its factor, plus its shift, is its real value in @unit. */
INLINE void
plan_filters (const AnfDestination *destination, const AnfSums *sums, float unit,
              Plan *restrict plan)
{
  const AnfIntegerEpilogue *epilogue = destination->epilogue;
  const float factor = destination->input_scale / unit;
  const gint64 first = sums->first_filter, n_filters = sums->n_filters;

  for (gint64 i = 0; i < n_filters; i++)
    plan->factors[i] =
        factor * epilogue->weight_scales[epilogue->has_scale_per_filter ? first + i : 0];
  for (gint64 i = 0; i < n_filters; i++)
    plan->shifts[i] = epilogue->bias != NULL ? (float) epilogue->bias[first + i] * plan->factors[i]
                      : epilogue->real_bias != NULL ? epilogue->real_bias[first + i] / unit
                                                    : 0;
  for (gint64 i = n_filters; i < sums->stride; i++)
    plan->factors[i] = plan->shifts[i] = 0;
}

INLINE void
make_plan (const AnfDestination *destination, const AnfSums *sums, gboolean in_steps, Plan *plan)
{
  const AnfIntegerEpilogue *epilogue = destination->epilogue;
  const AnfIntegerOutput *output = &epilogue->output;
  const gboolean rounds_product = epilogue->addend.data != NULL && epilogue->rounds_product;
  const float unit = in_steps ? output->grid.scale : 1;
  const Range whole = find_range (&output->grid);

  plan_filters (destination, sums, rounds_product ? epilogue->product_grid.scale : unit, plan);
  plan->product_range = rounds_product ? find_range (&epilogue->product_grid)
                                       : (Range){ splat (-INFINITY), splat (INFINITY) };
  plan->product_rounder = rounds_product ? ROUNDER : 0;
  plan->product_factor = rounds_product ? epilogue->product_grid.scale / unit : 1;
  plan->addend_factor = epilogue->addend.grid.scale / unit;
  plan->output_range = whole;
  if (output->clips)
    plan->output_range = (Range){ clamp (splat (output->least / unit), whole.least, whole.most),
                                  clamp (splat (output->most / unit), whole.least, whole.most) };
}

/* Writes the result's bytes if @in_steps, and else puts floats in the place of the sums. */
INLINE void
scale_sums (const AnfDestination *destination, const AnfSums *block, const gboolean in_steps,
            const gboolean has_addend)
{
  const AnfBytes addend = destination->epilogue->addend;
  const guint32 flip = anf_grid_flip (&addend.grid), zero = anf_grid_unsigned_zero (&addend.grid);
  const guint8 zero_point = destination->epilogue->output.grid.zero_point;
  const AnfSums sums = *block;
  guint8 *result = destination->result;
  Plan plan;

  make_plan (destination, block, in_steps, &plan);
  for (gint64 row = 0; row < sums.n_rows; row++)
    for (gint64 i = 0, at = sums.offsets[row] + sums.first_filter; i < sums.n_filters;
         i += PANEL, at += PANEL)
      {
        Lanes *panel = (Lanes *) (sums.sums + row * sums.stride + i);
        const guint8 *added = has_addend ? (const guint8 *) addend.data + at : NULL;
        guint8 last[PANEL];
        Floats values[2];

        if (has_addend && G_UNLIKELY (sums.n_filters - i < PANEL))
          added = memcpy (memset (last, 0, PANEL), added, sums.n_filters - i);
        UNROLLED for (guint v = 0; v < 2; v++)
        {
          Floats x = to_floats (panel[v]) * ((const Floats *) (plan.factors + i))[v]
                     + ((const Floats *) (plan.shifts + i))[v];

          if (has_addend)
            {
              x = clamp (x, plan.product_range.least, plan.product_range.most);
              x = x + plan.product_rounder - plan.product_rounder;
              x = x * plan.product_factor
                  + load_steps (added + v * LANES, flip, zero) * plan.addend_factor;
            }
          values[v] = x;
          if (!in_steps)
            panel[v] = (Lanes) x;
        }
        if (in_steps)
          store_bytes (result + at, round_to_bytes (values, plan.output_range, zero_point),
                       sums.n_filters - i);
      }
}

static void
finish_in_floats (const AnfDestination *destination, const AnfSums *sums)
{
  const AnfIntegerOutput *output = &destination->epilogue->output;
  float *rows = (float *) sums->sums;

  if (destination->epilogue->addend.data != NULL)
    scale_sums (destination, sums, FALSE, TRUE);
  else
    scale_sums (destination, sums, FALSE, FALSE);
  anf_integer_activate (destination->isa, output, sums->first_filter, sums->n_filters, sums->n_rows,
                        sums->stride, rows);
  for (gint64 row = 0; row < sums->n_rows; row++, rows += sums->stride)
    {
      gint64 at = sums->offsets[row] + sums->first_filter;

      if (output->rounds)
        INNER (quantize)
        (rows, sums->n_filters, &output->grid, (guint8 *) destination->result + at);
      else
        memcpy ((float *) destination->result + at, rows, sums->n_filters * sizeof (float));
    }
}

void
INNER (finish) (const AnfDestination *destination, const AnfSums *sums)
{
  const AnfIntegerEpilogue *epilogue = destination->epilogue;

  if (!epilogue->output.rounds || epilogue->output.activation != NULL)
    finish_in_floats (destination, sums);
  else if (epilogue->addend.data != NULL)
    scale_sums (destination, sums, TRUE, TRUE);
  else
    scale_sums (destination, sums, TRUE, FALSE);
}
