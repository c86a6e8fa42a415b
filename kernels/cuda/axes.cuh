enum
{
  MOST_AXES = 8
};

/* Divides @index by @size, and gives the remainder. Division in 32 bits is far cheaper. */
__device__ inline i64
split_index (i64 *index, i64 size)
{
  i64 whole = *index;

  *index = (whole | size) >> 32 != 0 ? whole / size : (u32) whole / (u32) size;
  return whole - *index * size;
}
