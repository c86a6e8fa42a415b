/* What a compiled kernel and the double know of each other. It is C and C++, without headers. */
#pragma once

/* What the lanes of a warp brought to a meeting. */
typedef struct
{
  unsigned long long values[32];
} KernelMeeting;

typedef struct
{
  unsigned thread, block, n_threads, n_blocks;
  void (*wait_for_block) (void);

  /* Waits for the lanes in @mask, and leaves there those that came. */
  const KernelMeeting *(*meet) (unsigned *mask, unsigned long long value);
} KernelPlace;

/* A compiled kernel exports one, as double_kernel. */
struct _Kernel
{
  KernelPlace *place;
  void (*run_thread) (const void *args);
  void (*clear_padding) (void *args); /* whose litter might look like half of an address */
  unsigned long args_bytes;
  char *shared_start, *shared_end;
};
