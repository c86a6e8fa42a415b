/* Fills the result in order with what strides pick from x. Axis 0 varies fastest. */
#include "axes.cuh"
#include "units.cuh"

struct Args
{
  const void *x;
  void *result;
  i64 n_units;
  i64 dims[MOST_AXES];
  i64 strides[MOST_AXES];
  i32 rank;
  i32 load_bytes;
  i32 store_bytes; /* if it is more, what is loaded repeats */
};

KERNEL
{
  FOR_EACH (i, args.n_units)
    {
      i64 rest = i, offset = 0;

      for (int axis = 0; axis < args.rank; axis++)
        offset += (axis + 1 < args.rank ? split_index (&rest, args.dims[axis]) : rest)
                  * args.strides[axis];

      Unit unit = load_unit (args.x, offset, args.load_bytes);

      if (args.load_bytes < args.store_bytes)
        {
          for (int bytes = args.load_bytes; bytes < 8; bytes *= 2)
            unit.low |= unit.low << 8 * bytes;
          unit.high = unit.low;
        }
      store_unit (args.result, i, args.store_bytes, unit);
    }
}
