/* Quantising, dequantising and looking up bytes, and transposing them. */
#include "kernels/cpu/integer/isa.h"

#define TASK_ELEMENTS 16384

/* A square of bytes is transposed in registers, and a block of squares in the L1 cache. */
#define SQUARE 16
#define BLOCK_SIDE 128

typedef guint8 Line __attribute__ ((vector_size (SQUARE), aligned (1), may_alias));

typedef enum
{
  COPY,
  QUANTIZE,
  DEQUANTIZE,
  LOOK_UP,
} Change;

typedef struct
{
  const AnfIntegerIsa *isa;
  Change change;
  const void *x;
  void *result;
  const AnfByteGrid *grid;
  const guint8 *table;
  gint64 length;

  AnfTransposition shape;
  gint64 block_rows, block_columns;
} Conversion;

static void
convert_stretch (gint64 task, gpointer data)
{
  const Conversion *job = data;
  const gint64 first = task * TASK_ELEMENTS, length = MIN (job->length - first, TASK_ELEMENTS);
  const guint8 *bytes = (const guint8 *) job->x + first, *table = job->table;
  guint8 *result = (guint8 *) job->result + first;

  if (job->change == QUANTIZE)
    job->isa->quantize ((const float *) job->x + first, length, job->grid, result);
  else if (job->change == DEQUANTIZE)
    job->isa->dequantize (bytes, length, job->grid, (float *) job->result + first);
  else
    _Pragma ("GCC unroll 8") for (gint64 i = 0; i < length; i++) result[i] = table[bytes[i]];
}

static void
convert (Conversion *job, gint64 length)
{
  job->length = length;
  anf_share (length, anf_count_parts (length, TASK_ELEMENTS), convert_stretch, job);
}

void
anf_integer_quantize (const AnfIntegerIsa *isa, const float *x, gint64 length,
                      const AnfByteGrid *grid, void *result)
{
  convert (&(Conversion){ isa, QUANTIZE, x, result, grid }, length);
}

void
anf_integer_dequantize (const AnfIntegerIsa *isa, const AnfBytes *x, gint64 length, float *result)
{
  convert (&(Conversion){ isa, DEQUANTIZE, x->data, result, &x->grid }, length);
}

void
anf_integer_look_up (const guint8 table[256], const void *x, gint64 length, void *result)
{
  convert (&(Conversion){ NULL, LOOK_UP, x, result, .table = table }, length);
}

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
  const Conversion *job = data;
  const gint64 height = job->shape.rows, width = job->shape.columns;
  gint64 n_across = anf_count_parts (width, job->block_columns),
         n_down = anf_count_parts (height, job->block_rows);
  gint64 row = task / n_across % n_down * job->block_rows,
         column = task % n_across * job->block_columns;
  gint64 rows = MIN (height - row, job->block_rows),
         columns = MIN (width - column, job->block_columns);
  gint64 matrix = task / n_across / n_down * height * width;
  gint64 from = matrix + row * width + column, to = matrix + column * height + row;
  guint8 block[BLOCK_SIDE * BLOCK_SIDE];

  if (job->change == QUANTIZE)
    {
      for (gint64 i = 0; i < rows; i++)
        job->isa->quantize ((const float *) job->x + from + i * width, columns, job->grid,
                            block + i * columns);
      transpose_bytes (block, columns, rows, columns, (guint8 *) job->result + to, height);
    }
  else if (job->change == DEQUANTIZE)
    {
      transpose_bytes ((const guint8 *) job->x + from, width, rows, columns, block, rows);
      for (gint64 i = 0; i < columns; i++)
        job->isa->dequantize (block + i * rows, rows, job->grid,
                              (float *) job->result + to + i * height);
    }
  else
    transpose_bytes ((const guint8 *) job->x + from, width, rows, columns,
                     (guint8 *) job->result + to, height);
}

static void
transpose (Conversion *job, const AnfTransposition *shape)
{
  gint64 length = shape->n_matrices * shape->rows * shape->columns;

  if (shape->rows == 1 || shape->columns == 1)
    {
      if (job->change == COPY)
        memcpy (job->result, job->x, length);
      else
        convert (job, length);
      return;
    }
  /* Where one side is short, the other is longer. */
  job->shape = *shape;
  job->block_rows = MIN (shape->rows, BLOCK_SIDE * BLOCK_SIDE / MIN (shape->columns, BLOCK_SIDE));
  job->block_columns = BLOCK_SIDE * BLOCK_SIDE / job->block_rows;
  anf_share (length,
             shape->n_matrices * anf_count_parts (shape->rows, job->block_rows)
                 * anf_count_parts (shape->columns, job->block_columns),
             transpose_block, job);
}

void
anf_integer_transpose (const AnfIntegerIsa *isa, const AnfTransposition *shape, const void *x,
                       void *result)
{
  transpose (&(Conversion){ isa, COPY, x, result }, shape);
}

void
anf_integer_quantize_transposed (const AnfIntegerIsa *isa, const AnfTransposition *shape,
                                 const float *x, const AnfByteGrid *grid, void *result)
{
  transpose (&(Conversion){ isa, QUANTIZE, x, result, grid }, shape);
}

void
anf_integer_dequantize_transposed (const AnfIntegerIsa *isa, const AnfTransposition *shape,
                                   const AnfBytes *x, float *result)
{
  transpose (&(Conversion){ isa, DEQUANTIZE, x->data, result, &x->grid }, shape);
}
