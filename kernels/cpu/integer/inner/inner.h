/* The integer inner loops, written over the compiler's vectors and built once for each instruction
 * set. The build defines ISA, ISA_NAME, FLOAT_ISA, LANES and HAS_VNNI. All that differs between the
 * builds is in this file and in lookup.c. */
#pragma once

#include "kernels/cpu/integer/isa.h"
#include "kernels/cpu/unroll.h"

#include <math.h>

#if LANES == 16 && defined(__AVX512VNNI__)
#define NATIVE_BITS 512
#elif LANES == 8 && defined(__AVX2__)
#define NATIVE_BITS 256
#else
#define NATIVE_BITS 0
#endif
#if NATIVE_BITS > 0
#include <immintrin.h>
#endif

/* This build's function for a member of AnfIntegerIsa. */
#define INNER(name) G_PASTE (anf_integer_##name##_, ISA)
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define ANF_INNER(type, name, parameters) type INNER (name) parameters;
#include "kernels/cpu/integer/inner/list.h"
#undef ANF_INNER

#define PANEL ((gint64) 2 * LANES)

/* They may lie anywhere. Those that are computed with are unsigned, so that they wrap around. */
#define VECTOR(n_bytes) __attribute__ ((vector_size (n_bytes), aligned (1), may_alias))
typedef float Floats VECTOR (4 * LANES);
typedef guint32 Lanes VECTOR (4 * LANES);
typedef gint32 SignedLanes VECTOR (4 * LANES);
typedef guint16 Words VECTOR (4 * LANES);
typedef guint8 Bytes VECTOR (2 * LANES); /* one for each word, or each filter of a panel */
typedef gint8 SignedBytes VECTOR (2 * LANES);
typedef guint8 LaneBytes VECTOR (LANES);

INLINE Floats
splat (float value)
{
  return value - (Floats){ 0 };
}

INLINE Floats
choose (SignedLanes condition, Floats yes, Floats no)
{
  return (Floats) ((condition & (SignedLanes) yes) | (~condition & (SignedLanes) no));
}

INLINE Floats
to_floats (Lanes x)
{
  return __builtin_convertvector((SignedLanes) x, Floats);
}

/* NaN becomes @least. */
INLINE Floats
at_least (Floats x, Floats least)
{
#if NATIVE_BITS == 512
  return _mm512_max_ps (x, least);
#elif NATIVE_BITS == 256
  return _mm256_max_ps (x, least);
#else
  return choose (x > least, x, least);
#endif
}

INLINE Floats
at_most (Floats x, Floats most)
{
#if NATIVE_BITS == 512
  return _mm512_min_ps (x, most);
#elif NATIVE_BITS == 256
  return _mm256_min_ps (x, most);
#else
  return choose (x < most, x, most);
#endif
}

INLINE Floats
clamp (Floats x, Floats least, Floats most)
{
  return at_most (at_least (x, least), most);
}

INLINE Words
widen (Bytes x)
{
#if NATIVE_BITS == 512
  return (Words) _mm512_cvtepu8_epi16 ((__m256i) x);
#elif NATIVE_BITS == 256
  return (Words) _mm256_cvtepu8_epi16 ((__m128i) x);
#else
  return __builtin_convertvector(x, Words);
#endif
}

INLINE Words
load_signed_words (const gint8 *from)
{
  SignedBytes x = *(const SignedBytes *) from;

#if NATIVE_BITS == 512
  return (Words) _mm512_cvtepi8_epi16 ((__m256i) x);
#elif NATIVE_BITS == 256
  return (Words) _mm256_cvtepi8_epi16 ((__m128i) x);
#else
  return __builtin_convertvector(x, Words);
#endif
}

/* A byte for each lane. */
INLINE Lanes
load_lanes (const guint8 *from)
{
#if NATIVE_BITS == 512
  return (Lanes) _mm512_cvtepu8_epi32 (_mm_loadu_si128 ((const __m128i *) from));
#elif NATIVE_BITS == 256
  return (Lanes) _mm256_cvtepu8_epi32 (_mm_loadl_epi64 ((const __m128i *) from));
#else
  return __builtin_convertvector(*(const LaneBytes *) from, Lanes);
#endif
}

/* For each lane, a byte of @first and one of @second as its two words. */
INLINE Words
load_pairs (const guint8 *first, const guint8 *second)
{
#if NATIVE_BITS == 256
  return widen ((Bytes) _mm_unpacklo_epi8 (_mm_loadl_epi64 ((const __m128i *) first),
                                           _mm_loadl_epi64 ((const __m128i *) second)));
#else
  return (Words) (load_lanes (first) | load_lanes (second) << 16);
#endif
}

/* The lowest byte of each lane. */
INLINE Bytes
narrow (Lanes first, Lanes second)
{
#if NATIVE_BITS == 256
  const __m256i picks = _mm256_set1_epi64x (0x0e0a06020c080400);
  __m256i both = _mm256_blend_epi16 ((__m256i) first, (__m256i) (second << 16), 0xaa);

  return (Bytes) _mm256_castsi256_si128 (_mm256_permutevar8x32_epi32 (
      _mm256_shuffle_epi8 (both, picks), _mm256_setr_epi32 (0, 4, 1, 5, 0, 0, 0, 0)));
#else
  union
  {
    LaneBytes halves[2];
    Bytes whole;
  } bytes = { { __builtin_convertvector(first, LaneBytes),
                __builtin_convertvector(second, LaneBytes) } };

  return bytes.whole;
#endif
}

INLINE guint32
add_even_lanes (Lanes x)
{
#if NATIVE_BITS == 256
  __m128i half = _mm_add_epi32 (_mm256_castsi256_si128 ((__m256i) x),
                                _mm256_extracti128_si256 ((__m256i) x, 1));

  return _mm_cvtsi128_si32 (_mm_add_epi32 (half, _mm_unpackhi_epi64 (half, half)));
#else
  guint32 sum = 0;

  for (guint lane = 0; lane < LANES; lane += 2)
    sum += x[lane];
  return sum;
#endif
}

/* Adds the dot products of each lane's two signed words. */
INLINE Lanes
dot_words (Lanes sums, Lanes x, Lanes weights)
{
#if NATIVE_BITS == 512
  return (Lanes) _mm512_dpwssd_epi32 ((__m512i) sums, (__m512i) x, (__m512i) weights);
#elif NATIVE_BITS == 256 && HAS_VNNI
  return (Lanes) _mm256_dpwssd_avx_epi32 ((__m256i) sums, (__m256i) x, (__m256i) weights);
#elif NATIVE_BITS == 256
  return sums + (Lanes) _mm256_madd_epi16 ((__m256i) x, (__m256i) weights);
#else
  return sums + (Lanes) (((SignedLanes) (x << 16) >> 16) * ((SignedLanes) (weights << 16) >> 16))
         + (Lanes) (((SignedLanes) x >> 16) * ((SignedLanes) weights >> 16));
#endif
}

/* The same for both vectors of a panel. */
INLINE void
dot_panel_words (Lanes sums[2], Lanes x, const Lanes weights[2])
{
#if NATIVE_BITS == 256 && !HAS_VNNI
  /* Given intrinsics, GCC does all of a tile's multiplications first, and runs out of registers. */
  __m256i products;

  __asm__("vpmaddwd %4, %2, %3\n\t"
          "vpmaddwd %5, %2, %2\n\t"
          "vpaddd %3, %0, %0\n\t"
          "vpaddd %2, %1, %1"
          : "+x"(sums[0]), "+x"(sums[1]), "+&x"(x), "=&x"(products)
          : "x"(weights[0]), "x"(weights[1]));
#else
  sums[0] = dot_words (sums[0], x, weights[0]);
  sums[1] = dot_words (sums[1], x, weights[1]);
#endif
}

/* Adds two steps for both vectors of a panel, and their excess. */
INLINE void
cross_panel_words (Lanes sums[2], Lanes x0, Lanes x1, const Lanes weights[4])
{
#if NATIVE_BITS == 256 && !HAS_VNNI
  __m256i left, right;

  __asm__("vpaddw %8, %2, %4\n\t"
          "vpaddw %6, %3, %5\n\t"
          "vpaddw %9, %2, %2\n\t"
          "vpaddw %7, %3, %3\n\t"
          "vpmaddwd %4, %5, %5\n\t"
          "vpmaddwd %2, %3, %3\n\t"
          "vpaddd %5, %0, %0\n\t"
          "vpaddd %3, %1, %1"
          : "+x"(sums[0]), "+x"(sums[1]), "+&x"(x0), "+&x"(x1), "=&x"(left), "=&x"(right)
          : "x"(weights[0]), "x"(weights[1]), "x"(weights[2]), "x"(weights[3]));
#else
  UNROLLED for (guint v = 0; v < 2; v++) sums[v] =
      dot_words (sums[v], (Lanes) ((Words) x0 + (Words) weights[2 + v]),
                 (Lanes) ((Words) x1 + (Words) weights[v]));
#endif
}

/* Adds the dot products of each lane's four bytes, which are unsigned in @x and signed in @weights.
 */
INLINE Lanes
dot_bytes (Lanes sums, Lanes x, Lanes weights)
{
#if NATIVE_BITS == 512
  return (Lanes) _mm512_dpbusd_epi32 ((__m512i) sums, (__m512i) x, (__m512i) weights);
#elif NATIVE_BITS == 256 && HAS_VNNI
  return (Lanes) _mm256_dpbusd_avx_epi32 ((__m256i) sums, (__m256i) x, (__m256i) weights);
#else
  for (guint shift = 0; shift < 32; shift += 8)
    sums += (x << shift >> 24) * (Lanes) ((SignedLanes) (weights << shift) >> 24);
  return sums;
#endif
}

/* Adding this to a small float rounds it, ties to even, and leaves the integer in its lowest bits.
 */
#define ROUNDER 0x1.8p23f

INLINE void
store_bytes (guint8 *to, Bytes x, gint64 length)
{
  if (G_LIKELY (length >= PANEL))
    *(Bytes *) to = x;
  else
    {
      const Bytes copy = x;

      memcpy (to, &copy, length);
    }
}

/* Where an output position's @tap reads the input, or -1 in the padding. */
INLINE gint64
find_source (const AnfWindowAxis *axis, gboolean is_transposed, gint64 out, gint64 tap)
{
  gint64 at = anf_window_position (axis, out, tap);

  if (is_transposed)
    at = anf_phase_has_tap (axis, tap) ? out - anf_window_position (axis, 0, tap) / axis->stride
                                       : -1;
  return at >= 0 && at < axis->input ? at : -1;
}

/* Where the window of an output position begins. It is negative if any of it lies in the padding.
 */
INLINE gint64
find_whole_window (const AnfWindowAxis *axis, gint64 out)
{
  return anf_window_position (axis, out, axis->kernel - 1) < axis->input
             ? anf_window_position (axis, out, 0)
             : -1;
}

/* A pixel of a convolution's result. */
typedef struct
{
  gint64 image, row, column;
} Place;

INLINE Place
find_place (const AnfWindow *window, gint64 pixel)
{
  gint64 height = window->axes[1].output, width = window->axes[2].output;

  return (Place){ pixel / width / height, pixel / width % height, pixel % width };
}

INLINE void
advance_place (const AnfWindow *window, Place *place)
{
  if (++place->column < window->axes[2].output)
    return;
  place->column = 0;
  if (++place->row < window->axes[1].output)
    return;
  place->row = 0;
  place->image++;
}
