/* Any permutation of axes is a batch of matrices to copy, or to transpose. */
#include "kernels/cpu/isa.h"

#include "kernels/reference/walk.h"

/* A block's rows and columns both stay in the L1 cache. */
#define BLOCK_SIDE 64
#define TASK_ELEMENTS 8192

enum
{
  FROM,
  TO
};

typedef struct
{
  const AnfIsa *isa;
  AnfWalk blocks; /* the batch's axes, and then those of the blocks of a matrix */
  gint64 n_blocks, blocks_per_task;
  gint64 block_rows, block_columns;
  AnfMatrix x;
  float *result;
  gint64 result_stride;
} Permutation;

static void
copy_blocks (gint64 task, gpointer data)
{
  const Permutation *job = data;
  gint64 first = task * job->blocks_per_task;
  AnfWalk walk = job->blocks;

  anf_walk_seek (&walk, first);
  for (gint64 i = first; i < MIN (first + job->blocks_per_task, job->n_blocks);
       i++, anf_walk_step (&walk))
    {
      AnfMatrix block = job->x;

      block.data += walk.offsets[FROM];
      block.rows = MIN (job->block_rows, block.rows - walk.index[walk.rank - 2] * job->block_rows);
      block.columns =
          MIN (job->block_columns, block.columns - walk.index[walk.rank - 1] * job->block_columns);
      job->isa->copy_matrix (&block, job->result + walk.offsets[TO], job->result_stride);
    }
}

/* The result's axes, without those of size 1, and joined where they are neighbours in @x too. */
static void
join_axes (const AnfTensor *x, const guint *permutation, AnfWalk *axes)
{
  *axes = (AnfWalk){ 0 };
  for (guint i = 0; i < x->rank; i++)
    {
      gint64 size = x->dims[permutation[i]], stride = anf_tensor_stride (x, permutation[i]);

      if (size == 1)
        continue;
      if (axes->rank == 0 || axes->strides[FROM][axes->rank - 1] != size * stride)
        axes->dims[axes->rank++] = 1;
      axes->dims[axes->rank - 1] *= size;
      axes->strides[FROM][axes->rank - 1] = stride;
    }
  anf_walk_broadcast (axes, TO, axes->rank, axes->dims);
}

/* Steps along @axis of @axes by @step elements. */
static void
add_axis (Permutation *job, const AnfWalk *axes, guint axis, gint64 step)
{
  AnfWalk *blocks = &job->blocks;

  blocks->dims[blocks->rank] = anf_count_parts (axes->dims[axis], step);
  blocks->strides[FROM][blocks->rank] = axes->strides[FROM][axis] * step;
  blocks->strides[TO][blocks->rank] = axes->strides[TO][axis] * step;
  job->n_blocks *= blocks->dims[blocks->rank++];
}

void
anf_cpu_permute (const AnfIsa *isa, const AnfTensor *x, const guint *permutation, float *result)
{
  Permutation job = { isa, .n_blocks = 1, .result = result };
  guint row_axis, column_axis;
  AnfWalk axes;

  join_axes (x, permutation, &axes);
  if (axes.rank < 2)
    {
      memcpy (result, x->data, anf_tensor_bytes (x));
      return;
    }
  column_axis = axes.rank - 1;
  row_axis = axes.rank - 2;
  for (guint axis = 0; axis < column_axis; axis++)
    if (axes.strides[FROM][axis] == 1)
      row_axis = axis;
  job.x = (AnfMatrix){ x->data, axes.dims[row_axis], axes.dims[column_axis],
                       axes.strides[FROM][row_axis], axes.strides[FROM][column_axis] };
  job.result_stride = axes.strides[TO][row_axis];
  job.block_rows = MIN (job.x.rows, BLOCK_SIDE);
  job.block_columns = MIN (job.x.columns, job.x.column_stride == 1 ? TASK_ELEMENTS : BLOCK_SIDE);
  job.blocks_per_task = anf_count_parts (TASK_ELEMENTS, job.block_rows * job.block_columns);

  for (guint axis = 0; axis < column_axis; axis++)
    if (axis != row_axis)
      add_axis (&job, &axes, axis, 1);
  add_axis (&job, &axes, row_axis, job.block_rows);
  add_axis (&job, &axes, column_axis, job.block_columns);
  anf_share (x->n_elements, anf_count_parts (job.n_blocks, job.blocks_per_task), copy_blocks, &job);
}

void
anf_cpu_transpose (const AnfIsa *isa, gint64 n_matrices, gint64 rows, gint64 columns,
                   const float *x, float *result)
{
  AnfTensor matrices;

  anf_tensor_init (&matrices, ANF_DTYPE_FLOAT32, 3, (gint64[]){ n_matrices, rows, columns },
                   (float *) x);
  if (matrices.n_elements > 0)
    anf_cpu_permute (isa, &matrices, (guint[ANF_MAX_RANK]){ 0, 2, 1 }, result);
}
