#include "kernels/cpu/isa.h"

#include "kernels/reference/walk.h"

#define LINES_PER_TASK 16

/* An exponential costs about as much as moving this many elements. */
#define WORK_PER_SCORE 4

typedef struct
{
  const AnfIsa *isa;
  AnfMatrix x; /* the first of a batch, if the lines are its columns */
  gboolean take_log;
  float *result;
} Softmax;

static void
soften_rows (gint64 task, gpointer data)
{
  const Softmax *softmax = data;
  AnfMatrix part = anf_matrix_rows (&softmax->x, task * LINES_PER_TASK, LINES_PER_TASK);

  softmax->isa->soften_rows (&part, softmax->take_log,
                             softmax->result + (part.data - softmax->x.data));
}

static void
soften_columns (gint64 task, gpointer data)
{
  const Softmax *softmax = data;
  const AnfMatrix *x = &softmax->x;
  gint64 n_parts = anf_count_parts (x->columns, LINES_PER_TASK);
  AnfMatrix part = anf_matrix_columns (x, task % n_parts * LINES_PER_TASK, LINES_PER_TASK);

  part.data += task / n_parts * x->rows * x->columns;
  softmax->isa->soften_columns (&part, softmax->take_log, softmax->result + (part.data - x->data));
}

void
anf_cpu_softmax (const AnfIsa *isa, const AnfTensor *x, guint axis, gboolean take_log,
                 float *result)
{
  gint64 length = x->dims[axis], stride = anf_tensor_stride (x, axis);
  gint64 n_outer = anf_dims_product (axis, x->dims), work = x->n_elements * WORK_PER_SCORE;

  if (stride == 1)
    anf_share (work, anf_count_parts (n_outer, LINES_PER_TASK), soften_rows,
               &(Softmax){ isa, anf_matrix_dense (x->data, n_outer, length), take_log, result });
  else
    anf_share (work, n_outer * anf_count_parts (stride, LINES_PER_TASK), soften_columns,
               &(Softmax){ isa, anf_matrix_dense (x->data, length, stride), take_log, result });
}
