/* Steps of a bitonic sort of picks, by their runs and then their own numbers. Each comparison puts
 * the lesser first, so the places past the end can stand for infinities that never move. */
#include "picks.cuh"

enum
{
  TILE = 1024
};

/* The first launch, whose span is TILE, makes the entries and sorts each tile. A later one makes
 * one step of the merge into spans, or with a distance inside a tile, all that remain of it. */
struct Args
{
  Picks picks;
  Entry *entries;
  i64 span;
  i64 distance;
};

template <typename Index>
__device__ inline void
order_pair (Entry *entries, Index count, Index pair, Index span, Index distance)
{
  Index low = 2 * pair - (pair & (distance - 1));
  Index high = low ^ (2 * distance == span ? span - 1 : distance);

  if (high >= count)
    return;

  Entry a = entries[low], b = entries[high];

  if (a.run > b.run || (a.run == b.run && a.number > b.number))
    {
      entries[low] = b;
      entries[high] = a;
    }
}

/* Every thread of the block calls this. */
__device__ inline void
merge_in_tile (Entry *tile, int count, int span, int distance)
{
  for (; distance > 0; distance /= 2)
    {
      for (int pair = threadIdx.x; pair < TILE / 2; pair += THREADS)
        order_pair (tile, count, pair, span, distance);
      __syncthreads ();
    }
}

KERNEL
{
  __shared__ Entry tile[TILE];

  if (args.distance >= TILE)
    {
      FOR_EACH (pair, args.picks.count)
        order_pair (args.entries, args.picks.count, pair, args.span, args.distance);
      return;
    }
  for (i64 start = (i64) blockIdx.x * TILE; start < args.picks.count;
       start += (i64) gridDim.x * TILE)
    {
      int count = args.picks.count - start < TILE ? args.picks.count - start : TILE;

      for (int i = threadIdx.x; i < count; i += THREADS)
        tile[i] = args.span == TILE ? Entry{ pick (args.picks, start + i), start + i }
                                    : args.entries[start + i];
      __syncthreads ();
      if (args.span == TILE)
        for (int span = 2; span / 2 < count; span *= 2)
          merge_in_tile (tile, count, span, span / 2);
      else
        merge_in_tile (tile, count, 2 * TILE, TILE / 2);
      for (int i = threadIdx.x; i < count; i += THREADS)
        args.entries[start + i] = tile[i];
      __syncthreads ();
    }
}
