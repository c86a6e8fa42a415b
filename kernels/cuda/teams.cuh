/* A block's threads are split into teams, each of which works on one item, such as a row. */

/* As AnfCudaTeams. Both are powers of two. */
struct Teams
{
  i32 size;
  i32 spacing; /* between the threads of a team: 1, or the number of teams in a block */
};

__device__ inline int
member_number (Teams teams)
{
  return threadIdx.x / teams.spacing & (teams.size - 1);
}

__device__ inline int
team_number (Teams teams)
{
  return teams.spacing == 1 ? threadIdx.x / teams.size : threadIdx.x & (teams.spacing - 1);
}

/* All threads of a block go round equally often, so @item may be @count or more. */
#define FOR_EACH_TEAM(item, count, teams)                                                          \
  for (i64 first = (i64) blockIdx.x * (THREADS / (teams).size),                                    \
           item = first + team_number (teams);                                                     \
       first < (count);                                                                            \
       first += (i64) gridDim.x * (THREADS / (teams).size), item = first + team_number (teams))

/* A member that exchanges and combines at each of these distances has heard from its whole team. */
#define FOR_EACH_DISTANCE(distance, teams)                                                         \
  for (int distance = (teams).spacing; distance < (teams).spacing * (teams).size; distance *= 2)

/* Swaps with the thread whose number differs in the bit @distance. The whole block calls it. */
template <typename Value>
__device__ inline Value
exchange (Value value, int distance)
{
  __shared__ Value slots[THREADS];

  if (distance < 32)
    return __shfl_xor_sync (~0u, value, distance);
  slots[threadIdx.x] = value;
  __syncthreads ();
  value = slots[threadIdx.x ^ distance];
  __syncthreads ();
  return value;
}

template <typename Value>
__device__ inline Value
team_sum (Value value, Teams teams)
{
  FOR_EACH_DISTANCE (distance, teams)
    value += exchange (value, distance);
  return value;
}
