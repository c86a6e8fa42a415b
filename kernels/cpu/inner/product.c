#include "kernels/cpu/inner/tile.h"

/* Where last_lanes is a constant too. */
#define LANES_OF(v) ((v) + 1 < n_vectors ? LANES : last_lanes)

INLINE void
fetch_rows (const float *rows, gint64 stride, const guint n_rows, const guint n_vectors)
{
  EACH_SUM if (v * sizeof (Vector) % ANF_ALIGNMENT == 0)
      __builtin_prefetch (rows + r * stride + v * LANES);
}

/* With constant sizes, the sums stay in registers. */
INLINE void
multiply_sized (const AnfTile *tile, const guint n_rows, const guint n_vectors,
                const guint last_lanes)
{
  const AnfEpilogue *epilogue = tile->epilogue;
  const float *bias = epilogue != NULL ? epilogue->bias : NULL;
  const float *addend = epilogue != NULL ? epilogue->addend : NULL;
  const Bounds bounds = find_bounds (epilogue);
  const gint64 stride = tile->row_stride;
  AnfLookahead ahead = tile->ahead;
  float *result = tile->result;

  for (gint64 i = 0, first = 0; i <= tile->n_repeats; i++, first += tile->run_advance)
    {
      const float *weights = tile->weights;
      Sums sums;

      if (tile->resume)
        EACH_SUM sums[r][v] = load (result + r * stride + v * LANES, LANES_OF (v));
      else
        EACH_SUM sums[r][v] = splat (0);
      if (addend != NULL)
        fetch_rows (addend, stride, n_rows, n_vectors);

      for (gint64 run = 0; run < tile->n_runs;
           run++, weights += tile->run_length * n_vectors * LANES)
        add_run (tile->runs + run * ANF_TILE_ROWS, first, first + tile->run_length, weights, n_rows,
                 n_vectors, &ahead, sums);

      if (bias != NULL)
        EACH_SUM sums[r][v] += load (bias + v * LANES, LANES_OF (v));
      if (addend != NULL)
        {
          EACH_SUM sums[r][v] += load (addend + r * stride + v * LANES, LANES_OF (v));
          addend += n_rows * stride;
        }
      if (bounds.has_least)
        EACH_SUM sums[r][v] = RAISE (sums[r][v], splat (bounds.least));
      if (bounds.has_most)
        EACH_SUM sums[r][v] = LOWER (sums[r][v], splat (bounds.most));
      EACH_SUM store (result + r * stride + v * LANES, sums[r][v], LANES_OF (v));
      result += n_rows * stride;
    }
}

INLINE void
multiply_rows (const AnfTile *tile, const guint n_rows)
{
  guint n_vectors = (tile->n_columns + LANES - 1) / LANES;
  guint last_lanes = tile->n_columns - (n_vectors - 1) * LANES;

  if (tile->n_columns == TILE_VECTORS * LANES)
    multiply_sized (tile, n_rows, TILE_VECTORS, LANES);
  else
    UNROLLED for (guint size = 1; size <= TILE_VECTORS; size++) if (n_vectors == size)
        multiply_sized (tile, n_rows, size, last_lanes);
}

void
INNER (multiply_tile) (const AnfTile *shared)
{
  /* A copy, so that the compiler can see that no store changes it. */
  AnfTile tile = *shared;

  UNROLLED for (guint size = 1; size <= ANF_TILE_ROWS; size++) if (tile.n_rows == size)
      multiply_rows (&tile, size);
}

/* So many rows of b are added at once, to save loads and stores of the sums. */
#define ROWS_AT_ONCE 4

INLINE void
add_scaled_rows (const float *restrict factors, const guint n_factors, const float *restrict rows,
                 gint64 stride, gint64 length, float *restrict sums)
{
  for (gint64 i = 0; i < length; i++)
    {
      float sum = sums[i];

      UNROLLED for (guint k = 0; k < n_factors; k++) sum += factors[k] * rows[k * stride + i];
      sums[i] = sum;
    }
}

void
INNER (multiply_by_rows) (const AnfMatrix *a, const AnfMatrix *b, float *result,
                          gint64 result_stride)
{
  for (gint64 r = 0; r < a->rows; r++)
    memset (result + r * result_stride, 0, b->columns * sizeof (float));
  for (gint64 k = 0; k < b->rows; k += k + ROWS_AT_ONCE <= b->rows ? ROWS_AT_ONCE : 1)
    for (gint64 r = 0; r < a->rows; r++)
      {
        const float *factors = anf_matrix_at (a, r, k), *rows = anf_matrix_at (b, k, 0);
        float *sums = result + r * result_stride;

        if (k + ROWS_AT_ONCE <= b->rows)
          add_scaled_rows (factors, ROWS_AT_ONCE, rows, b->row_stride, b->columns, sums);
        else
          add_scaled_rows (factors, 1, rows, b->row_stride, b->columns, sums);
      }
}

/* The dot products that fit in 16 registers. */
#define DOT_ROWS 3
#define DOT_COLUMNS 4

INLINE void
add_products (const AnfMatrix *a, const guint n_rows, const float *const *columns, gint64 k,
              guint n_lanes, Vector sums[DOT_ROWS][DOT_COLUMNS])
{
  UNROLLED for (guint c = 0; c < DOT_COLUMNS; c++)
  {
    Vector column = load (columns[c] + k, n_lanes);

    UNROLLED for (guint r = 0; r < n_rows; r++) sums[r][c] +=
        load (a->data + r * a->row_stride + k, n_lanes) * column;
  }
}

INLINE void
multiply_dots (const AnfMatrix *a, const guint n_rows, const AnfMatrix *b, float *result,
               gint64 result_stride)
{
  Vector sums[DOT_ROWS][DOT_COLUMNS];
  const float *columns[DOT_COLUMNS];
  gint64 k = 0;

  UNROLLED for (guint c = 0; c < DOT_COLUMNS; c++)
  {
    columns[c] = anf_matrix_at (b, 0, MIN (c, b->columns - 1));
    UNROLLED for (guint r = 0; r < n_rows; r++) sums[r][c] = splat (0);
  }
  for (; k + LANES <= b->rows; k += LANES)
    add_products (a, n_rows, columns, k, LANES, sums);
  if (k < b->rows)
    add_products (a, n_rows, columns, k, b->rows - k, sums);
  UNROLLED for (guint c = 0; c < DOT_COLUMNS; c++)
      UNROLLED for (guint r = 0; r < n_rows; r++) if (c < b->columns)
          result[r * result_stride + c] = add_lanes (sums[r][c]);
}

void
INNER (multiply_by_columns) (const AnfMatrix *a, const AnfMatrix *b, float *result,
                             gint64 result_stride)
{
  for (gint64 column = 0; column < b->columns; column += DOT_COLUMNS)
    for (gint64 row = 0; row < a->rows; row += DOT_ROWS)
      {
        AnfMatrix left = anf_matrix_rows (a, row, DOT_ROWS);
        AnfMatrix right = anf_matrix_columns (b, column, DOT_COLUMNS);

        UNROLLED for (guint size = 1; size <= DOT_ROWS; size++) if (left.rows == size)
            multiply_dots (&left, size, &right, result + row * result_stride + column,
                           result_stride);
      }
}
