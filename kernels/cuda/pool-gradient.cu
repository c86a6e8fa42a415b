/* The gradients of pools of T. Each element gathers its shares from the windows that read it. */
#include "windows.cuh"

struct Args
{
  const T *seed;
  const i64 *winners; /* of a MaxPool's windows */
  T *result;
  Window window;
  i64 n_inputs;
  i64 pooling;
};

KERNEL
{
  FOR_EACH (i, args.n_inputs)
    {
      i64 plane = i;
      Point at = TAKE_POINT (&plane, args.window, input);
      T sum = 0;

      FOR_EACH_READER (d, slice, args.window.depth, at.d, output)
        FOR_EACH_READER (h, row, args.window.height, at.h, output)
          FOR_EACH_READER (w, column, args.window.width, at.w, output)
            {
              i64 out = POINT_NUMBER (args.window, output, plane, d, h, w);

              if (args.pooling != POOL_MAX)
                sum += args.seed[out] / (T) count_window (args.window, { d, h, w }, args.pooling);
              else if (args.winners[out] == i)
                sum += args.seed[out];
            }
      args.result[i] = sum;
    }
}
