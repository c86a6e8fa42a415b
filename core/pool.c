#include "core/pool.h"

#include "core/cpus.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Waking a sleeper takes longer than many kernels do, so a worker spins through the gaps within a
 * run and sleeps between runs. */
#define SPIN_MICROSECONDS 200

/* Each thread has a stretch of a job's tasks to begin with, the same one for each job, so that it
 * finds in its own cache what it left there. Then it helps with the others'. */
typedef struct
{
  _Alignas(64) atomic_llong next;
  gint64 end;
} Share;

static struct
{
  atomic_uint n_threads;

  _Alignas(64) atomic_bool busy; /* held by the thread whose job is running; guards all below */
  guint n_workers;

  /* What a waiting worker reads is one cache line. */
  _Alignas(64)
      atomic_uint generation; /* odd while a job is open; the futex that workers sleep on */
  guint n_shares;
  AnfTaskFunc func;
  gpointer data;

  _Alignas(64) atomic_uint n_helping;
  atomic_uint n_sleeping;
  Share shares[ANF_MAX_THREADS];
} pool;

static inline void
relax (void)
{
#if defined(__x86_64__)
  __builtin_ia32_pause ();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

static void
run_tasks (guint thread)
{
  for (guint i = 0; i < pool.n_shares; i++)
    {
      Share *share = &pool.shares[(thread + i) % pool.n_shares];

      for (gint64 task; atomic_load_explicit (&share->next, memory_order_relaxed) < share->end
                        && (task = atomic_fetch_add (&share->next, 1)) < share->end;)
        pool.func (task, pool.data);
    }
}

static void
wait_for_change (guint seen, gboolean may_spin)
{
  gint64 deadline = g_get_monotonic_time () + SPIN_MICROSECONDS;

  while (may_spin && g_get_monotonic_time () < deadline)
    for (guint i = 0; i < 32; i++)
      {
        if (atomic_load (&pool.generation) != seen)
          return;
        relax ();
      }
  atomic_fetch_add (&pool.n_sleeping, 1);
  syscall (SYS_futex, &pool.generation, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
  atomic_fetch_sub (&pool.n_sleeping, 1);
}

static gpointer
work (gpointer number)
{
  for (;;)
    {
      guint generation = atomic_load (&pool.generation);
      gboolean wanted = GPOINTER_TO_UINT (number) < anf_pool_get_threads ();

      if (wanted && generation % 2 == 1)
        {
          /* Sign in, then look again: the job's owner closes it before it counts the helpers. */
          atomic_fetch_add (&pool.n_helping, 1);
          if (atomic_load (&pool.generation) == generation)
            run_tasks (GPOINTER_TO_UINT (number));
          atomic_fetch_sub (&pool.n_helping, 1);
        }
      wait_for_change (generation, wanted);
    }
  return NULL;
}

/* A forked child has the pool's memory but none of its threads. */
static void
forget_workers (void)
{
  pool.n_workers = 0;
  atomic_store (&pool.generation, 0);
  atomic_store (&pool.n_helping, 0);
  atomic_store (&pool.n_sleeping, 0);
  atomic_store (&pool.busy, FALSE);
}

static void
start_workers (guint wanted)
{
  static gboolean watching_forks;

  if (!watching_forks)
    watching_forks = pthread_atfork (NULL, NULL, forget_workers) == 0;
  while (pool.n_workers < wanted)
    {
      GThread *thread =
          g_thread_try_new ("anfora-worker", work, GUINT_TO_POINTER (pool.n_workers + 1), NULL);

      if (thread == NULL)
        return;
      g_thread_unref (thread);
      pool.n_workers++;
    }
}

void
anf_parallel_for (gint64 n_tasks, AnfTaskFunc func, gpointer data)
{
  guint n_threads = anf_pool_get_threads ();

  if (n_tasks <= 1 || n_threads == 1 || atomic_exchange (&pool.busy, TRUE))
    {
      for (gint64 task = 0; task < n_tasks; task++)
        func (task, data);
      return;
    }

  start_workers (n_threads - 1);
  pool.func = func;
  pool.data = data;
  pool.n_shares = MIN (n_threads, n_tasks);
  for (guint i = 0; i < pool.n_shares; i++)
    {
      atomic_store_explicit (&pool.shares[i].next, n_tasks * i / pool.n_shares,
                             memory_order_relaxed);
      pool.shares[i].end = n_tasks * (i + 1) / pool.n_shares;
    }
  atomic_fetch_add (&pool.generation, 1);
  if (atomic_load (&pool.n_sleeping) > 0)
    syscall (SYS_futex, &pool.generation, FUTEX_WAKE_PRIVATE, G_MAXINT, NULL, NULL, 0);

  run_tasks (0);
  atomic_fetch_add (&pool.generation, 1);
  for (guint spins = 0; atomic_load (&pool.n_helping) > 0; spins++)
    if (spins < 4096)
      relax ();
    else
      sched_yield ();
  atomic_store (&pool.busy, FALSE);
}

void
anf_pool_set_threads (guint n_threads)
{
  atomic_store (&pool.n_threads, MIN (n_threads, ANF_MAX_THREADS));
}

guint
anf_pool_get_threads (void)
{
  if (atomic_load (&pool.n_threads) == 0)
    anf_pool_set_threads (anf_pool_count_cpus ());
  return atomic_load (&pool.n_threads);
}

guint
anf_pool_count_cpus (void)
{
  static gsize count;

  if (g_once_init_enter (&count))
    {
      guint usable = anf_cpus_count_usable ();

      g_once_init_leave (&count, MIN (usable, ANF_MAX_THREADS));
    }
  return count;
}
