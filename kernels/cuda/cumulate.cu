/* CumSum. The prelude gives T and the Wide type that it accumulates in.
 *
 * Each team takes one part of a line. With several parts, a first launch leaves only their totals.
 */
#include "places.cuh"
#include "teams.cuh"

struct Args
{
  const T *x;
  T *result; /* NULL in that first launch */
  Wide *totals;
  Places lines;
  Divisor n_lines;
  i64 start, step; /* within a line */
  i64 length, n_parts, part_length;
  Teams teams;
  i64 is_exclusive;
};

KERNEL
{
  FOR_EACH_TEAM (item, args.n_lines.value * args.n_parts, args.teams)
    {
      i64 part = item, line = take (&part, args.n_lines), member = member_number (args.teams);
      i64 begin = part * args.part_length, base = place_of (args.lines, line) + args.start;
      i64 left = args.length - begin, count = left < args.part_length ? left : args.part_length;
      bool is_idle = part >= args.n_parts;
      Wide carried = 0;

      if (args.result == 0)
        {
          for (i64 k = member; k < count; k += args.teams.size)
            carried += (Wide) args.x[base + (begin + k) * args.step];
          carried = team_sum (carried, args.teams);
          if (!is_idle && member == 0)
            args.totals[line * args.n_parts + part] = carried;
          continue;
        }

      for (i64 earlier = member; !is_idle && earlier < part; earlier += args.teams.size)
        carried += args.totals[line * args.n_parts + earlier];
      carried = team_sum (carried, args.teams);
      for (i64 k = member; k - member < args.part_length; k += args.teams.size)
        {
          i64 at = base + (begin + k) * args.step;
          Wide own = k < count ? (Wide) args.x[at] : 0, total = own, before = carried;

          FOR_EACH_DISTANCE (distance, args.teams)
            {
              Wide other = exchange (total, distance);

              before += threadIdx.x & distance ? other : 0;
              total += other;
            }
          if (k < count)
            args.result[at] = (T) (args.is_exclusive ? before : before + own);
          carried += total;
        }
    }
}
