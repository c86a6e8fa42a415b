/* How far a quantised model's values are from the float model's: for each sample, and averaged. */
#pragma once

#include "ir/quant.h"
#include "program/quantize/batch.h"

/* Start it out zeroed. */
typedef struct
{
  AnfNoise total;
  double n_samples;
} AnfNoiseSum;

/* The two are one value of the two models, in their runs on @batch. */
void anf_noise_add (AnfNoiseSum *sum, const AnfTensor *actual, const AnfTensor *expected,
                    const AnfBatch *batch);

/* The same for all their float outputs, or if there are none for all the others. */
void anf_noise_add_outputs (AnfNoiseSum *sum, const GPtrArray *actual, const GPtrArray *expected,
                            const AnfBatch *batch);

/* ANF_UNMEASURED if nothing was added. */
AnfNoise anf_noise_mean (const AnfNoiseSum *sum);
