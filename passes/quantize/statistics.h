/* What calibration has seen of each value of a module that might be rounded. Its memory doesn't
 * grow with the data, and the order of the batches makes no difference. */
#pragma once

#include "passes/quantize/calibrators.h"

typedef struct _AnfStatistics AnfStatistics;

AnfStatistics *anf_statistics_new (void);
void anf_statistics_free (AnfStatistics *statistics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AnfStatistics, anf_statistics_free)

/* Runs @module, which is typed and is the same each time, on one more batch. @inputs fit it. Each
 * value counts @weight times, which is less than 1 if the batch repeats its samples. */
gboolean anf_statistics_observe (AnfStatistics *statistics, const AnfModule *module,
                                 AnfTensor *const *inputs, double weight, GError **error);

/* NULL if no run has reached @node, which may be of a copy of the module. */
const AnfHistogram *anf_statistics_find (const AnfStatistics *statistics, const AnfNode *node);

/* A new f32 vector of the mean of each channel of @product's first input. NULL if there is none. */
AnfTensor *anf_statistics_get_means (const AnfStatistics *statistics, const AnfNode *product);
