#include "kernels/cpu/isa.h"

#include "core/pool.h"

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
  anf_parallel_for (window->batch * window->axes[1].output, pool_row,
                    &(Pool){ isa, window, pooling, x, result });
}
