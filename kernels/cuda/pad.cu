/* Pads what is left of x after cropping. Axis 0 is the one that varies fastest. */
#include "axes.cuh"
#include "units.cuh"

/* As AnfPadMode. */
enum
{
  CONSTANT,
  REFLECT,
  EDGE,
  WRAP
};

struct Axis
{
  i64 size; /* in the result */
  i64 before;
  i64 n_cropped; /* before those that are kept */
  i64 n_kept;
  i64 stride; /* in x */
};

struct Args
{
  const void *x;
  const void *value; /* null for 0 */
  void *result;
  i64 n_elements;
  Axis axes[MOST_AXES];
  i32 rank;
  i32 mode;
  i32 element_bytes;
};

/* Which of @length elements stands at @position, which is outside them. */
__device__ inline i64
fold (i64 position, i64 length, int mode)
{
  if (mode == EDGE || length == 1)
    return position < 0 ? 0 : length - 1;

  i64 period = mode == WRAP ? length : 2 * length - 2;

  position %= period;
  position += position < 0 ? period : 0;
  return position < length ? position : period - position;
}

KERNEL
{
  FOR_EACH (i, args.n_elements)
    {
      i64 rest = i, offset = 0;
      bool is_constant = false;
      Unit unit = { 0, 0 };

      for (int k = 0; k < args.rank && !is_constant; k++)
        {
          i64 position = split_index (&rest, args.axes[k].size) - args.axes[k].before;
          bool is_outside = position < 0 || position >= args.axes[k].n_kept;

          if (is_outside && args.mode == CONSTANT)
            is_constant = true;
          else
            offset +=
                args.axes[k].stride
                * (args.axes[k].n_cropped
                   + (is_outside ? fold (position, args.axes[k].n_kept, args.mode) : position));
        }
      if (!is_constant)
        unit = load_unit (args.x, offset, args.element_bytes);
      else if (args.value != nullptr)
        unit = load_unit (args.value, 0, args.element_bytes);
      store_unit (args.result, i, args.element_bytes, unit);
    }
}
