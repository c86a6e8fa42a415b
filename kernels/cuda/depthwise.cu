/* A convolution of T whose filters each read one channel. */
#include "windows.cuh"

struct Args
{
  const T *x, *weights, *bias; /* the bias may be NULL */
  T *result;
  Window window;
  Divisor n_filters, group_filters;
  i64 n_outputs;
};

KERNEL
{
  FOR_EACH (i, args.n_outputs)
    {
      i64 plane = i;
      Point out = TAKE_POINT (&plane, args.window, output), tap;
      i64 image = plane, filter = take (&image, args.n_filters);
      const T *weight = args.weights + POINT_NUMBER (args.window, kernel, filter, 0, 0, 0);
      T sum = 0;

      take (&plane, args.group_filters);
      for (tap.d = 0; tap.d < args.window.depth.kernel.value; tap.d++)
        for (tap.h = 0; tap.h < args.window.height.kernel.value; tap.h++)
          for (tap.w = 0; tap.w < args.window.width.kernel.value; tap.w++)
            sum = fma (*weight++, read_padded (args.window, args.x, plane, out, tap), sum);
      args.result[i] = args.bias != 0 ? sum + args.bias[filter] : sum;
    }
}
