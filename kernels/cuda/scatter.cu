/* Updates the result in place. One thread makes all the updates of an element, in their own order.
 * The prelude gives T, and Wrapping for its arithmetic. */
#include "picks.cuh"

/* As AnfScatterReduction. */
enum
{
  REPLACE,
  ADD,
  MULTIPLY,
  MAX,
  MIN
};

struct Args
{
  Picks picks;
  const T *updates;
  T *result;
  const Entry *sorted; /* or null, to go along the lines */
  i64 run_length;

  /* Only picks of one line can choose the same run. */
  i64 line_length;
  i64 line_stride;
  i32 reduction;
};

__device__ inline T
combine (int reduction, T old, T update)
{
  if (reduction == ADD)
    return (Wrapping) old + (Wrapping) update;
  if (reduction == MULTIPLY)
    return (Wrapping) old * (Wrapping) update;
  if (reduction == REPLACE)
    return update;
  return old != old || (reduction == MAX ? old > update : old < update) ? old : update;
}

__device__ inline void
update_line (const Args &args, i64 line, i64 within)
{
  i64 number = split_index (&line, args.line_stride);

  number += line * args.line_length * args.line_stride;
  for (i64 k = 0; k < args.line_length; k++, number += args.line_stride)
    {
      i64 run = pick (args.picks, number), place = run * args.run_length + within;

      if (run >= 0)
        args.result[place] = combine (args.reduction, args.result[place],
                                      args.updates[number * args.run_length + within]);
    }
}

/* The thread of a run's first entry takes all that follow. */
__device__ inline void
update_run (const Args &args, i64 first, i64 within)
{
  i64 run = args.sorted[first].run;

  if (run < 0 || (first > 0 && args.sorted[first - 1].run == run))
    return;

  T value = args.result[run * args.run_length + within];

  for (i64 i = first; i < args.picks.count && args.sorted[i].run == run; i++)
    value = combine (args.reduction, value,
                     args.updates[args.sorted[i].number * args.run_length + within]);
  args.result[run * args.run_length + within] = value;
}

KERNEL
{
  FOR_EACH (i, args.picks.count / args.line_length * args.run_length)
    {
      i64 task = i, within = split_index (&task, args.run_length);

      if (args.sorted != nullptr)
        update_run (args, task, within);
      else
        update_line (args, task, within);
    }
}
