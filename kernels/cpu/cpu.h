/* Tuned, threaded float32 kernels. Images are NHWC, and no result is empty. The results don't
 * depend on the number of threads. */
#pragma once

#include "kernels/cpu/attention.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/matrix.h"
#include "kernels/window.h"

/* The best that this CPU runs, or the one that ANFORA_ISA names. */
const AnfIsa *anf_isa_default (void);

/* "avx512", "avx2" or "portable". NULL if this CPU can't run it. */
const AnfIsa *anf_isa_find (const char *name);
const char *anf_isa_name (const AnfIsa *isa);

/* Weight (filter, channel, tap) is at data[filter * filter_stride + channel * channel_stride +
 * tap], so this describes a convolution's weights and either orientation of a matrix. */
typedef struct
{
  const float *data;
  gint64 n_filters;
  gint64 n_channels; /* of one group */
  gint64 n_taps;
  gint64 groups;
  gint64 filter_stride;
  gint64 channel_stride;
} AnfWeights;

/* Puts the weights in the order that @isa's kernels read them. */
void anf_cpu_pack (const AnfIsa *isa, const AnfWeights *weights, float *packed);
gsize anf_cpu_packed_bytes (const AnfIsa *isa, const AnfWeights *weights);

/* Applied in this order, before a sum leaves the registers. The pointers may be NULL. */
typedef struct
{
  const float *bias;   /* for each filter */
  const float *addend; /* like the result */
  gboolean relu;

  /* Any other activation is applied to each tile as soon as it is stored. Its further arguments
   * have one element, or one for each filter. */
  const AnfMapStep *activation;
  const AnfTensor *operands[2];

  /* Instead of @relu, a Clip whose bounds are single numbers. */
  gboolean clips;
  float least, most;
} AnfEpilogue;

void anf_cpu_conv (const AnfIsa *isa, const AnfWindow *window, const float *x, const float *packed,
                   const AnfEpilogue *epilogue, float *result);

/* Winograd's F(4x4, 3x3) needs a quarter of the multiplications. It takes the same packed weights,
 * and scratch for one thread at least. It gives FALSE, and an unfinished result, if that would not
 * be finite: then anf_cpu_conv() knows where NaN and infinities belong. */
gboolean anf_cpu_winograd_pays (const AnfWindow *window);
gint64 anf_cpu_winograd_scratch (const AnfIsa *isa, const AnfWindow *window, guint n_threads);
gboolean anf_cpu_winograd (const AnfIsa *isa, const AnfWindow *window, const float *x,
                           const float *packed, const AnfEpilogue *epilogue, float *scratch,
                           gint64 scratch_bytes, float *result);

/* Its images are in the plain layout. @bias may be NULL, and @scratch is as large as @weights. */
void anf_cpu_conv_transpose (const AnfIsa *isa, const AnfWindow *window, const float *x,
                             const float *weights, const float *bias, float *scratch,
                             float *result);

/* result[rows][columns] = a[rows][depth] * b, which was packed with a filter for each column. */
void anf_cpu_gemm (const AnfIsa *isa, gint64 rows, gint64 columns, gint64 depth, const float *a,
                   const float *packed, const AnfEpilogue *epilogue, float *result);

/* With no more rows than this, packing costs more than it saves. */
#define ANF_FEW_ROWS 4

/* The same for a @b that is not packed. The rows of @a are dense, and so are the rows or the
 * columns of @b. */
void anf_cpu_multiply (const AnfIsa *isa, const AnfMatrix *a, const AnfMatrix *b,
                       const AnfEpilogue *epilogue, float *result);

void anf_cpu_pool (const AnfIsa *isa, const AnfWindow *window, AnfPooling pooling, const float *x,
                   float *result);

/* Adds each element of @seed where its window of @x first has its maximum. The images are in the
 * plain layout. */
void anf_cpu_max_pool_gradient (const AnfWindow *window, const float *x, const float *seed,
                                float *result);

typedef struct
{
  double epsilon;
  const float *scale; /* for each column */
  const float *shift; /* the same, or NULL */
} AnfNorm;

/* Gives each row of @x, which is dense, a mean of 0 and a variance of 1, and scales and shifts it.
 */
void anf_cpu_normalize (const AnfIsa *isa, const AnfMatrix *x, const AnfNorm *norm, float *result);

void anf_cpu_softmax (const AnfIsa *isa, const AnfTensor *x, guint axis, gboolean take_log,
                      float *result);

/* @axes has a bit for each axis to sum over. @x is not empty. */
void anf_cpu_sum (const AnfIsa *isa, const AnfTensor *x, guint axes, gboolean averages,
                  float *result);

/* Axis i of the result is axis @permutation[i] of @x. */
void anf_cpu_permute (const AnfIsa *isa, const AnfTensor *x, const guint *permutation,
                      float *result);

/* result[matrix][column][row] = x[matrix][row][column]. It may be empty. */
void anf_cpu_transpose (const AnfIsa *isa, gint64 n_matrices, gint64 rows, gint64 columns,
                        const float *x, float *result);
