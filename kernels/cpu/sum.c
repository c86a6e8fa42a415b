/* Sums over any axes. Each is one task's, so its order is fixed. */
#include "kernels/cpu/isa.h"

#include "kernels/reference/walk.h"

#define MOST_SUMS_PER_TASK 256
#define TASK_ELEMENTS 16384

/* The innermost kept axis and the innermost summed one make a matrix, of which a task takes a part.
 * The other axes are walked. */
typedef struct
{
  const AnfIsa *isa;
  AnfMatrix x; /* with a row for each sum */
  AnfWalk kept, summed;
  gint64 n_parts, sums_per_task;
  double divisor;
  float *result;
} Sum;

static void
sum_part (gint64 task, gpointer data)
{
  const Sum *sum = data;
  gint64 matrix = task / sum->n_parts, first = task % sum->n_parts * sum->sums_per_task;
  AnfMatrix part = anf_matrix_rows (&sum->x, first, sum->sums_per_task);
  AnfWalk kept = sum->kept, summed = sum->summed;
  double sums[MOST_SUMS_PER_TASK];

  memset (sums, 0, part.rows * sizeof (double));
  anf_walk_seek (&kept, matrix);
  for (gint64 i = anf_dims_product (summed.rank, summed.dims); i > 0; i--, anf_walk_step (&summed))
    {
      AnfMatrix terms = part;

      terms.data += kept.offsets[0] + summed.offsets[0];
      if (terms.column_stride == 1)
        sum->isa->sum_rows (&terms, sums);
      else
        {
          terms = anf_matrix_transposed (terms);
          sum->isa->sum_columns (&terms, sums);
        }
    }
  for (gint64 i = 0; i < part.rows; i++)
    sum->result[matrix * sum->x.rows + first + i] = (float) (sums[i] / sum->divisor);
}

/* Joins neighbours among @axes. All but the innermost go to @walk. */
static void
gather_axes (const AnfTensor *x, guint axes, AnfWalk *walk, gint64 *length, gint64 *stride)
{
  *walk = (AnfWalk){ 0 };
  *length = 1;
  *stride = 0;
  for (guint axis = 0; axis < x->rank; axis++)
    {
      gint64 step = anf_tensor_stride (x, axis);

      if (!(axes & 1u << axis) || x->dims[axis] == 1)
        continue;
      if (*length > 1 && *stride != step * x->dims[axis])
        {
          walk->dims[walk->rank] = *length;
          walk->strides[0][walk->rank++] = *stride;
          *length = 1;
        }
      *length *= x->dims[axis];
      *stride = step;
    }
}

void
anf_cpu_sum (const AnfIsa *isa, const AnfTensor *x, guint axes, gboolean averages, float *result)
{
  Sum sum = { isa, { x->data }, .result = result };
  gint64 n_matrices, n_terms;

  gather_axes (x, ~axes, &sum.kept, &sum.x.rows, &sum.x.row_stride);
  gather_axes (x, axes, &sum.summed, &sum.x.columns, &sum.x.column_stride);
  n_matrices = anf_dims_product (sum.kept.rank, sum.kept.dims);
  n_terms = x->n_elements / (n_matrices * sum.x.rows);
  sum.divisor = averages ? (double) n_terms : 1;
  /* Sums that lie side by side fill the vectors, so there should be many. */
  sum.sums_per_task = sum.x.column_stride == 1
                          ? CLAMP (TASK_ELEMENTS / n_terms, 1, MOST_SUMS_PER_TASK)
                          : MOST_SUMS_PER_TASK;
  sum.n_parts = anf_count_parts (sum.x.rows, sum.sums_per_task);
  anf_share (x->n_elements, n_matrices * sum.n_parts, sum_part, &sum);
}
