/* Softmax and LogSoftmax of T, a line to a team. The result may be @x. */
#include "places.cuh"
#include "teams.cuh"

struct Args
{
  const T *x;
  T *result;
  Places lines;
  i64 n_lines, length, step;
  Teams teams;
  i32 takes_log, zeroes_nan;
};

KERNEL
{
  FOR_EACH_TEAM (line, args.n_lines, args.teams)
    {
      i64 base = place_of (args.lines, line), step = args.teams.size * args.step;
      i64 begin = base + member_number (args.teams) * args.step;
      i64 end = line < args.n_lines ? base + args.length * args.step : begin;
      T largest = log ((T) 0), factor;
      double sum = 0;

      for (i64 i = begin; i < end; i += step)
        largest = fmax (largest, args.x[i]);
      FOR_EACH_DISTANCE (distance, args.teams)
        largest = fmax (largest, exchange (largest, distance));
      for (i64 i = begin; i < end; i += step)
        sum += exp (args.x[i] - largest);
      sum = team_sum (sum, args.teams);

      factor = args.takes_log ? log1p ((T) (sum - 1)) : 1 / (T) sum;
      for (i64 i = begin; i < end; i += step)
        {
          T shifted = args.x[i] - largest;
          T value = args.takes_log ? shifted - factor : exp (shifted) * factor;

          args.result[i] = args.zeroes_nan && value != value ? 0 : value;
        }
    }
}
