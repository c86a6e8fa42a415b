/* Attention that never holds a whole matrix of scores. */
#pragma once

#include "kernels/cpu/map.h"
#include "kernels/cpu/matrix.h"

/* Softmax (queries * keys * scale + mask) * values. Before the mask is added, @fill stands in
 * wherever @keep is not @kept. A stride of 0 makes a mask broadcast. */
typedef struct
{
  AnfMatrix queries;
  AnfMatrix keys; /* one in each column */
  AnfMatrix values;
  double scale;
  const guint8 *keep; /* may be NULL */
  gint64 keep_strides[2];
  gboolean kept;
  float fill;
  AnfMatrix mask;    /* its data may be NULL */
  gboolean zero_nan; /* a row of weights that would be NaN is 0 instead */
  float *result;
} AnfHead;

/* Points @head, a copy of the first, at the matrices of head @number. */
typedef void (*AnfFindHead) (gint64 number, AnfHead *head, gconstpointer data);

/* The results of the heads follow each other. */
void anf_cpu_attend (const AnfIsa *isa, const AnfHead *first, gint64 n_heads, AnfFindHead find,
                     gconstpointer data);
