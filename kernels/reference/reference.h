/* Plain loops, the oracle for all other kernels. Floats are summed in double precision and rounded
 * once. The shapes have been checked, and no result is empty. */
#pragma once

#include "core/tensor.h"
#include "kernels/window.h"

/* @bias may be NULL. */
gboolean anf_reference_conv (const AnfWindow *window, const AnfTensor *x, const AnfTensor *weights,
                             const AnfTensor *bias, AnfTensor *result, GError **error);

void anf_reference_pool (const AnfWindow *window, AnfPooling pooling, const AnfTensor *x,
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

gboolean anf_reference_matmul (const AnfProduct *product, AnfTensor *result, GError **error);

typedef enum
{
  ANF_REDUCE_SUM,
  ANF_REDUCE_MEAN,
  ANF_REDUCE_MAX,
  ANF_REDUCE_MIN,
} AnfReduction;

/* @axes has a bit for each axis to reduce. */
void anf_reference_reduce (AnfReduction reduction, const AnfTensor *x, guint axes,
                           AnfTensor *result);

void anf_reference_softmax (const AnfTensor *x, guint axis, AnfTensor *result);

/* @statistics are the scale, shift, mean and variance of each channel. */
void anf_reference_batch_norm (const AnfTensor *x, const AnfTensor *const statistics[4],
                               double epsilon, AnfTensor *result);

/* Axis i of the result is axis @permutation[i] of @x. */
void anf_reference_transpose (const AnfTensor *x, const guint *permutation, AnfTensor *result);

/* Copies @part into @result, from position @start of @axis on. */
void anf_reference_place (const AnfTensor *part, guint axis, gint64 start, AnfTensor *result);
