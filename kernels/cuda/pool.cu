/* MaxPool, ArgMaxPool and AveragePool of T, a window to a thread. */
#include "windows.cuh"

struct Args
{
  const T *x;
  T *result;
  i64 *winners; /* if it is not NULL, it is written instead */
  Window window;
  i64 n_outputs;
  union
  {
    T value;
    u64 bits;
  } empty; /* the maximum of padding alone */
  i32 pooling, by_columns;
};

/* The same place in the same plane, counted with the first axis running fastest. */
__device__ inline i64
count_by_columns (const Window &window, i64 at)
{
  Point point = TAKE_POINT (&at, window, input);

  return ((at * window.width.input.value + point.w) * window.height.input.value + point.h)
             * window.depth.input.value
         + point.d;
}

KERNEL
{
  FOR_EACH (i, args.n_outputs)
    {
      i64 plane = i, winner = -1;
      Point out = TAKE_POINT (&plane, args.window, output);
      T largest = args.empty.value;
      double sum = 0;

      FOR_EACH_POSITION (d, args.window.depth, out.d)
        FOR_EACH_POSITION (h, args.window.height, out.h)
          FOR_EACH_POSITION (w, args.window.width, out.w)
            {
              i64 at = POINT_NUMBER (args.window, input, plane, d, h, w);
              T element = args.x[at];

              if (args.pooling != POOL_MAX)
                sum += element;
              else if (winner < 0 || element > largest
                       || (element != element && largest == largest))
                {
                  largest = element;
                  winner = at;
                }
            }
      if (args.winners != 0)
        args.winners[i] =
            args.by_columns && winner >= 0 ? count_by_columns (args.window, winner) : winner;
      else if (args.pooling == POOL_MAX)
        args.result[i] = largest;
      else
        args.result[i] = (T) (sum / count_window (args.window, out, args.pooling));
    }
}
