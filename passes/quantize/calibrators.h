/* From what was seen of a value to the grid that it is rounded to. */
#pragma once

#include "ir/quant.h"
#include "passes/quantize/histogram.h"

typedef enum
{
  ANF_CALIBRATE_MIN_MAX,
  ANF_CALIBRATE_PERCENTILE,
  ANF_CALIBRATE_KL,
  ANF_CALIBRATE_MSE,
} AnfCalibrator;

/* "minmax", "percentile", "kl" and "mse", ending in NULL. */
extern const char *const anf_calibrator_names[];

typedef struct
{
  AnfCalibrator calibrator;
  double percentile; /* above 50, and at most 100 */
} AnfCalibration;

/* It takes in 0. */
typedef struct
{
  double least, most;
} AnfValueRange;

/* Sets a channel's scale and offset so that it covers @range, with steps no finer than @finest. */
void anf_grid_fit (AnfGrid *grid, guint channel, AnfValueRange range, double finest);

/* For an activation, whose @histogram is finite. */
AnfGrid *anf_calibrate (const AnfHistogram *histogram, const AnfCalibration *calibration,
                        const AnfPolicy *policy);
