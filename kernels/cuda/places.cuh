/* From the number of an item to its place in a tensor. runtime/cuda/places.h has the same types. */

/* The device has no instruction that divides, so small numbers are multiplied instead. */
struct Divisor
{
  i64 value;
  u32 multiplier;
  u32 shift;
};

/* Divides @number, which is not negative, and returns the remainder. */
__device__ inline i64
take (i64 *number, Divisor divisor)
{
  i64 whole = *number;

  if (whole >> 31 == 0)
    *number = ((u32) ((u64) (u32) whole * divisor.multiplier >> 32) + (u32) whole) >> divisor.shift;
  else
    *number = whole / divisor.value;
  return whole - *number * divisor.value;
}

enum
{
  MOST_PLACE_AXES = 8
};

/* The outermost axis comes first. */
struct Places
{
  i64 rank;
  Divisor sizes[MOST_PLACE_AXES];
  i64 strides[MOST_PLACE_AXES];
};

/* Unrolled, so that @places stays among the kernel's parameters. */
__device__ inline i64
place_of (const Places &places, i64 item)
{
  i64 offset = 0;

  if (places.rank > 1)
#pragma unroll
    for (int axis = MOST_PLACE_AXES - 1; axis > 0; axis--)
      if (axis < places.rank)
        offset += take (&item, places.sizes[axis]) * places.strides[axis];
  return offset + item * places.strides[0];
}
