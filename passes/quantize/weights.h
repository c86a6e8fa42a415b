/* The grids of a product's constants, and those constants as integers. */
#pragma once

#include "ir/quant.h"

/* For the constant that is argument @arg of @product. With a @bias, which may be NULL, its steps
 * are kept so coarse that the bias fits in 32 bits when the other input has @input_scale. */
AnfGrid *anf_weights_grid (const AnfNode *product, guint arg, const AnfPolicy *policy,
                           const AnfTensor *bias, float input_scale);

/* @bias has an element for each output channel, along its last axis. */
AnfGrid *anf_bias_grid (const AnfTensor *bias, const AnfGrid *input, const AnfGrid *weights);

/* Rounding a product's weights to @integers on @grid shifts the mean of each output channel. This
 * gives those shifts, as f64, from the means in its AnfQuant. */
AnfTensor *anf_measure_drift (const AnfNode *product, const AnfGrid *grid,
                              const AnfTensor *integers, GError **error);

/* @tensor is f32, and has @grid's channels. A bias that would saturate is an error. */
AnfTensor *anf_grid_quantize (const AnfGrid *grid, const AnfTensor *tensor, GError **error);
