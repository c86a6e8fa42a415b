/* The inner loops, written over the compiler's vectors and built once for each instruction set.
 * The build defines ISA, LANES and TILE_VECTORS, which is as many as the registers allow. */
#pragma once

#include "kernels/cpu/isa.h"
#include "kernels/cpu/unroll.h"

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

/* Only with AVX-512 is a mask cheaper than a branch. */
#define IS_WHOLE(n) ((LANES < 16 || __builtin_constant_p (n)) && G_LIKELY ((n) == LANES))

/* The lanes past @n_lanes are 0. */
INLINE Vector
load (const float *from, guint n_lanes)
{
  return IS_WHOLE (n_lanes) ? *(const LooseVector *) from : LOAD_PART (from, n_lanes);
}

INLINE void
store (float *to, Vector value, guint n_lanes)
{
  if (IS_WHOLE (n_lanes))
    *(LooseVector *) to = value;
  else
    STORE_PART (to, value, n_lanes);
}

/* An epilogue's Relu or Clip. A bound that it lacks is infinite. */
typedef struct
{
  gboolean has_least, has_most;
  float least, most;
} Bounds;

/* @epilogue may be NULL. */
INLINE Bounds
find_bounds (const AnfEpilogue *epilogue)
{
  if (epilogue != NULL && epilogue->clips)
    return (Bounds){ TRUE, TRUE, epilogue->least, epilogue->most };
  return epilogue != NULL && epilogue->relu ? (Bounds){ TRUE, FALSE, 0, INFINITY }
                                            : (Bounds){ FALSE, FALSE, -INFINITY, INFINITY };
}

INLINE Vector
keep_within (Bounds bounds, Vector x)
{
  return LOWER (RAISE (x, splat (bounds.least)), splat (bounds.most));
}

/* Adding -0 changes nothing. */
INLINE Vector
load_bias (const float *bias, gint64 filter, guint n_lanes)
{
  return bias != NULL ? load (bias + filter, n_lanes) : splat (-0.0f);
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
