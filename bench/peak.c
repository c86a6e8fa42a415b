/* Measures what the machine can do at best: peak THREADS prints its floating-point operations a
 * second, and the bytes a second that it reads and writes in copying more than a cache holds. */
#include <glib.h>
#include <stdio.h>
#include <string.h>

#define CHAINS 12 /* independent sums: enough to hide the latency, and they fit 16 registers */
#define STEPS 4000000
#define COPY_BYTES ((gsize) 128 << 20)
#define COPIES 2
#define TRIES 7

typedef struct
{
  char *from, *to;
  gsize size;
  double amount; /* of operations or bytes */
} Share;

static volatile float factor = 0.5f, sink;

#define DEFINE_MULTIPLY(name, lanes, ...)                                                          \
  __VA_ARGS__ static gpointer name (gpointer data)                                                 \
  {                                                                                                \
    typedef float Vector __attribute__ ((vector_size (sizeof (float) * (lanes))));                 \
    Vector sums[CHAINS], by = (Vector){ 0 } + factor;                                              \
                                                                                                   \
    for (int i = 0; i < CHAINS; i++)                                                               \
      sums[i] = by + (float) i;                                                                    \
    for (int step = 0; step < STEPS; step++)                                                       \
      _Pragma ("GCC unroll 12") for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * by + by;      \
    for (int i = 0; i < CHAINS; i++)                                                               \
      sink = sums[i][0] + sums[i][(lanes) -1];                                                     \
    ((Share *) data)->amount = 2.0 * STEPS * CHAINS * (lanes);                                     \
    return NULL;                                                                                   \
  }

DEFINE_MULTIPLY (multiply_4, 4)
#ifdef __x86_64__
DEFINE_MULTIPLY (multiply_8, 8, __attribute__ ((target ("avx2,fma"))))
DEFINE_MULTIPLY (multiply_16, 16, __attribute__ ((target ("avx512f"))))
#endif

static GThreadFunc
choose_multiply (void)
{
#ifdef __x86_64__
  if (__builtin_cpu_supports ("avx512f"))
    return multiply_16;
  if (__builtin_cpu_supports ("avx2") && __builtin_cpu_supports ("fma"))
    return multiply_8;
#endif
  return multiply_4;
}

static gpointer
copy (gpointer data)
{
  Share *share = data;

  for (int i = 0; i < COPIES; i++)
    {
      memcpy (share->to, share->from, share->size);
      sink = share->to[i];
    }
  share->amount = 2.0 * COPIES * (double) share->size;
  return NULL;
}

static double
best_rate (GThreadFunc work, Share *shares, guint n_threads)
{
  g_autofree GThread **threads = g_new (GThread *, n_threads);
  double best = 0;

  for (int try = 0; try < TRIES; try++)
    {
      gint64 start = g_get_monotonic_time ();
      double amount = 0, rate;

      for (guint i = 0; i < n_threads; i++)
        threads[i] = g_thread_new (NULL, work, &shares[i]);
      for (guint i = 0; i < n_threads; i++)
        {
          g_thread_join (threads[i]);
          amount += shares[i].amount;
        }
      rate = amount * G_USEC_PER_SEC / (double) (g_get_monotonic_time () - start);
      best = MAX (best, rate);
    }
  return best;
}

int
main (int argc, char **argv)
{
  g_autofree char *memory = g_malloc (2 * COPY_BYTES);
  g_autofree Share *shares = NULL;
  guint64 n_threads;

  if (argc != 2 || !g_ascii_string_to_unsigned (argv[1], 10, 1, 1024, &n_threads, NULL))
    {
      g_printerr ("usage: peak THREADS\n");
      return 2;
    }
  memset (memory, 1, 2 * COPY_BYTES);
  shares = g_new (Share, n_threads);
  for (gsize i = 0, size = COPY_BYTES / n_threads; i < n_threads; i++)
    shares[i] = (Share){ memory + i * size, memory + COPY_BYTES + i * size, size };
  printf ("%.0f ", best_rate (choose_multiply (), shares, n_threads));
  printf ("%.0f\n", best_rate (copy, shares, n_threads));
  return 0;
}
