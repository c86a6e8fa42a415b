/* What calibration has seen of each f32 value of a module, and the range to keep of it. Its memory
 * doesn't grow with the data, and the order of the batches makes no difference. */
#pragma once

#include "ir/graph.h"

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

typedef struct _AnfStatistics AnfStatistics;

AnfStatistics *anf_statistics_new (void);
void anf_statistics_free (AnfStatistics *statistics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfStatistics, anf_statistics_free)

/* Runs @module, which is typed and is the same each time, on one more batch. @inputs fit it. */
gboolean anf_statistics_observe (AnfStatistics *statistics, const AnfModule *module,
                                 AnfTensor *const *inputs, GError **error);
