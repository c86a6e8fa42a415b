/* Transposing bytes. */
#include "kernels/cpu/integer/isa.h"

/* A square of bytes is transposed in registers, and a block of squares in the L1 cache. */
#define SQUARE 16
#define BLOCK_SIDE 128

typedef guint8 Line __attribute__ ((vector_size (SQUARE), aligned (1), may_alias));

typedef struct
{
  const guint8 *x;
  guint8 *result;
  AnfTransposition shape;
  gint64 block_rows, block_columns;
} Job;

/* Interleaving the upper lines with the lower ones, four times over, transposes them. */
static void
transpose_square (const guint8 *x, gint64 x_stride, guint8 *result, gint64 result_stride)
{
  Line lines[2][SQUARE];

  _Pragma ("GCC unroll 16") for (guint i = 0; i < SQUARE; i++) lines[0][i] =
      *(const Line *) (x + i * x_stride);
  _Pragma ("GCC unroll 32") for (guint n = 0; n < 4 * SQUARE / 2; n++)
  {
    guint round = n / (SQUARE / 2), i = n % (SQUARE / 2);
    Line a = lines[round % 2][i], b = lines[round % 2][i + SQUARE / 2],
         *to = lines[1 - round % 2] + 2 * i;

    to[0] = __builtin_shufflevector (a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    to[1] = __builtin_shufflevector (a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15,
                                     31);
  }
  _Pragma ("GCC unroll 16") for (guint i = 0; i < SQUARE; i++)
      * (Line *) (result + i * result_stride) = lines[0][i];
}

/* The last squares overlap those before them. */
static void
transpose_bytes (const guint8 *x, gint64 x_stride, gint64 rows, gint64 columns, guint8 *result,
                 gint64 result_stride)
{
  if (rows >= SQUARE && columns >= SQUARE)
    for (gint64 i = 0; i < rows; i += SQUARE)
      for (gint64 j = 0; j < columns; j += SQUARE)
        {
          gint64 row = MIN (i, rows - SQUARE), column = MIN (j, columns - SQUARE);

          transpose_square (x + row * x_stride + column, x_stride,
                            result + column * result_stride + row, result_stride);
        }
  else
    for (gint64 row = 0; row < rows; row++)
      _Pragma ("GCC unroll 4") for (gint64 column = 0; column < columns; column++)
          result[column * result_stride + row] = x[row * x_stride + column];
}

static void
transpose_block (gint64 task, gpointer data)
{
  const Job *job = data;
  const gint64 height = job->shape.rows, width = job->shape.columns;
  gint64 n_across = anf_count_parts (width, job->block_columns),
         n_down = anf_count_parts (height, job->block_rows);
  gint64 row = task / n_across % n_down * job->block_rows,
         column = task % n_across * job->block_columns;
  gint64 rows = MIN (height - row, job->block_rows),
         columns = MIN (width - column, job->block_columns);
  gint64 matrix = task / n_across / n_down * height * width;
  gint64 from = matrix + row * width + column, to = matrix + column * height + row;

  transpose_bytes (job->x + from, width, rows, columns, job->result + to, height);
}

void
anf_integer_transpose (const AnfTransposition *shape, const void *x, void *result)
{
  gint64 length = shape->n_matrices * shape->rows * shape->columns;
  Job job = { x, result, *shape };

  if (shape->rows == 1 || shape->columns == 1)
    {
      memcpy (result, x, length);
      return;
    }
  /* Where one side is short, the other is longer. */
  job.block_rows = MIN (shape->rows, BLOCK_SIDE * BLOCK_SIDE / MIN (shape->columns, BLOCK_SIDE));
  job.block_columns = BLOCK_SIDE * BLOCK_SIDE / job.block_rows;
  anf_share (length,
             shape->n_matrices * anf_count_parts (shape->rows, job.block_rows)
                 * anf_count_parts (shape->columns, job.block_columns),
             transpose_block, &job);
}
