/* The inner loops, written over the compiler's vectors and built once for each instruction set.
 * The build defines ISA, LANES and TILE_VECTORS, which is as many as the registers allow. */
#pragma once

#include "kernels/cpu/isa.h"

#include <math.h>
#if LANES > 4
#include <immintrin.h>
#endif

/* This build's function for a member of AnfIsa. */
#define INNER(name) G_PASTE (anf_##name##_, ISA)
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define ANF_INNER(type, name, parameters) type INNER (name) parameters;
#include "kernels/cpu/inner/list.h"
#undef ANF_INNER

typedef float Vector __attribute__ ((vector_size (LANES * sizeof (float))));
typedef Vector LooseVector __attribute__ ((aligned (sizeof (float))));
typedef gint32 Mask __attribute__ ((vector_size (LANES * sizeof (float))));
typedef guint32 Bits __attribute__ ((vector_size (LANES * sizeof (float))));
typedef double Doubles __attribute__ ((vector_size (LANES * sizeof (double))));

#define INLINE static inline __attribute__ ((always_inline))
#define UNROLLED _Pragma ("GCC unroll 32")

INLINE Vector
splat (float value)
{
  return value - (Vector){ 0 };
}

INLINE Vector
choose (Mask condition, Vector yes, Vector no)
{
  return (Vector) ((condition & (Mask) yes) | (~condition & (Mask) no));
}

/* The few things that the vector extensions have no way to say. Both bounds keep a NaN in @x. */
#if LANES == 16
#define FIRST_LANES(n) ((__mmask16) ((1u << (n)) - 1))
#define LOAD_PART(from, n) ((Vector) _mm512_maskz_loadu_ps (FIRST_LANES (n), from))
#define STORE_PART(to, x, n) _mm512_mask_storeu_ps (to, FIRST_LANES (n), x)
#define RAISE(x, least) ((Vector) _mm512_max_ps (least, x))
#define LOWER(x, most) ((Vector) _mm512_min_ps (most, x))
#elif LANES == 8
#define FIRST_LANES(n) ((__m256i) ((Mask){ 0, 1, 2, 3, 4, 5, 6, 7 } < (gint32) (n)))
#define LOAD_PART(from, n) ((Vector) _mm256_maskload_ps (from, FIRST_LANES (n)))
#define STORE_PART(to, x, n) _mm256_maskstore_ps (to, FIRST_LANES (n), x)
#define RAISE(x, least) ((Vector) _mm256_max_ps (least, x))
#define LOWER(x, most) ((Vector) _mm256_min_ps (most, x))
#else
#define LOAD_PART(from, n)                                                                         \
  ((Vector){ (n) > 0 ? (from)[0] : 0, (n) > 1 ? (from)[1] : 0, (n) > 2 ? (from)[2] : 0, 0 })
#define STORE_PART(to, x, n)                                                                       \
  for (guint lane = 0; lane < (n); lane++)                                                         \
  (to)[lane] = (x)[lane]
#define RAISE(x, least) choose ((x) < (least), least, x)
#define LOWER(x, most) choose ((x) > (most), most, x)
#endif

/* The lanes past @n_lanes are 0. */
INLINE Vector
load (const float *from, guint n_lanes)
{
  return G_LIKELY (n_lanes == LANES) ? *(const LooseVector *) from : LOAD_PART (from, n_lanes);
}

INLINE void
store (float *to, Vector value, guint n_lanes)
{
  if (G_LIKELY (n_lanes == LANES))
    *(LooseVector *) to = value;
  else
    STORE_PART (to, value, n_lanes);
}

INLINE Vector
apply_bounds (const AnfEpilogue *epilogue, Vector sum)
{
  if (epilogue->relu)
    return RAISE (sum, splat (0));
  return epilogue->clips ? LOWER (RAISE (sum, splat (epilogue->least)), splat (epilogue->most))
                         : sum;
}

INLINE Vector
apply_epilogue (const AnfEpilogue *epilogue, Vector sum, gint64 filter, gint64 element,
                guint n_lanes)
{
  if (epilogue->bias != NULL)
    sum += load (epilogue->bias + filter, n_lanes);
  if (epilogue->addend != NULL)
    sum += load (epilogue->addend + element, n_lanes);
  return apply_bounds (epilogue, sum);
}

/* Lane i of the result is lane source (i, @how) of @a followed by @b. */
#define FOUR(source, i, how)                                                                       \
  source (i, how), source ((i) + 1, how), source ((i) + 2, how), source ((i) + 3, how)
#if LANES == 4
#define SHUFFLE(a, b, source, how) __builtin_shufflevector (a, b, FOUR (source, 0, how))
#elif LANES == 8
#define SHUFFLE(a, b, source, how)                                                                 \
  __builtin_shufflevector (a, b, FOUR (source, 0, how), FOUR (source, 4, how))
#else
#define SHUFFLE(a, b, source, how)                                                                 \
  __builtin_shufflevector (a, b, FOUR (source, 0, how), FOUR (source, 4, how),                     \
                           FOUR (source, 8, how), FOUR (source, 12, how))
#endif

/* Swaps the lanes that are @distance apart. */
#define PARTNER(i, distance) (((i) ^ (distance)) % LANES)
#define SWAPPED(vector, distance) SHUFFLE (vector, vector, PARTNER, distance)

INLINE float
add_lanes (Vector x)
{
  if (LANES > 8)
    x += SWAPPED (x, 8);
  if (LANES > 4)
    x += SWAPPED (x, 4);
  x += SWAPPED (x, 2);
  return x[0] + x[1];
}
