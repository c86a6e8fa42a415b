/* What NVRTC gives a kernel, for the host's C++ compiler. Standard headers would be slow to
 * compile, and NVRTC has none. This comes after kernel.h and before the kernel's source. */

#define __global__ inline __attribute__ ((always_inline))
#define __device__
#define __host__
#define __constant__ const
#define __forceinline__ inline
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(n) __attribute__ ((aligned (n)))

/* Blocks run one at a time. Only these variables are in .bss, which is poisoned for each block. */
#define __shared__ static
static KernelPlace double_place = { 1 };

typedef unsigned long size_t;

struct uint3
{
  unsigned x, y, z;
};

#define threadIdx (uint3{ double_place.thread, 0, 0 })
#define blockIdx (uint3{ double_place.block, 0, 0 })
#define blockDim (uint3{ double_place.n_threads, 1, 1 })
#define gridDim (uint3{ double_place.n_blocks, 1, 1 })
static const int warpSize = 32;

#define DOUBLE_VECTORS(name, T)                                                                    \
  struct alignas (2 * sizeof (T)) name##2 { T x, y; };                                             \
  struct alignas (sizeof (T) < 4 ? 4 * sizeof (T) : 16) name##4 { T x, y, z, w; };                 \
  inline name##2 make_##name##2(T x, T y) { return { x, y }; }                                     \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return { x, y, z, w }; }
DOUBLE_VECTORS (float, float);
DOUBLE_VECTORS (double, double);
DOUBLE_VECTORS (int, int);
DOUBLE_VECTORS (uint, unsigned);
DOUBLE_VECTORS (uchar, unsigned char);

/* Bits */

template <class To, class From>
inline To
double_bits (From from)
{
  To to = 0;

  __builtin_memcpy (&to, &from, sizeof (To) < sizeof (From) ? sizeof (To) : sizeof (From));
  return to;
}

inline float
__int_as_float (int x)
{
  return __builtin_bit_cast(float, x);
}
inline float
__uint_as_float (unsigned x)
{
  return __builtin_bit_cast(float, x);
}
inline int
__float_as_int (float x)
{
  return __builtin_bit_cast(int, x);
}
inline unsigned
__float_as_uint (float x)
{
  return __builtin_bit_cast(unsigned, x);
}
inline double
__longlong_as_double (long long x)
{
  return __builtin_bit_cast(double, x);
}
inline long long
__double_as_longlong (double x)
{
  return __builtin_bit_cast(long long, x);
}
inline unsigned
__umulhi (unsigned a, unsigned b)
{
  return (unsigned long long) a * b >> 32;
}
inline unsigned long long
__umul64hi (unsigned long long a, unsigned long long b)
{
  return (unsigned __int128) a * b >> 64;
}
inline int
__popc (unsigned x)
{
  return __builtin_popcount (x);
}
inline int
__ffs (int x)
{
  return __builtin_ffs (x);
}
inline int
__clz (int x)
{
  return x == 0 ? 32 : __builtin_clz (x);
}
inline int
__clzll (long long x)
{
  return x == 0 ? 64 : __builtin_clzll (x);
}
template <class T>
inline T
__ldg (const T *place)
{
  return *place;
}
extern "C" void *memcpy (void *, const void *, size_t) noexcept;

/* Barriers and shuffles */

inline void
__syncthreads ()
{
  double_place.wait_for_block ();
}
inline void
__syncwarp (unsigned mask = ~0u)
{
  double_place.meet (&mask, 0);
}
inline void
__threadfence ()
{
}

/* A lane that doesn't take part gives poison. */
template <class T>
inline T
double_shuffle (unsigned mask, T value, unsigned lane)
{
  const KernelMeeting *meeting = double_place.meet (&mask, double_bits<unsigned long long> (value));

  return double_bits<T> (mask >> lane & 1 ? meeting->values[lane] : 0x7ff77ff77ff77ff7);
}

template <class T>
inline T
__shfl_sync (unsigned mask, T value, int source, int width = 32)
{
  return double_shuffle (mask, value, (double_place.thread & 31 & -width) | (source & (width - 1)));
}

template <class T>
inline T
__shfl_xor_sync (unsigned mask, T value, int bits, int width = 32)
{
  unsigned lane = double_place.thread & 31, source = lane ^ bits;

  return double_shuffle (mask, value, source <= (lane | (width - 1)) ? source : lane);
}

template <class T>
inline T
__shfl_down_sync (unsigned mask, T value, unsigned delta, int width = 32)
{
  unsigned lane = double_place.thread & 31;

  return double_shuffle (mask, value, lane % width + delta < width ? lane + delta : lane);
}

template <class T>
inline T
__shfl_up_sync (unsigned mask, T value, unsigned delta, int width = 32)
{
  unsigned lane = double_place.thread & 31;

  return double_shuffle (mask, value, lane % width >= delta ? lane - delta : lane);
}

inline unsigned
__ballot_sync (unsigned mask, int vote)
{
  const KernelMeeting *meeting = double_place.meet (&mask, vote != 0);
  unsigned votes = 0;

  for (int lane = 0; lane < 32; lane++)
    votes |= (mask >> lane & meeting->values[lane] & 1) << lane;
  return votes;
}

inline int
__any_sync (unsigned mask, int vote)
{
  return __ballot_sync (mask, vote) != 0;
}
inline int
__all_sync (unsigned mask, int vote)
{
  return __ballot_sync (mask, !vote) == 0;
}

/* Atomics, for the types that CUDA has them for. A thread is never interrupted. */

#define DOUBLE_ATOMIC(name, T, result)                                                             \
  inline T name (T *place, T x)                                                                    \
  {                                                                                                \
    T old = *place;                                                                                \
    *place = result;                                                                               \
    return old;                                                                                    \
  }
#define DOUBLE_CAS(T)                                                                              \
  inline T atomicCAS (T *place, T expected, T x)                                                   \
  {                                                                                                \
    T old = *place;                                                                                \
    if (old == expected)                                                                           \
      *place = x;                                                                                  \
    return old;                                                                                    \
  }
#define DOUBLE_INTEGER_ATOMICS(T)                                                                  \
  DOUBLE_CAS (T)                                                                                   \
  DOUBLE_ATOMIC (atomicAdd, T, old + x)                                                            \
  DOUBLE_ATOMIC (atomicExch, T, x)                                                                 \
  DOUBLE_ATOMIC (atomicOr, T, old | x)                                                             \
  DOUBLE_ATOMIC (atomicMax, T, old > x ? old : x)                                                  \
  DOUBLE_ATOMIC (atomicMin, T, old < x ? old : x)
DOUBLE_INTEGER_ATOMICS (int);
DOUBLE_INTEGER_ATOMICS (unsigned);
DOUBLE_INTEGER_ATOMICS (unsigned long long);
DOUBLE_CAS (unsigned short);
DOUBLE_ATOMIC (atomicMax, long long, old > x ? old : x);
DOUBLE_ATOMIC (atomicMin, long long, old < x ? old : x);
DOUBLE_ATOMIC (atomicAdd, float, old + x);
DOUBLE_ATOMIC (atomicAdd, double, old + x);

/* Mathematics. An overload for float is the C library's function under another name. */

#define DOUBLE_MATH(name, ...)                                                                     \
  extern "C" double name (DOUBLE_LIST (double, __VA_ARGS__)) noexcept;                             \
  extern "C" float name##f (DOUBLE_LIST (float, __VA_ARGS__)) noexcept;                            \
  float name (DOUBLE_LIST (float, __VA_ARGS__)) noexcept __asm__(#name "f");
#define DOUBLE_LIST(T, n) DOUBLE_LIST_##n (T)
#define DOUBLE_LIST_1(T) T
#define DOUBLE_LIST_2(T) T, T
#define DOUBLE_LIST_3(T) T, T, T
DOUBLE_MATH (acos, 1);
DOUBLE_MATH (acosh, 1);
DOUBLE_MATH (asin, 1);
DOUBLE_MATH (asinh, 1);
DOUBLE_MATH (atan, 1);
DOUBLE_MATH (atanh, 1);
DOUBLE_MATH (cbrt, 1);
DOUBLE_MATH (ceil, 1);
DOUBLE_MATH (cos, 1);
DOUBLE_MATH (cosh, 1);
DOUBLE_MATH (erf, 1);
DOUBLE_MATH (erfc, 1);
DOUBLE_MATH (exp, 1);
DOUBLE_MATH (exp2, 1);
DOUBLE_MATH (expm1, 1);
DOUBLE_MATH (fabs, 1);
DOUBLE_MATH (floor, 1);
DOUBLE_MATH (lgamma, 1);
DOUBLE_MATH (log, 1);
DOUBLE_MATH (log10, 1);
DOUBLE_MATH (log1p, 1);
DOUBLE_MATH (log2, 1);
DOUBLE_MATH (nearbyint, 1);
DOUBLE_MATH (rint, 1);
DOUBLE_MATH (round, 1);
DOUBLE_MATH (sin, 1);
DOUBLE_MATH (sinh, 1);
DOUBLE_MATH (sqrt, 1);
DOUBLE_MATH (tan, 1);
DOUBLE_MATH (tanh, 1);
DOUBLE_MATH (tgamma, 1);
DOUBLE_MATH (trunc, 1);
DOUBLE_MATH (atan2, 2);
DOUBLE_MATH (copysign, 2);
DOUBLE_MATH (fmax, 2);
DOUBLE_MATH (fmin, 2);
DOUBLE_MATH (fmod, 2);
DOUBLE_MATH (hypot, 2);
DOUBLE_MATH (nextafter, 2);
DOUBLE_MATH (pow, 2);
DOUBLE_MATH (remainder, 2);
DOUBLE_MATH (fma, 3);

#define DOUBLE_FLOAT_FUNCTIONS(T)                                                                  \
  inline bool isnan (T x) { return __builtin_isnan (x); }                                          \
  inline bool isinf (T x) { return __builtin_isinf (x); }                                          \
  inline bool isfinite (T x) { return __builtin_isfinite (x); }                                    \
  inline bool signbit (T x) { return __builtin_signbit (x); }                                      \
  inline T rsqrt (T x) { return 1 / sqrt (x); }                                                    \
  inline T abs (T x) { return fabs (x); }                                                          \
  inline T min (T a, T b) { return fmin (a, b); }                                                  \
  inline T max (T a, T b) { return fmax (a, b); }
DOUBLE_FLOAT_FUNCTIONS (float);
DOUBLE_FLOAT_FUNCTIONS (double);
inline float
rsqrtf (float x)
{
  return rsqrt (x);
}
extern "C" double ldexp (double, int) noexcept;
extern "C" float ldexpf (float, int) noexcept;

#define DOUBLE_INTEGER_FUNCTIONS(T)                                                                \
  inline T min (T a, T b) { return a < b ? a : b; }                                                \
  inline T max (T a, T b) { return a > b ? a : b; }
DOUBLE_INTEGER_FUNCTIONS (int);
DOUBLE_INTEGER_FUNCTIONS (unsigned);
DOUBLE_INTEGER_FUNCTIONS (long long);
DOUBLE_INTEGER_FUNCTIONS (unsigned long long);
inline int
abs (int x)
{
  return x < 0 ? -x : x;
}
inline long long
abs (long long x)
{
  return x < 0 ? -x : x;
}

/* This follows the kernel's source. */

template <class Args> Args double_args_of (void (*) (Args));
extern "C" char __bss_start[] __attribute__ ((visibility ("hidden")));
extern "C" char _end[] __attribute__ ((visibility ("hidden")));

#define DOUBLE_EXPORT_KERNEL                                                                       \
  typedef decltype (double_args_of (kernel)) DoubleArgs;                                           \
  static void double_run_thread (const void *args) { kernel (*(const DoubleArgs *) args); }        \
  static void double_clear_padding (void *args) { __builtin_clear_padding ((DoubleArgs *) args); } \
  extern "C" __attribute__ ((visibility ("default")))                                              \
  const _Kernel double_kernel = { &double_place,       double_run_thread, double_clear_padding,    \
                                  sizeof (DoubleArgs), __bss_start,       _end };
