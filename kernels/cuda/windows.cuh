/* The geometry of a convolution or a pooling, as in runtime/cuda/window.h. */
#include "places.cuh"

struct Axis
{
  Divisor input, output, kernel, stride, dilation;
  i64 pad_begin, pad_end;
};

struct Window
{
  Axis depth, height, width;
};

struct Point
{
  i64 d, h, w;
};

/* Takes a point off the end of @number. @size is "input", "output" or "kernel". */
#define TAKE_POINT(number, window, size)                                                           \
  take_point (number, (window).depth.size, (window).height.size, (window).width.size)

/* The number of a point, in a tensor whose planes have that @size. */
#define POINT_NUMBER(window, size, plane, d, h, w)                                                 \
  ((((plane) * (window).depth.size.value + (d)) * (window).height.size.value + (h))                \
       * (window).width.size.value                                                                 \
   + (w))

__device__ inline Point
take_point (i64 *number, Divisor depth, Divisor height, Divisor width)
{
  Point point;

  point.w = take (number, width);
  point.h = take (number, height);
  point.d = take (number, depth);
  return point;
}

/* What @tap of window number @out reads. It may lie in the padding. */
__device__ inline i64
position (const Axis &axis, i64 out, i64 tap)
{
  return out * axis.stride.value - axis.pad_begin + tap * axis.dilation.value;
}

/* The element of @plane that @tap of window @out reads, or 0 in the padding. */
__device__ inline T
read_padded (const Window &window, const T *x, i64 plane, Point out, Point tap)
{
  i64 d = position (window.depth, out.d, tap.d), h = position (window.height, out.h, tap.h);
  i64 w = position (window.width, out.w, tap.w);

  return (u64) d < (u64) window.depth.input.value && (u64) h < (u64) window.height.input.value
                 && (u64) w < (u64) window.width.input.value
             ? x[POINT_NUMBER (window, input, plane, d, h, w)]
             : (T) 0;
}

/* Which of @n_windows reads position @at with @tap, or -1. */
__device__ inline i64
find_window (const Axis &axis, i64 at, i64 tap, i64 n_windows)
{
  i64 out = at - position (axis, 0, tap);

  return out >= 0 && take (&out, axis.stride) == 0 && out < n_windows ? out : -1;
}

/* Goes through the taps with which some window @out reads @at. There are @size windows. */
#define FOR_EACH_READER(out, tap, axis, at, size)                                                  \
  for (i64 tap = 0, out; tap < (axis).kernel.value; tap++)                                         \
    if ((out = find_window (axis, at, tap, (axis).size.value)) >= 0)

/* How many taps of window @out read positions below @limit. */
__device__ inline i64
taps_below (const Axis &axis, i64 out, i64 limit)
{
  i64 count = limit - position (axis, out, 0);

  count = (count > 0 ? count : 0) + axis.dilation.value - 1;
  take (&count, axis.dilation);
  return count < axis.kernel.value ? count : axis.kernel.value;
}

/* Goes through the positions in the input that window @out reads. */
#define FOR_EACH_POSITION(at, axis, out)                                                           \
  for (i64 at = position (axis, out, taps_below (axis, out, 0)),                                   \
           at##_end = position (axis, out, taps_below (axis, out, (axis).input.value));            \
       at < at##_end; at += (axis).dilation.value)

/* As AnfPooling. */
enum
{
  POOL_MAX,
  POOL_AVERAGE,
  POOL_AVERAGE_WITH_PADDING
};

/* What one axis contributes to the divisor of an average. */
__device__ inline i64
count_taps (const Axis &axis, i64 out, int pooling)
{
  if (pooling == POOL_AVERAGE_WITH_PADDING)
    return taps_below (axis, out, axis.input.value + axis.pad_end);
  return taps_below (axis, out, axis.input.value) - taps_below (axis, out, 0);
}

__device__ inline double
count_window (const Window &window, Point out, int pooling)
{
  return (double) count_taps (window.depth, out.d, pooling)
         * (double) count_taps (window.height, out.h, pooling)
         * (double) count_taps (window.width, out.w, pooling);
}
