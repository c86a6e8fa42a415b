/* The inner loops, written over the compiler's vectors and built once for each instruction set.
 * The build defines ISA, LANES and TILE_VECTORS, which is as many as the registers allow. */
#pragma once

#include "kernels/cpu/isa.h"

#include <math.h>

/* This build's function for a member of AnfIsa. */
#define INNER(name) G_PASTE (anf_##name##_, ISA)
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define ANF_INNER(type, name, parameters) type INNER (name) parameters;
#include "kernels/cpu/inner/list.h"
#undef ANF_INNER

typedef float Vector __attribute__ ((vector_size (LANES * sizeof (float))));
typedef gint32 Mask __attribute__ ((vector_size (LANES * sizeof (float))));
typedef guint32 Bits __attribute__ ((vector_size (LANES * sizeof (float))));
typedef double Doubles __attribute__ ((vector_size (LANES * sizeof (double))));

#define INLINE static inline __attribute__ ((always_inline))
#define UNROLLED _Pragma ("GCC unroll 16")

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

/* The lanes past @n_lanes are 0. */
INLINE Vector
load (const float *from, guint n_lanes)
{
  if (G_LIKELY (n_lanes == LANES))
    {
      Vector whole;

      memcpy (&whole, from, sizeof whole);
      return whole;
    }
  else
    {
      Vector part = { 0 };

      memcpy (&part, from, n_lanes * sizeof (float));
      return part;
    }
}

INLINE void
store (float *to, Vector value, guint n_lanes)
{
  if (G_LIKELY (n_lanes == LANES))
    memcpy (to, &value, sizeof value);
  else
    {
      Vector part = value;

      memcpy (to, &part, n_lanes * sizeof (float));
    }
}

INLINE Vector
apply_epilogue (const AnfEpilogue *epilogue, Vector sum, gint64 filter, gint64 element,
                guint n_lanes)
{
  if (epilogue->bias != NULL)
    sum += load (epilogue->bias + filter, n_lanes);
  if (epilogue->addend != NULL)
    sum += load (epilogue->addend + element, n_lanes);
  /* Clearing the negative lanes keeps NaN. */
  return epilogue->relu ? (Vector) ((Mask) sum & ~(sum < 0)) : sum;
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
