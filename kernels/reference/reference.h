/* Plain loops, the oracle for all other kernels. Floats are summed in double precision and rounded
 * once. The shapes have been checked, and no result is empty. No kernel allocates: one that takes
 * @scratch has a function that gives its size in bytes. */
#pragma once

#include "core/tensor.h"
#include "kernels/reference/map.h"
#include "kernels/window.h"

/* @bias may be NULL. */
void anf_reference_conv (const AnfWindow *window, const AnfTensor *x, const AnfTensor *weights,
                         const AnfTensor *bias, gpointer scratch, AnfTensor *result);
gint64 anf_reference_conv_scratch (const AnfWindow *window);

/* Input position i adds to the output at anf_window_position (axis, i, tap). */
void anf_reference_conv_transpose (const AnfWindow *window, const AnfTensor *x,
                                   const AnfTensor *weights, const AnfTensor *bias,
                                   gpointer scratch, AnfTensor *result);
gint64 anf_reference_conv_transpose_scratch (const AnfWindow *window);

void anf_reference_pool (const AnfWindow *window, AnfPooling pooling, const AnfTensor *x,
                         AnfTensor *result);

/* Shares out @seed, the gradient of the pool's result, among the elements of @x. */
void anf_reference_pool_gradient (const AnfWindow *window, AnfPooling pooling, const AnfTensor *x,
                                  const AnfTensor *seed, gpointer scratch, AnfTensor *result);
gint64 anf_reference_pool_gradient_scratch (const AnfWindow *window);

/* Where in all of @x each window's first maximum stands, or -1 for a window of padding alone. */
void anf_reference_arg_max_pool (const AnfWindow *window, gboolean by_columns, const AnfTensor *x,
                                 AnfTensor *result);

/* result = alpha * a * b + beta * c. @a and @b have two or more dimensions, and those before the
 * last two broadcast. @c broadcasts to the result, and may be NULL. */
typedef struct
{
  const AnfTensor *a;
  const AnfTensor *b;
  const AnfTensor *c;
  gboolean transpose_a;
  gboolean transpose_b;
  double alpha;
  double beta;
} AnfProduct;

void anf_reference_matmul (const AnfProduct *product, gpointer scratch, AnfTensor *result);

/* For a @b of this many matrices of floats. Integers need none. */
gint64 anf_reference_matmul_scratch (gint64 n_matrices, gint64 depth, gint64 columns);

typedef enum
{
  ANF_REDUCE_SUM,
  ANF_REDUCE_MEAN,
  ANF_REDUCE_MAX,
  ANF_REDUCE_MIN,
  ANF_REDUCE_PRODUCT,
} AnfReduction;

/* @axes has a bit for each axis to reduce. */
void anf_reference_reduce (AnfReduction reduction, const AnfTensor *x, guint axes,
                           AnfTensor *result);

/* If @exclusive, each sum leaves out the element in its own place. */
void anf_reference_cumulative_sum (const AnfTensor *x, guint axis, gboolean exclusive,
                                   gboolean reverse, AnfTensor *result);

/* The position of the first or @last extreme on @axis, which is not empty. NaN is both extremes. */
void anf_reference_arg_extreme (const AnfTensor *x, guint axis, gboolean largest, gboolean last,
                                AnfTensor *result);

/* The first positions on @axis after a stable sort, in which NaN is the largest. */
void anf_reference_arg_top (const AnfTensor *x, guint axis, gboolean largest, AnfTensor *result);

/* @result may be @x. */
void anf_reference_softmax (const AnfTensor *x, guint axis, gboolean take_log, AnfTensor *result);

/* @statistics are the scale, shift, mean and variance of each channel. */
void anf_reference_batch_norm (const AnfTensor *x, const AnfTensor *const statistics[4],
                               double epsilon, AnfTensor *result);

/* Normalises over the axes from @axis on. @scale and @shift broadcast to @x; @shift may be NULL. */
void anf_reference_layer_norm (const AnfTensor *x, guint axis, const AnfTensor *scale,
                               const AnfTensor *shift, double epsilon, AnfTensor *result);

/* Axis i of the result is axis @permutation[i] of @x. */
void anf_reference_transpose (const AnfTensor *x, const guint *permutation, AnfTensor *result);

/* Copies @part into @result, from position @start of @axis on. */
void anf_reference_place (const AnfTensor *part, guint axis, gint64 start, AnfTensor *result);

void anf_reference_expand (const AnfTensor *x, AnfTensor *result);

/* There is a start and a step for each axis. */
void anf_reference_slice (const AnfTensor *x, const gint64 *starts, const gint64 *steps,
                          AnfTensor *result);

typedef enum
{
  ANF_PAD_CONSTANT,
  ANF_PAD_REFLECT,
  ANF_PAD_EDGE,
  ANF_PAD_WRAP,
} AnfPadMode;

/* Negative amounts remove elements, before any are added. */
typedef struct
{
  AnfPadMode mode;
  const AnfTensor *value; /* NULL for 0 */
  gint64 before[ANF_MAX_RANK];
  gint64 after[ANF_MAX_RANK];
} AnfPadding;

void anf_reference_pad (const AnfTensor *x, const AnfPadding *padding, AnfTensor *result);

void anf_reference_range (const AnfTensor *start, const AnfTensor *delta, AnfTensor *result);

/* Negative indices count from the end, and one that is out of range is an error. */
gboolean anf_reference_gather (const AnfTensor *x, const AnfTensor *indices, guint axis,
                               AnfTensor *result, GError **error);

/* Each index picks an element: it gives the position on @axis, and its own place the others. Or
 * each tuple, along the last axis of @indices, picks a block: it gives the positions from @axis on,
 * and its own place those before. */
typedef struct
{
  const AnfTensor *indices;
  guint axis;
  gboolean by_tuples;
} AnfIndexing;

gboolean anf_reference_gather_at (const AnfTensor *x, const AnfIndexing *indexing,
                                  AnfTensor *result, GError **error);

/* Updates @result in order. With a NULL @combiner, updates replace what is there. */
gboolean anf_reference_scatter_at (const AnfTensor *updates, const AnfIndexing *indexing,
                                   const AnfScalarOp *combiner, AnfTensor *result, GError **error);

gint64 anf_reference_count_non_zero (const AnfTensor *x);
void anf_reference_non_zero (const AnfTensor *x, AnfTensor *result);

/* There is one scale, or one for each position on @axis, or with a @block_size one for each block
 * of that many along @axis. The zero points match them, and may be NULL. */
typedef struct
{
  const AnfTensor *scale;
  const AnfTensor *zero_point;
  guint axis;
  gint64 block_size;
} AnfQuantization;

void anf_reference_quantize (const AnfTensor *x, const AnfQuantization *grid, AnfTensor *result);
void anf_reference_dequantize (const AnfTensor *x, const AnfQuantization *grid, AnfTensor *result);
