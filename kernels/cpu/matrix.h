/* A matrix of floats within a larger array. */
#pragma once

#include <glib.h>

typedef struct
{
  const float *data;
  gint64 rows;
  gint64 columns;
  gint64 row_stride;
  gint64 column_stride;
} AnfMatrix;

static inline AnfMatrix
anf_matrix_dense (const float *data, gint64 rows, gint64 columns)
{
  return (AnfMatrix){ data, rows, columns, columns, 1 };
}

static inline AnfMatrix
anf_matrix_transposed (AnfMatrix x)
{
  return (AnfMatrix){ x.data, x.columns, x.rows, x.column_stride, x.row_stride };
}

static inline const float *
anf_matrix_at (const AnfMatrix *x, gint64 row, gint64 column)
{
  return x->data + row * x->row_stride + column * x->column_stride;
}

/* At most @count rows, or columns, from @first on. */
static inline AnfMatrix
anf_matrix_rows (const AnfMatrix *x, gint64 first, gint64 count)
{
  return (AnfMatrix){ anf_matrix_at (x, first, 0), MIN (count, x->rows - first), x->columns,
                      x->row_stride, x->column_stride };
}

static inline AnfMatrix
anf_matrix_columns (const AnfMatrix *x, gint64 first, gint64 count)
{
  return (AnfMatrix){ anf_matrix_at (x, 0, first), x->rows, MIN (count, x->columns - first),
                      x->row_stride, x->column_stride };
}
