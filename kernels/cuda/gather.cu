#include "picks.cuh"
#include "units.cuh"

struct Args
{
  Picks picks;
  const void *x;
  void *result;
  i64 run_units;
  i32 unit_bytes;
};

KERNEL
{
  FOR_EACH (i, args.picks.count * args.run_units)
    {
      i64 number = i, within = split_index (&number, args.run_units);
      i64 run = pick (args.picks, number);
      Unit unit = { 0, 0 };

      if (run >= 0)
        unit = load_unit (args.x, run * args.run_units + within, args.unit_bytes);
      store_unit (args.result, i, args.unit_bytes, unit);
    }
}
