#include "kernels/cpu/isa.h"

typedef struct
{
  const AnfIsa *isa;
  const AnfWindow *window;
  AnfPooling pooling;
  const float *x;
  float *result;
} Pool;

static void
pool_row (gint64 row, gpointer data)
{
  const Pool *pool = data;

  pool->isa->pool_row (pool->window, row, pool->pooling, pool->x, pool->result);
}

void
anf_cpu_pool (const AnfIsa *isa, const AnfWindow *window, AnfPooling pooling, const float *x,
              float *result)
{
  gint64 n_inputs =
      window->batch * window->in_channels * window->axes[1].input * window->axes[2].input;

  anf_share (n_inputs, window->batch * window->axes[1].output, pool_row,
             &(Pool){ isa, window, pooling, x, result });
}
