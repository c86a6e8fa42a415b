#include "units.cuh"

struct Args
{
  void *result;
  i64 n_elements;
  double real_start, real_delta;
  u64 start, delta;
  i32 is_real;
  i32 element_bytes;
};

KERNEL
{
  FOR_EACH (i, args.n_elements)
    {
      Unit integer = { args.start + i * args.delta, 0 };
      double real = args.real_start + i * args.real_delta;

      if (!args.is_real)
        store_unit (args.result, i, args.element_bytes, integer);
      else if (args.element_bytes == sizeof (float))
        ((float *) args.result)[i] = (float) real;
      else
        ((double *) args.result)[i] = real;
    }
}
