/* Products whose right side is no constant. Each of its matrices is packed into the scratch. */
#include "kernels/cpu/integer/isa.h"

#include "kernels/reference/walk.h"

typedef struct
{
  AnfDestination destination;
  AnfBytes a;
  gint64 rows;
  AnfIntegerWeights b; /* the first */
  char *packed;
  gint64 packed_bytes; /* of each */
  AnfWalk walk;
} Batch;

static AnfIntegerWeights
describe_matrix (guint rank, const gint64 *dims)
{
  return (AnfIntegerWeights){ NULL, dims[rank - 1], dims[rank - 2], 1, 1, 1, dims[rank - 1] };
}

gint64
anf_integer_matmul_scratch (const AnfIntegerIsa *isa, guint b_rank, const gint64 *b_dims)
{
  AnfIntegerWeights b = describe_matrix (b_rank, b_dims);

  return anf_dims_product (b_rank - 2, b_dims) * (gint64) anf_integer_packed_bytes (isa, &b);
}

static void
pack_matrix (gint64 task, gpointer data)
{
  const Batch *batch = data;
  AnfIntegerWeights b = batch->b;

  b.data = (const char *) b.data + task * b.n_channels * b.n_filters;
  anf_integer_pack (batch->destination.isa, &b, batch->packed + task * batch->packed_bytes);
}

static void
multiply_pair (gint64 task, gpointer data)
{
  const Batch *batch = data;
  AnfWalk walk = batch->walk;
  AnfBytes a = batch->a;

  anf_walk_seek (&walk, task);
  a.data = (const char *) a.data + walk.offsets[0] * batch->rows * batch->b.n_channels;
  anf_integer_multiply (&batch->destination, batch->rows, &a,
                        (const AnfPacked *) (batch->packed + walk.offsets[1] * batch->packed_bytes),
                        task * batch->rows * batch->b.n_filters);
}

/* With few matrices, it is the work on each that is shared. */
static void
share_matrices (gint64 work, gint64 n_matrices, AnfTaskFunc func, Batch *batch)
{
  anf_share (n_matrices >= 2 * (gint64) anf_pool_get_threads () ? work : 0, n_matrices, func,
             batch);
}

void
anf_integer_matmul (const AnfIntegerIsa *isa, const AnfTensor *a, const AnfByteGrid *a_grid,
                    const AnfTensor *b, const AnfByteGrid *b_grid,
                    const AnfIntegerEpilogue *epilogue, void *scratch, AnfTensor *result)
{
  const guint8 zero_point = b_grid->zero_point;
  AnfIntegerEpilogue scaled = *epilogue;
  Batch batch = { { isa, &scaled, a_grid->scale, result->data },
                  { a->data, *a_grid },
                  a->dims[a->rank - 2],
                  describe_matrix (b->rank, b->dims),
                  scratch };

  scaled.weight_scales = &b_grid->scale;
  scaled.has_scale_per_filter = FALSE;
  batch.b.data = b->data;
  batch.b.is_signed = b_grid->is_signed;
  batch.b.zero_points = &zero_point;
  batch.packed_bytes = anf_integer_packed_bytes (isa, &batch.b);
  anf_walk_init (&batch.walk, result->rank - 2, result->dims);
  anf_walk_broadcast (&batch.walk, 0, a->rank - 2, a->dims);
  anf_walk_broadcast (&batch.walk, 1, b->rank - 2, b->dims);
  share_matrices (b->n_elements, anf_dims_product (b->rank - 2, b->dims), pack_matrix, &batch);
  share_matrices (anf_product_work (result->n_elements, batch.b.n_channels),
                  anf_dims_product (result->rank - 2, result->dims), multiply_pair, &batch);
}
