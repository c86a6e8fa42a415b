/* Looking bytes up in a table of 256. */
#include "kernels/cpu/integer/inner/inner.h"

#if NATIVE_BITS > 0
#define SHUFFLED 16
#define N_PARTS (256 / SHUFFLED)

/* A shuffle looks up 16 entries, and gives 0 for a negative index. So each part of a half of the
 * table is tried with the index 16 less than before, and holds what the parts before it get wrong.
 * Returns how many bytes are done. */
static gint64
look_up_by_shuffles (const guint8 *table, const guint8 *x, gint64 length, guint8 *result)
{
  __m256i parts[N_PARTS];
  gint64 i = 0;

  for (guint k = 0; k < N_PARTS; k++)
    parts[k] = _mm256_broadcastsi128_si256 (_mm_loadu_si128 ((const __m128i *) table + k));
  for (guint k = N_PARTS; k-- > 0;)
    if (k % (N_PARTS / 2) > 0)
      parts[k] ^= parts[k - 1];
  for (; i + (gint64) sizeof (__m256i) <= length; i += sizeof (__m256i))
    {
      __m256i low = _mm256_loadu_si256 ((const __m256i *) (x + i));
      __m256i high = low ^ _mm256_set1_epi8 (G_MININT8), found = { 0 };

      UNROLLED for (guint k = 0; k < N_PARTS / 2; k++)
      {
        found ^= _mm256_shuffle_epi8 (parts[k], low)
                 ^ _mm256_shuffle_epi8 (parts[N_PARTS / 2 + k], high);
        low = _mm256_subs_epi8 (low, _mm256_set1_epi8 (SHUFFLED));
        high = _mm256_subs_epi8 (high, _mm256_set1_epi8 (SHUFFLED));
      }
      _mm256_storeu_si256 ((__m256i *) (result + i), found);
    }
  return i;
}
#endif

void
INNER (look_up) (const guint8 *table, const guint8 *x, gint64 length, guint8 *result)
{
  gint64 i = 0;

#if NATIVE_BITS > 0
  i = look_up_by_shuffles (table, x, length, result);
#endif
  for (; i < length; i++)
    result[i] = table[x[i]];
}
