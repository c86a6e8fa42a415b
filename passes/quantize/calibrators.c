#include "passes/quantize/calibrators.h"

#include <math.h>

/* The product of two scales is still a normal f32. */
#define FINEST_SCALE 0x1p-63

#define KL_BINS 2048
#define KL_STRIDE 8

/* Each end of the range is tried at so many places, each 3% nearer to 0, down to a thousandth. */
#define MSE_PLACES 230
#define MSE_SHRINK 0.97
#define MSE_ROUNDS 2

const char *const anf_calibrator_names[] = { "minmax", "percentile", "kl", "mse", NULL };

void
anf_grid_fit (AnfGrid *grid, guint channel, AnfValueRange range, double finest)
{
  double scale = grid->policy.is_symmetric
                     ? MAX (-range.least, range.most) / grid->max
                     : (range.most - range.least) / ((double) grid->max - grid->min);

  scale = MAX (scale, finest);
  scale = scale == 0 ? 1 : CLAMP (scale, FINEST_SCALE, 0x1p127);
  if (grid->policy.is_power_of_two)
    scale = exp2 (ceil (log2 (scale)));
  grid->scales[channel] = (float) scale;
  if (!grid->policy.is_symmetric)
    grid->offsets[channel] = (gint32) MIN (grid->min + nearbyint (-range.least / scale), grid->max);
}

static const AnfBin *
bin_at (const GArray *bins, guint i)
{
  return &g_array_index (bins, AnfBin, i);
}

/* The value that @count of all lie below. */
static double
find_quantile (const GArray *bins, double count)
{
  guint i = 0;

  for (; i + 1 < bins->len && bin_at (bins, i)->count < count; i++)
    count -= bin_at (bins, i)->count;
  return bin_at (bins, i)->from
         + (bin_at (bins, i)->to - bin_at (bins, i)->from)
               * MIN (count / bin_at (bins, i)->count, 1);
}

static AnfValueRange
keep_percentile (const GArray *bins, double count, double percentile)
{
  double least = find_quantile (bins, count * (1 - percentile / 100));
  double most = find_quantile (bins, count * (percentile / 100));

  return (AnfValueRange){ MIN (least, 0), MAX (most, 0) };
}

/* The sizes of the values in even bins up to @largest. Zeros are exact on any grid, so they are
 * left out. */
static void
spread_evenly (const GArray *bins, double largest, double *even)
{
  for (guint i = 0; i < bins->len; i++)
    {
      const AnfBin *bin = bin_at (bins, i);
      double from = MIN (fabs (bin->from), fabs (bin->to)) / largest * KL_BINS;
      double to = MAX (fabs (bin->from), fabs (bin->to)) / largest * KL_BINS;

      if (from == to && to > 0)
        even[MIN ((guint) to, KL_BINS - 1)] += bin->count;
      for (guint k = (guint) from; from < to && k < to && k < KL_BINS; k++)
        even[k] += bin->count * (MIN (to, k + 1) - MAX (from, k)) / (to - from);
    }
}

/* Between the values clipped to the first @n_kept bins, and those bins merged into @n_levels. */
static double
measure_divergence (const double *even, guint n_kept, guint n_levels)
{
  double kept = 0, clipped = 0, divergence = 0;

  for (guint k = 0; k < KL_BINS; k++)
    *(k < n_kept ? &kept : &clipped) += even[k];
  for (guint level = 0; kept > 0 && level < n_levels; level++)
    {
      guint first = level * n_kept / n_levels, end = (level + 1) * n_kept / n_levels, n_used = 0;
      double sum = 0;

      for (guint k = first; k < end; k++)
        {
          sum += even[k];
          n_used += even[k] > 0;
        }
      for (guint k = first; k < end; k++)
        {
          double p = (even[k] + (k == n_kept - 1 ? clipped : 0)) / (kept + clipped);
          /* What is clipped may land where there was nothing. */
          double q = (n_used > 0 ? sum / n_used : 1e-3) / kept;

          divergence += p > 0 ? p * log (p / q) : 0;
        }
    }
  return kept > 0 ? divergence : INFINITY;
}

static AnfValueRange
minimize_divergence (const GArray *bins, AnfValueRange whole, const AnfPolicy *policy)
{
  g_autofree double *even = g_new0 (double, KL_BINS);
  gboolean has_one_side = !policy->is_symmetric && (whole.least == 0 || whole.most == 0);
  guint n_levels = 1u << (policy->bits - !has_one_side);
  double largest = MAX (-whole.least, whole.most), best = INFINITY, limit = largest;

  spread_evenly (bins, largest, even);
  /* With fewer than two bins for each level, merging them would seem to lose nothing. */
  for (guint n_kept = KL_BINS; n_kept >= MAX (2 * n_levels, KL_BINS / 16); n_kept -= KL_STRIDE)
    {
      double divergence = measure_divergence (even, n_kept, n_levels);

      if (divergence < best)
        {
          best = divergence;
          limit = largest * n_kept / KL_BINS;
        }
    }
  return (AnfValueRange){ MAX (whole.least, -limit), MIN (whole.most, limit) };
}

/* Fits @grid to @range, and gives the squared error that is to be expected on it. */
static double
measure_squares (const GArray *bins, AnfGrid *grid, AnfValueRange range)
{
  double step, least, most, sum = 0;

  anf_grid_fit (grid, 0, range, 0);
  step = grid->scales[0];
  least = step * (grid->min - grid->offsets[0]);
  most = step * (grid->max - grid->offsets[0]);
  for (guint i = 0; i < bins->len; i++)
    {
      double x = (bin_at (bins, i)->from + bin_at (bins, i)->to) / 2;
      double beyond = MAX (least - x, x - most);

      sum +=
          bin_at (bins, i)->count
          * (fabs (x) < step / 2 ? x * x : step * step / 12 + (beyond > 0 ? beyond * beyond : 0));
    }
  return sum;
}

static AnfValueRange
minimize_squares (const GArray *bins, AnfValueRange whole, AnfGrid *grid)
{
  double best = measure_squares (bins, grid, whole);
  AnfValueRange range = whole;

  for (guint turn = 0; turn < 2 * MSE_ROUNDS; turn++)
    {
      AnfValueRange trial = range;
      double *end = turn % 2 == 0 ? &trial.most : &trial.least;

      *end = turn % 2 == 0 ? whole.most : whole.least;
      for (guint place = 0; place < MSE_PLACES && *end != 0; place++)
        {
          double squares;

          /* A symmetric grid has only one end to move. */
          if (grid->policy.is_symmetric)
            {
              trial.most = MAX (-whole.least, whole.most) * pow (MSE_SHRINK, place);
              trial.least = -trial.most;
            }
          squares = measure_squares (bins, grid, trial);
          if (squares < best)
            {
              best = squares;
              range = trial;
            }
          *end *= MSE_SHRINK;
        }
    }
  return range;
}

AnfGrid *
anf_calibrate (const AnfHistogram *histogram, const AnfCalibration *calibration,
               const AnfPolicy *policy)
{
  g_autoptr (GArray) bins = anf_histogram_list_bins (histogram);
  AnfValueRange whole = { histogram->least, histogram->most }, range = whole;
  AnfGrid *grid = anf_grid_new (policy, 0, 1);

  /* QuantizeLinear saturates there. */
  if (policy->is_symmetric)
    grid->min = -grid->max - 1;
  switch (whole.least < whole.most ? calibration->calibrator : ANF_CALIBRATE_MIN_MAX)
    {
    case ANF_CALIBRATE_PERCENTILE:
      range = keep_percentile (bins, histogram->count, calibration->percentile);
      break;
    case ANF_CALIBRATE_KL:
      range = minimize_divergence (bins, whole, policy);
      break;
    case ANF_CALIBRATE_MSE:
      range = minimize_squares (bins, whole, grid);
      break;
    default:
      break;
    }
  /* The percentile of a sparse value may be nothing but zeros. */
  anf_grid_fit (grid, 0, range.least < range.most ? range : whole, 0);
  return grid;
}
