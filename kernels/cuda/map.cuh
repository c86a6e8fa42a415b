#include "axes.cuh"

struct Operand
{
  const void *data;
  i64 strides[MOST_AXES]; /* 0 where it is broadcast */
};

union Number
{
  float f32;
  double f64;
  i64 integer;
};

/* A thread takes a pack of neighbours in a row of the result. Axis 0 runs along the rows. */
struct Args
{
  void *result;
  Failure *failure;
  i32 site;
  i32 rank;
  i64 n_packs;
  i64 dims[MOST_AXES];
  Operand operands[N_OPERANDS];
  Number numbers[N_NUMBERS];
};

enum
{
  LANES = 4
};

template <typename T> struct alignas (sizeof (T) < 4 ? LANES * sizeof (T) : 16) Pack
{
  T lanes[LANES];
};

struct Place
{
  i64 offsets[N_OPERANDS];
  i64 result;
  int length; /* less than LANES at the end of a row */
};

__device__ inline void
advance (const Args &args, int axis, i64 position, Place *place)
{
#pragma unroll
  for (int i = 0; i < N_OPERANDS; i++)
    place->offsets[i] += position * args.operands[i].strides[axis];
}

/* Whole operands and single elements make one row, which costs no division. */
__device__ inline Place
locate (const Args &args, i64 pack)
{
  i64 column = LANES * pack;
  Place place = {};

  if (args.rank > 1)
    {
      i64 row = pack;

      column = LANES * split_index (&row, (args.dims[0] + LANES - 1) / LANES);
      place.result = row * args.dims[0];
#pragma unroll 1
      for (int axis = 1; axis < args.rank - 1; axis++)
        advance (args, axis, split_index (&row, args.dims[axis]), &place);
      advance (args, args.rank - 1, row, &place);
    }
  advance (args, 0, column, &place);
  place.result += column;
  place.length = args.dims[0] - column < LANES ? args.dims[0] - column : LANES;
  return place;
}

/* Lanes beyond the end of the row repeat its last element. */
template <typename T>
__device__ inline Pack<T>
load (const Args &args, const Place &place, int operand)
{
  const T *data = (const T *) args.operands[operand].data + place.offsets[operand];
  int last = args.operands[operand].strides[0] != 0 ? place.length - 1 : 0;
  Pack<T> pack;

  if (last == LANES - 1 && (u64) data % alignof (Pack<T>) == 0)
    return *(const Pack<T> *) data;
#pragma unroll
  for (int i = 0; i < LANES; i++)
    pack.lanes[i] = data[i < last ? i : last];
  return pack;
}

template <typename T>
__device__ inline void
store (const Args &args, const Place &place, const Pack<T> &pack)
{
  T *data = (T *) args.result + place.result;

  if (place.length == LANES && (u64) data % alignof (Pack<T>) == 0)
    {
      *(Pack<T> *) data = pack;
      return;
    }
#pragma unroll
  for (int i = 0; i < LANES; i++)
    if (i < place.length)
      data[i] = pack.lanes[i];
}
