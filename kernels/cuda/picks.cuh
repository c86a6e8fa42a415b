/* The runs of a tensor that indices pick, all of one length. Two are the same or don't overlap. */
#include "axes.cuh"

/* Axis 0 is the one that varies fastest. Strides count runs, or for the indices their tuples. */
struct Picks
{
  const void *indices;
  Failure *failure;
  i64 count;
  i64 dims[MOST_AXES];
  i64 strides[MOST_AXES];
  i64 tuple_strides[MOST_AXES];
  i64 chosen_dims[MOST_AXES]; /* of the axes that a tuple chooses on, in its order */
  i64 chosen_strides[MOST_AXES];
  i32 rank;
  i32 depth; /* the indices in a tuple */
  i32 index_bytes;
  i32 site;
};

/* A pick, for sorting. */
struct alignas (16) Entry
{
  i64 run;
  i64 number;
};

/* The number of the run that pick @number chooses, or -1 after a failure. */
__device__ inline i64
pick (const Picks &picks, i64 number)
{
  i64 run = 0, tuple = 0;

  for (int axis = 0; axis < picks.rank; axis++)
    {
      i64 position = axis + 1 < picks.rank ? split_index (&number, picks.dims[axis]) : number;

      run += position * picks.strides[axis];
      tuple += position * picks.tuple_strides[axis];
    }
  for (int k = 0; k < picks.depth; k++)
    {
      i64 place = tuple * picks.depth + k, size = picks.chosen_dims[k];
      i64 index = picks.index_bytes == 8 ? ((const i64 *) picks.indices)[place]
                                         : ((const i32 *) picks.indices)[place];

      if (index < -size || index >= size)
        {
          fail (picks.failure, picks.site, index, size);
          return -1;
        }
      run += (index < 0 ? index + size : index) * picks.chosen_strides[k];
    }
  return run;
}
