/* BatchNormalization of T. */
#include "places.cuh"

struct Args
{
  const T *x, *scale, *shift, *mean, *variance;
  T *result;
  Divisor plane, n_channels;
  i64 n_elements;
  double epsilon;
};

KERNEL
{
  FOR_EACH (i, args.n_elements)
    {
      i64 rest = i, channel;

      take (&rest, args.plane);
      channel = take (&rest, args.n_channels);
      args.result[i] = (args.x[i] - args.mean[channel])
                           / sqrt (args.variance[channel] + (T) args.epsilon) * args.scale[channel]
                       + args.shift[channel];
    }
}
