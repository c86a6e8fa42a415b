/* Reduces some axes. The prelude gives T, the Wide type that it accumulates in, and the MODE.
 *
 * Each team takes one part of an output's elements. With several parts, it leaves a Partial, and a
 * second launch reduces those. */
#include "places.cuh"
#include "teams.cuh"

enum
{
  SUM,
  PRODUCT,
  EXTREME
};

struct Partial
{
  Wide value;
  i64 position; /* of an extreme, or -1 if there is none yet */
};

struct Args
{
  const T *x;
  const Partial *earlier; /* if it is not NULL, it is read instead */
  Partial *partials;      /* NULL if the result is written */
  void *result;
  Places kept, reduced;
  Divisor n_outputs;
  i64 length, n_parts, part_length;
  i64 divisor; /* of a mean, or -1 */
  union
  {
    T value;
    u64 bits;
  } empty; /* the extreme of no elements */
  Teams teams;
  i64 seeks_largest, seeks_last, gives_position;
};

/* NaN is both extremes. Positions settle ties, so the order of comparisons doesn't matter. */
__device__ inline bool
beats (const Args &args, Partial a, Partial b)
{
  bool a_is_nan = a.value != a.value, b_is_nan = b.value != b.value;

  if (a.position < 0 || b.position < 0)
    return b.position < 0;
  if (a_is_nan != b_is_nan)
    return a_is_nan;
  if (a_is_nan || a.value == b.value)
    return args.seeks_last ? a.position > b.position : a.position < b.position;
  return args.seeks_largest ? a.value > b.value : a.value < b.value;
}

__device__ inline Partial
combine (const Args &args, Partial a, Partial b)
{
  if (MODE == EXTREME)
    return beats (args, a, b) ? a : b;
  a.value = MODE == SUM ? a.value + b.value : a.value * b.value;
  return a;
}

__device__ inline double
average (double sum, i64 count)
{
  return sum / (double) count;
}

template <typename Integer>
__device__ inline i64
average (Integer sum, i64 count)
{
  return count > 0 ? (i64) sum / count : 0;
}

__device__ inline void
finish (const Args &args, i64 output, Partial total)
{
  T *result = (T *) args.result;

  if (MODE == EXTREME && args.gives_position)
    ((i64 *) args.result)[output] = total.position;
  else if (MODE == EXTREME && total.position < 0)
    result[output] = args.empty.value;
  else if (MODE == SUM && args.divisor >= 0)
    result[output] = (T) average (total.value, args.divisor);
  else
    result[output] = (T) total.value;
}

KERNEL
{
  FOR_EACH_TEAM (item, args.n_outputs.value * args.n_parts, args.teams)
    {
      i64 part = item, output = take (&part, args.n_outputs);
      i64 begin = part * args.part_length + member_number (args.teams);
      i64 end = (part + 1) * args.part_length, base = place_of (args.kept, output);
      Partial total = { (Wide) (MODE == PRODUCT), -1 };

      end = part >= args.n_parts ? 0 : end < args.length ? end : args.length;
      if (args.earlier != 0)
        for (i64 k = begin; k < end; k += args.teams.size)
          total = combine (args, total, args.earlier[output * args.length + k]);
      else
#pragma unroll 4
        for (i64 k = begin; k < end; k += args.teams.size)
          total = combine (args, total, { (Wide) args.x[base + place_of (args.reduced, k)], k });
      FOR_EACH_DISTANCE (distance, args.teams)
        total = combine (args, total,
                         { exchange (total.value, distance),
                           MODE == EXTREME ? exchange (total.position, distance) : -1 });

      if (part >= args.n_parts || member_number (args.teams) != 0)
        continue;
      if (args.partials != 0)
        args.partials[output * args.n_parts + part] = total;
      else
        finish (args, output, total);
    }
}
