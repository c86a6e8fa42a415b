/* Draws the very numbers that the reference kernel does. */
struct Args
{
  const u64 *key;
  float *result;
  i64 n_elements;
};

__device__ inline u64
mix (u64 state)
{
  state ^= state >> 30;
  state *= 0xbf58476d1ce4e5b9;
  state ^= state >> 27;
  state *= 0x94d049bb133111eb;
  return state ^ state >> 31;
}

KERNEL
{
  const u64 gamma = 0x9e3779b97f4a7c15,
            origin = mix (mix (args.key[0] + gamma) + args.key[1] * gamma);

  FOR_EACH (i, args.n_elements)
    args.result[i] = (float) (u32) (mix (origin + (i + 1) * gamma) >> 40) / (1 << 24);
}
