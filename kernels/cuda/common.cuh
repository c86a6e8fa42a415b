/* What every kernel begins with. NVRTC has no standard headers. */
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;

#define THREADS 256

#define KERNEL extern "C" __global__ void __launch_bounds__ (THREADS) kernel (const Args args)

/* Shares the numbers below @count among all threads of the grid. */
#define FOR_EACH(i, count)                                                                         \
  for (i64 i = (i64) blockIdx.x * THREADS + threadIdx.x; i < (count);                              \
       i += (i64) gridDim.x * THREADS)

/* As AnfCudaFailure. */
struct Failure
{
  i32 site;
  i32 unused;
  i64 index;
  i64 size;
};

/* The next synchronization reports the first of these. */
__device__ inline void
fail (Failure *failure, i32 site, i64 index, i64 size)
{
  if (atomicCAS (&failure->site, 0, site) == 0)
    {
      failure->index = index;
      failure->size = size;
    }
}
