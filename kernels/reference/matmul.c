#include "kernels/reference/reference.h"

#include "core/pool.h"
#include "kernels/reference/walk.h"

/* A task does this many columns of one row, so that the innermost loop vectorises. */
#define COLUMNS 16

enum
{
  OPERAND_A,
  OPERAND_B
};

typedef struct
{
  const AnfProduct *product;
  AnfTensor *result;
  gint64 rows, columns, depth, n_blocks;
  AnfWalk batches;
  AnfWalk addend;
  double *wide_b; /* [matrix][block][depth][COLUMNS] */
} Matmul;

static gint64
index_in_a (const Matmul *matmul, gint64 matrix, gint64 row, gint64 k)
{
  return matrix * matmul->rows * matmul->depth
         + (matmul->product->transpose_a ? k * matmul->rows + row : row * matmul->depth + k);
}

static gint64
index_in_b (const Matmul *matmul, gint64 matrix, gint64 k, gint64 column)
{
  return matrix * matmul->depth * matmul->columns
         + (matmul->product->transpose_b ? column * matmul->depth + k
                                         : k * matmul->columns + column);
}

gint64
anf_reference_matmul_scratch (gint64 n_matrices, gint64 depth, gint64 columns)
{
  return n_matrices * ((columns + COLUMNS - 1) / COLUMNS) * depth * COLUMNS
         * (gint64) sizeof (double);
}

static void
widen_b (const Matmul *matmul)
{
  const AnfTensor *b = matmul->product->b;
  gint64 n_matrices = anf_dims_product (b->rank - 2, b->dims);
  double *out = matmul->wide_b;

  for (gint64 matrix = 0; matrix < n_matrices; matrix++)
    for (gint64 first = 0; first < matmul->columns; first += COLUMNS)
      for (gint64 k = 0; k < matmul->depth; k++)
        for (gint64 column = first; column < first + COLUMNS; column++)
          *out++ = column < matmul->columns
                       ? anf_tensor_get_real (b, index_in_b (matmul, matrix, k, column))
                       : 0;
}

static void
multiply_real_row (gint64 task, gpointer data)
{
  const Matmul *matmul = data;
  const AnfProduct *product = matmul->product;
  AnfWalk batch = matmul->batches, addend = matmul->addend;

  anf_walk_seek (&batch, task / matmul->rows);
  anf_walk_seek (&addend, task * matmul->columns);
  for (gint64 block = 0; block < matmul->n_blocks; block++)
    {
      const double *b =
          matmul->wide_b
          + (batch.offsets[OPERAND_B] * matmul->n_blocks + block) * matmul->depth * COLUMNS;
      double sums[COLUMNS] = { 0 };

      for (gint64 k = 0; k < matmul->depth; k++)
        {
          double a = anf_tensor_get_real (
              product->a, index_in_a (matmul, batch.offsets[OPERAND_A], task % matmul->rows, k));

          for (gint64 i = 0; i < COLUMNS; i++)
            sums[i] += a * b[k * COLUMNS + i];
        }
      for (gint64 i = 0; i < COLUMNS && block * COLUMNS + i < matmul->columns; i++)
        {
          double value = product->alpha * sums[i];

          if (product->c != NULL)
            value += product->beta * anf_tensor_get_real (product->c, addend.offsets[0]);
          anf_tensor_set_real (matmul->result, task * matmul->columns + block * COLUMNS + i, value);
          anf_walk_step (&addend);
        }
    }
}

/* Only plain products are defined on integers. */
static void
multiply_integer_row (gint64 task, gpointer data)
{
  const Matmul *matmul = data;
  AnfWalk batch = matmul->batches;

  anf_walk_seek (&batch, task / matmul->rows);
  for (gint64 column = 0; column < matmul->columns; column++)
    {
      guint64 sum = 0;

      for (gint64 k = 0; k < matmul->depth; k++)
        sum += (guint64) anf_tensor_get_integer (
                   matmul->product->a,
                   index_in_a (matmul, batch.offsets[OPERAND_A], task % matmul->rows, k))
               * anf_tensor_get_integer (matmul->product->b,
                                         index_in_b (matmul, batch.offsets[OPERAND_B], k, column));
      anf_tensor_set_integer (matmul->result, task * matmul->columns + column, (gint64) sum);
    }
}

void
anf_reference_matmul (const AnfProduct *product, gpointer scratch, AnfTensor *result)
{
  const AnfTensor *a = product->a, *b = product->b;
  gboolean on_reals = anf_dtype_is_float (result->dtype);
  Matmul matmul = {
    .product = product,
    .result = result,
    .rows = result->dims[result->rank - 2],
    .columns = result->dims[result->rank - 1],
    .depth = a->dims[a->rank - (product->transpose_a ? 2 : 1)],
    .wide_b = scratch,
  };

  matmul.n_blocks = (matmul.columns + COLUMNS - 1) / COLUMNS;
  anf_walk_init (&matmul.batches, result->rank - 2, result->dims);
  anf_walk_broadcast (&matmul.batches, OPERAND_A, a->rank - 2, a->dims);
  anf_walk_broadcast (&matmul.batches, OPERAND_B, b->rank - 2, b->dims);
  anf_walk_init (&matmul.addend, result->rank, result->dims);
  if (product->c != NULL)
    anf_walk_broadcast (&matmul.addend, 0, product->c->rank, product->c->dims);

  if (on_reals)
    widen_b (&matmul);
  anf_parallel_for (result->n_elements / matmul.columns,
                    on_reals ? multiply_real_row : multiply_integer_row, &matmul);
}
