enum
{
  MOST_AXES = 8
};

/* Divides @index by @size, and gives the remainder. The compiler uses 32 bits if both fit. */
__device__ inline i64
split_index (i64 *index, i64 size)
{
  i64 whole = *index;

  *index = (u64) whole / (u64) size;
  return whole - *index * size;
}
