/* Runs a kernel's threads, one at a time. A thread that waits keeps a fiber until it may go on.
 * Each warp runs as far as it can before the next one starts, so a missing barrier shows. */
#include "double.h"
#include "kernel.h"

#include <ucontext.h>

#define MAX_THREADS 1024
#define WARP 32
#define STACK_BYTES ((gsize) 128 << 10)

/* A jump changes registers that GCC would otherwise believe to be kept. */
#if __has_attribute(noipa)
#define OPAQUE __attribute__ ((noipa))
#else
#define OPAQUE G_GNUC_NO_INLINE
#endif

typedef enum
{
  THREAD_NEW,
  THREAD_READY,
  THREAD_AT_BARRIER,
  THREAD_AT_MEETING,
  THREAD_DONE,
} ThreadState;

/* The compiler's own setjmp, since swapcontext() makes a system call. */
typedef struct
{
  gpointer registers[5];
} Fiber;

typedef struct
{
  ThreadState state;
  Fiber *fiber;
  guint mask;
  guint64 value;
} Thread;

static const Kernel *running;
static gconstpointer running_args;
static Thread threads[MAX_THREADS];
static gboolean has_waited; /* any thread of this block */
static KernelMeeting meeting;

static Fiber scheduler, fibers[MAX_THREADS];
static Fiber *idle[MAX_THREADS];
static guint n_fibers, n_idle;

OPAQUE static void
jump (Fiber *to)
{
  __builtin_longjmp (to->registers, 1);
}

OPAQUE static void
switch_fiber (Fiber *from, Fiber *to)
{
  if (__builtin_setjmp (from->registers) == 0)
    jump (to);
}

/* Until a thread waits, one fiber runs them all without a switch. */
static void
run_fiber (void)
{
  Fiber *self = &fibers[n_fibers++];

  for (;;)
    {
      KernelPlace *place;

      idle[n_idle++] = self;
      switch_fiber (self, &scheduler);
      for (place = running->place;; place->thread++)
        {
          threads[place->thread].fiber = self;
          running->run_thread (running_args);
          threads[place->thread].state = THREAD_DONE;
          if (has_waited || place->thread + 1 == place->n_threads)
            break;
        }
    }
}

OPAQUE static void
add_fiber (void)
{
  static gpointer stacks[MAX_THREADS];
  static ucontext_t context;

  getcontext (&context);
  if (stacks[n_fibers] == NULL)
    stacks[n_fibers] = g_malloc (STACK_BYTES);
  context.uc_stack.ss_sp = stacks[n_fibers];
  context.uc_stack.ss_size = STACK_BYTES;
  makecontext (&context, run_fiber, 0);
  if (__builtin_setjmp (scheduler.registers) == 0)
    setcontext (&context);
}

static void
resume (guint index)
{
  if (threads[index].state == THREAD_NEW && n_idle == 0)
    add_fiber ();
  running->place->thread = index;
  switch_fiber (&scheduler,
                threads[index].state == THREAD_NEW ? idle[--n_idle] : threads[index].fiber);
}

static void
suspend (ThreadState state)
{
  Thread *thread = &threads[running->place->thread];

  has_waited = TRUE;
  thread->state = state;
  switch_fiber (thread->fiber, &scheduler);
}

static void
wait_for_block (void)
{
  suspend (THREAD_AT_BARRIER);
}

static const KernelMeeting *
meet (unsigned *mask, unsigned long long value)
{
  Thread *thread = &threads[running->place->thread];

  thread->mask = *mask;
  thread->value = value;
  suspend (THREAD_AT_MEETING);
  *mask = thread->mask;
  return &meeting;
}

/* Lets the lanes in @mask go on if all have come. Those that have returned are excused. */
static gboolean
hold_meeting (Thread *lanes, guint n_lanes, guint mask)
{
  guint present = 0;

  for (guint i = 0; i < n_lanes; i++)
    if (mask >> i & 1 && lanes[i].state != THREAD_DONE)
      {
        if (lanes[i].state != THREAD_AT_MEETING || lanes[i].mask != mask)
          return FALSE;
        present |= 1u << i;
      }
  for (guint i = 0; i < n_lanes; i++)
    if (present >> i & 1)
      {
        meeting.values[i] = lanes[i].value;
        lanes[i].mask = present;
        lanes[i].state = THREAD_READY;
      }
  return present != 0;
}

/* Gives whether every lane has returned or is at the barrier. */
static gboolean
run_warp (guint first, guint n_lanes)
{
  Thread *lanes = &threads[first];
  gboolean has_met, is_stuck;

  do
    {
      has_met = is_stuck = FALSE;
      for (guint i = 0; i < n_lanes; i++)
        if (lanes[i].state == THREAD_NEW || lanes[i].state == THREAD_READY)
          resume (first + i);
      for (guint i = 0; i < n_lanes; i++)
        if (lanes[i].state == THREAD_AT_MEETING)
          {
            is_stuck = TRUE;
            has_met |= hold_meeting (lanes, n_lanes, lanes[i].mask);
          }
    }
  while (has_met);
  return !is_stuck;
}

static gboolean
run_block (guint n_threads)
{
  gboolean is_at_barrier;

  poison (running->shared_start, running->shared_end - running->shared_start);
  has_waited = FALSE;
  for (guint i = 0; i < n_threads; i++)
    threads[i].state = THREAD_NEW;
  resume (0);
  if (!has_waited)
    return TRUE;

  do
    {
      is_at_barrier = FALSE;
      for (guint first = 0; first < n_threads; first += WARP)
        if (!run_warp (first, MIN (WARP, n_threads - first)))
          return FALSE;
      for (guint i = 0; i < n_threads; i++)
        if (threads[i].state == THREAD_AT_BARRIER)
          {
            threads[i].state = THREAD_READY;
            is_at_barrier = TRUE;
          }
    }
  while (is_at_barrier);
  return TRUE;
}

const char *
run_grid (const Kernel *kernel, gconstpointer args, guint n_blocks, guint n_threads)
{
  running = kernel;
  running_args = args;
  *kernel->place = (KernelPlace){ 0, 0, n_threads, n_blocks, wait_for_block, meet };

  /* Backwards, since a kernel may not count on the order of its blocks. */
  for (guint block = n_blocks; block-- > 0;)
    {
      kernel->place->block = block;
      if (!run_block (n_threads))
        {
          n_fibers = n_idle = 0;
          return "a kernel hangs: a shuffle waits for a lane that never comes";
        }
    }
  return NULL;
}
