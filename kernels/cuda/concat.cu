/* Puts matrices side by side. Sizes are in units. */
#include "axes.cuh"
#include "units.cuh"

enum
{
  MOST_PARTS = 64
};

struct Args
{
  void *result;
  i64 n_rows;
  i64 row_stride; /* of the result, whose other columns other launches fill */
  i32 n_parts;
  i32 unit_bytes;
  const void *parts[MOST_PARTS];
  i64 starts[MOST_PARTS + 1]; /* the first column of each, and then the end of the last */
};

KERNEL
{
  i64 n_columns = args.starts[args.n_parts];

  FOR_EACH (i, args.n_rows * n_columns)
    {
      i64 row = i, column = split_index (&row, n_columns);
      int part = 0;

      for (int end = args.n_parts; end - part > 1;)
        {
          int middle = (part + end) / 2;

          if (column < args.starts[middle])
            end = middle;
          else
            part = middle;
        }

      i64 start = args.starts[part], width = args.starts[part + 1] - start;

      store_unit (args.result, row * args.row_stride + column, args.unit_bytes,
                  load_unit (args.parts[part], row * width + column - start, args.unit_bytes));
    }
}
