/* Transposes through tiles of shared memory, so that both reads and writes are of neighbours. The
 * prelude gives T. Axis 0 runs along the result's rows, and axis 1 along those of x. */
#include "axes.cuh"

enum
{
  TILE = 32
};

struct Args
{
  const T *x;
  T *result;
  i64 n_tiles;
  i64 dims[MOST_AXES];
  i64 x_strides[MOST_AXES];
  i64 result_strides[MOST_AXES];
  i32 rank;
};

KERNEL
{
  /* The extra column puts the elements of each column in different banks. */
  __shared__ T tile[TILE][TILE + 1];
  int lane = threadIdx.x % TILE, first_line = threadIdx.x / TILE;

  for (i64 number = blockIdx.x; number < args.n_tiles; number += gridDim.x)
    {
      i64 rest = number;
      i64 row = TILE * split_index (&rest, (args.dims[0] + TILE - 1) / TILE);
      i64 column = TILE * split_index (&rest, (args.dims[1] + TILE - 1) / TILE);
      i64 n_rows = args.dims[0] - row, n_columns = args.dims[1] - column;
      const T *x = args.x + row * args.x_strides[0] + column;
      T *result = args.result + column * args.result_strides[1] + row;

      for (int axis = 2; axis < args.rank; axis++)
        {
          i64 position = split_index (&rest, args.dims[axis]);

          x += position * args.x_strides[axis];
          result += position * args.result_strides[axis];
        }
#pragma unroll
      for (int step = 0; step < TILE; step += THREADS / TILE)
        if (first_line + step < n_rows && lane < n_columns)
          tile[first_line + step][lane] = x[(first_line + step) * args.x_strides[0] + lane];
      __syncthreads ();
#pragma unroll
      for (int step = 0; step < TILE; step += THREADS / TILE)
        if (first_line + step < n_columns && lane < n_rows)
          result[(first_line + step) * args.result_strides[1] + lane] =
              tile[lane][first_line + step];
      __syncthreads ();
    }
}
