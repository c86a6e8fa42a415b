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
  AnfBytes addend;
  guint8 *result;
  guint8 zero_point;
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
    plan->shifts[i] = epilogue->bias != NULL ? epilogue->bias[first + i] / unit : 0;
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
  plan->addend = epilogue->addend;
  plan->result = destination->result;
  plan->zero_point = output->grid.zero_point;
  plan->output_range = whole;
  if (output->clips)
    plan->output_range = (Range){ clamp (splat (output->least / unit), whole.least, whole.most),
                                  clamp (splat (output->most / unit), whole.least, whole.most) };
}

/* Each value goes through a long chain of operations, so some rows take each of them together. */
#define ROWS_TOGETHER 4
#define EACH_ROW UNROLLED for (guint r = 0; r < ROWS_TOGETHER; r++)
#define EACH_VALUE EACH_ROW UNROLLED for (guint v = 0; v < 2; v++)

typedef Floats Values[ROWS_TOGETHER][2];

/* @length is at most a panel. */
INLINE void
add_addend (const Plan *plan, const gint64 *offsets, gint64 filter, gint64 length, Values x)
{
  const AnfBytes *addend = &plan->addend;
  const guint32 flip = anf_grid_flip (&addend->grid), zero = anf_grid_unsigned_zero (&addend->grid);
  const guint8 *from[ROWS_TOGETHER];
  guint8 copies[ROWS_TOGETHER][PANEL];

  EACH_ROW from[r] = (const guint8 *) addend->data + offsets[r] + filter;
  if (length < PANEL)
    EACH_ROW from[r] = memcpy (memset (copies[r], 0, PANEL), from[r], length);
  EACH_VALUE x[r][v] = at_least (x[r][v], plan->product_range.least);
  EACH_VALUE x[r][v] = at_most (x[r][v], plan->product_range.most);
  EACH_VALUE x[r][v] += plan->product_rounder;
  EACH_VALUE x[r][v] -= plan->product_rounder;
  EACH_VALUE x[r][v] *= plan->product_factor;
  EACH_VALUE x[r][v] += load_steps (from[r] + v * LANES, flip, zero) * plan->addend_factor;
}

/* Writes the result's bytes if @in_steps, and else puts floats in the place of the sums. */
INLINE void
scale_panel (const Plan *plan, gint32 *const *rows, const gint64 *offsets, gint64 filter,
             gint64 length, const gboolean in_steps, const gboolean has_addend)
{
  const Floats *factors = (const Floats *) (plan->factors + filter);
  const Floats *shifts = (const Floats *) (plan->shifts + filter);
  Values x;

  EACH_VALUE x[r][v] = to_floats (((const Lanes *) (rows[r] + filter))[v]);
  EACH_VALUE x[r][v] = x[r][v] * factors[v] + shifts[v];
  if (has_addend)
    add_addend (plan, offsets, filter, length, x);
  if (!in_steps)
    {
      EACH_VALUE ((Floats *) (rows[r] + filter))[v] = x[r][v];
      return;
    }
  EACH_VALUE x[r][v] = at_least (x[r][v], plan->output_range.least);
  EACH_VALUE x[r][v] = at_most (x[r][v], plan->output_range.most);
  EACH_VALUE x[r][v] += ROUNDER;
  EACH_ROW store_bytes (plan->result + offsets[r] + filter,
                        narrow ((Lanes) x[r][0], (Lanes) x[r][1]) + plan->zero_point, length);
}

INLINE void
scale_sums (const AnfDestination *destination, const AnfSums *block, const gboolean in_steps,
            const gboolean has_addend)
{
  const AnfSums sums = *block;
  Plan plan;

  make_plan (destination, block, in_steps, &plan);
  for (gint64 first = 0; first < sums.n_rows; first += ROWS_TOGETHER)
    {
      gint32 *rows[ROWS_TOGETHER];
      gint64 offsets[ROWS_TOGETHER], filter = 0;

      /* The last row may stand for several. All are read before any is written. */
      EACH_ROW
      {
        gint64 row = MIN (first + r, sums.n_rows - 1);

        rows[r] = sums.sums + row * sums.stride;
        offsets[r] = sums.offsets[row] + sums.first_filter;
      }
      for (; filter + PANEL <= sums.n_filters; filter += PANEL)
        scale_panel (&plan, rows, offsets, filter, PANEL, in_steps, has_addend);
      if (filter < sums.n_filters)
        scale_panel (&plan, rows, offsets, filter, sums.n_filters - filter, in_steps, has_addend);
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
        destination->isa->quantize (rows, sums->n_filters, &output->grid,
                                    (guint8 *) destination->result + at);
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
