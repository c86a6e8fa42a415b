/* LayerNormalization and InstanceNormalization of T, a row to a team. */
#include "places.cuh"
#include "teams.cuh"

struct Broadcast
{
  const T *data;
  Places rows, columns;
};

struct Args
{
  const T *x;
  T *result;
  Broadcast scale, shift; /* the shift's data may be NULL */
  i64 n_rows, length;
  double epsilon;
  Teams teams;
};

KERNEL
{
  FOR_EACH_TEAM (row, args.n_rows, args.teams)
    {
      i64 base = row * args.length, member = member_number (args.teams);
      i64 length = row < args.n_rows ? args.length : 0;
      i64 scales = place_of (args.scale.rows, row), shifts = place_of (args.shift.rows, row);
      double mean = 0, squares = 0, factor;

      for (i64 k = member; k < length; k += args.teams.size)
        mean += args.x[base + k];
      mean = team_sum (mean, args.teams) / (double) args.length;
      for (i64 k = member; k < length; k += args.teams.size)
        {
          double centred = args.x[base + k] - mean;

          squares += centred * centred;
        }
      factor = 1 / sqrt (team_sum (squares, args.teams) / (double) args.length + args.epsilon);

      for (i64 k = member; k < length; k += args.teams.size)
        {
          T value = (T) ((args.x[base + k] - mean) * factor)
                    * args.scale.data[scales + place_of (args.scale.columns, k)];

          if (args.shift.data != 0)
            value += args.shift.data[shifts + place_of (args.shift.columns, k)];
          args.result[base + k] = value;
        }
    }
}
