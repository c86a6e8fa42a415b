#include "kernels/cpu/inner/inner.h"

#define MOST_INTERLEAVED 4

/* Within each four lanes, interleaves the lower or the upper two of both vectors. */
#define ZIP(i, upper) ((i) / 4 * 4 + (upper) *2 + (i) % 4 / 2 + (i) % 2 * LANES)

/* Of each two blocks of @size lanes, the first or the second of both vectors. */
#define FIRSTS(i, size) ((i) & (size) ? LANES + (i) - (size) : (i))
#define SECONDS(i, size) ((i) & (size) ? LANES + (i) : (i) + (size))

#define SWAP_BLOCKS(rows, size)                                                                    \
  UNROLLED for (guint i = 0; i < LANES; i++) if (!(i & (size)))                                    \
  {                                                                                                \
    Vector first = (rows)[i], second = (rows)[i + (size)];                                         \
                                                                                                   \
    (rows)[i] = SHUFFLE (first, second, FIRSTS, size);                                             \
    (rows)[i + (size)] = SHUFFLE (first, second, SECONDS, size);                                   \
  }

/* Squares of four are transposed where they are, and then change places. */
INLINE void
transpose_square (const float *x, gint64 x_stride, float *result, gint64 result_stride)
{
  Vector rows[LANES];

  UNROLLED for (guint i = 0; i < LANES; i += 4)
  {
    Vector a = load (x + i * x_stride, LANES), b = load (x + (i + 1) * x_stride, LANES);
    Vector c = load (x + (i + 2) * x_stride, LANES), d = load (x + (i + 3) * x_stride, LANES);
    Vector low_ac = SHUFFLE (a, c, ZIP, 0), high_ac = SHUFFLE (a, c, ZIP, 1);
    Vector low_bd = SHUFFLE (b, d, ZIP, 0), high_bd = SHUFFLE (b, d, ZIP, 1);

    rows[i] = SHUFFLE (low_ac, low_bd, ZIP, 0);
    rows[i + 1] = SHUFFLE (low_ac, low_bd, ZIP, 1);
    rows[i + 2] = SHUFFLE (high_ac, high_bd, ZIP, 0);
    rows[i + 3] = SHUFFLE (high_ac, high_bd, ZIP, 1);
  }
#if LANES > 4
  SWAP_BLOCKS (rows, 4)
#endif
#if LANES > 8
  SWAP_BLOCKS (rows, 8)
#endif
  UNROLLED for (guint i = 0; i < LANES; i++) store (result + i * result_stride, rows[i], LANES);
}

/* The last squares overlap their neighbours, so that there are no ragged edges. */
static void
transpose (AnfMatrix x, float *result, gint64 result_stride)
{
  for (gint64 i = 0; i < x.rows; i += LANES)
    for (gint64 j = 0; j < x.columns; j += LANES)
      {
        gint64 row = MIN (i, x.rows - LANES), column = MIN (j, x.columns - LANES);

        transpose_square (anf_matrix_at (&x, row, column), x.column_stride,
                          result + row * result_stride + column, result_stride);
      }
}

static void
copy_rows (AnfMatrix x, float *result, gint64 result_stride)
{
  for (gint64 row = 0; row < x.rows; row++, x.data += x.row_stride, result += result_stride)
    for (gint64 j = 0; j < x.columns; j += LANES)
      {
        gint64 column = MIN (j, x.columns - LANES);

        store (result + column, load (x.data + column, LANES), LANES);
      }
}

static void
copy_elements (AnfMatrix x, float *result, gint64 result_stride)
{
  for (gint64 row = 0; row < x.rows; row++)
    for (gint64 column = 0; column < x.columns; column++)
      result[row * result_stride + column] = *anf_matrix_at (&x, row, column);
}

/* The compiler turns this into shuffles. It is how an image's colours are put side by side. */
INLINE void
interleave (const float *restrict x, gint64 stride, gint64 n_rows, const guint n_columns,
            float *restrict result)
{
  for (gint64 row = 0; row < n_rows; row++)
    UNROLLED for (guint column = 0; column < n_columns; column++) result[row * n_columns + column] =
        x[column * stride + row];
}

static void
copy_narrow (AnfMatrix x, float *result)
{
  UNROLLED for (guint size = 2; size <= MOST_INTERLEAVED; size++) if (x.columns == size)
      interleave (x.data, x.column_stride, x.rows, size, result);
}

void
INNER (copy_matrix) (const AnfMatrix *x, float *result, gint64 result_stride)
{
  if (x->columns >= LANES && x->column_stride == 1)
    copy_rows (*x, result, result_stride);
  else if (x->columns >= LANES && x->rows >= LANES && x->row_stride == 1)
    transpose (*x, result, result_stride);
  else if (x->columns > 1 && x->columns <= MOST_INTERLEAVED && x->row_stride == 1
           && result_stride == x->columns)
    copy_narrow (*x, result);
  else
    copy_elements (*x, result, result_stride);
}

void
INNER (fill) (float value, gint64 length, float *result)
{
  for (gint64 i = 0; i < length; i++)
    result[i] = value;
}

void
INNER (widen_bools) (const guint8 *restrict x, gint64 length, float *restrict result)
{
  for (gint64 i = 0; i < length; i++)
    result[i] = x[i] != 0 ? 1 : 0;
}

void
INNER (narrow_to_bools) (const float *restrict x, gint64 length, guint8 *restrict result)
{
  for (gint64 i = 0; i < length; i++)
    result[i] = x[i] != 0;
}
