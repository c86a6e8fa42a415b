/* Ends a tile of a ConvTranspose of T (col2im): each output gathers the shares that fall on it.
 * Those are in the order [image][group][filter][tap][pixel]. If each group has one channel, they
 * are worked out here, from the input and the weights. */
#include "windows.cuh"

struct Args
{
  const T *shares;  /* or the input */
  const T *weights; /* NULL unless it is that */
  const T *bias;    /* may be NULL */
  T *result;        /* from the tile's first image on */
  Window window;
  Divisor n_groups, n_filters;
  i64 first_filter, group_filters, n_items;
};

KERNEL
{
  FOR_EACH (i, args.n_items)
    {
      i64 plane = i;
      Point at = TAKE_POINT (&plane, args.window, output);
      i64 source = plane, filter = args.first_filter + take (&source, args.n_filters);
      i64 image = source, channel = take (&image, args.n_groups) * args.group_filters + filter;
      T sum = 0;

      FOR_EACH_READER (d, slice, args.window.depth, at.d, input)
        FOR_EACH_READER (h, row, args.window.height, at.h, input)
          FOR_EACH_READER (w, column, args.window.width, at.w, input)
            {
              i64 tap = POINT_NUMBER (args.window, kernel, args.weights != 0 ? channel : plane,
                                      slice, row, column);

              if (args.weights != 0)
                sum += args.weights[tap]
                       * args.shares[POINT_NUMBER (args.window, input, source, d, h, w)];
              else
                sum += args.shares[POINT_NUMBER (args.window, input, tap, d, h, w)];
            }
      args.result[POINT_NUMBER (args.window, output, source * args.group_filters + filter, at.d,
                                at.h, at.w)] = args.bias != 0 ? sum + args.bias[channel] : sum;
    }
}
